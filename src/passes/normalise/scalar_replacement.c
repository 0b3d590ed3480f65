// Keeps an element that every trip of a loop updates in a register: it is loaded once, carried, and stored once. That
// saves the accesses, and leaves a loop that writes nothing, which can be tiled.
//
//     for k { c[i] = c[i] + a[k] }              =>    c[i] = for k (s = c[i]) { s + a[k] }
//     c[i] = 0; for k { c[i] = c[i] + a[k] }    =>    c[i] = for k (s = 0) { s + a[k] }
//     for k { if (a[k] > 0) c[i] += a[k] }      =>    c[i], if that changes it, = for k (s = c[i]) { s or s + a[k] }
//     c[i] = -1; for k { if (..) c[i] = k }     =>    c[i] = for k (s = -1) { s or k }
//
// No other access in the loop may touch the element, and the loop must have no guards.
#include "analysis/dependence.h"
#include "passes/pass.h"

enum { MOST_PROMOTED = 8, MOST_ROUNDS = 4, DEEPEST_CONDITION = 8 };

typedef struct {
    const ir_node *load, *store; // the load may be NULL
    const ir_node *first_store;  // just before the loop, to the same element; or NULL
    const ir_node *reload;       // of the same element just after the loop, or NULL
    const ir_node *branch;       // around the store, or NULL
    bool is_overwritten;         // after that, before anything else reads it
    ir_node *carried;            // in the loop's copy
} element;

typedef struct {
    element at[MOST_PROMOTED];
    uint32_t count;
} elements;

typedef struct {
    pass base;
    dependence_analysis *analysis;
    ir_table of_loop; // a `for` -> elements *
    ir_table is_dropped;
    ir_table of_branch; // an `if` -> element *
} promoter;

static bool always_meet(const ir_node *access, const ir_node *other) {
    return is_same_element(access, other) && !ir_mask(access) && !ir_mask(other);
}

// Whether nothing else in the loop may touch the store's element, but for one load of it that comes first.
static bool has_element_alone(const promoter *p, const ir_node *loop, ir_nodes all, const ir_node *store,
                              const ir_node **load) {
    ir_each_node (other, all) {
        if (other == store || !is_access(other)) continue;
        dependence_query query = {access_of(store), access_of(other), .common = loop->region};
        if (!is_same_element(other, store) && depends(p->analysis, &query) == INDEPENDENT) continue;
        if (*load || other->op != IR_LOAD || other->id > store->id || !always_meet(other, store)) return false;
        *load = other;
    }
    return !ir_mask(store);
}

static const ir_node *store_just_before(const ir_function *function, const ir_node *loop, const ir_node *store) {
    const ir_node *found = NULL;
    ir_each_node (node, loop->region->nodes) {
        if (node == loop) break;
        if (node->op == IR_STORE && always_meet(node, store))
            found = node;
        else if (node->regions[0] || ir_has_trait(node, IR_OP_EFFECT | IR_OP_GROUPED) ||
                 (is_access(node) && may_alias(function, ir_arg(node, 0), ir_arg(store, 0))))
            found = NULL;
    }
    return found;
}

// In `for k { c[i] -= ... }; c[i] /= d`, the sum need not pass through memory.
static void look_after(const promoter *p, const ir_node *loop, element *e) {
    bool is_after = false;
    ir_each_node (node, loop->region->nodes) {
        bool was_after = is_after;
        is_after |= node == loop;
        if (!was_after || ir_has_trait(node, IR_OP_PURE)) continue;
        if (node->op != IR_LOAD && node->op != IR_STORE) return;
        if (always_meet(node, e->store)) {
            e->is_overwritten = node->op == IR_STORE;
            if (e->is_overwritten || e->reload) return;
            e->reload = node;
            continue;
        }
        dependence_query query = within_iteration(access_of(e->store), access_of(node));
        if (depends(p->analysis, &query) != INDEPENDENT) return;
    }
}

// An iteration that never takes the branch still loads the element, and later passes may load it again. So where the
// branch picks among the iterations, no other may write that element, even if this one is not picked.
static bool owns_element(const promoter *p, const ir_node *store, const ir_node *branch) {
    const ir_node *kernel = kernel_around(branch);
    ir_nodes all = ir_all_nodes(p->base.c->function->memory, kernel->regions[0]), indices = {0};
    bool picks = false;
    for (const ir_region *around = branch->region; around != kernel->region; around = around->owner->region)
        if (around->owner->op == IR_PARALLEL) indices = joined(p->base.c->function->memory, indices, around->params);
    ir_each_node (index, indices) picks |= follows_from(ir_arg(branch, 0), index, DEEPEST_CONDITION);
    access anyway = {store, .region = branch->region, .is_several = true};
    ir_each_node (other, picks ? all : IR_NONE) {
        ir_each_node (index, other->op == IR_STORE ? indices : IR_NONE) {
            dependence_query earlier = carried_by(index, access_of(other), anyway),
                             later = carried_by(index, anyway, access_of(other));
            if (ir_is_inside(other, index->region) &&
                (depends(p->analysis, &earlier) != INDEPENDENT || depends(p->analysis, &later) != INDEPENDENT))
                return false;
        }
    }
    return true;
}

// The `if` around a store, if nothing else lies between it and the loop, and the element can be loaded before the loop
// whether or not the branch is taken. Otherwise NULL.
static const ir_node *branch_around(const promoter *p, const ir_node *store, const ir_node *loop) {
    const ir_node *branch = store->region->owner;
    const ir_node *kernel = kernel_around(loop);
    bool is_plain = branch->op == IR_IF && branch->region == loop->regions[0] && ir_arg(store, 0)->op == IR_PARAM;
    return is_plain && kernel && kernel->op == IR_PARALLEL && !(store->flags & IR_VOLATILE) &&
                   !ir_table_get(&p->of_branch, branch) && owns_element(p, store, branch)
               ? branch
               : NULL;
}

static void find_elements(promoter *p, const ir_node *loop) {
    const ir_function *function = p->base.c->function;
    const ir_region *body = loop->regions[0];
    if ((region_traits(body) & (IR_OP_EFFECT | IR_OP_GROUPED | IR_OP_COMBINES)) || region_contains(body, IR_PARALLEL) ||
        region_contains(body, IR_GROUPS))
        return;
    ir_nodes all = ir_all_nodes(function->memory, body);
    elements *found = arena_new(function->memory, elements, 1);
    dependence_analysis_renew(p->analysis);
    ir_each_node (store, all) {
        const ir_node *branch = store->op == IR_STORE && store->region != body ? branch_around(p, store, loop) : NULL;
        if (store->op != IR_STORE || (store->region != body && !branch) || ir_is_inside(ir_arg(store, 0), body) ||
            !is_computable(ir_arg(store, 1), body, IR_NONE))
            continue;
        const ir_node *load = NULL;
        if (!has_element_alone(p, loop, all, store, &load) || (!load && !branch) || found->count == MOST_PROMOTED)
            continue;
        const ir_node *first_store = store_just_before(function, loop, store);
        element *e = &found->at[found->count++];
        *e = (element){load, store, .first_store = first_store, .branch = branch};
        if (branch) ir_table_set(function->memory, &p->of_branch, branch, e);
        if (!branch) look_after(p, loop, e);
        if (e->reload) ir_table_set(function->memory, &p->is_dropped, e->reload, (void *)e->reload);
        if (load) ir_table_set(function->memory, &p->is_dropped, load, (void *)load);
        ir_table_set(function->memory, &p->is_dropped, store, store);
        if (first_store) ir_table_set(function->memory, &p->is_dropped, first_store, (void *)first_store);
    }
    if (found->count) ir_table_set(function->memory, &p->of_loop, loop, found);
}

// If no trip takes the branch, the element may be out of bounds. So its load is masked by the array's length, which the
// host supplies.
static ir_node *is_in_array(ir_rewriter *r, const element *e, ir_node *index) {
    ir_builder *b = r->b;
    ir_region *inside = b->region;
    while (kernel_around(b->region->owner)) b->region = b->region->owner->region;
    b->region = b->region->owner->region;
    ir_node *length =
        ir_cast(b, IR_CONVERT, index->type, length_in(b, ir_mapped(r, ir_arg(e->store, 0)), accessed_type(e->store)));
    b->region = inside;
    return ir_binary(b, IR_ULT, index, length);
}

// The branch also yields the element's new value, and the store is mapped to that result.
static void copy_branch(ir_rewriter *r, const element *e) {
    open_with_more(r, e->branch, IR_NONE);
    for (int arm = 0; arm < 2; arm++) {
        if (arm) ir_else(r->b, r->b->region->owner);
        ir_nodes own = ir_inline_region(r, e->branch->regions[arm]);
        ir_node *latest = e->store->region == e->branch->regions[arm] ? ir_mapped(r, ir_arg(e->store, 2)) : e->carried;
        ir_yield(r->b, joined(r->b->memory, own, IR_LIST(latest)));
    }
    ir_map(r, e->store, close_with_more(r, e->branch).at[0]);
}

static void copy_promoted(ir_rewriter *r, const ir_node *loop, elements *found) {
    ir_builder *b = r->b;
    const ir_region *body = loop->regions[0];
    ir_nodes args = ir_mapped_list(r, loop->args), indices = {0};
    // If the loop makes no trip, the element may not exist.
    ir_node *runs = ir_binary(b, IR_LT, args.at[0], args.at[1]);
    for (const element *e = found->at; e < found->at + found->count; e++) {
        vec_push(b->memory, &indices, recompute(r, ir_arg(e->store, 1), body, IR_NONE, IR_NONE));
        ir_node *exists = e->branch ? is_in_array(r, e, vec_last(&indices)) : e->reload ? NULL : runs;
        vec_push(b->memory, &args,
                 e->first_store ? ir_mapped(r, ir_arg(e->first_store, 2))
                                : ir_load(b, accessed_type(e->store), ir_mapped(r, ir_arg(e->store, 0)),
                                          vec_last(&indices), exists, 0));
    }
    ir_node *copy = ir_open(b, IR_FOR, args);
    for (uint32_t i = 0; i < found->count; i++) {
        ir_node *carried = found->at[i].carried = ir_region_param(copy, body->params.count + i);
        const ir_node *array = ir_arg(found->at[i].store, 0);
        if (array->op == IR_PARAM) carried->flags |= array->flags & IR_REDUCES;
        if (found->at[i].load) ir_map(r, found->at[i].load, carried);
    }
    ir_nodes next = inline_with(r, body, copy->regions[0]->params);
    for (const element *e = found->at; e < found->at + found->count; e++)
        vec_push(b->memory, &next, ir_mapped(r, e->branch ? (ir_node *)e->store : ir_arg(e->store, 2)));
    ir_yield(b, next);
    ir_nodes results = ir_close(b, copy);
    ir_map_list(r, loop->results, results);
    for (uint32_t i = 0; i < found->count; i++) {
        const element *e = &found->at[i];
        ir_node *last = results.at[loop->results.count + i];
        if (e->reload) ir_map(r, e->reload, last);
        if (e->reload && e->is_overwritten) continue;
        ir_node *is_due = e->first_store ? NULL
                          : e->branch    ? bits_differ(b, last, args.at[loop->args.count + i])
                                         : runs;
        ir_store(b, ir_mapped(r, ir_arg(e->store, 0)), indices.at[i], last, is_due, 0);
    }
}

static bool rewrite(ir_rewriter *r, ir_node *node) {
    const promoter *p = (const promoter *)r;
    elements *found = ir_table_get(&p->of_loop, node);
    const element *inside = ir_table_get(&p->of_branch, node);
    if (found) copy_promoted(r, node, found);
    if (inside) copy_branch(r, inside);
    return found || inside || ir_table_get(&p->is_dropped, node);
}

// Returns whether another round may find more: in a loop around one that has lost an element, or in the same branch.
static bool promote_once(const compilation *c) {
    promoter p = {.base = {.r.hook = rewrite, .c = c}, .analysis = dependence_analysis_create(c->function, NULL)};
    ir_nodes all = ir_all_nodes(c->function->memory, c->function->body);
    bool may_find_more = false;
    ir_each_node (node, all) {
        if (node->op != IR_FOR) continue;
        find_elements(&p, node);
        may_find_more |= ir_table_get(&p.of_loop, node) && node->region->owner && node->region->owner->op == IR_FOR;
    }
    if (p.of_loop.capacity) ir_rewrite(c->function, &p.base.r);
    return may_find_more || p.of_branch.capacity;
}

void promote_elements(const compilation *c) {
    for (int round = 0; c->options->optimises && round < MOST_ROUNDS && promote_once(c);) round++;
}
