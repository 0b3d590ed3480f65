// Compiles a task for a kind of device that need not be present: `gyre compile`.
#pragma once

#include "runtime/plan/runtime.h"

typedef struct {
    task_request task;
    const char *target; // a back end's name
    bool wants_ir;      // the whole task after the passes, as one text; otherwise each kernel, in `form`
    device_code_form form;
} offline_request;

typedef VEC(device_code) offline_outputs;

// Call it under arena_try. The options are the host's properties.
offline_outputs offline_compile(runtime *owner, arena *memory, const offline_request *request);
