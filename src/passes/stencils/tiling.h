// The ways to run a stencil's sweeps together. Each opens a host `if` on `is_legal` and on whether it pays, builds its
// launches there, and returns the `if`; or builds no more than arithmetic, and returns NULL.
#pragma once

#include "analysis/stencils.h"
#include "passes/pass.h"

enum { LOWER, UPPER }; // the sides of an axis

ir_node *offer_diamond_tiles(pass *p, const stencil *s, ir_node *is_legal);
ir_node *offer_overlapped_tiles(pass *p, const stencil *s, ir_node *is_legal);

void free_stencil_loops(const compilation *c);

// Whether the sweep's code is short enough to be copied for several rows.
bool has_light_rows(const sweep *w);
// Whether neighbouring rows of the sweep, along the first axis, load some of the same elements.
bool rows_share_loads(const stencil *s, const sweep *w);
// Copies the iterations at `position` and in the rows after it. An element that several of them read is loaded once.
void copy_rows(ir_rewriter *r, const stencil *s, const sweep *w, ir_node *const position[MOST_AXES], uint32_t rows);

// The tuner's choice, where `is_open` holds; and otherwise 0.
ir_node *tuned_variant(pass *p, const stencil *s, ir_node *is_open, uint32_t count);
// How many steps the stencil makes, as an i64.
ir_node *step_count(ir_rewriter *r, const stencil *s);
// The first step of a round, where `rounds` share the steps evenly. Both are i64.
ir_node *first_step(ir_rewriter *r, const stencil *s, ir_node *round, ir_node *rounds);
