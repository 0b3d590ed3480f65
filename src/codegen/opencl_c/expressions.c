// Operations as OpenCL C expressions.
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "codegen/opencl_c/writer.h"
#include "ir/fold.h"

#define format(w, ...) arena_format((w)->memory, __VA_ARGS__)

static const char *const operators[IR_OP_COUNT] = {
    [IR_ADD] = "+",   [IR_SUB] = "-", [IR_MUL] = "*", [IR_DIV] = "/", [IR_REM] = "%",  [IR_UDIV] = "/",
    [IR_UREM] = "%",  [IR_AND] = "&", [IR_OR] = "|",  [IR_XOR] = "^", [IR_SHL] = "<<", [IR_SHR] = ">>",
    [IR_USHR] = ">>", [IR_EQ] = "==", [IR_NE] = "!=", [IR_LT] = "<",  [IR_LE] = "<=",  [IR_ULT] = "<"};

// In hexadecimal unless it is a short binary fraction: decimal digits would depend on the host's locale.
static const char *finite_text(writer *w, double size) {
    double sixteenths = size * 16;
    if (size < 1e9 && sixteenths == floor(sixteenths)) {
        char *digits = format(w, "%.0f.%04.0f", floor(size), (size - floor(size)) * 1e4);
        for (size_t end = strlen(digits) - 1; digits[end] == '0' && digits[end - 1] != '.'; end--) digits[end] = 0;
        return digits;
    }
    char *digits = format(w, "%a", size);
    if (digits[3] != 'p') digits[3] = '.';
    return digits;
}

static const char *scalar_constant(writer *w, ir_type type, uint64_t bits) {
    int64_t number = (int64_t)bits;
    if (type == IR_BOOL) return bits ? "true" : "false";
    if (type == IR_I64) return number == INT64_MIN ? "LONG_MIN" : format(w, "%" PRId64 "L", number);
    if (type == IR_I32) return number == INT32_MIN ? "INT_MIN" : format(w, "%" PRId64, number);
    if (ir_is_integer(type)) return format(w, "(%s)%" PRId64, type_name(w, type), number);
    double value = ir_float_value(type, bits);
    if (isfinite(value))
        return format(w, "%s%s%s", signbit(value) ? "-" : "", finite_text(w, fabs(value)), type == IR_F32 ? "f" : "");
    return type == IR_F32 ? format(w, "as_float(0x%" PRIX32 "U)", (uint32_t)bits)
                          : format(w, "as_double(0x%" PRIX64 "UL)", bits);
}

const char *value_text(writer *w, const ir_node *value) {
    if (value->op != IR_CONST) return facts_of(w, value)->spelling;
    const char *scalar = scalar_constant(w, ir_scalar(value->type), value->imm);
    return ir_is_vector(value->type) ? format(w, "((%s)(%s))", type_name(w, value->type), scalar) : scalar;
}

const char *operand_text(writer *w, const ir_node *value) {
    return facts_of(w, value)->is_compound ? format(w, "(%s)", value_text(w, value)) : value_text(w, value);
}

static const char *unsigned_text(writer *w, const ir_node *value) {
    if (facts_of(w, value)->unsigned_form) return facts_of(w, value)->unsigned_form;
    if (value->op == IR_CONST && value->type == IR_I32) return format(w, "%" PRIu32 "U", (uint32_t)value->imm);
    return format(w, "(u%s)%s", type_name(w, value->type), operand_text(w, value));
}

static const char *list_text(writer *w, ir_nodes values) {
    text list = {.memory = w->memory};
    ir_each_node (value, values) text_add(&list, "%s%s", list.chars.count ? ", " : "", value_text(w, value));
    return text_string(&list);
}

static const char *call_text(writer *w, const char *function, const ir_node *node) {
    return format(w, "%s(%s)", function, list_text(w, node->args));
}

// C widens chars and shorts to int, overflows signed integers at its own discretion, and masks shifts after widening.
static const char *integer_text(writer *w, const ir_node *node, bool *is_compound) {
    const ir_node *x = ir_arg(node, 0), *y = ir_arg(node, 1);
    const char *left = operand_text(w, x), *right = operand_text(w, y), *sign = operators[node->op];
    unsigned bytes = ir_scalar_bytes(x->type);
    bool is_shift = node->op == IR_SHL || node->op == IR_SHR || node->op == IR_USHR;
    bool is_unsigned = node->op == IR_UDIV || node->op == IR_UREM || node->op == IR_USHR || node->op == IR_ULT;
    bool wraps = node->op == IR_SHL || (node->op <= IR_MUL && !(node->flags & IR_NO_WRAP));
    if (is_unsigned) left = unsigned_text(w, x);
    if (is_unsigned && !is_shift) right = unsigned_text(w, y);
    if (wraps) left = bytes < 4 ? format(w, "(uint)%s", left) : unsigned_text(w, x);
    if (is_shift && bytes < 4) right = format(w, "(%s & %u)", right, bytes * 8 - 1);
    *is_compound = node->type == IR_BOOL || !(is_unsigned || wraps || bytes < 4);
    if (*is_compound) return format(w, "%s %s %s", left, sign, right);
    const char *widened = format(w, "(%s %s %s)", left, sign, right);
    if (bytes >= 4) facts_of(w, node)->unsigned_form = widened;
    return format(w, "(%s)%s", type_name(w, node->type), widened);
}

static const char *operator_text(writer *w, const ir_node *node, bool *is_compound) {
    const ir_node *x = ir_arg(node, 0), *y = ir_arg(node, 1);
    if (ir_is_integer(x->type)) return integer_text(w, node, is_compound);
    if (node->op == IR_REM) return call_text(w, "fmod", node);
    if (portable_is_native(node)) return call_text(w, "native_divide", node);
    if (node->op == IR_XOR && ir_is_int(y, 1)) return format(w, "!%s", operand_text(w, x));
    *is_compound = true;
    const char *cast = x->type == IR_PTR ? "(__global const void *)" : "";
    return format(w, "%s%s %s %s%s", cast, operand_text(w, x), operators[node->op], cast, operand_text(w, y));
}

static const char *function_text(writer *w, const ir_node *node) {
    const char *name = ir_ops[node->op].spelling;
    return call_text(w, portable_is_native(node) ? format(w, "native_%s", name) : name, node);
}

static const char *place_text(writer *w, const ir_node *access, ir_type type) {
    const ir_node *buffer = ir_arg(access, 0);
    const char *start = value_text(w, buffer), *index = value_text(w, ir_arg(access, 1));
    const char *space = format(w, "%s%s", space_name(buffer), facts_of(w, buffer)->may_change ? "" : " const");
    if (facts_of(w, buffer)->element != ir_scalar(type))
        start = format(w, "((%s %s *)%s)", space, element_name(w, buffer, ir_scalar(type)), start);
    if (portable_is_volatile(access))
        space = format(w, "volatile %s", space);
    else if (!ir_is_vector(type))
        return format(w, "%s[%s]", start, index);
    return format(w, "*(%s %s *)&%s[%s]", space, element_name(w, buffer, type), start, index);
}

static const char *atomic_text(writer *w, const ir_node *node) {
    const char *function = node->op == IR_COMPARE_SWAP ? "cmpxchg" : ir_ops[node->imm].spelling;
    return format(w, "%s_%s(&%s, %s)", node->type == IR_I64 ? "atom" : "atomic", function,
                  place_text(w, node, node->type), list_text(w, ir_list_from(node->args, 2)));
}

static const char *print_text(writer *w, const ir_node *node) {
    text quoted = {.memory = w->memory};
    for (const unsigned char *c = (const unsigned char *)node->text; *c; c++) {
        if (*c == '\n')
            text_add(&quoted, "\\n");
        else if (*c < ' ' || *c > '~')
            text_add(&quoted, "\\%03o", *c);
        else
            text_add(&quoted, "%s%c", strchr("\\\"?", *c) ? "\\" : "", *c);
    }
    return format(w, "printf(\"%s\"%s%s)", text_string(&quoted), node->args.count ? ", " : "",
                  list_text(w, node->args));
}

static const char *extract_text(writer *w, const ir_node *node) {
    const char *vector = operand_text(w, ir_arg(node, 0));
    const ir_node *lane = ir_arg(node, 1);
    if (lane->op == IR_CONST) return format(w, "%s.s%" PRIx64, vector, lane->imm);
    return format(w, "shuffle(%s, (u%s2)(%s)).s0", vector, type_name(w, portable_bits_type(node->type)),
                  value_text(w, lane));
}

static const char *cast_text(writer *w, const ir_node *node) {
    const ir_node *x = ir_arg(node, 0);
    bool drops_sign = node->op == IR_ZEXT && x->type != IR_BOOL;
    return format(w, "(%s)%s", type_name(w, node->type), drops_sign ? unsigned_text(w, x) : operand_text(w, x));
}

const char *expression_text(writer *w, const ir_node *node, bool *is_compound) {
    *is_compound = false;
    if (operators[node->op]) return operator_text(w, node, is_compound);
    switch (node->op) {
    case IR_MUL_HIGH: return call_text(w, "mul_hi", node);
    case IR_ABS: return call_text(w, "fabs", node);
    case IR_NEG: return format(w, "-(%s)", value_text(w, ir_arg(node, 0)));
    case IR_SELECT:
        *is_compound = true;
        return format(w, "%s ? %s : %s", operand_text(w, ir_arg(node, 0)), operand_text(w, ir_arg(node, 1)),
                      operand_text(w, ir_arg(node, 2)));
    case IR_CONVERT:
    case IR_ZEXT: return cast_text(w, node);
    case IR_BITCAST: return call_text(w, format(w, "as_%s", type_name(w, node->type)), node);
    case IR_SPLAT:
    case IR_PACK: *is_compound = true; return call_text(w, format(w, "(%s)", type_name(w, node->type)), node);
    case IR_EXTRACT: return extract_text(w, node);
    case IR_LOAD: return place_text(w, node, node->type);
    case IR_STORE:
        return format(w, "%s = %s", place_text(w, node, ir_arg(node, 2)->type), value_text(w, ir_arg(node, 2)));
    case IR_ATOMIC:
    case IR_COMPARE_SWAP: return atomic_text(w, node);
    case IR_PRINT: return print_text(w, node);
    case IR_BARRIER:
        return node->imm == PORTABLE_FENCE ? "DEVICE_FENCE()" : "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)";
    default: return function_text(w, node);
    }
}
