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
// each step writes before it reads needs no copy, and only the last round stores it.
#include "analysis/dependence.h"
#include "passes/stencils/tiling.h"

enum {
    MOST_CELLS = 16, // of one thread, along the first axis
    MOST_STEPS = 16,
    REGISTER_BYTES = 288, // that a thread's cells may take
    COSTLIEST_STEP = 4000,
    COPIES_IN_CACHES = 64,   // limits the copies, in sizes of the last cache, since the memory's size is unknown
    SMALL_GROUP = 256,       // two fit on a unit, so that one loads while the other computes
    OPERATIONS_IN_BYTE = 12, // so many take as long as one byte's way to or from memory
    VARIANTS = 4,
};

typedef struct {
    bool is_temporary;
    ir_node *length;          // of the part that the tiles cover
    ir_node *source, *target; // of a round
    ir_node *cells;
    int64_t start;               // of its tile in shared memory, during a sweep
    ir_node *before[MOST_CELLS]; // the cells, as the sweep finds them
} tiled_grid;

typedef struct {
    ir_rewriter r;
    const compilation *c;
    const stencil *s;
    uint32_t threads[MOST_AXES], cells, side[MOST_AXES], pitch[MOST_AXES];
    uint32_t padding; // before and after a tile in shared memory, for the rim to read
    int64_t rims[MOST_STEPS + 1][MOST_AXES][2];
    tiled_grid grids[MOST_GRIDS];

    // In the kernel. These describe the thread's first cell.
    ir_node *local[MOST_AXES], *position[MOST_AXES], *place;
    ir_node *shared;
    // The iteration that is being copied.
    const sweep *sweep;
    uint32_t cell;
    ir_node *runs;
} overlapper;

// Whether the access is at distance 0 along all axes from this one on.
static bool is_level(const overlapper *o, const grid_access *a, uint32_t first_axis) {
    for (uint32_t axis = first_axis; axis < o->s->axes; axis++)
        if (a->distance[axis].low || a->distance[axis].high) return false;
    return true;
}

// The rim computes with values that mean nothing, so no address and no loop's end may follow from data.
static bool suits_sweep(const overlapper *o, const sweep *w, dependence_analysis *analysis) {
    ir_nodes indices = {.at = (ir_node **)w->index, .count = o->s->axes};
    ir_each_node (index, w->flat_grid ? IR_NONE : w->nest->regions[0]->params)
        if (!ir_list_has(indices, index)) return false;
    vec_each (a, &w->accesses)
        if (a->node->op == IR_STORE ? !is_level(o, a, 0)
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

static bool suits(const overlapper *o) {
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

static int64_t larger(int64_t x, int64_t y) {
    return x > y ? x : y;
}

static int64_t distance_towards(const grid_access *a, uint32_t axis, int side) {
    return side == LOWER ? -a->distance[axis].low : a->distance[axis].high;
}

// How far from one edge of a tile the values are wrong after each number of steps.
static void find_rims(overlapper *o, uint32_t axis, int side) {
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

static int64_t farthest(const overlapper *o, uint32_t axis, int side) {
    int64_t most = 0;
    vec_each (w, &o->s->sweeps)
        vec_each (a, &w->accesses) most = larger(most, distance_towards(a, axis, side));
    return most;
}

static int64_t both_rims(const overlapper *o, uint32_t steps, uint32_t axis) {
    return o->rims[steps][axis][LOWER] + o->rims[steps][axis][UPPER];
}

// Whether a load of the sweep finds this cell of another thread in shared memory.
static bool is_shared(const overlapper *o, const sweep *w, uint32_t grid, uint32_t cell) {
    vec_each (a, &w->accesses) {
        if (a->grid != grid) continue;
        int64_t reader = cell - a->distance[0].low;
        if (!has_exact_distance(o->s, a) || !is_level(o, a, 1) ||
            (o->threads[0] > 1 && (reader < 0 || reader >= o->cells)))
            return true;
    }
    return false;
}

static uint64_t bytes_shared_by(const overlapper *o, const sweep *w, uint32_t grid) {
    uint64_t bytes =
        ((uint64_t)o->side[0] * o->pitch[0] + 2 * (uint64_t)o->padding) * ir_scalar_bytes(o->s->grids.at[grid].type);
    for (uint32_t cell = 0; cell < o->cells; cell++)
        if (is_shared(o, w, grid, cell)) return (bytes + 63) / 64 * 64;
    return 0;
}

// The sweeps use the same shared memory, one after another.
static uint64_t shared_bytes(const overlapper *o) {
    uint64_t most = 0;
    vec_each (w, &o->s->sweeps) {
        uint64_t bytes = 0;
        for (uint32_t grid = 0; grid < o->s->grids.count; grid++) bytes += bytes_shared_by(o, w, grid);
        if (bytes > most) most = bytes;
    }
    return most;
}

static unsigned step_cost(const stencil *s) {
    unsigned cost = 0;
    vec_each (w, &s->sweeps) cost += region_cost(w->nest->regions[0]) + 1;
    return cost;
}

static bool fits_device(overlapper *o) {
    const ir_target *target = o->c->target;
    uint32_t group = 1;
    o->padding = 0;
    for (uint32_t axis = o->s->axes, pitch = 1; axis-- > 0; pitch *= o->side[axis]) {
        o->side[axis] = o->threads[axis] * (axis ? 1 : o->cells);
        o->pitch[axis] = pitch;
        o->padding += pitch * (uint32_t)larger(farthest(o, axis, LOWER), farthest(o, axis, UPPER));
        group *= o->threads[axis];
        if (o->threads[axis] > target->max_group_sides[o->s->axes - 1 - axis] || group > target->max_group_size ||
            both_rims(o, 1, axis) >= o->side[axis])
            return false;
    }
    return shared_bytes(o) <= target->shared_bytes;
}

static bool choose_shape(overlapper *o) {
    static const uint32_t usual[3][3] = {{256}, {4, 64}, {1, 16, 32}};
    uint32_t axes = o->s->axes, cell_bytes = 0, cost = step_cost(o->s);
    vec_each (grid, &o->s->grids) cell_bytes += (uint32_t)larger(ir_scalar_bytes(grid->type), 4);
    if (!cell_bytes || !cost) return false;
    o->cells = REGISTER_BYTES / cell_bytes < MOST_CELLS ? REGISTER_BYTES / cell_bytes : MOST_CELLS;
    if (o->cells * cost > COSTLIEST_STEP) o->cells = COSTLIEST_STEP / cost;
    for (uint32_t axis = 0; axis < axes; axis++) o->threads[axis] = usual[axes - 1][axis];
    if (o->c->options->schedule) {
        for (uint32_t axis = 0; axis < axes; axis++)
            o->threads[axis] = (uint32_t)both_rims(o, axes < 3 ? 2 : 1, axis) + 3;
        o->cells = axes < 3 ? 3 : o->threads[0] < MOST_CELLS ? o->threads[0] : MOST_CELLS;
        o->threads[0] = (o->threads[0] + o->cells - 1) / o->cells;
    }
    // Along a single axis, an odd count spreads a warp's cells over the banks of shared memory.
    for (; o->cells; o->cells--)
        if ((axes > 1 || o->cells % 2) && fits_device(o)) return true;
    return false;
}

// The time of a step for each position, counted in bytes of memory traffic. If `steps` is 0, that of plain sweeps.
// Returns 0 if the rims leave nothing of a tile.
static double step_time(const overlapper *o, uint32_t steps) {
    double traffic = 0, share = 1;
    for (uint32_t grid = 0; grid < o->s->grids.count; grid++) {
        double bytes = ir_scalar_bytes(o->s->grids.at[grid].type);
        if (steps) traffic += o->grids[grid].is_temporary ? 0 : 2 * bytes / steps;
        for (const sweep *w = o->s->sweeps.at; !steps && w < o->s->sweeps.at + o->s->sweeps.count; w++)
            traffic += bytes * (sweep_touches(w, grid, IR_LOAD) + sweep_touches(w, grid, IR_STORE));
    }
    for (uint32_t axis = 0; axis < o->s->axes; axis++)
        share *= (double)larger(o->side[axis] - both_rims(o, steps, axis), 0) / o->side[axis];
    return share > 0 ? (traffic + step_cost(o->s) / (double)OPERATIONS_IN_BYTE) / share : 0;
}

// The steps in a round for each variant that the tuner tries, the model's pick first. 0 stands for plain sweeps.
static void rank_variants(const overlapper *o, uint32_t steps[VARIANTS]) {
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

static ir_node *cell_value(overlapper *o, uint32_t grid, uint32_t cell) {
    return ir_load(o->r.b, o->s->grids.at[grid].type, o->grids[grid].cells, ir_i32(o->r.b, cell), NULL, 0);
}

static ir_node *is_within(ir_builder *b, ir_node *x, ir_node *from, ir_node *below) {
    return ir_binary(b, IR_ULT, ir_binary(b, IR_SUB, x, from), ir_binary(b, IR_SUB, below, from));
}

// Whether the thread's column lies in the box. has_row asks the same of one cell's row.
static ir_node *has_column(overlapper *o, ir_node *const at[MOST_AXES], const box *area) {
    ir_node *all = ir_bool(o->r.b, true);
    for (uint32_t axis = 1; axis < o->s->axes; axis++)
        all = both(o->r.b, all, is_within(o->r.b, at[axis], area->from[axis], area->below[axis]));
    return all;
}

static ir_node *has_row(overlapper *o, ir_node *first, const box *area, uint32_t cell) {
    ir_builder *b = o->r.b;
    ir_node *row = ir_with_int(b, IR_ADD, ir_binary(b, IR_SUB, first, area->from[0]), cell);
    return ir_binary(b, IR_ULT, row, ir_binary(b, IR_SUB, area->below[0], area->from[0]));
}

// Wraps a value into the range of `ring` values from `low` on. It must be at most one turn away.
static ir_node *turned(ir_builder *b, ir_node *x, ir_node *ring, int64_t low) {
    ir_node *is_beyond = ir_binary(b, IR_LE, ir_with_int(b, IR_ADD, ring, low), x);
    return ir_select(b, ir_with_int(b, IR_LT, x, low), ir_binary(b, IR_ADD, x, ring),
                     ir_select(b, is_beyond, ir_binary(b, IR_SUB, x, ring), x));
}

static ir_node *row_of(overlapper *o, uint32_t cell) {
    ir_builder *b = o->r.b;
    ir_node *row = ir_with_int(b, IR_ADD, o->position[0], cell), *ring = o->s->ring[0];
    return ring ? ir_select(b, ir_binary(b, IR_LT, row, ring), row, ir_binary(b, IR_SUB, row, ring)) : row;
}

static ir_node *runs_row(overlapper *o, const sweep *w, uint32_t cell) {
    const box *area = &w->positions;
    return o->s->ring[0] ? has_row(o, row_of(o, cell), area, 0) : has_row(o, o->position[0], area, cell);
}

static ir_node *neighbour(overlapper *o, const grid_access *a) {
    ir_builder *b = o->r.b;
    const tiled_grid *grid = &o->grids[a->grid];
    int64_t cell = o->cell + a->distance[0].low, offset = (int64_t)o->cell * o->pitch[0];
    if (has_exact_distance(o->s, a) && is_level(o, a, 1)) {
        if (cell == o->cell) return cell_value(o, a->grid, o->cell);
        if (cell >= 0 && cell < o->cells) return grid->before[cell];
        if (o->threads[0] == 1) return ir_bits(b, a->node->type, 0);
    }
    ir_node *place = o->place;
    for (uint32_t axis = 0; axis < o->s->axes; axis++) {
        bool is_known = a->distance[axis].low == a->distance[axis].high;
        offset += (is_known ? a->distance[axis].low : a->offset[axis]) * o->pitch[axis];
        if (is_known) continue;
        ir_node *apart = build_polynomial(&o->s->symbols, &o->r, &a->at[axis].moving);
        if (o->sweep->index[axis]) apart = ir_binary(b, IR_SUB, apart, ir_mapped(&o->r, o->sweep->index[axis]));
        if (o->sweep->wraps[axis]) apart = turned(b, apart, o->s->ring[axis], a->distance[axis].low - a->offset[axis]);
        place = scaled_sum(b, apart, o->pitch[axis], place);
    }
    return ir_load(b, a->node->type, o->shared, index_sum(b, place, ir_i32(b, grid->start + offset)), NULL, 0);
}

static bool redirect(ir_rewriter *r, ir_node *node) {
    overlapper *o = (overlapper *)r;
    const grid_access *a = is_access(node) ? access_at(o->sweep, node) : NULL;
    if (!a) return false;
    if (node->op == IR_LOAD) {
        ir_map(r, node, neighbour(o, a));
        return true;
    }
    ir_node *value = ir_select(r->b, o->runs, ir_mapped(r, ir_arg(node, 2)), cell_value(o, a->grid, o->cell));
    ir_store(r->b, o->grids[a->grid].cells, ir_i32(r->b, o->cell), value, NULL, 0);
    return true;
}

static void share_cells(overlapper *o, const sweep *w) {
    ir_builder *b = o->r.b;
    uint64_t taken = 0;
    for (uint32_t number = 0; number < o->s->grids.count; number++) {
        tiled_grid *grid = &o->grids[number];
        int64_t start = (int64_t)(taken / ir_scalar_bytes(o->s->grids.at[number].type)) + o->padding;
        uint64_t bytes = bytes_shared_by(o, w, number);
        if (bytes && !taken) ir_make(b, IR_BARRIER, IR_VOID, IR_NONE);
        taken += bytes;
        grid->start = start;
        for (uint32_t cell = 0; cell < o->cells && sweep_touches(w, number, IR_LOAD); cell++) {
            grid->before[cell] = cell_value(o, number, cell);
            if (!is_shared(o, w, number, cell)) continue;
            ir_node *place = index_sum(b, o->place, ir_i32(b, start + ((int64_t)cell * o->pitch[0])));
            ir_store(b, o->shared, place, grid->before[cell], NULL, 0);
        }
    }
    if (taken) ir_make(b, IR_BARRIER, IR_VOID, IR_NONE);
}

// A cell outside the sweep's rows runs as the nearest one inside, so that there are no branches, and keeps its value.
static void copy_sweep(overlapper *o, const sweep *w) {
    ir_builder *b = o->r.b;
    const box *area = &w->positions;
    b->site = w->nest->site;
    share_cells(o, w);
    ir_node *has_rows =
        is_within(b, o->position[0], ir_with_int(b, IR_SUB, area->from[0], o->cells - 1), area->below[0]);
    ir_node *branch =
        ir_open(b, IR_IF, IR_LIST(both(b, o->s->ring[0] ? NULL : has_rows, has_column(o, o->position, area))));
    o->sweep = w;
    for (o->cell = 0; o->cell < o->cells; o->cell++) {
        ir_node *position[MOST_AXES] = {NULL, o->position[1], o->position[2]};
        position[0] = ir_binary(b, IR_MAX, row_of(o, o->cell), area->from[0]);
        position[0] = ir_binary(b, IR_MIN, position[0], ir_with_int(b, IR_SUB, area->below[0], 1));
        o->runs = runs_row(o, w, o->cell);
        enter_position(o->s, w, &o->r, position);
        o->r.hook = redirect;
        ir_each_node (node, w->body) ir_rewrite_node(&o->r, node);
        o->r.hook = NULL;
    }
    ir_close(b, branch);
}

static ir_node *is_written(overlapper *o, uint32_t grid, uint32_t cell) {
    ir_builder *b = o->r.b;
    ir_node *any = ir_bool(b, false);
    vec_each (w, &o->s->sweeps)
        if (sweep_touches(w, grid, IR_STORE))
            any = ir_binary(b, IR_OR, any, both(b, has_column(o, o->position, &w->positions), runs_row(o, w, cell)));
    return any;
}

// Loads the thread's cells of one array, or stores those that lie in `kept`, a box within the tile.
static void move_cells(overlapper *o, uint32_t number, const box *kept) {
    ir_builder *b = o->r.b;
    const grid_array *array = &o->s->grids.at[number];
    const tiled_grid *grid = &o->grids[number];
    ir_node *column = ir_i32(b, 0), *exists = kept ? has_column(o, o->local, kept) : ir_bool(b, true);
    for (uint32_t axis = 1; axis < o->s->axes; axis++) {
        polynomial extent = axis_extent(&array->shape, axis);
        ir_node *own = o->position[axis];
        column = ir_binary(b, IR_ADD, column, ir_binary(b, IR_MUL, own, grid_stride(o->s, array, &o->r, axis)));
        exists = both(b, exists, ir_binary(b, IR_ULT, own, build_polynomial(&o->s->symbols, &o->r, &extent)));
    }
    ir_node *length = ir_select(b, exists, grid->length, ir_i32(b, 0)), *stride = grid_stride(o->s, array, &o->r, 0);
    ir_node *first = ir_binary(b, IR_ADD, column, ir_binary(b, IR_MUL, o->position[0], stride));
    for (uint32_t cell = 0; cell < o->cells; cell++) {
        ir_node *place = o->s->ring[0] ? ir_binary(b, IR_ADD, column, ir_binary(b, IR_MUL, row_of(o, cell), stride))
                                       : ir_binary(b, IR_ADD, first, ir_with_int(b, IR_MUL, stride, cell));
        ir_node *moves =
            both(b, ir_binary(b, IR_ULT, place, length), kept ? has_row(o, o->local[0], kept, cell) : NULL);
        if (grid->is_temporary)
            moves = both(b, moves, kept ? is_written(o, number, cell) : ir_not(b, is_written(o, number, cell)));
        // In 64 bits, each address is one sum away from the last.
        if (!o->s->ring[0]) place = scaled_sum(b, to_i64(b, stride), cell, to_i64(b, first));
        if (kept)
            ir_store(b, grid->target, place, cell_value(o, number, cell), moves, 0);
        else
            ir_store(b, grid->cells, ir_i32(b, cell), ir_load(b, array->type, grid->source, place, moves, 0), NULL, 0);
    }
}

// The tiles' kept parts cover `space`.
static void launch_round(overlapper *o, const box *space, const box *kept, ir_nodes steps, ir_node *is_last) {
    ir_builder *b = o->r.b;
    uint32_t axes = o->s->axes;
    ir_node *one = ir_i32(b, 1), *advance[MOST_AXES];
    ir_nodes shape = IR_LIST(one, one, one, one, one, one);
    for (uint32_t axis = 0; axis < axes; axis++) {
        advance[axis] = ir_binary(b, IR_SUB, kept->below[axis], kept->from[axis]);
        ir_node *last = ir_binary(b, IR_SUB, ir_with_int(b, IR_SUB, space->below[axis], 1), space->from[axis]);
        shape.at[axes - 1 - axis] = ir_with_int(b, IR_ADD, quotient(b, last, advance[axis]), 1);
        shape.at[3 + axes - 1 - axis] = ir_i32(b, o->threads[axis]);
    }
    ir_node *kernel = ir_open(b, IR_GROUPS, shape);
    kernel->imm = o->threads[0] * o->pitch[0] <= SMALL_GROUP ? 2 : 0;
    o->place = ir_i32(b, 0);
    for (uint32_t axis = 0; axis < axes; axis++) {
        ir_node *corner = ir_binary(b, IR_MUL, ir_region_param(kernel, axes - 1 - axis), advance[axis]);
        corner = index_sum(b, corner, ir_binary(b, IR_SUB, space->from[axis], kept->from[axis]));
        o->local[axis] = ir_with_int(b, IR_MUL, ir_region_param(kernel, 3 + axes - 1 - axis), axis ? 1 : o->cells);
        o->position[axis] = index_sum(b, corner, o->local[axis]);
        if (o->s->ring[axis]) o->position[axis] = turned(b, o->position[axis], o->s->ring[axis], 0);
        o->place = scaled_sum(b, o->local[axis], o->pitch[axis], o->place);
    }
    if (shared_bytes(o)) o->shared = ir_allocate(b, IR_SHARED, shared_bytes(o));
    for (uint32_t grid = 0; grid < o->s->grids.count; grid++) {
        o->grids[grid].cells =
            ir_allocate(b, IR_PRIVATE, (uint64_t)o->cells * ir_scalar_bytes(o->s->grids.at[grid].type));
        move_cells(o, grid, NULL);
    }
    ir_node *loop = ir_open(b, IR_FOR, steps);
    loop->imm = 1;
    enter_step(o->s, &o->r, ir_region_param(loop, 0));
    vec_each (w, &o->s->sweeps) copy_sweep(o, w);
    ir_close(b, loop);
    for (uint32_t grid = 0; grid < o->s->grids.count; grid++) {
        ir_node *branch = o->grids[grid].is_temporary ? ir_open(b, IR_IF, IR_LIST(is_last)) : NULL;
        move_cells(o, grid, kept);
        if (branch) ir_close(b, branch);
    }
    ir_close(b, kernel);
}

static void launch_rounds(overlapper *o, const box *space, const box *kept, ir_node *steps) {
    ir_builder *b = o->r.b;
    ir_node *copies[MOST_GRIDS] = {0};
    for (uint32_t number = 0; number < o->s->grids.count; number++) {
        const grid_array *array = &o->s->grids.at[number];
        ir_node *bytes = ir_with_int(b, IR_MUL, to_i64(b, o->grids[number].length), ir_scalar_bytes(array->type));
        copies[number] = o->grids[number].is_temporary ? ir_mapped(&o->r, array->pointer)
                                                       : ir_make(b, IR_SCRATCH, IR_PTR, IR_LIST(bytes));
    }
    ir_node *pairs =
        quotient(b, ir_with_int(b, IR_SUB, step_count(&o->r, o->s), 1), ir_with_int(b, IR_MUL, to_i64(b, steps), 2));
    ir_node *rounds = scaled_sum(b, pairs, 2, ir_i64(b, 2));
    ir_node *loop = ir_open(b, IR_FOR, IR_LIST(ir_i64(b, 0), rounds)), *round = ir_region_param(loop, 0);
    ir_node *is_even = ir_with_int(b, IR_EQ, ir_with_int(b, IR_AND, round, 1), 0),
            *next = ir_with_int(b, IR_ADD, round, 1);
    for (uint32_t number = 0; number < o->s->grids.count; number++) {
        ir_node *array = ir_mapped(&o->r, o->s->grids.at[number].pointer);
        o->grids[number].source = ir_select(b, is_even, array, copies[number]);
        o->grids[number].target = ir_select(b, is_even, copies[number], array);
    }
    ir_node *first = first_step(&o->r, o->s, round, rounds);
    launch_round(o, space, kept, IR_LIST(first, first_step(&o->r, o->s, next, rounds)),
                 ir_binary(b, IR_EQ, next, rounds));
    ir_close(b, loop);
}

// Sets the arrays' lengths. Returns whether the subscripts of all tiles fit an i32, and the copies the device.
static ir_node *measure_grids(overlapper *o, const box *space) {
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

ir_node *offer_overlapped_tiles(pass *p, const stencil *s, ir_node *is_legal) {
    ir_builder *b = p->r.b;
    overlapper o = {.r = p->r, .c = p->c, .s = s};
    o.r.hook = NULL;
    if (!suits(&o)) return NULL;
    for (uint32_t grid = 0; grid < s->grids.count; grid++) o.grids[grid].is_temporary = is_temporary(s, grid);
    for (uint32_t axis = 0; axis < s->axes; axis++)
        for (int side = LOWER; side <= UPPER; side++) find_rims(&o, axis, side);
    if (!choose_shape(&o)) return NULL;
    box space = s->hull, kept = {0};
    ir_node *pays = ir_binary(b, IR_LE, ir_i64(b, 2), step_count(&o.r, s));
    for (uint32_t axis = 0; axis < s->axes; axis++) {
        if (s->ring[axis]) {
            is_legal = both(b, is_legal, ir_binary(b, IR_LE, ir_i32(b, o.side[axis]), s->ring[axis]));
        } else {
            space.from[axis] = ir_with_int(b, IR_SUB, space.from[axis], farthest(&o, axis, LOWER));
            space.below[axis] = ir_with_int(b, IR_ADD, space.below[axis], farthest(&o, axis, UPPER));
        }
        ir_node *extent = ir_binary(b, IR_SUB, space.below[axis], space.from[axis]);
        pays = both(b, pays, ir_binary(b, IR_LE, ir_i32(b, o.side[axis]), extent));
    }
    ir_node *is_open = both(b, both(b, is_legal, measure_grids(&o, &space)), if_it_pays(p->c, b, pays));
    uint32_t variants[VARIANTS];
    rank_variants(&o, variants);
    ir_node *trial = tuned_variant(p, s, is_open, VARIANTS), *steps = ir_i32(b, variants[0]);
    for (uint32_t variant = 1; variant < VARIANTS; variant++)
        steps = ir_select(b, ir_with_int(b, IR_EQ, trial, variant), ir_i32(b, variants[variant]), steps);
    ir_node *branch = ir_open(b, IR_IF, IR_LIST(both(b, is_open, ir_with_int(b, IR_NE, steps, 0))));
    ir_add_remark(b->function, b->site, false,
                  "when the arrays are large, takes each piece of them through several steps while it is in registers");
    for (uint32_t axis = 0; axis < s->axes; axis++) {
        kept.from[axis] = kept.below[axis] = ir_i32(b, 0);
        for (uint32_t variant = 0; variant < VARIANTS; variant++) {
            const int64_t *rim = o.rims[variants[variant]][axis];
            ir_node *is_taken = ir_with_int(b, IR_EQ, trial, variant);
            kept.from[axis] = ir_select(b, is_taken, ir_i32(b, rim[LOWER]), kept.from[axis]);
            kept.below[axis] = ir_select(b, is_taken, ir_i32(b, o.side[axis] - rim[UPPER]), kept.below[axis]);
        }
    }
    launch_rounds(&o, &space, &kept, steps);
    p->r.map = o.r.map;
    return branch;
}
