// Merges the inner loops of one kernel that go over the same positions, so that an element is loaded once.
//
//     for j { s += a[i][j] }; r[i] = s                  for j { s += a[i][j]; b[i][j] = 2 * a[i][j] }
//     parallel (j) { b[i][j] = 2 * a[i][j] }      =>    r[i] = s
//
// A parallel loop takes on the direction of the sequential one that it joins.
#pragma once

#include "analysis/dependence.h"
#include "passes/pass.h"

// One node of the kernel's body, or several loops that become one.
typedef VEC(ir_nodes) merged_body;

merged_body merge_inner_loops(const compilation *c, dependence_analysis *analysis, const ir_node *kernel);
// Adds to a bool for the host that the loops that merge have the same ranges.
ir_node *and_ranges_agree(ir_rewriter *r, ir_node *holds, const merged_body *body);
// Map the kernel's indices first.
void copy_merged_body(ir_rewriter *r, const merged_body *body);
// Whether the lanes of a vector or the threads of a group may share the loop's trips.
bool takes_any_order(const compilation *c, const ir_node *loop);
