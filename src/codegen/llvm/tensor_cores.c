// PTX's mma instruction, as inline assembly: LLVM has no intrinsic for the FP8 forms.
#include <string.h>

#include "codegen/llvm/emitter.h"
#include "ir/units.h"

enum { OPERANDS = 10, RESULTS = 4 };

const char *mma_features(arena *memory, const ir_node *launch, const char *usual) {
    ir_nodes all = ir_all_nodes(memory, launch->regions[0]);
    ir_each_node (node, all)
        if (node->op == IR_MMA && node->imm >= IR_WARP_E4M3) return "+ptx84";
    return usual;
}

LLVMValueRef emit_mma(emitter *e, const ir_node *node) {
    static const char *const forms[IR_UNIT_COUNT] = {
        [IR_WARP_HALF] = "m16n8k16.row.col.f32.f16.f16.f32",   [IR_WARP_BF16] = "m16n8k16.row.col.f32.bf16.bf16.f32",
        [IR_WARP_S8_S8] = "m16n8k32.row.col.s32.s8.s8.s32",    [IR_WARP_E4M3] = "m16n8k32.row.col.f32.e4m3.e4m3.f32",
        [IR_WARP_E5M2] = "m16n8k32.row.col.f32.e5m2.e5m2.f32",
    };
    static const char constraints[] = "=r,=r,=r,=r,r,r,r,r,r,r,r,r,r,r";
    const char *code = arena_format(
        e->memory, "mma.sync.aligned.%s {$0,$1,$2,$3}, {$4,$5,$6,$7}, {$8,$9}, {$10,$11,$12,$13};", forms[node->imm]);
    LLVMTypeRef words[OPERANDS];
    LLVMValueRef operands[OPERANDS];
    for (uint32_t i = 0; i < OPERANDS; i++) {
        words[i] = emit_type(e, IR_I32);
        operands[i] = emit_argument(e, node, i);
    }
    LLVMTypeRef type =
        LLVMFunctionType(LLVMStructTypeInContext(e->context, words, RESULTS, false), words, OPERANDS, false);
    LLVMValueRef instruction = LLVMGetInlineAsm(type, code, strlen(code), constraints, strlen(constraints), true, false,
                                                LLVMInlineAsmDialectATT, false);
    LLVMValueRef call = LLVMBuildCall2(e->b, type, instruction, operands, OPERANDS, "");
    unsigned convergent = LLVMGetEnumAttributeKindForName("convergent", strlen("convergent"));
    LLVMAddCallSiteAttribute(call, LLVMAttributeFunctionIndex, LLVMCreateEnumAttribute(e->context, convergent, 0));
    LLVMValueRef results = LLVMGetPoison(emit_type(e, node->type));
    for (unsigned i = 0; i < RESULTS; i++)
        results = LLVMBuildInsertElement(e->b, results, LLVMBuildExtractValue(e->b, call, i, ""),
                                         emit_bits(e, IR_I32, i), "");
    return results;
}
