// A graph's tasks, and the list of steps that runs them. A step is one task, or several that are fused.
//
// A task that touches the host ends a stretch of the list: what the tasks after it do is known only once it has run. So
// tasks are refreshed a stretch at a time, and are fused or reordered only within one.
#pragma once

#include "runtime/tasks/task.h"

typedef struct sequence sequence;

// `graph_name` must outlive it.
sequence *sequence_create(task_context *context, space *home, const char *graph_name, error *failure);
void sequence_destroy(sequence *self);
bool sequence_add(sequence *self, const task_declaration *declared, error *failure);

uint32_t sequence_task_count(const sequence *self);
task *sequence_task(const sequence *self, uint32_t position);
void sequence_move(sequence *self, task *member, device *target);
void sequence_forget_code(sequence *self);
void sequence_free_memory(sequence *self);

bool sequence_is_prepared(const sequence *self);
bool sequence_prepare(sequence *self, error *failure);
// Prepares it, refreshes its first stretch or with `is_whole` all, and makes the steps again if it must.
bool sequence_refresh(sequence *self, bool is_whole, error *failure);
// These count how often the steps have been made, and how often any task has changed.
uint64_t sequence_arrangements(const sequence *self);
uint64_t sequence_changes(const sequence *self);
// Has the steps made again, in the order of the tasks.
void sequence_rearrange(sequence *self);

// The rest need a sequence that has been refreshed.
uint32_t sequence_step_count(const sequence *self);
task *sequence_step(const sequence *self, uint32_t position);
// Puts a step ahead of an earlier one of its stretch.
void sequence_advance_step(sequence *self, uint32_t from, uint32_t to);

bool sequence_load_kernels(sequence *self, error *failure);
bool sequence_run(sequence *self, error *failure);
