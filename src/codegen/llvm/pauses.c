// A `pause` counts work down, and now and then calls whoever runs the kernel. The arrays may have moved by its return,
// so a pointer value only names an array, by its address on entry, and each access looks up where that is now.
#include "codegen/llvm/emitter.h"

enum { WORK_BETWEEN_CALLS = 1 << 22 };

struct pauses {
    LLVMValueRef arguments, caller, work_left;
    ir_nodes captures;
    ir_table addresses; // a pointer among the captures -> where its present address is
};

static LLVMValueRef argument_place(emitter *e, uint32_t position) {
    return emit_byte_offset(e, e->pauses->arguments, 8 * (uint64_t)position);
}

static void read_addresses(emitter *e) {
    const pauses *p = e->pauses;
    for (uint32_t i = 0; i < p->captures.count && !e->parts.pieces.count; i++) {
        LLVMValueRef slot = ir_table_get(&p->addresses, p->captures.at[i]);
        if (slot) LLVMBuildStore(e->b, LLVMBuildLoad2(e->b, emit_type(e, IR_PTR), argument_place(e, i), ""), slot);
    }
    LLVMBuildStore(e->b, emit_bits(e, IR_I64, WORK_BETWEEN_CALLS), p->work_left);
}

// Stack slots become registers. The pieces of a kernel share the workspace and the arguments instead.
void start_pauses(emitter *e, ir_nodes captures) {
    bool is_whole = !e->parts.pieces.count;
    pauses *p = e->pauses = arena_new(e->memory, pauses, 1);
    *p = (pauses){LLVMGetParam(e->function, RANGE_ARGUMENTS), LLVMGetParam(e->function, RANGE_PAUSE),
                  is_whole ? emit_stack_slot(e, sizeof(int64_t)) : e->provided, .captures = captures};
    for (uint32_t i = 0; i < captures.count; i++)
        if (captures.at[i]->type == IR_PTR)
            ir_table_set(e->memory, &p->addresses, captures.at[i],
                         is_whole ? emit_stack_slot(e, sizeof(void *)) : argument_place(e, i));
    if (!e->current) read_addresses(e);
}

static void branch_rarely(emitter *e, LLVMValueRef condition, LLVMBasicBlockRef rare, LLVMBasicBlockRef usual) {
    LLVMValueRef branch = LLVMBuildCondBr(e->b, condition, rare, usual);
    emit_annotate(e, branch, "prof", emit_tuple(e, "branch_weights", (uint32_t[]){1, WORK_BETWEEN_CALLS}, 2));
    LLVMPositionBuilderAtEnd(e->b, rare);
}

LLVMValueRef emit_pause(emitter *e, const ir_node *node) {
    const pauses *p = e->pauses;
    if (!p) emit_refuse(e, node);
    LLVMBasicBlockRef call = emit_block(e), stop = emit_block(e), resume = emit_block(e), after = emit_block(e);
    LLVMValueRef left = LLVMBuildLoad2(e->b, emit_type(e, IR_I64), p->work_left, "");
    LLVMValueRef work = emit_bits(e, IR_I64, node->imm);
    if (node->args.count) work = LLVMBuildMul(e->b, work, emit_argument(e, node, 0), "");
    left = LLVMBuildSub(e->b, left, work, "");
    LLVMBuildStore(e->b, left, p->work_left);
    branch_rarely(e, LLVMBuildICmp(e->b, LLVMIntSLT, left, emit_bits(e, IR_I64, 0), ""), call, after);

    LLVMTypeRef pointer = emit_type(e, IR_PTR), type = LLVMFunctionType(emit_type(e, IR_I32), &pointer, 1, false);
    LLVMValueRef function = LLVMBuildLoad2(e->b, pointer, p->caller, "");
    branch_rarely(e, LLVMBuildIsNull(e->b, LLVMBuildCall2(e->b, type, function, VALUES(p->caller), ""), ""), stop,
                  resume);
    emit_stop(e);

    LLVMPositionBuilderAtEnd(e->b, resume);
    read_addresses(e);
    LLVMBuildBr(e->b, after);
    LLVMPositionBuilderAtEnd(e->b, after);
    return NULL;
}

LLVMValueRef emit_recall(emitter *e, const ir_node *node) {
    LLVMValueRef place = emit_byte_offset(e, LLVMGetParam(e->function, RANGE_PAUSE), offsetof(llvm_pause, recalled));
    LLVMValueRef last = LLVMBuildLoad2(e->b, emit_type(e, IR_I64), place, "");
    LLVMValueRef key = LLVMBuildNot(e->b, emit_argument(e, node, 0), "");
    LLVMBuildStore(e->b, key, place);
    return LLVMBuildICmp(e->b, LLVMIntEQ, last, key, "");
}

static LLVMValueRef in_lanes(emitter *e, LLVMValueRef scalar, ir_type type) {
    return ir_is_vector(type) ? emit_splat(e, scalar, ir_lanes(type)) : scalar;
}

LLVMValueRef emit_present_address(emitter *e, const ir_node *pointer) {
    LLVMValueRef name = emit_value(e, pointer), address = name;
    if (!e->pauses || pointer->op == IR_PRIVATE) return address;
    LLVMValueRef own = pointer->op == IR_CONST ? NULL : ir_table_get(&e->pauses->addresses, pointer);
    if (own) return LLVMBuildLoad2(e->b, emit_type(e, IR_PTR), own, "");
    ir_each_node (capture, e->pauses->captures) {
        if (capture->type != IR_PTR) continue;
        LLVMValueRef is_it =
            LLVMBuildICmp(e->b, LLVMIntEQ, name, in_lanes(e, emit_value(e, capture), pointer->type), "");
        address =
            LLVMBuildSelect(e->b, is_it, in_lanes(e, emit_present_address(e, capture), pointer->type), address, "");
    }
    return address;
}
