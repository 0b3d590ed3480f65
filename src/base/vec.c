#include "base/vec.h"

#include <string.h>

void *vec_grow(arena *memory, void *items, uint32_t *capacity, uint32_t needed, size_t item_bytes) {
    if (needed <= *capacity) return items;
    uint32_t larger = *capacity ? *capacity * 2 : 4;
    if (larger < needed) larger = needed;
    void *grown = arena_allocate(memory, larger * item_bytes);
    if (*capacity) memcpy(grown, items, *capacity * item_bytes);
    *capacity = larger;
    return grown;
}
