// Atomics that a device lacks: by compare-and-swap where it has that at the width, and otherwise under a lock.
#include "codegen/portable/lowering.h"

typedef struct {
    ir_builder *b;
    ir_op op, combiner; // IR_COMPARE_SWAP, or IR_ATOMIC with its operation
    ir_node *buffer, *index, *expected, *value;
} update;

static ir_node *swap_if(ir_builder *b, ir_node *buffer, ir_node *index, ir_node *expected, ir_node *value) {
    return ir_make(b, IR_COMPARE_SWAP, value->type, IR_LIST(buffer, index, expected, value));
}

static ir_node *native_atomic(ir_builder *b, ir_op combiner, ir_node *buffer, ir_node *index, ir_node *value) {
    ir_node model = {.op = IR_ATOMIC, .type = value->type, .imm = combiner, .args = IR_LIST(buffer, index, value)};
    return ir_emit(b, &model);
}

static ir_node *as_type(ir_builder *b, ir_type type, ir_node *x) {
    return x->type == type ? x : ir_cast(b, IR_BITCAST, type, x);
}

static ir_node *as_bits(ir_builder *b, ir_node *x) {
    return as_type(b, portable_bits_type(x->type), x);
}

// The element's new bits, given its old bits.
static ir_node *updated(const update *u, ir_node *old) {
    ir_builder *b = u->b;
    if (u->op == IR_COMPARE_SWAP)
        return ir_select(b, ir_binary(b, IR_EQ, old, as_bits(b, u->expected)), as_bits(b, u->value), old);
    return as_bits(b, combine_portably(b, u->combiner, as_type(b, u->value->type, old), u->value));
}

static ir_node *update_alone(const update *u) {
    ir_node *old = as_bits(u->b, ir_load(u->b, u->value->type, u->buffer, u->index, NULL, 0));
    ir_store(u->b, u->buffer, u->index, as_type(u->b, u->value->type, updated(u, old)), NULL, 0);
    return old;
}

// The first guess is zero rather than a load, which would race with the other work-items' atomics.
static ir_node *update_by_swapping(const update *u) {
    ir_builder *b = u->b;
    ir_node *loop = ir_open(b, IR_LOOP, IR_LIST(ir_int(b, portable_bits_type(u->value->type), 0)));
    ir_node *guess = ir_region_param(loop, 0);
    ir_node *seen = swap_if(b, u->buffer, u->index, guess, updated(u, guess));
    ir_yield(b, IR_LIST(ir_binary(b, IR_NE, seen, guess), seen));
    return ir_close(b, loop).at[0];
}

void portable_fence(ir_builder *b) {
    ir_emit(b, &(ir_node){.op = IR_BARRIER, .imm = PORTABLE_FENCE});
}

// The halves go through atomics too, since plain accesses may stay in a compute unit's own cache.
static ir_node *update_halves(const update *u) {
    ir_builder *b = u->b;
    ir_node *places[2], *halves[2], *old = ir_i64(b, 0);
    for (int64_t i = 0; i < 2; i++) {
        places[i] = ir_with_int(b, IR_ADD, ir_with_int(b, IR_SHL, ir_cast(b, IR_CONVERT, IR_I64, u->index), 1), i);
        halves[i] = native_atomic(b, IR_OR, u->buffer, places[i], ir_i32(b, 0));
        old = ir_binary(b, IR_OR, old, ir_with_int(b, IR_SHL, ir_cast(b, IR_ZEXT, IR_I64, halves[i]), 32 * i));
    }
    ir_node *whole = updated(u, old);
    for (int64_t i = 0; i < 2; i++)
        swap_if(b, u->buffer, places[i], halves[i],
                ir_cast(b, IR_CONVERT, IR_I32, ir_with_int(b, IR_USHR, whole, 32 * i)));
    return old;
}

// The holder lets go inside the loop, because work-items that run in lockstep leave a loop only together.
static ir_node *update_under_lock(const update *u, ir_node *lock) {
    ir_builder *b = u->b;
    ir_node *zero = ir_i32(b, 0), *one = ir_i32(b, 1);
    ir_node *loop = ir_open(b, IR_LOOP, IR_LIST(ir_i64(b, 0), zero));
    ir_node *branch = ir_open(b, IR_IF, IR_LIST(ir_binary(b, IR_EQ, swap_if(b, lock, zero, zero, one), zero)));
    portable_fence(b);
    ir_node *old = update_halves(u);
    portable_fence(b);
    // Ending on the release's own result keeps a compiler from moving the release after the loop.
    ir_yield(b, IR_LIST(old, swap_if(b, lock, zero, one, zero)));
    ir_else(b, branch);
    ir_yield(b, IR_LIST(ir_i64(b, 0), zero));
    ir_nodes outcome = ir_close(b, branch);
    ir_yield(b, IR_LIST(ir_binary(b, IR_EQ, outcome.at[1], zero), outcome.at[0], outcome.at[1]));
    return ir_close(b, loop).at[0];
}

static bool is_native(const portable_features *features, const update *u) {
    if (ir_is_float(u->value->type) || u->combiner == IR_MUL) return false;
    return u->value->type == IR_I32 || u->combiner == IR_ADD || features->has_i64_min_atomics;
}

static ir_node *old_bits(const lowering *l, const update *u) {
    ir_builder *b = u->b;
    unsigned bytes = ir_scalar_bytes(u->value->type);
    if (u->buffer->op == IR_PRIVATE) return update_alone(u);
    if (bytes < 4)
        arena_fail(b->memory, ERROR_REFUSED, "this device has no atomics on %u-bit values: use int or long%s",
                   bytes * 8, ir_site_trace(b->memory, b->site));
    if (bytes == 8 && l->kernel.lock) return update_under_lock(u, l->kernel.lock);
    if (u->op == IR_COMPARE_SWAP) return swap_if(b, u->buffer, u->index, as_bits(b, u->expected), as_bits(b, u->value));
    if (is_native(l->features, u)) return native_atomic(b, u->combiner, u->buffer, u->index, u->value);
    return update_by_swapping(u);
}

ir_node *lower_atomic(lowering *l, const ir_node *access, ir_node *buffer) {
    ir_nodes args = ir_mapped_list(&l->rewriter, access->args);
    bool swaps = access->op == IR_COMPARE_SWAP;
    update u = {.b = l->rewriter.b,
                .op = swaps ? IR_COMPARE_SWAP : IR_ATOMIC,
                .combiner = (ir_op)access->imm,
                .buffer = buffer,
                .index = args.at[1],
                .expected = args.at[2],
                .value = args.at[swaps ? 3 : 2]};
    return as_type(u.b, u.value->type, old_bits(l, &u));
}
