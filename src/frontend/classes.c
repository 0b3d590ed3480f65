// One lock guards the table and every class's arena. It is never held while the host runs Java code, which could
// itself be waiting to translate a task; what is computed later is published through atomic pointers.
#include "frontend/classes.h"

#include <pthread.h>
#include <string.h>

#include "base/memory.h"

enum { BUCKETS = 256, FIRST_SWEEP = 512 };

typedef struct class_link {
    const char *name;
    java_class *target;
    const struct class_link *next;
} class_link;

struct frontend {
    host *machine;
    pthread_mutex_t lock;
    java_class *buckets[BUCKETS];
    uint32_t count, next_sweep;
    java_class own; // stands for Gyre's class loader
};

// Work in a class's arena.
typedef struct {
    java_class *type, *target;
    java_method *method;
    const void *bytes;
    size_t size;
} class_job;

frontend *frontend_create(host *machine, error *failure) {
    frontend *self = memory_allocate(sizeof *self, failure);
    if (!self) return NULL;
    self->machine = machine;
    self->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    self->next_sweep = FIRST_SWEEP;
    self->own.memory = arena_create(failure);
    if (self->own.memory) return self;
    memory_free(self);
    return NULL;
}

host *frontend_host(const frontend *self) {
    return self->machine;
}

static void class_destroy(frontend *self, java_class *type) {
    if (type->handle) self->machine->unwatch(self->machine, type->handle);
    arena_destroy(type->memory);
    memory_free(type);
}

static void sweep(frontend *self, bool everything) {
    for (int i = 0; i < BUCKETS; i++) {
        for (java_class **at = &self->buckets[i]; *at;) {
            java_class *type = *at;
            if (everything || self->machine->same(self->machine, type->handle, NULL)) {
                *at = type->next;
                self->count--;
                class_destroy(self, type);
            } else {
                at = &type->next;
            }
        }
    }
    self->next_sweep = 2 * self->count + FIRST_SWEEP;
}

void frontend_destroy(frontend *self) {
    if (!self) return;
    sweep(self, true);
    arena_destroy(self->own.memory);
    memory_free(self);
}

static void copy_name(void *data) {
    class_job *job = data;
    job->type->name = arena_format(job->type->memory, "%s", (const char *)job->bytes);
    char *dotted = arena_format(job->type->memory, "%s", job->type->name);
    for (char *at = dotted; *at; at++)
        if (*at == '/') *at = '.';
    job->type->binary_name = dotted;
}

static java_class *class_create(frontend *self, host_object handle, error *failure) {
    java_class *type = memory_allocate(sizeof *type, failure);
    if (!type) return NULL;
    type->memory = arena_create(failure);
    if (type->memory) type->handle = self->machine->watch(self->machine, handle, failure);
    char *name = type->handle ? self->machine->class_name(self->machine, handle, failure) : NULL;
    bool is_named = name && arena_try(type->memory, copy_name, &(class_job){type, .bytes = name}, failure);
    memory_free(name);
    if (!is_named) {
        class_destroy(self, type);
        return NULL;
    }
    type->is_lambda = host_names_lambda(type->name);
    return type;
}

java_class *class_from_handle(frontend *self, host_object handle, error *failure) {
    uint32_t hash = self->machine->hash(self->machine, handle);
    pthread_mutex_lock(&self->lock);
    java_class *type = self->buckets[hash % BUCKETS];
    while (type && (type->hash != hash || !self->machine->same(self->machine, type->handle, handle))) type = type->next;
    if (!type) {
        if (self->count >= self->next_sweep) sweep(self, false);
        type = class_create(self, handle, failure);
        if (type) {
            type->hash = hash;
            type->next = self->buckets[hash % BUCKETS];
            self->buckets[hash % BUCKETS] = type;
            self->count++;
        }
    }
    pthread_mutex_unlock(&self->lock);
    return type;
}

static bool run_locked(frontend *self, void (*work)(void *), class_job *job, error *failure) {
    pthread_mutex_lock(&self->lock);
    bool is_done = arena_try(job->type->memory, work, job, failure);
    pthread_mutex_unlock(&self->lock);
    return is_done;
}

static void add_link(void *data) {
    class_job *job = data;
    class_link *link = arena_new(job->type->memory, class_link, 1);
    *link =
        (class_link){arena_format(job->type->memory, "%s", (const char *)job->bytes), job->target, job->type->links};
    job->type->links = link;
}

java_class *class_from_name(frontend *self, java_class *from, const char *name, error *failure) {
    if (!from) from = &self->own;
    for (const class_link *link = from->links; link; link = link->next)
        if (!strcmp(link->name, name)) return link->target;
    if (from->is_lambda && strstr(name, "$$Lambda")) return from;
    host_object handle = self->machine->find_class(self->machine, from->handle, name, failure);
    if (!handle) return NULL;
    class_job job = {from, class_from_handle(self, handle, failure), .bytes = name};
    self->machine->release(self->machine, handle);
    return job.target && run_locked(self, add_link, &job, failure) ? job.target : NULL;
}

static void parse(void *data) {
    class_job *job = data;
    java_class *type = job->type;
    if (type->file) return;
    class_file *file = class_file_parse(type->memory, type, arena_copy(type->memory, job->bytes, job->size), job->size);
    if (strcmp(file->name, type->name) != 0) class_file_reject(type->memory, "it is another class's");
    type->file = file;
}

const class_file *class_contents(frontend *self, java_class *type, error *failure) {
    if (type->file) return type->file;
    class_job job = {.type = type};
    uint8_t *bytes = self->machine->class_bytes(self->machine, type->handle, &job.size, failure);
    job.bytes = bytes;
    bool is_parsed = bytes && run_locked(self, parse, &job, failure);
    memory_free(bytes);
    return is_parsed ? type->file : NULL;
}

static void analyse(void *data) {
    class_job *job = data;
    if (!job->method->flow) job->method->flow = flow_analyse(job->type->memory, job->type->file, job->method);
}

const method_flow *class_method_flow(frontend *self, java_method *method, error *failure) {
    if (!method->flow && !run_locked(self, analyse, &(class_job){method->owner, .method = method}, failure))
        return NULL;
    return method->flow;
}
