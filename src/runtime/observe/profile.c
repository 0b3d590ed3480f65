#include "runtime/observe/profile.h"

#include <inttypes.h>

#include "runtime/observe/trace.h"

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

struct profile {
    text out;
    catalog *devices;
    int depth;
    bool has_member;
};

static void add_key(profile *self, const char *key) {
    text_add(&self->out, "%s\n%*s", self->has_member ? "," : "", 4 * self->depth, "");
    text_add_json(&self->out, key);
    text_add(&self->out, ": ");
    self->has_member = true;
}

static void add_member(profile *self, const char *key, const char *value) {
    add_key(self, key);
    text_add_json(&self->out, value);
}

static void open_object(profile *self, const char *key) {
    if (key) add_key(self, key);
    text_add(&self->out, "{");
    self->depth++;
    self->has_member = false;
}

static void close_object(profile *self) {
    self->depth--;
    text_add(&self->out, "\n%*s}", 4 * self->depth, "");
    self->has_member = true;
}

static void add_figures(profile *self, const figure *figures, size_t count, const counters *values) {
    for (size_t i = 0; i < count; i++)
        add_member(self, figures[i].key, arena_format(self->out.memory, "%" PRIu64, values->of[figures[i].counter]));
}

void counters_add(counters *sum, const counters *part) {
    for (int i = 0; i < COUNTER_COUNT; i++) sum->of[i] += part->of[i];
}

profile *profile_begin(arena *memory, catalog *devices) {
    profile *self = arena_new(memory, profile, 1);
    *self = (profile){.out.memory = memory, .devices = devices};
    open_object(self, NULL);
    return self;
}

void profile_add_graph(profile *self, const char *name, const counters *sum) {
    if (self->depth > 1) close_object(self);
    open_object(self, name);
    add_figures(self, graph_figures, COUNT_OF(graph_figures), sum);
}

void profile_add_task(profile *self, const char *name, const device *target, const ir_site *entry,
                      const counters *spent) {
    arena *memory = self->out.memory;
    open_object(self, name);
    add_member(self, "BACKEND", target ? backend_label(target) : "JVM");
    if (target) {
        uint32_t backend = 0, index = 0;
        catalog_position(self->devices, target, &backend, &index);
        if (entry) add_member(self, "METHOD", arena_format(memory, "%s.%s", entry->class_name, entry->method));
        add_member(self, "DEVICE_ID", arena_format(memory, "%u:%u", backend, index));
        add_member(self, "DEVICE", target->name);
    }
    add_figures(self, task_figures, COUNT_OF(task_figures), spent);
    close_object(self);
}

const char *profile_end(profile *self) {
    while (self->depth) close_object(self);
    text_add(&self->out, "\n");
    return text_string(&self->out);
}
