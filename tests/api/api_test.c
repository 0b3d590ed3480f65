// The C API, through gyre.h alone.
#include <gyre.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

enum { COUNT = 1031, THREADS = 4 };

static _Thread_local gyre_error problem;

#define ARGUMENTS(...) (gyre_argument[]){__VA_ARGS__}, sizeof((gyre_argument[]){__VA_ARGS__}) / sizeof(gyre_argument)
#define BUFFER(type, array) ((gyre_buffer){GYRE_##type, array, sizeof(array) / sizeof(*(array))})
#define ARRAY(type, array) gyre_array(BUFFER(type, array))

static void succeeds(bool is_done) {
    if (!is_done) fail_msg("%s", problem.message);
}

static void fails(bool is_done, gyre_status status, const char *words) {
    if (is_done) fail_msg("Expected a failure with \"%s\"", words);
    if (problem.status != status || !strstr(problem.message, words))
        fail_msg("Expected %d with \"%s\", got %d: %s", status, words, problem.status, problem.message);
}

static const gyre_kernel *kernel(const char *method) {
    return gyre_kernel_load(CLASSES, "ApiKernels", method, &problem);
}

static gyre_plan *new_plan(void) {
    gyre_plan *plan = gyre_plan_create(NULL, &problem);
    succeeds(plan && gyre_plan_add_graph(plan, "graph", &problem));
    return plan;
}

// Adds a task whose buffers all go both ways.
static bool add(gyre_plan *plan, const char *method, const gyre_argument *arguments, size_t count,
                const gyre_grid *grid) {
    bool is_added = gyre_plan_add_task(plan, "task", kernel(method), arguments, count, grid, &problem);
    for (size_t i = 0; is_added && i < count; i++)
        if (arguments[i].kind == GYRE_ARGUMENT_BUFFER)
            is_added = gyre_plan_add_transfer(plan, arguments[i].buffer, GYRE_SEND_ALWAYS, &problem) &&
                       gyre_plan_add_transfer(plan, arguments[i].buffer, GYRE_FETCH, &problem);
    return is_added;
}

static bool run_on_grid(const gyre_grid *grid, const char *method, const gyre_argument *arguments, size_t count) {
    gyre_plan *plan = new_plan();
    bool has_run = add(plan, method, arguments, count, grid) && gyre_plan_execute(plan, NULL, &problem);
    gyre_plan_destroy(plan);
    return has_run;
}

#define run(method, ...) run_on_grid(NULL, method, ARGUMENTS(__VA_ARGS__))
#define TEST(name) static void name(void **state __attribute__((unused)))

TEST(lists_and_finds_devices) {
    gyre_device *devices[64], *cpu = gyre_device_find(" CPU ", &problem);
    succeeds(cpu);
    assert_string_equal(gyre_device_backend(cpu), "cpu");
    size_t count = gyre_device_list(devices, 64, &problem), matches = 0;
    assert_int_equal(gyre_device_list(NULL, 0, &problem), count);
    for (size_t i = 0; i < count && i < 64; i++) matches += devices[i] == cpu;
    assert_int_equal(matches, 1);
    fails(gyre_device_find("0:99", &problem), GYRE_ERROR_NO_DEVICE, "0:99");
    assert_ptr_equal(gyre_device_find("\r\n", &problem), gyre_device_find(NULL, &problem));
    assert_null(gyre_device_find("abacus", NULL));
}

TEST(works_on_memory_of_any_alignment_and_touches_nothing_else) {
    for (int start = 1; start < 18; start += 4) {
        float room[COUNT + 32];
        for (int i = 0; i < COUNT + 32; i++) room[i] = (float)i;
        gyre_argument part = gyre_array((gyre_buffer){GYRE_FLOAT, room + start, COUNT});
        succeeds(run("scale([FF)V", part, gyre_integer(3)) && run("add", part, part, part));
        for (int i = 0; i < COUNT + 32; i++)
            assert_true(room[i] == (float)(i >= start && i < start + COUNT ? 6 * i : i));
    }
    succeeds(run("scale([FF)V", gyre_array((gyre_buffer){GYRE_FLOAT, NULL, 0}), gyre_real(2)));
}

TEST(passes_every_kind_of_scalar) {
    double out[8], expected[] = {1, -128, 65535, -300, -70000, -0x1p40, 0.1F, 0.1};
    succeeds(run("scalars", gyre_integer(true), gyre_integer(-128), gyre_integer(65535), gyre_integer(-300),
                 gyre_integer(-70000), gyre_integer(-(1LL << 40)), gyre_real(0.1), gyre_real(0.1), ARRAY(DOUBLE, out)));
    assert_memory_equal(out, expected, sizeof out);
}

TEST(compiles_the_jdks_and_gyres_own_classes) {
    int32_t values[COUNT];
    succeeds(run("library", ARRAY(INT, values)));
    for (int i = 0; i < COUNT; i++) assert_int_equal(values[i], (7 - i % 7) % 7 + __builtin_popcount(i) + i + 4);
}

TEST(runs_work_groups) {
    int32_t values[96];
    for (int i = 0; i < 96; i++) values[i] = i;
    succeeds(run_on_grid(&(gyre_grid){1, {96}, {32}}, "reverseGroups", ARGUMENTS(ARRAY(INT, values))));
    for (int i = 0; i < 96; i++) assert_int_equal(values[i], i ^ 31);
    fails(run("reverseGroups", ARRAY(INT, values)), GYRE_ERROR_ARGUMENT, "needs a grid");
    fails(run_on_grid(&(gyre_grid){4, {96}, {0}}, "reverseGroups", ARGUMENTS(ARRAY(INT, values))), GYRE_ERROR_ARGUMENT,
          "1 to 3 dimensions");
}

TEST(keeps_data_on_the_device_between_graphs) {
    int32_t values[] = {1, 2, 3};
    gyre_buffer buffer = BUFFER(INT, values);
    const gyre_kernel *scale = kernel("scale([II)V");
    gyre_plan *plan = new_plan();
    succeeds(gyre_plan_add_transfer(plan, buffer, GYRE_SEND_ONCE, &problem) &&
             gyre_plan_add_task(plan, "scale", scale, ARGUMENTS(gyre_array(buffer), gyre_integer(2)), NULL, &problem) &&
             gyre_plan_add_transfer(plan, buffer, GYRE_KEEP, &problem) &&
             gyre_plan_add_graph(plan, "later", &problem) &&
             gyre_plan_add_transfer(plan, buffer, GYRE_CONSUME, &problem) &&
             gyre_plan_add_task(plan, "scale", scale, ARGUMENTS(gyre_array(buffer), gyre_integer(5)), NULL, &problem));
    succeeds(gyre_plan_execute(plan, NULL, &problem) && gyre_plan_execute(plan, "later", &problem));
    assert_int_equal(values[2], 3);
    succeeds(gyre_plan_fetch(plan, buffer, &problem));
    assert_int_equal(values[2], 150);
    fails(gyre_plan_execute(plan, "never", &problem), GYRE_ERROR_ARGUMENT, "no graph \"never\"");
    fails(gyre_plan_add_graph(plan, "late", &problem), GYRE_ERROR_ARGUMENT, "has run");
    gyre_plan_destroy(plan);
}

TEST(returns_a_kernels_exception_and_can_run_again) {
    int32_t indices[] = {0, 9, 1}, values[] = {10, 20}, out[3];
    gyre_plan *plan = new_plan();
    succeeds(add(plan, "gather", ARGUMENTS(ARRAY(INT, indices), ARRAY(INT, values), ARRAY(INT, out)), NULL));
    fails(gyre_plan_execute(plan, NULL, &problem), GYRE_ERROR_EXCEPTION,
          "java.lang.ArrayIndexOutOfBoundsException: Index 9 out of bounds for length 2\n"
          "\tat ApiKernels.gather(ApiKernels.java:69)");
    indices[1] = 1;
    succeeds(gyre_plan_execute(plan, NULL, &problem));
    assert_int_equal(out[1], 20);
    gyre_plan_destroy(plan);
}

TEST(refuses_what_needs_a_jvm) {
    float values[1] = {0};
    fails(run("usesInitialiser", ARRAY(FLOAT, values)), GYRE_ERROR_REFUSED, "static field `COMPUTED`");
    fails(run("prints", ARRAY(FLOAT, values)), GYRE_ERROR_REFUSED, "ApiKernels.java");
}

TEST(says_what_cannot_be_loaded) {
    fails(kernel("scale"), GYRE_ERROR_ARGUMENT, "scale([II)V");
    fails(kernel("absent"), GYRE_ERROR_ARGUMENT, "no static void method \"absent\"");
    fails(kernel(NULL), GYRE_ERROR_ARGUMENT, "is NULL");
    fails(gyre_kernel_load(CLASSES, "a.Absent", "f", &problem), GYRE_ERROR_ARGUMENT, "no a/Absent.class");
    fails(gyre_kernel_load(CLASSES, "[", "f", &problem), GYRE_ERROR_ARGUMENT, "[");
    fails(gyre_kernel_load(CLASSES "/absent.jar", "A", "f", &problem), GYRE_ERROR_ARGUMENT, "absent.jar");
    fails(gyre_kernel_load(SOURCES "/api_test.c", "A", "f", &problem), GYRE_ERROR_ARGUMENT, "as a jar");
    fails(gyre_kernel_load(CLASSES "/..", "api.ApiKernels", "add", &problem), GYRE_ERROR_ARGUMENT, "holds the class");
}

TEST(reads_jars_and_wildcards) {
    const char *example = "uk.ac.manchester.tornado.examples.arrays.ArrayAddInt";
    succeeds(gyre_kernel_load(CLASSES ":" LIBRARIES "/gyre-examples.jar", example, "add", &problem));
    succeeds(gyre_kernel_load(LIBRARIES "/*", example, "add", &problem));
    assert_ptr_equal(kernel("add"), gyre_kernel_load(CLASSES "/.", "ApiKernels", "add", &problem));
}

TEST(refuses_arguments_that_do_not_fit) {
    float floats[8] = {0};
    int32_t ints[8] = {0};
    gyre_argument all = ARRAY(FLOAT, floats), two = gyre_integer(2);
    fails(run("scale([FF)V", all), GYRE_ERROR_ARGUMENT, "takes 2 arguments, not 1");
    fails(run("scale([FF)V", ARRAY(INT, ints), two), GYRE_ERROR_ARGUMENT, "buffer of ints, which does not fit");
    fails(run("scale([FF)V", two, two), GYRE_ERROR_ARGUMENT, "its type, float[]");
    fails(run("scale([II)V", ARRAY(INT, ints), gyre_real(2)), GYRE_ERROR_ARGUMENT, "Argument 2 of scale");
    fails(run("scale([II)V", ARRAY(INT, ints), gyre_integer(1LL << 31)), GYRE_ERROR_ARGUMENT, "2147483648");
    fails(run("mixed", all, all), GYRE_ERROR_ARGUMENT, "one buffer as");
    const struct {
        gyre_buffer buffer;
        const char *words;
    } faults[] = {
        {{GYRE_FLOAT, floats + 1, 4}, "overlaps"},      {{GYRE_FLOAT, NULL, 4}, "NULL"},
        {{GYRE_FLOAT, (char *)ints + 1, 4}, "aligned"}, {{GYRE_FLOAT, ints, (size_t)1 << 31}, "at most"},
        {{(gyre_type)99, ints, 4}, "no gyre_type"},
    };
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++)
        fails(run("add", all, all, gyre_array(faults[i].buffer)), GYRE_ERROR_ARGUMENT, faults[i].words);
}

TEST(is_unchanged_by_a_refused_call) {
    float values[] = {1, 2, 3, 4};
    gyre_plan *plan = gyre_plan_create(gyre_device_find("cpu", &problem), &problem);
    fails(gyre_plan_execute(plan, NULL, &problem), GYRE_ERROR_ARGUMENT, "has no graph");
    succeeds(gyre_plan_add_graph(plan, "graph", &problem));
    fails(gyre_plan_add_graph(plan, "graph", &problem), GYRE_ERROR_ARGUMENT, "already a graph");
    gyre_argument half = gyre_array((gyre_buffer){GYRE_FLOAT, values, 2});
    fails(add(plan, "scale([FF)V", ARGUMENTS(half, half), NULL), GYRE_ERROR_ARGUMENT, "Argument 2");
    fails(add(plan, "scale([FF)V", ARGUMENTS(half, gyre_real(2)), &(gyre_grid){1, {-5}, {0}}), GYRE_ERROR_ARGUMENT,
          "not -5");
    succeeds(add(plan, "scale([FF)V", ARGUMENTS(ARRAY(FLOAT, values), gyre_real(2)), NULL));
    succeeds(gyre_plan_execute(plan, NULL, &problem));
    assert_true(values[3] == 8);
    gyre_plan_destroy(plan);
    fails(gyre_plan_execute(NULL, NULL, &problem), GYRE_ERROR_ARGUMENT, "The plan is NULL");
}

TEST(reads_options_as_a_plan_is_created) {
    succeeds(gyre_set_option("gyre.math", "roughly", &problem));
    fails(gyre_plan_create(NULL, &problem), GYRE_ERROR_ARGUMENT, "roughly");
    succeeds(gyre_set_option("gyre.math", NULL, &problem));
    gyre_plan_destroy(new_plan());
}

static void *scale_often(void *data) {
    gyre_argument values = gyre_array((gyre_buffer){GYRE_INT, data, COUNT});
    for (int i = 0; i < 10; i++)
        if (!run("scale([II)V", values, gyre_integer(2))) break;
    return NULL;
}

TEST(runs_plans_on_many_threads) {
    static int32_t values[THREADS][COUNT];
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        values[i][COUNT - 1] = i + 1;
        assert_int_equal(pthread_create(&threads[i], NULL, scale_often, values[i]), 0);
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        assert_int_equal(values[i][COUNT - 1], (i + 1) << 10);
    }
}

TEST(verifies_without_a_jvm) {
    int32_t values[] = {1, 2, 3};
    succeeds(gyre_set_option("gyre.verify", "true", &problem));
    bool has_run = run("scale([II)V", ARRAY(INT, values), gyre_integer(5));
    succeeds(gyre_set_option("gyre.verify", NULL, &problem) && has_run);
    assert_int_equal(values[2], 15);
}

int main(void) {
    gyre_set_option("gyre.validate", "true", NULL);
    gyre_set_option("gyre.cache", "false", NULL);
    gyre_set_option("gyre.cache.dir", CLASSES "/cache", NULL);
    gyre_set_option("gyre.device", getenv("GYRE_TEST_BACKEND") ? getenv("GYRE_TEST_BACKEND") : "cpu", NULL);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(runs_plans_on_many_threads),
        cmocka_unit_test(lists_and_finds_devices),
        cmocka_unit_test(verifies_without_a_jvm),
        cmocka_unit_test(works_on_memory_of_any_alignment_and_touches_nothing_else),
        cmocka_unit_test(passes_every_kind_of_scalar),
        cmocka_unit_test(compiles_the_jdks_and_gyres_own_classes),
        cmocka_unit_test(runs_work_groups),
        cmocka_unit_test(keeps_data_on_the_device_between_graphs),
        cmocka_unit_test(returns_a_kernels_exception_and_can_run_again),
        cmocka_unit_test(refuses_what_needs_a_jvm),
        cmocka_unit_test(says_what_cannot_be_loaded),
        cmocka_unit_test(reads_jars_and_wildcards),
        cmocka_unit_test(refuses_arguments_that_do_not_fit),
        cmocka_unit_test(is_unchanged_by_a_refused_call),
        cmocka_unit_test(reads_options_as_a_plan_is_created),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
