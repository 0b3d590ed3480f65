// Each tests/passes/NAME.ir starts with "// passes: a, b" (or "all") and, for a device that runs grids, "// grid".
// Multiplications are fused freely, unless a line says "// default maths".
// NAME.expected holds what they make of it, or the error. GYRE_UPDATE_EXPECTED=1 rewrites those files.
#include <glob.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "canonical_order.h"
#include "frontend/structure.h"
#include "ir/text.h"
#include "ir/validate.h"
#include "passes/pipeline.h"

static const ir_target narrow_cpu = {.has_fma = true,
                                     .has_f64 = true,
                                     .compute_units = 2,
                                     .vector_bytes = 16,
                                     .vector_registers = 16,
                                     .has_cheap_masks = true,
                                     .takes_pauses = true,
                                     .l1_bytes = 32 << 10,
                                     .l2_bytes = 1 << 20,
                                     .last_cache_bytes = 32 << 20,
                                     .max_group_size = 1024,
                                     .max_group_sides = {1024, 1024, 1024},
                                     .shared_bytes = 1 << 20};

static const ir_target gpu = {.runs_grids = true,
                              .has_fma = true,
                              .has_f64 = true,
                              .compute_units = 100,
                              .last_cache_bytes = 32 << 20,
                              .max_group_size = 1024,
                              .max_group_sides = {1024, 1024, 64},
                              .shared_bytes = 48 << 10,
                              .max_groups = {INT32_MAX, 65535, 65535},
                              .has_simd_read = true,
                              .leaving_releases_barrier = true};

typedef struct {
    arena *memory;
    const char *source, *output;
} trial;

static char *read_file(const char *path) {
    char *contents = NULL;
    size_t size = 0;
    FILE *file = fopen(path, "r");
    assert_non_null(file);
    // NOLINTNEXTLINE(clang-analyzer-unix.Stream): a failed assertion does not return
    assert_true(getdelim(&contents, &size, 0, file) > 0);
    assert_int_equal(fclose(file), 0);
    return contents;
}

static void transform(void *data) {
    trial *t = data;
    const char *list = t->source + strlen("// passes:");
    char *names = arena_format(t->memory, "%.*s", (int)strcspn(list, "\n"), list);
    const ir_target *target = strstr(t->source, "// grid\n") ? &gpu : &narrow_cpu;
    ir_options options = {.math = IR_MATH_FUSED, .checks = true, .optimises = true, .validates = true};
    if (strstr(t->source, "// default maths\n")) options.math = IR_MATH_DEFAULT;
    ir_function *function = ir_parse(t->memory, t->source);
    // Until the breaks are gone, a region that has thrown yields nothing.
    if (!strstr(names, "unbreak")) ir_validate(function, "parsing");
    for (char *name; (name = strtok_r(names, ", ", &names));) {
        if (!strcmp(name, "all"))
            passes_run(function, target, &options);
        else if (!strcmp(name, "unbreak"))
            remove_breaks(function);
        else if (!strcmp(name, "counted"))
            find_counted_loops(function);
        else
            assert_true(passes_run_one(name, function, target, &options));
    }
    put_in_canonical_order(function);
    t->output = ir_print(t->memory, function, 0);
    assert_string_equal(ir_print(t->memory, ir_parse(t->memory, t->output), 0), t->output);
}

static void gives_what_is_expected(void **state) {
    const char *path = *state;
    char expected_path[256];
    (void)snprintf(expected_path, sizeof expected_path, "%.*s.expected", (int)(strlen(path) - strlen(".ir")), path);
    error failure;
    char *source = read_file(path);
    trial t = {.memory = arena_create(&failure), .source = source};
    const char *output = arena_try(t.memory, transform, &t, &failure) ? t.output : failure.message;
    if (getenv("GYRE_UPDATE_EXPECTED")) {
        FILE *file = fopen(expected_path, "w");
        assert_true(file && fputs(output, file) >= 0 && fclose(file) == 0);
    }
    char *expected = read_file(expected_path);
    assert_string_equal(output, expected);
    free(expected);
    free(source);
    arena_destroy(t.memory);
}

int main(void) {
    glob_t files;
    if (glob("passes/*.ir", 0, NULL, &files)) return 1;
    struct CMUnitTest *tests = calloc(files.gl_pathc, sizeof *tests);
    for (size_t i = 0; tests && i < files.gl_pathc; i++)
        tests[i] = (struct CMUnitTest){files.gl_pathv[i], gives_what_is_expected, NULL, NULL, files.gl_pathv[i]};
    int failed = !tests || _cmocka_run_group_tests("passes", tests, files.gl_pathc, NULL, NULL);
    free(tests);
    globfree(&files);
    return failed;
}
