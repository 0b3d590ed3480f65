// A task on the CPU holds the calling thread. So that other devices do not idle meanwhile, their later tasks start
// first, unless they need what an earlier task still has to do.
#include "runtime/plan/plan_state.h"

static bool holds_thread(const task *self) {
    return self->runs_on_host || self->device->shares_memory;
}

static bool conflict(const task *a, const task *b) {
    const compiled_task *x = &a->compiled, *y = &b->compiled;
    if (a->runs_on_host || b->runs_on_host || x->touches_host || y->touches_host || a->graph->plan->has_views)
        return true;
    for (uint32_t i = 0; i < x->translation->function->params.count; i++) {
        for (uint32_t j = 0; x->places[i].use && j < y->translation->function->params.count; j++) {
            bool is_written = x->translation->bindings[i].is_written || y->translation->bindings[j].is_written;
            if (is_written && x->places[i].use == y->places[j].use) return true;
        }
    }
    return false;
}

static bool is_waiting(const task *self) {
    return self->ran != self->graph->started;
}

static bool may_overtake(const graph *self, uint32_t first, uint32_t position) {
    const task *later = self->tasks.at[position];
    if (!is_waiting(later) || holds_thread(later)) return false;
    for (uint32_t i = first; i < position; i++)
        if (is_waiting(self->tasks.at[i]) && conflict(self->tasks.at[i], later)) return false;
    return true;
}

static bool run_at(graph *self, uint32_t position, error *failure) {
    self->tasks.at[position]->ran = self->started;
    return graph_run_runner(self, &position, failure);
}

bool graph_run_overlapped(graph *self, error *failure) {
    uint32_t end = self->tasks.count;
    while (end && holds_thread(self->tasks.at[end - 1])) end--;
    for (uint32_t i = 0; i < self->tasks.count; i++) {
        for (uint32_t j = i; holds_thread(self->tasks.at[i]) && j < end; j++) {
            // What a task touches may have changed since it last ran.
            if (!task_refresh(self->tasks.at[j], failure)) return false;
            if (may_overtake(self, i, j) && !run_at(self, j, failure)) return false;
        }
        if (is_waiting(self->tasks.at[i]) && !run_at(self, i, failure)) return false;
    }
    return true;
}
