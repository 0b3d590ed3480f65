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
// If k is too long for the panel, it is taken in blocks, and the carried values wait in memory between them. Small
// launches get the general schedule.
#include "passes/schedule/cpu.h"
#include "passes/schedule/tiles.h"

enum { TILES_IN_UNIT = 4, MOST_TILE_ROWS = 8, MOST_PARKED_TILES = 128, SHORTEST_LOOP = 4 };

typedef struct {
    scheduler *s;
    tile_nest nest;
    uint32_t rows, columns, depth; // of a tile, and of a panel
    ir_nodes counts, indices;
    ir_nodes panels, parked;       // private: one for each column load, and for each carried value
    ir_node *first_column, *width; // of this strip
    ir_node *first_k, *steps;      // of this block
    ir_node *is_first, *is_last;   // block
} tiler;

// Three quarters of the registers hold results; the rest hold one step's operands.
static void choose_shape(tiler *t) {
    const ir_target *target = t->s->base.c->target;
    uint32_t per_register = target->vector_bytes / t->nest.widest_bytes, step_bytes = 0;
    uint32_t results = target->vector_registers * 3 / 4 * t->nest.widest_bytes / t->nest.carried_bytes;
    uint32_t across = power_of_two_within(target->vector_registers / 8 / t->nest.column_loads.count);
    while (across > 1 && results / across < 4) across /= 2;
    t->columns = across * per_register;
    t->rows = results / across < MOST_TILE_ROWS ? results / across : MOST_TILE_ROWS;
    if (region_cost(t->nest.loop->regions[0]) > 30 && t->rows > 2) t->rows = 2;
    ir_each_node (load, t->nest.column_loads) step_bytes += t->columns * ir_scalar_bytes(load->type);
    // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): a nest has a column load
    t->depth = power_of_two_within(target->l2_bytes / 2 / step_bytes);
}

static ir_node *open_columns(tiler *t) {
    ir_builder *b = t->s->base.r.b;
    ir_node *lanes = ir_open(b, IR_LANES, IR_LIST(ir_i32(b, 0), t->width, ir_i32(b, 0)));
    lanes->imm = t->columns;
    t->indices.at[t->nest.column] = index_sum(b, ir_region_param(lanes, 0), t->first_column);
    return lanes;
}

static void pack_panels(tiler *t) {
    ir_rewriter *r = &t->s->base.r;
    ir_builder *b = r->b;
    ir_node *lanes = open_columns(t), *steps = ir_open(b, IR_FOR, IR_LIST(ir_i32(b, 0), t->steps));
    ir_node *step = ir_region_param(steps, 0), *place = scaled_sum(b, step, t->columns, ir_region_param(lanes, 0));
    t->indices.at[t->nest.row] = ir_i32(b, 0);
    for (uint32_t i = 0; i < t->panels.count; i++) {
        const ir_node *load = t->nest.column_loads.at[i];
        ir_node *index = tile_load_index(r, &t->nest, load, t->indices, index_sum(b, step, t->first_k));
        ir_store(b, t->panels.at[i], place,
                 ir_load(b, load->type, ir_mapped(r, ir_arg(load, 0)), index, NULL, load->flags), NULL, IR_ALIGNED);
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

static ir_node *steps_of(tiler *t, ir_node *tile) {
    ir_builder *b = t->s->base.r.b;
    ir_nodes first = joined(b->memory, t->indices, IR_NONE), last = joined(b->memory, t->indices, IR_NONE);
    first.at[t->nest.row] = ir_with_int(b, IR_MUL, tile, t->rows);
    last.at[t->nest.row] = ir_with_int(b, IR_ADD, first.at[t->nest.row], t->rows - 1);
    first.at[t->nest.column] = t->first_column;
    last.at[t->nest.column] = ir_with_int(b, IR_ADD, t->first_column, t->columns - 1);
    return steps_for_tile(&t->s->base.r, &t->nest, first, last, t->steps);
}

static ir_nodes run_block(tiler *t, ir_node *count, ir_node *lane, ir_nodes starts) {
    ir_rewriter *r = &t->s->base.r;
    ir_builder *b = r->b;
    ir_node *steps = ir_open(b, IR_FOR, joined(b->memory, IR_LIST(ir_i32(b, 0), count), starts));
    ir_node *step = ir_region_param(steps, 0), *place = scaled_sum(b, step, t->columns, lane);
    steps->imm = 1; // unrolled, LLVM schedules the next loads early and spills
    for (uint32_t i = 0; i < t->panels.count; i++) {
        const ir_node *load = t->nest.column_loads.at[i];
        ir_map(r, load, ir_load(b, load->type, t->panels.at[i], place, NULL, IR_ALIGNED));
    }
    ir_yield(b, copy_tile_step(r, &t->nest, index_sum(b, step, t->first_k), ir_list_from(steps->regions[0]->params, 1),
                               t->nest.column_loads));
    return ir_close(b, steps);
}

// Rows past the edge repeat the last one, and store nothing.
static void run_tile(tiler *t, ir_node *tile, ir_node *parking) {
    ir_rewriter *r = &t->s->base.r;
    ir_builder *b = r->b;
    ir_node *steps = steps_of(t, tile), *lanes = open_columns(t), *lane = ir_region_param(lanes, 0);
    ir_node *jam = ir_open(b, IR_JAM, IR_LIST(ir_i32(b, t->rows))), *copy = ir_region_param(jam, 0);
    ir_node *row = scaled_sum(b, tile, t->rows, copy), *row_count = t->counts.at[t->nest.row];
    ir_node *place = scaled_sum(b, scaled_sum(b, parking, t->rows, copy), t->columns, lane);
    t->indices.at[t->nest.row] = ir_binary(b, IR_MIN, row, ir_with_int(b, IR_SUB, row_count, 1));
    ir_map_list(r, t->nest.parallel->regions[0]->params, t->indices);
    copy_tile_prologue(r, &t->nest);
    ir_nodes results = run_block(t, steps, lane, starting_values(t, place));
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
    ir_each_node (load, t->nest.column_loads)
        vec_push(b->memory, &t->panels,
                 ir_allocate(b, IR_PRIVATE, (uint64_t)t->depth * t->columns * ir_scalar_bytes(load->type)));
    ir_each_node (result, t->nest.loop->results)
        vec_push(b->memory, &t->parked,
                 ir_allocate(b, IR_PRIVATE,
                             (uint64_t)MOST_PARKED_TILES * t->rows * t->columns * ir_scalar_bytes(result->type)));
}

// A unit is a few tiles of one strip, and a strip's units are consecutive, so that a range packs each panel once.
static void launch_tiles(tiler *t, ir_node *from, ir_node *length) {
    ir_builder *b = t->s->base.r.b;
    uint32_t batch = 3 - t->nest.row - t->nest.column;
    ir_node *column_count = t->counts.at[t->nest.column],
            *tiles = blocks_covering(b, t->counts.at[t->nest.row], t->rows);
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

bool schedule_tiles_on_ranges(scheduler *s, const ir_node *parallel) {
    ir_rewriter *r = &s->base.r;
    ir_builder *b = r->b;
    tiler t = {.s = s};
    if (!find_tile_nest(s->base.c, parallel, &t.nest)) return false;
    choose_shape(&t);
    t.counts = ir_mapped_list(r, parallel->args);
    t.indices = zeros_like(b, t.counts);
    ir_node *from = ir_mapped(r, ir_arg(t.nest.loop, 0)), *below = ir_mapped(r, ir_arg(t.nest.loop, 1));
    ir_node *length = ir_binary(b, IR_SUB, ir_binary(b, IR_MAX, below, from), from);
    ir_node *pays = both(b, ir_binary(b, IR_LE, ir_i32(b, t.rows), t.counts.at[t.nest.row]),
                         ir_binary(b, IR_LT, ir_i32(b, t.columns / 8), t.counts.at[t.nest.column]));
    pays = both(b, pays, ir_binary(b, IR_LE, ir_i32(b, SHORTEST_LOOP), length));
    if (t.rows < 2 || t.columns < 2 || ir_is_int(pays, 0)) return false;
    ir_add_remark(b->function, parallel->site, false,
                  "is tiled when large enough: %u x %u iterations share their loads in registers, from panels %u deep",
                  t.rows, t.columns, t.depth);
    ir_node *large = ir_open(b, IR_IF, IR_LIST(pays));
    launch_tiles(&t, from, length);
    ir_else(b, large);
    schedule_rows_on_ranges(s, parallel);
    ir_close(b, large);
    return true;
}
