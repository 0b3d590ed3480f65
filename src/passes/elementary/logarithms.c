// log(x) = e ln 2 + log(1 + f), where x = 2^e (1 + f) and 1 + f is within a factor of sqrt(2) of 1; and powers.
#include <math.h>

#include "ir/fold.h"
#include "passes/elementary/reals.h"

typedef struct {
    ir_node *e, *f;
} factors;

static factors factor_normal(const reals *m, ir_node *x) {
    ir_node *one = number(m, 1), *lowest = bits_of(m, number(m, M_SQRT1_2));
    ir_node *moved = plus(m, bits_of(m, x), minus(m, bits_of(m, one), lowest));
    // The exponent becomes a float by being put into the low bits of one.
    double shifter = ldexp(1, m->fraction_bits);
    ir_node *exponent = ir_with_int(m->b, IR_USHR, moved, m->fraction_bits);
    ir_node *shifted = from_bits(m, ir_binary(m->b, IR_OR, exponent, bits_of(m, number(m, shifter))));
    ir_node *e = minus(m, shifted, number(m, shifter + m->exponent_bias));
    return (factors){e, minus(m, from_bits(m, plus(m, fraction_field(m, moved), lowest)), one)};
}

// Where the logarithm is infinite or NaN, so is `e`, and `f` stays finite.
static factors factor(const reals *m, ir_node *x) {
    factors usual = factor_normal(m, x);
    ir_node *least = bits_of(m, smallest_normal(m)), *infinity = number(m, INFINITY);
    ir_node *span = minus(m, bits_of(m, infinity), least);
    ir_node *is_odd = ir_not(m->b, ir_binary(m->b, IR_ULT, minus(m, bits_of(m, x), least), span));
    ir_node *branch = begin_rare(m, is_odd);
    factors raised = factor_normal(m, times(m, x, number(m, 0x1p64)));
    ir_node *e = pick(m, less(m, number(m, 0), x), minus(m, raised.e, number(m, 64)), number(m, NAN));
    e = pick(m, equals(m, x, 0), negated(m, infinity), e);
    e = pick(m, equals(m, x, INFINITY), infinity, e);
    ir_nodes found = end_rare(m, branch, is_odd, IR_LIST(e, raised.f), IR_LIST(usual.e, usual.f));
    return (factors){found.at[0], found.at[1]};
}

static ir_node *natural_log(const reals *m, factors x, ir_node *small_terms) {
    ir_node *tail = fused(m, times(m, x.f, x.f), polynomial(m, LOG_SERIES, x.f), small_terms);
    return fused(m, x.e, part(m, LN_2, 0), plus(m, x.f, tail));
}

ir_node *formula_log(const reals *m, ir_node *x) {
    factors split = factor(m, x);
    return natural_log(m, split, times(m, split.e, part(m, LN_2, 1)));
}

ir_node *formula_log1p(const reals *m, ir_node *x) {
    ir_node *one = number(m, 1), *sum = plus(m, x, one);
    factors split = factor(m, sum);
    ir_node *lost = over(m, minus(m, x, minus(m, sum, one)), sum);
    lost = pick(m, less(m, lost, one), lost, number(m, 0)); // it is NaN for a sum of 0 or infinity
    return pick(m, equals(m, x, 0), x, natural_log(m, split, fused(m, split.e, part(m, LN_2, 1), lost)));
}

// log(1 + f) * scale + small_terms
static ir_node *scaled_log(const reals *m, ir_node *f, const split_constant scale, ir_node *small_terms) {
    ir_node *tail = times(m, times(m, f, f), polynomial(m, LOG_SERIES, f));
    ir_node *rest = fused(m, tail, part(m, scale, 0), fused(m, f, part(m, scale, 1), small_terms));
    return fused(m, f, part(m, scale, 0), rest);
}

ir_node *formula_log2(const reals *m, ir_node *x) {
    factors split = factor(m, x);
    return plus(m, split.e, scaled_log(m, split.f, LOG2_E, number(m, 0)));
}

ir_node *formula_log10(const reals *m, ir_node *x) {
    factors split = factor(m, x);
    ir_node *rest = scaled_log(m, split.f, LOG10_E, times(m, split.e, part(m, LOG10_2, 1)));
    return fused(m, split.e, part(m, LOG10_2, 0), rest);
}

// A first guess through the logarithm, and one step of Newton's method.
ir_node *formula_cbrt(const reals *m, ir_node *x) {
    ir_node *size = magnitude(m, x), *third = number(m, 1.0 / 3);
    ir_node *guess = formula_exp(m, times(m, formula_log(m, size), third));
    ir_node *excess = over(m, fused(m, guess, guess, negated(m, over(m, size, guess))), guess);
    ir_node *root = flipped_by(m, fused(m, excess, negated(m, third), guess), bits_of(m, x));
    return pick(m, ir_binary(m->b, IR_EQ, plus(m, x, x), x), x, root);
}

static pair pair_product(const reals *m, pair x, pair y) {
    pair product = exact_product(m, x.high, y.high);
    return (pair){product.high, fused(m, x.high, y.low, fused(m, x.low, y.high, product.low))};
}

static pair pair_sum(const reals *m, pair large, pair small) {
    pair sum = exact_sum(m, large.high, small.high);
    return (pair){sum.high, plus(m, sum.low, plus(m, large.low, small.low))};
}

// 2/3 + z P(z)
static pair atanh_series(const reals *m, pair z) {
    ir_node *high = part(m, TWO_THIRDS, 0), *low = part(m, TWO_THIRDS, 1);
    if (!m->is_double) return exact_sum(m, high, fused(m, z.high, polynomial(m, ATANH_SERIES, z.high), low));
    ir_node *first = number(m, ATANH_SERIES[1].terms[0]), *sum = fused(m, z.high, first, high);
    low = plus(m, fused(m, z.high, first, minus(m, high, sum)), fused(m, z.low, first, low));
    return exact_sum(m, sum, fused(m, times(m, z.high, z.high), polynomial_tail(m, ATANH_SERIES, z.high), low));
}

// A power multiplies the logarithm's error by up to 745, so this has a dozen bits more: log(1 + f) = 2 atanh(s).
static pair fine_log(const reals *m, ir_node *x) {
    factors split = factor(m, x);
    ir_node *f = split.f, *inverse = over(m, number(m, 1), plus(m, f, number(m, 2))), *ratio = times(m, f, inverse);
    pair s = {ratio, times(m, fused(m, negated(m, ratio), f, fused(m, ratio, number(m, -2), f)), inverse)};
    pair square = pair_product(m, s, s), cube = pair_product(m, square, s);
    pair tail = pair_product(m, cube, atanh_series(m, square));
    pair of_fraction = pair_sum(m, (pair){plus(m, s.high, s.high), plus(m, s.low, s.low)}, tail);
    pair of_exponent = exact_product(m, split.e, part(m, LN_2, 0));
    of_exponent.low = fused(m, split.e, part(m, LN_2, 1), of_exponent.low);
    return pair_sum(m, of_exponent, of_fraction);
}

static ir_node *is_whole(const reals *m, ir_node *x) {
    return ir_binary(m->b, IR_EQ, ir_unary(m->b, IR_FLOOR, x), x);
}

// The square root as pow has it, where -0 and -infinity count as positive.
static ir_node *power_root(const reals *m, ir_node *x) {
    return pick(m, equals(m, x, -INFINITY), number(m, INFINITY), magnitude(m, ir_unary(m->b, IR_SQRT, x)));
}

// x^3 (1 + 3 error), for a small relative error of x.
static ir_node *fine_cube(const reals *m, ir_node *x, ir_node *error) {
    pair square = exact_product(m, x, x);
    if (error) square.low = fused(m, times(m, error, number(m, 3)), square.high, square.low);
    return fused(m, square.high, x, times(m, square.low, x));
}

static ir_node *third_power(const reals *m, ir_node *x) {
    ir_node *plain = times(m, times(m, x, x), x);
    if (!m->is_double || ir_is_widened_float(x)) return plain; // a float's square is exact in a double
    return pick(m, less(m, magnitude(m, plain), number(m, INFINITY)), fine_cube(m, x, NULL), plain);
}

// The exponents that programs write out. Returns NULL for any other.
static ir_node *common_power(const reals *m, ir_node *x, const ir_node *y) {
    ir_node *one = number(m, 1);
    if (y == one) return x;
    if (y == number(m, 2)) return times(m, x, x);
    if (y == number(m, 3)) return third_power(m, x);
    if (y == number(m, -1)) return over(m, one, x);
    if (y == number(m, 0.5)) return power_root(m, x);
    if (m->is_double) return NULL; // the rest round more than once
    if (y == number(m, 1.5)) return times(m, power_root(m, x), magnitude(m, x));
    if (y == number(m, -0.5)) return over(m, one, power_root(m, x));
    if (y == number(m, -1.5)) return over(m, over(m, one, magnitude(m, x)), power_root(m, x));
    return NULL;
}

// The rest of the common exponents, for an x of moderate size. Returns NULL for any other.
static ir_node *fine_common_power(const reals *m, ir_node *x, const ir_node *y) {
    if (y != number(m, 1.5) && y != number(m, -0.5) && y != number(m, -1.5)) return NULL;
    ir_node *one = number(m, 1), *root = ir_unary(m->b, IR_SQRT, x);
    ir_node *half_residue = times(m, root_residue(m, x, root), number(m, 0.5));
    if (y == number(m, 1.5)) return fused(m, x, root, times(m, half_residue, root));
    ir_node *inverse = over(m, one, root), *error = fused(m, negated(m, inverse), root, one);
    error = fused(m, negated(m, half_residue), times(m, inverse, inverse), error);
    return y == number(m, -0.5) ? fused(m, inverse, error, inverse) : fine_cube(m, inverse, error);
}

// Infinities and NaNs fall out of exp(y log x) as Java wants them: pow(1, infinity) is NaN.
static ir_node *any_power(const reals *m, ir_node *x, ir_node *y) {
    pair logarithm = fine_log(m, magnitude(m, x)), product = exact_product(m, logarithm.high, y);
    ir_node *usual = fine_exp(m, (pair){product.high, fused(m, logarithm.low, y, product.low)});
    ir_node *is_negative = ir_with_int(m->b, IR_LT, bits_of(m, x), 0), *branch = begin_rare(m, is_negative);
    ir_node *of_whole = pick(m, is_whole(m, times(m, y, number(m, 0.5))), usual, negated(m, usual));
    ir_node *of_fraction = pick(m, ir_binary(m->b, IR_EQ, plus(m, x, x), x), usual, number(m, NAN));
    ir_node *of_negative = pick(m, is_whole(m, y), of_whole, of_fraction);
    ir_node *power = end_rare(m, branch, is_negative, IR_LIST(of_negative), IR_LIST(usual)).at[0];
    return pick(m, equals(m, y, 0), number(m, 1), power);
}

ir_node *formula_pow(const reals *m, ir_node *x, ir_node *y) {
    ir_node *common = common_power(m, x, y);
    if (common) return common;
    ir_node *usual = fine_common_power(m, x, y);
    if (!usual) return any_power(m, x, y);
    ir_node *size = magnitude(m, x);
    ir_node *is_extreme = ir_binary(m->b, IR_OR, less(m, size, number(m, 0x1p-300)), less(m, number(m, 0x1p300), size));
    if (y == number(m, 1.5)) { // zeros are common, as among distances
        ir_node *is_zero = equals(m, x, 0);
        usual = pick(m, is_zero, size, usual);
        is_extreme = ir_binary(m->b, IR_XOR, is_extreme, is_zero);
    }
    ir_node *branch = begin_rare(m, is_extreme);
    return end_rare(m, branch, is_extreme, IR_LIST(any_power(m, x, y)), IR_LIST(usual)).at[0];
}
