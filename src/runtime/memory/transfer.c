#include "runtime/memory/transfer.h"

#include <inttypes.h>
#include <stdlib.h>

#include "devices/signature.h"
#include "runtime/heap.h"

enum { STAGED_BYTES = 4 << 20 };

struct transfer {
    monitor *observer;
    VEC(move) moves;
    char *stage;
    uint64_t stage_bytes;
};

// Moves of one kind, end to end on the device.
typedef struct {
    const move *first, *end;
    queue *queue;
    uint64_t bytes;
} run;

transfer *transfer_create(monitor *observer, error *failure) {
    transfer *self = heap_new(transfer, 1, failure);
    if (self) self->observer = observer;
    return self;
}

void transfer_destroy(transfer *self) {
    if (!self) return;
    memory_free(self->moves.at);
    memory_free(self->stage);
    memory_free(self);
}

bool transfer_add(transfer *self, const move *added, error *failure) {
    return heap_push(&self->moves, *added, failure);
}

uint64_t transfer_now(const transfer *self) {
    return monitor_now(self->observer);
}

bool transfer_report(transfer *self, move_kind kind, const device *target, uint64_t bytes, uint64_t start,
                     error *failure) {
    static const char *const steps[] = {"TRANSFER_HOST_TO_DEVICE", "TRANSFER_DEVICE_TO_HOST", "MIGRATE"};
    static const char *const names[] = {"to device", "to host", "between devices"};
    monitor *observer = self->observer;
    if (monitor_logs(observer))
        monitor_log(observer, "%s %" PRIu64 " bytes %s %s", steps[kind], bytes, kind == MOVE_FETCH ? "from" : "to",
                    target->name);
    if (kind != MOVE_BETWEEN_COPIES) observer->meter->of[kind == MOVE_SEND ? BYTES_SENT : BYTES_FETCHED] += bytes;
    if (kind == MOVE_SEND) observer->meter->of[TIME_SEND] += monitor_now(observer) - start;
    return monitor_trace(observer, "transfer", names[kind], target, start, bytes, failure);
}

static uint64_t staged_part(uint64_t bytes) {
    return bytes < STAGED_BYTES ? bytes : STAGED_BYTES;
}

static char *stage_for(transfer *self, uint64_t bytes, error *failure) {
    if (self->stage_bytes >= staged_part(bytes)) return self->stage;
    memory_free(self->stage);
    self->stage = memory_allocate_aligned(staged_part(bytes), 64, failure);
    self->stage_bytes = self->stage ? staged_part(bytes) : 0;
    return self->stage;
}

static void finish(const move *each, stamp written) {
    if (each->done) each->done(each, written);
}

static bool send_directly(const transfer *self, const move *each, queue *way, error *failure) {
    device_end other = {way, location_pointer(each->place), false, self->observer->is_timing};
    if (!each->source)
        return span_begin_read(each->span, way, failure) &&
               span_copy(each->span, each->offset, each->bytes, other, failure);
    bool is_sent = queue_upload(way, other.pointer, each->source, each->bytes, other.waits, failure);
    if (!other.waits) span_note_copy(each->span, way, false);
    return is_sent;
}

static bool send_staged(transfer *self, run moves, error *failure) {
    char *stage = stage_for(self, moves.bytes, failure), *at = stage;
    if (!stage) return false;
    for (const move *each = moves.first; each != moves.end; at += each++->bytes) {
        if (each->source)
            memcpy(at, each->source, each->bytes);
        else if (!span_read(each->span, each->offset, at, each->bytes, failure))
            return false;
    }
    return queue_upload(moves.queue, location_pointer(moves.first->place), stage, moves.bytes, true, failure);
}

static bool send(transfer *self, run moves, error *failure) {
    bool is_sent = true;
    queue_overtake(moves.queue, moves.first->may_overtake);
    if (moves.end - moves.first > 1 && !queue_device(moves.queue)->shares_memory)
        is_sent = send_staged(self, moves, failure);
    else
        for (const move *each = moves.first; is_sent && each != moves.end; each++)
            is_sent = send_directly(self, each, moves.queue, failure);
    queue_overtake(moves.queue, false);
    for (const move *each = moves.first; is_sent && each != moves.end; each++) finish(each, (stamp){0});
    return is_sent;
}

static bool fetch_directly(const transfer *self, const move *each, queue *way, error *failure) {
    if (!span_begin_write(each->span, way, failure)) return false;
    device_end other = {way, location_pointer(each->place), true, self->observer->is_timing};
    bool is_fetched = span_copy(each->span, each->offset, each->bytes, other, failure);
    stamp written = span_end_write(each->span);
    if (is_fetched) finish(each, written);
    return is_fetched;
}

// The device's bytes where the host can read them.
static const char *bring(transfer *self, location place, uint64_t bytes, error *failure) {
    queue *way = place.block->queue;
    if (queue_device(way)->shares_memory) return (const char *)(uintptr_t)flat_address(location_pointer(place));
    char *stage = stage_for(self, bytes, failure);
    return stage && queue_download(way, stage, location_pointer(place), bytes, true, failure) ? stage : NULL;
}

static bool land(const move *each, uint64_t done, const char *results, uint64_t bytes, error *failure) {
    uint64_t offset = each->offset + done;
    if (!(each->base ? span_merge(each->span, offset, results, each->base + done, bytes, failure)
                     : span_write(each->span, offset, results, bytes, failure)))
        return false;
    if (done + bytes == each->bytes) finish(each, each->base ? (stamp){0} : span_stamp(each->span));
    return true;
}

static bool fetch(transfer *self, run moves, error *failure) {
    const move *first = moves.first;
    if (moves.end - first > 1) {
        const char *results = bring(self, first->place, moves.bytes, failure);
        for (const move *each = first; results && each != moves.end; results += each++->bytes)
            if (!land(each, 0, results, each->bytes, failure)) return false;
        return results != NULL;
    }
    if (!first->base) return fetch_directly(self, first, moves.queue, failure);
    for (uint64_t done = 0; done < moves.bytes; done += STAGED_BYTES) {
        uint64_t bytes = staged_part(moves.bytes - done);
        const char *results = bring(self, location_plus(first->place, done), bytes, failure);
        if (!results || !land(first, done, results, bytes, failure)) return false;
    }
    return true;
}

static bool move_between_copies(transfer *self, run moves, error *failure) {
    location to = moves.first->place, from = moves.first->from;
    if (from.block->queue == moves.queue) {
        if (!queue_copy(moves.queue, location_pointer(to), location_pointer(from), moves.bytes, failure)) return false;
    } else {
        for (uint64_t done = 0; done < moves.bytes; done += STAGED_BYTES) {
            uint64_t bytes = staged_part(moves.bytes - done);
            const char *part = bring(self, location_plus(from, done), bytes, failure);
            if (!part ||
                !queue_upload(moves.queue, location_pointer(location_plus(to, done)), part, bytes, true, failure))
                return false;
        }
    }
    for (const move *each = moves.first; each != moves.end; each++) finish(each, (stamp){0});
    return true;
}

static int by_place(const void *first, const void *second) {
    const location *a = &((const move *)first)->place, *b = &((const move *)second)->place;
    if (a->block != b->block) return a->block->number < b->block->number ? -1 : 1;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

static void sort(transfer *self) {
    for (uint32_t i = 1; i < self->moves.count; i++) {
        if (by_place(&self->moves.at[i - 1], &self->moves.at[i]) <= 0) continue;
        qsort(self->moves.at, self->moves.count, sizeof(move), by_place);
        return;
    }
}

static bool continues(run moves, const move *next) {
    const move *first = moves.first;
    if (next->kind != first->kind || !locations_equal(next->place, location_plus(first->place, moves.bytes)))
        return false;
    if (next->kind == MOVE_BETWEEN_COPIES) return locations_equal(next->from, location_plus(first->from, moves.bytes));
    return moves.bytes + next->bytes <= STAGED_BYTES && next->may_overtake == first->may_overtake;
}

bool transfer_run(transfer *self, bool is_wanted, error *failure) {
    static bool (*const makers[])(transfer *, run, error *) = {send, fetch, move_between_copies};
    if (!self->moves.count) return is_wanted;
    sort(self);
    const move *end = self->moves.at + self->moves.count;
    bool is_done = is_wanted;
    for (const move *first = self->moves.at; is_done && first != end;) {
        run moves = {first, first + 1, first->place.block->queue, first->bytes};
        while (moves.end != end && continues(moves, moves.end)) moves.bytes += moves.end++->bytes;
        uint64_t start = monitor_now(self->observer);
        is_done = makers[first->kind](self, moves, failure) &&
                  transfer_report(self, first->kind, queue_device(moves.queue), moves.bytes, start, failure);
        first = moves.end;
    }
    self->moves.count = 0;
    return is_done;
}
