// Turns a nest that scatters its terms over an array into one that sums each element's terms, where that gives a
// product. The gradients of a convolution, and a transposed one, are usually written the first way.
//
//     for o, x { for c, d {                          parallel (c, v) {
//         in[c][2 x + d] += e[o][x] * w[o][c][d]  =>     for o, d downwards { x = (v - d) / 2
//     } }                                                    if (x is whole and in range) s += e[o][x] * w[o][c][d] }
//                                                        in[c][v] = s }
//
// A loop that the subscript ignores is summed, and one that it follows becomes parallel. Two loops that it follows
// through one sum, as x and d, are a window: that sum becomes parallel, and the window's tap is summed. Each element
// takes its terms in Java's order. If atomics add them, any order will do, and one atomic then adds their sum.
//
// The kernel must have no guards, and each array that it writes gets a nest of its own.
#include "analysis/conjuncts.h"
#include "analysis/expansion.h"
#include "analysis/sums.h"
#include "ir/slices.h"
#include "passes/pass.h"

enum {
    MOST_STORES = 4,
    MOST_LOOPS = 12,
    COSTLIEST_TERM = 80,
    LONGEST_STRIDE = 4,
    MOST_TAPS = 32,
    FEWEST_ELEMENTS = 16, // for each iteration of the kernel as it was
    LARGEST_SIDE = 1 << 28
};

typedef struct axis {
    ir_node *index;
    polynomial pitch;     // what the subscript grows by with the index
    struct axis *partner; // in a window
    bool is_tap;
    polynomial ratio; // of a tap: its partner's pitch divided by its own
    // On the host.
    ir_node *first, *count, *stride; // the stride is a tap's ratio
    ir_node *from, *below;           // of the parallel index that is a window's sum, or this index; NULL for any other
} axis;

typedef struct {
    slicer copy;
    ir_rewriter *r;
    const ir_node *store; // or an atomic whose result is not used
    ir_nodes loads;       // the others that its value needs
    expansion atoms;      // variable i + 1 is the index of axes[i]
    axis axes[MOST_LOOPS];
    uint32_t count;
    conjuncts conditions; // of the branches around the store, unless they are taken into the parallel indices' bounds
    ir_nodes indices, firsts; // of the axes
    ir_nodes in_sums; // values for the indices that give the copy's element, with all of a window's sum in its tap
    ir_node *holds;   // on the host: the copy is right
} scatter;

typedef struct {
    pass base;
    const uint32_t *uses;
} scatter_pass;

static const ir_region *body_of(const scatter *s) {
    return kernel_around(s->store)->regions[0];
}

static polynomial pitch_in(scatter *s, ir_node *value, const axis *along) {
    polynomial whole = expanded(&s->atoms, value), pitch, rest;
    polynomial_divide(&whole, (uint32_t)(along - s->axes) + 1, &pitch, &rest);
    pitch.is_lost |= whole.is_lost;
    return pitch;
}

// Whether the value is a sum of the indices, each times something from outside the kernel.
static bool is_linear(scatter *s, ir_node *value) {
    polynomial rest = expanded(&s->atoms, value), pitch;
    for (uint32_t i = 0; i < s->count; i++) {
        polynomial whole = rest;
        polynomial_divide(&whole, i + 1, &pitch, &rest);
        if (whole.is_lost || !is_steady_in(&s->atoms, &pitch, body_of(s))) return false;
    }
    return is_steady_in(&s->atoms, &rest, body_of(s));
}

static bool add_surroundings(scatter *s, const ir_region *region) {
    arena *memory = s->atoms.memory;
    const ir_node *owner = region->owner;
    if (region != body_of(s) && !add_surroundings(s, owner->region)) return false;
    if (owner->op == IR_IF) {
        add_conjuncts(memory, &s->conditions, ir_arg(owner, 0), region == owner->regions[0]);
        return is_computable(ir_arg(owner, 0), body_of(s), s->indices);
    }
    ir_each_node (bound, owner->args)
        if (bound->type != IR_I32 || ir_is_inside(bound, body_of(s))) return false;
    if (owner->op == IR_LOOP || owner->results.count || s->count + region->params.count > MOST_LOOPS) return false;
    ir_each_node (index, region->params) {
        s->axes[s->count++].index = index;
        vec_push(memory, &s->indices, index);
        expanded(&s->atoms, index);
    }
    return true;
}

// Whether the store updates its element, and nothing else in the kernel touches its array.
static bool is_only_update(scatter *s) {
    const ir_function *function = s->r->b->function;
    ir_nodes all = ir_all_nodes(function->memory, body_of(s));
    ir_each_node (other, all) {
        if (other == s->store || !is_access(other) || !may_alias(function, ir_arg(other, 0), ir_arg(s->store, 0)))
            continue;
        if (other->op != IR_LOAD || s->store->op != IR_STORE || !is_same_element(other, s->store) ||
            other->region != s->store->region || other->id > s->store->id || ir_mask(other))
            return false;
    }
    ir_nodes needed = slice_of(function->memory, body_of(s), IR_LIST(ir_arg(s->store, 2)));
    unsigned cost = 0;
    ir_each_node (node, needed) {
        if (is_loop(node) || (ir_traits_within(node) & (IR_OP_WRITES | IR_OP_APPROXIMATES)) ||
            (node->regions[0] && region_touches(function, node->regions[0], ir_arg(s->store, 0), IR_OP_READS)))
            return false;
        if (node->op == IR_LOAD && !is_same_element(node, s->store)) vec_push(function->memory, &s->loads, node);
        cost += node_cost(node);
    }
    return cost <= COSTLIEST_TERM && ir_arg(s->store, 0)->op == IR_PARAM && !ir_mask(s->store) && !s->store->flags;
}

static bool has_load_with_only(scatter *s, const axis *own, const axis *other) {
    ir_each_node (load, s->loads)
        if (pitch_in(s, ir_arg(load, 1), own).count && !pitch_in(s, ir_arg(load, 1), other).count) return true;
    return false;
}

static bool is_multiple_of(const polynomial *x, const polynomial *factor, const polynomial *y) {
    polynomial rest = polynomial_product(factor, y);
    rest = polynomial_sum(&rest, -1, x);
    return !rest.is_lost && !rest.count;
}

// The strides that are tried, by number: small constants, and then each value from outside the kernel.
static polynomial stride_number(const scatter *s, uint32_t number) {
    return number <= LONGEST_STRIDE ? polynomial_of(0, number) : polynomial_of(s->count + number - LONGEST_STRIDE, 1);
}

static bool may_be_window(scatter *s, const axis *tap, const axis *other) {
    const ir_node *loop = tap->index->region->owner, *sweep = other->index->region->owner;
    return tap != other && !tap->partner && !other->partner && tap->pitch.count && loop != kernel_around(s->store) &&
           sweep != kernel_around(s->store) && (loop->op == IR_FOR || sweep->op == IR_FOR) &&
           has_load_with_only(s, tap, other) && has_load_with_only(s, other, tap);
}

// Taps that only fill their stride are the columns of a row.
static bool may_overlap(const scatter *s, const axis *tap, const ir_node *stride) {
    if (tap->count->op == IR_CONST && stride->op == IR_CONST) return tap->count->imm > stride->imm;
    return !is_same_value(ir_mapped(s->r, loop_below(tap->index)), stride);
}

// The later of two loops with one pitch is taken for the tap, unless the earlier is known to be the shorter.
static void find_windows(scatter *s) {
    ir_builder *b = s->r->b;
    uint32_t strides = LONGEST_STRIDE + s->atoms.atoms.count - s->count;
    for (uint32_t number = 1; number <= strides; number++) {
        polynomial stride = stride_number(s, number);
        for (axis *tap = s->axes + s->count; tap-- > s->axes;) {
            for (axis *other = s->axes; other < s->axes + s->count; other++) {
                bool is_longer = number == 1 && other->count->op == IR_CONST &&
                                 (tap->count->op != IR_CONST || tap->count->imm > other->count->imm);
                if (is_longer || !is_multiple_of(&other->pitch, &stride, &tap->pitch) || !may_be_window(s, tap, other))
                    continue;
                ir_node *length = build_expansion(b, &s->atoms, &stride, mapped_value, s->r);
                if (!may_overlap(s, tap, length)) continue;
                tap->partner = other;
                other->partner = tap;
                tap->is_tap = true;
                tap->stride = length;
                tap->ratio = stride;
            }
        }
    }
}

static bool take_apart(scatter *s) {
    ir_builder *b = s->r->b;
    if (!add_surroundings(s, s->store->region) || !is_only_update(s) ||
        !is_computable(ir_arg(s->store, 1), body_of(s), s->indices) || !is_linear(s, ir_arg(s->store, 1)))
        return false;
    for (axis *a = s->axes; a < s->axes + s->count; a++) {
        a->pitch = pitch_in(s, ir_arg(s->store, 1), a);
        a->first = loop_from(a->index) ? ir_mapped(s->r, loop_from(a->index)) : ir_i32(b, 0);
        a->count = trip_count(b, a->first, ir_mapped(s->r, loop_below(a->index)));
    }
    find_windows(s);
    bool has_elements = false;
    for (axis *a = s->axes; a < s->axes + s->count; a++) {
        vec_push(b->memory, &s->firsts, a->first);
        if (!a->pitch.count || (a->partner && !a->is_tap)) continue;
        ir_node *sweep =
            a->is_tap ? ir_binary(b, IR_MUL, ir_with_int(b, IR_SUB, a->partner->count, 1), a->stride) : ir_i32(b, 0);
        a->from = ir_i32(b, 0);
        a->below = ir_binary(b, IR_ADD, sweep, a->count);
        has_elements = true;
    }
    return has_elements;
}

// Whether a window, a sequential loop inside a summed one, or a summed loop around an atomic, keeps the nest from being
// a product as it stands.
static bool is_scattered(const scatter *s) {
    bool is_in_sum = false;
    for (const axis *a = s->axes; a < s->axes + s->count; a++) {
        bool is_sequential = a->index->region->owner->op == IR_FOR;
        if (a->partner || (a->pitch.count ? is_in_sum && is_sequential : s->store->op == IR_ATOMIC)) return true;
        is_in_sum |= is_sequential && !a->pitch.count;
    }
    return false;
}

// Whether an integer follows from the element alone: from no summed loop, and from each window only through its sum.
static bool is_of_element(scatter *s, ir_node *value) {
    if (value->type != IR_I32 || !is_computable(value, body_of(s), s->indices) || !is_linear(s, value)) return false;
    for (const axis *a = s->axes; a < s->axes + s->count; a++) {
        polynomial own = pitch_in(s, value, a), of_partner = a->is_tap ? pitch_in(s, value, a->partner) : own;
        if (a->is_tap ? !is_multiple_of(&of_partner, &a->ratio, &own) : !a->pitch.count && own.count) return false;
    }
    return true;
}

// On the host: requires a value to lie in [least, least + span).
static void require_within(scatter *s, ir_node *value, int64_t least, int64_t span) {
    ir_builder *b = s->r->b;
    s->holds = both(b, s->holds, ir_with_int(b, IR_ULT, ir_with_int(b, IR_SUB, value, least), span));
}

// Narrows a parallel index by a condition that only bounds it, as the test for a padded border does.
static bool take_as_bound(scatter *s, const conjunct *condition) {
    ir_builder *b = s->r->b;
    axis *bounded = NULL;
    ir_node *sides[2];
    int64_t slope = 0; // of the lesser side minus the greater
    for (int side = 0; side < 2; side++) {
        ir_node *value = is_order(condition) ? side_of_order(condition, side) : NULL;
        if (!value || !is_of_element(s, value)) return false;
        sides[side] = recompute(s->r, value, body_of(s), s->indices, s->firsts);
        for (axis *a = s->axes; a < s->axes + s->count; a++) {
            polynomial pitch = pitch_in(s, value, a);
            if (!a->below || !pitch.count) continue;
            if (bounded || !polynomial_is_constant(&pitch) || polynomial_factor(&pitch, 0) != 1) return false;
            bounded = a;
            slope = side ? -1 : 1;
        }
    }
    if (!bounded) return false;
    for (int side = 0; side < 2; side++) require_within(s, sides[side], -LARGEST_SIDE, 2L * LARGEST_SIDE);
    ir_node *room = ir_with_int(b, IR_SUB, ir_binary(b, IR_SUB, sides[1], sides[0]), is_strict_order(condition));
    if (slope > 0)
        bounded->below = ir_binary(b, IR_MIN, bounded->below, ir_with_int(b, IR_ADD, room, 1));
    else
        bounded->from = ir_binary(b, IR_MAX, bounded->from, ir_binary(b, IR_SUB, ir_i32(b, 0), room));
    return true;
}

// Requires that the copy's iterations have different elements: each pitch must exceed all that the lesser ones span.
static void require_own_elements(scatter *s) {
    ir_builder *b = s->r->b;
    ir_nodes pitches = {0}, spans = {0};
    ir_node *total = ir_i64(b, 0);
    for (const axis *a = s->axes; a < s->axes + s->count; a++) {
        if (!a->below) continue;
        ir_node *pitch = to_i64(b, build_expansion(b, &s->atoms, &a->pitch, mapped_value, s->r));
        ir_node *last = ir_with_int(b, IR_SUB, ir_binary(b, IR_SUB, a->below, a->from), 1);
        require_within(s, last, 0, LARGEST_SIDE);
        vec_push(b->memory, &pitches, ir_binary(b, IR_MAX, pitch, ir_with_int(b, IR_MUL, pitch, -1)));
        vec_push(b->memory, &spans, ir_binary(b, IR_MUL, vec_last(&pitches), to_i64(b, last)));
        total = ir_binary(b, IR_ADD, total, vec_last(&spans));
        s->holds = both(b, s->holds, ir_binary(b, IR_LT, ir_i64(b, 0), vec_last(&pitches)));
    }
    s->holds = both(b, s->holds, ir_with_int(b, IR_LE, total, INT32_MAX));
    for (uint32_t i = 0; i < spans.count; i++) {
        ir_node *lesser = ir_i64(b, 0);
        for (uint32_t j = 0; j < spans.count; j++) {
            ir_node *counts = j == i ? ir_bool(b, false) : ir_binary(b, IR_LE, pitches.at[j], pitches.at[i]);
            lesser = ir_select(b, counts, ir_binary(b, IR_ADD, lesser, spans.at[j]), lesser);
        }
        ir_node *is_single = ir_with_int(b, IR_EQ, spans.at[i], 0);
        s->holds = both(b, s->holds, ir_binary(b, IR_OR, is_single, ir_binary(b, IR_LT, lesser, pitches.at[i])));
    }
}

// Sets `holds`, and returns whether the copy has enough elements to repay computing each term for itself.
static ir_node *find_elements(scatter *s) {
    ir_builder *b = s->r->b;
    conjuncts all = s->conditions;
    s->conditions = (conjuncts){0};
    vec_each (condition, &all)
        if (!take_as_bound(s, condition)) vec_push(b->memory, &s->conditions, *condition);
    require_own_elements(s);
    ir_nodes counts = {0};
    for (const axis *a = s->axes; a < s->axes + s->count; a++) {
        require_within(s, a->count, 1, a->is_tap ? MOST_TAPS : LARGEST_SIDE / LONGEST_STRIDE / 2);
        if (a->is_tap) require_within(s, a->stride, 1, LONGEST_STRIDE);
        if (a->below && (a->index->region != body_of(s) || s->store->op == IR_ATOMIC))
            vec_push(b->memory, &counts, ir_binary(b, IR_SUB, a->below, a->from));
    }
    return ir_binary(b, IR_LE, ir_i64(b, FEWEST_ELEMENTS), iteration_count(b, counts));
}

// What follows from the element alone is built from it, so that no tap is left there.
static ir_node *from_element(slicer *copy, ir_node *value) {
    scatter *s = (scatter *)copy;
    return is_of_element(s, value) ? recompute(s->r, value, copy->region, s->indices, s->in_sums) : NULL;
}

static void open_elements(scatter *s) {
    ir_builder *b = s->r->b;
    ir_nodes counts = {0};
    for (const axis *a = s->axes; a < s->axes + s->count; a++)
        if (a->below) vec_push(b->memory, &counts, ir_binary(b, IR_SUB, a->below, a->from));
    b->site = kernel_around(s->store)->site;
    ir_node **next = ir_open(b, IR_PARALLEL, counts)->regions[0]->params.at;
    s->copy = slicer_of(s->r, body_of(s));
    s->copy.replacement = from_element;
    for (const axis *a = s->axes; a < s->axes + s->count; a++)
        vec_push(b->memory, &s->in_sums, a->below ? index_sum(b, index_sum(b, *next++, a->from), a->first) : a->first);
}

// Maps a window's two indices for a step of its taps, and returns whether the nest has that pair.
static ir_node *enter_window(scatter *s, const axis *tap, ir_node *step) {
    ir_builder *b = s->r->b;
    const axis *other = tap->partner;
    if (other < tap) step = ir_binary(b, IR_SUB, ir_with_int(b, IR_SUB, tap->count, 1), step);
    ir_node *own = index_sum(b, step, tap->first), *way = ir_binary(b, IR_SUB, s->in_sums.at[tap - s->axes], own);
    ir_node *place = ir_binary(b, IR_DIV, way, tap->stride);
    ir_map(&s->copy.r, tap->index, own);
    ir_map(&s->copy.r, other->index, ir_binary(b, IR_ADD, place, other->first));
    ir_node *is_whole = ir_binary(b, IR_EQ, ir_binary(b, IR_MUL, place, tap->stride), way);
    return both(b, is_whole, both(b, ir_binary(b, IR_LE, ir_i32(b, 0), way), ir_binary(b, IR_LT, place, other->count)));
}

// Opens the summed loops, which carry `*sum`, and returns whether the nest has that term. A window's taps take the
// place of its outer loop.
static ir_node *open_terms(scatter *s, ir_node **sum) {
    ir_builder *b = s->r->b;
    ir_node *exists = ir_bool(b, true);
    for (const axis *a = s->axes; a < s->axes + s->count; a++) {
        const axis *summed = a->partner && !a->is_tap ? a->partner : a;
        if (!a->partner && a->pitch.count) ir_map(&s->copy.r, a->index, s->in_sums.at[a - s->axes]);
        if (a->partner ? a->partner < a : a->pitch.count != 0) continue;
        b->site = summed->index->region->owner->site;
        ir_node *loop = ir_open(b, IR_FOR, IR_LIST(ir_i32(b, 0), summed->count, *sum));
        *sum = ir_region_param(loop, 1);
        (*sum)->flags |= s->store->op == IR_ATOMIC ? IR_REDUCES : ir_arg(s->store, 0)->flags & IR_REDUCES;
        if (a->partner)
            exists = both(b, exists, enter_window(s, summed, ir_region_param(loop, 0)));
        else
            ir_map(&s->copy.r, a->index, index_sum(b, ir_region_param(loop, 0), a->first));
    }
    vec_each (condition, &s->conditions) {
        ir_node *own = sliced(&s->copy, condition->test);
        exists = both(b, exists, condition->truth ? own : ir_not(b, own));
    }
    return exists;
}

// A product joins an atomic's sum unrounded, as it would a sum that the source carries.
static ir_node *with_term(const scatter *s, ir_node *sum, ir_node *term) {
    ir_builder *b = s->r->b;
    const compilation *c = pass_compilation(s->r);
    bool fuses = s->store->imm == IR_ADD && term->op == IR_MUL && ir_is_float(term->type) && !term->flags &&
                 c->target->has_fma && c->options->math != IR_MATH_EXACT;
    return fuses ? ir_make(b, IR_FMA, term->type, IR_LIST(ir_arg(term, 0), ir_arg(term, 1), sum))
                 : ir_binary(b, (ir_op)s->store->imm, sum, term);
}

// An element that gets no term may lie outside the array, and is not stored.
static const ir_node *copy_by_elements(scatter *s) {
    ir_builder *b = s->r->b;
    ir_type type = accessed_type(s->store);
    ir_node *array = ir_arg(s->store, 0), *length = length_in(b, array, type);
    bool may_skip = s->conditions.count, is_atomic = s->store->op == IR_ATOMIC;
    for (const axis *a = s->axes; a < s->axes + s->count; a++) may_skip |= a->is_tap;
    open_elements(s);
    const ir_region *body = b->region;
    ir_node *place = sliced(&s->copy, ir_arg(s->store, 1));
    ir_node *start = is_atomic
                         ? identity_of(b, (ir_op)s->store->imm, type)
                         : ir_load(b, type, array, place, may_skip ? ir_binary(b, IR_ULT, place, length) : NULL, 0);
    ir_node *sum = start, *exists = open_terms(s, &sum);
    ir_each_node (load, s->store->region->nodes)
        if (load->op == IR_LOAD && is_same_element(load, s->store)) ir_map(&s->copy.r, load, sum);
    ir_node *branch = may_skip ? ir_open(b, IR_IF, IR_LIST(exists)) : NULL,
            *next = sliced(&s->copy, ir_arg(s->store, 2));
    if (is_atomic) next = with_term(s, sum, next);
    if (branch) {
        ir_yield(b, IR_LIST(next));
        ir_else(b, branch);
        next = sum;
    }
    for (; b->region != body; next = ir_close(b, b->region->owner).at[0]) ir_yield(b, IR_LIST(next));
    ir_node model = *s->store;
    model.args = may_skip ? IR_LIST(array, place, next, bits_differ(b, next, start)) : IR_LIST(array, place, next);
    ir_emit(b, &model);
    ir_close(b, body->owner);
    return body->owner;
}

static bool copy_kernel(ir_rewriter *r, ir_node *kernel) {
    ir_builder *b = r->b;
    ir_nodes all = ir_all_nodes(b->memory, kernel->regions[0]);
    VEC(scatter *) scatters = {0};
    bool is_any_scattered = false;
    ir_each_node (store, all) {
        if (!ir_has_trait(store, IR_OP_WRITES)) continue;
        scatter *s = arena_copy(b->memory, &(scatter){.r = r, .store = store, .atoms.memory = b->memory}, sizeof *s);
        vec_push(b->memory, &scatters, s);
        bool is_update =
            store->op == IR_STORE || (store->op == IR_ATOMIC && !((const scatter_pass *)r)->uses[store->id]);
        if (!is_update || scatters.count > MOST_STORES || !take_apart(s)) return false;
        is_any_scattered |= is_scattered(s);
    }
    if (!is_any_scattered) return false;
    ir_node *holds = NULL, *pays = ir_bool(b, false);
    vec_each (s, &scatters) {
        pays = ir_binary(b, IR_OR, pays, find_elements(*s));
        holds = both(b, holds, (*s)->holds);
    }
    ir_node *choice = ir_open(b, IR_IF, IR_LIST(both(b, holds, if_it_pays(pass_compilation(r), b, pays))));
    bool has_product = false;
    vec_each (s, &scatters) has_product |= find_sums(b->function, copy_by_elements(*s)).all.count > 0;
    if (!has_product) {
        ir_abandon(b, choice);
        return false;
    }
    close_or_copy(r, choice, kernel);
    vec_each (s, &scatters)
        ir_add_remark(b->function, (*s)->store->site, false,
                      "when large enough, adds up each element's terms in one go");
    return true;
}

static bool may_have_sums(const ir_region *region) {
    return region_contains(region, IR_FOR) || region_contains(region, IR_ATOMIC);
}

static bool rewrite(ir_rewriter *r, ir_node *node) {
    if (!is_kernel(node)) return false;
    const ir_region *body = node->regions[0];
    bool is_plain = node->op == IR_PARALLEL && !(node->flags & ~IR_REDUCES) && !was_turned_down(node) &&
                    may_have_sums(body) && !(region_traits(body) & (IR_OP_EFFECT | IR_OP_ALLOCATES));
    if (!is_plain || !copy_kernel(r, node)) ir_copy_verbatim(r, node);
    return true;
}

void sum_scattered_terms(const compilation *c) {
    if (!c->options->optimises || !may_have_sums(c->function->body)) return;
    scatter_pass state = {.base = {.r.hook = rewrite, .c = c}, .uses = count_uses(c->function)};
    ir_rewrite(c->function, &state.base.r);
}
