// What the stand-ins for CUDA's, OpenCL's and Level Zero's drivers share. They copy memory but run no kernel.
//
// Handles and device memory are heap blocks, and commands happen only when they are waited for, so ASan sees whatever
// is freed too early or used too late. A single fault is a lack of memory; a lasting one is a lost device.
#pragma once

#include <stddef.h>

#include "faults.h"

typedef enum { WORKS, IS_FULL, IS_LOST } outcome;

// Each of these is one step that can fail.
outcome step_only(void);
outcome step_use(const void *handle);
// `out` points to the handle. Its bytes are zeroed.
outcome step_create(void *out, size_t bytes);
// Frees the handle even if it fails.
outcome step_destroy(void *handle);
outcome step_copy(const void *queue, void *to, const void *from, size_t bytes);
outcome step_launch(const void *queue, const void *kernel);
// If it fails, the commands are still to come.
outcome step_wait(const void *handle);

void complete_commands(void);
// For a command that was accepted and then fails: Gyre must not let it pass.
void lose_command(void);

// Each fills its back end's table of functions.
void stand_in_cuda(void *table);
void stand_in_opencl(void *table);
void stand_in_level_zero(void *table);

// Defines a function with the driver's signature, whatever it needs of it.
#pragma GCC diagnostic ignored "-Wunused-parameter"
#define STAND_IN(Result, name, result, ...)                                                                            \
    static Result name(__VA_ARGS__) {                                                                                  \
        return result;                                                                                                 \
    }
