// Spells out what gyre.math allows. It is done once, before any variant is made, so that every variant and every
// device rounds alike.
#include "passes/pass.h"

static ir_node *fused(ir_builder *b, ir_op op, ir_node *x, ir_node *y) {
    // Of two products always the second, so that x * x + y * y and x * x - y * y share the first.
    bool is_left = y->op != IR_MUL;
    ir_node *product = is_left ? x : y, *addend = is_left ? y : x;
    if (product->op != IR_MUL) return NULL;
    ir_node *factor = ir_arg(product, 0);
    if (op == IR_SUB && is_left) addend = ir_unary(b, IR_NEG, addend);
    if (op == IR_SUB && !is_left) factor = ir_unary(b, IR_NEG, factor);
    return ir_make(b, IR_FMA, x->type, IR_LIST(factor, ir_arg(product, 1), addend));
}

static bool relax(ir_rewriter *r, ir_node *node) {
    const compilation *c = pass_compilation(r);
    if (!ir_is_float(node->type)) return false;
    ir_node model = *node, *relaxed = NULL;
    model.args = ir_mapped_list(r, node->args);
    model.flags |= IR_APPROXIMATE;
    bool has_quick_form = node->op == IR_DIV || node->op == IR_SQRT || ir_has_trait(node, IR_OP_APPROXIMATES);
    if ((node->op == IR_ADD || node->op == IR_SUB) && c->target->has_fma)
        relaxed = fused(r->b, node->op, model.args.at[0], model.args.at[1]);
    else if (has_quick_form && c->options->math == IR_MATH_FAST)
        relaxed = ir_emit(r->b, &model);
    if (relaxed) ir_map(r, node, relaxed);
    return relaxed != NULL;
}

void apply_math_mode(const compilation *c) {
    if (c->options->math != IR_MATH_EXACT) pass_rewrite(c, relax);
}
