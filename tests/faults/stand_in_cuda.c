// A CUDA driver that copies memory but runs no kernel. Handles and device memory are heap blocks and copies happen only
// when they are waited for, so ASan sees whatever is freed too early or used too late. A single fault is a lack of
// memory; a lasting one is a lost context.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "devices/cuda/driver.h"
#include "faults.h"

enum { MOST_HANDLES = 4096, MOST_COPIES = 4096, CONTEXT_LOST = 719 };

typedef struct {
    void *to;
    const void *from;
    size_t bytes;
} pending_copy;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *handles[MOST_HANDLES];
static pending_copy copies[MOST_COPIES];
static long handle_count, copy_count;

static cu_result outcome(void) {
    return !fault_strikes(FAULT_DEVICE) ? 0 : fault_lasts() ? CONTEXT_LOST : CU_OUT_OF_MEMORY;
}

static cu_result use(cu_handle handle) {
    (void)*(volatile char *)handle;
    return outcome();
}

static cu_result create(void *out, size_t bytes) {
    cu_result result = outcome();
    if (result) return result;
    pthread_mutex_lock(&lock);
    if (handle_count == MOST_HANDLES) abort();
    void *handle = handles[handle_count++] = calloc(1, bytes);
    pthread_mutex_unlock(&lock);
    memcpy(out, (const void *)&handle, sizeof handle);
    return 0;
}

static cu_result wait_for(cu_handle handle) {
    cu_result result = use(handle);
    pthread_mutex_lock(&lock);
    for (long i = 0; i < copy_count && !fault_lasts(); i++) memcpy(copies[i].to, copies[i].from, copies[i].bytes);
    copy_count = 0;
    pthread_mutex_unlock(&lock);
    return result;
}

static cu_result destroy(cu_handle handle) {
    pthread_mutex_lock(&lock);
    long at = 0;
    while (at < handle_count && handles[at] != handle) at++;
    if (at == handle_count) abort();
    memmove((void *)&handles[at], (const void *)&handles[at + 1], (size_t)(--handle_count - at) * sizeof *handles);
    pthread_mutex_unlock(&lock);
    free(handle);
    return outcome();
}

static cu_result enqueue(void *to, const void *from, size_t bytes, cu_handle stream) {
    cu_result result = use(stream);
    pthread_mutex_lock(&lock);
    if (copy_count == MOST_COPIES) abort();
    if (!result) copies[copy_count++] = (pending_copy){to, from, bytes};
    pthread_mutex_unlock(&lock);
    return result;
}

long stand_in_handles(void) {
    return handle_count;
}

void stand_in_forget(long kept) {
    copy_count = 0;
    while (handle_count > kept) free(handles[--handle_count]);
}

static int attribute(int which) {
    switch (which) {
    case CU_DEVICE_CAPABILITY_MAJOR: return 9;
    case CU_DEVICE_CAPABILITY_MINOR: return 0;
    case CU_DEVICE_MAX_THREADS_PER_BLOCK: return 1024;
    case CU_DEVICE_MULTIPROCESSOR_COUNT: return 8;
    default: return 65535;
    }
}

// Each of these has the driver's signature, whatever it needs of it.
#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters,readability-non-const-parameter)
#define CALL(name, result, ...)                                                                                        \
    static cu_result name(__VA_ARGS__) {                                                                               \
        return result;                                                                                                 \
    }
CALL(cuInit, 0, unsigned flags)
CALL(cuDriverGetVersion, (*out = 12000, 0), int *out)
CALL(cuGetErrorName, (*out = "CUDA_ERROR", 0), cu_result code, const char **out)
CALL(cuGetErrorString, (*out = "injected", 0), cu_result code, const char **out)
CALL(cuDeviceGetCount, (*out = 1, 0), int *out)
CALL(cuDeviceGet, *out = 0, int *out, int position)
CALL(cuDeviceGetName, snprintf(out, (size_t)room, "Stand-in") < 0, char *out, int room, int gpu)
CALL(cuDeviceGetPCIBusId, snprintf(out, (size_t)room, "none") < 0, char *out, int room, int gpu)
CALL(cuDeviceGetAttribute, (*out = attribute(which), 0), int *out, int which, int gpu)
CALL(cuDeviceTotalMem, (*out = 1 << 30, 0), size_t *out, int gpu)
CALL(cuDevicePrimaryCtxRetain, (*out = &lock, outcome()), cu_handle *out, int gpu)
CALL(cuCtxPushCurrent, fault_lasts() ? outcome() : 0, cu_handle context)
CALL(cuCtxPopCurrent, 0, cu_handle *out)
CALL(cuModuleLoadDataEx, create((void *)out, 1), cu_handle *out, const void *ptx, unsigned n, int *keys, void **values)
CALL(cuModuleGetFunction, use(*out = module), cu_handle *out, cu_handle module, const char *name)
CALL(cuModuleUnload, destroy(module), cu_handle module)
CALL(cuFuncSetAttribute, use(function), cu_handle function, int which, int value)
CALL(cuLaunchKernel, use(function), cu_handle function, unsigned x, unsigned y, unsigned z, unsigned width,
     unsigned height, unsigned depth, unsigned shared, cu_handle stream, void **parameters, void **extra)
CALL(cuMemAlloc, create(out, bytes), cu_address *out, size_t bytes)
CALL(cuMemFree, destroy((void *)address), cu_address address)
CALL(cuMemHostAlloc, create((void *)out, bytes), void **out, size_t bytes, unsigned flags)
CALL(cuMemHostRegister, outcome(), void *host, size_t bytes, unsigned flags)
CALL(cuMemHostUnregister, outcome(), void *host)
CALL(cuMemcpyHtoDAsync, enqueue((void *)to, from, bytes, on), cu_address to, const void *from, size_t bytes,
     cu_handle on)
CALL(cuMemcpyDtoHAsync, enqueue(to, (void *)from, bytes, on), void *to, cu_address from, size_t bytes, cu_handle on)
CALL(cuMemcpyDtoDAsync, enqueue((void *)to, (void *)from, bytes, on), cu_address to, cu_address from, size_t bytes,
     cu_handle on)
CALL(cuStreamCreate, create((void *)out, 1), cu_handle *out, unsigned flags)
CALL(cuStreamDestroy, destroy(stream), cu_handle stream)
CALL(cuStreamSynchronize, wait_for(stream), cu_handle stream)
CALL(cuStreamWaitEvent, use(event), cu_handle stream, cu_handle event, unsigned flags)
CALL(cuStreamBeginCapture, use(stream), cu_handle stream, int mode)
CALL(cuStreamEndCapture, create((void *)out, 1), cu_handle stream, cu_handle *out)
CALL(cuGraphInstantiateWithFlags, create((void *)out, 1), cu_handle *out, cu_handle graph, unsigned long long flags)
CALL(cuGraphLaunch, use(graph), cu_handle graph, cu_handle stream)
CALL(cuGraphDestroy, destroy(graph), cu_handle graph)
CALL(cuGraphExecDestroy, destroy(graph), cu_handle graph)
CALL(cuEventCreate, create((void *)out, 1), cu_handle *out, unsigned flags)
CALL(cuEventDestroy, destroy(event), cu_handle event)
CALL(cuEventRecord, use(event), cu_handle event, cu_handle stream)
CALL(cuEventSynchronize, wait_for(event), cu_handle event)
CALL(cuEventElapsedTime, (*out = 1, use(to)), float *out, cu_handle from, cu_handle to)

// This file takes the place of the function that opens the library.
bool __wrap_cuda_load_driver(cuda_driver *driver, error *failure);  // NOLINT(bugprone-reserved-identifier,cert-*)
bool __wrap_cuda_load_driver(cuda_driver *driver, error *failure) { // NOLINT(bugprone-reserved-identifier,cert-*)
#define ENTRY(name, ...) name,
    *driver = (cuda_driver){CUDA_FUNCTIONS(ENTRY)};
    return true;
}
// NOLINTEND(misc-unused-parameters,readability-non-const-parameter)
