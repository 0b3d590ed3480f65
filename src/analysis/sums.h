// Finds a kernel's sums: the loops that write nothing, and whose results follow from the indices around them and from
// memory alone. Any combiner counts. A sum is a contraction if some of its loads are shared along one set of those
// indices, the rows, and others along another, the columns:
//
//     for o, y, x { for c, dy, dx { s += in[c][y + dy][x + dx] * w[o][c][dy][dx] } }      rows: o; columns: y, x
#pragma once

#include "analysis/dependence.h"
#include "analysis/supports.h"

typedef struct {
    ir_node *loop;
    VEC(const ir_region *) path; // the regions around it within the kernel's body, outermost first
    index_set around;            // the indices of the kernel and of the loops on that path
    index_set rows, columns;     // 0 unless it is a contraction; the stores run along a column, if along either
    bool is_in_loop;
    // It could run first: it needs no other loop, reads nothing that its own iteration may have written, and no check
    // stands before it.
    bool is_movable;
} sum;

typedef struct {
    supports follows;
    VEC(sum) all; // none unless one is a contraction; the others are the same along some index
    uint32_t other_loops;
} kernel_sums;

kernel_sums find_sums(const ir_function *function, const ir_node *kernel);
// Whether a node of the kernel may run before the sum, in the same iteration of the kernel.
bool may_come_before(const sum *one, const ir_node *node);
// The bounds and conditions along a sum's path.
ir_nodes steering_of(arena *memory, const sum *one);
