#include "analysis/launch.h"

#include "ir/fold.h"

enum { MOST_EVALUATED = 128 };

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
    int64_t value = (int64_t)scalar->bits, size = 2;
    if (!scalar->may_change || launch->assumes == ASSUME_VALUES) return (range){value, value};
    if (launch->assumes == ASSUME_NOTHING || param->type != IR_I32) return range_of_type(IR_I64);
    while (size <= value || -size > value) size *= 2;
    return value < 0 ? (range){-size, -1} : (range){value > 0, size - 1};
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
