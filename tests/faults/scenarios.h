// Whole plans, through the C API, that check their own results. A wrong one ends the process with a message.
//
// A call may fail only by an injected fault. After a single fault it is made again and must work; under a lasting one
// the plan is given up.
#pragma once

#include <gyre.h>
#include <limits.h>

// From ON_CUDA on, a driver's stand-in runs no kernel, so there are no results to check.
typedef enum { ON_CPU, ON_REMOTE, ON_CUDA, ON_OPENCL, ON_SPIRV, ON_LEVEL_ZERO, RIG_COUNT } rig;

typedef enum {
    ONE_TASK, // executed once
    WHOLE,    // two graphs of five tasks, executed until they are replayed
    BATCHED,  // one task, a kilobyte at a time
    PREBUILT, // one task whose kernel is not Java
} shape;

typedef struct {
    rig rig;
    size_t length; // a multiple of 8
    shape shape;
} scenario;

gyre_device *rig_device(rig which, gyre_error *problem);
// A kernel named `add`, of three float buffers, in the rig's language.
gyre_code rig_code(rig which);

// Returns how many calls failed.
int scenario_run(scenario which);

// driver_rules.c
void check_driver_rules(void);

// Points Gyre at an empty cache, which is removed at exit.
void cache_create(void);
// Cuts each entry to `percent` of its size, deleting it for 0. Returns how many there were.
int cache_cut(int percent);
// The path of the cache's only entry.
void cache_entry(char path[PATH_MAX]);
// Unloads every kernel that no plan is using.
void forget_programs(void);
// The same, but keeps what the passes made of each task. No plan may exist.
void forget_kernels(void);

void expect(bool holds, const char *format, ...) __attribute__((format(printf, 2, 3)));
