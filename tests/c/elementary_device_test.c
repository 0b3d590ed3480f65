// The elementary functions against the C library's long double ones. GYRE_TEST_ROUNDS=N multiplies the sample, and
// prints the largest errors: the figures of docs/arithmetic.md.
#include <float.h>
#include <math.h>

#include "on_device.h"

enum { CASES = 1 << 15 };

static long double java_pow(long double x, long double y) {
    return isnan(y) || (fabsl(x) == 1 && isinf(y)) ? NAN : powl(x, y);
}

typedef struct {
    const char *name;
    double most_ulps[2]; // for f32 and f64; the latter are those that java.lang.Math specifies
    long double (*unary)(long double);
    long double (*binary)(long double, long double);
    const char *constant; // for the second argument
} function;

#define UNARY(name, ...) {#name, {__VA_ARGS__}, name##l, NULL, NULL}
#define POWER(exponent, ...) {"pow", {__VA_ARGS__}, NULL, java_pow, #exponent}
static const function functions[] = {
    UNARY(sin, 2, 1),
    UNARY(cos, 2, 1),
    UNARY(tan, 2.5, 1),
    UNARY(asin, 2.5, 1),
    UNARY(acos, 2, 1),
    UNARY(atan, 2.5, 1),
    UNARY(sinh, 2.5, 2.5),
    UNARY(cosh, 2, 2.5),
    UNARY(tanh, 2.5, 2.5),
    UNARY(exp, 1.5, 1),
    UNARY(expm1, 2, 1),
    UNARY(log, 1.5, 1),
    UNARY(log1p, 1.5, 1),
    UNARY(log2, 1.5, 1.5), // TornadoMath's alone
    UNARY(log10, 1.5, 1),
    UNARY(cbrt, 1, 1),
    {"atan2", {2.5, 2}, NULL, atan2l, NULL},
    {"hypot", {1.5, 1}, NULL, hypotl, NULL},
    {"pow", {1, 1}, NULL, java_pow, NULL},
    {"rem", {0, 0}, NULL, fmodl, NULL},
    POWER(2, 0.51, 0.51),
    POWER(3, 1.5, 1),
    POWER(-1, 0.51, 0.51),
    POWER(0.5, 0.51, 0.51),
    POWER(1.5, 1.5, 1),
    POWER(-0.5, 1.5, 1),
    POWER(-1.5, 2.5, 1),
};

static double inputs[2][CASES], outputs[CASES];

static double uniform(uint64_t *random) {
    return (double)(int64_t)next_random(random) * 0x1p-63;
}

static double sample(ir_type type, uint64_t *random) {
    static const double edges[] = {0,
                                   1,
                                   2,
                                   3,
                                   0.5,
                                   INFINITY,
                                   NAN,
                                   DBL_MAX,
                                   FLT_MAX,
                                   DBL_MIN,
                                   FLT_MIN,
                                   0x1p-149,
                                   0x1p-1074,
                                   0x1p53,
                                   88.72,
                                   709.78,
                                   89.4,
                                   710.4,
                                   103.9,
                                   745.1,
                                   1e-20,
                                   0x1.6ac5b262ca1ffp+849,
                                   0x1.f37c8ap+95};
    uint64_t choice = next_random(random);
    double sign = choice >> 63 ? -1 : 1;
    switch (choice % 10) {
    case 0: return sign * edges[(choice >> 8) % COUNT_OF(edges)];
    case 1:
    case 2: return ir_float_value(type, next_random(random));
    case 3: return sign + ldexp(uniform(random), -(int)((choice >> 8) % 30));
    case 4: return rint(ldexp(uniform(random), (int)((choice >> 8) % (type == IR_F32 ? 22 : 47)))) * M_PI_2;
    case 5: return uniform(random) * (type == IR_F32 ? 110 : 760);
    case 6: return ldexp(uniform(random), (int)((choice >> 8) % 70) - 20);
    default: return uniform(random) * (double)(1 + ((choice >> 8) % 3));
    }
}

static double get(const double *array, ir_type type, size_t position) {
    uint64_t bits = 0;
    memcpy(&bits, (const char *)array + (position * ir_scalar_bytes(type)), ir_scalar_bytes(type));
    return ir_float_value(type, bits);
}

static void set(double *array, ir_type type, size_t position, double value) {
    uint64_t bits = ir_float_bits(type, value);
    memcpy((char *)array + (position * ir_scalar_bytes(type)), &bits, ir_scalar_bytes(type));
}

// NaNs, signs, and exact infinities and zeros must match.
static double ulps_between(ir_type type, double got, long double exact) {
    double nearest = type == IR_F32 ? (float)exact : (double)exact;
    if (isnan(got) || isnan(nearest)) return isnan(got) && isnan(nearest) ? 0 : INFINITY;
    if (!signbit(got) != !signbit(nearest)) return INFINITY;
    if (exact == 0 || isinf(exact) || isinf(got)) return got == nearest ? 0 : INFINITY;
    int exponent = ilogbl(exact), lowest = type == IR_F32 ? -126 : -1022;
    return (double)ldexpl(fabsl(got - exact), (type == IR_F32 ? 23 : 52) - (exponent < lowest ? lowest : exponent));
}

static test_kernel compile_call(const function *f, ir_type type, unsigned lanes) {
    char name[16], second[32] = "", body[512];
    (void)snprintf(name, sizeof name, lanes > 1 ? "f%ux%u" : "f%u", 8 * ir_scalar_bytes(type), lanes);
    if (f->binary) (void)snprintf(second, sizeof second, f->constant ? ", %s %s" : ", %%y", name, f->constant);
    (void)snprintf(body, sizeof body,
                   "%%at: i32 = mul %%i, i32 %u\n%%x: %s = load %%xs, %%at\n%%y: %s = load %%ys, %%at\n"
                   "%%r: %s = %s %%x%s\nstore %%out, %%at, %%r",
                   lanes, name, name, name, f->name, second);
    return compile_body("%xs: ptr, %ys: ptr, %out: ptr", body);
}

static bool evaluate(const test_kernel *k, unsigned lanes) {
    return run_kernel(k, CASES / lanes, (test_value[]){ARRAY(inputs[0]), ARRAY(inputs[1]), ARRAY(outputs)});
}

static void fill_inputs(const function *f, ir_type type, uint64_t *random) {
    for (size_t i = 0; i < CASES; i++) {
        double x = sample(type, random), y = f->constant ? strtod(f->constant, NULL) : sample(type, random);
        // Most pairs of numbers give a power of 0 or infinity, so aim some at the range between.
        if (f->binary == java_pow && !f->constant && i % 2)
            y = uniform(random) * (type == IR_F32 ? 104 : 746) / log(fabs(x));
        set(inputs[0], type, i, x);
        set(inputs[1], type, i, y);
    }
}

static double largest_error(const function *f, ir_type type, unsigned lanes, long rounds) {
    test_kernel k = compile_call(f, type, lanes);
    uint64_t random = lanes;
    double largest = 0;
    for (long round = 0; round < rounds; round++) {
        fill_inputs(f, type, &random);
        if (!evaluate(&k, lanes)) break;
        for (size_t i = 0; i < CASES; i++) {
            double x = get(inputs[0], type, i), y = get(inputs[1], type, i), got = get(outputs, type, i);
            double ulps = ulps_between(type, got, f->unary ? f->unary(x) : f->binary(x, y));
            if (ulps > f->most_ulps[type - IR_F32] && ulps > largest)
                print_error("%s(%a, %a) gave %a: %g ulp\n", f->name, x, y, got, ulps);
            largest = fmax(largest, ulps);
        }
    }
    discard(&k);
    return largest;
}

static unsigned lanes_for(ir_type type) {
    return tested->target.runs_grids ? 1 : tested->target.vector_bytes / ir_scalar_bytes(type);
}

static void errors_are_as_stated(void **state) {
    (void)state;
    const char *rounds = getenv("GYRE_TEST_ROUNDS");
    bool are_within = true;
    for (const function *f = functions; f < functions + COUNT_OF(functions); f++) {
        double ulps[2];
        for (ir_type type = IR_F32; type <= (ir_type)IR_F64; type++)
            ulps[type - IR_F32] = largest_error(f, type, lanes_for(type), rounds ? strtol(rounds, NULL, 10) : 1);
        if (rounds) print_message("%s %s: %.2f %.2f\n", f->name, f->constant ? f->constant : "", ulps[0], ulps[1]);
        are_within &= ulps[0] <= f->most_ulps[0] && ulps[1] <= f->most_ulps[1];
    }
    assert_true(are_within);
}

// How often the result goes one way and the true value the other, between neighbouring first arguments.
static long count_reversals(const function *f, long rounds) {
    enum { RUN = 16 };
    test_kernel k = compile_call(f, IR_F64, lanes_for(IR_F64));
    uint64_t random = 7;
    long reversals = 0;
    for (long round = 0; round < rounds; round++) {
        fill_inputs(f, IR_F64, &random);
        for (size_t i = 0; i < CASES; i++) {
            if (i % RUN == 0) continue;
            inputs[0][i] = nextafter(inputs[0][i - 1], INFINITY);
            inputs[1][i] = inputs[1][i - 1];
        }
        if (!evaluate(&k, lanes_for(IR_F64))) break;
        long double before = 0;
        for (size_t i = 0; i < CASES; i++) {
            long double exact = f->unary ? f->unary(inputs[0][i]) : f->binary(inputs[0][i], inputs[1][i]);
            reversals += i % RUN && (exact - before) * (outputs[i] - outputs[i - 1]) < 0;
            before = exact;
        }
    }
    discard(&k);
    return reversals;
}

static void doubles_are_semi_monotonic(void **state) {
    (void)state;
    const char *rounds = getenv("GYRE_TEST_ROUNDS");
    bool all_are = true;
    for (const function *f = functions; f < functions + COUNT_OF(functions); f++) {
        if (f->unary == sinhl || f->unary == coshl || f->unary == tanhl || f->unary == cbrtl || f->unary == log2l)
            continue; // Math does not ask it
        long reversals = count_reversals(f, rounds ? strtol(rounds, NULL, 10) : 1);
        if (reversals) print_error("%s %s: %ld reversals\n", f->name, f->constant ? f->constant : "", reversals);
        all_are &= !reversals;
    }
    assert_true(all_are);
}

static void a_lane_gives_what_a_scalar_does(void **state) {
    (void)state;
    if (tested->target.runs_grids) skip();
    static double of_scalars[CASES];
    uint64_t random = 0;
    for (const function *f = functions; f < functions + COUNT_OF(functions) && !f->constant; f++) {
        ir_type type = (f - functions) % 2 ? IR_F32 : IR_F64;
        fill_inputs(f, type, &random);
        for (unsigned lanes = 1; lanes <= 4; lanes += 3) {
            memcpy(of_scalars, outputs, sizeof outputs);
            test_kernel k = compile_call(f, type, lanes);
            evaluate(&k, lanes);
            discard(&k);
        }
        for (size_t i = 0; i < CASES; i++)
            assert_true(ulps_between(type, get(outputs, type, i), get(of_scalars, type, i)) == 0);
    }
}

// Whole powers that fit, with their logarithms and roots.
static void exact_answers_are_exact(void **state) {
    (void)state;
    static const function calls[] = {{"pow", {0}, NULL, java_pow, NULL}, UNARY(log10, 0), UNARY(cbrt, 0)};
    for (ir_type type = IR_F32; type <= (ir_type)IR_F64; type++) {
        for (size_t call = 0; call < COUNT_OF(calls); call++) {
            static double expected[CASES];
            size_t count = 0;
            for (int base = 2; base < 4000; base++) {
                double power = base;
                for (int exponent = 1; power < (type == IR_F32 ? 0x1p24 : 0x1p53); exponent++) {
                    set(inputs[0], type, count, call == 0 ? base : power);
                    set(inputs[1], type, count, exponent);
                    expected[count] = (double[]){power, exponent, base}[call];
                    count += (bool[]){true, base == 10, exponent == 3}[call];
                    power *= base;
                }
            }
            test_kernel k = compile_call(&calls[call], type, 1);
            if (!evaluate(&k, 1)) count = 0;
            for (size_t i = 0; i < count; i++)
                if (get(outputs, type, i) != expected[i]) fail_msg("%s missed %.17g", calls[call].name, expected[i]);
            discard(&k);
        }
    }
}

static long double divided(long double x, long double y) {
    return x / y;
}

static void quick_forms_are_near(void **state) {
    (void)state;
#define QUICK(name) {#name ".approximate", {0}, name##l, NULL, NULL}
    static const function calls[] = {QUICK(sin),
                                     QUICK(cos),
                                     QUICK(exp),
                                     QUICK(log),
                                     QUICK(log2),
                                     QUICK(sqrt),
                                     {"div.approximate", {0}, NULL, divided, NULL}};
    uint64_t random = 0;
    for (size_t i = 0; i < CASES; i++)
        for (int which = 0; which < 2; which++) set(inputs[which], IR_F32, i, 1.6 + (1.5 * uniform(&random)));
    for (const function *f = calls; f < calls + COUNT_OF(calls); f++) {
        test_kernel k = compile_call(f, IR_F32, lanes_for(IR_F32));
        bool has_run = evaluate(&k, lanes_for(IR_F32));
        for (size_t i = 0; i < CASES && has_run; i++) {
            double x = get(inputs[0], IR_F32, i), y = get(inputs[1], IR_F32, i);
            long double exact = f->unary ? f->unary(x) : f->binary(x, y);
            assert_true(fabsl(get(outputs, IR_F32, i) - exact) < 1e-6 * (1 + fabsl(exact)));
        }
        discard(&k);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(errors_are_as_stated), cmocka_unit_test(doubles_are_semi_monotonic),
        cmocka_unit_test(a_lane_gives_what_a_scalar_does), cmocka_unit_test(exact_answers_are_exact),
        cmocka_unit_test(quick_forms_are_near)};
    return choose_device() ? cmocka_run_group_tests(tests, NULL, NULL) : SKIPPED;
}
