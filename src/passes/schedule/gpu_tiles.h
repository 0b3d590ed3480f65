// What gpu_tiles.c shares with the files that build its loop.
#pragma once

#include "passes/schedule/gpu.h"

enum {
    WARP_ROWS = 4, // of threads
    WARP_COLUMNS = WARP / WARP_ROWS,
    RUN_BYTES = 16,
    LONGEST_RUN = 4,
    TILE_PADDING = 4,  // after each line of a buffer, so that a column's elements are in different banks
    COPIED_STEPS = 32, // a slice that loaders copy lies in blocks of so many
    MOST_COPIED_CODE =
        1024, // all the cells' operations in such a slice; more would not stay in the cache of instructions
};

typedef struct {
    uint32_t threads[SIDES], cells[SIDES];
    uint32_t depth;    // steps in a slice
    uint32_t resident; // groups on a compute unit, which bounds a thread's registers
    uint32_t loaders;  // further warps, which have no cells and copy the slices in the background; or 0
    uint32_t stages;   // slices in shared memory, if there are loaders
} tile_shape;

typedef struct {
    tile_nest nest;
    tile_shape shape;
    bool has_whole_runs;   // no run of elements crosses an edge, so each can be one access
    bool has_whole_slices; // nor does a slice that loaders copy
    scheduler *s;
    ir_nodes buffers; // shared, for each operand
    ir_node *counts[SIDES];
    ir_node *from, *steps; // from the tile's first slice to the loop's end
    ir_node *thread, *batch, *firsts[SIDES];
    tile_steps own;         // of this tile, counted from `from`
    ir_node *places[SIDES]; // of the cell in the tile
} tiler;

static inline uint32_t extent(const tile_shape *shape, uint32_t side) {
    return shape->threads[side] * shape->cells[side];
}

static inline uint32_t threads_with_cells(const tile_shape *shape) {
    return shape->threads[ROWS] * shape->threads[COLUMNS];
}

static inline uint32_t run_of(uint32_t element_bytes) {
    return RUN_BYTES / element_bytes < LONGEST_RUN ? RUN_BYTES / element_bytes : LONGEST_RUN;
}

// A thread's cells along a side come in runs, so that it reads their operands with wide accesses.
static inline uint32_t cell_run(const tiler *t, uint32_t side) {
    uint32_t run = run_of(t->nest.widest_bytes);
    return run < t->shape.cells[side] ? run : t->shape.cells[side];
}

// The operations of all a thread's cells in one step.
static inline uint32_t step_code(const tile_nest *nest, const tile_shape *shape) {
    return shape->cells[ROWS] * shape->cells[COLUMNS] * nest->step_cost;
}

static inline ir_node *buffers_of(const tiler *t, const tile_operand *o) {
    return t->buffers.at[o - t->nest.operands.at];
}

// A run of one operand that this thread moves into shared memory.
typedef struct {
    const tile_operand *of;
    ir_node *step, *place; // of its first element, among the steps that were fetched and in the tile
    ir_nodes values;
} parcel;
typedef VEC(parcel) parcels;

// gpu_tiles.c
ir_nodes indices_at(const tiler *t, ir_node *row, ir_node *column);
// The iteration, counted from the tile's first, whose operands lie at this place in shared memory.
ir_node *iteration_at(const tiler *t, uint32_t side, ir_node *place);
ir_node *thread_along(const tiler *t, uint32_t side);
ir_node *has_cells(const tiler *t);

// tile_slices.c
// Loads this thread's share of `depth` steps. The sharers are `threads` threads with consecutive numbers.
parcels fetch_steps(const tiler *t, ir_node *first_step, uint32_t depth, uint32_t threads);
void stage_first_slice(const tiler *t);
// Runs the loop for a cell, and returns its results.
ir_nodes run_staged_loop(const tiler *t, ir_nodes starts);

// tile_copies.c
// Like run_staged_loop, for a shape with loaders.
ir_nodes run_copied_loop(const tiler *t, ir_nodes starts);
// Gives the nest with only the operands that are to be copied, or false if some cannot be.
bool find_copied_nest(arena *memory, const tile_nest *nest, tile_nest *copied);
