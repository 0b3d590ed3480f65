// Interval arithmetic, refined by the branches and loops around a use. Every bound fits an i32 (or the interval is not
// valid), so the next step can be done in i64 without overflow.
#include "analysis/intervals.h"

#include "analysis/expansion.h"
#include "analysis/index_forms.h"
#include "analysis/loop_ends.h"
#include "ir/idioms.h"
#include "ir/queries.h"
#include "ir/simplify.h"

enum { DEEPEST_CONDITION = 6, DEEPEST_VALUE = 128, MOST_CLIPPING_FACTS = 8, DEEPEST_CEILING = 3 };

typedef struct {
    const ir_node *value;
    interval bounds;
} finding;

// What is known at some place: `x op y` holds, and all that holds further out.
struct interval_context {
    interval_context *outer;
    ir_op op; // IR_LT, IR_LE, IR_EQ, IR_NE, IR_ULT; or IR_CONST for "x is the bool `truth`"
    ir_node *x, *y;
    bool truth;
    VEC(finding) found;
    interval assumed; // with IR_ARG: x is taken to lie in this
};

static const interval unknown = {0};

static interval interval_of(interval_finder *f, interval_context *context, ir_node *value);

static interval_context *with_fact(interval_finder *f, interval_context fact) {
    return arena_copy(f->b->memory, &fact, sizeof fact);
}

static bool is_negation(const ir_node *condition) {
    return condition->op == IR_XOR && ir_is_int(ir_arg(condition, 1), 1);
}

// A comparison of integers, or its opposite, as a fact. Returns false for anything else.
static bool as_fact(const ir_node *condition, bool truth, interval_context *fact) {
    if (!ir_has_trait(condition, IR_OP_COMPARES) || !ir_is_integer(ir_arg(condition, 0)->type)) return false;
    static const ir_op opposite[IR_OP_COUNT] = {[IR_LT] = IR_LE, [IR_LE] = IR_LT, [IR_EQ] = IR_NE, [IR_NE] = IR_EQ};
    fact->op = truth ? condition->op : opposite[condition->op];
    fact->x = ir_arg(condition, !truth);
    fact->y = ir_arg(condition, truth);
    return fact->op != IR_CONST;
}

static interval_context *assuming(interval_finder *f, interval_context *context, ir_node *condition, bool truth,
                                  int depth) {
    if (is_negation(condition)) return assuming(f, context, ir_arg(condition, 0), !truth, depth);
    if (depth && condition->op == (truth ? IR_AND : IR_OR))
        ir_each_node (part, condition->args) context = assuming(f, context, part, truth, depth - 1);
    // If one arm of the branch yields the opposite constant, the other arm must have been taken.
    const ir_node *branch = depth && condition->op == IR_RESULT ? condition->owner : NULL;
    for (int arm = 0; branch && branch->op == IR_IF && arm < 2; arm++) {
        if (!ir_is_int(ir_arg(ir_terminator(branch->regions[!arm]), (uint32_t)condition->imm), !truth)) continue;
        context = assuming(f, context, ir_arg(branch, 0), !arm, depth - 1);
        context = assuming(f, context, ir_arg(ir_terminator(branch->regions[arm]), (uint32_t)condition->imm), truth,
                           depth - 1);
        break;
    }
    interval_context fact = {.outer = context};
    if (as_fact(condition, truth, &fact)) context = with_fact(f, fact);
    return with_fact(f, (interval_context){.outer = context, .op = IR_CONST, .x = condition, .truth = truth});
}

static interval_context *context_of(interval_finder *f, const ir_region *region) {
    ir_node *owner = region->owner;
    interval_context **known = (interval_context **)ir_table_get(&f->contexts, owner);
    if (!known) {
        known = arena_new(f->b->memory, interval_context *, 2);
        ir_table_set(f->b->memory, &f->contexts, owner, (void *)known);
        known[0] =
            region == f->kernel ? with_fact(f, (interval_context){.op = IR_YIELD}) : context_of(f, owner->region);
        ir_each_node (index, region->params)
            if (loop_below(index))
                known[0] = with_fact(
                    f, (interval_context){.outer = known[0], .op = IR_LT, .x = index, .y = loop_below(index)});
        for (int arm = 1; owner->op == IR_IF && arm >= 0; arm--)
            known[arm] = assuming(f, known[0], ir_arg(owner, 0), !arm, DEEPEST_CONDITION);
    }
    return known[region == owner->regions[1]];
}

static bool is_bounded(interval x) {
    return x.low && x.high;
}

static ir_node *pair(interval_finder *f, ir_op op, ir_node *x, ir_node *y) {
    return x && y ? ir_binary(f->b, op, x, y) : NULL;
}

// Like `pair`, but a NULL bound gives way to the other.
static ir_node *tighter(interval_finder *f, ir_op op, ir_node *x, ir_node *y) {
    return x && y ? ir_binary(f->b, op, x, y) : x ? x : y;
}

static ir_node *plus(interval_finder *f, ir_node *x, int64_t amount) {
    return x ? ir_with_int(f->b, IR_ADD, x, amount) : NULL;
}

static interval resting_on(interval_finder *f, ir_node *low, ir_node *high, interval x, interval y) {
    if (!low && !high) return unknown;
    return (interval){low, high, both(f->b, x.valid, y.valid), x.is_from_data || y.is_from_data};
}

static interval provided(interval_finder *f, interval x, ir_node *condition) {
    x.valid = both(f->b, x.valid, condition);
    return condition && !(x.valid && ir_is_int(x.valid, 0)) ? x : unknown;
}

static interval fitting(interval_finder *f, interval x) {
    if (!is_bounded(x)) return unknown;
    return provided(f, x,
                    both(f->b, ir_binary(f->b, IR_LE, ir_i64(f->b, INT32_MIN), x.low),
                         ir_with_int(f->b, IR_LE, x.high, INT32_MAX)));
}

static ir_node *at_least(interval_finder *f, interval x, int64_t least) {
    return pair(f, IR_LE, ir_i64(f->b, least), x.low);
}

static interval constants(interval_finder *f, int64_t low, int64_t high) {
    return (interval){ir_i64(f->b, low), ir_i64(f->b, high), NULL, true};
}

static interval either(interval_finder *f, interval x, interval y) {
    return resting_on(f, pair(f, IR_MIN, x.low, y.low), pair(f, IR_MAX, x.high, y.high), x, y);
}

// For operations that are monotonic in each argument.
static interval corners(interval_finder *f, ir_op op, interval x, interval y) {
    if (!is_bounded(x) || !is_bounded(y)) return unknown;
    ir_node *low = NULL, *high = NULL;
    for (int i = 0; i < 4; i++) {
        ir_node *corner = ir_binary(f->b, op, i & 1 ? x.high : x.low, i & 2 ? y.high : y.low);
        low = tighter(f, IR_MIN, low, corner);
        high = tighter(f, IR_MAX, high, corner);
    }
    return resting_on(f, low, high, x, y);
}

static interval sum_of(interval_finder *f, interval x, interval y) {
    return fitting(f, resting_on(f, pair(f, IR_ADD, x.low, y.low), pair(f, IR_ADD, x.high, y.high), x, y));
}

static interval product(interval_finder *f, interval x, interval y) {
    // A proof inside a kernel must be cheap, so it requires a factor such as a row's length not to be negative.
    if (f->entered && is_bounded(x) && y.low && y.low == y.high && y.low->op != IR_CONST && x.low != x.high)
        return provided(f,
                        fitting(f, resting_on(f, pair(f, IR_MUL, x.low, y.low), pair(f, IR_MUL, x.high, y.low), x, y)),
                        at_least(f, y, 0));
    if (!is_bounded(x) || !y.low || y.low != y.high || y.low->op != IR_CONST)
        return fitting(f, corners(f, IR_MUL, x, y));
    bool flips = (int64_t)y.low->imm < 0;
    return fitting(f, resting_on(f, pair(f, IR_MUL, flips ? x.high : x.low, y.low),
                                 pair(f, IR_MUL, flips ? x.low : x.high, y.low), x, y));
}

// An empty loop's index has low > high, which proves any check. So where it can, this avoids sorting the two bounds.
static interval quotient_of(interval_finder *f, interval x, interval y) {
    interval bounds = is_bounded(x) && y.low == y.high
                          ? resting_on(f, pair(f, IR_DIV, x.low, y.low), pair(f, IR_DIV, x.high, y.low), x, y)
                          : corners(f, IR_DIV, x, y);
    return provided(f, bounds, at_least(f, y, 1));
}

// The remainder keeps its operands' common power of two. So for j a multiple of 4, `j % 32 + 3` is below 32.
static interval remainder_of(interval_finder *f, const ir_node *node, interval x, interval y) {
    if (!is_bounded(y)) return unknown;
    int64_t of_x = ir_known_factor(ir_arg(node, 0)), of_y = ir_known_factor(ir_arg(node, 1));
    ir_node *largest = plus(f, y.high, -(of_x < of_y ? of_x : of_y));
    if (!x.low) return unknown;
    ir_node *low = pair(f, IR_MAX, ir_with_int(f->b, IR_MIN, x.low, 0), ir_with_int(f->b, IR_MUL, largest, -1));
    return provided(f, resting_on(f, low, tighter(f, IR_MIN, largest, pair(f, IR_MAX, x.high, ir_i64(f->b, 0))), x, y),
                    at_least(f, y, 1));
}

static interval masked(interval_finder *f, const ir_node *node, interval x, interval y) {
    const ir_node *right = ir_arg(node, 1);
    if (right->op == IR_CONST && (int64_t)right->imm < 0) // rounding down
        return fitting(f, resting_on(f, plus(f, x.low, (int64_t)right->imm + 1), x.high, x, x));
    if (!is_bounded(y)) return unknown;
    ir_node *largest = ir_with_int(f->b, IR_AND, y.high, -ir_known_factor(ir_arg(node, 0)));
    interval bounds = resting_on(f, ir_i64(f->b, 0), largest, y, y);
    bounds.is_from_data |= !is_bounded(x) && right->op == IR_CONST;
    return provided(f, bounds, at_least(f, y, 0));
}

// Above the smaller operand's highest bit, the bits are the larger one's.
static interval of_or(interval_finder *f, interval x, interval y) {
    if (!is_bounded(x) || !is_bounded(y)) return unknown;
    ir_node *smaller = ir_with_int(f->b, IR_MAX, pair(f, IR_MIN, x.high, y.high), 1);
    ir_node *low_bits = pair(f, IR_USHR, ir_i64(f->b, -1), ir_unary(f->b, IR_CLZ, smaller));
    interval bounds = resting_on(f, ir_i64(f->b, 0), pair(f, IR_OR, pair(f, IR_MAX, x.high, y.high), low_bits), x, y);
    bounds.is_from_data |= bounds.high->op != IR_CONST;
    return provided(f, bounds, pair(f, IR_AND, at_least(f, x, 0), at_least(f, y, 0)));
}

static interval shifted_right(interval_finder *f, const ir_node *node, interval x) {
    const ir_node *count = ir_arg(node, 1);
    if (count->op != IR_CONST)
        return x.high ? provided(f, resting_on(f, ir_i64(f->b, 0), x.high, x, x), at_least(f, x, 0)) : unknown;
    ir_node *places = ir_i64(f->b, (int64_t)count->imm & (node->type == IR_I64 ? 63 : 31));
    interval bounds = resting_on(f, pair(f, IR_SHR, x.low, places), pair(f, IR_SHR, x.high, places), x, x);
    if (node->op == IR_SHR) return bounds;
    if (is_bounded(x)) return provided(f, bounds, at_least(f, x, 0));
    return node->type == IR_I32 && places->imm ? constants(f, 0, UINT32_MAX >> places->imm) : unknown;
}

static interval of_arithmetic(interval_finder *f, const ir_node *node, interval x, interval y) {
    switch (node->op) {
    case IR_ADD: return sum_of(f, x, y);
    case IR_SUB: return fitting(f, resting_on(f, pair(f, IR_SUB, x.low, y.high), pair(f, IR_SUB, x.high, y.low), x, y));
    case IR_MUL: return product(f, x, y);
    case IR_DIV: return quotient_of(f, x, y);
    case IR_UDIV: return provided(f, quotient_of(f, x, y), at_least(f, x, 0));
    case IR_REM: return remainder_of(f, node, x, y);
    case IR_UREM: return provided(f, remainder_of(f, node, x, y), at_least(f, x, 0));
    case IR_MIN: return resting_on(f, pair(f, IR_MIN, x.low, y.low), tighter(f, IR_MIN, x.high, y.high), x, y);
    case IR_MAX: return resting_on(f, tighter(f, IR_MAX, x.low, y.low), pair(f, IR_MAX, x.high, y.high), x, y);
    case IR_AND: return masked(f, node, x, y);
    case IR_OR:
    case IR_XOR: return of_or(f, x, y);
    case IR_SHR:
    case IR_USHR: return shifted_right(f, node, x);
    default: return unknown;
    }
}

static interval of_conversion(interval_finder *f, interval_context *context, const ir_node *node) {
    ir_node *source = ir_arg(node, 0);
    if (source->type == IR_BOOL) return constants(f, 0, 1);
    if (node->op == IR_ZEXT)
        return source->type <= IR_I16 ? constants(f, 0, source->type == IR_I8 ? UINT8_MAX : UINT16_MAX) : unknown;
    if (source->op == IR_LOAD && source->type <= IR_I16 && f->of_load && ir_is_inside(source, f->kernel))
        return f->of_load(f, source);
    if (source->type != IR_I32 && source->type != IR_I64) return unknown;
    interval x = interval_of(f, context, source);
    return is_bounded(x) || source->type == IR_I32 ? x : unknown;
}

static const interval_context *known_truth(const interval_context *context, const ir_node *condition) {
    while (context && !(context->op == IR_CONST && context->x == condition)) context = context->outer;
    return context;
}

static interval of_choice(interval_finder *f, interval_context *context, ir_node *condition, ir_node *then,
                          ir_node *otherwise) {
    const interval_context *known = known_truth(context, condition);
    if (known) return interval_of(f, context, known->truth ? then : otherwise);
    interval first = interval_of(f, assuming(f, context, condition, true, DEEPEST_CONDITION), then);
    if (!first.low && !first.high) return unknown;
    return either(f, first, interval_of(f, assuming(f, context, condition, false, DEEPEST_CONDITION), otherwise));
}

static interval_context *supposing(interval_finder *f, interval_context *context, ir_node *value, interval bounds) {
    return with_fact(f, (interval_context){.outer = context, .op = IR_ARG, .x = value, .assumed = bounds});
}

// A value that a `for` steps by a bounded amount each trip.
static interval of_stepped(interval_finder *f, ir_node *param, interval start) {
    const ir_node *loop = param->region->owner, *next = ir_arg(ir_terminator(param->region), (uint32_t)param->imm - 1);
    if (next->op != IR_ADD || !ir_list_has(next->args, param)) return unknown;
    interval_context *inside = supposing(f, context_of(f, param->region), param, unknown);
    interval step = interval_of(f, inside, ir_arg(next, ir_arg(next, 0) == param));
    interval from = interval_of(f, inside, ir_arg(loop, 0)), below = interval_of(f, inside, ir_arg(loop, 1));
    ir_node *last_trip = plus(f, pair(f, IR_SUB, below.high, from.low), -1);
    if (!last_trip) return unknown;
    interval trip = fitting(f, resting_on(f, ir_i64(f->b, 0), last_trip, from, below));
    return of_arithmetic(f, next, start, product(f, trip, step));
}

// Guesses that a value only grows, or only shrinks, and checks the guess by induction.
static interval of_carried(interval_finder *f, ir_node *param, interval start) {
    const ir_node *end = ir_terminator(param->region);
    interval_context *again = assuming(f, context_of(f, param->region), ir_arg(end, 0), true, DEEPEST_CONDITION);
    for (int shrinks = 0; shrinks < 2; shrinks++) {
        interval guess = resting_on(f, shrinks ? NULL : start.low, shrinks ? start.high : NULL, start, start);
        if (!guess.low && !guess.high) continue;
        interval next = interval_of(f, supposing(f, again, param, guess), ir_arg(end, (uint32_t)param->imm + 1));
        ir_node *holds = shrinks ? pair(f, IR_LE, next.high, guess.high) : pair(f, IR_LE, guess.low, next.low);
        if (!is_bounded(next) || !holds || ir_is_int(holds, 0)) continue;
        return provided(f, either(f, start, next), holds);
    }
    return unknown;
}

static interval of_region_param(interval_finder *f, interval_context *context, ir_node *param) {
    const ir_node *owner = param->region->owner;
    uint32_t position = (uint32_t)param->imm;
    // What is known of this trip of an outer loop says nothing of the trips before it.
    bool is_carried = owner->op == IR_LOOP || (owner->op == IR_FOR && position);
    if (is_carried && f->entered && ir_encloses(param->region, f->entered->region)) return unknown;
    if (owner->op == IR_LOOP) {
        // Two values may each follow from the other, as the ends of a binary search do.
        if (ir_table_get(&f->guessed, param)) return unknown;
        ir_table_set(f->b->memory, &f->guessed, param, param);
        interval bounds = of_carried(f, param, interval_of(f, context, ir_arg(owner, position)));
        ir_table_set(f->b->memory, &f->guessed, param, NULL);
        return bounds;
    }
    if (owner->op == IR_FOR && position)
        return of_stepped(f, param, interval_of(f, context, ir_arg(owner, position + 1)));
    if (owner->op == IR_LAUNCH_RANGE) {
        interval units = interval_of(f, context, ir_arg(owner, 0));
        return resting_on(f, ir_i64(f->b, position), plus(f, units.high, (int64_t)position - 1), units, units);
    }
    bool is_loop_index = owner->op != IR_GROUPS;
    interval from = is_loop_index && loop_from(param) ? interval_of(f, context, loop_from(param))
                                                      : (interval){.low = ir_i64(f->b, 0)};
    interval below = interval_of(f, context, is_loop_index ? loop_below(param) : ir_arg(owner, position % 6));
    if (owner->op == IR_GROUPS && position >= 6)
        below = product(f, below, interval_of(f, context, ir_arg(owner, position - 3)));
    // A loop over a remainder is often empty. Its start is then past its end, so it is clamped.
    if (owner->op == IR_FOR && from.low && below.high && from.low->op != IR_CONST &&
        !ir_is_inside(loop_from(param), f->kernel))
        from.low = pair(f, IR_MIN, from.low, pair(f, IR_MAX, plus(f, below.high, -1), ir_i64(f->b, 0)));
    return resting_on(f, from.low, plus(f, below.high, -1), from, below);
}

static bool is_stated(const interval_context *context, ir_op op, const ir_node *x, const ir_node *y) {
    while (context && !(context->op == op && context->x == x && context->y == y)) context = context->outer;
    return context != NULL;
}

static interval of_loop_index(interval_finder *f, interval_context *context, loop_ends ends) {
    interval from = interval_of(f, context, ends.start), below = interval_of(f, context, ends.end);
    interval index = fitting(f, resting_on(f, from.low, plus(f, below.high, -ends.is_strict), from, below));
    if (!is_bounded(index)) return unknown;
    // The last index of `j = 4 * id; j < n; j += 256` is a multiple of 4, and a whole number of steps from a start.
    int64_t unit = ir_known_factor(ends.start), of_step = ends.step & -ends.step;
    if (ends.step > 1 && from.high) {
        ir_node *steps = ir_with_int(f->b, IR_DIV, ir_binary(f->b, IR_SUB, index.high, index.low), ends.step);
        ir_node *stepped = ir_binary(f->b, IR_ADD, from.high, ir_with_int(f->b, IR_MUL, steps, ends.step));
        ir_node *rounded = ir_with_int(f->b, IR_AND, index.high, -(unit < of_step ? unit : of_step));
        index.high = ir_binary(f->b, IR_MIN, stepped, rounded);
    }
    // Otherwise `trip * step` could wrap, although the index itself does not.
    return provided(f, index, ir_with_int(f->b, IR_LE, ir_binary(f->b, IR_SUB, index.high, index.low), INT32_MAX));
}

static bool tests_zero(const ir_node *test, ir_op op) {
    return test->op == op && ir_is_int(ir_arg(test, 1), 0);
}

// The divisor of Math.floorMod, which is `(r ^ n) < 0 && r != 0 ? r + n : r` for r = x % n; newer JDKs test `x ^ n`.
// The two tests may also be two selects. NULL for any other value.
static ir_node *floor_mod_divisor(const ir_node *value) {
    if (value->op != IR_SELECT) return NULL;
    const ir_node *differs = ir_arg(value, 0), *sum = ir_arg(value, 1), *rest = ir_arg(value, 2), *is_left = differs;
    if (differs->op == IR_AND) {
        uint32_t first = ir_arg(differs, 0)->op != IR_LT;
        is_left = ir_arg(differs, !first);
        differs = ir_arg(differs, first);
    } else if (sum->op == IR_SELECT && ir_arg(sum, 2) == rest) {
        is_left = ir_arg(sum, 0);
        sum = ir_arg(sum, 1);
    }
    bool is_remainder = rest->op == IR_REM || (rest->op == IR_UREM && (rest->flags & IR_SAFE));
    if (!is_remainder || !tests_zero(differs, IR_LT) || !tests_zero(is_left, IR_NE) || ir_arg(is_left, 0) != rest)
        return NULL;
    const ir_node *signs = ir_arg(differs, 0);
    ir_node *divisor = ir_arg(rest, 1);
    bool tests_signs = signs->op == IR_XOR && ir_list_has(signs->args, divisor) && ir_arg(rest, 0) != divisor &&
                       (ir_list_has(signs->args, rest) || ir_list_has(signs->args, ir_arg(rest, 0)));
    bool adds = sum->op == IR_ADD && ir_list_has(sum->args, rest) && ir_list_has(sum->args, divisor);
    return tests_signs && adds ? divisor : NULL;
}

static interval of_floor_mod(interval_finder *f, interval_context *context, ir_node *divisor) {
    interval y = interval_of(f, context, divisor);
    return is_bounded(y) ? provided(f, resting_on(f, ir_i64(f->b, 0), plus(f, y.high, -1), y, y), at_least(f, y, 1))
                         : unknown;
}

static interval exactly(interval_finder *f, int64_t value) {
    return (interval){.low = ir_i64(f->b, value), .high = ir_i64(f->b, value)};
}

// The bounds of a sum of terms. Unknown unless at least `fewest` of the kernel's terms have cancelled.
static interval of_cancelled_form(interval_finder *f, interval_context *context, index_form form, uint32_t fewest) {
    enum { LARGEST_FACTOR = 1 << 16 };
    uint32_t cancelled = 0;
    vec_each (term, &form.terms) cancelled += !term->factor && ir_is_inside(term->value, f->kernel);
    if (cancelled < fewest || form.offset != (int32_t)form.offset) return unknown;
    interval total = exactly(f, form.offset);
    vec_each (term, &form.terms) {
        int64_t factor = (int64_t)term->factor;
        if (factor < -LARGEST_FACTOR || factor > LARGEST_FACTOR) return unknown;
        if (!factor) continue;
        interval part = product(f, interval_of(f, context, term->value), exactly(f, factor));
        total = sum_of(f, total, part);
    }
    return total.is_from_data ? unknown : total;
}

static bool is_sum_in_kernel(const interval_finder *f, const ir_node *value) {
    return value && value->type == IR_I32 && (value->op == IR_ADD || value->op == IR_SUB) &&
           ir_is_inside(value, f->kernel);
}

// A branch that keeps part of a sum in range, however the sum is bracketed: `row + y + d`, under `y + d < h`.
static interval clipped_by_facts(interval_finder *f, interval_context *context, ir_node *value, interval sum) {
    int left = MOST_CLIPPING_FACTS;
    for (const interval_context *fact = context; fact && left > 0 && is_bounded(sum); fact = fact->outer) {
        ir_each_node (part, fact->y ? IR_LIST(fact->x, fact->y) : IR_NONE) {
            if (!is_sum_in_kernel(f, part) || part == value) continue;
            left--;
            interval rest = of_cancelled_form(f, context, summands_of(f->b->memory, value, -1, part), 2);
            interval own = is_bounded(rest) ? interval_of(f, context, part) : unknown;
            if (!is_bounded(own) || own.is_from_data) continue;
            interval other = sum_of(f, rest, own);
            if (!is_bounded(other)) continue;
            sum = resting_on(f, pair(f, IR_MAX, sum.low, other.low), pair(f, IR_MIN, sum.high, other.high), sum, other);
        }
    }
    return sum;
}

// A loop whose bounds keep `rest + sign * index` in range: `x + d` for d from max(0, 1 - x), or `i - k` for k up to
// min(i, n).
static interval clipped_by_loop(interval_finder *f, interval_context *context, ir_node *rest, int sign,
                                const ir_node *index, interval sum) {
    for (int is_end = 0; is_end < 2 && is_bounded(sum) && loop_below(index); is_end++) {
        ir_node *bound = is_end ? loop_below(index) : loop_from(index);
        if (!bound || !ir_is_inside(bound, f->kernel)) continue;
        bool is_inclusive =
            is_end && bound->op == IR_ADD && ir_is_int(ir_arg(bound, 1), 1) && ir_arg(bound, 0)->op == IR_MIN;
        if (is_inclusive) bound = ir_arg(bound, 0);
        int gap = is_end && !is_inclusive;
        ir_nodes candidates = bound->op == (is_end ? IR_MIN : IR_MAX) ? bound->args : IR_LIST(bound);
        ir_each_node (candidate, candidates) {
            interval edge = of_cancelled_form(f, context, summands_of(f->b->memory, rest, sign, candidate), 1);
            if (!is_bounded(edge)) continue;
            interval loose = interval_of(f, context, rest);
            loose = sum_of(f, loose, product(f, interval_of(f, context, candidate), exactly(f, sign)));
            if (!is_bounded(loose)) continue;
            edge = resting_on(f, edge.low, edge.high, edge, loose); // the form is exact only if that does not wrap
            bool is_ceiling = is_end == (sign > 0);
            sum = resting_on(f, is_ceiling ? sum.low : pair(f, IR_MAX, sum.low, plus(f, edge.low, gap)),
                             is_ceiling ? pair(f, IR_MIN, sum.high, plus(f, edge.high, -gap)) : sum.high, sum, edge);
        }
    }
    return sum;
}

// Narrows the bounds of a difference by `x - y`, where x is no less than the minuend, and has terms that cancel y's:
// `t - first`, for t up to min(first + 15, n).
static interval clipped_by_ceiling(interval_finder *f, interval_context *context, ir_node *x, ir_node *y, int below,
                                   int depth, interval bounds) {
    interval edge = of_cancelled_form(f, context, summands_of(f->b->memory, x, -1, y), 1);
    if (is_bounded(edge)) {
        interval loose = interval_of(f, context, x), subtracted = interval_of(f, context, y);
        loose = fitting(f, corners(f, IR_SUB, loose, subtracted));
        edge = resting_on(f, edge.low, edge.high, edge, loose); // the form is exact only if that does not wrap
        if (is_bounded(loose))
            bounds = resting_on(f, depth ? bounds.low : pair(f, IR_MAX, bounds.low, edge.low),
                                pair(f, IR_MIN, bounds.high, plus(f, edge.high, -below)), bounds, edge);
    }
    if (depth == DEEPEST_CEILING) return bounds;
    loop_ends ends = ends_of_index(x);
    if (ends.start) return clipped_by_ceiling(f, context, ends.end, y, below + ends.is_strict, depth + 1, bounds);
    if (loop_below(x)) return clipped_by_ceiling(f, context, loop_below(x), y, below + 1, depth + 1, bounds);
    ir_each_node (operand, x->op == IR_MIN ? x->args : IR_NONE)
        bounds = clipped_by_ceiling(f, context, operand, y, below, depth + 1, bounds);
    return bounds;
}

static interval of_definition(interval_finder *f, interval_context *context, ir_node *value) {
    loop_ends ends = ends_of_index(value);
    if (ends.start) return of_loop_index(f, context, ends);
    if (value->op == IR_LOAD && value->type == IR_I32 && f->of_load) return f->of_load(f, value);
    if (value->op == IR_ARG) return of_region_param(f, context, value);
    if (floor_mod_divisor(value)) return of_floor_mod(f, context, floor_mod_divisor(value));
    if (value->op == IR_SELECT) return of_choice(f, context, ir_arg(value, 0), ir_arg(value, 1), ir_arg(value, 2));
    if (value->op == IR_CONVERT || value->op == IR_ZEXT) return of_conversion(f, context, value);
    if (value->op == IR_RESULT && value->owner->op == IR_IF) {
        const ir_node *branch = value->owner;
        return of_choice(f, context, ir_arg(branch, 0), ir_arg(ir_terminator(branch->regions[0]), (uint32_t)value->imm),
                         ir_arg(ir_terminator(branch->regions[1]), (uint32_t)value->imm));
    }
    if (!ir_has_trait(value, IR_OP_SAME) || value->args.count != 2) return unknown;
    ir_node *x = ir_arg(value, 0), *y = ir_arg(value, 1);
    // One after the other, since either may build a load.
    interval bounds = interval_of(f, context, x);
    bounds = of_arithmetic(f, value, bounds, interval_of(f, context, y));
    if (value->op == IR_ADD && value->type == IR_I32)
        bounds = clipped_by_loop(f, context, y, 1, x, clipped_by_loop(f, context, x, 1, y, bounds));
    if (value->op == IR_SUB && value->type == IR_I32) bounds = clipped_by_loop(f, context, x, -1, y, bounds);
    if (is_sum_in_kernel(f, value) && ir_is_inside(x, f->kernel) && ir_is_inside(y, f->kernel))
        bounds = clipped_by_facts(f, context, value, bounds);
    if (value->op == IR_SUB && value->type == IR_I32 && is_bounded(bounds) && ir_is_inside(y, f->kernel))
        bounds = clipped_by_ceiling(f, context, x, y, 0, 0, bounds);
    if (value->op == IR_SUB && bounds.low && is_stated(context, IR_LE, y, x))
        bounds.low = ir_with_int(f->b, IR_MAX, bounds.low, 0);
    if (value->op == IR_SUB && bounds.low && is_stated(context, IR_LT, y, x))
        bounds.low = ir_with_int(f->b, IR_MAX, bounds.low, 1);
    if (value->op == IR_SUB && bounds.low && loop_below(x) && loop_from(x) == y) bounds.low = ir_i64(f->b, 0);
    return bounds;
}

// The other operand of a fact is bounded in the outer context, so that two facts cannot be used to prove each other.
static interval refined(interval_finder *f, const interval_context *fact, const ir_node *value, interval x) {
    bool is_left = fact->x == value;
    interval other = interval_of(f, fact->outer, is_left ? fact->y : fact->x);
    ir_node *low = NULL, *high = NULL;
    if (fact->op == IR_NE) {
        if (!is_bounded(x) || !other.low || other.low != other.high) return x;
        low = ir_binary(f->b, IR_ADD, x.low, to_i64(f->b, ir_binary(f->b, IR_EQ, x.low, other.low)));
        high = ir_binary(f->b, IR_SUB, x.high, to_i64(f->b, ir_binary(f->b, IR_EQ, x.high, other.low)));
    } else if (fact->op == IR_ULT) {
        if (!is_left || !is_bounded(other)) return x;
        other = provided(f, other, at_least(f, other, 0));
        low = other.high ? ir_i64(f->b, 0) : NULL;
        high = plus(f, other.high, -1);
    } else {
        if (!is_left || fact->op == IR_EQ) low = plus(f, other.low, fact->op == IR_LT);
        if (is_left || fact->op == IR_EQ) high = plus(f, other.high, -(fact->op == IR_LT));
    }
    if (!low && !high) return x;
    return resting_on(f, tighter(f, IR_MAX, x.low, low), tighter(f, IR_MIN, x.high, high), x, other);
}

static interval refined_by_all(interval_finder *f, const interval_context *fact, const ir_node *value, interval x) {
    if (!fact) return x;
    x = refined_by_all(f, fact->outer, value, x);
    return fact->y && (fact->x == value || fact->y == value) ? refined(f, fact, value, x) : x;
}

static bool is_exact(const interval_finder *f, const ir_node *value) {
    return !ir_is_inside(value, f->kernel) || value == f->fixed || (f->entered && f->is_known(f, value));
}

static interval interval_of(interval_finder *f, interval_context *context, ir_node *value) {
    if (value->type != IR_I32 && value->type != IR_I64) return unknown;
    if (is_exact(f, value)) {
        ir_node *exact = to_i64(f->b, f->outer_value(f->data, value));
        return value->type == IR_I32 ? (interval){exact, exact, NULL, false}
                                     : fitting(f, (interval){exact, exact, NULL, false});
    }
    vec_each (known, &context->found)
        if (known->value == value) return known->bounds;
    if (!f->steps_left || f->depth == DEEPEST_VALUE) return unknown;
    f->steps_left--;
    f->depth++;
    const interval_context *supposition = context;
    while (supposition && !(supposition->op == IR_ARG && supposition->x == value)) supposition = supposition->outer;
    // While it is being worked out, a value that depends on itself is unknown.
    uint32_t entry = context->found.count;
    vec_push(f->b->memory, &context->found, (finding){value, unknown});
    interval bounds =
        refined_by_all(f, context, value, supposition ? supposition->assumed : of_definition(f, context, value));
    f->depth--;
    context->found.at[entry].bounds = bounds;
    return bounds;
}

interval interval_in(interval_finder *finder, const ir_region *region, ir_node *value) {
    return interval_of(finder, context_of(finder, region), value);
}

interval interval_from_operands(interval_finder *finder, ir_node *node) {
    return of_definition(finder, context_of(finder, node->region), node);
}

// Orders two values that move together, as `i * n` and `(i + 1) * n` do, by their difference. NULL if that varies.
static ir_node *ordered_by_gap(interval_finder *f, const interval_context *fact, interval x, interval y) {
    expansion e = {.memory = f->b->memory};
    polynomial gap = expanded_difference(&e, fact->y, fact->x);
    if (fact->x->type != IR_I32 || x.low == x.high || !is_bounded(x) || !is_bounded(y) ||
        !is_steady_in(&e, &gap, f->kernel))
        return NULL;
    ir_node *length = build_expansion(f->b, &e, &gap, f->outer_value, f->data);
    return both(f->b, both(f->b, at_least(f, x, 0), at_least(f, y, 0)), // so that the difference does not wrap
                ir_binary(f->b, fact->op, ir_i32(f->b, 0), length));
}

static ir_node *implying_fact(interval_finder *f, interval_context *context, const interval_context *fact,
                              bool *is_from_data) {
    if (is_stated(context, fact->op, fact->x, fact->y)) return ir_bool(f->b, true);
    interval x = interval_of(f, context, fact->x), y = interval_of(f, context, fact->y);
    ir_node *holds = pair(f, fact->op == IR_LE ? IR_LE : IR_LT, x.high, y.low);
    if (fact->op == IR_LT || fact->op == IR_LE) holds = tighter(f, IR_OR, holds, ordered_by_gap(f, fact, x, y));
    if (fact->op == IR_ULT)
        holds = pair(f, IR_AND, at_least(f, x, 0),
                     is_stated(context, IR_LT, fact->x, fact->y) ? ir_bool(f->b, true) : holds);
    if (fact->op == IR_NE) holds = tighter(f, IR_OR, holds, pair(f, IR_LT, y.high, x.low));
    if (!holds || fact->op == IR_EQ) return NULL;
    // A divisor that may be on either side of zero is as likely to fail its proof as a loaded index.
    *is_from_data |= x.is_from_data || y.is_from_data || fact->op != IR_ULT;
    return both(f->b, holds, both(f->b, x.valid, y.valid));
}

static ir_node *implying(interval_finder *f, interval_context *context, ir_node *condition, bool truth, int depth,
                         bool *is_from_data) {
    if (is_exact(f, condition)) {
        ir_node *outer = f->outer_value(f->data, condition);
        return truth ? outer : ir_not(f->b, outer);
    }
    if (is_negation(condition)) return implying(f, context, ir_arg(condition, 0), !truth, depth, is_from_data);
    if (depth && (condition->op == IR_AND || condition->op == IR_OR)) {
        ir_node *x = implying(f, context, ir_arg(condition, 0), truth, depth - 1, is_from_data);
        bool needs_both = (condition->op == IR_AND) == truth;
        // Where one part is enough, the second matters only if the first has failed.
        if (!needs_both) context = assuming(f, context, ir_arg(condition, 0), !truth, depth - 1);
        ir_node *y = implying(f, context, ir_arg(condition, 1), truth, depth - 1, is_from_data);
        return needs_both ? pair(f, IR_AND, x, y) : tighter(f, IR_OR, x, y);
    }
    interval_context fact = {0};
    return as_fact(condition, truth, &fact) ? implying_fact(f, context, &fact, is_from_data) : NULL;
}

ir_node *sufficient_for(interval_finder *finder, const ir_region *region, ir_node *condition, bool *is_from_data) {
    ir_node *sufficient =
        implying(finder, context_of(finder, region), condition, true, DEEPEST_CONDITION, is_from_data);
    return sufficient && !ir_is_int(sufficient, 0) ? sufficient : NULL;
}
