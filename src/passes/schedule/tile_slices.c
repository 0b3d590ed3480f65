// The loop of gpu_tiles.c whose operands reach shared memory through the threads' registers, so they may be any code.
//
// Each operand has two buffers, each with a line for every step of a slice. While one slice is read, the next is on its
// way from the device's memory, so a slice costs one barrier. The values of each step are likewise read a step ahead.
#include "passes/schedule/gpu_tiles.h"

enum { MOST_SLICE_CODE = 6144 }; // all the cells' operations in a slice that is unrolled

static uint32_t pitch(const tile_shape *shape, const tile_operand *o) {
    return extent(shape, o->side) + TILE_PADDING;
}

static parcel fetch_run(const tiler *t, const tile_operand *o, ir_node *first_step, uint32_t depth, ir_node *number,
                        uint32_t run) {
    ir_rewriter *r = &t->s->base.r;
    ir_builder *b = r->b;
    uint32_t in_line = (o->runs_along_steps ? depth : extent(&t->shape, o->side)) / run;
    ir_node *along = ir_with_int(b, IR_MUL, low_part(b, number, in_line), run), *line = high_part(b, number, in_line);
    ir_node *step = o->runs_along_steps ? along : line, *place = o->runs_along_steps ? line : along;
    parcel fetched = {o, step, place, IR_NONE};
    step = t->has_whole_slices ? index_sum(b, first_step, step)
                               : clamped_run(b, first_step, step, t->steps, o->runs_along_steps ? run : 1);
    step = index_sum(b, t->from, step);
    place = clamped_run(b, t->firsts[o->side], iteration_at(t, o->side, place), t->counts[o->side],
                        o->runs_along_steps ? 1 : run);
    for (uint32_t i = 0; i < run; i++) {
        ir_node *k = index_sum(b, step, ir_i32(b, o->runs_along_steps ? i : 0));
        ir_node *own = index_sum(b, place, ir_i32(b, o->runs_along_steps ? 0 : i));
        ir_nodes indices =
            o->side == ROWS ? indices_at(t, own, t->firsts[COLUMNS]) : indices_at(t, t->firsts[ROWS], own);
        vec_push(b->memory, &fetched.values, fetch_operand(r, &t->nest, o, indices, k));
    }
    return fetched;
}

// With more threads than runs, several move the same one.
parcels fetch_steps(const tiler *t, ir_node *first_step, uint32_t depth, uint32_t threads) {
    ir_builder *b = t->s->base.r.b;
    ir_node *thread = t->shape.loaders ? low_part(b, t->thread, threads) : t->thread;
    parcels fetched = {0};
    vec_each (o, &t->nest.operands) {
        uint32_t run = t->has_whole_runs ? run_of(ir_scalar_bytes(o->type)) : 1;
        uint32_t runs = depth * extent(&t->shape, o->side) / run;
        ir_node *own = runs < threads ? low_part(b, thread, runs) : thread;
        for (uint32_t first = 0; first < runs; first += threads)
            vec_push(b->memory, &fetched, fetch_run(t, o, first_step, depth, index_sum(b, own, ir_i32(b, first)), run));
    }
    return fetched;
}

static parcels fetch_slice(const tiler *t, ir_node *first_step) {
    return fetch_steps(t, first_step, t->shape.depth, threads_with_cells(&t->shape));
}

// The line is added last, so that an unrolled loop has one address and constant offsets from it.
static ir_node *buffer_index(const tiler *t, const tile_operand *o, ir_node *slice, ir_node *place, ir_node *line) {
    ir_builder *b = t->s->base.r.b;
    uint32_t apart = pitch(&t->shape, o);
    return scaled_sum(b, line, apart, scaled_sum(b, low_part(b, slice, 2), (int64_t)t->shape.depth * apart, place));
}

static void publish(const tiler *t, parcels fetched, ir_node *slice) {
    ir_builder *b = t->s->base.r.b;
    vec_each (p, &fetched) {
        uint32_t apart = p->of->runs_along_steps ? pitch(&t->shape, p->of) : 1;
        ir_node *first =
            buffer_index(t, p->of, slice, scaled_sum(b, p->step, pitch(&t->shape, p->of), p->place), ir_i32(b, 0));
        for (uint32_t i = 0; i < p->values.count; i++)
            ir_store(b, buffers_of(t, p->of), index_sum(b, first, ir_i32(b, (int64_t)i * apart)), p->values.at[i], NULL,
                     0);
    }
}

// A tile outside a band has no steps, and so need not wait for memory.
void stage_first_slice(const tiler *t) {
    ir_builder *b = t->s->base.r.b;
    const ir_region *kernel = b->region;
    if (t->nest.use_tests.count) ir_open(b, IR_IF, IR_LIST(reaches(b, t->own.below, 1)));
    publish(t, fetch_slice(t, ir_i32(b, 0)), ir_i32(b, 0));
    close_back_to(b, kernel);
    add_barrier(b);
}

static ir_nodes read_line(const tiler *t, ir_node *slice, ir_node *line) {
    ir_builder *b = t->s->base.r.b;
    ir_nodes values = {0};
    vec_each (o, &t->nest.operands) {
        ir_node *index = buffer_index(t, o, slice, t->places[o->side], line);
        vec_push(b->memory, &values, ir_load(b, o->type, buffers_of(t, o), index, NULL, 0));
    }
    return values;
}

// A state is the operands' values for the coming step, then the loop's own carried values.
static ir_nodes take_step(const tiler *t, ir_nodes state, ir_node *step, ir_nodes next_values) {
    ir_rewriter *r = &t->s->base.r;
    ir_nodes staged = {.at = state.at, .count = t->buffers.count};
    ir_node *k = index_sum(r->b, t->from, step);
    return joined(r->b->memory, next_values,
                  copy_tile_step(r, &t->nest, k, ir_list_from(state, staged.count), staged, false));
}

// `count` is less than a slice's depth, so each step finds the next one's values in the same buffer.
static ir_nodes take_steps(const tiler *t, ir_nodes state, ir_node *slice, ir_node *count, uint32_t unrolling) {
    ir_builder *b = t->s->base.r.b;
    ir_node *loop = ir_open(b, IR_FOR, joined(b->memory, IR_LIST(ir_i32(b, 0), count), state));
    ir_node *line = ir_region_param(loop, 0);
    loop->imm = unrolling;
    ir_nodes next_values = read_line(t, slice, index_sum(b, line, ir_i32(b, 1)));
    ir_yield(b, take_step(t, ir_list_from(loop->regions[0]->params, 1), scaled_sum(b, slice, t->shape.depth, line),
                          next_values));
    return ir_close(b, loop);
}

static ir_nodes values_in(arena *memory, parcels fetched) {
    ir_nodes values = {0};
    vec_each (p, &fetched) values = joined(memory, values, p->values);
    return values;
}

// Gives the parcels the first of `values` instead of their own, and returns the rest.
static ir_nodes refill(parcels fetched, ir_nodes values) {
    vec_each (p, &fetched) {
        p->values.at = values.at;
        values = ir_list_from(values, p->values.count);
    }
    return values;
}

// A fetch is carried round the loop to where it is published, or the driver's compiler would delay it to save
// registers.
ir_nodes run_staged_loop(const tiler *t, ir_nodes starts) {
    ir_builder *b = t->s->base.r.b;
    uint32_t depth = t->shape.depth, code = depth * step_code(&t->nest, &t->shape);
    ir_node *zero = ir_i32(b, 0), *whole = high_part(b, t->own.below, depth), *last = ir_i32(b, depth - 1);
    parcels coming = fetch_slice(t, ir_i32(b, depth));
    ir_nodes state =
        joined(b->memory, values_in(b->memory, coming), joined(b->memory, read_line(t, zero, zero), starts));
    ir_node *slices = ir_open(b, IR_FOR, joined(b->memory, IR_LIST(zero, whole), state));
    ir_node *slice = ir_region_param(slices, 0), *next = index_sum(b, slice, ir_i32(b, 1));
    slices->imm = 1;
    state = refill(coming, ir_list_from(slices->regions[0]->params, 1));
    state = take_steps(t, state, slice, last, code <= MOST_SLICE_CODE ? depth - 1 : 1);
    publish(t, coming, next);
    add_barrier(b);
    ir_nodes next_values = read_line(t, next, zero);
    ir_nodes fetched = values_in(b->memory, fetch_slice(t, scaled_sum(b, slice, depth, ir_i32(b, 2 * (int64_t)depth))));
    ir_yield(b, joined(b->memory, fetched, take_step(t, state, scaled_sum(b, slice, depth, last), next_values)));
    state = ir_list_from(ir_close(b, slices), fetched.count);
    return ir_list_from(take_steps(t, state, whole, low_part(b, t->own.below, depth), 1), t->buffers.count);
}
