// Lists and strings on the heap.
#include "runtime/heap.h"

#include <stdio.h>

bool heap_grow(void **items, uint32_t *capacity, uint32_t needed, size_t item_bytes, error *failure) {
    uint32_t room = needed > 2 * *capacity ? needed : 2 * *capacity;
    void *grown = memory_resize(*items, room * item_bytes, failure);
    if (!grown) return false;
    *items = grown;
    *capacity = room;
    return true;
}

char *heap_format_list(error *failure, const char *format, va_list arguments) {
    va_list again;
    va_copy(again, arguments);
    size_t size = (size_t)vsnprintf(NULL, 0, format, again) + 1;
    va_end(again);
    char *string = memory_allocate(size, failure);
    if (string) vsnprintf(string, size, format, arguments);
    return string;
}

char *heap_format(error *failure, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *string = heap_format_list(failure, format, arguments);
    va_end(arguments);
    return string;
}

typedef struct {
    void (*work)(arena *memory, void *data);
    arena *memory;
    void *data;
} arena_job;

static void run_job(void *data) {
    arena_job *job = data;
    job->work(job->memory, job->data);
}

bool with_arena(void (*work)(arena *memory, void *data), void *data, error *failure) {
    arena_job job = {work, arena_create(failure), data};
    if (!job.memory) return false;
    bool is_done = arena_try(job.memory, run_job, &job, failure);
    arena_destroy(job.memory);
    return is_done;
}
