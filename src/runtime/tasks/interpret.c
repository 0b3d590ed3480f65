// Runs a task's host code. What it launches is taped, and while no scalar changes the tape is played instead.
#include <string.h>

#include "devices/platform.h"
#include "ir/fold.h"
#include "runtime/plan/plan_state.h"

enum { LONGEST_TAPE = 1 << 16, JUMPS_PER_INTERRUPT_CHECK = 1024 };

typedef struct {
    task *task;
    plan *plan;
    compiled_task *compiled;
    bool only_compiles, has_stopped;
    bool is_taping;
    tuner_choice trial;
    uint64_t trial_start;
} interpreter;

// A clock that stands still while kernels are compiled.
static uint64_t working_time(const task *self) {
    return platform_nanoseconds() - self->counters.of[TIME_CODE_GENERATION] - self->counters.of[TIME_DRIVER];
}

static bool load(interpreter *self, const host_step *step, const uint64_t *values, uint64_t *result, error *failure) {
    *result = 0;
    if (step->argument_count > 2 && !values[2]) return true;
    self->is_taping = false;
    // After an exception, what a kernel left must not steer the host code.
    if (!lanes_drain(self->plan, failure)) return false;
    const place *source = &self->compiled->places[values[0]];
    lane *way = self->task->lane;
    uint64_t bytes = ir_scalar_bytes(step->type), offset = values[1] * bytes, bits = 0;
    bool is_read = source->unpinned
                       ? array_access(self->plan, source->unpinned, offset, &bits, bytes, false, failure)
                       : way->device->methods->download(way->queue, &bits, pointer_plus(source->pointer, offset), bytes,
                                                        true, failure);
    *result = ir_normalise(step->type, bits);
    return is_read;
}

static bool grow_scratch(interpreter *self, place *scratch, int64_t wanted, error *failure) {
    uint64_t bytes = wanted < 0 ? 0 : (uint64_t)wanted;
    scratch->alignment = 64;
    if (self->only_compiles || (scratch->owned && scratch->owned_bytes >= bytes)) return true;
    lane_release(self->task->lane, scratch->owned);
    scratch->owned = lane_allocate(self->task->lane, bytes, failure);
    scratch->owned_bytes = bytes;
    scratch->pointer = (device_pointer){scratch->owned, 0};
    return scratch->owned != NULL;
}

// One choice is on trial at a time, timed from here to the end of the task.
static bool tune(interpreter *self, const host_step *step, const uint64_t *values, uint64_t *result, error *failure) {
    program *code = self->compiled->program;
    *result = 0;
    if (!self->plan->settings.tunes || step->node->imm < 2) return true;
    cache_key key = key_add(code->key, &step->result, sizeof step->result);
    key = key_add(key, values, step->argument_count * sizeof *values);
    tuner_choice choice = tuner_choose(&code->tuner, plan_disk(self->plan), key, (uint32_t)step->node->imm);
    if (choice.is_trial && self->trial.is_trial) {
        if (keys_equal(key, self->trial.key)) *result = self->trial.variant;
        return true;
    }
    *result = choice.variant;
    if (!choice.is_trial || self->only_compiles) return true;
    self->is_taping = false;
    self->trial = choice;
    self->plan->was_tuning = true;
    if (!lane_finish(self->task->lane, failure)) return false;
    self->trial_start = working_time(self->task);
    return true;
}

static bool tape(interpreter *self, uint64_t head, const uint64_t *values, uint32_t count, error *failure) {
    compiled_task *compiled = self->compiled;
    uint32_t end = compiled->tape.count + 1 + count;
    self->is_taping &= end <= LONGEST_TAPE;
    if (!self->is_taping) return true;
    if (!heap_reserve(&compiled->tape, end, failure)) return false;
    compiled->tape.at[compiled->tape.count] = head;
    memcpy(compiled->tape.at + compiled->tape.count + 1, values, count * sizeof *values);
    compiled->tape.count = end;
    return true;
}

static bool launch(interpreter *self, const host_step *step, const uint64_t *values, error *failure) {
    for (uint32_t i = 0; i < step->node->args.count; i++)
        if ((int64_t)values[i] < 1) return true;
    if (self->only_compiles) return task_kernel(self->task, step->target, failure) != NULL;
    self->compiled->taped_launches++;
    return tape(self, step->target, values, step->argument_count, failure) &&
           task_launch(self->task, step->target, values, failure);
}

static bool take_status(task *self, uint64_t status, error *failure) {
    return lane_take_status(self->lane, self, &self->compiled.places[status].pointer, failure);
}

static bool begin_status(interpreter *self, uint64_t status, error *failure) {
    self->compiled->taped_records++;
    return self->only_compiles ||
           (tape(self, ~status, &status, 0, failure) && take_status(self->task, status, failure));
}

static bool fail_guard(interpreter *self, const host_step *step, const uint64_t *values, error *failure) {
    return lanes_drain(self->plan, failure) &&
           task_throw(self->task, step->node->text, step->node->site, (int32_t)values[1], (int32_t)values[2], failure);
}

static uint64_t size_of(const place *buffer) {
    return buffer->use ? buffer->use->array->host.bytes : buffer->owned_bytes;
}

static bool run_node(interpreter *self, const host_step *step, const uint64_t *values, error *failure) {
    uint64_t *result = &self->compiled->slots[step->result];
    place *places = self->compiled->places;
    self->has_stopped = self->only_compiles && (step->op == IR_LOAD || (step->op == IR_GUARD && !values[0]));
    if (self->has_stopped) return true;
    switch (step->op) {
    case IR_GUARD: return values[0] || fail_guard(self, step, values, failure);
    case IR_LOAD: return load(self, step, values, result, failure);
    case IR_SCRATCH: return grow_scratch(self, &places[*result], (int64_t)values[0], failure);
    case IR_TUNE: return tune(self, step, values, result, failure);
    case IR_STATUS: return begin_status(self, *result, failure);
    case IR_ALIGNMENT: *result = places[values[0]].alignment; return true;
    case IR_SIZE: *result = size_of(&places[values[0]]); return true;
    default: return launch(self, step, values, failure);
    }
}

static bool run_steps(interpreter *self, error *failure) {
    const host_code *code = &self->compiled->program->code;
    uint64_t *slots = self->compiled->slots, *values = self->compiled->values;
    uint32_t jumps_back = 0;
    for (uint32_t next = 0; next < code->steps.count && !self->has_stopped;) {
        const host_step *step = &code->steps.at[next++];
        for (uint32_t i = 0; i < step->argument_count; i++) values[i] = slots[step->arguments[i]];
        switch (step->kind) {
        case STEP_COMPUTE:
            if (!ir_evaluate(step->op, step->type, step->argument_type, values, &slots[step->result]))
                return error_set(failure, ERROR_INTERNAL, "The host cannot evaluate `%s`", ir_ops[step->op].spelling);
            break;
        case STEP_MOVE: slots[step->result] = values[0]; break;
        case STEP_JUMP_UNLESS: next = values[0] ? next : step->target; break;
        case STEP_JUMP:
            if (step->target < next && ++jumps_back % JUMPS_PER_INTERRUPT_CHECK == 0) {
                self->has_stopped = self->only_compiles;
                if (!plan_check_interrupt(self->plan, failure)) return false;
            }
            next = step->target;
            break;
        case STEP_NODE:
            if (!run_node(self, step, values, failure)) return false;
        }
    }
    return true;
}

static bool play_tape(task *self, error *failure) {
    const compiled_task *compiled = &self->compiled;
    for (uint32_t at = 0; at < compiled->tape.count;) {
        int64_t head = (int64_t)compiled->tape.at[at++];
        if (head < 0) {
            if (!take_status(self, ~(uint64_t)head, failure)) return false;
            continue;
        }
        uint32_t number = (uint32_t)head;
        if (!task_launch(self, number, compiled->tape.at + at, failure)) return false;
        const host_launch *taped = &compiled->program->code.launches.at[number];
        at += taped->node->args.count + taped->captures.count;
    }
    return lane_check(self->lane, failure);
}

bool task_interpret(task *self, bool only_compiles, error *failure) {
    compiled_task *compiled = &self->compiled;
    self->launches = 0;
    if (self->prebuilt) return prebuilt_run(self, only_compiles, failure);
    if (compiled->has_tape) return only_compiles || play_tape(self, failure);
    graph_forget_replay(self->graph);
    self->graph->may_have_resized = true;
    compiled->tape.count = compiled->taped_launches = compiled->taped_records = 0;
    interpreter state = {self, self->graph->plan, compiled, only_compiles, .is_taping = !only_compiles};
    if (!run_steps(&state, failure)) {
        // A variant that the device refuses just loses its trial.
        if (failure->kind != ERROR_REFUSED || !state.trial.is_trial || !state.trial.variant) return false;
        tuner_report(&compiled->program->tuner, plan_disk(state.plan), state.trial, INT64_MAX);
        return !self->launches && task_interpret(self, false, failure);
    }
    if (!lane_check(self->lane, failure)) return false;
    compiled->has_tape = state.is_taping;
    if (!state.trial.is_trial) return true;
    if (!lane_finish(self->lane, failure)) return false;
    tuner_report(&compiled->program->tuner, plan_disk(state.plan), state.trial, working_time(self) - state.trial_start);
    return true;
}
