// Disassembles the instructions that we write, for --printKernel.
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "codegen/spirv/module.h"

enum { HEADER_WORDS = 5 };

typedef struct {
    SpvOp op;
    const char *name, *operands;
} instruction;

static const instruction instructions[] = {
#define INSTRUCTION(name, operands) {SpvOp##name, #name, operands},
#include "codegen/spirv/instructions.h"
#undef INSTRUCTION
};

// clang-format off
#define WORD(letter, family, name) {letter, Spv##family##name, #name}
static const struct {
    char letter;
    uint32_t value;
    const char *name;
} enumerators[] = {
    WORD('C', Capability, Addresses), WORD('C', Capability, Kernel), WORD('C', Capability, Int8),
    WORD('C', Capability, Int16), WORD('C', Capability, Int64), WORD('C', Capability, Int64Atomics),
    WORD('C', Capability, Float64), WORD('C', Capability, Vector16),
    WORD('A', AddressingModel, Physical64), WORD('O', MemoryModel, OpenCL), WORD('K', ExecutionModel, Kernel),
    WORD('X', ExecutionMode, LocalSize), WORD('X', ExecutionMode, ContractionOff), WORD('L', SourceLanguage, OpenCL_C),
    WORD('D', Decoration, Alignment), WORD('D', Decoration, BuiltIn), WORD('D', Decoration, Constant),
    WORD('B', BuiltIn, WorkgroupId), WORD('B', BuiltIn, LocalInvocationId),
    WORD('S', StorageClass, CrossWorkgroup), WORD('S', StorageClass, Workgroup), WORD('S', StorageClass, Function),
    WORD('S', StorageClass, Input), WORD('S', StorageClass, UniformConstant),
    {'N', SpvFunctionControlMaskNone, "None"}, {'M', SpvMemoryAccessAlignedMask, "Aligned"},
    {'M', SpvMemoryAccessVolatileMask | SpvMemoryAccessAlignedMask, "Volatile|Aligned"},
    {'U', SpvLoopControlUnrollMask, "Unroll"}, {'U', SpvLoopControlDontUnrollMask, "DontUnroll"},
};
// clang-format on

static const char *enumerator_name(char letter, uint32_t value) {
    for (size_t i = 0; i < COUNT_OF(enumerators); i++)
        if (enumerators[i].letter == letter && enumerators[i].value == value) return enumerators[i].name;
    return letter == 'E' ? library_function_name(value) : NULL;
}

// Returns how many words the operand takes.
static uint32_t list_operand(text *out, char letter, const uint32_t *at) {
    if (letter == 's') {
        text_add(out, " \"");
        for (const char *c = (const char *)at; *c; c++) text_add(out, "%s%c", *c == '"' || *c == '\\' ? "\\" : "", *c);
        text_add(out, "\"");
        return (uint32_t)(strlen((const char *)at) / sizeof *at) + 1;
    }
    if (enumerator_name(letter, *at))
        text_add(out, " %s", enumerator_name(letter, *at));
    else if (letter == 'w')
        text_add(out, " !%#" PRIx32, *at);
    else if (letter != 'r')
        text_add(out, " %s%" PRIu32, letter == 'n' ? "" : "%", *at);
    return 1;
}

static void list_instruction(text *out, const instruction *form, const uint32_t *at) {
    const char *letter = form->operands, *result = strchr(letter, 'r');
    if (form->op == SpvOpDecorate && at[2] == SpvDecorationBuiltIn) letter = "iDB";
    text_add(out, "%10s Op%s", result ? arena_format(out->memory, "%%%" PRIu32 " =", at[1 + (result - letter)]) : "",
             form->name);
    for (uint32_t i = 1; i < *at >> SpvWordCountShift; letter += letter[1] != '\0')
        i += list_operand(out, *letter, at + i);
    text_add(out, "\n");
}

const char *spirv_listing(arena *memory, spirv_module code) {
    text out = {.memory = memory};
    text_add(&out, "; SPIR-V\n; Version: 1.%" PRIu32 "\n", SPIRV_MINOR(code.words[1]));
    for (uint32_t at = HEADER_WORDS; at < code.count; at += code.words[at] >> SpvWordCountShift) {
        const instruction *form = instructions;
        while (form < instructions + COUNT_OF(instructions) && form->op != (code.words[at] & SpvOpCodeMask)) form++;
        if (form == instructions + COUNT_OF(instructions))
            arena_fail(memory, ERROR_INTERNAL, "SPIR-V opcode %" PRIu32 " has no name", code.words[at] & SpvOpCodeMask);
        list_instruction(&out, form, code.words + at);
    }
    return text_string(&out);
}
