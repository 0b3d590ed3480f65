// Recognises scans: loops whose iterations meet only in running values, which they may also store or use in other ways.
//
//     y[i] = s += x[i]                      a carried value
//     y[i] = Math.max(y[i - 1], x[i])       an element that the trip before stored
//     if (x[i] > 0) out[n++] = x[i]         a counter, which keeps the stores apart
//
// What any stretch of trips does to such a value follows from running the loop's own code on it from one or two probes.
#pragma once

#include "analysis/conflicts.h"
#include "ir/target.h"

// But for the first, the steps may also assign a new value.
typedef enum {
    SCAN_COMBINED, // by one operation
    SCAN_AFFINE,   // by sums and products
    SCAN_CLAMPED,  // by minima and maxima
    SCAN_BITWISE,  // by and, or and xor
} scan_kind;

typedef struct {
    scan_kind kind;
    ir_op op;
    ir_node *before, *after; // in a trip. The first is a parameter of the loop, or a load
} running_value;

typedef struct {
    const ir_node *loop;
    VEC(running_value) values; // the carried ones first; none if the iterations are simply independent
    ir_table follows_values;   // the nodes that do
    ir_nodes later_tests[2];   // false, and true, in all trips but the first; if there are any, that one runs apart
    VEC(conflict) doubts;      // these must be independent too, which depends on the launch
    const ir_node *obstacle;   // after a failure: the carried value or the array that is in the way, if there is one
} scan;

bool find_scan(dependence_analysis *analysis, ir_math_mode math, const ir_node *loop, scan *found);
