// The general schedule on a CPU. A unit of work is one vector's worth of iterations along the most contiguous index.
// The kernel walks any range of units row by row, so the runtime may cut the work as finely or as coarsely as it likes.
//
//     parallel (i < m, j < n) { ... }    =>    launch_range m * ceil(n / 8) (first, below) {
//                                                  for i in the rows of that range { lanes[8] j in its part { ... } }
//                                              }
//
// There are three special forms. A reduction keeps a result for each part of the launch, and a second launch combines
// those. Output too large for the cache gets streaming stores. Rows that read the same elements run together in a
// `jam`.
#include "passes/schedule/cpu.h"
#include "passes/schedule/reuse.h"
#include "passes/vectorise/widener.h"

enum { MOST_PARTIAL_RESULTS = 256 };

typedef struct {
    const ir_node *parallel;
    uint32_t dimension;
    unsigned lanes;
    ir_nodes counts;
    uint32_t copies, copied_dimension; // with more than one copy, `counts` has the number of blocks there
    ir_node *units_in_row, *units;     // i64
} layout;

static bool has_useful_inner_parallel(const compilation *c, const ir_region *body) {
    ir_nodes all = ir_all_nodes(c->function->memory, body);
    ir_each_node (node, all)
        if (node->op == IR_PARALLEL &&
            profitable_lanes(c, node, contiguous_dimension(c, node)) * 4 >= c->target->vector_bytes)
            return true;
    return false;
}

// A loop that would stay scalar if only the inner parallel loops got lanes.
static bool has_serial_loop(const ir_region *region) {
    ir_each_node (node, region->nodes) {
        if (node->op == IR_PARALLEL) continue;
        if (is_loop(node) && !ir_contains(node, IR_PARALLEL)) return true;
        for (int i = 0; i < 2 && node->regions[i]; i++)
            if (has_serial_loop(node->regions[i])) return true;
    }
    return false;
}

// Chooses the index to vectorise and the number of lanes. The caller fills in `counts`.
static layout lay_out(const compilation *c, const ir_node *parallel) {
    layout l = {.parallel = parallel, .dimension = parallel->args.count - 1, .lanes = 1, .copies = 1};
    if ((parallel->flags & IR_SCALAR_ONLY)) return l;
    if (has_useful_inner_parallel(c, parallel->regions[0]) && !has_serial_loop(parallel->regions[0])) return l;
    l.dimension = contiguous_dimension(c, parallel);
    l.lanes = profitable_lanes(c, parallel, l.dimension);
    return l;
}

static void copy_lanes(scheduler *s, const layout *l, ir_nodes indices, ir_node *from, ir_node *below,
                       uint32_t copies) {
    ir_rewriter *r = &s->base.r;
    ir_builder *b = r->b;
    const ir_region *body = l->parallel->regions[0];
    indices.at[l->dimension] = ir_i32(b, 0);
    ir_node *phase =
        s->streamed.count ? recompute(r, ir_arg(s->streamed.at[0], 1), body, body->params, indices) : ir_i32(b, 0);
    ir_node *lanes = ir_open(b, IR_LANES, IR_LIST(from, below, phase));
    unsigned outer_lanes = s->lanes;
    lanes->imm = s->lanes = l->lanes;
    lanes->flags =
        (s->streamed.count ? IR_STREAMING : l->parallel->flags & IR_ALIGNED) | (l->parallel->flags & IR_WORK_ITEMS);
    indices.at[l->dimension] = ir_region_param(lanes, 0);
    ir_node *jam = copies > 1 ? open_jam(b, copies) : NULL;
    if (s->skew && jam) jam->flags = IR_AGREEING;
    if (jam) indices.at[l->copied_dimension] = index_sum(b, indices.at[l->copied_dimension], ir_region_param(jam, 0));
    inline_with(r, body, indices);
    if (jam) ir_close(b, jam);
    s->lanes = outer_lanes;
    ir_close(b, lanes);
}

// The rows of a block run together; those of the last one, if it is not whole, in turn.
static void copy_row(scheduler *s, const layout *l, ir_nodes indices, ir_node *from, ir_node *below) {
    ir_builder *b = s->base.r.b;
    if (l->copies == 1) {
        copy_lanes(s, l, indices, from, below, 1);
        return;
    }
    ir_node **row = &indices.at[l->copied_dimension], *first = scaled_sum(b, *row, l->copies, ir_i32(b, 0));
    ir_node *count = ir_mapped(&s->base.r, ir_arg(l->parallel, l->copied_dimension));
    ir_node *whole = ir_open(b, IR_IF, IR_LIST(ir_binary(b, IR_LE, first, ir_with_int(b, IR_SUB, count, l->copies))));
    *row = first;
    copy_lanes(s, l, indices, from, below, l->copies);
    ir_else(b, whole);
    ir_node *rest = ir_open(b, IR_FOR, IR_LIST(first, count));
    rest->imm = 1;
    *row = ir_region_param(rest, 0);
    copy_lanes(s, l, indices, from, below, 1);
    ir_close(b, rest);
    ir_close(b, whole);
}

// Accumulators are this wide, so that they serve whatever lanes the kernel's loops get.
static unsigned accumulator_lanes(const scheduler *s, const layout *l) {
    return region_contains(l->parallel->regions[0], IR_PARALLEL) && l->lanes == 1 ? s->base.c->target->vector_bytes
                                                                                  : l->lanes;
}

void schedule_nested_on_lanes(scheduler *s, const ir_node *parallel) {
    ir_builder *b = s->base.r.b;
    layout l = lay_out(s->base.c, parallel);
    l.counts = ir_mapped_list(&s->base.r, parallel->args);
    ir_nodes indices = zeros_like(b, l.counts);
    for (uint32_t d = 0; d < l.counts.count; d++)
        if (d != l.dimension)
            indices.at[d] = ir_region_param(ir_open(b, IR_FOR, IR_LIST(ir_i32(b, 0), l.counts.at[d])), 0);
    copy_row(s, &l, indices, ir_i32(b, 0), l.counts.at[l.dimension]);
    for (uint32_t d = 1; d < l.counts.count; d++) ir_close(b, b->region->owner);
}

// The i32 `unit * size`, kept within 0 and `count`.
static ir_node *index_of_unit(ir_builder *b, ir_node *unit, uint32_t size, ir_node *count) {
    return to_i32(
        b, ir_binary(b, IR_MIN, ir_with_int(b, IR_MUL, ir_with_int(b, IR_MAX, unit, 0), size), to_i64(b, count)));
}

// A loop over the rows that a range of units touches. `first` and `below` count from the row's start, and may reach
// past either end of it.
typedef struct {
    ir_node *loop;
    ir_node *row, *first, *below; // i64
} unit_row;

static unit_row open_unit_rows(ir_builder *b, ir_node *first, ir_node *below, ir_node *units_in_row) {
    ir_node *last_row = quotient(b, ir_with_int(b, IR_SUB, below, 1), units_in_row);
    ir_node *loop = ir_open(b, IR_FOR, IR_LIST(quotient(b, first, units_in_row), ir_with_int(b, IR_ADD, last_row, 1)));
    ir_node *row = ir_region_param(loop, 0), *start = ir_binary(b, IR_MUL, row, units_in_row);
    loop->imm = 1;
    return (unit_row){loop, row, ir_binary(b, IR_SUB, first, start), ir_binary(b, IR_SUB, below, start)};
}

static void copy_units(scheduler *s, const layout *l, ir_node *first, ir_node *below) {
    ir_builder *b = s->base.r.b;
    ir_nodes indices = zeros_like(b, l->counts);
    unit_row part = l->counts.count == 1 ? (unit_row){.first = first, .below = below}
                                         : open_unit_rows(b, first, below, l->units_in_row);
    for (uint32_t d = l->counts.count, left = l->counts.count - 1; d-- > 0;) {
        if (d == l->dimension) continue;
        indices.at[d] = to_i32(b, --left ? modulo(b, part.row, to_i64(b, l->counts.at[d])) : part.row);
        if (left) part.row = quotient(b, part.row, to_i64(b, l->counts.at[d]));
    }
    ir_node *count = l->counts.at[l->dimension];
    copy_row(s, l, indices, index_of_unit(b, part.first, l->lanes, count),
             index_of_unit(b, part.below, l->lanes, count));
    if (part.loop) ir_close(b, part.loop);
}

static uint64_t operations_in_unit(const layout *l) {
    const ir_region *body = l->parallel->regions[0];
    return has_loop(body) ? 0 : (uint64_t)(region_cost(body) + 1) * ((l->lanes + 7) / 8);
}

static void launch_units(scheduler *s, const layout *l) {
    ir_node *launch = open_launch(s, IR_LAUNCH_RANGE, IR_LIST(l->units));
    launch->imm = operations_in_unit(l);
    copy_units(s, l, ir_region_param(launch, 0), ir_region_param(launch, 1));
    close_launch(s, launch);
}

static ir_node *folded_lanes(ir_builder *b, const accumulator *a, unsigned lanes) {
    ir_type type = accessed_type(a->reduce);
    ir_node *total = ir_load(b, ir_vector(type, lanes), a->own, ir_i32(b, 0), NULL, 0);
    for (unsigned half = lanes / 2; half; half /= 2) total = combined(b, a, total, swapped_lanes(b, total, half));
    return lanes > 1 ? ir_make(b, IR_EXTRACT, type, IR_LIST(total, ir_i32(b, 0))) : total;
}

// The parts depend only on the sizes, and are combined in order, so a float reduction repeats exactly.
static void launch_reduction(scheduler *s, const layout *l) {
    ir_builder *b = s->base.r.b;
    uint64_t operations = operations_in_unit(l);
    ir_node *parts = ir_with_int(b, IR_MIN, blocks_covering(b, l->units, operations ? 64 : 1), MOST_PARTIAL_RESULTS);
    find_accumulators(s, l->parallel, to_i32(b, parts));
    ir_node *launch = open_launch(s, IR_LAUNCH_RANGE, IR_LIST(parts));
    ir_node *each_part = ir_open(b, IR_FOR, launch->regions[0]->params), *part = ir_region_param(each_part, 0);
    reset_accumulators(s, accumulator_lanes(s, l));
    copy_units(s, l, quotient(b, ir_binary(b, IR_MUL, l->units, part), parts),
               quotient(b, ir_binary(b, IR_MUL, l->units, ir_with_int(b, IR_ADD, part, 1)), parts));
    vec_each (a, &s->accumulators) ir_store(b, a->partials, part, folded_lanes(b, a, accumulator_lanes(s, l)), NULL, 0);
    ir_close(b, each_part);
    close_launch(s, launch);

    launch = open_launch(s, IR_LAUNCH_RANGE, IR_LIST(ir_i64(b, 1)));
    launch->imm = MOST_PARTIAL_RESULTS;
    vec_each (a, &s->accumulators) add_to_result(s, a, fold_partials(b, a, ir_i32(b, 0), 1, to_i32(b, parts)));
    close_launch(s, launch);
}

// The stores that fill whole cache lines of arrays that the kernel never reads; all at one index, so that one peel
// aligns them.
static ir_nodes streamable_stores(const compilation *c, const layout *l) {
    const ir_region *body = l->parallel->regions[0];
    ir_nodes stores = {0}, all = ir_all_nodes(c->function->memory, body);
    if (!operations_in_unit(l) || region_cost(body) > 60 || region_contains(body, IR_GUARD)) return stores;
    variations along = variations_along(c->function->memory, body, body->params.at[l->dimension]);
    ir_each_node (node, all) {
        if (node->op != IR_STORE || !has_unit_stride(&along, ir_arg(node, 1)) || ir_is_inside(ir_arg(node, 0), body))
            continue;
        if (l->lanes * ir_scalar_bytes(accessed_type(node)) < CACHE_LINE_BYTES ||
            !is_computable(ir_arg(node, 1), body, body->params))
            continue;
        if (region_touches(c->function, body, ir_arg(node, 0), IR_OP_READS)) continue;
        if (!stores.count || is_same_value(ir_arg(node, 1), ir_arg(stores.at[0], 1)))
            vec_push(c->function->memory, &stores, node);
    }
    return stores;
}

// Output too large for the cache need not be read into it first. Only the host can tell whether it is aligned.
static void launch_streaming(scheduler *s, const layout *l, ir_nodes stores) {
    ir_builder *b = s->base.r.b;
    ir_node *are_aligned = NULL;
    ir_each_node (store, stores)
        are_aligned = both(b, are_aligned, is_aligned(b, ir_mapped(&s->base.r, ir_arg(store, 0)), CACHE_LINE_BYTES));
    ir_node *choice = ir_open(b, IR_IF, IR_LIST(are_aligned));
    s->streamed = stores;
    launch_units(s, l);
    s->streamed = IR_NONE;
    ir_else(b, choice);
    launch_units(s, l);
    ir_close(b, choice);
}

static void count_units(ir_builder *b, layout *l) {
    if (l->copies > 1)
        l->counts.at[l->copied_dimension] = blocks_covering(b, l->counts.at[l->copied_dimension], l->copies);
    l->units = l->units_in_row = to_i64(b, blocks_covering(b, l->counts.at[l->dimension], l->lanes));
    for (uint32_t d = 0; d < l->counts.count; d++)
        if (d != l->dimension)
            l->units = ir_binary(b, IR_MUL, l->units, to_i64(b, ir_with_int(b, IR_MAX, l->counts.at[d], 0)));
}

typedef struct {
    layout plain;
    bool reduces, shares;
    ir_nodes streamable;
    uint32_t shared_along;
} lane_nest;

static const void *analyse(const nest *of) {
    lane_nest found = {lay_out(&of->c, of->kernel), .reduces = region_contains(of->body, IR_ACCUMULATE)};
    if (!found.reduces) found.streamable = streamable_stores(&of->c, &found.plain);
    found.shares =
        found.plain.lanes > 1 && find_sharing_dimension(&of->c, of->kernel, found.plain.dimension, &found.shared_along);
    return arena_copy(of->c.function->memory, &found, sizeof found);
}

static void propose_skewed(const layout *l, const nest_sizes *sizes, ranking *all) {
    enum { COPIES = 4 };
    const window *own = sizes->of->window;
    const ir_target *target = sizes->of->c.target;
    int64_t trips = 0;
    if (!exact_trips(sizes, ir_arg(own->loop, 0), ir_arg(own->loop, 1), &trips) || trips < COPIES - 1) return;
    // Half of the registers hold the copies' sums.
    uint32_t bytes = 0;
    ir_each_node (sum, own->loop->results) bytes += ir_scalar_bytes(sum->type);
    uint32_t lanes =
        power_of_two_within(target->vector_registers / 2 * target->vector_bytes / COPIES / (bytes ? bytes : 4));
    int64_t count = sizes->counts[l->dimension];
    while (lanes > target->vector_bytes / 4 && (-count & (lanes - 1)) * 4 > count) lanes /= 2;
    schedule steps = {0};
    add_step_along(&steps, BIND_LANES, l->dimension,
                   lanes < target->vector_bytes / 4 ? target->vector_bytes / 4 : lanes);
    add_step_along(&steps, JAM_ADJACENT, own->index, COPIES);
    add_step(&steps, SKEW_LOOP, 0);
    propose(all, sizes, &steps,
            sizes->counts[own->index] >= COPIES && count >= lanes &&
                sizes->iterations >= 2.0 * target->compute_units * COPIES * lanes);
}

// Rows of a few elements, such as a point's coordinates, would leave most lanes idle. They get a narrower vector, or
// none if their masks would cost more than their arithmetic.
static layout fitted_to_rows(layout l, const nest_sizes *sizes) {
    enum { FEWEST_ITERATIONS = 1 << 14, SHORTEST_LIGHT_ROW = 8, COSTLIEST_LIGHT_BODY = 40 };
    const ir_region *body = sizes->of->body;
    int64_t count = sizes->counts[l.dimension];
    if (count < 1 || 2 * count > l.lanes || sizes->iterations < FEWEST_ITERATIONS || sizes->of->c.options->schedule)
        return l;
    bool is_light = !has_loop(body) && region_cost(body) <= COSTLIEST_LIGHT_BODY;
    l.lanes = is_light && count < SHORTEST_LIGHT_ROW ? 1 : power_of_two_within((2 * (uint64_t)count) - 1);
    return l;
}

static void propose_lanes(const void *data, const nest_sizes *sizes, ranking *all) {
    enum { SHORTEST_STREAMED_ROW = 8 }; // vectors
    const lane_nest *found = data;
    const layout fitted = fitted_to_rows(found->plain, sizes), *l = &fitted;
    const ir_target *target = sizes->of->c.target;
    schedule plain = {0};
    add_step_along(&plain, BIND_LANES, l->dimension, l->lanes);
    if (found->reduces) add_step(&plain, SPLIT_REDUCTION, 0);
    schedule special = plain;
    if (found->streamable.count) {
        double bytes = sizes->iterations * ir_scalar_bytes(accessed_type(found->streamable.at[0]));
        add_step(&special, STREAM_STORES, 0);
        propose(all, sizes, &special,
                2 * bytes >= (double)target->last_cache_bytes &&
                    sizes->counts[l->dimension] >= (int64_t)SHORTEST_STREAMED_ROW * l->lanes);
    } else if (found->shares && l->lanes > 1) {
        // Half of the registers hold the copies' sums.
        unsigned registers = l->lanes * 4 / target->vector_bytes;
        uint32_t copies = power_of_two_within(target->vector_registers / 2 / (registers > 2 ? registers : 2));
        add_step_along(&special, JAM_ADJACENT, found->shared_along, copies);
        propose(all, sizes, &special,
                sizes->counts[found->shared_along] >= copies &&
                    sizes->iterations >= 2.0 * target->compute_units * copies * l->lanes);
    }
    if (sizes->of->window && l->lanes > 1) propose_skewed(l, sizes, all);
    propose(all, sizes, &plain, true);
    // Few long iterations would leave threads idle in wide vectors.
    for (uint32_t lanes = l->lanes; lanes > 1 && sizes->of->loops.count > 1 && !found->reduces;) {
        bool are_few = sizes->iterations < (double)target->compute_units * lanes;
        if (!are_few || target->compute_units == 1) break;
        lanes = lanes > target->vector_bytes / 4 ? lanes / 2 : 1;
        schedule narrow = {0};
        add_step_along(&narrow, BIND_LANES, l->dimension, lanes);
        propose(all, sizes, &narrow, true);
    }
}

static void lower(scheduler *s, const void *data, const schedule *steps) {
    ir_builder *b = s->base.r.b;
    const lane_nest *found = data;
    const ir_node *parallel = s->nest->kernel;
    const schedule_step *lanes = find_step(steps, BIND_LANES, ANY_INDEX),
                        *jam = find_step(steps, JAM_ADJACENT, ANY_INDEX);
    layout l = {parallel,
                lanes->index,
                lanes->size,
                ir_mapped_list(&s->base.r, parallel->args),
                .copies = jam ? jam->size : 1,
                .copied_dimension = jam ? jam->index : 0};
    count_units(b, &l);
    if (has_step(steps, SPLIT_REDUCTION))
        launch_reduction(s, &l);
    else if (has_step(steps, STREAM_STORES))
        launch_streaming(s, &l, found->streamable);
    else
        launch_units(s, &l);
    if (l.lanes > 1)
        ir_add_remark(b->function, parallel->site, false, "runs %u iterations at a time as vectors", l.lanes);
    else if (!region_contains(parallel->regions[0], IR_PARALLEL) && !ir_contains(parallel, IR_LANES) &&
             !ir_is_int(ir_arg(parallel, 0), 1))
        ir_add_remark(
            b->function, parallel->site, false,
            "runs one iteration at a time on each core: scattered accesses or uneven loops would make vectors slower");
    if (jam)
        ir_add_remark(b->function, parallel->site, false, "runs %u rows together, which share what they read",
                      l.copies);
}

const generator lanes_on_ranges = {SCHEDULE_ACTIONS, analyse, propose_lanes, lower};
