// The ways to run a stencil's sweeps together. Each opens a host `if` on `is_legal` and on whether it pays, builds its
// launches there, and returns the `if`; or builds no more than arithmetic, and returns NULL.
#pragma once

#include "analysis/stencils.h"
#include "passes/pass.h"

ir_node *offer_split_tiles(pass *p, const stencil *s, ir_node *is_legal);
ir_node *offer_overlapped_tiles(pass *p, const stencil *s, ir_node *is_legal);

// How many steps the stencil makes, as an i64.
ir_node *step_count(ir_rewriter *r, const stencil *s);
// The first step of a round, where `rounds` share the steps evenly. Both are i64.
ir_node *first_step(ir_rewriter *r, const stencil *s, ir_node *round, ir_node *rounds);
