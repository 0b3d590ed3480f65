// Marks the launches that a GPU may start while those ahead of them still run, which hides the time of starting.
//
//     launch_grid (group, thread) { b[i] = a[i] }    =>    launch_grid.streaming (group, thread) { b[i] = a[i] }
//
// Such a launch's groups go wherever there is room, and so are spread unevenly. That does no harm to a kernel that is
// short or waits for memory, but would slow one that is bound by arithmetic.
#include "analysis/variation.h"
#include "passes/pass.h"

enum { COSTLIEST_KERNEL = 20000, COST_FOR_AN_ELEMENT = 64, COSTLIEST_EXCHANGE = 64, LONGEST_SHORT_LOOP = 32 };

// How many elements a trip reads that its neighbours in the group do not.
static uint64_t own_elements(const ir_region *region, const variations *by_thread) {
    uint64_t count = 0;
    ir_each_node (node, region->nodes) {
        if (node->op == IR_LOAD && !ir_has_trait(ir_arg(node, 0), IR_OP_ALLOCATES) && !is_uniform(by_thread, node))
            count += ir_lanes(node->type);
        for (int i = 0; i < 2 && node->regions[i]; i++) count += own_elements(node->regions[i], by_thread);
    }
    return count;
}

// The costliest of the innermost loops that may be long, or NULL. Its checked twin and its remainder do not count.
static const ir_node *main_loop(const ir_region *region) {
    const ir_node *found = NULL;
    ir_each_node (node, region->nodes) {
        for (int i = 0; i < 2 && node->regions[i]; i++) {
            const ir_node *inner = main_loop(node->regions[i]);
            bool is_short = constant_trips(node) > 0 && constant_trips(node) <= LONGEST_SHORT_LOOP;
            if (!inner && is_loop(node) && !is_short) inner = node;
            if (inner && (!found || region_cost(inner->regions[0]) > region_cost(found->regions[0]))) found = inner;
        }
    }
    return found;
}

static bool is_light(const compilation *c, const ir_node *launch) {
    const ir_region *body = launch->regions[0];
    if (region_cost(body) > COSTLIEST_KERNEL || ir_contains(launch, IR_MMA) || ir_contains(launch, IR_START_MMA))
        return false;
    const ir_node *loop = main_loop(body);
    if (!loop || has_loop(loop->regions[0])) return !loop;
    variations by_thread = variations_along(c->function->memory, body, body->params.at[3]);
    uint64_t allowed = COST_FOR_AN_ELEMENT * own_elements(loop->regions[0], &by_thread);
    return region_cost(loop->regions[0]) <= (ir_contains(loop, IR_BARRIER) ? COSTLIEST_EXCHANGE : allowed);
}

static bool mark(ir_rewriter *r, ir_node *node) {
    if (node->op != IR_LAUNCH_GRID) return false;
    ir_node model = *node;
    if (is_light(pass_compilation(r), node)) model.flags |= IR_STREAMING;
    ir_copy_verbatim(r, &model);
    return true;
}

void mark_early_starts(const compilation *c) {
    if (c->target->starts_early && c->options->optimises) pass_rewrite(c, mark);
}
