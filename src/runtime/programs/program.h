// A task compiled for one device, shared by every plan and thread whose task has the same IR.
#pragma once

#include <stdatomic.h>

#include "devices/device.h"
#include "runtime/observe/counters.h"
#include "runtime/programs/host_code.h"
#include "runtime/programs/tuner.h"

typedef struct program {
    cache_key key;
    device *device;
    pthread_mutex_t lock; // held while the program or one of its kernels is compiled
    arena *memory;        // NULL until it is compiled
    ir_function *function;
    host_code code;
    _Atomic(device_kernel *) *kernels; // one for each launch; NULL until it is first reached
    tuner tuner;
    // These belong to the cache's lock.
    struct program_cache *cache;
    struct program *next;
    uint32_t users;
} program;

typedef struct program_cache {
    pthread_mutex_t lock;
    program *programs; // the most recently wanted first
} program_cache;

// Runs the passes on a copy of `function`, unless that has been done. `*is_new` says which.
program *program_acquire(program_cache *cache, const ir_function *function, device *target, const ir_options *options,
                         bool *is_new, error *failure);
program *program_retain(program *self);
void program_release(program *self);
// Unloads the device's programs that nobody uses.
void program_cache_clean(program_cache *cache, const device *target);

// Loads a launch's kernel, from `disk` (which may be NULL) or else by generating it. The device must be open.
device_kernel *program_kernel(program *self, uint32_t launch, const disk_cache *disk, counters *spent, error *failure);
