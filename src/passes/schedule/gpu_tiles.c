// Tiles the nests of tiles.h on a GPU, so that each loaded value serves many results. A group takes a tile of
// iterations, and each thread keeps a block of them, its cells, in registers. The loop is cut into slices of a few
// steps, whose operands pass through shared memory: see tile_slices.c and tile_copies.c for the two ways.
//
//     parallel (i, j) {                         for each slice {
//         for k { s += a[i][k] * b[k][j] }          the group copies a later slice of a and b to a' and b' (shared)
//         c[i][j] = s                     =>        jam cells { for k in the slice { s += a'[k][i] * b'[k][j] } }
//     }                                             barrier
//                                               }; jam cells { c[i][j] = s }
//
// The code is built for one cell, inside jams that multiply it.
#include "passes/schedule/gpu_tiles.h"

#include <stddef.h>
#include <string.h>

// For a float product; other nests get fewer cells. The small ones fill the device with few iterations, and have deep
// slices so that enough loads are under way. Those with loaders are for long sums.
static const tile_shape shapes[] = {
    {{16, 16}, {8, 16}, 8, 1, 0, 0}, {{16, 8}, {8, 8}, 8, 3, 0, 0},  {{8, 8}, {8, 8}, 8, 4, 0, 0},
    {{16, 8}, {4, 8}, 16, 4, 0, 0},  {{8, 16}, {4, 4}, 16, 4, 0, 0}, {{8, 16}, {4, 4}, 32, 2, 0, 0},
    {{8, 8}, {4, 4}, 16, 6, 0, 0},   {{16, 8}, {2, 4}, 32, 4, 0, 0}, {{8, 16}, {2, 2}, 64, 2, 0, 0},
    {{4, 32}, {4, 1}, 64, 2, 0, 0},  {{16, 8}, {1, 2}, 64, 4, 0, 0}, {{8, 16}, {2, 2}, 256, 1, 4, 4},
    {{8, 16}, {1, 2}, 256, 2, 2, 2}, {{8, 8}, {1, 1}, 256, 2, 2, 2}, {{8, 16}, {4, 2}, 128, 2, 2, 2},
    {{16, 8}, {4, 8}, 32, 2, 2, 3},
};

enum {
    SHAPE_COUNT = COUNT_OF(shapes),
    FEWEST_ITERATIONS = 8,         // along each side
    MOST_STEPS = INT32_MAX - 2048, // a fetch runs ahead of the last
    FEWEST_STEPS = 8,
    FEWEST_COPIED_STEPS = 256,
    MOST_STEP_CODE = 1024,   // all the cells' operations in one step
    MOST_OUTSIDE_CODE = 6144 // likewise, outside the loop
};

typedef struct {
    const ir_target *target;
    tile_nest nest, copied; // the second for the shapes with loaders
    uint32_t outside_cost;
    tile_shape usable[SHAPE_COUNT];
    uint32_t usable_count;
} tile_choices;

static const tile_nest *nest_for(const tile_choices *choices, const tile_shape *shape) {
    return shape->loaders ? &choices->copied : &choices->nest;
}

static uint32_t group_size(const tile_shape *shape) {
    return threads_with_cells(shape) + (shape->loaders * WARP);
}

static uint64_t buffer_bytes(const tile_shape *shape, const tile_operand *o) {
    uint32_t width = extent(shape, o->side),
             in_step = shape->loaders ? shape->stages * width : 2 * (width + TILE_PADDING);
    return (uint64_t)shape->depth * in_step * ir_scalar_bytes(o->type);
}

static uint32_t register_bytes(const tile_nest *nest, const tile_shape *shape) {
    uint32_t bytes = shape->cells[ROWS] * shape->cells[COLUMNS] * nest->carried_bytes;
    vec_each (o, &nest->operands) {
        uint32_t cells = shape->cells[o->side], fetched = shape->depth * extent(shape, o->side) / group_size(shape);
        bytes +=
            (shape->loaders ? LONGEST_RUN * cells : (2 * cells) + fetched) * (ir_scalar_bytes(o->type) == 8 ? 8 : 4);
    }
    return bytes;
}

static bool fits(const tile_choices *choices, const tile_shape *shape) {
    enum { REGISTER_FILE_BYTES = 256 << 10, MOST_THREAD_BYTES = 255 * 4, ADDRESS_BYTES = 20 * 4 };
    const tile_nest *nest = nest_for(choices, shape);
    uint32_t cells = shape->cells[ROWS] * shape->cells[COLUMNS], needed = register_bytes(nest, shape) + ADDRESS_BYTES;
    if (shape->loaders && shape->depth > COPIED_STEPS && shape->depth * step_code(nest, shape) > MOST_COPIED_CODE)
        return false;
    uint64_t shared = 0;
    vec_each (o, &nest->operands) shared += buffer_bytes(shape, o) * (shape->loaders ? shape->resident : 1);
    return needed <= MOST_THREAD_BYTES && needed * group_size(shape) * shape->resident <= REGISTER_FILE_BYTES &&
           shared < choices->target->shared_bytes && step_code(nest, shape) <= MOST_STEP_CODE &&
           cells * choices->outside_cost <= MOST_OUTSIDE_CODE;
}

// A shallower slice is tried first, where there is depth to spare.
static bool shrink_to_fit(const tile_choices *choices, tile_shape *shape) {
    uint32_t ample = shape->loaders ? COPIED_STEPS : 16, least = shape->loaders ? COPIED_STEPS : 8;
    while (!fits(choices, shape)) {
        uint32_t *longer = &shape->cells[shape->cells[COLUMNS] >= shape->cells[ROWS] ? COLUMNS : ROWS];
        if (shape->depth > ample || (*longer == 1 && shape->depth > least)) longer = &shape->depth;
        if (*longer == 1) return false;
        *longer /= 2;
    }
    return allows_group(choices->target, group_size(shape));
}

ir_nodes indices_at(const tiler *t, ir_node *row, ir_node *column) {
    return tile_indices(t->s->base.r.b->memory, &t->nest, t->batch, row, column);
}

// Where stores cannot be wide, a thread's columns are spread out instead, so that a warp's stores are contiguous.
ir_node *iteration_at(const tiler *t, uint32_t side, ir_node *place) {
    ir_builder *b = t->s->base.r.b;
    if (side == ROWS || t->has_whole_runs) return place;
    uint32_t run = cell_run(t, side), threads = t->shape.threads[side];
    ir_node *spread = scaled_sum(b, low_part(b, place, run), threads, low_part(b, high_part(b, place, run), threads));
    return scaled_sum(b, high_part(b, place, run * threads), (int64_t)run * threads, spread);
}

// A warp is 4 x 8 threads, numbered so that pairs of them read the same place, which shared memory serves at once.
ir_node *thread_along(const tiler *t, uint32_t side) {
    ir_builder *b = t->s->base.r.b;
    ir_node *warp = high_part(b, t->thread, WARP);
    uint32_t warps_across = t->shape.threads[COLUMNS] / WARP_COLUMNS;
    if (side == COLUMNS)
        return scaled_sum(b, low_part(b, warp, warps_across), WARP_COLUMNS,
                          low_part(b, high_part(b, t->thread, 2), WARP_COLUMNS));
    ir_node *in_warp = scaled_sum(b, low_part(b, high_part(b, t->thread, 16), 2), 2, low_part(b, t->thread, 2));
    return scaled_sum(b, high_part(b, warp, warps_across), WARP_ROWS, in_warp);
}

ir_node *has_cells(const tiler *t) {
    ir_builder *b = t->s->base.r.b;
    return t->shape.loaders ? ir_with_int(b, IR_LT, t->thread, threads_with_cells(&t->shape)) : ir_bool(b, true);
}

static ir_node *start_of_run(tiler *t, uint32_t side, ir_node *nth) {
    ir_builder *b = t->s->base.r.b;
    return ir_with_int(b, IR_MUL, scaled_sum(b, nth, t->shape.threads[side], thread_along(t, side)), cell_run(t, side));
}

// A wide access needs adjacent registers. If the cells themselves had to be adjacent, the driver's compiler could not
// keep them and their operands in different register banks. So the access uses a copy that the compiler cannot remove.
static ir_nodes copied(tiler *t, ir_nodes values) {
    ir_builder *b = t->s->base.r.b;
    ir_node *zero = ir_with_int(b, IR_USHR, t->steps, 31);
    ir_nodes copies = {0};
    ir_each_node (value, values) {
        bool matters = t->has_whole_runs && ir_scalar_bytes(value->type) == 4 && value->op != IR_CONST;
        ir_node *bits = matters ? ir_binary(b, IR_XOR, ir_cast(b, IR_BITCAST, IR_I32, value), zero) : value;
        vec_push(b->memory, &copies, ir_cast(b, IR_BITCAST, value->type, bits));
    }
    return copies;
}

static void copy_cells(tiler *t) {
    ir_rewriter *r = &t->s->base.r;
    ir_builder *b = r->b;
    uint32_t down = cell_run(t, ROWS), across = cell_run(t, COLUMNS);
    ir_node *nth = ir_region_param(open_jam(b, t->shape.cells[ROWS]), 0);
    t->places[ROWS] = index_sum(b, start_of_run(t, ROWS, high_part(b, nth, down)), low_part(b, nth, down));
    ir_node *start = start_of_run(t, COLUMNS, ir_region_param(open_jam(b, t->shape.cells[COLUMNS] / across), 0));
    ir_node *run = open_jam(b, across), *in_run = ir_region_param(run, 0);
    // The stores of a run stay together unless the edge of a band crosses it.
    if (t->has_whole_runs && t->nest.use_tests.count) run->flags = IR_AGREEING;
    t->places[COLUMNS] = index_sum(b, start, in_run);

    ir_node *row = clamped_run(b, t->firsts[ROWS], t->places[ROWS], t->counts[ROWS], 1);
    ir_node *tested = t->has_whole_runs ? start : iteration_at(t, COLUMNS, t->places[COLUMNS]);
    ir_node *column = clamped_run(b, t->firsts[COLUMNS], tested, t->counts[COLUMNS], t->has_whole_runs ? across : 1);
    if (t->has_whole_runs) column = index_sum(b, column, in_run);
    ir_map_list(r, t->nest.parallel->regions[0]->params, indices_at(t, row, column));
    copy_tile_prologue(r, &t->nest);
    ir_nodes starts = copied(t, ir_mapped_list(r, ir_list_from(t->nest.loop->args, 2)));
    ir_nodes results = (t->shape.loaders ? run_copied_loop : run_staged_loop)(t, starts);
    ir_map_list(r, t->nest.loop->results, copied(t, results));
    ir_node *exists = both(b, ir_binary(b, IR_LT, index_sum(b, t->firsts[ROWS], t->places[ROWS]), t->counts[ROWS]),
                           ir_binary(b, IR_LT, index_sum(b, t->firsts[COLUMNS], tested), t->counts[COLUMNS]));
    ir_open(b, IR_IF, IR_LIST(both(b, has_cells(t), exists)));
    copy_tile_epilogue(r, &t->nest);
}

// The side along which the tiles have more and more steps, or fewer and fewer; SIDES if there is none.
static uint32_t sloping_side(const tile_nest *nest, bool *grows) {
    vec_each (each, &nest->step_tests) {
        bool is_lower = ir_arg(each->test, 1) == ir_region_param(nest->loop, 0);
        for (uint32_t side = 0; side < SIDES; side++) {
            *grows = (each->slopes[!is_lower][side] > 0) != is_lower;
            if (each->slopes[!is_lower][side]) return side;
        }
    }
    return SIDES;
}

// Groups start in the order of their numbers. The longest tiles of all batches go first, so that none starts late.
static grid open_tiles(tiler *t) {
    ir_rewriter *r = &t->s->base.r;
    ir_builder *b = r->b;
    bool grows = false;
    uint32_t sloping = sloping_side(&t->nest, &grows), across = sloping == COLUMNS ? ROWS : COLUMNS;
    uint32_t axes[SIDES + 1]; // of the sides and the batch
    axes[across] = 0;
    axes[!across] = sloping < SIDES ? 2 : 1;
    axes[SIDES] = 3 - axes[!across];
    ir_node *groups[3];
    for (uint32_t side = SIDES; side-- > 0;)
        groups[axes[side]] = blocks_covering(b, t->counts[side], extent(&t->shape, side));
    groups[axes[SIDES]] = tile_batches(r, &t->nest);
    grid g = open_grid(t->s, IR_LIST(groups[0], groups[1], groups[2]), (uint32_t[]){group_size(&t->shape), 1, 1});
    t->thread = g.local_ids.at[0];
    t->batch = g.group_ids.at[axes[SIDES]];
    for (uint32_t side = SIDES; side-- > 0;) {
        ir_node *tile = g.group_ids.at[axes[side]];
        if (side == sloping && grows) tile = ir_binary(b, IR_SUB, ir_with_int(b, IR_SUB, groups[2], 1), tile);
        t->firsts[side] = ir_with_int(b, IR_MUL, tile, extent(&t->shape, side));
    }
    return g;
}

// A tile starts at a whole number of slices, which keeps runs aligned.
static void find_own_steps(tiler *t) {
    ir_rewriter *r = &t->s->base.r;
    ir_builder *b = r->b;
    const uint32_t extents[SIDES] = {extent(&t->shape, ROWS), extent(&t->shape, COLUMNS)};
    tile_steps own = steps_of_tile(r, &t->nest, indices_at(t, t->firsts[ROWS], t->firsts[COLUMNS]), extents);
    ir_node *from = ir_mapped(r, ir_arg(t->nest.loop, 0));
    ir_node *count = trip_count(b, from, ir_mapped(r, ir_arg(t->nest.loop, 1)));
    ir_node *skipped = own.first;
    if (t->nest.step_tests.count) {
        ir_node *first = ir_binary(b, IR_MIN, own.first, ir_with_int(b, IR_SUB, count, 1));
        skipped = ir_with_int(b, IR_MUL, high_part(b, first, t->shape.depth), t->shape.depth);
    }
    t->from = index_sum(b, from, skipped);
    t->steps = ir_binary(b, IR_SUB, count, skipped);
    t->own = own;
    ir_node **all[] = {&t->own.first, &t->own.first_sure, &t->own.below_sure, &t->own.below};
    for (size_t i = 0; i < COUNT_OF(all); i++) *all[i] = ir_binary(b, IR_SUB, *all[i], skipped);
}

static void launch_tiles(tiler *t, unsigned flags) {
    ir_builder *b = t->s->base.r.b;
    grid g = open_tiles(t);
    g.launch->imm = t->shape.resident;
    g.launch->flags |= flags;
    find_own_steps(t);
    vec_each (o, &t->nest.operands)
        vec_push(b->memory, &t->buffers, ir_allocate(b, IR_SHARED, buffer_bytes(&t->shape, o)));
    if (!t->shape.loaders) stage_first_slice(t);
    copy_cells(t);
    close_grid(t->s, &g);
}

static bool is_same_shape(const tile_shape *x, const tile_shape *y) {
    return !memcmp(x, y, offsetof(tile_shape, resident)) && !x->loaders == !y->loaders;
}

// Where a device copies nothing in the background, only tests get the shapes with loaders.
static const void *analyse(const nest *of) {
    arena *memory = of->c.function->memory;
    if (!may_optimise(of) || !of->tiles) return NULL;
    tile_choices found = {.target = of->c.target, .nest = *of->tiles};
    bool copies = (of->c.target->copies_in_background || of->c.options->schedule) &&
                  find_copied_nest(memory, of->tiles, &found.copied);
    found.outside_cost = region_cost(of->body) - region_cost(of->tiles->loop->regions[0]);
    for (uint32_t i = 0; i < SHAPE_COUNT; i++) {
        tile_shape shape = shapes[i];
        bool is_new = (copies || !shape.loaders) && shrink_to_fit(&found, &shape);
        for (uint32_t known = 0; known < found.usable_count; known++)
            is_new &= !is_same_shape(&found.usable[known], &shape);
        if (is_new) found.usable[found.usable_count++] = shape;
    }
    return arena_copy(memory, &found, sizeof found);
}

static void propose_tiles(const void *found, const nest_sizes *sizes, ranking *all) {
    const tile_choices *t = found;
    const int64_t counts[SIDES] = {sizes->counts[t->nest.indices[ROWS]], sizes->counts[t->nest.indices[COLUMNS]]};
    int64_t trips = 0;
    if (!exact_trips(sizes, ir_arg(t->nest.loop, 0), ir_arg(t->nest.loop, 1), &trips) || trips < 1 ||
        trips > MOST_STEPS)
        return;
    bool has_whole_runs = counts[COLUMNS] % LONGEST_RUN == 0;
    vec_each (o, &t->nest.operands)
        has_whole_runs &= (o->runs_along_steps ? trips : counts[o->side]) % LONGEST_RUN == 0;
    bool suits = trips >= FEWEST_STEPS && counts[ROWS] >= FEWEST_ITERATIONS && counts[COLUMNS] >= FEWEST_ITERATIONS;
    for (const tile_shape *shape = t->usable; shape < t->usable + t->usable_count; shape++) {
        if (shape->loaders && !has_whole_runs) continue; // copies of single elements are slow
        schedule steps = {0};
        for (uint32_t side = 0; side < SIDES; side++) {
            add_step_along(&steps, BIND_THREADS, t->nest.indices[side], shape->threads[side]);
            add_step_along(&steps, JAM, t->nest.indices[side], shape->cells[side]);
        }
        add_step(&steps, STAGE_OPERANDS, shape->stages);
        if (shape->loaders) add_step(&steps, COPY_OPERANDS, shape->loaders);
        if (shape->loaders && trips % shape->depth == 0) add_step(&steps, WHOLE_TRIPS, shape->depth);
        add_step(&steps, BLOCK_TRIPS, shape->depth);
        if (has_whole_runs) add_step(&steps, WIDEN_ACCESSES, LONGEST_RUN);
        add_step(&steps, KEEP_RESIDENT, shape->resident);
        propose(all, sizes, &steps, suits && (!shape->loaders || trips >= FEWEST_COPIED_STEPS));
        // With nearly all registers in use, NVIDIA's assembler finds them good banks about every other time, and that
        // is worth a tenth. Another limit gives it a second try.
        add_step(&steps, SPARE_REGISTERS, 0);
        if (shape->resident == 1 && !shape->loaders && t->target->is_gpu) propose(all, sizes, &steps, suits);
    }
}

static void lower(scheduler *s, const void *found, const schedule *steps) {
    tiler t = {.s = s};
    if (has_step(steps, COPY_OPERANDS)) t.shape.loaders = step_size(steps, COPY_OPERANDS, ANY_INDEX);
    t.shape.stages = step_size(steps, STAGE_OPERANDS, ANY_INDEX);
    t.nest = *nest_for(found, &t.shape);
    for (uint32_t side = 0; side < SIDES; side++) {
        t.counts[side] = ir_mapped(&s->base.r, ir_arg(t.nest.parallel, t.nest.indices[side]));
        t.shape.threads[side] = step_size(steps, BIND_THREADS, t.nest.indices[side]);
        t.shape.cells[side] = step_size(steps, JAM, t.nest.indices[side]);
    }
    t.shape.depth = step_size(steps, BLOCK_TRIPS, ANY_INDEX);
    t.shape.resident = step_size(steps, KEEP_RESIDENT, ANY_INDEX);
    t.has_whole_runs = has_step(steps, WIDEN_ACCESSES);
    t.has_whole_slices = has_step(steps, WHOLE_TRIPS);
    launch_tiles(&t, has_step(steps, SPARE_REGISTERS) ? IR_SPARING : 0);
    ir_add_remark(s->base.c->function, t.nest.loop->site, false,
                  "runs this loop for tiles of %u x %u iterations, which share what it reads through shared memory%s",
                  extent(&t.shape, ROWS), extent(&t.shape, COLUMNS),
                  t.shape.loaders ? ", copied in the background" : "");
}

const generator tiles_on_grid = {STAGE_OPERANDS, analyse, propose_tiles, lower};
