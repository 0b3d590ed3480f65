// Making, configuring and destroying a plan.
#include <string.h>

#include "runtime/plan/plan_state.h"

plan *plan_create(runtime *shared, error *failure) {
    plan *self = heap_new(plan, 1, failure);
    if (!self) return NULL;
    self->runtime = shared;
    self->host = shared->host;
    const settings *options = &self->settings;
    if (settings_read(&self->settings, self->host, failure) &&
        (!options->trace_file || trace_open(&shared->trace, options->trace_file, failure)))
        return self;
    plan_destroy(self);
    return NULL;
}

static void destroy_task(const runtime_host *host, task *self) {
    task_forget_code(self);
    prebuilt_destroy(self->prebuilt);
    for (uint32_t i = 0; i < self->request.argument_count; i++) host->release(self->request.arguments[i]);
    host->release(self->request.code);
    host->release(self->call);
    memory_free((void *)self->request.arguments);
    memory_free(self->name);
    memory_free(self);
}

static void destroy_graph(graph *self) {
    const runtime_host *host = self->plan->host;
    vec_each (each, &self->tasks) destroy_task(host, *each);
    vec_each (each, &self->uses) use_destroy(*each);
    vec_each (each, &self->transfers) {
        host->release(each->object);
        memory_free(each->producer);
    }
    memory_free(self->chooser);
    memory_free(self->tasks.at);
    memory_free(self->uses.at);
    memory_free(self->transfers.at);
    memory_free(self->replay_unchecked.at);
    memory_free(self->name);
    memory_free(self);
}

void plan_destroy(plan *self) {
    vec_each (each, &self->graphs) destroy_graph(*each);
    lanes_destroy(self);
    settings_free(&self->settings);
    memory_free(self->graphs.at);
    memory_free(self->buckets.at);
    memory_free(self);
}

bool plan_add_graph(plan *self, const char *name, bool sends_always, error *failure) {
    graph *added = heap_new(graph, 1, failure);
    if (!added) return false;
    *added = (graph){.plan = self, .name = heap_format(failure, "%s", name), .sends_always = sends_always};
    if (added->name && heap_push(&self->graphs, added, failure)) return true;
    destroy_graph(added);
    return false;
}

static bool retain(const plan *self, host_object object, host_object *out, error *failure) {
    *out = object ? self->host->retain(object, failure) : NULL;
    return *out || !object;
}

static bool fill_task(const plan *self, task *added, const task_request *request, error *failure) {
    host_object *arguments = heap_new(host_object, request->argument_count + 1, failure);
    if (!arguments) return false;
    added->request.arguments = arguments;
    added->request.argument_count = request->argument_count;
    for (uint32_t i = 0; i < request->argument_count; i++)
        if (!retain(self, request->arguments[i], &arguments[i], failure)) return false;
    return retain(self, request->code, &added->request.code, failure);
}

bool plan_add_task(plan *self, const char *name, host_object call, const task_request *request, error *failure) {
    task *added = heap_new(task, 1, failure);
    if (!added) return false;
    added->graph = vec_last(&self->graphs);
    added->name = heap_format(failure, "%s", name);
    if (added->name && retain(self, call, &added->call, failure) && fill_task(self, added, request, failure) &&
        heap_push(&added->graph->tasks, added, failure))
        return true;
    destroy_task(self->host, added);
    return false;
}

bool plan_add_prebuilt(plan *self, const char *name, host_object call, const prebuilt_request *request,
                       error *failure) {
    if (!plan_add_task(self, name, call, &request->task, failure)) return false;
    graph *owner = vec_last(&self->graphs);
    if (prebuilt_create(vec_last(&owner->tasks), request, failure)) return true;
    destroy_task(self->host, owner->tasks.at[--owner->tasks.count]);
    return false;
}

bool plan_add_transfer(plan *self, host_object object, transfer_mode mode, const char *producer, error *failure) {
    graph *owner = vec_last(&self->graphs);
    transfer added = {.mode = mode, .producer = producer ? heap_format(failure, "%s", producer) : NULL};
    self->has_consumers |= mode == TRANSFER_CONSUME;
    if ((added.producer || !producer) && retain(self, object, &added.object, failure) &&
        heap_push(&owner->transfers, added, failure))
        return true;
    self->host->release(added.object);
    memory_free(added.producer);
    return false;
}

static void stop_choosing(plan *self) {
    self->settings.policy = POLICY_NONE;
    plan_apply_policy(self, NULL);
}

bool plan_configure(plan *self, const char *key, const char *value, error *failure) {
    self->is_memory_checked = false;
    bool had_batches = self->settings.batch_bytes;
    plan_policy policy = self->settings.policy;
    if (!settings_set(&self->settings, key, value, failure)) return false;
    if (policy != self->settings.policy && !plan_apply_policy(self, failure)) {
        stop_choosing(self);
        return false;
    }
    if (had_batches || !self->settings.batch_bytes) return true;
    // Tasks that run in batches are compiled differently.
    vec_each (owner, &self->graphs)
        vec_each (each, &(*owner)->tasks) task_forget_code(*each);
    return true;
}

bool plan_set_grid(plan *self, int graph_index, int task_index, const user_grid *grid, error *failure) {
    task *owner = self->graphs.at[graph_index]->tasks.at[task_index];
    owner->grid = *grid;
    return !owner->device || task_fit_grid(owner, failure);
}

static task *task_named(const plan *self, const char *name, error *failure) {
    vec_each (owner, &self->graphs)
        vec_each (each, &(*owner)->tasks)
            if (strcmp((*each)->name, name) == 0) return *each;
    error_set(failure, ERROR_ARGUMENT, "The plan has no task \"%s\": name one as graph.task", name);
    return NULL;
}

void task_move(task *self, device *target) {
    if (self->device == target) return;
    task_forget_code(self);
    self->device = target;
    self->lane = NULL;
    self->runs_on_host = false;
    self->graph->has_moved = true;
}

bool plan_set_device(plan *self, int graph_index, const char *task_name, device *target, error *failure) {
    stop_choosing(self);
    if (task_name) {
        task *named = task_named(self, task_name, failure);
        if (named) task_move(named, target);
        return named != NULL;
    }
    for (uint32_t i = 0; i < self->graphs.count; i++) {
        if (graph_index != ALL_GRAPHS && i != (uint32_t)graph_index) continue;
        vec_each (each, &self->graphs.at[i]->tasks) task_move(*each, target);
    }
    return true;
}

device *plan_device(plan *self, int graph_index, const char *task_name, error *failure) {
    const graph *owner = self->graphs.at[graph_index];
    if (!task_name && !owner->tasks.count) return catalog_default(self->runtime->catalog, failure);
    task *named = task_name ? task_named(self, task_name, failure) : owner->tasks.at[0];
    return named && task_choose_device(named, failure) ? named->device : NULL;
}

uint64_t plan_memory_in_use(const plan *self) {
    return self->bytes_held;
}

void plan_free_memory(plan *self) {
    vec_each (owner, &self->graphs) {
        graph_forget_fusions(*owner);
        vec_each (each, &(*owner)->tasks) task_free_memory(*each);
        vec_each (each, &(*owner)->uses)
            if ((*each)->buffer) buffer_trim(self, (*each)->buffer, true);
    }
}

bool plan_profiles(const plan *self) {
    return self->settings.profiles;
}
