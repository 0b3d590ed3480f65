#include "analysis/conjuncts.h"

enum { DEEPEST_CONDITION = 8 };

static ir_node *yielded(const ir_node *result, int arm) {
    return ir_arg(ir_terminator(result->owner->regions[arm]), (uint32_t)result->imm);
}

static void add_within(arena *memory, conjuncts *all, ir_node *condition, bool truth, int depth) {
    bool is_branched = depth && condition->op == IR_RESULT && condition->owner->op == IR_IF;
    if (depth && condition->op == IR_XOR && ir_is_int(ir_arg(condition, 1), 1)) {
        add_within(memory, all, ir_arg(condition, 0), !truth, depth - 1);
    } else if (depth && condition->op == (truth ? IR_AND : IR_OR)) {
        ir_each_node (part, condition->args) add_within(memory, all, part, truth, depth - 1);
    } else if (is_branched && (ir_is_int(yielded(condition, 0), !truth) || ir_is_int(yielded(condition, 1), !truth))) {
        int arm = ir_is_int(yielded(condition, 0), !truth);
        add_within(memory, all, ir_arg(condition->owner, 0), !arm, depth - 1);
        add_within(memory, all, yielded(condition, arm), truth, depth - 1);
    } else if (!ir_is_int(condition, truth)) {
        vec_push(memory, all, (conjunct){condition, truth});
    }
}

void add_conjuncts(arena *memory, conjuncts *all, ir_node *condition, bool truth) {
    add_within(memory, all, condition, truth, DEEPEST_CONDITION);
}
