// Gives each input an arena.
#include "target.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    error failure;
    fuzz_input in = {arena_create(&failure), bytes, size};
    if (!arena_try(in.memory, fuzz_one, &in, &failure) && !failure.message[0]) abort();
    arena_destroy(in.memory);
    return 0;
}
