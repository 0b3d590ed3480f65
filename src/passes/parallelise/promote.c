// Makes single elements, such as fields, carried values of a loop, where they can be recognised as reductions.
//
//     for.marked i {                                    m, at = for.marked i (m = r[0], at = k[0]) {
//         if (x > r[0]) { r[0] = x; k[0] = i }    =>        if (x > m) { m = x; at = i }
//     }                                                 }; r[0] = m; k[0] = at
#include "analysis/aliases.h"
#include "passes/parallelise/plan.h"

typedef struct {
    ir_rewriter r;
    ir_nodes elements, values; // an access to each, and what it holds now
} promoter;

// A `parallel` has no carried values, so an element that is used inside one cannot be promoted.
static bool is_in_parallel(const ir_node *node, const ir_region *body) {
    return node->region != body &&
           (node->region->owner->op == IR_PARALLEL || is_in_parallel(node->region->owner, body));
}

bool can_promote(const loop_case *c, const ir_node *access) {
    const ir_region *body = body_of(c);
    const ir_node *array = ir_arg(access, 0);
    if (!ir_is_whole_buffer(array) || !is_computable(ir_arg(access, 1), body, IR_NONE)) return false;
    ir_nodes all = ir_all_nodes(c->p->function->memory, body);
    ir_each_node (other, all) {
        if (!is_access(other) || !may_alias(c->p->function, ir_arg(other, 0), array)) continue;
        if (is_same_element(other, access) && (other->op == IR_LOAD || other->op == IR_STORE) &&
            !is_in_parallel(other, body))
            continue;
        dependence_query query = {access_of(access), access_of(other), .common = c->loop->region};
        query.first.region = body;
        if (depends(c->p->analysis, &query) != INDEPENDENT) return false;
    }
    return true;
}

static ir_node **value_for(const promoter *self, const ir_node *node) {
    for (uint32_t i = 0; is_access(node) && i < self->elements.count; i++)
        if (is_same_element(node, self->elements.at[i])) return &self->values.at[i];
    return NULL;
}

static bool assigns(const promoter *self, const ir_node *node) {
    for (int i = 0; i < 2 && node->regions[i]; i++)
        ir_each_node (inner, node->regions[i]->nodes)
            if (assigns(self, inner)) return true;
    return node->op == IR_STORE && value_for(self, node);
}

static void copy_carrying(promoter *self, const ir_node *structured) {
    ir_builder *b = self->r.b;
    ir_nodes before = self->values, carried = open_with_more(&self->r, structured, before);
    for (uint32_t i = 0; i < carried.count; i++) {
        carried.at[i]->text = ir_arg(self->elements.at[i], 0)->text;
        carried.at[i]->flags = ir_arg(self->elements.at[i], 0)->flags & IR_REDUCES;
    }
    for (int arm = 0; arm < 2 && structured->regions[arm]; arm++) {
        if (arm) ir_else(b, b->region->owner);
        self->values = joined(b->memory, carried.count ? carried : before, IR_NONE);
        ir_nodes own = ir_inline_region(&self->r, structured->regions[arm]);
        ir_yield(b, joined(b->memory, own, self->values));
    }
    self->values = joined(b->memory, close_with_more(&self->r, structured), IR_NONE);
}

static bool promote(ir_rewriter *r, ir_node *node) {
    promoter *self = (promoter *)r;
    ir_node **value = value_for(self, node);
    if (value && node->op == IR_LOAD) {
        ir_map(r, node, *value);
    } else if (value) {
        ir_node *stored = ir_mapped(r, ir_arg(node, 2));
        *value = ir_mask(node) ? ir_select(r->b, ir_mapped(r, ir_mask(node)), stored, *value) : stored;
    } else if (node->regions[0] && assigns(self, node)) {
        copy_carrying(self, node);
    } else {
        return false;
    }
    return true;
}

// The load and the store are masked. An element may be out of bounds if the loop never reaches it. If the loop leaves
// it unchanged, another iteration of an outer loop may be writing it.
void copy_with_elements_promoted(parallel_plan *p, const ir_node *loop, ir_nodes elements) {
    ir_builder *b = p->r.b;
    promoter self = {{b, promote, p->r.map}, .elements = elements};
    ir_nodes indices = {0}, exist = {0};
    ir_each_node (element, elements) {
        ir_node *index = recompute(&p->r, ir_arg(element, 1), loop->regions[0], IR_NONE, IR_NONE);
        vec_push(b->memory, &indices, index);
        vec_push(b->memory, &exist, ir_binary(b, IR_ULT, index, length_of(p, &p->r, element)));
        vec_push(b->memory, &self.values,
                 ir_load(b, accessed_type(element), ir_mapped(&p->r, ir_arg(element, 0)), index, vec_last(&exist), 0));
    }
    copy_carrying(&self, loop);
    p->r.map = self.r.map;
    for (uint32_t i = 0; i < elements.count; i++) {
        ir_node *array = ir_mapped(&p->r, ir_arg(elements.at[i], 0)), *value = self.values.at[i];
        ir_node *old = ir_load(b, value->type, array, indices.at[i], exist.at[i], 0);
        ir_store(b, array, indices.at[i], value, both(b, exist.at[i], bits_differ(b, old, value)), 0);
    }
}
