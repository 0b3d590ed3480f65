// What a graph's transfer declarations mean for each of its arrays.
#include <string.h>

#include "runtime/plan/plan_state.h"

enum { BEST_ALIGNMENT = 64 };

use *use_find(const graph *owner, const array *data) {
    use *each = data->uses;
    while (each && each->graph != owner) each = each->next;
    return each;
}

use *use_latest(const array *data) {
    use *latest = NULL;
    for (use *each = data->uses; each; each = each->next) {
        use *whole = each->packed_in && !each->is_bound ? each->packed_in : each;
        if (whole->buffer && (!latest || whole->started > latest->started)) latest = whole;
    }
    return latest;
}

// Takes over the caller's reference to `data`, which is NULL after a failure.
static use *use_of(graph *owner, array *data, error *failure) {
    if (!data) return NULL;
    use *self = use_find(owner, data);
    if (!self && heap_reserve(&owner->uses, owner->uses.count + 1, failure)) {
        self = heap_new(use, 1, failure);
        if (self) {
            *self = (use){.graph = owner, .array = data, .next = data->uses};
            return data->uses = owner->uses.at[owner->uses.count++] = self;
        }
    }
    array_release(owner->plan, data);
    return self;
}

void use_destroy(use *self) {
    use **link = &self->array->uses;
    while (*link != self) link = &(*link)->next;
    *link = self->next;
    buffer_release(self->graph->plan, self->buffer);
    array_release(self->graph->plan, self->array);
    memory_free(self);
}

typedef struct {
    graph *owner, *producer;
    unsigned mode;
} declaration;

static bool declare_array(void *data, host_object object, error *failure) {
    const declaration *what = data;
    use *declared = use_of(what->owner, array_acquire(what->owner->plan, object, failure), failure);
    if (!declared) return false;
    declared->modes |= what->mode;
    if (what->producer) declared->producer = what->producer;
    return true;
}

static bool declare(graph *self, const transfer *declared, error *failure) {
    declaration what = {.owner = self, .mode = declared->mode};
    vec_each (other, &self->plan->graphs)
        if (declared->producer && strcmp((*other)->name, declared->producer) == 0) what.producer = *other;
    if (declared->producer && !what.producer)
        return error_set(failure, ERROR_ARGUMENT, "The graph %s consumes data from \"%s\", which is not in its plan",
                         self->name, declared->producer);
    return self->plan->host->each_array(declared->object, declare_array, &what, failure);
}

// An array of arrays takes its modes from its rows.
static bool pack_rows(use *whole, error *failure) {
    vec_each (each, &whole->array->rows) {
        (*each)->references++;
        use *row = use_of(whole->graph, *each, failure);
        if (!row) return false;
        if (row->packed_in && row->packed_in != whole) whole->follows_host = row->packed_in->follows_host = true;
        row->packed_in = whole;
        whole->modes |= row->modes;
        if (row->producer) whole->producer = row->producer;
    }
    return true;
}

static uint32_t alignment_of(const use *self, const device *target) {
    const host_array *host = &self->array->host;
    uint64_t start = self->is_view            ? self->offset
                     : !target->shares_memory ? 0
                     : host->address          ? (uintptr_t)host->address
                                              : host->element_bytes;
    start |= BEST_ALIGNMENT;
    return (uint32_t)(start & -start);
}

static bool bind(task *owner, const binding *bound, place *out, error *failure) {
    plan *self = owner->graph->plan;
    array *data = bound->kind == BINDING_ROWS ? array_acquire_rows(self, bound, failure)
                                              : array_acquire(self, bound->object, failure);
    use *used = out->use = use_of(owner->graph, data, failure);
    if (!used) return false;
    used->is_bound = true;
    used->is_reduced |= bound->is_reduced && used->array->host.bytes;
    return pack_rows(used, failure);
}

static bool bind_task(task *self, error *failure) {
    const translation *code = self->compiled.translation;
    for (uint32_t i = 0; code && i < code->function->params.count; i++) {
        binding_kind kind = code->bindings[i].kind;
        self->compiled.places[i].alignment = BEST_ALIGNMENT;
        if (kind != BINDING_HEAP_ARRAY && kind != BINDING_STORAGE && kind != BINDING_ROWS) continue;
        if (!bind(self, &code->bindings[i], &self->compiled.places[i], failure)) return false;
    }
    return true;
}

static bool overlap(const use *a, const use *b) {
    uintptr_t first = (uintptr_t)a->array->host.address, second = (uintptr_t)b->array->host.address;
    return first < second + b->array->host.bytes && second < first + a->array->host.bytes;
}

static void find_overlaps(graph *self) {
    vec_each (each, &self->uses) {
        use *one = *each;
        if (!one->is_bound) continue;
        if (one->packed_in) one->follows_host = one->packed_in->follows_host = true;
        if (!one->array->host.is_borrowed) continue;
        vec_each (other, &self->uses)
            if (*other != one && (*other)->is_bound && (*other)->array->host.address && overlap(one, *other))
                one->follows_host = (*other)->follows_host = true;
    }
}

// A use that nothing leads to any more stays only if the device has results that the host has not had.
static void sort_and_sweep(graph *self) {
    uint32_t kept = 0;
    self->active_uses = 0;
    for (uint32_t i = 0; i < self->uses.count; i++) {
        use *each = self->uses.at[i];
        bool has_results = each->buffer && each->buffer->is_written && each->fetched < each->written;
        if (!each->modes && !each->is_bound && !each->packed_in && !each->is_view && !has_results) {
            use_destroy(each);
            continue;
        }
        self->uses.at[kept++] = each;
        if (each->packed_in && !each->is_bound) continue;
        self->uses.at[kept - 1] = self->uses.at[self->active_uses];
        self->uses.at[self->active_uses++] = each;
    }
    self->uses.count = kept;
}

static void finish_task(task *self) {
    compiled_task *compiled = &self->compiled;
    compiled->touches_host = compiled->has_tape = false;
    for (uint32_t i = 0; compiled->translation && i < compiled->translation->function->params.count; i++) {
        const use *used = compiled->places[i].use;
        if (used) compiled->places[i].alignment = alignment_of(used, self->device);
        compiled->touches_host |= used ? used->follows_host : compiled->translation->bindings[i].kind == BINDING_FIELD;
    }
}

bool graph_link(graph *self, error *failure) {
    self->is_prepared = self->plan->is_memory_checked = false;
    graph_forget_replay(self);
    vec_each (each, &self->uses) {
        use *old = *each;
        old->modes = 0;
        old->producer = NULL;
        old->packed_in = NULL;
        old->is_bound = old->follows_host = old->is_reduced = false;
    }
    vec_each (declared, &self->transfers)
        if (!declare(self, declared, failure)) return false;
    vec_each (each, &self->tasks)
        if (!bind_task(*each, failure)) return false;
    find_overlaps(self);
    sort_and_sweep(self);

    lane *only = self->tasks.count ? self->tasks.at[0]->lane : NULL;
    vec_each (each, &self->tasks) {
        finish_task(*each);
        if ((*each)->lane != only || (*each)->runs_on_host || (*each)->compiled.touches_host) only = NULL;
    }
    self->replay_lane = only && only->device->methods->begin_capture ? only : NULL;
    self->is_prepared = true;
    return true;
}

static void adopt(use *self) {
    use *source = self->producer ? use_find(self->producer, self->array) : NULL;
    if (!source || !source->buffer) source = use_latest(self->array);
    if (!source || source->array != self->array || source->buffer == self->buffer) return;
    source->buffer->references++;
    buffer_release(self->graph->plan, self->buffer);
    self->buffer = source->buffer;
    self->is_view = source->is_view;
    self->offset = source->offset;
    if (!self->is_view) return;
    vec_each (each, &self->graph->tasks) finish_task(*each);
}

bool use_is_sent_always(const use *self) {
    if (self->modes & TRANSFER_CONSUME) return false;
    return (self->modes & TRANSFER_SEND_ALWAYS) || (self->graph->sends_always && !(self->modes & TRANSFER_SEND_ONCE));
}

unsigned use_privacy(const use *self) {
    bool shows_host_writes = !use_is_sent_always(self) && !self->follows_host && !self->is_overwritten;
    return self->graph->chooser && shows_host_writes ? ACCESS_PRIVATE : ACCESS_READS;
}

bool use_send_view(use *self, error *failure) {
    const copy *source = buffer_current(self->buffer);
    lane *way = source ? source->lane : self->graph->plan->lanes;
    const copy *target = buffer_acquire(self->buffer, way, ACCESS_WRITES | ACCESS_PRIVATE, failure);
    return target && array_send(way, self->array, 0, (device_pointer){target->memory, self->offset},
                                self->array->host.bytes, failure);
}

bool use_start(use *self, error *failure) {
    graph *owner = self->graph;
    if (self->started == owner->started) return true;
    if (self->modes & TRANSFER_CONSUME) adopt(self);
    if (!self->buffer) self->buffer = buffer_create(self->array, failure);
    if (!self->buffer) return false;
    self->started = owner->started;
    if (!use_is_sent_always(self)) return true;
    if (self->is_view) return !owner->plan->lanes || use_send_view(self, failure);
    buffer_invalidate(self->buffer);
    // No task here will bring it to the device, but a later graph must find it as it is now.
    bool is_passed_on = !self->is_bound && owner->plan->has_consumers && owner->tasks.count;
    return !is_passed_on || buffer_acquire(self->buffer, owner->tasks.at[0]->lane, use_privacy(self), failure);
}

static bool restore_first_value(use *self, const copy *target, error *failure) {
    lane *way = target->lane;
    const device_methods *methods = way->device->methods;
    uint64_t bytes = self->array->host.element_bytes;
    device_pointer element = {target->memory, self->offset};
    bool writes = self->has_first_value;
    way->is_busy = true;
    self->restored = self->started;
    self->has_first_value = !target->memory
                                ? array_access(way->plan, self->array, 0, &self->first_value, bytes, writes, failure)
                            : writes ? methods->upload(way->queue, element, &self->first_value, bytes, false, failure)
                                     : methods->download(way->queue, &self->first_value, element, bytes, true, failure);
    bool is_done = self->has_first_value;
    self->has_first_value |= writes;
    return is_done;
}

bool use_acquire(use *self, lane *way, bool writes, place *out, error *failure) {
    if (!use_start(self, failure)) return false;
    buffer *data = self->buffer;
    const host_array *host = &self->array->host;
    if (self->follows_host) {
        if (!lanes_drain(way->plan, failure)) return false;
        buffer_invalidate(data);
    }
    bool restores = self->is_reduced && self->restored != self->started && !(self->modes & TRANSFER_CONSUME);
    bool host_may_see = ((self->modes & TRANSFER_FETCH) || self->follows_host) && !host->is_read_only;
    unsigned access = use_privacy(self);
    if (writes || restores) access |= ACCESS_WRITES | (host_may_see ? 0 : ACCESS_PRIVATE);
    if (writes || restores) self->written = self->started;
    if (data->has_views) access = ACCESS_WRITES | ACCESS_PRIVATE;
    const copy *target = buffer_acquire(data, way, access, failure);
    if (!target || (restores && !restore_first_value(self, target, failure))) return false;
    out->pointer = (device_pointer){target->memory, target->memory ? self->offset : (uintptr_t)host->address};
    out->unpinned = target->memory || host->address ? NULL : self->array;
    return target->memory || !host->is_borrowed || way->plan->host->check_alive(self->array->object, failure);
}

bool use_fetch(use *self, uint64_t offset, uint64_t bytes, error *failure) {
    if (bytes == self->array->host.bytes) self->fetched = self->graph->plan->clock;
    const copy *source = self->buffer && self->buffer->is_written ? buffer_current(self->buffer) : NULL;
    if (!source || !source->memory) return true;
    device_pointer from = {source->memory, self->offset + offset};
    return array_fetch(source->lane, self->array, offset, from, bytes, failure);
}
