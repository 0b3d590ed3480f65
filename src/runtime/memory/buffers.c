// Keeps a buffer's copies coherent. A device that shares the host's memory uses the host's array itself, until a task
// is about to write what the host must not see yet.
#include <inttypes.h>

#include "devices/platform.h"
#include "runtime/plan/plan_state.h"

enum { MIGRATION_BYTES = 64 << 20 };

buffer *buffer_create(array *data, error *failure) {
    buffer *self = heap_new(buffer, 1, failure);
    if (!self) return NULL;
    *self = (buffer){.array = data, .references = 1};
    data->references++;
    return self;
}

void buffer_release(plan *self, buffer *data) {
    if (!data || --data->references) return;
    buffer_trim(self, data, true);
    array_release(self, data->array);
    memory_free(data);
}

void buffer_trim(plan *self, buffer *data, bool all) {
    const copy *kept = all ? NULL : buffer_current(data);
    for (copy **link = &data->copies; *link;) {
        copy *each = *link;
        if (each == kept) {
            link = &each->next;
            continue;
        }
        *link = each->next;
        lane_release(each->lane, each->memory);
        if (each->memory) self->runtime->device_bytes -= data->array->host.bytes;
        self->bytes_held -= data->array->host.bytes + ARRAY_HEADER_BYTES;
        memory_free(each);
    }
    if (!kept) data->is_written = false;
}

copy *buffer_current(const buffer *data) {
    copy *each = data->copies;
    while (each && !each->is_current) each = each->next;
    return each;
}

void buffer_invalidate(buffer *data) {
    for (copy *each = data->copies; each; each = each->next) each->is_current = false;
    data->is_written = false;
}

// The copy goes first, so that buffer_current prefers the device that the buffer has moved to.
static copy *copy_on(buffer *data, lane *way, error *failure) {
    for (copy **link = &data->copies; *link; link = &(*link)->next) {
        copy *each = *link;
        if (each->lane != way) continue;
        *link = each->next;
        each->next = data->copies;
        return data->copies = each;
    }
    copy *added = heap_new(copy, 1, failure);
    if (!added) return NULL;
    *added = (copy){.next = data->copies, .lane = way};
    data->copies = added;
    way->plan->bytes_held += data->array->host.bytes + ARRAY_HEADER_BYTES;
    return added;
}

static bool migrate(const copy *from, const copy *to, uint64_t bytes, error *failure) {
    plan *owner = to->lane->plan;
    if (plan_logs(owner))
        plan_log(owner, "MIGRATE %" PRIu64 " bytes from %s to %s", bytes, from->lane->device->name,
                 to->lane->device->name);
    uint64_t start = platform_nanoseconds();
    void *block = memory_allocate_aligned(bytes < MIGRATION_BYTES ? bytes + 1 : MIGRATION_BYTES, 64, failure);
    bool is_moved = block != NULL;
    for (uint64_t done = 0; is_moved && done < bytes; done += MIGRATION_BYTES) {
        uint64_t piece = bytes - done < MIGRATION_BYTES ? bytes - done : MIGRATION_BYTES;
        device_pointer source = {from->memory, done}, destination = {to->memory, done};
        is_moved = from->lane->device->methods->download(from->lane->queue, block, source, piece, true, failure) &&
                   to->lane->device->methods->upload(to->lane->queue, destination, block, piece, true, failure);
    }
    memory_free(block);
    return is_moved && plan_trace(owner, "transfer", "between devices", to->lane->device, start, bytes, failure);
}

static bool fill(buffer *data, copy *target, unsigned access, error *failure) {
    lane *way = target->lane;
    array *host = data->array;
    const copy *source = buffer_current(data);
    bool is_on_host = !source || !source->memory;
    bool stays_in_place = way->device->shares_memory && !host->rows.count && !(access & ACCESS_PRIVATE) &&
                          (is_on_host || !data->is_written);
    if (!target->memory && !stays_in_place) {
        target->memory = lane_allocate(way, host->host.bytes, failure);
        if (!target->memory) return false;
        way->plan->runtime->device_bytes += host->host.bytes;
    }
    if (!target->memory) return true;
    return is_on_host ? array_send(way, host, 0, (device_pointer){target->memory, 0}, host->host.bytes, failure)
                      : migrate(source, target, host->host.bytes, failure);
}

copy *buffer_acquire(buffer *data, lane *way, unsigned access, error *failure) {
    copy *target = copy_on(data, way, failure);
    if (!target) return NULL;
    if (!target->memory && (access & ACCESS_PRIVATE)) target->is_current = false;
    if (!target->is_current && !fill(data, target, access, failure)) return NULL;
    target->is_current = true;
    if (!(access & ACCESS_WRITES)) return target;
    for (copy *other = data->copies; other; other = other->next) {
        if (other == target || !other->is_current) continue;
        other->is_current = false;
        // That lane may still be reading the host's array.
        if (!target->memory && !lane_finish(other->lane, failure)) return NULL;
    }
    data->is_written = true;
    return target;
}
