// Runs KernelContext work-groups on a device that has none, such as a CPU. One thread takes a whole group. The code
// between two barriers, a "stretch", becomes a parallel loop over the work-items.
//
//     groups {                               parallel (group) {
//         x = a[id]; local[item] = x             parallel (item) { x = a[id]; local[item] = x; xs[item] = x }
//         barrier                      =>        parallel (item) { a[id] = xs[item] + local[7 - item] }
//         a[id] = x + local[7 - item]        }
//     }
//
// Control flow around barriers is done once for the group. Values that outlive a stretch wait in arrays, unless they
// can be recomputed from the ids. Work-items may disagree about reaching a barrier (some returned early, say). Each
// then has a flag that says whether it takes part, and the group goes on for as long as any does.
#include "analysis/variation.h"
#include "passes/checks/ranks.h"
#include "passes/pass.h"
#include "passes/workgroups/groups.h"

typedef struct {
    pass base;
    const ir_node *groups;
    variations across;
    ir_nodes group_ids;
    ir_node *exit, *next_group_rank;
    ir_table home;     // a value -> the first node of the stretch that defines it
    ir_table slots;    // a value that outlives its stretch, or a private array that does -> its array
    ir_table is_known; // a value -> the stretch being built, if it is mapped there
    ir_node *stretch, *item;
    ir_node *alive;  // flags; NULL if no work-item can fail, or if a barrier follows every stretch
    ir_node *status; // NULL if there are no guards
} splitter;

// Several values that each work-item copies to arrays when its stretch ends.
typedef struct {
    ir_nodes values, destinations;
    ir_node *if_true_set; // a flag for the group, set if the first value is true in some work-item
} handover;

static const ir_region *body_of(const splitter *s) {
    return s->groups->regions[0];
}

static bool is_for_the_group(const splitter *s, const ir_node *node) {
    return node->op == IR_SHARED || (ir_has_trait(node, IR_OP_PURE) && is_uniform(&s->across, node));
}

static bool ends_stretch(const ir_node *node) {
    return node->op == IR_YIELD || ir_contains(node, IR_BARRIER);
}

static bool is_recomputable(const splitter *s, const ir_node *value, int depth) {
    if (is_uniform(&s->across, value)) return true;
    if (value->op == IR_ARG) return value->region == body_of(s);
    if (!depth || !ir_has_trait(value, IR_OP_PURE) || node_cost(value) > 1) return false;
    ir_each_node (argument, value->args)
        if (!is_recomputable(s, argument, depth - 1)) return false;
    return true;
}

static ir_type stored_type(ir_type type) {
    return type == IR_BOOL ? IR_I32 : type;
}

static ir_node *new_slot(splitter *s, ir_type type) {
    return ir_allocate(s->base.r.b, IR_PRIVATE, (uint64_t)group_items(s->groups) * ir_scalar_bytes(stored_type(type)));
}

static void save(splitter *s, ir_node *slot, ir_node *value) {
    ir_builder *b = s->base.r.b;
    ir_store(b, slot, s->item, value->type == IR_BOOL ? to_i32(b, value) : value, NULL, 0);
}

static ir_node *restore(splitter *s, ir_node *slot, ir_type type) {
    ir_node *stored = ir_load(s->base.r.b, stored_type(type), slot, s->item, NULL, 0);
    return type == IR_BOOL ? ir_with_int(s->base.r.b, IR_NE, stored, 0) : stored;
}

static _Noreturn void refuse_choice_of_arrays(arena *memory, const ir_node *choice) {
    arena_fail(memory, ERROR_REFUSED,
               "a variable may hold one of several private arrays that live across a barrier; use one array with an "
               "offset instead%s",
               ir_site_trace(memory, choice->site));
}

static void need_slot(splitter *s, ir_node *value) {
    arena *memory = s->base.r.b->memory;
    if (ir_table_get(&s->slots, value)) return;
    if (value->op != IR_PRIVATE && value->type == IR_PTR && variation_of(&s->across, value).is_own)
        refuse_choice_of_arrays(memory, value);
    ir_table_set(memory, &s->slots, value,
                 value->op == IR_PRIVATE ? ir_allocate(s->base.r.b, IR_PRIVATE, value->imm * group_items(s->groups))
                                         : new_slot(s, value->type));
}

static void note_uses(splitter *s, const ir_node *user, const ir_node *stretch) {
    ir_each_node (value, user->args) {
        const ir_node *home = ir_table_get(&s->home, value);
        if (home && home != stretch && !is_recomputable(s, value, 5)) need_slot(s, value);
    }
}

static bool is_per_item(const splitter *s, const ir_node *value) {
    return !is_uniform(&s->across, value);
}

static void plan_region(splitter *s, const ir_region *region) {
    arena *memory = s->base.r.b->memory;
    ir_node *stretch = NULL;
    ir_each_node (node, region->nodes) {
        if (!stretch) stretch = node;
        if (ends_stretch(node)) {
            note_uses(s, node, node->op == IR_YIELD ? stretch : NULL);
            ir_nodes defined = joined(memory, node->results, node->regions[0] ? node->regions[0]->params : IR_NONE);
            ir_each_node (value, defined)
                if (!is_uniform(&s->across, value)) need_slot(s, value);
            for (int i = 0; i < 2 && node->regions[i]; i++) plan_region(s, node->regions[i]);
            stretch = NULL;
        } else if (!is_for_the_group(s, node)) {
            note_uses(s, node, stretch);
            for (int i = 0; i < 2 && node->regions[i]; i++) {
                ir_nodes inner = ir_all_nodes(memory, node->regions[i]);
                ir_each_node (user, inner) note_uses(s, user, stretch);
            }
            ir_table_set(memory, &s->home, node, stretch);
            ir_each_node (result, node->results) ir_table_set(memory, &s->home, result, stretch);
        }
    }
}

// Makes a value from before this stretch available in it.
static ir_node *bring_in(splitter *s, ir_node *value) {
    ir_rewriter *r = &s->base.r;
    ir_node *slot = ir_table_get(&s->slots, value);
    if (value->op == IR_CONST) return value;
    bool is_id = value->op == IR_ARG && value->region == body_of(s);
    if (is_per_item(s, value) && !is_id && ir_table_get(&s->is_known, value) != s->stretch) {
        if (slot) {
            ir_map(r, value, value->op == IR_PRIVATE ? slot : restore(s, slot, value->type));
        } else {
            ir_each_node (argument, value->args) bring_in(s, argument);
            ir_copy_node(r, value);
        }
        ir_table_set(r->b->memory, &s->is_known, value, s->stretch);
    }
    return ir_mapped(r, value);
}

static void keep(splitter *s, ir_node *value) {
    ir_node *slot = ir_table_get(&s->slots, value);
    ir_table_set(s->base.r.b->memory, &s->is_known, value, s->stretch);
    if (slot && value->op != IR_PRIVATE) save(s, slot, ir_mapped(&s->base.r, value));
}

static void copy_into_stretch(splitter *s, ir_node *node) {
    arena *memory = s->base.r.b->memory;
    ir_each_node (value, node->args) bring_in(s, value);
    for (int i = 0; i < 2 && node->regions[i]; i++) {
        ir_nodes captures = ir_captures(memory, node->regions[i]);
        ir_each_node (value, captures) bring_in(s, value);
    }
    if (node->op == IR_PRIVATE && ir_table_get(&s->slots, node))
        bring_in(s, node);
    else
        ir_rewrite_node(&s->base.r, node);
    keep(s, node);
    ir_each_node (result, node->results) keep(s, result);
}

static void open_stretch(splitter *s, ir_node *takes_part) {
    ir_builder *b = s->base.r.b;
    const ir_node *g = s->groups;
    s->stretch = ir_open(
        b, IR_PARALLEL, IR_LIST(ir_i32(b, group_side(g, 2)), ir_i32(b, group_side(g, 1)), ir_i32(b, group_side(g, 0))));
    ir_nodes local =
        IR_LIST(ir_region_param(s->stretch, 2), ir_region_param(s->stretch, 1), ir_region_param(s->stretch, 0));
    ir_map_list(&s->base.r, body_of(s)->params, work_item_ids(b, g, s->group_ids, local));
    s->item = item_in_group(b, g, local);
    ir_node *runs = takes_part ? restore(s, takes_part, IR_BOOL) : NULL;
    if (s->alive) runs = both(b, runs, restore(s, s->alive, IR_BOOL));
    if (runs) ir_open(b, IR_IF, IR_LIST(runs));
}

static void close_stretch(splitter *s) {
    ir_builder *b = s->base.r.b;
    if (b->region->owner != s->stretch) ir_close(b, b->region->owner);
    ir_close(b, s->stretch);
    s->stretch = NULL;
}

// The others go on up to a barrier, since one of them may fail too, and rank before.
static void leave_if_failed(splitter *s) {
    ir_builder *b = s->base.r.b;
    if (!s->status) return;
    ir_node *failed = open_unlikely(b, has_failed_before(b, s->status, s->next_group_rank));
    ir_jump(b, IR_BREAK, s->exit, IR_NONE);
    ir_close(b, failed);
}

static void raise_flag_if(ir_builder *b, ir_node *condition, ir_node *flag) {
    ir_store(b, flag, ir_i32(b, 0), ir_i32(b, 1), condition, 0);
}

static ir_node *lowered_flag(ir_builder *b) {
    ir_node *flag = ir_allocate(b, IR_PRIVATE, 4);
    ir_store(b, flag, ir_i32(b, 0), ir_i32(b, 0), NULL, 0);
    return flag;
}

// All values are read before any is written: they may be each other's destinations.
static void hand_over(splitter *s, const handover *h) {
    ir_nodes values = {0};
    ir_each_node (value, h->values) vec_push(s->base.r.b->memory, &values, bring_in(s, value));
    for (uint32_t i = 0; i < values.count; i++) save(s, h->destinations.at[i], values.at[i]);
    if (h->if_true_set && values.count) raise_flag_if(s->base.r.b, values.at[0], h->if_true_set);
}

static void hand_over_alone(splitter *s, const handover *h, ir_node *takes_part) {
    if (!h->values.count) return;
    open_stretch(s, takes_part);
    hand_over(s, h);
    close_stretch(s);
}

// Adds to `h` the values whose receivers are per work-item, and returns the others.
static ir_nodes sort_values(splitter *s, ir_nodes values, ir_nodes receivers, handover *h) {
    arena *memory = s->base.r.b->memory;
    ir_nodes for_the_group = {0};
    for (uint32_t i = 0; i < receivers.count; i++) {
        ir_node *slot = ir_table_get(&s->slots, receivers.at[i]);
        vec_push(memory, slot ? &h->values : &for_the_group, values.at[i]);
        if (slot) vec_push(memory, &h->destinations, slot);
    }
    return for_the_group;
}

static void split_control(splitter *s, ir_node *node, ir_node *takes_part);

static void split_region(splitter *s, const ir_region *region, ir_node *takes_part, const handover *at_end) {
    ir_nodes waiting = {0};
    ir_each_node (node, region->nodes) {
        if (!ends_stretch(node)) {
            if (!is_for_the_group(s, node))
                vec_push(s->base.r.b->memory, &waiting, node);
            else
                ir_rewrite_node(&s->base.r, node);
            continue;
        }
        bool is_last = node->op == IR_YIELD;
        if (waiting.count || (is_last && at_end->values.count)) {
            open_stretch(s, takes_part);
            bool may_fail = false;
            ir_each_node (member, waiting) may_fail |= s->alive && ir_contains(member, IR_GUARD);
            if (may_fail) save(s, s->alive, ir_bool(s->base.r.b, false));
            ir_each_node (member, waiting) copy_into_stretch(s, member);
            if (may_fail) save(s, s->alive, ir_bool(s->base.r.b, true));
            if (is_last) hand_over(s, at_end);
            close_stretch(s);
        }
        waiting = IR_NONE;
        if (node->op == IR_BARRIER) leave_if_failed(s);
        if (node->regions[0]) split_control(s, node, takes_part);
    }
}

// A fresh array of flags: those of `takes_part` for which `condition` (NULL for true) has the value `wanted`.
static ir_node *narrowed(splitter *s, ir_node *takes_part, ir_node *condition, bool wanted, ir_node *any_flag) {
    ir_builder *b = s->base.r.b;
    ir_node *flags = new_slot(s, IR_BOOL);
    open_stretch(s, NULL);
    ir_node *chosen = condition ? bring_in(s, condition) : ir_bool(b, true);
    chosen = both(b, wanted ? chosen : ir_not(b, chosen), takes_part ? restore(s, takes_part, IR_BOOL) : NULL);
    save(s, flags, chosen);
    if (any_flag) raise_flag_if(b, chosen, any_flag);
    close_stretch(s);
    return flags;
}

static ir_nodes group_values(splitter *s, ir_nodes values) {
    handover unused = {0};
    return sort_values(s, values, values, &unused);
}

static void split_if(splitter *s, ir_node *branch, ir_node *takes_part) {
    ir_rewriter *r = &s->base.r;
    ir_builder *b = r->b;
    bool is_divergent = is_per_item(s, ir_arg(branch, 0));
    ir_node *copy = is_divergent ? NULL : ir_open(b, IR_IF, ir_mapped_list(r, branch->args));
    for (int arm = 0; arm < 2; arm++) {
        handover h = {0};
        ir_nodes others = sort_values(s, ir_terminator(branch->regions[arm])->args, branch->results, &h);
        if (copy) {
            if (arm) ir_else(b, copy);
            split_region(s, branch->regions[arm], takes_part, &h);
            ir_yield(b, ir_mapped_list(r, others));
        } else if (branch->regions[arm]->nodes.count > 1 || h.values.count) {
            ir_node *any = lowered_flag(b), *flags = narrowed(s, takes_part, ir_arg(branch, 0), !arm, any);
            ir_node *taken = ir_open(b, IR_IF, IR_LIST(is_raised(b, any)));
            split_region(s, branch->regions[arm], flags, &h);
            ir_close(b, taken);
        }
    }
    if (copy) ir_map_list(r, group_values(s, branch->results), ir_close(b, copy));
}

static void split_loop(splitter *s, ir_node *loop, ir_node *takes_part) {
    ir_rewriter *r = &s->base.r;
    ir_builder *b = r->b;
    const ir_region *body = loop->regions[0];
    bool is_counted = loop->op == IR_FOR;
    ir_nodes carried = ir_list_from(body->params, is_counted), yielded = ir_terminator(body)->args;
    ir_nodes bounds = {.at = loop->args.at, .count = is_counted ? 2 : 0};
    handover entry = {0}, again = {0}, exit = {0};
    ir_nodes starts = sort_values(s, ir_list_from(loop->args, bounds.count), carried, &entry);
    hand_over_alone(s, &entry, takes_part);
    bool is_divergent = !is_counted && is_per_item(s, yielded.at[0]);
    ir_node *running = is_divergent ? narrowed(s, takes_part, NULL, true, NULL) : takes_part;
    ir_node *copy = ir_open(b, loop->op, ir_mapped_list(r, joined(b->memory, bounds, starts)));
    ir_map_list(r, group_values(s, body->params), copy->regions[0]->params);
    if (is_divergent)
        again = (handover){joined(b->memory, IR_LIST(yielded.at[0]), IR_NONE),
                           joined(b->memory, IR_LIST(running), IR_NONE), lowered_flag(b)};
    ir_nodes others = sort_values(s, ir_list_from(yielded, !is_counted), carried, &again);
    split_region(s, body, running, &again);
    others = ir_mapped_list(r, others);
    if (!is_counted)
        others = joined(b->memory,
                        IR_LIST(is_divergent ? is_raised(b, again.if_true_set) : ir_mapped(r, yielded.at[0])), others);
    ir_yield(b, others);
    ir_map_list(r, group_values(s, loop->results), ir_close(b, copy));
    sort_values(s, carried, loop->results, &exit);
    hand_over_alone(s, &exit, takes_part);
}

static void split_control(splitter *s, ir_node *node, ir_node *takes_part) {
    if (node->op == IR_IF)
        split_if(s, node, takes_part);
    else
        split_loop(s, node, takes_part);
}

static void split_groups(splitter *s, const ir_node *groups) {
    ir_rewriter *r = &s->base.r;
    ir_builder *b = r->b;
    s->groups = groups;
    s->across = variations_between_barriers(b->memory, body_of(s), ir_list_from(body_of(s)->params, 3));
    ir_nodes counts = ir_mapped_list(r, IR_LIST(ir_arg(groups, 2), ir_arg(groups, 1), ir_arg(groups, 0)));
    ir_node *each_group = ir_open(b, IR_PARALLEL, counts), *position = ir_i64(b, 0);
    each_group->flags = IR_SCALAR_ONLY;
    for (uint32_t d = 0; d < 3; d++) {
        vec_push(b->memory, &s->group_ids, ir_region_param(each_group, 2 - d));
        position = ir_binary(b, IR_ADD, ir_binary(b, IR_MUL, position, to_i64(b, counts.at[d])),
                             to_i64(b, ir_region_param(each_group, d)));
    }
    ir_map_list(r, body_of(s)->params, s->group_ids);
    s->next_group_rank = ranks_before_group(b, groups, ir_with_int(b, IR_ADD, position, 1));
    plan_region(s, body_of(s));
    s->status = status_of(b->memory, groups);
    s->alive = NULL;
    if (s->status) s->status = ir_mapped(r, s->status);
    ir_each_node (node, body_of(s)->nodes)
        if (s->status && !s->alive && node->regions[0] && ir_contains(node, IR_BARRIER))
            s->alive = narrowed(s, NULL, NULL, true, NULL);
    s->exit = ir_open(b, IR_BLOCK, IR_NONE);
    split_region(s, body_of(s), NULL, &(handover){0});
    ir_close(b, s->exit);
    ir_close(b, each_group);
    s->group_ids = IR_NONE;
}

static bool rewrite(ir_rewriter *r, ir_node *node) {
    splitter *s = (splitter *)r;
    if (node->op == IR_GROUPS) {
        split_groups(s, node);
    } else if (node->op == IR_SHARED) {
        // One inside a stretch is still the whole group's.
        ir_region *here = r->b->region;
        r->b->region = s->exit->region;
        ir_map(r, node, ir_allocate(r->b, IR_PRIVATE, node->imm));
        r->b->region = here;
    } else if (is_access(node) && ir_arg(node, 0)->op == IR_PRIVATE && ir_table_get(&s->slots, ir_arg(node, 0))) {
        ir_node model = *node;
        model.args = ir_mapped_list(r, node->args);
        model.args.at[1] = scaled_sum(r->b, model.args.at[1], group_items(s->groups), s->item);
        ir_map(r, node, ir_emit(r->b, &model));
    } else {
        ir_each_node (argument, node->args)
            if (argument->op == IR_PRIVATE && ir_table_get(&s->slots, argument))
                refuse_choice_of_arrays(r->b->memory, node);
        return false;
    }
    return true;
}

// A `for` around a barrier whose bounds differ among work-items is split as a general loop.
static bool uncount(ir_rewriter *r, ir_node *node) {
    splitter *s = (splitter *)r;
    ir_builder *b = r->b;
    if (node->op == IR_GROUPS)
        s->across = variations_between_barriers(b->memory, node->regions[0], ir_list_from(node->regions[0]->params, 3));
    if (node->op != IR_FOR || !ir_contains(node, IR_BARRIER) || !diverges(&s->across, node)) return false;
    ir_nodes args = ir_mapped_list(r, node->args), starts = ir_list_from(args, 2);
    ir_node *entered = ir_open(b, IR_IF, IR_LIST(ir_binary(b, IR_LT, args.at[0], args.at[1])));
    ir_node *loop = ir_open(b, IR_LOOP, joined(b->memory, IR_LIST(args.at[0]), starts));
    ir_nodes next = inline_with(r, node->regions[0], loop->regions[0]->params);
    ir_node *index = ir_with_int(b, IR_ADD, ir_region_param(loop, 0), 1);
    ir_yield(b, joined(b->memory, IR_LIST(ir_binary(b, IR_LT, index, args.at[1]), index), next));
    ir_yield(b, ir_list_from(ir_close(b, loop), 1));
    ir_else(b, entered);
    ir_yield(b, starts);
    ir_map_list(r, node->results, ir_close(b, entered));
    return true;
}

void split_at_barriers(const compilation *c) {
    if (c->target->runs_grids || !region_contains(c->function->body, IR_GROUPS)) return;
    splitter first = {.base = {.r.hook = uncount, .c = c}}, second = {.base = {.r.hook = rewrite, .c = c}};
    ir_rewrite(c->function, &first.base.r);
    ir_rewrite(c->function, &second.base.r);
}
