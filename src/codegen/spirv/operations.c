// Operations as SPIR-V instructions.
#include <string.h>

#include "codegen/spirv/module.h"
#include "ir/fold.h"

typedef struct {
    SpvOp on_integers, on_floats, on_bools;
} instruction_choice;

static const instruction_choice instructions[IR_OP_COUNT] = {
    [IR_ADD] = {SpvOpIAdd, SpvOpFAdd, SpvOpNop},
    [IR_SUB] = {SpvOpISub, SpvOpFSub, SpvOpNop},
    [IR_MUL] = {SpvOpIMul, SpvOpFMul, SpvOpNop},
    [IR_DIV] = {SpvOpSDiv, SpvOpFDiv, SpvOpNop},
    [IR_REM] = {.on_integers = SpvOpSRem},
    [IR_UDIV] = {.on_integers = SpvOpUDiv},
    [IR_UREM] = {.on_integers = SpvOpUMod},
    [IR_AND] = {SpvOpBitwiseAnd, SpvOpNop, SpvOpLogicalAnd},
    [IR_OR] = {SpvOpBitwiseOr, SpvOpNop, SpvOpLogicalOr},
    [IR_XOR] = {SpvOpBitwiseXor, SpvOpNop, SpvOpLogicalNotEqual},
    [IR_SHL] = {.on_integers = SpvOpShiftLeftLogical},
    [IR_SHR] = {.on_integers = SpvOpShiftRightArithmetic},
    [IR_USHR] = {.on_integers = SpvOpShiftRightLogical},
    [IR_NEG] = {.on_floats = SpvOpFNegate},
    [IR_EQ] = {SpvOpIEqual, SpvOpFOrdEqual, SpvOpLogicalEqual},
    [IR_NE] = {SpvOpINotEqual, SpvOpFUnordNotEqual, SpvOpLogicalNotEqual},
    [IR_LT] = {SpvOpSLessThan, SpvOpFOrdLessThan, SpvOpNop},
    [IR_LE] = {SpvOpSLessThanEqual, SpvOpFOrdLessThanEqual, SpvOpNop},
    [IR_ULT] = {.on_integers = SpvOpULessThan},
    [IR_SELECT] = {.on_bools = SpvOpSelect},
    [IR_BITCAST] = {SpvOpBitcast, SpvOpBitcast, SpvOpNop},
    [IR_EXTRACT] = {SpvOpVectorExtractDynamic, SpvOpVectorExtractDynamic, SpvOpNop},
};

typedef struct {
    ir_op op;
    bool is_native;
    uint32_t number;
    const char *name;
} library_function;

// clang-format off
#define EXACT(op, constant, name) {IR_##op, false, OpenCLstd_##constant, name}
#define NATIVE(op, name) {IR_##op, true, OpenCLstd_Native_##name, "native_" #name}
static const library_function library[] = {
    EXACT(MIN, SMin, "s_min"), EXACT(MAX, SMax, "s_max"), EXACT(MUL_HIGH, SMul_hi, "s_mul_hi"), EXACT(CLZ, Clz, "clz"),
    EXACT(POPCOUNT, Popcount, "popcount"), EXACT(ABS, Fabs, "fabs"), EXACT(SQRT, Sqrt, "sqrt"), EXACT(FMA, Fma, "fma"),
    EXACT(FLOOR, Floor, "floor"), EXACT(CEIL, Ceil, "ceil"), EXACT(RINT, Rint, "rint"), EXACT(PRINT, Printf, "printf"),
    NATIVE(DIV, divide), NATIVE(SQRT, sqrt), NATIVE(SIN, sin), NATIVE(COS, cos), NATIVE(EXP, exp), NATIVE(LOG, log),
    NATIVE(LOG2, log2),
};
// clang-format on

const char *library_function_name(uint32_t number) {
    for (size_t i = 0; i < COUNT_OF(library); i++)
        if (library[i].number == number) return library[i].name;
    return NULL;
}

static spirv_id call_library(module *m, const ir_node *node, ir_type type, words arguments) {
    for (size_t i = 0; i < COUNT_OF(library); i++) {
        if (library[i].op != node->op || library[i].is_native != portable_is_native(node)) continue;
        words operands = {0};
        append_words(m, &operands, WORDS(m->library, library[i].number));
        append_words(m, &operands, arguments);
        return compute(m, SpvOpExtInst, type, operands);
    }
    arena_fail(m->memory, ERROR_INTERNAL, "SPIR-V has no `%s`", ir_ops[node->op].spelling);
}

static spirv_id print(module *m, const ir_node *node, words arguments) {
    words operands = {0};
    vec_push(m->memory, &operands, byte_array(m, SpvStorageClassUniformConstant, strlen(node->text) + 1, node->text));
    append_words(m, &operands, arguments);
    return call_library(m, node, IR_I32, operands);
}

static spirv_id convert(module *m, const ir_node *node, spirv_id x) {
    ir_type from = ir_arg(node, 0)->type, to = node->type;
    if (from == IR_BOOL) {
        spirv_id one = constant_id(m, to, ir_is_float(to) ? ir_float_bits(to, 1) : 1), zero = constant_id(m, to, 0);
        return compute(m, SpvOpSelect, to, WORDS(x, one, zero));
    }
    SpvOp from_integer = ir_is_float(to) ? SpvOpConvertSToF : SpvOpSConvert;
    SpvOp from_float = ir_is_float(to) ? SpvOpFConvert : SpvOpConvertFToS;
    if (node->op == IR_ZEXT) from_integer = SpvOpUConvert;
    return compute(m, ir_is_float(from) ? from_float : from_integer, to, WORDS(x));
}

// Every buffer is held as a pointer to bytes.
static spirv_id address(module *m, const ir_node *access, ir_type type, words arguments) {
    static const SpvStorageClass storages[IR_OP_COUNT] = {[IR_PARAM] = SpvStorageClassCrossWorkgroup,
                                                          [IR_SHARED] = SpvStorageClassWorkgroup,
                                                          [IR_PRIVATE] = SpvStorageClassFunction};
    SpvStorageClass storage = storages[ir_arg(access, 0)->op];
    spirv_id to_element = pointer_type(m, storage, type_id(m, ir_scalar(type))), place = arguments.at[0];
    spirv_id index = arguments.at[1];
    if (ir_scalar(type) != IR_I8) place = emit_result(m, SECTION_CODE, SpvOpBitcast, to_element, WORDS(place));
    if (ir_arg(access, 1)->type != IR_I64) index = compute(m, SpvOpSConvert, IR_I64, WORDS(index));
    place = emit_result(m, SECTION_CODE, SpvOpInBoundsPtrAccessChain, to_element, WORDS(place, index));
    if (!ir_is_vector(type)) return place;
    return emit_result(m, SECTION_CODE, SpvOpBitcast, pointer_type(m, storage, type_id(m, type)), WORDS(place));
}

static spirv_id load_or_store(module *m, const ir_node *node, words arguments) {
    ir_type type = node->op == IR_LOAD ? node->type : ir_arg(node, 2)->type;
    spirv_id place = address(m, node, type, arguments);
    uint32_t alignment = ir_scalar_bytes(type) * ir_lanes(type);
    if (node->op == IR_LOAD) return compute(m, SpvOpLoad, type, WORDS(place, SpvMemoryAccessAlignedMask, alignment));
    uint32_t manner = SpvMemoryAccessAlignedMask | (portable_is_volatile(node) ? SpvMemoryAccessVolatileMask : 0);
    emit(m, SECTION_CODE, SpvOpStore, WORDS(place, arguments.at[2], manner, alignment));
    return 0;
}

static spirv_id atomic(module *m, const ir_node *node, words arguments) {
    static const SpvOp combiners[IR_OP_COUNT] = {
        [IR_ADD] = SpvOpAtomicIAdd, [IR_MIN] = SpvOpAtomicSMin, [IR_MAX] = SpvOpAtomicSMax,
        [IR_AND] = SpvOpAtomicAnd,  [IR_OR] = SpvOpAtomicOr,    [IR_XOR] = SpvOpAtomicXor};
    if (node->type == IR_I64) require(m, SpvCapabilityInt64Atomics);
    spirv_id place = address(m, node, node->type, arguments), scope = constant_id(m, IR_I32, SpvScopeDevice);
    spirv_id relaxed = constant_id(m, IR_I32, SpvMemorySemanticsMaskNone);
    if (node->op == IR_ATOMIC)
        return compute(m, combiners[node->imm], node->type, WORDS(place, scope, relaxed, arguments.at[2]));
    return compute(m, SpvOpAtomicCompareExchange, node->type,
                   WORDS(place, scope, relaxed, relaxed, arguments.at[3], arguments.at[2]));
}

static spirv_id barrier(module *m, const ir_node *node) {
    spirv_id semantics =
        constant_id(m, IR_I32,
                    SpvMemorySemanticsSequentiallyConsistentMask | SpvMemorySemanticsWorkgroupMemoryMask |
                        SpvMemorySemanticsCrossWorkgroupMemoryMask);
    spirv_id group = constant_id(m, IR_I32, SpvScopeWorkgroup);
    if (node->imm == PORTABLE_FENCE)
        emit(m, SECTION_CODE, SpvOpMemoryBarrier, WORDS(constant_id(m, IR_I32, SpvScopeDevice), semantics));
    else
        emit(m, SECTION_CODE, SpvOpControlBarrier, WORDS(group, group, semantics));
    return 0;
}

// A shift by the width or more is undefined.
static spirv_id masked_count(module *m, const ir_node *count, spirv_id id) {
    uint64_t mask = (8 * ir_scalar_bytes(count->type)) - 1;
    if (count->op == IR_CONST) return constant_id(m, count->type, count->imm & mask);
    spirv_id mask_id = constant_id(m, count->type, mask);
    return compute(m, SpvOpBitwiseAnd, count->type, WORDS(id, mask_id));
}

// The last of `lanes` fills the rest. Intel's drivers of 2023 crash on an OpCompositeConstruct that is not constant.
static spirv_id pack(module *m, ir_type type, words lanes) {
    spirv_id vector = constant_id(m, type, 0);
    for (uint32_t i = 0; i < ir_lanes(type); i++)
        vector =
            compute(m, SpvOpCompositeInsert, type, WORDS(i < lanes.count ? lanes.at[i] : vec_last(&lanes), vector, i));
    return vector;
}

static spirv_id arithmetic(module *m, const ir_node *node, words arguments) {
    ir_type type = ir_arg(node, 0)->type;
    const instruction_choice *choice = &instructions[node->op];
    SpvOp op = ir_is_float(type) ? choice->on_floats : choice->on_integers;
    if (type == IR_BOOL) op = choice->on_bools;
    if (op == SpvOpNop || portable_is_native(node)) return call_library(m, node, node->type, arguments);
    if (node->op == IR_SHL || node->op == IR_SHR || node->op == IR_USHR)
        arguments.at[1] = masked_count(m, ir_arg(node, 1), arguments.at[1]);
    // Before version 1.4, a choice of vectors takes a condition for each lane.
    if (node->op == IR_SELECT && ir_is_vector(node->type))
        arguments.at[0] = pack(m, ir_vector(IR_BOOL, ir_lanes(node->type)), WORDS(arguments.at[0]));
    if (type == IR_PTR)
        vec_each (pointer, &arguments) *pointer = compute(m, SpvOpConvertPtrToU, IR_I64, (words){pointer, 1, 0});
    return compute(m, op, node->type, arguments);
}

static spirv_id operation(module *m, const ir_node *node, words arguments) {
    switch (node->op) {
    case IR_CONVERT:
    case IR_ZEXT: return convert(m, node, arguments.at[0]);
    case IR_LOAD:
    case IR_STORE: return load_or_store(m, node, arguments);
    case IR_ATOMIC:
    case IR_COMPARE_SWAP: return atomic(m, node, arguments);
    case IR_SPLAT:
    case IR_PACK: return pack(m, node->type, arguments);
    case IR_EXTRACT:
        if (ir_arg(node, 1)->op != IR_CONST) return arithmetic(m, node, arguments);
        return compute(m, SpvOpCompositeExtract, node->type, WORDS(arguments.at[0], (uint32_t)ir_arg(node, 1)->imm));
    case IR_PRINT: return print(m, node, arguments);
    case IR_BARRIER: return barrier(m, node);
    default: return arithmetic(m, node, arguments);
    }
}

void write_operation(module *m, const ir_node *node) {
    set_value(m, node, operation(m, node, values_of(m, node->args)));
}
