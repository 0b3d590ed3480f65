// One launch: its arguments, and the heap arrays among them, which are pinned a slice at a time.
#include <inttypes.h>

#include "devices/platform.h"
#include "runtime/plan/plan_state.h"

enum { NANOSECONDS_BETWEEN_INTERRUPT_CHECKS = 5000000 };

typedef struct {
    plan *plan;
    pinning *arrays;
    uint32_t count, begun;
} slicer;

// An execution that is over before the first check is due does not notice an interrupt.
bool plan_check_interrupt(plan *self, error *failure) {
    uint64_t now = platform_nanoseconds(), due = self->next_interrupt_check;
    if (now < due) return true;
    self->next_interrupt_check = now + NANOSECONDS_BETWEEN_INTERRUPT_CHECKS;
    return !due || !self->host->is_interrupted() ||
           error_set(failure, ERROR_INTERRUPTED, "The execution was interrupted");
}

static void end_slice(void *data) {
    slicer *self = data;
    while (self->begun) {
        const pinning *each = &self->arrays[--self->begun];
        if (!each->twin) self->plan->host->unpin(each->array->object, each->elements, each->is_written);
    }
}

static bool begin_slice(void *data, error *failure) {
    slicer *self = data;
    if (!plan_check_interrupt(self->plan, failure)) return false;
    for (; self->begun < self->count; self->begun++) {
        pinning *each = &self->arrays[self->begun];
        each->elements = each->twin ? each->twin->elements : self->plan->host->pin(each->array->object, failure);
        if (!each->elements) {
            end_slice(self);
            return false;
        }
        each->argument->pointer.offset = (uintptr_t)each->elements;
    }
    return true;
}

// A host may pin by copying, so an array that is two arguments is pinned once.
static void add_pinning(slicer *self, pinning added) {
    for (pinning *each = self->arrays; !added.twin && each < self->arrays + self->count; each++) {
        if (each->array != added.array) continue;
        each->is_written |= added.is_written;
        added.twin = each;
    }
    self->arrays[self->count++] = added;
}

static bool pass_arguments(task *self, ir_nodes captures, const uint64_t *values, slicer *slices, error *failure) {
    compiled_task *compiled = &self->compiled;
    bool is_checked = false;
    for (uint32_t i = 0; i < captures.count; i++) {
        device_argument *argument = &compiled->arguments[i];
        if (captures.at[i]->type != IR_PTR) {
            *argument = (device_argument){.bits = values[i]};
            continue;
        }
        place *source = &compiled->places[values[i]];
        is_checked |= captures.at[i]->op == IR_STATUS;
        *argument = (device_argument){.pointer = source->pointer};
        if (!source->unpinned) continue;
        bool is_written = compiled->translation->bindings[values[i]].is_written;
        add_pinning(slices, (pinning){source->unpinned, argument, .is_written = is_written});
    }
    // Launches that share a failure record must all run before it says which iteration failed first.
    return is_checked || lane_check(self->lane, failure);
}

static uint64_t work_items(const device_launch *launch) {
    uint64_t items = 1;
    for (int axis = 0; axis < 3; axis++) items *= (uint64_t)launch->groups[axis] * launch->group_size[axis];
    return launch->units + items;
}

device_kernel *task_kernel(task *self, uint32_t launch, error *failure) {
    plan *owner = self->graph->plan;
    launch_history *history = &self->compiled.history[launch];
    if ((owner->settings.prints_kernels || owner->settings.prints_assembly) && !history->is_printed) {
        history->is_printed = true;
        if (!report_kernel(self, launch, failure)) return NULL;
    }
    device_kernel *kernel = self->compiled.program->kernels[launch];
    if (kernel) return kernel;
    uint64_t start = platform_nanoseconds();
    kernel = program_kernel(self->compiled.program, launch, plan_disk(owner), &self->counters, failure);
    return kernel && plan_trace(owner, "generate", self->name, self->device, start, 0, failure) ? kernel : NULL;
}

bool task_launch(task *self, uint32_t launch, const uint64_t *values, error *failure) {
    plan *owner = self->graph->plan;
    compiled_task *compiled = &self->compiled;
    const host_launch *code = &compiled->program->code.launches.at[launch];
    slicer slices = {.plan = owner, .arrays = compiled->pinnings};
    device_launch request = {.kernel = task_kernel(self, launch, failure),
                             .arguments = compiled->arguments,
                             .slicing = &(device_slicing){begin_slice, end_slice, &slices},
                             .unit_seconds = &compiled->history[launch].unit_seconds};
    if (!request.kernel || !pass_arguments(self, code->captures, values + code->node->args.count, &slices, failure))
        return false;
    if (code->node->op == IR_LAUNCH_RANGE) request.units = values[0];
    if (code->node->op == IR_LAUNCH_RANGE && code->node->args.count > 1) request.longest_range = values[1];
    for (int axis = 0; code->node->op == IR_LAUNCH_GRID && axis < 3; axis++) {
        request.groups[axis] = (uint32_t)values[axis];
        request.group_size[axis] = (uint32_t)values[3 + axis];
    }
    if (owner->settings.prints_threads && (!self->launches || work_items(&request) > work_items(&self->widest)))
        self->widest = request;
    if (plan_logs(owner))
        plan_log(owner, "LAUNCH task %s, kernel %u (%s), %" PRIu64 " %s on %s", self->name, launch,
                 code->node->text ? code->node->text : "unnamed", work_items(&request),
                 request.units ? "units" : "work-items", self->device->name);
    self->launches++;
    uint64_t start = owner->is_timing ? platform_nanoseconds() : 0;
    return lane_launch(self->lane, &request, failure) &&
           plan_trace(owner, "launch", self->name, self->device, start, 0, failure);
}
