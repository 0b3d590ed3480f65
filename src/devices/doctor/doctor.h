// Why a device is missing, and what to do about it.
#pragma once

#include "base/text.h"
#include "devices/device.h"

// Adds a section on one back end, given what its `discover` gave. Call it under arena_try.
void doctor_report(text *out, const char *backend, device *const *devices, uint32_t count, const error *why_none);
