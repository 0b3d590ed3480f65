// From a declared task to a compiled one, or to the fall-back on the host.
#include <inttypes.h>

#include "devices/platform.h"
#include "passes/parallelise/parallelise.h"
#include "runtime/observe/inspect.h"
#include "runtime/tasks/slice.h"

bool task_choose_device(task *self, error *failure) {
    if (self->device) return true;
    const plan *owner = self->graph->plan;
    catalog *devices = owner->runtime->catalog;
    const char *const scopes[] = {self->name, self->graph->name};
    for (size_t i = 0; i < COUNT_OF(scopes); i++) {
        char room[PROPERTY_SIZE];
        const char *name = read_property(owner->host, scopes[i], ".device", room);
        if (!name) continue;
        char *key = heap_format(failure, "%s.device", scopes[i]);
        self->device = key ? catalog_find(devices, key, name, failure) : NULL;
        memory_free(key);
        return self->device != NULL;
    }
    self->device = catalog_open_default(devices, failure);
    return self->device != NULL;
}

bool task_fit_grid(task *self, error *failure) {
    self->is_grid_checked = false;
    return grid_fit(self->graph->plan->host, self->name, self->device, &self->grid, &self->request.grid, failure);
}

void task_free_memory(task *self) {
    compiled_task *compiled = &self->compiled;
    graph_forget_replay(self->graph);
    compiled->has_tape = false;
    if (self->prebuilt) prebuilt_leave_device(self);
    for (uint32_t i = 0; compiled->places && i < compiled->program->code.place_count; i++) {
        lane_release(self->lane, compiled->places[i].owned);
        compiled->places[i].owned = NULL;
    }
}

void task_release_program(task *self) {
    compiled_task *compiled = &self->compiled;
    task_free_memory(self);
    if (compiled->program) program_release(&self->graph->plan->runtime->programs, compiled->program);
    void *blocks[] = {compiled->slots,    compiled->values,  compiled->places, compiled->arguments,
                      compiled->pinnings, compiled->history, compiled->tape.at};
    for (size_t i = 0; i < COUNT_OF(blocks); i++) memory_free(blocks[i]);
    *compiled = (compiled_task){.translation = compiled->translation};
}

void task_forget_code(task *self) {
    if (self->graph->is_prepared) graph_forget_fusions(self->graph);
    if (self->compiled.translation) {
        task_release_program(self);
        if (!self->prebuilt) translation_destroy(self->compiled.translation);
        self->compiled.translation = NULL;
    }
    self->graph->is_prepared = false;
}

static bool allocate_state(compiled_task *self, error *failure) {
    const host_code *code = &self->program->code;
    self->slots = heap_new(uint64_t, code->slots.count + 1, failure);
    self->values = heap_new(uint64_t, code->most_arguments + 4, failure);
    self->places = heap_new(place, code->place_count + 1, failure);
    self->arguments = heap_new(device_argument, code->most_arguments + 1, failure);
    self->pinnings = heap_new(pinning, code->most_arguments + 1, failure);
    self->history = heap_new(launch_history, code->launches.count + 1, failure);
    if (!self->slots || !self->values || !self->places || !self->arguments || !self->pinnings || !self->history)
        return false;
    for (uint32_t i = 0; i < code->slots.count; i++) self->slots[i] = code->slots.at[i];
    return true;
}

void task_set_piece(task *self, uint64_t first, uint64_t below) {
    uint64_t *range = self->compiled.slots + self->compiled.translation->function->params.count;
    range[0] = first;
    range[1] = below;
    self->compiled.has_tape = false;
}

typedef struct {
    task *task;
    bool is_new;
} program_request;

static void find_program(arena *memory, void *data) {
    program_request *request = data;
    task *self = request->task;
    plan *owner = self->graph->plan;
    compiled_task *compiled = &self->compiled;
    bool wants_pieces = owner->settings.batch_bytes && !self->device->shares_memory;
    const ir_function *function = wants_pieces ? slice_task(memory, compiled->translation) : NULL;
    compiled->is_sliced = function != NULL;
    if (!function) function = specialise_task(memory, &owner->runtime->specialised, compiled->translation);
    error failure;
    compiled->program = program_acquire(&owner->runtime->programs, function, self->device, &owner->settings.compiler,
                                        &request->is_new, &failure);
    if (!compiled->program) arena_fail(memory, failure.kind, "%s", failure.message);
}

bool task_find_program(task *self, error *failure) {
    program_request request = {.task = self};
    if (!with_arena(find_program, &request, failure) || !allocate_state(&self->compiled, failure)) return false;
    if (self->compiled.is_sliced) task_set_piece(self, 0, INT32_MAX);
    if (self->graph->plan->settings.explains && !self->prebuilt && !task_explain(self, failure)) return false;
    return !request.is_new ||
           (report_warnings(self, failure) && (!self->graph->plan->settings.ptx_folder || report_ptx(self, failure)));
}

static bool compile(task *self, bool *takes_context, error *failure) {
    frontend *translator = self->graph->plan->runtime->frontend;
    translation *code = self->prebuilt ? prebuilt_translation(self->prebuilt)
                                       : translate_task(translator, &self->request,
                                                        &self->graph->plan->settings.compiler, takes_context, failure);
    if (!code) return false;
    self->compiled.translation = code;
    self->is_grid_checked = false;
    *takes_context = code->takes_context;
    // The front end knows which of the host's arrays overlap, but not which have been mapped onto each other.
    code->function->buffers_overlap |= self->graph->plan->has_views;
    return task_find_program(self, failure);
}

bool task_fall_back(task *self, bool takes_context, error *failure) {
    plan *owner = self->graph->plan;
    task_forget_code(self);
    // A fault of ours is the user's problem only as far as speed goes, but it is never hidden.
    if (failure->kind != ERROR_REFUSED && failure->kind != ERROR_INTERNAL) return false;
    error cause = *failure;
    if (takes_context || !owner->settings.falls_back)
        return error_set(failure, ERROR_REFUSED, "The task %s cannot run on %s%s: %s", self->name, self->device->name,
                         takes_context ? ", nor on the JVM, since it takes a KernelContext" : "", cause.message);
    warn_once(owner->host, cause.message, NULL, "the task %s runs on the JVM, on one thread, instead of %s: %s",
              self->name, self->device->name, cause.message);
    self->runs_on_host = true;
    return true;
}

static bool task_prepare(task *self, error *failure) {
    if (self->compiled.program || self->runs_on_host) return true;
    if (!self->lane) {
        if (!task_choose_device(self, failure) || !task_fit_grid(self, failure)) return false;
        self->lane = lane_for(self->graph->plan, self->device, failure);
        if (!self->lane) return false;
    }
    uint64_t start = platform_nanoseconds();
    bool takes_context = false;
    bool is_compiled = compile(self, &takes_context, failure);
    self->counters.of[TIME_COMPILER] += platform_nanoseconds() - start;
    if (!is_compiled) return task_fall_back(self, takes_context, failure);
    return plan_trace(self->graph->plan, "compile", self->name, self->device, start, 0, failure);
}

bool graph_prepare(graph *self, error *failure) {
    if (self->is_prepared) return true;
    vec_each (each, &self->tasks)
        if (!task_prepare(*each, failure)) return false;
    return graph_link(self, failure);
}

void task_take_scalars(task *self) {
    compiled_task *compiled = &self->compiled;
    const binding *bindings = compiled->translation->bindings;
    for (uint32_t i = 0; i < compiled->translation->function->params.count; i++) {
        if (bindings[i].kind != BINDING_SCALAR || compiled->slots[i] == bindings[i].bits) continue;
        compiled->slots[i] = bindings[i].bits;
        compiled->has_tape = false;
    }
}

static bool check_facts(task *self, bool *is_stale, error *failure) {
    translation *code = self->prebuilt ? NULL : self->compiled.translation;
    *is_stale = false;
    return !code || translation_refresh(code, &self->request.grid, is_stale, failure);
}

// Linking takes in the whole graph, so it is done once for all the tasks that are stale.
static bool translate_stale_tasks(graph *self, error *failure) {
    if (!lanes_drain(self->plan, failure)) return false;
    vec_each (each, &self->tasks) {
        bool is_stale = false;
        if (!check_facts(*each, &is_stale, failure)) return false;
        if (is_stale) task_forget_code(*each);
    }
    return graph_prepare(self, failure) && plan_check_memory(self->plan, failure);
}

bool task_refresh(task *self, error *failure) {
    bool is_stale = false;
    if (!check_facts(self, &is_stale, failure) || (is_stale && !translate_stale_tasks(self->graph, failure)))
        return false;
    if (self->runs_on_host) return true;
    task_take_scalars(self);
    return self->is_grid_checked =
               self->is_grid_checked || grid_check(self->graph->plan->host, self->name, self->device, &self->grid,
                                                   self->compiled.translation, failure);
}

uint64_t graph_memory_needed(const graph *self) {
    uint64_t bytes = 0;
    vec_each (each, &self->uses)
        if ((*each)->is_bound && !(*each)->is_view) bytes += (*each)->array->host.bytes + ARRAY_HEADER_BYTES;
    return bytes;
}

bool plan_check_memory(plan *self, error *failure) {
    const settings *limits = &self->settings;
    if (self->is_memory_checked || (!limits->memory_limit && !limits->device_memory)) return true;
    uint64_t needed = 0;
    vec_each (owner, &self->graphs) {
        vec_each (each, &(*owner)->uses) {
            const use *used = *each;
            if (!used->is_bound || used->is_view || (used->modes & TRANSFER_CONSUME)) continue;
            uint64_t bytes = used->array->host.bytes, pieces = 2 * limits->batch_bytes;
            needed += (pieces && pieces < bytes ? pieces : bytes) + ARRAY_HEADER_BYTES;
        }
    }
    if (limits->memory_limit && needed > limits->memory_limit)
        return error_set(failure, ERROR_MEMORY_LIMIT,
                         "The plan's arrays need %" PRIu64 " bytes, but its memory limit is %" PRIu64, needed,
                         limits->memory_limit);
    if (limits->device_memory && needed > limits->device_memory)
        return error_set(failure, ERROR_DEVICE_MEMORY,
                         "The plan's arrays need %" PRIu64 " bytes, but tornado.device.memory is %" PRIu64, needed,
                         limits->device_memory);
    self->is_memory_checked = true;
    return true;
}
