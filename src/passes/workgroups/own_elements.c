// Where a work-item keeps a whole private array up to date but uses only a few elements, computes just those. Its ids
// must say which they are, and no element may depend on another.
//
//     for t { for d < 64 { own[d] += v[t][d] } }    =>    for t { own[0] += v[t][id] }
//     out[id] = own[id]                                   out[id] = own[0]
#include "passes/pass.h"

enum { MOST_KEPT = 8, LEAST_SAVING = 4 };

// A load that uses the array, rather than updating it.
typedef struct {
    const ir_node *load;
    const ir_node *loop; // a short one around it, whose trips each want an element; or NULL
    uint32_t first;      // its place in the new array
} wanted;

typedef struct {
    const ir_region *body; // of the kernel
    const ir_node *array;
    int64_t length;
    ir_nodes walks; // the loops that update each element from itself
    VEC(wanted) loads;
    uint32_t kept_count;
    ir_nodes kept; // the old index of each element of the new array
} own_array;

typedef struct {
    pass base;
    VEC(own_array) arrays;
    ir_node *place; // in the new array, while a walk is copied; or NULL
} trimmer;

// Whether it is a check that can be made without the rest of the loop.
static bool is_separable(const ir_node *loop, const ir_node *guard) {
    const ir_region *trip = loop->regions[0];
    if (guard->op != IR_GUARD || guard->region != trip) return false;
    ir_each_node (argument, guard->args)
        if (!is_computable(argument, trip, trip->params)) return false;
    return true;
}

static bool is_walk(const own_array *own, arena *memory, const ir_node *loop) {
    if (loop->results.count || !ir_is_int(ir_arg(loop, 0), 0) || constant_trips(loop) != own->length) return false;
    ir_nodes all = ir_all_nodes(memory, loop->regions[0]);
    ir_each_node (node, all) {
        if (ir_has_trait(node, IR_OP_PURE) || node->op == IR_YIELD || node->op == IR_IF || node->op == IR_FOR) continue;
        if (is_separable(loop, node)) continue;
        if (node->op != IR_LOAD && node->op != IR_STORE) return false;
        if (ir_arg(node, 0) == own->array ? ir_arg(node, 1) != ir_region_param(loop, 0)
                                          : node->op == IR_STORE || ir_arg(node, 0)->op == IR_PRIVATE)
            return false;
    }
    return true;
}

static ir_nodes inputs_of_index(const own_array *own, arena *memory, const ir_node *loop) {
    return loop ? joined(memory, own->body->params, IR_LIST(ir_region_param(loop, 0))) : own->body->params;
}

static bool add_wanted(own_array *own, arena *memory, const ir_node *load) {
    const ir_node *loop = NULL;
    if (!is_computable(ir_arg(load, 1), own->body, own->body->params)) {
        loop = load->region->owner;
        while (loop->op == IR_IF) loop = loop->region->owner;
        if (constant_trips(loop) < 1 || constant_trips(loop) > MOST_KEPT || !ir_is_int(ir_arg(loop, 0), 0) ||
            !is_computable(ir_arg(load, 1), own->body, inputs_of_index(own, memory, loop)))
            return false;
    }
    vec_push(memory, &own->loads, ((wanted){load, loop, own->kept_count}));
    own->kept_count += loop ? (uint32_t)constant_trips(loop) : 1;
    return true;
}

static bool can_trim(own_array *own, arena *memory, ir_nodes all) {
    ir_type type = IR_VOID;
    ir_each_node (node, all) {
        if (!ir_list_has(node->args, own->array)) continue;
        if ((node->op != IR_LOAD && node->op != IR_STORE) || ir_list_has(ir_list_from(node->args, 1), own->array) ||
            ir_arg(node, 1)->type != IR_I32 || (type && type != accessed_type(node)))
            return false;
        type = accessed_type(node);
        own->length = (int64_t)(own->array->imm / ir_scalar_bytes(type));
        ir_node *index = ir_arg(node, 1), *loop = loop_below(index) ? index->region->owner : NULL;
        if (loop && ir_list_has(own->walks, loop)) continue;
        if (loop && is_walk(own, memory, loop))
            vec_push(memory, &own->walks, loop);
        else if (node->op == IR_STORE || !add_wanted(own, memory, node))
            return false;
    }
    return own->kept_count && own->kept_count <= MOST_KEPT && (int64_t)own->kept_count * LEAST_SAVING <= own->length;
}

// A work-item that skips a load may have an index outside the array, so the indices are clamped.
static void allocate_kept(ir_rewriter *r, own_array *own) {
    ir_builder *b = r->b;
    vec_each (each, &own->loads) {
        ir_nodes inputs = inputs_of_index(own, b->memory, each->loop);
        for (int64_t trip = 0; trip < (each->loop ? constant_trips(each->loop) : 1); trip++) {
            ir_nodes values = joined(b->memory, ir_mapped_list(r, own->body->params), IR_LIST(ir_i32(b, trip)));
            ir_node *index = recompute(r, ir_arg(each->load, 1), own->body, inputs, values);
            vec_push(b->memory, &own->kept, ir_with_int(b, IR_MIN, ir_with_int(b, IR_MAX, index, 0), own->length - 1));
        }
    }
    ir_node model = *own->array;
    model.imm = own->array->imm / (uint64_t)own->length * own->kept_count;
    ir_map(r, own->array, ir_emit(b, &model));
    if (own->array->site)
        ir_add_remark(b->function, own->array->site, false, "computes only the elements that its work-item uses");
}

static void copy_access(trimmer *self, const own_array *own, const ir_node *access) {
    ir_rewriter *r = &self->base.r;
    ir_node model = *access;
    model.args = ir_mapped_list(r, access->args);
    model.args.at[1] = self->place;
    vec_each (each, &own->loads) {
        if (each->load != access) continue;
        ir_node *trip = each->loop ? ir_mapped(r, ir_region_param(each->loop, 0)) : ir_i32(r->b, 0);
        model.args.at[1] = ir_with_int(r->b, IR_ADD, trip, each->first);
    }
    ir_map(r, access, ir_emit(r->b, &model));
}

static void copy_checks(ir_rewriter *r, const ir_node *loop) {
    const ir_region *trip = loop->regions[0];
    ir_node *copy = ir_open_like(r->b, loop, ir_mapped_list(r, loop->args));
    ir_each_node (node, trip->nodes) {
        if (node->op != IR_GUARD) continue;
        r->b->site = node->site;
        ir_node model = *node;
        model.args = IR_NONE;
        ir_each_node (argument, node->args)
            vec_push(r->b->memory, &model.args, recompute(r, argument, trip, trip->params, copy->regions[0]->params));
        ir_emit(r->b, &model);
    }
    ir_close(r->b, copy);
}

// The elements that are left out must still pass their checks.
static void copy_walk(trimmer *self, const own_array *own, const ir_node *loop) {
    if (ir_contains(loop, IR_GUARD)) copy_checks(&self->base.r, loop);
    for (uint32_t i = 0; i < own->kept_count; i++) {
        self->place = ir_i32(self->base.r.b, i);
        inline_with(&self->base.r, loop->regions[0], IR_LIST(own->kept.at[i]));
    }
    self->place = NULL;
}

static void find_arrays(trimmer *self, const ir_node *groups) {
    arena *memory = self->base.r.b->memory;
    const ir_region *body = groups->regions[0];
    ir_nodes all = ir_all_nodes(memory, body);
    self->arrays.count = 0;
    ir_each_node (node, all) {
        own_array found = {.body = body, .array = node};
        if (node->op == IR_PRIVATE && node->imm && can_trim(&found, memory, all))
            vec_push(memory, &self->arrays, found);
    }
}

static bool rewrite(ir_rewriter *r, ir_node *node) {
    trimmer *self = (trimmer *)r;
    if (node->flags & IR_BY_HAND) find_arrays(self, node);
    if (self->place && node->op == IR_GUARD) return true;
    vec_each (own, &self->arrays) {
        if (node == own->array)
            allocate_kept(r, own);
        else if (ir_list_has(own->walks, node))
            copy_walk(self, own, node);
        else if (is_access(node) && ir_arg(node, 0) == own->array)
            copy_access(self, own, node);
        else
            continue;
        return true;
    }
    return false;
}

void keep_own_elements(const compilation *c) {
    trimmer state = {.base = {.r.hook = rewrite, .c = c}};
    if (c->options->optimises && region_contains(c->function->body, IR_GROUPS) &&
        region_contains(c->function->body, IR_PRIVATE))
        ir_rewrite(c->function, &state.base.r);
}
