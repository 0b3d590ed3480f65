// The range that an index keeps to in all of a kernel's iterations, as values for the host.
#pragma once

#include "analysis/intervals.h"
#include "analysis/supports.h"
#include "ir/rewrite.h"

typedef struct {
    ir_node *first, *count; // i32
} hull;

// Builds through `r`, which maps the values from outside the kernel.
interval_finder finder_for(ir_rewriter *r, const ir_region *kernel);
// False if a bound follows from data. Adds to `*holds` the host's test that the range is valid and not empty.
bool find_hull(interval_finder *finder, ir_node *index, hull *found, ir_node **holds);
// Whether the index takes every value of its hull, in each iteration around it.
bool fills_hull(const ir_node *index, const ir_region *kernel);
// On the host: about how many trips the index's loop makes, as an i32. `hulls` has those of the indices in `follows`,
// for this loop and all around it. Bounds from data may jump about, so they give 0 unless all the ranges overlap.
ir_node *usual_trips(ir_rewriter *r, const supports *follows, const hull *hulls, const ir_node *index);
// The nodes that the bounds of the loops under a region follow from.
ir_nodes bounding_nodes(arena *memory, const ir_region *region);
