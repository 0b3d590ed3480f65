// Counting into a small array by atomic adds, as a histogram does, makes a CPU's cores fight over a few cache lines.
// So each stretch of iterations counts into a copy of its own, and adds that to the array at its end.
#include "passes/pass.h"

enum { MOST_BINS = 4096, ITERATIONS_IN_PART = 1 << 16 };

typedef struct {
    pass base;
    const ir_node *atomic;
    ir_node *bins; // private
} tallier;

// The array's length, as the guard on the index has it.
static ir_node *guarded_length(const ir_node *atomic, const ir_region *body) {
    ir_each_node (node, atomic->region->nodes) {
        if (node == atomic) break;
        const ir_node *test = node->op == IR_GUARD ? ir_arg(node, 0) : NULL;
        if (test && test->op == IR_ULT && ir_arg(test, 0) == ir_arg(atomic, 1) && !ir_is_inside(ir_arg(test, 1), body))
            return ir_arg(test, 1);
    }
    return NULL;
}

// An integer add whose old value goes unused, on an array that nothing else in the loop touches.
static bool is_tally(const ir_function *function, ir_nodes all, const ir_node *atomic) {
    if (atomic->op != IR_ATOMIC || atomic->imm != IR_ADD || ir_is_float(atomic->type) || ir_mask(atomic)) return false;
    ir_each_node (node, all) {
        if (ir_list_has(node->args, atomic)) return false;
        if (node != atomic && is_access(node) && may_alias(function, ir_arg(node, 0), ir_arg(atomic, 0))) return false;
    }
    return true;
}

static void copy_in_parts(tallier *t, const ir_node *parallel, ir_node *count, ir_node *length) {
    ir_rewriter *r = &t->base.r;
    ir_builder *b = r->b;
    ir_type type = t->atomic->type;
    ir_node *parts = ir_open(b, IR_PARALLEL, IR_LIST(blocks_covering(b, count, ITERATIONS_IN_PART)));
    parts->imm = ONE_AT_A_TIME;
    t->bins = ir_allocate(b, IR_PRIVATE, (uint64_t)MOST_BINS * ir_scalar_bytes(type));
    ir_node *loop = ir_open(b, IR_FOR, IR_LIST(ir_i32(b, 0), length));
    ir_store(b, t->bins, ir_region_param(loop, 0), ir_int(b, type, 0), NULL, 0);
    ir_close(b, loop);

    ir_node *first = ir_with_int(b, IR_MUL, ir_region_param(parts, 0), ITERATIONS_IN_PART);
    loop = ir_open(b, IR_FOR,
                   IR_LIST(first, ir_binary(b, IR_MIN, ir_with_int(b, IR_ADD, first, ITERATIONS_IN_PART), count)));
    inline_with(r, parallel->regions[0], loop->regions[0]->params);
    ir_close(b, loop);

    loop = ir_open(b, IR_FOR, IR_LIST(ir_i32(b, 0), length));
    ir_node *bin = ir_region_param(loop, 0), *tally = ir_load(b, type, t->bins, bin, NULL, 0);
    ir_nodes args = IR_LIST(ir_mapped(r, ir_arg(t->atomic, 0)), bin, tally, ir_with_int(b, IR_NE, tally, 0));
    ir_emit(b, &(ir_node){.op = IR_ATOMIC, .type = type, .imm = IR_ADD, .args = args});
    ir_close(b, loop);
    ir_close(b, parts);
    t->bins = NULL;
}

static void copy_both_ways(tallier *t, ir_node *parallel, ir_node *length) {
    ir_rewriter *r = &t->base.r;
    ir_builder *b = r->b;
    ir_node *count = ir_mapped(r, ir_arg(parallel, 0));
    ir_node *is_long =
        ir_with_int(b, IR_ULT, ir_with_int(b, IR_SUB, count, ITERATIONS_IN_PART), INT32_MAX - 2 * ITERATIONS_IN_PART);
    ir_node *pays = ir_open(b, IR_IF, IR_LIST(both(b, is_long, ir_with_int(b, IR_LE, length, MOST_BINS))));
    copy_in_parts(t, parallel, count, length);
    ir_else(b, pays);
    ir_copy_node(r, parallel);
    ir_close(b, pays);
    ir_add_remark(b->function, t->atomic->site, false, "counts into a copy for each thread when the array is small");
}

static bool rewrite(ir_rewriter *r, ir_node *node) {
    tallier *t = (tallier *)r;
    if (t->bins && node == t->atomic) {
        ir_node *index = ir_mapped(r, ir_arg(node, 1)), *before = ir_load(r->b, node->type, t->bins, index, NULL, 0);
        ir_store(r->b, t->bins, index, ir_binary(r->b, IR_ADD, before, ir_mapped(r, ir_arg(node, 2))), NULL, 0);
        return true;
    }
    if (node->op != IR_PARALLEL || node->region->depth || node->args.count != 1) return false;
    const ir_region *body = node->regions[0];
    if (has_loop(body) || region_contains(body, IR_REDUCE)) return false;
    ir_nodes all = ir_all_nodes(r->b->memory, body);
    ir_each_node (atomic, all) {
        if (!is_tally(r->b->function, all, atomic) || ir_is_inside(ir_arg(atomic, 0), body) ||
            !guarded_length(atomic, body))
            continue;
        t->atomic = atomic;
        copy_both_ways(t, node, ir_mapped(r, guarded_length(atomic, body)));
        return true;
    }
    return false;
}

void privatise_tallies(const compilation *c) {
    tallier t = {.base = {.r.hook = rewrite, .c = c}};
    if (c->options->optimises && !c->target->runs_grids && region_contains(c->function->body, IR_ATOMIC))
        ir_rewrite(c->function, &t.base.r);
}
