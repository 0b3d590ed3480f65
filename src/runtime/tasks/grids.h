// Fits the user's grid to a task's device. Only a task that takes a KernelContext has any use for one.
#pragma once

#include "devices/device.h"
#include "runtime/host.h"

// As the user gave it. All zeros is no grid, and a local size of zeros is ours to choose.
typedef struct {
    int64_t dimensions, global[3], local[3], offset[3];
} user_grid;

// The grid to translate the task with. Where `given` is no grid, it is filled from the task's properties.
bool grid_fit(const runtime_host *host, const char *task_name, const device *target, user_grid *given, task_grid *out,
              error *failure);

// Fails if the translated task could tell that it does not run on the grid that was given. Call it after each
// grid_fit and each translation, before the task runs.
bool grid_check(const runtime_host *host, const char *task_name, const device *target, const user_grid *given,
                const translation *code, error *failure);
