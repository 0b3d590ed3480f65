#include "analysis/cost.h"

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
