// A loop whose bounds come from data, as a sparse row's do, cannot be proven at launch. But where an index is the
// loop's own plus something fixed, testing its two ends on entry stands for the check on every trip.
#include "passes/pass.h"

enum { COSTLIEST_DUPLICATED = 100 };

typedef struct {
    pass base;
    ir_nodes dropped;
} versioner;

// What the guard's index adds to the loop's, or NULL if it is not of that form.
static ir_node *fixed_offset(ir_builder *b, const ir_node *guard) {
    const ir_region *body = guard->region;
    const ir_node *test = ir_arg(guard, 0), *trip = body->params.at[0];
    if (test->op != IR_ULT || ir_is_inside(ir_arg(test, 1), body)) return NULL;
    const ir_node *index = ir_arg(test, 0);
    if (index == trip) return ir_i32(b, 0);
    if (index->op != IR_ADD || !ir_list_has(index->args, trip)) return NULL;
    ir_node *offset = ir_arg(index, ir_arg(index, 0) == trip);
    return ir_is_inside(offset, body) ? NULL : offset;
}

static ir_node *holds_throughout(ir_rewriter *r, const ir_node *loop, const ir_node *guard, ir_node *offset) {
    ir_builder *b = r->b;
    ir_node *shift = to_i64(b, ir_mapped(r, offset)), *length = to_i64(b, ir_mapped(r, ir_arg(ir_arg(guard, 0), 1)));
    ir_node *first = ir_binary(b, IR_ADD, to_i64(b, ir_mapped(r, ir_arg(loop, 0))), shift);
    ir_node *end = ir_binary(b, IR_ADD, to_i64(b, ir_mapped(r, ir_arg(loop, 1))), shift);
    return both(b, ir_binary(b, IR_LE, ir_i64(b, 0), first), ir_binary(b, IR_LE, end, length));
}

static bool has_bound_from_data(const ir_node *loop) {
    const ir_region *kernel = loop->region;
    while (kernel->owner && !is_kernel(kernel->owner)) kernel = kernel->owner->region;
    return kernel->owner && !is_computable(ir_arg(loop, 1), kernel, kernel->params);
}

static bool rewrite(ir_rewriter *r, ir_node *node) {
    versioner *v = (versioner *)r;
    ir_builder *b = r->b;
    if (node->op != IR_FOR || ir_arg(node, 0)->type != IR_I32) return ir_list_has(v->dropped, node);
    const ir_region *body = node->regions[0];
    if (has_loop(body) || region_cost(body) > COSTLIEST_DUPLICATED || (region_traits(body) & IR_OP_GROUPED) ||
        !has_bound_from_data(node))
        return false;
    ir_nodes proven = {0};
    ir_node *all_hold = NULL;
    ir_each_node (guard, body->nodes) {
        ir_node *offset = guard->op == IR_GUARD ? fixed_offset(b, guard) : NULL;
        if (!offset) continue;
        all_hold = both(b, all_hold, holds_throughout(r, node, guard, offset));
        vec_push(b->memory, &proven, guard);
    }
    if (!all_hold) return false;
    ir_node *may_fail = open_unlikely(b, ir_not(b, all_hold));
    for (int arm = 0; arm < 2; arm++) {
        if (arm) ir_else(b, may_fail);
        v->dropped = arm ? proven : IR_NONE;
        ir_copy_node(r, node);
        ir_yield(b, ir_mapped_list(r, node->results));
    }
    v->dropped = IR_NONE;
    ir_map_list(r, node->results, ir_close(b, may_fail));
    return true;
}

// A GPU batches such checks instead.
void prove_on_entry(const compilation *c) {
    versioner v = {.base = {.r.hook = rewrite, .c = c}};
    if (c->options->optimises && !c->target->runs_grids && region_contains(c->function->body, IR_GUARD))
        ir_rewrite(c->function, &v.base.r);
}
