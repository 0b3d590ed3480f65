// Finds the nests that tiling pays for, on any device:
//
//     parallel (..., row, ..., column, ...) { prologue; for k (carried) { loads; arithmetic }; epilogue }
//
// where some loads do not depend on the column and others not on the row, so a tile of iterations can share them.
// What is computed from the loads does not matter, and each iteration still takes its k in order.
#pragma once

#include "passes/pass.h"

typedef struct {
    const ir_node *parallel;
    const ir_node *loop;  // its bounds come from outside the kernel; it and the prologue write nothing
    uint32_t row, column; // positions among the indices; the stores run along `column`. A third index is a batch
    // Unmasked, read-only, at the top of the loop, at indices that follow from the parallel indices and k alone.
    ir_nodes row_loads;    // the same in every column
    ir_nodes column_loads; // the same in every row
    uint32_t carried_bytes, widest_bytes;
} tile_nest;

bool find_tile_nest(const compilation *c, const ir_node *parallel, tile_nest *nest);

// Builds the index of one of the nest's loads, for these parallel indices and this k.
ir_node *tile_load_index(ir_rewriter *r, const tile_nest *nest, const ir_node *load, ir_nodes indices, ir_node *k);
// How many of `steps` the tile with these two opposite corners needs: none, if it lies outside its nest's band.
ir_node *steps_for_tile(ir_rewriter *r, const tile_nest *nest, ir_nodes first, ir_nodes last, ir_node *steps);
// These copy the code before and after the loop. Map the indices first, and for the epilogue the loop's results.
void copy_tile_prologue(ir_rewriter *r, const tile_nest *nest);
void copy_tile_epilogue(ir_rewriter *r, const tile_nest *nest);
// Copies one trip of the loop, but for `replaced`, loads that the caller has mapped. Returns the next carried values.
ir_nodes copy_tile_step(ir_rewriter *r, const tile_nest *nest, ir_node *k, ir_nodes carried, ir_nodes replaced);
