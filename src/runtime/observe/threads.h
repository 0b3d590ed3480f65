// --threadInfo: the sizes that a task ran with.
#pragma once

#include "devices/device.h"
#include "runtime/host.h"

typedef struct {
    const char *name;
    const device *device;
    const translation *code;
    const task_grid *grid;
    uint32_t grid_dimensions;
    const device_launch *widest; // of the task's launches
} thread_report;

bool report_threads(const runtime_host *host, const thread_report *task, error *failure);
