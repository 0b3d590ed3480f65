// Kernels that are not Java, through gyre.h alone. It exits with 77 when the machine has no such back end.
//   code_test BACKEND FILE
// It needs no test library, so that it can be carried to a host with a GPU.
#include <gyre.h>
#include <stdio.h>
#include <string.h>

enum { COUNT = 192, SKIPPED = 77 };

static gyre_error problem;
static int32_t out[COUNT];

static bool run(gyre_device *target, const void *bytes, size_t size, size_t count, int64_t local) {
    gyre_code code = {bytes, size, "fill", (gyre_type[]){GYRE_INT, GYRE_INT, GYRE_FLOAT}};
    gyre_buffer buffer = {GYRE_INT, out, COUNT};
    gyre_argument arguments[] = {gyre_array(buffer), gyre_integer(-5), gyre_real(2)};
    memset(out, 0, sizeof out);
    gyre_plan *plan = gyre_plan_create(target, &problem);
    bool has_run =
        plan && gyre_plan_add_graph(plan, "graph", &problem) &&
        gyre_plan_add_code(plan, "fill", &code, arguments, count, &(gyre_grid){1, {COUNT}, {local}}, &problem) &&
        gyre_plan_add_transfer(plan, buffer, GYRE_FETCH, &problem) && gyre_plan_execute(plan, NULL, &problem);
    gyre_plan_destroy(plan);
    return has_run;
}

static bool is_filled(void) {
    for (int i = 0; i < COUNT; i++)
        if (out[i] != 2 * i - 5) return false;
    return true;
}

// Returns the number of failures.
static int check(const char *what, bool holds) {
    printf("%s: %s. %s\n", holds ? "passed" : "FAILED", what, problem.message);
    problem = (gyre_error){0};
    return !holds;
}

static bool is_refused(bool has_run, const char *words) {
    return !has_run && problem.status != GYRE_ERROR_INTERNAL && strstr(problem.message, words);
}

int main(int count, char **arguments) {
    static const char mistaken[] = "kernel void fill() { mistake; }";
    static char code[1 << 16];
    FILE *file = count == 3 ? fopen(arguments[2], "rbe") : NULL;
    if (!file) return check("reading the FILE of `code_test BACKEND FILE`", false);
    size_t size = fread(code, 1, sizeof code, file);
    fclose(file);

    gyre_set_option("gyre.cache", "false", NULL);
    gyre_device *cpu = gyre_device_find("cpu", &problem);
    if (check("the CPU refuses it", is_refused(run(cpu, code, size, 3, 64), "runs no prebuilt kernels"))) return 1;
    gyre_device *target = gyre_device_find(arguments[1], &problem);
    if (!target) return problem.status == GYRE_ERROR_NO_DEVICE ? SKIPPED : check("finding the device", false);

    int failures = check("too few arguments", is_refused(run(target, code, size, 2, 64), ""));
    failures += check("other text", is_refused(run(target, mistaken, strlen(mistaken), 3, 64),
                                               strcmp(arguments[1], "opencl") == 0 ? "mistake" : "is not"));
    failures += check("groups of 64", run(target, code, size, 3, 64) && is_filled());
    failures += check("groups of Gyre's choice", run(target, code, size, 3, 0) && is_filled());
    return failures != 0;
}
