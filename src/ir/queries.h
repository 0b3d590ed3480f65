// Small questions about the shape of code.
#pragma once

#include "ir/ir.h"

bool is_kernel(const ir_node *node);
// A `parallel` of one iteration.
bool is_serial_code(const ir_node *node);
// The outermost kernel or launch around a node; NULL on the host.
const ir_node *kernel_around(const ir_node *node);
bool is_loop(const ir_node *node);
// A `parallel` whose iterations are whole time tiles of a stencil, which later passes leave as they are.
bool is_time_tile(const ir_node *node);
// A load, store, atomic, compare_swap or accumulate.
bool is_access(const ir_node *node);
ir_type accessed_type(const ir_node *access);
bool region_contains(const ir_region *region, ir_op op);
bool has_loop(const ir_region *region);
unsigned region_traits(const ir_region *region);
// How many loops lie between `node` and `region`.
unsigned loop_depth(const ir_node *node, const ir_region *region);
// The innermost region that holds both.
const ir_region *common_region(const ir_region *x, const ir_region *y);
// Whether `first` may run before `second` in one run of `region`, which holds both.
bool may_precede(const ir_node *first, const ir_node *second, const ir_region *region);
// The bounds of a `for`'s or a `parallel`'s index. loop_from is NULL if a nest has no lower bounds, and so starts at 0.
// loop_below is NULL for a value that is no such index.
ir_node *loop_from(const ir_node *index);
ir_node *loop_below(const ir_node *index);
// How often each value is used as an argument, by id.
uint32_t *count_uses(const ir_function *function);
// Whether two values are the same node, or the same short arithmetic done in different places.
bool is_same_value(const ir_node *x, const ir_node *y);
// The same, but two loads of one place are equal too where `agree` says so.
typedef bool load_test(const void *data, const ir_node *x, const ir_node *y);
bool is_same_through_loads(const ir_node *x, const ir_node *y, load_test *agree, const void *data);
// Whether `value` follows by pure operations alone from `inputs` and from values outside `region`.
bool is_computable(const ir_node *value, const ir_region *region, ir_nodes inputs);
// Whether at most `depth` pure operations lead from `source` to `value`. False if `source` is a constant.
bool follows_from(const ir_node *value, const ir_node *source, int depth);
// If `next` is a carried int plus a value from outside its loop: that value. Otherwise NULL.
ir_node *counter_step(const ir_node *carried, const ir_node *next);
ir_nodes joined(arena *memory, ir_nodes first, ir_nodes second);
// A node's arguments, and what its regions use from outside.
ir_nodes inputs_of(arena *memory, const ir_node *node);
// The trips of a `for` whose bounds are i32 constants; 0 for any other node.
int64_t constant_trips(const ir_node *node);
