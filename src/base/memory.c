#include "base/memory.h"

#include <stdlib.h>

static void *checked(void *block, size_t bytes, error *failure) {
    if (!block) error_set(failure, ERROR_HOST_MEMORY, "out of memory: could not allocate %zu bytes", bytes);
    return block;
}

void *memory_allocate(size_t bytes, error *failure) {
    return checked(calloc(1, bytes ? bytes : 1), bytes, failure);
}

void *memory_allocate_aligned(size_t bytes, size_t alignment, error *failure) {
    return checked(aligned_alloc(alignment, (bytes / alignment + 1) * alignment), bytes, failure);
}

void *memory_resize(void *block, size_t bytes, error *failure) {
    return checked(realloc(block, bytes ? bytes : 1), bytes, failure);
}

void memory_free(void *block) {
    free(block);
}
