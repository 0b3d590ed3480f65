// Preloaded into a JVM by AllocationFailuresTest. On one thread, it fails one allocation of Gyre's and tracks the rest.
#include <dlfcn.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>

#define EXPORTED __attribute__((visibility("default")))

void *real_calloc(size_t count, size_t bytes) __asm__("__libc_calloc");
void *real_realloc(void *block, size_t bytes) __asm__("__libc_realloc");
void *real_memalign(size_t alignment, size_t bytes) __asm__("__libc_memalign");
void real_free(void *block) __asm__("__libc_free");
EXPORTED void *hooked_calloc(size_t count, size_t bytes) __asm__("calloc");
EXPORTED void *hooked_realloc(void *block, size_t bytes) __asm__("realloc");
EXPORTED void *hooked_aligned_alloc(size_t alignment, size_t bytes) __asm__("aligned_alloc");
EXPORTED void hooked_free(void *block) __asm__("free");
EXPORTED void arm(void *env, void *type, int step) __asm__("Java_gyre_plans_AllocationFailuresTest_arm");
EXPORTED int disarm(void) __asm__("Java_gyre_plans_AllocationFailuresTest_disarm");

enum { MOST_BLOCKS = 4096 };

static _Thread_local bool is_armed __attribute__((tls_model("initial-exec")));
static int steps_left, block_count;
static void *blocks[MOST_BLOCKS];

static bool is_watched(const void *caller) {
    Dl_info library;
    return is_armed && dladdr(caller, &library) && strstr(library.dli_fname, "/libgyre-");
}

static void *track(void *block) {
    if (block_count < MOST_BLOCKS) blocks[block_count++] = block;
    return block;
}

static void forget(const void *block) {
    for (int i = 0; is_armed && i < block_count; i++)
        if (blocks[i] == block) blocks[i] = blocks[--block_count];
}

void *hooked_calloc(size_t count, size_t bytes) {
    if (!is_watched(__builtin_return_address(0))) return real_calloc(count, bytes);
    return steps_left-- ? track(real_calloc(count, bytes)) : NULL;
}

void *hooked_aligned_alloc(size_t alignment, size_t bytes) {
    if (!is_watched(__builtin_return_address(0))) return real_memalign(alignment, bytes);
    return steps_left-- ? track(real_memalign(alignment, bytes)) : NULL;
}

void *hooked_realloc(void *block, size_t bytes) {
    if (!is_watched(__builtin_return_address(0))) return real_realloc(block, bytes);
    if (!steps_left--) return NULL;
    forget(block);
    return track(real_realloc(block, bytes));
}

void hooked_free(void *block) {
    forget(block);
    real_free(block);
}

void arm(void *env, void *type, int step) {
    (void)env, (void)type;
    steps_left = step;
    block_count = 0;
    is_armed = true;
}

// Returns how many blocks are still allocated, or -1 if the step that was to fail never came.
int disarm(void) {
    is_armed = false;
    return steps_left >= 0 && !block_count ? -1 : block_count;
}
