// What libFuzzer calls. A parser may refuse its input; it may not crash, leak, hang or fail in another way.
#pragma once

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/arena.h"

typedef struct {
    arena *memory;
    const uint8_t *bytes;
    size_t size;
} fuzz_input;

// Each target defines this. It runs under arena_try, on a fuzz_input.
void fuzz_one(void *input);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static inline char *input_text(const fuzz_input *in) {
    return memcpy(arena_allocate(in->memory, in->size + 1), in->bytes, in->size);
}
