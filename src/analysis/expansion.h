// Integer arithmetic multiplied out, so that `(i + 1) * n - i * n` is seen to be `n`. It is right modulo the type's
// range.
#pragma once

#include "analysis/polynomial.h"
#include "ir/builder.h"

// Variable v of the polynomials is atoms.at[v - 1]. Begin with none.
typedef struct {
    arena *memory;
    ir_nodes atoms;
} expansion;

polynomial expanded(expansion *self, ir_node *value);
polynomial expanded_difference(expansion *self, ir_node *x, ir_node *y);
// Whether all its atoms come from outside `region`.
bool is_steady_in(const expansion *self, const polynomial *x, const ir_region *region);
// Builds it as an i32, from the copies that `copy_of` gives of its atoms.
ir_node *build_expansion(ir_builder *b, const expansion *self, const polynomial *x,
                         ir_node *(*copy_of)(void *data, ir_node *atom), void *data);
