// Recognises a level of a breadth-first search. Its iterations meet, but any order of them gives the same result.
//
//     if (d[v] == k && d[u] < 0) d[u] = k + 1
#include "analysis/aliases.h"
#include "passes/parallelise/plan.h"

enum { DEEPEST_TERM = 6 };

// What the accesses to one array show of a search that marks the elements that it reaches.
typedef struct {
    const loop_case *c;
    const ir_node *array;
    ir_nodes all, stores;
    ir_nodes own_tests, frontier_tests; // comparisons of an element that is then stored, and those of any other
} search;

static const ir_node *unconverted(const ir_node *value) {
    return value->op == IR_CONVERT || value->op == IR_ZEXT ? unconverted(ir_arg(value, 0)) : value;
}

static bool is_invariant_within(const loop_case *c, const ir_node *value, int depth) {
    if (!ir_is_inside(value, body_of(c))) return true;
    bool is_fixed = value->op == IR_LOAD ? !region_touches(c->p->function, body_of(c), ir_arg(value, 0), IR_OP_WRITES)
                                         : ir_has_trait(value, IR_OP_PURE);
    ir_each_node (argument, value->args) is_fixed = is_fixed && depth && is_invariant_within(c, argument, depth - 1);
    return is_fixed;
}

static bool is_invariant(const loop_case *c, const ir_node *value) {
    return is_invariant_within(c, value, DEEPEST_TERM);
}

static bool is_element(const search *s, const ir_node *value) {
    return unconverted(value)->op == IR_LOAD && ir_arg(unconverted(value), 0) == s->array &&
           ir_is_inside(value, body_of(s->c));
}

static const ir_node *element_in(const search *s, const ir_node *operation) {
    return unconverted(ir_arg(operation, !is_element(s, ir_arg(operation, 0))));
}

static const ir_node *compared_with(const search *s, const ir_node *test) {
    return ir_arg(test, is_element(s, ir_arg(test, 0)));
}

// The innermost branch around the store that tests the store's element; or NULL.
static const ir_node *guarding_branch(const loop_case *c, const ir_node *store) {
    for (const ir_region *around = store->region; around != body_of(c); around = around->owner->region)
        if (around->owner->op == IR_IF && load_behind(store, ir_arg(around->owner, 0))) return around->owner;
    return NULL;
}

bool tests_before_storing(const loop_case *c, const ir_node *store) {
    return guarding_branch(c, store) != NULL;
}

static bool decides_store(const search *s, const ir_node *test) {
    ir_each_node (store, s->stores) {
        const ir_node *condition = ir_arg(guarding_branch(s->c, store), 0);
        if (is_same_element(element_in(s, test), store) && follows_from(condition, test, DEEPEST_TERM)) return true;
    }
    return false;
}

static bool is_stored(const search *s, const ir_node *value) {
    ir_each_node (store, s->stores)
        if (unconverted(ir_arg(store, 2)) == value) return true;
    return false;
}

// False if an element is used for anything but a test against an invariant, or to make the next level's mark.
static bool sort_tests(search *s) {
    ir_each_node (user, s->all) {
        bool uses_element = false;
        ir_each_node (argument, user->args) uses_element |= is_element(s, argument);
        if (!uses_element || unconverted(user) != user || (user->op == IR_ADD && is_stored(s, user))) continue;
        if (!ir_has_trait(user, IR_OP_COMPARES) || is_element(s, compared_with(s, user)) ||
            !is_invariant(s->c, compared_with(s, user)))
            return false;
        vec_push(s->c->p->function->memory, decides_store(s, user) ? &s->own_tests : &s->frontier_tests, user);
    }
    return true;
}

static bool is_equality(const ir_node *test) {
    return test->op == IR_EQ || test->op == IR_NE;
}

// Whether neither the mark nor the value that it replaces can pass for the frontier's.
static bool ignores_marks(const search *s, const ir_node *test) {
    const ir_node *frontier = compared_with(s, test);
    ir_each_node (own, s->own_tests)
        if (is_same_value(compared_with(s, own), frontier) || (frontier->op == IR_CONST && !is_equality(own)))
            return false;
    ir_each_node (store, s->stores) {
        const ir_node *mark = unconverted(ir_arg(store, 2));
        if (is_same_value(mark, frontier) ||
            (mark->op == IR_CONST && frontier->op == IR_CONST && mark->imm == frontier->imm))
            return false;
    }
    return is_equality(test);
}

// An invariant, or one more than an element that was found to be on the frontier.
static bool stores_mark(const search *s, const ir_node *store) {
    const ir_node *mark = unconverted(ir_arg(store, 2)), *first = unconverted(ir_arg(s->stores.at[0], 2));
    if (mark->op != IR_ADD || !is_element(s, ir_arg(mark, 0)))
        return is_invariant(s->c, mark) && is_same_value(mark, first);
    if (ir_arg(mark, 1)->op != IR_CONST || first->op != IR_ADD || ir_arg(first, 1) != ir_arg(mark, 1)) return false;
    ir_each_node (test, s->frontier_tests)
        if (element_in(s, test) == element_in(s, mark)) return true;
    return false;
}

// Whether it does no harm if several iterations find an element unmarked.
static bool may_be_repeated(const search *s, const ir_node *store) {
    const ir_node *branch = guarding_branch(s->c, store);
    for (int arm = 0; arm < 2; arm++) {
        ir_nodes all = ir_all_nodes(s->c->p->function->memory, branch->regions[arm]);
        ir_each_node (node, all) {
            bool is_flag = node->op == IR_STORE && is_invariant(s->c, ir_arg(node, 2)) &&
                           (is_invariant(s->c, ir_arg(node, 1)) || is_same_value(ir_arg(node, 1), ir_arg(store, 1)));
            if ((ir_has_trait(node, IR_OP_WRITES) || node->op == IR_PRINT) && !is_flag && !ir_list_has(s->stores, node))
                return false;
        }
        ir_each_node (value, ir_terminator(branch->regions[arm])->args)
            if (ir_is_inside(value, branch->regions[arm]) && !is_invariant(s->c, value)) return false;
    }
    return true;
}

bool meets_itself(const loop_case *c, const ir_node *store) {
    dependence_query query = carried_by(ir_region_param(c->loop, 0), access_of(store), access_of(store));
    return depends(c->p->analysis, &query) != INDEPENDENT;
}

bool is_only_marked(const loop_case *c, const ir_node *array) {
    arena *memory = c->p->function->memory;
    search s = {c, array, .all = ir_all_nodes(memory, body_of(c))};
    ir_each_node (access, s.all) {
        if (!is_access(access) || !may_alias(c->p->function, ir_arg(access, 0), array)) continue;
        if (ir_arg(access, 0) != array) return false;
        if (access->op == IR_LOAD) continue;
        if (access->op != IR_STORE || !guarding_branch(c, access)) return false;
        vec_push(memory, &s.stores, access);
    }
    if (!sort_tests(&s)) return false;
    ir_each_node (test, s.frontier_tests)
        if (!ignores_marks(&s, test)) return false;
    ir_each_node (store, s.stores)
        if (!stores_mark(&s, store) || (meets_itself(c, store) && !may_be_repeated(&s, store))) return false;
    return true;
}
