// Time tiles on a GPU. A group loads a tile of the grids into registers, takes it through several steps, and stores the
// part that is still right: each sweep spoils a little more of the rim, so neighbouring tiles overlap.
//
//     for an even number of rounds { groups (tile) {
//         cells = source[a column of the tile for each thread]
//         for t { for each sweep { shared = the cells that other threads read; barrier; cells = f(cells, shared) } }
//         target[all but the rim] = cells
//     } }
//
// Other groups still need the old values, so source and target are an array and a copy of it, by turns. An array that
// each step writes before it reads needs no copy, and only the last round stores it. With three axes, the
// planes are streamed through the tile, and each group takes a run of them.
#include "analysis/dependence.h"
#include "passes/stencils/tile_cells.h"

enum {
    REGISTER_BYTES = 288, // that a thread's cells may take
    COSTLIEST_STEP = 4000,
    COPIES_IN_CACHES = 64,   // limits the copies, in sizes of the last cache, since the memory's size is unknown
    SMALL_GROUP = 256,       // two fit on a unit, so that one loads while the other computes
    OPERATIONS_IN_BYTE = 12, // so many take as long as one byte's way to or from memory
    VARIANTS = 4,
    STREAMED_BYTES = 192 << 10, // that the planes of a stream may take of a unit's registers
    LONGEST_RUN = 64,           // of planes
};

// The rim computes with values that mean nothing, so no address and no loop's end may follow from data.
static bool suits_sweep(const time_tile *o, const sweep *w, dependence_analysis *analysis) {
    ir_nodes indices = {.at = (ir_node **)w->index, .count = o->s->axes};
    ir_each_node (index, w->flat_grid ? IR_NONE : w->nest->regions[0]->params)
        if (!ir_list_has(indices, index)) return false;
    vec_each (a, &w->accesses)
        if (a->node->op == IR_STORE ? !is_level(o->s, a, 0)
                                    : !has_exact_distance(o->s, a) && sweep_touches(w, a->grid, IR_STORE))
            return false;
    ir_nodes all = ir_all_nodes(o->c->function->memory, w->nest->regions[0]);
    ir_each_node (node, all) {
        if (ir_has_trait(node, IR_OP_ALLOCATES) || (is_loop(node) && constant_trips(node) <= 0)) return false;
        if (node->op == IR_LOAD &&
            (ir_is_inside(ir_arg(node, 0), w->nest->regions[0]) || affine_follows_data(analysis, ir_arg(node, 1))))
            return false;
    }
    return true;
}

static bool suits(const time_tile *o) {
    dependence_analysis *analysis = dependence_analysis_create(o->c->function, NULL);
    vec_each (grid, &o->s->grids)
        if (grid->shape.rank != o->s->axes) return false;
    vec_each (w, &o->s->sweeps)
        if (!suits_sweep(o, w, analysis)) return false;
    return o->s->axes <= 3;
}

static bool is_temporary(const stencil *s, uint32_t grid) {
    bool is_read = false;
    vec_each (w, &s->sweeps) {
        is_read |= sweep_touches(w, grid, IR_LOAD);
        vec_each (a, &w->accesses)
            if (a->grid == grid && a->node->op == IR_STORE && (is_read || a->node->region != w->nest->regions[0]))
                return false;
    }
    return true;
}

// How far from one edge of a tile the values are wrong after each number of steps.
static void find_rims(time_tile *o, uint32_t axis, int side) {
    int64_t spoilt[MOST_GRIDS] = {0}, widest = 0;
    for (uint32_t steps = 1; steps <= MOST_STEPS; steps++) {
        vec_each (w, &o->s->sweeps) {
            int64_t own = 0;
            vec_each (a, &w->accesses) own = larger(own, spoilt[a->grid] + distance_towards(a, axis, side));
            vec_each (a, &w->accesses)
                if (a->node->op == IR_STORE) spoilt[a->grid] = own;
            widest = larger(widest, own);
        }
        o->rims[steps][axis][side] = widest;
    }
}

static int64_t farthest(const time_tile *o, uint32_t axis, int side) {
    int64_t most = 0;
    vec_each (w, &o->s->sweeps)
        vec_each (a, &w->accesses) most = larger(most, distance_towards(a, axis, side));
    return most;
}

static int64_t both_rims(const time_tile *o, uint32_t steps, uint32_t axis) {
    return o->rims[steps][axis][LOWER] + o->rims[steps][axis][UPPER];
}

// The sweeps of a flat tile use the same shared memory, one after another.
static uint64_t shared_bytes(const time_tile *o) {
    if (o->row_axis) return streamed_shared_bytes(o);
    int64_t most = 0;
    vec_each (w, &o->s->sweeps) most = larger(most, (int64_t)bytes_shared_by(o, w));
    return (uint64_t)most;
}

static unsigned step_cost(const stencil *s) {
    unsigned cost = 0;
    vec_each (w, &s->sweeps) cost += region_cost(w->nest->regions[0]) + 1;
    return cost;
}

static bool fits_device(time_tile *o) {
    const ir_target *target = o->c->target;
    uint32_t group = 1;
    o->padding = 0;
    for (uint32_t axis = o->s->axes, pitch = 1; axis-- > o->row_axis; pitch *= o->side[axis]) {
        o->side[axis] = o->threads[axis] * (axis == o->row_axis ? o->cells : 1);
        o->pitch[axis] = pitch;
        o->padding += pitch * (uint32_t)larger(farthest(o, axis, LOWER), farthest(o, axis, UPPER));
        group *= o->threads[axis];
        if (o->threads[axis] > target->max_group_sides[o->s->axes - 1 - axis] || group > target->max_group_size ||
            both_rims(o, o->row_axis ? o->steps : 1, axis) >= o->side[axis])
            return false;
    }
    return shared_bytes(o) <= target->shared_bytes;
}

static bool choose_shape(time_tile *o) {
    static const uint32_t usual[2][2] = {{256}, {4, 64}};
    uint32_t axes = o->s->axes, cell_bytes = 0, cost = step_cost(o->s);
    vec_each (grid, &o->s->grids) cell_bytes += (uint32_t)larger(ir_scalar_bytes(grid->type), 4);
    if (!cell_bytes || !cost) return false;
    o->cells = REGISTER_BYTES / cell_bytes < MOST_CELLS ? REGISTER_BYTES / cell_bytes : MOST_CELLS;
    if (o->cells * cost > COSTLIEST_STEP) o->cells = COSTLIEST_STEP / cost;
    for (uint32_t axis = 0; axis < axes; axis++) o->threads[axis] = usual[axes - 1][axis];
    if (o->c->options->schedule) {
        for (uint32_t axis = 0; axis < axes; axis++) o->threads[axis] = (uint32_t)both_rims(o, 2, axis) + 3;
        o->cells = 3;
        o->threads[0] = (o->threads[0] + o->cells - 1) / o->cells;
    }
    // Along a single axis, an odd count spreads a warp's cells over the banks of shared memory.
    for (; o->cells; o->cells--)
        if ((axes > 1 || o->cells % 2) && fits_device(o)) return true;
    return false;
}

// The time of a step for each cell of a tile, counted in bytes of memory traffic. If `steps` is 0, that of plain
// sweeps.
static double cell_time(const time_tile *o, uint32_t steps) {
    double traffic = 0;
    for (uint32_t grid = 0; grid < o->s->grids.count; grid++) {
        double bytes = ir_scalar_bytes(o->s->grids.at[grid].type);
        if (steps) traffic += o->grids[grid].is_temporary ? 0 : 2 * bytes / steps;
        for (const sweep *w = o->s->sweeps.at; !steps && w < o->s->sweeps.at + o->s->sweeps.count; w++)
            traffic += bytes * (sweep_touches(w, grid, IR_LOAD) + sweep_touches(w, grid, IR_STORE));
    }
    return traffic + (step_cost(o->s) / (double)OPERATIONS_IN_BYTE);
}

// The same for each position. Returns 0 if the rims leave nothing of a tile.
static double step_time(const time_tile *o, uint32_t steps) {
    double share = 1;
    for (uint32_t axis = o->row_axis; axis < o->s->axes; axis++)
        share *= (double)larger(o->side[axis] - both_rims(o, steps, axis), 0) / o->side[axis];
    return share > 0 ? cell_time(o, steps) / share : 0;
}

// The steps in a round for each variant that the tuner tries, the model's pick first. 0 stands for plain sweeps.
static void rank_variants(const time_tile *o, uint32_t steps[VARIANTS]) {
    uint32_t best = 1, most = 1;
    while (most < (o->c->options->schedule ? 2 : MOST_STEPS) && step_time(o, most + 1) > 0) {
        most++;
        if (step_time(o, most) < step_time(o, best) || o->c->options->schedule) best = most;
    }
    bool pays = step_time(o, best) < step_time(o, 0) || o->c->options->schedule;
    uint32_t more = best + ((best + 2) / 3);
    steps[!pays] = best;
    steps[pays] = 0;
    steps[2] = more < most ? more : most;
    steps[3] = best - (best + 1) / 3;
}

static void run_steps(time_tile *o, const tile_round *round) {
    ir_builder *b = o->r.b;
    for (uint32_t grid = 0; grid < o->s->grids.count; grid++) {
        o->grids[grid].cells = plane_at(o, grid, 0)->cells =
            ir_allocate(b, IR_PRIVATE, (uint64_t)o->cells * ir_scalar_bytes(o->s->grids.at[grid].type));
        load_cells(o, grid, o->grids[grid].cells);
    }
    ir_node *loop = ir_open(b, IR_FOR, round->steps);
    loop->imm = 1;
    enter_step(o->s, &o->r, ir_region_param(loop, 0));
    vec_each (w, &o->s->sweeps) {
        if (bytes_shared_by(o, w)) ir_make(b, IR_BARRIER, IR_VOID, IR_NONE);
        locate_planes(o, w, ir_i32(b, 0));
        share_cells(o, w);
        if (bytes_shared_by(o, w)) ir_make(b, IR_BARRIER, IR_VOID, IR_NONE);
        sweep_cells(o, w, NULL, true);
    }
    ir_close(b, loop);
    for (uint32_t grid = 0; grid < o->s->grids.count; grid++) {
        ir_node *branch = o->grids[grid].is_temporary ? ir_open(b, IR_IF, IR_LIST(round->is_last)) : NULL;
        store_cells(o, grid, o->grids[grid].cells, round->kept);
        if (branch) ir_close(b, branch);
    }
}

static uint32_t groups_on_unit(const time_tile *o) {
    return o->threads[o->row_axis] * o->pitch[o->row_axis] <= SMALL_GROUP ? 2 : 1;
}

static ir_node *tiles_along(ir_builder *b, const box *space, uint32_t axis, ir_node *advance) {
    ir_node *last = ir_binary(b, IR_SUB, ir_with_int(b, IR_SUB, space->below[axis], 1), space->from[axis]);
    return ir_with_int(b, IR_ADD, quotient(b, last, advance), 1);
}

// The tiles' kept parts cover `space`.
static void launch_round(time_tile *o, const box *space, tile_round round) {
    ir_builder *b = o->r.b;
    const box *kept = round.kept;
    uint32_t axes = o->s->axes, rows = o->row_axis;
    ir_node *one = ir_i32(b, 1), *advance[MOST_AXES] = {0}, *corner[MOST_AXES] = {0};
    ir_nodes shape = IR_LIST(one, one, one, one, one, one);
    for (uint32_t axis = 0; axis < axes; axis++) {
        advance[axis] = ir_binary(b, IR_SUB, kept->below[axis], kept->from[axis]);
        shape.at[axes - 1 - axis] = tiles_along(b, space, axis, advance[axis]);
        shape.at[3 + axes - 1 - axis] = ir_i32(b, o->threads[axis]);
    }
    ir_node *kernel = ir_open(b, IR_GROUPS, shape);
    kernel->imm = groups_on_unit(o) > 1 ? groups_on_unit(o) : 0;
    if (rows) kernel->flags = IR_STREAMING; // no unit has room for more than its share of groups
    o->place = ir_i32(b, 0);
    for (uint32_t axis = 0; axis < axes; axis++) {
        corner[axis] = ir_binary(b, IR_MUL, ir_region_param(kernel, axes - 1 - axis), advance[axis]);
        corner[axis] = index_sum(b, corner[axis], ir_binary(b, IR_SUB, space->from[axis], kept->from[axis]));
        if (axis < rows) continue;
        o->local[axis] =
            ir_with_int(b, IR_MUL, ir_region_param(kernel, 3 + axes - 1 - axis), axis == rows ? o->cells : 1);
        o->position[axis] = index_sum(b, corner[axis], o->local[axis]);
        if (o->s->ring[axis]) o->position[axis] = turned(b, o->position[axis], o->s->ring[axis], 0);
        o->place = scaled_sum(b, o->local[axis], o->pitch[axis], o->place);
    }
    if (shared_bytes(o)) o->shared = ir_allocate(b, IR_SHARED, shared_bytes(o));
    if (rows) {
        ir_node *below = ir_binary(b, IR_MIN, index_sum(b, corner[0], advance[0]), space->below[0]);
        round.planes = IR_LIST(corner[0], below);
        stream_planes(o, &round);
    } else {
        run_steps(o, &round);
    }
    ir_close(b, kernel);
}

static void launch_rounds(time_tile *o, const box *space, const box *kept, ir_node *steps) {
    ir_builder *b = o->r.b;
    ir_node *pairs =
        quotient(b, ir_with_int(b, IR_SUB, step_count(&o->r, o->s), 1), ir_with_int(b, IR_MUL, to_i64(b, steps), 2));
    ir_node *rounds = scaled_sum(b, pairs, 2, ir_i64(b, 2));
    ir_node *loop = ir_open(b, IR_FOR, IR_LIST(ir_i64(b, 0), rounds)), *round = ir_region_param(loop, 0);
    ir_node *is_even = ir_with_int(b, IR_EQ, ir_with_int(b, IR_AND, round, 1), 0),
            *next = ir_with_int(b, IR_ADD, round, 1);
    for (uint32_t number = 0; number < o->s->grids.count; number++) {
        ir_node *array = ir_mapped(&o->r, o->s->grids.at[number].pointer);
        o->grids[number].source = ir_select(b, is_even, array, o->grids[number].copy);
        o->grids[number].target = ir_select(b, is_even, o->grids[number].copy, array);
    }
    ir_node *first = first_step(&o->r, o->s, round, rounds);
    ir_nodes own_steps = IR_LIST(first, first_step(&o->r, o->s, next, rounds));
    launch_round(o, space, (tile_round){kept, own_steps, .is_last = ir_binary(b, IR_EQ, next, rounds)});
    ir_close(b, loop);
}

// Sets the arrays' lengths. Returns whether the subscripts of all tiles fit an i32, and the copies the device.
static ir_node *measure_grids(time_tile *o, const box *space) {
    ir_builder *b = o->r.b;
    ir_node *fits = NULL, *copied = ir_i64(b, 0), *rows = to_i64(b, space->below[0]);
    for (uint32_t number = 0; number < o->s->grids.count; number++) {
        const grid_array *array = &o->s->grids.at[number];
        ir_node *pointer = ir_mapped(&o->r, array->pointer), *stride = to_i64(b, grid_stride(o->s, array, &o->r, 0));
        ir_node *bytes = pointer->op == IR_SCRATCH ? ir_arg(pointer, 0) : ir_make(b, IR_SIZE, IR_I64, IR_LIST(pointer));
        ir_node *length = ir_binary(b, IR_MIN, ir_with_int(b, IR_DIV, bytes, ir_scalar_bytes(array->type)),
                                    ir_binary(b, IR_MUL, rows, stride));
        ir_node *reach = ir_binary(b, IR_MUL, ir_with_int(b, IR_ADD, rows, 2 * (int64_t)o->side[0]), stride);
        fits = both(b, fits, ir_with_int(b, IR_LE, reach, INT32_MAX));
        o->grids[number].length = to_i32(b, length);
        if (!o->grids[number].is_temporary) copied = scaled_sum(b, length, ir_scalar_bytes(array->type), copied);
    }
    return both(
        b, fits,
        if_it_pays(o->c, b, ir_with_int(b, IR_LE, copied, COPIES_IN_CACHES * (int64_t)o->c->target->last_cache_bytes)));
}

// The positions, and the elements around them that they read.
static box covered_space(const time_tile *o) {
    box space = o->s->hull;
    for (uint32_t axis = 0; axis < o->s->axes; axis++) {
        if (o->s->ring[axis]) continue;
        space.from[axis] = ir_with_int(o->r.b, IR_SUB, space.from[axis], farthest(o, axis, LOWER));
        space.below[axis] = ir_with_int(o->r.b, IR_ADD, space.below[axis], farthest(o, axis, UPPER));
    }
    return space;
}

static ir_node *can_run(time_tile *o, const box *space) {
    ir_builder *b = o->r.b;
    ir_node *all = measure_grids(o, space);
    for (uint32_t axis = 0; axis < o->s->axes; axis++)
        if (o->s->ring[axis]) all = both(b, all, ir_binary(b, IR_LE, ir_i32(b, o->side[axis]), o->s->ring[axis]));
    return all;
}

static ir_node *extent_of(ir_builder *b, const box *space, uint32_t axis) {
    return ir_binary(b, IR_SUB, space->below[axis], space->from[axis]);
}

// Opens the host's `if`, and makes room there for the copies.
static ir_node *open_tiles(time_tile *o, ir_node *condition) {
    ir_builder *b = o->r.b;
    ir_node *branch = ir_open(b, IR_IF, IR_LIST(condition));
    ir_add_remark(b->function, b->site, false,
                  "when the arrays are large, takes each piece of them through several steps while it is in registers");
    for (uint32_t number = 0; number < o->s->grids.count; number++) {
        const grid_array *array = &o->s->grids.at[number];
        tiled_grid *grid = &o->grids[number];
        ir_node *bytes = ir_with_int(b, IR_MUL, to_i64(b, grid->length), ir_scalar_bytes(array->type));
        grid->copy =
            grid->is_temporary ? ir_mapped(&o->r, array->pointer) : ir_make(b, IR_SCRATCH, IR_PTR, IR_LIST(bytes));
    }
    return branch;
}

// One kernel serves all the variants, which differ in their steps.
static ir_node *offer_flat_tiles(pass *p, time_tile *o, ir_node *is_open) {
    ir_builder *b = o->r.b;
    const stencil *s = o->s;
    if (!choose_shape(o)) return NULL;
    box space = covered_space(o), kept = {0};
    for (uint32_t axis = 0; axis < s->axes; axis++)
        is_open = both(b, is_open,
                       if_it_pays(o->c, b, ir_binary(b, IR_LE, ir_i32(b, o->side[axis]), extent_of(b, &space, axis))));
    is_open = both(b, is_open, can_run(o, &space));
    uint32_t variants[VARIANTS];
    rank_variants(o, variants);
    ir_node *trial = tuned_variant(p, s, is_open, VARIANTS), *steps = ir_i32(b, variants[0]);
    for (uint32_t variant = 1; variant < VARIANTS; variant++)
        steps = ir_select(b, ir_with_int(b, IR_EQ, trial, variant), ir_i32(b, variants[variant]), steps);
    ir_node *branch = open_tiles(o, both(b, is_open, ir_with_int(b, IR_NE, steps, 0)));
    for (uint32_t axis = 0; axis < s->axes; axis++) {
        kept.from[axis] = kept.below[axis] = ir_i32(b, 0);
        for (uint32_t variant = 0; variant < VARIANTS; variant++) {
            const int64_t *rim = o->rims[variants[variant]][axis];
            ir_node *is_taken = ir_with_int(b, IR_EQ, trial, variant);
            kept.from[axis] = ir_select(b, is_taken, ir_i32(b, rim[LOWER]), kept.from[axis]);
            kept.below[axis] = ir_select(b, is_taken, ir_i32(b, o->side[axis] - rim[UPPER]), kept.below[axis]);
        }
    }
    launch_rounds(o, &space, &kept, steps);
    return branch;
}

typedef struct {
    uint32_t columns, row_threads, cells, steps;
} stream_shape;

// Takes fewer cells where the shape's would not fit. False if none do.
static bool take_shape(time_tile *o, stream_shape shape) {
    o->threads[0] = 1;
    o->threads[1] = shape.row_threads;
    o->threads[2] = shape.columns;
    o->steps = shape.steps;
    o->side[0] = (uint32_t)both_rims(o, o->steps, 0) + (o->steps * o->s->sweeps.count) + 2; // more than any lag
    for (o->cells = shape.cells; o->cells; o->cells--)
        if (o->cells * o->steps * step_cost(o->s) <= COSTLIEST_STEP && fits_device(o) &&
            groups_on_unit(o) * o->side[1] * o->side[2] * streamed_cell_bytes(o) <= STREAMED_BYTES)
            return true;
    return false;
}

// The shapes that may beat plain sweeps, the most promising first. Returns how many there are.
static uint32_t rank_streams(const time_tile *o, time_tile ranked[VARIANTS - 1]) {
    stream_shape shapes[VARIANTS - 1] = {{64, 6, 4, 1}, {64, 4, 4, 1}, {96, 4, 8, 2}};
    ranked[0] = *o;
    if (o->c->options->schedule)
        return take_shape(ranked, (stream_shape){both_rims(o, 2, 2) + 3, (both_rims(o, 2, 1) / 3) + 2, 3, 2});
    uint32_t count = 0;
    for (uint32_t number = 0; number < COUNT_OF(shapes); number++) {
        time_tile own = *o;
        if (!take_shape(&own, shapes[number]) || step_time(&own, own.steps) >= cell_time(o, 0)) continue;
        uint32_t place = count++;
        for (; place && step_time(&own, own.steps) < step_time(&ranked[place - 1], ranked[place - 1].steps); place--)
            ranked[place] = ranked[place - 1];
        ranked[place] = own;
    }
    return count;
}

// Cuts the planes into runs, so that the groups fill the device a whole number of times. Sets the part of a tile that
// is kept, and returns whether the model expects a gain.
static ir_node *plan_runs(const time_tile *o, const box *space, box *kept) {
    const double least_gain = 1.15;
    ir_builder *b = o->r.b;
    int64_t room = (int64_t)o->c->target->compute_units * groups_on_unit(o);
    ir_node *tiles = ir_i64(b, 1), *planes = to_i64(b, extent_of(b, space, 0)), *positions = planes;
    for (uint32_t axis = 1; axis < 3; axis++) {
        const int64_t *rim = o->rims[o->steps][axis];
        kept->from[axis] = ir_i32(b, rim[LOWER]);
        kept->below[axis] = ir_i32(b, o->side[axis] - rim[UPPER]);
        tiles = ir_binary(b, IR_MUL, tiles, to_i64(b, tiles_along(b, space, axis, extent_of(b, kept, axis))));
        positions = ir_binary(b, IR_MUL, positions, to_i64(b, extent_of(b, space, axis)));
    }
    ir_node *waves = blocks_covering(b, ir_binary(b, IR_MUL, tiles, planes), room * LONGEST_RUN);
    ir_node *runs = ir_with_int(b, IR_MAX, ir_binary(b, IR_DIV, ir_with_int(b, IR_MUL, waves, room), tiles), 1);
    ir_node *length = ir_with_int(b, IR_ADD, ir_binary(b, IR_DIV, ir_with_int(b, IR_SUB, planes, 1), runs), 1);
    kept->from[0] = ir_i32(b, 0);
    kept->below[0] = o->c->options->schedule ? ir_i32(b, 5) : to_i32(b, length);
    ir_node *trips = ir_binary(b, IR_MUL, waves, ir_with_int(b, IR_ADD, length, both_rims(o, o->steps, 0)));
    double trip_time = least_gain * (double)room * o->side[1] * o->side[2] * cell_time(o, o->steps) / cell_time(o, 0);
    return ir_binary(b, IR_LE, ir_with_int(b, IR_MUL, trips, (int64_t)trip_time), positions);
}

// Each shape is a kernel. The variant after the last shape is the plain sweeps, which swap places with the first where
// the model expects no gain.
static ir_node *offer_streamed_tiles(pass *p, time_tile *o, ir_node *is_open) {
    ir_builder *b = o->r.b;
    time_tile *shapes = arena_new(b->memory, time_tile, VARIANTS - 1);
    uint32_t count = rank_streams(o, shapes);
    if (!count) return NULL;
    box space = covered_space(o), kept[VARIANTS - 1] = {0};
    ir_node *trial = tuned_variant(p, o->s, is_open, count + 1), *is_taken[VARIANTS - 1], *any = ir_bool(b, false);
    for (uint32_t number = 0; number < count; number++) {
        ir_node *pays = if_it_pays(o->c, b, plan_runs(&shapes[number], &space, &kept[number]));
        ir_node *variant = number ? ir_i32(b, number) : ir_select(b, pays, ir_i32(b, 0), ir_i32(b, count));
        is_taken[number] = both(b, ir_binary(b, IR_EQ, trial, variant), can_run(&shapes[number], &space));
        any = ir_binary(b, IR_OR, any, is_taken[number]);
    }
    ir_node *branch = open_tiles(o, both(b, is_open, any));
    for (uint32_t number = 0; number < count; number++) {
        ir_node *own = ir_open(b, IR_IF, IR_LIST(is_taken[number]));
        shapes[number].r.map = o->r.map;
        launch_rounds(&shapes[number], &space, &kept[number], ir_i32(b, shapes[number].steps));
        o->r.map = shapes[number].r.map;
        ir_close(b, own);
    }
    return branch;
}

ir_node *offer_overlapped_tiles(pass *p, const stencil *s, ir_node *is_legal) {
    ir_builder *b = p->r.b;
    time_tile o = {.r = p->r, .c = p->c, .s = s, .row_axis = s->axes == 3};
    o.r.hook = NULL;
    if (!suits(&o)) return NULL;
    o.grids = arena_new(b->memory, tiled_grid, s->grids.count);
    for (uint32_t grid = 0; grid < s->grids.count; grid++) o.grids[grid].is_temporary = is_temporary(s, grid);
    for (uint32_t axis = 0; axis < s->axes; axis++)
        for (int side = LOWER; side <= UPPER; side++) find_rims(&o, axis, side);
    ir_node *has_steps = if_it_pays(p->c, b, ir_binary(b, IR_LE, ir_i64(b, 2), step_count(&o.r, s)));
    ir_node *branch = (o.row_axis ? offer_streamed_tiles : offer_flat_tiles)(p, &o, both(b, is_legal, has_steps));
    p->r.map = o.r.map;
    return branch;
}
