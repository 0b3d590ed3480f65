// A plan's queues, and the failure records of the kernels on them. A device that queues work is not waited for between
// launches: each `status` has a record of its own, and they are read together, in order.
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "devices/platform.h"
#include "ir/failure.h"
#include "runtime/plan/plan_state.h"

enum { RECORD_BYTES = IR_FAILURE_WORDS * sizeof(int64_t), STATUS_BYTES = STATUS_SLOTS * RECORD_BYTES };

static lane *add_lane(plan *self, lane **link, device *target, error *failure) {
    lane *added = target->methods->open(target, failure) ? heap_new(lane, 1, failure) : NULL;
    if (!added) return NULL;
    added->queue = target->methods->create_queue(target, failure);
    if (!added->queue) {
        memory_free(added);
        return NULL;
    }
    added->plan = self;
    added->device = target;
    added->next = *link;
    return *link = added;
}

lane *lane_for(plan *self, device *target, error *failure) {
    for (lane *each = self->lanes; each; each = each->next)
        if (each->device == target) return each;
    return add_lane(self, &self->lanes, target, failure);
}

lane *lane_beside(lane *self, error *failure) {
    if (!self->beside) self->beside = add_lane(self->plan, &self->next, self->device, failure);
    return self->beside;
}

void lanes_destroy(plan *self) {
    while (self->lanes) {
        lane *each = self->lanes;
        device *target = each->device;
        self->lanes = each->next;
        lane_release(each, each->status);
        if (each->is_status_locked) target->methods->unlock_pages(target, each->status_on_host);
        if (each->started) target->methods->destroy_event(target, each->started);
        if (each->ended) target->methods->destroy_event(target, each->ended);
        target->methods->destroy_queue(each->queue);
        memory_free(each->status_on_host);
        memory_free(each);
    }
}

void lane_wait(lane *self) {
    if (!self->is_busy || self->device->shares_memory) return;
    self->is_busy = false;
    self->device->methods->finish(self->queue, &self->unreported);
}

bool lane_finish(lane *self, error *failure) {
    lane_wait(self);
    if (self->unreported.kind == ERROR_NONE) return true;
    *failure = self->unreported;
    self->unreported.kind = ERROR_NONE;
    return false;
}

static device_memory *allocate(lane *self, uint64_t bytes, error *failure) {
    const runtime_host *host = self->plan->host;
    device_memory *memory = self->device->methods->allocate(self->device, bytes, failure);
    if (memory || failure->kind != ERROR_DEVICE_MEMORY || !host->reclaim) return memory;
    host->reclaim();
    return self->device->methods->allocate(self->device, bytes, failure);
}

device_memory *lane_allocate(lane *self, uint64_t bytes, error *failure) {
    if (plan_logs(self->plan)) plan_log(self->plan, "ALLOC %" PRIu64 " bytes on %s", bytes, self->device->name);
    return allocate(self, bytes, failure);
}

void lane_release(lane *self, device_memory *memory) {
    if (!memory) return;
    lane_wait(self);
    self->device->methods->release(self->device, memory);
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

bool task_throw(task *self, const char *pattern, const ir_site *site, int32_t a, int32_t b, error *failure) {
    char class_name[ERROR_MESSAGE_SIZE];
    fill_in(pattern, a, b, class_name, sizeof class_name);
    char *separator = strstr(class_name, ": ");
    if (separator) *separator = '\0';
    return self->graph->plan->host->throw_from(self->request.code, class_name, separator ? separator + 2 : NULL, site,
                                               failure);
}

bool lane_drain(lane *self, error *failure) {
    uint32_t count = self->unchecked_count;
    if (!count) return lane_finish(self, failure);
    self->unchecked_count = 0;
    self->is_status_clear = false;
    self->is_busy = true;
    if (self->status &&
        !self->device->methods->download(self->queue, self->status_on_host, (device_pointer){self->status, 0},
                                         (uint64_t)count * RECORD_BYTES, false, failure))
        return false;
    if (!lane_finish(self, failure)) return false;
    for (size_t i = 0; i < count; i++) {
        const int64_t *record = self->status_on_host + i * IR_FAILURE_WORDS;
        if (record[IR_FAILURE_WORDS - 1] == IR_NO_FAILURE) continue;
        ir_failure_details details = ir_read_failure(record);
        const ir_function *function = self->unchecked[i]->compiled.program->function;
        if (details.position >= function->failures.count)
            return error_set(failure, ERROR_INTERNAL, "%s left a damaged failure record", self->unchecked[i]->name);
        const ir_failure *cause = &function->failures.at[details.position];
        return task_throw(self->unchecked[i], cause->text, cause->site, details.a, details.b, failure);
    }
    self->is_status_clear = true;
    return true;
}

// A device that shares memory is checked as it goes, so whatever the others have queued came earlier.
bool lanes_drain(plan *self, error *failure) {
    for (lane *each = self->lanes; each; each = each->next)
        if (!each->device->shares_memory && !lane_drain(each, failure)) return false;
    for (lane *each = self->lanes; each; each = each->next)
        if (!lane_drain(each, failure)) return false;
    return true;
}

void lanes_abandon(plan *self) {
    for (lane *each = self->lanes; each; each = each->next) {
        lane_wait(each);
        each->unreported.kind = ERROR_NONE;
        each->is_status_clear &= !each->unchecked_count;
        each->unchecked_count = 0;
    }
    vec_each (each, &self->graphs) graph_forget_replay(*each);
}

static bool clear_status(lane *self, error *failure) {
    device *target = self->device;
    if (!self->status_on_host) {
        self->status_on_host = memory_allocate_aligned(STATUS_BYTES, STATUS_BYTES, failure);
        if (!self->status_on_host) return false;
        self->is_status_locked =
            target->methods->lock_pages && target->methods->lock_pages(target, self->status_on_host, STATUS_BYTES);
    }
    for (size_t i = 0; i < STATUS_BYTES / sizeof(int64_t); i++) self->status_on_host[i] = IR_NO_FAILURE;
    if (target->shares_memory) return true;
    if (!self->status) self->status = allocate(self, STATUS_BYTES, failure);
    return self->status && target->methods->upload(self->queue, (device_pointer){self->status, 0}, self->status_on_host,
                                                   STATUS_BYTES, true, failure);
}

bool lane_take_status(lane *self, task *owner, device_pointer *record, error *failure) {
    if (!lane_check(self, failure)) return false;
    if (self->unchecked_count == STATUS_SLOTS && !lane_drain(self, failure)) return false;
    if (!self->is_status_clear && !clear_status(self, failure)) return false;
    self->is_status_clear = true;
    device_pointer first = {self->status, self->status ? 0 : (uintptr_t)self->status_on_host};
    *record = pointer_plus(first, (uint64_t)self->unchecked_count * RECORD_BYTES);
    self->unchecked[self->unchecked_count++] = owner;
    return true;
}

static bool launch_timed(lane *self, const device_launch *launch, uint64_t *nanoseconds, error *failure) {
    device *target = self->device;
    const device_methods *methods = target->methods;
    if (target->shares_memory) {
        uint64_t start = platform_nanoseconds();
        bool is_done = methods->launch(self->queue, launch, failure);
        *nanoseconds = platform_nanoseconds() - start;
        return is_done;
    }
    if (!self->started) self->started = methods->create_event(target, failure);
    if (self->started && !self->ended) self->ended = methods->create_event(target, failure);
    return self->ended && methods->record(self->queue, self->started, failure) &&
           methods->launch(self->queue, launch, failure) && methods->record(self->queue, self->ended, failure) &&
           lane_finish(self, failure) && methods->elapsed(target, self->started, self->ended, nanoseconds, failure);
}

bool lane_launch(lane *self, const device_launch *launch, error *failure) {
    self->is_busy = true;
    if (!self->plan->is_timing) return self->device->methods->launch(self->queue, launch, failure);
    uint64_t nanoseconds = 0;
    bool is_done = launch_timed(self, launch, &nanoseconds, failure);
    self->plan->meter->of[TIME_KERNEL] += nanoseconds;
    self->plan->kernel_time += nanoseconds;
    return is_done;
}

bool lane_check(lane *self, error *failure) {
    if (!self->device->shares_memory || !self->unchecked_count) return true;
    bool has_failed = self->status_on_host[IR_FAILURE_WORDS - 1] != IR_NO_FAILURE;
    return has_failed ? lanes_drain(self->plan, failure) : lane_drain(self, failure);
}
