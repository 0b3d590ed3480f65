// Time tiles on a CPU. Each thread takes a slab of rows through several steps. Its range shrinks with each sweep, by as
// much as the sweep needs of its neighbours. A second launch fills the gaps that this leaves between the slabs.
//
//     steps ^    /  slab  \ gap /  slab  \         parallel (slab) { for each strip of columns, for each few rows {
//           |   /          \   /          \            for t { for each sweep { parallel (its part of those) } }
//           +----------------------------> rows    } }
//
// Within a slab, each sweep lags behind those that it depends on, so that only a few rows of a strip are in use at any
// time. Nothing is computed twice or copied, and each element sees its reads and writes in Java's order.
#include "passes/stencils/tiling.h"

enum { LOWER, UPPER };
enum { CUT_AXES = 2, LONGEST_LAG = 16, SHORTEST_PIECE_BYTES = 16384 };

// In step t of a round, a sweep keeps `t * slope + start` positions away from an edge.
typedef struct {
    int64_t slope, start[MOST_SWEEPS], last_start;
} lag;

typedef struct {
    pass *p;
    const stencil *s;
    uint32_t axes;
    lag lags[CUT_AXES][2];
    ir_node *slabs, *steps;   // of a round, at most
    ir_node *block[CUT_AXES]; // how many positions a sweep advances at a time
    ir_node *first_step, *below_step;
} splitter;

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

// Longest paths through the dependences. They settle unless a cycle needs more than the slope.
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
            reaches[earlier][later] =
                s->loop || earlier < later ? reach(&s->sweeps.at[earlier], &s->sweeps.at[later], axis, side) : -1;
    lag l = {0};
    while (!settle(&l, s->sweeps.count, reaches)) l = (lag){.slope = l.slope + 1};
    return l;
}

static ir_node *last_lag(const splitter *t, uint32_t axis, int side) {
    ir_builder *b = t->p->r.b;
    const lag *l = &t->lags[axis][side];
    return scaled_sum(b, t->steps, l->slope, ir_i32(b, l->last_start - l->slope));
}

static ir_node *hull_extent(const splitter *t, uint32_t axis) {
    return ir_binary(t->p->r.b, IR_SUB, t->s->hull.below[axis], t->s->hull.from[axis]);
}

static ir_node *slab_start(const splitter *t, ir_node *slab) {
    ir_builder *b = t->p->r.b;
    ir_node *rows = ir_binary(b, IR_MUL, to_i64(b, slab), to_i64(b, hull_extent(t, 0)));
    return index_sum(b, t->s->hull.from[0], to_i32(b, quotient(b, rows, to_i64(b, t->slabs))));
}

// The sweep's iterations whose positions lie in `part`.
static void copy_part(const splitter *t, const sweep *w, const box *part) {
    ir_rewriter *r = &t->p->r;
    ir_builder *b = r->b;
    ir_nodes froms = {0}, belows = {0}, others = {0};
    uint32_t placed = w->flat_grid ? w->flat_grid->shape.rank : t->s->axes;
    ir_node *position[MOST_AXES] = {0}, *is_inside = ir_bool(b, true);
    for (uint32_t axis = 0; axis < placed; axis++) {
        ir_node *from = w->positions.from[axis], *below = w->positions.below[axis];
        if (axis < t->axes) {
            from = ir_binary(b, IR_MAX, from, part->from[axis]);
            below = ir_binary(b, IR_MIN, below, part->below[axis]);
            is_inside = both(b, is_inside, ir_binary(b, IR_LT, from, below));
        }
        if (!w->flat_grid && !w->index[axis]) continue;
        vec_push(b->memory, &froms, from);
        vec_push(b->memory, &belows, below);
    }
    ir_each_node (index, w->flat_grid ? IR_NONE : w->nest->regions[0]->params) {
        if (ir_list_has((ir_nodes){.at = (ir_node **)w->index, .count = placed}, index)) continue;
        vec_push(b->memory, &others, index);
        vec_push(b->memory, &froms, loop_from(index) ? ir_mapped(r, loop_from(index)) : ir_i32(b, 0));
        vec_push(b->memory, &belows, ir_mapped(r, loop_below(index)));
    }
    b->site = w->nest->site;
    ir_node *branch = ir_open(b, IR_IF, IR_LIST(is_inside)), *nest = open_nest(b, froms, belows, 0);
    ir_nodes indices = nest->regions[0]->params;
    for (uint32_t axis = 0, next = 0; axis < placed; axis++)
        if (w->flat_grid || w->index[axis]) position[axis] = indices.at[next++];
    enter_position(t->s, w, r, position);
    ir_map_list(r, others, ir_list_from(indices, indices.count - others.count));
    ir_inline_region(r, w->nest->regions[0]);
    ir_close(b, nest);
    ir_close(b, branch);
}

// Opens a loop over the blocks of a range, and narrows the range to the block.
static void open_blocks(const splitter *t, box *front, uint32_t axis) {
    ir_builder *b = t->p->r.b;
    ir_node *size = t->block[axis], *length = ir_binary(b, IR_SUB, front->below[axis], front->from[axis]);
    ir_node *count = quotient(b, index_sum(b, length, ir_with_int(b, IR_SUB, size, 1)), size);
    ir_node *loop = ir_open(b, IR_FOR, IR_LIST(ir_i32(b, 0), count));
    loop->imm = 1;
    front->from[axis] = index_sum(b, front->from[axis], ir_binary(b, IR_MUL, ir_region_param(loop, 0), size));
    front->below[axis] = ir_binary(b, IR_MIN, front->below[axis], index_sum(b, front->from[axis], size));
}

// The front is where a sweep with no lag would be. The two slabs at the ends do not shrink there.
static void launch_tiles(const splitter *t, bool fills_gaps) {
    ir_rewriter *r = &t->p->r;
    ir_builder *b = r->b;
    const ir_region *host = b->region;
    ir_node *kernel = ir_open(b, IR_PARALLEL, IR_LIST(ir_with_int(b, IR_SUB, t->slabs, fills_gaps)));
    kernel->flags = IR_SCALAR_ONLY;
    ir_node *slab = ir_region_param(kernel, 0), *next = ir_with_int(b, IR_ADD, slab, 1);
    ir_node *edge = slab_start(t, fills_gaps ? next : slab);
    box front = t->s->hull;
    for (uint32_t axis = 0; axis < t->axes; axis++)
        front.below[axis] = index_sum(b, front.below[axis], last_lag(t, axis, UPPER));
    front.from[0] = edge;
    front.below[0] = fills_gaps
                         ? index_sum(b, edge, index_sum(b, last_lag(t, 0, LOWER), last_lag(t, 0, UPPER)))
                         : ir_select(b, ir_binary(b, IR_EQ, next, t->slabs), front.below[0], slab_start(t, next));
    if (!fills_gaps) edge = ir_select(b, ir_with_int(b, IR_EQ, slab, 0), ir_i32(b, -LARGEST_POSITION), edge);
    for (uint32_t axis = t->axes; axis-- > 0;) open_blocks(t, &front, axis);
    ir_node *steps = ir_open(b, IR_FOR, IR_LIST(ir_i32(b, 0), ir_binary(b, IR_SUB, t->below_step, t->first_step)));
    ir_node *step = ir_region_param(steps, 0);
    steps->imm = 1;
    enter_step(t->s, r, index_sum(b, t->first_step, step));
    for (uint32_t number = 0; number < t->s->sweeps.count; number++) {
        box part = front;
        for (uint32_t axis = 0; axis < t->axes; axis++) {
            const lag *upper = &t->lags[axis][UPPER];
            ir_node *behind = scaled_sum(b, step, -upper->slope, ir_i32(b, -upper->start[number]));
            part.from[axis] = index_sum(b, front.from[axis], behind);
            part.below[axis] = index_sum(b, front.below[axis], behind);
        }
        const lag *lower = &t->lags[0][LOWER];
        ir_node *border = scaled_sum(b, step, lower->slope, ir_with_int(b, IR_ADD, edge, lower->start[number]));
        ir_node **end = fills_gaps ? &part.below[0] : &part.from[0];
        *end = ir_binary(b, fills_gaps ? IR_MIN : IR_MAX, *end, border);
        copy_part(t, &t->s->sweeps.at[number], &part);
    }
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

static void choose_blocks(splitter *t) {
    ir_builder *b = t->p->r.b;
    const compilation *c = t->p->c;
    t->block[0] = ir_i32(b, 2);
    t->block[1] = ir_i32(b, 5);
    if (c->options->schedule) return;
    ir_node *row = bytes_at(t, 0);
    if (t->axes > 1) {
        ir_node *rows = to_i64(b, ir_with_int(b, IR_ADD, last_lag(t, 0, UPPER), 3)), *cell = bytes_at(t, 1);
        ir_node *width = ir_binary(b, IR_DIV, ir_i64(b, c->target->l2_bytes / 2), ir_binary(b, IR_MUL, rows, cell));
        width = ir_with_int(b, IR_MAX, width, 4);
        t->block[1] = to_i32(b, width);
        row = ir_binary(b, IR_MIN, row, ir_binary(b, IR_MUL, width, cell));
    }
    t->block[0] = to_i32(b, at_least_one(b, ir_binary(b, IR_DIV, ir_i64(b, SHORTEST_PIECE_BYTES), row)));
}

// A slab must be as wide as a gap ever gets, so that no two gaps meet. Returns whether every thread gets one.
static ir_node *choose_slabs(splitter *t) {
    ir_builder *b = t->p->r.b;
    const compilation *c = t->p->c;
    const lag *lower = &t->lags[0][LOWER], *upper = &t->lags[0][UPPER];
    int64_t narrowest = lower->last_start + upper->last_start, growth = lower->slope + upper->slope;
    int64_t threads = c->options->schedule ? 3 : c->target->compute_units;
    int64_t most_steps =
        c->options->schedule ? 3 : (t->s->axes > 2 ? LONGEST_LAG / 2 : LONGEST_LAG) / (upper->slope ? upper->slope : 1);
    ir_node *rows = hull_extent(t, 0);
    t->slabs = ir_with_int(b, IR_DIV, rows, narrowest ? narrowest : 1);
    t->slabs = at_least_one(b, ir_with_int(b, IR_MIN, t->slabs, threads));
    t->steps = ir_i32(b, most_steps);
    if (growth) {
        ir_node *room = ir_with_int(b, IR_SUB, ir_binary(b, IR_DIV, rows, t->slabs), narrowest);
        t->steps = ir_binary(b, IR_MIN, t->steps, ir_with_int(b, IR_ADD, ir_with_int(b, IR_DIV, room, growth), 1));
    }
    t->steps = at_least_one(b, ir_binary(b, IR_MIN, t->steps, to_i32(b, step_count(&t->p->r, t->s))));
    return ir_with_int(b, IR_EQ, t->slabs, threads);
}

ir_node *offer_split_tiles(pass *p, const stencil *s, ir_node *is_legal) {
    ir_builder *b = p->r.b;
    const ir_target *target = p->c->target;
    splitter t = {.p = p, .s = s, .axes = s->axes < CUT_AXES ? s->axes : CUT_AXES};
    for (uint32_t axis = 0; axis < t.axes; axis++)
        for (int side = LOWER; side <= UPPER; side++) t.lags[axis][side] = least_lag(s, axis, side);
    ir_node *fills_threads = choose_slabs(&t);
    ir_node *bytes = ir_binary(b, IR_MUL, bytes_at(&t, 0), to_i64(b, hull_extent(&t, 0)));
    ir_node *is_large = ir_binary(b, IR_LE, ir_i64(b, (int64_t)target->compute_units * target->l1_bytes), bytes);
    ir_node *branch =
        ir_open(b, IR_IF, IR_LIST(both(b, is_legal, if_it_pays(p->c, b, both(b, fills_threads, is_large)))));
    ir_add_remark(b->function, b->site, false,
                  "when the arrays are large, takes each piece of them through several steps while it is in the cache");
    choose_blocks(&t);
    ir_node *steps = to_i64(b, t.steps);
    ir_node *rounds = quotient(b, index_sum(b, step_count(&p->r, s), ir_with_int(b, IR_SUB, steps, 1)), steps);
    ir_node *loop = ir_open(b, IR_FOR, IR_LIST(ir_i64(b, 0), rounds)), *round = ir_region_param(loop, 0);
    t.first_step = first_step(&p->r, s, round, rounds);
    t.below_step = first_step(&p->r, s, ir_with_int(b, IR_ADD, round, 1), rounds);
    launch_tiles(&t, false);
    if (t.lags[0][LOWER].slope + t.lags[0][LOWER].last_start + t.lags[0][UPPER].slope + t.lags[0][UPPER].last_start)
        launch_tiles(&t, true);
    ir_close(b, loop);
    return branch;
}
