// Sets a nest's border apart, so that the iterations away from it need not test for it, clamp or wrap around.
//
//     parallel (x < w) {                                 parallel (1 <= x < w - 1) {
//         for d in [-1, 1] {                       =>        for d in [-1, 1] { s += a[x + d] }
//             s += a[min(max(x + d, 0), w - 1)]          }
//     }   }                                              for each side { the nest as it was, over that side }
//
// An edge is a comparison, minimum, maximum or remainder whose outcome one index decides. It is taken to mark the lower
// border if it sets that index against a small constant or lets a loop grow to its full length, and otherwise the upper
// one. Where that guess is wrong, or the interior is small, the host makes the whole nest one part of the border.
#include <stdlib.h>

#include "analysis/index_forms.h"
#include "passes/checks/proofs.h"
#include "passes/schedule/tiles.h"

enum {
    WIDEST_BORDER = 64,
    LARGEST_LEAF = 1 << 26, // so that no sum of a line's weight wraps
    HEAVIEST_LINE = 15,
    DEEPEST_LINE = 8,
    COSTLIEST_BODY = 400,
    MOST_AXES = 3,
    NARROWEST_INTERIOR = 8,     // in widths of its border
    SHORTEST_VECTOR = 4,        // a time tile takes a shorter row of its border one by one
    SHORTEST_ROW = 256,         // on a CPU, where each end of a row takes a whole vector
    FEWEST_ON_A_UNIT = 1 << 15, // on a GPU, where each part of the border takes a launch
};

// `slope * index + rest`, where the rest lies between two values from outside the nest.
typedef struct {
    const ir_node *index; // NULL if the slope is 0
    int64_t slope, weight;
    ir_node *low, *high;
} line;

// Inside the interior, an edge is `value - shift`.
typedef struct {
    ir_node *value, *shift;
    line form; // if it is a number
} outcome;

typedef struct {
    pass base;
    const ir_region *body;
    ir_nodes firsts, ends; // of the interior
    ir_nodes terms;        // of the line being examined: the nodes in it
    ir_node *holds;
    ir_table outcomes, cannot_wrap;
    bool is_in_kernel, is_in_interior;
} peeler;

static line line_between(ir_node *low, ir_node *high) {
    return (line){.weight = 1, .low = low, .high = high};
}

static line scaled(ir_builder *b, line x, int64_t factor) {
    ir_node *low = ir_with_int(b, IR_MUL, x.low, factor), *high = ir_with_int(b, IR_MUL, x.high, factor);
    return (line){x.index, x.slope * factor, x.weight * llabs(factor), factor < 0 ? high : low,
                  factor < 0 ? low : high};
}

static bool add_lines(ir_builder *b, line x, line y, line *sum) {
    *sum = (line){x.index ? x.index : y.index, x.slope + y.slope, x.weight + y.weight,
                  ir_binary(b, IR_ADD, x.low, y.low), ir_binary(b, IR_ADD, x.high, y.high)};
    if (!sum->slope) sum->index = NULL;
    return !x.index || !y.index || x.index == y.index;
}

static bool find_line(peeler *self, ir_node *value, int depth, line *found) {
    ir_rewriter *r = &self->base.r;
    ir_builder *b = r->b;
    const outcome *known = ir_table_get(&self->outcomes, value);
    if (value->type != IR_I32 || !depth) return false;
    vec_push(b->memory, &self->terms, value);
    line x, y;
    if (known) {
        *found = known->form;
    } else if (!ir_is_inside(value, self->body)) {
        *found = line_between(ir_mapped(r, value), ir_mapped(r, value));
    } else if (value->op == IR_ARG && value->region == self->body) {
        *found = (line){value, 1, 1, ir_i32(b, 0), ir_i32(b, 0)};
    } else if (value->op == IR_ARG) {
        const ir_node *loop = value->region->owner;
        if (value->imm || constant_trips(loop) < 1 || llabs((int64_t)ir_arg(loop, 0)->imm) > WIDEST_BORDER ||
            constant_trips(loop) > 2 * WIDEST_BORDER + 1)
            return false;
        *found = line_between(ir_i32(b, (int64_t)ir_arg(loop, 0)->imm), ir_i32(b, (int64_t)ir_arg(loop, 1)->imm - 1));
    } else if (value->op == IR_MUL && ir_arg(value, 1)->op == IR_CONST) {
        int64_t factor = (int64_t)ir_arg(value, 1)->imm;
        if (!find_line(self, ir_arg(value, 0), depth - 1, &x)) return false;
        *found = scaled(b, x, factor);
    } else if ((value->op != IR_ADD && value->op != IR_SUB) || !find_line(self, ir_arg(value, 0), depth - 1, &x) ||
               !find_line(self, ir_arg(value, 1), depth - 1, &y) ||
               !add_lines(b, x, scaled(b, y, value->op == IR_ADD ? 1 : -1), found)) {
        return false;
    }
    return found->weight <= HEAVIEST_LINE;
}

static void require_small(peeler *self, ir_node *value) {
    ir_builder *b = self->base.r.b;
    ir_node *from_least = ir_with_int(b, IR_ADD, ir_mapped(&self->base.r, value), LARGEST_LEAF);
    self->holds = both(b, self->holds, ir_with_int(b, IR_ULT, from_least, 2L * LARGEST_LEAF));
}

// Narrows the interior until `x >= least` all through it. The slope is a power of two, or its negative.
static void require_at_least(peeler *self, line x, int64_t least) {
    ir_builder *b = self->base.r.b;
    ir_node *spare = ir_with_int(b, IR_SHR, ir_with_int(b, IR_SUB, x.low, least), __builtin_ctzll(llabs(x.slope)));
    ir_node **first = &self->firsts.at[x.index->imm], **end = &self->ends.at[x.index->imm];
    if (x.slope > 0)
        *first = ir_binary(b, IR_MAX, *first, ir_binary(b, IR_SUB, ir_i32(b, 0), spare));
    else
        *end = ir_binary(b, IR_MIN, *end, ir_with_int(b, IR_ADD, spare, 1));
}

static bool is_small_constant(const ir_node *value) {
    return value->op == IR_CONST && llabs((int64_t)value->imm) <= WIDEST_BORDER;
}

// Whether the edge cuts short a loop that starts alike in all iterations, as `min(taps, i + 1)` does.
static bool ends_taps(const peeler *self, const ir_node *edge) {
    ir_nodes all = edge->op == IR_MIN ? ir_all_nodes(self->base.r.b->memory, self->body) : IR_NONE;
    ir_each_node (loop, all) {
        int64_t offset = 0;
        if (loop->op == IR_FOR && !ir_is_inside(ir_arg(loop, 0), self->body) &&
            without_offset(ir_arg(loop, 1), &offset) == edge)
            return true;
    }
    return false;
}

static bool settle_comparison(peeler *self, const ir_node *edge, const line sides[2], outcome *found) {
    ir_builder *b = self->base.r.b;
    line gap;
    uint32_t own = sides[1].index != NULL;
    if (!sides[0].index == !sides[1].index || !add_lines(b, sides[1], scaled(b, sides[0], -1), &gap) ||
        (llabs(gap.slope) & (llabs(gap.slope) - 1)))
        return false;
    bool is_lower =
        ends_taps(self, edge) ? sides[own].slope > 0 : is_small_constant(sides[sides[own].slope > 0 ? !own : own].low);
    bool rises = (gap.slope > 0) == is_lower; // the second operand is the greater
    bool is_strict = edge->op == IR_EQ || edge->op == IR_NE || edge->op == (rises ? IR_LT : IR_LE);
    require_at_least(self, rises ? gap : scaled(b, gap, -1), is_strict);
    uint32_t picked = rises == (edge->op == IR_MAX);
    if (edge->type != IR_BOOL)
        *found = (outcome){.value = ir_arg(edge, picked), .form = sides[picked]};
    else
        *found = (outcome){.value = ir_bool(b, edge->op == IR_EQ || edge->op == IR_NE ? edge->op == IR_NE : rises)};
    return true;
}

// `(x + n - 1) % n` is `x - 1`.
static bool settle_remainder(peeler *self, const ir_node *edge, const line sides[2], outcome *found) {
    ir_builder *b = self->base.r.b;
    ir_node *size = ir_arg(edge, 1);
    // The rows that a time tile runs together have a slope of their count.
    bool has_slope = sides[0].slope == 1 || (self->is_in_kernel && (sides[0].slope == 2 || sides[0].slope == 4));
    if (!has_slope || ir_is_inside(size, self->body) || is_small_constant(size)) return false;
    index_form form = form_of(b->memory, ir_arg(edge, 0));
    bool adds_size = size->op == IR_CONST && 2 * form.offset > (int64_t)size->imm;
    vec_each (term, &form.terms) adds_size |= term->value == size && term->factor == 1;
    line inside, room;
    add_lines(b, sides[0], scaled(b, sides[1], -(int64_t)adds_size), &inside);
    add_lines(b, sides[1], scaled(b, inside, -1), &room);
    if (room.weight > 2L * HEAVIEST_LINE) return false;
    require_at_least(self, inside, 0);
    require_at_least(self, room, 1);
    *found = (outcome){ir_arg(edge, 0), adds_size ? size : NULL, inside};
    return true;
}

static bool settle(peeler *self, ir_node *node) {
    arena *memory = self->base.r.b->memory;
    bool is_remainder = node->op == IR_REM || node->op == IR_UREM;
    bool compares = node->op == IR_MIN || node->op == IR_MAX || ir_has_trait(node, IR_OP_COMPARES);
    line sides[2];
    outcome found;
    self->terms.count = 0;
    if ((!is_remainder && !compares) || node->op == IR_ULT ||
        !find_line(self, ir_arg(node, 0), DEEPEST_LINE, &sides[0]) ||
        !find_line(self, ir_arg(node, 1), DEEPEST_LINE, &sides[1]) ||
        !(is_remainder ? settle_remainder : settle_comparison)(self, node, sides, &found))
        return false;
    ir_each_node (term, self->terms) {
        if (!ir_is_inside(term, self->body)) require_small(self, term);
        if (ir_is_inside(term, self->body) && term->op >= IR_ADD && term->op <= IR_MUL)
            ir_table_set(memory, &self->cannot_wrap, term, term);
    }
    ir_table_set(memory, &self->outcomes, node, arena_copy(memory, &found, sizeof found));
    return true;
}

// Returns whether the edges cost enough to be worth peeling. Cheap edges outside any loop are not, since such a kernel
// waits for memory anyway, unless it is a time tile.
static bool find_edges(peeler *self, const ir_node *parallel) {
    ir_nodes all = ir_all_nodes(self->base.r.b->memory, self->body);
    bool matter = false;
    ir_each_node (node, all) {
        if (!settle(self, node)) continue;
        bool divides = (node->op == IR_REM || node->op == IR_UREM) && ir_arg(node, 1)->op != IR_CONST;
        bool has_neighbours = ir_arg(node, 0)->op != IR_ARG;
        matter |= self->is_in_kernel || (divides && has_neighbours) || loop_depth(node, self->body);
    }
    ir_each_node (loop, all) {
        for (uint32_t end = 0; loop->op == IR_FOR && end < 2; end++) {
            ir_nodes under = slice_of(self->base.r.b->memory, self->body, IR_LIST(ir_arg(loop, end)));
            ir_each_node (node, under) matter |= ir_table_get(&self->outcomes, node) != NULL;
        }
    }
    ir_each_node (bound, parallel->args) require_small(self, bound);
    return matter;
}

static ir_node *pays(const peeler *self, ir_nodes counts) {
    ir_builder *b = self->base.r.b;
    const ir_target *target = self->base.c->target;
    if (self->is_in_kernel) return ir_bool(b, true);
    ir_node *all = target->runs_grids
                       ? ir_binary(b, IR_LE, ir_i64(b, (int64_t)target->compute_units * FEWEST_ON_A_UNIT),
                                   iteration_count(b, counts))
                       : ir_binary(b, IR_LE, ir_i32(b, SHORTEST_ROW), vec_last(&counts));
    for (uint32_t d = 0; d < counts.count; d++) {
        ir_node *inside = ir_binary(b, IR_SUB, self->ends.at[d], self->firsts.at[d]);
        ir_node *border = ir_binary(b, IR_SUB, counts.at[d], inside);
        all = both(b, all, ir_binary(b, IR_LE, border, ir_with_int(b, IR_DIV, inside, NARROWEST_INTERIOR)));
    }
    return all;
}

static ir_node *has_iterations(ir_builder *b, ir_nodes froms, ir_nodes belows) {
    ir_node *all = NULL;
    for (uint32_t d = 0; d < froms.count; d++) all = both(b, all, ir_binary(b, IR_LT, froms.at[d], belows.at[d]));
    return all;
}

static void copy_box(ir_rewriter *r, const ir_node *parallel, ir_nodes froms, ir_nodes belows, uint16_t flags) {
    ir_node *branch = ir_open(r->b, IR_IF, IR_LIST(has_iterations(r->b, froms, belows)));
    ir_node *nest = open_nest(r->b, froms, belows, (uint16_t)parallel->flags | flags);
    inline_with(r, parallel->regions[0], nest->regions[0]->params);
    ir_close(r->b, nest);
    ir_close(r->b, branch);
}

// Parts 2 d and 2 d + 1 lie before and after the interior along axis d, and within it along the earlier axes.
static void copy_border(peeler *self, const ir_node *parallel, ir_nodes froms, ir_nodes belows) {
    ir_builder *b = self->base.r.b;
    ir_node *parts = ir_open(b, IR_FOR, IR_LIST(ir_i32(b, 0), ir_i32(b, 2L * froms.count)));
    ir_node *part = ir_region_param(parts, 0);
    parts->imm = 1;
    for (uint32_t d = 0; d < froms.count; d++) {
        ir_node *first = self->firsts.at[d], *end = self->ends.at[d];
        ir_node *is_before = ir_with_int(b, IR_EQ, part, 2L * d), *is_after = ir_with_int(b, IR_EQ, part, (2L * d) + 1);
        ir_node *is_within = ir_binary(b, IR_LT, ir_i32(b, (2L * d) + 1), part);
        froms.at[d] = ir_select(b, is_after, end, ir_select(b, is_within, first, froms.at[d]));
        belows.at[d] = ir_select(b, is_before, first, ir_select(b, is_within, end, belows.at[d]));
    }
    // A time tile meets the ends of its rows again and again, and a vector would spend most of its gathers on nothing.
    if (self->is_in_kernel) {
        ir_node *length = ir_binary(b, IR_SUB, vec_last(&belows), vec_last(&froms));
        ir_node *is_short = ir_open(b, IR_IF, IR_LIST(ir_with_int(b, IR_ULT, length, SHORTEST_VECTOR)));
        copy_box(&self->base.r, parallel, froms, belows, IR_SCALAR_ONLY);
        ir_else(b, is_short);
    }
    copy_box(&self->base.r, parallel, froms, belows, 0);
    if (self->is_in_kernel) ir_close(b, b->region->owner);
    ir_close(b, parts);
}

static bool peel(peeler *self, const ir_node *parallel) {
    ir_rewriter *r = &self->base.r;
    ir_builder *b = r->b;
    const compilation *c = self->base.c;
    const ir_region *body = parallel->regions[0];
    if (parallel->op != IR_PARALLEL || (parallel->flags & IR_SCALAR_ONLY) || body->params.count > MOST_AXES ||
        region_cost(body) > COSTLIEST_BODY || region_contains(body, IR_PARALLEL) || region_contains(body, IR_GUARD) ||
        region_contains(body, IR_PRINT) || (region_traits(body) & IR_OP_COMBINES) ||
        find_tile_nest(c, parallel, &(tile_nest){0}))
        return false;
    ir_nodes froms = ir_mapped_list(r, nest_froms(b, parallel)), belows = ir_mapped_list(r, nest_belows(parallel));
    self->body = body;
    self->holds = NULL;
    self->outcomes = self->cannot_wrap = (ir_table){0};
    self->firsts = joined(b->memory, froms, IR_NONE);
    self->ends = joined(b->memory, belows, IR_NONE);
    if (!find_edges(self, parallel)) return false;
    ir_node *suits = both(b, self->holds, has_iterations(b, self->firsts, self->ends));
    suits = both(b, suits, if_it_pays(c, b, pays(self, nest_counts(r, parallel))));
    self->firsts.at[0] = ir_select(b, suits, self->firsts.at[0], belows.at[0]);
    self->ends.at[0] = ir_select(b, suits, self->ends.at[0], belows.at[0]);
    b->site = parallel->site;
    self->is_in_interior = true;
    copy_box(r, parallel, self->firsts, self->ends, 0);
    self->is_in_interior = false;
    copy_border(self, parallel, froms, belows);
    ir_add_remark(b->function, parallel->site, false, "when large enough, runs its border apart from the rest");
    return true;
}

static bool copy_in_interior(peeler *self, const ir_node *node) {
    ir_rewriter *r = &self->base.r;
    const outcome *known = ir_table_get(&self->outcomes, node);
    if (known) {
        ir_node *value = ir_mapped(r, known->value);
        ir_map(r, node, known->shift ? ir_binary(r->b, IR_SUB, value, ir_mapped(r, known->shift)) : value);
        return true;
    }
    if (!ir_table_get(&self->cannot_wrap, node)) return false;
    copy_as_proven(r, node);
    return true;
}

static bool rewrite(ir_rewriter *r, ir_node *node) {
    peeler *self = (peeler *)r;
    if (self->is_in_interior) return copy_in_interior(self, node);
    if (!is_kernel(node)) return false;
    if (is_time_tile(node)) {
        self->is_in_kernel = true;
        ir_copy_node(r, node);
        self->is_in_kernel = false;
    } else if (!peel(self, node)) {
        ir_copy_verbatim(r, node);
    }
    return true;
}

void peel_borders(const compilation *c) {
    peeler state = {.base = {.r.hook = rewrite, .c = c}};
    if (c->options->optimises) ir_rewrite(c->function, &state.base.r);
}
