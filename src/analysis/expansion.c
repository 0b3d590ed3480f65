#include "analysis/expansion.h"

enum { DEEPEST = 12 };

static polynomial expand(expansion *self, ir_node *value, int depth) {
    if (value->op == IR_CONST) return polynomial_of(0, (int64_t)value->imm);
    if (depth && (value->op == IR_ADD || value->op == IR_SUB || value->op == IR_MUL)) {
        polynomial x = expand(self, ir_arg(value, 0), depth - 1), y = expand(self, ir_arg(value, 1), depth - 1);
        return value->op == IR_MUL ? polynomial_product(&x, &y) : polynomial_sum(&x, value->op == IR_ADD ? 1 : -1, &y);
    }
    uint32_t number = 0;
    while (number < self->atoms.count && self->atoms.at[number] != value) number++;
    if (number == self->atoms.count) vec_push(self->memory, &self->atoms, value);
    return number < MOST_VARIABLES ? polynomial_of(number + 1, 1) : (polynomial){.is_lost = true};
}

polynomial expanded(expansion *self, ir_node *value) {
    return expand(self, value, DEEPEST);
}

polynomial expanded_difference(expansion *self, ir_node *x, ir_node *y) {
    polynomial first = expanded(self, x), second = expanded(self, y);
    return polynomial_sum(&first, -1, &second);
}

bool is_steady_in(const expansion *self, const polynomial *x, const ir_region *region) {
    for (uint32_t i = 0; i < x->count; i++)
        monomial_each (variable, x->terms[i].product)
            if (ir_is_inside(self->atoms.at[variable - 1], region)) return false;
    return !x->is_lost;
}

ir_node *build_expansion(ir_builder *b, const expansion *self, const polynomial *x,
                         ir_node *(*copy_of)(void *data, ir_node *atom), void *data) {
    ir_node *total = ir_i32(b, 0);
    for (uint32_t i = 0; i < x->count; i++) {
        ir_node *term = ir_i32(b, (int32_t)x->terms[i].factor);
        monomial_each (variable, x->terms[i].product)
            term = ir_binary(b, IR_MUL, copy_of(data, self->atoms.at[variable - 1]), term);
        total = ir_binary(b, IR_ADD, total, term);
    }
    return total;
}
