// Splits a loop for gpu_rows.c, and copies each of the two parts. The chain depends on earlier trips, so it must run in
// order; any thread may do the free part of any trip.
//
//     for j { s += exp(x[i * n + j]) }    =>    free part: t = exp(x[i * n + j])
//                                               chain:     s += t
#include "passes/schedule/row_loops.h"

#include "analysis/conflicts.h"

enum { COSTLIEST_CHAIN = 24, COSTLIEST_TRIP = 300, SHORTEST_CONSTANT_LOOP = 32 };

static bool has_independent_stores(const ir_function *function, const ir_region *body, const variations *by_trip,
                                   ir_nodes all) {
    ir_each_node (store, all) {
        if (store->op != IR_STORE) continue;
        variation_kind place = variation_of(by_trip, ir_arg(store, 1)).kind;
        if ((place != STRIDED && place != LINEAR) || loop_depth(store, body)) return false;
    }
    return has_independent_trips(dependence_analysis_create(function, NULL), body->params.at[0]);
}

static bool is_in_chain(const row_loop *split, const ir_node *value) {
    if (value->op == IR_ARG) return value->region == split->loop->regions[0] && value->imm > 0;
    return ir_list_has(split->chain, value->op == IR_RESULT ? value->owner : value);
}

// Once the chain has touched memory that the loop writes, later accesses there must wait for it.
static bool joins_chain(const ir_function *function, const row_loop *split, const ir_node *node, bool has_touched) {
    ir_nodes inputs = inputs_of(function->memory, node);
    ir_each_node (input, inputs)
        if (is_in_chain(split, input)) return true;
    return has_touched && (ir_traits_within(node) & (IR_OP_READS | IR_OP_WRITES)) && !(node->flags & IR_READ_ONLY);
}

static bool is_recomputed(const row_loop *split, const ir_node *value) {
    const ir_region *body = split->loop->regions[0];
    bool is_cheap = !ir_is_float(value->type) || !ir_is_inside(value, body);
    return is_cheap && is_computable(value, body, IR_LIST(body->params.at[0]));
}

static bool is_common(const nest_axes *axes, const variations along[3], const ir_node *value) {
    for (uint32_t d = 0; d < axes->body->params.count; d++)
        if (!is_uniform(&along[d], value)) return false;
    return true;
}

static void find_handed_values(arena *memory, const nest_axes *axes, row_loop *split) {
    variations along[3];
    for (uint32_t d = 0; d < axes->body->params.count; d++)
        along[d] = variations_along(memory, axes->body, axes->body->params.at[d]);
    ir_nodes users = joined(memory, split->chain, IR_LIST(ir_terminator(split->loop->regions[0])));
    ir_each_node (user, users) {
        ir_nodes inputs = inputs_of(memory, user);
        ir_each_node (input, inputs) {
            ir_nodes *list =
                !split->is_uneven && is_common(axes, along, input) ? &split->common_values : &split->own_values;
            if (!is_in_chain(split, input) && !is_recomputed(split, input) && !ir_list_has(*list, input))
                vec_push(memory, list, input);
        }
    }
}

static bool has_bounds_from(const nest_axes *axes, const row_loop *split, ir_nodes indices) {
    return (!split->from || is_computable(split->from, axes->body, indices)) &&
           is_computable(split->below, axes->body, indices);
}

static bool has_shareable_trips(const nest_axes *axes, const row_loop *split) {
    const ir_region *body = split->loop->regions[0];
    if (split->below->type != IR_I32 || region_cost(body) > COSTLIEST_TRIP) return false;
    if (split->below->op == IR_CONST && (int64_t)split->below->imm < SHORTEST_CONSTANT_LOOP) return false;
    return has_bounds_from(axes, split, axes->body->params) && !(region_traits(body) & IR_OP_COMBINES) &&
           !region_contains(body, IR_COMPARE_SWAP) && !region_contains(body, IR_LOOP) &&
           !region_contains(body, IR_PARALLEL);
}

bool split_row_loop(const compilation *c, const nest_axes *axes, const ir_node *loop, row_loop *split) {
    arena *memory = c->function->memory;
    bool is_counted = loop->op == IR_FOR;
    if (!is_counted && (loop->op != IR_PARALLEL || loop->args.count > 1)) return false;
    const ir_region *body = loop->regions[0];
    *split = (row_loop){.loop = loop, .from = is_counted ? ir_arg(loop, 0) : NULL, .below = ir_arg(loop, is_counted)};
    if (!has_shareable_trips(axes, split)) return false;
    variations by_trip = variations_along(memory, body, body->params.at[0]);
    ir_nodes all = ir_all_nodes(memory, body);
    if (is_counted && !has_independent_stores(c->function, body, &by_trip, all)) return false;
    ir_each_node (node, all)
        split->walks_rows |=
            is_access(node) && is_scattered(axes, node) && is_nearly_unit(variation_of(&by_trip, ir_arg(node, 1)));
    split->is_uneven = !has_bounds_from(axes, split, IR_NONE);
    if (split->is_uneven && !split->walks_rows) return false;
    unsigned cost = 0;
    bool has_touched = false;
    ir_each_node (node, body->nodes) {
        if (node->op == IR_YIELD || !joins_chain(c->function, split, node, has_touched)) continue;
        if (ir_contains(node, IR_FOR)) return false;
        vec_push(memory, &split->chain, node);
        has_touched |= (ir_traits_within(node) & (IR_OP_READS | IR_OP_WRITES)) && !(node->flags & IR_READ_ONLY);
        cost += node_cost(node);
        for (int i = 0; i < 2 && node->regions[i]; i++) cost += region_cost(node->regions[i]);
    }
    find_handed_values(memory, axes, split);
    return cost <= COSTLIEST_CHAIN;
}

typedef struct {
    ir_rewriter r;
    ir_node *mask;
} masker;

static bool mask_store(ir_rewriter *r, ir_node *node) {
    if (node->op != IR_STORE) return false;
    ir_nodes args = ir_mapped_list(r, node->args);
    ir_node *mask = both(r->b, ((masker *)r)->mask, ir_mask(node) ? vec_last(&args) : NULL);
    if (!ir_is_int(mask, 0)) ir_store(r->b, args.at[0], args.at[1], args.at[2], mask, node->flags);
    return true;
}

ir_nodes copy_free_part(ir_builder *b, const row_loop *split, ir_nodes captures, ir_node *trip, ir_node *mask,
                        ir_nodes wanted) {
    const ir_region *body = split->loop->regions[0];
    masker m = {.r = {.b = b, .hook = mask_store}, .mask = mask};
    ir_map_list(&m.r, ir_captures(b->memory, body), captures);
    ir_map(&m.r, body->params.at[0], trip);
    ir_each_node (node, body->nodes)
        if (node->op != IR_YIELD && !is_in_chain(split, node)) ir_rewrite_node(&m.r, node);
    return ir_mapped_list(&m.r, wanted);
}

ir_nodes copy_chain(ir_rewriter *r, const row_loop *split, ir_node *trip, ir_nodes carried) {
    const ir_region *body = split->loop->regions[0];
    ir_nodes users = joined(r->b->memory, split->chain, IR_LIST(ir_terminator(body)));
    ir_map_list(r, body->params, joined(r->b->memory, IR_LIST(trip), carried));
    ir_each_node (user, users) {
        ir_nodes inputs = inputs_of(r->b->memory, user);
        ir_each_node (input, inputs) {
            if (ir_is_inside(input, body) && is_recomputed(split, input))
                ir_map(r, input, recompute(r, input, body, IR_LIST(body->params.at[0]), IR_LIST(trip)));
        }
        if (user->op != IR_YIELD) ir_rewrite_node(r, user);
    }
    return ir_mapped_list(r, ir_terminator(body)->args);
}
