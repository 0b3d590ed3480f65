// The inside of a plan, for the files that implement plan.h.
//
// An `array` is the host's data, known once in a plan. Each graph has its own `use` of it, and the use a `buffer`,
// which graphs share when one consumes another's. A buffer has a `copy` on each device that has needed it.
#pragma once

#include "runtime/heap.h"
#include "runtime/plan/plan.h"
#include "runtime/settings.h"
#include "runtime/warnings.h"

typedef struct array array;
typedef struct buffer buffer;
typedef struct use use;
typedef struct task task;
typedef struct graph graph;
typedef struct fusion fusion;
typedef struct chooser chooser;
typedef struct prebuilt prebuilt;

enum { STATUS_SLOTS = 128, ARRAY_HEADER_BYTES = 16 };

// A plan's queue on one device.
typedef struct lane {
    struct lane *next;
    plan *plan;
    device *device;
    device_queue *queue;
    struct lane *beside;
    bool is_busy;     // work may be under way
    error unreported; // what lane_wait met; usually ERROR_NONE
    device_event *started, *ended;
    // Failure records, and the task of each that has not been checked yet.
    device_memory *status;
    int64_t *status_on_host;
    bool is_status_locked, is_status_clear;
    task *unchecked[STATUS_SLOTS];
    uint32_t unchecked_count;
} lane;

struct array {
    array *next; // in the plan's hash table
    uint32_t hash, references;
    host_object object;
    host_array host;
    VEC(array *) rows; // of an array of arrays, which is kept as their elements end to end
    use *uses;
    device *locked_by;
    host_object anchor; // locked pages must not be freed before they are unlocked
    bool was_lock_tried;
};

typedef struct copy {
    struct copy *next;
    lane *lane;
    device_memory *memory; // NULL where the host's array is used in place
    bool is_current;
} copy;

struct buffer {
    array *array;
    copy *copies;
    uint32_t references;
    bool is_written; // since it was last filled from the host
    bool has_views;
};

struct use {
    graph *graph;
    array *array;
    use *next; // of the same array
    buffer *buffer;
    bool is_view; // the buffer is another array's, and this one starts at `offset` in it
    uint64_t offset;
    uint64_t started, written, fetched; // by the plan's clock

    // These are worked out again whenever a task of the graph is translated.
    unsigned modes;
    graph *producer;
    use *packed_in;    // the array of arrays that this is a row of
    bool is_bound;     // to a task's parameter
    bool follows_host; // it overlaps another use, so it is sent before each task, and fetched after one that writes
    bool is_reduced;
    bool is_overwritten; // see overwrites.c; known only in a graph that chooses its device

    device_memory *pieces[2]; // while the graph runs in batches
    bool is_piece_written;

    bool has_first_value;
    uint64_t first_value, restored; // element 0 of a @Reduce result, and when that was last put back
};

// What a pointer in a task's host code stands for.
typedef struct {
    device_pointer pointer;
    use *use;
    array *unpinned; // used in place, but with no address until it is pinned
    uint32_t alignment;
    device_memory *owned; // for a constant, a field or scratch memory
    uint64_t owned_bytes;
} place;

// A heap array among the arguments of the launch under way.
typedef struct pinning {
    array *array;
    device_argument *argument;
    void *elements;
    const struct pinning *twin; // an earlier argument that is the same array, or NULL
    bool is_written;
} pinning;

typedef struct {
    double unit_seconds;
    bool is_printed;
} launch_history;

// A task as it is compiled for its present arguments and device.
typedef struct {
    translation *translation;
    program *program;
    uint64_t *slots, *values;
    place *places;
    device_argument *arguments;
    pinning *pinnings;
    launch_history *history;
    bool is_sliced;    // see slice.h
    bool touches_host; // it has a field, or a use that follows the host
    // The launches of the last run: the number of each, then its arguments, or the complement of a status's place.
    // Good until a scalar changes.
    VEC(uint64_t) tape;
    uint32_t taped_launches, taped_records;
    bool has_tape;
} compiled_task;

struct task {
    graph *graph;
    char *name;
    host_object call;
    task_request request;
    user_grid grid;
    bool is_grid_checked;
    device *device; // NULL until it is chosen
    lane *lane;
    bool runs_on_host;
    compiled_task compiled;
    uint64_t ran; // by the plan's clock, when tasks may overtake each other
    prebuilt *prebuilt;
    fusion *fusion; // of this task and some that follow it
    bool was_fusion_tried;
    bool was_searched, has_finding; // by --verify, for conflicts; it reports once
    uint64_t launches;              // in the present run
    device_launch widest;           // of those, for --threadInfo
    counters counters;
};

typedef struct {
    host_object object;
    transfer_mode mode;
    char *producer;
} transfer;

struct graph {
    plan *plan;
    char *name;
    bool sends_always;
    VEC(task *) tasks;
    VEC(transfer) transfers;
    VEC(use *) uses;
    uint32_t active_uses; // the first so many; the others are packed rows
    bool is_prepared, has_moved;
    uint64_t started; // by the plan's clock
    counters counters;
    bool is_profile_spent;

    chooser *chooser;
    bool runs_on_jvm;
    bool may_have_resized; // since the chooser last looked
    bool is_unproven;      // its device may yet fail, and the host has had none of this execution's results

    lane *replay_lane; // the one lane of a graph whose launches may be replayed, or NULL
    device_replay *replay;
    lane *recorded_on;
    VEC(task *) replay_unchecked;
    uint32_t steady_runs;
};

struct plan {
    runtime *runtime;
    const runtime_host *host;
    settings settings;
    VEC(graph *) graphs;
    lane *lanes;
    VEC(array *) buckets;
    uint32_t array_count;
    bool has_consumers, has_views, is_memory_checked;
    uint64_t clock, bytes_held;
    int last_selection;
    uint64_t next_interrupt_check; // 0 at the start of a run
    bool is_timing, was_tuning;
    uint64_t kernel_time; // while timing
    counters *meter;      // where the work under way is counted
};

// arrays.c
array *array_find(plan *self, host_object object, error *failure); // NULL with ERROR_NONE if the plan has none such
array *array_acquire(plan *self, host_object object, error *failure);
array *array_acquire_rows(plan *self, const binding *rows, error *failure);
void array_release(plan *self, array *data);
// Copies the bytes of `data` from `offset` on. A copy of a native array may still be under way on return.
bool array_send(lane *way, array *data, uint64_t offset, device_pointer to, uint64_t bytes, error *failure);
bool array_fetch(lane *way, array *data, uint64_t offset, device_pointer from, uint64_t bytes, error *failure);
// Copies between `data` and other memory of the host.
bool array_access(plan *self, array *data, uint64_t offset, void *other, uint64_t bytes, bool writes, error *failure);

// buffers.c
enum { ACCESS_READS = 0, ACCESS_WRITES = 1, ACCESS_PRIVATE = 2 }; // private: not in the host's own array
buffer *buffer_create(array *data, error *failure);
void buffer_release(plan *self, buffer *data);
// The buffer's current contents on a device.
copy *buffer_acquire(buffer *data, lane *way, unsigned access, error *failure);
copy *buffer_current(const buffer *data);
// Makes the host's array the only current copy.
void buffer_invalidate(buffer *data);
// Frees every copy but a current one, or with `all` every copy.
void buffer_trim(plan *self, buffer *data, bool all);

// uses.c
use *use_find(const graph *owner, const array *data);
use *use_latest(const array *data);
void use_destroy(use *self);
// Ties the graph's transfers and its compiled tasks' pointers to uses.
bool graph_link(graph *self, error *failure);
bool use_is_sent_always(const use *self);
// A graph that chooses its device must not see, on the CPU, host writes that a GPU would not.
unsigned use_privacy(const use *self);
// Applies the use's modes, once in each execution of its graph.
bool use_start(use *self, error *failure);
// Brings the array to the device for a task.
bool use_acquire(use *self, lane *way, bool writes, place *out, error *failure);
// Copies a view's own array over its part of the buffer.
bool use_send_view(use *self, error *failure);
bool use_fetch(use *self, uint64_t offset, uint64_t bytes, error *failure);

// lanes.c
lane *lane_for(plan *self, device *target, error *failure);
// A second lane on the same device.
lane *lane_beside(lane *self, error *failure);
void lanes_destroy(plan *self);
bool lane_finish(lane *self, error *failure);
// For a caller that cannot fail. A driver may report a failure only once, so the next lane_finish gets it.
void lane_wait(lane *self);
// These wait, and throw the first exception that a kernel raised.
bool lane_drain(lane *self, error *failure);
bool lanes_drain(plan *self, error *failure);
// After a failure: waits for every lane, and forgets what kernels raised.
void lanes_abandon(plan *self);
device_memory *lane_allocate(lane *self, uint64_t bytes, error *failure);
void lane_release(lane *self, device_memory *memory);
bool lane_take_status(lane *self, task *owner, device_pointer *record, error *failure);
bool lane_launch(lane *self, const device_launch *launch, error *failure);
// Throws what has been raised so far, if the device has finished its launches already.
bool lane_check(lane *self, error *failure);
// Throws what a failed guard says.
bool task_throw(task *self, const char *pattern, const ir_site *site, int32_t a, int32_t b, error *failure);

// plan.c
void task_move(task *self, device *target);

// prepare.c
bool task_choose_device(task *self, error *failure);
bool task_fit_grid(task *self, error *failure);
bool graph_prepare(graph *self, error *failure);
// Before a run: takes in changed fields and grids, and translates again if it must.
bool task_refresh(task *self, error *failure);
// Applies the fall-back rule to a failure, and returns true if the task now runs on the host.
bool task_fall_back(task *self, bool takes_context, error *failure);
// Gives a task that has a translation its program, and the state for running that.
bool task_find_program(task *self, error *failure);
void task_release_program(task *self);
void task_take_scalars(task *self);
void task_set_piece(task *self, uint64_t first, uint64_t below);
void task_free_memory(task *self);
void task_forget_code(task *self);
uint64_t graph_memory_needed(const graph *self);
bool plan_check_memory(plan *self, error *failure);

// fusion.c
// A runner is a task, or a stand-in for several that are fused. These return the one at `*position` among the graph's
// tasks, and move past it.
task *graph_next_runner(const graph *self, uint32_t *position);
task *graph_refresh_runner(graph *self, uint32_t *position, error *failure);
// If the runner is a stand-in, destroys it, so that its members run one by one.
bool task_unfuse(task *runner);
void graph_forget_fusions(graph *self);

// prebuilt.c
bool prebuilt_create(task *owner, const prebuilt_request *request, error *failure);
void prebuilt_destroy(prebuilt *self);
translation *prebuilt_translation(prebuilt *self);
bool prebuilt_run(task *owner, bool only_compiles, error *failure);
void prebuilt_leave_device(task *owner);

// interpret.c
// Runs the host code, or its tape. With `only_compiles` it loads the kernels that it reaches, and launches none.
bool task_interpret(task *self, bool only_compiles, error *failure);

// launch.c
bool plan_check_interrupt(plan *self, error *failure);
device_kernel *task_kernel(task *self, uint32_t launch, error *failure);
// `values` are the launch's own arguments and then its captures.
bool task_launch(task *self, uint32_t launch, const uint64_t *values, error *failure);

// execute.c
bool task_acquire(task *self, error *failure);
// Runs the runner at `*position`, and moves past it.
bool graph_run_runner(graph *self, uint32_t *position, error *failure);
bool graph_compile(graph *self, error *failure);
bool graph_run(graph *self, error *failure);

// overlap.c
bool graph_run_overlapped(graph *self, error *failure);

// chooser.c
bool plan_apply_policy(plan *self, error *failure);
// Runs the graph once, on the device whose turn it is.
bool chooser_run(chooser *self, error *failure);

// overwrites.c
void graph_find_overwrites(graph *self);

// jvm_candidate.c
bool graph_suits_jvm(const graph *self);
// `*is_done` stays false if, this time, the JVM would give another answer than the CPU device.
bool graph_run_on_jvm(graph *self, bool *is_done, error *failure);

// replay.c
void graph_forget_replay(graph *self);
// Runs the graph's tasks as one recording, if they have been steady. `*is_done` says whether it did.
bool graph_replay(graph *self, bool *is_done, error *failure);

// batches.c
// `*is_done` stays false if the graph should run whole.
bool graph_run_batches(graph *self, bool *is_done, error *failure);

// report.c
static inline bool plan_logs(const plan *self) {
    return self->settings.prints_steps || self->settings.steps_folder;
}
// One line for --printBytecodes, if plan_logs.
void plan_log(plan *self, const char *format, ...) PRINTF_LIKE(2);
// Prints text, or appends it to the file at `path` if that is not NULL.
bool plan_output(plan *self, const char *path, const char *content, error *failure);
// Adds a span that ends now to the trace, if there is one. `target` may be NULL.
bool plan_trace(plan *self, const char *category, const char *name, const device *target, uint64_t start,
                uint64_t bytes, error *failure);
// Works out a loop's count from the task's scalars, if it depends on nothing else.
bool evaluate_count(const translation *code, const ir_node *count, uint64_t *value);
bool report_warnings(task *self, error *failure);
// Writes the PTX of every kernel of the task, for a check where there is no GPU.
bool report_ptx(task *self, error *failure);
bool report_kernel(task *self, uint32_t launch, error *failure);
bool report_threads(task *self, error *failure);

static inline const disk_cache *plan_disk(const plan *self) {
    return self->settings.uses_disk ? &self->runtime->disk : NULL;
}
static inline device_pointer pointer_plus(device_pointer pointer, uint64_t bytes) {
    return (device_pointer){pointer.memory, pointer.offset + bytes};
}
