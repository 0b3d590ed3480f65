// --verify: runs a task on its device and again from the same inputs on a reference, and compares what they wrote.
#pragma once

#include "runtime/tasks/task.h"

// One for each task, since it reports once.
typedef struct {
    task_context *context;
    bool was_searched, has_finding;
} verifier;

// Its data is the verifier. It warns of the first difference or conflict.
task_wrapper verify_launch;
