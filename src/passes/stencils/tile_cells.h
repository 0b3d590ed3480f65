// A GPU's time tile, whose cells lie in its threads' registers. Each thread has a few neighbouring rows of one column.
// A tile of three axes holds only a few planes at a time, which streamed_tiles.c moves through it.
#pragma once

#include "passes/stencils/tiling.h"

enum { MOST_CELLS = 16, MOST_STEPS = 16, MOST_PLANES = 2 * FARTHEST_NEIGHBOUR + 1 };

// One plane of a grid, as a sweep finds it.
typedef struct {
    ir_node *cells;
    ir_node *place; // of the thread's first cell in shared memory
    ir_node *before[MOST_CELLS];
} tile_plane;

typedef struct {
    bool is_temporary; // each step writes it before it reads it
    ir_node *length;   // of the part that the tiles cover
    ir_node *copy;
    ir_node *source, *target; // of a round
    ir_node *cells;           // at the position of the sweep, which may change them
    tile_plane planes[MOST_PLANES];
} tiled_grid;

typedef struct {
    ir_rewriter r;
    const compilation *c;
    const stencil *s;
    uint32_t row_axis; // along which a thread has its cells; an axis before it is that of the planes
    uint32_t threads[MOST_AXES], cells, side[MOST_AXES], pitch[MOST_AXES];
    uint32_t steps;                             // of a round, in a tile of three axes
    uint32_t padding;                           // before and after a plane in shared memory, for the rim to read
    int64_t rims[MOST_STEPS + 1][MOST_AXES][2]; // how far from each edge the values are wrong after so many steps
    tiled_grid *grids;

    // In the kernel. These describe the thread's first cell.
    ir_node *local[MOST_AXES], *position[MOST_AXES], *place;
    ir_node *shared;
    // The iteration that is being copied.
    const sweep *sweep;
    uint32_t cell;
    ir_node *runs;
} time_tile;

static inline tile_plane *plane_at(const time_tile *o, uint32_t grid, int64_t distance) {
    return &o->grids[grid].planes[FARTHEST_NEIGHBOUR + distance];
}

static inline int64_t larger(int64_t x, int64_t y) {
    return x > y ? x : y;
}

static inline int64_t distance_towards(const grid_access *a, uint32_t axis, int side) {
    return side == LOWER ? -a->distance[axis].low : a->distance[axis].high;
}

// Whether the access is at distance 0 along all axes from this one on.
bool is_level(const stencil *s, const grid_access *a, uint32_t first_axis);
// Wraps a value into the range of `ring` values from `low` on. It must be at most one turn away.
ir_node *turned(ir_builder *b, ir_node *x, ir_node *ring, int64_t low);
ir_node *is_within(ir_builder *b, ir_node *x, ir_node *from, ir_node *below);

// How much shared memory the sweep needs.
uint64_t bytes_shared_by(const time_tile *o, const sweep *w);
// Notes the cells as the sweep finds them, and gives their planes places in shared memory from `first_byte` on.
void locate_planes(time_tile *o, const sweep *w, ir_node *first_byte);
// Puts there the cells that other threads read. The barriers are left to the caller.
void share_cells(time_tile *o, const sweep *w);
// Runs the sweep on the located planes if `is_wanted`, which may be NULL. If it `branches`, a thread that has no cell
// in the sweep's box skips it.
void sweep_cells(time_tile *o, const sweep *w, ir_node *is_wanted, bool branches);
// Loads the thread's cells of the grid with this number.
void load_cells(time_tile *o, uint32_t number, ir_node *cells);
// Stores the cells that lie in `kept`, a box within the tile.
void store_cells(time_tile *o, uint32_t number, ir_node *cells, const box *kept);

// What a group does in a launch.
typedef struct {
    const box *kept;        // the part of the tile that is stored
    ir_nodes steps, planes; // each from the first to below the second
    ir_node *is_last;       // of the rounds
} tile_round;

// In streamed_tiles.c.
uint64_t streamed_shared_bytes(const time_tile *o);
// What the planes in registers hold for one cell.
uint32_t streamed_cell_bytes(const time_tile *o);
// The round may have fewer steps than the tile.
void stream_planes(time_tile *o, const tile_round *round);
