// Finds the best device for a graph. Each execution runs once, on one candidate, and is timed: the CPU first, then the
// JVM, then the other devices. A candidate that cannot win is left early, or never started.
#include <math.h>
#include <string.h>

#include "devices/platform.h"
#include "ir/text.h"
#include "runtime/plan/plan_state.h"

enum {
    QUICKEST_GPU_NANOSECONDS = 8 * 1000,    // a launch and a wait, with nothing to do
    SHORT_NANOSECONDS = 200 * 1000,         // noisy, and the only kind of work that the JVM may win
    ENERGY_NANOSECONDS = 500 * 1000 * 1000, // energy meters tick about ten times a second
    LONG_RUNS = 3,
    SHORT_RUNS = 10,
    MOST_RUNS = 32,
    REMATCH_RUNS = 50,
    HOPELESS_FACTOR = 3,
};

typedef struct {
    device *device;
    bool is_jvm; // the tasks stay bound to the CPU device, for their data
} candidate;

typedef struct {
    uint32_t runs, steady_runs;
    double cost;
    uint64_t start, start_energy;
} trial;

struct chooser {
    graph *graph;
    device *cpu, *dropped;
    cache_key sizes, key;
    candidate current, best;
    double best_cost, cpu_cost;
    uint64_t cpu_kernel_time;
    uint32_t turn; // 0 is the CPU's, 1 the JVM's, and each further one a device's in the catalog
    bool is_settled, is_entered, is_rematch;
    trial trial;
};

// What the disk remembers.
typedef struct {
    char backend[16], name[256];
} decision;

static plan_policy policy_of(const chooser *self) {
    return self->graph->plan->settings.policy;
}

static bool counts_first_run(const chooser *self) {
    return policy_of(self) == POLICY_END_2_END || policy_of(self) == POLICY_LATENCY;
}

static device *device_number(catalog *devices, uint32_t number) {
    error unused;
    for (uint32_t backend = 0; backend < catalog_backend_count(devices); backend++) {
        uint32_t count = catalog_device_count(devices, backend, &unused);
        if (number < count) return catalog_at(devices, backend, number, &unused);
        number -= count;
    }
    return NULL;
}

static bool read_energy(device *target, uint64_t *millijoules) {
    return target->methods->energy && target->methods->energy(target, millijoules);
}

static decision decision_for(candidate winner) {
    decision made = {"jvm", ""};
    if (winner.is_jvm) return made;
    strncpy(made.backend, winner.device->backend, sizeof made.backend - 1);
    memcpy(made.name, winner.device->name, strlen(winner.device->name));
    return made;
}

static void become(chooser *self, candidate next) {
    self->current = next;
    self->is_entered = false;
    self->trial = (trial){.cost = INFINITY};
}

static void settle(chooser *self, candidate winner) {
    plan *owner = self->graph->plan;
    self->is_settled = true;
    become(self, winner);
    if (plan_logs(owner))
        plan_log(owner, "CHOOSE %s for graph %s", winner.is_jvm ? "the JVM" : winner.device->name, self->graph->name);
}

static bool is_worth_trying(const chooser *self, candidate next) {
    uint64_t unused = 0;
    if (policy_of(self) == POLICY_ENERGY) return next.device != self->dropped && read_energy(next.device, &unused);
    if (self->turn == 0) return true;
    if (!next.is_jvm) return next.device != self->cpu && next.device != self->dropped;
    // One thread of the JVM is slower than the CPU device's kernels, so it can save only what comes on top of them.
    double affordable = counts_first_run(self) ? self->best_cost / 10 : SHORT_NANOSECONDS;
    return (double)self->cpu_kernel_time < affordable && graph_suits_jvm(self->graph);
}

// The CPU went first, and a trial of short work can be over before its threads are all awake.
static bool deserves_rematch(const chooser *self) {
    return policy_of(self) == POLICY_PERFORMANCE && !self->is_rematch && self->best.device != self->cpu &&
           self->cpu_cost < fmin(SHORT_NANOSECONDS, HOPELESS_FACTOR * self->best_cost);
}

// Finds the first candidate from `turn` on, or settles.
static void seek(chooser *self) {
    plan *owner = self->graph->plan;
    for (;; self->turn++) {
        candidate next = {self->cpu, self->turn == 1};
        bool is_beyond_reach = policy_of(self) != POLICY_ENERGY && self->best_cost < QUICKEST_GPU_NANOSECONDS;
        if (self->turn > 1)
            next.device = is_beyond_reach ? NULL : device_number(owner->runtime->catalog, self->turn - 2);
        if (!next.device) break;
        if (!is_worth_trying(self, next)) continue;
        become(self, next);
        return;
    }
    if (deserves_rematch(self)) {
        self->is_rematch = true;
        become(self, (candidate){self->cpu, false});
        return;
    }
    settle(self, self->best);
    // A device that failed now may work another day.
    decision made = decision_for(self->best);
    if (!self->dropped) disk_cache_write(plan_disk(owner), self->key, &made, sizeof made);
}

static void start_trials(chooser *self) {
    self->is_settled = self->is_rematch = false;
    self->best = (candidate){self->cpu, false};
    self->best_cost = INFINITY;
    self->turn = 0;
    seek(self);
}

static bool recall(chooser *self) {
    plan *owner = self->graph->plan;
    size_t size = 0;
    decision *remembered = disk_cache_read(plan_disk(owner), self->key, &size);
    bool is_found = false;
    for (uint32_t turn = 0; remembered && size == sizeof *remembered && !is_found; turn++) {
        candidate known = {turn < 2 ? self->cpu : device_number(owner->runtime->catalog, turn - 2), turn == 1};
        if (!known.device) break;
        decision same = decision_for(known);
        is_found = memcmp(&same, remembered, sizeof same) == 0 && (!known.is_jvm || graph_suits_jvm(self->graph));
        if (is_found) settle(self, known);
    }
    memory_free(remembered);
    return is_found;
}

// Sizes within a quarter of an octave count as one.
static uint64_t coarsely(uint64_t size) {
    int dropped_bits = size < 8 ? 0 : 61 - __builtin_clzll(size);
    return size >> dropped_bits << dropped_bits;
}

static cache_key measure_sizes(const graph *self) {
    uint64_t hash = 0;
    vec_each (each, &self->tasks) {
        const compiled_task *compiled = &(*each)->compiled;
        const uint32_t *global = (*each)->request.grid.global;
        hash = hash * 31 + coarsely((uint64_t)global[0] * global[1] * global[2]);
        if (!compiled->translation) continue;
        const ir_function *function = compiled->translation->function;
        for (uint32_t i = 0; i < function->params.count; i++)
            if (compiled->places[i].use) hash = hash * 31 + coarsely(compiled->places[i].use->array->host.bytes);
        ir_each_node (node, function->body->nodes) {
            for (uint32_t i = 0; node->op == IR_PARALLEL && i < node->args.count; i++) {
                uint64_t count = 0;
                if (evaluate_count(compiled->translation, ir_arg(node, i), &count)) hash = hash * 31 + coarsely(count);
            }
        }
    }
    return (cache_key){hash, 1};
}

static void compute_key(arena *memory, void *data) {
    chooser *self = data;
    const settings *options = &self->graph->plan->settings;
    const uint32_t facts[] = {options->policy,          options->compiler.math,
                              options->compiler.checks, self->cpu->target.compute_units,
                              platform_may_have_gpu(),  self->graph->sends_always};
    cache_key key = key_add_text(key_add(self->sizes, facts, sizeof facts), self->cpu->name);
    vec_each (each, &self->graph->tasks) {
        const compiled_task *compiled = &(*each)->compiled;
        if (!compiled->translation) continue;
        key = key_add_text(key, ir_print(memory, compiled->translation->function, 0));
        for (uint32_t i = 0; i < compiled->translation->function->params.count; i++)
            if (compiled->places[i].use) key = key_add(key, &compiled->places[i].use->modes, sizeof(unsigned));
    }
    self->key = key;
}

// Once settled on a device, a change shows in its tasks' tapes, one execution late and at no cost.
static bool notice_sizes(chooser *self, error *failure) {
    if (self->is_settled && !self->current.is_jvm && !self->graph->may_have_resized) return true;
    self->graph->may_have_resized = false;
    vec_each (each, &self->graph->tasks)
        if (!task_refresh(*each, failure)) return false;
    cache_key sizes = measure_sizes(self->graph), before = self->sizes;
    if (keys_equal(sizes, before)) return true;
    self->sizes = sizes;
    if (!with_arena(compute_key, self, failure)) {
        self->sizes = before;
        return false;
    }
    if (!recall(self)) start_trials(self);
    return true;
}

static bool has_run_enough(const chooser *self) {
    const trial *state = &self->trial;
    if (self->is_rematch) return state->runs == REMATCH_RUNS;
    return state->steady_runs >= (state->cost < SHORT_NANOSECONDS ? SHORT_RUNS : LONG_RUNS) ||
           state->runs == MOST_RUNS || (state->runs > 2 && state->cost > HOPELESS_FACTOR * self->best_cost);
}

static void judge(chooser *self, uint64_t elapsed, bool was_tuning) {
    trial *state = &self->trial;
    uint64_t kernel_time = self->graph->plan->kernel_time, energy = 0;
    bool is_over = false;
    if (state->runs++ == 0) {
        // The first run pays for compiling and for moving the data, but its kernels alone may rule the device out.
        if (self->turn == 0) self->cpu_kernel_time = kernel_time;
        state->start = platform_nanoseconds();
        if (counts_first_run(self)) state->cost = (double)elapsed;
        is_over = policy_of(self) == POLICY_ENERGY
                      ? !read_energy(self->current.device, &state->start_energy)
                      : counts_first_run(self) ||
                            (double)kernel_time > HOPELESS_FACTOR * fmax(self->best_cost, SHORT_NANOSECONDS);
    } else if (policy_of(self) == POLICY_ENERGY) {
        is_over = platform_nanoseconds() - state->start > ENERGY_NANOSECONDS;
        if (is_over && read_energy(self->current.device, &energy))
            state->cost = (double)(energy - state->start_energy) / (state->runs - 1);
    } else {
        state->cost = fmin(state->cost, (double)elapsed);
        state->steady_runs += !was_tuning;
        is_over = has_run_enough(self);
    }
    if (!is_over) return;
    if (self->turn == 0) self->cpu_cost = state->cost;
    if (state->cost < self->best_cost) {
        self->best = self->current;
        self->best_cost = state->cost;
    }
    self->turn++;
    seek(self);
}

static void move_graph(graph *self, device *target) {
    vec_each (each, &self->tasks)
        if (!(*each)->runs_on_host) task_move(*each, target);
}

// While a device is unproven the CPU keeps a copy of what only a device has, so that the execution can start over.
static bool take_checkpoint(chooser *self, error *failure) {
    graph *owner = self->graph;
    lane *home = lane_for(owner->plan, self->cpu, failure);
    if (!home) return false;
    owner->started = ++owner->plan->clock;
    owner->plan->meter = &owner->counters;
    vec_each (each, &owner->uses) {
        if (!(*each)->is_bound) continue;
        if (!use_start(*each, failure)) return false;
        if (use_is_sent_always(*each) || (*each)->is_overwritten) continue;
        if (!buffer_acquire((*each)->buffer, home, ACCESS_PRIVATE, failure)) return false;
    }
    return true;
}

static void return_to_checkpoint(chooser *self) {
    vec_each (each, &self->graph->uses) {
        if (!(*each)->is_bound || !(*each)->buffer) continue;
        for (copy *held = (*each)->buffer->copies; held; held = held->next)
            held->is_current = held->memory && held->lane->device == self->cpu;
    }
}

static bool touches_host(const graph *self) {
    vec_each (each, &self->tasks)
        if ((*each)->runs_on_host || (*each)->compiled.touches_host) return true;
    return false;
}

static bool enter(chooser *self, error *failure) {
    graph *owner = self->graph;
    move_graph(owner, self->current.device);
    if (!graph_prepare(owner, failure) || (!self->current.is_jvm && !graph_compile(owner, failure))) return false;
    graph_find_overwrites(owner);
    // The host has these results already, and without another copy the CPU writes the next ones in place.
    vec_each (each, &owner->uses)
        if ((*each)->is_overwritten && (*each)->buffer && !(*each)->buffer->has_views)
            buffer_trim(owner->plan, (*each)->buffer, true);
    self->is_entered = true;
    owner->has_moved = self->is_settled;
    return true;
}

// After a failure, `*can_start_over` says whether the execution has had no effect that a checkpoint does not undo.
static bool attempt(chooser *self, bool has_checkpoint, bool *can_start_over, error *failure) {
    graph *owner = self->graph;
    plan *whole = owner->plan;
    uint64_t start = platform_nanoseconds();
    *can_start_over = has_checkpoint;
    if (!self->is_entered && !enter(self, failure)) return false;
    owner->runs_on_jvm = self->current.is_jvm;
    owner->is_unproven = has_checkpoint;
    whole->is_timing |= !self->is_settled && !self->trial.runs;
    whole->kernel_time = 0;
    whole->was_tuning = false;
    bool is_done = graph_run(owner, failure);
    *can_start_over = owner->is_unproven && !touches_host(owner);
    owner->runs_on_jvm = owner->is_unproven = false;
    if (is_done && !self->is_settled) judge(self, platform_nanoseconds() - start, whole->was_tuning);
    return is_done;
}

static void drop(chooser *self, const error *cause) {
    graph *owner = self->graph;
    warn_once(owner->plan->host, cause->message, NULL, "%s is dropped from the choice for the graph %s: %s",
              self->current.device->name, owner->name, cause->message);
    lanes_abandon(owner->plan);
    return_to_checkpoint(self);
    move_graph(owner, self->cpu);
    self->dropped = self->current.device;
    if (self->is_settled) {
        start_trials(self);
        return;
    }
    self->turn++;
    seek(self);
}

bool chooser_run(chooser *self, error *failure) {
    plan *owner = self->graph->plan;
    bool falls_back = owner->settings.falls_back, is_timing = owner->is_timing;
    if (!notice_sizes(self, failure)) return false;
    if (self->is_settled && self->is_entered && !self->current.is_jvm) return graph_run(self->graph, failure);
    for (;;) {
        bool is_unproven = self->current.device != self->cpu;
        if (is_unproven && !take_checkpoint(self, failure)) return false;
        owner->settings.falls_back = falls_back && !is_unproven;
        bool can_start_over = false, is_done = attempt(self, is_unproven, &can_start_over, failure);
        owner->settings.falls_back = falls_back;
        owner->is_timing = is_timing;
        if (is_done || !can_start_over || failure->kind == ERROR_HOST || failure->kind == ERROR_INTERRUPTED)
            return is_done;
        drop(self, failure);
        if (!graph_prepare(self->graph, failure)) return false;
    }
}

static bool check_energy(plan *self, error *failure) {
    uint64_t unused = 0;
    for (uint32_t number = 0;; number++) {
        device *each = device_number(self->runtime->catalog, number);
        if (!each) break;
        if (read_energy(each, &unused)) return true;
    }
    return error_set(failure, ERROR_ARGUMENT,
                     "The policy ENERGY needs a device that reports its energy, as NVIDIA's do through NVML, and this "
                     "machine has none: use PERFORMANCE");
}

static bool may_move(const graph *self) {
    vec_each (each, &self->tasks)
        if ((*each)->prebuilt) return false;
    return self->tasks.count;
}

bool plan_apply_policy(plan *self, error *failure) {
    vec_each (each, &self->graphs) {
        memory_free((*each)->chooser);
        (*each)->chooser = NULL;
    }
    if (self->settings.policy == POLICY_NONE) return true;
    if (self->settings.policy == POLICY_ENERGY && !check_energy(self, failure)) return false;
    device *cpu = catalog_find(self->runtime->catalog, "device", "cpu", failure);
    if (!cpu) return false;
    vec_each (each, &self->graphs) {
        if (!may_move(*each)) continue;
        (*each)->chooser = heap_new(chooser, 1, failure);
        if (!(*each)->chooser) return false;
        *(*each)->chooser = (chooser){.graph = *each, .cpu = cpu};
        move_graph(*each, cpu);
    }
    return true;
}
