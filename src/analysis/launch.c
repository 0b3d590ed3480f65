#include "analysis/launch.h"

#include "ir/fold.h"

enum { MOST_EVALUATED = 128, LONGEST_STRIDE_BITS = 31 };

range range_of_type(ir_type type) {
    if (type == IR_BOOL) return (range){0, 1};
    int64_t largest = (int64_t)(UINT64_MAX >> (65 - 8 * ir_scalar_bytes(type)));
    return (range){-largest - 1, largest};
}

void launch_assume(launch_values *launch, assumption assumes) {
    launch->assumes = assumes;
    launch->consulted.count = 0;
}

static range assumed_range(const launch_values *launch, const ir_node *param) {
    const binding *scalar = &launch->bindings[param->imm];
    int64_t value = (int64_t)scalar->bits;
    if (!scalar->may_change || launch->assumes == ASSUME_VALUES) return (range){value, value};
    return launch->assumes == ASSUME_RANGES ? launch->ranges[param->imm] : range_of_type(IR_I64);
}

void launch_rely(launch_values *launch) {
    ir_each_node (param, launch->consulted) {
        binding *scalar = &launch->bindings[param->imm];
        range assumed = assumed_range(launch, param);
        if (!scalar->is_assumed || assumed.low > scalar->lowest) scalar->lowest = assumed.low;
        if (!scalar->is_assumed || assumed.high < scalar->highest) scalar->highest = assumed.high;
        scalar->is_assumed = true;
    }
}

typedef struct {
    launch_values *launch;
    bool (*holds)(void *data);
    void *data;
} claim;

// No range is worth widening past what earlier answers have assumed.
static range widest_of(const binding *scalar) {
    return scalar->is_assumed ? (range){scalar->lowest, scalar->highest} : range_of_type(IR_I64);
}

static bool holds_from_start(const claim *self, bool keeps_ranges) {
    launch_values *launch = self->launch;
    uint32_t count = launch->function->params.count;
    if (launch->range_count < count) launch->ranges = arena_new(launch->function->memory, range, count);
    launch->range_count = count;
    for (uint32_t i = 0; i < count; i++) {
        const binding *scalar = &launch->bindings[i];
        int64_t value = (int64_t)scalar->bits;
        launch->ranges[i] = keeps_ranges && scalar->is_assumed ? widest_of(scalar) : (range){value, value};
    }
    launch_assume(launch, ASSUME_RANGES);
    return self->holds(self->data);
}

// Takes as much of `wanted` as is worth having, if the claim holds for that.
static bool try_range(const claim *self, const ir_node *param, range wanted) {
    range *own = &self->launch->ranges[param->imm], before = *own;
    range widest = widest_of(&self->launch->bindings[param->imm]);
    *own = (range){wanted.low > widest.low ? wanted.low : widest.low,
                   wanted.high < widest.high ? wanted.high : widest.high};
    if ((own->low == before.low && own->high == before.high) || self->holds(self->data)) return true;
    *own = before;
    return false;
}

static range stretched(range x, int64_t stride) {
    if (stride < 0) return (range){x.low + stride < INT32_MIN ? x.low : x.low + stride, x.high};
    return (range){x.low, x.high + stride > INT32_MAX ? x.high : x.high + stride};
}

// Moves one end by the largest power of two that the claim bears; or by half of that, to leave room for other ranges.
static void stretch(const claim *self, const ir_node *param, int64_t direction, bool leaves_room) {
    range *own = &self->launch->ranges[param->imm], start = *own;
    if (start.low < INT32_MIN || start.high > INT32_MAX || !try_range(self, param, stretched(start, direction))) return;
    int good = 0;
    for (int bad = LONGEST_STRIDE_BITS; bad - good > 1;) {
        int middle = (good + bad) / 2;
        *(try_range(self, param, stretched(start, direction * (INT64_C(1) << middle))) ? &good : &bad) = middle;
    }
    range half = stretched(start, direction * (INT64_C(1) << good) / 2);
    if (leaves_room && half.low >= own->low && half.high <= own->high) *own = half;
}

// A trial may consult more parameters, which then join the list.
static void widen(const claim *self) {
    const ir_nodes *consulted = &self->launch->consulted;
    for (uint32_t i = 0; i < consulted->count; i++) {
        const ir_node *param = consulted->at[i];
        range own = self->launch->ranges[param->imm];
        if (try_range(self, param, range_of_type(IR_I64)) || param->type != IR_I32) continue;
        if (own.low < 0 || (own.low > 0 && !try_range(self, param, (range){0, own.high}) &&
                            !try_range(self, param, (range){1, own.high})))
            stretch(self, param, -1, false);
        stretch(self, param, 1, i + 1 < consulted->count);
    }
    for (uint32_t i = 0; i + 1 < consulted->count; i++)
        if (consulted->at[i]->type == IR_I32) stretch(self, consulted->at[i], 1, false);
}

bool launch_proves(launch_values *launch, bool (*holds)(void *data), void *data) {
    claim self = {launch, holds, data};
    launch_assume(launch, ASSUME_NOTHING);
    if (!holds(data)) {
        bool has_ranges = false;
        ir_each_node (param, launch->consulted) has_ranges |= launch->bindings[param->imm].is_assumed;
        if (!launch->consulted.count ||
            !((has_ranges && holds_from_start(&self, true)) || holds_from_start(&self, false)))
            return false;
        widen(&self);
    }
    launch_rely(launch);
    return true;
}

range launch_range(launch_values *launch, const ir_node *param) {
    if (!launch->bindings) return range_of_type(IR_I64);
    if (launch->bindings[param->imm].may_change && !ir_list_has(launch->consulted, param))
        vec_push(launch->function->memory, &launch->consulted, (ir_node *)param);
    return assumed_range(launch, param);
}

static bool evaluate(launch_values *launch, const ir_node *value, int *budget, uint64_t *bits) {
    uint64_t arguments[3];
    *bits = value->imm;
    if (value->op == IR_CONST) return true;
    if (value->type == IR_PTR || --*budget < 0) return false;
    if (value->op == IR_PARAM) {
        range known = launch_range(launch, value);
        *bits = (uint64_t)known.low;
        return known.low == known.high;
    }
    if (value->op == IR_RESULT && value->owner->op == IR_IF)
        return evaluate(launch, ir_arg(value->owner, 0), budget, bits) &&
               evaluate(launch, ir_arg(ir_terminator(value->owner->regions[!*bits]), value->imm), budget, bits);
    // A device's elementary functions may differ from the host's.
    if (!ir_has_trait(value, IR_OP_PURE) || ir_has_trait(value, IR_OP_APPROXIMATES) || !value->args.count ||
        value->args.count > COUNT_OF(arguments))
        return false;
    for (uint32_t i = 0; i < value->args.count; i++)
        if (!evaluate(launch, ir_arg(value, i), budget, &arguments[i])) return false;
    return ir_evaluate(value->op, value->type, ir_arg(value, 0)->type, arguments, bits);
}

bool launch_constant(launch_values *launch, const ir_node *value, uint64_t *bits) {
    int budget = MOST_EVALUATED;
    return evaluate(launch, value, &budget, bits);
}

uint64_t launch_bytes(launch_values *launch, const ir_node *pointer) {
    uint64_t bytes = 0;
    if (pointer->op == IR_PARAM) return launch->bindings ? launch->bindings[pointer->imm].bytes : 0;
    if (pointer->op == IR_SCRATCH) return launch_constant(launch, ir_arg(pointer, 0), &bytes) ? bytes : 0;
    return ir_is_whole_buffer(pointer) ? pointer->imm : 0;
}
