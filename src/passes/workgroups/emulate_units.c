// Lets a KernelContext task use tensor cores that the device lacks. The operands' words go round the warp, and each
// work-item adds up its own four sums in order.
//
//     d = mma a, b, c    =>    d = for word < 8 { c += (simd_read a, row's item) * (simd_read b, column's item) }
//
// Such a device never has a `whole_warp`, so its tasks take the plain loads that stand beside each `load_matrices`.
#include "ir/units.h"
#include "passes/pass.h"
#include "passes/workgroups/groups.h"

enum { WORDS_IN_LINE = 8, ITEMS_IN_LINE = 4, FIRST_COLUMN_WORD = 4, FIRST_SUM = 6 };

static ir_node *read_from(ir_builder *b, ir_node *value, ir_node *line, ir_node *word) {
    ir_node *item = scaled_sum(b, line, ITEMS_IN_LINE, ir_with_int(b, IR_AND, word, ITEMS_IN_LINE - 1));
    return ir_make(b, IR_SIMD_READ, value->type, IR_LIST(value, item));
}

static ir_node *add_word(ir_builder *b, const ir_unit *unit, ir_node *const words[2], ir_node *sum) {
    ir_type type = ir_format_type(unit->formats[0]);
    for (uint32_t shift = 0; shift < 32; shift += 8 * ir_scalar_bytes(type)) {
        ir_node *elements[2];
        for (int i = 0; i < 2; i++) elements[i] = ir_cast(b, IR_CONVERT, type, ir_with_int(b, IR_SHR, words[i], shift));
        sum = ir_unit_step(b, unit, elements, sum);
    }
    return sum;
}

// The words of an item's two rows travel as one long, which saves a round.
static ir_nodes emulate(ir_builder *b, const ir_unit *unit, ir_nodes args, ir_node *item) {
    ir_node *loop = ir_open(
        b, IR_FOR, joined(b->memory, IR_LIST(ir_i32(b, 0), ir_i32(b, WORDS_IN_LINE)), ir_list_from(args, FIRST_SUM)));
    ir_node *word = ir_region_param(loop, 0), *is_early = ir_with_int(b, IR_LT, word, ITEMS_IN_LINE);
    loop->imm = 1;
    ir_node *upper = ir_cast(b, IR_ZEXT, IR_I64, ir_select(b, is_early, args.at[0], args.at[2]));
    ir_node *lower = ir_cast(b, IR_ZEXT, IR_I64, ir_select(b, is_early, args.at[1], args.at[3]));
    ir_node *row = ir_with_int(b, IR_AND, ir_with_int(b, IR_SHR, item, 2), 7);
    ir_node *rows = read_from(b, ir_binary(b, IR_OR, upper, ir_with_int(b, IR_SHL, lower, 32)), row, word);
    ir_node *own = ir_select(b, is_early, args.at[FIRST_COLUMN_WORD], args.at[FIRST_COLUMN_WORD + 1]), *columns[2];
    for (int i = 0; i < 2; i++)
        columns[i] = read_from(b, own, scaled_sum(b, ir_with_int(b, IR_AND, item, 3), 2, ir_i32(b, i)), word);
    ir_nodes sums = {0};
    for (uint32_t i = 0; i < 4; i++) {
        ir_node *words[] = {to_i32(b, ir_with_int(b, IR_SHR, rows, i < 2 ? 0 : 32)), columns[i % 2]};
        vec_push(b->memory, &sums, add_word(b, unit, words, ir_region_param(loop, 1 + i)));
    }
    ir_yield(b, sums);
    return ir_close(b, loop);
}

static bool rewrite(ir_rewriter *r, ir_node *node) {
    ir_builder *b = r->b;
    uint64_t units = pass_compilation(r)->target->matrix_units;
    bool has_warp_units = units >> IR_WARP_HALF & 1;
    if (node->op == IR_WHOLE_WARP && !has_warp_units) ir_map(r, node, ir_bool(b, false));
    if (node->op == IR_WHOLE_WARP || node->op == IR_COMMIT_COPIES || node->op == IR_AWAIT_COPIES)
        return !has_warp_units;
    if (node->op != IR_MMA) return false;
    const ir_node *groups = kernel_around(node);
    if (!groups || groups->op != IR_GROUPS || group_items(groups) % IR_SIMD_WIDTH)
        arena_fail(b->memory, ERROR_REFUSED, "mma needs a work-group whose size is a multiple of %d%s", IR_SIMD_WIDTH,
                   ir_site_trace(b->memory, node->site));
    if (units >> node->imm & 1) return false;
    ir_node *item = item_in_group(b, groups, ir_mapped_list(r, ir_list_from(groups->regions[0]->params, 3)));
    ir_nodes sums = emulate(b, &ir_units[node->imm], ir_mapped_list(r, node->args), item);
    ir_map(r, node, ir_make(b, IR_PACK, node->type, sums));
    return true;
}

void emulate_units(const compilation *c) {
    const ir_region *body = c->function->body;
    if (region_traits(body) & IR_OP_EFFECT) pass_rewrite(c, rewrite);
}
