// Makes the loads of several trips of a recurrence before the first of them runs. A GPU kernel in small groups has few
// threads, so nothing else would hide the wait for each load. The same serves a CPU's loop that stores at loaded
// places, as a histogram does: each load would wait for the place of the store before it.
//
//     for j { last = f(last, a[j]); b[j] = last }    =>    for each 16 trips { x0 = a[j]; ...; x15 = a[j + 15]
//                                                              last = f(last, x0); b[j] = last; ... }
//                                                          the trips that are left, as they were
#include "passes/pass.h"

enum {
    LARGEST_GROUP = 64,
    MOST_LOADS = 48,
    MOST_TRIPS = 16,
    FEWEST_TRIPS = 4,
    COSTLIEST_BATCH = 900,
    DEEPEST_PLACE = 8
};

static bool is_in_small_group(const ir_node *loop) {
    const ir_node *launch = kernel_around(loop);
    return launch && launch->op == IR_LAUNCH_GRID && !launch->imm && !ir_contains(launch, IR_BARRIER) &&
           ir_arg(launch, 3)->imm * ir_arg(launch, 4)->imm * ir_arg(launch, 5)->imm <= LARGEST_GROUP;
}

// The assembler makes the loads early by itself, unless stores are in the way or the threads' loops differ in length.
static bool is_lone_chain(const ir_node *loop) {
    const ir_region *body = loop->regions[0];
    return loop->results.count && !(region_traits(body) & IR_OP_EFFECT) && is_in_small_group(loop) &&
           (region_contains(body, IR_STORE) || ir_is_inside(ir_arg(loop, 1), kernel_around(loop)->regions[0]));
}

static bool is_scalar_scatter(const ir_node *loop, ir_nodes loads) {
    for (const ir_node *around = loop; around; around = around->region->owner)
        if (around->op == IR_LANES && around->imm > 1) return false;
    ir_each_node (store, loop->regions[0]->nodes)
        ir_each_node (load, store->op == IR_STORE ? loads : IR_NONE)
            if (follows_from(ir_arg(store, 1), load, DEEPEST_PLACE)) return true;
    return false;
}

// The loads that every trip makes before its checks, at places that follow from its index, of memory that the loop
// leaves alone.
static ir_nodes early_loads(const compilation *c, const ir_node *loop) {
    const ir_region *body = loop->regions[0];
    ir_nodes loads = {0};
    if (loop->op != IR_FOR || loop->imm || ir_arg(loop, 0)->type != IR_I32 || constant_trips(loop) || has_loop(body) ||
        (region_traits(body) & (IR_OP_COMBINES | IR_OP_GROUPED)) || region_contains(body, IR_COMPARE_SWAP) ||
        region_cost(body) * FEWEST_TRIPS > COSTLIEST_BATCH)
        return loads;
    ir_each_node (node, body->nodes) {
        if (ir_traits_within(node) & IR_OP_EFFECT) break;
        if (node->op == IR_LOAD && !ir_mask(node) && !ir_is_inside(ir_arg(node, 0), body) &&
            is_computable(ir_arg(node, 1), body, IR_LIST(body->params.at[0])) &&
            !region_touches(c->function, body, ir_arg(node, 0), IR_OP_WRITES))
            vec_push(c->function->memory, &loads, node);
    }
    bool waits = kernel_around(loop) && (c->target->runs_grids ? is_lone_chain(loop) : is_scalar_scatter(loop, loads));
    return waits ? loads : IR_NONE;
}

static ir_nodes copy_batch(ir_rewriter *r, const ir_region *body, ir_nodes loads, ir_node *first, uint32_t trips,
                           ir_nodes carried) {
    ir_builder *b = r->b;
    ir_nodes values = {0}, indices = {0};
    for (uint32_t trip = 0; trip < trips; trip++) {
        vec_push(b->memory, &indices, index_sum(b, first, ir_i32(b, trip)));
        ir_each_node (load, loads) {
            ir_node *place =
                recompute(r, ir_arg(load, 1), body, IR_LIST(body->params.at[0]), IR_LIST(vec_last(&indices)));
            ir_node *value = ir_load(b, load->type, ir_mapped(r, ir_arg(load, 0)), place, NULL, load->flags);
            vec_push(b->memory, &values, value);
        }
    }
    for (uint32_t trip = 0; trip < trips; trip++) {
        ir_map_list(r, body->params, joined(b->memory, IR_LIST(indices.at[trip]), carried));
        ir_map_list(r, loads, ir_list_from(values, trip * loads.count));
        ir_each_node (node, body->nodes)
            if (node->op != IR_YIELD && !ir_list_has(loads, node)) ir_copy_node(r, node);
        carried = ir_mapped_list(r, ir_terminator(body)->args);
    }
    return carried;
}

static bool batch(ir_rewriter *r, ir_node *loop) {
    ir_builder *b = r->b;
    ir_nodes loads = loop->op == IR_FOR ? early_loads(pass_compilation(r), loop) : IR_NONE;
    if (!loads.count) return false;
    const ir_region *body = loop->regions[0];
    const compilation *c = pass_compilation(r);
    uint32_t trips = c->options->schedule ? FEWEST_TRIPS : c->target->runs_grids ? MOST_TRIPS : MOST_TRIPS / 2;
    while (trips > FEWEST_TRIPS && (trips * loads.count > MOST_LOADS || trips * region_cost(body) > COSTLIEST_BATCH))
        trips /= 2;
    ir_nodes args = ir_mapped_list(r, loop->args);
    ir_node *from = args.at[0], *count = ir_with_int(b, IR_MAX, trip_count(b, from, args.at[1]), 0);
    ir_node *batches = quotient(b, count, ir_i32(b, trips));
    ir_node *whole = ir_open(b, IR_FOR, joined(b->memory, IR_LIST(ir_i32(b, 0), batches), ir_list_from(args, 2)));
    whole->imm = 1;
    ir_node *first = scaled_sum(b, ir_region_param(whole, 0), trips, from);
    ir_yield(b, copy_batch(r, body, loads, first, trips, ir_list_from(whole->regions[0]->params, 1)));
    ir_nodes carried = ir_close(b, whole);
    ir_node *rest =
        ir_open(b, IR_FOR, joined(b->memory, IR_LIST(scaled_sum(b, batches, trips, from), args.at[1]), carried));
    rest->imm = 1;
    ir_yield(b, inline_with(r, body, rest->regions[0]->params));
    ir_map_list(r, loop->results, ir_close(b, rest));
    return true;
}

void load_early(const compilation *c) {
    if (!c->options->optimises) return;
    ir_nodes all = ir_all_nodes(c->function->memory, c->function->body);
    ir_each_node (node, all) {
        if (node->op != IR_FOR || !early_loads(c, node).count) continue;
        pass_rewrite(c, batch);
        return;
    }
}
