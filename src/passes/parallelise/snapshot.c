// Lets iterations read what later ones overwrite, by copying those elements first.
//
//                                               parallel k < n { old[k] = a[k + 1] }
//     for.marked i < n { a[i] = a[i + 1] }  =>  for.marked i < n { a[i] = old[i] }
#include "analysis/aliases.h"
#include "passes/parallelise/plan.h"

static bool flows(const loop_case *c, dependence_query query) {
    return depends(c->p->analysis, &query) != INDEPENDENT;
}

static bool may_flow(const loop_case *c, const ir_node *store, const ir_node *load, bool ignores_marked_loops) {
    access from = access_of(store), to = access_of(load);
    if (store->id < load->id && flows(c, within_iteration(from, to))) return true;
    const ir_region *around = common_region(store->region, load->region);
    for (; around != c->root->region; around = around->owner->region) {
        const ir_node *loop = around->owner;
        const loop_plan *plan = ir_table_get(&c->p->plans, loop);
        bool is_settled = loop == c->loop || loop->op == IR_PARALLEL || (loop->flags & IR_REDUCES) ||
                          (plan && (plan->verdict == RUNS_FREELY || plan->verdict == RUNS_REDUCING));
        bool is_ignored = ignores_marked_loops && (loop->flags & IR_MARKED) && ir_is_inside(loop, body_of(c));
        if (!is_loop(loop) || is_settled || is_ignored) continue;
        if (flows(c, loop->op == IR_FOR ? carried_by(around->params.at[0], from, to)
                                        : (dependence_query){from, to, .common = loop->region}))
            return true;
    }
    return false;
}

bool can_read_snapshot(const loop_case *c, const ir_node *load, bool ignores_marked_loops) {
    ir_nodes all = ir_all_nodes(c->p->function->memory, c->root->regions[0]);
    ir_each_node (store, all) {
        if (is_access(store) && store->op != IR_LOAD && may_alias(c->p->function, ir_arg(store, 0), ir_arg(load, 0)) &&
            may_flow(c, store, load, ignores_marked_loops))
            return false;
    }
    return true;
}

void take_snapshot(parallel_plan *p, const ir_node *root, const array_copy *copy) {
    ir_builder *b = p->r.b;
    const ir_node *first = copy->accesses.at[0];
    hull reach = reach_of(p, root, copy->accesses);
    ir_node *bytes = ir_with_int(b, IR_MUL, to_i64(b, reach.count), ir_scalar_bytes(first->type));
    redirection *to = arena_new(b->memory, redirection, 1);
    b->site = root->site;
    *to = (redirection){ir_make(b, IR_SCRATCH, IR_PTR, IR_LIST(bytes)), reach.first};
    ir_node *each = ir_open(b, IR_PARALLEL, IR_LIST(reach.count)), *place = ir_region_param(each, 0);
    ir_node *old =
        ir_load(b, first->type, ir_mapped(&p->r, ir_arg(first, 0)), index_sum(b, place, to->origin), NULL, 0);
    ir_store(b, to->pointer, place, old, NULL, 0);
    ir_close(b, each);
    ir_each_node (load, copy->accesses) ir_table_set(b->memory, &p->redirections, load, to);
}
