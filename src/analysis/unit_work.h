// How long one unit of a launch_range can take, as code for the host.
#pragma once

#include "ir/rewrite.h"

// An f64 that bounds the operations of the longest unit, or NULL if the data decides. `r` is placed before the launch,
// and maps the values outside it.
ir_node *longest_unit_work(ir_rewriter *r, const ir_node *launch);
