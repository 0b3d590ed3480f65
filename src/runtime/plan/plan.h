// Task graphs and the device memory that they use. A plan is for one thread at a time. Graphs and tasks are numbered
// in the order in which they were added, and the caller checks those numbers.
#pragma once

#include "runtime/plan/runtime.h"
#include "runtime/tasks/grids.h"

typedef struct plan plan;

// gyre.internal.Graph repeats these.
typedef enum {
    TRANSFER_FETCH = 1,
    TRANSFER_SEND_ONCE = 2,
    TRANSFER_SEND_ALWAYS = 4,
    TRANSFER_CONSUME = 8,
    TRANSFER_KEEP = 16,
} transfer_mode;

typedef enum { RUN_EXECUTE, RUN_WARM_UP, RUN_COMPILE } run_purpose;

enum { ALL_GRAPHS = -1 };

typedef struct {
    ir_type type; // IR_PTR for an array
    uint64_t bits;
    bool is_written;
} prebuilt_argument;

typedef struct {
    device_code code; // OpenCL C, PTX or SPIR-V
    const char *entry;
    task_request task; // its `arguments` are the arrays, at their positions among all the arguments
    const prebuilt_argument *arguments;
    bool has_tornado_convention; // see prebuilt.c; otherwise the kernel takes just its arguments
    device_code atomics;         // under that convention, the first values of the hidden array of atomics
} prebuilt_request;

plan *plan_create(runtime *shared, error *failure);
void plan_destroy(plan *self);

// With `sends_always`, an array that is not declared TRANSFER_SEND_ONCE is sent at each execution.
bool plan_add_graph(plan *self, const char *name, bool sends_always, error *failure);
// These add to the last graph, and retain the objects. `name` is "graph.task". `call` leads to the code and the
// arguments, and is what the host's `run_task` takes. `producer` may be NULL.
bool plan_add_task(plan *self, const char *name, host_object call, const task_request *request, error *failure);
bool plan_add_prebuilt(plan *self, const char *name, host_object call, const prebuilt_request *request, error *failure);
bool plan_add_transfer(plan *self, host_object object, transfer_mode mode, const char *producer, error *failure);

// Takes the keys in settings.c.
bool plan_configure(plan *self, const char *key, const char *value, error *failure);
bool plan_set_grid(plan *self, int graph_index, int task_index, const user_grid *grid, error *failure);
// Moves the task of that name, or with NULL every task of the graph, which may be ALL_GRAPHS.
bool plan_set_device(plan *self, int graph_index, const char *task_name, device *target, error *failure);
// The device of the task of that name, or with NULL of the graph's first.
device *plan_device(plan *self, int graph_index, const char *task_name, error *failure);

bool plan_run(plan *self, int graph_index, run_purpose purpose, error *failure);

bool plan_fetch(plan *self, host_object object, error *failure);
// `first`, `count` and `offset` are in elements.
bool plan_fetch_range(plan *self, host_object object, int64_t first, int64_t count, error *failure);
bool plan_map(plan *self, int view_graph, host_object view, int source_graph, host_object source, int64_t offset,
              error *failure);
uint64_t plan_memory_in_use(const plan *self);
void plan_free_memory(plan *self);

bool plan_profiles(const plan *self);
// Of the graphs that ran last: their counters added up, and JSON for memory_free.
char *plan_profile(const plan *self, counters *total, error *failure);
