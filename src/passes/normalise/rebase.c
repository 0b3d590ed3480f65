// The schedules count iterations from 0, and a kernel has at most three indices. So lower bounds move into the body,
// and the outer indices of a deeper nest are numbered through as one.
//
//     parallel (1 <= i < n) { a[i] }     =>    parallel (t < n - 1) { a[t + 1] }
//     parallel (h, i, j, k) { ... }      =>    parallel (hi, j, k) { h = hi / count(i); i = hi % count(i); ... }
#include "passes/pass.h"

enum { DEEPEST_KERNEL = 3 };

typedef struct {
    pass base;
    bool is_in_kernel, is_final;
} rebaser;

static void copy_body(ir_rewriter *r, const ir_node *parallel, ir_nodes trips) {
    ir_nodes froms = ir_mapped_list(r, nest_froms(r->b, parallel)), indices = {0};
    for (uint32_t d = 0; d < trips.count; d++) {
        vec_push(r->b->memory, &indices, index_sum(r->b, trips.at[d], froms.at[d]));
        if (trips.at[d]->op == IR_ARG) trips.at[d]->text = ir_region_param(parallel, d)->text;
    }
    inline_with(r, parallel->regions[0], indices);
}

// `outer` are the trips of the first indices, which host loops have taken.
static void copy_nest(ir_rewriter *r, const ir_node *parallel, ir_nodes outer, ir_nodes counts, uint32_t deepest) {
    ir_builder *b = r->b;
    uint32_t merged = counts.count > deepest ? counts.count - deepest + 1 : 1;
    ir_node *together = merged > 1 ? iteration_count(b, (ir_nodes){.at = counts.at, .count = merged}) : NULL;
    ir_node *fits = together ? ir_open(b, IR_IF, IR_LIST(ir_with_int(b, IR_LE, together, INT32_MAX))) : NULL;
    ir_node *copy =
        ir_open(b, IR_PARALLEL,
                together ? joined(b->memory, IR_LIST(to_i32(b, together)), ir_list_from(counts, merged)) : counts);
    copy->flags = parallel->flags;
    ir_nodes trips = zeros_like(b, counts);
    ir_node *number = ir_region_param(copy, 0);
    for (uint32_t d = counts.count; d-- > 0;) {
        trips.at[d] = d >= merged ? ir_region_param(copy, d - merged + 1)
                      : d         ? modulo(b, number, counts.at[d])
                                  : number;
        if (d && d < merged) number = quotient(b, number, counts.at[d]);
    }
    copy_body(r, parallel, joined(b->memory, outer, trips));
    ir_close(b, copy);
    if (!fits) return;
    ir_else(b, fits);
    ir_node *first = ir_open(b, IR_FOR, IR_LIST(ir_i32(b, 0), counts.at[0]));
    copy_nest(r, parallel, joined(b->memory, outer, first->regions[0]->params), ir_list_from(counts, 1), deepest);
    ir_close(b, first);
    ir_close(b, fits);
}

static bool rebase(ir_rewriter *r, ir_node *node) {
    rebaser *self = (rebaser *)r;
    bool is_inner = self->is_in_kernel;
    if (!is_kernel(node) || (is_inner && !self->is_final)) return false;
    self->is_in_kernel = true;
    if (node->op == IR_PARALLEL)
        copy_nest(r, node, IR_NONE, nest_counts(r, node), is_inner || !self->is_final ? UINT32_MAX : DEEPEST_KERNEL);
    else
        ir_copy_node(r, node);
    self->is_in_kernel = is_inner;
    return true;
}

static bool needs_rebasing(const ir_region *region) {
    ir_each_node (node, region->nodes) {
        if (node->op == IR_PARALLEL && (node->imm || node->args.count > DEEPEST_KERNEL)) return true;
        for (int i = 0; i < 2 && node->regions[i]; i++)
            if (needs_rebasing(node->regions[i])) return true;
    }
    return false;
}

void rebase_kernels(const compilation *c) {
    rebaser state = {.base = {.r.hook = rebase, .c = c}};
    if (needs_rebasing(c->function->body)) ir_rewrite(c->function, &state.base.r);
}

void rebase_all_loops(const compilation *c) {
    rebaser state = {.base = {.r.hook = rebase, .c = c}, .is_final = true};
    if (needs_rebasing(c->function->body)) ir_rewrite(c->function, &state.base.r);
}
