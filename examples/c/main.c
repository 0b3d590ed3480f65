// Runs two kernels that were written in Java on this program's own arrays, with no JVM.
#include <gyre.h>
#include <stdio.h>

enum { COUNT = 1 << 20 };

static float x[COUNT], y[COUNT];
static double total;

static bool run(gyre_plan *plan, const char *class_path, gyre_error *problem) {
    const gyre_kernel *saxpy = gyre_kernel_load(class_path, "Kernels", "saxpy", problem);
    const gyre_kernel *sum = saxpy ? gyre_kernel_load(class_path, "Kernels", "sum", problem) : NULL;
    gyre_buffer xs = {GYRE_FLOAT, x, COUNT}, ys = {GYRE_FLOAT, y, COUNT}, result = {GYRE_DOUBLE, &total, 1};
    gyre_argument saxpy_arguments[] = {gyre_real(2), gyre_array(xs), gyre_array(ys)};
    gyre_argument sum_arguments[] = {gyre_array(ys), gyre_array(result)};

    return sum && gyre_plan_add_graph(plan, "example", problem) &&
           gyre_plan_add_transfer(plan, xs, GYRE_SEND_ONCE, problem) &&
           gyre_plan_add_transfer(plan, ys, GYRE_SEND_ONCE, problem) &&
           gyre_plan_add_task(plan, "saxpy", saxpy, saxpy_arguments, 3, NULL, problem) &&
           gyre_plan_add_task(plan, "sum", sum, sum_arguments, 2, NULL, problem) &&
           gyre_plan_add_transfer(plan, result, GYRE_FETCH, problem) && gyre_plan_execute(plan, NULL, problem);
}

int main(int count, char **arguments) {
    if (count != 2) {
        fprintf(stderr, "Usage: %s CLASS_PATH\n", arguments[0]);
        return 2;
    }
    double expected = 0;
    for (int i = 0; i < COUNT; i++) {
        x[i] = (float)i;
        y[i] = 1;
        expected += 2 * x[i] + y[i];
    }

    gyre_error problem;
    gyre_device *device = gyre_device_find(NULL, &problem);
    gyre_plan *plan = device ? gyre_plan_create(device, &problem) : NULL;
    bool has_run = plan && run(plan, arguments[1], &problem);
    gyre_plan_destroy(plan);
    if (!has_run) {
        fprintf(stderr, "%s\n", problem.message);
        return 1;
    }
    printf("The sum on %s is %.0f: %s\n", gyre_device_name(device), total, total == expected ? "correct" : "wrong");
    return total != expected;
}
