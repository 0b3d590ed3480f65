// Shares each iteration's loops among several GPU threads. This suits iterations that each loop along a row, as in a
// matrix-vector product or a softmax, and long loops in too few iterations to fill the device.
//
//     parallel (i) {                         for each block of trips {
//         for j { s += f(a[i][j]) }    =>        the team of row i:   near[i][j] = f(a[i][j]), side by side; barrier
//         r[i] = s                               the owner of row i:  for j in the block { s += near[i][j] }
//     }                                      }; the owner: r[i] = s
//
// A group takes a few rows. Its first warp holds their owners, which run each row's own code, and the part of each loop
// that depends on earlier trips (the chain: see row_loops.h), in Java's order. The other threads, a team for each row,
// do the rest with contiguous accesses, and hand the owners what they need through shared memory. The teams work on the
// next block while the owners use this one. All threads go round a loop that stands around such loops.
#include "analysis/index_forms.h"
#include "passes/schedule/row_loops.h"
enum {
    RUN = 4, // adjacent trips of one thread
    FEWEST_TRIPS = 32,
    LONG_LOOP = 256,
    CACHED_ROW = 1024, // the longest that stays in the cache, with all the rows of FOR_MANY_ROWS under way
    ENOUGH_ROWS_ON_A_UNIT = 1024,
    MOST_SHARED_BYTES = 36 << 10,
    MOST_BLOCK_CODE = 1200,
    SPARE_SHARED_BYTES = 64, // for each allocation's alignment
};

typedef struct {
    uint32_t rows, team;
    uint32_t runs;     // of one thread in a block
    uint32_t resident; // groups on a compute unit
} row_shape;

// For several loops, more threads leave fewer rows under way, so that a later loop finds its row in the cache; long
// ones need still more. Narrow elements need more rows under way to keep the memory busy.
enum { FOR_LONG_LOOPS, FOR_MANY_ROWS, FOR_LONG_ROWS, FOR_SHORT_ROWS, FOR_FEWEST_COLUMNS, FOR_FEW_COLUMNS, SHAPE_COUNT };
static const row_shape shapes[SHAPE_COUNT] = {{8, 32, 2, 5}, {32, 16, 4, 3}, {16, 16, 8, 3},
                                              {32, 4, 2, 3}, {16, 16, 8, 3}, {32, 8, 8, 3}};

typedef struct {
    const compilation *c;
    nest_axes *axes;
    VEC(row_loop) loops;
    bool is_nested;                // some of them stand in another loop
    bool walks_rows;               // a team's threads are neighbours; otherwise those of different teams are
    row_shape usable[SHAPE_COUNT]; // with no runs where the shape does not fit

    scheduler *s;
    row_shape shape;
    uint32_t run; // RUN if that divides the trips of every loop, or 1
    ir_node *thread, *is_owner, *is_helper;
    ir_node *helper, *member, *row, *row_exists; // a helper's number, its place in its team, and the team's row
    ir_node *clamped_row, *first_row, *present;
    ir_nodes team_indices;
} row_scheduler;

static uint32_t block_trips(const row_shape *shape) {
    return shape->team * shape->runs * RUN;
}

// The padding puts the owners' wide reads in different banks.
static uint32_t pitch(const row_shape *shape) {
    return block_trips(shape) + RUN;
}

static uint64_t block_bytes(const row_shape *shape, const ir_node *value, uint32_t rows) {
    return (uint64_t)rows * pitch(shape) * ir_scalar_bytes(value->type);
}

static bool fits(const row_scheduler *w, const row_shape *shape) {
    arena *memory = w->c->function->memory;
    uint64_t bytes = 0;
    vec_each (split, &w->loops) {
        const ir_region *body = split->loop->regions[0];
        if (shape->runs * RUN * region_cost(body) > MOST_BLOCK_CODE) return false;
        ir_each_node (value, split->own_values) bytes += block_bytes(shape, value, shape->rows) + SPARE_SHARED_BYTES;
        ir_each_node (value, split->common_values) bytes += block_bytes(shape, value, 1) + SPARE_SHARED_BYTES;
        bytes += (uint64_t)ir_captures(memory, body).count * shape->rows * sizeof(double);
    }
    return bytes <= MOST_SHARED_BYTES && bytes <= w->c->target->shared_bytes;
}

static row_shape shrunk_to_fit(const row_scheduler *w, row_shape shape) {
    while (shape.team > 1 && !allows_group(w->c->target, WARP + shape.rows * shape.team)) shape.team /= 2;
    while (shape.runs && (shape.team == 1 || !fits(w, &shape))) shape.runs /= 2;
    return shape;
}

static void copy_for_owners(row_scheduler *w, ir_nodes nodes) {
    ir_rewriter *r = &w->s->base.r;
    ir_nodes values = {0};
    if (!nodes.count) return;
    ir_node *owned = ir_open(r->b, IR_IF, IR_LIST(w->is_owner));
    ir_each_node (node, nodes) {
        ir_rewrite_node(r, node);
        if (node->type != IR_VOID) vec_push(r->b->memory, &values, node);
        ir_each_node (result, node->results) vec_push(r->b->memory, &values, result);
    }
    ir_map_list(r, values, close_or_zeros(r->b, owned, ir_mapped_list(r, values)));
}

// What a loop uses from outside, as the teams see it. The barrier also shows them what the owners have stored.
static ir_nodes captures_for_teams(row_scheduler *w, const row_loop *split) {
    ir_rewriter *r = &w->s->base.r;
    ir_builder *b = r->b;
    const ir_region *body = w->axes->body;
    ir_nodes captures = ir_captures(b->memory, split->loop->regions[0]), copies = zeros_like(b, captures), slots = {0};
    ir_each_node (value, captures) {
        ir_node *slot = NULL;
        if (!is_computable(value, body, body->params)) {
            slot = ir_allocate(b, IR_SHARED, (uint64_t)w->shape.rows * ir_scalar_bytes(value->type));
            ir_store(b, slot, w->thread, ir_mapped(r, value), w->is_owner, 0);
        }
        vec_push(b->memory, &slots, slot);
    }
    add_barrier(b);
    for (uint32_t i = 0; i < captures.count; i++) {
        copies.at[i] = slots.at[i] ? ir_load(b, captures.at[i]->type, slots.at[i], w->clamped_row, NULL, 0)
                                   : recompute(r, captures.at[i], body, body->params, w->team_indices);
    }
    return copies;
}

typedef struct {
    ir_node *from, *count;
} trip_range;

// One block of a loop's trips.
typedef struct {
    const row_loop *split;
    ir_nodes captures;
    ir_nodes own_blocks, common_blocks; // shared
    trip_range of_team, of_owner;
    ir_node *first;
} trip_block;

static trip_range trips_of_row(row_scheduler *w, const row_loop *split, ir_nodes indices) {
    ir_rewriter *r = &w->s->base.r;
    const ir_region *body = w->axes->body;
    ir_node *from = split->from ? recompute(r, split->from, body, body->params, indices) : ir_i32(r->b, 0);
    return (trip_range){from, trip_count(r->b, from, recompute(r, split->below, body, body->params, indices))};
}

// The whole group goes round as often as its longest row needs, since there are barriers on the way.
static ir_node *most_trips(row_scheduler *w, const trip_block *block) {
    ir_builder *b = w->s->base.r.b;
    if (!block->split->is_uneven) return block->of_team.count;
    ir_node *rows = ir_open(b, IR_FOR, IR_LIST(ir_i32(b, 0), w->present, ir_i32(b, 0)));
    ir_nodes indices = indices_from_number(b, w->axes, index_sum(b, w->first_row, ir_region_param(rows, 0)));
    rows->imm = 1;
    ir_yield(b, IR_LIST(ir_binary(b, IR_MAX, ir_region_param(rows, 1), trips_of_row(w, block->split, indices).count)));
    return ir_close(b, rows).at[0];
}

static ir_nodes compute_for_team(row_scheduler *w, const trip_block *block, ir_node *trip, ir_node *mask,
                                 ir_nodes wanted) {
    ir_builder *b = w->s->base.r.b;
    ir_node *has_trips = block->split->is_uneven ? reaches(b, block->of_team.count, 1) : NULL;
    ir_node *helps = ir_open(b, IR_IF, IR_LIST(both(b, w->is_helper, has_trips)));
    return close_or_zeros(
        b, helps,
        copy_free_part(b, block->split, block->captures, index_sum(b, block->of_team.from, trip), mask, wanted));
}

static void hand_over(row_scheduler *w, ir_nodes blocks, ir_node *place, ir_nodes values) {
    ir_builder *b = w->s->base.r.b;
    ir_node *helps = ir_open(b, IR_IF, IR_LIST(w->is_helper));
    for (uint32_t i = 0; i < blocks.count; i++) ir_store(b, blocks.at[i], place, values.at[i], NULL, 0);
    ir_close(b, helps);
}

static void run_free_part(row_scheduler *w, const trip_block *block) {
    ir_builder *b = w->s->base.r.b;
    const row_loop *split = block->split;
    const ir_region *outside = b->region;
    uint32_t length = block_trips(&w->shape), helpers = w->shape.rows * w->shape.team;
    bool has_chain = split->chain.count || split->loop->results.count;
    ir_nodes places = {0};
    VEC(ir_nodes) common = {0};
    for (uint32_t first = 0; first < length && split->common_values.count; first += helpers) {
        vec_push(b->memory, &places, low_part(b, ir_with_int(b, IR_ADD, w->helper, first), length));
        ir_node *trip = clamped_run(b, block->first, vec_last(&places), block->of_team.count, 1);
        vec_push(b->memory, &common, compute_for_team(w, block, trip, ir_bool(b, false), split->common_values));
    }

    ir_node *nth = ir_region_param(open_jam(b, w->shape.runs * RUN / w->run), 0);
    ir_node *start = ir_with_int(b, IR_MUL, scaled_sum(b, nth, w->shape.team, w->member), w->run);
    ir_node *in_run = ir_region_param(open_jam(b, w->run), 0);
    ir_node *exists =
        both(b, w->row_exists, ir_binary(b, IR_LT, start, ir_binary(b, IR_SUB, block->of_team.count, block->first)));
    ir_node *trip = index_sum(b, clamped_run(b, block->first, start, block->of_team.count, w->run), in_run);
    ir_nodes values = compute_for_team(w, block, trip, exists, split->own_values);
    if (has_chain) {
        add_barrier(b);
        hand_over(w, block->own_blocks, scaled_sum(b, w->row, pitch(&w->shape), index_sum(b, start, in_run)), values);
    }
    close_back_to(b, outside);
    for (uint32_t i = 0; i < places.count; i++) hand_over(w, block->common_blocks, places.at[i], common.at[i]);
    if (has_chain) add_barrier(b);
}

static ir_nodes chain_trip(row_scheduler *w, const trip_block *block, ir_node *place, ir_nodes carried) {
    ir_rewriter *r = &w->s->base.r;
    ir_builder *b = r->b;
    ir_nodes own = block->split->own_values, common = block->split->common_values;
    ir_node *own_place = scaled_sum(b, w->thread, pitch(&w->shape), place);
    for (uint32_t i = 0; i < own.count; i++)
        ir_map(r, own.at[i], ir_load(b, own.at[i]->type, block->own_blocks.at[i], own_place, NULL, 0));
    for (uint32_t i = 0; i < common.count; i++)
        ir_map(r, common.at[i], ir_load(b, common.at[i]->type, block->common_blocks.at[i], place, NULL, 0));
    return copy_chain(r, block->split, index_sum(b, block->of_owner.from, index_sum(b, block->first, place)), carried);
}

// Takes the runs of `run` trips that are numbered from `from` to `below`.
static ir_nodes chain_runs(row_scheduler *w, const trip_block *block, ir_nodes bounds, uint32_t run, ir_nodes carried) {
    enum { RUNS_READ_AHEAD = 16 };
    ir_builder *b = w->s->base.r.b;
    ir_node *loop = ir_open(b, IR_FOR, joined(b->memory, bounds, carried));
    loop->imm = run > 1 ? RUNS_READ_AHEAD : 1;
    carried = ir_list_from(loop->regions[0]->params, 1);
    for (uint32_t i = 0; i < run; i++)
        carried = chain_trip(w, block, scaled_sum(b, ir_region_param(loop, 0), run, ir_i32(b, i)), carried);
    ir_yield(b, carried);
    return ir_close(b, loop);
}

static ir_nodes run_chain(row_scheduler *w, const trip_block *block, ir_nodes carried) {
    ir_builder *b = w->s->base.r.b;
    ir_node *left =
        ir_with_int(b, IR_MIN, ir_binary(b, IR_SUB, block->of_owner.count, block->first), block_trips(&w->shape));
    if (block->split->is_uneven) left = ir_with_int(b, IR_MAX, left, 0);
    ir_node *owned = ir_open(b, IR_IF, IR_LIST(w->is_owner)), *runs = high_part(b, left, RUN);
    carried = chain_runs(w, block, IR_LIST(ir_i32(b, 0), runs), RUN, carried);
    if (w->run == 1) carried = chain_runs(w, block, IR_LIST(ir_with_int(b, IR_MUL, runs, RUN), left), 1, carried);
    return close_or_zeros(b, owned, carried);
}

static ir_nodes allocate_blocks(row_scheduler *w, ir_nodes values, uint32_t rows) {
    ir_builder *b = w->s->base.r.b;
    ir_nodes blocks = {0};
    ir_each_node (value, values)
        vec_push(b->memory, &blocks, ir_allocate(b, IR_SHARED, block_bytes(&w->shape, value, rows)));
    return blocks;
}

static void share_loop(row_scheduler *w, const row_loop *split) {
    ir_rewriter *r = &w->s->base.r;
    ir_builder *b = r->b;
    trip_block block = {.split = split, .of_team = trips_of_row(w, split, w->team_indices)};
    block.of_owner = trips_of_row(w, split, ir_mapped_list(r, w->axes->body->params));
    block.captures = captures_for_teams(w, split);
    block.own_blocks = allocate_blocks(w, split->own_values, w->shape.rows);
    block.common_blocks = allocate_blocks(w, split->common_values, 1);
    ir_nodes bounds = IR_LIST(ir_i32(b, 0), blocks_covering(b, most_trips(w, &block), block_trips(&w->shape)));
    ir_node *blocks =
        ir_open(b, IR_FOR, joined(b->memory, bounds, ir_mapped_list(r, ir_list_from(split->loop->args, 2))));
    blocks->imm = 1;
    block.first = ir_with_int(b, IR_MUL, ir_region_param(blocks, 0), block_trips(&w->shape));
    run_free_part(w, &block);
    ir_yield(b, run_chain(w, &block, ir_list_from(blocks->regions[0]->params, 1)));
    ir_map_list(r, split->loop->results, ir_close(b, blocks));
    if (region_traits(split->loop->regions[0]) & IR_OP_WRITES) add_barrier(b);
}

static void assign_roles(row_scheduler *w, const grid *g, ir_node *total) {
    ir_rewriter *r = &w->s->base.r;
    ir_builder *b = r->b;
    uint32_t rows = w->shape.rows, team = w->shape.team;
    ir_node *first = w->first_row = ir_with_int(b, IR_MUL, g->group_ids.at[0], rows);
    ir_node *present = w->present = ir_with_int(b, IR_MIN, ir_binary(b, IR_SUB, total, first), rows);
    w->thread = g->local_ids.at[0];
    w->is_owner = ir_binary(b, IR_LT, w->thread, present);
    w->is_helper = reaches(b, w->thread, WARP);
    w->helper = low_part(b, ir_with_int(b, IR_SUB, w->thread, WARP), rows * team);
    w->row = w->walks_rows ? high_part(b, w->helper, team) : low_part(b, w->helper, rows);
    w->member = w->walks_rows ? low_part(b, w->helper, team) : high_part(b, w->helper, rows);
    w->row_exists = ir_binary(b, IR_LT, w->row, present);
    w->clamped_row = ir_binary(b, IR_MIN, w->row, ir_with_int(b, IR_SUB, present, 1));
    w->team_indices = indices_from_number(b, w->axes, index_sum(b, first, w->clamped_row));
    ir_map_list(r, w->axes->body->params, indices_from_number(b, w->axes, ir_binary(b, IR_ADD, first, w->thread)));
}

static void copy_statements(row_scheduler *w, const ir_region *region) {
    ir_rewriter *r = &w->s->base.r;
    ir_nodes between = {0};
    ir_each_node (node, region->nodes) {
        if (!is_loop(node)) {
            if (node->op != IR_YIELD) vec_push(r->b->memory, &between, node);
            continue;
        }
        copy_for_owners(w, between);
        between = IR_NONE;
        const row_loop *own = NULL;
        vec_each (split, &w->loops)
            if (split->loop == node) own = split;
        if (own) {
            share_loop(w, own);
            continue;
        }
        open_with_more(r, node, IR_NONE);
        copy_statements(w, node->regions[0]);
        add_barrier(r->b);
        ir_yield(r->b, ir_mapped_list(r, ir_terminator(node->regions[0])->args));
        close_with_more(r, node);
    }
    copy_for_owners(w, between);
}

static void launch_rows(row_scheduler *w, uint32_t run) {
    ir_builder *b = w->s->base.r.b;
    ir_node *total = to_i32(b, w->axes->total), *one = ir_i32(b, 1);
    grid g = open_grid(w->s, IR_LIST(blocks_covering(b, total, w->shape.rows), one, one),
                       (uint32_t[]){WARP + w->shape.rows * w->shape.team, 1, 1});
    g.launch->imm = w->shape.resident;
    w->run = run;
    assign_roles(w, &g, total);
    copy_statements(w, w->axes->body);
    close_grid(w->s, &g);
}

// Finds the loops to share. It fails if any long work would be left to the owners, since they are few.
static bool split_loops(row_scheduler *w, const ir_region *region) {
    ir_each_node (node, region->nodes) {
        row_loop split;
        if (split_row_loop(w->c, w->axes, node, &split) && (region == w->axes->body || !split.is_uneven)) {
            vec_push(w->c->function->memory, &w->loops, split);
            w->walks_rows |= split.walks_rows;
        } else if (ir_contains(node, IR_FOR) || ir_contains(node, IR_LOOP) || ir_contains(node, IR_PARALLEL)) {
            w->is_nested = true;
            if (node->op != IR_FOR || !has_loop(node->regions[0]) || ir_is_inside(ir_arg(node, 0), w->axes->body) ||
                ir_is_inside(ir_arg(node, 1), w->axes->body) || !split_loops(w, node->regions[0]))
                return false;
        }
    }
    return true;
}

static bool picks_pointers(const nest *of) {
    ir_nodes all = ir_all_nodes(of->c.function->memory, of->body);
    ir_each_node (node, all) {
        if (node->type == IR_PTR) return true;
        ir_each_node (result, node->results)
            if (result->type == IR_PTR) return true;
    }
    return false;
}

static const void *analyse(const nest *of) {
    arena *memory = of->c.function->memory;
    if (!may_optimise(of) || of->loops.count == 1 || of->loops.count == MOST_NEST_LOOPS || !is_free_of_effects(of))
        return NULL;
    row_scheduler w = {.c = &of->c, .axes = arena_new(memory, nest_axes, 1)};
    *w.axes = axes_of(of);
    if (picks_pointers(of) || !split_loops(&w, of->body) || !w.loops.count) return NULL;
    for (uint32_t i = 0; i < SHAPE_COUNT; i++)
        if (w.walks_rows != (i >= FOR_FEWEST_COLUMNS)) w.usable[i] = shrunk_to_fit(&w, shapes[i]);
    return arena_copy(memory, &w, sizeof w);
}

static bool has_narrow_loads(const nest *of) {
    vec_each (one, &of->accesses)
        if (one->loop && one->node->op == IR_LOAD && ir_scalar_bytes(one->node->type) < 4) return true;
    return false;
}

static void propose_teams(const void *found, const nest_sizes *sizes, ranking *all) {
    const row_scheduler *w = found;
    int64_t longest = 0, trips = 0;
    bool has_whole_runs = w->walks_rows;
    vec_each (split, &w->loops) {
        if (!exact_trips(sizes, split->from, split->below, &trips) || trips > INT32_MAX) return;
        if (trips > longest) longest = trips;
        has_whole_runs &= !split->is_uneven && trips % RUN == 0;
    }
    const bool suits[SHAPE_COUNT] = {
        [FOR_LONG_LOOPS] = w->loops.count > 1 && longest > (w->loops.count > 2 ? CACHED_ROW : CACHED_ROW * 3 / 4) &&
                           fills_units(sizes, WARP),
        [FOR_MANY_ROWS] =
            longest >= LONG_LOOP && (w->loops.count > 1 || has_narrow_loads(sizes->of)) && fills_units(sizes, WARP),
        [FOR_FEWEST_COLUMNS] = longest >= LONG_LOOP && !fills_units(sizes, WARP),
        [FOR_LONG_ROWS] = longest >= LONG_LOOP,
        [FOR_SHORT_ROWS] = longest >= FEWEST_TRIPS,
        [FOR_FEW_COLUMNS] = longest >= LONG_LOOP && !fills_units(sizes, ENOUGH_ROWS_ON_A_UNIT),
    };
    // Where the shared loops stand in another loop, each trip of that starts with a wait for memory.
    bool is_settled = w->is_nested && (longest < LONG_LOOP || fills_units(sizes, WARP));
    for (uint32_t i = 0; i < SHAPE_COUNT && sizes->iterations <= INT32_MAX; i++) {
        const row_shape *shape = &w->usable[i];
        if (!shape->runs) continue;
        schedule steps = {0};
        add_step(&steps, FUSE_INDICES, 0);
        add_step_along(&steps, BIND_THREADS, 0, shape->rows);
        add_step(&steps, SHARE_LOOPS, shape->team);
        add_step(&steps, BLOCK_TRIPS, block_trips(shape));
        if (has_whole_runs) add_step(&steps, WIDEN_ACCESSES, RUN);
        add_step(&steps, KEEP_RESIDENT, shape->resident);
        propose(all, sizes, &steps, suits[i] && !is_settled);
        is_settled |= suits[i];
    }
}

static void lower(scheduler *s, const void *found, const schedule *steps) {
    ir_builder *b = s->base.r.b;
    row_scheduler w = *(const row_scheduler *)found;
    w.s = s;
    count_axes(s, w.axes);
    w.shape = (row_shape){step_size(steps, BIND_THREADS, 0), step_size(steps, SHARE_LOOPS, ANY_INDEX), 0,
                          step_size(steps, KEEP_RESIDENT, ANY_INDEX)};
    w.shape.runs = step_size(steps, BLOCK_TRIPS, ANY_INDEX) / w.shape.team / RUN;
    launch_rows(&w, step_size(steps, WIDEN_ACCESSES, ANY_INDEX));
    ir_add_remark(b->function, w.loops.at[0].loop->site, false,
                  "%s, %u threads share this loop; only what depends on earlier trips runs on one, in order",
                  w.walks_rows ? "to read each row contiguously" : "as the iterations are too few to fill the device",
                  w.shape.team);
}

const generator rows_on_grid = {SHARE_LOOPS, analyse, propose_teams, lower};
