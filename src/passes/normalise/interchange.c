// Brings every spelling of a nest to one form, parallel loops outside and sequential ones inside, once its guards are
// proven and the order of iterations can no longer be seen. Each step changes one level; collapsing runs in between.
#include "analysis/variation.h"
#include "passes/pass.h"

enum { SHORTEST_USEFUL_COUNT = 16, MOST_ROUNDS = 6 };

typedef struct {
    pass base;
    uint32_t kernels_open;
    bool has_changed;
    bool is_moving_a_loop; // those inside it wait for the next round
    ir_node *row, *column; // stand for flat / width and flat % width
    const ir_node *flat, *width;
} reorderer;

// A `reduce` counts as one, since its terms may come in any order.
static bool has_only_plain_accesses(const ir_region *region) {
    return !region_contains(region, IR_ATOMIC) && !region_contains(region, IR_COMPARE_SWAP) &&
           !(region_traits(region) & (IR_OP_EFFECT | IR_OP_GROUPED | IR_OP_ALLOCATES));
}

static bool has_independent_trips(const ir_function *function, const ir_node *loop) {
    const ir_region *body = loop->regions[0];
    const ir_node *below = ir_arg(loop, 1);
    bool is_short = below->op == IR_CONST && (int64_t)below->imm < SHORTEST_USEFUL_COUNT;
    if (loop->results.count || below->type != IR_I32 || is_short || !has_only_plain_accesses(body)) return false;
    variations along = variations_along(function->memory, body, body->params.at[0]);
    ir_nodes all = ir_all_nodes(function->memory, body);
    ir_each_node (store, all) {
        if (store->op != IR_STORE) continue;
        if (ir_is_inside(ir_arg(store, 0), body) || ir_arg(store, 0)->op == IR_PRIVATE ||
            !has_unit_stride(&along, ir_arg(store, 1)) || !is_computable(ir_arg(store, 1), body, body->params) ||
            !keeps_to_its_element(function, all, store))
            return false;
    }
    return true;
}

static void copy_as_parallel(ir_rewriter *r, const ir_node *loop) {
    ir_builder *b = r->b;
    ir_node *from = ir_mapped(r, ir_arg(loop, 0)), *below = ir_mapped(r, ir_arg(loop, 1));
    ir_node *parallel = ir_open(b, IR_PARALLEL, IR_LIST(trip_count(b, from, below)));
    inline_with(r, loop->regions[0], IR_LIST(index_sum(b, ir_region_param(parallel, 0), from)));
    ir_close(b, parallel);
}

// The `parallel` that ends a `for`, if each of its iterations owns the same elements on every trip.
static const ir_node *liftable_parallel(const ir_function *function, const ir_node *loop) {
    const ir_region *body = loop->regions[0];
    const ir_node *inner = body->nodes.count >= 2 ? body->nodes.at[body->nodes.count - 2] : NULL;
    if (loop->results.count || !inner || inner->op != IR_PARALLEL || !has_only_plain_accesses(body) ||
        region_contains(body, IR_REDUCE))
        return NULL;
    ir_each_node (count, inner->args)
        if (!is_computable(count, body, IR_NONE)) return NULL;
    ir_nodes all = ir_all_nodes(function->memory, body);
    ir_each_node (store, all) {
        if (store->op != IR_STORE) continue;
        if (store->region != inner->regions[0] || ir_mask(store) || ir_is_inside(ir_arg(store, 0), body) ||
            !is_computable(ir_arg(store, 1), body, inner->regions[0]->params) ||
            !keeps_to_its_element(function, all, store))
            return NULL;
    }
    return inner;
}

static void interchange(ir_rewriter *r, const ir_node *loop, const ir_node *inner) {
    ir_builder *b = r->b;
    ir_nodes counts = {0};
    ir_each_node (count, inner->args)
        vec_push(b->memory, &counts, recompute(r, count, loop->regions[0], IR_NONE, IR_NONE));
    ir_node *parallel = ir_open(b, IR_PARALLEL, counts), *trips = ir_open(b, IR_FOR, ir_mapped_list(r, loop->args));
    ir_map_list(r, loop->regions[0]->params, trips->regions[0]->params);
    ir_each_node (node, loop->regions[0]->nodes)
        if (node != inner && node->op != IR_YIELD) ir_copy_node(r, node);
    inline_with(r, inner->regions[0], parallel->regions[0]->params);
    ir_close(b, trips);
    ir_close(b, parallel);
}

static bool divides_index(const ir_node *node, const ir_region *body) {
    return (node->op == IR_UDIV || node->op == IR_UREM) && ir_arg(node, 0) == vec_last(&body->params) &&
           !ir_is_inside(ir_arg(node, 1), body);
}

// One index that the body splits by / and % becomes two, when the count is a whole number of long enough rows.
static bool split_flat_index(reorderer *o, ir_node *parallel) {
    ir_rewriter *r = &o->base.r;
    ir_builder *b = r->b;
    const ir_region *body = parallel->regions[0];
    ir_nodes all = ir_all_nodes(b->memory, body), counts = ir_mapped_list(r, parallel->args);
    o->width = NULL;
    ir_each_node (node, all)
        if (!o->width && divides_index(node, body)) o->width = ir_arg(node, 1);
    if (!o->width || counts.count == 3) return false;
    ir_node *width = ir_mapped(r, (ir_node *)o->width), *count = vec_last(&counts);
    ir_node *splits = both(b, ir_binary(b, IR_LE, ir_i32(b, SHORTEST_USEFUL_COUNT), width),
                           ir_with_int(b, IR_EQ, ir_binary(b, IR_REM, count, width), 0));
    if (ir_is_int(splits, 0)) return false;
    ir_node *branch = ir_open(b, IR_IF, IR_LIST(splits));
    vec_last(&counts) = ir_binary(b, IR_DIV, count, width);
    ir_node *split = ir_open(b, IR_PARALLEL, joined(b->memory, counts, IR_LIST(width)));
    ir_nodes indices = joined(b->memory, split->regions[0]->params, IR_NONE);
    o->flat = vec_last(&body->params);
    o->column = indices.at[--indices.count];
    o->row = vec_last(&indices);
    vec_last(&indices) = index_sum(
        b, ir_emit(b, &(ir_node){.op = IR_MUL, .type = IR_I32, .flags = IR_NO_WRAP, .args = IR_LIST(o->row, width)}),
        o->column);
    inline_with(r, body, indices);
    ir_close(b, split);
    o->flat = NULL;
    ir_else(b, branch);
    ir_copy_node(r, parallel);
    ir_close(b, branch);
    return true;
}

static bool split(ir_rewriter *r, ir_node *node) {
    reorderer *o = (reorderer *)r;
    if (o->flat && (node->op == IR_UDIV || node->op == IR_UREM) && ir_arg(node, 0) == o->flat &&
        ir_arg(node, 1) == o->width) {
        ir_map(r, node, node->op == IR_UDIV ? o->row : o->column);
        return true;
    }
    if (!is_kernel(node) || o->kernels_open) return false;
    o->kernels_open++;
    if (node->op != IR_PARALLEL || !split_flat_index(o, node)) ir_copy_node(r, node);
    o->kernels_open--;
    return true;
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
    if (node->op != IR_FOR || o->is_moving_a_loop) return false;
    const ir_node *inner = liftable_parallel(r->b->function, node);
    bool is_independent = o->kernels_open && has_independent_trips(r->b->function, node);
    o->is_moving_a_loop = true;
    if (is_independent)
        copy_as_parallel(r, node);
    else if (inner)
        interchange(r, node, inner);
    o->is_moving_a_loop = false;
    o->has_changed |= inner || is_independent;
    return inner || is_independent;
}

void reorder_nests(const compilation *c) {
    if (!c->options->optimises) return;
    for (int round = 0; round < MOST_ROUNDS; round++) {
        reorderer o = {.base = {.r.hook = reorder, .c = c}};
        ir_rewrite(c->function, &o.base.r);
        if (!o.has_changed) break;
        hoist_from_kernels(c);
        collapse_nests(c);
    }
    reorderer o = {.base = {.r.hook = split, .c = c}};
    if (region_contains(c->function->body, IR_UDIV) || region_contains(c->function->body, IR_UREM))
        ir_rewrite(c->function, &o.base.r);
}
