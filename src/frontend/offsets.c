// An offset that is a multiple of the element's size becomes an index, by dividing its terms, so that the passes see an
// ordinary array. Any other access is made a byte at a time.
//
//     buffer.getFloat(header + 4 * i)     =>     floats[header / 4 + i]      for as long as 4 divides `header`
//
// How a loop steps, and what leaves a branch, is known only once the task has been evaluated. Until then, an access
// that may yet turn out aligned has both forms, in an `if.aligned`, and its index is a `shr.aligned`.
#include "frontend/offsets.h"

#include "frontend/inputs.h"
#include "ir/rewrite.h"

enum { DEEPEST_TERM = 10 };

typedef struct {
    evaluator *e;
    ir_builder *b;
    const byte_access *checked; // if set, an int term that overflows makes this access throw
} division;

static ir_node *divide(const division *d, ir_node *x, unsigned shift, int depth);

static ir_node *divide_multiple(const division *d, ir_node *x, uint64_t factor, unsigned shift, int depth) {
    unsigned own = (unsigned)__builtin_ctzll(factor | UINT64_C(1) << shift);
    ir_node *rest = divide(d, x, shift - own, depth);
    return rest ? ir_with_int(d->b, IR_MUL, rest, (int64_t)factor >> own) : NULL;
}

static ir_node *divide_parameter(const division *d, ir_node *x, unsigned shift) {
    input *in = d->e->facts->parameters.at[x->imm];
    uint8_t low_bits = (uint8_t)((1U << shift) - 1);
    if (in->binding.may_change || (in->binding.bits & low_bits)) return NULL;
    in->zero_bits |= low_bits;
    return ir_with_int(d->b, IR_SHR, x, shift);
}

static bool is_widened_int(const ir_node *x) {
    return x->op == IR_CONVERT && ir_arg(x, 0)->type == IR_I32;
}

static void require_no_overflow(const division *d, ir_node *quotient, unsigned shift) {
    int64_t least = INT32_MIN >> shift;
    ir_node *fits = ir_with_int(d->b, IR_ULT, ir_with_int(d->b, IR_SUB, quotient, least), -2 * least);
    check_that(d->e, fits, d->checked->out_of_bounds, d->checked->shown[0], d->checked->shown[1]);
}

static ir_node *divide(const division *d, ir_node *x, unsigned shift, int depth) {
    ir_builder *b = d->b;
    if (!shift) return x;
    uint64_t low_bits = (1U << shift) - 1;
    if (x->op == IR_CONST) return x->imm & low_bits ? NULL : ir_with_int(b, IR_SHR, x, shift);
    if (x->op == IR_PARAM) return divide_parameter(d, x, shift);
    if (!depth-- || !x->args.count) return NULL;
    ir_node *left = ir_arg(x, 0), *right = x->args.count == 2 ? ir_arg(x, 1) : NULL;
    bool has_constant = right && right->op == IR_CONST;
    switch (x->op) {
    case IR_ADD:
    case IR_SUB:
    case IR_OR:
        left = divide(d, left, shift, depth);
        right = left ? divide(d, right, shift, depth) : NULL;
        return right ? ir_binary(b, x->op, left, right) : NULL;
    case IR_MUL:
        if (has_constant) return divide_multiple(d, left, right->imm, shift, depth);
        for (uint32_t i = 0; i < 2; i++) {
            ir_node *factor = divide(d, ir_arg(x, i), shift, depth);
            if (factor) return ir_binary(b, IR_MUL, factor, ir_arg(x, !i));
        }
        return NULL;
    case IR_SHL:
        return has_constant && right->imm < 31 ? divide_multiple(d, left, 1U << right->imm, shift, depth) : NULL;
    case IR_AND: return has_constant && !(right->imm & low_bits) ? ir_with_int(b, IR_SHR, x, shift) : NULL;
    case IR_CONVERT:
        left = left->type == IR_I32 || left->type == IR_I64 ? divide(d, left, shift, depth) : NULL;
        if (left && d->checked && is_widened_int(x)) require_no_overflow(d, left, shift);
        return left ? ir_cast(b, IR_CONVERT, x->type, left) : NULL;
    default: return NULL;
    }
}

ir_node *exact_quotient(evaluator *e, ir_node *x, unsigned shift) {
    return divide(&(division){e, &e->b, NULL}, x, shift, DEEPEST_TERM);
}

// The budget bounds the walk, which may meet a shared value many times.
static bool has_counter(const ir_node *x, int *budget) {
    if (x->op == IR_ARG || x->op == IR_RESULT || --*budget < 0) return true;
    ir_each_node (term, ir_has_trait(x, IR_OP_PURE) ? x->args : IR_NONE)
        if (has_counter(term, budget)) return true;
    return false;
}

// An int offset wraps around before its quotient does. The terms of a loop's counter must stay apart for the passes,
// but any other offset is divided whole. Only in huge memory can the quotient of an overflow pass the check of bounds.
static ir_node *index_at(evaluator *e, const byte_access *at, const input *buffer, unsigned shift) {
    int budget = 64;
    ir_node *offset = at->offset, *index = exact_quotient(e, offset, shift);
    if (index && is_widened_int(offset) && !has_counter(offset, &budget))
        return ir_cast(&e->b, IR_CONVERT, IR_I64, ir_with_int(&e->b, IR_SHR, ir_arg(offset, 0), shift));
    return index && is_huge(&buffer->binding) ? divide(&(division){e, &e->b, at}, offset, shift, DEEPEST_TERM) : index;
}

// The low half of a long, worked out in ints.
static ir_node *to_int(ir_builder *b, ir_node *x, int depth) {
    if (is_widened_int(x)) return ir_arg(x, 0);
    if (depth && x->op == IR_SHL && ir_arg(x, 1)->op == IR_CONST && ir_arg(x, 1)->imm < 32)
        return ir_with_int(b, IR_SHL, to_int(b, ir_arg(x, 0), depth - 1), (int64_t)ir_arg(x, 1)->imm);
    if (!depth || (x->op != IR_ADD && x->op != IR_SUB && x->op != IR_MUL)) return ir_cast(b, IR_CONVERT, IR_I32, x);
    return ir_binary(b, x->op, to_int(b, ir_arg(x, 0), depth - 1), to_int(b, ir_arg(x, 1), depth - 1));
}

static void require_below(evaluator *e, ir_node *index, ir_node *count, const byte_access *at) {
    ir_builder *b = &e->b;
    if (is_widened_int(index)) {
        index = ir_arg(index, 0);
        count = ir_cast(b, IR_CONVERT, IR_I32, ir_with_int(b, IR_MIN, count, INT32_MAX));
    }
    check_that(e, ir_binary(b, IR_ULT, index, count), at->out_of_bounds, at->shown[0], at->shown[1]);
}

// NULL unless the memory is a parameter of its own, which may be seen as any type.
static input *own_buffer(evaluator *e, value memory) {
    object *o = memory.candidates.at[0];
    return memory.candidates.count == 1 && o->host && !is_in_table(o) ? host_buffer(e, o) : NULL;
}

static ir_node *access_at(evaluator *e, value memory, ir_node *index, ir_type type, ir_node *item) {
    ir_builder *b = &e->b;
    input *buffer = own_buffer(e, memory);
    if (!buffer || !is_huge(&buffer->binding)) index = to_int(b, index, DEEPEST_TERM);
    if (!buffer) {
        value loaded = access_element(e, item ? ELEMENT_STORE : ELEMENT_LOAD, memory, index,
                                      primitive(item ? from_stored(e, 'B', item) : NULL));
        return item ? NULL : to_stored(e, 'B', loaded.node);
    }
    if (ir_scalar_bytes(type) > buffer->binding.widest_access) buffer->binding.widest_access = ir_scalar_bytes(type);
    ir_node *pointer = buffer_pointer(e, buffer, item ? ELEMENT_STORE : ELEMENT_LOAD);
    if (!item) return ir_load(b, type, pointer, index, NULL, 0);
    ir_store(b, pointer, index, item, NULL, 0);
    return NULL;
}

static ir_type bits_type(ir_type type) {
    return stored_type(integer_letter(ir_scalar_bytes(type)));
}

static ir_node *byte_of(ir_builder *b, ir_node *bits, int64_t place) {
    return ir_cast(b, IR_CONVERT, IR_I8, ir_with_int(b, IR_USHR, bits, 8 * place));
}

static ir_node *with_byte(ir_builder *b, ir_node *bits, int64_t place, ir_node *byte) {
    return ir_binary(b, IR_OR, bits, ir_with_int(b, IR_SHL, ir_cast(b, IR_ZEXT, bits->type, byte), 8 * place));
}

static ir_node *in_order(ir_builder *b, ir_node *x, ir_node *is_swapped) {
    int64_t count = ir_scalar_bytes(x->type);
    if (count == 1 || ir_is_int(is_swapped, 0)) return x;
    ir_node *bits = ir_cast(b, IR_BITCAST, bits_type(x->type), x), *swapped = ir_int(b, bits->type, 0);
    for (int64_t i = 0; i < count; i++) swapped = with_byte(b, swapped, count - 1 - i, byte_of(b, bits, i));
    return ir_select(b, is_swapped, ir_cast(b, IR_BITCAST, x->type, swapped), x);
}

static ir_node *access_each_byte(evaluator *e, const byte_access *at, ir_type type, ir_node *item) {
    ir_builder *b = &e->b;
    ir_node *first = ir_binary(b, IR_ADD, at->start, at->offset);
    ir_node *bits = item ? ir_cast(b, IR_BITCAST, bits_type(type), item) : ir_int(b, bits_type(type), 0);
    for (int64_t i = 0; i < ir_scalar_bytes(type); i++) {
        ir_node *part = item ? byte_of(b, bits, i) : NULL;
        ir_node *byte = access_at(e, at->memory, ir_with_int(b, IR_ADD, first, i), IR_I8, part);
        if (byte) bits = with_byte(b, bits, i, byte);
    }
    return item ? NULL : ir_cast(b, IR_BITCAST, type, bits);
}

static unsigned shift_of(ir_type type) {
    return (unsigned)__builtin_ctz(ir_scalar_bytes(type));
}

// `first` and `index` count elements.
static ir_node *access_whole(evaluator *e, const byte_access *at, ir_node *first, ir_node *index, ir_type type,
                             ir_node *item) {
    require_below(e, index, ir_with_int(&e->b, IR_SHR, at->size, shift_of(type)), at);
    return access_at(e, at->memory, ir_binary(&e->b, IR_ADD, first, index), type, item);
}

static ir_node *open_quotient(ir_builder *b, ir_node *x, ir_type type) {
    ir_nodes operands = IR_LIST(x, ir_i32(b, shift_of(type)));
    ir_node *quotient = ir_emit(b, &(ir_node){.op = IR_SHR, .type = IR_I32, .flags = IR_ALIGNED, .args = operands});
    return ir_cast(b, IR_CONVERT, IR_I64, quotient);
}

static ir_node *access_either_way(evaluator *e, const byte_access *at, ir_type type, ir_node *item) {
    ir_builder *b = &e->b;
    ir_node *start = to_int(b, at->start, DEEPEST_TERM), *offset = to_int(b, at->offset, DEEPEST_TERM);
    ir_node *low = ir_with_int(b, IR_AND, ir_binary(b, IR_OR, start, offset), ir_scalar_bytes(type) - 1);
    ir_node *branch = ir_open(b, IR_IF, IR_LIST(ir_with_int(b, IR_EQ, low, 0)));
    branch->flags = IR_ALIGNED;
    ir_node *loaded = access_whole(e, at, open_quotient(b, start, type), open_quotient(b, offset, type), type, item);
    ir_yield(b, loaded ? IR_LIST(loaded) : IR_NONE);
    ir_else(b, branch);
    loaded = access_each_byte(e, at, type, item);
    ir_yield(b, loaded ? IR_LIST(loaded) : IR_NONE);
    ir_close(b, branch);
    return loaded ? branch->results.at[0] : NULL;
}

static ir_node *access_stored(evaluator *e, const byte_access *at, ir_type type, ir_node *item) {
    ir_builder *b = &e->b;
    const input *buffer = own_buffer(e, at->memory);
    ir_node *first = buffer ? exact_quotient(e, at->start, shift_of(type)) : NULL;
    ir_node *index = first ? index_at(e, at, buffer, shift_of(type)) : NULL;
    if (index) return access_whole(e, at, first, index, type, item);
    vec_each (o, &at->memory.candidates)
        if (!buffer && strcmp((*o)->type->name, "[B") != 0)
            refuse(e, "Use the array itself", "uses a segment over an array that is its own, or is gathered");
    ir_node *places = ir_with_int(b, IR_SUB, at->size, ir_scalar_bytes(type) - 1);
    require_below(e, at->offset, ir_with_int(b, IR_MAX, places, 0), at);
    return buffer && !is_huge(&buffer->binding) ? access_either_way(e, at, type, item)
                                                : access_each_byte(e, at, type, item);
}

value access_bytes(evaluator *e, const byte_access *at, char letter, ir_node *item) {
    ir_node *stored = item ? in_order(&e->b, to_stored(e, letter, item), at->is_swapped) : NULL;
    ir_node *loaded = access_stored(e, at, stored_type(letter), stored);
    return item ? (value){0} : primitive(from_stored(e, letter, in_order(&e->b, loaded, at->is_swapped)));
}

typedef struct {
    ir_rewriter r;
    evaluator *e;
} settler;

static ir_node *settled_quotient(settler *s, ir_node *offset, unsigned shift) {
    return divide(&(division){s->e, s->r.b, NULL}, ir_mapped(&s->r, offset), shift, DEEPEST_TERM);
}

static bool settle_access(ir_rewriter *r, ir_node *node) {
    settler *s = (settler *)r;
    if (!(node->flags & IR_ALIGNED)) return false;
    if (node->op == IR_SHR) {
        ir_node *index = settled_quotient(s, ir_arg(node, 0), (unsigned)ir_arg(node, 1)->imm);
        ir_map(r, node, index ? index : ir_binary(r->b, IR_SHR, ir_mapped(r, ir_arg(node, 0)), ir_arg(node, 1)));
        return true;
    }
    // The test is (offset & mask) == 0, unless the builder has made something else of it.
    const ir_node *test = ir_arg(node, 0),
                  *low = test->op == IR_EQ && ir_is_int(ir_arg(test, 1), 0) ? ir_arg(test, 0) : test;
    bool is_aligned = low != test && low->op == IR_AND && ir_arg(low, 1)->op == IR_CONST &&
                      settled_quotient(s, ir_arg(low, 0), 64U - (unsigned)__builtin_clzll(ir_arg(low, 1)->imm | 1));
    ir_map_list(r, node->results, ir_inline_region(r, node->regions[!is_aligned]));
    return true;
}

void settle_offsets(evaluator *e, ir_function *function) {
    bool has_any = false;
    vec_each (in, &e->facts->parameters) has_any |= (*in)->binding.widest_access > 1;
    if (has_any) ir_rewrite(function, &(settler){{.hook = settle_access}, .e = e}.r);
}
