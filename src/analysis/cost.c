#include "analysis/cost.h"

#include "ir/queries.h"

unsigned node_cost(const ir_node *node) {
    if (ir_has_trait(node, IR_OP_APPROXIMATES)) return 30;
    switch (node->op) {
    case IR_YIELD: return 0;
    case IR_DIV:
    case IR_REM:
    case IR_UDIV:
    case IR_UREM:
    case IR_SQRT: return 8;
    default: return 1;
    }
}

unsigned region_cost(const ir_region *region) {
    unsigned cost = 0;
    ir_each_node (node, region->nodes) {
        cost += node_cost(node);
        for (int i = 0; i < 2 && node->regions[i]; i++) cost += region_cost(node->regions[i]);
    }
    return cost;
}

bool is_unlikely(const ir_node *node, const ir_region *region) {
    for (const ir_region *around = node->region; around != region; around = around->owner->region)
        if (around->owner->op == IR_IF && (around->owner->flags & IR_UNLIKELY) && around == around->owner->regions[0])
            return true;
    return false;
}

double expected_runs(const ir_node *node, const ir_region *region, double trips) {
    const double hardly_ever = 0.001;
    double runs = is_unlikely(node, region) ? hardly_ever : 1;
    for (const ir_region *around = node->region; around != region; around = around->owner->region) {
        const ir_node *owner = around->owner;
        if (is_loop(owner)) runs *= constant_trips(owner) > 0 ? (double)constant_trips(owner) : trips;
    }
    return runs;
}
