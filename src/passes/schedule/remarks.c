// What a user may want to know of a loop's accesses: those that are slow, and those that are sure to race.
#include "passes/schedule/scheduler.h"

enum { NEAREST_NEIGHBOURS = 8, FARTHEST_LOAD = 256 };

void remark_on_accesses(const compilation *c, const ir_node *parallel, uint32_t dimension) {
    const ir_region *body = parallel->regions[0];
    variations along = variations_along(c->function->memory, body, body->params.at[dimension]);
    ir_nodes all = ir_all_nodes(c->function->memory, body);
    ir_each_node (access, all) {
        if ((access->op != IR_LOAD && access->op != IR_STORE) || ir_is_inside(ir_arg(access, 0), body)) continue;
        variation place = variation_of(&along, ir_arg(access, 1));
        const char *verb = access->op == IR_LOAD ? "reads" : "writes",
                   *name = ir_arg(access, 0)->text ? ir_arg(access, 0)->text : "an array";
        if (place.kind == STRIDED && place.stride != 1)
            ir_add_remark(c->function, access->site, false, "%s %s with a stride of %d between neighbouring iterations",
                          verb, name, place.stride);
        else if (place.kind == LINEAR)
            ir_add_remark(c->function, access->site, false,
                          "%s %s with a run-time stride between neighbouring iterations", verb, name);
        else if (place.kind == VARYING)
            ir_add_remark(c->function, access->site, false, "%s %s at scattered places (a %s)", verb, name,
                          access->op == IR_LOAD ? "gather" : "scatter");
    }
}

static void warn_of_neighbours(const compilation *c, const ir_node *parallel, uint32_t position) {
    const ir_node *store = parallel->regions[0]->nodes.at[position];
    ir_nodes nearby = ir_list_from(store->region->nodes, position > FARTHEST_LOAD ? position - FARTHEST_LOAD : 0);
    if (nearby.count > 2 * FARTHEST_LOAD) nearby.count = 2 * FARTHEST_LOAD;
    int64_t written, read;
    const ir_node *base = without_offset(ir_arg(store, 1), &written), *count = vec_last(&parallel->args);
    ir_each_node (load, nearby) {
        if (load->op != IR_LOAD || ir_arg(load, 0) != ir_arg(store, 0) || load->type != accessed_type(store) ||
            without_offset(ir_arg(load, 1), &read) != base)
            continue;
        int64_t distance = read > written ? read - written : written - read;
        if (!distance || distance > NEAREST_NEIGHBOURS || (count->op == IR_CONST && (int64_t)count->imm <= distance))
            continue;
        ir_add_remark(
            c->function, store->site, true,
            "each iteration of a @Parallel loop writes an element that the iteration %d away reads, so the result "
            "depends on their order; write to a second array",
            (int)distance);
        return;
    }
}

void warn_of_races(const compilation *c) {
    ir_nodes all = ir_all_nodes(c->function->memory, c->function->body);
    ir_each_node (parallel, all) {
        if (parallel->op != IR_PARALLEL) continue;
        const ir_region *body = parallel->regions[0];
        variations along = variations_along(c->function->memory, body, vec_last(&body->params));
        for (uint32_t i = 0; i < body->nodes.count; i++) {
            const ir_node *store = body->nodes.at[i];
            if (store->op == IR_STORE && !ir_is_inside(ir_arg(store, 0), body) &&
                has_unit_stride(&along, ir_arg(store, 1)))
                warn_of_neighbours(c, parallel, i);
        }
    }
}
