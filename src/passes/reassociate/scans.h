// Builds a scan's kernels on the host's level.
#pragma once

#include "analysis/scans.h"
#include "passes/pass.h"

// Whether build_scan can do without the checks that are left in the loop, where it needs only the running values.
bool can_build_scan(const compilation *c, const scan *found);
// On the host: whether bounds in this range leave room to round the loop up to whole blocks.
ir_node *scan_fits(ir_builder *b, ir_node *from, ir_node *below);
// Maps the loop's results to loads from scratch memory. Code that writes is left on the host, to be outlined.
void build_scan(const compilation *c, ir_rewriter *r, const scan *found);
