// The sizes that the kernels of groups.h are written for, and the work-groups that the host gives them.
#pragma once

enum {
    TILE = 16,
    LINE = 256,
    ROW_ITEMS = 64,
    BLOCK_WEIGHTS = 32,
    HEAD = 64,
    HEAD_ITEMS = 128,
    MOST_POSITIONS = 1024,
    RADIUS = 2,
    APRON = TILE + 2 * RADIUS,
};

// Each kernel, its group's sides, and the work-items along x for each of the m rows; 0 for a square grid.
#define EACH_GROUP_KERNEL(f)                                                                                           \
    f(tiled_product, TILE, TILE, 0) f(tree_sums, LINE, 1, LINE) f(byte_rows, ROW_ITEMS, 1, ROW_ITEMS)                  \
        f(nibble_rows, HEAD_ITEMS, 1, 32) f(cached_attention, HEAD_ITEMS, 1, HEAD_ITEMS) f(block_scan, LINE, 1, LINE)  \
            f(tiled_stencil, TILE, TILE, 0) f(bitonic_sort, LINE, 1, LINE)

#ifndef __OPENCL_VERSION__
#include "peer.h"

typedef struct {
    size_t items[2], group[2]; // all 0 for a kernel that is none of these
} group_shape;

static inline group_shape shape_of(const job *work) {
    size_t m = (size_t)work->m, n = (size_t)work->n;
    group_shape shape = {{0, 0}, {0, 0}};
#define TRY_SHAPE(name, x, y, in_row)                                                                                  \
    if (is_named(work, #name)) {                                                                                       \
        group_shape found = {{(in_row) != 0 ? m * (in_row) : n, (in_row) != 0 ? 1 : m}, {x, y}};                       \
        shape = found;                                                                                                 \
    }
    EACH_GROUP_KERNEL(TRY_SHAPE)
    return shape;
}
#endif
