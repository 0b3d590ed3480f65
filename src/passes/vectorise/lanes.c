// Vectorises across iterations: each `lanes` region becomes steps of vector code, with one iteration in each lane.
// Values that are the same in all lanes stay scalars (see widener.h).
//
//     lanes[4] i < n { b[i] = a[i] * s }    =>    for (i = 0; i + 4 <= n; i += 4) b[i..i+3] = a[i..i+3] * splat(s)
//                                                 if (i < n) the same step, masked to the lanes below n
//
// A large body gets only the masked step, to save compile time. An `accumulate` becomes an update of a private vector.
// The lanes_*.c files deal with control flow, memory, rows and division.
#include "passes/vectorise/widener.h"

enum { LARGEST_DUPLICATED_COST = 600 };

bool stays_scalar(const widener *w, const ir_node *value) {
    return variation_of(&w->along, value).kind <= STRIDED;
}

ir_node *lane_numbers(widener *w) {
    return ir_make(w->base.r.b, IR_IOTA, ir_vector(IR_I32, w->lanes), IR_NONE);
}

ir_node *active_lanes(widener *w) {
    return w->mask ? w->mask : ir_int(w->base.r.b, ir_vector(IR_BOOL, w->lanes), 1);
}

ir_node *vector_of(widener *w, ir_node *value) {
    ir_builder *b = w->base.r.b;
    ir_node *copy = ir_mapped(&w->base.r, value);
    variation how = variation_of(&w->along, value);
    if (ir_is_vector(copy->type) || how.kind != STRIDED) return ir_splat(b, copy, w->lanes);
    return ir_binary(b, IR_ADD, ir_splat(b, copy, w->lanes), ir_with_int(b, IR_MUL, lane_numbers(w), how.stride));
}

ir_nodes shaped_like(widener *w, ir_nodes values, ir_nodes models) {
    ir_nodes shaped = {0};
    for (uint32_t i = 0; i < models.count; i++) {
        ir_node *value = values.at[i];
        vec_push(w->base.r.b->memory, &shaped,
                 stays_scalar(w, models.at[i]) ? ir_mapped(&w->base.r, value) : vector_of(w, value));
    }
    return shaped;
}

ir_node *shuffled(ir_builder *b, ir_node *x, ir_node *y, const int *sources, unsigned count) {
    ir_nodes args = joined(b->memory, IR_LIST(x, y), IR_NONE);
    for (unsigned i = 0; i < count; i++) vec_push(b->memory, &args, ir_i32(b, sources[i]));
    return ir_make(b, IR_SHUFFLE, ir_vector(x->type, count), args);
}

ir_node *swapped_lanes(ir_builder *b, ir_node *x, unsigned distance) {
    int sources[UINT8_MAX];
    for (unsigned lane = 0; lane < ir_lanes(x->type); lane++) sources[lane] = (int)(lane ^ distance);
    return shuffled(b, x, x, sources, ir_lanes(x->type));
}

ir_node *least_of_lanes(widener *w, ir_node *all) {
    ir_builder *b = w->base.r.b;
    if (w->mask) all = ir_select(b, w->mask, all, ir_int(b, all->type, INT32_MAX));
    for (unsigned half = w->lanes / 2; half; half /= 2) all = ir_binary(b, IR_MIN, all, swapped_lanes(b, all, half));
    return ir_make(b, IR_EXTRACT, IR_I32, IR_LIST(all, ir_i32(b, 0)));
}

static ir_node *widened_pure(widener *w, ir_node *node) {
    ir_rewriter *r = &w->base.r;
    ir_node model = *node;
    model.args = ir_mapped_list(r, node->args);
    // An idle lane may overflow even where no real iteration does.
    if (w->mask && !is_uniform(&w->along, node) && !(stays_scalar(w, node) && w->mask == w->leading_lanes))
        model.flags &= ~(uint32_t)IR_NO_WRAP;
    if (stays_scalar(w, node)) return ir_emit(r->b, &model);
    ir_node *division = widened_division(w, node);
    if (division) return division;
    model.type = ir_vector(node->type, w->lanes);
    for (uint32_t i = node->op == IR_SELECT && is_uniform(&w->along, ir_arg(node, 0)); i < node->args.count; i++)
        model.args.at[i] = vector_of(w, ir_arg(node, i));
    if ((model.flags & IR_SAFE) && ir_arg(node, 1)->op != IR_CONST) model.flags &= ~(uint32_t)IR_SAFE;
    return ir_emit(r->b, &model);
}

// By now the scheduler has given each `accumulate` a private accumulator, with one element for each lane.
static void accumulate(widener *w, const ir_node *reduce) {
    ir_rewriter *r = &w->base.r;
    ir_builder *b = r->b;
    ir_node *accumulator = ir_mapped(r, ir_arg(reduce, 0));
    ir_node *value = w->lanes ? vector_of(w, ir_arg(reduce, 2)) : ir_mapped(r, ir_arg(reduce, 2));
    ir_node *before = ir_load(b, value->type, accumulator, ir_i32(b, 0), NULL, 0);
    ir_node *after = ir_binary(b, (ir_op)reduce->imm, before, value);
    ir_store(b, accumulator, ir_i32(b, 0), w->mask ? ir_select(b, w->mask, after, before) : after, NULL, 0);
}

// Prefetches each cache line that the lanes touch, if their addresses lie close together.
static void widen_prefetch(widener *w, const ir_node *prefetch) {
    ir_rewriter *r = &w->base.r;
    ir_nodes args = ir_mapped_list(r, prefetch->args);
    variation place = variation_of(&w->along, ir_arg(prefetch, 1));
    if (place.kind != STRIDED || place.stride > CACHE_LINE_BYTES || ir_is_vector(args.at[0]->type)) return;
    for (int64_t line = 0; line < (int64_t)place.stride * w->lanes; line += CACHE_LINE_BYTES) {
        ir_node *offset = index_sum(r->b, args.at[1], ir_i32(r->b, line));
        ir_emit(r->b, &(ir_node){.op = IR_PREFETCH, .imm = prefetch->imm, .args = IR_LIST(args.at[0], offset)});
    }
}

static void widen_step(widener *w, const ir_node *lanes, ir_node *first, ir_node *mask) {
    ir_map(&w->base.r, ir_region_param(lanes, 0), first);
    widen_scope(w, lanes->regions[0], mask, IR_NONE);
}

static void widen_partial_step(widener *w, const ir_node *lanes, ir_node *first, ir_node *from, ir_node *below) {
    ir_builder *b = w->base.r.b;
    ir_node *offsets = ir_binary(b, IR_ADD, ir_splat(b, ir_binary(b, IR_SUB, first, from), w->lanes), lane_numbers(w));
    ir_node *in_range = ir_binary(b, IR_ULT, offsets, ir_splat(b, ir_binary(b, IR_SUB, below, from), w->lanes));
    w->leading_lanes = lanes->flags & (IR_STREAMING | IR_ALIGNED) ? NULL : in_range;
    widen_step(w, lanes, first, in_range);
}

static ir_node *open_steps(widener *w, ir_node *start, ir_node *steps) {
    ir_builder *b = w->base.r.b;
    ir_node *loop = ir_open(b, IR_FOR, IR_LIST(ir_i32(b, 0), steps));
    loop->imm = steps->op == IR_CONST && steps->imm <= 2 ? 0 : 1;
    return scaled_sum(b, ir_region_param(loop, 0), w->lanes, start);
}

// How many elements lie before the first iteration's store in its cache line; 0 if no store is contiguous.
static ir_node *lead_in_line(widener *w, const ir_region *body, ir_node *from) {
    ir_rewriter *r = &w->base.r;
    ir_builder *b = r->b;
    ir_nodes all = ir_all_nodes(b->memory, body);
    ir_each_node (store, all) {
        if (store->op != IR_STORE || ir_is_inside(ir_arg(store, 0), body) ||
            !has_unit_stride(&w->along, ir_arg(store, 1)) || !is_computable(ir_arg(store, 1), body, body->params))
            continue;
        unsigned bytes = ir_scalar_bytes(accessed_type(store)), in_line = CACHE_LINE_BYTES / bytes;
        ir_node *address = to_i32(b, ir_cast(b, IR_BITCAST, IR_I64, ir_mapped(r, ir_arg(store, 0))));
        ir_node *place = to_i32(b, recompute(r, ir_arg(store, 1), body, body->params, IR_LIST(from)));
        place = ir_binary(b, IR_ADD, place, ir_with_int(b, IR_USHR, address, __builtin_ctz(bytes)));
        return ir_with_int(b, IR_AND, place, (in_line < w->lanes ? in_line : w->lanes) - 1);
    }
    return ir_i32(b, 0);
}

static void widen_aligned_steps(widener *w, const ir_node *lanes, ir_node *from, ir_node *below) {
    ir_builder *b = w->base.r.b;
    ir_node *phase = ir_binary(b, IR_ADD, from, ir_mapped(&w->base.r, ir_arg(lanes, 2)));
    ir_node *lead = lanes->flags & IR_STREAMING ? ir_with_int(b, IR_AND, phase, w->lanes - 1)
                                                : lead_in_line(w, lanes->regions[0], from);
    ir_node *count = ir_with_int(b, IR_MAX, ir_binary(b, IR_SUB, below, from), 0);
    ir_node *head = ir_with_int(b, IR_AND, ir_binary(b, IR_SUB, ir_i32(b, 0), lead), w->lanes - 1);
    head = ir_binary(b, IR_MIN, head, count);
    ir_node *start = index_sum(b, from, head);
    ir_node *steps = quotient(b, ir_binary(b, IR_SUB, count, head), ir_i32(b, w->lanes));
    w->steps_are_aligned = true;
    widen_step(w, lanes, open_steps(w, start, steps), NULL);
    w->steps_are_aligned = false;
    ir_close(b, b->region->owner);
    // One masked copy of the body serves both ends.
    ir_node *rest = scaled_sum(b, steps, w->lanes, start);
    ir_node *ends = ir_open(b, IR_FOR, IR_LIST(ir_i32(b, 0), ir_i32(b, 2)));
    ends->imm = 1;
    ir_node *is_head = ir_with_int(b, IR_EQ, ir_region_param(ends, 0), 0);
    ir_node *exists = ir_select(b, is_head, ir_with_int(b, IR_NE, head, 0), ir_binary(b, IR_LT, rest, below));
    ir_node *branch = ir_open(b, IR_IF, IR_LIST(exists));
    widen_partial_step(w, lanes, ir_select(b, is_head, ir_binary(b, IR_SUB, from, lead), rest), from, below);
    ir_close(b, branch);
    ir_close(b, ends);
}

static void widen_whole_steps_then_rest(widener *w, const ir_node *lanes, ir_node *from, ir_node *below) {
    ir_builder *b = w->base.r.b;
    ir_node *steps = quotient(b, ir_with_int(b, IR_MAX, ir_binary(b, IR_SUB, below, from), 0), ir_i32(b, w->lanes));
    if (!ir_is_int(steps, 0)) {
        widen_step(w, lanes, open_steps(w, from, steps), NULL);
        ir_close(b, b->region->owner);
    }
    ir_node *rest = scaled_sum(b, steps, w->lanes, from), *has_rest = ir_binary(b, IR_LT, rest, below);
    if (ir_is_int(has_rest, 0)) return;
    ir_node *branch = ir_open(b, IR_IF, IR_LIST(has_rest));
    widen_partial_step(w, lanes, rest, from, below);
    ir_close(b, branch);
}

// One masked copy of the body compiles in half the time, and costs nothing where arithmetic outweighs memory.
static bool needs_only_masked_steps(const widener *w, const ir_region *body, const ir_node *count) {
    if (count->op == IR_CONST && count->imm % w->lanes == 0) return false;
    if (region_cost(body) > LARGEST_DUPLICATED_COST) return true;
    if (region_contains(body, IR_PREFETCH)) return false; // a time tile, whose loads come from the first-level cache
    ir_nodes all = ir_all_nodes(w->base.r.b->memory, body);
    ir_each_node (node, all)
        if (node->op == IR_FOR && row_accesses(w->base.c, &w->along, node).count) return false;
    return w->base.c->target->has_cheap_masks && (region_cost(body) > 60 || has_loop(body));
}

static void widen_lanes(widener *w, const ir_node *lanes) {
    ir_builder *b = w->base.r.b;
    ir_node *from = ir_mapped(&w->base.r, ir_arg(lanes, 0)), *below = ir_mapped(&w->base.r, ir_arg(lanes, 1));
    ir_node *count = ir_binary(b, IR_SUB, below, from);
    w->lanes = (unsigned)lanes->imm;
    w->streams = !has_loop(lanes->regions[0]) && (count->op != IR_CONST || (lanes->flags & IR_REDUCES));
    w->streams &= !(lanes->flags & IR_ALIGNED) && !region_contains(lanes->regions[0], IR_PREFETCH);
    w->prefetched = IR_NONE;
    w->along = variations_along(b->memory, lanes->regions[0], ir_region_param(lanes, 0));
    w->index = ir_region_param(lanes, 0);
    w->group = NULL;
    for (const ir_node *around = lanes->region->owner; around && (lanes->flags & IR_WORK_ITEMS);
         around = around->region->owner)
        if (around->op == IR_LANES) w->group = ir_region_param(around, 0);
    bool is_short = ir_is_int(from, 0) && below->op == IR_CONST && below->imm <= MOST_OFFSETS;
    uint32_t items = is_short && !(lanes->flags & (IR_STREAMING | IR_ALIGNED))
                         ? ((uint32_t)below->imm + w->lanes - 1) / w->lanes * w->lanes
                         : 0;
    w->items = offsets_along(&w->along, w->index, items);
    if (lanes->flags & (IR_STREAMING | IR_ALIGNED)) {
        widen_aligned_steps(w, lanes, from, below);
    } else if (needs_only_masked_steps(w, lanes->regions[0], count)) {
        widen_partial_step(w, lanes, open_steps(w, from, blocks_covering(b, count, w->lanes)), from, below);
        ir_close(b, b->region->owner);
    } else {
        widen_whole_steps_then_rest(w, lanes, from, below);
    }
    w->lanes = 0;
}

static bool widen(ir_rewriter *r, ir_node *node) {
    widener *w = (widener *)r;
    if (node->op == IR_ACCUMULATE) {
        accumulate(w, node);
    } else if (!w->lanes) {
        if (node->op != IR_LANES || node->imm == 1) return false;
        widen_lanes(w, node);
    } else if (is_access(node)) {
        widen_access(w, node);
    } else if (node->op == IR_GUARD) {
        widen_guard(w, node);
    } else if (node->op == IR_IF) {
        widen_if(w, node);
    } else if (node->op == IR_FOR || node->op == IR_LOOP) {
        widen_loop(w, node);
    } else if (node->op == IR_PRIVATE) {
        ir_map(r, node, ir_allocate(r->b, IR_PRIVATE, node->imm * w->lanes));
    } else if (node->op == IR_SIMD_READ) {
        ir_map(r, node, widened_simd_read(w, node));
    } else if (node->op == IR_FROM_HALF && ir_table_get(&w->staged, node)) {
        ir_map(r, node,
               ir_load(r->b, ir_vector(node->type, w->lanes), ir_table_get(&w->staged, node),
                       ir_with_int(r->b, IR_MUL, w->staged_row, w->lanes), NULL, 0));
    } else if (node->op == IR_PREFETCH) {
        widen_prefetch(w, node);
    } else {
        ir_map(r, node, widened_pure(w, node));
    }
    return true;
}

void expand_lanes(const compilation *c) {
    widener w = {.base = {.r.hook = widen, .c = c}, .uses = count_uses(c->function)};
    ir_rewrite(c->function, &w.base.r);
}
