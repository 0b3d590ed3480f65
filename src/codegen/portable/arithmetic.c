// Java's arithmetic where OpenCL's is undefined, different or missing.
#include "codegen/portable/lowering.h"

// Divides by 1 where the hardware might trap, and then picks the answer that the IR defines.
static ir_node *divide(ir_builder *b, ir_op op, ir_node *x, ir_node *y) {
    ir_node *zero = ir_int(b, x->type, 0), *by_zero = ir_binary(b, IR_EQ, y, zero);
    ir_node *negates = op == IR_DIV || op == IR_REM ? ir_with_int(b, IR_EQ, y, -1) : ir_bool(b, false);
    ir_node *divisor = ir_select(b, ir_binary(b, IR_OR, by_zero, negates), ir_int(b, x->type, 1), y);
    ir_node *result = ir_binary(b, op, x, divisor);
    if (op == IR_REM || op == IR_UREM) return result;
    return ir_select(b, by_zero, zero, ir_select(b, negates, ir_binary(b, IR_SUB, zero, x), result));
}

static ir_node *float_extreme(ir_builder *b, ir_op op, ir_node *x, ir_node *y) {
    ir_type bits = portable_bits_type(x->type);
    // Equal values differ only if they are the two zeros.
    ir_node *joined =
        ir_binary(b, op == IR_MIN ? IR_OR : IR_AND, ir_cast(b, IR_BITCAST, bits, x), ir_cast(b, IR_BITCAST, bits, y));
    ir_node *other = ir_select(b, ir_binary(b, IR_EQ, x, y), ir_cast(b, IR_BITCAST, x->type, joined), y);
    ir_node *wins = op == IR_MIN ? ir_binary(b, IR_LT, x, y) : ir_binary(b, IR_LT, y, x);
    return ir_select(b, ir_binary(b, IR_OR, wins, ir_binary(b, IR_NE, x, x)), x, other);
}

ir_node *combine_portably(ir_builder *b, ir_op op, ir_node *x, ir_node *y) {
    if (ir_is_float(x->type) && (op == IR_MIN || op == IR_MAX)) return float_extreme(b, op, x, y);
    return ir_binary(b, op, x, y);
}

static ir_node *saturate(ir_builder *b, ir_type type, ir_node *x) {
    bool is_long = type == IR_I64;
    ir_type wide = is_long ? IR_I64 : IR_I32;
    ir_node *limit = ir_float(b, x->type, is_long ? 0x1p63 : 0x1p31);
    ir_node *fits = ir_binary(b, IR_LT, ir_unary(b, IR_ABS, x), limit);
    ir_node *inside = ir_cast(b, IR_CONVERT, wide, ir_select(b, fits, x, ir_float(b, x->type, 0)));
    ir_node *low = ir_select(b, ir_binary(b, IR_LE, x, ir_unary(b, IR_NEG, limit)),
                             ir_int(b, wide, is_long ? INT64_MIN : INT32_MIN), inside);
    ir_node *result =
        ir_select(b, ir_binary(b, IR_LE, limit, x), ir_int(b, wide, is_long ? INT64_MAX : INT32_MAX), low);
    return ir_cast(b, IR_CONVERT, type, result);
}

static ir_node *trailing_zeros(ir_builder *b, ir_node *x) {
    return ir_unary(b, IR_POPCOUNT, ir_binary(b, IR_AND, ir_with_int(b, IR_XOR, x, -1), ir_with_int(b, IR_SUB, x, 1)));
}

static ir_node *signed_byte(ir_builder *b, ir_node *x, int64_t place) {
    return ir_with_int(b, IR_SHR, ir_with_int(b, IR_SHL, x, 24 - 8 * place), 24);
}

static ir_node *dot_of_bytes(ir_builder *b, ir_node *x, ir_node *y, ir_node *sum) {
    for (int place = 0; place < 4; place++)
        sum = ir_binary(b, IR_ADD, sum, ir_binary(b, IR_MUL, signed_byte(b, x, place), signed_byte(b, y, place)));
    return sum;
}

enum {
    HALF_SIGN = 0x8000,
    HALF_INFINITY = 0x7C00,
    HALF_QUIET_NAN = 0x7E00,
    HALF_LEAST_NORMAL = 0x400,
    HALF_DROPPED_BITS = 13,
    HALF_REBIAS = (127 - 15) << 23,
    FLOAT_INFINITY = 0x7F800000,
    FLOAT_QUIET_NAN = 0x7FC00000,
    FLOAT_OF_HALF_LEAST_NORMAL = (127 - 14) << 23,
    FLOAT_OF_HALF_OVERFLOW = (127 + 16) << 23,
    FLOAT_OF_ONE_HALF = 0x3F000000,
};

// Neither direction makes a subnormal float, which some devices flush.
static ir_node *from_half(ir_builder *b, ir_node *half) {
    ir_node *bits = ir_cast(b, IR_ZEXT, IR_I32, half), *size = ir_with_int(b, IR_AND, bits, HALF_SIGN - 1);
    ir_node *shifted = ir_with_int(b, IR_SHL, size, HALF_DROPPED_BITS);
    ir_node *special = ir_select(b, ir_with_int(b, IR_EQ, size, HALF_INFINITY), ir_i32(b, FLOAT_INFINITY),
                                 ir_with_int(b, IR_OR, shifted, FLOAT_QUIET_NAN));
    ir_node *large =
        ir_select(b, ir_with_int(b, IR_LT, size, HALF_INFINITY), ir_with_int(b, IR_ADD, shifted, HALF_REBIAS), special);
    ir_node *small = ir_binary(b, IR_MUL, ir_cast(b, IR_CONVERT, IR_F32, size), ir_float(b, IR_F32, 0x1p-24));
    ir_node *result =
        ir_select(b, ir_with_int(b, IR_LT, size, HALF_LEAST_NORMAL), ir_cast(b, IR_BITCAST, IR_I32, small), large);
    ir_node *sign = ir_with_int(b, IR_SHL, ir_with_int(b, IR_AND, bits, HALF_SIGN), 16);
    return ir_cast(b, IR_BITCAST, IR_F32, ir_binary(b, IR_OR, result, sign));
}

static ir_node *to_half(ir_builder *b, ir_node *x) {
    ir_node *bits = ir_cast(b, IR_BITCAST, IR_I32, x), *size = ir_with_int(b, IR_AND, bits, INT32_MAX);
    ir_node *kept = ir_with_int(b, IR_USHR, size, HALF_DROPPED_BITS);
    ir_node *nudged = ir_with_int(b, IR_ADD, size, (1 << (HALF_DROPPED_BITS - 1)) - 1 - HALF_REBIAS);
    ir_node *result =
        ir_with_int(b, IR_USHR, ir_binary(b, IR_ADD, nudged, ir_with_int(b, IR_AND, kept, 1)), HALF_DROPPED_BITS);
    // The floats next above 0.5 are as far apart as subnormal halves, so the addition does the rounding.
    ir_node *aligned = ir_binary(b, IR_ADD, ir_unary(b, IR_ABS, x), ir_float(b, IR_F32, 0.5));
    ir_node *small = ir_with_int(b, IR_SUB, ir_cast(b, IR_BITCAST, IR_I32, aligned), FLOAT_OF_ONE_HALF);
    ir_node *nan = ir_with_int(b, IR_OR, ir_with_int(b, IR_AND, kept, HALF_LEAST_NORMAL - 1), HALF_QUIET_NAN);
    result = ir_select(b, ir_with_int(b, IR_LT, size, FLOAT_OF_HALF_LEAST_NORMAL), small, result);
    result = ir_select(b, ir_with_int(b, IR_LT, size, FLOAT_OF_HALF_OVERFLOW), result, ir_i32(b, HALF_INFINITY));
    result = ir_select(b, ir_with_int(b, IR_LE, size, FLOAT_INFINITY), result, nan);
    ir_node *sign = ir_with_int(b, IR_AND, ir_with_int(b, IR_USHR, bits, 16), HALF_SIGN);
    return ir_cast(b, IR_CONVERT, IR_I16, ir_binary(b, IR_OR, result, sign));
}

// Appends a conversion that the builder cannot see through, or it would narrow the operation again.
static ir_node *unfolded_cast(ir_builder *b, ir_type type, ir_node *x) {
    ir_node *cast = ir_node_create(b->function, IR_CONVERT, type);
    cast->region = b->region;
    vec_push(b->memory, &cast->args, x);
    vec_push(b->memory, &b->region->nodes, cast);
    return cast;
}

// A double has more than twice a float's digits, so rounding twice gives the correctly rounded float.
static ir_node *through_double(lowering *l, const ir_node *node, ir_nodes args) {
    ir_builder *b = l->rewriter.b;
    bool is_needed = node->type == IR_F32 && !(node->flags & IR_APPROXIMATE) && !l->features->rounds_f32_division;
    if (!is_needed || !l->features->has_f64) return NULL;
    ir_nodes wide = {0};
    ir_each_node (value, args) vec_push(b->memory, &wide, ir_cast(b, IR_CONVERT, IR_F64, value));
    return unfolded_cast(b, IR_F32, ir_make(b, node->op, IR_F64, wide));
}

static ir_node *replacement(lowering *l, const ir_node *node, ir_nodes args) {
    ir_builder *b = l->rewriter.b;
    ir_node *x = args.at[0];
    bool is_float = ir_is_float(x->type);
    switch (node->op) {
    case IR_DIV:
    case IR_REM:
    case IR_UDIV:
    case IR_UREM:
        if (is_float) return node->op == IR_DIV ? through_double(l, node, args) : NULL;
        return node->flags & IR_SAFE ? NULL : divide(b, node->op, x, args.at[1]);
    case IR_SQRT: return through_double(l, node, args);
    case IR_MIN:
    case IR_MAX: return is_float ? float_extreme(b, node->op, x, args.at[1]) : NULL;
    case IR_CONVERT: return is_float && ir_is_integer(node->type) ? saturate(b, node->type, x) : NULL;
    case IR_CTZ: return trailing_zeros(b, x);
    case IR_DP4A: return dot_of_bytes(b, x, args.at[1], args.at[2]);
    case IR_FROM_HALF: return from_half(b, x);
    case IR_TO_HALF: return to_half(b, x);
    default: return NULL;
    }
}

bool lower_arithmetic(lowering *l, ir_node *node) {
    if (!ir_has_trait(node, IR_OP_PURE) || !node->args.count) return false;
    ir_node *value = replacement(l, node, ir_mapped_list(&l->rewriter, node->args));
    if (!value) return false;
    if (!value->text) value->text = node->text;
    ir_map(&l->rewriter, node, value);
    return true;
}
