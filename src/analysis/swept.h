// Finds the arrays that a nest sweeps: it goes through them with all its indices, so it spends its time on their way
// from memory. A matrix-vector product sweeps its matrix, and a product of matrices sweeps nothing.
#pragma once

#include "ir/ir.h"

// Whether the subscript follows from every index from `nest` inwards, and those are at least two.
bool is_sweeping(const ir_node *access, const ir_node *nest);
// None unless each of the nest's long innermost loops has such an access.
ir_nodes swept_arrays(arena *memory, const ir_node *nest);
// A `parallel` with no loop in it.
bool is_map(const ir_node *node);
