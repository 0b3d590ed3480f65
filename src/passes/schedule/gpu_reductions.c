// Reductions on a GPU. A grid that just fills the device strides over the iterations; each group folds its threads'
// results into one, and a second launch of one group folds those. The order is fixed, so floats repeat exactly.
//
//     parallel.reduces i { accumulate[add] r, 0, a[i] }
//
//     =>    launch_grid { own = 0; for some i { own += a[i] }; partial[group] = the sum of the group's own }
//           launch_grid, of one group { r[0] += the sum of partial[..] }
#include "passes/checks/ranks.h"
#include "passes/schedule/gpu.h"

enum { WANTED_GROUP_SIZE = 256, GROUPS_ON_A_UNIT = 8, LOADS_IN_FLIGHT = 4, RUN = 4, COSTLIEST_LIGHT_BODY = 30 };

// The result is in thread 0.
static ir_node *folded_in_simd(ir_builder *b, const accumulator *a, ir_node *value, ir_node *thread, uint32_t count) {
    for (uint32_t distance = count / 2; distance; distance /= 2) {
        ir_node *partner = ir_with_int(b, IR_XOR, ir_with_int(b, IR_AND, thread, WARP - 1), distance);
        value = combined(b, a, value, ir_make(b, IR_SIMD_READ, value->type, IR_LIST(value, partner)));
    }
    return value;
}

static ir_node *folded_in_group(scheduler *s, const accumulator *a, ir_node *value, ir_node *thread, uint32_t size) {
    ir_builder *b = s->base.r.b;
    ir_node *shared = ir_allocate(b, IR_SHARED, (uint64_t)size * ir_scalar_bytes(value->type));
    if (s->base.c->target->has_simd_read && size >= WARP && ir_scalar_bytes(value->type) >= 4) {
        value = folded_in_simd(b, a, value, thread, WARP);
        ir_node *leads = ir_with_int(b, IR_EQ, ir_with_int(b, IR_AND, thread, WARP - 1), 0);
        ir_store(b, shared, quotient(b, thread, ir_i32(b, WARP)), value, leads, 0);
        add_barrier(b);
        value = ir_load(b, value->type, shared, ir_with_int(b, IR_AND, thread, size / WARP - 1), NULL, 0);
        return folded_in_simd(b, a, value, thread, size / WARP);
    }
    for (uint32_t half = size / 2; half; half /= 2) {
        ir_store(b, shared, thread, value, ir_with_int(b, IR_ULT, ir_with_int(b, IR_SUB, thread, half), half), 0);
        add_barrier(b);
        ir_node *takes = ir_with_int(b, IR_LT, thread, half);
        value = combined(b, a, value, ir_load(b, value->type, shared, ir_with_int(b, IR_ADD, thread, half), takes, 0));
    }
    return value;
}

static bool is_light(const ir_region *body) {
    return region_cost(body) < COSTLIEST_LIGHT_BODY && !has_loop(body);
}

// A thread's iterations come in Java's order, so it may stop at its first failure.
static void copy_strided_iterations(scheduler *s, const ir_node *parallel, ir_node *first, ir_node *stride,
                                    ir_node *total) {
    ir_rewriter *r = &s->base.r;
    ir_builder *b = r->b;
    const ir_region *outside = b->region, *body = parallel->regions[0];
    ir_nodes counts = ir_mapped_list(r, parallel->args), indices = zeros_like(b, counts);
    ir_node *position = open_strided_loop(b, first, stride, total, is_light(body) ? LOADS_IN_FLIGHT : 1);
    for (uint32_t d = counts.count; d-- > 0;) {
        indices.at[d] = to_i32(b, d ? modulo(b, position, to_i64(b, counts.at[d])) : position);
        if (d) position = quotient(b, position, to_i64(b, counts.at[d]));
    }
    inline_with(r, body, indices);
    close_back_to(b, outside);
}

// Runs of adjacent iterations, whose loads will merge; the first threads then take what is left over.
static void copy_strided_runs(scheduler *s, const ir_node *parallel, ir_node *first, ir_node *stride, ir_node *total) {
    ir_rewriter *r = &s->base.r;
    ir_builder *b = r->b;
    const ir_region *outside = b->region;
    ir_node *runs = high_part(b, total, RUN), *run = open_strided_loop(b, first, stride, runs, LOADS_IN_FLIGHT);
    inline_with(r, parallel->regions[0], IR_LIST(scaled_sum(b, run, RUN, ir_region_param(open_jam(b, RUN), 0))));
    close_back_to(b, outside);
    ir_node *rest = open_strided_loop(b, first, stride, low_part(b, total, RUN), 1);
    inline_with(r, parallel->regions[0], IR_LIST(scaled_sum(b, runs, RUN, rest)));
    close_back_to(b, outside);
}

static bool takes_runs(const compilation *c, const ir_node *parallel) {
    const ir_region *body = parallel->regions[0];
    return c->options->optimises && parallel->args.count == 1 && !(parallel->flags & IR_SCALAR_ONLY) &&
           is_light(body) && !(region_traits(body) & (IR_OP_EFFECT | IR_OP_ALLOCATES));
}

static const void *analyse(const nest *of) {
    return region_contains(of->body, IR_ACCUMULATE) ? of->kernel : NULL;
}

static void propose_reduction(const void *found, const nest_sizes *sizes, ranking *all) {
    const compilation *c = &sizes->of->c;
    schedule steps = {0};
    add_step(&steps, FUSE_INDICES, 0);
    add_step_along(&steps, BIND_THREADS, 0, group_size_within(c->target, WANTED_GROUP_SIZE));
    add_step(&steps, SPLIT_REDUCTION, 0);
    if (takes_runs(c, found)) add_step(&steps, WIDEN_ACCESSES, RUN);
    propose(all, sizes, &steps, true);
}

static void lower(scheduler *s, const void *found, const schedule *steps) {
    ir_builder *b = s->base.r.b;
    const ir_node *parallel = found;
    uint32_t size[3] = {step_size(steps, BIND_THREADS, 0), 1, 1};
    ir_node *total = ir_i64(b, 1), *one = ir_i32(b, 1);
    ir_each_node (count, parallel->args)
        total = ir_binary(b, IR_MUL, total, to_i64(b, ir_with_int(b, IR_MAX, ir_mapped(&s->base.r, count), 0)));
    ir_node *parts = to_i32(b, ir_with_int(b, IR_MIN, blocks_covering(b, total, size[0]),
                                           (int64_t)s->base.c->target->compute_units * GROUPS_ON_A_UNIT));
    find_accumulators(s, parallel, parts);
    ir_type position = parallel->args.count == 1 ? IR_I32 : IR_I64;
    ir_node *stride = ir_cast(b, IR_CONVERT, position, ir_with_int(b, IR_MUL, parts, size[0]));
    total = ir_cast(b, IR_CONVERT, position, total);

    grid g = open_grid(s, IR_LIST(parts, one, one), size);
    ir_node *thread = g.local_ids.at[0];
    reset_accumulators(s, 1);
    ir_node *first = ir_cast(b, IR_CONVERT, position, scaled_sum(b, g.group_ids.at[0], size[0], thread));
    (has_step(steps, WIDEN_ACCESSES) ? copy_strided_runs : copy_strided_iterations)(s, parallel, first, stride, total);
    vec_each (a, &s->accumulators) {
        ir_node *own = ir_load(b, accessed_type(a->reduce), a->own, ir_i32(b, 0), NULL, 0);
        ir_node *of_group = folded_in_group(s, a, own, thread, size[0]);
        ir_store(b, a->partials, g.group_ids.at[0], of_group, ir_with_int(b, IR_EQ, thread, 0), 0);
    }
    close_grid(s, &g);

    ir_node *status = status_of(b->memory, parallel);
    g = open_grid(s, IR_LIST(one, one, one), size);
    thread = g.local_ids.at[0];
    // After a failure some partial results were never written, and the element may not exist.
    ir_node *is_sound =
        status ? ir_not(b, has_failed_before(b, ir_mapped(&s->base.r, status), ir_i64(b, INT64_MAX))) : NULL;
    vec_each (a, &s->accumulators) {
        ir_node *whole = folded_in_group(s, a, fold_partials(b, a, thread, size[0], parts), thread, size[0]);
        ir_node *leader = ir_open(b, IR_IF, IR_LIST(both(b, ir_with_int(b, IR_EQ, thread, 0), is_sound)));
        add_to_result(s, a, whole);
        ir_close(b, leader);
    }
    close_grid(s, &g);
}

const generator reductions_on_grid = {SPLIT_REDUCTION, analyse, propose_reduction, lower};
