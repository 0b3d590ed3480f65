// Vectorises the division of ints, for which processors have no vector instruction.
//
//     x[i] / y[i]    =>    (int) ((double) x[i..] / (double) y[i..]), put right where y is 0 or -1
//     i / w          =>    q = first / w, as scalars; each lane has q, or q + 1 if it is past the next multiple of w
//
// The second form needs a divisor no smaller than the number of lanes, and falls back on the first. A constant divisor
// is left to the back end, which multiplies.
#include "passes/vectorise/widener.h"

// A double holds the quotient of two ints exactly enough.
static ir_node *divided_as_doubles(widener *w, const ir_node *division) {
    ir_builder *b = w->base.r.b;
    ir_node *x = vector_of(w, ir_arg(division, 0)), *y = vector_of(w, ir_arg(division, 1));
    ir_node *ratio = ir_binary(b, IR_DIV, ir_cast(b, IR_CONVERT, IR_F64, x), ir_cast(b, IR_CONVERT, IR_F64, y));
    ir_node *whole = to_i32(b, ratio);
    if (!(division->flags & IR_SAFE))
        whole =
            ir_select(b, ir_with_int(b, IR_ULT, ir_with_int(b, IR_ADD, y, 1), 2), ir_binary(b, IR_MUL, x, y), whole);
    if (!is_remainder(division)) return whole;
    ir_node *rest = ir_binary(b, IR_SUB, x, ir_binary(b, IR_MUL, whole, y));
    return division->flags & IR_SAFE ? rest : ir_select(b, ir_with_int(b, IR_EQ, y, 0), y, rest);
}

// Consecutive dividends pass at most one multiple of a large divisor, so one scalar division serves them all.
static ir_node *divided_in_a_run(widener *w, const ir_node *division) {
    ir_builder *b = w->base.r.b;
    ir_node *first = ir_mapped(&w->base.r, ir_arg(division, 0)), *divisor = ir_mapped(&w->base.r, ir_arg(division, 1));
    ir_node *suits = both(b, ir_with_int(b, IR_ULT, first, (int64_t)INT32_MAX - w->lanes),
                          ir_binary(b, IR_LE, ir_i32(b, w->lanes), divisor));
    ir_node *otherwise = open_unlikely(b, ir_not(b, suits));
    ir_yield(b, IR_LIST(divided_as_doubles(w, division)));
    ir_else(b, otherwise);
    ir_node *rests = ir_binary(b, IR_ADD, ir_splat(b, modulo(b, first, divisor), w->lanes), lane_numbers(w));
    ir_node *divisors = ir_splat(b, divisor, w->lanes), *are_before = ir_binary(b, IR_ULT, rests, divisors);
    ir_node *before = is_remainder(division) ? rests : ir_splat(b, quotient(b, first, divisor), w->lanes);
    ir_node *after = is_remainder(division) ? ir_binary(b, IR_SUB, rests, divisors) : ir_with_int(b, IR_ADD, before, 1);
    ir_yield(b, IR_LIST(ir_select(b, are_before, before, after)));
    return ir_close(b, otherwise).at[0];
}

ir_node *widened_division(widener *w, const ir_node *node) {
    bool is_of_ints = node->op == IR_DIV || node->op == IR_REM || (node->flags & IR_SAFE);
    if (!is_of_ints || node->type != IR_I32 || ir_arg(node, 1)->op == IR_CONST) return NULL;
    bool is_run = has_unit_stride(&w->along, ir_arg(node, 0)) && is_uniform(&w->along, ir_arg(node, 1));
    return is_run ? divided_in_a_run(w, node) : divided_as_doubles(w, node);
}
