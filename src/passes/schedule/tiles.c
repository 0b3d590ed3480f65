// Finds the nests that can be tiled (see tiles.h), and copies their parts for cpu_tiles.c and gpu_tiles.c.
#include "passes/schedule/tiles.h"

#include <stdlib.h>

#include "analysis/index_forms.h"
#include "analysis/supports.h"
#include "analysis/variation.h"

enum { MOST_CARRIED_BYTES = 32, MOST_OPERANDS = 12, COSTLIEST_STEP = 200, COSTLIEST_REST = 500, DENSE_STRIDE = 4 };

static bool is_tileable_loop(const ir_node *loop, const ir_region *body) {
    if (loop->op != IR_FOR || !loop->results.count || ir_arg(loop, 0)->type != IR_I32) return false;
    if (ir_is_inside(ir_arg(loop, 0), body) || ir_is_inside(ir_arg(loop, 1), body)) return false;
    ir_each_node (result, loop->results)
        if (result->type < IR_I32 || result->type > IR_F64) return false;
    const ir_region *step = loop->regions[0];
    return !(region_traits(step) & IR_OP_WRITES) && !region_contains(step, IR_LOOP) &&
           region_cost(step) <= COSTLIEST_STEP && region_cost(body) - region_cost(step) <= COSTLIEST_REST;
}

const ir_node *leading_sum(const ir_region *body) {
    if ((region_traits(body) & (IR_OP_EFFECT | IR_OP_COMBINES | IR_OP_ALLOCATES)) || region_contains(body, IR_PARALLEL))
        return NULL;
    ir_each_node (node, body->nodes) {
        if (is_tileable_loop(node, body)) return node;
        if ((ir_traits_within(node) & IR_OP_WRITES) || ir_contains(node, IR_FOR) || ir_contains(node, IR_LOOP))
            return NULL;
    }
    return NULL;
}

typedef struct {
    arena *memory;
    supports follows;
    tile_nest nest;
    ir_table is_visited;
    uint32_t loads[SIDES];
} finder;

// SIDES for a value that follows from both, from neither, or from the carried values.
static uint32_t side_of(const finder *f, const ir_node *value) {
    support of = support_of(&f->follows, value);
    bool has_row = of.indices >> f->nest.indices[ROWS] & 1, has_column = of.indices >> f->nest.indices[COLUMNS] & 1;
    return of.carried || of.is_opaque || has_row == has_column ? SIDES : has_row ? ROWS : COLUMNS;
}

static bool reads_own_side(const finder *f, ir_node *value) {
    ir_nodes needed = slice_of(f->memory, f->nest.loop->regions[0], IR_LIST(value));
    ir_each_node (node, needed)
        if (ir_contains(node, IR_LOAD) && side_of(f, node) != SIDES) return true;
    return false;
}

// How a value changes from one value of `index` to the next, away from the ends of the rows that a division finds.
static bool find_usual_stride(const finder *f, const ir_node *value, const ir_node *index, int depth, int64_t *stride) {
    int64_t x = 0, y = 0;
    *stride = value == index;
    if (value == index || !(support_of(&f->follows, value).indices & index_bit(&f->follows, index))) return true;
    if (!depth || !ir_has_trait(value, IR_OP_SAME) || value->args.count != 2 ||
        !find_usual_stride(f, ir_arg(value, 0), index, depth - 1, &x) ||
        !find_usual_stride(f, ir_arg(value, 1), index, depth - 1, &y))
        return false;
    switch (value->op) {
    case IR_ADD: *stride = x + y; break;
    case IR_SUB: *stride = x - y; break;
    case IR_MUL:
        *stride = ir_arg(value, 1)->op == IR_CONST ? x * (int32_t)ir_arg(value, 1)->imm : x || y ? INT32_MAX : 0;
        break;
    case IR_UDIV: *stride = 0; break;
    default: *stride = x ? x : y;
    }
    return llabs(*stride) < INT32_MAX;
}

static bool is_dense_along(const finder *f, const ir_node *load, const ir_node *index) {
    enum { DEEPEST_INDEX = 12 };
    int64_t stride = 0;
    return find_usual_stride(f, ir_arg(load, 1), index, DEEPEST_INDEX, &stride) && stride &&
           llabs(stride) <= DENSE_STRIDE;
}

// Whether an operand is contiguous along k. If it is dense along neither k nor its side, its steps' offsets come from a
// table, and the steps are the more likely to be neighbours.
static bool runs_along_steps(const finder *f, const ir_node *node, uint32_t side) {
    ir_each_node (inner, node->regions[0] ? ir_all_nodes(f->memory, node->regions[0]) : IR_NONE)
        if (inner->op == IR_LOAD) return runs_along_steps(f, inner, side);
    if (node->op != IR_LOAD) return false;
    const ir_node *k = ir_region_param(f->nest.loop, 0);
    return is_dense_along(f, node, k) ||
           (!is_dense_along(f, node, ir_region_param(f->nest.parallel, f->nest.indices[side])) &&
            !is_computable(ir_arg(node, 1), k->region, IR_LIST((ir_node *)k)));
}

// Arithmetic on a load stays in the step, since a GPU's fetch would otherwise have to wait for it.
static void find_operands(finder *f, ir_node *value) {
    const ir_node *node = value->op == IR_RESULT ? value->owner : value;
    if (value->op == IR_ARG || !ir_is_inside(value, f->nest.loop->regions[0]) || ir_table_get(&f->is_visited, value))
        return;
    ir_table_set(f->memory, &f->is_visited, value, value);
    uint32_t side = side_of(f, value);
    bool loads = ir_contains(node, IR_LOAD) && !ir_contains(node, IR_FOR);
    if (side != SIDES && value->type != IR_PTR && f->nest.operands.count < MOST_OPERANDS &&
        (loads || (value->type == IR_BOOL && !reads_own_side(f, value)))) {
        ir_type type = value->type == IR_BOOL ? IR_I32 : value->type;
        vec_push(f->memory, &f->nest.operands, (tile_operand){value, side, type, runs_along_steps(f, node, side)});
        f->loads[side] += loads;
        return;
    }
    f->nest.step_cost += node->op == IR_SELECT && value->type != IR_BOOL ? 0 : node_cost(node);
    for (int i = 0; i < 2 && node->regions[i]; i++) f->nest.step_cost += region_cost(node->regions[i]);
    ir_nodes inputs = inputs_of(f->memory, node);
    ir_each_node (input, inputs) find_operands(f, input);
}

// Whether a tile can work the value out before its steps.
static bool is_known_before(const finder *f, ir_node *value) {
    const ir_region *step = f->nest.loop->regions[0], *body = f->nest.parallel->regions[0];
    ir_nodes needed = slice_of(f->memory, body, IR_LIST(value));
    ir_each_node (node, needed)
        if (!ir_has_trait(node, IR_OP_PURE) &&
            (node->op != IR_LOAD || !(node->flags & IR_READ_ONLY) || ir_is_inside(node, step)))
            return false;
    return is_within(support_of(&f->follows, value), (1U << body->params.count) - 1);
}

static bool find_slopes(const finder *f, tile_test *test, uint32_t operand) {
    ir_node *value = ir_arg(test->test, operand);
    if (value->type != IR_I32 || !is_known_before(f, value)) return false;
    index_form form = form_of(f->memory, value);
    bool *is_uneven = test->is_uneven[operand];
    vec_each (term, &form.terms) {
        for (uint32_t side = 0; side < SIDES; side++) {
            if (term->value == ir_region_param(f->nest.parallel, f->nest.indices[side]))
                test->slopes[operand][side] = (int32_t)term->factor;
            else
                is_uneven[side] |= support_of(&f->follows, term->value).indices >> f->nest.indices[side] & 1;
        }
    }
    return (!is_uneven[ROWS] && !is_uneven[COLUMNS]) || side_of(f, value) != SIDES;
}

static void add_tests(finder *f, ir_node *condition, bool is_of_steps) {
    if (condition->op == IR_AND)
        ir_each_node (part, condition->args) add_tests(f, part, is_of_steps);
    if (condition->op != IR_LT && condition->op != IR_LE) return;
    tile_test found = {.test = condition};
    uint32_t steps = 0;
    for (uint32_t i = 0; i < 2; i++) {
        if (ir_arg(condition, i) == ir_region_param(f->nest.loop, 0))
            steps++;
        else if (!find_slopes(f, &found, i))
            return;
    }
    if (is_of_steps && steps == 1) vec_push(f->memory, &f->nest.step_tests, found);
    if (!is_of_steps) vec_push(f->memory, &f->nest.use_tests, found);
}

// The condition under which every carried value may change.
static ir_node *step_condition(const ir_node *loop) {
    ir_node *condition = NULL;
    for (uint32_t i = 0; i < loop->results.count; i++) {
        const ir_node *next = ir_arg(ir_terminator(loop->regions[0]), i);
        if (next->op != IR_SELECT || ir_arg(next, 2) != ir_region_param(loop, 1 + i) ||
            (condition && condition != ir_arg(next, 0)))
            return NULL;
        condition = ir_arg(next, 0);
    }
    return condition;
}

// The condition of the one branch that needs the loop's results.
static ir_node *use_condition(arena *memory, const tile_nest *nest) {
    const ir_region *body = nest->parallel->regions[0];
    const ir_node *branch = body->nodes.at[body->nodes.count - 2];
    if (branch->op != IR_IF) return NULL;
    ir_each_node (node, body->nodes)
        if (node != branch && (ir_traits_within(node) & IR_OP_WRITES)) return NULL;
    ir_nodes otherwise = slice_of(memory, body, joined(memory, branch->args, ir_captures(memory, branch->regions[1])));
    return ir_list_has(otherwise, nest->loop) ? NULL : ir_arg(branch, 0);
}

static uint32_t contiguous_stores(arena *memory, const ir_node *parallel, uint32_t index) {
    variations along = variations_along(memory, parallel->regions[0], ir_region_param(parallel, index));
    ir_nodes all = ir_all_nodes(memory, parallel->regions[0]);
    uint32_t count = 0;
    ir_each_node (node, all) count += node->op == IR_STORE && has_unit_stride(&along, ir_arg(node, 1));
    return count;
}

static bool choose_sides(finder *f) {
    const ir_node *parallel = f->nest.parallel;
    const finder blank = *f;
    uint32_t best = 0;
    for (uint32_t column = 0; column < parallel->args.count; column++) {
        uint32_t merit = 1 + contiguous_stores(f->memory, parallel, column);
        for (uint32_t row = 0; row < parallel->args.count && merit >= best; row++) {
            finder trial = blank;
            trial.nest.indices[ROWS] = row;
            trial.nest.indices[COLUMNS] = column;
            ir_each_node (next, ir_terminator(f->nest.loop->regions[0])->args) find_operands(&trial, next);
            if (!trial.loads[ROWS] || !trial.loads[COLUMNS]) continue;
            best = merit;
            *f = trial;
        }
    }
    return best > 0;
}

bool find_tile_nest(const compilation *c, const ir_node *parallel, tile_nest *nest) {
    const ir_region *body = parallel->regions[0];
    bool has_sides = parallel->args.count == 2 || parallel->args.count == 3;
    const ir_node *loop = c->options->optimises && has_sides && !parallel->imm ? leading_sum(body) : NULL;
    if (!loop) return false;
    finder f = {c->function->memory, supports_in(c->function->memory, parallel),
                .nest = {.parallel = parallel, .loop = loop}};
    ir_each_node (result, loop->results) {
        uint32_t bytes = ir_scalar_bytes(result->type);
        f.nest.carried_bytes += bytes;
        if (bytes > f.nest.widest_bytes) f.nest.widest_bytes = bytes;
    }
    if (f.nest.carried_bytes > MOST_CARRIED_BYTES || !choose_sides(&f)) return false;
    ir_node *takes_step = step_condition(loop), *is_used = use_condition(f.memory, &f.nest);
    if (takes_step) add_tests(&f, takes_step, true);
    if (is_used) add_tests(&f, is_used, false);
    if (!f.nest.step_cost) f.nest.step_cost = 1;
    *nest = f.nest;
    return true;
}

ir_nodes tile_indices(arena *memory, const tile_nest *nest, ir_node *batch, ir_node *row, ir_node *column) {
    ir_nodes indices = {0};
    for (uint32_t d = 0; d < nest->parallel->args.count; d++)
        vec_push(memory, &indices, d == nest->indices[ROWS] ? row : d == nest->indices[COLUMNS] ? column : batch);
    return indices;
}

ir_node *tile_batches(ir_rewriter *r, const tile_nest *nest) {
    if (nest->parallel->args.count < 3) return ir_i32(r->b, 1);
    ir_node *count = ir_arg(nest->parallel, 3 - nest->indices[ROWS] - nest->indices[COLUMNS]);
    return ir_with_int(r->b, IR_MAX, ir_mapped(r, count), 0);
}

slicer slicer_at(ir_rewriter *r, const tile_nest *nest, ir_nodes indices, ir_node *k) {
    slicer copy = slicer_of(r, nest->parallel->regions[0]);
    ir_map_list(&copy.r, copy.region->params, indices);
    ir_map(&copy.r, ir_region_param(nest->loop, 0), k);
    return copy;
}

ir_node *fetch_operand(ir_rewriter *r, const tile_nest *nest, const tile_operand *operand, ir_nodes indices,
                       ir_node *k) {
    slicer copy = slicer_at(r, nest, indices, k);
    return ir_cast(r->b, IR_CONVERT, operand->type, sliced(&copy, operand->value));
}

typedef struct {
    ir_node *low, *high; // i64
    ir_node *is_exact;   // nothing wraps within the tile
} tile_range;

// The range of an affine value over the tile, given its value at the tile's corner and its slopes.
static tile_range range_over(ir_builder *b, ir_node *value, const int64_t slopes[SIDES],
                             const uint32_t extents[SIDES]) {
    int64_t fall = 0, rise = 0;
    for (uint32_t side = 0; side < SIDES; side++)
        *(slopes[side] < 0 ? &fall : &rise) += slopes[side] * (extents[side] - 1);
    tile_range range = {ir_with_int(b, IR_ADD, value, fall), ir_with_int(b, IR_ADD, value, rise), NULL};
    range.is_exact =
        both(b, ir_binary(b, IR_LE, ir_i64(b, INT32_MIN), range.low), ir_with_int(b, IR_LE, range.high, INT32_MAX));
    return range;
}

static ir_node *value_at(ir_rewriter *r, const tile_nest *nest, ir_node *value, ir_nodes indices) {
    slicer copy = slicer_at(r, nest, indices, NULL);
    return sliced(&copy, value);
}

// The range of a value that follows one side, from trying each of the tile's places along it.
static tile_range range_along(ir_rewriter *r, const tile_nest *nest, ir_node *value, ir_nodes corner, uint32_t side,
                              uint32_t extent) {
    ir_builder *b = r->b;
    ir_nodes indices = joined(b->memory, corner, IR_NONE);
    ir_node **index = &indices.at[nest->indices[side]];
    ir_node *left = ir_binary(b, IR_SUB, ir_mapped(r, ir_arg(nest->parallel, nest->indices[side])), *index);
    ir_node *each = ir_open(
        b, IR_FOR,
        IR_LIST(ir_i32(b, 0), ir_with_int(b, IR_MIN, left, extent), ir_i32(b, INT32_MAX), ir_i32(b, INT32_MIN)));
    *index = index_sum(b, *index, ir_region_param(each, 0));
    ir_node *own = value_at(r, nest, value, indices);
    ir_yield(b, IR_LIST(ir_binary(b, IR_MIN, ir_region_param(each, 1), own),
                        ir_binary(b, IR_MAX, ir_region_param(each, 2), own)));
    ir_nodes ends = ir_close(b, each);
    return (tile_range){to_i64(b, ends.at[0]), to_i64(b, ends.at[1]), ir_bool(b, true)};
}

static tile_range range_of_operand(ir_rewriter *r, const tile_nest *nest, const tile_test *each, uint32_t operand,
                                   ir_nodes corner, const uint32_t extents[SIDES]) {
    ir_node *value = ir_arg(each->test, operand);
    for (uint32_t side = 0; side < SIDES; side++)
        if (each->is_uneven[operand][side]) return range_along(r, nest, value, corner, side, extents[side]);
    return range_over(r->b, to_i64(r->b, value_at(r, nest, value, corner)), each->slopes[operand], extents);
}

static ir_node *may_hold(ir_rewriter *r, const tile_nest *nest, const tile_test *each, ir_nodes corner,
                         const uint32_t extents[SIDES]) {
    ir_builder *b = r->b;
    tile_range x = range_of_operand(r, nest, each, 0, corner, extents);
    tile_range y = range_of_operand(r, nest, each, 1, corner, extents);
    ir_node *fails = ir_not(b, ir_binary(b, each->test->op, x.low, y.high));
    return ir_not(b, both(b, fails, both(b, x.is_exact, y.is_exact)));
}

static ir_node *within(ir_builder *b, ir_node *x, ir_node *low, ir_node *high) {
    return ir_binary(b, IR_MIN, ir_binary(b, IR_MAX, x, low), high);
}

tile_steps steps_of_tile(ir_rewriter *r, const tile_nest *nest, ir_nodes corner, const uint32_t extents[SIDES]) {
    ir_builder *b = r->b;
    ir_node *from = ir_mapped(r, ir_arg(nest->loop, 0)), *zero = ir_i32(b, 0);
    ir_node *count = trip_count(b, from, ir_mapped(r, ir_arg(nest->loop, 1)));
    tile_steps steps = {zero, zero, count, count};
    vec_each (each, &nest->step_tests) {
        bool is_lower = ir_arg(each->test, 1) == ir_region_param(nest->loop, 0);
        tile_range bound = range_of_operand(r, nest, each, !is_lower, corner, extents);
        ir_node *origin = ir_with_int(b, IR_SUB, to_i64(b, from), (each->test->op == IR_LT) == is_lower);
        ir_node *low = to_i32(b, within(b, ir_binary(b, IR_SUB, bound.low, origin), ir_i64(b, 0), to_i64(b, count)));
        ir_node *high = to_i32(b, within(b, ir_binary(b, IR_SUB, bound.high, origin), ir_i64(b, 0), to_i64(b, count)));
        low = ir_select(b, bound.is_exact, low, zero);
        high = ir_select(b, bound.is_exact, high, count);
        ir_node **outer = is_lower ? &steps.first : &steps.below;
        ir_node **inner = is_lower ? &steps.first_sure : &steps.below_sure;
        *outer = ir_binary(b, is_lower ? IR_MAX : IR_MIN, *outer, is_lower ? low : high);
        *inner = ir_binary(b, is_lower ? IR_MAX : IR_MIN, *inner, is_lower ? high : low);
    }
    vec_each (each, &nest->use_tests)
        steps.below = ir_select(b, may_hold(r, nest, each, corner, extents), steps.below, zero);
    if (!nest->step_tests.count) return (tile_steps){zero, zero, steps.below, steps.below};
    steps.first = ir_binary(b, IR_MIN, steps.first, steps.below);
    steps.first_sure = within(b, steps.first_sure, steps.first, steps.below);
    steps.below_sure = within(b, steps.below_sure, steps.first_sure, steps.below);
    return steps;
}

void copy_tile_prologue(ir_rewriter *r, const tile_nest *nest) {
    ir_each_node (node, nest->parallel->regions[0]->nodes) {
        if (node == nest->loop) return;
        ir_rewrite_node(r, node);
    }
}

void copy_tile_epilogue(ir_rewriter *r, const tile_nest *nest) {
    bool is_past_loop = false;
    ir_each_node (node, nest->parallel->regions[0]->nodes) {
        if (is_past_loop && node->op != IR_YIELD) ir_rewrite_node(r, node);
        is_past_loop |= node == nest->loop;
    }
}

void map_staged(ir_rewriter *r, const tile_nest *nest, ir_nodes staged) {
    for (uint32_t i = 0; i < staged.count; i++) {
        const ir_node *value = nest->operands.at[i].value;
        if (staged.at[i])
            ir_map(r, value, value->type == IR_BOOL ? ir_with_int(r->b, IR_NE, staged.at[i], 0) : staged.at[i]);
    }
}

ir_nodes copy_tile_step(ir_rewriter *r, const tile_nest *nest, ir_node *k, ir_nodes carried, ir_nodes staged,
                        bool is_sure) {
    slicer copy = slicer_of(r, nest->loop->regions[0]);
    ir_map_list(&copy.r, copy.region->params, joined(r->b->memory, IR_LIST(k), carried));
    map_staged(&copy.r, nest, staged);
    vec_each (each, &nest->step_tests)
        if (is_sure) ir_map(&copy.r, each->test, ir_bool(r->b, true));
    return sliced_list(&copy, ir_terminator(copy.region)->args);
}
