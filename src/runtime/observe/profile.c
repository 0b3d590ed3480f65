// The profile of the last execution as JSON, with TornadoVM's keys: every value is a string, and times are in ns.
#include <inttypes.h>

#include "runtime/plan/plan_state.h"

typedef struct {
    const char *key;
    profile_counter counter;
} figure;

static const figure graph_figures[] = {
    {"TOTAL_TASK_GRAPH_TIME", TIME_TOTAL},
    {"TOTAL_KERNEL_TIME", TIME_KERNEL},
    {"COPY_IN_TIME", TIME_SEND},
    {"COPY_OUT_TIME", TIME_FETCH},
    {"TOTAL_GRAAL_COMPILE_TIME", TIME_COMPILER},
    {"TOTAL_CODE_GENERATION_TIME", TIME_CODE_GENERATION},
    {"TOTAL_DRIVER_COMPILE_TIME", TIME_DRIVER},
    {"TOTAL_DISPATCH_KERNEL_TIME", TIME_KERNEL_DISPATCH},
    {"TOTAL_DISPATCH_DATA_TRANSFERS_TIME", TIME_TRANSFER_DISPATCH},
    {"TOTAL_COPY_IN_SIZE_BYTES", BYTES_SENT},
    {"TOTAL_COPY_OUT_SIZE_BYTES", BYTES_FETCHED},
    {"ALLOCATION_BYTES", BYTES_HELD},
    {"COPY_OUT_TIME_SYNC", TIME_LATE_FETCH},
    {"COPY_OUT_SIZE_BYTES_SYNC", BYTES_LATE_FETCHED},
};

static const figure task_figures[] = {
    {"TASK_KERNEL_TIME", TIME_KERNEL},
    {"TASK_COMPILE_GRAAL_TIME", TIME_COMPILER},
    {"TASK_CODE_GENERATION_TIME", TIME_CODE_GENERATION},
    {"TASK_COMPILE_DRIVER_TIME", TIME_DRIVER},
};

typedef struct {
    text out;
    int depth;
    bool has_member;
} json;

static void add_key(json *self, const char *key) {
    text_add(&self->out, "%s\n%*s", self->has_member ? "," : "", 4 * self->depth, "");
    text_add_json(&self->out, key);
    text_add(&self->out, ": ");
    self->has_member = true;
}

static void add_member(json *self, const char *key, const char *value) {
    add_key(self, key);
    text_add_json(&self->out, value);
}

static void open_object(json *self, const char *key) {
    if (key) add_key(self, key);
    text_add(&self->out, "{");
    self->depth++;
    self->has_member = false;
}

static void close_object(json *self) {
    self->depth--;
    text_add(&self->out, "\n%*s}", 4 * self->depth, "");
    self->has_member = true;
}

static void add_figures(json *self, const figure *figures, size_t count, const counters *values) {
    for (size_t i = 0; i < count; i++)
        add_member(self, figures[i].key, arena_format(self->out.memory, "%" PRIu64, values->of[figures[i].counter]));
}

static void add_counters(counters *sum, const counters *part) {
    for (int i = 0; i < COUNTER_COUNT; i++) sum->of[i] += part->of[i];
}

static void add_task(json *self, const task *each) {
    arena *memory = self->out.memory;
    open_object(self, each->name);
    const translation *code = each->compiled.translation;
    add_member(self, "BACKEND", code ? backend_label(each->device) : "JVM");
    if (code) {
        uint32_t backend = 0, index = 0;
        catalog_position(each->graph->plan->runtime->catalog, each->device, &backend, &index);
        if (code->entry)
            add_member(self, "METHOD", arena_format(memory, "%s.%s", code->entry->class_name, code->entry->method));
        add_member(self, "DEVICE_ID", arena_format(memory, "%u:%u", backend, index));
        add_member(self, "DEVICE", each->device->name);
    }
    add_figures(self, task_figures, COUNT_OF(task_figures), &each->counters);
    close_object(self);
}

static void add_graph(json *self, const graph *owner, counters *total) {
    counters sum = owner->counters;
    vec_each (each, &owner->tasks) add_counters(&sum, &(*each)->counters);
    add_counters(total, &sum);
    open_object(self, owner->name);
    add_figures(self, graph_figures, COUNT_OF(graph_figures), &sum);
    vec_each (each, &owner->tasks) add_task(self, *each);
    close_object(self);
}

typedef struct {
    const plan *plan;
    counters *total;
    char *result;
    error *failure;
} profile_job;

static void write_profile(arena *memory, void *data) {
    profile_job *job = data;
    const plan *self = job->plan;
    json document = {.out.memory = memory};
    open_object(&document, NULL);
    for (uint32_t i = 0; i < self->graphs.count; i++)
        if (self->last_selection == ALL_GRAPHS || i == (uint32_t)self->last_selection)
            add_graph(&document, self->graphs.at[i], job->total);
    close_object(&document);
    job->result = heap_format(job->failure, "%s\n", text_string(&document.out));
}

char *plan_profile(const plan *self, counters *total, error *failure) {
    *total = (counters){0};
    profile_job job = {self, total, NULL, failure};
    with_arena(write_profile, &job, failure);
    return job.result;
}
