// A task on the CPU holds the calling thread. So that other devices do not idle meanwhile, their later tasks are put
// ahead of it, unless they need what an earlier task still has to do.
#pragma once

#include "runtime/tasks/sequence.h"

// Rewrites steps that are in the order of their tasks.
void overlap_devices(sequence *tasks, const task_context *context);
