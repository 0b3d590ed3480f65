#include "passes/schedule/advice.h"

#include "analysis/reductions.h"
#include "passes/schedule/cpu.h"

enum { SHORTEST_SIDE = 16, LONG_SUM = 2048, FEW_RESULTS_ON_A_UNIT = 2048, LEAST_WORK_FOR_UNITS = 1 << 24 };

// The loop in which one load is the same along one index, and another along another.
static const ir_node *loop_with_shared_loads(const nest_sizes *sizes) {
    const nest *of = sizes->of;
    index_set long_sides = 0;
    for (uint32_t i = 0; i < of->rank; i++) long_sides |= sizes->counts[i] >= SHORTEST_SIDE ? 1U << i : 0;
    vec_each (x, &of->accesses) {
        vec_each (y, &of->accesses) {
            if (x->loop && x->loop == y->loop && x->node->op == IR_LOAD && y->node->op == IR_LOAD &&
                (x->follows & ~y->follows & long_sides) && (y->follows & ~x->follows & long_sides))
                return of->loops.at[x->loop].node;
        }
    }
    return NULL;
}

static const char *obstacle_in(arena *memory, const nest *of, const ir_node *loop, const ir_site **site) {
    ir_nodes all = ir_all_nodes(memory, of->body);
    *site = loop->site;
    if (loop->op == IR_LOOP) return "it can end early; give it a fixed number of trips, and skip terms with `continue`";
    ir_each_node (node, all) {
        *site = node->site;
        if (node->op == IR_GUARD)
            return "the check here cannot be proven beforehand; make the index a sum of multiples of the loops' "
                   "variables, "
                   "and the array long enough for all of them";
        if (node->op == IR_PRINT || node->op == IR_PRIVATE || node->op == IR_ATOMIC)
            return "the iteration prints, makes an array or uses an atomic here; do that in a loop of its own";
        if (ir_has_trait(node, IR_OP_WRITES) && ir_is_inside(node, loop->regions[0]))
            return arena_format(
                memory, "it writes `%s` on each trip; keep the value in a variable, and store it after the loop",
                ir_arg(node, 0)->text ? ir_arg(node, 0)->text : "an array");
    }
    *site = loop->site;
    bool has_plain_bounds = is_computable(ir_arg(loop, 0), of->body, of->body->params) ||
                            is_computable(ir_arg(loop, loop->op == IR_FOR), of->body, of->body->params);
    return has_plain_bounds ? NULL : "both its bounds come from arrays; pad the rows to one length";
}

// Whether a unit of the device would take the nest, if only its sums could be reordered.
static bool lacks_only_permission(const nest_sizes *sizes) {
    const product_nest *products = sizes->of->products;
    bool is_taken = false;
    for (uint32_t i = 0; products && i < IR_UNIT_COUNT; i++) {
        if (!(sizes->of->c.target->matrix_units >> i & 1)) continue;
        if (!(sizes->of->c.target->runs_grids ? unit_takes : cpu_unit_takes)(&ir_units[i], products)) continue;
        if (ir_units[i].keeps_order || products->takes_any_order) return false;
        is_taken = true;
    }
    return is_taken && sizes->iterations * sizes->runs[1] >= LEAST_WORK_FOR_UNITS;
}

static const char *permission_for(arena *memory, const nest *of) {
    const ir_node *sum = ir_region_param(of->tiles->loop, 1);
    return arena_format(memory,
                        "could run on %s; if this sum may be taken in any order, write `@Reduce %s %s` where it is "
                        "declared",
                        of->c.target->runs_grids ? "tensor cores" : "the processor's matrix unit",
                        sum->type == IR_F64 ? "double" : "float", sum->text ? sum->text : "sum");
}

const char *advice_for(arena *memory, const nest_sizes *sizes, const ir_site **site) {
    const nest *of = sizes->of;
    if (of->tiles) {
        const ir_node *loop = of->tiles->loop;
        *site = loop->site;
        if (lacks_only_permission(sizes)) return permission_for(memory, of);
        bool is_starved = sizes->iterations < (double)of->c.target->compute_units * FEW_RESULTS_ON_A_UNIT &&
                          trips_between(sizes, ir_arg(loop, 0), ir_arg(loop, 1)) >= LONG_SUM;
        return is_starved && !combiners_in_any_order(memory, of->c.options->math, loop)
                   ? "has too few results to fill the device; if this sum may be taken in any order, mark its variable "
                     "@Reduce"
                   : NULL;
    }
    const ir_node *loop = of->c.options->optimises ? loop_with_shared_loads(sizes) : NULL;
    const char *obstacle = loop ? obstacle_in(memory, of, loop, site) : NULL;
    return obstacle ? arena_format(memory, "keeps the loop from running in tiles, since %s", obstacle) : NULL;
}
