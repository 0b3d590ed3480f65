// Runs a host loop whose steps are small as one kernel, so that a step costs no launch, and no wait for a value.
//
//     for t {                           one group {
//         parallel (1) { ... }              for t {
//         parallel (i < n) { ... }  =>          if (thread == 0) { ... }; barrier
//     }                                         for i = thread, thread + size, ... < n { ... }; barrier
//                                           }
//                                       }
//
// Every thread of the group runs the host's code. On a CPU the kernel is one thread, whose inner parallel loops get the
// lanes. The host chooses by the work of a middle step. The loop must have no guards.
#include "analysis/variation.h"
#include "passes/pass.h"

// Work is counted in a thread's operations; one compute unit does LAUNCH_WORK of them in the time of a launch.
enum { NEAR_ACCESS = 4, FAR_ACCESS = 48, LAUNCH_WORK = 160 << 10, LAUNCHES_IN_WAIT = 6, MOST_STAGES = 1 << 20 };
enum { COSTLIEST_STEP = 2000, NARROW_GROUP = IR_SIMD_WIDTH, WIDE_GROUP = 512, MOST_SUMS = 4, SUM_BYTES = 8 };
enum { MOST_SHARED_BYTES = 40 << 10, ALIGNMENT = 64, MOST_SCRATCHES = 16, TRIPS_TOGETHER = 8, FEW_COLUMNS = 32 };

typedef struct {
    pass base;
    uint32_t *uses;
    const ir_node *steps; // the loop that is being copied into a kernel
    uint32_t threads;
    ir_node *thread;
    ir_node *partials;       // shared: a value for each thread
    ir_nodes sums, own_sums; // the present kernel's accumulates, and private memory for each
    bool is_in_kernel;
    bool has_read; // the host's code has loaded since the last barrier
} merger;

static ir_nodes distinct_sums(arena *memory, const ir_node *parallel) {
    ir_nodes sums = {0}, all = ir_all_nodes(memory, parallel->regions[0]);
    ir_each_node (node, all) {
        bool is_new = node->op == IR_ACCUMULATE;
        ir_each_node (sum, sums) is_new = is_new && !is_same_element(sum, node);
        if (is_new) vec_push(memory, &sums, node);
    }
    return sums;
}

static bool can_be_in_kernel(const merger *m, const ir_node *node, const ir_region *body) {
    const compilation *c = m->base.c;
    switch (node->op) {
    case IR_SCRATCH: return ir_arg(node, 0)->op == IR_CONST;
    case IR_ACCUMULATE: return c->target->runs_grids && !(node->flags & (IR_KEEPS_FIRST | IR_KEEPS_LAST));
    case IR_PARALLEL: return !is_time_tile(node) && distinct_sums(c->function->memory, node).count <= MOST_SUMS;
    case IR_LOAD:
        return kernel_around(node) || ir_is_whole_buffer(ir_arg(node, 0)) || !ir_is_inside(ir_arg(node, 0), body);
    case IR_STORE:
    case IR_PRIVATE:
    case IR_IF:
    case IR_FOR:
    case IR_YIELD: return true;
    default: return ir_has_trait(node, IR_OP_PURE) && node->op != IR_UNSOLVABLE && node->op != IR_ALIGNMENT;
    }
}

static bool can_be_one_kernel(const merger *m, const ir_node *loop) {
    const ir_region *body = loop->regions[0];
    if (!ir_contains(loop, IR_PARALLEL) || region_cost(body) > COSTLIEST_STEP) return false;
    ir_each_node (result, loop->results)
        if (m->uses[result->id] || result->type == IR_PTR) return false;
    ir_nodes all = ir_all_nodes(m->base.c->function->memory, body), indices = IR_LIST(body->params.at[0]);
    uint32_t scratches = 0;
    ir_each_node (node, all) {
        scratches += node->op == IR_SCRATCH;
        if (!can_be_in_kernel(m, node, body) || scratches > MOST_SCRATCHES) return false;
        if (!is_loop(node)) continue;
        // When tests force every optimisation, the kernels between a loop's inner loops should keep their schedules.
        if (m->base.c->options->schedule && !kernel_around(node) && node->op == IR_FOR) return false;
        ir_each_node (index, node->regions[0]->params) {
            if (!loop_below(index)) continue;
            if (!is_computable(loop_below(index), body, indices) ||
                (loop_from(index) && !is_computable(loop_from(index), body, indices)))
                return false;
        }
        ir_nodes params = node->regions[0]->params;
        if (node->op == IR_FOR) params.count = 1;
        indices = joined(m->base.c->function->memory, indices, params);
    }
    return true;
}

// The index along which the fewest accesses are scattered.
static uint32_t nearest_dimension(arena *memory, const ir_node *parallel) {
    const ir_region *body = parallel->regions[0];
    ir_nodes all = ir_all_nodes(memory, body);
    uint32_t best = 0, fewest = UINT32_MAX;
    for (uint32_t d = 0; body->params.count > 1 && d < body->params.count; d++) {
        variations along = variations_along(memory, body, body->params.at[d]);
        uint32_t scattered = 0;
        ir_each_node (node, all) scattered += is_access(node) && is_far_apart(variation_of(&along, ir_arg(node, 1)));
        if (scattered > fewest) continue;
        best = d;
        fewest = scattered;
    }
    return best;
}

// Totals for the whole loop, as the host's doubles, with each index at the middle of its range.
typedef struct {
    merger *m;
    const ir_region *body;
    ir_nodes indices, middles;
    ir_node *work, *launches; // that one kernel would take on, and would save
    ir_node *stages, *widest; // all the parallel loops that it would run, and the most iterations in one
    const variations *along;  // NULL on the host
} estimate;

static ir_node *trips_at_middle(estimate *e, ir_node *index) {
    ir_rewriter *r = &e->m->base.r;
    ir_builder *b = r->b;
    ir_node *below = recompute(r, loop_below(index), e->body, e->indices, e->middles);
    ir_node *from = loop_from(index) ? recompute(r, loop_from(index), e->body, e->indices, e->middles) : ir_i32(b, 0);
    vec_push(b->memory, &e->indices, index);
    vec_push(b->memory, &e->middles,
             ir_binary(b, IR_ADD, ir_with_int(b, IR_SHR, from, 1), ir_with_int(b, IR_SHR, below, 1)));
    ir_node *length = ir_binary(b, IR_SUB, ir_cast(b, IR_CONVERT, IR_F64, below), ir_cast(b, IR_CONVERT, IR_F64, from));
    return ir_with_int(b, IR_MAX, length, 1);
}

static void estimate_region(estimate *e, const ir_region *region, ir_node *times);

static ir_node *is_small(ir_builder *b, const estimate *e) {
    return ir_binary(b, IR_LE, e->work, ir_with_int(b, IR_MUL, e->launches, LAUNCH_WORK));
}

static void estimate_loop(estimate *e, const ir_node *loop, ir_node *times);

// An inner host loop that is small would be one launch anyway.
static void estimate_inner_steps(estimate *e, const ir_node *loop, ir_node *times) {
    ir_builder *b = e->m->base.r.b;
    ir_node *work = e->work, *launches = e->launches, *zero = ir_float(b, IR_F64, 0);
    e->work = e->launches = zero;
    estimate_loop(e, loop, times);
    ir_node *is_merged = is_small(b, e);
    e->work = ir_binary(b, IR_ADD, ir_select(b, is_merged, zero, e->work), work);
    e->launches = ir_binary(b, IR_ADD, ir_select(b, is_merged, times, e->launches), launches);
}

static bool writes_down_columns(const ir_node *parallel, const variations *along) {
    const ir_region *body = parallel->regions[0];
    ir_nodes all = along->memory && body->params.count == 1 ? ir_all_nodes(along->memory, body) : IR_NONE;
    ir_each_node (node, all)
        if (node->op == IR_STORE && loop_depth(node, body) && has_unit_stride(along, ir_arg(node, 1))) return true;
    return false;
}

static void estimate_loop(estimate *e, const ir_node *loop, ir_node *times) {
    ir_builder *b = e->m->base.r.b;
    const ir_region *body = loop->regions[0];
    ir_node *trips = ir_float(b, IR_F64, 1);
    ir_each_node (index, body->params)
        if (loop_below(index)) trips = ir_binary(b, IR_MUL, trips_at_middle(e, index), trips);
    if (loop->op == IR_FOR || e->along) {
        estimate_region(e, body, ir_binary(b, IR_MUL, times, trips));
        return;
    }
    variations along = variations_along(b->memory, body, body->params.at[nearest_dimension(b->memory, loop)]);
    if (is_serial_code(loop)) along = (variations){0};
    e->launches = ir_binary(b, IR_ADD, e->launches, times);
    e->stages = ir_binary(b, IR_ADD, e->stages, times);
    e->widest = ir_binary(b, IR_MAX, e->widest, trips);
    if (e->m->base.c->target->runs_grids) {
        // A few threads take nearly as long as a whole warp.
        trips = ir_with_int(b, IR_MAX, trips, IR_SIMD_WIDTH / 2);
    } else if (writes_down_columns(loop, &along)) {
        // A few columns share their cache lines, so other cores would be of no help.
        trips = ir_select(b, ir_with_int(b, IR_LE, trips, FEW_COLUMNS), ir_float(b, IR_F64, 0), trips);
    }
    e->along = &along;
    estimate_region(e, body, ir_binary(b, IR_MUL, times, trips));
    e->along = NULL;
}

static void estimate_region(estimate *e, const ir_region *region, ir_node *times) {
    ir_builder *b = e->m->base.r.b;
    int64_t work = 0, waits = 0;
    ir_each_node (node, region->nodes) {
        if (is_loop(node)) (node->op == IR_FOR && !e->along ? estimate_inner_steps : estimate_loop)(e, node, times);
        for (int i = 0; i < 2 && node->op == IR_IF; i++) estimate_region(e, node->regions[i], times);
        if (!is_access(node))
            work += node_cost(node);
        else if (!e->along)
            waits = e->m->base.c->target->runs_grids;
        else
            work +=
                e->along->memory && is_far_apart(variation_of(e->along, ir_arg(node, 1))) ? FAR_ACCESS : NEAR_ACCESS;
    }
    if (e->along) e->work = ir_binary(b, IR_ADD, e->work, ir_with_int(b, IR_MUL, times, work));
    if (waits) e->launches = ir_binary(b, IR_ADD, e->launches, ir_with_int(b, IR_MUL, times, LAUNCHES_IN_WAIT));
}

static void wait_for_group(merger *m) {
    ir_make(m->base.r.b, IR_BARRIER, IR_VOID, IR_NONE);
    m->has_read = false;
}

static void add_to_own_sum(merger *m, const ir_node *accumulate) {
    ir_builder *b = m->base.r.b;
    uint32_t at = 0;
    while (!is_same_element(m->sums.at[at], accumulate)) at++;
    ir_node *own = m->own_sums.at[at], *term = ir_mapped(&m->base.r, ir_arg(accumulate, 2));
    ir_node *sum = accumulated(b, accumulate, ir_load(b, term->type, own, ir_i32(b, 0), NULL, 0), term);
    ir_store(b, own, ir_i32(b, 0), sum, NULL, 0);
}

// If no iteration reached the element, it may be out of bounds. The total is then the identity, and is not stored.
static void combine_sums(merger *m, const ir_node *accumulate, ir_node *own) {
    ir_rewriter *r = &m->base.r;
    ir_builder *b = r->b;
    ir_type type = accessed_type(accumulate);
    ir_node *total = ir_load(b, type, own, ir_i32(b, 0), NULL, 0),
            *identity = identity_of(b, (ir_op)accumulate->imm, type);
    for (uint32_t half = m->threads / 2; half; half /= 2) {
        ir_store(b, m->partials, m->thread, total,
                 ir_with_int(b, IR_ULT, ir_with_int(b, IR_SUB, m->thread, half), half), 0);
        wait_for_group(m);
        ir_node *takes = ir_with_int(b, IR_LT, m->thread, half);
        ir_node *other = ir_load(b, type, m->partials, ir_with_int(b, IR_ADD, m->thread, half), takes, 0);
        total = accumulated(b, accumulate, total, other);
    }
    ir_node *matters =
        ir_open(b, IR_IF, IR_LIST(both(b, ir_with_int(b, IR_EQ, m->thread, 0), bits_differ(b, total, identity))));
    ir_node *pointer = ir_mapped(r, ir_arg(accumulate, 0)), *index = ir_mapped(r, ir_arg(accumulate, 1));
    ir_store(b, pointer, index, accumulated(b, accumulate, ir_load(b, type, pointer, index, NULL, 0), total), NULL, 0);
    ir_close(b, matters);
    wait_for_group(m);
}

static void share_iterations(merger *m, const ir_node *parallel) {
    ir_rewriter *r = &m->base.r;
    ir_builder *b = r->b;
    ir_nodes counts = nest_counts(r, parallel), indices = ir_mapped_list(r, nest_froms(b, parallel));
    uint32_t nearest = nearest_dimension(b->memory, parallel), left = counts.count;
    ir_node *total =
        counts.count == 1 ? ir_with_int(b, IR_MAX, counts.at[0], 0) : to_i32(b, iteration_count(b, counts));
    ir_node *rounds = ir_open(b, IR_FOR, IR_LIST(ir_i32(b, 0), blocks_covering(b, total, m->threads)));
    ir_node *number = scaled_sum(b, ir_region_param(rounds, 0), m->threads, m->thread);
    ir_node *exists = ir_open(b, IR_IF, IR_LIST(ir_binary(b, IR_LT, number, total)));
    rounds->imm = 1;
    for (uint32_t d = nearest; left--; d = (d + counts.count - 1) % counts.count) {
        indices.at[d] = index_sum(b, left ? modulo(b, number, counts.at[d]) : number, indices.at[d]);
        if (left) number = quotient(b, number, counts.at[d]);
    }
    inline_with(r, parallel->regions[0], indices);
    ir_close(b, exists);
    ir_close(b, rounds);
}

static void copy_for_group(merger *m, const ir_node *parallel) {
    ir_builder *b = m->base.r.b;
    m->sums = distinct_sums(b->memory, parallel);
    m->own_sums = IR_NONE;
    ir_each_node (sum, m->sums) {
        vec_push(b->memory, &m->own_sums, ir_allocate(b, IR_PRIVATE, SUM_BYTES));
        ir_store(b, vec_last(&m->own_sums), ir_i32(b, 0), identity_of(b, (ir_op)sum->imm, accessed_type(sum)), NULL, 0);
    }
    m->is_in_kernel = true;
    if (is_serial_code(parallel)) {
        ir_node *is_first = ir_open(b, IR_IF, IR_LIST(ir_with_int(b, IR_EQ, m->thread, 0)));
        inline_with(&m->base.r, parallel->regions[0], IR_LIST(ir_i32(b, 0)));
        ir_close(b, is_first);
    } else {
        share_iterations(m, parallel);
    }
    m->is_in_kernel = false;
    for (uint32_t i = 0; i < m->sums.count; i++) combine_sums(m, m->sums.at[i], m->own_sums.at[i]);
    if (!m->sums.count) wait_for_group(m);
}

// No other thread hides a load's delay here, so a loop that only reads makes several trips at a time.
static bool copy_in_iteration(merger *m, ir_node *node) {
    ir_rewriter *r = &m->base.r;
    if (node->op == IR_ACCUMULATE) {
        add_to_own_sum(m, node);
        return true;
    }
    if (node->op != IR_FOR || node->imm || constant_trips(node) || has_loop(node->regions[0]) ||
        (ir_traits_within(node) & IR_OP_WRITES) || region_cost(node->regions[0]) > 16)
        return false;
    open_with_more(r, node, IR_NONE);
    r->b->region->owner->imm = is_serial_code(kernel_around(node)) ? 2 * TRIPS_TOGETHER : TRIPS_TOGETHER;
    ir_yield(r->b, ir_inline_region(r, node->regions[0]));
    close_with_more(r, node);
    return true;
}

static bool copy_in_kernel(merger *m, ir_node *node) {
    ir_rewriter *r = &m->base.r;
    if (!m->thread) {
        if (!is_serial_code(node)) return node->op == IR_SCRATCH;
        inline_with(r, node->regions[0], IR_LIST(ir_i32(r->b, 0)));
        return true;
    }
    if (m->is_in_kernel) return copy_in_iteration(m, node);
    // No thread may overwrite what another has yet to read.
    if (m->has_read && node->regions[0]) wait_for_group(m);
    if (node->op == IR_PARALLEL)
        copy_for_group(m, node);
    else if (node->op != IR_SCRATCH)
        ir_copy_node(r, node);
    m->has_read |= node->op == IR_LOAD;
    if (m->has_read && node == node->region->nodes.at[node->region->nodes.count - 2]) wait_for_group(m);
    return true;
}

// `threads` is 0 on a CPU.
static void launch_once(merger *m, ir_node *loop, uint32_t threads) {
    ir_rewriter *r = &m->base.r;
    ir_builder *b = r->b;
    ir_nodes all = ir_all_nodes(b->memory, loop->regions[0]), shared = {0};
    uint64_t taken = ((uint64_t)threads * SUM_BYTES) + ALIGNMENT;
    ir_each_node (node, all) {
        if (node->op != IR_SCRATCH) continue;
        taken += ir_arg(node, 0)->imm + ALIGNMENT;
        if (threads && taken <= MOST_SHARED_BYTES && taken <= m->base.c->target->shared_bytes)
            vec_push(b->memory, &shared, node);
        else
            ir_copy_node(r, node);
    }
    ir_node *one = ir_i32(b, 1);
    ir_node *kernel = threads ? ir_open(b, IR_GROUPS, IR_LIST(one, one, one, ir_i32(b, threads), one, one))
                              : open_nest(b, IR_NONE, IR_LIST(one), IR_SCALAR_ONLY);
    m->threads = threads;
    m->thread = threads ? ir_region_param(kernel, 3) : NULL;
    ir_each_node (node, shared) ir_map(r, node, ir_allocate(b, IR_SHARED, ir_arg(node, 0)->imm));
    if (ir_contains(loop, IR_ACCUMULATE)) m->partials = ir_allocate(b, IR_SHARED, (uint64_t)threads * SUM_BYTES);
    m->steps = loop;
    ir_copy_node(r, loop);
    m->steps = NULL;
    ir_close(b, kernel);
}

static uint32_t threads_within(const ir_target *target, uint32_t wanted) {
    const uint32_t limits[] = {target->max_group_size, target->max_group_sides[0], target->shared_bytes / SUM_BYTES};
    for (size_t i = 0; i < COUNT_OF(limits); i++)
        if (wanted > limits[i]) wanted = limits[i];
    return power_of_two_within(wanted);
}

static bool merge(ir_rewriter *r, ir_node *node) {
    merger *m = (merger *)r;
    ir_builder *b = r->b;
    const compilation *c = m->base.c;
    if (m->steps) return copy_in_kernel(m, node);
    if (is_kernel(node)) {
        ir_copy_verbatim(r, node);
        return true;
    }
    if (node->op != IR_FOR || !can_be_one_kernel(m, node)) return false;
    ir_node *zero = ir_float(b, IR_F64, 0);
    estimate e = {m, node->regions[0], .work = zero, .launches = zero, .stages = zero, .widest = zero};
    estimate_loop(&e, node, ir_float(b, IR_F64, 1));
    ir_node *pays = both(b, is_small(b, &e), ir_with_int(b, IR_LE, e.stages, MOST_STAGES));
    pays = if_it_pays(c, b, pays);
    if (ir_is_int(pays, 0)) return false;
    ir_add_remark(b->function, node->site, false, "when its steps are small, runs them all in one kernel");
    ir_node *small = ir_open(b, IR_IF, IR_LIST(pays));
    if (c->target->runs_grids) {
        ir_node *narrow = ir_open(b, IR_IF, IR_LIST(ir_with_int(b, IR_LE, e.widest, NARROW_GROUP)));
        launch_once(m, node, threads_within(c->target, NARROW_GROUP));
        ir_else(b, narrow);
        launch_once(m, node, threads_within(c->target, WIDE_GROUP));
        ir_close(b, narrow);
    } else {
        launch_once(m, node, 0);
    }
    ir_else(b, small);
    if (!ir_is_int(pays, 1)) ir_copy_node(r, node);
    ir_close(b, small);
    return true;
}

void merge_small_steps(const compilation *c) {
    if (!c->options->optimises || !region_contains(c->function->body, IR_FOR)) return;
    merger m = {.base = {.r.hook = merge, .c = c}, .uses = count_uses(c->function)};
    ir_rewrite(c->function, &m.base.r);
}
