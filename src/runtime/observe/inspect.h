// Showing what the compiler did with a task, and checking that the task means what its author thinks.
#pragma once

#include "runtime/plan/plan_state.h"

// explain.c
bool task_explain(task *self, error *failure);
// The innermost frame that is the user's own, and that as File.java:LINE.
const ir_site *user_site(const ir_site *site);
const char *source_line(arena *memory, const ir_site *site);

// verify.c
// Runs an acquired task, then a reference from the same inputs, and warns of the first difference or conflict.
bool task_run_verified(task *self, error *failure);

// conflicts.c
// Interprets the start of the task on `contents`, one block for each pointer parameter, which it changes. Returns a
// description of two iterations that touch one element, one of them writing; or NULL.
const char *find_conflict(arena *memory, const translation *code, char *const *contents);
