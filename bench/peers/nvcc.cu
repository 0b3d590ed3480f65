// The plain kernels by nvcc, a thread for each element; those written for work-groups; and a copy, a pinned upload, and
// a bare launch and wait.
#include <math.h>

#include "cuda_memory.h"
#include "groups.h"

#define TEXT(value) #value
#define NUMBER(value) TEXT(value)
#define NAMED(name) {#name, (const void *)(name)}
#define NAMED_GROUPS(name, ...) NAMED(name),

static const struct {
    const char *name;
    const void *code;
} kernels[] = {EACH_GROUP_KERNEL(NAMED_GROUPS) EACH_KERNEL(NAMED)};

static const void *chosen;

static __global__ void nothing(void) {
}

const char *peer_start(void) {
    create_events();
    return "nvcc " NUMBER(__CUDACC_VER_MAJOR__) "." NUMBER(__CUDACC_VER_MINOR__) " -O3 -arch=native";
}

bool peer_prepare(const job *work) {
    chosen = NULL;
    for (const auto &kernel : kernels)
        if (is_named(work, kernel.name)) chosen = kernel.code;
    if (!chosen && !is_named(work, "copy") && !is_named(work, "upload") && !is_named(work, "launch")) return false;
    upload(work);
    return true;
}

static void launch(const job *work) {
    int sizes[] = {work->m, work->n, work->k};
    void *arguments[MAX_BUFFERS + 3];
    for (int i = 0; i < work->count; i++) arguments[i] = &memory[i];
    for (int i = 0; i < 3; i++) arguments[work->count + i] = &sizes[i];
    // Short ranges take small groups, to reach every multiprocessor.
    unsigned size = work->m < (1 << 17) ? 64 : 256;
    dim3 group(size), groups((work->m + size - 1) / size);
    if (work->dimensions == 2) {
        group = dim3(32, 8);
        groups = dim3((work->n + 31) / 32, (work->m + 7) / 8);
    }
    group_shape own = shape_of(work);
    if (own.group[0]) {
        group = dim3(own.group[0], own.group[1]);
        groups = dim3(own.items[0] / own.group[0], own.items[1] / own.group[1]);
    }
    check(cudaLaunchKernel(chosen, groups, group, arguments, 0, 0));
}

static void copy_on_device(const job *work) {
    check(cudaMemcpyAsync(memory[1], memory[0], work->bytes[0], cudaMemcpyDeviceToDevice));
}

static double time_upload(const job *work) {
    check(cudaHostRegister(work->buffers[0], work->bytes[0], cudaHostRegisterDefault));
    double start = now();
    check(cudaMemcpy(memory[0], work->buffers[0], work->bytes[0], cudaMemcpyHostToDevice));
    double seconds = now() - start;
    check(cudaHostUnregister(work->buffers[0]));
    return seconds;
}

double peer_run(const job *work) {
    if (chosen) return time_on_device(launch, work);
    if (is_named(work, "copy")) return time_on_device(copy_on_device, work);
    if (is_named(work, "upload")) return time_upload(work);
    double start = now();
    nothing<<<1, 1>>>();
    check(cudaStreamSynchronize(0));
    return now() - start;
}
