#pragma once

#include "ir/builder.h"

// A simpler value equal to the pure node that `model` describes, or NULL. For the builder's own use.
ir_node *ir_simplify(ir_builder *b, const ir_node *model);
// A power of two, up to 2^30, that is sure to divide the integer `x`.
int64_t ir_known_factor(const ir_node *x);
