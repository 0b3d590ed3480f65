// Decodes instructions, and checks what they refer to.
#include "frontend/bytecode.h"

static const char FAMILY[] = "IJFDLBCS";

typedef struct {
    byte_reader in;
    const class_file *file;
    const java_method *method;
} decoder;

static int32_t read_signed(decoder *d, unsigned bytes) {
    unsigned unused = 32 - 8 * bytes;
    return (int32_t)(read_number(&d->in, bytes) << unused) >> unused;
}

static uint32_t read_target(decoder *d, const instruction *at, unsigned bytes) {
    int64_t target = (int64_t)at->pc + read_signed(d, bytes);
    if (target < 0 || target >= d->method->code_size) class_file_reject(d->in.memory, "a branch leaves its method");
    return (uint32_t)target;
}

static void read_constant(decoder *d, instruction *at, unsigned bytes, constant_tag lowest, constant_tag highest) {
    uint32_t index = read_number(&d->in, bytes);
    at->constant = index < d->file->pool.count ? &d->file->pool.at[index] : NULL;
    if (!at->constant || at->constant->tag < lowest || at->constant->tag > highest)
        class_file_reject(d->in.memory, "an instruction names the wrong kind of constant");
}

static void read_switch(decoder *d, instruction *at) {
    read_number(&d->in, 3 - at->pc % 4U);
    at->target = read_target(d, at, 4);
    bool is_table = at->op == OP_TABLESWITCH;
    int64_t low = is_table ? read_signed(d, 4) : 1, high = read_signed(d, 4);
    for (int64_t i = low; i <= high; i++) {
        switch_case one = {.key = is_table ? (int32_t)i : read_signed(d, 4)};
        one.target = read_target(d, at, 4);
        if (one.target != at->target) vec_push(d->in.memory, &at->cases, one);
    }
    at->op = OP_LOOKUPSWITCH;
}

// Takes `at` as a member of the family that starts with `first`, if it is one.
static bool join_family(instruction *at, opcode first, unsigned members) {
    if (at->op < first || at->op >= first + members) return false;
    at->letter = FAMILY[at->op - first];
    at->op = (uint8_t)first;
    return true;
}

static bool read_local_access(decoder *d, instruction *at, opcode general, opcode numbered, unsigned bytes) {
    if (at->op >= numbered && at->op < numbered + 20) {
        at->local = (uint16_t)((at->op - numbered) % 4);
        at->op = (uint8_t)(general + (at->op - numbered) / 4);
        return join_family(at, general, 5);
    }
    if (!join_family(at, general, 5)) return false;
    at->local = (uint16_t)read_number(&d->in, bytes);
    return true;
}

static bool read_local(decoder *d, instruction *at, unsigned bytes) {
    if (at->op == OP_IINC) {
        at->letter = 'I';
        at->local = (uint16_t)read_number(&d->in, bytes);
        at->number = read_signed(d, bytes);
    } else if (!read_local_access(d, at, OP_ILOAD, OP_ILOAD_0, bytes) &&
               !read_local_access(d, at, OP_ISTORE, OP_ISTORE_0, bytes)) {
        return false;
    }
    if (at->local + letter_width(at->letter) > d->method->max_locals)
        class_file_reject(d->in.memory, "a local variable is out of range");
    return true;
}

static void read_number_constant(decoder *d, instruction *at) {
    static const char letters[] = "IIIIIIIJJFFFDDII";
    static const int8_t numbers[] = {-1, 0, 1, 2, 3, 4, 5, 0, 1, 0, 1, 2, 0, 1};
    at->letter = letters[at->op - OP_ICONST_M1];
    at->number = at->op < OP_BIPUSH ? numbers[at->op - OP_ICONST_M1] : read_signed(d, at->op == OP_BIPUSH ? 1 : 2);
    at->op = OP_SIPUSH;
}

static void read_operands(decoder *d, instruction *at) {
    switch (at->op) {
    case OP_LDC:
    case OP_LDC_W:
    case OP_LDC2_W:
        read_constant(d, at, at->op == OP_LDC ? 1 : 2, CONSTANT_INTEGER, CONSTANT_DYNAMIC);
        at->op = OP_LDC;
        break;
    case OP_GOTO_W:
        at->target = read_target(d, at, 4);
        at->op = OP_GOTO;
        break;
    case OP_TABLESWITCH:
    case OP_LOOKUPSWITCH: read_switch(d, at); break;
    case OP_RETURN:
        at->op = OP_IRETURN;
        at->letter = 'V';
        break;
    case OP_GETSTATIC:
    case OP_PUTSTATIC:
    case OP_GETFIELD:
    case OP_PUTFIELD: read_constant(d, at, 2, CONSTANT_FIELD, CONSTANT_FIELD); break;
    case OP_INVOKEVIRTUAL:
    case OP_INVOKESPECIAL:
    case OP_INVOKESTATIC:
    case OP_INVOKEINTERFACE:
        read_constant(d, at, 2, CONSTANT_METHOD, CONSTANT_INTERFACE_METHOD);
        read_number(&d->in, at->op == OP_INVOKEINTERFACE ? 2 : 0);
        break;
    case OP_INVOKEDYNAMIC:
        read_constant(d, at, 2, CONSTANT_INVOKE_DYNAMIC, CONSTANT_INVOKE_DYNAMIC);
        read_number(&d->in, 2);
        break;
    case OP_NEW:
    case OP_ANEWARRAY:
    case OP_CHECKCAST:
    case OP_INSTANCEOF:
    case OP_MULTIANEWARRAY:
        read_constant(d, at, 2, CONSTANT_CLASS, CONSTANT_CLASS);
        at->number = at->op == OP_MULTIANEWARRAY ? (int32_t)read_number(&d->in, 1) : 1;
        break;
    case OP_NEWARRAY: {
        uint32_t element = read_number(&d->in, 1) - 4;
        if (element >= 8) class_file_reject(d->in.memory, "an array has an unknown element type");
        at->letter = "ZCFDBSIJ"[element];
        break;
    }
    default:
        if (at->op == OP_JSR || at->op == OP_RET || at->op > OP_GOTO_W)
            class_file_reject(d->in.memory, "it has an unknown or obsolete instruction");
        if (has_target(at)) at->target = read_target(d, at, 2);
    }
}

static instruction read_instruction(decoder *d) {
    instruction at = {.pc = (uint16_t)(d->method->code_size - d->in.left)};
    at.op = (uint8_t)read_number(&d->in, 1);
    if (at.op == OP_WIDE) {
        at.op = (uint8_t)read_number(&d->in, 1);
        if (!read_local(d, &at, 2)) class_file_reject(d->in.memory, "`wide` is misplaced");
    } else if (at.op >= OP_ICONST_M1 && at.op <= OP_SIPUSH) {
        read_number_constant(d, &at);
    } else if (at.op >= OP_IADD && at.op < OP_IINC) {
        at.letter = FAMILY[at.op % (at.op < OP_ISHL ? 4 : 2)];
    } else if (!read_local(d, &at, 1) && !join_family(&at, OP_IALOAD, 8) && !join_family(&at, OP_IASTORE, 8) &&
               !join_family(&at, OP_IRETURN, 5)) {
        read_operands(d, &at);
    }
    return at;
}

instructions bytecode_decode(arena *memory, const class_file *file, const java_method *method) {
    uint16_t *line_at = arena_new(memory, uint16_t, method->code_size);
    vec_each (start, &method->lines)
        if (start->start < method->code_size) line_at[start->start] = start->line;
    decoder d = {{memory, method->code, method->code_size}, file, method};
    instructions code = {0};
    for (uint16_t line = 0; d.in.left;) {
        instruction at = read_instruction(&d);
        if (line_at[at.pc]) line = line_at[at.pc];
        at.line = line;
        vec_push(memory, &code, at);
    }
    return code;
}
