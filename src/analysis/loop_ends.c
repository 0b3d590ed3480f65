// The count is `end <= start ? 0 : (end - start - 1) / step + 1`, or `end < start ? 0 : (end - start) / step + 1`.
#include "analysis/loop_ends.h"

#include "ir/queries.h"

static const loop_ends none = {0};

// The x of `x + amount`, or NULL.
static const ir_node *before_adding(const ir_node *sum, int64_t amount) {
    return sum && sum->op == IR_ADD && ir_is_int(ir_arg(sum, 1), amount) ? ir_arg(sum, 0) : NULL;
}

static loop_ends ends_of_count(const ir_node *count) {
    if (count->op != IR_SELECT || !ir_is_int(ir_arg(count, 1), 0)) return none;
    const ir_node *is_skipped = ir_arg(count, 0), *length = ir_arg(count, 2), *steps = before_adding(length, 1);
    if (is_skipped->op != IR_LE && is_skipped->op != IR_LT) return none;
    loop_ends ends = {ir_arg(is_skipped, 1), ir_arg(is_skipped, 0), 1, is_skipped->op == IR_LE};
    if (steps && steps->op == IR_UDIV && ir_arg(steps, 1)->op == IR_CONST) {
        ends.step = (int64_t)ir_arg(steps, 1)->imm;
        length = ends.is_strict ? before_adding(ir_arg(steps, 0), -1) : ir_arg(steps, 0);
    } else if (!ends.is_strict) {
        length = steps;
    }
    bool is_whole = length && length->op == IR_SUB && is_same_value(ir_arg(length, 0), ends.end) &&
                    is_same_value(ir_arg(length, 1), ends.start);
    return is_whole && ends.step > 0 ? ends : none;
}

static loop_ends ends_of_trips(const ir_node *trip) {
    bool counts = loop_below(trip) && (!loop_from(trip) || ir_is_int(loop_from(trip), 0));
    return counts ? ends_of_count(loop_below(trip)) : none;
}

loop_ends ends_of_for(const ir_node *loop) {
    return loop->op == IR_FOR ? ends_of_trips(loop->regions[0]->params.at[0]) : none;
}

loop_ends ends_of_index(const ir_node *sum) {
    for (uint32_t side = 0; sum->op == IR_ADD && side < 2; side++) {
        const ir_node *advance = ir_arg(sum, side);
        bool is_scaled = advance->op == IR_MUL;
        loop_ends ends = ends_of_trips(is_scaled ? ir_arg(advance, 0) : advance);
        if (ends.start && is_same_value(ends.start, ir_arg(sum, 1 - side)) &&
            (is_scaled ? ir_is_int(ir_arg(advance, 1), ends.step) : ends.step == 1))
            return ends;
    }
    return none;
}
