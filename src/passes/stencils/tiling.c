// Time tiling. A loop of sweeps over the same grids would pass through all their memory in each sweep. Instead, one
// piece of the grids goes through several steps while it is close at hand.
//
//     for t {                                    if (the subscripts are coordinates, and it pays)
//         parallel (i, j) { b = f(a) }    =>         for each round of steps { parallel (tile) { for t { f; g } } }
//         parallel (i, j) { a = g(b) }           else the loop as it was
//     }
//
// Each element is computed from the same values by the same code, so no bit changes. Sweeps with guards are left as
// they are. The tiles of a CPU are in diamond_tiles.c, and those of a GPU in overlapped_tiles.c.
#include "passes/stencils/tiling.h"

ir_node *step_count(ir_rewriter *r, const stencil *s) {
    ir_builder *b = r->b;
    ir_node *from = to_i64(b, ir_mapped(r, ir_arg(s->loop, 0)));
    return trip_count(b, from, to_i64(b, ir_mapped(r, ir_arg(s->loop, 1))));
}

ir_node *first_step(ir_rewriter *r, const stencil *s, ir_node *round, ir_node *rounds) {
    ir_builder *b = r->b;
    ir_node *done = to_i32(b, ir_binary(b, IR_DIV, ir_binary(b, IR_MUL, round, step_count(r, s)), rounds));
    return ir_binary(b, IR_ADD, done, ir_mapped(r, ir_arg(s->loop, 0)));
}

ir_node *tuned_variant(pass *p, const stencil *s, ir_node *is_open, uint32_t count) {
    ir_builder *b = p->r.b;
    if (p->c->options->schedule) return ir_i32(b, 0);
    ir_nodes sizes = joined(b->memory, IR_LIST(step_count(&p->r, s)), IR_NONE);
    for (uint32_t axis = 0; axis < s->axes; axis++) vec_push(b->memory, &sizes, s->hull.below[axis]);
    ir_node *branch = ir_open(b, IR_IF, IR_LIST(is_open));
    ir_node *variant = ir_emit(b, &(ir_node){.op = IR_TUNE, .type = IR_I32, .imm = count, .args = sizes});
    return close_or_zeros(b, branch, IR_LIST(variant)).at[0];
}

// Leaves the builder in the `else` of what it returns.
static ir_node *offer_tiles(pass *p, const ir_node *loop) {
    ir_builder *b = p->r.b;
    stencil s;
    const ir_site *site = b->site;
    // With no neighbours, fusion and interchange do better: they keep each element in a register.
    bool is_found = find_stencil(&s, b->function, loop, loop->regions[0]->nodes) && has_neighbours(&s);
    ir_node *is_legal = is_found ? stencil_condition(&s, &p->r) : NULL, *branch = NULL;
    if (is_legal) {
        ir_node *steps = step_count(&p->r, &s);
        is_legal =
            both(b, is_legal,
                 both(b, ir_binary(b, IR_LT, ir_i64(b, 0), steps), ir_with_int(b, IR_LE, steps, LARGEST_POSITION)));
        b->site = site;
        branch = (p->c->target->runs_grids ? offer_overlapped_tiles : offer_diamond_tiles)(p, &s, is_legal);
    }
    if (branch)
        ir_else(b, branch);
    else if (s.stray && has_neighbours(&s))
        ir_add_remark(b->function, s.stray->site, false,
                      "keeps the steps around it from running together, since this element may be far from the one "
                      "that is written; a border of extra elements, filled by a loop of its own, would allow that");
    return branch;
}

static bool tile_loop(ir_rewriter *r, ir_node *node) {
    if (is_kernel(node)) {
        ir_copy_verbatim(r, node);
        return true;
    }
    ir_node *branch = node->op == IR_FOR ? offer_tiles((pass *)r, node) : NULL;
    if (!branch) return false;
    ir_copy_verbatim(r, node);
    ir_close(r->b, branch);
    return true;
}

static bool has_host_loop(const ir_region *region) {
    ir_each_node (node, region->nodes) {
        if (node->op == IR_FOR) return true;
        for (int i = 0; i < 2 && node->regions[i] && !is_kernel(node); i++)
            if (has_host_loop(node->regions[i])) return true;
    }
    return false;
}

void tile_stencils(const compilation *c) {
    if (!c->options->optimises || !has_host_loop(c->function->body)) return;
    free_stencil_loops(c);
    pass_rewrite(c, tile_loop);
}
