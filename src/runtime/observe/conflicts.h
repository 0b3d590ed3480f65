#pragma once

#include "frontend/frontend.h"

// Interprets the start of the task on `contents`, one block for each pointer parameter, which it changes. Returns a
// description of two iterations that touch one element, one of them writing; or NULL.
const char *find_conflict(arena *memory, const translation *code, char *const *contents);
