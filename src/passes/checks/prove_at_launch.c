// Tests a kernel's guards once on the host, from the ranges of its indices, instead of once in each iteration.
//
//     parallel (i < n) { guard i < length; a[i] = 0 }    =>    if (n <= length) parallel (i < n) { a[i] = 0 }
//                                                              else the kernel as it was
//
// A failed proof never throws; it only picks the variant that checks. Some proofs fail more often, such as those that
// rest on what a loaded value could be. A third variant, between these two, does without them.
//
// A host loop whose guards can all be proven gets one test for all its steps, so that later passes may reorder them.
// Where that test fails, its launches are proven one by one.
//
// The proofs also show which index arithmetic cannot wrap (`no_wrap`), and which divisions are of numbers that are not
// negative by positive ones (`udiv.safe`, `urem.safe`).
#include <string.h>

#include "analysis/intervals.h"
#include "passes/pass.h"

enum { MOST_STEPS = 20000, COSTLIEST_PROVEN_WHOLE = 2000 };

typedef enum { CHECKED, LIKELY, HOPEFUL } tier;

typedef struct {
    pass base;
    interval_finder finder;
    ir_node *root;
    uint8_t *proven_from; // by id: the lowest tier that relies on this node's proof, or 0
    bool *is_index;       // by id
    ir_node *conditions[HOPEFUL + 1];
    tier current;
} prover;

static ir_node *outer_value(void *data, ir_node *value) {
    return ir_mapped(data, value);
}

static void record(prover *p, const ir_node *node, ir_node *condition, bool is_from_data) {
    tier from = is_from_data && condition && !ir_is_int(condition, 1) ? HOPEFUL : LIKELY;
    p->proven_from[node->id] = (uint8_t)from;
    p->conditions[from] = both(p->base.r.b, p->conditions[from], condition);
}

static void prove_no_wrap(prover *p, ir_node *index) {
    if (!ir_is_inside(index, p->finder.kernel) || p->is_index[index->id]) return;
    p->is_index[index->id] = true;
    if (index->op != IR_ADD && index->op != IR_SUB && index->op != IR_MUL) return;
    ir_each_node (argument, index->args) prove_no_wrap(p, argument);
    interval bounds = interval_from_operands(&p->finder, index);
    if (bounds.low && !bounds.is_from_data) record(p, index, bounds.valid, false);
}

static void prove_division(prover *p, ir_node *division) {
    ir_builder *b = p->base.r.b;
    interval x = interval_in(&p->finder, division->region, ir_arg(division, 0));
    interval y = interval_in(&p->finder, division->region, ir_arg(division, 1));
    if (!x.low || x.low->op != IR_CONST || (int64_t)x.low->imm < 0 || !y.low || y.low != y.high) return;
    ir_node *holds = both(b, ir_binary(b, IR_LT, ir_i64(b, 0), y.low), both(b, x.valid, y.valid));
    if (!ir_is_int(holds, 0)) record(p, division, holds, x.is_from_data);
}

static void prove_all(prover *p) {
    ir_nodes all = ir_all_nodes(p->base.r.b->memory, p->finder.kernel);
    ir_each_node (node, all) {
        bool is_from_data = false;
        ir_node *sufficient =
            node->op == IR_GUARD ? sufficient_for(&p->finder, node->region, ir_arg(node, 0), &is_from_data) : NULL;
        if (sufficient) record(p, node, sufficient, is_from_data);
        if (node->op == IR_GUARD && !sufficient)
            ir_add_remark(p->base.c->function, node->site, false, "keeps a check in each iteration, for %.*s",
                          (int)strcspn(node->text, ":"), node->text);
        if (is_access(node)) prove_no_wrap(p, ir_arg(node, 1));
        if ((node->op == IR_DIV || node->op == IR_REM) && node->type == IR_I32) prove_division(p, node);
    }
}

static void copy_from_tier(prover *p, tier highest) {
    ir_builder *b = p->base.r.b;
    ir_node *condition = p->conditions[LIKELY];
    if (highest == HOPEFUL && !p->conditions[HOPEFUL]) highest = LIKELY;
    if (highest == HOPEFUL) condition = both(b, condition, p->conditions[HOPEFUL]);
    bool is_certain = highest == CHECKED || !condition || ir_is_int(condition, 1);
    ir_node *proven = is_certain ? NULL : ir_open(b, IR_IF, IR_LIST(condition));
    p->current = highest;
    if (p->root->op == IR_BLOCK)
        ir_inline_region(&p->base.r, p->root->regions[0]);
    else
        ir_copy_node(&p->base.r, p->root);
    if (!proven) return;
    ir_else(b, proven);
    copy_from_tier(p, highest - 1);
    ir_close(b, proven);
}

// A host loop around a kernel is proven with it, so that the two may later change places; so is a
// block of loops that may fuse.
static bool is_root(const ir_node *node) {
    if (node->op != IR_FOR) return is_kernel(node) || node->op == IR_BLOCK;
    uint32_t kernels = 0;
    ir_each_node (inner, node->regions[0]->nodes) {
        if (inner->op != IR_PARALLEL && inner->op != IR_YIELD && !ir_has_trait(inner, IR_OP_PURE)) return false;
        bool has_fixed_bounds = inner->op == IR_PARALLEL;
        ir_each_node (bound, inner->args) has_fixed_bounds &= is_computable(bound, node->regions[0], IR_NONE);
        kernels += has_fixed_bounds;
    }
    return kernels == 1 && !node->results.count;
}

static bool copy_proven(prover *p, const ir_node *node) {
    ir_rewriter *r = &p->base.r;
    if (!p->proven_from[node->id] || p->proven_from[node->id] > p->current) return false;
    if (node->op == IR_GUARD) return true;
    ir_node model = *node;
    model.args = ir_mapped_list(r, node->args);
    model.op = node->op == IR_DIV ? IR_UDIV : node->op == IR_REM ? IR_UREM : node->op;
    model.flags |= model.op == node->op ? IR_NO_WRAP : IR_SAFE;
    ir_map(r, node, ir_emit(r->b, &model));
    return true;
}

static void prove_root(prover *p, ir_node *root) {
    ir_rewriter *r = &p->base.r;
    p->root = root;
    p->finder = (interval_finder){r->b, root->regions[0], outer_value, r, .steps_left = MOST_STEPS};
    p->conditions[LIKELY] = p->conditions[HOPEFUL] = NULL;
    prove_all(p);
}

static bool prove_whole_loop(prover *p, ir_node *loop) {
    ir_rewriter *r = &p->base.r;
    ir_builder *b = r->b;
    if (loop->op != IR_FOR || !p->base.c->options->optimises || !ir_contains(loop, IR_PARALLEL) ||
        ir_contains(loop, IR_GROUPS) || region_cost(loop->regions[0]) > COSTLIEST_PROVEN_WHOLE)
        return false;
    uint32_t remarks = b->function->remarks.count;
    prove_root(p, loop);
    b->function->remarks.count = remarks;
    ir_nodes all = ir_all_nodes(b->memory, loop->regions[0]);
    ir_node *holds = both(b, both(b, ir_bool(b, true), p->conditions[LIKELY]), p->conditions[HOPEFUL]);
    bool is_proven = !ir_is_int(holds, 0);
    ir_each_node (node, all) is_proven &= node->op != IR_GUARD || p->proven_from[node->id];
    ir_node *branch = is_proven && !ir_is_int(holds, 1) ? ir_open(b, IR_IF, IR_LIST(holds)) : NULL;
    p->current = HOPEFUL;
    if (is_proven) ir_copy_node(r, loop);
    p->root = NULL;
    ir_each_node (node, all) p->proven_from[node->id] = p->is_index[node->id] = false;
    if (!branch) return is_proven;
    ir_yield(b, ir_mapped_list(r, loop->results));
    ir_else(b, branch);
    ir_copy_node(r, loop);
    ir_yield(b, ir_mapped_list(r, loop->results));
    ir_map_list(r, loop->results, ir_close(b, branch));
    return true;
}

static bool rewrite(ir_rewriter *r, ir_node *node) {
    prover *p = (prover *)r;
    if (p->root && node->op == IR_BLOCK) {
        ir_inline_region(r, node->regions[0]);
        return true;
    }
    if (p->root) return copy_proven(p, node);
    if (!is_root(node)) return prove_whole_loop(p, node);
    prove_root(p, node);
    copy_from_tier(p, HOPEFUL);
    p->root = NULL;
    return true;
}

void prove_guards(const compilation *c) {
    arena *memory = c->function->memory;
    prover p = {.base = {.r.hook = rewrite, .c = c}};
    p.proven_from = arena_new(memory, uint8_t, c->function->node_count);
    p.is_index = arena_new(memory, bool, c->function->node_count);
    ir_rewrite(c->function, &p.base.r);
}
