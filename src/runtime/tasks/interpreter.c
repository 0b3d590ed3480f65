#include "runtime/tasks/interpreter.h"

#include "ir/fold.h"
#include "runtime/heap.h"

enum { LONGEST_TAPE = 1 << 16, JUMPS_PER_INTERRUPT_CHECK = 1024 };

typedef struct {
    queue *queue;
    device_memory *memory;
    uint64_t bytes;
} scratch;

struct interpreter {
    program *program;
    launch_owner owner;
    launcher *launcher;
    launch_tally *tally;
    uint64_t *registers, *values;
    slot *slots;
    scratch *scratches; // by slot
    // The launches of the last run: the number of each, then its arguments, or the complement of a status's slot.
    VEC(uint64_t) tape;
    bool has_tape;
};

// One pass through the host code.
typedef struct {
    interpreter *self;
    stream *stream;
    bool only_compiles, has_stopped, is_taping;
    tuner_choice trial;
    uint64_t trial_start;
} pass;

interpreter *interpreter_create(program *code, const launch_owner *owner, error *failure) {
    interpreter *self = heap_new(interpreter, 1, failure);
    if (!self) return NULL;
    const host_code *host = &code->code;
    *self = (interpreter){.program = code, .owner = *owner, .launcher = launcher_create(code, owner, failure)};
    self->registers = heap_new(uint64_t, host->slots.count + 1, failure);
    self->values = heap_new(uint64_t, host->most_arguments + 4, failure);
    self->slots = heap_new(slot, host->place_count + 1, failure);
    self->scratches = heap_new(scratch, host->place_count + 1, failure);
    if (!self->launcher || !self->registers || !self->values || !self->slots || !self->scratches) {
        interpreter_destroy(self);
        return NULL;
    }
    self->tally = launcher_tally(self->launcher);
    for (uint32_t i = 0; i < host->slots.count; i++) self->registers[i] = host->slots.at[i];
    return self;
}

static void free_scratch(scratch *self) {
    queue_release(self->queue, self->memory);
    self->memory = NULL;
}

void interpreter_free_memory(interpreter *self) {
    self->has_tape = false;
    for (uint32_t i = 0; self->scratches && i < self->program->code.place_count; i++) free_scratch(&self->scratches[i]);
}

void interpreter_destroy(interpreter *self) {
    if (!self) return;
    interpreter_free_memory(self);
    launcher_destroy(self->launcher);
    void *blocks[] = {self->registers, self->values, self->slots, self->scratches, self->tape.at, self};
    for (size_t i = 0; i < COUNT_OF(blocks); i++) memory_free(blocks[i]);
}

slot *interpreter_slots(const interpreter *self) {
    return self->slots;
}

bool interpreter_set_scalar(interpreter *self, uint32_t param, uint64_t bits) {
    if (self->registers[param] == bits) return false;
    self->registers[param] = bits;
    self->has_tape = false;
    return true;
}

void interpreter_forget_tape(interpreter *self) {
    self->has_tape = false;
}

const launch_tally *interpreter_tally(const interpreter *self) {
    return self->tally;
}

// A clock that stands still while kernels are compiled.
static uint64_t working_time(const interpreter *self) {
    const counters *spent = self->owner.spent;
    return platform_nanoseconds() - spent->of[TIME_CODE_GENERATION] - spent->of[TIME_DRIVER];
}

static bool load(pass *run, const host_step *step, const uint64_t *values, uint64_t *result, error *failure) {
    *result = 0;
    if (step->argument_count > 2 && !values[2]) return true;
    run->is_taping = false;
    // After an exception, what a kernel left must not steer the host code.
    if (!streams_drain(run->self->owner.streams, failure)) return false;
    const slot *source = &run->self->slots[values[0]];
    uint64_t bytes = ir_scalar_bytes(step->type), offset = values[1] * bytes, bits = 0;
    bool is_read = source->unpinned ? array_read(source->unpinned, offset, &bits, bytes, failure)
                                    : queue_download(stream_queue(run->stream), &bits,
                                                     pointer_plus(source->pointer, offset), bytes, true, failure);
    *result = ir_normalise(step->type, bits);
    return is_read;
}

static bool grow_scratch(const pass *run, uint64_t number, int64_t wanted, error *failure) {
    scratch *own = &run->self->scratches[number];
    queue *home = stream_queue(run->stream);
    uint64_t bytes = wanted < 0 ? 0 : (uint64_t)wanted;
    run->self->slots[number].alignment = BEST_ALIGNMENT;
    run->self->slots[number].bytes = bytes;
    if (run->only_compiles || (own->memory && own->bytes >= bytes && own->queue == home)) return true;
    free_scratch(own);
    *own = (scratch){home, queue_allocate(home, bytes, failure), bytes};
    run->self->slots[number].pointer = (device_pointer){own->memory, 0};
    return own->memory != NULL;
}

// One choice is on trial at a time, timed from here to the end of the task.
static bool tune(pass *run, const host_step *step, const uint64_t *values, uint64_t *result, error *failure) {
    const interpreter *self = run->self;
    program *code = self->program;
    *result = 0;
    if (!self->owner.observer->options->tunes || step->node->imm < 2) return true;
    cache_key key = key_add(code->key, &step->result, sizeof step->result);
    key = key_add(key, values, step->argument_count * sizeof *values);
    tuner_choice choice = tuner_choose(&code->tuner, self->owner.disk, key, (uint32_t)step->node->imm);
    if (choice.is_trial && run->trial.is_trial) {
        if (keys_equal(key, run->trial.key)) *result = run->trial.variant;
        return true;
    }
    *result = choice.variant;
    if (!choice.is_trial || run->only_compiles) return true;
    run->is_taping = false;
    run->trial = choice;
    self->owner.observer->was_tuning = true;
    if (!queue_finish(stream_queue(run->stream), failure)) return false;
    run->trial_start = working_time(self);
    return true;
}

static bool tape(pass *run, uint64_t head, const uint64_t *values, uint32_t count, error *failure) {
    interpreter *self = run->self;
    uint32_t end = self->tape.count + 1 + count;
    run->is_taping &= end <= LONGEST_TAPE;
    if (!run->is_taping) return true;
    if (!heap_reserve(&self->tape, end, failure)) return false;
    self->tape.at[self->tape.count] = head;
    memcpy(self->tape.at + self->tape.count + 1, values, count * sizeof *values);
    self->tape.count = end;
    return true;
}

static bool launch(pass *run, const host_step *step, const uint64_t *values, error *failure) {
    const interpreter *self = run->self;
    for (uint32_t i = 0; i < step->node->args.count; i++)
        if ((int64_t)values[i] < 1) return true;
    if (run->only_compiles) return launcher_kernel(self->launcher, step->target, failure) != NULL;
    return tape(run, step->target, values, step->argument_count, failure) &&
           launcher_launch(self->launcher, run->stream, step->target, values, self->slots, failure);
}

static bool take_status(const interpreter *self, stream *on, uint64_t status, error *failure) {
    return stream_take_status(on, launcher_thrower(self->launcher), &self->slots[status].pointer, failure);
}

static bool begin_status(pass *run, uint64_t status, error *failure) {
    return run->only_compiles ||
           (tape(run, ~status, &status, 0, failure) && take_status(run->self, run->stream, status, failure));
}

static bool fail_guard(const interpreter *self, const host_step *step, const uint64_t *values, error *failure) {
    return streams_drain(self->owner.streams, failure) &&
           streams_raise(self->owner.streams, launcher_thrower(self->launcher), step->node->text, step->node->site,
                         (int32_t)values[1], (int32_t)values[2], failure);
}

static bool run_node(pass *run, const host_step *step, const uint64_t *values, error *failure) {
    uint64_t *result = &run->self->registers[step->result];
    run->has_stopped = run->only_compiles && (step->op == IR_LOAD || (step->op == IR_GUARD && !values[0]));
    if (run->has_stopped) return true;
    switch (step->op) {
    case IR_GUARD: return values[0] || fail_guard(run->self, step, values, failure);
    case IR_LOAD: return load(run, step, values, result, failure);
    case IR_SCRATCH: return grow_scratch(run, *result, (int64_t)values[0], failure);
    case IR_TUNE: return tune(run, step, values, result, failure);
    case IR_STATUS: return begin_status(run, *result, failure);
    case IR_ALIGNMENT: *result = run->self->slots[values[0]].alignment; return true;
    case IR_SIZE: *result = run->self->slots[values[0]].bytes; return true;
    default: return launch(run, step, values, failure);
    }
}

static bool run_steps(pass *run, error *failure) {
    const host_code *code = &run->self->program->code;
    uint64_t *registers = run->self->registers, *values = run->self->values;
    uint32_t jumps_back = 0;
    for (uint32_t next = 0; next < code->steps.count && !run->has_stopped;) {
        const host_step *step = &code->steps.at[next++];
        for (uint32_t i = 0; i < step->argument_count; i++) values[i] = registers[step->arguments[i]];
        switch (step->kind) {
        case STEP_COMPUTE:
            if (!ir_evaluate(step->op, step->type, step->argument_type, values, &registers[step->result]))
                return error_set(failure, ERROR_INTERNAL, "The host cannot evaluate `%s`", ir_ops[step->op].spelling);
            break;
        case STEP_MOVE: registers[step->result] = values[0]; break;
        case STEP_JUMP_UNLESS: next = values[0] ? next : step->target; break;
        case STEP_JUMP:
            if (step->target < next && ++jumps_back % JUMPS_PER_INTERRUPT_CHECK == 0) {
                run->has_stopped = run->only_compiles;
                if (!streams_check_interrupt(run->self->owner.streams, failure)) return false;
            }
            next = step->target;
            break;
        case STEP_NODE:
            if (!run_node(run, step, values, failure)) return false;
        }
    }
    return true;
}

static bool play_tape(const interpreter *self, stream *to, error *failure) {
    for (uint32_t at = 0; at < self->tape.count;) {
        int64_t head = (int64_t)self->tape.at[at++];
        if (head < 0) {
            if (!take_status(self, to, ~(uint64_t)head, failure)) return false;
            continue;
        }
        uint32_t number = (uint32_t)head;
        if (!launcher_launch(self->launcher, to, number, self->tape.at + at, self->slots, failure)) return false;
        const host_launch *taped = &self->program->code.launches.at[number];
        at += taped->node->args.count + taped->captures.count;
    }
    return stream_check(to, failure);
}

bool interpreter_run(interpreter *self, stream *to, bool only_compiles, error *failure) {
    self->tally->count = 0;
    if (self->has_tape) return only_compiles || play_tape(self, to, failure);
    self->tape.count = 0;
    pass run = {.self = self, .stream = to, .only_compiles = only_compiles, .is_taping = !only_compiles};
    if (!run_steps(&run, failure)) {
        // A variant that the device refuses just loses its trial.
        if (failure->kind != ERROR_REFUSED || !run.trial.is_trial || !run.trial.variant) return false;
        tuner_report(&self->program->tuner, self->owner.disk, run.trial, INT64_MAX);
        return !self->tally->count && interpreter_run(self, to, false, failure);
    }
    if (!stream_check(to, failure)) return false;
    self->has_tape = run.is_taping;
    if (!run.trial.is_trial) return true;
    if (!queue_finish(stream_queue(to), failure)) return false;
    tuner_report(&self->program->tuner, self->owner.disk, run.trial, working_time(self) - run.trial_start);
    return true;
}
