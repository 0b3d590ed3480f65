// A GPU that another process fills or holds, or that drives a display. Devices are discovered once, so each case has a
// process of its own. The stand-in runs no kernel: a right sum shows that the CPU ran it.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "devices/cuda/driver.h"
#include "devices/doctor/doctor.h"
#include "runtime/heap.h"
#include "scenarios.h"
#include "stand_in.h"

enum { DEVICE_UNAVAILABLE = 46, LENGTH = 1000 };

static cuda_driver working;
static cu_result opening, waiting;
static size_t free_bytes = SIZE_MAX;
static bool drives_display;

static cu_result retain_context(cu_handle *out, int gpu) {
    return opening ? opening : working.cuDevicePrimaryCtxRetain(out, gpu);
}

static cu_result allocate(cu_address *out, size_t bytes) {
    return bytes > free_bytes ? CU_OUT_OF_MEMORY : working.cuMemAlloc(out, bytes);
}

static cu_result synchronise(cu_handle stream) {
    cu_result result = working.cuStreamSynchronize(stream);
    return waiting ? waiting : result;
}

static cu_result attribute(int *out, int which, int gpu) {
    cu_result result = working.cuDeviceGetAttribute(out, which, gpu);
    if (which == CU_DEVICE_KERNEL_EXEC_TIMEOUT) *out = drives_display;
    if (which == CU_DEVICE_MAX_THREADS_PER_MULTIPROCESSOR) *out = 2048;
    return result;
}

// NOLINTBEGIN(bugprone-reserved-identifier,cert-*): the linker chooses these names
__typeof__(stand_in_cuda) __real_stand_in_cuda, __wrap_stand_in_cuda;

void __wrap_stand_in_cuda(void *table) {
    __real_stand_in_cuda(&working);
    cuda_driver *changed = table;
    *changed = working;
    changed->cuDevicePrimaryCtxRetain = retain_context;
    changed->cuMemAlloc = allocate;
    changed->cuStreamSynchronize = synchronise;
    changed->cuDeviceGetAttribute = attribute;
}
// NOLINTEND(bugprone-reserved-identifier,cert-*)

// Adds on the default device, and returns the last sum, or -1 with a `problem`.
static float add(size_t length, gyre_error *problem) {
    float *values = calloc(3 * length, sizeof(float));
    gyre_buffer a = {GYRE_FLOAT, values, length}, b = {GYRE_FLOAT, values + length, length};
    gyre_buffer sum = {GYRE_FLOAT, values + (2 * length), length};
    values[length - 1] = values[(2 * length) - 1] = 2;
    const gyre_kernel *kernel = gyre_kernel_load(CLASSES, "ApiKernels", "add", problem);
    gyre_plan *plan = kernel ? gyre_plan_create(NULL, problem) : NULL;
    bool has_run =
        plan && gyre_plan_add_graph(plan, "graph", problem) &&
        gyre_plan_add_task(plan, "add", kernel, (gyre_argument[]){gyre_array(a), gyre_array(b), gyre_array(sum)}, 3,
                           NULL, problem) &&
        gyre_plan_add_transfer(plan, sum, GYRE_FETCH, problem) && gyre_plan_execute(plan, NULL, problem);
    gyre_plan_destroy(plan);
    float last = has_run ? values[(3 * length) - 1] : -1;
    free(values);
    return last;
}

static void expect_the_cpu_and_one_warning(size_t length) {
    int log = memfd_create("log", 0), standard_error = dup(STDERR_FILENO);
    if (log < 0 || standard_error < 0) abort();
    dup2(log, STDERR_FILENO);
    gyre_error problem = {0};
    float first = add(length, &problem), second = add(length, &problem);
    dup2(standard_error, STDERR_FILENO);
    char logged[ERROR_MESSAGE_SIZE] = "";
    expect(pread(log, logged, sizeof logged - 1, 0) >= 0 && first == 4 && second == 4, "no sum: %s", problem.message);
    const char *warning = strstr(logged, "Warning");
    expect(warning && strstr(warning, "Stand-in 1") && !strstr(warning + 1, "Warning"), "not one warning: %s", logged);
}

static void a_gpu_that_is_held_gives_way(void) {
    opening = DEVICE_UNAVAILABLE;
    expect_the_cpu_and_one_warning(LENGTH);
    expect(strcmp(gyre_device_backend(gyre_device_find(NULL, NULL)), "cpu") == 0, "the default is still the GPU");
}

static void a_gpu_with_no_room_for_a_context_gives_way(void) {
    opening = CU_OUT_OF_MEMORY;
    expect_the_cpu_and_one_warning(LENGTH);
}

static void a_gpu_with_room_only_for_a_context_gives_way(void) {
    free_bytes = 0;
    expect_the_cpu_and_one_warning(LENGTH);
}

static void a_named_gpu_does_not(void) {
    opening = DEVICE_UNAVAILABLE;
    gyre_error problem = {0};
    gyre_set_option("gyre.device", "cuda", NULL);
    expect(add(LENGTH, &problem) < 0 && problem.status == GYRE_ERROR_DEVICE, "no failure: %s", problem.message);
}

static void expect_diagnosis(arena *memory, void *words) {
    device *gpu = (device *)rig_device(ON_CUDA, NULL);
    text out = {.memory = memory};
    doctor_report(&out, "cuda", &gpu, 1, NULL);
    expect(strstr(text_string(&out), words), "no \"%s\" in %s", (char *)words, text_string(&out));
}

static void the_watchdog_is_named(void) {
    drives_display = true;
    waiting = CU_LAUNCH_TIMEOUT;
    gyre_error problem = {0};
    expect(add(LENGTH, &problem) < 0 && strstr(problem.message, "watchdog"), "no watchdog: %s", problem.message);
    expect(with_arena(expect_diagnosis, "watchdog", &(error){0}), "no diagnosis");
}

// The first GPU is prohibited. The second has 1 GiB for 8 times 2048 threads.
static void facts_follow_from_the_gpu(void) {
    const device *gpu = (device *)rig_device(ON_CUDA, NULL);
    expect(gpu->ordinal == 1 && !gpu->has_watchdog, "the ordinal is %u", gpu->ordinal);
    expect(with_arena(expect_diagnosis, "56 KiB of private arrays", &(error){0}), "no diagnosis");
}

int main(void) {
    static void (*const cases[])(void) = {a_gpu_that_is_held_gives_way,
                                          a_gpu_with_no_room_for_a_context_gives_way,
                                          a_gpu_with_room_only_for_a_context_gives_way,
                                          a_named_gpu_does_not,
                                          the_watchdog_is_named,
                                          facts_follow_from_the_gpu};
    cache_create();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        pid_t child = fork();
        if (!child) {
            cases[i]();
            _exit(0);
        }
        int status = 0;
        expect(waitpid(child, &status, 0) == child && status == 0, "case %zu failed", i);
    }
    return 0;
}
