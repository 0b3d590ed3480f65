#include "base/stack.h"

#include <pthread.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>

enum {
    GUARD_PAGES = 4,        // a JVM keeps these at the end of each stack
    MARGIN_BYTES = 32 << 10 // for the C library, and for what runs between two checks
};

typedef struct {
    arena *memory;
    void (*work)(void *);
    void *data;
    bool is_done;
    error failure;
} job;

// False if there is no telling, as on a coroutine's stack.
static bool find_room(size_t *bytes) {
    static _Thread_local void *lowest;
    static _Thread_local size_t size;
    pthread_attr_t attributes;
    if (!size && !pthread_getattr_np(pthread_self(), &attributes)) {
        pthread_attr_getstack(&attributes, &lowest, &size);
        pthread_attr_destroy(&attributes);
    }
    size_t left = (uintptr_t)__builtin_frame_address(0) - (uintptr_t)lowest;
    size_t kept = (GUARD_PAGES * (size_t)getpagesize()) + MARGIN_BYTES;
    *bytes = left > kept ? left - kept : 0;
    return left < size;
}

bool stack_is_low(void) {
    size_t room;
    return find_room(&room) && !room;
}

static void *try_job(void *data) {
    job *self = data;
    self->is_done = arena_try(self->memory, self->work, self->data, &self->failure);
    return NULL;
}

void stack_call(arena *memory, size_t bytes, void (*work)(void *), void *data) {
    size_t room;
    if (find_room(&room) && room >= bytes) {
        work(data);
        return;
    }
    job self = {.memory = memory, .work = work, .data = data};
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_LARGE_BYTES);
    int problem = pthread_create(&thread, &attributes, try_job, &self);
    pthread_attr_destroy(&attributes);
    if (problem) arena_fail(memory, ERROR_HOST_MEMORY, "could not start a thread to compile: %s", strerror(problem));
    pthread_join(thread, NULL);
    if (!self.is_done) arena_fail(memory, self.failure.kind, "%s", self.failure.message);
}
