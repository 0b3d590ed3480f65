#include "runtime/commands/stream.h"

#include <stdio.h>

#include "ir/failure.h"
#include "runtime/commands/command_list.h"
#include "runtime/heap.h"

enum {
    STATUS_SLOTS = 128,
    RECORD_BYTES = IR_FAILURE_WORDS * sizeof(int64_t),
    STATUS_BYTES = STATUS_SLOTS * RECORD_BYTES,
    NANOSECONDS_BETWEEN_INTERRUPT_CHECKS = 5000000,
};

struct stream {
    stream *next;
    streams *owner;
    device *device;
    uint32_t number;
    queue *queue;
    VEC(command_list *) lists; // by selection; any may be NULL
    device_event *started, *ended;
    // Failure records, and the owner of each that has not been checked yet.
    device_memory *status;
    int64_t *status_on_host;
    bool is_status_locked, is_status_clear;
    const thrower *unchecked[STATUS_SLOTS];
    uint32_t unchecked_count;
};

typedef struct {
    const thrower *from; // NULL for none
    const char *pattern;
    const ir_site *site;
    int32_t a, b;
} exception;

struct streams {
    monitor *observer;
    stream *first;
    stream *deferring; // the one that may have launches that are not submitted
    uint32_t selection;
    uint64_t next_interrupt_check; // 0 at the start of an execution
    bool has_launched;
    exception raised;
};

streams *streams_create(monitor *observer, error *failure) {
    streams *self = heap_new(streams, 1, failure);
    if (self) self->observer = observer;
    return self;
}

void streams_forget_commands(streams *self) {
    for (stream *each = self->first; each; each = each->next)
        while (each->lists.count) command_list_destroy(each->lists.at[--each->lists.count]);
}

void streams_destroy(streams *self) {
    if (!self) return;
    streams_forget_commands(self);
    while (self->first) {
        stream *each = self->first;
        device *target = each->device;
        self->first = each->next;
        queue_release(each->queue, each->status);
        if (each->is_status_locked) target->methods->unlock_pages(target, each->status_on_host);
        if (each->started) target->methods->destroy_event(target, each->started);
        if (each->ended) target->methods->destroy_event(target, each->ended);
        queue_destroy(each->queue);
        memory_free(each->status_on_host);
        memory_free((void *)each->lists.at);
        memory_free(each);
    }
    memory_free(self);
}

stream *streams_get(streams *self, device *target, uint32_t number, error *failure) {
    for (stream *each = self->first; each; each = each->next)
        if (each->device == target && each->number == number) return each;
    queue *home = queue_create(target, self->observer, failure);
    stream *added = home ? heap_new(stream, 1, failure) : NULL;
    if (!added) {
        queue_destroy(home);
        return NULL;
    }
    *added = (stream){.next = self->first, .owner = self, .device = target, .number = number, .queue = home};
    return self->first = added;
}

void streams_begin(streams *self, uint32_t selection) {
    self->selection = selection;
    self->next_interrupt_check = 0;
    self->has_launched = false;
    for (stream *each = self->first; each; each = each->next)
        if (selection < each->lists.count && each->lists.at[selection])
            command_list_rewind(each->lists.at[selection], self->observer->options->replays_always);
}

bool streams_check_interrupt(streams *self, error *failure) {
    // Reading the clock would be a tenth of the time of an execution with one tiny launch.
    if (!self->has_launched) return self->has_launched = true;
    uint64_t now = platform_nanoseconds(), due = self->next_interrupt_check;
    if (now < due) return true;
    self->next_interrupt_check = now + NANOSECONDS_BETWEEN_INTERRUPT_CHECKS;
    return !due || !self->observer->host->is_interrupted() ||
           error_set(failure, ERROR_INTERRUPTED, "The execution was interrupted");
}

bool streams_raise(streams *self, const thrower *from, const char *pattern, const ir_site *site, int32_t a, int32_t b,
                   error *failure) {
    if (!self->raised.from) self->raised = (exception){from, pattern, site, a, b};
    return error_set(failure, ERROR_HOST, "The task %s threw an exception", from->name);
}

bool streams_have_raised(const streams *self) {
    return self->raised.from != NULL;
}

static void fill_in(const char *pattern, int32_t a, int32_t b, char *out, size_t size) {
    size_t used = 0;
    while (*pattern && used + sizeof "-2147483648" < size) {
        if (strncmp(pattern, "{a}", 3) == 0 || strncmp(pattern, "{b}", 3) == 0) {
            used += (size_t)snprintf(out + used, size - used, "%d", pattern[1] == 'a' ? a : b);
            pattern += 3;
        } else {
            out[used++] = *pattern;
            pattern += strncmp(pattern, "{{", 2) == 0 ? 2 : 1;
        }
    }
    out[used] = '\0';
}

void streams_throw(streams *self, error *failure) {
    exception raised = self->raised;
    if (!raised.from) return;
    self->raised.from = NULL;
    char class_name[ERROR_MESSAGE_SIZE];
    fill_in(raised.pattern, raised.a, raised.b, class_name, sizeof class_name);
    char *separator = strstr(class_name, ": ");
    if (separator) *separator = '\0';
    self->observer->host->throw_from(raised.from->code, class_name, separator ? separator + 2 : NULL, raised.site,
                                     failure);
}

bool stream_drain(stream *self, error *failure) {
    uint32_t count = self->unchecked_count;
    if (!count) return queue_finish(self->queue, failure);
    self->unchecked_count = 0;
    self->is_status_clear = false;
    if (self->status && !queue_download(self->queue, self->status_on_host, (device_pointer){self->status, 0},
                                        (uint64_t)count * RECORD_BYTES, false, failure))
        return false;
    if (!queue_finish(self->queue, failure)) return false;
    for (size_t i = 0; i < count; i++) {
        const int64_t *record = self->status_on_host + i * IR_FAILURE_WORDS;
        if (record[IR_FAILURE_WORDS - 1] == IR_NO_FAILURE) continue;
        ir_failure_details details = ir_read_failure(record);
        const thrower *from = self->unchecked[i];
        if (details.position >= from->function->failures.count)
            return error_set(failure, ERROR_INTERNAL, "%s left a damaged failure record", from->name);
        const ir_failure *cause = &from->function->failures.at[details.position];
        return streams_raise(self->owner, from, cause->text, cause->site, details.a, details.b, failure);
    }
    self->is_status_clear = true;
    return true;
}

// A device that shares memory is checked as it goes, so whatever the others have queued came earlier.
bool streams_drain(streams *self, error *failure) {
    for (stream *each = self->first; each; each = each->next)
        if (!each->device->shares_memory && !stream_drain(each, failure)) return false;
    for (stream *each = self->first; each; each = each->next)
        if (each->device->shares_memory && each->unchecked_count && !stream_drain(each, failure)) return false;
    return true;
}

bool stream_check(stream *self, error *failure) {
    if (!self->device->shares_memory || !self->unchecked_count) return true;
    bool has_failed = self->status_on_host[IR_FAILURE_WORDS - 1] != IR_NO_FAILURE;
    return has_failed ? streams_drain(self->owner, failure) : stream_drain(self, failure);
}

void streams_abandon(streams *self) {
    for (stream *each = self->first; each; each = each->next) {
        queue_abandon(each->queue);
        each->is_status_clear &= !each->unchecked_count;
        each->unchecked_count = 0;
    }
}

queue *stream_queue(const stream *self) {
    return self->queue;
}

static bool clear_status(stream *self, error *failure) {
    device *target = self->device;
    if (!self->status_on_host) {
        self->status_on_host = memory_allocate_aligned(STATUS_BYTES, STATUS_BYTES, failure);
        if (!self->status_on_host) return false;
        self->is_status_locked =
            target->methods->lock_pages && target->methods->lock_pages(target, self->status_on_host, STATUS_BYTES);
    }
    for (size_t i = 0; i < STATUS_BYTES / sizeof(int64_t); i++) self->status_on_host[i] = IR_NO_FAILURE;
    if (target->shares_memory) return true;
    if (!self->status) self->status = queue_allocate(self->queue, STATUS_BYTES, failure);
    return self->status && queue_upload(self->queue, (device_pointer){self->status, 0}, self->status_on_host,
                                        STATUS_BYTES, true, failure);
}

bool stream_take_status(stream *self, const thrower *owner, device_pointer *record, error *failure) {
    if (!stream_check(self, failure)) return false;
    if (self->unchecked_count == STATUS_SLOTS && !stream_drain(self, failure)) return false;
    if (!self->is_status_clear && !clear_status(self, failure)) return false;
    self->is_status_clear = true;
    device_pointer first = {self->status, self->status ? 0 : (uintptr_t)self->status_on_host};
    *record = pointer_plus(first, (uint64_t)self->unchecked_count * RECORD_BYTES);
    self->unchecked[self->unchecked_count++] = owner;
    return true;
}

static bool launch_timed(stream *self, device_queue *to, const device_launch *launch, uint64_t *nanoseconds,
                         error *failure) {
    device *target = self->device;
    const device_methods *methods = target->methods;
    if (target->shares_memory) {
        uint64_t start = platform_nanoseconds();
        bool is_done = methods->launch(to, launch, failure);
        *nanoseconds = platform_nanoseconds() - start;
        return is_done;
    }
    if (!self->started) self->started = methods->create_event(target, failure);
    if (self->started && !self->ended) self->ended = methods->create_event(target, failure);
    return self->ended && methods->record(to, self->started, failure) && methods->launch(to, launch, failure) &&
           methods->record(to, self->ended, failure) && queue_finish(self->queue, failure) &&
           methods->elapsed(target, self->started, self->ended, nanoseconds, failure);
}

static command_list *current_list(stream *self, error *failure) {
    uint32_t selection = self->owner->selection;
    while (self->lists.count <= selection)
        if (!heap_push(&self->lists, NULL, failure)) return NULL;
    if (!self->lists.at[selection]) self->lists.at[selection] = command_list_create(self->queue, failure);
    return self->lists.at[selection];
}

bool stream_launch(stream *self, program *owner, const device_launch *launch, uint32_t argument_count, error *failure) {
    streams *all = self->owner;
    monitor *observer = all->observer;
    // Another device must not idle while this one works.
    if (all->deferring && all->deferring != self) {
        if (!queue_submit(all->deferring->queue, failure)) return false;
        all->deferring = NULL;
    }
    if (owner && self->device->methods->create_replay && !observer->is_timing) {
        command_list *list = current_list(self, failure);
        all->deferring = self;
        return list && command_list_add(list, owner, launch, argument_count, failure);
    }
    device_queue *to = queue_enter(self->queue, failure);
    if (!to || !observer->is_timing) return to && self->device->methods->launch(to, launch, failure);
    uint64_t nanoseconds = 0;
    bool is_done = launch_timed(self, to, launch, &nanoseconds, failure);
    observer->meter->of[TIME_KERNEL] += nanoseconds;
    observer->kernel_time += nanoseconds;
    return is_done;
}
