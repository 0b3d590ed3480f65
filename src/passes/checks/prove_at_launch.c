// Tests a kernel's guards once on the host, from the ranges of its indices, instead of once in each iteration.
//
//     parallel (i < n) { guard i < length; a[i] = 0 }    =>    if (n <= length) parallel (i < n) { a[i] = 0 }
//                                                              else the kernel as it was
//
// A failed proof never throws; it only picks the variant that checks. Some proofs fail more often, such as those that
// rest on what a loaded value could be. A third variant, between these two, does without them.
// Before them all comes one that rests on a look at the data (look.c), if that settles every check that is left.
//
// A host loop whose guards can all be proven gets one test for all its steps, so that later passes may reorder them.
// Where that test fails, its launches are proven one by one.
#include <string.h>

#include "analysis/hulls.h"
#include "ir/failure.h"
#include "passes/checks/look.h"
#include "passes/checks/proofs.h"

enum { MOST_STEPS = 20000, COSTLIEST_PROVEN_WHOLE = 2000, MOST_GUARDS_FOR_A_LOOK = 64 };

typedef struct {
    pass base;
    look look;
    ir_node *root;
    proofs proofs;
    tier current;
    bool has_read_elements; // the host has, in some kernel's place
} prover;

static void copy_root(prover *p, tier highest) {
    p->current = highest;
    if (p->root->op == IR_BLOCK)
        ir_inline_region(&p->base.r, p->root->regions[0]);
    else
        ir_copy_node(&p->base.r, p->root);
}

static void remark_on_look(const prover *p) {
    ir_each_node (load, p->look.loads)
        ir_add_remark(p->base.c->function, load->site, false,
                      "%s, looks at the values in %s first, and then needs no checks",
                      p->look.never_waits ? "when the host has them too" : "when large enough",
                      ir_arg(load, 0)->text ? ir_arg(load, 0)->text : "an array");
}

// Returns the host's bool for whether that variant ran; or NULL, having built nothing, if a look would not settle all.
static ir_node *copy_after_look(prover *p, ir_nodes left) {
    ir_builder *b = p->base.r.b;
    look *l = &p->look;
    if (!left.count || left.count > MOST_GUARDS_FOR_A_LOOK || !p->base.c->options->optimises ||
        (!l->never_waits && ir_contains(p->root, IR_GROUPS)))
        return NULL;
    ir_nodes all = ir_all_nodes(b->memory, l->finder.kernel);
    ir_each_node (node, all)
        if (node->op == IR_GUARD) vec_push(b->memory, &l->guards, node);
    ir_node *pays = l->never_waits ? ir_bool(b, true) : pays_to_look(l, runs_of_busiest(&l->finder, l->guards));
    if (ir_is_int(pays, 0)) return NULL;
    ir_node *looks =
        ir_open(b, IR_IF, IR_LIST(both(b, pays, both(b, p->proofs.conditions[LIKELY], p->proofs.conditions[HOPEFUL]))));
    l->finder = finder_for(&p->base.r, l->finder.kernel);
    l->finder.steps_left = MOST_STEPS;
    l->finder.of_load = look_at;
    ir_each_node (guard, left) {
        l->goal = guard;
        if (prove_guard(&p->proofs, guard)) continue;
        ir_abandon(b, looks);
        return NULL;
    }
    l->goal = NULL;
    prove_all(&p->proofs);
    ir_nodes in_bounds = bounding_nodes(b->memory, l->finder.kernel);
    ir_each_node (load, l->never_waits ? IR_NONE : l->loads) {
        const interval *bounds = ir_table_get(&l->bounds, load);
        if (bounds->low == bounds->high || ir_list_has(in_bounds, load))
            record_proof(&p->proofs, load, bounds->valid, false);
    }
    ir_node *holds = ir_open(b, IR_IF, IR_LIST(p->proofs.conditions[SEEN]));
    copy_root(p, SEEN);
    ir_close(b, holds);
    remark_on_look(p);
    return close_or_zeros(b, looks, IR_LIST(p->proofs.conditions[SEEN])).at[0];
}

// A glance is a look that never waits: the host reads single elements from its own copy of an array. It pays on a GPU,
// because a kernel with no checks has no failure record to wait for. The kernel still loads the elements itself, so
// that its arguments stay the same. A nest with loops gains more from a full look.
static ir_node *copy_after_glance(prover *p, ir_nodes left) {
    const ir_node *root = p->root;
    bool suits = root->op == IR_GROUPS || (root->op == IR_PARALLEL && !has_loop(root->regions[0]));
    if (!p->base.c->target->runs_grids || !suits || root->region->owner) return NULL;
    look before = p->look;
    p->look.never_waits = true;
    ir_node *has_run = copy_after_look(p, left);
    if (has_run) return has_run;
    p->look = before;
    p->proofs.conditions[SEEN] = NULL;
    forget_proofs(&p->proofs, left);
    return NULL;
}

static void copy_from_tier(prover *p, tier highest) {
    ir_builder *b = p->base.r.b;
    ir_node *condition = p->proofs.conditions[LIKELY];
    if (highest == HOPEFUL && !p->proofs.conditions[HOPEFUL]) highest = LIKELY;
    if (highest == HOPEFUL) condition = both(b, condition, p->proofs.conditions[HOPEFUL]);
    bool is_certain = highest == CHECKED || !condition || ir_is_int(condition, 1);
    ir_node *proven = is_certain ? NULL : ir_open(b, IR_IF, IR_LIST(condition));
    copy_root(p, highest);
    if (!proven) return;
    ir_else(b, proven);
    copy_from_tier(p, highest - 1);
    ir_close(b, proven);
}

// A host loop around a kernel is proven with it, so that the two may later change places; so is a
// block of loops that may fuse.
static bool is_root(const ir_node *node) {
    if (node->op != IR_FOR) return is_kernel(node) || node->op == IR_BLOCK;
    uint32_t kernels = 0;
    ir_each_node (inner, node->regions[0]->nodes) {
        if (inner->op != IR_PARALLEL && inner->op != IR_YIELD && !ir_has_trait(inner, IR_OP_PURE)) return false;
        bool has_fixed_bounds = inner->op == IR_PARALLEL;
        ir_each_node (bound, inner->args) has_fixed_bounds &= is_computable(bound, node->regions[0], IR_NONE);
        kernels += has_fixed_bounds;
    }
    return kernels == 1 && !node->results.count;
}

static bool copy_proven(prover *p, const ir_node *node) {
    ir_rewriter *r = &p->base.r;
    if (!is_proven(&p->proofs, node, p->current)) return false;
    if (node->op == IR_LOAD)
        copy_as_seen(&p->look, r, (ir_node *)node);
    else
        copy_as_proven(r, node);
    p->has_read_elements |= node->op == IR_LOAD;
    return true;
}

// Returns the guards that are left.
static ir_nodes prove_root(prover *p, ir_node *root, const ir_node *fixed) {
    ir_rewriter *r = &p->base.r;
    p->root = root;
    p->look = (look){finder_for(r, root->regions[0]), .c = p->base.c};
    p->look.finder.steps_left = MOST_STEPS;
    p->look.finder.fixed = fixed;
    begin_proofs(&p->proofs, &p->look.finder, root->regions[0]);
    return prove_all(&p->proofs);
}

static ir_node *all_conditions(const prover *p) {
    ir_builder *b = p->base.r.b;
    return both(b, both(b, ir_bool(b, true), p->proofs.conditions[LIKELY]), p->proofs.conditions[HOPEFUL]);
}

static bool has_moving_range(const ir_region *body) {
    ir_each_node (node, body->nodes)
        ir_each_node (bound, node->op == IR_PARALLEL ? node->args : IR_NONE)
            if (!is_computable(bound, body, IR_NONE)) return true;
    return false;
}

// Intervals over all steps are too wide for a wavefront's `a[i][t - i]`. Where they fail, the host tests each step in
// advance. A node stays proven only if both ways prove it.
static ir_node *or_proven_in_turn(prover *p, ir_node *loop, ir_nodes all, ir_node *holds) {
    ir_rewriter *r = &p->base.r;
    ir_builder *b = r->b;
    uint8_t *for_all_steps = arena_new(b->memory, uint8_t, all.count);
    for (uint32_t i = 0; i < all.count; i++) for_all_steps[i] = p->proofs.proven_from[all.at[i]->id];
    forget_proofs(&p->proofs, all);
    ir_node *fails = ir_open(b, IR_IF, IR_LIST(ir_not(b, holds)));
    ir_node *steps = ir_open(b, IR_LOOP, IR_LIST(ir_mapped(r, ir_arg(loop, 0)), ir_bool(b, true)));
    ir_map(r, ir_region_param(loop, 0), ir_region_param(steps, 0));
    ir_node *passes = prove_root(p, loop, ir_region_param(loop, 0)).count ? ir_bool(b, false) : all_conditions(p);
    ir_node *next = ir_with_int(b, IR_ADD, ir_region_param(steps, 0), 1);
    ir_yield(b, IR_LIST(both(b, passes, ir_binary(b, IR_LT, next, ir_mapped(r, ir_arg(loop, 1)))), next, passes));
    ir_node *have_passed = ir_close(b, steps).at[1];
    ir_yield(b, IR_LIST(have_passed));
    ir_else(b, fails);
    ir_yield(b, IR_LIST(ir_bool(b, true)));
    for (uint32_t i = 0; i < all.count; i++) {
        uint8_t *proven = &p->proofs.proven_from[all.at[i]->id];
        if (ir_is_int(passes, 0) || !for_all_steps[i]) *proven = for_all_steps[i];
    }
    return ir_close(b, fails).at[0];
}

static bool prove_whole_loop(prover *p, ir_node *loop) {
    ir_rewriter *r = &p->base.r;
    ir_builder *b = r->b;
    if (loop->op != IR_FOR || !p->base.c->options->optimises || !ir_contains(loop, IR_PARALLEL) ||
        ir_contains(loop, IR_GROUPS) || region_cost(loop->regions[0]) > COSTLIEST_PROVEN_WHOLE)
        return false;
    bool is_settled = !prove_root(p, loop, NULL).count;
    ir_nodes all = ir_all_nodes(b->memory, loop->regions[0]);
    ir_node *holds = all_conditions(p);
    is_settled &= !ir_is_int(holds, 0);
    if (is_settled && !ir_is_int(holds, 1) && has_moving_range(loop->regions[0]))
        holds = or_proven_in_turn(p, loop, all, holds);
    ir_node *branch = is_settled && !ir_is_int(holds, 1) ? ir_open(b, IR_IF, IR_LIST(holds)) : NULL;
    p->current = HOPEFUL;
    if (is_settled) ir_copy_node(r, loop);
    p->root = NULL;
    forget_proofs(&p->proofs, all);
    if (!branch) return is_settled;
    ir_yield(b, ir_mapped_list(r, loop->results));
    ir_else(b, branch);
    ir_copy_node(r, loop);
    ir_yield(b, ir_mapped_list(r, loop->results));
    ir_map_list(r, loop->results, ir_close(b, branch));
    return true;
}

static bool rewrite(ir_rewriter *r, ir_node *node) {
    prover *p = (prover *)r;
    if (p->root && node->op == IR_BLOCK) {
        ir_inline_region(r, node->regions[0]);
        return true;
    }
    if (p->root) return copy_proven(p, node);
    if (!is_root(node)) return prove_whole_loop(p, node);
    ir_nodes left = prove_root(p, node, NULL);
    ir_node *has_run = copy_after_glance(p, left);
    if (!has_run) has_run = copy_after_look(p, left);
    ir_each_node (guard, left) {
        if (node->op == IR_GROUPS && loop_depth(guard, node->regions[0])) continue; // see prove_in_groups.c
        ir_add_remark(r->b->function, guard->site, false, "%skeeps a check in each iteration, for %s",
                      has_run ? "without that look, " : "", ir_failure_subject(r->b->memory, guard->text));
    }
    ir_node *otherwise = has_run ? ir_open(r->b, IR_IF, IR_LIST(ir_not(r->b, has_run))) : NULL;
    copy_from_tier(p, HOPEFUL);
    if (otherwise) ir_close(r->b, otherwise);
    p->root = NULL;
    return true;
}

void prove_guards(const compilation *c) {
    prover p = {.base = {.r.hook = rewrite, .c = c}, .proofs = proofs_for(c->function)};
    ir_rewrite(c->function, &p.base.r);
    if (!p.has_read_elements) return;
    hoist_from_kernels(c);
    collapse_nests(c);
}
