// A CUDA 12.0 driver with two GPUs, of which the first is prohibited.
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "devices/cuda/driver.h"
#include "stand_in.h"

enum { CONTEXT_LOST = 719 };

static _Thread_local int contexts;
static _Thread_local uintptr_t locked_start, locked_end; // of the latest range

int stand_in_contexts(void) {
    return contexts;
}

static cu_result code_of(outcome result) {
    return result == WORKS ? 0 : result == IS_FULL ? CU_OUT_OF_MEMORY : CONTEXT_LOST;
}

static cu_result in_context(outcome result) {
    if (contexts != 1) abort();
    return code_of(result);
}

static outcome push_context(void) {
    contexts += !fault_has_lost_device();
    return fault_has_lost_device() ? IS_LOST : WORKS;
}

// CUDA reports an earlier command's error when it has waited.
static outcome wait_for(cu_handle handle) {
    outcome result = step_use(handle);
    complete_commands();
    return result;
}

static outcome lock_range(const void *host, size_t bytes) {
    outcome result = step_only();
    locked_start = (uintptr_t)host;
    locked_end = result == WORKS ? locked_start + bytes : 0;
    return result;
}

static void *checked(const void *host, size_t bytes) {
    uintptr_t start = (uintptr_t)host, end = start + bytes, page = (uintptr_t)getpagesize();
    bool shares_page = locked_end && start / page <= (locked_end - 1) / page && locked_start / page <= (end - 1) / page;
    if (shares_page && (start < locked_start || end > locked_end)) abort();
    return (void *)host;
}

static int attribute(int which, int gpu) {
    switch (which) {
    case CU_DEVICE_CAPABILITY_MAJOR: return 9;
    case CU_DEVICE_CAPABILITY_MINOR: return 0;
    case CU_DEVICE_COMPUTE_MODE: return gpu == 0 ? CU_COMPUTE_MODE_PROHIBITED : 0;
    case CU_DEVICE_MAX_THREADS_PER_BLOCK: return 1024;
    case CU_DEVICE_MULTIPROCESSOR_COUNT: return 8;
    default: return 65535;
    }
}

// NOLINTBEGIN(misc-unused-parameters,readability-non-const-parameter)
#define ASK(name, result, ...) STAND_IN(cu_result, name, code_of(result), __VA_ARGS__)
#define CALL(name, result, ...) STAND_IN(cu_result, name, in_context(result), __VA_ARGS__)
ASK(cuInit, step_only(), unsigned flags)
ASK(cuDriverGetVersion, (*out = 12000, step_only()), int *out)
ASK(cuGetErrorName, (*out = "CUDA_ERROR", WORKS), cu_result code, const char **out)
ASK(cuGetErrorString, (*out = "injected", WORKS), cu_result code, const char **out)
ASK(cuDeviceGetCount, (*out = 2, step_only()), int *out)
ASK(cuDeviceGet, (*out = position, step_only()), int *out, int position)
ASK(cuDeviceGetName, (snprintf(out, (size_t)room, "Stand-in %d", gpu), step_only()), char *out, int room, int gpu)
ASK(cuDeviceGetPCIBusId, (snprintf(out, (size_t)room, "none"), step_only()), char *out, int room, int gpu)
ASK(cuDeviceGetAttribute, (*out = attribute(which, gpu), step_only()), int *out, int which, int gpu)
ASK(cuDeviceTotalMem, (*out = 1 << 30, step_only()), size_t *out, int gpu)
ASK(cuDevicePrimaryCtxRetain, (*out = (cu_handle)attribute, step_only()), cu_handle *out, int gpu)
ASK(cuCtxPushCurrent, push_context(), cu_handle context)
ASK(cuCtxPopCurrent, (contexts--, WORKS), cu_handle *out)
CALL(cuModuleLoadDataEx, step_create((void *)out, 1), cu_handle *out, const void *ptx, unsigned n, int *keys,
     void **values)
CALL(cuModuleGetFunction, step_use(*out = module), cu_handle *out, cu_handle module, const char *name)
CALL(cuModuleUnload, step_destroy(module), cu_handle module)
CALL(cuFuncSetAttribute, step_use(function), cu_handle function, int which, int value)
CALL(cuLaunchKernel, step_use(function), cu_handle function, unsigned x, unsigned y, unsigned z, unsigned width,
     unsigned height, unsigned depth, unsigned shared, cu_handle stream, void **parameters, void **extra)
CALL(cuMemAlloc, step_create(out, bytes), cu_address *out, size_t bytes)
CALL(cuMemFree, step_destroy((void *)address), cu_address address)
CALL(cuMemHostAlloc, step_create((void *)out, bytes), void **out, size_t bytes, unsigned flags)
CALL(cuMemHostRegister, lock_range(host, bytes), void *host, size_t bytes, unsigned flags)
CALL(cuMemHostUnregister, (locked_end = 0, step_only()), void *host)
CALL(cuMemcpyHtoDAsync, step_copy(on, (void *)to, checked(from, bytes), bytes), cu_address to, const void *from,
     size_t bytes, cu_handle on)
CALL(cuMemcpyDtoHAsync, step_copy(on, checked(to, bytes), (void *)from, bytes), void *to, cu_address from, size_t bytes,
     cu_handle on)
CALL(cuMemcpyDtoDAsync, step_copy(on, (void *)to, (void *)from, bytes), cu_address to, cu_address from, size_t bytes,
     cu_handle on)
CALL(cuStreamCreate, step_create((void *)out, 1), cu_handle *out, unsigned flags)
CALL(cuStreamDestroy, step_destroy(stream), cu_handle stream)
CALL(cuStreamSynchronize, wait_for(stream), cu_handle stream)
CALL(cuStreamWaitEvent, step_use(event), cu_handle stream, cu_handle event, unsigned flags)
CALL(cuGraphCreate, step_create((void *)out, 1), cu_handle *out, unsigned flags)
CALL(cuGraphAddKernelNode, (*out = graph, step_use(node->function)), cu_handle *out, cu_handle graph,
     const cu_handle *after, size_t count, const cu_kernel_node *node)
CALL(cuGraphExecKernelNodeSetParams, step_use(which), cu_handle graph, cu_handle which, const cu_kernel_node *node)
CALL(cuGraphInstantiateWithFlags, step_create((void *)out, 1), cu_handle *out, cu_handle graph,
     unsigned long long flags)
CALL(cuGraphLaunch, step_use(graph), cu_handle graph, cu_handle stream)
CALL(cuGraphDestroy, step_destroy(graph), cu_handle graph)
CALL(cuGraphExecDestroy, step_destroy(graph), cu_handle graph)
CALL(cuEventCreate, step_create((void *)out, 1), cu_handle *out, unsigned flags)
CALL(cuEventDestroy, step_destroy(event), cu_handle event)
CALL(cuEventRecord, step_use(event), cu_handle event, cu_handle stream)
CALL(cuEventSynchronize, wait_for(event), cu_handle event)
CALL(cuEventElapsedTime, (*out = 1, step_use(to)), float *out, cu_handle from, cu_handle to)
// NOLINTEND(misc-unused-parameters,readability-non-const-parameter)

void stand_in_cuda(void *table) {
#define ENTRY(name, ...) name,
    *(cuda_driver *)table = (cuda_driver){CUDA_FUNCTIONS(ENTRY) NULL};
}
