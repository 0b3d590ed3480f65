// The front end counts a strided loop's trips from 0, and makes Java's index `start + trip * step`. This finds its ends
// again.
#pragma once

#include "ir/ir.h"

// If `sum` is Java's index of a rising loop whose start is not constant, the test `end <= start`; otherwise NULL.
const ir_node *ends_of_loop(const ir_node *sum);
