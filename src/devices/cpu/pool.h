// The threads that run a CPU kernel's range. They live as long as the process, and sleep when idle.
#pragma once

#include "codegen/llvm/llvm.h"
#include "devices/device.h"

// A thread's own memory for a kernel's large private arrays. A zeroed one is empty.
typedef struct {
    void *start;
    uint64_t bytes;
} workspace;

bool workspace_reserve(workspace *space, uint64_t bytes, error *failure);

typedef struct {
    llvm_range_kernel *kernel;
    const uint64_t *arguments;
    uint64_t units;
    workspace own; // the calling thread's
    uint64_t workspace_bytes;
    uint64_t known_work;           // the operations in a unit, or 0 if they depend on the data
    uint64_t longest_range;        // the most units for one call of the kernel, or 0
    double unit_seconds;           // as last measured, or 0; pool_run may measure it again
    const device_slicing *slicing; // may be NULL
} pool_job;

// Runs the job on up to `threads` threads, the caller among them. Any number of threads may call at once: one has the
// pool's help, and the others work alone until it is free.
bool pool_run(pool_job *job, uint32_t threads, error *failure);
