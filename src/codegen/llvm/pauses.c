// A `pause` counts work down, and now and then calls whoever runs the kernel. The arrays may have moved by its return,
// so a pointer value only names an array, by its address on entry, and each access looks up where that is now.
#include "codegen/llvm/emitter.h"

enum { WORK_BETWEEN_CALLS = 1 << 22 };

struct pauses {
    LLVMValueRef arguments, caller, work_left;
    ir_nodes captures;
    ir_table addresses; // a pointer among the captures -> the stack slot with its present address
};

static void read_addresses(emitter *e) {
    const pauses *p = e->pauses;
    LLVMTypeRef word = emit_type(e, IR_I64);
    for (uint32_t i = 0; i < p->captures.count; i++) {
        LLVMValueRef slot = ir_table_get(&p->addresses, p->captures.at[i]);
        if (!slot) continue;
        LLVMValueRef place = LLVMBuildGEP2(e->b, word, p->arguments, VALUES(emit_bits(e, IR_I64, i)), "");
        LLVMBuildStore(e->b, LLVMBuildLoad2(e->b, emit_type(e, IR_PTR), place, ""), slot);
    }
    LLVMBuildStore(e->b, emit_bits(e, IR_I64, WORK_BETWEEN_CALLS), p->work_left);
}

void start_pauses(emitter *e, ir_nodes captures, LLVMValueRef arguments, LLVMValueRef caller) {
    pauses *p = e->pauses = arena_new(e->memory, pauses, 1);
    *p = (pauses){arguments, caller, emit_stack_slot(e, sizeof(int64_t)), .captures = captures};
    ir_each_node (capture, captures)
        if (capture->type == IR_PTR)
            ir_table_set(e->memory, &p->addresses, capture, emit_stack_slot(e, sizeof(void *)));
    read_addresses(e);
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
    left = LLVMBuildSub(e->b, left, emit_bits(e, IR_I64, node->imm), "");
    LLVMBuildStore(e->b, left, p->work_left);
    branch_rarely(e, LLVMBuildICmp(e->b, LLVMIntSLT, left, emit_bits(e, IR_I64, 0), ""), call, after);

    LLVMTypeRef pointer = emit_type(e, IR_PTR), type = LLVMFunctionType(emit_type(e, IR_I32), &pointer, 1, false);
    LLVMValueRef function = LLVMBuildLoad2(e->b, pointer, p->caller, "");
    branch_rarely(e, LLVMBuildIsNull(e->b, LLVMBuildCall2(e->b, type, function, VALUES(p->caller), ""), ""), stop,
                  resume);
    LLVMBuildRetVoid(e->b);

    LLVMPositionBuilderAtEnd(e->b, resume);
    read_addresses(e);
    LLVMBuildBr(e->b, after);
    LLVMPositionBuilderAtEnd(e->b, after);
    return NULL;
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
