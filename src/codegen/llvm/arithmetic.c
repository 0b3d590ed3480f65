// Pure operations with Java's meaning. LLVM's own are undefined at the edges, so those are spelt out here.
#include "codegen/llvm/emitter.h"

static LLVMValueRef compare(emitter *e, LLVMIntPredicate predicate, LLVMValueRef x, ir_type type, int64_t constant) {
    return LLVMBuildICmp(e->b, predicate, x, emit_bits(e, type, (uint64_t)constant), "");
}

// `y` is neither 0 nor, if signed, -1.
static LLVMValueRef plain_quotient(emitter *e, const ir_node *node, LLVMValueRef x, LLVMValueRef y) {
    bool is_signed = node->op == IR_DIV || node->op == IR_REM, wants_rest = node->op == IR_REM || node->op == IR_UREM;
    bool has_vector_division = targets(e, LLVM_RISCV64) || targets(e, LLVM_NVPTX);
    if (!ir_is_vector(node->type) || ir_scalar(node->type) == IR_I64 || LLVMIsConstant(y) || has_vector_division) {
        static const LLVMOpcode opcodes[2][2] = {{LLVMUDiv, LLVMURem}, {LLVMSDiv, LLVMSRem}};
        return LLVMBuildBinOp(e->b, opcodes[is_signed][wants_rest], x, y, "");
    }
    // Doubles divide 32-bit integers exactly, and do it in vectors.
    LLVMTypeRef doubles = emit_type(e, ir_vector(IR_F64, ir_lanes(node->type)));
    LLVMOpcode widen = is_signed ? LLVMSIToFP : LLVMUIToFP;
    LLVMValueRef ratio =
        LLVMBuildFDiv(e->b, LLVMBuildCast(e->b, widen, x, doubles, ""), LLVMBuildCast(e->b, widen, y, doubles, ""), "");
    LLVMValueRef quotient = LLVMBuildCast(e->b, is_signed ? LLVMFPToSI : LLVMFPToUI, ratio, LLVMTypeOf(x), "");
    return wants_rest ? LLVMBuildSub(e->b, x, LLVMBuildMul(e->b, quotient, y, ""), "") : quotient;
}

static LLVMValueRef divide_integers(emitter *e, const ir_node *node, LLVMValueRef x, LLVMValueRef y) {
    ir_type type = node->type;
    LLVMValueRef zero = emit_bits(e, type, 0), one = emit_bits(e, type, 1);
    // Even a safe division may have been hoisted above its test, or sit in an idle lane: it must not trap there.
    if (node->flags & IR_SAFE)
        return plain_quotient(e, node, x, LLVMBuildSelect(e->b, compare(e, LLVMIntSGT, y, type, 0), y, one, ""));
    LLVMValueRef by_zero = compare(e, LLVMIntEQ, y, type, 0), by_minus_one = compare(e, LLVMIntEQ, y, type, -1);
    LLVMValueRef traps = by_zero;
    if (node->op == IR_DIV || node->op == IR_REM) traps = LLVMBuildOr(e->b, by_zero, by_minus_one, "");
    LLVMValueRef result = plain_quotient(e, node, x, LLVMBuildSelect(e->b, traps, one, y, ""));
    if (node->op == IR_REM || node->op == IR_UREM) return result;
    if (node->op == IR_DIV) result = LLVMBuildSelect(e->b, by_minus_one, LLVMBuildNeg(e->b, x, ""), result, "");
    return LLVMBuildSelect(e->b, by_zero, zero, result, "");
}

// x86's instruction gives its second operand for a NaN or two zeros. Run both ways round, it has seen each.
static LLVMValueRef x86_extreme(emitter *e, ir_op op, ir_type type, LLVMValueRef x, LLVMValueRef y) {
    LLVMTypeRef bits = emit_type(e, ir_vector(ir_scalar(type) == IR_F32 ? IR_I32 : IR_I64, ir_lanes(type)));
    LLVMRealPredicate beats = op == IR_MIN ? LLVMRealOLT : LLVMRealOGT;
    LLVMValueRef one_way = LLVMBuildSelect(e->b, LLVMBuildFCmp(e->b, beats, x, y, ""), x, y, "");
    LLVMValueRef other_way = LLVMBuildSelect(e->b, LLVMBuildFCmp(e->b, beats, y, x, ""), y, x, "");
    LLVMValueRef both = LLVMBuildBinOp(e->b, op == IR_MIN ? LLVMOr : LLVMAnd, LLVMBuildBitCast(e->b, one_way, bits, ""),
                                       LLVMBuildBitCast(e->b, other_way, bits, ""), "");
    if (op == IR_MAX) // all ones is a NaN
        both = LLVMBuildOr(e->b, both, LLVMBuildSExt(e->b, LLVMBuildFCmp(e->b, LLVMRealUNO, x, y, ""), bits, ""), "");
    return LLVMBuildBitCast(e->b, both, LLVMTypeOf(x), "");
}

static LLVMValueRef float_extreme(emitter *e, ir_op op, ir_type type, LLVMValueRef x, LLVMValueRef y) {
    if (targets(e, LLVM_X86_64) && !LLVMIsConstant(x) && !LLVMIsConstant(y)) return x86_extreme(e, op, type, x, y);
    if (!targets(e, LLVM_NVPTX) || (ir_scalar(type) == IR_F32 && e->machine->sm >= 80))
        return emit_intrinsic(e, op == IR_MIN ? "llvm.minimum" : "llvm.maximum", type, VALUES(x, y));
    // PTX's plain min and max order the zeros, but drop a NaN.
    LLVMValueRef number = emit_intrinsic(e, op == IR_MIN ? "llvm.minnum" : "llvm.maxnum", type, VALUES(x, y));
    return LLVMBuildSelect(e->b, LLVMBuildFCmp(e->b, LLVMRealUNO, x, y, ""), emit_real(e, type, __builtin_nan("")),
                           number, "");
}

LLVMValueRef emit_combine(emitter *e, ir_op op, ir_type type, LLVMValueRef x, LLVMValueRef y) {
    bool is_float = ir_is_float(type);
    switch (op) {
    case IR_ADD: return LLVMBuildBinOp(e->b, is_float ? LLVMFAdd : LLVMAdd, x, y, "");
    case IR_SUB: return LLVMBuildBinOp(e->b, is_float ? LLVMFSub : LLVMSub, x, y, "");
    case IR_MUL: return LLVMBuildBinOp(e->b, is_float ? LLVMFMul : LLVMMul, x, y, "");
    case IR_AND: return LLVMBuildAnd(e->b, x, y, "");
    case IR_OR: return LLVMBuildOr(e->b, x, y, "");
    case IR_XOR: return LLVMBuildXor(e->b, x, y, "");
    default:
        if (is_float) return float_extreme(e, op, type, x, y);
        return emit_intrinsic(e, op == IR_MIN ? "llvm.smin" : "llvm.smax", type, VALUES(x, y));
    }
}

static LLVMValueRef combine(emitter *e, const ir_node *node, LLVMValueRef x, LLVMValueRef y) {
    // An idle lane may well overflow, and LLVM's poison would spread from it to the masks.
    if (node->flags & IR_NO_WRAP && ir_is_integer(node->type) && !ir_is_vector(node->type)) {
        if (node->op == IR_ADD) return LLVMBuildNSWAdd(e->b, x, y, "");
        if (node->op == IR_SUB) return LLVMBuildNSWSub(e->b, x, y, "");
        if (node->op == IR_MUL) return LLVMBuildNSWMul(e->b, x, y, "");
    }
    return emit_combine(e, node->op, node->type, x, y);
}

static LLVMValueRef shift(emitter *e, LLVMOpcode opcode, ir_type type, LLVMValueRef x, LLVMValueRef count) {
    LLVMValueRef masked = LLVMBuildAnd(e->b, count, emit_bits(e, type, (8 * ir_scalar_bytes(type)) - 1), "");
    return LLVMBuildBinOp(e->b, opcode, x, masked, "");
}

static LLVMValueRef multiply_high(emitter *e, ir_type type, LLVMValueRef x, LLVMValueRef y) {
    unsigned width = 8 * ir_scalar_bytes(type);
    LLVMTypeRef wide = LLVMIntTypeInContext(e->context, 2 * width);
    if (ir_is_vector(type)) wide = LLVMVectorType(wide, ir_lanes(type));
    LLVMValueRef product = LLVMBuildMul(e->b, LLVMBuildSExt(e->b, x, wide, ""), LLVMBuildSExt(e->b, y, wide, ""), "");
    LLVMValueRef high = LLVMBuildLShr(e->b, product, LLVMBuildZExt(e->b, emit_bits(e, type, width), wide, ""), "");
    return LLVMBuildTrunc(e->b, high, LLVMTypeOf(x), "");
}

static LLVMValueRef signed_byte(emitter *e, ir_type type, LLVMValueRef word, unsigned position) {
    LLVMValueRef on_top = LLVMBuildShl(e->b, word, emit_bits(e, type, 24 - (8 * position)), "");
    return LLVMBuildAShr(e->b, on_top, emit_bits(e, type, 24), "");
}

static LLVMValueRef dot_bytes(emitter *e, ir_type type, LLVMValueRef *x) {
    if (e->machine->sm >= 61 && type == IR_I32)
        return emit_assembly(e, "dp4a.s32.s32 $0, $1, $2, $3;", "=r,r,r,r", type, x, 3);
    LLVMValueRef sum = x[2];
    for (unsigned i = 0; i < 4; i++) {
        LLVMValueRef product = LLVMBuildMul(e->b, signed_byte(e, type, x[0], i), signed_byte(e, type, x[1], i), "");
        sum = LLVMBuildAdd(e->b, sum, product, "");
    }
    return sum;
}

static LLVMValueRef comparison(emitter *e, const ir_node *node, LLVMValueRef x, LLVMValueRef y) {
    static const struct {
        LLVMIntPredicate integers;
        LLVMRealPredicate floats;
    } predicates[IR_OP_COUNT] = {
        [IR_EQ] = {LLVMIntEQ, LLVMRealOEQ},  [IR_NE] = {LLVMIntNE, LLVMRealUNE},   [IR_LT] = {LLVMIntSLT, LLVMRealOLT},
        [IR_LE] = {LLVMIntSLE, LLVMRealOLE}, [IR_ULT] = {LLVMIntULT, LLVMRealOLT},
    };
    return ir_is_float(ir_arg(node, 0)->type) ? LLVMBuildFCmp(e->b, predicates[node->op].floats, x, y, "")
                                              : LLVMBuildICmp(e->b, predicates[node->op].integers, x, y, "");
}

static LLVMValueRef scaled(emitter *e, LLVMValueRef x, double factor) {
    return LLVMBuildFMul(e->b, x, emit_real(e, IR_F32, factor), "");
}

// The GPU's special-function unit. Returns NULL for what it does not do.
static LLVMValueRef quick_on_gpu(emitter *e, const ir_node *node, LLVMValueRef *x) {
    const double ln_2 = 0.6931471805599453;
    switch (node->op) {
    case IR_SIN: return emit_call(e, "llvm.nvvm.sin.approx.f", IR_F32, x, 1);
    case IR_COS: return emit_call(e, "llvm.nvvm.cos.approx.f", IR_F32, x, 1);
    case IR_EXP: return emit_call(e, "llvm.nvvm.ex2.approx.f", IR_F32, VALUES(scaled(e, x[0], 1 / ln_2)));
    case IR_LOG2: return emit_call(e, "llvm.nvvm.lg2.approx.f", IR_F32, x, 1);
    case IR_LOG: return scaled(e, emit_call(e, "llvm.nvvm.lg2.approx.f", IR_F32, x, 1), ln_2);
    case IR_SQRT: return emit_call(e, "llvm.nvvm.sqrt.approx.f", IR_F32, x, 1);
    case IR_DIV:
        if (ir_arg(node, 1)->op != IR_SQRT || !ir_is_inside(ir_arg(node, 1), e->launch->regions[0]))
            return emit_assembly(e, "div.full.f32 $0, $1, $2;", "=f,f,f", IR_F32, x, 2);
        return LLVMBuildFMul(
            e->b, x[0], emit_call(e, "llvm.nvvm.rsqrt.approx.f", IR_F32, VALUES(emit_argument(e, ir_arg(node, 1), 0))),
            "");
    default: return NULL;
    }
}

// Lets a CPU use its reciprocal estimates.
static LLVMValueRef loosened(const emitter *e, const ir_node *node, LLVMValueRef value) {
    if (node->flags & IR_APPROXIMATE && !targets(e, LLVM_NVPTX) && LLVMIsAInstruction(value))
        LLVMSetFastMathFlags(value, LLVMFastMathAllowReciprocal | LLVMFastMathApproxFunc);
    return value;
}

static LLVMValueRef pack(emitter *e, ir_type type, LLVMValueRef *lanes) {
    LLVMValueRef vector = LLVMGetPoison(emit_type(e, type));
    for (unsigned lane = 0; lane < ir_lanes(type); lane++)
        vector = LLVMBuildInsertElement(e->b, vector, lanes[lane], emit_bits(e, IR_I32, lane), "");
    return vector;
}

static LLVMValueRef across_lanes(emitter *e, const ir_node *node, LLVMValueRef *x) {
    ir_type type = node->type;
    switch (node->op) {
    case IR_SPLAT: return emit_splat(e, x[0], ir_lanes(type));
    case IR_IOTA: return emit_iota(e, type);
    case IR_PACK: return pack(e, type, x);
    case IR_EXTRACT:
        if (LLVMGetTypeKind(LLVMTypeOf(x[0])) == LLVMStructTypeKind) // as inline assembly gives
            return LLVMBuildExtractValue(e->b, x[0], (unsigned)ir_arg(node, 1)->imm, "");
        return LLVMBuildExtractElement(e->b, x[0], x[1], "");
    case IR_SHUFFLE: {
        LLVMValueRef picked = LLVMBuildShuffleVector(e->b, x[0], x[1], LLVMConstVector(x + 2, ir_lanes(type)), "");
        return ir_is_vector(type) ? picked : LLVMBuildExtractElement(e->b, picked, emit_bits(e, IR_I32, 0), "");
    }
    case IR_ANY: {
        LLVMTypeRef bits = LLVMIntTypeInContext(e->context, ir_lanes(ir_arg(node, 0)->type));
        return LLVMBuildIsNotNull(e->b, LLVMBuildBitCast(e->b, x[0], bits, ""), "");
    }
    default: return emit_conversion(e, node);
    }
}

static const char *intrinsic_for(ir_op op) {
    static const char *const names[IR_OP_COUNT] = {
        [IR_POPCOUNT] = "llvm.ctpop", [IR_ABS] = "llvm.fabs",  [IR_SQRT] = "llvm.sqrt", [IR_FLOOR] = "llvm.floor",
        [IR_CEIL] = "llvm.ceil",      [IR_RINT] = "llvm.rint", [IR_FMA] = "llvm.fma",
    };
    return names[op];
}

// LLVM's strength reduction will not hoist an address that depends on a division, and so recomputes it in the
// innermost loop. An empty instruction hides the division.
static LLVMValueRef kept_in_place(emitter *e, const ir_node *division, LLVMValueRef value) {
    bool is_word = division->type == IR_I32 || division->type == IR_I64;
    if (!is_word || ir_arg(division, 1)->op == IR_CONST || targets(e, LLVM_NVPTX)) return value;
    return emit_assembly(e, "", "=r,0", division->type, VALUES(value));
}

LLVMValueRef emit_pure(emitter *e, const ir_node *node) {
    ir_type type = node->type;
    LLVMValueRef *x = arena_new(e->memory, LLVMValueRef, node->args.count);
    for (uint32_t i = 0; i < node->args.count; i++) x[i] = emit_argument(e, node, i);
    if (targets(e, LLVM_NVPTX) && node->flags & IR_APPROXIMATE && type == IR_F32) {
        LLVMValueRef quick = quick_on_gpu(e, node, x);
        if (quick) return quick;
    }
    if (ir_has_trait(node, IR_OP_COMPARES)) return comparison(e, node, x[0], x[1]);
    if (node->op == IR_SQRT) return loosened(e, node, emit_intrinsic(e, intrinsic_for(node->op), type, x, 1));
    if (intrinsic_for(node->op)) return emit_intrinsic(e, intrinsic_for(node->op), type, x, node->args.count);
    switch (node->op) {
    case IR_ADD:
    case IR_SUB:
    case IR_MUL:
    case IR_MIN:
    case IR_MAX:
    case IR_AND:
    case IR_OR:
    case IR_XOR: return combine(e, node, x[0], x[1]);
    case IR_DIV:
    case IR_REM:
    case IR_UDIV:
    case IR_UREM:
        if (!ir_is_float(type)) return kept_in_place(e, node, divide_integers(e, node, x[0], x[1]));
        if (node->op == IR_REM) emit_refuse(e, node); // the `elementary` pass spells it, exactly on every device
        return loosened(e, node, LLVMBuildFDiv(e->b, x[0], x[1], ""));
    case IR_MUL_HIGH: return multiply_high(e, type, x[0], x[1]);
    case IR_SHL: return shift(e, LLVMShl, type, x[0], x[1]);
    case IR_SHR: return shift(e, LLVMAShr, type, x[0], x[1]);
    case IR_USHR: return shift(e, LLVMLShr, type, x[0], x[1]);
    case IR_CLZ: return emit_intrinsic(e, "llvm.ctlz", type, VALUES(x[0], emit_bits(e, IR_BOOL, false)));
    case IR_CTZ: return emit_intrinsic(e, "llvm.cttz", type, VALUES(x[0], emit_bits(e, IR_BOOL, false)));
    case IR_DP4A: return dot_bytes(e, type, x);
    case IR_DOT: return emit_dot(e, node, x);
    case IR_NEG: return LLVMBuildFNeg(e->b, x[0], "");
    case IR_SELECT: return LLVMBuildSelect(e->b, x[0], x[1], x[2], "");
    default: return across_lanes(e, node, x);
    }
}
