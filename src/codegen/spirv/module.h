// A SPIR-V module under construction: its sections, and each type and constant declared once.
#pragma once

#include <spirv/unified1/OpenCL.std.h>
#include <spirv/unified1/spirv.h>

#include "codegen/spirv/spirv.h"

typedef VEC(uint32_t) words;
typedef uint32_t spirv_id;

// In the order that a module has them.
typedef enum {
    SECTION_CAPABILITIES,
    SECTION_HEADING,
    SECTION_NAMES,
    SECTION_DECORATIONS,
    SECTION_DECLARATIONS,
    SECTION_SIGNATURE,
    SECTION_VARIABLES,
    SECTION_CODE,
    SECTION_COUNT
} section;

typedef struct {
    arena *memory;
    words sections[SECTION_COUNT];
    words declarations[509]; // by hash: where each type and constant starts in its section
    spirv_id last_id;
    spirv_id library; // OpenCL.std
    words globals;    // the variables that version 1.4 wants listed with the entry point
    words values;     // by a node's id: the value, or the variable that holds it
} module;

// A list for one call.
#define WORDS(...) ((words){.at = (uint32_t[]){__VA_ARGS__}, .count = COUNT_OF(((uint32_t[]){__VA_ARGS__}))})
#define NO_WORDS ((words){0})

void append_words(module *m, words *to, words more);
void append_string(module *m, words *to, const char *string);
void emit(module *m, section place, SpvOp op, words operands);
// Emits an instruction that has a result, and returns that. `type` is 0 for those without one.
spirv_id emit_result(module *m, section place, SpvOp op, spirv_id type, words operands);
// A type or constant: the same operands give the same id.
spirv_id declare(module *m, SpvOp op, spirv_id type, words operands);
void require(module *m, SpvCapability capability);

spirv_id type_id(module *m, ir_type type);
spirv_id pointer_type(module *m, SpvStorageClass storage, spirv_id pointee);
spirv_id constant_id(module *m, ir_type type, uint64_t bits);
// An array of bytes outside the function, or inside it for SpvStorageClassFunction. `contents` may be NULL.
// Returns a pointer to its first byte, computed in the current block.
spirv_id byte_array(module *m, SpvStorageClass storage, uint64_t size, const char *contents);

// An instruction in the current block.
spirv_id compute(module *m, SpvOp op, ir_type type, words operands);
void set_value(module *m, const ir_node *node, spirv_id id);
// Loads the results and parameters of regions, which live in variables.
spirv_id value_of(module *m, const ir_node *value);
words values_of(module *m, ir_nodes values);

// Writes a node that has no region and does not end one.
void write_operation(module *m, const ir_node *node);
// The number in OpenCL.std of each function that we call, and its name; NULL for the others.
const char *library_function_name(uint32_t number);
