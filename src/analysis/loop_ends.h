// The front end counts a strided loop's trips from 0, and makes Java's index `start + trip * step`. This finds its ends
// again.
#pragma once

#include "ir/ir.h"

// Of a rising loop whose start is not constant.
typedef struct {
    ir_node *start, *end; // NULL for any other
    int64_t step;
    bool is_strict; // the index stays below the end, and does not reach it
} loop_ends;

loop_ends ends_of_for(const ir_node *loop);
// If `sum` is Java's index of such a loop.
loop_ends ends_of_index(const ir_node *sum);
