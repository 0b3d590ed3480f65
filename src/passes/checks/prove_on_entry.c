// On a CPU, tests an innermost loop's bounds checks once, before the loop. This is for loops whose bounds come from
// data, as a sparse row's do, so that nothing can be proven at the launch.
//
//     for k in [p, q) { guard k < n; ... }    =>    if (0 <= p && q <= n) for k in [p, q) { ... }
//                                                   else the loop as it was
//
// The checked index must be the loop's own plus something fixed, so that its two ends stand for all the trips.
#include "analysis/variation.h"
#include "passes/pass.h"

enum { COSTLIEST_DUPLICATED = 100 };

typedef struct {
    pass base;
    ir_nodes dropped;
} versioner;

// Whether the guard's index is the loop's plus something fixed.
static bool follows_trip(const variations *along, const ir_node *guard) {
    const ir_region *body = guard->region;
    const ir_node *test = ir_arg(guard, 0);
    return test->op == IR_ULT && !ir_is_inside(ir_arg(test, 1), body) && has_unit_stride(along, ir_arg(test, 0)) &&
           is_computable(ir_arg(test, 0), body, IR_LIST(body->params.at[0]));
}

static ir_node *holds_throughout(ir_rewriter *r, const ir_node *loop, const ir_node *guard) {
    ir_builder *b = r->b;
    const ir_node *test = ir_arg(guard, 0);
    ir_node *from = ir_mapped(r, ir_arg(loop, 0)), *below = ir_mapped(r, ir_arg(loop, 1));
    ir_node *first =
        to_i64(b, recompute(r, ir_arg(test, 0), guard->region, IR_LIST(ir_region_param(loop, 0)), IR_LIST(from)));
    ir_node *end = ir_binary(b, IR_ADD, ir_binary(b, IR_SUB, to_i64(b, below), to_i64(b, from)), first);
    return both(b, ir_binary(b, IR_LE, ir_i64(b, 0), first),
                ir_binary(b, IR_LE, end, to_i64(b, ir_mapped(r, ir_arg(test, 1)))));
}

static bool has_bound_from_data(const ir_node *loop) {
    const ir_node *kernel = kernel_around(loop);
    return kernel && !is_computable(ir_arg(loop, 1), kernel->regions[0], kernel->regions[0]->params);
}

static bool rewrite(ir_rewriter *r, ir_node *node) {
    versioner *v = (versioner *)r;
    ir_builder *b = r->b;
    if (node->op != IR_FOR || ir_arg(node, 0)->type != IR_I32) return ir_list_has(v->dropped, node);
    const ir_region *body = node->regions[0];
    if (has_loop(body) || region_cost(body) > COSTLIEST_DUPLICATED || (region_traits(body) & IR_OP_GROUPED) ||
        !has_bound_from_data(node))
        return false;
    variations along = variations_along(b->memory, body, body->params.at[0]);
    ir_nodes proven = {0};
    ir_node *all_hold = NULL;
    ir_each_node (guard, body->nodes) {
        if (guard->op != IR_GUARD || !follows_trip(&along, guard)) continue;
        all_hold = both(b, all_hold, holds_throughout(r, node, guard));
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
