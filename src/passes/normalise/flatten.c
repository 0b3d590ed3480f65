// A kernel has at most three indices. In a deeper nest the outer two are numbered through as one, which makes room for
// the next inner one: usually the one along which the accesses are contiguous.
#include "passes/pass.h"

enum { DEEPEST_NEST = 6 };

typedef struct {
    pass base;
    bool is_in_kernel, has_changed;
} flattener;

// A CPU vectorises an inner parallel loop where it stands, but tiles only a kernel's own.
static bool needs_room(const compilation *c, const ir_node *parallel) {
    const ir_region *body = parallel->regions[0];
    if (parallel->op != IR_PARALLEL || parallel->imm || parallel->args.count < 2 || ir_contains(parallel, IR_GUARD))
        return false;
    uint32_t position = 0;
    while (ir_has_trait(body->nodes.at[position], IR_OP_PURE) || body->nodes.at[position]->op == IR_LOAD) position++;
    const ir_node *inner = body->nodes.at[position];
    if (inner->op != IR_PARALLEL || position + 2 != body->nodes.count || parallel->args.count + inner->args.count <= 3)
        return false;
    ir_each_node (count, inner->args)
        if (ir_is_inside(count, body)) return false;
    return c->target->runs_grids || has_loop(inner->regions[0]);
}

static void copy_flattened(ir_rewriter *r, ir_node *parallel) {
    ir_builder *b = r->b;
    ir_nodes counts = ir_mapped_list(r, parallel->args);
    ir_node *pairs = iteration_count(b, IR_LIST(counts.at[0], counts.at[1]));
    ir_node *fits = ir_open(b, IR_IF, IR_LIST(ir_with_int(b, IR_LE, pairs, INT32_MAX)));
    ir_node *flat = ir_open(b, IR_PARALLEL, joined(b->memory, IR_LIST(to_i32(b, pairs)), ir_list_from(counts, 2)));
    ir_node *pair = ir_region_param(flat, 0);
    inline_with(r, parallel->regions[0],
                joined(b->memory, IR_LIST(quotient(b, pair, counts.at[1]), modulo(b, pair, counts.at[1])),
                       ir_list_from(flat->regions[0]->params, 1)));
    ir_close(b, flat);
    ir_else(b, fits);
    ir_node *whole = ir_open(b, IR_FOR, IR_LIST(ir_i32(b, 0), counts.at[0]));
    ir_node *rest = ir_open(b, IR_PARALLEL, ir_list_from(counts, 1));
    inline_with(r, parallel->regions[0], joined(b->memory, whole->regions[0]->params, rest->regions[0]->params));
    ir_close(b, rest);
    ir_close(b, whole);
    ir_close(b, fits);
}

static bool flatten(ir_rewriter *r, ir_node *node) {
    flattener *self = (flattener *)r;
    if (self->is_in_kernel || !is_kernel(node)) return false;
    bool flattens = needs_room(self->base.c, node);
    self->is_in_kernel = true;
    if (flattens)
        copy_flattened(r, node);
    else
        ir_copy_node(r, node);
    self->is_in_kernel = false;
    self->has_changed |= flattens;
    return true;
}

void flatten_deep_nests(const compilation *c) {
    for (int depth = 3; c->options->optimises && depth < DEEPEST_NEST; depth++) {
        flattener state = {.base = {.r.hook = flatten, .c = c}};
        ir_rewrite(c->function, &state.base.r);
        if (!state.has_changed) return;
        collapse_nests(c);
    }
}
