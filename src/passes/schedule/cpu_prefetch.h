// Asks early for what a CPU's tiles will touch. A core's own prefetcher follows only a few streams, each to the end of
// its page, and a tile moves among many. These do nothing for an access whose place takes a load to work out.
#pragma once

#include "passes/schedule/cpu_blocks.h"

// While a panel is packed: for a step a little after this one.
void prefetch_step(block_loops *loops, const tile_operand *operand, ir_node *step);
// Before a tile runs: for where its results go.
void prefetch_results(block_loops *loops);
// While a tile runs, before `count` steps from `first`: for those steps of the next tile's `row`, and for a share of
// the next stretch's panels.
void prefetch_next(block_loops *loops, ir_node *row, ir_node *first, uint32_t count);
