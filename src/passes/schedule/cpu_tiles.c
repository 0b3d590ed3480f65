// Tiles the nests of tiles.h on a CPU, so that each loaded value serves many results. A tile of rows by columns lives
// in registers while k runs. What the rows share is first packed into a panel, which stays in the second-level cache
// and serves every tile of that strip of columns.
//
//     parallel (i, j) {                      for each strip of columns {
//         for k { s += a[i][k] * b[k][j] }       panel[k][j] = b[k][j], for all k and the strip's j
//         c[i][j] = s                    =>      for each tile of rows { lanes j { jam i {
//     }                                              for k { s += a[i][k] * panel[k][j] }; c[i][j] = s
//                                            } } } }
//
// If k is too long for the panel, it is taken in blocks, and the carried values wait in memory between them.
#include "passes/schedule/cpu.h"

enum {
    TILES_IN_UNIT = 4,
    MOST_TILE_ROWS = 8,
    MOST_PARKED_TILES = 128,
    SHORTEST_LOOP = 4,
    COSTLIEST_TALL_STEP = 24,
    DEEPEST_PANEL = 1 << 13,
    MOST_STEPS = INT32_MAX - DEEPEST_PANEL
};

typedef struct {
    scheduler *s;
    tile_nest nest;
    uint32_t rows, columns, depth; // of a tile, and of a panel
    ir_nodes counts, indices;
    ir_nodes panels, parked;       // private: one for each operand (NULL for a row's), and for each carried value
    ir_node *first_column, *width; // of this strip
    ir_node *first_k, *steps;      // of this block
    ir_node *is_first, *is_last;   // block
} tiler;

static ir_node *open_columns(tiler *t) {
    ir_builder *b = t->s->base.r.b;
    ir_node *lanes = ir_open(b, IR_LANES, IR_LIST(ir_i32(b, 0), t->width, ir_i32(b, 0)));
    lanes->imm = t->columns;
    t->indices.at[t->nest.indices[COLUMNS]] = index_sum(b, ir_region_param(lanes, 0), t->first_column);
    return lanes;
}

static void pack_panels(tiler *t) {
    ir_rewriter *r = &t->s->base.r;
    ir_builder *b = r->b;
    ir_node *lanes = open_columns(t), *steps = ir_open(b, IR_FOR, IR_LIST(ir_i32(b, 0), t->steps));
    ir_node *step = ir_region_param(steps, 0), *place = scaled_sum(b, step, t->columns, ir_region_param(lanes, 0));
    t->indices.at[t->nest.indices[ROWS]] = ir_i32(b, 0);
    for (uint32_t i = 0; i < t->panels.count; i++) {
        if (!t->panels.at[i]) continue;
        ir_node *value =
            fetch_operand(r, &t->nest, &t->nest.operands.at[i], t->indices, index_sum(b, step, t->first_k));
        ir_store(b, t->panels.at[i], place, value, NULL, IR_ALIGNED);
    }
    ir_close(b, steps);
    ir_close(b, lanes);
}

static ir_nodes starting_values(tiler *t, ir_node *place) {
    ir_builder *b = t->s->base.r.b;
    ir_node *first = ir_open(b, IR_IF, IR_LIST(t->is_first));
    ir_yield(b, ir_mapped_list(&t->s->base.r, ir_list_from(t->nest.loop->args, 2)));
    ir_else(b, first);
    ir_nodes resumed = {0};
    for (uint32_t i = 0; i < t->parked.count; i++)
        vec_push(b->memory, &resumed,
                 ir_load(b, t->nest.loop->results.at[i]->type, t->parked.at[i], place, NULL, IR_ALIGNED));
    ir_yield(b, resumed);
    return ir_close(b, first);
}

// Counted from the block's first.
static tile_steps steps_of(tiler *t, ir_node *tile) {
    ir_rewriter *r = &t->s->base.r;
    ir_builder *b = r->b;
    if (!t->nest.step_tests.count && !t->nest.use_tests.count)
        return (tile_steps){ir_i32(b, 0), ir_i32(b, 0), t->steps, t->steps};
    ir_nodes corner = joined(b->memory, t->indices, IR_NONE);
    corner.at[t->nest.indices[ROWS]] = ir_with_int(b, IR_MUL, tile, t->rows);
    corner.at[t->nest.indices[COLUMNS]] = t->first_column;
    tile_steps own = steps_of_tile(r, &t->nest, corner, (uint32_t[]){t->rows, t->columns});
    ir_node *done = ir_binary(b, IR_SUB, t->first_k, ir_mapped(r, ir_arg(t->nest.loop, 0)));
    ir_node **all[] = {&own.first, &own.first_sure, &own.below_sure, &own.below};
    for (size_t i = t->nest.step_tests.count ? 0 : 2; i < COUNT_OF(all); i++)
        *all[i] = ir_binary(b, IR_MIN, ir_with_int(b, IR_MAX, ir_binary(b, IR_SUB, *all[i], done), 0), t->steps);
    return own;
}

static ir_nodes run_steps(tiler *t, ir_node *first, ir_node *below, ir_node *lane, ir_nodes starts, bool are_sure) {
    ir_rewriter *r = &t->s->base.r;
    ir_builder *b = r->b;
    if (first == below) return starts;
    ir_node *steps = ir_open(b, IR_FOR, joined(b->memory, IR_LIST(first, below), starts));
    ir_node *step = ir_region_param(steps, 0), *place = scaled_sum(b, step, t->columns, lane);
    steps->imm = 1; // unrolled, LLVM schedules the next loads early and spills
    ir_nodes staged = {0};
    for (uint32_t i = 0; i < t->panels.count; i++) {
        ir_node *panel = t->panels.at[i];
        vec_push(b->memory, &staged,
                 panel ? ir_load(b, t->nest.operands.at[i].type, panel, place, NULL, IR_ALIGNED) : NULL);
    }
    ir_yield(b, copy_tile_step(r, &t->nest, index_sum(b, step, t->first_k), ir_list_from(steps->regions[0]->params, 1),
                               staged, are_sure));
    return ir_close(b, steps);
}

static ir_nodes run_block(tiler *t, const tile_steps *steps, ir_node *lane, ir_nodes carried) {
    carried = run_steps(t, steps->first, steps->first_sure, lane, carried, false);
    carried = run_steps(t, steps->first_sure, steps->below_sure, lane, carried, true);
    return run_steps(t, steps->below_sure, steps->below, lane, carried, false);
}

// Rows past the edge repeat the last one, and store nothing.
static void run_tile(tiler *t, ir_node *tile, ir_node *parking) {
    ir_rewriter *r = &t->s->base.r;
    ir_builder *b = r->b;
    tile_steps steps = steps_of(t, tile);
    ir_node *lanes = open_columns(t), *lane = ir_region_param(lanes, 0);
    ir_node *jam = ir_open(b, IR_JAM, IR_LIST(ir_i32(b, t->rows))), *copy = ir_region_param(jam, 0);
    ir_node *row = scaled_sum(b, tile, t->rows, copy), *row_count = t->counts.at[t->nest.indices[ROWS]];
    ir_node *place = scaled_sum(b, scaled_sum(b, parking, t->rows, copy), t->columns, lane);
    t->indices.at[t->nest.indices[ROWS]] = ir_binary(b, IR_MIN, row, ir_with_int(b, IR_SUB, row_count, 1));
    ir_map_list(r, t->nest.parallel->regions[0]->params, t->indices);
    copy_tile_prologue(r, &t->nest);
    ir_nodes results = run_block(t, &steps, lane, starting_values(t, place));
    ir_node *last = ir_open(b, IR_IF, IR_LIST(t->is_last));
    ir_node *exists = ir_open(b, IR_IF, IR_LIST(ir_binary(b, IR_LT, row, row_count)));
    ir_map_list(r, t->nest.loop->results, results);
    copy_tile_epilogue(r, &t->nest);
    ir_close(b, exists);
    ir_else(b, last);
    for (uint32_t i = 0; i < results.count; i++) ir_store(b, t->parked.at[i], place, results.at[i], NULL, IR_ALIGNED);
    ir_close(b, last);
    ir_close(b, jam);
    ir_close(b, lanes);
}

static ir_node *open_count(ir_builder *b, ir_node *count) {
    ir_node *loop = ir_open(b, IR_FOR, IR_LIST(ir_i32(b, 0), count));
    loop->imm = 1;
    return ir_region_param(loop, 0);
}

static void run_tiles(tiler *t, ir_node *first_tile, ir_node *tile_count, ir_node *from, ir_node *length) {
    ir_builder *b = t->s->base.r.b;
    ir_node *blocks = blocks_covering(b, length, t->depth);
    ir_node *at_once = ir_select(b, ir_with_int(b, IR_EQ, blocks, 1), ir_with_int(b, IR_MAX, tile_count, 1),
                                 ir_i32(b, MOST_PARKED_TILES));
    ir_node *rounds = quotient(b, ir_binary(b, IR_ADD, tile_count, ir_with_int(b, IR_SUB, at_once, 1)), at_once);
    ir_node *done = ir_binary(b, IR_MUL, open_count(b, rounds), at_once), *block = open_count(b, blocks);
    t->first_k = scaled_sum(b, block, t->depth, from);
    t->steps = ir_with_int(b, IR_MIN, scaled_sum(b, block, -(int64_t)t->depth, length), t->depth);
    t->is_first = ir_with_int(b, IR_EQ, block, 0);
    t->is_last = ir_binary(b, IR_EQ, ir_with_int(b, IR_ADD, block, 1), blocks);
    pack_panels(t);
    ir_node *tile = open_count(b, ir_binary(b, IR_MIN, ir_binary(b, IR_SUB, tile_count, done), at_once));
    run_tile(t, index_sum(b, index_sum(b, first_tile, done), tile), tile);
    for (int loops = 0; loops < 3; loops++) ir_close(b, b->region->owner);
}

static void allocate_buffers(tiler *t) {
    ir_builder *b = t->s->base.r.b;
    vec_each (o, &t->nest.operands) {
        uint64_t bytes = (uint64_t)t->depth * t->columns * ir_scalar_bytes(o->type);
        vec_push(b->memory, &t->panels, o->side == COLUMNS ? ir_allocate(b, IR_PRIVATE, bytes) : NULL);
    }
    ir_each_node (result, t->nest.loop->results)
        vec_push(b->memory, &t->parked,
                 ir_allocate(b, IR_PRIVATE,
                             (uint64_t)MOST_PARKED_TILES * t->rows * t->columns * ir_scalar_bytes(result->type)));
}

// A unit is a few tiles of one strip, and a strip's units are consecutive, so that a range packs each panel once.
static void launch_tiles(tiler *t, ir_node *from, ir_node *length) {
    ir_builder *b = t->s->base.r.b;
    uint32_t batch = 3 - t->nest.indices[ROWS] - t->nest.indices[COLUMNS];
    ir_node *column_count = t->counts.at[t->nest.indices[COLUMNS]],
            *tiles = blocks_covering(b, t->counts.at[t->nest.indices[ROWS]], t->rows);
    ir_node *units_in_strip = to_i64(b, blocks_covering(b, tiles, TILES_IN_UNIT)),
            *strips = to_i64(b, blocks_covering(b, column_count, t->columns));
    ir_node *units = ir_binary(b, IR_MUL, units_in_strip, strips);
    if (t->counts.count == 3)
        units = ir_binary(b, IR_MUL, units, to_i64(b, ir_with_int(b, IR_MAX, t->counts.at[batch], 0)));
    ir_node *launch = open_launch(t->s, IR_LAUNCH_RANGE, IR_LIST(units));
    allocate_buffers(t);
    unit_row strip = open_unit_rows(b, ir_region_param(launch, 0), ir_region_param(launch, 1), units_in_strip);
    if (t->counts.count == 3) t->indices.at[batch] = to_i32(b, quotient(b, strip.row, strips));
    t->first_column =
        ir_with_int(b, IR_MUL, to_i32(b, t->counts.count == 3 ? modulo(b, strip.row, strips) : strip.row), t->columns);
    t->width = ir_with_int(b, IR_MIN, ir_binary(b, IR_SUB, column_count, t->first_column), t->columns);
    ir_node *first_tile = index_of_unit(b, strip.first, TILES_IN_UNIT, tiles);
    run_tiles(t, first_tile, ir_binary(b, IR_SUB, index_of_unit(b, strip.below, TILES_IN_UNIT, tiles), first_tile),
              from, length);
    ir_close(b, strip.loop);
    close_launch(t->s, launch);
}

static const void *analyse(const nest *of) {
    return may_optimise(of) ? of->tiles : NULL;
}

// Three quarters of the registers hold results; the rest hold one step's operands. The tile is `across` of them wide.
static void propose_shape(const tile_nest *tiles, const nest_sizes *sizes, uint32_t across, ranking *all) {
    const ir_target *target = sizes->of->c.target;
    uint32_t results = target->vector_registers * 3 / 4 * tiles->widest_bytes / tiles->carried_bytes, step_bytes = 0;
    uint32_t columns = across * target->vector_bytes / tiles->widest_bytes;
    uint32_t rows = results / across < MOST_TILE_ROWS ? results / across : MOST_TILE_ROWS;
    if (across > 1 && rows < 4) return;
    if (tiles->step_cost > COSTLIEST_TALL_STEP && rows > 2) rows = 2;
    vec_each (o, &tiles->operands) step_bytes += o->side == COLUMNS ? columns * ir_scalar_bytes(o->type) : 0;
    if (rows < 2 || columns < 2 || !step_bytes) return;
    uint32_t depth = sizes->of->c.options->schedule ? SHORTEST_LOOP * across : target->l2_bytes / 2 / step_bytes;
    schedule steps = {0};
    add_step_along(&steps, BIND_LANES, tiles->indices[COLUMNS], columns);
    add_step_along(&steps, JAM_ADJACENT, tiles->indices[ROWS], rows);
    add_step(&steps, STAGE_OPERANDS, 0);
    add_step(&steps, BLOCK_TRIPS, power_of_two_within(depth < DEEPEST_PANEL ? depth : DEEPEST_PANEL));
    propose(all, sizes, &steps,
            sizes->counts[tiles->indices[ROWS]] >= rows && sizes->counts[tiles->indices[COLUMNS]] > columns / 8 &&
                trips_between(sizes, ir_arg(tiles->loop, 0), ir_arg(tiles->loop, 1)) >= SHORTEST_LOOP);
}

static void propose_tiles(const void *found, const nest_sizes *sizes, ranking *all) {
    const tile_nest *tiles = found;
    int64_t trips = 0;
    uint32_t staged = 0;
    if (!exact_trips(sizes, ir_arg(tiles->loop, 0), ir_arg(tiles->loop, 1), &trips) || trips < 1 || trips > MOST_STEPS)
        return;
    vec_each (o, &tiles->operands) staged += o->side == COLUMNS && o->value->type != IR_BOOL;
    uint32_t widest = power_of_two_within(sizes->of->c.target->vector_registers / 8 / (staged ? staged : 1));
    for (uint32_t across = widest; across; across /= 2) propose_shape(tiles, sizes, across, all);
}

static void lower(scheduler *s, const void *found, const schedule *steps) {
    ir_rewriter *r = &s->base.r;
    tiler t = {.s = s,
               .nest = *(const tile_nest *)found,
               .rows = step_size(steps, JAM_ADJACENT, ANY_INDEX),
               .columns = step_size(steps, BIND_LANES, ANY_INDEX),
               .depth = step_size(steps, BLOCK_TRIPS, ANY_INDEX)};
    t.counts = ir_mapped_list(r, t.nest.parallel->args);
    t.indices = zeros_like(r->b, t.counts);
    ir_node *from = ir_mapped(r, ir_arg(t.nest.loop, 0));
    launch_tiles(&t, from, trip_count(r->b, from, ir_mapped(r, ir_arg(t.nest.loop, 1))));
    ir_add_remark(r->b->function, t.nest.loop->site, false,
                  "runs this loop for tiles of %u x %u iterations, which share what it reads in registers", t.rows,
                  t.columns);
}

const generator tiles_on_ranges = {STAGE_OPERANDS, analyse, propose_tiles, lower};
