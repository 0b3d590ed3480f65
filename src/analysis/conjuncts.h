// A condition as the parts that must all hold, in the order that they are tested.
#pragma once

#include "ir/ir.h"

typedef struct {
    ir_node *test;
    bool truth;
} conjunct;
typedef VEC(conjunct) conjuncts;

void add_conjuncts(arena *memory, conjuncts *all, ir_node *condition, bool truth);

// Whether it says that one int is less than another, or at most that. The two functions below need that.
static inline bool is_order(const conjunct *part) {
    return (part->test->op == IR_LT || part->test->op == IR_LE) && ir_arg(part->test, 0)->type == IR_I32;
}
static inline ir_node *side_of_order(const conjunct *part, bool is_greater) {
    return ir_arg(part->test, part->truth == is_greater);
}
static inline bool is_strict_order(const conjunct *part) {
    return (part->test->op == IR_LT) == part->truth;
}
