// On a CPU, keeps an iteration's own line of a matrix in private memory while it goes over that line again and again,
// as a QR factorisation does. In the matrix, a column has a page for each element, and shares its cache lines with
// other threads. Neighbouring iterations' rows lie far apart. The private copies lie side by side.
//
//     parallel (j) {                                    parallel (j) {
//         for k {                                           for i { own[i] = a[i][j] }
//             s = for i { s + q[i][k] * a[i][j] }   =>      for k { ... own[i] ... }
//             for i { a[i][j] -= q[i][k] * s }              for i { a[i][j] = own[i] }
//         }                                             }
//     }
//
// The line is what the stores write in the first and the last round, so the copying touches only what Java writes. The
// host tests that the other accesses to the line stay within that, and that the rest never meet it.
#include "analysis/dependence.h"
#include "analysis/hulls.h"
#include "ir/slices.h"
#include "passes/schedule/scheduler.h"

enum {
    LINE_BYTES = 32 << 10,
    MOST_LINES = 4,
    MOST_ACCESSES = 64,
    SHORTEST_LINE = 32,
    FEWEST_ROUNDS = 6,
    DEEPEST_TERM = 6
};

typedef struct {
    ir_node *from, *below; // on the host, as i64
} stretch;

typedef struct {
    ir_nodes writers; // the stores that fill stretches of it
    stretch whole;
    ir_node *from, *count; // the same, as i32
    ir_node *copy;
} line;

typedef struct {
    line *line;
    ir_node *place; // in the line
} use;

typedef struct {
    pass base;
    dependence_analysis *analysis;
    const ir_region *kernel;
    variations along; // neighbouring iterations
    const ir_node *rounds;
    ir_nodes accesses; // in the rounds
    VEC(line *) lines;
    ir_table uses; // an access -> use *
} keeper;

static ir_node *trip_of(const ir_node *access) {
    return access->region->params.at[0];
}

// The trip of the store's loop, with any offsets that its index adds to it.
static ir_node *own_place(const keeper *self, const ir_node *store) {
    ir_node *place = trip_of(store);
    ir_nodes round = IR_LIST(ir_region_param(self->rounds, 0));
    ir_each_node (sum, store->region->nodes)
        if (sum->op == IR_ADD && ir_list_has(sum->args, place) &&
            is_computable(ir_arg(sum, ir_arg(sum, 0) == place), self->kernel, round) &&
            follows_from(ir_arg(store, 1), sum, DEEPEST_TERM))
            place = sum;
    return place;
}

// Whether `index` is `pattern`, a part of the store's index, with some other value for the store's own place.
static bool matches(const keeper *self, const ir_node *own, const ir_node *pattern, ir_node *index, ir_node **place) {
    if (pattern == own) return is_same_value(*place = *place ? *place : index, index);
    if (!ir_is_inside(pattern, self->rounds->regions[0])) return is_same_value(pattern, index);
    bool is_fixed = pattern->op == IR_LOAD ? pattern->flags & index->flags & IR_READ_ONLY
                                           : ir_has_trait(pattern, IR_OP_PURE) && pattern->args.count;
    if (!is_fixed || pattern->op != index->op || pattern->type != index->type || pattern->imm != index->imm ||
        pattern->args.count != index->args.count)
        return false;
    for (uint32_t i = 0; i < index->args.count; i++)
        if (!matches(self, own, ir_arg(pattern, i), ir_arg(index, i), place)) return false;
    return true;
}

// NULL if the access is not to the line that the store writes.
static ir_node *place_in_line(const keeper *self, const ir_node *store, const ir_node *access) {
    ir_node *place = NULL;
    bool is_alike = ir_arg(access, 0) == ir_arg(store, 0) && accessed_type(access) == accessed_type(store) &&
                    !ir_mask(access) &&
                    matches(self, own_place(self, store), ir_arg(store, 1), ir_arg(access, 1), &place);
    return is_alike ? place : NULL;
}

static bool keeps_order(const ir_node *loop) {
    return loop->op == IR_FOR && loop->results.count && !(loop->flags & IR_REDUCES);
}

// The lanes can go along a row where it lies, unless one of its loops keeps its order.
static bool is_awkward(const keeper *self, const ir_node *store) {
    const ir_node *index = ir_arg(store, 1);
    if (is_uniform(&self->along, index)) return false;
    variations down = variations_along(self->base.r.b->memory, store->region, trip_of(store));
    if (is_far_apart(variation_of(&down, index))) return true;
    ir_each_node (access, self->accesses)
        if (keeps_order(access->region->owner) && place_in_line(self, store, access))
            return is_far_apart(variation_of(&self->along, index));
    return false;
}

// Whether the store surely writes a stretch of places in each round, whose ends the host can tell.
static bool is_writer(const keeper *self, const ir_node *store) {
    const ir_node *loop = store->region->owner;
    if (store->op != IR_STORE || loop->region != self->rounds->regions[0] ||
        (loop->op != IR_FOR && (loop->op != IR_PARALLEL || store->region->params.count != 1)))
        return false;
    const ir_node *trip = trip_of(store);
    ir_nodes round = IR_LIST(ir_region_param(self->rounds, 0));
    return trip->type == IR_I32 && !ir_is_inside(ir_arg(store, 0), self->kernel) &&
           (!loop_from(trip) || is_computable(loop_from(trip), self->kernel, round)) &&
           is_computable(loop_below(trip), self->kernel, round) && place_in_line(self, store, store);
}

static stretch written_in(keeper *self, const ir_node *store, ir_node *round) {
    ir_rewriter *r = &self->base.r;
    ir_builder *b = r->b;
    ir_node *trip = trip_of(store), *index = ir_region_param(self->rounds, 0);
    ir_node *first = loop_from(trip) ? loop_from(trip) : ir_i32(b, 0);
    first = recompute(r, first, self->kernel, IR_LIST(index), IR_LIST(round));
    ir_node *below = recompute(r, loop_below(trip), self->kernel, IR_LIST(index), IR_LIST(round));
    ir_node *trips = trip_count(b, to_i64(b, first), to_i64(b, ir_binary(b, IR_MAX, first, below)));
    ir_node *from = recompute(r, own_place(self, store), self->kernel, IR_LIST(index, trip), IR_LIST(round, first));
    return (stretch){to_i64(b, from), ir_binary(b, IR_ADD, to_i64(b, from), trips)};
}

// Both, if they touch; and otherwise the longer.
static stretch united(ir_builder *b, stretch x, stretch y) {
    ir_node *touch = both(b, ir_binary(b, IR_LE, x.from, y.below), ir_binary(b, IR_LE, y.from, x.below));
    ir_node *grows = ir_binary(b, IR_LT, ir_binary(b, IR_SUB, x.below, x.from), ir_binary(b, IR_SUB, y.below, y.from));
    stretch longer = {ir_select(b, grows, y.from, x.from), ir_select(b, grows, y.below, x.below)};
    return (stretch){ir_select(b, touch, ir_binary(b, IR_MIN, x.from, y.from), longer.from),
                     ir_select(b, touch, ir_binary(b, IR_MAX, x.below, y.below), longer.below)};
}

static line line_of(keeper *self, const ir_node *store, ir_nodes rounds) {
    ir_builder *b = self->base.r.b;
    line own = {0};
    ir_node *last = ir_with_int(b, IR_SUB, rounds.at[1], 1);
    ir_each_node (other, self->accesses) {
        if (!is_writer(self, other) || place_in_line(self, store, other) != own_place(self, other)) continue;
        stretch written = written_in(self, other, rounds.at[0]);
        written = united(b, written, written_in(self, other, last));
        own.whole = own.writers.count ? united(b, own.whole, written) : written;
        vec_push(b->memory, &own.writers, other);
    }
    own.from = to_i32(b, own.whole.from);
    own.count = to_i32(b, ir_with_int(b, IR_MIN, ir_binary(b, IR_SUB, own.whole.below, own.whole.from), INT32_MAX));
    return own;
}

static ir_node *and_within(keeper *self, ir_node *holds, stretch whole, const ir_node *access, ir_node *place) {
    ir_builder *b = self->base.r.b;
    interval_finder finder = finder_for(&self->base.r, self->kernel);
    interval reach = interval_in(&finder, access->region, place);
    if (!holds || !reach.low || !reach.high || reach.is_from_data) return NULL;
    holds = both(b, both(b, holds, reach.valid), ir_binary(b, IR_LE, whole.from, reach.low));
    return both(b, holds, ir_binary(b, IR_LT, reach.high, whole.below));
}

// Adds that no writer meets the access; or, if that is a writer too, that they meet only at equal places.
static ir_node *and_apart(keeper *self, ir_node *holds, const line *own, const ir_node *access) {
    ir_rewriter *r = &self->base.r;
    ir_each_node (store, own->writers) {
        dependence_query query = {access_of(store), access_of(access), .common = self->rounds->region};
        query_term terms[2] = {{own_place(self, store), END_FIRST, -1}};
        if (ir_list_has(own->writers, access)) {
            terms[1] = (query_term){own_place(self, access), END_SECOND, 1};
            vec_push(r->b->memory, &query.facts, (query_fact){{terms, COUNT_OF(terms), COUNT_OF(terms)}, -1});
        }
        holds = and_independent(self->analysis, holds, &query, r, self->kernel);
    }
    return holds;
}

// The host's test that a copy can stand for the line; NULL if there is none.
static ir_node *can_copy(keeper *self, const line *own) {
    const ir_node *store = own->writers.at[0];
    ir_node *holds = ir_with_int(self->base.r.b, IR_LE, own->count, LINE_BYTES / ir_scalar_bytes(accessed_type(store)));
    ir_each_node (access, self->accesses) {
        if (!may_alias(self->base.c->function, ir_arg(access, 0), ir_arg(store, 0))) continue;
        ir_node *place = place_in_line(self, store, access);
        if (place) holds = and_within(self, holds, own->whole, access, place);
        if (!place || ir_list_has(own->writers, access)) holds = and_apart(self, holds, own, access);
    }
    return holds;
}

static void add_line(keeper *self, const line *found) {
    arena *memory = self->base.r.b->memory;
    line *own = arena_copy(memory, found, sizeof *found);
    vec_push(memory, &self->lines, own);
    ir_each_node (access, self->accesses) {
        use one = {own, place_in_line(self, own->writers.at[0], access)};
        if (one.place) ir_table_set(memory, &self->uses, access, arena_copy(memory, &one, sizeof one));
    }
}

static bool find_accesses(keeper *self) {
    arena *memory = self->base.r.b->memory;
    ir_nodes all = ir_all_nodes(memory, self->rounds->regions[0]);
    self->accesses = IR_NONE;
    ir_each_node (node, all) {
        if (!ir_has_trait(node, IR_OP_READS) && !ir_has_trait(node, IR_OP_WRITES)) continue;
        if ((node->op != IR_LOAD && node->op != IR_STORE) || node->flags & (IR_VOLATILE | IR_ORDERED)) return false;
        vec_push(memory, &self->accesses, node);
    }
    return self->accesses.count <= MOST_ACCESSES;
}

// Returns the host's test for the lines that the loop goes over, or NULL if it has none.
static ir_node *find_lines(keeper *self, const ir_node *loop) {
    ir_rewriter *r = &self->base.r;
    ir_builder *b = r->b;
    ir_nodes ends = {.at = loop->args.at, .count = 2};
    self->rounds = loop;
    if (loop->op != IR_FOR || !has_loop(loop->regions[0]) || ends.at[0]->type != IR_I32 ||
        !fills_hull(ir_region_param(loop, 0), self->kernel) || !find_accesses(self))
        return NULL;
    ends = ir_mapped_list(r, ends);
    ir_node *holds = NULL, *pays = ir_binary(b, IR_LE, ir_i32(b, FEWEST_ROUNDS), trip_count(b, ends.at[0], ends.at[1]));
    ir_each_node (store, self->accesses) {
        if (self->lines.count == MOST_LINES || ir_table_get(&self->uses, store) || !is_writer(self, store) ||
            !is_awkward(self, store))
            continue;
        line own = line_of(self, store, ends);
        ir_node *test = can_copy(self, &own);
        if (!test) continue;
        add_line(self, &own);
        holds = both(b, holds, test);
        pays = both(b, pays, ir_binary(b, IR_LE, ir_i32(b, SHORTEST_LINE), own.count));
    }
    if (!holds) return NULL;
    return both(b, both(b, holds, ir_binary(b, IR_LT, ends.at[0], ends.at[1])), if_it_pays(self->base.c, b, pays));
}

static void move_line(keeper *self, const line *own, bool is_out) {
    ir_rewriter *r = &self->base.r;
    ir_builder *b = r->b;
    const ir_node *store = own->writers.at[0];
    b->site = store->site;
    ir_node *loop = ir_open(b, IR_FOR, IR_LIST(ir_i32(b, 0), own->count)), *place = ir_region_param(loop, 0);
    slicer copy = slicer_of(r, self->rounds->regions[0]);
    ir_map(&copy.r, own_place(self, store), index_sum(b, place, own->from));
    ir_node *pointers[] = {ir_mapped(r, ir_arg(store, 0)), own->copy};
    ir_node *indices[] = {sliced(&copy, ir_arg(store, 1)), place};
    ir_node *element = ir_load(b, accessed_type(store), pointers[is_out], indices[is_out], NULL, 0);
    ir_store(b, pointers[!is_out], indices[!is_out], element, NULL, 0);
    ir_close(b, loop);
}

static void copy_rounds(keeper *self, ir_node *rounds) {
    ir_rewriter *r = &self->base.r;
    vec_each (own, &self->lines) {
        (*own)->copy = ir_allocate(r->b, IR_PRIVATE, LINE_BYTES);
        move_line(self, *own, false);
    }
    ir_copy_node(r, rounds);
    vec_each (own, &self->lines) move_line(self, *own, true);
    ir_add_remark(r->b->function, rounds->site, false,
                  "goes over each iteration's own row or column many times, so it works on a compact copy");
}

static void copy_use(ir_rewriter *r, ir_node *access, const use *one) {
    ir_node *place = ir_binary(r->b, IR_SUB, ir_mapped(r, one->place), one->line->from);
    if (access->op == IR_STORE)
        ir_store(r->b, one->line->copy, place, ir_mapped(r, ir_arg(access, 2)), NULL, 0);
    else
        ir_map(r, access, ir_load(r->b, access->type, one->line->copy, place, NULL, 0));
}

static void copy_kernel(keeper *self, ir_node *kernel) {
    arena *memory = self->base.r.b->memory;
    self->kernel = kernel->regions[0];
    self->along =
        variations_along(memory, self->kernel, ir_region_param(kernel, contiguous_dimension(self->base.c, kernel)));
    self->lines.count = 0;
    ir_nodes all = ir_all_nodes(memory, self->kernel);
    ir_node *holds = NULL;
    for (uint32_t i = 0; i < all.count && !holds; i++) holds = find_lines(self, all.at[i]);
    if (holds)
        copy_where(&self->base.r, holds, kernel);
    else
        ir_copy_verbatim(&self->base.r, kernel);
}

static bool has_nested_loops(const ir_node *kernel) {
    ir_each_node (node, kernel->regions[0]->nodes)
        if (node->regions[0] && has_loop(node->regions[0])) return true;
    return false;
}

static bool rewrite(ir_rewriter *r, ir_node *node) {
    keeper *self = (keeper *)r;
    const use *one = ir_table_get(&self->uses, node);
    if (one) {
        copy_use(r, node, one);
    } else if (node == self->rounds) {
        copy_rounds(self, node);
    } else if (!is_kernel(node) || kernel_around(node)) {
        return false;
    } else if (node->op == IR_PARALLEL && !node->flags && has_nested_loops(node) && !ir_contains(node, IR_GUARD)) {
        copy_kernel(self, node);
    } else {
        ir_copy_verbatim(r, node);
    }
    return true;
}

void keep_lines(const compilation *c) {
    if (!c->options->optimises || c->target->runs_grids || !region_contains(c->function->body, IR_STORE)) return;
    keeper state = {.base = {.r.hook = rewrite, .c = c}, .analysis = dependence_analysis_create(c->function, NULL)};
    ir_rewrite(c->function, &state.base.r);
}
