#include "scenarios.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "api/process.h"
#include "faults.h"
#include "runtime/commands/stream.h"
#include "runtime/plan/plan.h"

enum { A, B, SUM, LARGER, INDICES, VALUES, GATHERED, TOTAL, BUFFER_COUNT };
enum { GROUP = 8, STEADY_RUNS = 4 };

typedef struct {
    scenario which;
    gyre_plan *plan;
    gyre_buffer buffers[BUFFER_COUNT];
    gyre_error problem;
    int failures;
    bool is_given_up;
} run;

static char cache_folder[] = "/tmp/gyre-faults-XXXXXX";
static pid_t cache_owner;

void expect(bool holds, const char *format, ...) {
    if (holds) return;
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    abort();
}

static double element(const run *r, int buffer, size_t i) {
    const gyre_buffer *from = &r->buffers[buffer];
    return from->type == GYRE_INT ? (double)((int32_t *)from->elements)[i] : ((float *)from->elements)[i];
}

static int32_t first_value(const run *r, int buffer, size_t i) {
    switch (buffer) {
    case A: return (int32_t)(i % 100);
    case B: return 3;
    case INDICES: return (int32_t)(r->which.length - 1 - i);
    case VALUES: return (int32_t)(i % 16);
    default: return 0;
    }
}

static void fill(run *r) {
    for (int buffer = 0; buffer < BUFFER_COUNT; buffer++) {
        size_t length = buffer == TOTAL ? 1 : r->which.length;
        void *elements = malloc(length * sizeof(float));
        r->buffers[buffer] = (gyre_buffer){buffer < INDICES ? GYRE_FLOAT : GYRE_INT, elements, length};
        for (size_t i = 0; i < length; i++) {
            if (buffer < INDICES)
                ((float *)elements)[i] = (float)first_value(r, buffer, i);
            else
                ((int32_t *)elements)[i] = first_value(r, buffer, i);
        }
    }
}

static void check_inputs(const run *r) {
    static const int inputs[] = {A, B, INDICES, VALUES};
    for (size_t k = 0; k < COUNT_OF(inputs); k++)
        for (size_t i = 0; i < r->which.length; i++)
            expect(element(r, inputs[k], i) == first_value(r, inputs[k], i), "input %d changed at %zu", inputs[k], i);
}

static void check_outputs(const run *r) {
    double total = 0;
    for (size_t i = 0; i < r->which.length; i++) {
        double a = element(r, A, i);
        expect(element(r, SUM, i) == a + 3, "the sum is wrong at %zu", i);
        if (r->which.shape != WHOLE) continue;
        expect(element(r, LARGER, i) == a + 6, "the second sum is wrong at %zu", i);
        double gathered = element(r, VALUES, r->which.length - 1 - (i ^ (GROUP - 1)));
        expect(element(r, GATHERED, i) == gathered, "the gathered value is wrong at %zu", i);
        total += gathered;
    }
    expect(element(r, TOTAL, 0) == total, "the total is %g, not %g", element(r, TOTAL, 0), total);
}

// Judges a failed call, and tells whether to make it again.
static bool should_retry(run *r, const char *call) {
    const char *message = r->problem.message;
    bool is_clear = strstr(message, "injected") || strstr(message, "memory") || strstr(message, "thread") ||
                    strstr(message, " failed with ");
    bool is_fitting = r->problem.status == GYRE_ERROR_MEMORY || r->problem.status == GYRE_ERROR_DEVICE;
    expect(fault_has_struck() && (fault_lasts() || !r->failures), "%s failed with no fault: %s", call, message);
    expect(is_clear && is_fitting, "%s hid its cause: status %d, %s", call, r->problem.status, message);
    check_inputs(r);
    r->problem = (gyre_error){0};
    r->is_given_up = ++r->failures > 1;
    return !r->is_given_up;
}

#define STEP(r, call)                                                                                                  \
    while (!(r)->is_given_up && !(call) && should_retry(r, #call)) {                                                   \
    }

static void add_task(run *r, const char *name, const char *method, const gyre_grid *grid, int count, const int *used) {
    const gyre_kernel *kernel = NULL;
    gyre_argument arguments[BUFFER_COUNT];
    for (int i = 0; i < count; i++) arguments[i] = gyre_array(r->buffers[used[i]]);
    STEP(r, kernel = gyre_kernel_load(CLASSES, "ApiKernels", method, &r->problem))
    STEP(r, gyre_plan_add_task(r->plan, name, kernel, arguments, (size_t)count, grid, &r->problem))
}

gyre_code rig_code(rig which) {
    static const gyre_type types[] = {GYRE_FLOAT, GYRE_FLOAT, GYRE_FLOAT};
    static const char ptx[] = ".entry add(.param .u64 a, .param .u64 b, .param .u64 sum) { ret; }",
                      source[] = "kernel void add(global float *a, global float *b, global float *sum) {}";
    // A header and an empty function: no stand-in reads it.
    static const uint32_t module[] = {0x07230203, 0x10000, 0, 4, 0, 0x50036, 1, 2, 0, 3, 0x10038};
    if (which == ON_CUDA) return (gyre_code){ptx, strlen(ptx), "add", types};
    if (which == ON_OPENCL) return (gyre_code){source, strlen(source), "add", types};
    return (gyre_code){module, sizeof module, "add", types};
}

static void add_code(run *r) {
    const gyre_code code = rig_code(r->which.rig);
    const gyre_argument arguments[] = {gyre_array(r->buffers[A]), gyre_array(r->buffers[B]),
                                       gyre_array(r->buffers[SUM])};
    const gyre_grid grid = {1, {(int64_t)r->which.length}, {GROUP}};
    STEP(r, gyre_plan_add_code(r->plan, "add", &code, arguments, COUNT_OF(arguments), &grid, &r->problem))
}

static void add_transfer(run *r, int buffer, gyre_transfer transfer) {
    STEP(r, gyre_plan_add_transfer(r->plan, r->buffers[buffer], transfer, &r->problem))
}

static void add_graphs(run *r) {
    STEP(r, gyre_plan_add_graph(r->plan, "first", &r->problem))
    add_transfer(r, A, GYRE_SEND_ALWAYS);
    add_transfer(r, B, GYRE_SEND_ONCE);
    if (r->which.shape == PREBUILT)
        add_code(r);
    else
        add_task(r, "add", "add", NULL, 3, (int[]){A, B, SUM});
    add_transfer(r, SUM, GYRE_FETCH);
    if (r->which.shape != WHOLE) return;
    add_task(r, "fused", "add", NULL, 3, (int[]){SUM, B, LARGER});
    add_task(r, "gather", "gather", NULL, 3, (int[]){INDICES, VALUES, GATHERED});
    add_task(r, "groups", "reverseGroups", &(gyre_grid){1, {(int64_t)r->which.length}, {GROUP}}, 1, (int[]){GATHERED});
    add_transfer(r, LARGER, GYRE_FETCH);
    add_transfer(r, GATHERED, GYRE_KEEP);
    STEP(r, gyre_plan_add_graph(r->plan, "second", &r->problem))
    add_transfer(r, GATHERED, GYRE_CONSUME);
    add_task(r, "total", "total", NULL, 2, (int[]){GATHERED, TOTAL});
    add_transfer(r, TOTAL, GYRE_FETCH);
}

gyre_device *rig_device(rig which, gyre_error *problem) {
    static const char *const names[RIG_COUNT] = {"cpu", "cpu", "cuda", "opencl", "spirv", "level-zero"};
    gyre_device *found = gyre_device_find(names[which], problem);
    return found && which == ON_REMOTE ? (gyre_device *)remote_device((device *)found) : found;
}

// The C API has no call for batches, so we reach past it.
static _Thread_local plan *latest_plan;
static _Thread_local bool has_second_queue;

// NOLINTBEGIN(bugprone-reserved-identifier,cert-*): the linker chooses these names
__typeof__(plan_create) __real_plan_create, __wrap_plan_create;

plan *__wrap_plan_create(runtime *shared, error *failure) {
    has_second_queue = false;
    return latest_plan = __real_plan_create(shared, failure);
}

__typeof__(streams_get) __real_streams_get, __wrap_streams_get;

stream *__wrap_streams_get(streams *self, device *target, uint32_t number, error *failure) {
    has_second_queue |= number > 0;
    return __real_streams_get(self, target, number, failure);
}
// NOLINTEND(bugprone-reserved-identifier,cert-*)

int scenario_run(scenario which) {
    run state = {.which = which}, *r = &state;
    gyre_device *target = NULL;
    fill(r);
    STEP(r, target = rig_device(which.rig, &r->problem))
    STEP(r, r->plan = gyre_plan_create(target, &r->problem))
    error failure;
    if (r->plan && which.shape == BATCHED)
        expect(plan_configure(latest_plan, "plan.batch", "1KB", &failure), "%s", failure.message);
    add_graphs(r);
    for (int i = 0; i < (which.shape == WHOLE ? STEADY_RUNS : 1); i++)
        STEP(r, gyre_plan_execute(r->plan, NULL, &r->problem))
    if (which.shape == WHOLE) STEP(r, gyre_plan_fetch(r->plan, r->buffers[GATHERED], &r->problem))
    expect(r->is_given_up || which.shape != BATCHED || has_second_queue, "the graph ran whole");
    gyre_plan_destroy(r->plan);
    expect(stand_in_contexts() == 0, "the thread did not get its own CUDA context back");
    check_inputs(r);
    if (!r->is_given_up && which.rig < ON_CUDA) check_outputs(r);
    for (int buffer = 0; buffer < BUFFER_COUNT; buffer++) free(r->buffers[buffer].elements);
    return r->failures;
}

static bool find_entries(glob_t *found) {
    char pattern[PATH_MAX];
    snprintf(pattern, sizeof pattern, "%s/kernels/*", cache_folder);
    return glob(pattern, 0, NULL, found) == 0;
}

void cache_entry(char path[PATH_MAX]) {
    glob_t found;
    expect(find_entries(&found) && found.gl_pathc == 1, "the cache does not hold one entry");
    snprintf(path, PATH_MAX, "%s", *found.gl_pathv);
    globfree(&found);
}

int cache_cut(int percent) {
    glob_t found;
    if (!find_entries(&found)) return 0;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *path = found.gl_pathv[i];
        struct stat about;
        expect(!stat(path, &about) && !(percent ? truncate(path, about.st_size * percent / 100) : unlink(path)),
               "%s cannot be changed", path);
    }
    int count = (int)found.gl_pathc;
    globfree(&found);
    return count;
}

static void cache_remove(void) {
    if (getpid() != cache_owner) return;
    char kernels[PATH_MAX];
    snprintf(kernels, sizeof kernels, "%s/kernels", cache_folder);
    cache_cut(0);
    rmdir(kernels);
    rmdir(cache_folder);
}

void cache_create(void) {
    cache_owner = getpid();
    expect(mkdtemp(cache_folder) && !atexit(cache_remove) && gyre_set_option("gyre.cache.dir", cache_folder, NULL),
           "%s cannot be made", cache_folder);
}

void forget_programs(void) {
    error failure;
    program_cache_clean(&process_runtime(&failure)->programs, NULL);
}

void forget_kernels(void) {
    error failure;
    for (program *each = process_runtime(&failure)->programs.programs; each; each = each->next) {
        for (uint32_t i = 0; i < each->code.launches.count; i++) {
            if (each->kernels[i]) each->device->methods->unload(each->device, each->kernels[i]);
            each->kernels[i] = NULL;
        }
    }
}
