#include "ir/limits.h"

typedef struct {
    uint32_t operations, private_kibibytes;
} kernel_limits;

// CUDA gives a thread 512 KiB at most. A CPU's thread holds the arrays of all the lanes or work-items that it runs.
static const kernel_limits of_grids = {100000, 500}, of_ranges = {250000, 1 << 20};

const char *ir_kernel_excess(arena *memory, const ir_node *launch) {
    kernel_limits most = launch->op == IR_LAUNCH_GRID ? of_grids : of_ranges;
    ir_nodes all = ir_all_nodes(memory, launch->regions[0]);
    if (all.count > most.operations)
        return arena_format(memory,
                            "the kernel has grown to %u operations, and the limit is %u: split it into several tasks%s",
                            all.count, most.operations, ir_site_trace(memory, launch->site));
    uint64_t bytes = 0;
    ir_each_node (node, all) {
        if (node->op == IR_PRIVATE) bytes += ir_allocated_bytes(node->imm);
        if (bytes > (uint64_t)most.private_kibibytes << 10)
            return arena_format(memory,
                                "a thread's private arrays take more than the limit of %u KiB: make them smaller%s",
                                most.private_kibibytes, ir_site_trace(memory, node->site));
    }
    return NULL;
}

void ir_check_kernel(arena *memory, const ir_node *launch) {
    const char *excess = ir_kernel_excess(memory, launch);
    if (excess) arena_fail(memory, ERROR_REFUSED, "%s", excess);
}
