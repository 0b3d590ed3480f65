// The compiler recurses as deep as a kernel nests, and may be called on a thread with very little stack.
#pragma once

#include "base/arena.h"

enum { STACK_LARGE_BYTES = 64 << 20 }; // more than any kernel within the limits needs

// Whether this thread is about to run out of stack.
bool stack_is_low(void);

// Runs `work` with `bytes` of stack: on this thread if it has them, and otherwise on a new one with a large stack.
// So `work` must not call the host. Call it under arena_try.
void stack_call(arena *memory, size_t bytes, void (*work)(void *), void *data);
