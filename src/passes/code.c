#include "passes/code.h"

#include <math.h>

bool is_kernel(const ir_node *node) {
    return node->op == IR_PARALLEL || node->op == IR_GROUPS;
}

bool is_loop(const ir_node *node) {
    return node->op == IR_FOR || node->op == IR_LOOP || node->op == IR_PARALLEL;
}

bool is_access(const ir_node *node) {
    return node->op >= IR_LOAD && node->op <= IR_REDUCE;
}

ir_type accessed_type(const ir_node *access) {
    return access->op == IR_LOAD ? access->type : ir_arg(access, 2)->type;
}

bool region_contains(const ir_region *region, ir_op op) {
    ir_each_node (node, region->nodes)
        if (ir_contains(node, op)) return true;
    return false;
}

unsigned region_traits(const ir_region *region) {
    unsigned traits = 0;
    ir_each_node (node, region->nodes) traits |= ir_traits_within(node);
    return traits;
}

unsigned loop_depth(const ir_node *node, const ir_region *region) {
    unsigned depth = 0;
    for (const ir_region *around = node->region; around != region; around = around->owner->region)
        depth += is_loop(around->owner);
    return depth;
}

unsigned node_cost(const ir_node *node) {
    if (ir_has_trait(node, IR_OP_APPROXIMATES)) return 30;
    switch (node->op) {
    case IR_YIELD: return 0;
    case IR_DIV:
    case IR_REM:
    case IR_UDIV:
    case IR_UREM:
    case IR_SQRT: return 8;
    default: return 1;
    }
}

unsigned region_cost(const ir_region *region) {
    unsigned cost = 0;
    ir_each_node (node, region->nodes) {
        cost += node_cost(node);
        for (int i = 0; i < 2 && node->regions[i]; i++) cost += region_cost(node->regions[i]);
    }
    return cost;
}

// The budget bounds the walk, which may meet a shared select many times.
static bool may_alias_within(const ir_function *function, const ir_node *pointer, const ir_node *other, int *budget) {
    if (pointer == other || --*budget < 0) return true;
    if (pointer->op == IR_SELECT)
        return may_alias_within(function, ir_arg(pointer, 1), other, budget) ||
               may_alias_within(function, ir_arg(pointer, 2), other, budget);
    if (other->op == IR_SELECT) return may_alias_within(function, other, pointer, budget);
    if (!ir_is_whole_buffer(pointer) || !ir_is_whole_buffer(other)) return true;
    return function->buffers_overlap && pointer->op == IR_PARAM && other->op == IR_PARAM;
}

bool may_alias(const ir_function *function, const ir_node *pointer, const ir_node *other) {
    int budget = 1024;
    return may_alias_within(function, pointer, other, &budget);
}

bool is_same_element(const ir_node *access, const ir_node *other) {
    return ir_arg(access, 0) == ir_arg(other, 0) && accessed_type(access) == accessed_type(other) &&
           is_same_value(ir_arg(access, 1), ir_arg(other, 1));
}

bool region_touches(const ir_function *function, const ir_region *region, const ir_node *pointer, unsigned traits) {
    ir_each_node (node, region->nodes) {
        if (node->op != IR_BARRIER && ir_has_trait(node, traits) && may_alias(function, ir_arg(node, 0), pointer))
            return true;
        for (int i = 0; i < 2 && node->regions[i]; i++)
            if (region_touches(function, node->regions[i], pointer, traits)) return true;
    }
    return false;
}

bool keeps_to_its_element(const ir_function *function, ir_nodes all, const ir_node *store) {
    ir_each_node (other, all) {
        if (!is_access(other) || !may_alias(function, ir_arg(other, 0), ir_arg(store, 0))) continue;
        if (!is_same_element(other, store)) return false;
    }
    return true;
}

ir_node *without_offset(ir_node *index, int64_t *offset) {
    bool has_offset = index->op == IR_ADD && ir_arg(index, 1)->op == IR_CONST;
    *offset = index->op == IR_CONST ? (int64_t)index->imm : has_offset ? (int64_t)ir_arg(index, 1)->imm : 0;
    return index->op == IR_CONST ? NULL : has_offset ? ir_arg(index, 0) : index;
}

// The budget bounds the walk, which may meet a shared value many times.
static bool computable_within(const ir_node *value, const ir_region *region, ir_nodes inputs, int *budget) {
    if (!ir_is_inside(value, region) || ir_list_has(inputs, value)) return true;
    if (!ir_has_trait(value, IR_OP_PURE) || --*budget < 0) return false;
    ir_each_node (argument, value->args)
        if (!computable_within(argument, region, inputs, budget)) return false;
    return true;
}

bool is_computable(const ir_node *value, const ir_region *region, ir_nodes inputs) {
    int budget = 64;
    return computable_within(value, region, inputs, &budget);
}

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

ir_node *to_i64(ir_builder *b, ir_node *x) {
    return ir_cast(b, IR_CONVERT, IR_I64, x);
}

ir_node *to_i32(ir_builder *b, ir_node *x) {
    return ir_cast(b, IR_CONVERT, IR_I32, x);
}

static ir_node *flagged(ir_builder *b, ir_op op, uint16_t flags, ir_node *x, ir_node *y) {
    return ir_emit(b, &(ir_node){.op = op, .type = x->type, .flags = flags, .args = IR_LIST(x, y)});
}

ir_node *index_sum(ir_builder *b, ir_node *x, ir_node *y) {
    return flagged(b, IR_ADD, IR_NO_WRAP, x, y);
}

ir_node *scaled_sum(ir_builder *b, ir_node *x, int64_t factor, ir_node *addend) {
    return index_sum(b, flagged(b, IR_MUL, IR_NO_WRAP, x, ir_int(b, x->type, factor)), addend);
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

ir_nodes zeros_like(ir_builder *b, ir_nodes values) {
    ir_nodes zeros = {0};
    ir_each_node (value, values) vec_push(b->memory, &zeros, ir_bits(b, value->type, 0));
    return zeros;
}

ir_nodes joined(arena *memory, ir_nodes first, ir_nodes second) {
    ir_nodes all = {0};
    ir_each_node (value, first) vec_push(memory, &all, value);
    ir_each_node (value, second) vec_push(memory, &all, value);
    return all;
}

ir_nodes inline_with(ir_rewriter *r, const ir_region *region, ir_nodes arguments) {
    ir_map_list(r, region->params, arguments);
    return ir_inline_region(r, region);
}

void copy_as_sequential(ir_rewriter *r, const ir_node *parallel) {
    ir_nodes indices = {0};
    ir_each_node (count, parallel->args) {
        ir_node *loop = ir_open(r->b, IR_FOR, IR_LIST(ir_i32(r->b, 0), ir_mapped(r, count)));
        vec_push(r->b->memory, &indices, ir_region_param(loop, 0));
    }
    inline_with(r, parallel->regions[0], indices);
    for (uint32_t i = 0; i < indices.count; i++) ir_close(r->b, r->b->region->owner);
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

ir_node *trip_count(ir_builder *b, ir_node *from, ir_node *below) {
    return ir_is_int(from, 0) ? below : ir_binary(b, IR_SUB, ir_binary(b, IR_MAX, below, from), from);
}

ir_nodes inputs_of(arena *memory, const ir_node *node) {
    ir_nodes inputs = node->args;
    for (int i = 0; i < 2 && node->regions[i]; i++)
        inputs = joined(memory, inputs, ir_captures(memory, node->regions[i]));
    return inputs;
}

ir_node *iteration_count(ir_builder *b, ir_nodes counts) {
    ir_node *total = ir_i64(b, 1);
    ir_each_node (count, counts) {
        total = ir_binary(b, IR_MUL, total, to_i64(b, ir_with_int(b, IR_MAX, count, 0)));
        total = ir_with_int(b, IR_MIN, total, INT64_C(1) << 32);
    }
    return total;
}

int64_t constant_trips(const ir_node *node) {
    if (node->op != IR_FOR || ir_arg(node, 0)->type != IR_I32) return 0;
    const ir_node *from = ir_arg(node, 0), *below = ir_arg(node, 1);
    return from->op == IR_CONST && below->op == IR_CONST ? (int64_t)below->imm - (int64_t)from->imm : 0;
}

static bool is_same_within(const ir_node *x, const ir_node *y, int depth) {
    if (x == y) return true;
    if (x->op != y->op || x->type != y->type || x->imm != y->imm || x->args.count != y->args.count) return false;
    if (x->op != IR_CONST && (!depth || !ir_has_trait(x, IR_OP_PURE))) return false;
    for (uint32_t i = 0; i < x->args.count; i++)
        if (!is_same_within(ir_arg(x, i), ir_arg(y, i), depth - 1)) return false;
    return true;
}

bool is_same_value(const ir_node *x, const ir_node *y) {
    return is_same_within(x, y, 8);
}

ir_node *is_aligned(ir_builder *b, ir_node *pointer, int64_t bytes) {
    return ir_binary(b, IR_LE, ir_i32(b, bytes), ir_make(b, IR_ALIGNMENT, IR_I32, IR_LIST(pointer)));
}

bool has_loop(const ir_region *region) {
    return region_contains(region, IR_FOR) || region_contains(region, IR_LOOP) || region_contains(region, IR_PARALLEL);
}

ir_node *is_raised(ir_builder *b, ir_node *flag) {
    return ir_with_int(b, IR_NE, ir_load(b, IR_I32, flag, ir_i32(b, 0), NULL, 0), 0);
}
