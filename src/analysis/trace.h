// Runs the part of a task that computes some accesses' addresses, with the launch's values and without its data.
// It answers for subscripts that are not affine. What follows from a load is unknown, and both arms of a branch on it
// are taken.
#pragma once

#include "analysis/launch.h"

typedef enum {
    TRACE_ALL,           // every iteration, in Java's order, until the steps run out
    TRACE_SAMPLE,        // some first, last and scattered iterations of each long loop
    TRACE_ANY_ITERATION, // one iteration of the loop, with its index and those around it unknown
} trace_mode;

typedef struct {
    const ir_node *access;
    const ir_node *buffer; // NULL if it is unknown
    int64_t index;
    bool has_index;
    bool is_certain;         // no unknown branch or loop lies between the access and the traced loop
    uint32_t run, iteration; // of the traced loop; both count from 1
} trace_event;

typedef struct {
    const ir_node *loop; // a `for`
    ir_nodes accesses;   // inside it
    trace_mode mode;
    bool (*visit)(void *data, const trace_event *event); // returns false to stop
    void *data;
} trace_request;

// Returns whether every access of the mode's iterations was visited.
bool trace_accesses(launch_values *launch, const trace_request *request);
