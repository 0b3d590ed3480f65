// Turns a task's marked loops into parallel ones, as far as that keeps Java's results for the launch's values.
#pragma once

#include "frontend/frontend.h"
#include "ir/target.h"

// As frontend_translate, but no loop is left marked. What the result assumes of changing scalars is in its bindings.
translation *translate_task(frontend *translator, const task_request *request, const ir_options *options,
                            bool *takes_context, error *failure);

// The step after the front end, under arena_try. It may add parameters.
void parallelise(translation *task, const ir_options *options);
