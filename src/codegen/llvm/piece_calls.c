// Spells what passes between the pieces of a large kernel: values, calls and jumps. A piece returns 0 if it ran to its
// end, and otherwise a code for the block or cycle that it jumps to, whose values it has left in their slots. The
// launch itself as a target ends the kernel.
#include "codegen/llvm/emitter.h"

// In memory a bool is a byte.
static LLVMTypeRef slot_type(const emitter *e, ir_type type) {
    return emit_type(e, ir_scalar(type) == IR_BOOL ? ir_vector(IR_I8, ir_lanes(type)) : type);
}

static void fill_slot(emitter *e, const ir_node *node, LLVMValueRef value) {
    const uint64_t *offset = ir_table_get(&e->parts.slots, node);
    value = LLVMBuildZExtOrBitCast(e->b, value, slot_type(e, node->type), "");
    LLVMSetAlignment(LLVMBuildStore(e->b, value, emit_byte_offset(e, e->provided, *offset)), IR_ALLOCATION_ALIGNMENT);
}

LLVMValueRef emit_from_slot(emitter *e, const ir_node *node) {
    const uint64_t *offset = ir_table_get(&e->parts.slots, node);
    LLVMValueRef value = LLVMBuildLoad2(e->b, slot_type(e, node->type), emit_byte_offset(e, e->provided, *offset), "");
    LLVMSetAlignment(value, IR_ALLOCATION_ALIGNMENT);
    return ir_scalar(node->type) == IR_BOOL ? LLVMBuildIsNotNull(e->b, value, "") : value;
}

void emit_hand_over(emitter *e, ir_nodes values) {
    ir_each_node (value, values)
        if (ir_table_get(&e->parts.slots, value)) fill_slot(e, value, emit_value(e, value));
}

static LLVMValueRef exit_code(const emitter *e, const ir_node *target) {
    return emit_bits(e, IR_I32, (uint64_t)target->id + 1);
}

void emit_exit(emitter *e, const ir_node *target, LLVMValueRef *values) {
    ir_nodes destinations = jump_destinations(target);
    for (uint32_t i = 0; i < destinations.count; i++) fill_slot(e, destinations.at[i], values[i]);
    LLVMBuildRet(e->b, exit_code(e, target));
}

void emit_stop(emitter *e) {
    release_tiles(e);
    if (e->current)
        LLVMBuildRet(e->b, exit_code(e, e->launch));
    else
        LLVMBuildRetVoid(e->b);
}

const char *piece_name(const emitter *e, const piece *which) {
    return arena_format(e->memory, "piece_%u", which->number);
}

static void follow_exit(emitter *e, LLVMValueRef code, const ir_node *target) {
    join leaves = {.block = emit_block(e)}, stays = {.block = emit_block(e)};
    LLVMBuildCondBr(e->b, LLVMBuildICmp(e->b, LLVMIntEQ, code, exit_code(e, target), ""), leaves.block, stays.block);
    emit_enter(e, &leaves);
    if (target == e->launch) {
        emit_stop(e);
    } else if (is_in_this_piece(e, target)) {
        ir_nodes destinations = jump_destinations(target);
        LLVMValueRef *values = arena_new(e->memory, LLVMValueRef, destinations.count);
        for (uint32_t i = 0; i < destinations.count; i++) values[i] = emit_from_slot(e, destinations.at[i]);
        emit_jump(e, ir_table_get(&e->joins, target), values);
    } else {
        LLVMBuildRet(e->b, code);
    }
    emit_enter(e, &stays);
}

void emit_piece_call(emitter *e, const piece *called) {
    LLVMValueRef params[RANGE_PARAMS];
    LLVMGetParams(e->function, params);
    LLVMValueRef code = emit_call(e, piece_name(e, called), IR_I32, params, RANGE_PARAMS);
    ir_each_node (target, called->exits) follow_exit(e, code, target);
    if (e->pauses) follow_exit(e, code, e->launch);
}
