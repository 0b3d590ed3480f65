// On a GPU, spells out the trips of short constant loops where that does more than save a branch: neighbouring loads
// can then merge, and a private array can live in registers. A kernel's outermost loops are left for the schedules.
#include "passes/code.h"
#include "passes/pass.h"

enum { COSTLIEST_LOOP = 1024, MOST_ADDED_TO_KERNEL = 4096 };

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

static bool unroll(ir_rewriter *r, ir_node *node) {
    unroller *self = (unroller *)r;
    if (!self->kernel && is_kernel(node)) {
        self->kernel = node->regions[0];
        self->room = ir_contains(node, IR_GUARD) ? 0 : MOST_ADDED_TO_KERNEL;
        ir_copy_node(r, node);
        self->kernel = NULL;
        return true;
    }
    int64_t trips = self->kernel ? constant_trips(node) : 0,
            cost = trips > 0 ? trips * region_cost(node->regions[0]) : 0;
    if (!cost || cost > COSTLIEST_LOOP || cost > self->room || !pays_to_unroll(self, node)) return false;
    self->room -= cost;
    ir_nodes carried = ir_mapped_list(r, ir_list_from(node->args, 2));
    for (int64_t trip = 0; trip < trips; trip++) {
        ir_node *index = ir_i32(r->b, (int64_t)ir_arg(node, 0)->imm + trip);
        carried = inline_with(r, node->regions[0], joined(r->b->memory, IR_LIST(index), carried));
    }
    ir_map_list(r, node->results, carried);
    return true;
}

void unroll_short_loops(const compilation *c) {
    unroller state = {.base = {.r.hook = unroll, .c = c}};
    if (c->options->optimises && c->target->runs_grids) ir_rewrite(c->function, &state.base.r);
}
