// The profile of an execution as JSON, with TornadoVM's keys: every value is a string, and times are in ns.
#pragma once

#include "runtime/catalog.h"
#include "runtime/observe/counters.h"

typedef struct profile profile;

// All of these are called under arena_try.
profile *profile_begin(arena *memory, catalog *devices);
// `sum` includes the counters of the tasks, which follow.
void profile_add_graph(profile *self, const char *name, const counters *sum);
// `target` is NULL for a task on the JVM. `entry` may be NULL.
void profile_add_task(profile *self, const char *name, const device *target, const ir_site *entry,
                      const counters *spent);
const char *profile_end(profile *self);

void counters_add(counters *sum, const counters *part);
