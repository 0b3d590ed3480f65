#include "runtime/placement/overlap.h"

static bool holds_thread(const task *self) {
    return task_runs_on_host(self) || queue_device(stream_queue(task_stream(self)))->shares_memory;
}

static bool conflict(const task *a, const task *b) {
    if (task_touches_host(a) || task_touches_host(b)) return true;
    const translation *x = task_translation(a), *y = task_translation(b);
    for (uint32_t i = 0; i < x->function->params.count; i++) {
        for (uint32_t j = 0; operands_has(task_operands(a), i) && j < y->function->params.count; j++) {
            bool is_written = x->bindings[i].is_written || y->bindings[j].is_written;
            if (is_written && operands_overlap(task_operands(a), i, task_operands(b), j)) return true;
        }
    }
    return false;
}

static bool may_overtake(const sequence *tasks, uint32_t first, uint32_t position) {
    const task *later = sequence_step(tasks, position);
    if (holds_thread(later)) return false;
    for (uint32_t i = first; i < position; i++)
        if (conflict(sequence_step(tasks, i), later)) return false;
    return true;
}

void overlap_devices(sequence *tasks, const task_context *context) {
    uint32_t end = context->has_mappings ? 0 : sequence_step_count(tasks);
    while (end && holds_thread(sequence_step(tasks, end - 1))) end--;
    for (uint32_t i = 0; i < end; i++)
        for (uint32_t j = i + 1; j < end && holds_thread(sequence_step(tasks, i)); j++)
            if (may_overtake(tasks, i, j)) sequence_advance_step(tasks, j, i++);
}
