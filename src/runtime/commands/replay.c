// Once a graph has made the same launches a few times over, the driver records them and replays them as one.
#include <string.h>

#include "runtime/plan/plan_state.h"

enum { STEADY_RUNS = 2 };

void graph_forget_replay(graph *self) {
    self->steady_runs = 0;
    if (!self->replay) return;
    lane *way = self->recorded_on;
    lane_wait(way);
    way->device->methods->destroy_replay(way->device, self->replay);
    self->replay = NULL;
}

static bool is_observed(const plan *self) {
    const settings *options = &self->settings;
    return self->is_timing || options->verifies || options->profiles || options->prints_threads ||
           options->prints_kernels || plan_logs(self);
}

// Whether every task would play its tape, with few enough launches that no failure record is needed twice.
static bool is_worth_replaying(const graph *self) {
    uint32_t launches = 0, records = 0;
    for (uint32_t at = 0; at < self->tasks.count;) {
        const compiled_task *compiled = &graph_next_runner(self, &at)->compiled;
        if (!compiled->has_tape) return false;
        launches += compiled->taped_launches;
        records += compiled->taped_records;
    }
    return launches >= (self->plan->settings.replays_always ? 1 : 2) && records <= STATUS_SLOTS;
}

static bool record(graph *self, error *failure) {
    lane *way = self->replay_lane;
    const device_methods *methods = way->device->methods;
    if (!heap_reserve(&self->replay_unchecked, STATUS_SLOTS, failure) || !methods->begin_capture(way->queue, failure))
        return false;
    bool is_recorded = true;
    for (uint32_t at = 0; is_recorded && at < self->tasks.count;)
        is_recorded = task_interpret(graph_next_runner(self, &at), false, failure);
    error later;
    self->replay = methods->end_capture(way->queue, is_recorded ? failure : &later);
    self->recorded_on = way;
    self->replay_unchecked.count = way->unchecked_count;
    memcpy(self->replay_unchecked.at, way->unchecked, way->unchecked_count * sizeof(task *));
    return is_recorded && self->replay;
}

bool graph_replay(graph *self, bool *is_done, error *failure) {
    if (is_observed(self->plan) || !is_worth_replaying(self) || ++self->steady_runs < STEADY_RUNS) return true;
    self->steady_runs = STEADY_RUNS;
    // No task of such a graph writes a field, so all can be made ready before the first runs.
    for (uint32_t at = 0; at < self->tasks.count;)
        if (!graph_refresh_runner(self, &at, failure)) return false;
    if (!self->replay_lane || !is_worth_replaying(self)) return true;
    for (uint32_t at = 0; at < self->tasks.count;)
        if (!task_acquire(graph_next_runner(self, &at), failure)) return false;
    if (!self->steady_runs) return true;

    lane *way = self->replay_lane;
    if (!self->replay && !record(self, failure)) return false;
    way->unchecked_count = self->replay_unchecked.count;
    memcpy(way->unchecked, self->replay_unchecked.at, way->unchecked_count * sizeof(task *));
    way->is_busy = *is_done = true;
    return way->device->methods->replay(way->queue, self->replay, failure);
}
