#include "passes/schedule/reuse.h"

#include "analysis/cost.h"
#include "analysis/variation.h"
#include "ir/queries.h"

enum { COSTLIEST_BODY = 300, MOST_CARRIED = 2, OWN_LOAD_WORTH = 4 };

// A load that neighbouring iterations have in common is cheap already. Returns 0 if copies could not share a loop.
static unsigned worth_of_sharing(ir_nodes all, const ir_region *body, const variations *neighbours,
                                 const variations *copies) {
    unsigned worth = 0;
    bool shares_own_load = false;
    ir_each_node (node, all) {
        bool has_loop_inside = ir_contains(node, IR_FOR) || ir_contains(node, IR_LOOP);
        if (has_loop_inside && (diverges(copies, node) || node->results.count > MOST_CARRIED)) return 0;
        if (node->op != IR_LOAD || !is_uniform(copies, node) || !loop_depth(node, body)) continue;
        bool is_own = !is_uniform(neighbours, node);
        shares_own_load |= is_own;
        worth += loop_depth(node, body) * (is_own ? OWN_LOAD_WORTH : 1);
    }
    return shares_own_load ? worth : 0;
}

bool find_sharing_dimension(const compilation *c, const ir_node *parallel, uint32_t contiguous, uint32_t *dimension) {
    arena *memory = c->function->memory;
    const ir_region *body = parallel->regions[0];
    if (!c->options->optimises || body->params.count < 2 || region_cost(body) > COSTLIEST_BODY ||
        (region_traits(body) & (IR_OP_EFFECT | IR_OP_COMBINES | IR_OP_ALLOCATES)) ||
        region_contains(body, IR_COMPARE_SWAP) || region_contains(body, IR_PARALLEL))
        return false;
    ir_nodes all = ir_all_nodes(memory, body);
    variations neighbours = variations_along(memory, body, body->params.at[contiguous]);
    unsigned best = 0;
    for (uint32_t d = 0; d < body->params.count; d++) {
        if (d == contiguous) continue;
        variations copies = variations_along(memory, body, body->params.at[d]);
        unsigned worth = worth_of_sharing(all, body, &neighbours, &copies);
        if (worth <= best) continue;
        best = worth;
        *dimension = d;
    }
    return best > 0;
}
