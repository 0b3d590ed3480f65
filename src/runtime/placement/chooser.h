// Finds the best device for a graph. Each execution runs once, on one candidate, and is timed: the CPU first, then the
// JVM, then the other devices. A candidate that cannot win is left early, or never started.
#pragma once

#include "runtime/tasks/sequence.h"

typedef struct chooser chooser;

typedef struct {
    bool is_on_jvm;   // where that gives the same answer
    bool is_unproven; // its device may yet fail, so no result is fetched until the tasks have finished
} run_mode;

typedef struct {
    task_context *context;
    sequence *tasks;
    space *space;
    const char *name;
    counters *meter;
    bool sends_always;
    // Runs the graph once, from its inputs to its outputs.
    bool (*run)(void *graph, run_mode mode, error *failure);
    void *graph;
} chooser_subject;

// Fails if no device can serve the context's policy.
bool chooser_check_policy(const task_context *context, error *failure);
// Whether its tasks can move.
bool chooser_applies(const sequence *tasks);

// Moves the tasks to the CPU device.
chooser *chooser_create(const chooser_subject *subject, error *failure);
void chooser_destroy(chooser *self);
// Runs the graph once, on the device whose turn it is.
bool chooser_run(chooser *self, error *failure);
