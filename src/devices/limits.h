// The errors for asking more of a device than it has.
#pragma once

#include "devices/device.h"

// For an allocation that the driver could not fit. Returns NULL.
device_memory *device_is_full(const device *self, uint64_t bytes, error *failure);
bool device_check_allocation(const device *self, uint64_t bytes, error *failure);
// The passes split a grid that has too many groups; nothing splits a prebuilt kernel's.
bool device_check_groups(const device *self, const device_launch *launch, error *failure);
// For ir_target. A GPU's driver sets private memory aside for every thread that could be resident at once.
uint32_t device_private_bytes(const device *self, uint64_t resident_threads);
// Adds the display's watchdog to a failure that it may have caused. Returns false.
bool device_blame_watchdog(const device *self, error *failure);
