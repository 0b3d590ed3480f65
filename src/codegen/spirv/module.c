// Words, instructions, types and constants.
#include "codegen/spirv/module.h"

#include <string.h>

enum { MOST_WORDS = UINT16_MAX };

void append_words(module *m, words *to, words more) {
    vec_each (word, &more) vec_push(m->memory, to, *word);
}

void append_string(module *m, words *to, const char *string) {
    size_t length = strlen(string);
    uint32_t count = (uint32_t)(length / sizeof(uint32_t)) + 1;
    vec_reserve(m->memory, to, to->count + count);
    memcpy(to->at + to->count, string, length);
    to->count += count;
}

void emit(module *m, section place, SpvOp op, words operands) {
    if (operands.count >= MOST_WORDS)
        arena_fail(m->memory, ERROR_REFUSED, "a string or argument list is past SPIR-V's limit of %d words",
                   MOST_WORDS);
    vec_push(m->memory, &m->sections[place], (operands.count + 1) << SpvWordCountShift | op);
    append_words(m, &m->sections[place], operands);
}

spirv_id emit_result(module *m, section place, SpvOp op, spirv_id type, words operands) {
    words all = {0};
    if (type) vec_push(m->memory, &all, type);
    vec_push(m->memory, &all, ++m->last_id);
    append_words(m, &all, operands);
    emit(m, place, op, all);
    return m->last_id;
}

spirv_id declare(module *m, SpvOp op, spirv_id type, words operands) {
    const words *declared = &m->sections[SECTION_DECLARATIONS];
    uint32_t result = type ? 2 : 1, first_word = (result + 1 + operands.count) << SpvWordCountShift | op;
    uint32_t hash = first_word + type;
    vec_each (word, &operands) hash = (hash * 31) + *word;
    words *starts = &m->declarations[hash % COUNT_OF(m->declarations)];
    vec_each (start, starts) {
        const uint32_t *old = declared->at + *start;
        if (old[0] != first_word || (type && old[1] != type)) continue;
        if (!operands.count || memcmp(old + result + 1, operands.at, operands.count * sizeof *old) == 0)
            return old[result];
    }
    vec_push(m->memory, starts, declared->count);
    return emit_result(m, SECTION_DECLARATIONS, op, type, operands);
}

void require(module *m, SpvCapability capability) {
    const words *required = &m->sections[SECTION_CAPABILITIES];
    for (uint32_t i = 1; i < required->count; i += 2)
        if (required->at[i] == capability) return;
    emit(m, SECTION_CAPABILITIES, SpvOpCapability, WORDS(capability));
}

spirv_id type_id(module *m, ir_type type) {
    static const SpvCapability needs[IR_SCALAR_TYPES] = {[IR_I8] = SpvCapabilityInt8,
                                                         [IR_I16] = SpvCapabilityInt16,
                                                         [IR_I64] = SpvCapabilityInt64,
                                                         [IR_F64] = SpvCapabilityFloat64};
    if (ir_is_vector(type)) {
        if (ir_lanes(type) > 4) require(m, SpvCapabilityVector16);
        spirv_id lane = type_id(m, ir_scalar(type));
        return declare(m, SpvOpTypeVector, 0, WORDS(lane, ir_lanes(type)));
    }
    if (needs[type]) require(m, needs[type]);
    if (type == IR_VOID || type == IR_BOOL)
        return declare(m, type == IR_VOID ? SpvOpTypeVoid : SpvOpTypeBool, 0, NO_WORDS);
    uint32_t bits = 8 * ir_scalar_bytes(type);
    return ir_is_float(type) ? declare(m, SpvOpTypeFloat, 0, WORDS(bits)) : declare(m, SpvOpTypeInt, 0, WORDS(bits, 0));
}

spirv_id pointer_type(module *m, SpvStorageClass storage, spirv_id pointee) {
    return declare(m, SpvOpTypePointer, 0, WORDS(storage, pointee));
}

spirv_id constant_id(module *m, ir_type type, uint64_t bits) {
    spirv_id its_type = type_id(m, type);
    if (ir_is_vector(type)) {
        words lanes = {0};
        while (lanes.count < ir_lanes(type)) vec_push(m->memory, &lanes, constant_id(m, ir_scalar(type), bits));
        return declare(m, SpvOpConstantComposite, its_type, lanes);
    }
    if (type == IR_BOOL) return declare(m, bits ? SpvOpConstantTrue : SpvOpConstantFalse, its_type, NO_WORDS);
    unsigned width = 8 * ir_scalar_bytes(type);
    if (width == 64) return declare(m, SpvOpConstant, its_type, WORDS((uint32_t)bits, (uint32_t)(bits >> 32)));
    return declare(m, SpvOpConstant, its_type, WORDS((uint32_t)bits & UINT32_MAX >> (32 - width)));
}

spirv_id byte_array(module *m, SpvStorageClass storage, uint64_t size, const char *contents) {
    spirv_id byte = type_id(m, IR_I8), length = constant_id(m, IR_I64, size ? size : 1);
    spirv_id array = declare(m, SpvOpTypeArray, 0, WORDS(byte, length));
    words operands = {0}, bytes = {0};
    vec_push(m->memory, &operands, storage);
    while (contents && bytes.count < size)
        vec_push(m->memory, &bytes, constant_id(m, IR_I8, (uint8_t)contents[bytes.count]));
    if (contents) vec_push(m->memory, &operands, declare(m, SpvOpConstantComposite, array, bytes));
    bool is_global = storage != SpvStorageClassFunction;
    spirv_id variable = emit_result(m, is_global ? SECTION_DECLARATIONS : SECTION_VARIABLES, SpvOpVariable,
                                    pointer_type(m, storage, array), operands);
    if (is_global) vec_push(m->memory, &m->globals, variable);
    emit(m, SECTION_DECORATIONS, SpvOpDecorate, WORDS(variable, SpvDecorationAlignment, PORTABLE_ALIGNMENT));
    if (contents) emit(m, SECTION_DECORATIONS, SpvOpDecorate, WORDS(variable, SpvDecorationConstant));
    spirv_id zero = constant_id(m, IR_I64, 0);
    return emit_result(m, SECTION_CODE, SpvOpInBoundsPtrAccessChain, pointer_type(m, storage, byte),
                       WORDS(variable, zero, zero));
}

spirv_id compute(module *m, SpvOp op, ir_type type, words operands) {
    return emit_result(m, SECTION_CODE, op, type_id(m, type), operands);
}

void set_value(module *m, const ir_node *node, spirv_id id) {
    vec_reserve(m->memory, &m->values, node->id + 1);
    m->values.at[node->id] = id;
}

spirv_id value_of(module *m, const ir_node *value) {
    if (value->op == IR_CONST) return constant_id(m, value->type, value->imm);
    spirv_id id = m->values.at[value->id];
    return value->op == IR_ARG || value->op == IR_RESULT ? compute(m, SpvOpLoad, value->type, WORDS(id)) : id;
}

words values_of(module *m, ir_nodes values) {
    words ids = {arena_new(m->memory, uint32_t, values.count), values.count, values.count};
    for (uint32_t i = 0; i < values.count; i++) ids.at[i] = value_of(m, values.at[i]);
    return ids;
}
