// Time tiles on a CPU. Lines that lean left and right, by as much as each sweep needs of its neighbours, cut the rows
// and steps into diamonds. A diamond needs only the two below it, so each launch runs one level of them.
//
//     steps ^  2 /\ 2  /\ 2  /\ 2         for each level { parallel (diamond) {
//           |   /  \  /  \  /  \              for each strip of columns, for each few rows {
//           |  / 1  \/ 1  \/ 1  \                 for t { for each sweep { parallel (its part of those) } }
//           |  \    /\    /\    /             }
//           | 0 \  /0 \  /0 \  / 0        } }
//           +------------------------> rows
//
// The rows are taken as a ring, so that the halves at the two ends make one diamond. Within a diamond, each sweep lags
// behind those that it depends on, so that only a few rows of a strip are in use at any time. Nothing is computed twice
// or copied, and each element sees its reads and writes in Java's order.
//
// With three axes, there are too few planes to give every thread several high diamonds. So the rows of the planes are
// a second ring, and a tile is the overlap of a diamond from each. Each launch runs one pair of levels.
//
// A store that straddles two cache lines is slow, so the vectors begin where the lines do. Where the masks for that are
// dear, they do so only in strips that are too wide for the first-level cache.
#include "passes/stencils/tiling.h"

enum { USUAL, PLAIN, OTHER_STRIPS, WIDER_DIAMONDS, VARIANTS }; // what the tuner tries
enum {
    CUT_AXES = 2,
    JAMMED_ROWS = 4,
    NARROWEST_STRIP = 4,
    NARROW_ROWS = 24, // so many rows of a narrow strip of one grid fill the first-level cache
    WIDEST_VECTOR = 32,
    SHORTEST_PIECE_BYTES = 8192,
    NARROW_DIAMOND = 24, // rows
    WIDE_DIAMOND = 128,
    MOST_SHARES = 4,
    NARROW_DIAMOND_OF_PAIR = 12, // in each of two rings
    WIDE_DIAMOND_OF_PAIR = 32,
    LONGEST_ROUND = 1 << 16, // steps; this keeps the lags within an i32
    ROUND_WITHOUT_LAGS = 16,
    LEAST_UPDATES = 1 << 21, // of a small grid's positions, in all steps
    LEAST_IN_A_DIAMOND = 1 << 12,
};

// In step t of a round, a sweep keeps `t * slope + start` positions away from an edge.
typedef struct {
    int64_t slope, start[MOST_SWEEPS], last_start;
} lag;

// How one axis is cut.
typedef struct {
    lag lags[2];
    ir_node *from, *extent;     // of the hull
    ir_node *block;             // how many positions a sweep advances at a time
    uint32_t grain;             // the diamonds' corners lie at multiples of this
    ir_node *grains, *diamonds; // in the ring
    ir_node *threads;           // that share the ring
} cut;

typedef struct {
    pass *p;
    const stencil *s;
    uint32_t axes, rings; // how many axes are cut into blocks, and how many of those into diamonds
    uint32_t rows;        // that run together
    bool is_narrow;       // as the model would have its strips
    cut cuts[CUT_AXES];
    ir_node *steps;                    // of a round, at most
    ir_node *first_step, *round_steps; // of the round
    ir_node *step;                     // counts from the first
} splitter;

// The positions x with `x + upper lag` in the UPPER range, and `x - lower lag` in the LOWER one.
typedef struct {
    ir_node *from[2], *below[2];
    ir_node *turns[2]; // those of the ring that it reaches into: from the first to below the second
    ir_node *origin;   // where its position 0 lies; NULL if that depends on a turn that is not yet chosen
} diamond;

// How far to one side an iteration of `later` may depend on one of `earlier`; -1 if it never does.
static int64_t reach(const sweep *earlier, const sweep *later, uint32_t axis, int side) {
    int64_t most = -1;
    vec_each (x, &earlier->accesses) {
        vec_each (y, &later->accesses) {
            if (x->grid != y->grid || (x->node->op == IR_LOAD && y->node->op == IR_LOAD)) continue;
            range first = x->distance[axis], second = y->distance[axis];
            int64_t own = side == LOWER ? first.high - second.low : second.high - first.low;
            if (most < 0) most = 0;
            if (own > most) most = own;
        }
    }
    return most;
}

// Finds the sweeps' starts, as longest paths through the dependences. False if a cycle needs a steeper slope.
static bool settle(lag *l, uint32_t count, int64_t reaches[MOST_SWEEPS][MOST_SWEEPS]) {
    for (uint32_t round = 0; round <= count; round++) {
        bool has_moved = false;
        for (uint32_t later = 0; later < count; later++) {
            for (uint32_t earlier = 0; earlier < count; earlier++) {
                int64_t least = l->start[earlier] + reaches[earlier][later] - (earlier < later ? 0 : l->slope);
                if (reaches[earlier][later] < 0 || least <= l->start[later]) continue;
                l->start[later] = least;
                if (least > l->last_start) l->last_start = least;
                has_moved = true;
            }
        }
        if (!has_moved) return true;
    }
    return false;
}

static lag least_lag(const stencil *s, uint32_t axis, int side) {
    int64_t reaches[MOST_SWEEPS][MOST_SWEEPS];
    for (uint32_t earlier = 0; earlier < s->sweeps.count; earlier++)
        for (uint32_t later = 0; later < s->sweeps.count; later++)
            reaches[earlier][later] = reach(&s->sweeps.at[earlier], &s->sweeps.at[later], axis, side);
    lag l = {0};
    while (!settle(&l, s->sweeps.count, reaches)) l = (lag){.slope = l.slope + 1};
    return l;
}

// By how much the two lags grow in a step.
static int64_t growth(const cut *c) {
    return c->lags[LOWER].slope + c->lags[UPPER].slope;
}

static int64_t growth_or_one(const cut *c) {
    return growth(c) ? growth(c) : 1;
}

static int64_t last_starts(const cut *c) {
    return c->lags[LOWER].last_start + c->lags[UPPER].last_start;
}

// The greatest lag behind the front within so many steps.
static ir_node *last_lag(ir_builder *b, const cut *c, ir_node *steps) {
    const lag *l = &c->lags[UPPER];
    return scaled_sum(b, steps, l->slope, ir_i32(b, l->last_start - l->slope));
}

static ir_node *hull_extent(const splitter *t, uint32_t axis) {
    return ir_binary(t->p->r.b, IR_SUB, t->s->hull.below[axis], t->s->hull.from[axis]);
}

static ir_node *rounded_down(ir_builder *b, ir_node *x, ir_node *divisor) {
    ir_node *lowered = ir_binary(b, IR_SUB, x, ir_with_int(b, IR_SUB, divisor, 1));
    return ir_binary(b, IR_DIV, ir_select(b, ir_with_int(b, IR_LT, x, 0), lowered, x), divisor);
}

static ir_node *ring_length(ir_builder *b, const cut *c) {
    return ir_with_int(b, IR_MUL, c->grains, c->grain);
}

// The lines go on beyond both ends of the ring. Positions count from the hull's start.
static ir_node *line_at(ir_builder *b, const cut *c, ir_node *number) {
    ir_node *grains = ir_binary(b, IR_MUL, to_i64(b, number), to_i64(b, c->grains));
    return ir_with_int(b, IR_MUL, to_i32(b, rounded_down(b, grains, to_i64(b, c->diamonds))), c->grain);
}

// Fetches an element of each array that the sweep brings into the cache: those that it writes, and those that none
// does.
static void prefetch_at(const splitter *t, const sweep *w, ir_node *const position[MOST_AXES]) {
    ir_rewriter *r = &t->p->r;
    ir_builder *b = r->b;
    const ir_region *body = w->nest->regions[0];
    enter_position(t->s, w, r, position);
    ir_nodes all = ir_all_nodes(b->memory, body), indices = ir_mapped_list(r, body->params), arrays = {0};
    ir_each_node (node, all) {
        if (!is_access(node) || (node->op == IR_LOAD && access_at(w, node)) || ir_list_has(arrays, ir_arg(node, 0)) ||
            ir_is_inside(ir_arg(node, 0), body) || ir_arg(node, 1)->type != IR_I32 ||
            !is_computable(ir_arg(node, 1), body, body->params))
            continue;
        vec_push(b->memory, &arrays, ir_arg(node, 0));
        ir_node *place = recompute(r, ir_arg(node, 1), body, body->params, indices);
        place = scaled_sum(b, place, ir_scalar_bytes(accessed_type(node)), ir_i32(b, 0));
        ir_emit(b, &(ir_node){.op = IR_PREFETCH, .imm = 2, .args = IR_LIST(ir_mapped(r, ir_arg(node, 0)), place)});
    }
}

// The next strip comes from memory while this one is worked on. The rows take turns, so that the steps share the wait.
static void prefetch_next_strip(const splitter *t, const sweep *w, ir_node *const position[MOST_AXES], uint32_t rows) {
    ir_builder *b = t->p->r.b;
    if (t->axes < CUT_AXES || t->s->axes > CUT_AXES || (!w->flat_grid && (!w->index[0] || !w->index[1]))) return;
    ir_node *turn = ir_with_int(b, IR_AND, ir_binary(b, IR_SUB, t->step, position[0]), t->rows - 1);
    ir_node *distance =
        rows > 1 ? t->cuts[1].block : ir_select(b, ir_with_int(b, IR_EQ, turn, 0), t->cuts[1].block, ir_i32(b, 0));
    ir_node *row = rows > 1 ? index_sum(b, position[0], turn) : position[0];
    prefetch_at(t, w, (ir_node *[MOST_AXES]){row, index_sum(b, position[1], distance), position[2], position[3]});
}

// The sweep's iterations whose positions lie in `part`, with so many rows in each iteration.
static void copy_nest(const splitter *t, const sweep *w, const box *part, uint32_t rows) {
    ir_rewriter *r = &t->p->r;
    ir_builder *b = r->b;
    ir_nodes froms = {0}, belows = {0}, others = {0};
    uint32_t placed = w->flat_grid ? w->flat_grid->shape.rank : t->s->axes;
    ir_node *position[MOST_AXES] = {0}, *has_work = ir_bool(b, true);
    for (uint32_t axis = 0; axis < placed; axis++) {
        if (axis < t->axes) has_work = both(b, has_work, ir_binary(b, IR_LT, part->from[axis], part->below[axis]));
        if (!w->flat_grid && !w->index[axis]) continue;
        vec_push(b->memory, &froms, part->from[axis]);
        vec_push(b->memory, &belows, part->below[axis]);
    }
    ir_each_node (index, w->flat_grid ? IR_NONE : w->nest->regions[0]->params) {
        if (ir_list_has((ir_nodes){.at = (ir_node **)w->index, .count = placed}, index)) continue;
        vec_push(b->memory, &others, index);
        vec_push(b->memory, &froms, loop_from(index) ? ir_mapped(r, loop_from(index)) : ir_i32(b, 0));
        vec_push(b->memory, &belows, ir_mapped(r, loop_below(index)));
    }
    ir_node *branch = ir_open(b, IR_IF, IR_LIST(has_work));
    if (rows > 1) {
        belows.at[0] = quotient(b, ir_binary(b, IR_SUB, belows.at[0], froms.at[0]), ir_i32(b, rows));
        froms.at[0] = ir_i32(b, 0);
    }
    ir_node *nest = open_nest(b, froms, belows, t->p->c->target->has_cheap_masks || !t->is_narrow ? IR_ALIGNED : 0);
    ir_nodes indices = nest->regions[0]->params;
    for (uint32_t axis = 0, next = 0; axis < placed; axis++)
        if (w->flat_grid || w->index[axis]) position[axis] = indices.at[next++];
    if (rows > 1) position[0] = scaled_sum(b, position[0], rows, part->from[0]);
    ir_map_list(r, others, ir_list_from(indices, indices.count - others.count));
    prefetch_next_strip(t, w, position, rows);
    copy_rows(r, t->s, w, position, rows);
    ir_close(b, nest);
    ir_close(b, branch);
}

// Even rows that share no loads share the cost of starting a loop, which counts in a narrow strip.
static bool joins_rows(const splitter *t, const sweep *w) {
    bool is_area =
        t->s->axes == CUT_AXES && (w->flat_grid ? w->flat_grid->shape.rank == CUT_AXES : w->index[0] && w->index[1]);
    return rows_share_loads(t->s, w) || (is_area && t->axes == CUT_AXES && has_light_rows(w));
}

static void copy_part(const splitter *t, const sweep *w, const box *limits) {
    ir_builder *b = t->p->r.b;
    box part = w->positions;
    for (uint32_t axis = 0; axis < t->axes; axis++) {
        part.from[axis] = ir_binary(b, IR_MAX, part.from[axis], limits->from[axis]);
        part.below[axis] = ir_binary(b, IR_MIN, part.below[axis], limits->below[axis]);
    }
    b->site = w->nest->site;
    if (t->rows > 1 && joins_rows(t, w)) {
        box whole = part;
        ir_node *count = ir_with_int(b, IR_MAX, ir_binary(b, IR_SUB, part.below[0], part.from[0]), 0);
        part.from[0] = whole.below[0] = index_sum(b, part.from[0], ir_with_int(b, IR_AND, count, -(int64_t)t->rows));
        copy_nest(t, w, &whole, t->rows);
    }
    copy_nest(t, w, &part, 1);
}

static ir_node *open_range(ir_builder *b, ir_node *const ends[2]) {
    ir_node *loop = ir_open(b, IR_FOR, IR_LIST(ends[0], ends[1]));
    loop->imm = 1;
    return ir_region_param(loop, 0);
}

// Opens a loop over the blocks of a range, and narrows the range to the block.
static void open_blocks(const splitter *t, box *front, uint32_t axis) {
    ir_builder *b = t->p->r.b;
    ir_node *size = t->cuts[axis].block, *length = ir_binary(b, IR_SUB, front->below[axis], front->from[axis]);
    ir_node *count = quotient(b, index_sum(b, length, ir_with_int(b, IR_SUB, size, 1)), size);
    ir_node *block = open_range(b, (ir_node *[]){ir_i32(b, 0), count});
    front->from[axis] = index_sum(b, front->from[axis], ir_binary(b, IR_MUL, block, size));
    front->below[axis] = ir_binary(b, IR_MIN, front->below[axis], index_sum(b, front->from[axis], size));
}

// The turn of the ring in which a lower and an upper line meet.
static ir_node *turn_at(ir_builder *b, const cut *c, ir_node *lower, ir_node *upper) {
    int64_t whole = growth_or_one(c), share = c->lags[UPPER].slope;
    ir_node *place = scaled_sum(b, to_i64(b, lower), share, ir_with_int(b, IR_MUL, to_i64(b, upper), whole - share));
    return to_i32(b, rounded_down(b, place, ir_with_int(b, IR_MUL, to_i64(b, ring_length(b, c)), whole)));
}

// The diamonds of each level keep near the same rows, and so near the same cores.
static diamond diamond_at(ir_builder *b, const cut *c, ir_node *level, ir_node *number) {
    ir_node *drift = ir_with_int(b, IR_MUL, to_i64(b, level), c->lags[UPPER].slope);
    ir_node *lines[2];
    lines[UPPER] = index_sum(b, number, to_i32(b, ir_with_int(b, IR_DIV, drift, growth_or_one(c))));
    lines[LOWER] = ir_binary(b, IR_SUB, lines[UPPER], level);
    diamond d = {0};
    for (int side = LOWER; side <= UPPER; side++) {
        d.from[side] = line_at(b, c, lines[side]);
        d.below[side] = line_at(b, c, ir_with_int(b, IR_ADD, lines[side], 1));
    }
    d.turns[0] = turn_at(b, c, d.from[LOWER], ir_with_int(b, IR_SUB, d.from[UPPER], c->lags[UPPER].last_start));
    d.turns[1] = turn_at(b, c, ir_with_int(b, IR_ADD, d.below[LOWER], c->lags[LOWER].last_start - 1),
                         ir_with_int(b, IR_SUB, d.below[UPPER], 1));
    d.turns[1] = ir_with_int(b, IR_ADD, d.turns[1], 1);
    return d;
}

// Narrows the steps, from steps[0] to below steps[1], to those in which the two lags of some sweep add up to more than
// `nearest` and less than `farthest`.
static void narrow_steps(ir_builder *b, const cut *c, ir_node *nearest, ir_node *farthest, ir_node *steps[2]) {
    if (!growth(c)) return;
    ir_node *rate = ir_i32(b, growth(c)), *least = ir_with_int(b, IR_ADD, nearest, growth(c) - last_starts(c));
    steps[0] = ir_binary(b, IR_MAX, steps[0], quotient(b, ir_with_int(b, IR_MAX, least, 0), rate));
    steps[1] = ir_binary(b, IR_MIN, steps[1], quotient(b, ir_with_int(b, IR_ADD, farthest, growth(c) - 1), rate));
}

// The steps of the round in which the part of the tile at the front may have work.
static void find_steps(const splitter *t, const diamond tile[CUT_AXES], const box *front, ir_node *steps[2]) {
    ir_builder *b = t->p->r.b;
    steps[0] = ir_i32(b, 0);
    steps[1] = t->round_steps;
    for (uint32_t axis = 0; axis < t->rings; axis++)
        narrow_steps(b, &t->cuts[axis], ir_binary(b, IR_SUB, front->from[axis], tile[axis].below[LOWER]),
                     ir_binary(b, IR_SUB, front->below[axis], tile[axis].from[LOWER]), steps);
}

// Opens a loop over the diamond's turns of the ring. Returns where its position 0 then lies.
static ir_node *open_turns(ir_builder *b, const cut *c, const diamond *d) {
    ir_node *turn = open_range(b, d->turns);
    return ir_binary(b, IR_SUB, c->from, ir_binary(b, IR_MUL, turn, ring_length(b, c)));
}

// The front is where a sweep with no lag would be. Turns that depend on each other must take each sweep together.
static void copy_step(const splitter *t, const diamond tile[CUT_AXES], const box *front) {
    ir_builder *b = t->p->r.b;
    const ir_region *outside = b->region;
    enter_step(t->s, &t->p->r, index_sum(b, t->first_step, t->step));
    for (uint32_t number = 0; number < t->s->sweeps.count; number++) {
        box part = *front;
        for (uint32_t axis = 0; axis < t->axes; axis++) {
            const lag *upper = &t->cuts[axis].lags[UPPER];
            ir_node *behind = scaled_sum(b, t->step, -upper->slope, ir_i32(b, -upper->start[number]));
            part.from[axis] = index_sum(b, front->from[axis], behind);
            part.below[axis] = index_sum(b, front->below[axis], behind);
        }
        for (uint32_t axis = 0; axis < t->rings; axis++) {
            const diamond *d = &tile[axis];
            const lag *lower = &t->cuts[axis].lags[LOWER];
            ir_node *ahead = scaled_sum(b, t->step, lower->slope, ir_i32(b, lower->start[number]));
            ir_node *from = ir_binary(b, IR_MAX, part.from[axis], index_sum(b, d->from[LOWER], ahead));
            ir_node *below = ir_binary(b, IR_MIN, part.below[axis], index_sum(b, d->below[LOWER], ahead));
            ir_node *origin = d->origin ? d->origin : open_turns(b, &t->cuts[axis], d);
            part.from[axis] = index_sum(b, from, origin);
            part.below[axis] = index_sum(b, below, origin);
        }
        copy_part(t, &t->s->sweeps.at[number], &part);
        while (b->region != outside) ir_close(b, b->region->owner);
    }
}

static void launch_tiles(splitter *t, ir_node *const levels[CUT_AXES]) {
    ir_builder *b = t->p->r.b;
    ir_node *steps[2], *count = t->cuts[0].diamonds;
    if (t->rings > 1) count = ir_binary(b, IR_MUL, count, t->cuts[1].diamonds);
    ir_node *kernel = ir_open(b, IR_PARALLEL, IR_LIST(count)), *number = ir_region_param(kernel, 0);
    kernel->flags = IR_SCALAR_ONLY;
    diamond tile[CUT_AXES];
    box front = t->s->hull;
    for (uint32_t axis = t->rings; axis-- > 0;) {
        const cut *c = &t->cuts[axis];
        tile[axis] = diamond_at(b, c, levels[axis], axis ? modulo(b, number, c->diamonds) : number);
        if (axis) number = quotient(b, number, c->diamonds);
        if (!t->s->ring[axis]) tile[axis].origin = open_turns(b, c, &tile[axis]);
        front.from[axis] = tile[axis].from[UPPER];
        front.below[axis] = tile[axis].below[UPPER];
    }
    find_steps(t, tile, &front, steps);
    for (uint32_t axis = t->axes; axis-- > 0;) {
        const cut *c = &t->cuts[axis];
        if (axis >= t->rings) {
            front.from[axis] = scaled_sum(b, steps[0], c->lags[UPPER].slope, front.from[axis]);
            front.below[axis] = index_sum(b, front.below[axis], last_lag(b, c, steps[1]));
            front.below[axis] = ir_binary(b, IR_MAX, front.below[axis], front.from[axis]);
        }
        open_blocks(t, &front, axis);
    }
    find_steps(t, tile, &front, steps);
    t->step = open_range(b, steps);
    copy_step(t, tile, &front);
}

// Opens a loop over the levels that have work in the steps, and narrows those to the level's.
static ir_node *open_levels(ir_builder *b, const cut *c, ir_node *steps[2]) {
    ir_node *least = ir_with_int(b, IR_DIV, ir_with_int(b, IR_MUL, steps[0], growth(c)), c->grain);
    ir_node *most = scaled_sum(b, steps[1], growth(c), ir_i32(b, last_starts(c) - growth(c)));
    ir_node *grains = to_i64(b, c->grains), *diamonds = to_i64(b, c->diamonds);
    ir_node *first = quotient(b, ir_binary(b, IR_MUL, to_i64(b, least), diamonds), grains);
    ir_node *lines = ir_binary(b, IR_MUL, to_i64(b, blocks_covering(b, most, c->grain)), diamonds);
    ir_node *last = quotient(b, index_sum(b, lines, ir_with_int(b, IR_SUB, grains, 1)), grains);
    ir_node *level = open_range(b, (ir_node *[]){to_i32(b, first), ir_with_int(b, IR_ADD, to_i32(b, last), 1)});
    // A line is rounded down, so the farthest that two can be apart is found on the negative side.
    ir_node *farthest = ir_binary(b, IR_SUB, ir_i32(b, 0), line_at(b, c, ir_binary(b, IR_SUB, ir_i32(b, -1), level)));
    narrow_steps(b, c, line_at(b, c, ir_with_int(b, IR_SUB, level, 1)), farthest, steps);
    return level;
}

// A tile needs none of a higher level in either ring, so the levels may run in any nested order.
static void launch_round(splitter *t) {
    ir_builder *b = t->p->r.b;
    const ir_region *host = b->region;
    ir_node *steps[2] = {ir_i32(b, 0), t->round_steps}, *levels[CUT_AXES] = {0};
    for (uint32_t axis = 0; axis < t->rings; axis++) levels[axis] = open_levels(b, &t->cuts[axis], steps);
    launch_tiles(t, levels);
    while (b->region != host) ir_close(b, b->region->owner);
}

// What all the grids hold for one position along this axis and those before it, as an i64.
static ir_node *bytes_at(const splitter *t, uint32_t axis) {
    ir_builder *b = t->p->r.b;
    ir_node *bytes = ir_i64(b, 0);
    vec_each (grid, &t->s->grids)
        bytes = scaled_sum(b, to_i64(b, grid_stride(t->s, grid, &t->p->r, axis)), ir_scalar_bytes(grid->type), bytes);
    return bytes;
}

static ir_node *at_least_one(ir_builder *b, ir_node *x) {
    return ir_with_int(b, IR_MAX, x, 1);
}

// About how many steps a block of rows goes through before the next one starts.
static ir_node *steps_at_a_front(const splitter *t) {
    ir_builder *b = t->p->r.b;
    ir_node *steps = t->steps;
    for (const cut *c = t->cuts; c < t->cuts + t->rings; c++) {
        if (!growth(c)) continue;
        ir_node *lags = ir_with_int(b, IR_ADD, quotient(b, ring_length(b, c), c->diamonds), last_starts(c));
        steps = ir_binary(b, IR_MIN, steps, ir_with_int(b, IR_ADD, ir_with_int(b, IR_DIV, lags, growth(c)), 1));
    }
    return steps;
}

// In a narrow strip, what a sweep has just written is still in the first-level cache when the next one reads it. A wide
// strip keeps the rows of all steps in the second. With two rings, a wide strip is the whole tile, and a narrow one
// is for the second-level cache.
static void choose_blocks(splitter *t, ir_node *is_wide) {
    ir_builder *b = t->p->r.b;
    const compilation *c = t->p->c;
    t->cuts[0].block = ir_i32(b, 3);
    t->cuts[1].block = ir_i32(b, 5);
    if (c->options->schedule) return;
    ir_node *row = bytes_at(t, 0);
    if (t->axes > 1) {
        ir_node *depth = steps_at_a_front(t), *cell = bytes_at(t, 1);
        ir_node *rows = to_i64(b, ir_with_int(b, IR_ADD, last_lag(b, &t->cuts[0], depth), t->rows + 2));
        ir_node *extent = to_i64(b, index_sum(b, t->cuts[1].extent, last_lag(b, &t->cuts[1], depth)));
        ir_node *wide = ir_binary(b, IR_DIV, ir_i64(b, c->target->l2_bytes / 2), rows);
        ir_node *narrow = ir_i64(b, (int64_t)c->target->l1_bytes / NARROW_ROWS * t->s->grids.count);
        if (t->rings > 1) {
            narrow = wide;
            wide = ir_binary(b, IR_MUL, to_i64(b, ring_length(b, &t->cuts[1])), cell);
        }
        ir_node *bytes = ir_select(b, is_wide, wide, narrow);
        ir_node *width = ir_with_int(b, IR_MAX, ir_binary(b, IR_DIV, bytes, cell), NARROWEST_STRIP);
        if (t->s->axes == CUT_AXES)
            width = ir_with_int(b, IR_AND, ir_with_int(b, IR_ADD, width, WIDEST_VECTOR - 1), -WIDEST_VECTOR);
        t->cuts[1].block = to_i32(b, width);
        row = ir_binary(b, IR_MUL, ir_binary(b, IR_MIN, width, extent), cell);
    }
    ir_node *jams = at_least_one(b, ir_binary(b, IR_DIV, ir_i64(b, SHORTEST_PIECE_BYTES / t->rows), row));
    t->cuts[0].block = ir_with_int(b, IR_MUL, to_i32(b, jams), t->rows);
}

// The width up to which a diamond gains from the caches.
static ir_node *widest_useful(const splitter *t) {
    ir_builder *b = t->p->r.b;
    const ir_target *target = t->p->c->target;
    if (t->axes > 1) return ir_i32(b, t->rings > 1 ? WIDE_DIAMOND_OF_PAIR : WIDE_DIAMOND);
    ir_node *cache = ir_i64(b, t->s->axes > 1 ? target->l2_bytes / 2 : target->l1_bytes);
    return at_least_one(b, to_i32(b, ir_binary(b, IR_DIV, cache, bytes_at(t, 0))));
}

// Two rings share the threads so that the lower of their diamonds is as high as can be.
static void share_threads(splitter *t) {
    ir_builder *b = t->p->r.b;
    int64_t threads = t->p->c->target->compute_units;
    cut *first = &t->cuts[0], *second = &t->cuts[1];
    first->threads = ir_i32(b, threads);
    if (t->rings < 2) return;
    ir_node *best = ir_i64(b, 0);
    for (int64_t own = threads; own > 0; own--) {
        if (threads % own) continue;
        // Both heights are multiplied by the threads and the growths, so that none is rounded.
        ir_node *lower = ir_binary(
            b, IR_MIN, ir_with_int(b, IR_MUL, to_i64(b, first->extent), threads / own * growth_or_one(second)),
            ir_with_int(b, IR_MUL, to_i64(b, second->extent), own * growth_or_one(first)));
        first->threads = ir_select(b, ir_binary(b, IR_LT, best, lower), ir_i32(b, own), first->threads);
        best = ir_binary(b, IR_MAX, best, lower);
    }
    second->threads = quotient(b, ir_i32(b, threads), first->threads);
}

static ir_node *own_rows(ir_builder *b, const cut *c) {
    return ir_binary(b, IR_DIV, c->extent, c->threads);
}

// Each thread gets the same number of tiles; several where there is room, so that a slow core holds up no other.
static ir_node *diamond_count(const splitter *t, uint32_t axis, ir_node *are_wider) {
    ir_builder *b = t->p->r.b;
    if (t->p->c->options->schedule) return ir_i32(b, axis ? 2 : 3);
    ir_node *most = ir_i32(b, t->p->c->target->compute_units > 1 && t->s->axes > 1 ? MOST_SHARES : 1);
    if (t->rings > 1) {
        ir_node *other_has_room =
            ir_binary(b, IR_LE, ir_i32(b, (int64_t)2 * NARROW_DIAMOND_OF_PAIR), own_rows(b, &t->cuts[1 - axis]));
        most = ir_binary(b, IR_SHR, most, to_i32(b, other_has_room));
    }
    ir_node *rows = ir_binary(b, IR_SHR, own_rows(b, &t->cuts[axis]), to_i32(b, are_wider));
    ir_node *shares = ir_with_int(b, IR_DIV, rows, t->rings > 1 ? NARROW_DIAMOND_OF_PAIR : NARROW_DIAMOND);
    ir_node *fewest = ir_with_int(b, IR_ADD, ir_binary(b, IR_DIV, rows, widest_useful(t)), 1);
    return ir_binary(b, IR_MUL, ir_binary(b, IR_MAX, ir_binary(b, IR_MIN, shares, most), fewest),
                     t->cuts[axis].threads);
}

static void choose_diamonds(splitter *t, ir_node *are_wider) {
    ir_builder *b = t->p->r.b;
    bool has_growth = false;
    for (uint32_t axis = 0; axis < t->rings; axis++) {
        cut *c = &t->cuts[axis];
        c->grains = at_least_one(b, blocks_covering(b, c->extent, c->grain));
        c->diamonds = ir_binary(b, IR_MIN, diamond_count(t, axis, are_wider), c->grains);
        has_growth |= growth(c) > 0;
        if (t->rings < 2 || t->s->ring[axis]) continue;
        // A short axis would keep the tiles low, so its one diamond reaches beyond its end.
        ir_node *padded = ir_with_int(b, IR_MAX, c->grains, 2 * WIDE_DIAMOND_OF_PAIR / c->grain);
        c->grains = ir_select(b, ir_with_int(b, IR_EQ, c->diamonds, 1), padded, c->grains);
    }
    t->steps = ir_i32(b, t->p->c->options->schedule ? 7 : has_growth ? LONGEST_ROUND : ROUND_WITHOUT_LAGS);
    t->steps = at_least_one(b, ir_binary(b, IR_MIN, t->steps, to_i32(b, step_count(&t->p->r, t->s))));
}

// Every thread must get a tile. Grids that the caches hold anyway still gain by waiting less often for each other.
static ir_node *pays(const splitter *t) {
    ir_builder *b = t->p->r.b;
    int64_t threads = t->p->c->target->compute_units;
    ir_nodes extents = {0};
    for (uint32_t axis = 0; axis < t->s->axes; axis++) vec_push(b->memory, &extents, hull_extent(t, axis));
    ir_node *positions = iteration_count(b, extents), *steps = step_count(&t->p->r, t->s);
    ir_node *own_steps = steps, *has_room = NULL;
    for (const cut *c = t->cuts; c < t->cuts + t->rings; c++) {
        ir_node *rows = own_rows(b, c);
        int64_t narrowest = last_starts(c) > c->grain ? last_starts(c) : c->grain;
        has_room = both(b, has_room, ir_binary(b, IR_LE, ir_i32(b, narrowest), rows));
        own_steps = ir_binary(b, IR_MIN, own_steps, to_i64(b, ir_with_int(b, IR_DIV, rows, growth_or_one(c))));
    }
    ir_node *is_long =
        both(b, ir_binary(b, IR_LE, ir_i64(b, LEAST_UPDATES), ir_binary(b, IR_MUL, positions, steps)),
             ir_binary(b, IR_LE, ir_i64(b, threads * LEAST_IN_A_DIAMOND), ir_binary(b, IR_MUL, positions, own_steps)));
    ir_node *bytes = ir_binary(b, IR_MUL, bytes_at(t, 0), to_i64(b, t->cuts[0].extent));
    ir_node *is_large = ir_binary(b, IR_LE, ir_i64(b, threads * t->p->c->target->l1_bytes), bytes);
    return both(b, has_room, ir_binary(b, IR_OR, is_large, both(b, ir_bool(b, threads > 1), is_long)));
}

// A sweep that runs one row at a time has too little work in a short piece of it. Three axes start with wide strips.
static bool suits_narrow_strips(const splitter *t) {
    const stencil *s = t->s;
    if (t->axes != CUT_AXES || s->axes != CUT_AXES) return false;
    vec_each (w, &s->sweeps)
        if (w->index[0] && w->index[1] && !joins_rows(t, w)) return false;
    return true;
}

static void launch_rounds(splitter *t) {
    ir_rewriter *r = &t->p->r;
    ir_builder *b = r->b;
    ir_node *steps = to_i64(b, t->steps);
    ir_node *rounds = quotient(b, index_sum(b, step_count(r, t->s), ir_with_int(b, IR_SUB, steps, 1)), steps);
    ir_node *loop = ir_open(b, IR_FOR, IR_LIST(ir_i64(b, 0), rounds)), *round = ir_region_param(loop, 0);
    t->first_step = first_step(r, t->s, round, rounds);
    t->round_steps = ir_binary(b, IR_SUB, first_step(r, t->s, ir_with_int(b, IR_ADD, round, 1), rounds), t->first_step);
    launch_round(t);
    ir_close(b, loop);
}

ir_node *offer_diamond_tiles(pass *p, const stencil *s, ir_node *is_legal) {
    ir_builder *b = p->r.b;
    const compilation *c = p->c;
    splitter t = {.p = p, .s = s, .axes = s->axes < CUT_AXES ? s->axes : CUT_AXES};
    t.rings = s->axes > CUT_AXES ? CUT_AXES : 1;
    // An axis that wraps around has no first strip, so it can only be cut into diamonds.
    if (s->ring[1]) t.axes = t.rings;
    t.rows = c->options->schedule || s->axes > CUT_AXES ? 2 : JAMMED_ROWS; // diamonds of planes are thin
    t.is_narrow = suits_narrow_strips(&t);
    for (uint32_t axis = 0; axis < t.axes; axis++)
        t.cuts[axis] = (cut){.lags = {least_lag(s, axis, LOWER), least_lag(s, axis, UPPER)},
                             .from = s->hull.from[axis],
                             .extent = hull_extent(&t, axis),
                             .grain = !axis && s->axes > 1 && !s->ring[0] ? t.rows : 1};
    share_threads(&t);
    ir_node *is_open = both(b, is_legal, if_it_pays(c, b, pays(&t)));
    ir_node *variant = tuned_variant(p, s, is_open, VARIANTS);
    choose_diamonds(&t, ir_with_int(b, IR_EQ, variant, WIDER_DIAMONDS));
    is_open = both(b, is_open, ir_with_int(b, IR_NE, variant, PLAIN));
    ir_node *branch = ir_open(b, IR_IF, IR_LIST(is_open));
    ir_add_remark(b->function, b->site, false,
                  "when the arrays are large, takes each piece of them through several steps while it is in the cache");
    choose_blocks(&t, ir_with_int(b, t.is_narrow ? IR_EQ : IR_NE, variant, OTHER_STRIPS));
    launch_rounds(&t);
    return branch;
}
