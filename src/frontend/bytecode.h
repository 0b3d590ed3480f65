// A method's bytecode as an array of instructions, with the short and wide forms of each reduced to one.
#pragma once

#include "frontend/classfile.h"

// A family (ILOAD, IADD, ...) runs through int, long, float, double, then reference and the narrow types.
typedef enum { // NOLINT(cert-int09-c): the numbers are the JVM's
    OP_NOP,
    OP_ACONST_NULL,
    OP_ICONST_M1,
    OP_ICONST_0,
    OP_LCONST_0 = 9,
    OP_FCONST_0 = 11,
    OP_DCONST_0 = 14,
    OP_BIPUSH = 16,
    OP_SIPUSH,
    OP_LDC,
    OP_LDC_W,
    OP_LDC2_W,
    OP_ILOAD,
    OP_ILOAD_0 = 26,
    OP_IALOAD = 46,
    OP_ISTORE = 54,
    OP_ISTORE_0 = 59,
    OP_IASTORE = 79,
    OP_POP = 87,
    OP_POP2,
    OP_DUP,
    OP_SWAP = 95,
    OP_IADD,
    OP_IDIV = 108,
    OP_INEG = 116,
    OP_ISHL = 120,
    OP_IAND = 126,
    OP_IINC = 132,
    OP_I2L,
    OP_I2B = 145,
    OP_LCMP = 148,
    OP_FCMPL,
    OP_FCMPG,
    OP_DCMPL,
    OP_DCMPG,
    OP_IFEQ,
    OP_IF_ICMPEQ = 159,
    OP_IF_ACMPEQ = 165,
    OP_IF_ACMPNE,
    OP_GOTO,
    OP_JSR,
    OP_RET,
    OP_TABLESWITCH,
    OP_LOOKUPSWITCH,
    OP_IRETURN,
    OP_RETURN = 177,
    OP_GETSTATIC,
    OP_PUTSTATIC,
    OP_GETFIELD,
    OP_PUTFIELD,
    OP_INVOKEVIRTUAL,
    OP_INVOKESPECIAL,
    OP_INVOKESTATIC,
    OP_INVOKEINTERFACE,
    OP_INVOKEDYNAMIC,
    OP_NEW,
    OP_NEWARRAY,
    OP_ANEWARRAY,
    OP_ARRAYLENGTH,
    OP_ATHROW,
    OP_CHECKCAST,
    OP_INSTANCEOF,
    OP_MONITORENTER,
    OP_MONITOREXIT,
    OP_WIDE,
    OP_MULTIANEWARRAY,
    OP_IFNULL,
    OP_IFNONNULL,
    OP_GOTO_W,
} opcode;

typedef struct {
    int32_t key;
    uint32_t target;
} switch_case;

// Every number constant is a SIPUSH, every load an ILOAD, and so on for stores, element accesses and returns: `letter`
// has the type. Every switch is a LOOKUPSWITCH.
typedef struct {
    uint8_t op;
    char letter; // also of arithmetic, and the element of NEWARRAY
    uint16_t pc, line;
    uint16_t local;
    int32_t number;  // a constant, an increment, or a count of dimensions
    uint32_t target; // the pc that a branch goes to, or a switch by default
    const pool_constant *constant;
    VEC(switch_case) cases;
} instruction;
typedef VEC(instruction) instructions;

instructions bytecode_decode(arena *memory, const class_file *file, const java_method *method);

static inline bool is_conditional(const instruction *at) {
    return (at->op >= OP_IFEQ && at->op <= OP_IF_ACMPNE) || at->op == OP_IFNULL || at->op == OP_IFNONNULL;
}
static inline bool has_target(const instruction *at) {
    return is_conditional(at) || at->op == OP_GOTO || at->op == OP_LOOKUPSWITCH;
}
static inline bool falls_through(const instruction *at) {
    return at->op != OP_GOTO && at->op != OP_LOOKUPSWITCH && at->op != OP_IRETURN && at->op != OP_ATHROW;
}
// Whether the instruction cannot throw, and changes nothing but local variables and the operand stack.
static inline bool touches_only_locals(const instruction *at) {
    bool divides_integers = at->op >= OP_IDIV && at->op < OP_INEG && (at->letter == 'I' || at->letter == 'J');
    return at->op <= OP_LOOKUPSWITCH && at->op != OP_IALOAD && at->op != OP_IASTORE && !divides_integers;
}
// The locals or stack entries that a value takes.
static inline uint32_t letter_width(char letter) {
    return letter == 'V' ? 0 : letter == 'J' || letter == 'D' ? 2 : 1;
}
