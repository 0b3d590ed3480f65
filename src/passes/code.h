// Small questions about code, and small pieces of it, that many passes need.
#pragma once

#include "ir/rewrite.h"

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
// Roughly how many instructions one pass over the region takes, each loop counted once.
unsigned region_cost(const ir_region *region);
unsigned node_cost(const ir_node *node);

bool may_alias(const ir_function *function, const ir_node *pointer, const ir_node *other);
// Whether anything under `region` has one of `traits` (IR_OP_READS, IR_OP_WRITES) on memory that `pointer` may reach.
bool region_touches(const ir_function *function, const ir_region *region, const ir_node *pointer, unsigned traits);
// Whether two accesses are sure to name one element, whatever their masks.
bool is_same_element(const ir_node *access, const ir_node *other);
// Whether all of `all` that may touch the store's array touch that same element.
bool keeps_to_its_element(const ir_function *function, ir_nodes all, const ir_node *store);
// Splits an index into a value (NULL for none) and an added constant.
ir_node *without_offset(ir_node *index, int64_t *offset);

// Whether two values are the same node, or the same short arithmetic done in different places.
bool is_same_value(const ir_node *x, const ir_node *y);
// Whether `value` follows by pure operations alone from `inputs` and from values outside `region`.
bool is_computable(const ir_node *value, const ir_region *region, ir_nodes inputs);
// Builds such a value afresh, with `replacements` for the inputs. Values outside `region` go through `r`'s map.
ir_node *recompute(ir_rewriter *r, ir_node *value, const ir_region *region, ir_nodes inputs, ir_nodes replacements);

ir_node *to_i64(ir_builder *b, ir_node *x);
ir_node *to_i32(ir_builder *b, ir_node *x);
// x * factor + addend, for indices that are known not to overflow.
ir_node *scaled_sum(ir_builder *b, ir_node *x, int64_t factor, ir_node *addend);
ir_node *index_sum(ir_builder *b, ir_node *x, ir_node *y);
// For x >= 0 and a positive divisor.
ir_node *quotient(ir_builder *b, ir_node *x, ir_node *divisor);
ir_node *modulo(ir_builder *b, ir_node *x, ir_node *divisor);
// How many blocks of `size` cover `count`; 0 if that is negative.
ir_node *blocks_covering(ir_builder *b, ir_node *count, int64_t size);
// On the host: whether a pointer is a multiple of `bytes`.
ir_node *is_aligned(ir_builder *b, ir_node *pointer, int64_t bytes);
// Conjunction, where NULL stands for true.
ir_node *both(ir_builder *b, ir_node *x, ir_node *y);
// The value that changes nothing when combined by `op`.
ir_node *identity_of(ir_builder *b, ir_op op, ir_type type);
ir_nodes zeros_like(ir_builder *b, ir_nodes values);
ir_nodes joined(arena *memory, ir_nodes first, ir_nodes second);
// Reads a flag that is kept in memory as an i32.
ir_node *is_raised(ir_builder *b, ir_node *flag);
// Opens an `if` whose condition hardly ever holds.
ir_node *open_unlikely(ir_builder *b, ir_node *condition);
// Ends an `if` with `values`, and gives it an `else` with zeros for them.
ir_nodes close_or_zeros(ir_builder *b, ir_node *branch, ir_nodes values);
// How many trips a `for` makes.
ir_node *trip_count(ir_builder *b, ir_node *from, ir_node *below);
// A node's arguments, and what its regions use from outside.
ir_nodes inputs_of(arena *memory, const ir_node *node);
// The product of a parallel's counts, as an i64 of at most 2^32.
ir_node *iteration_count(ir_builder *b, ir_nodes counts);
// Those of a `for` whose bounds are i32 constants; 0 for any other node.
int64_t constant_trips(const ir_node *node);
// Copies a region with `arguments` for its parameters, and returns what it yields.
ir_nodes inline_with(ir_rewriter *r, const ir_region *region, ir_nodes arguments);
// Copies a `parallel` as nested `for` loops.
void copy_as_sequential(ir_rewriter *r, const ir_node *parallel);
// The largest power of two that is at most `x`, or 1.
uint32_t power_of_two_within(uint64_t x);
