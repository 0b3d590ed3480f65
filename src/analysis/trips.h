// The host's estimates of how long a kernel's loops are, for choices that are only about speed.
#pragma once

#include "ir/rewrite.h"

// The i32 trips of the index's loop when each index around it stands in the middle of its own; NULL if that depends on
// data. The result may be negative.
ir_node *typical_trips(ir_rewriter *r, const ir_region *kernel, const ir_node *index);
// The i64 operations in one run of a node of the kernel; at most 2^30.
ir_node *typical_work(ir_rewriter *r, const ir_region *kernel, const ir_node *node);
