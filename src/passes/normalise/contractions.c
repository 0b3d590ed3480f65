// Brings a contraction to the one form that tiles take (schedule/tiles.h): a batch, a row and a column, and one loop
// with the same bounds for all. Branches and bounds around the step become a condition on it.
//
//     parallel (o, y, x) {                              parallel (o, p) {                 y = p / w, x = p % w
//         for c, dy, dx {                                   for t {                       c, dy, dx from t
//             if (y + dy >= h) continue;          =>            s = y + dy < h ? s + in[..] * w[..] : s
//             s += in[c][y + dy][x + dx] * w[o][..]         }
//     }   }                                             }
//
// Each result still takes its terms in Java's order. A load that a row or a column shares can depend on no other side's
// condition, so it may run where Java would not run it; the host tests that it stays inside its array.
#include "ir/slices.h"
#include "passes/normalise/contraction.h"
#include "passes/schedule/tiles.h"

enum {
    SHORTEST_SIDE = 8,
    FEWEST_TRIPS = 8,
    NARROWEST_BAND = 32,
    LEAST_WORK = 1 << 17,
    LONGEST_GROUP = 1 << 30,
    LONGEST_FLAT_LOOP = 1 << 24,
    MOST_PACKED = 1 << 22,
};

static bool are_same(ir_nodes x, ir_nodes y) {
    for (uint32_t i = 0; i < x.count && x.count == y.count; i++)
        if (x.at[i] != y.at[i]) return false;
    return x.count == y.count;
}

static bool is_steady(const contraction *self, const ir_node *value) {
    return is_within(support_of(self->follows, value), UINT32_MAX);
}

static void add_premise(contraction *self, premise added) {
    ir_node *value = added.value;
    ir_op joining = added.index ? (added.truth ? IR_MAX : IR_MIN) : (added.truth ? IR_AND : IR_OR);
    if (!added.index && value->op == IR_XOR && ir_is_int(ir_arg(value, 1), 1)) {
        add_premise(self, (premise){added.region, ir_arg(value, 0), .truth = !added.truth});
    } else if (joining == IR_MIN && !added.is_inclusive && value->op == IR_ADD && ir_is_int(ir_arg(value, 1), 1) &&
               ir_arg(value, 0)->op == IR_MIN) {
        add_premise(self, (premise){added.region, ir_arg(value, 0), added.index, .is_inclusive = true});
    } else if (value->op == joining && ir_is_inside(value, self->kernel->regions[0])) {
        ir_each_node (part, value->args) {
            added.value = part;
            add_premise(self, added);
        }
    } else if (!added.index || ir_is_inside(value, self->kernel->regions[0])) { // the hull keeps to any other end
        vec_push(self->r->b->memory, &self->premises, added);
    }
}

static void descend(contraction *self, const ir_region *region, ir_nodes carried);

static void enter_loop(contraction *self, const ir_node *loop) {
    const ir_region *body = loop->regions[0];
    ir_node *index = body->params.at[0];
    vec_push(self->r->b->memory, &self->summed, index);
    self->summed_set |= index_bit(self->follows, index);
    for (uint32_t end = 0; end < 2; end++) add_premise(self, (premise){body, ir_arg(loop, end), index, .truth = !end});
    descend(self, body, ir_list_from(body->params, 1));
}

// Goes on through loops and branches that only pass the carried values along.
static void descend(contraction *self, const ir_region *region, ir_nodes carried) {
    ir_nodes next = ir_terminator(region)->args;
    const ir_node *inner = next.at[0]->op == IR_RESULT ? next.at[0]->owner : NULL;
    self->step = region;
    if (!inner || inner->region != region || !are_same(next, inner->results) || !ir_contains(inner, IR_LOAD) ||
        !is_steady(self, ir_arg(inner, 0)))
        return;
    if (inner->op == IR_FOR && is_steady(self, ir_arg(inner, 1)) &&
        index_bit(self->follows, ir_region_param(inner, 0)) && are_same(ir_list_from(inner->args, 2), carried))
        enter_loop(self, inner);
    for (int arm = 0; inner->op == IR_IF && arm < 2; arm++) {
        if (!are_same(ir_terminator(inner->regions[!arm])->args, carried)) continue;
        add_premise(self, (premise){inner->regions[arm], ir_arg(inner, 0), .truth = !arm});
        descend(self, inner->regions[arm], carried);
        return;
    }
}

static bool take_apart(contraction *self) {
    arena *memory = self->r->b->memory;
    ir_each_node (index, self->kernel->regions[0]->params) {
        index_set bit = index_bit(self->follows, index);
        vec_push(memory, &self->groups[bit & self->of->rows ? ROW : bit & self->of->columns ? COLUMN : BATCH], index);
    }
    vec_each (region, &self->of->path)
        add_premise(self,
                    (premise){*region, ir_arg((*region)->owner, 0), .truth = *region == (*region)->owner->regions[0]});
    if (!index_bit(self->follows, ir_region_param(self->of->loop, 0))) return false;
    enter_loop(self, self->of->loop);
    index_set innermost = index_bit(self->follows, vec_last(&self->summed));
    ir_each_node (next, ir_terminator(self->step)->args)
        if (support_of(self->follows, next).carried & ~innermost) return false;
    ir_nodes needed = slice_of(memory, self->of->loop->regions[0], ir_terminator(self->step)->args);
    ir_each_node (node, needed)
        if (ir_contains(node, IR_FOR) || ir_contains(node, IR_LOOP)) return false;
    return true;
}

static bool is_flat(const contraction *self) {
    return !self->premises.count && self->summed.count == 1 && self->groups[BATCH].count <= 1 &&
           self->groups[ROW].count == 1 && self->groups[COLUMN].count == 1;
}

static ir_node *count_together(const contraction *self, ir_nodes indices, int64_t most, ir_node **holds) {
    ir_builder *b = self->r->b;
    ir_nodes counts = {0};
    ir_each_node (index, indices) vec_push(b->memory, &counts, hull_of(self, index)->count);
    if (counts.count == 1) return counts.at[0];
    ir_node *total = ir_i32(b, 1);
    ir_each_node (count, counts) total = ir_binary(b, IR_MUL, total, count);
    *holds = both(b, *holds, ir_with_int(b, IR_LE, iteration_count(b, counts), most));
    return total;
}

static bool measure(contraction *self, ir_node **holds) {
    interval_finder finder = finder_for(self->r, self->kernel->regions[0]);
    ir_nodes indices = joined(finder.b->memory, finder.kernel->params, self->summed);
    ir_each_node (index, indices)
        if (!find_hull(&finder, index, (hull *)hull_of(self, index), holds)) return false;
    for (int group = 0; group < GROUP_COUNT; group++)
        self->counts[group] = count_together(self, self->groups[group], LONGEST_GROUP, holds);
    self->trips = count_together(self, self->summed, LONGEST_FLAT_LOOP, holds);
    return true;
}

// Adds to `holds` that the speculated loads stay inside their arrays. Their subscripts are copied into a draft nest
// over the hulls, only to find their intervals.
static bool test_speculation(const contraction *self, ir_node **holds) {
    ir_builder *b = self->r->b;
    ir_nodes loads = speculated_loads(self), indices = {0}, firsts = {0}, ends = {0};
    ir_nodes all = joined(b->memory, self->kernel->regions[0]->params, self->summed);
    if (!loads.count) return true;
    ir_each_node (load, loads)
        if (!is_computable(ir_arg(load, 1), self->kernel->regions[0], all) ||
            ir_is_inside(ir_arg(load, 0), self->kernel->regions[0]))
            return false;
    ir_each_node (index, all) {
        vec_push(b->memory, &firsts, hull_of(self, index)->first);
        vec_push(b->memory, &ends, ir_binary(b, IR_ADD, vec_last(&firsts), hull_of(self, index)->count));
    }
    ir_node *nest = open_nest(b, firsts, ends, 0);
    slicer copy = slicer_of(self->r, self->kernel->regions[0]);
    ir_map_list(&copy.r, all, nest->regions[0]->params);
    ir_each_node (load, loads) vec_push(b->memory, &indices, sliced(&copy, ir_arg(load, 1)));
    ir_yield(b, IR_NONE);
    ir_abandon(b, nest);
    ir_rewriter same = {.b = b};
    interval_finder finder = finder_for(&same, nest->regions[0]);
    for (uint32_t i = 0; i < loads.count; i++) {
        interval reach = interval_in(&finder, finder.kernel, indices.at[i]);
        if (!reach.low || !reach.high) return false;
        ir_node *length = to_i64(b, length_in(b, ir_mapped(self->r, ir_arg(loads.at[i], 0)), loads.at[i]->type));
        *holds = both(b, both(b, *holds, reach.valid),
                      both(b, ir_binary(b, IR_LE, ir_i64(b, 0), reach.low), ir_binary(b, IR_LT, reach.high, length)));
    }
    return true;
}

static ir_node *at_least(ir_builder *b, ir_node *count, int64_t least) {
    return ir_binary(b, IR_LE, ir_int(b, count->type, least), count);
}

// A tile takes every step that any of its iterations needs, so it would waste most of them on a narrow band.
static ir_node *is_wide_band(const contraction *self) {
    ir_builder *b = self->r->b;
    ir_nodes bounds = {.at = self->of->loop->args.at, .count = 2};
    ir_each_node (bound, bounds)
        if (!(support_of(self->follows, bound).indices & (self->of->rows | self->of->columns))) return NULL;
    ir_node *trips = usual_trips(self->r, self->follows, self->hulls, self->summed.at[0]);
    ir_node *is_most = ir_binary(b, IR_LE, ir_with_int(b, IR_SHR, hull_of(self, self->summed.at[0])->count, 2), trips);
    return ir_binary(b, IR_OR, at_least(b, trips, NARROWEST_BAND), is_most);
}

static ir_node *pays(const contraction *self) {
    ir_builder *b = self->r->b;
    ir_node *work =
        iteration_count(b, IR_LIST(self->counts[BATCH], self->counts[ROW], self->counts[COLUMN], self->trips));
    ir_node *has_sides = at_least(b, ir_binary(b, IR_MIN, self->counts[ROW], self->counts[COLUMN]), SHORTEST_SIDE);
    return both(b, both(b, has_sides, is_wide_band(self)),
                both(b, at_least(b, self->trips, FEWEST_TRIPS), at_least(b, work, LEAST_WORK)));
}

// Returns whether tiles will take what it has built.
static bool build(const compilation *c, const contraction *self) {
    ir_builder *b = self->r->b;
    ir_node *packed = iteration_count(b, IR_LIST(self->counts[BATCH], self->counts[ROW], self->trips));
    ir_node *is_small = ir_with_int(b, IR_LE, packed, c->options->schedule % 2 ? 0 : MOST_PACKED);
    ir_node *choice = self->summed.count > 1 ? ir_open(b, IR_IF, IR_LIST(is_small)) : NULL;
    if (choice) {
        build_flat_kernel(self, true);
        ir_else(b, choice);
    }
    build_flat_kernel(self, false);
    tile_nest unused;
    bool is_taken = find_tile_nest(c, vec_last(&b->region->nodes), &unused);
    if (choice) ir_close(b, choice);
    return is_taken;
}

static bool flatten(ir_rewriter *r, ir_node *kernel) {
    const compilation *c = pass_compilation(r);
    ir_builder *b = r->b;
    kernel_sums sums = find_sums(b->function, kernel);
    if (sums.all.count != 1 || sums.other_loops || ir_contains(kernel, IR_GUARD) || !sums.all.at->is_movable)
        return false;
    contraction self = {r, kernel, &sums.follows, .of = sums.all.at};
    ir_node *holds = NULL;
    if (!take_apart(&self) || is_flat(&self) || !measure(&self, &holds) || !test_speculation(&self, &holds))
        return false;
    ir_node *choice = ir_open(b, IR_IF, IR_LIST(both(b, holds, if_it_pays(c, b, pays(&self)))));
    if (!build(c, &self)) {
        ir_abandon(b, choice);
        return false;
    }
    close_or_copy(r, choice, kernel);
    ir_add_remark(b->function, self.of->loop->site, false, "is taken as a matrix product when large enough");
    return true;
}

static bool rewrite(ir_rewriter *r, ir_node *node) {
    if (!is_kernel(node)) return false;
    if (!flatten(r, node)) ir_copy_verbatim(r, node);
    return true;
}

void flatten_contractions(const compilation *c) {
    if (c->options->optimises) pass_rewrite(c, rewrite);
}
