#include "analysis/trace.h"

#include "ir/builder.h"
#include "ir/fold.h"

enum { MOST_STEPS = 400000, SAMPLED_ITERATIONS = 2048, SAMPLED_TRIPS = 16, SAMPLED_TURNS = 128 };

// A pointer's bits are its buffer's node.
typedef struct {
    uint64_t bits;
    bool is_known;
} traced;

typedef struct {
    launch_values *launch;
    const trace_request *request;
    arena *memory;
    traced *values;  // by id
    bool *is_needed; // by id
    ir_table slices; // a region's terminator -> ir_nodes *: its needed nodes
    int64_t steps_left;
    uint64_t random;
    uint32_t doubts; // the unknown branches and loops that are open
    trace_event now;
    bool is_complete;
} tracer;

static const traced unknown = {0};

static void need(tracer *t, const ir_node *value);

static void need_slot(tracer *t, const ir_node *owner, uint32_t slot) {
    bool is_counted = owner->op == IR_FOR;
    need(t, owner->results.at[slot]);
    for (int i = 0; i < 2 && owner->regions[i]; i++)
        need(t, ir_arg(ir_terminator(owner->regions[i]), slot + (owner->op == IR_LOOP)));
    if (owner->op == IR_IF) return;
    need(t, ir_arg(owner, slot + (is_counted ? 2 : 0)));
    need(t, ir_region_param(owner, slot + is_counted));
}

static void need(tracer *t, const ir_node *value) {
    if (t->is_needed[value->id]) return;
    t->is_needed[value->id] = true;
    const ir_node *around = value->region ? value->region->owner : NULL;
    if (value->op == IR_PARAM || value->op == IR_CONST || ir_has_trait(value, IR_OP_ALLOCATES)) {
        traced *known = &t->values[value->id];
        known->is_known = value->type == IR_PTR || launch_constant(t->launch, value, &known->bits);
        if (value->type == IR_PTR) known->bits = (uintptr_t)value;
    } else if (value->op == IR_RESULT) {
        need(t, value->owner);
        need_slot(t, value->owner, (uint32_t)value->imm);
    } else if (value->op == IR_ARG && around) {
        if (around->op == IR_LOOP || (around->op == IR_FOR && value->imm))
            need_slot(t, around, (uint32_t)value->imm - (around->op == IR_FOR));
    } else if (value->op == IR_LOOP) {
        need(t, ir_arg(ir_terminator(value->regions[0]), 0));
    } else if (value->regions[0] || ir_has_trait(value, IR_OP_PURE)) {
        for (uint32_t i = 0; i < (value->op == IR_FOR ? 2 : value->args.count); i++) need(t, ir_arg(value, i));
    }
    if (around) need(t, around);
}

static ir_nodes slice_of(tracer *t, const ir_region *region) {
    ir_nodes *slice = ir_table_get(&t->slices, ir_terminator(region));
    if (slice) return *slice;
    slice = arena_new(t->memory, ir_nodes, 1);
    ir_each_node (node, region->nodes) {
        bool is_idle = ir_has_trait(node, IR_OP_ALLOCATES) || (!node->regions[0] && !ir_has_trait(node, IR_OP_PURE) &&
                                                               !ir_list_has(t->request->accesses, node));
        if (t->is_needed[node->id] && !is_idle) vec_push(t->memory, slice, node);
    }
    ir_table_set(t->memory, &t->slices, ir_terminator(region), slice);
    return *slice;
}

static void forget(tracer *t, ir_nodes values) {
    ir_each_node (value, values) t->values[value->id] = unknown;
}

// All are read before any is set.
static void assign(tracer *t, ir_nodes to, ir_nodes from) {
    traced held[16];
    if (to.count > COUNT_OF(held)) {
        forget(t, to);
        return;
    }
    for (uint32_t i = 0; i < to.count; i++) held[i] = t->values[from.at[i]->id];
    for (uint32_t i = 0; i < to.count; i++) t->values[to.at[i]->id] = held[i];
}

static void run_region(tracer *t, const ir_region *region);

static void run_in_doubt(tracer *t, const ir_region *region) {
    t->doubts++;
    run_region(t, region);
    t->doubts--;
}

static void run_if(tracer *t, const ir_node *branch) {
    traced condition = t->values[ir_arg(branch, 0)->id];
    for (int arm = 0; arm < 2; arm++) {
        if (!condition.is_known) run_in_doubt(t, branch->regions[arm]);
        if (!condition.is_known || condition.bits == (uint64_t)arm) continue;
        run_region(t, branch->regions[arm]);
        assign(t, branch->results, ir_terminator(branch->regions[arm])->args);
    }
    if (!condition.is_known) forget(t, branch->results);
}

static void run_iteration(tracer *t, const ir_node *loop, int64_t number) {
    uint32_t doubts = t->doubts;
    if (loop == t->request->loop) {
        t->doubts = 0;
        t->now.iteration = (uint32_t)number + 1;
    }
    run_region(t, loop->regions[0]);
    t->doubts = doubts;
}

// Runs one trip with unknown values, to stand for all trips.
static void run_unknown_trips(tracer *t, const ir_node *loop) {
    forget(t, loop->regions[0]->params);
    t->doubts++;
    run_iteration(t, loop, 0);
    t->doubts--;
    t->is_complete &= t->request->mode == TRACE_ANY_ITERATION;
    forget(t, loop->results);
}

static bool is_generalised(const tracer *t, const ir_node *loop) {
    return t->request->mode == TRACE_ANY_ITERATION && ir_encloses(loop->regions[0], t->request->loop->regions[0]);
}

static bool needs_any(const tracer *t, ir_nodes values) {
    ir_each_node (value, values)
        if (t->is_needed[value->id]) return true;
    return false;
}

// Half of a sample are the first trips, a quarter are scattered, and a quarter are the last.
static int64_t sampled_trip(tracer *t, int64_t position, int64_t size, int64_t trips) {
    if (position < size / 2 || size == trips) return position;
    if (position >= size - (size / 4)) return trips - size + position;
    t->random = t->random * 6364136223846793005U + 1442695040888963407U;
    return (int64_t)((t->random >> 16) % (uint64_t)trips);
}

static void run_for(tracer *t, const ir_node *loop) {
    const ir_region *body = loop->regions[0];
    traced from = t->values[ir_arg(loop, 0)->id], below = t->values[ir_arg(loop, 1)->id];
    int64_t trips = 0;
    t->now.run += loop == t->request->loop;
    if (!from.is_known || is_generalised(t, loop) ||
        (below.is_known && __builtin_sub_overflow((int64_t)below.bits, (int64_t)from.bits, &trips))) {
        run_unknown_trips(t, loop);
        return;
    }
    int64_t most = loop == t->request->loop ? SAMPLED_ITERATIONS : SAMPLED_TRIPS;
    // The bound is loaded. The traced loop is assumed to make some trips, and any other loop one.
    if (!below.is_known && t->request->mode != TRACE_ANY_ITERATION)
        trips = loop == t->request->loop ? SAMPLED_TRIPS : 1;
    bool is_sampled = t->request->mode == TRACE_SAMPLE && trips > most && !needs_any(t, loop->results);
    int64_t size = is_sampled ? most : trips;
    ir_nodes carried = ir_list_from(body->params, 1);
    assign(t, carried, ir_list_from(loop->args, 2));
    for (int64_t position = 0; position < size && t->steps_left-- > 0; position++) {
        int64_t trip = sampled_trip(t, position, size, trips);
        t->values[body->params.at[0]->id] = (traced){from.bits + (uint64_t)trip, true};
        run_iteration(t, loop, trip);
        assign(t, carried, ir_terminator(body)->args);
    }
    assign(t, loop->results, carried);
    t->is_complete &= !is_sampled;
    if (!below.is_known) run_unknown_trips(t, loop);
}

static void run_loop(tracer *t, const ir_node *loop) {
    const ir_region *body = loop->regions[0];
    ir_nodes yielded = ir_terminator(body)->args;
    traced again = {.bits = 1, .is_known = !is_generalised(t, loop)};
    assign(t, body->params, loop->args);
    // In a sample, one iteration's long loop must not use up the steps of all the others.
    bool is_sampled = t->request->mode == TRACE_SAMPLE && ir_is_inside(loop, t->request->loop->regions[0]);
    for (int turn = 1; again.is_known && again.bits && t->steps_left-- > 0; turn++) {
        run_region(t, body);
        again = is_sampled && turn == SAMPLED_TURNS ? unknown : t->values[yielded.at[0]->id];
        assign(t, body->params, ir_list_from(yielded, 1));
    }
    assign(t, loop->results, body->params);
    if (!again.is_known) run_unknown_trips(t, loop);
}

static void visit(tracer *t, const ir_node *access) {
    traced buffer = t->values[ir_arg(access, 0)->id], index = t->values[ir_arg(access, 1)->id];
    t->now.access = access;
    t->now.buffer =
        buffer.is_known ? (const ir_node *)(uintptr_t)buffer.bits : NULL; // NOLINT(performance-no-int-to-ptr)
    t->now.index = (int64_t)index.bits;
    t->now.has_index = index.is_known;
    t->now.is_certain = !t->doubts && !ir_mask(access);
    if (!t->request->visit(t->request->data, &t->now)) t->steps_left = 0;
}

static traced computed(const tracer *t, const ir_node *node) {
    uint64_t arguments[3];
    traced result = {.is_known = node->args.count && node->args.count <= COUNT_OF(arguments)};
    if (node->op == IR_SELECT && t->values[ir_arg(node, 0)->id].is_known)
        return t->values[ir_arg(node, t->values[ir_arg(node, 0)->id].bits ? 1 : 2)->id];
    for (uint32_t i = 0; result.is_known && i < node->args.count; i++) {
        arguments[i] = t->values[ir_arg(node, i)->id].bits;
        result.is_known = t->values[ir_arg(node, i)->id].is_known;
    }
    result.is_known =
        result.is_known && ir_evaluate(node->op, node->type, ir_arg(node, 0)->type, arguments, &result.bits);
    return result;
}

static void run_region(tracer *t, const ir_region *region) {
    ir_nodes slice = slice_of(t, region);
    ir_each_node (node, slice) {
        if (t->steps_left-- <= 0) return;
        if (ir_has_trait(node, IR_OP_PURE))
            t->values[node->id] = computed(t, node);
        else if (node->op == IR_IF)
            run_if(t, node);
        else if (node->op == IR_FOR)
            run_for(t, node);
        else if (node->op == IR_LOOP)
            run_loop(t, node);
        else if (node->regions[0])
            run_unknown_trips(t, node);
        else
            visit(t, node);
    }
}

bool trace_accesses(launch_values *launch, const trace_request *request) {
    const ir_function *function = launch->function;
    tracer t = {launch, request, function->memory, .steps_left = MOST_STEPS, .is_complete = true};
    t.values = arena_new(t.memory, traced, function->node_count);
    t.is_needed = arena_new(t.memory, bool, function->node_count);
    launch_assume(launch, ASSUME_VALUES);
    ir_each_node (access, request->accesses) {
        need(&t, access);
        need(&t, ir_arg(access, 0));
        need(&t, ir_arg(access, 1));
    }
    run_region(&t, function->body);
    return t.is_complete && t.steps_left > 0;
}
