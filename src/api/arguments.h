// Checks a C program's buffers and arguments, and makes objects of them. All of it is called under arena_try.
#pragma once

#include "api/objects.h"
#include "runtime/plan/plan.h"

// The objects of one plan.
typedef struct {
    arena *memory;
    VEC(host_object) arrays;
} object_store;

// An object that only the runtime sees, to move the buffer's elements.
host_object buffer_object(object_store *store, gyre_buffer buffer);

// The kernel's arguments as Java would pass them. `takes_context` says whether one is a KernelContext.
task_request kernel_request(object_store *store, const gyre_kernel *kernel, const gyre_argument *arguments,
                            size_t count, bool *takes_context);
prebuilt_request code_request(object_store *store, const gyre_code *code, const gyre_argument *arguments, size_t count);
