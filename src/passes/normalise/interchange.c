// Brings the ways of writing a nest to one form, with parallel loops outside and sequential ones inside, so that the
// schedules need know only that. An inner `for` that writes along a row, in independent trips, becomes parallel, and
// then changes places with the `for` around it.
//
//     parallel (i) { for k { for j { c[i][j] += ... } } }    =>    parallel (i, j) { for k { c[i][j] += ... } }
//
// Loops move only once their guards are proven, since until then an exception could show the order of the iterations.
// Where a step depends on the launch's values, the host tests them, and keeps the old form for when the test fails.
// A `for` with other work beside such a loop is first split in two.
// Each round moves one level, and nests are collapsed between the rounds.
#include "analysis/conflicts.h"
#include "analysis/sums.h"
#include "analysis/variation.h"
#include "ir/slices.h"
#include "passes/pass.h"

enum { SHORTEST_USEFUL_COUNT = 16, MOST_ROUNDS = 10 };

typedef struct {
    pass base;
    dependence_analysis *analysis;
    uint32_t *uses;
    uint32_t kernels_open;
    ir_table is_tested; // a loop whose trips the host has shown to be independent
    bool has_changed;
    bool is_moving_a_loop; // those inside it wait for the next round
} reorderer;

// Accumulates count as plain, since their terms may come in any order. So do atomics whose results go unused, in an
// array that the region touches in no other way.
static bool has_only_plain_accesses(const reorderer *o, const ir_region *region) {
    const ir_function *function = o->base.c->function;
    if (region_traits(region) & (IR_OP_EFFECT | IR_OP_GROUPED | IR_OP_ALLOCATES)) return false;
    ir_nodes all = ir_all_nodes(function->memory, region);
    ir_each_node (node, all) {
        if (node->op == IR_COMPARE_SWAP || (node->op == IR_ATOMIC && o->uses[node->id])) return false;
        ir_each_node (other, node->op == IR_ATOMIC ? all : IR_NONE) {
            if (is_access(other) && may_alias(function, ir_arg(other, 0), ir_arg(node, 0)) &&
                (other->op != IR_ATOMIC || other->imm != node->imm || other->type != node->type))
                return false;
        }
    }
    return true;
}

static const ir_node *last_node(const ir_region *region) {
    return region->nodes.count >= 2 ? region->nodes.at[region->nodes.count - 2] : NULL;
}

// Whether the loop around comes back to the store's elements on each of its trips.
static bool is_revisited(arena *memory, const ir_node *store, const ir_node *loop) {
    const ir_node *around = loop->region->owner;
    const ir_region *place = store->region;
    if (around->op != IR_FOR || around->results.count || store->op != IR_STORE ||
        (place->owner != loop && place->owner->op != IR_PARALLEL))
        return false;
    ir_nodes indices = joined(memory, loop->regions[0]->params, place->params);
    return is_computable(ir_arg(store, 1), around->regions[0], indices);
}

// Whether making this loop parallel would join an inner `parallel` to the kernel's own nest. A GPU would otherwise run
// the inner one on a single thread. A CPU gains if the two may be the sides of a product, for segments.c.
static bool joins_nests(const reorderer *o, const ir_node *loop) {
    const ir_node *inner = last_node(loop->regions[0]);
    if (!inner || inner->op != IR_PARALLEL) return false;
    bool has_loaded_end = !is_computable(ir_arg(loop, 1), loop->region, loop->region->params);
    if (!o->base.c->target->runs_grids && !(has_loaded_end && has_loop(inner->regions[0]))) return false;
    for (; inner->op == IR_FOR || inner->region->owner == loop; inner = inner->region->owner)
        ir_each_node (node, inner->region->nodes)
            if (node != inner && node->op != IR_LOAD && !ir_has_trait(node, IR_OP_PURE | IR_OP_ENDS)) return false;
    return inner->op == IR_PARALLEL;
}

// Whether a parallel loop would pay: it writes along a row, or can then move out of the loop around it.
static bool should_be_parallel(reorderer *o, const ir_node *loop) {
    const ir_region *body = loop->regions[0];
    const ir_node *below = ir_arg(loop, 1);
    arena *memory = o->base.r.b->memory;
    bool is_short = below->op == IR_CONST && (int64_t)below->imm < SHORTEST_USEFUL_COUNT;
    bool joins = joins_nests(o, loop);
    if (loop->results.count || below->type != IR_I32 || (is_short && !joins) || !has_only_plain_accesses(o, body))
        return false;
    bool may_move = !is_time_tile(kernel_around(loop)); // a tile's loops are in order, and hard to analyse
    variations along = variations_along(memory, body, body->params.at[0]);
    ir_nodes all = ir_all_nodes(memory, body);
    ir_each_node (store, all) {
        if (store->op != IR_STORE && store->op != IR_ATOMIC) continue;
        bool is_in_row =
            has_unit_stride(&along, ir_arg(store, 1)) && is_computable(ir_arg(store, 1), body, body->params);
        if (ir_is_inside(ir_arg(store, 0), body) || ir_arg(store, 0)->op == IR_PRIVATE ||
            (!is_in_row && !joins && !(may_move && is_revisited(memory, store, loop))))
            return false;
    }
    return true;
}

// Whether it pays to have `inner` outside the loop: its iterations keep to their elements from trip to trip.
static bool keeps_its_elements(arena *memory, const ir_node *loop, const ir_node *inner) {
    const ir_region *body = loop->regions[0];
    ir_each_node (bound, inner->args)
        if (!is_computable(bound, body, IR_NONE)) return false;
    ir_nodes all = ir_all_nodes(memory, inner->regions[0]);
    ir_each_node (store, all)
        if (store->op == IR_STORE && !is_computable(ir_arg(store, 1), body, inner->regions[0]->params)) return false;
    return true;
}

// Whether each iteration of `inner` would run a loop that now runs once before it, and that precompute.c will not take
// out again. A GPU has idle threads for that.
static bool would_repeat_loop(const reorderer *o, const ir_node *loop, const ir_node *inner) {
    const compilation *c = o->base.c;
    if (c->target->runs_grids || !o->kernels_open) return false;
    ir_each_node (node, loop->regions[0]->nodes) {
        if (node == inner || !is_loop(node)) continue;
        kernel_sums sums = find_sums(c->function, kernel_around(loop));
        bool is_taken_out = false;
        vec_each (one, &sums.all) is_taken_out |= one->loop == node && one->is_movable;
        if (!is_taken_out) return true;
    }
    return false;
}

// The `parallel` that ends a `for`, or a branch at its end, if it makes all the stores and pays to have outside.
static const ir_node *liftable_parallel(const reorderer *o, const ir_node *loop) {
    const ir_region *body = loop->regions[0];
    const ir_node *inner = last_node(body);
    // A CPU gains more from skipping the whole row, as for a zero in a sparse matrix.
    if (inner && inner->op == IR_IF && o->base.c->target->runs_grids && !last_node(inner->regions[1]))
        inner = last_node(inner->regions[0]);
    if (loop->results.count || !inner || inner->op != IR_PARALLEL || !has_only_plain_accesses(o, body) ||
        (region_traits(body) & IR_OP_COMBINES))
        return NULL;
    ir_nodes all = ir_all_nodes(o->base.r.b->memory, body);
    ir_each_node (store, all)
        if (store->op == IR_STORE && !ir_is_inside(store, inner->regions[0])) return NULL;
    return keeps_its_elements(o->base.r.b->memory, loop, inner) && !would_repeat_loop(o, loop, inner) ? inner : NULL;
}

// No two iterations of `inner` may meet, on any trips; nor may one write what the code before it reads.
static ir_node *interchange_condition(reorderer *o, const ir_node *loop, const ir_node *inner) {
    ir_rewriter *r = &o->base.r;
    const ir_region *body = inner->regions[0], *host = o->kernels_open ? NULL : loop->regions[0];
    ir_nodes accesses = shared_accesses(r->b->memory, loop->regions[0]);
    ir_node *holds = ir_bool(r->b, true);
    dependence_analysis_renew(o->analysis);
    ir_each_node (x, accesses) {
        ir_each_node (y, accesses) {
            if (!holds || (x->op == IR_LOAD && y->op == IR_LOAD)) continue;
            dependence_query query = {access_of(x), access_of(y), .common = loop->region};
            if (!ir_is_inside(x, body) || !ir_is_inside(y, body)) {
                holds = and_independent(o->analysis, holds, &query, r, NULL);
                continue;
            }
            ir_each_node (index, body->params) {
                query.ascending = (index_pair){index, index};
                query.equal_indices = (ir_nodes){.at = body->params.at, .count = (uint32_t)index->imm};
                holds = and_independent(o->analysis, holds, &query, r, is_same_element(x, y) ? host : NULL);
            }
        }
    }
    return holds;
}

static void copy_before_last(ir_rewriter *r, const ir_region *region) {
    ir_each_node (node, region->nodes)
        if (node != last_node(region) && node->op != IR_YIELD) ir_copy_node(r, node);
}

static void interchange(ir_rewriter *r, const ir_node *loop, const ir_node *inner) {
    ir_builder *b = r->b;
    ir_nodes bounds = {0};
    ir_each_node (bound, inner->args)
        vec_push(b->memory, &bounds, recompute(r, bound, loop->regions[0], IR_NONE, IR_NONE));
    ir_node *parallel = ir_open_like(b, inner, bounds), *trips = ir_open(b, IR_FOR, ir_mapped_list(r, loop->args));
    ir_map_list(r, loop->regions[0]->params, trips->regions[0]->params);
    copy_before_last(r, loop->regions[0]);
    const ir_node *branch = inner->region->owner == loop ? NULL : inner->region->owner;
    if (branch) ir_open(b, IR_IF, ir_mapped_list(r, branch->args));
    if (branch) copy_before_last(r, inner->region);
    inline_with(r, inner->regions[0], parallel->regions[0]->params);
    if (branch) ir_close(b, b->region->owner);
    ir_close(b, trips);
    ir_close(b, parallel);
}

static bool lift_parallel(reorderer *o, ir_node *loop) {
    ir_rewriter *r = &o->base.r;
    const ir_node *inner = liftable_parallel(o, loop);
    ir_node *holds = inner ? interchange_condition(o, loop, inner) : NULL;
    if (!holds) return false;
    ir_node *fails = ir_is_int(holds, 1) ? NULL : open_unlikely(r->b, ir_not(r->b, holds));
    if (fails) {
        ir_copy_verbatim(r, loop);
        ir_else(r->b, fails);
    }
    interchange(r, loop, inner);
    if (fails) ir_close(r->b, fails);
    return true;
}

// Whether `inner` could have a copy of the loop to itself. It may need only cheap values of the loop, and no carried
// one. An array that it shares with the loop's other work must be only read.
static bool stands_alone(const reorderer *o, const ir_node *loop, const ir_node *inner) {
    const ir_function *function = o->base.c->function;
    const ir_region *body = loop->regions[0];
    ir_nodes own = slice_of(function->memory, body, IR_LIST((ir_node *)inner));
    ir_each_node (node, own) {
        if (node != inner && node->op != IR_LOAD &&
            (!ir_has_trait(node, IR_OP_PURE) || ir_has_trait(node, IR_OP_APPROXIMATES)))
            return false;
        ir_nodes inputs = inputs_of(function->memory, node);
        ir_each_node (carried, ir_list_from(body->params, 1))
            if (ir_list_has(inputs, carried)) return false;
    }
    own = joined(function->memory, own, ir_all_nodes(function->memory, inner->regions[0]));
    ir_nodes all = ir_all_nodes(function->memory, body);
    bool has_other_work = loop->results.count;
    ir_each_node (other, all) {
        if (!is_access(other) || ir_is_inside(other, inner->regions[0])) continue;
        has_other_work |= other->op != IR_LOAD;
        ir_each_node (node, own)
            if (is_access(node) && (node->op != IR_LOAD || other->op != IR_LOAD) &&
                may_alias(function, ir_arg(node, 0), ir_arg(other, 0)))
                return false;
    }
    return has_other_work;
}

// Gives an inner `parallel` a loop of its own, which the next round can move it out of.
static bool split_off_parallel(reorderer *o, ir_node *loop) {
    ir_rewriter *r = &o->base.r;
    const ir_region *body = loop->regions[0];
    if (!o->kernels_open || is_time_tile(kernel_around(loop)) || (region_traits(body) & IR_OP_COMBINES) ||
        !has_only_plain_accesses(o, body))
        return false;
    ir_each_node (inner, body->nodes) {
        if (inner->op != IR_PARALLEL || !keeps_its_elements(r->b->memory, loop, inner) || !stands_alone(o, loop, inner))
            continue;
        open_with_more(r, loop, IR_NONE);
        ir_each_node (node, body->nodes)
            if (node != inner) ir_copy_node(r, node);
        close_with_more(r, loop);
        ir_node *own = ir_open(r->b, IR_FOR, ir_mapped_list(r, IR_LIST(ir_arg(loop, 0), ir_arg(loop, 1))));
        slicer copy = slicer_of(r, body);
        ir_map(&copy.r, body->params.at[0], ir_region_param(own, 0));
        sliced(&copy, inner);
        ir_close(r->b, own);
        return true;
    }
    return false;
}

static bool reorder(ir_rewriter *r, ir_node *node) {
    reorderer *o = (reorderer *)r;
    if (node->op == IR_GROUPS || (node->op == IR_PARALLEL && ir_contains(node, IR_GUARD))) {
        ir_copy_verbatim(r, node);
        return true;
    }
    if (node->op == IR_PARALLEL) {
        o->kernels_open++;
        ir_copy_node(r, node);
        o->kernels_open--;
        return true;
    }
    if (node->op != IR_FOR || o->is_moving_a_loop || was_turned_down(node)) return false;
    o->is_moving_a_loop = true;
    bool is_independent =
        o->kernels_open && should_be_parallel(o, node) && has_independent_trips(o->analysis, ir_region_param(node, 0));
    if (is_independent) copy_for_as_parallel(r, node, 0);
    bool has_moved = is_independent || lift_parallel(o, node) || split_off_parallel(o, node);
    o->is_moving_a_loop = false;
    o->has_changed |= has_moved;
    return has_moved;
}

void reorder_nests(const compilation *c) {
    if (!c->options->optimises) return;
    for (int round = 0; round < MOST_ROUNDS; round++) {
        reorderer o = {.base = {.r.hook = reorder, .c = c}, .uses = count_uses(c->function)};
        o.analysis = dependence_analysis_create(c->function, NULL);
        ir_rewrite(c->function, &o.base.r);
        if (!o.has_changed) break;
        hoist_from_kernels(c);
        collapse_nests(c);
    }
}

// The host's test for the kernel's loops whose trips are independent only at some sizes; NULL if it has none.
static ir_node *test_loops(reorderer *o, const ir_node *kernel) {
    ir_rewriter *r = &o->base.r;
    const ir_region *body = kernel->regions[0];
    ir_nodes all = ir_all_nodes(r->b->memory, body);
    ir_node *holds = NULL;
    ir_each_node (loop, all) {
        if (loop->op != IR_FOR || loop_depth(loop, body) || has_loop(loop->regions[0]) || !should_be_parallel(o, loop))
            continue;
        ir_node *own = independence_of_trips(o->analysis, ir_region_param(loop, 0), r, body);
        if (!own || own->op == IR_CONST) continue;
        ir_table_set(r->b->memory, &o->is_tested, loop, loop);
        holds = both(r->b, holds, own);
    }
    return holds;
}

static bool free_if_tested(ir_rewriter *r, ir_node *node) {
    reorderer *o = (reorderer *)r;
    if (ir_table_get(&o->is_tested, node)) {
        copy_for_as_parallel(r, node, 0);
        return true;
    }
    if (!is_kernel(node) || kernel_around(node)) return false;
    bool is_plain = node->op == IR_PARALLEL && !node->flags && !is_serial_code(node) && !ir_contains(node, IR_GUARD);
    ir_node *holds = is_plain ? test_loops(o, node) : NULL;
    ir_node *choice = holds ? ir_open(r->b, IR_IF, IR_LIST(holds)) : NULL;
    ir_copy_node(r, node);
    if (choice) close_or_copy(r, choice, node);
    return true;
}

// This comes late, since its variants would hinder the passes that reorder a host loop's steps.
void free_tested_loops(const compilation *c) {
    if (!c->options->optimises || !region_contains(c->function->body, IR_FOR)) return;
    reorderer o = {.base = {.r.hook = free_if_tested, .c = c}, .uses = count_uses(c->function)};
    o.analysis = dependence_analysis_create(c->function, NULL);
    ir_rewrite(c->function, &o.base.r);
    if (o.is_tested.capacity) collapse_nests(c);
}
