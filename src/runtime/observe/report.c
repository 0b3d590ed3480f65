// What a plan prints on request: its steps, its kernels and their sizes.
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "devices/platform.h"
#include "ir/clone.h"
#include "ir/fold.h"
#include "passes/pipeline.h"
#include "runtime/plan/plan_state.h"

static bool write_file(const char *path, const char *mode, const char *content, error *failure) {
    FILE *file = fopen(path, mode);
    bool is_written = file && fputs(content, file) >= 0;
    if (file && fclose(file) != 0) is_written = false;
    return is_written || error_set(failure, ERROR_ARGUMENT, "Cannot write %s: %s", path, strerror(errno));
}

bool plan_output(plan *self, const char *path, const char *content, error *failure) {
    if (path) return write_file(path, "ae", content, failure);
    self->host->print(content);
    return true;
}

static void dump_step(plan *self, const char *line) {
    error failure;
    char **folder = &self->settings.steps_folder;
    mkdir(*folder, S_IRWXU | S_IRWXG | S_IRWXO);
    char *path = heap_format(&failure, "%s/tornadovm_bytecodes.log", *folder);
    if (!path || !write_file(path, "ae", line, &failure)) {
        warn_once(self->host, failure.message, NULL, "%s", failure.message);
        memory_free(*folder);
        *folder = NULL;
    }
    memory_free(path);
}

// A line that cannot be put together is lost, rather than the execution.
void plan_log(plan *self, const char *format, ...) {
    error unused;
    va_list arguments;
    va_start(arguments, format);
    char *step = heap_format_list(&unused, format, arguments);
    va_end(arguments);
    char *line = step ? heap_format(&unused, "bc: %s\n", step) : NULL;
    memory_free(step);
    if (line && self->settings.prints_steps) self->host->print(line);
    if (line && self->settings.steps_folder) dump_step(self, line);
    memory_free(line);
}

bool plan_trace(plan *self, const char *category, const char *name, const device *target, uint64_t start,
                uint64_t bytes, error *failure) {
    if (!self->settings.trace_file) return true;
    trace_span span = {category, name, target ? target->name : NULL, start, platform_nanoseconds(), bytes};
    return trace_add(&self->runtime->trace, &span, failure);
}

static void warn_of_remarks(arena *memory, void *data) {
    task *self = data;
    vec_each (remark, &self->compiled.program->function->remarks)
        if (remark->is_warning)
            warn_once(self->graph->plan->host, remark->message, remark->site, "in the task %s, %s%s", self->name,
                      remark->message, ir_site_trace(memory, remark->site));
}

bool report_warnings(task *self, error *failure) {
    return with_arena(warn_of_remarks, self, failure);
}

typedef struct {
    task *task;
    const ir_node *launch;
} kernel_report;

static const char *spell(arena *memory, device *target, const ir_node *launch, device_code_form form) {
    device_code code = target->methods->generate(target, memory, launch, form);
    return arena_format(memory, "%.*s\n", (int)code.size, (const char *)code.bytes);
}

static void output(arena *memory, plan *self, const char *path, const char *content) {
    error failure;
    if (!plan_output(self, path, content, &failure)) arena_fail(memory, failure.kind, "%s", failure.message);
}

static void print_kernel(arena *memory, void *data) {
    const kernel_report *report = data;
    plan *owner = report->task->graph->plan;
    const settings *options = &owner->settings;
    device *target = report->task->device;
    if (options->prints_kernels)
        output(memory, owner, options->kernel_file, spell(memory, target, report->launch, CODE_READABLE));
    if (options->prints_assembly)
        output(memory, owner, options->kernel_file, spell(memory, target, report->launch, CODE_ASSEMBLY));
}

bool report_kernel(task *self, uint32_t launch, error *failure) {
    return with_arena(print_kernel, &(kernel_report){self, self->compiled.program->code.launches.at[launch].node},
                      failure);
}

static void write_ptx(arena *memory, void *data) {
    const task *self = data;
    const settings *options = &self->graph->plan->settings;
    device *target = cuda_offline_device();
    ir_function *function = ir_clone(memory, self->compiled.translation->function);
    passes_run(function, &target->target, &options->compiler);
    host_code code = host_code_create(function);
    mkdir(options->ptx_folder, S_IRWXU | S_IRWXG | S_IRWXO);
    vec_each (launch, &code.launches) {
        const char *ptx = spell(memory, target, launch->node, CODE_READABLE);
        const char *path =
            arena_format(memory, "%s/%016" PRIx64 ".ptx", options->ptx_folder, key_add_text((cache_key){0}, ptx).low);
        error failure;
        if (!write_file(path, "we", ptx, &failure)) arena_fail(memory, failure.kind, "%s", failure.message);
    }
}

bool report_ptx(task *self, error *failure) {
    return with_arena(write_ptx, self, failure) || failure->kind == ERROR_REFUSED;
}

typedef struct {
    uint32_t dimensions;
    uint64_t global[3], local[3];
} extent;

static bool evaluate(const binding *bindings, const ir_node *node, int depth, uint64_t *value) {
    *value = node->op == IR_PARAM ? bindings[node->imm].bits : node->imm;
    if (node->op == IR_PARAM || node->op == IR_CONST) return node->type != IR_PTR;
    uint64_t arguments[3] = {0};
    if (!ir_has_trait(node, IR_OP_PURE) || !node->args.count || node->args.count > 3 || !depth) return false;
    for (uint32_t i = 0; i < node->args.count; i++)
        if (!evaluate(bindings, ir_arg(node, i), depth - 1, &arguments[i])) return false;
    return ir_evaluate(node->op, node->type, ir_arg(node, 0)->type, arguments, value);
}

bool evaluate_count(const translation *code, const ir_node *count, uint64_t *value) {
    return evaluate(code->bindings, count, 12, value);
}

// The counts of the first nest of parallel loops, innermost first.
static extent loop_extent(arena *memory, const translation *code) {
    extent found = {0};
    const ir_region *around = code->function->body;
    ir_nodes all = ir_all_nodes(memory, around);
    ir_each_node (node, all) {
        if (node->op != IR_PARALLEL || !ir_is_inside(node, around)) continue;
        ir_each_node (count, node->args) {
            uint64_t value = 0;
            if (found.dimensions == 3 || !evaluate_count(code, count, &value)) return found;
            memmove(found.global + 1, found.global, 2 * sizeof value);
            found.global[0] = (int64_t)value < 0 ? 0 : value;
            found.dimensions++;
        }
        around = node->regions[0];
    }
    return found;
}

static extent task_extent(arena *memory, const task *self) {
    const task_grid *grid = &self->request.grid;
    const device_launch *widest = &self->widest;
    bool follows_grid = grid->is_given && self->compiled.translation->takes_context;
    extent size = loop_extent(memory, self->compiled.translation);
    bool is_known = size.dimensions;
    if (follows_grid) size.dimensions = (uint32_t)self->grid.dimensions;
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

static void print_threads(arena *memory, void *data) {
    const task *self = data;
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
    output(memory, self->graph->plan, NULL, text_string(&out));
}

bool report_threads(task *self, error *failure) {
    return !self->launches || with_arena(print_threads, self, failure);
}
