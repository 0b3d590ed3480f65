// Respells what NVIDIA's assembler, which is part of its driver, is known to translate wrongly.
#include <string.h>

#include "base/text.h"
#include "codegen/llvm/emitter.h"

// It takes the result of `abs` to be positive, which that of MIN_VALUE is not.
void respell_absolutes(emitter *e) {
    for (ir_type type = IR_I16; type <= (ir_type)IR_I64; type++) {
        LLVMValueRef absolute = LLVMGetNamedFunction(e->module, emit_overload(e, "llvm.abs", type));
        unsigned bits = 8 * ir_scalar_bytes(type);
        const char *negation = arena_format(e->memory, "neg.s%u $0, $1;", bits);
        const char *registers = (const char *[]){"=h,h", "=r,r", "=l,l"}[type - IR_I16];
        while (absolute && LLVMGetFirstUse(absolute)) {
            LLVMValueRef call = LLVMGetUser(LLVMGetFirstUse(absolute)), x = LLVMGetOperand(call, 0);
            LLVMPositionBuilderBefore(e->b, call);
            LLVMValueRef negated = emit_assembly(e, negation, registers, type, VALUES(x));
            LLVMReplaceAllUsesWith(call, emit_combine(e, IR_MAX, type, x, negated));
            LLVMInstructionEraseFromParent(call);
        }
    }
}

// It folds a negation into the instruction that uses it, and may lose it there: in a maximum of three values, or in the
// end of a loop that it unrolls (12.9 and 13.0, for sm_90 and sm_100). LLVM's back end makes negations of its own, so
// this works on the text.
//
//     neg.s32 %r1, %r2;    =>    not.b32 %r1, %r2; add.s32 %r1, %r1, 1;
const char *respell_negations(arena *memory, const char *ptx) {
    static const char NEGATION[] = "\tneg.s";
    text out = {.memory = memory};
    for (const char *found = NULL; (found = strstr(ptx, NEGATION));) {
        const char *bits = found + strlen(NEGATION), *result = strchr(bits, '%'), *end = strchr(bits, ';');
        int name = (int)strcspn(result, ",");
        text_add(&out, "%.*s\tnot.b%.*s; add.s%.2s %.*s, %.*s, 1", (int)(found - ptx), ptx, (int)(end - bits), bits,
                 bits, name, result, name, result);
        ptx = end;
    }
    text_add(&out, "%s", ptx);
    return text_string(&out);
}
