// The host's arrays: finding them by identity, and moving their bytes.
#include <inttypes.h>
#include <string.h>

#include "devices/mapped.h"
#include "devices/platform.h"
#include "runtime/plan/plan_state.h"

enum {
    FIRST_BUCKETS = 16,
    // From this size on a native array has pages of its own. Locking a shared page would break its neighbour's copies.
    LOCKED_FROM_BYTES = 1 << 20,
    // A pinned array stalls the host's collector, so a large one is moved in pieces.
    PINNED_BYTES = 16 << 20,
};

static array **bucket_of(const plan *self, uint32_t hash) {
    return &self->buckets.at[hash % self->buckets.count];
}

static bool make_room(plan *self, error *failure) {
    if (self->array_count < self->buckets.count) return true;
    uint32_t count = self->buckets.count ? 4 * self->buckets.count + 1 : FIRST_BUCKETS + 1;
    array **buckets = heap_new(array *, count, failure);
    if (!buckets) return false;
    vec_each (old, &self->buckets) {
        while (*old) {
            array *moved = *old;
            *old = moved->next;
            moved->next = buckets[moved->hash % count];
            buckets[moved->hash % count] = moved;
        }
    }
    memory_free(self->buckets.at);
    self->buckets.at = buckets;
    self->buckets.count = count;
    return true;
}

// Two wrappers of the same native memory are one array.
static bool is_same_array(const plan *self, const array *a, const array *b) {
    if (a->hash != b->hash || a->host.address != b->host.address || a->host.bytes != b->host.bytes) return false;
    if (a->rows.count != b->rows.count) return false;
    if (a->rows.count) return memcmp(a->rows.at, b->rows.at, a->rows.count * sizeof(array *)) == 0;
    return a->host.address || self->host->is_same(a->object, b->object);
}

static array *look_up(const plan *self, const array *wanted) {
    array *found = self->buckets.count ? *bucket_of(self, wanted->hash) : NULL;
    while (found && !is_same_array(self, found, wanted)) found = found->next;
    return found;
}

static bool describe(const plan *self, host_object object, array *out, error *failure) {
    *out = (array){.object = object};
    if (!self->host->describe(object, &out->host, failure)) return false;
    out->hash = out->host.address ? (uint32_t)((uintptr_t)out->host.address >> 4) : self->host->identity_hash(object);
    return true;
}

static array *add(plan *self, const array *model, error *failure) {
    array *added = make_room(self, failure) ? heap_new(array, 1, failure) : NULL;
    host_object object = added ? self->host->retain(model->object, failure) : NULL;
    if (!object) {
        memory_free(added);
        return NULL;
    }
    *added = *model;
    added->object = object;
    added->references = 1;
    added->next = *bucket_of(self, added->hash);
    *bucket_of(self, added->hash) = added;
    self->array_count++;
    return added;
}

array *array_find(plan *self, host_object object, error *failure) {
    array wanted;
    failure->kind = ERROR_NONE;
    return describe(self, object, &wanted, failure) ? look_up(self, &wanted) : NULL;
}

array *array_acquire(plan *self, host_object object, error *failure) {
    array wanted;
    if (!describe(self, object, &wanted, failure)) return NULL;
    array *found = look_up(self, &wanted);
    if (!found) return add(self, &wanted, failure);
    found->references++;
    return found;
}

static void release_rows(plan *self, array *data) {
    vec_each (row, &data->rows) array_release(self, *row);
    memory_free(data->rows.at);
}

static bool collect_rows(plan *self, const binding *rows, array *out, error *failure) {
    if (!heap_reserve(&out->rows, rows->row_count + 1, failure)) return false;
    for (uint32_t i = 0; i < rows->row_count; i++) {
        array *row = array_acquire(self, rows->rows[i], failure);
        if (!row) return false;
        out->rows.at[out->rows.count++] = row;
        out->host.bytes += row->host.bytes;
        out->host.element_bytes = row->host.element_bytes;
    }
    return true;
}

array *array_acquire_rows(plan *self, const binding *rows, error *failure) {
    array wanted = {.object = rows->object, .hash = self->host->identity_hash(rows->object), .host.element_bytes = 1};
    bool is_collected = collect_rows(self, rows, &wanted, failure);
    array *found = is_collected ? look_up(self, &wanted) : NULL;
    array *added = is_collected && !found ? add(self, &wanted, failure) : NULL;
    if (added) return added;
    release_rows(self, &wanted);
    if (found) found->references++;
    return found;
}

void array_release(plan *self, array *data) {
    if (--data->references) return;
    array **link = bucket_of(self, data->hash);
    while (*link != data) link = &(*link)->next;
    *link = data->next;
    self->array_count--;
    if (data->locked_by) data->locked_by->methods->unlock_pages(data->locked_by, data->host.address);
    if (data->anchor) self->host->unanchor(data->anchor);
    release_rows(self, data);
    self->host->release(data->object);
    memory_free(data);
}

typedef struct {
    lane *lane; // NULL if the other end is host memory, whose address is then `other.offset`
    device_pointer other;
    bool fills_array;
} movement;

static bool move_bytes(movement *how, void *host, uint64_t bytes, bool waits, error *failure) {
    device_pointer other = how->other;
    how->other.offset += bytes;
    if (!how->lane) {
        void *address = (void *)(uintptr_t)other.offset;
        memcpy(how->fills_array ? host : address, how->fills_array ? address : host, bytes);
        return true;
    }
    const device_methods *methods = how->lane->device->methods;
    how->lane->is_busy |= !waits;
    return how->fills_array ? methods->download(how->lane->queue, host, other, bytes, waits, failure)
                            : methods->upload(how->lane->queue, other, host, bytes, waits, failure);
}

static bool move_mapped(movement *how, void *host, uint64_t bytes, error *failure) {
    device_pointer other = how->other;
    how->other.offset += bytes;
    void *address = (void *)(uintptr_t)other.offset;
    if (!how->lane)
        return mapped_copy(how->fills_array ? host : address, how->fills_array ? address : host, bytes, failure);
    return how->fills_array ? mapped_download(how->lane->device, how->lane->queue, host, other, bytes, failure)
                            : mapped_upload(how->lane->device, how->lane->queue, other, host, bytes, failure);
}

static bool move_pinned(plan *self, movement *how, array *data, uint64_t offset, uint64_t bytes, error *failure) {
    if (how->lane && !lane_finish(how->lane, failure)) return false;
    for (uint64_t done = 0; done < bytes; done += PINNED_BYTES) {
        char *elements = self->host->pin(data->object, failure);
        if (!elements) return false;
        uint64_t piece = bytes - done < PINNED_BYTES ? bytes - done : PINNED_BYTES;
        bool is_moved = move_bytes(how, elements + offset + done, piece, true, failure);
        self->host->unpin(data->object, elements, how->fills_array);
        if (!is_moved) return false;
    }
    return true;
}

static void lock_pages(const plan *self, array *data, device *target) {
    if (data->was_lock_tried || !target->methods->lock_pages) return;
    data->was_lock_tried = true;
    if (data->host.bytes < LOCKED_FROM_BYTES || data->host.is_borrowed) return;
    error unused;
    data->anchor = self->host->anchor(data->object, &unused);
    if (data->anchor && target->methods->lock_pages(target, data->host.address, data->host.bytes))
        data->locked_by = target;
}

static bool move(plan *self, movement *how, array *data, uint64_t offset, uint64_t bytes, error *failure);

// A driver's call costs as much as copying thousands of elements, so the rows cross as one block.
static bool move_staged(plan *self, movement *how, array *data, uint64_t offset, uint64_t bytes, error *failure) {
    void *block = memory_allocate_aligned(bytes, 64, failure);
    if (!block) return false;
    bool is_moved = (!how->fills_array || move_bytes(how, block, bytes, true, failure)) &&
                    array_access(self, data, offset, block, bytes, how->fills_array, failure) &&
                    (how->fills_array || move_bytes(how, block, bytes, true, failure));
    memory_free(block);
    return is_moved;
}

static bool move_rows(plan *self, movement *how, array *data, uint64_t offset, uint64_t bytes, error *failure) {
    if (how->lane && !how->lane->device->shares_memory) return move_staged(self, how, data, offset, bytes, failure);
    vec_each (row, &data->rows) {
        uint64_t size = (*row)->host.bytes, skipped = offset < size ? offset : size;
        uint64_t piece = size - skipped < bytes ? size - skipped : bytes;
        if (!move(self, how, *row, skipped, piece, failure)) return false;
        offset -= skipped;
        bytes -= piece;
    }
    return true;
}

static bool move(plan *self, movement *how, array *data, uint64_t offset, uint64_t bytes, error *failure) {
    if (!bytes) return true;
    if (data->rows.count) return move_rows(self, how, data, offset, bytes, failure);
    if (!data->host.address) return move_pinned(self, how, data, offset, bytes, failure);
    if (data->host.is_borrowed && !self->host->check_alive(data->object, failure)) return false;
    if (data->host.is_read_only && how->fills_array)
        return error_set(failure, ERROR_ARGUMENT, "An array that wraps a read-only segment cannot be an output");
    if (data->host.is_mapped) return move_mapped(how, (char *)data->host.address + offset, bytes, failure);
    if (how->lane) lock_pages(self, data, how->lane->device);
    return move_bytes(how, (char *)data->host.address + offset, bytes, self->is_timing, failure);
}

bool array_access(plan *self, array *data, uint64_t offset, void *other, uint64_t bytes, bool writes, error *failure) {
    movement how = {.other.offset = (uintptr_t)other, .fills_array = writes};
    return move(self, &how, data, offset, bytes, failure);
}

bool array_send(lane *way, array *data, uint64_t offset, device_pointer to, uint64_t bytes, error *failure) {
    plan *self = way->plan;
    if (plan_logs(self)) plan_log(self, "TRANSFER_HOST_TO_DEVICE %" PRIu64 " bytes to %s", bytes, way->device->name);
    uint64_t start = self->is_timing ? platform_nanoseconds() : 0;
    if (!move(self, &(movement){way, to, false}, data, offset, bytes, failure)) return false;
    if (self->is_timing) self->meter->of[TIME_SEND] += platform_nanoseconds() - start;
    self->meter->of[BYTES_SENT] += bytes;
    return plan_trace(self, "transfer", "to device", way->device, start, bytes, failure);
}

bool array_fetch(lane *way, array *data, uint64_t offset, device_pointer from, uint64_t bytes, error *failure) {
    plan *self = way->plan;
    if (plan_logs(self)) plan_log(self, "TRANSFER_DEVICE_TO_HOST %" PRIu64 " bytes from %s", bytes, way->device->name);
    self->meter->of[BYTES_FETCHED] += bytes;
    uint64_t start = self->is_timing ? platform_nanoseconds() : 0;
    return move(self, &(movement){way, from, true}, data, offset, bytes, failure) &&
           plan_trace(self, "transfer", "to host", way->device, start, bytes, failure);
}
