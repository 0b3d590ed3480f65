// The pairs of accesses through which a loop's iterations may depend on each other.
#pragma once

#include "analysis/dependence.h"

typedef struct {
    const ir_node *earlier, *later; // by their iterations
    dependence answer;
} conflict;

typedef struct {
    ir_nodes accesses; // all but atomics, and those to memory that each iteration allocates for itself
    VEC(conflict) all;
    bool is_partial; // the work ran out, and any other pair may conflict too
} loop_conflicts;

// The accesses under a region, as in `loop_conflicts`.
ir_nodes shared_accesses(arena *memory, const ir_region *body);
// Whether the index's loop has no conflict but among its accumulates.
bool has_independent_trips(dependence_analysis *analysis, const ir_node *index);
// A bool for the host, outside `kernel`, under which that holds. NULL if there is no hope of it.
ir_node *independence_of_trips(dependence_analysis *analysis, const ir_node *index, ir_rewriter *r,
                               const ir_region *kernel);
// Two accumulates with one combiner conflict like any other pair: the caller knows whether that does harm.
loop_conflicts find_conflicts(dependence_analysis *analysis, const ir_node *index);
