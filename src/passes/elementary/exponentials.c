// exp(x) = 2^n exp(r), where x = n ln 2 + r; and the functions made from it.
#include <math.h>

#include "passes/elementary/reals.h"

typedef struct {
    whole n;
    ir_node *head; // x less n times the first part of ln 2: exact
} reduction;

static reduction reduce(const reals *m, ir_node *x) {
    whole n = nearest_whole(m, x, M_LOG2E);
    return (reduction){n, fused(m, n.value, negated(m, part(m, LN_2, 0)), x)};
}

// Within this size of x, exp(x) and a half of it are normal numbers.
static ir_node *usual_limit(const reals *m) {
    return by_type(m, 86, 707);
}

// x * 2^n, where that is a normal number.
static ir_node *shifted(const reals *m, ir_node *x, ir_node *n_bits) {
    return from_bits(m, plus(m, bits_of(m, x), ir_with_int(m->b, IR_SHL, n_bits, m->fraction_bits)));
}

// p * 2^n, as the value of exp at `x`: it may be subnormal, zero or infinite. A NaN must be in both `x` and `p`.
static ir_node *scale(const reals *m, ir_node *p, whole n, ir_node *x) {
    ir_node *usual = shifted(m, p, n.bits), *size = magnitude(m, x);
    ir_node *is_extreme = ir_not(m->b, less(m, size, usual_limit(m))), *branch = begin_rare(m, is_extreme);
    ir_node *one = number(m, 1), *half_n = nearest_whole(m, n.value, 0.5).bits;
    ir_node *in_two_steps = times(m, times(m, p, shifted(m, one, half_n)), shifted(m, one, minus(m, n.bits, half_n)));
    ir_node *limit = pick(m, less(m, x, one), number(m, 0), number(m, INFINITY));
    ir_node *extreme = pick(m, less(m, by_type(m, 128, 1024), size), limit, in_two_steps);
    return end_rare(m, branch, is_extreme, IR_LIST(extreme), IR_LIST(usual)).at[0];
}

// exp(x) * factor, which is 1 or 1/2.
static ir_node *exp_times(const reals *m, ir_node *x, double factor) {
    reduction reduced = reduce(m, x);
    ir_node *second = negated(m, part(m, LN_2, 1)), *one = number(m, 1);
    ir_node *r = fused(m, reduced.n.value, second, reduced.head), *rest = polynomial(m, EXP_SERIES, r), *p;
    if (m->is_double) // this longer form is monotonic
        p = plus(m, plus(m, reduced.head, fused(m, times(m, r, r), rest, times(m, reduced.n.value, second))), one);
    else
        p = fused(m, fused(m, rest, r, one), r, one);
    return scale(m, factor == 1 ? p : times(m, p, number(m, factor)), reduced.n, x);
}

ir_node *formula_exp(const reals *m, ir_node *x) {
    return exp_times(m, x, 1);
}

// exp(r) - 1 - head, where r is the reduced argument plus `low`.
static ir_node *tail(const reals *m, reduction reduced, ir_node *low) {
    ir_node *rest = fused(m, reduced.n.value, negated(m, part(m, LN_2, 1)), low);
    pair r = exact_sum(m, reduced.head, rest);
    ir_node *square = times(m, r.high, r.high);
    if (!m->is_double) return fused(m, square, polynomial(m, FINE_EXP_SERIES, r.high), rest);
    // The square's term goes in last, unrounded.
    ir_node *small = fused(m, r.low, r.high, rest);
    small = fused(m, times(m, square, r.high), polynomial_tail(m, FINE_EXP_SERIES, r.high), small);
    return fused(m, times(m, r.high, number(m, 0.5)), r.high, small);
}

ir_node *fine_exp(const reals *m, pair x) {
    reduction reduced = reduce(m, x.high);
    pair start = exact_sum(m, number(m, 1), reduced.head);
    return scale(m, plus(m, start.high, plus(m, start.low, tail(m, reduced, x.low))), reduced.n, x.high);
}

// For x within the usual limit.
static ir_node *usual_expm1(const reals *m, ir_node *x) {
    reduction reduced = reduce(m, x);
    ir_node *one = number(m, 1), *power = shifted(m, one, reduced.n.bits);
    ir_node *start = minus(m, power, one), *high = fused(m, power, reduced.head, start);
    ir_node *rest = tail(m, reduced, number(m, 0));
    if (!m->is_double) return fused(m, power, rest, high);
    ir_node *lost =
        plus(m, fused(m, power, reduced.head, minus(m, start, high)), minus(m, minus(m, power, start), one));
    return plus(m, high, fused(m, power, rest, lost));
}

// `usual`, except beyond the usual limit, where exp(x) * factor is as good.
static ir_node *unless_large(const reals *m, ir_node *usual, ir_node *x, double factor) {
    ir_node *is_large = less(m, usual_limit(m), x), *branch = begin_rare(m, is_large);
    return end_rare(m, branch, is_large, IR_LIST(exp_times(m, x, factor)), IR_LIST(usual)).at[0];
}

ir_node *formula_expm1(const reals *m, ir_node *x) {
    ir_node *usual = usual_expm1(m, at_least(m, x, number(m, -50)));
    return unless_large(m, pick(m, equals(m, x, 0), x, usual), x, 1);
}

ir_node *formula_sinh(const reals *m, ir_node *x) {
    ir_node *size = magnitude(m, x), *t = usual_expm1(m, size);
    ir_node *usual = times(m, plus(m, t, over(m, t, plus(m, t, number(m, 1)))), number(m, 0.5));
    ir_node *magnitude = unless_large(m, usual, size, 0.5);
    return flipped_by(m, magnitude, bits_of(m, x));
}

ir_node *formula_cosh(const reals *m, ir_node *x) {
    ir_node *half = exp_times(m, magnitude(m, x), 0.5);
    return plus(m, half, over(m, number(m, 0.25), half));
}

ir_node *formula_tanh(const reals *m, ir_node *x) {
    ir_node *size = at_most(m, magnitude(m, x), number(m, 22)), *t = usual_expm1(m, plus(m, size, size));
    ir_node *two = number(m, 2), *half = number(m, 0.5);
    pair bottom = exact_sum(m, two, t);
    ir_node *ratio = over(m, t, bottom.high);
    if (m->is_double) { // the sum's rounding matters only for a small t; 1 / (t + 2) is (1 - ratio) / 2
        ir_node *lost = pick(m, less(m, t, two), bottom.low, number(m, 0));
        ratio = fused(m, times(m, ratio, lost), fused(m, ratio, half, negated(m, half)), ratio);
    }
    return flipped_by(m, ratio, bits_of(m, x));
}
