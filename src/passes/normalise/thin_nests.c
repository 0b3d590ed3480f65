// Gives a contraction a variant for each side that may be one iteration wide. A product with a batch of one row is a
// matrix-vector product: it has nothing for tiles to share, and its loops then get the schedules for rows.
//
//     parallel (t < m, i < n) {                    if (m == 1) parallel (i < n) { for k { s += w[i][k] * x[0][k] } }
//         for k { s += w[i][k] * x[t][k] }   =>    else if (n == 1) parallel (t < m) { ... }
//     }                                            else the kernel as it was
#include "analysis/sums.h"
#include "passes/pass.h"

static void copy_without_index(ir_rewriter *r, const ir_node *kernel, uint32_t dropped) {
    ir_builder *b = r->b;
    ir_nodes counts = {0}, indices = {0};
    for (uint32_t d = 0; d < kernel->args.count; d++)
        if (d != dropped) vec_push(b->memory, &counts, ir_mapped(r, ir_arg(kernel, d)));
    ir_node *copy = ir_open_like(b, kernel, counts);
    for (uint32_t d = 0; d < kernel->args.count; d++)
        vec_push(b->memory, &indices, d == dropped ? ir_i32(b, 0) : ir_region_param(copy, d - (d > dropped)));
    inline_with(r, kernel->regions[0], indices);
    ir_close(b, copy);
}

// The kernel's indices that are a whole side of some contraction.
static index_set lone_sides(const compilation *c, const ir_node *kernel) {
    kernel_sums sums = find_sums(c->function, kernel);
    index_set found = 0;
    vec_each (one, &sums.all) {
        if (__builtin_popcount(one->rows) == 1) found |= one->rows;
        if (__builtin_popcount(one->columns) == 1) found |= one->columns;
    }
    return found;
}

static bool add_variants(ir_rewriter *r, ir_node *node) {
    if (!is_kernel(node)) return false;
    ir_builder *b = r->b;
    const ir_region *host = b->region;
    bool is_rectangle = node->op == IR_PARALLEL && !node->imm && node->args.count > 1;
    index_set sides = is_rectangle ? lone_sides(pass_compilation(r), node) : 0;
    uint32_t remarks = 0;
    for (uint32_t d = 0; d < node->args.count && d < MOST_SUPPORT_INDICES; d++) {
        ir_node *is_single = sides >> d & 1 ? ir_with_int(b, IR_EQ, ir_mapped(r, ir_arg(node, d)), 1) : NULL;
        if (!is_single || ir_is_int(is_single, 0)) continue;
        ir_node *choice = ir_open(b, IR_IF, IR_LIST(is_single));
        copy_without_index(r, node, d);
        ir_else(b, choice);
        if (!remarks++)
            ir_add_remark(b->function, node->site, false, "runs as a matrix-vector product when one side has length 1");
    }
    ir_copy_verbatim(r, node);
    while (b->region != host) ir_close(b, b->region->owner);
    return true;
}

void separate_thin_nests(const compilation *c) {
    if (c->options->optimises && region_contains(c->function->body, IR_FOR)) pass_rewrite(c, add_variants);
}
