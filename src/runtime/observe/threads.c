#include "runtime/observe/threads.h"

#include <inttypes.h>

#include "runtime/catalog.h"
#include "runtime/counts.h"
#include "runtime/heap.h"

typedef struct {
    uint32_t dimensions;
    uint64_t global[3], local[3];
} extent;

// The counts of the first nest of parallel loops, innermost first.
static extent loop_extent(arena *memory, const translation *code) {
    extent found = {0};
    const ir_region *around = code->function->body;
    ir_nodes all = ir_all_nodes(memory, around);
    ir_each_node (node, all) {
        ir_nodes indices = parallel_indices(node);
        if (!indices.count || !ir_is_inside(node, around)) continue;
        ir_each_node (index, indices) {
            uint64_t value = 0;
            if (found.dimensions == 3 || !evaluate_trips(code, index, &value)) return found;
            memmove(found.global + 1, found.global, 2 * sizeof value);
            found.global[0] = value;
            found.dimensions++;
        }
        around = node->regions[0];
    }
    return found;
}

static extent task_extent(arena *memory, const thread_report *self) {
    const task_grid *grid = self->grid;
    const device_launch *widest = self->widest;
    bool follows_grid = grid->is_given && self->code->takes_context;
    extent size = loop_extent(memory, self->code);
    bool is_known = size.dimensions;
    if (follows_grid) size.dimensions = self->grid_dimensions;
    if (size.dimensions < 1 || size.dimensions > 3) size.dimensions = 1;
    for (uint32_t axis = 0; axis < 3; axis++) {
        size.local[axis] = follows_grid ? grid->local[axis] : widest->units ? 1 : widest->group_size[axis];
        if (follows_grid)
            size.global[axis] = grid->global[axis];
        else if (!is_known)
            size.global[axis] = widest->units + (uint64_t)widest->groups[axis] * widest->group_size[axis];
    }
    if (follows_grid || !widest->units) return size;
    // A CPU's groups are its units of work, each a run of iterations.
    uint64_t units = widest->units;
    for (uint32_t axis = size.dimensions; axis-- > 0 && size.global[axis];) {
        uint64_t parts = units < size.global[axis] ? units : size.global[axis];
        size.local[axis] = (size.global[axis] + parts - 1) / parts;
        units = (units + parts - 1) / parts;
    }
    return size;
}

static void add_sides(text *out, const char *label, const uint64_t *sides, uint32_t count) {
    text_add(out, "\t%-18s: [", label);
    for (uint32_t axis = 0; axis < count; axis++) text_add(out, "%s%" PRIu64, axis ? ", " : "", sides[axis]);
    text_add(out, "]\n");
}

typedef struct {
    const runtime_host *host;
    const thread_report *task;
} printing;

static void print_threads(arena *memory, void *data) {
    const printing *job = data;
    const thread_report *self = job->task;
    extent size = task_extent(memory, self);
    uint64_t groups[3];
    for (int axis = 0; axis < 3; axis++) groups[axis] = (size.global[axis] + size.local[axis] - 1) / size.local[axis];
    text out = {.memory = memory};
    text_add(&out, "Task info: %s\n\t%-18s: %s\n\t%-18s: %s %s (available)\n\t%-18s: %u\n", self->name, "Backend",
             backend_label(self->device), "Device", self->device->name, device_type_name(self->device), "Dims",
             size.dimensions);
    add_sides(&out, "Global work offset", (uint64_t[3]){0}, size.dimensions);
    add_sides(&out, "Global work size", size.global, size.dimensions);
    add_sides(&out, "Local work size", size.local, 3);
    add_sides(&out, "Number of workgroups", groups, size.dimensions);
    text_add(&out, "\n");
    job->host->print(text_string(&out));
}

bool report_threads(const runtime_host *host, const thread_report *task, error *failure) {
    return with_arena(print_threads, &(printing){host, task}, failure);
}
