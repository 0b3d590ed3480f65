// Small pieces of code that many passes build.
#pragma once

#include "ir/rewrite.h"

// Builds a value that is_computable from `inputs` again, with `replacements` in their place. Values from outside
// `region` go through `r`'s map.
ir_node *recompute(ir_rewriter *r, ir_node *value, const ir_region *region, ir_nodes inputs, ir_nodes replacements);
// ir_mapped, as a callback whose data is the rewriter.
ir_node *mapped_value(void *rewriter, ir_node *value);
// On the host: how many elements of this type a parameter has, as an i32.
ir_node *length_in(ir_builder *b, ir_node *array, ir_type type);
ir_node *to_i64(ir_builder *b, ir_node *x);
ir_node *to_i32(ir_builder *b, ir_node *x);
// x * factor + addend, for indices that are known not to overflow.
ir_node *scaled_sum(ir_builder *b, ir_node *x, int64_t factor, ir_node *addend);
ir_node *index_sum(ir_builder *b, ir_node *x, ir_node *y);
ir_node *index_product(ir_builder *b, ir_node *x, ir_node *y);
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
// Combines two values as an `accumulate` does: `earlier` comes first in Java's order.
ir_node *accumulated(ir_builder *b, const ir_node *accumulate, ir_node *earlier, ir_node *later);
// Whether two values differ in any bit.
ir_node *bits_differ(ir_builder *b, ir_node *x, ir_node *y);
ir_node *open_nest(ir_builder *b, ir_nodes froms, ir_nodes belows, uint16_t flags);
// A `parallel`'s bounds, unmapped.
ir_nodes nest_froms(ir_builder *b, const ir_node *parallel);
ir_nodes nest_belows(const ir_node *parallel);
// How many values each index of a `parallel` takes, or less than 1 for none.
ir_nodes nest_counts(ir_rewriter *r, const ir_node *parallel);
// Opens a copy of an `if`, `for` or `loop` with more carried values. It maps the original's parameters, and returns the
// added ones.
ir_nodes open_with_more(ir_rewriter *r, const ir_node *structured, ir_nodes starts);
// Closes that copy, maps the original's results, and returns the added ones.
ir_nodes close_with_more(ir_rewriter *r, const ir_node *structured);
ir_nodes lanes_of(ir_builder *b, ir_node *vector);
ir_nodes zeros_like(ir_builder *b, ir_nodes values);
// Reads a flag that is kept in memory as an i32.
ir_node *is_raised(ir_builder *b, ir_node *flag);
// Opens an `if` whose condition hardly ever holds.
ir_node *open_unlikely(ir_builder *b, ir_node *condition);
// Ends an `if` with `values`, and gives it an `else` with zeros for them.
ir_nodes close_or_zeros(ir_builder *b, ir_node *branch, ir_nodes values);
// Ends an `if` that holds a quicker form of `original`, and gives it an `else` with an unchanged copy of `original`.
void close_or_copy(ir_rewriter *r, ir_node *branch, ir_node *original);
// Copies `node` through the hook where the host finds that `holds`, and unchanged otherwise.
void copy_where(ir_rewriter *r, ir_node *holds, ir_node *node);
// Copies a loop and all under it, with no loop marked as parallel.
void copy_without_marks(ir_rewriter *r, ir_node *loop);
// How many trips a `for` makes.
ir_node *trip_count(ir_builder *b, ir_node *from, ir_node *below);
// The product of a parallel's counts, as an i64 of at most 2^32.
ir_node *iteration_count(ir_builder *b, ir_nodes counts);
// Copies a region with `arguments` for its parameters, and returns what it yields.
ir_nodes inline_with(ir_rewriter *r, const ir_region *region, ir_nodes arguments);
// Unrolls `trips` trips of a `for`, from the index `first` on, and returns the carried values after them.
ir_nodes spell_trips(ir_rewriter *r, const ir_node *loop, ir_node *first, int64_t trips, ir_nodes carried);
// Copies a `parallel` as nested `for` loops.
void copy_as_sequential(ir_rewriter *r, const ir_node *parallel);
// Copies a `for` that carries no values as a `parallel`.
void copy_for_as_parallel(ir_rewriter *r, const ir_node *loop, uint16_t flags);
// The largest power of two that is at most `x`, or 1.
uint32_t power_of_two_within(uint64_t x);
