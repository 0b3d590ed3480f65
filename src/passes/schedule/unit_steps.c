// Multiplies one slice in shared memory and adds it to a thread's cells, for gpu_units.c. ir/units.h says how the
// units lay out their operands and sums.
#include "passes/schedule/gpu_units.h"

enum { WARPS_IN_UNIT = 4, MATRIX_LINES = 16 };

// Two parts that are multiplied, and their offsets within a stage.
typedef struct {
    const factor *of[SIDES];
    uint32_t offsets[SIDES];
} part_pair;

typedef struct {
    part_pair at[MOST_FACTOR_PARTS * MOST_FACTOR_PARTS];
    uint32_t count;
} part_pairs;

// The smallest products come first, before the sums are large enough to swallow them. Those below a float's last bit
// are left out.
static part_pairs pairs_of(const unit_plan *plan, const product_sum *sum) {
    part_pairs pairs = {0};
    const factor *row = &plan->nest->factors.at[sum->factors[ROWS]],
                 *column = &plan->nest->factors.at[sum->factors[COLUMNS]];
    for (uint32_t rank = MOST_FACTOR_PARTS; rank-- > 0;)
        for (uint32_t i = 0; i <= rank; i++)
            if (i < planned_parts(plan, row) && rank - i < planned_parts(plan, column))
                pairs.at[pairs.count++] = (part_pair){
                    {row, column},
                    {part_offset(plan, sum->factors[ROWS], i), part_offset(plan, sum->factors[COLUMNS], rank - i)}};
    return pairs;
}

uint32_t products_in_sum(const unit_plan *plan, const product_sum *sum) {
    return pairs_of(plan, sum).count;
}

// A unit truncates, and over a long sum that would lose more than the loop itself does.
bool sums_slices_apart(const unit_plan *plan) {
    vec_each (each, &plan->nest->factors)
        if (planned_parts(plan, each) > 1) return true;
    return false;
}

bool overlaps_slices(const unit_plan *plan) {
    return plan->unit->kind == IR_GROUP_UNIT && !sums_slices_apart(plan) && plan->shape.stages > 3;
}

static uint32_t warp_extent(const unit_plan *plan, uint32_t side) {
    return plan->shape.extents[side] / plan->shape.warps[side];
}

static uint32_t rows_in_warp_step(const ir_unit *unit) {
    return unit->kind == IR_GROUP_UNIT ? unit->rows / WARPS_IN_UNIT : unit->rows;
}

static ir_node *first_of_warp(const unit_kernel *k, uint32_t side) {
    ir_builder *b = k->r->b;
    ir_node *warp = high_part(b, k->thread, WARP);
    return ir_with_int(b, IR_MUL, (side == ROWS ? low_part : high_part)(b, warp, k->plan.shape.warps[ROWS]),
                       warp_extent(&k->plan, side));
}

ir_node *place_of_thread(const unit_kernel *k, uint32_t side) {
    ir_builder *b = k->r->b;
    ir_node *first = first_of_warp(k, side), *lane = low_part(b, k->thread, WARP);
    return side == ROWS ? index_sum(b, first, high_part(b, lane, 4)) : scaled_sum(b, low_part(b, lane, 4), 2, first);
}

ir_node *offset_of_cell(const unit_kernel *k, ir_node *cell, uint32_t side) {
    ir_builder *b = k->r->b;
    uint32_t rows = rows_in_warp_step(k->plan.unit), in_step = rows * UNIT_COLUMNS / WARP;
    uint32_t across = warp_extent(&k->plan, COLUMNS) / UNIT_COLUMNS;
    ir_node *step = high_part(b, cell, in_step);
    if (side == COLUMNS) return scaled_sum(b, low_part(b, step, across), UNIT_COLUMNS, low_part(b, cell, 2));
    ir_node *in_rows = ir_with_int(b, IR_MUL, high_part(b, low_part(b, cell, in_step), 2), 8);
    return scaled_sum(b, high_part(b, step, across), rows, in_rows);
}

// In elements of `type`. `lines` is added last, so that a warp's loads differ only by constants.
static ir_node *index_in_stage(const unit_kernel *k, ir_type type, ir_node *stage, const part_pair *pair, uint32_t side,
                               ir_node *line, uint32_t lines, ir_node *step) {
    ir_builder *b = k->r->b;
    uint32_t bytes = ir_scalar_bytes(type), rest = lines % MATRIX_LINES;
    ir_node *offset = swizzled_offset(k, pair->of[side], index_sum(b, line, ir_i32(b, rest)), step);
    return index_sum(b, high_part(b, index_sum(b, stage, offset), bytes),
                     ir_i32(b, (pair->offsets[side] + ((lines - rest) * LINE_BYTES)) / bytes));
}

// A warp's operands from the step `first` on, those of each row or column of units in turn.
static ir_nodes load_words(const unit_kernel *k, ir_node *stage, const part_pair *pair, uint32_t side, uint32_t first) {
    ir_builder *b = k->r->b;
    ir_node *second = low_part(b, high_part(b, k->thread, 8), 2), *third = low_part(b, high_part(b, k->thread, 16), 2);
    ir_node *line = scaled_sum(b, side == ROWS ? second : third, 8, low_part(b, k->thread, 8));
    ir_node *step = scaled_sum(b, side == ROWS ? third : second, chunk_elements(k->plan.unit), ir_i32(b, first));
    line = index_sum(b, first_of_warp(k, side), line);
    ir_nodes words = {0};
    for (uint32_t lines = 0; lines < warp_extent(&k->plan, side); lines += MATRIX_LINES) {
        ir_node *index = index_in_stage(k, IR_I32, stage, pair, side, line, lines, step);
        words = joined(b->memory, words,
                       lanes_of(b, ir_make(b, IR_LOAD_MATRICES, ir_vector(IR_I32, 4), IR_LIST(k->shared, index))));
    }
    return words;
}

static ir_nodes load_doubles(const unit_kernel *k, ir_node *stage, const part_pair *pair, uint32_t side,
                             uint32_t first) {
    ir_builder *b = k->r->b;
    ir_node *line = high_part(b, low_part(b, k->thread, WARP), 4);
    ir_node *step = index_sum(b, low_part(b, k->thread, 4), ir_i32(b, first));
    line = index_sum(b, first_of_warp(k, side), line);
    ir_nodes values = {0};
    for (uint32_t lines = 0; lines < warp_extent(&k->plan, side); lines += 8) {
        ir_node *index = index_in_stage(k, IR_F64, stage, pair, side, line, lines, step);
        vec_push(b->memory, &values, finished_factor(k, pair->of[side], ir_load(b, IR_F64, k->shared, index, NULL, 0)));
    }
    return values;
}

static ir_nodes nth_share(ir_nodes all, uint32_t nth, uint32_t shares) {
    return (ir_nodes){.at = all.at + ((size_t)nth * (all.count / shares)), .count = all.count / shares};
}

static ir_nodes multiply_on_warps(const unit_kernel *k, ir_node *stage, const part_pair *pair, ir_nodes cells) {
    ir_builder *b = k->r->b;
    const ir_unit *unit = k->plan.unit;
    uint32_t down = warp_extent(&k->plan, ROWS) / unit->rows, across = warp_extent(&k->plan, COLUMNS) / unit->columns;
    for (uint32_t step = 0; step < slice_depth(unit); step += unit->steps) {
        ir_nodes operands[SIDES], next = {0};
        for (uint32_t side = 0; side < SIDES; side++)
            operands[side] = (unit->sum == IR_F64 ? load_doubles : load_words)(k, stage, pair, side, step);
        for (uint32_t i = 0; i < down * across; i++) {
            ir_nodes own = nth_share(cells, i, down * across);
            ir_nodes args = joined(b->memory, nth_share(operands[ROWS], i / across, down),
                                   joined(b->memory, nth_share(operands[COLUMNS], i % across, across), own));
            ir_node model = {.op = IR_MMA,
                             .type = ir_vector(unit->sum, own.count),
                             .imm = (uint64_t)(unit - ir_units),
                             .args = args};
            next = joined(b->memory, next, lanes_of(b, ir_emit(b, &model)));
        }
        cells = next;
    }
    return cells;
}

static ir_nodes multiply_as_group(const unit_kernel *k, ir_node *stage, const part_pairs *pairs, ir_nodes cells) {
    ir_builder *b = k->r->b;
    const ir_unit *unit = k->plan.unit;
    ir_node *firsts[SIDES] = {ir_with_int(b, IR_AND, first_of_warp(k, ROWS), -(int64_t)unit->rows),
                              first_of_warp(k, COLUMNS)};
    ir_nodes args = joined(b->memory, IR_LIST(k->shared, ir_i32(b, pairs->count)), IR_NONE);
    for (uint32_t i = 0; i < pairs->count; i++)
        for (uint32_t side = 0; side < SIDES; side++)
            vec_push(
                b->memory, &args,
                index_sum(b, scaled_sum(b, firsts[side], LINE_BYTES, stage), ir_i32(b, pairs->at[i].offsets[side])));
    return lanes_of(b, ir_emit(b, &(ir_node){.op = IR_START_MMA,
                                             .type = ir_vector(unit->sum, unit_cells(&k->plan.shape)),
                                             .imm = (uint64_t)(unit - ir_units),
                                             .args = joined(b->memory, args, cells)}));
}

static ir_nodes emulate(const unit_kernel *k, ir_node *stage, const part_pair *pair, ir_nodes cells) {
    ir_builder *b = k->r->b;
    const ir_unit *unit = k->plan.unit;
    ir_type type = element_type(unit);
    ir_node *loop = ir_open(b, IR_FOR, joined(b->memory, IR_LIST(ir_i32(b, 0), ir_i32(b, slice_depth(unit))), cells));
    ir_nodes next = {0};
    loop->imm = 1;
    for (uint32_t i = 0; i < cells.count; i++) {
        ir_node *bits[SIDES];
        for (uint32_t side = 0; side < SIDES; side++) {
            ir_node *line = index_sum(b, place_of_thread(k, side), offset_of_cell(k, ir_i32(b, i), side));
            bits[side] =
                ir_load(b, type, k->shared,
                        index_in_stage(k, type, stage, pair, side, line, 0, ir_region_param(loop, 0)), NULL, 0);
            bits[side] = finished_factor(k, pair->of[side], bits[side]);
        }
        vec_push(b->memory, &next, ir_unit_step(b, unit, bits, ir_region_param(loop, 1 + i)));
    }
    ir_yield(b, next);
    return ir_close(b, loop);
}

ir_nodes start_slice(const unit_kernel *k, ir_node *stage, ir_nodes cells) {
    ir_builder *b = k->r->b;
    const product_nest *nest = k->plan.nest;
    bool is_apart = sums_slices_apart(&k->plan);
    ir_nodes started = {0};
    for (uint32_t i = 0; i < nest->sums.count; i++) {
        part_pairs pairs = pairs_of(&k->plan, &nest->sums.at[i]);
        ir_nodes own = nth_share(cells, i, nest->sums.count);
        if (k->plan.unit->kind == IR_GROUP_UNIT) {
            own = multiply_as_group(k, stage, &pairs, is_apart ? IR_NONE : own);
        } else {
            if (is_apart) own = zeros_like(b, own);
            for (uint32_t nth = 0; nth < pairs.count; nth++)
                own = (k->plan.is_emulated ? emulate : multiply_on_warps)(k, stage, &pairs.at[nth], own);
        }
        started = joined(b->memory, started, own);
    }
    return started;
}

static ir_nodes await_cells(const unit_kernel *k, ir_nodes cells) {
    ir_builder *b = k->r->b;
    ir_nodes finished = {0};
    for (uint32_t i = 0; i < k->plan.nest->sums.count; i++) {
        ir_nodes own = nth_share(cells, i, k->plan.nest->sums.count);
        ir_node *awaited = ir_make(b, IR_AWAIT_MMA, ir_vector(k->plan.unit->sum, own.count), own);
        finished = joined(b->memory, finished, lanes_of(b, awaited));
    }
    return finished;
}

ir_nodes finish_slice(const unit_kernel *k, ir_nodes cells, ir_nodes started) {
    ir_builder *b = k->r->b;
    if (overlaps_slices(&k->plan))
        ir_emit(b, &(ir_node){.op = IR_AWAIT_MMA, .imm = k->plan.nest->sums.count});
    else if (k->plan.unit->kind == IR_GROUP_UNIT)
        started = await_cells(k, started);
    if (!sums_slices_apart(&k->plan)) return started;
    ir_nodes totals = {0};
    for (uint32_t i = 0; i < cells.count; i++)
        vec_push(b->memory, &totals, ir_binary(b, IR_ADD, cells.at[i], started.at[i]));
    return totals;
}

ir_nodes finish_last_slice(const unit_kernel *k, ir_nodes cells) {
    return overlaps_slices(&k->plan) ? await_cells(k, cells) : cells;
}
