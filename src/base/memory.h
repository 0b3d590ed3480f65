// Every heap allocation of Gyre's own goes through here, so that a test can fail each in turn.
#pragma once

#include <stddef.h>

#include "base/error.h"

// Zeroed memory, or NULL with `failure` set.
void *memory_allocate(size_t bytes, error *failure);
// Not zeroed. `alignment` is a power of two.
void *memory_allocate_aligned(size_t bytes, size_t alignment, error *failure);
// On failure `block` stays valid.
void *memory_resize(void *block, size_t bytes, error *failure);
void memory_free(void *block);
