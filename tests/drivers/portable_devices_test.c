// Runs kernels written in IR on a real driver: portable_devices_test BACKEND [PART OF THE DEVICE'S NAME].
// Every test runs twice: with the device's own features, and as if it had none of the optional ones.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "devices/level_zero/level_zero.h"
#include "devices/opencl/opencl.h"
#include "devices/portable/portable_device.h"
#include "ir/fold.h"
#include "ir/text.h"
#include "ir/validate.h"

enum { GROUP = 8, MOST_BUFFERS = 4, PADDING = 64 };

static device *subject;
static error failure;

#define check(call)                                                                                                    \
    do {                                                                                                               \
        if (!(call)) fail_msg("%s", failure.message);                                                                  \
    } while (0)

typedef struct {
    void *at;
    size_t bytes;
} buffer;
#define BUFFER(array) {array, sizeof(array)}

typedef struct {
    arena *memory;
    const char *body;
    const ir_node *launch;
    ir_nodes captures;
    device_code code;
} compilation;

static void compile(void *data) {
    compilation *c = data;
    ir_function *function =
        ir_parse(c->memory, arena_format(c->memory,
                                         "function test(%%a: ptr, %%b: ptr, %%c: ptr, %%d: ptr) {\n"
                                         "launch_grid i32 1, i32 1, i32 1, i32 %d, i32 1, i32 1 "
                                         "(%%g: i32, %%gy: i32, %%gz: i32, %%l: i32, %%ly: i32, %%lz: i32) {\n"
                                         "%%first: i32 = mul %%g, i32 %d\n"
                                         "%%i: i32 = add %%first, %%l\n%s}\n}\n",
                                         GROUP, GROUP, c->body));
    ir_validate(function, "the test");
    c->launch = function->body->nodes.at[0];
    c->captures = ir_captures(c->memory, c->launch->regions[0]);
    c->code = subject->methods->generate(subject, c->memory, c->launch, CODE_LOADABLE);
}

// Runs `body` for each %i below `items`, on buffers %a to %d, which start part of the way into their allocations.
static void run(const char *body, uint32_t items, const buffer buffers[MOST_BUFFERS]) {
    const device_methods *methods = subject->methods;
    compilation c = {.memory = arena_create(&failure), .body = body};
    check(arena_try(c.memory, compile, &c, &failure));
    device_kernel *kernel = methods->load(subject, c.code, c.launch, &failure);
    device_queue *queue = kernel ? methods->create_queue(subject, &failure) : NULL;
    check(queue);
    device_pointer places[MOST_BUFFERS];
    device_argument arguments[MOST_BUFFERS];
    for (int i = 0; i < MOST_BUFFERS; i++) {
        places[i] = (device_pointer){methods->allocate(subject, buffers[i].bytes + PADDING, &failure), PADDING};
        check(places[i].memory && methods->upload(queue, places[i], buffers[i].at, buffers[i].bytes, false, &failure));
    }
    for (uint32_t i = 0; i < c.captures.count; i++) arguments[i].pointer = places[c.captures.at[i]->imm];
    device_launch launch = {
        .kernel = kernel, .arguments = arguments, .groups = {items / GROUP, 1, 1}, .group_size = {GROUP, 1, 1}};
    check(methods->launch(queue, &launch, &failure) && methods->finish(queue, &failure));
    for (int i = 0; i < MOST_BUFFERS; i++) {
        check(methods->download(queue, buffers[i].at, places[i], buffers[i].bytes, true, &failure));
        methods->release(subject, places[i].memory);
    }
    methods->destroy_queue(queue);
    methods->unload(subject, kernel);
    arena_destroy(c.memory);
}

// Every operation, on all pairs of awkward values, against the constant folder.

enum { EDGES = 24, PAIRS = EDGES * EDGES, MOST_CASES = 48 };

typedef struct {
    ir_op op;
    ir_type result;
} operation;

typedef struct {
    arena *memory;
    ir_type type;
    operation cases[MOST_CASES];
    uint32_t count;
    const char *body;
} survey;

static uint64_t edge(ir_type type, int position) {
    static const int64_t integers[EDGES] = {0,         1,         -1,        2,         -7,        31,
                                            32,        33,        63,        64,        127,       -128,
                                            255,       0x3FF,     0x7C00,    0x7C01,    0x7BFF,    -32768,
                                            INT32_MAX, INT32_MIN, INT64_MAX, INT64_MIN, 0x1000001, -0x12345678ABCDEF};
    static const double floats[EDGES] = {0,      -0.0,    1,       -1,      0.1,         2.5,       -3.5,      3,
                                         65504,  65520,   0x1p-25, 0x3p-25, 0x1.ffcp-15, 0x1.002p0, 0x1p31,    -0x1p31,
                                         0x1p63, -0x1p64, 1e-42,   3e38,    300.7,       INFINITY,  -INFINITY, NAN};
    return ir_is_float(type) ? ir_float_bits(type, floats[position]) : ir_normalise(type, (uint64_t)integers[position]);
}

static bool applies(ir_op op, ir_type type) {
    unsigned traits = ir_ops[op].traits;
    if (!(traits & (IR_OP_SAME | IR_OP_COMPARES)) || traits & IR_OP_APPROXIMATES) return false;
    if (op == IR_DP4A) return type == IR_I32;
    // The passes expand the remainder of floats.
    return ir_is_float(type) ? !(traits & IR_OP_INTEGERS) && op != IR_REM : !(traits & IR_OP_FLOATS);
}

static void list_cases(survey *s) {
    for (ir_op op = 0; op < IR_OP_COUNT; op++)
        if (applies(op, s->type))
            s->cases[s->count++] = (operation){op, ir_ops[op].traits & IR_OP_COMPARES ? IR_BOOL : s->type};
    for (ir_type to = IR_I8; to <= (subject->target.has_f64 ? IR_F64 : IR_F32); to++)
        if (to != s->type) s->cases[s->count++] = (operation){IR_CONVERT, to};
    if (s->type < IR_I64) s->cases[s->count++] = (operation){IR_ZEXT, IR_I64};
    if (s->type == IR_I16) s->cases[s->count++] = (operation){IR_FROM_HALF, IR_F32};
    if (s->type == IR_F32) s->cases[s->count++] = (operation){IR_TO_HALF, IR_I16};
}

// Each value has a word of its own, of which it uses the start.
static void write_cases(void *data) {
    static const char *const operands[] = {"%x", "%x, %y", "%x, %y, %x"};
    survey *s = data;
    text out = {.memory = s->memory};
    const char *type = ir_type_name(s->memory, s->type);
    text_add(&out, "%%at: i32 = mul %%i, i32 %u\n%%x: %s = load %%a, %%at\n%%y: %s = load %%b, %%at\n",
             8 / ir_scalar_bytes(s->type), type, type);
    for (uint32_t n = 0; n < s->count; n++) {
        const operation *each = &s->cases[n];
        ir_type stored = each->result == IR_BOOL ? IR_I32 : each->result;
        text_add(&out, "%%r%u: %s = %s %s\n", n, ir_type_name(s->memory, each->result), ir_ops[each->op].spelling,
                 operands[ir_ops[each->op].fewest_args - 1]);
        text_add(&out, "%%v%u: %s = convert %%r%u\n%%w%u: i32 = add %%i, i32 %u\n", n, ir_type_name(s->memory, stored),
                 n, n, n * PAIRS);
        text_add(&out, "%%p%u: i32 = mul %%w%u, i32 %u\nstore %%c, %%p%u, %%v%u\n", n, n, 8 / ir_scalar_bytes(stored),
                 n, n);
    }
    s->body = text_string(&out);
}

static bool agree(ir_type type, uint64_t x, uint64_t y) {
    return x == y || (ir_is_float(type) && isnan(ir_float_value(type, x)) && isnan(ir_float_value(type, y)));
}

static void check_operations(ir_type type) {
    static uint64_t xs[PAIRS], ys[PAIRS], results[MOST_CASES][PAIRS];
    survey s = {.memory = arena_create(&failure), .type = type};
    list_cases(&s);
    check(arena_try(s.memory, write_cases, &s, &failure));
    for (int i = 0; i < PAIRS; i++) {
        xs[i] = edge(type, i / EDGES);
        ys[i] = edge(type, i % EDGES);
    }
    memset(results, 0, sizeof results);
    run(s.body, PAIRS, (buffer[MOST_BUFFERS]){BUFFER(xs), BUFFER(ys), BUFFER(results)});
    for (uint32_t n = 0; n < s.count; n++) {
        for (int i = 0; i < PAIRS; i++) {
            const operation *each = &s.cases[n];
            uint64_t expected = 0, found = ir_normalise(each->result, results[n][i]);
            assert_true(ir_evaluate(each->op, each->result, type, (uint64_t[]){xs[i], ys[i], xs[i]}, &expected));
            if (!agree(each->result, expected, found))
                fail_msg("%s of %" PRIx64 ", %" PRIx64 " (type %d to %d) is %" PRIx64 ", not %" PRIx64,
                         ir_ops[each->op].spelling, xs[i], ys[i], type, each->result, found, expected);
        }
    }
    arena_destroy(s.memory);
}

static void operations_are_javas(void **state) {
    (void)state;
    for (ir_type type = IR_I8; type <= (subject->target.has_f64 ? IR_F64 : IR_F32); type++) check_operations(type);
}

static void products_are_not_fused(void **state) {
    (void)state;
    float a[GROUP] = {0x1.001p0F};
    run("%x: f32 = load %a, %i\n %p: f32 = mul %x, %x\n %s: f32 = add %p, f32 -1.00048828125\n store %a, %i, %s\n",
        GROUP, (buffer[MOST_BUFFERS]){BUFFER(a)});
    assert_true(a[0] == 0);
}

static void loops_swap_their_values_at_once(void **state) {
    (void)state;
    int32_t a[GROUP] = {0}, b[GROUP] = {0};
    run("%p: i32, %q: i32 = for[2] i32 0, %i, i32 0, i32 1 (%k: i32, %x: i32, %y: i32) {\n"
        "  %z: i32 = add %x, %y\n yield %z, %x\n }\n"
        "store %a, %i, %p\n"
        "%found: i32 = block ^out {\n"
        "  %n: i32, %m: i32 = loop i32 0, i32 100 (%u: i32, %v: i32) {\n"
        "    %hit: bool = eq %u, %i\n if %hit {\n break ^out %v\n }\n"
        "    %more: bool = lt %u, i32 4\n %u1: i32 = add %u, i32 1\n %v1: i32 = add %v, %u\n yield %more, %u1, %v1\n "
        "}\n"
        "  yield %n\n }\n"
        "store %b, %i, %found\n",
        GROUP, (buffer[MOST_BUFFERS]){BUFFER(a), BUFFER(b)});
    assert_memory_equal(a, ((int32_t[]){0, 1, 1, 2, 3, 5, 8, 13}), sizeof a);
    assert_memory_equal(b, ((int32_t[]){100, 100, 101, 103, 106, 5, 5, 5}), sizeof b);
}

static void pointers_cross_address_spaces(void **state) {
    (void)state;
    int32_t a[GROUP] = {10, 11, 12, 13, 14, 15, 16, 17}, b[GROUP] = {0}, c[GROUP] = {0};
    run("%own: ptr = private[32]\n %tile: ptr = shared[32]\n"
        "%mirror: i32 = sub i32 7, %l\n store %tile, %mirror, %l\n store %own, %l, i32 -1\n barrier\n"
        "%p: ptr, %q: ptr, %r: ptr = for i32 0, %i, %a, %tile, %own (%k: i32, %x: ptr, %y: ptr, %z: ptr) {\n"
        "  yield %y, %z, %x\n }\n"
        "%keep: bool = ne %i, i32 6\n %v: i32 = load %p, %l, %keep\n store %b, %i, %v, %keep\n"
        "%other: ptr = select %keep, %p, %b\n %same: bool = eq %other, %a\n %n: i32 = convert %same\n store %c, %i, "
        "%n\n",
        GROUP, (buffer[MOST_BUFFERS]){BUFFER(a), BUFFER(b), BUFFER(c)});
    assert_memory_equal(b, ((int32_t[]){10, 6, -1, 13, 3, -1, 0, 0}), sizeof b);
    assert_memory_equal(c, ((int32_t[]){1, 0, 0, 1, 0, 0, 0, 0}), sizeof c);
}

static void wide_accesses_keep_their_lanes(void **state) {
    (void)state;
    float a[4 * GROUP + 1], b[4 * GROUP];
    for (size_t i = 0; i < COUNT_OF(a); i++) a[i] = (float)i;
    run("%at: i32 = mul %i, i32 4\n %next: i32 = add %at, i32 3\n %odd: bool = ne %i, i32 1\n"
        "%v: f32x4 = load.aligned.read_only %a, %at\n %w: f32x2 = load.read_only %a, %next\n"
        "%x: f32 = extract %v, i32 2\n %y: f32 = extract %w, i32 1\n %p: f32x4 = pack %x, %y, %x, f32 -0.5\n"
        "%s: f32x4 = select %odd, %p, %v\n store.aligned %b, %at, %s\n",
        GROUP, (buffer[MOST_BUFFERS]){BUFFER(a), BUFFER(b)});
    assert_memory_equal(b, ((float[]){2, 4, 2, -0.5F, 4, 5, 6, 7, 10, 12, 10, -0.5F}), 12 * sizeof(float));
}

static void atomics_lose_no_update(void **state) {
    (void)state;
    enum { ITEMS = 64 * GROUP };
    int32_t a[] = {0, 1, -5};
    int64_t b[] = {0, INT64_MAX, 7};
    float c[] = {0, 0};
    run("%wide: i64 = convert %i\n %big: i64 = mul %wide, i64 4294967297\n %low: i64 = sub i64 5, %big\n"
        "%f: f32 = convert %i\n %few: bool = lt %i, i32 4\n"
        "%0: i32 = atomic[add] %a, i32 0, %i\n %1: i32 = atomic[mul] %a, i32 1, i32 3, %few\n"
        "%2: i32 = atomic[max] %a, i32 2, %i\n %3: i64 = atomic[add] %b, i32 0, %big\n"
        "%4: i64 = atomic[min] %b, i32 1, %low\n %5: i64 = compare_swap %b, i32 2, i64 7, i64 -9\n"
        "%6: f32 = atomic[add] %c, i32 0, %f\n %7: f32 = atomic[max] %c, i32 1, %f\n",
        ITEMS, (buffer[MOST_BUFFERS]){BUFFER(a), BUFFER(b), BUFFER(c)});
    const int32_t sum = ITEMS * (ITEMS - 1) / 2;
    assert_memory_equal(a, ((int32_t[]){sum, 81, ITEMS - 1}), sizeof a);
    assert_memory_equal(b, ((int64_t[]){sum * 4294967297, 5 - ((ITEMS - 1) * 4294967297), -9}), sizeof b);
    assert_memory_equal(c, ((float[]){(float)sum, ITEMS - 1}), sizeof c);
}

static void events_order_and_time_two_queues(void **state) {
    (void)state;
    const device_methods *methods = subject->methods;
    static uint8_t sent[1 << 20], received[sizeof sent];
    memset(sent, 7, sizeof sent);
    memset(received, 0, sizeof received);
    device_queue *first = methods->create_queue(subject, &failure), *second = methods->create_queue(subject, &failure);
    device_event *start = methods->create_event(subject, &failure), *end = methods->create_event(subject, &failure);
    device_pointer here = {methods->allocate(subject, 2 * sizeof sent, &failure), 0},
                   there = {here.memory, sizeof sent};
    uint64_t nanoseconds = UINT64_MAX;
    check(first && second && start && end && here.memory);
    for (int round = 0; round < 2; round++)
        check(methods->record(first, start, &failure) &&
              methods->upload(first, here, sent, sizeof sent, false, &failure) &&
              methods->copy(first, there, here, sizeof sent, &failure) && methods->record(first, end, &failure) &&
              methods->await(second, end, &failure) &&
              methods->download(second, received, there, sizeof sent, true, &failure) &&
              methods->elapsed(subject, start, end, &nanoseconds, &failure));
    assert_memory_equal(sent, received, sizeof sent);
    assert_int_not_equal(nanoseconds, UINT64_MAX);
    methods->destroy_queue(first);
    methods->destroy_queue(second);
    methods->destroy_event(subject, start);
    methods->destroy_event(subject, end);
    methods->release(subject, here.memory);
}

static void too_large_a_buffer_names_the_limit(void **state) {
    (void)state;
    assert_null(subject->methods->allocate(subject, subject->max_allocation_bytes + 1, &failure));
    assert_int_equal(failure.kind, ERROR_DEVICE_MEMORY);
    assert_non_null(strstr(failure.message, "maximum allocation"));
}

static void the_build_log_reaches_the_error(void **state) {
    (void)state;
    compilation c = {.memory = arena_create(&failure), .body = ""};
    check(arena_try(c.memory, compile, &c, &failure));
    static const char broken[] = "__kernel void task() { no_such_name = 1; }";
    bool takes_source = !((portable_device *)subject)->spirv_version;
    // A module that the driver is given must be valid, so SPIR-V fails only by lacking the kernel.
    ir_node renamed = *c.launch;
    renamed.text = "absent";
    assert_null(subject->methods->load(subject, takes_source ? (device_code){broken, strlen(broken)} : c.code, &renamed,
                                       &failure));
    assert_non_null(strstr(failure.message, takes_source ? "no_such_name" : "KERNEL_NAME"));
    arena_destroy(c.memory);
}

static device *find_device(const char *backend, const char *name) {
    static const device_backend *const backends[] = {&opencl_backend, &spirv_backend, &level_zero_backend};
    for (size_t i = 0; i < COUNT_OF(backends); i++) {
        device *found[16];
        uint32_t count =
            strcmp(backends[i]->name, backend) ? 0 : backends[i]->discover(found, COUNT_OF(found), &failure);
        for (uint32_t n = 0; n < count; n++)
            if (strstr(found[n]->name, name)) return found[n];
    }
    return NULL;
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(operations_are_javas),
        cmocka_unit_test(products_are_not_fused),
        cmocka_unit_test(loops_swap_their_values_at_once),
        cmocka_unit_test(pointers_cross_address_spaces),
        cmocka_unit_test(wide_accesses_keep_their_lanes),
        cmocka_unit_test(atomics_lose_no_update),
        cmocka_unit_test(events_order_and_time_two_queues),
        cmocka_unit_test(too_large_a_buffer_names_the_limit),
        cmocka_unit_test(the_build_log_reaches_the_error),
    };
    subject = count > 1 ? find_device(arguments[1], count > 2 ? arguments[2] : "") : NULL;
    if (!subject || !subject->methods->open(subject, &failure)) {
        (void)fprintf(stderr, "no such device: %s\n", failure.message);
        return 1;
    }
    printf("%s on %s (%s)\n", subject->backend, subject->name, subject->platform);
    int failed = cmocka_run_group_tests_name("as it is", tests, NULL, NULL);
    ((portable_device *)subject)->features = (portable_features){.has_f64 = subject->target.has_f64};
    if (!subject->methods->open(subject, &failure)) return 1;
    return failed + cmocka_run_group_tests_name("without optional features", tests, NULL, NULL);
}
