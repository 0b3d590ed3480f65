// One execution of a plan: for each graph, its inputs, its tasks in order, and its outputs.
#include <string.h>

#include "devices/platform.h"
#include "runtime/observe/inspect.h"

// Adds to a counter the time since the last lap, less what other counters took in meanwhile.
typedef struct {
    plan *plan;
    uint64_t last;
} stopwatch;

static uint64_t uncounted_time(const plan *self) {
    uint64_t now = platform_nanoseconds();
    for (int counter = TIME_COMPILER; counter <= TIME_TRANSFER_DISPATCH; counter++) now -= self->meter->of[counter];
    return now;
}

static stopwatch start_watch(plan *self, counters *meter) {
    self->meter = meter;
    return (stopwatch){self, self->is_timing ? uncounted_time(self) : 0};
}

static void lap(stopwatch *watch, profile_counter counter) {
    if (!watch->plan->is_timing) return;
    int64_t passed = (int64_t)(uncounted_time(watch->plan) - watch->last);
    if (passed > 0) watch->plan->meter->of[counter] += (uint64_t)passed;
    watch->last = uncounted_time(watch->plan);
}

static bool send_own_memory(task *self, const binding *bound, place *out, error *failure) {
    if (bound->kind == BINDING_CONSTANT && out->owned) return true;
    plan *owner = self->graph->plan;
    bool is_field = bound->kind == BINDING_FIELD;
    uint64_t bits = is_field ? owner->host->read_field(bound) : 0, bytes = is_field ? sizeof bits : bound->bytes;
    device_memory *memory = out->owned ? out->owned : lane_allocate(self->lane, bytes, failure);
    out->owned = NULL;
    if (!memory) return false;
    out->pointer = (device_pointer){memory, 0};
    const void *source = is_field ? &bits : bound->address;
    if (bytes && !self->device->methods->upload(self->lane->queue, out->pointer, source, bytes, true, failure)) {
        lane_release(self->lane, memory);
        return false;
    }
    out->owned = memory;
    return true;
}

bool task_acquire(task *self, error *failure) {
    const translation *code = self->compiled.translation;
    for (uint32_t i = 0; i < code->function->params.count; i++) {
        const binding *bound = &code->bindings[i];
        if (bound->kind == BINDING_SCALAR) continue;
        place *each = &self->compiled.places[i];
        device_pointer before = each->pointer;
        if (!(each->use ? use_acquire(each->use, self->lane, bound->is_written, each, failure)
                        : send_own_memory(self, bound, each, failure)))
            return false;
        if (before.memory != each->pointer.memory || before.offset != each->pointer.offset)
            graph_forget_replay(self->graph);
    }
    return true;
}

// Fields, and arrays that overlap others, live on the host: the next task may read them from there.
static bool write_back(task *self, error *failure) {
    plan *owner = self->graph->plan;
    const translation *code = self->compiled.translation;
    if (!lanes_drain(owner, failure)) return false;
    for (uint32_t i = 0; i < code->function->params.count; i++) {
        const binding *bound = &code->bindings[i];
        const place *each = &self->compiled.places[i];
        if (!bound->is_written) continue;
        if (each->use && each->use->follows_host) {
            if (!use_fetch(each->use, 0, each->use->array->host.bytes, failure)) return false;
            buffer_invalidate(each->use->buffer);
        } else if (bound->kind == BINDING_FIELD) {
            uint64_t bits = 0;
            if (!self->device->methods->download(self->lane->queue, &bits, each->pointer, sizeof bits, true, failure))
                return false;
            owner->host->write_field(bound, bits);
        }
    }
    return lanes_drain(owner, failure);
}

// What an uncompiled task touches is unknown, so all of the graph's results come home first, and go out again after.
static bool run_on_host(task *self, stopwatch *watch, error *failure) {
    graph *owner = self->graph;
    if (plan_logs(owner->plan)) plan_log(owner->plan, "RUN task %s on the JVM", self->name);
    if (!lanes_drain(owner->plan, failure)) return false;
    vec_each (each, &owner->uses)
        if (!use_fetch(*each, 0, (*each)->array->host.bytes, failure)) return false;
    if (!lanes_drain(owner->plan, failure)) return false;
    lap(watch, TIME_FETCH);
    vec_each (each, &owner->uses)
        if ((*each)->buffer && !(*each)->is_view) buffer_invalidate((*each)->buffer);
    if (!owner->plan->host->run_task(self->call, failure)) return false;
    lap(watch, TIME_KERNEL);
    vec_each (each, &owner->uses)
        if ((*each)->is_view && !use_send_view(*each, failure)) return false;
    return true;
}

// A kernel is generated when it is first reached, and may be refused only then. Returns true if the runner has done
// nothing yet, and something else now stands in its place.
static bool replace_runner(task *self, error *failure) {
    graph *owner = self->graph;
    if (self->launches || (failure->kind != ERROR_REFUSED && failure->kind != ERROR_INTERNAL)) return false;
    if (!lanes_drain(owner->plan, failure)) return false;
    if (failure->kind == ERROR_REFUSED && task_unfuse(self)) return true;
    return self->call && task_fall_back(self, self->compiled.translation->takes_context, failure) &&
           graph_prepare(owner, failure);
}

static bool run_task(task *self, error *failure) {
    plan *owner = self->graph->plan;
    stopwatch watch = start_watch(owner, &self->counters);
    if (self->runs_on_host) return run_on_host(self, &watch, failure);
    if (!task_acquire(self, failure)) return false;
    lap(&watch, TIME_TRANSFER_DISPATCH);
    if (!(owner->settings.verifies ? task_run_verified(self, failure) : task_interpret(self, false, failure)))
        return false;
    lap(&watch, TIME_KERNEL_DISPATCH);
    if (self->compiled.touches_host && !write_back(self, failure)) return false;
    return !owner->settings.prints_threads || report_threads(self, failure);
}

static bool compile_task(task *self, error *failure) {
    return self->runs_on_host || task_interpret(self, true, failure);
}

static bool apply_to_runner(graph *self, uint32_t *position, bool (*action)(task *, error *), error *failure) {
    for (uint32_t first = *position;; *position = first) {
        task *runner = graph_refresh_runner(self, position, failure);
        if (!runner) return false;
        if (action(runner, failure)) return true;
        if (runner->runs_on_host || !replace_runner(runner, failure)) return false;
    }
}

bool graph_run_runner(graph *self, uint32_t *position, error *failure) {
    return apply_to_runner(self, position, run_task, failure);
}

bool graph_compile(graph *self, error *failure) {
    for (uint32_t position = 0; position < self->tasks.count;)
        if (!apply_to_runner(self, &position, compile_task, failure)) return false;
    return true;
}

static bool run_tasks(graph *self, error *failure) {
    const settings *options = &self->plan->settings;
    bool is_done = false;
    if (self->runs_on_jvm && !graph_run_on_jvm(self, &is_done, failure)) return false;
    if (options->batch_bytes && !self->chooser && !graph_run_batches(self, &is_done, failure)) return false;
    if (!is_done && self->replay_lane && !graph_replay(self, &is_done, failure)) return false;
    if (!is_done && options->overlaps_devices) return graph_run_overlapped(self, failure);
    for (uint32_t position = 0; !is_done && position < self->tasks.count;)
        if (!graph_run_runner(self, &position, failure)) return false;
    return true;
}

static bool fetch_outputs(graph *self, error *failure) {
    for (uint32_t i = 0; i < self->active_uses; i++) {
        use *each = self->uses.at[i];
        if ((each->modes & TRANSFER_FETCH) && !use_fetch(each, 0, each->array->host.bytes, failure)) return false;
    }
    return lanes_drain(self->plan, failure);
}

bool graph_run(graph *self, error *failure) {
    plan *owner = self->plan;
    uint64_t start = owner->is_timing ? platform_nanoseconds() : 0;
    if (plan_logs(owner)) plan_log(owner, "BEGIN graph %s", self->name);
    self->started = ++owner->clock;
    stopwatch watch = start_watch(owner, &self->counters);
    for (uint32_t i = 0; i < self->active_uses; i++)
        if (!use_start(self->uses.at[i], failure)) return false;
    lap(&watch, TIME_TRANSFER_DISPATCH);
    if (!run_tasks(self, failure) || (self->is_unproven && !lanes_drain(owner, failure))) return false;
    self->is_unproven = false;
    watch = start_watch(owner, &self->counters);
    if (!fetch_outputs(self, failure)) return false;
    lap(&watch, TIME_FETCH);
    if (self->has_moved) {
        vec_each (each, &self->uses)
            if ((*each)->buffer) buffer_trim(owner, (*each)->buffer, false);
        self->has_moved = false;
    }
    if (plan_logs(owner)) plan_log(owner, "END graph %s", self->name);
    if (owner->is_timing) {
        self->counters.of[TIME_TOTAL] += platform_nanoseconds() - start;
        self->counters.of[BYTES_HELD] = graph_memory_needed(self);
    }
    return plan_trace(owner, "graph", self->name, NULL, start, 0, failure);
}

// Time spent compiling ahead is reported with the execution that follows.
static bool prepare(graph *self, run_purpose purpose, error *failure) {
    if (self->is_profile_spent && (self->plan->is_timing || purpose == RUN_COMPILE)) {
        self->counters = (counters){0};
        vec_each (each, &self->tasks) (*each)->counters = (counters){0};
    }
    self->is_profile_spent = purpose != RUN_COMPILE;
    if (self->is_prepared) return true;
    uint64_t start = platform_nanoseconds();
    bool is_prepared = graph_prepare(self, failure);
    if (purpose != RUN_COMPILE) self->counters.of[TIME_TOTAL] += platform_nanoseconds() - start;
    return is_prepared;
}

static bool print_profile(plan *self, error *failure) {
    const settings *options = &self->settings;
    if (options->hides_profile && !options->profile_file) return true;
    counters total;
    char *json = plan_profile(self, &total, failure);
    bool is_printed = json && plan_output(self, options->profile_file, json, failure);
    memory_free(json);
    return is_printed;
}

static bool run_selection(plan *self, graph **first, graph **end, run_purpose purpose, error *failure) {
    for (graph **each = first; each != end; each++)
        if (!prepare(*each, purpose, failure)) return false;
    if (!plan_check_memory(self, failure)) return false;
    for (graph **each = first; each != end; each++) {
        bool is_done = purpose == RUN_COMPILE ? graph_compile(*each, failure)
                       : (*each)->chooser     ? chooser_run((*each)->chooser, failure)
                                              : graph_run(*each, failure);
        if (!is_done) return false;
    }
    return !self->settings.profiles || purpose != RUN_EXECUTE || print_profile(self, failure);
}

bool plan_run(plan *self, int graph_index, run_purpose purpose, error *failure) {
    if (!self->graphs.count) return true;
    graph **first = self->graphs.at + (graph_index == ALL_GRAPHS ? 0 : graph_index);
    graph **end = first + (graph_index == ALL_GRAPHS ? self->graphs.count : 1);
    self->is_timing = (self->settings.profiles && purpose == RUN_EXECUTE) || self->settings.trace_file;
    self->next_interrupt_check = 0;
    if (purpose == RUN_EXECUTE) self->last_selection = graph_index;
    if (run_selection(self, first, end, purpose, failure)) return true;
    lanes_abandon(self);
    return false;
}
