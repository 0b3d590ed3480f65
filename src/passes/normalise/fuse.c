// Fuses neighbouring parallel loops where no one can tell: each iteration of the second needs only the same iteration
// of the first. Their data then passes through registers, and one launch does the work of two.
#include "analysis/variation.h"
#include "passes/pass.h"

enum { COSTLIEST_FUSED = 400 };

typedef struct {
    pass base;
    ir_table run_from; // a run's first loop -> ir_nodes *: all nodes up to its last
    ir_table is_in_run;
} fuser;

// Whether two indices are the same function of their loops' indices.
static bool corresponds(const ir_node *x, const ir_node *y, const ir_region *first, const ir_region *second,
                        int depth) {
    if (x->op == IR_ARG && x->region == first) return y->op == IR_ARG && y->region == second && x->imm == y->imm;
    if (!ir_is_inside(x, first)) return is_same_value(x, y);
    if (!depth || !ir_has_trait(x, IR_OP_PURE) || x->op != y->op || x->type != y->type) return false;
    for (uint32_t i = 0; i < x->args.count; i++)
        if (!corresponds(ir_arg(x, i), ir_arg(y, i), first, second, depth - 1)) return false;
    return true;
}

// No two iterations share the element: either the index says so, or they would race to store it.
static bool has_one_owner(arena *memory, const ir_node *access, const ir_region *body) {
    variations along = variations_along(memory, body, vec_last(&body->params));
    if (variation_of(&along, ir_arg(access, 1)).kind != STRIDED) return false;
    // Iterations that all store one value to one place do no harm, so programs do that.
    ir_each_node (index, body->params) {
        variations across = variations_along(memory, body, index);
        if (is_uniform(&across, ir_arg(access, 1))) return false;
    }
    return body->params.count == 1 || (access->op == IR_STORE && access->region == body && !ir_mask(access));
}

static bool can_share_iterations(const ir_function *function, const ir_region *first, const ir_region *second) {
    ir_nodes earlier = ir_all_nodes(function->memory, first), later = ir_all_nodes(function->memory, second);
    ir_each_node (x, earlier) {
        ir_each_node (y, later) {
            if (!is_access(x) || !is_access(y) || (x->op == IR_LOAD && y->op == IR_LOAD)) continue;
            if (!may_alias(function, ir_arg(x, 0), ir_arg(y, 0))) continue;
            if (ir_arg(x, 0) != ir_arg(y, 0) || x->op > IR_STORE || y->op > IR_STORE ||
                accessed_type(x) != accessed_type(y))
                return false;
            if (!corresponds(ir_arg(x, 1), ir_arg(y, 1), first, second, 8)) return false;
            if (!has_one_owner(function->memory, x, first) && !has_one_owner(function->memory, y, second)) return false;
        }
    }
    return true;
}

static bool can_fuse(const ir_function *function, const ir_node *first, const ir_node *second) {
    const ir_region *x = first->regions[0], *y = second->regions[0];
    if (first->args.count != second->args.count) return false;
    if (has_loop(x) && has_loop(y)) return false;
    for (uint32_t d = 0; d < first->args.count; d++) {
        const ir_node *count = ir_arg(first, d), *other = ir_arg(second, d);
        // Only the host can afford to compare counts; and serial code, with its count of 1, is not a loop.
        if (!is_same_value(count, other) &&
            (count->op == IR_CONST || other->op == IR_CONST || loop_depth(first, function->body)))
            return false;
    }
    return !ir_contains(first, IR_PRINT) && !ir_contains(second, IR_PRINT) && can_share_iterations(function, x, y);
}

static bool can_join(const ir_function *function, ir_nodes run, const ir_node *next) {
    unsigned cost = region_cost(next->regions[0]);
    ir_each_node (member, run) {
        if (member->op != IR_PARALLEL) continue;
        cost += region_cost(member->regions[0]);
        if (cost > COSTLIEST_FUSED || !can_fuse(function, member, next)) return false;
    }
    return true;
}

// Finds the runs of fusable loops with only arithmetic between them.
static void find_runs(fuser *f, const ir_region *region, bool takes_guards) {
    arena *memory = f->base.c->function->memory;
    ir_nodes *run = NULL;
    uint32_t last_at = 0;
    for (uint32_t at = 0; at < region->nodes.count; at++) {
        ir_node *node = region->nodes.at[at];
        if (ir_has_trait(node, IR_OP_PURE)) continue;
        bool is_candidate = node->op == IR_PARALLEL && (takes_guards || !ir_contains(node, IR_GUARD));
        if (is_candidate && run && can_join(f->base.c->function, *run, node)) {
            run->count += at - last_at;
            ir_table_set(memory, &f->run_from, run->at[0], run);
            ir_each_node (member, *run) ir_table_set(memory, &f->is_in_run, member, member);
        } else {
            run = is_candidate
                      ? arena_copy(memory, &(ir_nodes){.at = region->nodes.at + at, .count = 1}, sizeof(ir_nodes))
                      : NULL;
        }
        last_at = at;
        for (int i = 0; i < 2 && node->regions[i] && !(takes_guards && is_kernel(node)); i++)
            find_runs(f, node->regions[i], takes_guards);
    }
}

static void copy_run(ir_rewriter *r, ir_nodes run, bool loops) {
    ir_each_node (node, run)
        if ((node->op == IR_PARALLEL) == loops) ir_copy_node(r, node);
}

static bool bracket(ir_rewriter *r, ir_node *node) {
    const fuser *f = (const fuser *)r;
    const ir_nodes *run = ir_table_get(&f->run_from, node);
    if (run) {
        copy_run(r, *run, false);
        ir_node *block = ir_open(r->b, IR_BLOCK, IR_NONE);
        copy_run(r, *run, true);
        ir_close(r->b, block);
    }
    return ir_table_get(&f->is_in_run, node) != NULL;
}

// Puts each run in a block, so that its guards are proven together and the proven loops stay neighbours.
void bracket_fusable_loops(const compilation *c) {
    fuser f = {.base = {.r.hook = bracket, .c = c}};
    if (c->options->optimises) find_runs(&f, c->function->body, true);
    if (f.run_from.capacity) ir_rewrite(c->function, &f.base.r);
}

static void copy_fused(ir_rewriter *r, ir_nodes run) {
    ir_builder *b = r->b;
    copy_run(r, run, false);
    ir_nodes counts = ir_mapped_list(r, run.at[0]->args);
    ir_node *agree = ir_bool(b, true);
    ir_each_node (loop, run) {
        for (uint32_t d = 0; loop->op == IR_PARALLEL && d < counts.count; d++)
            agree = both(b, agree, ir_binary(b, IR_EQ, counts.at[d], ir_mapped(r, ir_arg(loop, d))));
    }
    ir_node *branch = ir_is_int(agree, 1) ? NULL : ir_open(b, IR_IF, IR_LIST(agree));
    ir_node *fused = ir_open(b, IR_PARALLEL, counts);
    ir_each_node (loop, run) {
        if (loop->op != IR_PARALLEL) continue;
        inline_with(r, loop->regions[0], fused->regions[0]->params);
        if (loop != run.at[0])
            ir_add_remark(b->function, loop->site, false, "is fused with the loop before it%s",
                          branch ? " when their counts agree" : "");
    }
    ir_close(b, fused);
    if (!branch) return;
    ir_else(b, branch);
    copy_run(r, run, true);
    ir_close(b, branch);
}

static bool fuse(ir_rewriter *r, ir_node *node) {
    const fuser *f = (const fuser *)r;
    const ir_nodes *run = ir_table_get(&f->run_from, node);
    if (run) copy_fused(r, *run);
    return ir_table_get(&f->is_in_run, node) != NULL;
}

void fuse_loops(const compilation *c) {
    fuser f = {.base = {.r.hook = fuse, .c = c}};
    if (c->options->optimises) find_runs(&f, c->function->body, false);
    if (!f.run_from.capacity) return;
    ir_rewrite(c->function, &f.base.r);
    collapse_nests(c);
}
