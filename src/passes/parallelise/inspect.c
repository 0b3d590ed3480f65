// Decides from the data whether a loop's iterations meet, by computing its subscripts in a kernel of their own.
//
//                                           parallel i < n { meets |= b[i] != i && b[i] is in 0 .. n }
//     for.marked i < n {                    if (meets) {
//         if (c[i]) a[i] = a[b[i]]    =>        parallel i < n { owner[i] = c[i] ? i : none }
//     }                                         parallel i < n { meets' |= c[i] && owner[b[i]] is another }
//                                           }
//                                           if (meets') for i < n { ... } else parallel i < n { ... }
//
// The inspection sees memory as it is before the loop. That is enough: up to the first access that meets another
// iteration's store, the loop would see the same. It has no guards, and a load out of bounds gives it 0, so that
// exceptions still come from the loop itself.
#include "analysis/aliases.h"
#include "analysis/hulls.h"
#include "passes/parallelise/plan.h"

enum { NO_OWNER = -1 };

// The part of the loop's body that leads to some accesses.
typedef struct {
    const loop_case *c;
    ir_table is_needed;
    bool is_blocked;   // it cannot run apart from the rest
    bool synchronises; // it follows the results of atomics
} slice;

typedef struct {
    ir_node *array;
    ir_nodes regular, at_data; // the accesses, by their subscripts
    ir_node *own_index;        // of all the regular ones, if that differs in each iteration
    hull reach;                // of the regular ones, if there are any
    // For each element of that, the iteration that stores it. A byte that says whether one does is enough if only own
    // elements are stored.
    ir_node *owners;
    ir_type owner_type;
} inspected_array;

typedef enum { COMPARE_WITH_REACH, NOTE_OWNERS, COMPARE_WITH_OWNERS, STAGES } stage;

struct inspection {
    VEC(inspected_array) arrays;
    VEC(conflict) of_two_arrays; // these need only be different ones
    ir_nodes accesses[STAGES];
    slice slices[STAGES];
};

static bool has_length(const ir_node *pointer, const ir_region *body) {
    if (pointer->op == IR_SELECT) return has_length(ir_arg(pointer, 1), body) && has_length(ir_arg(pointer, 2), body);
    return ir_is_whole_buffer(pointer) && !ir_is_inside(pointer, body);
}

static bool may_read_own_store(const loop_case *c, const ir_node *load) {
    const ir_region *body = body_of(c);
    ir_nodes all = ir_all_nodes(c->p->function->memory, body);
    ir_each_node (store, all) {
        if (!is_access(store) || store->op == IR_LOAD) continue;
        dependence_query query = {access_of(store), access_of(load), .common = body};
        if (may_precede(store, load, body) && depends(c->p->analysis, &query) != INDEPENDENT) return true;
    }
    return false;
}

static void need(slice *s, const ir_node *value);

static void need_slot(slice *s, const ir_node *owner, uint32_t slot) {
    need(s, owner);
    if (owner->op == IR_FOR) {
        need(s, ir_arg(owner, 2 + slot));
        need(s, ir_region_param(owner, 1 + slot));
    }
    for (int i = 0; i < 2 && owner->regions[i]; i++)
        need(s, ir_arg(ir_terminator(owner->regions[i]), slot + (owner->op == IR_LOOP)));
}

// Without its guards, a `loop` might never end.
static void need(slice *s, const ir_node *value) {
    const ir_node *loop = s->c->loop;
    if (!ir_is_inside(value, loop->regions[0]) || ir_table_get(&s->is_needed, value)) return;
    ir_table_set(s->c->p->function->memory, &s->is_needed, value, s);
    const ir_node *around = value->region->owner;
    need(s, around);
    if (value->op == IR_RESULT) {
        need_slot(s, value->owner, (uint32_t)value->imm);
    } else if (value->op == IR_ARG) {
        s->is_blocked |= around == loop && value->imm;
        if (around != loop && !loop_below(value)) need_slot(s, around, (uint32_t)value->imm - (around->op == IR_FOR));
    } else {
        for (uint32_t i = 0; i < (value->op == IR_FOR ? 2 : value->args.count); i++) need(s, ir_arg(value, i));
        if (value->op == IR_LOOP) need(s, ir_arg(ir_terminator(value->regions[0]), 0));
        s->synchronises |= value->op == IR_ATOMIC || value->op == IR_COMPARE_SWAP;
        if (value->op == IR_LOAD)
            s->is_blocked |= !has_length(ir_arg(value, 0), loop->regions[0]) || ir_arg(value, 1)->type != IR_I32 ||
                             may_read_own_store(s->c, value);
        else
            s->is_blocked |= !ir_has_trait(value, IR_OP_PURE) && value->op != IR_IF && value->op != IR_FOR;
    }
}

static slice slice_for(const loop_case *c, ir_nodes accesses) {
    slice s = {.c = c};
    ir_each_node (access, accesses) {
        need(&s, access->region->owner);
        need(&s, ir_arg(access, 1));
        s.is_blocked |= ir_arg(access, 1)->type != IR_I32;
    }
    return s;
}

static inspected_array *array_of(inspection *self, const ir_node *access) {
    vec_each (each, &self->arrays)
        if (each->array == ir_arg(access, 0)) return each;
    return NULL;
}

static void add_access(const loop_case *c, inspection *self, const ir_node *access) {
    arena *memory = c->p->function->memory;
    if (!array_of(self, access)) vec_push(memory, &self->arrays, (inspected_array){.array = ir_arg(access, 0)});
    inspected_array *own = array_of(self, access);
    add_once(memory, is_at_data(c, access) || may_overrun(c, access) ? &own->at_data : &own->regular, access);
}

static ir_node *own_index_of(const loop_case *c, ir_nodes regular) {
    if (!regular.count) return NULL;
    ir_node *index = ir_arg(regular.at[0], 1);
    variation step = variation_of(&c->along, index);
    ir_each_node (access, regular)
        if (!is_same_value(ir_arg(access, 1), index)) return NULL;
    bool is_distinct = step.kind == STRIDED && step.stride % 2 != 0;
    return is_distinct && is_computable(index, body_of(c), IR_LIST(ir_region_param(c->loop, 0))) ? index : NULL;
}

// False if the array's elements cannot be numbered.
static bool assign_stages(const loop_case *c, inspection *self, inspected_array *each) {
    arena *memory = c->p->function->memory;
    ir_nodes all = joined(memory, each->regular, each->at_data);
    bool stores_at_data = false, are_alike = true;
    ir_each_node (access, each->at_data) stores_at_data |= access->op != IR_LOAD;
    ir_each_node (access, all) {
        bool is_regular = ir_list_has(each->regular, access);
        if (!is_regular) vec_push(memory, &self->accesses[COMPARE_WITH_REACH], access);
        if (access->op != IR_LOAD) vec_push(memory, &self->accesses[NOTE_OWNERS], access);
        if (!is_regular || stores_at_data) vec_push(memory, &self->accesses[COMPARE_WITH_OWNERS], access);
        are_alike &= accessed_type(access) == accessed_type(all.at[0]) && ir_arg(access, 1)->type == IR_I32;
    }
    each->own_index = own_index_of(c, each->regular);
    each->owner_type = each->own_index && !stores_at_data ? IR_I8 : IR_I32;
    return are_alike && has_length(each->array, body_of(c));
}

inspection *plan_inspection(const loop_case *c, conflict_list doubts, bool *is_synchronised) {
    arena *memory = c->p->function->memory;
    const ir_region *body = body_of(c);
    inspection *self = arena_new(memory, inspection, 1);
    bool is_possible = c->root == c->loop && !c->p->surveyed && ir_region_param(c->loop, 0)->type == IR_I32;
    vec_each (one, &doubts) {
        const ir_node *x = ir_arg(one->earlier, 0), *y = ir_arg(one->later, 0);
        is_possible &= is_computable(x, body, IR_NONE) && is_computable(y, body, IR_NONE);
        is_possible &= x == y || !c->p->function->buffers_overlap;
        if (x != y) {
            vec_push(memory, &self->of_two_arrays, *one);
        } else {
            add_access(c, self, one->earlier);
            add_access(c, self, one->later);
        }
    }
    vec_each (each, &self->arrays) is_possible &= assign_stages(c, self, each);
    dependence_analysis_renew(c->p->analysis);
    for (stage s = 0; s < STAGES; s++) self->slices[s] = slice_for(c, self->accesses[s]);
    *is_synchronised = self->slices[COMPARE_WITH_REACH].synchronises;
    return is_possible && !self->slices[COMPARE_WITH_REACH].is_blocked ? self : NULL;
}

typedef struct {
    ir_rewriter r;
    parallel_plan *p;
    inspection *of;
    const ir_node *loop;
    stage stage;
    ir_node *found; // an i32 that is not 0 once some access has met another iteration's
} inspector;

static void inspect_access(inspector *in, const ir_node *access) {
    ir_rewriter *r = &in->r;
    ir_builder *b = r->b;
    const inspected_array *a = array_of(in->of, access);
    const ir_region *body = in->loop->regions[0];
    ir_node *index = ir_mapped(r, ir_arg(access, 1)), *place = ir_binary(b, IR_SUB, index, a->reach.first);
    ir_node *counter = ir_mapped(r, body->params.at[0]), *meets = ir_binary(b, IR_ULT, place, a->reach.count);
    bool is_numbered = a->owner_type == IR_I32;
    ir_node *iteration = ir_binary(b, IR_SUB, counter, ir_mapped(r, ir_arg(in->loop, 0)));
    if (in->stage == NOTE_OWNERS) {
        ir_store(b, a->owners, place, is_numbered ? iteration : ir_int(b, IR_I8, 0), meets, IR_VOLATILE);
        return;
    }
    if (a->own_index && (in->stage == COMPARE_WITH_REACH || !is_numbered)) {
        ir_node *own = recompute(r, a->own_index, body, IR_LIST(body->params.at[0]), IR_LIST(counter));
        meets = both(b, meets, ir_binary(b, IR_NE, index, own));
    }
    if (in->stage == COMPARE_WITH_OWNERS) {
        ir_node *owner = ir_load(b, a->owner_type, a->owners, place, meets, 0);
        meets = both(b, meets, ir_with_int(b, IR_NE, owner, NO_OWNER));
        if (is_numbered) meets = both(b, meets, ir_binary(b, IR_NE, owner, iteration));
    }
    in->found = ir_binary(b, IR_OR, in->found, ir_cast(b, IR_CONVERT, IR_I32, meets));
}

static void copy_with_finding(inspector *in, const ir_node *structured) {
    ir_rewriter *r = &in->r;
    ir_node *before = in->found;
    ir_nodes carried = open_with_more(r, structured, IR_LIST(before));
    ir_node *copy = r->b->region->owner;
    copy->flags = 0;
    for (int i = 0; i < 2 && structured->regions[i]; i++) {
        if (i) ir_else(r->b, copy);
        in->found = carried.count ? carried.at[0] : before;
        ir_nodes values = ir_inline_region(r, structured->regions[i]);
        ir_yield(r->b, joined(r->b->memory, values, IR_LIST(in->found)));
    }
    in->found = close_with_more(r, structured).at[0];
}

static bool copy_slice(ir_rewriter *r, ir_node *node) {
    inspector *in = (inspector *)r;
    ir_builder *b = r->b;
    if (ir_list_has(in->of->accesses[in->stage], node)) inspect_access(in, node);
    if (!ir_table_get(&in->of->slices[in->stage].is_needed, node)) {
        if (node->type != IR_VOID) ir_map(r, node, ir_bits(b, node->type, 0));
        ir_map_list(r, node->results, zeros_like(b, node->results));
    } else if (node->op == IR_LOAD) {
        ir_node *index = ir_mapped(r, ir_arg(node, 1));
        ir_node *exists = ir_binary(b, IR_ULT, index, length_of(in->p, r, node));
        ir_map(r, node, ir_load(b, node->type, ir_mapped(r, ir_arg(node, 0)), index, exists, 0));
    } else if (node->regions[0]) {
        copy_with_finding(in, node);
    } else {
        ir_copy_node(r, node);
    }
    return true;
}

static void copy_iteration(inspector *in, stage which, ir_node *index) {
    ir_builder *b = in->r.b;
    in->stage = which;
    inline_with(&in->r, in->loop->regions[0], joined(b->memory, IR_LIST(index), zeros_like(b, in->loop->results)));
    b->site = in->loop->site;
}

// Returns a bool for the host.
static ir_node *compare(inspector *in, stage which) {
    ir_builder *b = in->r.b;
    ir_nodes ends = ir_mapped_list(&in->r, in->loop->args);
    ir_node *each = ir_open(b, IR_FOR, IR_LIST(ends.at[0], ends.at[1], ir_i32(b, 0)));
    each->flags = IR_REDUCES;
    in->found = ir_region_param(each, 1);
    copy_iteration(in, which, ir_region_param(each, 0));
    ir_yield(b, IR_LIST(in->found));
    return ir_with_int(b, IR_NE, ir_close(b, each).at[0], 0);
}

static void note_owners(inspector *in) {
    ir_builder *b = in->r.b;
    ir_nodes ends = ir_mapped_list(&in->r, in->loop->args);
    ir_node *each = open_nest(b, IR_LIST(ends.at[0]), IR_LIST(ends.at[1]), 0);
    in->found = ir_i32(b, 0);
    copy_iteration(in, NOTE_OWNERS, ir_region_param(each, 0));
    ir_close(b, each);
}

static void make_owners(ir_builder *b, inspected_array *a) {
    a->owners = ir_make(b, IR_SCRATCH, IR_PTR,
                        IR_LIST(ir_with_int(b, IR_MUL, to_i64(b, a->reach.count), ir_scalar_bytes(a->owner_type))));
    ir_node *each = ir_open(b, IR_PARALLEL, IR_LIST(a->reach.count));
    ir_store(b, a->owners, ir_region_param(each, 0), ir_int(b, a->owner_type, NO_OWNER), NULL, 0);
    ir_close(b, each);
}

static ir_node *inspect_arrays(inspector *in) {
    ir_builder *b = in->r.b;
    inspection *self = in->of;
    bool is_crowded = false;
    vec_each (each, &self->arrays) {
        each->reach = reach_of(in->p, in->loop, each->regular.count ? each->regular : each->at_data);
        is_crowded |= !each->regular.count;
    }
    ir_node *may_meet = is_crowded ? ir_bool(b, true) : compare(in, COMPARE_WITH_REACH);
    if (self->slices[NOTE_OWNERS].is_blocked || self->slices[COMPARE_WITH_OWNERS].is_blocked) return may_meet;
    ir_node *branch = open_unlikely(b, may_meet);
    vec_each (each, &self->arrays) make_owners(b, each);
    note_owners(in);
    ir_node *meets = compare(in, COMPARE_WITH_OWNERS);
    return close_or_zeros(b, branch, IR_LIST(meets)).at[0];
}

ir_node *inspect(parallel_plan *p, const ir_node *loop, inspection *self) {
    ir_builder *b = p->r.b;
    const ir_region *body = loop->regions[0];
    inspector in = {{.b = b, .hook = copy_slice}, p, self, .loop = loop};
    ir_nodes outer = inputs_of(b->memory, loop);
    ir_each_node (value, outer) ir_map(&in.r, value, ir_mapped(&p->r, value));
    ir_node *meets = self->arrays.count ? inspect_arrays(&in) : ir_bool(b, false);
    vec_each (one, &self->of_two_arrays) {
        ir_node *x = recompute(&p->r, ir_arg(one->earlier, 0), body, IR_NONE, IR_NONE);
        ir_node *y = recompute(&p->r, ir_arg(one->later, 0), body, IR_NONE, IR_NONE);
        meets = ir_binary(b, IR_OR, meets, ir_binary(b, IR_EQ, x, y));
    }
    return meets;
}
