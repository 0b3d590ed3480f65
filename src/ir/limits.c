#include "ir/limits.h"

typedef struct {
    uint32_t operations, private_kibibytes;
} kernel_limits;

// CUDA gives a thread 512 KiB at most. A CPU's thread holds the arrays of all the lanes or work-items that it runs.
static const kernel_limits of_grids = {100000, 500}, of_ranges = {250000, 1 << 20};

const char *ir_kernel_excess(arena *memory, const ir_node *launch, uint32_t private_bytes) {
    kernel_limits most = launch->op == IR_LAUNCH_GRID ? of_grids : of_ranges;
    if (private_bytes && private_bytes >> 10 < most.private_kibibytes) most.private_kibibytes = private_bytes >> 10;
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
                                "a thread's private arrays take more than this device's limit of %u KiB: make them "
                                "smaller, or give each iteration its own part of one array%s",
                                most.private_kibibytes, ir_site_trace(memory, node->site));
    }
    return NULL;
}

void ir_check_kernel(arena *memory, const ir_node *launch) {
    const char *excess = ir_kernel_excess(memory, launch, 0);
    if (excess) arena_fail(memory, ERROR_REFUSED, "%s", excess);
}
