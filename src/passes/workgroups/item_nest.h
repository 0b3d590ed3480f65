// How a CPU walks a group's work-items: as a nest of three indices, or a box within it.
//
// The sides are the group's own, unless the kernel itself cuts the work-items into rows: by SIMD-group operations, or
// by `id / 32`. The last index then goes along one row, so the row's number is the same in all lanes.
#pragma once

#include "passes/workgroups/groups.h"

typedef struct {
    uint32_t first[3], count[3], stride[3];
    bool is_exact; // all of its work-items take the branch's arm
    int arm;
} item_box;

typedef struct {
    const ir_node *groups;
    offset_finder items;
    uint32_t row; // 0 if the sides are the group's
    item_box whole;
} item_nest;

typedef struct {
    ir_node *parallel, *item; // the item's position in its group
    ir_nodes ids;             // all nine
} item_loop;

item_nest item_nest_of(const variations *across, const ir_node *groups);
// Whether the node is a branch with one arm and no barrier, which no work-item outside a smaller box can take.
bool find_takers(item_nest *nest, const ir_node *node, item_box *box);
item_loop open_items(ir_builder *b, const item_nest *nest, const item_box *box, ir_nodes group_ids);
