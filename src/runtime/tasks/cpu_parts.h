// Runs the parts of a GPU's task that are quicker on the CPU (passes/steps/offload.c). A part works on copies of the
// device's buffers, and what it writes goes back to them. So to the rest of the runtime it is one more launch, and the
// host's own arrays are not touched.
#pragma once

#include "runtime/tasks/context.h"
#include "runtime/tasks/interpreter.h"

typedef struct cpu_parts cpu_parts;

// Makes `host` run its parts here. `code` is its program. All three must outlive the result.
cpu_parts *cpu_parts_create(task_context *context, const program *code, interpreter *host, const launch_owner *owner,
                            error *failure);
// These take NULL too.
void cpu_parts_destroy(cpu_parts *self);
void cpu_parts_free_memory(cpu_parts *self);
