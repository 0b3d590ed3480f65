// What the steps of portable_lower share.
#pragma once

#include "codegen/portable/portable.h"
#include "ir/rewrite.h"

typedef struct {
    ir_rewriter rewriter;
    const portable_features *features;
    portable_kernel kernel;
    ir_table joined;  // pointers that may stand for each other, as a union-find forest
    ir_nodes origins; // the launch's pointer captures and allocations; a pointer becomes a position in this list
    ir_nodes buffers; // what stands for each of them in the new kernel
} lowering;

// Each returns whether `node` is of its kind, and then has mapped it.
bool lower_arithmetic(lowering *l, ir_node *node);
bool lower_pointer_use(lowering *l, ir_node *node);

void join_pointers(lowering *l, ir_nodes nodes);
void add_origin(lowering *l, ir_node *origin, ir_node *buffer);

void portable_fence(ir_builder *b);
// Builds an atomic or compare_swap on `buffer`, without its mask, and returns the old value.
ir_node *lower_atomic(lowering *l, const ir_node *access, ir_node *buffer);
// One of the operations that atomics combine with.
ir_node *combine_portably(ir_builder *b, ir_op op, ir_node *x, ir_node *y);
