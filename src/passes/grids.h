// Launching a grid of any size, for the schedules of devices that run grids.
#pragma once

#include "passes/scheduler.h"

typedef struct {
    ir_node *launch;
    ir_nodes group_ids, local_ids; // x, y, z
    uint32_t host_loops;
} grid;

// `groups` are three i32 counts. Where they pass the device's limits, the host launches slab after slab.
grid open_grid(scheduler *s, ir_nodes groups, const uint32_t group_size[3]);
void close_grid(scheduler *s, const grid *g);
// The largest power of two, up to `wanted`, that a one-dimensional group may have.
uint32_t group_size_within(const ir_target *target, uint32_t wanted);

void schedule_reduction_on_grid(scheduler *s, const ir_node *parallel);
