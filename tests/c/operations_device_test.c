// Every exact operation, at every type and several widths, against the builder's own evaluation.
#include <math.h>

#include "on_device.h"

enum { EDGES = 32, CASES = 3 * 64 * GROUP_SIZE };

// One operation of the kernel under test, which stores its results in a row of their own.
typedef struct {
    ir_op op;
    ir_type type;
    bool has_constant; // as its second argument
    uint64_t constant;
} row;

typedef struct {
    arena *memory;
    ir_type type;
    VEC(row) rows;
    char *inputs[3];
} trial;

static uint64_t edge_value(ir_type type, unsigned position) {
    static const double reals[EDGES] = {
        0.0,    -0.0,    1,       -1,      0.5,       -0.5,    1.5,       2.5,     INFINITY, -INFINITY,   NAN,
        0x1p31, -0x1p31, 0x1p63,  -0x1p63, 0x1p-149,  0x1p-24, 0x1p-1074, 0x1p127, 0x1p1023, 65504,       65520,
        -3.75,  1e-5,    0x1p-25, 300.7,   -40000.25, 0x1p23,  0x1p52,    1e10,    3,        2147483520.0};
    static const int64_t integers[EDGES] = {0,    1,   -1,     2,      -2,        3,         7,         -7,
                                            8,    16,  31,     32,     33,        63,        64,        127,
                                            -128, 255, 32767,  -32768, 0x7C00,    0x7E01,    5,         100,
                                            1023, 512, 0x3C00, 0x8001, INT32_MAX, INT32_MIN, INT64_MAX, INT64_MIN};
    return ir_is_float(type) ? ir_float_bits(type, reals[position]) : ir_normalise(type, (uint64_t)integers[position]);
}

static uint64_t element(const char *array, ir_type type, size_t position) {
    uint64_t bits = 0;
    memcpy(&bits, array + (position * ir_scalar_bytes(type)), ir_scalar_bytes(type));
    return ir_normalise(type, bits);
}

// Every pair of edge values, then random bits, and random numbers of a usual size.
static void fill_inputs(trial *t) {
    uint64_t random = 1;
    size_t bytes = ir_scalar_bytes(t->type);
    for (unsigned which = 0; which < 3; which++) {
        t->inputs[which] = arena_allocate(t->memory, CASES * bytes);
        for (unsigned i = 0; i < CASES; i++) {
            uint64_t bits = next_random(&random);
            int64_t modest = (int64_t)bits >> (40 + bits % 20);
            if (i % 2) bits = ir_is_float(t->type) ? ir_float_bits(t->type, (double)modest / 96) : (uint64_t)modest;
            if (i < EDGES * EDGES) bits = edge_value(t->type, (unsigned[]){i, i / EDGES, i * 7 / 3}[which] % EDGES);
            memcpy(t->inputs[which] + (i * bytes), &bits, bytes);
        }
    }
}

static void add_row(trial *t, ir_op op, ir_type type) {
    vec_push(t->memory, &t->rows, (row){.op = op, .type = type});
}

static void choose_conversions(trial *t, ir_type from) {
    for (ir_type to = IR_I8; to <= (ir_type)IR_F64; to++) {
        if (to == from) continue;
        add_row(t, IR_CONVERT, to);
        if (ir_scalar_bytes(to) == ir_scalar_bytes(from)) add_row(t, IR_BITCAST, to);
        if (ir_is_integer(from) && ir_is_integer(to) && to > from) add_row(t, IR_ZEXT, to);
    }
    if (from == IR_I16) add_row(t, IR_FROM_HALF, IR_F32);
    if (from == IR_F32) add_row(t, IR_TO_HALF, IR_I16);
}

static void choose_rows(trial *t) {
    ir_type scalar = ir_scalar(t->type);
    unsigned excluded = IR_OP_APPROXIMATES | (ir_is_float(scalar) ? IR_OP_INTEGERS : IR_OP_FLOATS);
    for (int op = 0; op < IR_OP_COUNT; op++) {
        unsigned traits = ir_ops[op].traits;
        if (traits & excluded || (op == IR_DP4A && scalar != IR_I32)) continue;
        if (traits & (IR_OP_SAME | IR_OP_COMPARES)) add_row(t, (ir_op)op, traits & IR_OP_SAME ? scalar : IR_BOOL);
    }
    // LLVM has other code for these when it knows the second argument.
    static const ir_op special[] = {IR_MIN, IR_MAX, IR_DIV};
    for (size_t i = 0; i < COUNT_OF(special); i++)
        for (unsigned edge = 0; edge < 8; edge += edge < 2 ? 1 : 5)
            vec_push(t->memory, &t->rows, (row){special[i], scalar, true, edge_value(scalar, edge)});
    choose_conversions(t, scalar);
}

static const char *spell_body(const trial *t) {
    text out = {.memory = t->memory};
    unsigned lanes = ir_lanes(t->type);
    const char *type = ir_type_name(t->memory, t->type);
    text_add(&out, "%%at: i32 = mul.no_wrap %%i, i32 %u\n", lanes);
    for (int i = 0; i < 3; i++) text_add(&out, "%%x%d: %s = load.read_only %%in%d, %%at\n", i, type, i);
    for (uint32_t i = 0; i < t->rows.count; i++) {
        row r = t->rows.at[i];
        text_add(&out, "%%r: %s = %s %%x0", ir_type_name(t->memory, ir_vector(r.type, lanes)), ir_ops[r.op].spelling);
        if (r.has_constant) text_add(&out, ", %s 0x%llx", type, (unsigned long long)r.constant);
        for (uint32_t j = 1; j < ir_ops[r.op].fewest_args && !r.has_constant; j++) text_add(&out, ", %%x%u", j);
        text_add(&out, "\n%%place: i32 = add.no_wrap %%at, i32 %u\nstore %%out, %%place, %%r\n",
                 i * CASES * 8 / ir_scalar_bytes(r.type));
    }
    return text_string(&out);
}

static bool is_nan(row r, uint64_t bits) {
    if (r.op == IR_TO_HALF) return (bits & 0x7FFF) > 0x7C00;
    return ir_is_float(r.type) && isnan(ir_float_value(r.type, bits));
}

static void check_row(const trial *t, row r, const char *results) {
    ir_type scalar = ir_scalar(t->type);
    for (size_t i = 0; i < CASES; i++) {
        uint64_t x[3], expected = 0, got = element(results, r.type, i);
        for (int j = 0; j < 3; j++) x[j] = element(t->inputs[j], scalar, i);
        if (r.has_constant) x[1] = r.constant;
        assert_true(ir_evaluate(r.op, r.type, scalar, x, &expected));
        if (got == expected || (is_nan(r, got) && is_nan(r, expected))) continue;
        fail_msg("%s = %s %s %lx, %lx, %lx gave %lx, not %lx", ir_type_name(t->memory, r.type), ir_ops[r.op].spelling,
                 ir_type_name(t->memory, t->type), x[0], x[1], x[2], got, expected);
    }
}

static void try_type(void *data) {
    trial *t = data;
    fill_inputs(t);
    choose_rows(t);
    size_t bytes = (size_t)CASES * ir_scalar_bytes(t->type), row_bytes = (size_t)CASES * 8;
    char *out = arena_allocate(t->memory, t->rows.count * row_bytes);
    test_value values[] = {{t->inputs[0], bytes, 0},
                           {t->inputs[1], bytes, 0},
                           {t->inputs[2], bytes, 0},
                           {out, t->rows.count * row_bytes, 0}};
    if (!run_body("%in0: ptr, %in1: ptr, %in2: ptr, %out: ptr", spell_body(t), CASES / ir_lanes(t->type), values))
        return;
    for (uint32_t i = 0; i < t->rows.count; i++) check_row(t, t->rows.at[i], out + (i * row_bytes));
}

static void try_lanes(unsigned lanes) {
    for (ir_type scalar = IR_I8; scalar <= (ir_type)IR_F64; scalar++) {
        trial t = {.memory = arena_create(&failure), .type = ir_vector(scalar, lanes)};
        assert_done(arena_try(t.memory, try_type, &t, &failure));
        arena_destroy(t.memory);
    }
}

static void scalars_follow_java(void **state) {
    (void)state;
    try_lanes(1);
}

static void vectors_follow_java(void **state) {
    (void)state;
    if (tested->target.runs_grids) skip();
    try_lanes(3);
    try_lanes(tested->target.vector_bytes / 4);
    try_lanes(tested->target.vector_bytes / 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(scalars_follow_java), cmocka_unit_test(vectors_follow_java)};
    return choose_device() ? cmocka_run_group_tests(tests, NULL, NULL) : SKIPPED;
}
