// What the C API's plans share: the options and the runtime. Also how a failure reaches the caller.
#pragma once

#include <gyre.h>

#include "runtime/plan/runtime.h"

// Returns false if the option is not set.
bool process_option(const char *key, char value[PROPERTY_SIZE]);
runtime *process_runtime(error *failure);

// Copies `failure` to `problem`, which may be NULL, and returns false.
bool report(gyre_error *problem, const error *failure);
// Fails with a message that names `what`, if `pointer` is NULL.
bool is_given(const void *pointer, const char *what, error *failure);

extern const runtime_host buffer_host;
