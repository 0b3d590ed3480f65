// Scalars are parameters, so that one compiled program serves every size. But a short loop in a heavy task is worth
// compiling for its own number of trips: it unrolls, and what it indexes can stay in registers.
#pragma once

#include <stdatomic.h>

#include "frontend/frontend.h"

enum { SPECIALISED_TASKS = 256, MOST_SPECIALISATIONS = 8 };

// Which values each task has been compiled for, by hash. Tasks that collide merely share their allowance.
typedef struct {
    _Atomic uint64_t values[SPECIALISED_TASKS][MOST_SPECIALISATIONS];
} specialisations;

// A copy of the task's function with constants for the scalars that bound its short loops; or the function itself.
const ir_function *specialise_task(arena *memory, specialisations *granted, const translation *code);
