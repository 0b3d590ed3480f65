// Tiles the nests of tiles.h on a CPU, so that each loaded value serves many results. A tile of rows by columns lives
// in registers while k runs. What the rows share is first packed into a panel, which serves every tile of that strip of
// columns. cpu_blocks.h has the loops around the tiles.
//
//     parallel (i, j) {                      for each strip of columns {
//         for k { s += a[i][k] * b[k][j] }       panel[k][j] = b[k][j], for all k and the strip's j
//         c[i][j] = s                    =>      for each tile of rows { lanes j { jam i {
//     }                                              for k { s += a[i][k] * panel[k][j] }; c[i][j] = s
//                                            } } } }
#include "passes/schedule/cpu_prefetch.h"
#include "passes/schedule/cpu_runs.h"

enum {
    COSTLIEST_TALL_STEP = 24,
    TINY_PANEL = 8,
    DEEPEST_PANEL = 1 << 14,
    STEPS_BETWEEN_PREFETCHES = 32,
    LONGEST_PREFETCHED_STRETCH = 512, // the cache holds two of them
};

typedef struct {
    block_loops loops;
    ir_nodes panels;             // private: one for each operand, or NULL for a row's
    uint32_t between_prefetches; // steps; or 0
} tiler;

// A condition is stored as a sign bit. LLVM would invert a test for zero, and then fail to use masked arithmetic.
static ir_type panel_type(const ir_target *target, const tile_operand *operand) {
    return operand->value->type == IR_BOOL && target->has_cheap_masks ? IR_I8 : operand->type;
}

static ir_node *load_from_panel(const block_loops *l, const tile_operand *operand, ir_node *panel, ir_node *place) {
    ir_builder *b = l->s->base.r.b;
    ir_node *value = ir_load(b, panel_type(l->s->base.c->target, operand), panel, place, NULL, IR_ALIGNED);
    return operand->value->type == IR_BOOL ? ir_cast(b, IR_CONVERT, operand->type, ir_with_int(b, IR_LT, value, 0))
                                           : value;
}

static void pack_panels(tiler *t) {
    block_loops *l = &t->loops;
    ir_builder *b = l->s->base.r.b;
    vec_each (o, &l->nest->operands) {
        uint64_t bytes = (uint64_t)l->panel_steps * l->columns * ir_scalar_bytes(panel_type(l->s->base.c->target, o));
        vec_push(b->memory, &t->panels, o->side == COLUMNS ? allocate_panel(l, bytes) : NULL);
    }
    const ir_region *outside = b->region;
    open_packing(l);
    open_strips(l);
    column_run run = open_runs(l);
    ir_node *step = ir_region_param(ir_open(b, IR_FOR, IR_LIST(ir_i32(b, 0), l->steps)), 0);
    ir_node *place = scaled_sum(b, index_sum(b, l->panel_start, step), l->columns, run.column);
    for (uint32_t i = 0; i < t->panels.count; i++) {
        if (!t->panels.at[i]) continue;
        const tile_operand *operand = &l->nest->operands.at[i];
        ir_node *value = fetch_in_run(l, &run, operand, step);
        if (operand->value->type == IR_BOOL)
            value = ir_cast(b, IR_CONVERT, panel_type(l->s->base.c->target, operand),
                            ir_binary(b, IR_SUB, ir_i32(b, 0), value));
        ir_store(b, t->panels.at[i], place, value, NULL, run.store_flags);
    }
    close_back_to(b, outside);
}

// Without masks, skipping a step costs a blend and a register. Adding 0.0 * -0.0 instead leaves every bit of the sum as
// it is.
static ir_node *without_blend(ir_builder *b, ir_node *next, ir_node *carried, ir_nodes staged) {
    if (next->op != IR_SELECT || ir_arg(next, 2) != carried) return next;
    ir_node *holds = ir_arg(next, 0), *sum = ir_arg(next, 1);
    if (sum->op != IR_FMA || ir_arg(sum, 2) != carried) return next;
    uint32_t column = ir_list_has(staged, ir_arg(sum, 1));
    ir_node model = *sum;
    model.args = IR_LIST(ir_select(b, holds, ir_arg(sum, !column), ir_float(b, sum->type, 0.0)),
                         ir_select(b, holds, ir_arg(sum, column), ir_float(b, sum->type, -0.0)), carried);
    return ir_emit(b, &model);
}

static ir_nodes run_steps(tiler *t, ir_node *first, ir_node *below, ir_node *lane, ir_nodes starts, bool are_sure) {
    const block_loops *l = &t->loops;
    ir_rewriter *r = &l->s->base.r;
    ir_builder *b = r->b;
    if (first == below) return starts;
    ir_node *steps = ir_open(b, IR_FOR, joined(b->memory, IR_LIST(first, below), starts));
    ir_node *step = ir_region_param(steps, 0);
    ir_node *place = scaled_sum(b, index_sum(b, l->panel_start, step), l->columns, lane);
    steps->imm = 1; // unrolled, LLVM schedules the next loads early and spills
    ir_nodes staged = {0};
    for (uint32_t i = 0; i < t->panels.count; i++) {
        ir_node *panel = t->panels.at[i];
        vec_push(b->memory, &staged, panel ? load_from_panel(l, &l->nest->operands.at[i], panel, place) : NULL);
    }
    ir_nodes carried = ir_list_from(steps->regions[0]->params, 1);
    ir_nodes next = copy_tile_step(r, l->nest, index_sum(b, step, l->first_k), carried, staged, are_sure);
    for (uint32_t i = 0; i < next.count && !l->s->base.c->target->has_cheap_masks; i++)
        next.at[i] = without_blend(b, next.at[i], carried.at[i], staged);
    ir_yield(b, next);
    return ir_close(b, steps);
}

static ir_nodes run_sure_steps(tiler *t, const tile_steps *steps, ir_node *row, ir_node *lane, ir_nodes starts) {
    ir_builder *b = t->loops.s->base.r.b;
    if (!t->between_prefetches) return run_steps(t, steps->first_sure, steps->below_sure, lane, starts, true);
    ir_node *count =
        blocks_covering(b, ir_binary(b, IR_SUB, steps->below_sure, steps->first_sure), t->between_prefetches);
    ir_node *loop = ir_open(b, IR_FOR, joined(b->memory, IR_LIST(ir_i32(b, 0), count), starts));
    loop->imm = 1;
    ir_node *first = scaled_sum(b, ir_region_param(loop, 0), t->between_prefetches, steps->first_sure);
    prefetch_next(&t->loops, row, first, t->between_prefetches);
    ir_node *below = ir_binary(b, IR_MIN, index_sum(b, first, ir_i32(b, t->between_prefetches)), steps->below_sure);
    ir_yield(b, run_steps(t, first, below, lane, ir_list_from(loop->regions[0]->params, 1), true));
    return ir_close(b, loop);
}

static void run_tile(tiler *t) {
    block_loops *l = &t->loops;
    ir_builder *b = l->s->base.r.b;
    tile_steps steps = steps_of_stretch(l);
    ir_node *lane = open_columns(l), *row = open_copies(b, l->rows);
    row->region->owner->imm = 1; // the rows take turns, since their results leave few registers free
    enter_row(l, row);
    copy_tile_prologue(&l->s->base.r, l->nest);
    ir_nodes carried = starting_values(l, row, lane);
    carried = run_steps(t, steps.first, steps.first_sure, lane, carried, false);
    carried = run_sure_steps(t, &steps, row, lane, carried);
    finish_stretch(l, row, lane, run_steps(t, steps.below_sure, steps.below, lane, carried, false));
    close_loop(b);
    close_loop(b);
}

static const void *analyse(const nest *of) {
    return may_optimise(of) ? of->tiles : NULL;
}

// The widest tile makes the fewest loads, so for a plain product the tuner could only be misled by another.
static bool is_needlessly_narrow(const nest_sizes *sizes, uint32_t widest) {
    enum { MANY_ROWS = 256, MANY_STRIPS = 16 };
    const nest *of = sizes->of;
    int64_t columns = (int64_t)widest * of->c.target->vector_bytes / of->tiles->widest_bytes;
    int64_t count = sizes->counts[of->tiles->indices[COLUMNS]];
    return of->products && of->tiles->step_cost == 1 && of->tiles->operands.count == 2 &&
           sizes->counts[of->tiles->indices[ROWS]] >= MANY_ROWS &&
           (count % columns == 0 || count >= MANY_STRIPS * columns);
}

// The tile is `across` vectors wide.
static void propose_shape(const tile_nest *tiles, const nest_sizes *sizes, uint32_t across, uint32_t widest,
                          ranking *all) {
    const ir_target *target = sizes->of->c.target;
    uint32_t columns = across * target->vector_bytes / tiles->widest_bytes;
    uint32_t rows = rows_in_registers(tiles, target, across), step_bytes = 0;
    uint32_t tests = 0;
    vec_each (o, &tiles->operands) tests += o->side == COLUMNS && o->value->type == IR_BOOL;
    if (tests > tiles->step_tests.count && !target->has_cheap_masks) rows = rows * 3 / 4; // masks take registers too
    if (tiles->step_cost > COSTLIEST_TALL_STEP && rows > 2) rows = 2;
    vec_each (o, &tiles->operands)
        step_bytes += o->side == COLUMNS ? columns * ir_scalar_bytes(panel_type(target, o)) : 0;
    if (!rows || columns < 2 || !step_bytes) return;
    uint32_t room = target->l2_bytes / 2 / step_bytes;
    room = room < MOST_STEP_MULTIPLE ? MOST_STEP_MULTIPLE : room < DEEPEST_PANEL ? room : DEEPEST_PANEL;
    bool is_forced = sizes->of->c.options->schedule;
    schedule steps = steps_for_tiles(tiles, rows, columns, is_forced ? TINY_PANEL * across : room);
    // A loop that is too long for the panels has to pack them again and again, from far away.
    if (is_forced ? across == widest
                  : trips_between(sizes, ir_arg(tiles->loop, 0), ir_arg(tiles->loop, 1)) > power_of_two_within(room))
        add_step(&steps, PREFETCH_OPERANDS, is_forced ? 3 : STEPS_BETWEEN_PREFETCHES);
    propose(all, sizes, &steps,
            suits_tiles(tiles, sizes, rows, columns) && (across == widest || !is_needlessly_narrow(sizes, widest)));
}

static void propose_tiles(const void *found, const nest_sizes *sizes, ranking *all) {
    const tile_nest *tiles = found;
    uint32_t staged = 0;
    if (!has_steps_for_tiles(tiles, sizes)) return;
    vec_each (o, &tiles->operands) staged += o->side == COLUMNS && o->value->type != IR_BOOL;
    uint32_t widest = power_of_two_within(sizes->of->c.target->vector_registers / 8 / (staged ? staged : 1));
    for (uint32_t across = widest; across; across /= 2) propose_shape(tiles, sizes, across, widest, all);
}

static void lower(scheduler *s, const void *found, const schedule *steps) {
    tiler t = {.loops = loops_for(s, found, steps)};
    block_loops *l = &t.loops;
    if (has_step(steps, PREFETCH_OPERANDS)) {
        t.between_prefetches = step_size(steps, PREFETCH_OPERANDS, ANY_INDEX);
        if (l->most_steps > LONGEST_PREFETCHED_STRETCH) l->most_steps = LONGEST_PREFETCHED_STRETCH;
    }
    open_blocks(l);
    pack_panels(&t);
    open_tiles(l);
    open_strips(l);
    run_tile(&t);
    close_blocks(l);
    ir_add_remark(s->base.c->function, l->nest->loop->site, false,
                  "runs this loop for tiles of %u x %u iterations, which share what it reads in registers", l->rows,
                  l->columns);
}

const generator tiles_on_ranges = {STAGE_OPERANDS, analyse, propose_tiles, lower};
