// Accesses whose indices differ by constants are asked about together first, so that a kernel with a thousand of them
// needs a few queries and not a million.
#include "analysis/conflicts.h"

#include "analysis/aliases.h"
#include "ir/queries.h"

enum { MOST_CONFLICTS = 4096 };

typedef struct cluster {
    access whole;
    ir_nodes members;
    struct cluster *next; // with the same base
} cluster;
typedef VEC(cluster *) clusters;

typedef struct {
    dependence_analysis *analysis;
    const ir_node *index;
    loop_conflicts found;
} search;

static bool is_allocated_in(const ir_node *pointer, const ir_region *body, int depth) {
    if (!ir_is_inside(pointer, body) || !depth) return false;
    if (pointer->op == IR_SELECT)
        return is_allocated_in(ir_arg(pointer, 1), body, depth - 1) &&
               is_allocated_in(ir_arg(pointer, 2), body, depth - 1);
    return ir_has_trait(pointer, IR_OP_ALLOCATES);
}

ir_nodes shared_accesses(arena *memory, const ir_region *body) {
    ir_nodes all = ir_all_nodes(memory, body), accesses = {0};
    ir_each_node (node, all) {
        bool is_plain = node->op == IR_LOAD || node->op == IR_STORE || node->op == IR_ACCUMULATE;
        if (is_plain && !is_allocated_in(ir_arg(node, 0), body, 12)) vec_push(memory, &accesses, node);
    }
    return accesses;
}

static bool joins(cluster *group, ir_node *node, int64_t offset) {
    const ir_node *first = group->whole.node;
    int64_t first_offset = 0;
    if (first->op != node->op || ir_arg(first, 0) != ir_arg(node, 0) || accessed_type(first) != accessed_type(node))
        return false;
    without_offset(ir_arg(first, 1), &first_offset);
    range *offsets = &group->whole.offsets;
    if (offset - first_offset < offsets->low) offsets->low = offset - first_offset;
    if (offset - first_offset > offsets->high) offsets->high = offset - first_offset;
    group->whole.region = common_region(group->whole.region, node->region);
    group->whole.is_several = true;
    return true;
}

static clusters cluster_accesses(arena *memory, ir_nodes accesses) {
    clusters all = {0};
    ir_table by_base = {0};
    ir_each_node (node, accesses) {
        int64_t offset = 0;
        const ir_node *base = without_offset(ir_arg(node, 1), &offset), *key = base ? base : ir_arg(node, 0);
        cluster *group = ir_table_get(&by_base, key);
        while (group && !joins(group, node, offset)) group = group->next;
        if (!group) {
            group = arena_copy(memory, &(cluster){access_of(node), .next = ir_table_get(&by_base, key)}, sizeof *group);
            ir_table_set(memory, &by_base, key, group);
            vec_push(memory, &all, group);
        }
        vec_push(memory, &group->members, node);
    }
    return all;
}

static bool has_stopped(search *s) {
    s->found.is_partial |= s->analysis->system.solves_left <= 0 || s->found.all.count == MOST_CONFLICTS;
    return s->found.is_partial;
}

static dependence ask(const search *s, access earlier, access later) {
    dependence_query query = carried_by(s->index, earlier, later);
    return depends(s->analysis, &query);
}

static void compare(search *s, const cluster *earlier, const cluster *later) {
    bool are_single = earlier->members.count == 1 && later->members.count == 1;
    if (!are_single && ask(s, earlier->whole, later->whole) == INDEPENDENT) return;
    ir_each_node (x, earlier->members) {
        ir_each_node (y, later->members) {
            if (has_stopped(s)) return;
            dependence answer = ask(s, access_of(x), access_of(y));
            if (answer != INDEPENDENT) vec_push(s->analysis->system.memory, &s->found.all, (conflict){x, y, answer});
        }
    }
}

loop_conflicts find_conflicts(dependence_analysis *analysis, const ir_node *index) {
    arena *memory = analysis->system.memory;
    search s = {analysis, index, .found.accesses = shared_accesses(memory, index->region)};
    clusters all = cluster_accesses(memory, s.found.accesses);
    dependence_analysis_renew(analysis);
    vec_each (writer, &all) {
        if ((*writer)->whole.node->op == IR_LOAD) continue;
        vec_each (other, &all) {
            if (has_stopped(&s)) return s.found;
            if (!may_alias(analysis->launch.function, ir_arg((*writer)->whole.node, 0),
                           ir_arg((*other)->whole.node, 0)))
                continue;
            compare(&s, *writer, *other);
            if ((*other)->whole.node->op == IR_LOAD) compare(&s, *other, *writer);
        }
    }
    return s.found;
}

static bool is_harmless(const conflict *one) {
    return one->earlier->op == IR_ACCUMULATE && one->later->op == IR_ACCUMULATE;
}

bool has_independent_trips(dependence_analysis *analysis, const ir_node *index) {
    loop_conflicts found = find_conflicts(analysis, index);
    vec_each (one, &found.all)
        if (!is_harmless(one)) return false;
    return !found.is_partial;
}

ir_node *independence_of_trips(dependence_analysis *analysis, const ir_node *index, ir_rewriter *r,
                               const ir_region *kernel) {
    enum { MOST_TESTS = 4 };
    loop_conflicts found = find_conflicts(analysis, index);
    uint32_t tests = 0;
    vec_each (one, &found.all)
        if (!is_harmless(one) && (one->answer != DEPENDENCE_UNKNOWN || ++tests > MOST_TESTS)) return NULL;
    ir_node *all = found.is_partial ? NULL : ir_bool(r->b, true);
    vec_each (one, &found.all) {
        if (!all || is_harmless(one)) continue;
        dependence_query query = carried_by(index, access_of(one->earlier), access_of(one->later));
        all = and_independent(analysis, all, &query, r, kernel);
    }
    return all;
}
