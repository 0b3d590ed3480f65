#pragma once

#include "ir/builder.h"

// A simpler value equal to the pure node that `model` describes, or NULL. For the builder's own use.
ir_node *ir_simplify(ir_builder *b, const ir_node *model);
