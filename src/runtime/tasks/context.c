#include "runtime/tasks/context.h"

bool context_open(task_context *self, const services *shared, error *failure) {
    *self = (task_context){.shared = *shared,
                           .observer = {.host = shared->host, .options = &self->options, .timeline = shared->timeline}};
    self->streams = streams_create(&self->observer, failure);
    self->memory = self->streams ? plan_memory_create(&self->observer, shared->device_bytes, failure) : NULL;
    return self->memory != NULL;
}

void context_close(task_context *self) {
    plan_memory_destroy(self->memory);
    streams_destroy(self->streams);
    settings_free(&self->options);
}
