// Sorts the conflicts that only the data can decide, by what their subscripts look like.
//
//     a[i] = a[parent[i]] + 1                        one end has a known range: inspected, which is then cheap
//     last[key[i]] = i, with fewer keys than i       likely to meet: inspected
//     next[i] = head[key[i]]; head[key[i]] = i       written for keys that repeat: inspected
//     out[place[i]] = x                              an inspection would cost more than the loop: the user's promise
#include "analysis/aliases.h"
#include "passes/parallelise/plan.h"

enum { DEEPEST_TERM = 6 };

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
    bool has_step = c->loop->flags & IR_COUNTS_TRIPS;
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
