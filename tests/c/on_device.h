// Runs kernels written as IR text on the back end that GYRE_TEST_BACKEND names (by default, cpu). For `ptx`, kernels
// are only assembled, by the ptxas on the PATH. A program whose back end is absent exits with SKIPPED.
#pragma once

#include <setjmp.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#include "base/text.h"
#include "devices/level_zero/level_zero.h"
#include "devices/opencl/opencl.h"
#include "devices/settings.h"
#include "devices/simulator/simulator.h"
#include "ir/fold.h"
#include "ir/text.h"
#include "ir/validate.h"
#include "passes/pipeline.h"

enum { SKIPPED = 77, GROUP_SIZE = 32, MOST_VALUES = 8, BUFFER_OFFSET = 64 };

static device *tested;
static device_queue *queue; // NULL where kernels cannot run
static error failure;

static inline void assert_done(bool is_done) {
    if (!is_done) fail_msg("%s", failure.message);
}

// A kernel's argument: an array, which is copied there and back, or else a scalar.
typedef struct {
    void *array;
    size_t bytes;
    uint64_t bits;
} test_value;

#define ARRAY(name) ((test_value){.array = (name), .bytes = sizeof(name)})

typedef struct {
    arena *memory;
    const char *source;
    const ir_node *launch;
    ir_nodes captures;
    device_code_form form;
    device_code code;
    device_kernel *loaded;
} test_kernel;

static inline bool ptxas_takes(const char *path) {
    char *command[] = {"ptxas", "-arch=sm_90", "-O1", "-o", "/dev/null", path ? (char *)path : "--version", NULL};
    pid_t child = 0;
    int status = 0;
    return !posix_spawnp(&child, *command, NULL, NULL, command, environ) && waitpid(child, &status, 0) > 0 && !status;
}

static inline void assemble(device_code ptx) {
    char path[] = "/tmp/gyre-XXXXXX";
    int file = mkstemp(path);
    assert_true(file >= 0 && write(file, ptx.bytes, ptx.size) == (ssize_t)ptx.size && close(file) == 0);
    assert_true(ptxas_takes(path));
    unlink(path);
}

static inline void generate_code(void *data) {
    test_kernel *k = data;
    ir_function *function = ir_parse(k->memory, k->source);
    ir_validate(function, "parsing");
    assert_true(passes_run_one("elementary", function, &tested->target, &(ir_options){.validates = true}));
    k->launch = function->body->nodes.at[0];
    k->captures = ir_captures(k->memory, k->launch->regions[0]);
    k->code = tested->methods->generate(tested, k->memory, k->launch, k->form);
}

// `source` is a function that holds just a launch.
static inline bool try_generating(test_kernel *k, const char *source, device_code_form form) {
    *k = (test_kernel){.memory = arena_create(&failure), .source = source, .form = form};
    return arena_try(k->memory, generate_code, k, &failure);
}

static inline test_kernel compile_launch(const char *source) {
    test_kernel k;
    assert_done(try_generating(&k, source, CODE_LOADABLE));
    if (queue) {
        k.loaded = tested->methods->load(tested, k.code, k.launch, &failure);
        assert_done(k.loaded);
    } else {
        assemble(k.code);
    }
    return k;
}

// Makes a launch that runs `body` for each i32 %i. Free the result.
static inline char *for_each_index(const char *params, const char *body) {
    static const char grid[] = "launch_grid i32 1, i32 1, i32 1, i32 32, i32 1, i32 1"
                               " (%group: i32, %gy: i32, %gz: i32, %lane: i32, %ly: i32, %lz: i32) {\n"
                               "%group_start: i32 = mul %group, i32 32\n%i: i32 = add %group_start, %lane\n";
    static const char range[] = "launch_range i64 1 (%first: i64, %below: i64) {\n"
                                "for[1] %first, %below (%unit: i64) {\n%i: i32 = convert %unit\n";
    bool is_grid = tested->target.runs_grids;
    char *source = NULL;
    assert_true(asprintf(&source, "function test(%s) {\n%s%s\n%s}\n}\n", params, is_grid ? grid : range, body,
                         is_grid ? "" : "}\n") > 0);
    return source;
}

static inline test_kernel compile_body(const char *params, const char *body) {
    char *source = for_each_index(params, body);
    test_kernel k = compile_launch(source);
    free(source);
    return k;
}

static inline void discard(test_kernel *k) {
    if (k->loaded) tested->methods->unload(tested, k->loaded);
    arena_destroy(k->memory);
}

// `values` are in the order of the function's parameters, and `indices` is a multiple of GROUP_SIZE. Returns whether
// there are results to check.
static inline bool run_kernel(const test_kernel *k, uint32_t indices, const test_value *values) {
    if (!queue) return false;
    const device_methods *m = tested->methods;
    device_argument arguments[MOST_VALUES] = {0};
    for (uint32_t i = 0; i < k->captures.count; i++) {
        test_value value = values[k->captures.at[i]->imm];
        arguments[i].bits = value.bits;
        if (!value.array) continue;
        arguments[i].pointer =
            (device_pointer){m->allocate(tested, BUFFER_OFFSET + value.bytes, &failure), BUFFER_OFFSET};
        assert_done(arguments[i].pointer.memory);
        assert_done(m->upload(queue, arguments[i].pointer, value.array, value.bytes, false, &failure));
    }
    device_launch launch = {k->loaded, arguments, {indices / GROUP_SIZE, 1, 1}, {GROUP_SIZE, 1, 1}, .units = indices};
    assert_done(m->launch(queue, &launch, &failure));
    for (uint32_t i = 0; i < k->captures.count; i++) {
        test_value value = values[k->captures.at[i]->imm];
        if (!value.array) continue;
        assert_done(m->download(queue, value.array, arguments[i].pointer, value.bytes, true, &failure));
        m->release(tested, arguments[i].pointer.memory);
    }
    assert_done(m->finish(queue, &failure));
    return true;
}

static inline bool run_body(const char *params, const char *body, uint32_t indices, const test_value *values) {
    test_kernel k = compile_body(params, body);
    bool has_run = run_kernel(&k, indices, values);
    discard(&k);
    return has_run;
}

static inline uint64_t next_random(uint64_t *state) {
    uint64_t mixed = (*state += 0x9E3779B97F4A7C15);
    mixed = (mixed ^ (mixed >> 30)) * 0xBF58476D1CE4E5B9;
    mixed = (mixed ^ (mixed >> 27)) * 0x94D049BB133111EB;
    return mixed ^ (mixed >> 31);
}

// Devices' properties come from the environment: env gyre.simulator.vectorBits=512 ...
static inline const char *from_environment(const char *name) {
    return getenv(name);
}

static inline bool choose_device(void) {
    device_settings_use(from_environment);
    static const device_backend *const backends[] = {&cpu_backend,       &cuda_backend,   &aarch64_backend,
                                                     &riscv64_backend,   &opencl_backend, &spirv_backend,
                                                     &level_zero_backend};
    const char *chosen = getenv("GYRE_TEST_BACKEND"), *name = chosen ? chosen : "cpu";
    if (!strcmp(name, "ptx")) {
        tested = cuda_offline_device(&(error){0});
        return tested && ptxas_takes(NULL);
    }
    for (size_t i = 0; i < COUNT_OF(backends); i++)
        if (!strcmp(name, backends[i]->name) && backends[i]->discover(&tested, 1, &failure) &&
            tested->methods->open(tested, &failure))
            queue = tested->methods->create_queue(tested, &failure);
    if (!queue) (void)fprintf(stderr, "no %s device: %s\n", name, failure.message);
    return queue != NULL;
}
