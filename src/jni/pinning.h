// Pins heap arrays, in a way that cannot starve the JVM's other threads of memory.
#pragma once

#include "runtime/host.h"

// A runtime_host's `pin` and `unpin`.
void *pinning_pin(host_object array, error *failure);
void pinning_unpin(host_object array, void *elements, bool is_written);
