// The loop of gpu_tiles.c for operands that are plain loads. Warps of their own, the loaders, copy them to shared
// memory in the background, several slices ahead. A copy takes no registers, so the slices can be long, and the other
// warps do nothing but read and compute. That matters where few results leave each of them alone on its scheduler.
//
//     for each slice {
//         wait for it; barrier
//         if (a loader) start to copy a later slice, over the last one; else for k in the slice { s += a' * b' }
//     }
//
// A copy cannot transpose. So an operand that runs along the steps lies in blocks of 32 steps, with a line for each
// iteration. The 16-byte chunks of a line are permuted, so that the threads' reads are in different banks. Padding
// would do that too, but a copy is much slower if its 128 bytes straddle two rows of banks.
#include "passes/schedule/gpu_tiles.h"

enum { MOST_EDGE_CODE = 128 }; // in an unrolled trip of a slice that is not sure

// Copies of single elements are slow. So the load must be contiguous, with lines that the host may find aligned.
static bool is_copied_in_chunks(arena *memory, const tile_nest *nest, const tile_operand *o) {
    const ir_node *load = o->value;
    ir_node *k = ir_region_param(nest->loop, 0), *own = ir_region_param(nest->parallel, nest->indices[o->side]);
    if (load->op != IR_LOAD || ir_mask(load) || ir_scalar_bytes(load->type) < 4 ||
        ir_is_inside(ir_arg(load, 0), own->region))
        return false;
    variations by_step = variations_along(memory, k->region, k), by_place = variations_along(memory, own->region, own);
    variation between_lines = variation_of(o->runs_along_steps ? &by_place : &by_step, ir_arg(load, 1));
    return has_unit_stride(o->runs_along_steps ? &by_step : &by_place, ir_arg(load, 1)) &&
           (o->runs_along_steps || between_lines.kind != VARYING) &&
           (between_lines.kind != STRIDED || between_lines.stride % run_of(ir_scalar_bytes(load->type)) == 0);
}

// A condition on the steps is worked out where it is used, since most slices need none.
bool find_copied_nest(arena *memory, const tile_nest *nest, tile_nest *copied) {
    const ir_region *body = nest->parallel->regions[0];
    ir_nodes indices = joined(memory, body->params, IR_LIST(ir_region_param(nest->loop, 0)));
    *copied = *nest;
    copied->operands = (tile_operands){0};
    vec_each (o, &nest->operands) {
        const ir_node *value = o->value;
        if (nest->step_tests.count && value->type == IR_BOOL && is_computable(value, body, indices)) continue;
        if (!is_copied_in_chunks(memory, nest, o)) return false;
        vec_push(memory, &copied->operands, *o);
    }
    return true;
}

// Where an element lies among an operand's slices. `step` is a multiple of `run`, and `holder` is the number along the
// side of the threads that read it. The block is added last, so that an unrolled loop has constant offsets.
static ir_node *buffer_index(const tiler *t, const tile_operand *o, ir_node *slice, ir_node *step, uint32_t run,
                             ir_node *place, ir_node *holder) {
    ir_builder *b = t->s->base.r.b;
    uint32_t width = extent(&t->shape, o->side), in_chunk = run_of(ir_scalar_bytes(o->type));
    ir_node *stage =
        ir_with_int(b, IR_MUL, modulo(b, slice, ir_i32(b, t->shape.stages)), (int64_t)t->shape.depth * width);
    if (!o->runs_along_steps) return scaled_sum(b, step, width, index_sum(b, stage, place));
    uint32_t keys = o->side == ROWS ? WARP_ROWS : WARP_COLUMNS;
    ir_node *chunk = high_part(b, low_part(b, step, COPIED_STEPS), in_chunk);
    ir_node *permuted = ir_binary(b, IR_XOR, low_part(b, chunk, keys), low_part(b, holder, keys));
    ir_node *index = scaled_sum(b, place, COPIED_STEPS, scaled_sum(b, permuted, in_chunk, stage));
    index = scaled_sum(b, high_part(b, chunk, keys), (int64_t)keys * in_chunk, index);
    if (run < in_chunk) index = index_sum(b, index, low_part(b, step, in_chunk));
    return scaled_sum(b, high_part(b, step, COPIED_STEPS), (int64_t)COPIED_STEPS * width, index);
}

// The tile's steps in a slice, which may be before its first or past its last.
static ir_node *steps_in(const tiler *t, ir_node *slice) {
    ir_builder *b = t->s->base.r.b;
    ir_node *left = ir_with_int(b, IR_MAX, scaled_sum(b, slice, -(int64_t)t->shape.depth, t->own.below), 0);
    return ir_select(b, reaches(b, slice, 0), ir_with_int(b, IR_MIN, left, t->shape.depth), ir_i32(b, 0));
}

static void start_copying(const tiler *t, ir_node *slice) {
    ir_builder *b = t->s->base.r.b;
    ir_node *count = blocks_covering(b, steps_in(t, slice), COPIED_STEPS);
    ir_node *blocks = ir_open(b, IR_FOR, IR_LIST(ir_i32(b, 0), count));
    ir_node *first = ir_with_int(b, IR_MUL, ir_region_param(blocks, 0), COPIED_STEPS);
    blocks->imm = 1;
    parcels fetched =
        fetch_steps(t, scaled_sum(b, slice, t->shape.depth, first), COPIED_STEPS, t->shape.loaders * WARP);
    vec_each (p, &fetched) {
        ir_node *holder = high_part(b, p->place, cell_run(t, p->of->side));
        ir_node *index = scaled_sum(b, first, extent(&t->shape, p->of->side),
                                    buffer_index(t, p->of, slice, p->step, p->values.count, p->place, holder));
        for (uint32_t i = 0; i < p->values.count; i++)
            ir_store(b, buffers_of(t, p->of), index_sum(b, index, ir_i32(b, i)), p->values.at[i], NULL, IR_ASYNC);
    }
    ir_close(b, blocks);
    ir_make(b, IR_COMMIT_COPIES, IR_VOID, IR_NONE);
}

// Takes a slice's first `count` steps. If it `is_sure`, that is all of them, and they need no step tests. They then go
// in runs, whose reads coalesce.c merges and the driver's compiler moves ahead.
static ir_nodes take_steps(const tiler *t, ir_nodes carried, ir_node *slice, ir_node *count, bool is_sure) {
    ir_rewriter *r = &t->s->base.r;
    ir_builder *b = r->b;
    uint32_t run = is_sure ? LONGEST_RUN : 1, code = run * step_code(&t->nest, &t->shape);
    ir_node *loop = ir_open(b, IR_FOR, joined(b->memory, IR_LIST(ir_i32(b, 0), high_part(b, count, run)), carried));
    loop->imm = is_sure ? t->shape.depth / run : 2 * LONGEST_RUN;
    while (loop->imm > 1 && loop->imm * code > (is_sure ? MOST_COPIED_CODE : MOST_EDGE_CODE)) loop->imm /= 2;
    carried = ir_list_from(loop->regions[0]->params, 1);
    ir_node *first = ir_with_int(b, IR_MUL, ir_region_param(loop, 0), run);
    for (uint32_t i = 0; i < run; i++) {
        ir_nodes staged = {0};
        vec_each (o, &t->nest.operands) {
            uint32_t in_chunk = o->runs_along_steps ? i % run_of(ir_scalar_bytes(o->type)) : 0;
            ir_node *index = buffer_index(t, o, slice, index_sum(b, first, ir_i32(b, i - in_chunk)), run,
                                          t->places[o->side], thread_along(t, o->side));
            vec_push(b->memory, &staged,
                     ir_load(b, o->type, buffers_of(t, o), index_sum(b, index, ir_i32(b, in_chunk)), NULL, 0));
        }
        ir_node *step = scaled_sum(b, slice, t->shape.depth, index_sum(b, first, ir_i32(b, i)));
        carried = copy_tile_step(r, &t->nest, index_sum(b, t->from, step), carried, staged, is_sure);
    }
    ir_yield(b, carried);
    return ir_close(b, loop);
}

static ir_nodes take_slice(const tiler *t, ir_nodes carried, ir_node *slice) {
    ir_builder *b = t->s->base.r.b;
    ir_node *depth = ir_i32(b, t->shape.depth), *first = ir_with_int(b, IR_MUL, slice, t->shape.depth);
    ir_node *is_sure = both(b, ir_binary(b, IR_LE, t->own.first_sure, first),
                            ir_binary(b, IR_LE, index_sum(b, first, depth), t->own.below_sure));
    ir_node *is_quick = both(b, has_cells(t), is_sure);
    ir_emit(b, &(ir_node){.op = IR_AWAIT_COPIES, .imm = t->shape.stages - 2});
    add_barrier(b);
    ir_node *choice = ir_open(b, IR_IF, IR_LIST(is_quick));
    ir_yield(b, take_steps(t, carried, slice, depth, true));
    ir_else(b, choice);
    ir_node *computes = ir_open(b, IR_IF, IR_LIST(has_cells(t)));
    ir_yield(b, take_steps(t, carried, slice, steps_in(t, slice), false));
    ir_else(b, computes);
    start_copying(t, index_sum(b, slice, ir_i32(b, t->shape.stages - 1)));
    ir_yield(b, carried);
    ir_yield(b, ir_close(b, computes));
    return ir_close(b, choice);
}

// The first trips only start copies.
ir_nodes run_copied_loop(const tiler *t, ir_nodes starts) {
    ir_builder *b = t->s->base.r.b;
    ir_node *count = blocks_covering(b, t->own.below, t->shape.depth);
    ir_node *slices =
        ir_open(b, IR_FOR, joined(b->memory, IR_LIST(ir_i32(b, 1 - (int64_t)t->shape.stages), count), starts));
    slices->imm = 1;
    ir_yield(b, take_slice(t, ir_list_from(slices->regions[0]->params, 1), ir_region_param(slices, 0)));
    return ir_close(b, slices);
}
