// Decides how each marked loop runs. A conflict between its iterations is, in this order of preference:
//
//     harmless, if both store one value              inspected, or the programmer's promise, if it depends on data
//     a reduction, if both accumulate                avoided by a private copy, or by reading a snapshot
//     a carried value, if it is in one element       and otherwise the reason that the loop runs in order
#include "analysis/aliases.h"
#include "analysis/collisions.h"
#include "analysis/coverage.h"
#include "analysis/scans.h"
#include "passes/parallelise/plan.h"

enum { MOST_PRIVATE_BYTES = 16 << 10, MOST_PROMOTED = 16, MOST_VALUE_NODES = 64 };

typedef struct {
    loop_case c;
    arena *memory;
    ir_table accumulations; // what accumulation_of has found
    ir_nodes converted;     // the stores that become accumulates
    loop_plan plan;
    bool has_reductions;
    const char *obstacle; // why the loop runs in order
    bool is_quiet;        // the obstacle is expected, and earns no warning
    const ir_node *stale_read;
} examination;

static bool is_hard(const conflict *one) {
    return one->answer == DEPENDENT || one->answer == DEPENDENCE_POSSIBLE;
}

// Whether the value may follow from a load that the loop's own stores reach.
static bool follows_conflict(const examination *e, const ir_node *value, int *budget) {
    if (!ir_is_inside(value, e->c.loop->regions[0]) || loop_below(value)) return false;
    bool is_opaque = --*budget < 0 || value->op == IR_ARG || value->op == IR_RESULT;
    vec_each (one, &e->c.conflicts.all) {
        const ir_node *reader = one->earlier->op == IR_LOAD ? one->earlier : one->later;
        if (reader->op == IR_LOAD && (is_opaque || reader == value)) return true;
    }
    ir_each_node (argument, is_opaque ? IR_NONE : value->args)
        if (follows_conflict(e, argument, budget)) return true;
    return false;
}

// Whether the value may change from trip to trip of an inner loop, while the indices of deeper loops stay the same.
static bool changes_with_trip(const ir_node *value, const ir_region *trip, int *budget) {
    if (!ir_is_inside(value, trip)) return false;
    if (loop_below(value)) return value->region == trip;
    if (--*budget < 0 || value->op == IR_ARG || value->op == IR_RESULT) return true;
    ir_each_node (argument, value->args)
        if (changes_with_trip(argument, trip, budget)) return true;
    return false;
}

// Whether the two accesses touch one element only where an inner loop's index is the same for both.
static bool meet_in_same_trip(const examination *e, const conflict *one, const ir_node *index) {
    for (int64_t sign = -1; sign <= 1; sign += 2) {
        query_term terms[] = {{index, END_FIRST, sign}, {index, END_SECOND, -sign}};
        query_fact differs = {{terms, COUNT_OF(terms), COUNT_OF(terms)}, -1};
        dependence_query query =
            carried_by(ir_region_param(e->c.loop, 0), access_of(one->earlier), access_of(one->later));
        vec_push(e->memory, &query.facts, differs);
        if (depends(e->c.p->analysis, &query) != INDEPENDENT) return false;
    }
    return true;
}

// In `t[k] = f(k)` an element gets the same value from each iteration. In `t[i + k] = f(k)` it does not.
static bool element_decides_value(const examination *e, const conflict *one) {
    const ir_region *around = common_region(one->earlier->region, one->later->region);
    for (; around != e->c.loop->regions[0]; around = around->owner->region) {
        int budget = MOST_VALUE_NODES;
        if (!is_loop(around->owner) || !changes_with_trip(ir_arg(one->earlier, 2), around, &budget)) continue;
        if (around->owner->op == IR_LOOP) return false;
        ir_each_node (index, around->params)
            if (loop_below(index) && !meet_in_same_trip(e, one, index)) return false;
    }
    return true;
}

static bool stores_one_value(const examination *e, const conflict *one) {
    const ir_node *x = one->earlier, *y = one->later;
    int budget = MOST_VALUE_NODES;
    return x->op == IR_STORE && y->op == IR_STORE && is_same_value(ir_arg(x, 2), ir_arg(y, 2)) &&
           is_uniform(&e->c.along, ir_arg(x, 2)) && ir_arg(x, 0) == ir_arg(y, 0) &&
           !follows_conflict(e, ir_arg(x, 2), &budget) && element_decides_value(e, one);
}

static bool follows_only_array(const examination *e, const ir_node *value, const ir_node *array, int depth) {
    if (is_uniform(&e->c.along, value) || (value->op == IR_LOAD && ir_arg(value, 0) == array)) return true;
    if (!depth || !ir_has_trait(value, IR_OP_PURE)) return false;
    ir_each_node (argument, value->args)
        if (!follows_only_array(e, argument, array, depth - 1)) return false;
    return true;
}

// Whether the store's branch puts the element's old value back into the array, as an update or a swap does.
static bool keeps_old_value(const ir_node *store) {
    ir_each_node (other, store->region->nodes)
        if (other->op == IR_STORE && ir_arg(other, 0) == ir_arg(store, 0) && load_behind(store, ir_arg(other, 2)))
            return true;
    return false;
}

// As in Floyd-Warshall, where all iterations read some elements, and the data keeps their owner from writing them:
// `if (d[i][k] + d[k][j] < d[i][j]) d[i][j] = d[i][k] + d[k][j]`. The old value is only tested.
// The JVM's cores take no such promise, since they cannot run Floyd-Warshall again after a negative cycle.
static bool is_relaxation(const examination *e, const conflict *one) {
    const ir_node *store = writer_of(one);
    return !e->c.p->surveyed && store->op == IR_STORE &&
           !is_computable(ir_arg(store, 1), e->c.loop->regions[0], IR_NONE) &&
           (is_uniform(&e->c.along, ir_arg(one->earlier, 1)) || is_uniform(&e->c.along, ir_arg(one->later, 1))) &&
           (one->earlier->op == IR_LOAD || one->later->op == IR_LOAD) &&
           follows_only_array(e, ir_arg(store, 2), ir_arg(store, 0), 4) && !keeps_old_value(store) &&
           tests_before_storing(&e->c, store) && !meets_itself(&e->c, store);
}

static bool is_open(const conflict *one) {
    return one->answer == DEPENDENCE_UNKNOWN || one->answer == DEPENDENCE_POSSIBLE;
}

// Where the solver cannot tell, the subscripts are computed for this launch's values. If two collide, the conflict
// counts as real.
static void trace_open_conflicts(examination *e) {
    loop_conflicts *conflicts = &e->c.conflicts;
    ir_table is_traced = {0};
    vec_each (first, &conflicts->all) {
        const ir_node *array = ir_arg(writer_of(first), 0);
        if (!is_open(first) || ir_table_get(&is_traced, array)) continue;
        ir_table_set(e->memory, &is_traced, array, first);
        ir_nodes accesses = {0};
        vec_each (one, &conflicts->all) {
            if (!is_open(one) || ir_arg(writer_of(one), 0) != array) continue;
            add_once(e->memory, &accesses, one->earlier);
            add_once(e->memory, &accesses, one->later);
        }
        collision found = find_collision(&e->c.p->analysis->launch, e->c.loop, accesses);
        vec_each (one, &conflicts->all) {
            if (!is_open(one) || ir_arg(writer_of(one), 0) != array || found == COLLISION_NOT_SEEN) continue;
            one->answer = found == COLLISION_FOUND ? DEPENDENCE_POSSIBLE : INDEPENDENT;
        }
    }
}

static void run_in_order(examination *e, const char *why, const ir_node *what) {
    if (!e->obstacle || e->is_quiet) e->obstacle = arena_format(e->memory, why, name_of(e->memory, what)); // NOLINT
    e->is_quiet = false;
}

static bool may_reorder(const examination *e, ir_op op, ir_type type, const ir_node *holder) {
    return !order_matters(op, type) || e->c.p->options->math != IR_MATH_EXACT || (holder->flags & IR_REDUCES);
}

// Only an outermost loop earns a warning, since users expect an inner sum to keep Java's order.
static void keep_order(examination *e, const char *why, const ir_node *what) {
    bool is_quiet = e->c.root != e->c.loop && (!e->obstacle || e->is_quiet);
    if (is_quiet || e->c.root == e->c.loop) run_in_order(e, why, what);
    e->is_quiet = is_quiet;
}

static const char KEEPS_ORDER[] =
    "gyre.math=exact keeps the order of the terms in %s; mark that @Reduce if any order will do";

// An update at a subscript that comes from data is assumed to conflict, even where it cannot be a reduction. The
// exception is a sparse solver's `x[row] -= a * x[column]`, where the data keeps the rows apart. gyre.math=exact makes
// no such exception.
static bool updates_at_data(examination *e, const conflict *one) {
    const ir_node *store = writer_of(one), *other = store == one->earlier ? one->later : one->earlier;
    const accumulation *a = accumulation_of(&e->c, &e->accumulations, store);
    if (!affine_follows_data(e->c.p->analysis, ir_arg(store, 1)) || (!a && !updates_itself(store))) return false;
    if (!a || !ir_is_float(accessed_type(store)) || e->c.p->options->math == IR_MATH_EXACT) return true;
    return other != store && !ir_list_has(a->loads, other) &&
           (other->op != IR_LOAD || is_same_element(other, store) || !is_at_data(&e->c, other));
}

static bool is_pooled_column(const examination *e, const ir_node *pointer) {
    if (pointer->op == IR_SELECT)
        return is_pooled_column(e, ir_arg(pointer, 1)) || is_pooled_column(e, ir_arg(pointer, 2));
    return pointer->op == IR_PARAM && e->c.p->bindings[pointer->imm].is_pooled;
}

// Returns whether the conflict has been dealt with, either as a reduction or by keeping the loop in order.
static bool settle_as_accumulation(examination *e, conflict *one) {
    const accumulation *x = accumulation_of(&e->c, &e->accumulations, one->earlier);
    const accumulation *y = accumulation_of(&e->c, &e->accumulations, one->later);
    if (!x || !y) return false;
    const ir_node *array = ir_arg(x->store, 0);
    bool is_fixed = is_computable(ir_arg(x->store, 1), e->c.loop->regions[0], IR_NONE), rests_on_data = false;
    // A carried value keeps the ties of a single element more cheaply, so leave that to plan_promotion.
    if (!combine_alike(x, y) || (x->ties && is_fixed)) {
        one->answer = DEPENDENCE_POSSIBLE;
        return false;
    }
    e->has_reductions = true;
    if (ir_list_has(e->converted, x->store) && ir_list_has(e->converted, y->store)) return true;
    ir_nodes members = joined(e->memory, IR_LIST((ir_node *)x->store), IR_NONE);
    add_once(e->memory, &members, y->store);
    if (!close_accumulations(&e->c, &e->accumulations, &members, &rests_on_data)) {
        if (!is_hard(one) && !rests_on_data) one->answer = DEPENDENCE_POSSIBLE;
        if (e->c.root == e->c.loop || !is_hard(one)) return false;
        keep_order(e, "its iterations add to one element of %s, which the code around it uses too", array);
        return true;
    }
    if (!may_reorder(e, x->op, accessed_type(x->store), array)) keep_order(e, KEEPS_ORDER, array);
    ir_each_node (store, members) add_once(e->memory, &e->converted, store);
    return true;
}

static bool plan_private_copy(examination *e, const ir_node *array) {
    array_copy copy = {0};
    ir_each_node (node, e->c.conflicts.accesses) {
        if (!may_alias(e->c.p->function, ir_arg(node, 0), array)) continue;
        if (ir_arg(node, 0) != array || node->op == IR_ACCUMULATE ||
            (copy.accesses.count && accessed_type(node) != accessed_type(copy.accesses.at[0])))
            return false;
        vec_push(e->memory, &copy.accesses, node);
    }
    ir_nodes all = ir_all_nodes(e->memory, e->c.loop->regions[0]);
    ir_each_node (node, all)
        if (ir_list_has(node->args, array) && node->op != IR_LOAD && node->op != IR_STORE) return false;
    int64_t most = MOST_PRIVATE_BYTES / ir_scalar_bytes(accessed_type(copy.accesses.at[0]));
    if (!is_scratch_of(e->c.p->analysis, e->c.loop, copy.accesses, most, &copy.elements, &copy.has_gaps)) return false;
    if (array->op == IR_PARAM) e->c.p->bindings[array->imm].is_assumed = true;
    vec_push(e->memory, &e->plan.private_copies, copy);
    return true;
}

static bool plan_promotion(examination *e, conflict_list conflicts) {
    ir_nodes elements = joined(e->memory, e->plan.promoted, IR_NONE);
    vec_each (one, &conflicts) {
        const ir_node *store = writer_of(one);
        bool is_known = false;
        ir_each_node (element, elements) is_known |= is_same_element(element, store);
        if (is_known) continue;
        if (elements.count == MOST_PROMOTED || !can_promote(&e->c, store)) return false;
        vec_push(e->memory, &elements, (ir_node *)store);
    }
    e->plan.promoted = elements;
    return true;
}

// TornadoVM's N-body reads the elements of both earlier and later iterations, and expects their old values. So in a
// plan such reads use the snapshot too. One fixed element, such as a pivot, is never both to the same iteration.
static bool plan_snapshot(examination *e, conflict_list conflicts) {
    array_copy copy = {0};
    bool reads_earlier = false, reads_later = false;
    vec_each (one, &conflicts) {
        const ir_node *load = one->earlier->op == IR_LOAD ? one->earlier : one->later;
        if (load->op != IR_LOAD || writer_of(one)->op != IR_STORE || !ir_is_whole_buffer(ir_arg(load, 0)) ||
            (load == one->later &&
             (one->answer != DEPENDENT || is_computable(ir_arg(load, 1), e->c.loop->regions[0], IR_NONE))))
            return false;
        reads_earlier |= load == one->later;
        reads_later |= load == one->earlier && one->answer == DEPENDENT;
        add_once(e->memory, &copy.accesses, load);
    }
    if (reads_earlier && (!reads_later || e->c.p->is_plain)) return false;
    ir_each_node (load, copy.accesses) {
        if (ir_arg(load, 0) != ir_arg(copy.accesses.at[0], 0) || load->type != copy.accesses.at[0]->type ||
            ir_is_inside(ir_arg(load, 0), e->c.root->regions[0]) || ir_arg(load, 0)->op == IR_PRIVATE ||
            !can_read_snapshot(&e->c, load, reads_earlier))
            return false;
    }
    if (reads_earlier) e->stale_read = copy.accesses.at[0];
    vec_push(e->memory, &e->plan.snapshots, copy);
    return true;
}

static void settle_array(examination *e, const ir_node *array, conflict_list conflicts) {
    dependence_analysis_renew(e->c.p->analysis);
    if (ir_is_whole_buffer(array) && plan_private_copy(e, array)) return;
    if (plan_promotion(e, conflicts)) return;
    // The choices below rely on these conflicts being there, so note the launch values under which they are.
    const conflict *worst = conflicts.at;
    vec_each (one, &conflicts) {
        dependence_query query =
            carried_by(ir_region_param(e->c.loop, 0), access_of(one->earlier), access_of(one->later));
        if (one->answer == DEPENDENT && depends(e->c.p->analysis, &query) == DEPENDENT)
            rely_on_answer(e->c.p->analysis);
        if (one->earlier->op != IR_LOAD && (one->later->op == IR_LOAD || worst->earlier->op == IR_LOAD)) worst = one;
    }
    if (plan_snapshot(e, conflicts)) return;
    run_in_order(e,
                 worst->later->op == IR_LOAD     ? "an iteration reads an element of %s that an earlier one writes"
                 : worst->earlier->op == IR_LOAD ? "an iteration writes an element of %s that an earlier one reads"
                                                 : "several iterations write the same element of %s",
                 array);
}

static bool needs_rewriting(examination *e) {
    bool converts = false;
    ir_each_node (store, e->converted) converts |= store->op == IR_STORE;
    return converts || e->plan.promoted.count || e->plan.private_copies.count || e->plan.snapshots.count;
}

static void settle_marks(examination *e) {
    ir_table is_examined = {0};
    vec_each (first, &e->c.conflicts.all) {
        const ir_node *array = ir_arg(writer_of(first), 0);
        if (first->answer == INDEPENDENT || ir_table_get(&is_examined, array)) continue;
        ir_table_set(e->memory, &is_examined, array, first);
        if (!is_only_marked(&e->c, array)) continue;
        vec_each (one, &e->c.conflicts.all)
            if (ir_arg(writer_of(one), 0) == array) one->answer = INDEPENDENT;
    }
}

// Iterations that tell each other through atomics when an element is ready need no inspection.
static void settle_doubts(examination *e, conflict_list doubts) {
    bool is_synchronised = false;
    e->plan.inspection = plan_inspection(&e->c, doubts, &is_synchronised);
    if (e->plan.inspection || is_synchronised) return;
    keep_order(e, "an iteration may use an element of %s that another one writes, at a subscript that comes from data",
               ir_arg(writer_of(doubts.at), 0));
}

static void settle_conflicts(examination *e) {
    conflict_list left = {0}, doubts = {0};
    dependence_analysis_renew(e->c.p->analysis);
    vec_each (one, &e->c.conflicts.all)
        if (stores_one_value(e, one)) one->answer = INDEPENDENT;
    settle_marks(e);
    trace_open_conflicts(e);
    dependence_analysis_renew(e->c.p->analysis);
    vec_each (one, &e->c.conflicts.all) {
        if (one->answer == INDEPENDENT || settle_as_accumulation(e, one)) continue;
        if (one->answer == DEPENDENCE_ON_DATA && updates_at_data(e, one)) one->answer = DEPENDENCE_POSSIBLE;
        if (!is_hard(one) && is_pooled_column(e, ir_arg(writer_of(one), 0))) one->answer = DEPENDENCE_POSSIBLE;
        if (!is_hard(one) && rests_on_fields(&e->c, one))
            run_in_order(e, "its subscripts in %s follow from a field that the task assigns, and may meet",
                         ir_arg(writer_of(one), 0));
        if (is_hard(one) && (!is_relaxation(e, one) || is_pooled_column(e, ir_arg(writer_of(one), 0))))
            vec_push(e->memory, &left, *one);
        else if (one->answer == DEPENDENCE_ON_DATA && needs_inspection(&e->c, one))
            vec_push(e->memory, &doubts, *one);
    }
    while (left.count && !e->obstacle) {
        const ir_node *array = ir_arg(writer_of(left.at), 0);
        conflict_list own = {0}, others = {0};
        vec_each (one, &left) {
            conflict_list *side = ir_arg(writer_of(one), 0) == array ? &own : &others;
            vec_push(e->memory, side, *one);
        }
        settle_array(e, array, own);
        // A private copy or a carried value takes all accesses to the array, including those found to be accumulations.
        ir_nodes kept = {0};
        ir_each_node (store, e->converted)
            if (ir_arg(store, 0) != array) vec_push(e->memory, &kept, store);
        e->converted = kept;
        left = others;
    }
    if (doubts.count && !e->obstacle && !needs_rewriting(e)) settle_doubts(e, doubts);
}

// A loop with too many accesses for the dependence query is judged by computing its subscripts.
static void settle_by_tracing(examination *e) {
    const loop_conflicts *conflicts = &e->c.conflicts;
    collision found = find_collision(&e->c.p->analysis->launch, e->c.loop, conflicts->accesses);
    bool conflicts_surely = found == COLLISION_FOUND;
    vec_each (one, &conflicts->all) {
        conflicts_surely |= one->answer == DEPENDENT;
        conflicts_surely |= found == COLLISION_NOT_SEEN && accumulation_of(&e->c, &e->accumulations, writer_of(one));
    }
    if (conflicts_surely) e->obstacle = "its iterations may meet, in too many places to sort out";
}

static void settle_carried_values(examination *e) {
    const ir_node *loop = e->c.loop, *obstacle = NULL;
    loop_reductions found;
    if (!find_loop_reductions(e->memory, e->c.p->uses, loop, &found, &obstacle)) {
        run_in_order(e, "an iteration uses what an earlier one left in %s", obstacle);
        return;
    }
    vec_each (one, &found.all) {
        const ir_node *carried = ir_region_param(loop, 1 + one->slots.at[0]);
        if (one->kind == REDUCTION_COMBINED && !may_reorder(e, one->op, carried->type, carried))
            keep_order(e, KEEPS_ORDER, carried);
    }
    ir_each_node (guard, found.guards) {
        if (can_fail(e->c.p->analysis, guard))
            run_in_order(e, "what it does on finding a better value for %s may throw", obstacle);
        else
            ir_table_set(e->memory, &e->c.p->is_dropped, guard, guard);
    }
    e->has_reductions = true;
}

static void adopt_remedies(examination *e) {
    parallel_plan *p = e->c.p;
    loop_plan *plan = plan_of(p, e->c.loop);
    plan->promoted = e->plan.promoted;
    p->needs_round = true;
    // The next round shows whether the other remedies are still needed once these elements are carried values.
    if (plan->promoted.count) return;
    ir_each_node (store, e->converted) {
        const accumulation *a = accumulation_of(&e->c, &e->accumulations, store);
        if (!a->load) continue;
        ir_each_node (load, a->loads) ir_table_set(e->memory, &p->accumulations, load, (void *)a);
        ir_table_set(e->memory, &p->accumulations, store, (void *)a);
    }
    plan->private_copies = e->plan.private_copies;
    vec_each (copy, &e->plan.private_copies)
        ir_add_remark(p->function, e->c.loop->site, false, "gives each iteration its own copy of %s",
                      name_of(e->memory, ir_arg(copy->accesses.at[0], 0)));
    vec_each (copy, &e->plan.snapshots) {
        vec_push(e->memory, &plan_of(p, e->c.root)->snapshots, *copy);
        ir_add_remark(p->function, copy->accesses.at[0]->site, false, "reads a copy of %s from before the loop",
                      name_of(e->memory, ir_arg(copy->accesses.at[0], 0)));
    }
    if (e->stale_read)
        ir_add_remark(p->function, e->stale_read->site, true,
                      "the iterations of a @Parallel loop read elements of %s that both earlier and later ones write. "
                      "They all get the values from before the loop, where the JVM would give some the new ones; write "
                      "to a second array to say so",
                      name_of(e->memory, ir_arg(e->stale_read, 0)));
}

// A scan stays in order for now, with no warning. serial_loops.c makes it parallel where that pays.
static bool is_scan(examination *e) {
    parallel_plan *p = e->c.p;
    const ir_node *loop = e->c.loop;
    if (e->c.root != loop || !p->options->optimises) return false;
    ir_nodes all = ir_all_nodes(e->memory, loop->regions[0]);
    ir_each_node (node, all)
        if (node->op == IR_PARALLEL || (node->op == IR_FOR && (node->flags & (IR_MARKED | IR_REDUCES)))) return false;
    scan found;
    dependence_analysis *as_in_that_pass = dependence_analysis_create(p->function, NULL);
    if (!find_scan(as_in_that_pass, p->options->math, loop, &found) || !found.values.count || found.doubts.count)
        return false;
    // The host reads a bound from an array (checks/look.c) only where that proves every check in the loop.
    if (!affine_follows_data(p->analysis, ir_arg(loop, 0)) && !affine_follows_data(p->analysis, ir_arg(loop, 1)))
        return true;
    ir_each_node (node, all)
        if (node->op == IR_GUARD &&
            !is_computable(ir_arg(node, 0), loop->regions[0], IR_LIST(ir_region_param(loop, 0))))
            return false;
    return true;
}

typedef struct {
    const ir_node *root;
    bool has_warned;
} surroundings;

static verdict examine(parallel_plan *p, const ir_node *loop, surroundings *around) {
    examination e = {{p, loop, .root = around->root ? around->root : loop}, .memory = p->function->memory};
    e.c.conflicts = find_conflicts(p->analysis, ir_region_param(loop, 0));
    if (!e.c.conflicts.all.count && !e.c.conflicts.is_partial && !loop->results.count) return RUNS_FREELY;
    if (!p->is_tidy) {
        p->needs_tidying = p->needs_round = true;
        return STAYS_MARKED;
    }
    if (!p->uses) p->uses = count_uses(p->function);
    e.c.along = variations_along(e.memory, loop->regions[0], ir_region_param(loop, 0));
    if (loop->results.count) settle_carried_values(&e);
    if (!e.obstacle || e.is_quiet) (e.c.conflicts.is_partial ? settle_by_tracing : settle_conflicts)(&e);
    plan_of(p, loop)->inspection = e.plan.inspection;
    if (e.plan.inspection)
        ir_add_remark(p->function, loop->site, false,
                      "first computes its subscripts that come from data, and runs sequentially if they meet");
    if (!e.obstacle && !needs_rewriting(&e)) return e.has_reductions ? RUNS_REDUCING : RUNS_FREELY;
    if (!e.obstacle && !p->is_last_round) {
        adopt_remedies(&e);
        return STAYS_MARKED;
    }
    if (is_scan(&e)) return RUNS_IN_ORDER;
    ir_add_remark(p->function, loop->site, !e.is_quiet && !around->has_warned,
                  "this loop runs sequentially, because %s", e.obstacle ? e.obstacle : "its iterations meet");
    around->has_warned |= !e.is_quiet;
    return RUNS_IN_ORDER;
}

static void decide_region(parallel_plan *p, const ir_region *region, surroundings *around) {
    ir_each_node (node, region->nodes) {
        surroundings inside = *around;
        verdict outcome =
            node->op == IR_PARALLEL || (node->op == IR_FOR && (node->flags & IR_REDUCES)) ? RUNS_FREELY : RUNS_IN_ORDER;
        if (node->flags & IR_MARKED) outcome = plan_of(p, node)->verdict = examine(p, node, &inside);
        if (!inside.root && outcome != RUNS_IN_ORDER) inside.root = node;
        for (int i = 0; i < 2 && node->regions[i] && outcome != STAYS_MARKED; i++)
            decide_region(p, node->regions[i], &inside);
        // Rewriting this loop may change any part of its root, so the root's other loops wait for the next round.
        if (around->root && p->needs_round) return;
    }
}

void decide_loops(parallel_plan *p) {
    uint32_t remarks = p->function->remarks.count;
    decide_region(p, p->function->body, &(surroundings){0});
    if (p->needs_tidying) p->function->remarks.count = remarks;
}
