// The linker sends Gyre's calls here (--wrap), so the product has no switch for faults.
#include "faults.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/uio.h>

#include "base/memory.h"

enum { MOST_SITES = 4096 };

static struct armed_fault {
    fault_kind kind;
    long steps_left;
    bool lasts, has_struck;
    const void *sites[MOST_SITES];
    int site_count;
} fault;

static atomic_long blocks;

void fault_arm(fault_kind kind, long step, bool lasts) {
    fault = (struct armed_fault){.kind = kind, .steps_left = step, .lasts = lasts};
}

void fault_disarm(void) {
    fault.kind = FAULT_NONE;
}

bool fault_strikes(fault_kind kind) {
    if (fault.kind != kind) return false;
    if (fault.has_struck) return fault.lasts;
    return fault.has_struck = fault.steps_left-- == 0;
}

bool fault_has_struck(void) {
    return fault.has_struck;
}

bool fault_lasts(void) {
    return fault.kind != FAULT_NONE && fault.has_struck && fault.lasts;
}

bool fault_has_lost_device(void) {
    return fault.kind == FAULT_DEVICE && fault_lasts();
}

long live_blocks(void) {
    return blocks;
}

// Relaxed, or the count would order the threads and hide their races.
static void *counted(void *block, long change) {
    if (block) atomic_fetch_add_explicit(&blocks, change, memory_order_relaxed);
    return block;
}

static bool lacks_memory(error *failure) {
    return fault_strikes(FAULT_MEMORY) && !error_set(failure, ERROR_HOST_MEMORY, "out of memory: injected");
}

static bool fails_with(fault_kind kind, int code) {
    if (!fault_strikes(kind)) return false;
    errno = code;
    return true;
}

static bool is_new_site(const void *site) {
    for (int i = 0; i < fault.site_count; i++)
        if (fault.sites[i] == site) return false;
    if (fault.site_count < MOST_SITES) fault.sites[fault.site_count++] = site;
    return true;
}

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker chooses these names
#define WRAP(Result, name, ...)                                                                                        \
    Result __real_##name(__VA_ARGS__);                                                                                 \
    Result __wrap_##name(__VA_ARGS__);                                                                                 \
    Result __wrap_##name(__VA_ARGS__)

WRAP(void *, memory_allocate, size_t bytes, error *failure) {
    return lacks_memory(failure) ? NULL : counted(__real_memory_allocate(bytes, failure), 1);
}

WRAP(void *, memory_allocate_aligned, size_t bytes, size_t alignment, error *failure) {
    return lacks_memory(failure) ? NULL : counted(__real_memory_allocate_aligned(bytes, alignment, failure), 1);
}

WRAP(void *, memory_resize, void *block, size_t bytes, error *failure) {
    return lacks_memory(failure) ? NULL : counted(__real_memory_resize(block, bytes, failure), block == NULL);
}

WRAP(void, memory_free, void *block) {
    __real_memory_free(counted(block, -1));
}

WRAP(void *, arena_allocate, arena *memory, size_t bytes) {
    if (fault.kind == FAULT_ARENA && is_new_site(__builtin_return_address(0)) && fault_strikes(FAULT_ARENA))
        arena_fail(memory, ERROR_HOST_MEMORY, "out of memory: injected");
    return __real_arena_allocate(memory, bytes);
}

WRAP(void *, mmap, void *at, size_t bytes, int access, int flags, int file, off_t offset) {
    return file < 0 && fails_with(FAULT_MEMORY, ENOMEM) ? MAP_FAILED
                                                        : __real_mmap(at, bytes, access, flags, file, offset);
}

WRAP(int, pthread_create, pthread_t *thread, const pthread_attr_t *options, void *(*run)(void *), void *data) {
    return fault_strikes(FAULT_MEMORY) ? EAGAIN : __real_pthread_create(thread, options, run, data);
}

WRAP(int, openat, int folder, const char *name, int flags, mode_t mode) {
    return fails_with(FAULT_FILE, EMFILE) ? -1 : __real_openat(folder, name, flags, flags & O_CREAT ? mode : 0);
}

// A full disk takes part of what it is given.
WRAP(ssize_t, writev, int file, const struct iovec *parts, int count) {
    bool is_killed = fault_strikes(FAULT_KILL);
    if (!is_killed && !fault_strikes(FAULT_FILE)) return __real_writev(file, parts, count);
    struct iovec torn[] = {parts[0], {parts[1].iov_base, parts[1].iov_len / 2}};
    ssize_t written = __real_writev(file, torn, 2);
    if (is_killed) raise(SIGKILL);
    return written;
}

WRAP(ssize_t, readv, int file, const struct iovec *parts, int count) {
    return fails_with(FAULT_FILE, EIO) ? -1 : __real_readv(file, parts, count);
}

WRAP(int, renameat, int from_folder, const char *from, int to_folder, const char *to) {
    return fails_with(FAULT_FILE, ENOSPC) ? -1 : __real_renameat(from_folder, from, to_folder, to);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
