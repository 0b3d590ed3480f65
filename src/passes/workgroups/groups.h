// The shape of a `groups` node whose sizes are constants.
#pragma once

#include "ir/builder.h"

uint32_t group_side(const ir_node *groups, uint32_t dimension);
uint32_t group_items(const ir_node *groups);
// The position in its group, x first, of the work-item with these local ids.
ir_node *item_in_group(ir_builder *b, const ir_node *groups, ir_nodes local_ids);
// All nine ids that the node's region takes.
ir_nodes work_item_ids(ir_builder *b, const ir_node *groups, ir_nodes group_ids, ir_nodes local_ids);
// Whether the work-items could as well be the iterations of a loop nest.
bool uses_only_global_ids(arena *memory, const ir_region *body);
// Up to the last whose global id is used, and at least one.
uint32_t dimensions_in_use(arena *memory, const ir_node *groups);
