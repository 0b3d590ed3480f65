// What the parts of the OpenCL C writer share.
#pragma once

#include "base/text.h"
#include "codegen/opencl_c/opencl_c.h"

// What is known of one value or label.
typedef struct {
    const char *spelling;      // a name, or the expression that is written where the value is used
    bool is_compound;          // the expression needs brackets inside another
    const char *unsigned_form; // of a wrapping operation that is written in place: before its cast back, or NULL
    uint32_t uses;
    const ir_node *user; // the last one
    uint32_t stretch;    // how many barriers and loops begin before it
    bool is_volatile;
    // Of a buffer:
    ir_type element;
    bool is_mixed;   // it is accessed with several types, or might overlap a buffer of another type
    bool may_change; // some access is not a load of read-only memory
} value_facts;

typedef struct {
    arena *memory;
    text out;
    int depth;
    ir_table facts;
    VEC(const char *) plain_names;
    uint32_t last_suffix;
} writer;

value_facts *facts_of(writer *w, const ir_node *value);
// An identifier that nothing else has: `wish` itself where that is safe. `wish` may be NULL.
const char *fresh_name(writer *w, const char *wish);
const char *type_name(writer *w, ir_type type);
const char *space_name(const ir_node *buffer);
// The type of a buffer's elements, as they are accessed with `type`.
const char *element_name(writer *w, const ir_node *buffer, ir_type type);

const char *value_text(writer *w, const ir_node *value);
// The same, bracketed if need be.
const char *operand_text(writer *w, const ir_node *value);
// What a node without regions computes or does.
const char *expression_text(writer *w, const ir_node *node, bool *is_compound);
