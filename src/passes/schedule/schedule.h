// A schedule says how a kernel's iterations are laid on a device, as a short list of steps. A float product on a GPU:
//
//     threads 0 16, threads 1 16, jam 0 8, jam 1 16, stage, block 8, widen 4, resident 1
//
// Generators propose lists (generator.h), one model ranks them by the launch's sizes (cost_model.h), and only the list
// that runs is lowered. No step changes what an iteration computes, or the order in which it does so.
#pragma once

#include "ir/ir.h"

typedef enum {
    // These have an index, which is a position among the kernel's.
    BIND_THREADS,  // `size` neighbouring iterations go to the threads of a group
    BIND_LANES,    // `size` neighbouring iterations run as a vector
    JAM,           // a thread runs `size` iterations together, and does once what they have in common
    JAM_ADJACENT,  // likewise, with iterations that are neighbours
    TRANSPOSE,     // loads that run along this index pass through shared memory, in squares of `size`
    TILE,          // `size` neighbouring iterations go to one group
    BIND_WARPS,    // a tile is divided among `size` warps
    COPY_OPERANDS, // what the iterations along the other index share goes to shared memory unchanged, if it is aligned;
    // with no index, `size` further warps copy all the operands
    GATHER_OPERANDS, // or else it is copied element by element
    PACK_OPERANDS,   // or else an earlier launch lays it out for copying

    FUSE_INDICES,      // the iterations are numbered through as one index
    STAGE_OPERANDS,    // what a row or a column of iterations shares passes through a panel, or `size` buffers
    BIND_UNIT,         // the loop's products run on a matrix unit; `size` is its row in ir_units, counted from 1
    WHOLE_TRIPS,       // the loop's trips are a multiple of `size`
    SHARE_LOOPS,       // `size` threads share each iteration's loops
    SKEW_LOOP,         // the copies of a jam lag behind each other in a window's loop, spelt out if `size` is 1
    BLOCK_TRIPS,       // inner loops go `size` trips at a time
    WIDEN_ACCESSES,    // runs of `size` elements are one access
    GATHER_ATOMICS,    // each group adds up its own updates first; with a `size` of 2, each thread does so too
    SPLIT_REDUCTION,   // each part of the launch has its own results, which a second launch combines
    PREFETCH_OPERANDS, // after each `size` trips, a tile asks for a little of what the next ones will read
    STREAM_STORES,     // the output bypasses the cache
    SPARE_REGISTERS,   // a thread does without a few of the registers that it could have
    KEEP_RESIDENT,     // `size` groups must fit on a compute unit at once
    SCHEDULE_ACTIONS,
} schedule_action;

typedef struct {
    uint8_t action, index;
    uint16_t size;
} schedule_step;

enum { MOST_SCHEDULE_STEPS = 13, ANY_INDEX = UINT8_MAX };

// A zeroed one is empty, and two that are equal have the same bytes.
typedef struct schedule {
    uint32_t count;
    schedule_step steps[MOST_SCHEDULE_STEPS];
} schedule;

void add_step_along(schedule *self, schedule_action action, uint32_t index, uint32_t size);
void add_step(schedule *self, schedule_action action, uint32_t size);
// NULL if there is none.
const schedule_step *find_step(const schedule *self, schedule_action action, uint32_t index);
// 1 if there is no such step.
uint32_t step_size(const schedule *self, schedule_action action, uint32_t index);

static inline bool has_step(const schedule *self, schedule_action action) {
    return find_step(self, action, ANY_INDEX) != NULL;
}

const char *schedule_text(arena *memory, const schedule *self);
