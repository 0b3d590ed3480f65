// Java's casts, and half floats.
#include <math.h>

#include "codegen/llvm/emitter.h"

// Poison if it does not fit.
static LLVMValueRef truncate_to_integer(emitter *e, ir_type to, ir_type from, LLVMValueRef x) {
    if (!targets(e, LLVM_RISCV64)) return LLVMBuildFPToSI(e->b, x, emit_type(e, to), "");
    // qemu 7.2, which Debian 12 has, dies on RVV's truncating conversions, but not on its rounding ones.
    LLVMValueRef size = emit_intrinsic(e, "llvm.floor", from, VALUES(emit_intrinsic(e, "llvm.fabs", from, &x, 1)));
    LLVMValueRef whole = emit_intrinsic(e, "llvm.copysign", from, VALUES(size, x));
    return emit_call(e, emit_overload(e, emit_overload(e, "llvm.lrint", to), from), to, &whole, 1);
}

// LLVM's saturating intrinsic is taken apart lane by lane on x86, so there the limits are selected.
static LLVMValueRef saturate(emitter *e, ir_type to, ir_type from, LLVMValueRef x) {
    if (targets(e, LLVM_AARCH64) || (targets(e, LLVM_RISCV64) && !ir_is_vector(to)))
        return emit_call(e, emit_overload(e, emit_overload(e, "llvm.fptosi.sat", to), from), to, &x, 1);
    if (targets(e, LLVM_NVPTX) && to == IR_I32 && from == IR_F32)
        return emit_assembly(e, "cvt.rzi.s32.f32 $0, $1;", "=r,f", to, &x, 1);
    int magnitude_bits = (8 * (int)ir_scalar_bytes(to)) - 1;
    LLVMValueRef lowest = emit_real(e, from, -ldexp(1, magnitude_bits));
    LLVMValueRef raised = LLVMBuildSelect(e->b, LLVMBuildFCmp(e->b, LLVMRealOGT, x, lowest, ""), x, lowest, "");
    LLVMValueRef too_high = LLVMBuildFCmp(e->b, LLVMRealOGE, x, emit_real(e, from, ldexp(1, magnitude_bits)), "");
    LLVMValueRef clamped = LLVMBuildSelect(e->b, too_high, emit_bits(e, to, ((uint64_t)1 << magnitude_bits) - 1),
                                           truncate_to_integer(e, to, from, raised), "");
    return LLVMBuildSelect(e->b, LLVMBuildFCmp(e->b, LLVMRealORD, x, x, ""), clamped, emit_bits(e, to, 0), "");
}

static LLVMValueRef convert(emitter *e, ir_type to, ir_type from, LLVMValueRef x) {
    LLVMTypeRef type = emit_type(e, to);
    bool is_signed = ir_scalar(from) != IR_BOOL;
    if (ir_is_float(to)) {
        if (ir_is_float(from)) return LLVMBuildFPCast(e->b, x, type, "");
        return LLVMBuildCast(e->b, is_signed ? LLVMSIToFP : LLVMUIToFP, x, type, "");
    }
    // Java takes a float to a byte or a short by way of an int.
    if (ir_is_float(from)) x = saturate(e, ir_scalar(to) == IR_I64 ? to : ir_vector(IR_I32, ir_lanes(to)), from, x);
    return LLVMBuildIntCast2(e->b, x, type, is_signed, "");
}

static LLVMTypeRef half_type(const emitter *e, unsigned lanes) {
    LLVMTypeRef half = LLVMHalfTypeInContext(e->context);
    return lanes == 1 ? half : LLVMVectorType(half, lanes);
}

static LLVMValueRef with_word(emitter *e, LLVMOpcode opcode, LLVMValueRef x, unsigned lanes, uint32_t word) {
    return LLVMBuildBinOp(e->b, opcode, x, emit_bits(e, ir_vector(IR_I32, lanes), word), "");
}

static LLVMValueRef if_below(emitter *e, LLVMValueRef x, unsigned lanes, uint32_t limit, LLVMValueRef then,
                             LLVMValueRef otherwise) {
    LLVMValueRef below = LLVMBuildICmp(e->b, LLVMIntSLT, x, emit_bits(e, ir_vector(IR_I32, lanes), limit), "");
    return LLVMBuildSelect(e->b, below, then, otherwise, "");
}

// Does float arithmetic on the bits of `x`.
static LLVMValueRef as_float(emitter *e, LLVMOpcode opcode, LLVMValueRef x, unsigned lanes, double operand) {
    ir_type floats = ir_vector(IR_F32, lanes);
    LLVMValueRef value = LLVMBuildBitCast(e->b, x, emit_type(e, floats), "");
    return LLVMBuildBitCast(e->b, LLVMBuildBinOp(e->b, opcode, value, emit_real(e, floats, operand), ""), LLVMTypeOf(x),
                            "");
}

static LLVMValueRef from_half(emitter *e, ir_type to, LLVMValueRef x) {
    unsigned n = ir_lanes(to);
    if (e->machine->converts_halves)
        return LLVMBuildFPExt(e->b, LLVMBuildBitCast(e->b, x, half_type(e, n), ""), emit_type(e, to), "");
    LLVMValueRef word = LLVMBuildSExt(e->b, x, emit_type(e, ir_vector(IR_I32, n)), "");
    LLVMValueRef moved = with_word(e, LLVMShl, with_word(e, LLVMAnd, word, n, 0x7FFF), n, 13);
    LLVMValueRef magnitude = if_below(e, moved, n, 0x7C00 << 13, as_float(e, LLVMFMul, moved, n, 0x1p112),
                                      with_word(e, LLVMOr, moved, n, 0x7F800000));
    LLVMValueRef bits = LLVMBuildOr(e->b, magnitude, with_word(e, LLVMAnd, word, n, 0x80000000), "");
    return LLVMBuildBitCast(e->b, bits, emit_type(e, to), "");
}

static LLVMValueRef to_half(emitter *e, ir_type to, LLVMValueRef x) {
    unsigned n = ir_lanes(to);
    if (e->machine->converts_halves)
        return LLVMBuildBitCast(e->b, LLVMBuildFPTrunc(e->b, x, half_type(e, n), ""), emit_type(e, to), "");
    ir_type words = ir_vector(IR_I32, n);
    LLVMValueRef word = LLVMBuildBitCast(e->b, x, emit_type(e, words), "");
    LLVMValueRef size = with_word(e, LLVMAnd, word, n, 0x7FFFFFFF), top = with_word(e, LLVMLShr, size, n, 13);
    // Adding 0.5 rounds a small value at the place of a subnormal half's last bit.
    LLVMValueRef subnormal = with_word(e, LLVMAnd, as_float(e, LLVMFAdd, size, n, 0.5), n, 0x7FF);
    LLVMValueRef rebiased = with_word(e, LLVMSub, size, n, (112 << 23) - 0xFFF);
    LLVMValueRef normal =
        with_word(e, LLVMLShr, LLVMBuildAdd(e->b, rebiased, with_word(e, LLVMAnd, top, n, 1), ""), n, 13);
    LLVMValueRef half = with_word(e, LLVMOr, with_word(e, LLVMAnd, top, n, 0x3FF), n, 0x7E00);
    half = if_below(e, size, n, 0x7F800001, emit_bits(e, words, 0x7C00), half);
    half = if_below(e, size, n, 0x47800000, normal, half);
    half = if_below(e, size, n, 0x38800000, subnormal, half);
    LLVMValueRef sign = with_word(e, LLVMAnd, with_word(e, LLVMLShr, word, n, 16), n, 0x8000);
    return LLVMBuildTrunc(e->b, LLVMBuildOr(e->b, half, sign, ""), emit_type(e, to), "");
}

static LLVMValueRef reinterpret(emitter *e, ir_type to, ir_type from, LLVMValueRef x) {
    LLVMOpcode opcode = LLVMBitCast;
    if (to != from && ir_scalar(from) == IR_PTR) opcode = LLVMPtrToInt;
    if (to != from && ir_scalar(to) == IR_PTR) opcode = LLVMIntToPtr;
    return LLVMBuildCast(e->b, opcode, x, emit_type(e, to), "");
}

LLVMValueRef emit_conversion(emitter *e, const ir_node *node) {
    ir_type to = node->type, from = ir_arg(node, 0)->type;
    LLVMValueRef x = emit_argument(e, node, 0);
    switch (node->op) {
    case IR_CONVERT: return convert(e, to, from, x);
    case IR_ZEXT: return LLVMBuildIntCast2(e->b, x, emit_type(e, to), false, "");
    case IR_BITCAST: return reinterpret(e, to, from, x);
    case IR_FROM_HALF: return from_half(e, to, x);
    case IR_TO_HALF: return to_half(e, to, x);
    default: emit_refuse(e, node);
    }
}
