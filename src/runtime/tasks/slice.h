#pragma once

#include "frontend/frontend.h"

// A copy of an element-wise task that works on a piece of its arrays, or NULL if the task is of another kind. It has
// two more parameters, `first` and `below`: it runs the iterations in that range, with pointers to element `first`.
// Lengths and indices keep their values. Call it under arena_try.
ir_function *slice_task(arena *memory, const translation *whole);
