#include "analysis/loop_ends.h"

#include "ir/queries.h"

// How often a loop goes round, if `trip` counts its rounds from 0.
static const ir_node *count_of(const ir_node *trip) {
    return loop_below(trip) && (!loop_from(trip) || ir_is_int(loop_from(trip), 0)) ? loop_below(trip) : NULL;
}

// The `length` of `(length - 1) / step + 1`, or NULL.
static const ir_node *length_in_steps(const ir_node *count, const ir_node *step) {
    if (count->op != IR_ADD || !ir_is_int(ir_arg(count, 1), 1)) return NULL;
    const ir_node *whole = ir_arg(count, 0);
    if (whole->op != IR_UDIV || !is_same_value(ir_arg(whole, 1), step)) return NULL;
    const ir_node *last = ir_arg(whole, 0);
    return last->op == IR_ADD && ir_is_int(ir_arg(last, 1), -1) ? ir_arg(last, 0) : NULL;
}

const ir_node *ends_of_loop(const ir_node *sum) {
    for (uint32_t side = 0; sum->op == IR_ADD && side < 2; side++) {
        const ir_node *advance = ir_arg(sum, side), *from = ir_arg(sum, 1 - side);
        const ir_node *step = advance->op == IR_MUL ? ir_arg(advance, 1) : NULL;
        if (step && (step->op != IR_CONST || (int64_t)step->imm <= 0)) continue;
        const ir_node *count = count_of(step ? ir_arg(advance, 0) : advance);
        if (!count || count->op != IR_SELECT || !ir_is_int(ir_arg(count, 1), 0)) continue;
        const ir_node *ends = ir_arg(count, 0);
        const ir_node *length = step ? length_in_steps(ir_arg(count, 2), step) : ir_arg(count, 2);
        if (length && ends->op == IR_LE && length->op == IR_SUB && is_same_value(ir_arg(ends, 0), ir_arg(length, 0)) &&
            is_same_value(ir_arg(ends, 1), from) && is_same_value(ir_arg(length, 1), from))
            return ends;
    }
    return NULL;
}
