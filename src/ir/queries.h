// Small questions about the shape of code.
#pragma once

#include "ir/ir.h"

bool is_kernel(const ir_node *node);
bool is_loop(const ir_node *node);
// A load, store, atomic, compare_swap or reduce.
bool is_access(const ir_node *node);
ir_type accessed_type(const ir_node *access);
bool region_contains(const ir_region *region, ir_op op);
bool has_loop(const ir_region *region);
unsigned region_traits(const ir_region *region);
// How many loops lie between `node` and `region`.
unsigned loop_depth(const ir_node *node, const ir_region *region);
// Whether two values are the same node, or the same short arithmetic done in different places.
bool is_same_value(const ir_node *x, const ir_node *y);
// Whether `value` follows by pure operations alone from `inputs` and from values outside `region`.
bool is_computable(const ir_node *value, const ir_region *region, ir_nodes inputs);
ir_nodes joined(arena *memory, ir_nodes first, ir_nodes second);
// A node's arguments, and what its regions use from outside.
ir_nodes inputs_of(arena *memory, const ir_node *node);
// Those of a `for` whose bounds are i32 constants; 0 for any other node.
int64_t constant_trips(const ir_node *node);
