#include "scenarios.h"

#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "api/process.h"
#include "faults.h"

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
        if (!r->which.is_whole) continue;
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
    bool is_clear = strstr(message, "injected") || strstr(message, "memory") || strstr(message, "thread");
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

static void add_transfer(run *r, int buffer, gyre_transfer transfer) {
    STEP(r, gyre_plan_add_transfer(r->plan, r->buffers[buffer], transfer, &r->problem))
}

static void add_graphs(run *r) {
    STEP(r, gyre_plan_add_graph(r->plan, "first", &r->problem))
    add_transfer(r, A, GYRE_SEND_ALWAYS);
    add_transfer(r, B, GYRE_SEND_ONCE);
    add_task(r, "add", "add", NULL, 3, (int[]){A, B, SUM});
    add_transfer(r, SUM, GYRE_FETCH);
    if (!r->which.is_whole) return;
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

int scenario_run(scenario which) {
    run state = {.which = which}, *r = &state;
    gyre_device *target = NULL;
    fill(r);
    STEP(r, target = gyre_device_find(which.rig == ON_CUDA ? "cuda" : "cpu", &r->problem))
    if (target && which.rig == ON_REMOTE) target = (gyre_device *)remote_device((device *)target);
    STEP(r, r->plan = gyre_plan_create(target, &r->problem))
    add_graphs(r);
    for (int i = 0; i < (which.is_whole ? STEADY_RUNS : 1); i++) STEP(r, gyre_plan_execute(r->plan, NULL, &r->problem))
    if (which.is_whole) STEP(r, gyre_plan_fetch(r->plan, r->buffers[GATHERED], &r->problem))
    gyre_plan_destroy(r->plan);
    check_inputs(r);
    if (!r->is_given_up && which.rig != ON_CUDA) check_outputs(r);
    for (int buffer = 0; buffer < BUFFER_COUNT; buffer++) free(r->buffers[buffer].elements);
    return r->failures;
}

int cache_cut(int percent) {
    char pattern[PATH_MAX];
    snprintf(pattern, sizeof pattern, "%s/kernels/*", cache_folder);
    glob_t found;
    if (glob(pattern, 0, NULL, &found) != 0) return 0;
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
