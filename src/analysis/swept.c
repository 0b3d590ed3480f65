#include "analysis/swept.h"

#include "analysis/cost.h"
#include "ir/queries.h"

enum { COSTLIEST_NEST = 400, LONGEST_SHORT_LOOP = 16, MOST_VISITS = 64 };

static bool follows(const ir_node *value, const ir_node *index, int *budget) {
    if (value == index) return true;
    if (--*budget < 0 || !ir_is_inside(value, index->region)) return false;
    ir_each_node (argument, value->args)
        if (follows(argument, index, budget)) return true;
    return false;
}

bool is_sweeping(const ir_node *access, const ir_node *nest) {
    uint32_t count = 0;
    if (!is_access(access)) return false;
    for (const ir_region *around = access->region; around != nest->region; around = around->owner->region) {
        ir_each_node (index, around->params) {
            int budget = MOST_VISITS;
            if (!loop_below(index)) continue;
            if (!follows(ir_arg(access, 1), index, &budget)) return false;
            count++;
        }
    }
    return count > 1;
}

ir_nodes swept_arrays(arena *memory, const ir_node *nest) {
    if ((nest->op != IR_PARALLEL && nest->op != IR_FOR) || region_cost(nest->regions[0]) > COSTLIEST_NEST ||
        ir_contains(nest, IR_LOOP) || ir_contains(nest, IR_GROUPS))
        return IR_NONE;
    ir_nodes all = ir_all_nodes(memory, nest->regions[0]), accesses = {0}, arrays = {0};
    ir_each_node (node, all) {
        if (!is_sweeping(node, nest)) continue;
        vec_push(memory, &accesses, node);
        if (!ir_list_has(arrays, ir_arg(node, 0))) vec_push(memory, &arrays, ir_arg(node, 0));
    }
    ir_each_node (loop, all) {
        int64_t trips = constant_trips(loop);
        bool is_served = !is_loop(loop) || has_loop(loop->regions[0]) || (trips > 0 && trips <= LONGEST_SHORT_LOOP);
        ir_each_node (access, is_served ? IR_NONE : accesses) is_served |= ir_is_inside(access, loop->regions[0]);
        if (!is_served) return IR_NONE;
    }
    return arrays;
}

bool is_map(const ir_node *node) {
    return node->op == IR_PARALLEL && !has_loop(node->regions[0]);
}
