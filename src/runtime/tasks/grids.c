// Fits the user's grid to the task's device. Only a task that takes a KernelContext has any use for one.
#include <inttypes.h>

#include "runtime/plan/plan_state.h"

enum { PREFERRED_GROUP = 256, PREFERRED_ROW = 32 };

static const char too_large[] = "is too large for the device";

static uint32_t largest_divisor(uint32_t number, uint32_t most) {
    uint32_t divisor = most < number ? most : number;
    while (divisor > 1 && number % divisor) divisor--;
    return divisor ? divisor : 1;
}

static uint32_t smaller(uint32_t a, uint32_t b) {
    return a < b ? a : b;
}

// Wide in x, where neighbours touch neighbouring memory, but with some height if the grid has any.
static void choose_local(task_grid *grid, const ir_target *target) {
    uint32_t most = smaller(PREFERRED_GROUP, target->max_group_size), room = most;
    for (int axis = 0; axis < 3; axis++) {
        uint32_t side = smaller(axis ? room : smaller(room, PREFERRED_ROW), target->max_group_sides[axis]);
        grid->local[axis] = largest_divisor(grid->global[axis], side);
        room /= grid->local[axis];
    }
    uint32_t width = smaller(most / (grid->local[1] * grid->local[2]), target->max_group_sides[0]);
    grid->local[0] = largest_divisor(grid->global[0], width);
}

static bool has_local(const user_grid *grid) {
    return grid->local[0] || grid->local[1] || grid->local[2];
}

// A side that the grid does not have may be given as 0.
static int64_t side(const user_grid *grid, const int64_t *sides, int axis) {
    return axis >= grid->dimensions && sides[axis] == 0 ? 1 : sides[axis];
}

static const char *fault_in_local(const user_grid *grid, const ir_target *target) {
    int64_t items = 1;
    for (int axis = 0; axis < 3; axis++) {
        int64_t local = side(grid, grid->local, axis);
        if (local < 1) return "is not positive";
        if (local > target->max_group_sides[axis]) return too_large;
        items *= local;
        if (items > target->max_group_size) return too_large;
        if (side(grid, grid->global, axis) % local) return "does not divide the global size";
    }
    return NULL;
}

static bool read_sides(const task *self, const char *suffix, int64_t *sides, int64_t *dimensions, error *failure) {
    char room[PROPERTY_SIZE];
    const char *value = read_property(self->graph->plan->host, self->name, suffix, room);
    if (!value) return true;
    *dimensions = parse_numbers(value, ',', sides, 3);
    for (int64_t axis = *dimensions; axis < 3; axis++) sides[axis] = 1;
    return *dimensions || error_set(failure, ERROR_ARGUMENT,
                                    "%s%s must be one to three numbers with commas between, "
                                    "not \"%s\"",
                                    self->name, suffix, value);
}

bool task_fit_grid(task *self, error *failure) {
    user_grid *given = &self->grid;
    int64_t unused = 0;
    if (!given->dimensions &&
        (!read_sides(self, ".global.workgroup.size", given->global, &given->dimensions, failure) ||
         !read_sides(self, ".local.workgroup.size", given->local, &unused, failure)))
        return false;
    self->is_grid_checked = false;
    task_grid grid = {.is_given = given->dimensions != 0};
    bool keeps_local = has_local(given) && !fault_in_local(given, &self->device->target);
    for (int axis = 0; grid.is_given && axis < 3; axis++) {
        int64_t global = side(given, given->global, axis);
        if (global < 0 || global > INT32_MAX)
            return error_set(failure, ERROR_ARGUMENT, "The grid of %s has a side of %" PRId64 ": the range is 0 to %d",
                             self->name, global, INT32_MAX);
        grid.global[axis] = (uint32_t)global;
        if (keeps_local) grid.local[axis] = (uint32_t)side(given, given->local, axis);
    }
    if (grid.is_given && !keeps_local) choose_local(&grid, &self->device->target);
    self->request.grid = grid;
    return true;
}

// Such a task would give other results in smaller groups.
static bool works_together(const ir_function *function) {
    ir_each_node (node, function->body->nodes)
        if (ir_traits_within(node) & IR_OP_GROUPED) return true;
    return false;
}

bool task_check_grid(task *self, error *failure) {
    const user_grid *given = &self->grid;
    if (given->dimensions && self->compiled.translation->takes_context) {
        if (given->offset[0] || given->offset[1] || given->offset[2])
            return error_set(failure, ERROR_ARGUMENT,
                             "The grid of %s has a global offset: pass the offset as an argument instead", self->name);
        const char *fault = has_local(given) ? fault_in_local(given, &self->device->target) : NULL;
        const uint32_t *chosen = self->request.grid.local;
        const ir_target *limits = &self->device->target;
        if (fault == too_large && works_together(self->compiled.translation->function))
            return error_set(failure, ERROR_ARGUMENT,
                             "The local size [%" PRId64 ", %" PRId64 ", %" PRId64 "] of %s is past the limit of %s: a "
                             "work-group has at most %u work-items, and sides of at most [%u, %u, %u]",
                             given->local[0], given->local[1], given->local[2], self->name, self->device->name,
                             limits->max_group_size, limits->max_group_sides[0], limits->max_group_sides[1],
                             limits->max_group_sides[2]);
        if (fault)
            plan_warn(self->graph->plan,
                      "the local size [%" PRId64 ", %" PRId64 ", %" PRId64 "] of %s %s, so [%u, %u, %u] is used",
                      given->local[0], given->local[1], given->local[2], self->name, fault, chosen[0], chosen[1],
                      chosen[2]);
    }
    self->is_grid_checked = true;
    return true;
}
