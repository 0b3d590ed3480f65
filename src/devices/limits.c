#include "devices/limits.h"

#include <inttypes.h>

device_memory *device_is_full(const device *self, uint64_t bytes, error *failure) {
    error_set(failure, ERROR_DEVICE_MEMORY, "out of memory: could not allocate %" PRIu64 " bytes on %s", bytes,
              self->name);
    return NULL;
}

bool device_check_allocation(const device *self, uint64_t bytes, error *failure) {
    if (bytes <= self->max_allocation_bytes) return true;
    return error_set(failure, ERROR_DEVICE_MEMORY,
                     "a buffer of %" PRIu64 " bytes is past the maximum allocation of %s, %" PRIu64
                     " bytes: split the data, or use withBatch",
                     bytes, self->name, self->max_allocation_bytes);
}

bool device_check_groups(const device *self, const device_launch *launch, error *failure) {
    for (int axis = 0; axis < 3; axis++)
        if (launch->groups[axis] > self->target.max_groups[axis])
            return error_set(failure, ERROR_ARGUMENT, "The grid has %u work-groups along %c, and the limit of %s is %u",
                             launch->groups[axis], "xyz"[axis], self -> name, self -> target.max_groups[axis]);
    return true;
}

uint32_t device_private_bytes(const device *self, uint64_t resident_threads) {
    uint64_t each = self->memory_bytes / 8 * 7 / (resident_threads ? resident_threads : 1);
    return each < UINT32_MAX ? (uint32_t)each : UINT32_MAX;
}

bool device_blame_watchdog(const device *self, error *failure) {
    if (!failure || !self->has_watchdog) return false;
    error cause = *failure;
    return error_set(failure, cause.kind,
                     "%s. %s drives a display, whose watchdog ends a kernel that runs for more than a few seconds: "
                     "split the work into shorter tasks, or use another device",
                     cause.message, self->name);
}
