// On a GPU, unrolls loops where that does more than save a branch. A short constant loop is unrolled whole:
// neighbouring loads can then merge, and a private array can live in registers. A kernel's outermost loops are left for
// the schedules, unless they use such an array.
//
//     for x < 3 { s += a[p + x] }    =>    s += a[p]; s += a[p + 1]; s += a[p + 2]
//
// In a KernelContext task, a long loop that only reads goes up to 32 trips at a time, so that their loads wait for
// memory together. Kernels with guards are not unrolled.
//
//     for k < n { s += a[k] }        =>    for r < n / 32 { s += a[32 * r]; ...; s += a[32 * r + 31] }; the trips left
#include "passes/pass.h"

enum { COSTLIEST_LOOP = 1024, MOST_ADDED_TO_KERNEL = 4096, LOADS_IN_FLIGHT = 32 };

typedef struct {
    pass base;
    const ir_region *kernel;
    int64_t room;
} unroller;

static bool pays_to_unroll(const unroller *self, const ir_node *loop) {
    bool has_load = false, has_private = false;
    ir_each_node (node, loop->regions[0]->nodes) {
        if (!ir_has_trait(node, IR_OP_PURE | IR_OP_ENDS) && node->op != IR_LOAD && node->op != IR_STORE) return false;
        has_load |= node->op == IR_LOAD;
        has_private |= is_access(node) && ir_arg(node, 0)->op == IR_PRIVATE;
    }
    return has_private || (has_load && loop_depth(loop, self->kernel));
}

static int64_t trips_together(const unroller *self, const ir_node *loop) {
    if (loop->op != IR_FOR || loop->imm || ir_arg(loop, 0)->type != IR_I32 || self->kernel->owner->op != IR_GROUPS)
        return 1;
    uint64_t loads = 0;
    ir_each_node (node, loop->regions[0]->nodes) {
        if (!ir_has_trait(node, IR_OP_PURE | IR_OP_ENDS) && node->op != IR_LOAD) return 1;
        loads += node->op == IR_LOAD && node->flags & IR_READ_ONLY;
    }
    return loads && ir_terminator(loop->regions[0])->op == IR_YIELD ? power_of_two_within(LOADS_IN_FLIGHT / loads) : 1;
}

static ir_nodes spell_trips(ir_rewriter *r, const ir_node *loop, ir_node *first, int64_t trips, ir_nodes carried) {
    for (int64_t trip = 0; trip < trips; trip++) {
        ir_node *index = index_sum(r->b, first, ir_i32(r->b, trip));
        carried = inline_with(r, loop->regions[0], joined(r->b->memory, IR_LIST(index), carried));
    }
    return carried;
}

static bool unroll_in_part(unroller *self, const ir_node *loop) {
    ir_rewriter *r = &self->base.r;
    ir_builder *b = r->b;
    int64_t together = trips_together(self, loop), cost = together > 1 ? together * region_cost(loop->regions[0]) : 0;
    if (!cost || cost > COSTLIEST_LOOP || cost > self->room || !ir_is_int(ir_arg(loop, 0), 0)) return false;
    self->room -= cost;
    ir_nodes args = ir_mapped_list(r, loop->args);
    ir_node *rounds = quotient(b, ir_with_int(b, IR_MAX, args.at[1], 0), ir_i32(b, together));
    ir_node *whole = ir_open(b, IR_FOR, joined(b->memory, IR_LIST(args.at[0], rounds), ir_list_from(args, 2)));
    whole->imm = 1;
    ir_node *first = scaled_sum(b, ir_region_param(whole, 0), together, args.at[0]);
    ir_yield(b, spell_trips(r, loop, first, together, ir_list_from(whole->regions[0]->params, 1)));
    ir_nodes carried = ir_close(b, whole);
    ir_node *done = scaled_sum(b, rounds, together, args.at[0]);
    ir_node *rest = ir_open(b, IR_FOR, joined(b->memory, IR_LIST(done, args.at[1]), carried));
    ir_yield(b, inline_with(r, loop->regions[0], rest->regions[0]->params));
    ir_map_list(r, loop->results, ir_close(b, rest));
    return true;
}

static bool unroll(ir_rewriter *r, ir_node *node) {
    unroller *self = (unroller *)r;
    if (!self->kernel && is_kernel(node)) {
        self->kernel = node->regions[0];
        self->room = ir_contains(node, IR_GUARD) ? 0 : MOST_ADDED_TO_KERNEL;
        ir_copy_node(r, node);
        self->kernel = NULL;
        return true;
    }
    if (!self->kernel) return false;
    int64_t trips = constant_trips(node), cost = trips > 0 ? trips * region_cost(node->regions[0]) : 0;
    if (!cost || cost > COSTLIEST_LOOP || cost > self->room || !pays_to_unroll(self, node))
        return unroll_in_part(self, node);
    self->room -= cost;
    ir_nodes starts = ir_mapped_list(r, ir_list_from(node->args, 2));
    ir_map_list(r, node->results, spell_trips(r, node, ir_arg(node, 0), trips, starts));
    return true;
}

void unroll_short_loops(const compilation *c) {
    unroller state = {.base = {.r.hook = unroll, .c = c}};
    if (c->options->optimises && c->target->runs_grids) ir_rewrite(c->function, &state.base.r);
}
