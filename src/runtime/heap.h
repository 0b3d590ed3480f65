// Lists and strings on the heap, for state that lives too long, and changes too often, for an arena.
#pragma once

#include "base/memory.h"
#include "base/vec.h"

bool heap_grow(void **items, uint32_t *capacity, uint32_t needed, size_t item_bytes, error *failure);

// These take a VEC, which memory_free(vec.at) frees, and tell whether there was memory enough.
#define heap_reserve(vec, needed, failure)                                                                             \
    ((needed) <= (vec)->capacity ||                                                                                    \
     heap_grow((void **)&(vec)->at, &(vec)->capacity, needed, sizeof(__typeof__(*(vec)->at)), failure))
#define heap_push(vec, item, failure)                                                                                  \
    (heap_reserve(vec, (vec)->count + 1, failure) && ((vec)->at[(vec)->count++] = (item), true))

#define heap_new(Type, count, failure) ((Type *)memory_allocate(sizeof(Type) * (size_t)(count), failure))

char *heap_format(error *failure, const char *format, ...) PRINTF_LIKE(2);
char *heap_format_list(error *failure, const char *format, va_list arguments);

// Runs `work` in an arena of its own, which is gone on return.
bool with_arena(void (*work)(arena *memory, void *data), void *data, error *failure);
