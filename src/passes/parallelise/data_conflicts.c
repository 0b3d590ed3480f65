// Sorts the conflicts that only the data can decide, by what their subscripts look like.
//
//     a[i] = a[parent[i]] + 1                        one end has a known range: inspected, which is then cheap
//     last[key[i]] = i, with fewer keys than i       likely to meet: inspected
//     next[i] = head[key[i]]; head[key[i]] = i       written for keys that repeat: inspected
//     if (d[v] == k && d[u] < 0) d[u] = k + 1        the iterations meet, but any order gives the same result
//     out[place[i]] = x                              an inspection would cost more than the loop: the user's promise
#include <string.h>

#include "analysis/aliases.h"
#include "frontend/structure.h"
#include "passes/parallelise/plan.h"

enum { DEEPEST_TERM = 6 };

static const ir_region *body_of(const loop_case *c) {
    return c->loop->regions[0];
}

typedef struct {
    ir_table is_seen;
    bool counts_lengths; // an inner index follows from both ends of its loop, and not only from its start
    bool has_field, has_data;
} sources;

static bool is_assigned_field(const loop_case *c, const ir_node *value) {
    return value->op == IR_LOAD && ir_arg(value, 0)->op == IR_PARAM &&
           c->p->bindings[ir_arg(value, 0)->imm].kind == BINDING_FIELD;
}

// Finds whether a value follows from assigned fields, or from other data.
static void find_sources(const loop_case *c, const ir_node *value, sources *found) {
    if (!value || !value->region || ir_table_get(&found->is_seen, value)) return;
    ir_table_set(c->p->function->memory, &found->is_seen, value, found);
    if (is_assigned_field(c, value)) {
        found->has_field = true;
    } else if (loop_below(value) && ir_is_inside(value->region->owner, body_of(c))) {
        find_sources(c, loop_from(value), found);
        if (found->counts_lengths) find_sources(c, loop_below(value), found);
    } else if (!found->counts_lengths && value->op == IR_LOAD && (value->flags & IR_ROW_START)) {
        find_sources(c, ir_arg(value, 1), found);
    } else if (ir_has_trait(value, IR_OP_PURE) && value->op != IR_ARG && value->op != IR_RESULT) {
        ir_each_node (argument, value->args) find_sources(c, argument, found);
    } else {
        found->has_data |= affine_follows_data(c->p->analysis, value);
    }
}

bool rests_on_fields(const loop_case *c, const conflict *one) {
    sources found = {.counts_lengths = true};
    find_sources(c, ir_arg(one->earlier, 1), &found);
    find_sources(c, ir_arg(one->later, 1), &found);
    return found.has_field && !found.has_data;
}

static bool follows_data(const loop_case *c, const ir_node *value) {
    sources found = {0};
    find_sources(c, value, &found);
    return found.has_data;
}

bool is_at_data(const loop_case *c, const ir_node *access) {
    return follows_data(c, ir_arg(access, 1));
}

// A product is taken for the start of a row, unless its factor is the loop's step.
static bool counts_rows(const loop_case *c, const ir_node *term) {
    if (term->flags & IR_ROW_START) return true;
    bool has_step = c->loop->text && !strcmp(c->loop->text, COUNTS_TRIPS);
    return (term->op == IR_MUL || term->op == IR_SHL) &&
           !(has_step && ir_list_has(term->args, ir_region_param(c->loop, 0)));
}

// The term of a subscript that says where its row starts, such as `i * n`; or NULL.
static const ir_node *row_of(const loop_case *c, const ir_node *index, int depth) {
    if (counts_rows(c, index)) return follows_data(c, index) ? NULL : index;
    if (!depth || (index->op != IR_ADD && index->op != IR_SUB)) return NULL;
    const ir_node *first = row_of(c, ir_arg(index, 0), depth - 1);
    const ir_node *second = index->op == IR_ADD ? row_of(c, ir_arg(index, 1), depth - 1) : NULL;
    return first && (!second || !is_uniform(&c->along, first)) ? first : second;
}

static bool is_in_own_row(const loop_case *c, const ir_node *access) {
    const ir_node *row = row_of(c, ir_arg(access, 1), DEEPEST_TERM);
    return row && !is_uniform(&c->along, row);
}

// Whether the two can meet only if the data leads out of a row.
static bool keep_to_rows(const loop_case *c, const conflict *one) {
    const ir_node *x = row_of(c, ir_arg(one->earlier, 1), DEEPEST_TERM);
    const ir_node *y = row_of(c, ir_arg(one->later, 1), DEEPEST_TERM);
    if (!x || !y) return false;
    return is_same_value(x, y) ? !is_uniform(&c->along, x) : is_uniform(&c->along, x) && is_uniform(&c->along, y);
}

// Whether a subscript is a key or a hash of one, and no step of a walk along some segment.
static bool is_key(const loop_case *c, const ir_node *index, int depth) {
    if (index->op == IR_LOAD || index->op == IR_AND || index->op == IR_REM || !ir_is_inside(index, body_of(c)))
        return true;
    if (!depth || loop_below(index)) return false;
    if (index->op == IR_ARG || index->op == IR_RESULT) {
        const ir_node *probing = index->op == IR_ARG ? index->region->owner : index->owner;
        const ir_node *start = probing->op == IR_LOOP ? ir_arg(probing, (uint32_t)index->imm) : NULL;
        return start && (start->op == IR_AND || start->op == IR_REM);
    }
    ir_each_node (argument, index->args)
        if (!is_key(c, argument, depth - 1)) return false;
    return true;
}

// Whatever comes out of an inner branch or loop may follow from the element too.
static bool may_follow_element(const loop_case *c, const ir_node *value, const ir_node *store, int *budget) {
    if (!ir_is_inside(value, body_of(c)) || loop_below(value)) return false;
    if (--*budget < 0 || value->op == IR_ARG || value->op == IR_RESULT) return true;
    if (value->op == IR_LOAD && is_same_element(value, store)) return true;
    ir_each_node (argument, value->args)
        if (may_follow_element(c, argument, store, budget)) return true;
    return false;
}

static bool updates_element(const loop_case *c, const ir_node *store) {
    int budget = 256;
    return region_touches(c->p->function, body_of(c), ir_arg(store, 0), IR_OP_READS) &&
           may_follow_element(c, ir_arg(store, 2), store, &budget);
}

static bool may_be_skipped(const loop_case *c, const ir_node *node) {
    for (const ir_region *around = node->region; around != body_of(c); around = around->owner->region)
        if (around->owner->op != IR_FOR || !is_computable(ir_arg(around->owner, 1), body_of(c), IR_NONE)) return true;
    return false;
}

// What the access's index was last checked against; or NULL.
static const ir_node *checked_length(const loop_case *c, const ir_node *access) {
    ir_nodes all = ir_all_nodes(c->p->function->memory, body_of(c));
    const ir_node *length = NULL;
    ir_each_node (guard, all) {
        const ir_node *test = guard->op == IR_GUARD && guard->id < access->id ? ir_arg(guard, 0) : NULL;
        if (test && test->op == IR_ULT && ir_arg(test, 0) == ir_arg(access, 1)) length = ir_arg(test, 1);
    }
    return length;
}

// The trips of a `for` at this launch; 0 if data decides them.
static double present_trips(const loop_case *c, const ir_node *loop) {
    launch_values *launch = &c->p->analysis->launch;
    uint64_t from = 0, below = 0;
    launch_assume(launch, ASSUME_VALUES);
    bool is_known = launch_constant(launch, ir_arg(loop, 0), &from) && launch_constant(launch, ir_arg(loop, 1), &below);
    return is_known ? (double)(int64_t)below - (double)(int64_t)from : 0;
}

static double present_bytes(const loop_case *c, const ir_node *pointer, int depth) {
    if (pointer->op != IR_SELECT || !depth) return (double)launch_bytes(&c->p->analysis->launch, pointer);
    return present_bytes(c, ir_arg(pointer, 1), depth - 1) + present_bytes(c, ir_arg(pointer, 2), depth - 1);
}

// Whether the marked loops around the store have more iterations than its array has elements. That is presumed of a
// column whose row is found by a search, as a map's value is.
static bool outnumbers_elements(const loop_case *c, const ir_node *store) {
    const ir_node *index = ir_region_param(c->loop, 0), *length = checked_length(c, store), *array = ir_arg(store, 0);
    double iterations = present_trips(c, c->loop), bytes = present_bytes(c, array, DEEPEST_TERM);
    for (const ir_region *around = store->region; around != body_of(c); around = around->owner->region)
        if (around->owner->flags & IR_MARKED) iterations *= present_trips(c, around->owner);
    if (bytes > 0 && iterations * ir_scalar_bytes(accessed_type(store)) > bytes) return true;
    if (!length)
        return array->op == IR_PARAM && c->p->bindings[array->imm].kind == BINDING_COLUMN &&
               ir_arg(store, 1)->op == IR_RESULT;
    // The query also has the task translated again if a later run has too many.
    uint64_t bits = 0;
    if (iterations <= 0 || !launch_constant(&c->p->analysis->launch, length, &bits)) return false;
    query_term terms[] = {{index, END_SECOND, 1}, {index, END_FIRST, -1}, {length, END_FIRST, -1}};
    dependence_query query = carried_by(index, access_of(store), access_of(store));
    vec_push(c->p->function->memory, &query.facts, (query_fact){{terms, COUNT_OF(terms), COUNT_OF(terms)}, 0});
    return depends(c->p->analysis, &query) != INDEPENDENT;
}

// A store that many iterations skip may well be a filter's, unless it updates its element.
static bool is_crowded(const loop_case *c, const ir_node *store) {
    bool updates_key = updates_element(c, store) && is_key(c, ir_arg(store, 1), DEEPEST_TERM);
    return is_at_data(c, store) && (updates_key || !may_be_skipped(c, store)) && outnumbers_elements(c, store);
}

// Whether an element at a key is read, and then replaced by a value that does not follow from it.
static bool replaces_at_key(const loop_case *c, const conflict *one) {
    const ir_node *load = one->earlier->op == IR_LOAD ? one->earlier : one->later, *store = writer_of(one);
    if (load->op != IR_LOAD || store->op != IR_STORE || load->id > store->id) return false;
    const ir_node *index = ir_arg(store, 1), *read_at = ir_arg(load, 1);
    bool ends_probing = index->op == IR_RESULT && read_at->region == index->owner->regions[0];
    return (is_same_element(load, store) || ends_probing) && affine_follows_data(c->p->analysis, index) &&
           is_at_data(c, store) && !is_uniform(&c->along, index) && !is_in_own_row(c, store) &&
           is_key(c, index, DEEPEST_TERM) && !updates_element(c, store);
}

static bool has_scaled_term(const loop_case *c, const ir_node *index, int depth) {
    if (counts_rows(c, index) || !depth) return true;
    if (loop_below(index) && ir_is_inside(index->region->owner, body_of(c)))
        return !loop_from(index) || has_scaled_term(c, loop_from(index), depth - 1);
    ir_each_node (term, index->op == IR_ADD || index->op == IR_SUB ? index->args : IR_NONE)
        if (has_scaled_term(c, term, depth - 1)) return true;
    return false;
}

bool may_overrun(const loop_case *c, const ir_node *access) {
    sources found = {.counts_lengths = true};
    find_sources(c, ir_arg(access, 1), &found);
    return found.has_data && !is_at_data(c, access) && !has_scaled_term(c, ir_arg(access, 1), DEEPEST_TERM);
}

bool needs_inspection(const loop_case *c, const conflict *one) {
    if (may_overrun(c, one->earlier) || may_overrun(c, one->later) || replaces_at_key(c, one)) return true;
    if (one->earlier == one->later) return !is_in_own_row(c, one->later) && is_crowded(c, one->later);
    return is_at_data(c, one->earlier) != is_at_data(c, one->later) && !keep_to_rows(c, one);
}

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
