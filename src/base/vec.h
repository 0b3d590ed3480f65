// Growable arrays in an arena. A zeroed one is empty.
#pragma once

#include <stdint.h>

#include "base/arena.h"

#define VEC(Type)                                                                                                      \
    struct {                                                                                                           \
        Type *at;                                                                                                      \
        uint32_t count, capacity;                                                                                      \
    }

// Returns storage for at least `needed` items that starts with the old ones; the rest is zeroed.
void *vec_grow(arena *memory, void *items, uint32_t *capacity, uint32_t needed, size_t item_bytes);

#define vec_reserve(memory, vec, needed)                                                                               \
    ((vec)->at = (__typeof__((vec)->at))vec_grow(memory, (void *)(vec)->at, &(vec)->capacity, needed,                  \
                                                 sizeof(__typeof__(*(vec)->at))))

// The item is computed first, so computing it may itself push.
#define vec_push(memory, vec, ...)                                                                                     \
    do {                                                                                                               \
        __typeof__(*(vec)->at) pushed_ = __VA_ARGS__;                                                                  \
        vec_reserve(memory, vec, (vec)->count + 1);                                                                    \
        (vec)->at[(vec)->count++] = pushed_;                                                                           \
    } while (0)

#define vec_last(vec) ((vec)->at[(vec)->count - 1])

// Declares `item` as a pointer to each element in turn. The vector must not grow meanwhile.
#define vec_each(item, vec)                                                                                            \
    for (__typeof__(&*(vec)->at) item = (vec)->at; item && item != (vec)->at + (vec)->count; item++)

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
