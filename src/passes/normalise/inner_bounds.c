// Counts a kernel's inner loops from 0 and in ints, where that gives all its iterations the same bounds.
//
//     for p in [i * n, i * n + n) { a[p] }               =>    for t in [0, n) { a[i * n + t] }
//     for s { for k in [16 s, min(n, 16 s + 16)) {} }    =>    for s { for t in [0, min(n - 16 s, 16)) {} }
//     for k in [0L, (long) n) { a[(int) k] }             =>    for t in [0, n) { a[t] }
//
// A window that slides with an index, as in [i - r, i + r), stays as it is at first, since tiles could share what
// its iterations read. `normalise_windows` takes those that are left. But a window whose weights go by the distance
// from that index is shifted at once, even if it is clipped, since its iterations then share the weights:
//
//     for v in [max(y - 1, 0), min(y + 2, h)) {     =>    for t in [0, 3) { v = t + y - 1
//         a[v] * w[v - y + 1] }                               if (0 <= v && v < h) a[v] * w[t] }
#include "analysis/expansion.h"
#include "analysis/hulls.h"
#include "analysis/index_forms.h"
#include "passes/pass.h"

enum { STEEPEST_WINDOW = 16, MOST_LIMITS = 4 };

typedef struct {
    pass base;
    const ir_region *kernel;
    ir_table origins; // a loop that is to be shifted -> the value that it will count from
    uint32_t shifts_open;
    bool takes_windows, has_changed;
} shifter;

static bool is_steady_difference(const shifter *s, ir_node *x, ir_node *y) {
    expansion e = {.memory = s->base.r.b->memory};
    polynomial difference = expanded_difference(&e, x, y);
    return is_steady_in(&e, &difference, s->kernel);
}

// A bound is the least, or the greatest, of some limits. Each is a value plus a constant.
typedef struct {
    ir_node *value;
    int64_t offset;
} limit;
typedef VEC(limit) limits;

static void add_limits(const shifter *s, limits *all, limit bound, ir_op op, ir_node *origin) {
    ir_node *value = bound.value;
    bool is_whole = !ir_is_inside(value, s->kernel) || all->count >= MOST_LIMITS ||
                    (origin && is_steady_difference(s, value, origin));
    if (!is_whole && value->op == op) {
        ir_each_node (part, value->args) add_limits(s, all, (limit){part, bound.offset}, op, origin);
    } else if (!is_whole && value->op == IR_ADD && ir_arg(value, 0)->op == op && ir_is_int(ir_arg(value, 1), 1)) {
        add_limits(s, all, (limit){ir_arg(value, 0), bound.offset + 1}, op, origin);
    } else {
        vec_push(s->base.r.b->memory, all, bound);
    }
}

// One that keeps a steady distance from `origin` stays whole. `origin` may be NULL.
static limits limits_of(const shifter *s, const ir_node *loop, uint32_t end, ir_node *origin) {
    limits all = {0};
    add_limits(s, &all, (limit){ir_arg(loop, end), 0}, end ? IR_MIN : IR_MAX, origin);
    return all;
}

static bool has_steady_length(const shifter *s, const ir_node *loop, ir_node *origin) {
    limits ends = limits_of(s, loop, 1, origin);
    vec_each (end, &ends)
        if (is_steady_difference(s, end->value, origin)) return true;
    return false;
}

static bool has_variable(const polynomial *x, uint32_t variable) {
    polynomial multiple, rest;
    polynomial_divide(x, variable, &multiple, &rest);
    return multiple.count || x->is_lost;
}

// Whether counting from `origin` would leave a load independent of an index that it follows now.
static bool frees_a_load(const shifter *s, const ir_node *loop, ir_node *origin) {
    ir_nodes all = ir_all_nodes(s->base.r.b->memory, loop->regions[0]);
    ir_each_node (load, all) {
        if (load->op != IR_LOAD) continue;
        expansion e = {.memory = s->base.r.b->memory};
        expanded(&e, ir_region_param(loop, 0)); // variable 1
        polynomial start = expanded(&e, origin), place = expanded(&e, ir_arg(load, 1)), stride, rest;
        polynomial_divide(&place, 1, &stride, &rest);
        polynomial moved = polynomial_product(&stride, &start);
        moved = polynomial_sum(&moved, 1, &place);
        for (uint32_t atom = 2; !place.is_lost && atom <= e.atoms.count && atom <= MOST_VARIABLES; atom++)
            if (ir_is_inside(e.atoms.at[atom - 1], s->kernel) && has_variable(&place, atom) &&
                !has_variable(&moved, atom))
                return true;
    }
    return false;
}

static bool slides(const shifter *s, ir_node *from) {
    expansion e = {.memory = s->base.r.b->memory};
    polynomial start = expanded(&e, from);
    for (uint32_t i = 0; i < start.count; i++) {
        const polynomial_term *term = &start.terms[i];
        if (!term->product || !monomial_is_linear(term->product)) continue;
        const ir_node *atom = e.atoms.at[term->product - 1];
        bool is_of_loop = atom->op == IR_ARG && atom->region->owner->op == IR_FOR;
        if (ir_is_inside(atom, s->kernel) && !is_of_loop && term->factor < STEEPEST_WINDOW) return true;
    }
    return false;
}

// What the loop should count from, or NULL.
static ir_node *origin_for(const shifter *s, const ir_node *loop) {
    ir_node *from = ir_arg(loop, 0);
    if (!loop->results.count || from->type != IR_I32 || !ir_is_inside(from, s->kernel)) return NULL;
    if (has_steady_length(s, loop, from) && slides(s, from) == s->takes_windows) return from;
    limits starts = limits_of(s, loop, 0, NULL);
    vec_each (start, &starts) {
        if (!ir_is_inside(start->value, s->kernel) || !has_steady_length(s, loop, start->value)) continue;
        if (s->takes_windows) return starts.count > 1 && !(s->kernel->owner->flags & IR_SCALAR_ONLY) ? from : NULL;
        if (frees_a_load(s, loop, start->value)) return start->value;
    }
    return NULL;
}

// The limits that a shifted loop's length is measured from.
static limits starts_for(const shifter *s, const ir_node *loop, ir_node *origin) {
    limits whole = {0};
    vec_push(s->base.r.b->memory, &whole, (limit){origin, 0});
    return has_steady_length(s, loop, origin) ? whole : limits_of(s, loop, 0, NULL);
}

// How many trips there are from `origin` on. Those of a clipped window are counted as if it were whole.
static ir_node *length_from(shifter *s, const ir_node *loop, ir_node *origin, bool is_clipped) {
    ir_rewriter *r = &s->base.r;
    ir_builder *b = r->b;
    limits starts = starts_for(s, loop, origin), ends = limits_of(s, loop, 1, origin);
    ir_node *length = NULL;
    vec_each (start, &starts) {
        vec_each (end, &ends) {
            expansion e = {.memory = b->memory};
            polynomial distance = expanded_difference(&e, end->value, start->value);
            bool is_steady = is_steady_in(&e, &distance, s->kernel);
            if (!is_steady && is_clipped) continue;
            ir_node *own = is_steady ? build_expansion(b, &e, &distance, mapped_value, r)
                                     : ir_binary(b, IR_SUB, ir_mapped(r, end->value), ir_mapped(r, start->value));
            own = ir_with_int(b, IR_ADD, own, end->offset - start->offset);
            length = length ? ir_binary(b, IR_MIN, length, own) : own;
        }
    }
    return length;
}

// The host's test that no limit wraps, and nor does the distance between two; NULL if there is no such test.
static ir_node *can_shift(shifter *s, interval_finder *finder, const ir_node *loop, ir_node *origin) {
    ir_builder *b = finder->b;
    ir_node *holds = ir_bool(b, true), *lowest = ir_i64(b, 0), *highest = lowest;
    ir_node *first = ir_i64(b, INT32_MIN), *below = ir_i64(b, INT32_MAX); // of all the loop's indices
    for (uint32_t end = 0; end < 2; end++) {
        limits all = limits_of(s, loop, end, end ? origin : NULL);
        vec_each (each, &all) {
            interval own = interval_in(finder, loop->region, each->value);
            if (!own.low || !own.high || own.is_from_data) return NULL;
            holds = both(b, holds, own.valid);
            lowest = ir_binary(b, IR_MIN, lowest, own.low);
            own.high = ir_with_int(b, IR_ADD, own.high, each->offset);
            highest = ir_binary(b, IR_MAX, highest, own.high);
            if (end)
                below = ir_binary(b, IR_MIN, below, own.high);
            else
                first = ir_binary(b, IR_MAX, first, own.low);
        }
    }
    holds = both(b, holds, ir_with_int(b, IR_LE, ir_binary(b, IR_SUB, highest, lowest), INT32_MAX));
    if (origin == ir_arg(loop, 0)) return holds;
    // A window that is longer than all that it slides over would skip most of its trips.
    ir_node *extent = ir_binary(b, IR_SUB, below, first);
    return both(b, holds, ir_binary(b, IR_LE, to_i64(b, length_from(s, loop, origin, true)), extent));
}

// Whether a clipped window has this index. NULL for true.
static ir_node *is_in_window(shifter *s, const ir_node *loop, ir_node *origin, ir_node *index) {
    ir_builder *b = s->base.r.b;
    ir_node *holds = NULL;
    for (uint32_t end = 0; end < 2; end++) {
        limits all = limits_of(s, loop, end, origin);
        vec_each (each, &all) {
            if (end ? is_steady_difference(s, each->value, origin) : each->value == origin && !each->offset) continue;
            ir_node *bound = ir_with_int(b, IR_ADD, ir_mapped(&s->base.r, each->value), each->offset);
            holds = both(b, holds, end ? ir_binary(b, IR_LT, index, bound) : ir_binary(b, IR_LE, bound, index));
        }
    }
    return holds;
}

// Copies a sum, without the terms that cancel now that its loop is shifted.
static void copy_sum(shifter *s, ir_node *sum) {
    ir_rewriter *r = &s->base.r;
    ir_builder *b = r->b;
    ir_copy_node(r, sum);
    index_form form = form_of(b->memory, ir_mapped(r, sum));
    bool cancels = false;
    vec_each (term, &form.terms) cancels |= !term->factor;
    if (!cancels) return;
    ir_node *total = ir_i32(b, (int32_t)form.offset);
    vec_each (term, &form.terms)
        total = ir_binary(b, IR_ADD, total, ir_with_int(b, IR_MUL, term->value, (int32_t)term->factor));
    ir_map(r, sum, total);
}

// Returns the copy's parameters, with the old index in place of its own.
static ir_nodes open_with_bounds(ir_rewriter *r, const ir_node *loop, ir_node *from, ir_node *below, ir_node *origin) {
    ir_builder *b = r->b;
    ir_nodes args = ir_mapped_list(r, loop->args);
    args.at[0] = from;
    args.at[1] = below;
    ir_open_like(b, loop, args);
    ir_nodes params = joined(b->memory, b->region->params, IR_NONE);
    params.at[0]->text = ir_region_param(loop, 0)->text;
    params.at[0] = index_sum(b, ir_cast(b, IR_CONVERT, origin->type, params.at[0]), origin);
    return params;
}

// `condition` may be NULL.
static void close_with_trip(ir_rewriter *r, const ir_node *loop, ir_nodes params, ir_node *condition) {
    ir_builder *b = r->b;
    ir_node *branch = condition ? ir_open(b, IR_IF, IR_LIST(condition)) : NULL;
    ir_yield(b, inline_with(r, loop->regions[0], params));
    if (branch) {
        ir_else(b, branch);
        ir_yield(b, ir_list_from(params, 1));
        ir_yield(b, ir_close(b, branch));
    }
    ir_map_list(r, loop->results, ir_close(b, b->region->owner));
}

static void copy_shifted(shifter *s, const ir_node *loop, ir_node *origin) {
    ir_rewriter *r = &s->base.r;
    bool is_clipped = origin != ir_arg(loop, 0);
    ir_nodes params =
        open_with_bounds(r, loop, ir_i32(r->b, 0), length_from(s, loop, origin, is_clipped), ir_mapped(r, origin));
    s->shifts_open++;
    close_with_trip(r, loop, params, is_clipped ? is_in_window(s, loop, origin, params.at[0]) : NULL);
    s->shifts_open--;
}

static bool fits_int(const ir_node *bound) {
    if (bound->op == IR_CONST) return (int64_t)bound->imm == (int32_t)bound->imm;
    return bound->op == IR_CONVERT && ir_arg(bound, 0)->type == IR_I32;
}

static bool rewrite_loop(shifter *s, ir_node *loop) {
    ir_rewriter *r = &s->base.r;
    ir_builder *b = r->b;
    ir_node *from = ir_mapped(r, ir_arg(loop, 0)), *below = ir_mapped(r, ir_arg(loop, 1));
    ir_node *origin = ir_table_get(&s->origins, loop);
    bool is_narrowed = from->type == IR_I64 && fits_int(from) && fits_int(below);
    if (origin) copy_shifted(s, loop, origin);
    if (is_narrowed) {
        from = to_i32(b, from);
        close_with_trip(r, loop, open_with_bounds(r, loop, from, to_i32(b, below), ir_i64(b, 0)), NULL);
    }
    s->has_changed |= origin || is_narrowed;
    return origin || is_narrowed;
}

static void copy_kernel(shifter *s, ir_node *kernel) {
    ir_rewriter *r = &s->base.r;
    ir_builder *b = r->b;
    interval_finder finder = finder_for(r, s->kernel);
    ir_nodes all = ir_all_nodes(b->memory, s->kernel);
    ir_node *holds = ir_bool(b, true);
    ir_each_node (loop, all) {
        ir_node *origin = loop->op == IR_FOR ? origin_for(s, loop) : NULL;
        ir_node *test = origin ? can_shift(s, &finder, loop, origin) : NULL;
        if (!test) continue;
        holds = both(b, holds, test);
        ir_table_set(b->memory, &s->origins, loop, origin);
    }
    copy_where(r, holds, kernel);
}

static bool rewrite(ir_rewriter *r, ir_node *node) {
    shifter *s = (shifter *)r;
    if (s->shifts_open && node->type == IR_I32 && (node->op == IR_ADD || node->op == IR_SUB)) {
        copy_sum(s, node);
        return true;
    }
    if (s->kernel) return node->op == IR_FOR && rewrite_loop(s, node);
    if (!is_kernel(node)) return false;
    if (node->op != IR_PARALLEL) {
        ir_copy_verbatim(r, node);
        return true;
    }
    s->kernel = node->regions[0];
    copy_kernel(s, node);
    s->kernel = NULL;
    return true;
}

static void shift_loops(const compilation *c, bool takes_windows) {
    shifter s = {.base = {.r.hook = rewrite, .c = c}, .takes_windows = takes_windows};
    if (c->options->optimises && region_contains(c->function->body, IR_FOR)) ir_rewrite(c->function, &s.base.r);
    if (s.has_changed) hoist_from_kernels(c);
}

void normalise_inner_bounds(const compilation *c) {
    shift_loops(c, false);
}

void normalise_windows(const compilation *c) {
    shift_loops(c, true);
}
