#include "ir/idioms.h"

#include <math.h>

#include "ir/queries.h"

ir_node *recompute(ir_rewriter *r, ir_node *value, const ir_region *region, ir_nodes inputs, ir_nodes replacements) {
    for (uint32_t i = 0; i < inputs.count; i++)
        if (inputs.at[i] == value) return replacements.at[i];
    if (!ir_is_inside(value, region)) return ir_mapped(r, value);
    ir_node model = *value;
    model.args = IR_NONE;
    ir_each_node (argument, value->args)
        vec_push(r->b->memory, &model.args, recompute(r, argument, region, inputs, replacements));
    return ir_emit(r->b, &model);
}

ir_node *mapped_value(void *rewriter, ir_node *value) {
    return ir_mapped(rewriter, value);
}

ir_node *length_in(ir_builder *b, ir_node *array, ir_type type) {
    ir_node *length =
        ir_with_int(b, IR_SHR, ir_make(b, IR_SIZE, IR_I64, IR_LIST(array)), __builtin_ctz(ir_scalar_bytes(type)));
    return to_i32(b, ir_with_int(b, IR_MIN, length, INT32_MAX));
}

ir_node *to_i64(ir_builder *b, ir_node *x) {
    return ir_cast(b, IR_CONVERT, IR_I64, x);
}

ir_node *to_i32(ir_builder *b, ir_node *x) {
    return ir_cast(b, IR_CONVERT, IR_I32, x);
}

static ir_node *flagged(ir_builder *b, ir_op op, uint32_t flags, ir_node *x, ir_node *y) {
    return ir_emit(b, &(ir_node){.op = op, .type = x->type, .flags = flags, .args = IR_LIST(x, y)});
}

ir_node *index_sum(ir_builder *b, ir_node *x, ir_node *y) {
    return flagged(b, IR_ADD, IR_NO_WRAP, x, y);
}

ir_node *index_product(ir_builder *b, ir_node *x, ir_node *y) {
    return flagged(b, IR_MUL, IR_NO_WRAP, x, y);
}

ir_node *scaled_sum(ir_builder *b, ir_node *x, int64_t factor, ir_node *addend) {
    return index_sum(b, index_product(b, x, ir_int(b, x->type, factor)), addend);
}

ir_node *quotient(ir_builder *b, ir_node *x, ir_node *divisor) {
    return flagged(b, IR_UDIV, IR_SAFE, x, divisor);
}

ir_node *modulo(ir_builder *b, ir_node *x, ir_node *divisor) {
    return flagged(b, IR_UREM, IR_SAFE, x, divisor);
}

ir_node *blocks_covering(ir_builder *b, ir_node *count, int64_t size) {
    return quotient(b, ir_with_int(b, IR_ADD, ir_with_int(b, IR_MAX, count, 0), size - 1),
                    ir_int(b, count->type, size));
}

ir_node *both(ir_builder *b, ir_node *x, ir_node *y) {
    return x && y ? ir_binary(b, IR_AND, x, y) : x ? x : y;
}

ir_node *identity_of(ir_builder *b, ir_op op, ir_type type) {
    int64_t largest = (int64_t)(UINT64_MAX >> (65 - 8 * ir_scalar_bytes(type)));
    bool real = ir_is_float(type);
    switch (op) {
    case IR_ADD: return real ? ir_float(b, type, -0.0) : ir_int(b, type, 0);
    case IR_MUL: return ir_int(b, type, 1);
    case IR_MIN: return real ? ir_float(b, type, INFINITY) : ir_int(b, type, largest);
    case IR_MAX: return real ? ir_float(b, type, -INFINITY) : ir_int(b, type, -largest - 1);
    default: return ir_int(b, type, op == IR_AND ? -1 : 0);
    }
}

ir_nodes lanes_of(ir_builder *b, ir_node *vector) {
    ir_nodes lanes = {0};
    for (unsigned i = 0; i < ir_lanes(vector->type); i++)
        vec_push(b->memory, &lanes, ir_make(b, IR_EXTRACT, ir_scalar(vector->type), IR_LIST(vector, ir_i32(b, i))));
    return lanes;
}

ir_nodes zeros_like(ir_builder *b, ir_nodes values) {
    ir_nodes zeros = {0};
    ir_each_node (value, values) vec_push(b->memory, &zeros, ir_bits(b, value->type, 0));
    return zeros;
}

ir_nodes inline_with(ir_rewriter *r, const ir_region *region, ir_nodes arguments) {
    ir_map_list(r, region->params, arguments);
    return ir_inline_region(r, region);
}

void copy_as_sequential(ir_rewriter *r, const ir_node *parallel) {
    ir_nodes froms = nest_froms(r->b, parallel), indices = {0};
    for (uint32_t d = 0; d < froms.count; d++) {
        ir_node *loop = ir_open(r->b, IR_FOR, ir_mapped_list(r, IR_LIST(froms.at[d], ir_arg(parallel, d))));
        vec_push(r->b->memory, &indices, ir_region_param(loop, 0));
    }
    inline_with(r, parallel->regions[0], indices);
    for (uint32_t i = 0; i < indices.count; i++) ir_close(r->b, r->b->region->owner);
}

void copy_for_as_parallel(ir_rewriter *r, const ir_node *loop, uint16_t flags) {
    ir_nodes ends = ir_mapped_list(r, loop->args);
    ir_node *parallel = open_nest(r->b, IR_LIST(ends.at[0]), IR_LIST(ends.at[1]), flags);
    inline_with(r, loop->regions[0], parallel->regions[0]->params);
    ir_close(r->b, parallel);
}

uint32_t power_of_two_within(uint64_t x) {
    uint32_t power = 1;
    while (power < 1U << 30 && (uint64_t)power * 2 <= x) power *= 2;
    return power;
}

ir_node *open_unlikely(ir_builder *b, ir_node *condition) {
    ir_node *branch = ir_open(b, IR_IF, IR_LIST(condition));
    branch->flags = IR_UNLIKELY;
    return branch;
}

ir_nodes close_or_zeros(ir_builder *b, ir_node *branch, ir_nodes values) {
    ir_yield(b, values);
    ir_else(b, branch);
    ir_yield(b, zeros_like(b, values));
    return ir_close(b, branch);
}

void close_or_copy(ir_rewriter *r, ir_node *branch, ir_node *original) {
    ir_else(r->b, branch);
    ir_copy_verbatim(r, original);
    ir_close(r->b, branch);
}

void copy_where(ir_rewriter *r, ir_node *holds, ir_node *node) {
    ir_node *branch = ir_is_int(holds, 1) ? NULL : ir_open(r->b, IR_IF, IR_LIST(holds));
    ir_copy_node(r, node);
    if (branch) close_or_copy(r, branch, node);
}

static bool drop_mark(ir_rewriter *r, ir_node *node) {
    ir_node model = *node;
    model.flags &= ~(uint32_t)(IR_MARKED | IR_COUNTS_TRIPS);
    ir_copy_node(r, &model);
    return true;
}

void copy_without_marks(ir_rewriter *r, ir_node *loop) {
    ir_rewrite_hook *hook = r->hook;
    r->hook = drop_mark;
    ir_rewrite_node(r, loop);
    r->hook = hook;
}

// Short of registers, NVIDIA's assembler 12.9 computes `max(below, from) - from` again from the thread's id, and may
// leave out the second `from`. So a GPU's threads select instead.
ir_node *trip_count(ir_builder *b, ir_node *from, ir_node *below) {
    if (ir_is_int(from, 0)) return below;
    const ir_node *kernel = from->region ? kernel_around(from) : NULL;
    if (!kernel || kernel->op != IR_LAUNCH_GRID) return ir_binary(b, IR_SUB, ir_binary(b, IR_MAX, below, from), from);
    return ir_select(b, ir_binary(b, IR_LT, from, below), ir_binary(b, IR_SUB, below, from), ir_int(b, from->type, 0));
}

ir_node *iteration_count(ir_builder *b, ir_nodes counts) {
    ir_node *total = ir_i64(b, 1);
    ir_each_node (count, counts) {
        total = ir_binary(b, IR_MUL, total, to_i64(b, ir_with_int(b, IR_MAX, count, 0)));
        total = ir_with_int(b, IR_MIN, total, INT64_C(1) << 32);
    }
    return total;
}

ir_node *is_aligned(ir_builder *b, ir_node *pointer, int64_t bytes) {
    return ir_binary(b, IR_LE, ir_i32(b, bytes), ir_make(b, IR_ALIGNMENT, IR_I32, IR_LIST(pointer)));
}

ir_node *is_raised(ir_builder *b, ir_node *flag) {
    return ir_with_int(b, IR_NE, ir_load(b, IR_I32, flag, ir_i32(b, 0), NULL, 0), 0);
}

ir_node *accumulated(ir_builder *b, const ir_node *accumulate, ir_node *earlier, ir_node *later) {
    if (!(accumulate->flags & (IR_KEEPS_FIRST | IR_KEEPS_LAST)))
        return ir_binary(b, (ir_op)accumulate->imm, earlier, later);
    ir_op test = accumulate->flags & IR_KEEPS_FIRST ? IR_LT : IR_LE;
    ir_node *wins = accumulate->imm == IR_MAX ? ir_binary(b, test, earlier, later) : ir_binary(b, test, later, earlier);
    return ir_select(b, wins, later, earlier);
}

ir_node *bits_differ(ir_builder *b, ir_node *x, ir_node *y) {
    ir_type bits = x->type == IR_F32 ? IR_I32 : x->type == IR_F64 ? IR_I64 : x->type;
    return ir_binary(b, IR_NE, ir_cast(b, IR_BITCAST, bits, x), ir_cast(b, IR_BITCAST, bits, y));
}

ir_node *open_nest(ir_builder *b, ir_nodes froms, ir_nodes belows, uint16_t flags) {
    ir_node model = {.op = IR_PARALLEL, .flags = flags};
    ir_each_node (from, froms)
        if (!ir_is_int(from, 0)) model.imm = froms.count;
    return ir_open_like(b, &model, model.imm ? joined(b->memory, belows, froms) : belows);
}

ir_nodes nest_belows(const ir_node *parallel) {
    return (ir_nodes){.at = parallel->args.at, .count = parallel->regions[0]->params.count};
}

ir_nodes nest_froms(ir_builder *b, const ir_node *parallel) {
    return parallel->imm ? ir_list_from(parallel->args, (uint32_t)parallel->imm) : zeros_like(b, parallel->args);
}

ir_nodes nest_counts(ir_rewriter *r, const ir_node *parallel) {
    ir_nodes froms = ir_mapped_list(r, nest_froms(r->b, parallel)), counts = ir_mapped_list(r, nest_belows(parallel));
    for (uint32_t d = 0; d < counts.count; d++) counts.at[d] = trip_count(r->b, froms.at[d], counts.at[d]);
    return counts;
}

ir_nodes open_with_more(ir_rewriter *r, const ir_node *structured, ir_nodes starts) {
    ir_nodes args = ir_mapped_list(r, structured->args), own = structured->regions[0]->params;
    if (structured->site) r->b->site = structured->site;
    ir_node *copy = ir_open_like(r->b, structured, structured->op == IR_IF ? args : joined(r->b->memory, args, starts));
    ir_map_list(r, own, copy->regions[0]->params);
    return ir_list_from(copy->regions[0]->params, own.count);
}

ir_nodes close_with_more(ir_rewriter *r, const ir_node *structured) {
    ir_nodes results = ir_close(r->b, r->b->region->owner);
    ir_map_list(r, structured->results, results);
    return ir_list_from(results, structured->results.count);
}

ir_nodes spell_trips(ir_rewriter *r, const ir_node *loop, ir_node *first, int64_t trips, ir_nodes carried) {
    for (int64_t trip = 0; trip < trips; trip++) {
        ir_node *index = index_sum(r->b, first, ir_i32(r->b, trip));
        carried = inline_with(r, loop->regions[0], joined(r->b->memory, IR_LIST(index), carried));
    }
    return carried;
}
