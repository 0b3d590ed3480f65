// The schedules of devices that run grids, and what they share.
#pragma once

#include "passes/schedule/scheduler.h"

enum { WARP = 32 }; // neighbouring threads whose accesses the device makes together

typedef struct {
    ir_node *launch;
    ir_nodes group_ids, local_ids; // x, y, z
    ir_region *host;
} grid;

// `groups` are three i32 counts. Where they pass the device's limits, the host launches slab after slab.
grid open_grid(scheduler *s, ir_nodes groups, const uint32_t group_size[3]);
void close_grid(scheduler *s, const grid *g);
// The largest power of two, up to `wanted`, that a one-dimensional group may have.
uint32_t group_size_within(const ir_target *target, uint32_t wanted);
bool allows_group(const ir_target *target, uint32_t size);

// A parallel's indices, in the order of the grid's axes: x is the one along which accesses are most nearly contiguous.
typedef struct {
    const ir_node *parallel;
    const ir_region *body;
    uint32_t dimension_of[3];
    ir_nodes counts; // for x, y and z, on the host; 1 for an axis that has no index
    ir_node *total;  // i64, and at most 2^32
    variations along_x;
} nest_axes;

// Puts values for x, y and z in the order of the parallel's indices.
ir_nodes indices_from_axes(ir_builder *b, const nest_axes *axes, ir_nodes places);
// The indices of the iteration with this i32 number, when x runs fastest.
ir_nodes indices_from_number(ir_builder *b, const nest_axes *axes, ir_node *number);
// On the host: whether there are enough iterations to give each compute unit this many.
ir_node *fills_units(scheduler *s, const nest_axes *axes, uint32_t each);
// Whether neighbouring threads would touch places far apart.
bool is_scattered(const nest_axes *axes, const ir_node *access);

// A thread for each iteration, or for `copies` of them along one axis.
typedef struct {
    uint32_t group_size, row_width;
    uint32_t copies, copied_axis;
    bool are_adjacent; // otherwise a thread's iterations lie a group's side apart
    uint32_t phase;    // adjacent iterations start where their index plus this is a multiple of `copies`
} thread_layout;
void launch_threads(scheduler *s, const nest_axes *axes, const thread_layout *layout);

// Each of these, if its schedule suits the nest, opens an `if` on the host for the sizes that it suits, launches there,
// and leaves the builder in the `else`.
void offer_tiles(scheduler *s, const nest_axes *axes);
void offer_rows(scheduler *s, const nest_axes *axes);
void offer_transposes(scheduler *s, const nest_axes *axes);
void offer_counts(scheduler *s, const nest_axes *axes);
void offer_streams(scheduler *s, const nest_axes *axes);

void schedule_reduction_on_grid(scheduler *s, const ir_node *parallel);

// Opens a `jam`; its copy number is its region's parameter.
ir_node *open_jam(ir_builder *b, uint32_t copies);
// Opens a loop over first, first + stride, ... and returns that position.
ir_node *open_strided_loop(ir_builder *b, ir_node *first, ir_node *stride, ir_node *below, uint32_t unrolling);
// Closes all that was opened since the builder was in `region`.
void close_back_to(ir_builder *b, const ir_region *region);
ir_node *reaches(ir_builder *b, ir_node *count, int64_t least);
// For x >= 0 and a power of two.
ir_node *low_part(ir_builder *b, ir_node *x, uint32_t size);
ir_node *high_part(ir_builder *b, ir_node *x, uint32_t size);
// first + offset, kept low enough for `run` indices from there on to stay below `count`. Threads past an edge thus
// load real values, which they compute with and then drop.
ir_node *clamped_run(ir_builder *b, ir_node *first, ir_node *offset, ir_node *count, uint32_t run);
void add_barrier(ir_builder *b);
