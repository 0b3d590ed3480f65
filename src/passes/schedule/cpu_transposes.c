// On a CPU, blocks a nest that reads along one index and writes along another, and so is contiguous in neither. One of
// the two indices is cut into blocks, and moves inside as a short sequential loop.
//
//     parallel (i, j) { b[i][j] = a[j][i] }    =>    parallel (block, j) { for i in block { b[i][j] = a[j][i] } }
//
// Each lane then walks along a row of its own, which lanes_rows.c does by transposing in registers.
#include "passes/schedule/scheduler.h"

enum { BLOCK_LENGTH = 32 };

// An index along which an access is contiguous that is scattered along `dimension`; or `dimension` if there is none.
static uint32_t crossing_dimension(arena *memory, const ir_region *body, uint32_t dimension) {
    variations along = variations_along(memory, body, body->params.at[dimension]);
    for (uint32_t d = 0; d < body->params.count; d++) {
        variations across = variations_along(memory, body, body->params.at[d]);
        ir_each_node (node, body->nodes) {
            if ((node->op != IR_LOAD && node->op != IR_STORE) || !has_unit_stride(&across, ir_arg(node, 1))) continue;
            variation place = variation_of(&along, ir_arg(node, 1));
            if (place.kind == LINEAR || (place.kind == STRIDED && place.stride >= BLOCK_LENGTH)) return d;
        }
    }
    return dimension;
}

static bool block(ir_rewriter *r, ir_node *node) {
    ir_builder *b = r->b;
    if (node->op == IR_GROUPS) {
        ir_copy_verbatim(r, node);
        return true;
    }
    const ir_region *body = node->regions[0];
    if (node->op != IR_PARALLEL || node->args.count < 2 || has_loop(body) || (region_traits(body) & IR_OP_EFFECT))
        return false;
    uint32_t dimension = contiguous_dimension(pass_compilation(r), node),
             crossing = crossing_dimension(b->memory, body, dimension);
    if (crossing == dimension) return false;
    ir_nodes counts = ir_mapped_list(r, node->args);
    ir_node *length = counts.at[crossing];
    counts.at[crossing] = blocks_covering(b, length, BLOCK_LENGTH);
    ir_node *parallel = ir_open(b, IR_PARALLEL, counts);
    ir_nodes indices = joined(b->memory, parallel->regions[0]->params, IR_NONE);
    ir_node *first = ir_with_int(b, IR_MUL, indices.at[crossing], BLOCK_LENGTH);
    ir_node *steps = ir_open(
        b, IR_FOR, IR_LIST(ir_i32(b, 0), ir_with_int(b, IR_MIN, ir_binary(b, IR_SUB, length, first), BLOCK_LENGTH)));
    indices.at[crossing] = index_sum(b, ir_region_param(steps, 0), first);
    inline_with(r, body, indices);
    ir_close(b, steps);
    ir_close(b, parallel);
    ir_add_remark(b->function, node->site, false,
                  "reads and writes along different indices, so it is transposed in blocks");
    return true;
}

void block_transposes(const compilation *c) {
    if (c->options->optimises && !c->target->runs_grids) pass_rewrite(c, block);
}
