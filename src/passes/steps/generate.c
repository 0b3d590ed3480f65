// Spells regrouped statements as loops. A group's free indices make one parallel nest. Inside it the other loops keep
// their order and their nesting; a bound that no loop can take becomes an `if`.
#include <stdlib.h>
#include <string.h>

#include "passes/steps/regroup.h"

typedef struct {
    generator *g;
    ir_builder *b;
    const group *group;
    ir_node *free[MOST_FREE];
    bool is_in_kernel;
    // The last write to a temporary waits, since a loop that follows may take the value directly.
    const temporary *waiting;
    ir_node *waiting_place, *waiting_value;
} nest_writer;

// Pieces that stand next to each other in a group.
typedef struct {
    piece *const *at;
    uint32_t count;
} pieces;

ir_node *spell_linear(const generator *g, linear form, ir_type type) {
    ir_builder *b = g->r->b;
    ir_node *sum = ir_int(b, type, 0);
    for (int is_negative = 0; is_negative < 2; is_negative++) {
        for (uint32_t column = CONSTANT; column-- > 0;) {
            if (!form.of[column] || (form.of[column] < 0) != is_negative) continue;
            ir_node *term = scaled_sum(b, ir_cast(b, IR_CONVERT, type, g->columns[column]), llabs(form.of[column]),
                                       ir_int(b, type, 0));
            sum = ir_emit(b, &(ir_node){.op = is_negative ? IR_SUB : IR_ADD,
                                        .type = type,
                                        .flags = IR_NO_WRAP,
                                        .args = IR_LIST(sum, term)});
        }
    }
    return index_sum(b, sum, ir_int(b, type, form.of[CONSTANT]));
}

static ir_node *spell_condition(const generator *g, linear bound) {
    linear low = {0}, high = {0};
    for (uint32_t column = 0; column < COLUMNS; column++)
        *(bound.of[column] < 0 ? &low.of[column] : &high.of[column]) = llabs(bound.of[column]);
    bool is_strict = low.of[CONSTANT] > 0;
    low.of[CONSTANT] -= is_strict;
    ir_node *x = spell_linear(g, low, IR_I32);
    return ir_binary(g->r->b, is_strict ? IR_LT : IR_LE, x, spell_linear(g, high, IR_I32));
}

// Where the range starts, or what it stays below.
static ir_node *spell_end(const generator *g, const bounds *range, uint32_t column, bool is_start) {
    ir_node *end = NULL;
    for (uint32_t i = 0; i < range->count; i++) {
        linear rest = range->at[i];
        if ((rest.of[column] > 0) != is_start) continue;
        rest.of[column] = 0;
        ir_node *own =
            spell_linear(g, is_start ? linear_sum((linear){0}, -1, rest) : linear_order((linear){0}, -1, rest), IR_I32);
        end = end ? ir_binary(g->r->b, is_start ? IR_MAX : IR_MIN, end, own) : own;
    }
    return end;
}

static void take_free_indices(const nest_writer *w, const piece *p) {
    for (uint32_t number = 0; number < w->group->free_count; number++) w->g->columns[p->free[number]] = w->free[number];
}

static const temporary_memory *memory_of(const nest_writer *w, const temporary *t) {
    return ir_table_get(&w->g->memory_of, t->pointer);
}

static ir_node *place_in(const nest_writer *w, const temporary *t) {
    const temporary_memory *memory = memory_of(w, t);
    ir_builder *b = w->b;
    ir_node *place = ir_i32(b, 0);
    for (uint32_t depth = 0; depth <= t->loop->depth; depth++) {
        ir_node *lowest = depth ? memory->lowest[depth] : w->g->columns[BLOCK_FROM];
        ir_node *own = ir_emit(
            b, &(ir_node){
                   .op = IR_SUB, .type = IR_I32, .flags = IR_NO_WRAP, .args = IR_LIST(w->g->columns[depth], lowest)});
        if (depth)
            place = ir_emit(b, &(ir_node){.op = IR_MUL,
                                          .type = IR_I32,
                                          .flags = IR_NO_WRAP,
                                          .args = IR_LIST(place, memory->extent[depth])});
        place = index_sum(b, place, own);
    }
    return place;
}

static ir_node *load_temporary(const nest_writer *w, const temporary *t) {
    ir_node *value =
        ir_load(w->b, t->type == IR_BOOL ? IR_I8 : t->type, memory_of(w, t)->pointer, place_in(w, t), NULL, 0);
    return t->type == IR_BOOL ? ir_with_int(w->b, IR_NE, value, 0) : value;
}

static void flush(nest_writer *w) {
    ir_node *value = w->waiting_value;
    if (!w->waiting) return;
    if (value->type == IR_BOOL) value = ir_cast(w->b, IR_CONVERT, IR_I8, value);
    ir_store(w->b, memory_of(w, w->waiting)->pointer, w->waiting_place, value, NULL, 0);
    w->waiting = NULL;
}

static void close_to(nest_writer *w, const ir_region *region) {
    if (w->b->region != region) flush(w);
    while (w->b->region != region) ir_close(w->b, w->b->region->owner);
}

// One statement's values, each built when it is first needed.
typedef struct {
    ir_rewriter r;
    nest_writer *w;
    const statement *s;
    ir_node *target; // the value of the element that it writes, where a loop carries that
} evaluator;

static bool is_read_of_target(const statement *s, const ir_node *load) {
    vec_each (each, &s->references)
        if (each->access == load) return each->is_target;
    return false;
}

static ir_node *value_of(evaluator *e, ir_node *value) {
    generator *g = e->w->g;
    step_model *m = g->m;
    if (ir_table_get(&m->handed_back, value)) value = ir_table_get(&m->handed_back, value);
    if (!ir_is_inside(value, m->body)) return ir_mapped(g->r, value);
    ir_node *known = ir_table_get(&e->r.map, value), *source = value->op == IR_RESULT ? value->owner : value;
    if (known) return known;
    const temporary *t = ir_table_get(&m->temporary_of, value), *written = e->s->references.at[0].of;
    linear form;
    if (t && (t != written || e->s->source != source || value->op == IR_ARG)) {
        known = e->target && t == written ? e->target : load_temporary(e->w, t);
    } else if (e->target && is_read_of_target(e->s, value)) {
        known = e->target;
    } else if ((m->is_skewed || value->op == IR_ARG) && as_linear(m, value, &form)) {
        known = spell_linear(g, form, IR_I32);
    } else if (value->op == IR_ARG) {
        known = ir_i32(e->r.b, 0); // of serial code
    } else {
        ir_nodes inputs = inputs_of(m->memory, source);
        ir_each_node (input, inputs)
            if (input->op != IR_CONST) ir_table_set(m->memory, &e->r.map, input, value_of(e, input));
        ir_copy_node(&e->r, source);
        return ir_mapped(&e->r, value);
    }
    ir_table_set(m->memory, &e->r.map, value, known);
    return known;
}

static void write_target(evaluator *e, ir_node *value, ir_node *mask) {
    const reference *target = &e->s->references.at[0];
    nest_writer *w = e->w;
    if (target->of) {
        w->waiting = target->of;
        w->waiting_place = place_in(w, target->of);
        w->waiting_value = value;
        return;
    }
    ir_node *pointer = value_of(e, ir_arg(target->access, 0)), *index = value_of(e, ir_arg(target->access, 1));
    w->b->site = e->s->source->site;
    ir_store(w->b, pointer, index, value, mask, target->access->flags);
}

static void write_statement(nest_writer *w, const statement *s) {
    const ir_region *around = w->b->region;
    evaluator e = {.r.b = w->b, .w = w, .s = s};
    flush(w);
    vec_each (each, &s->predicates) {
        ir_node *condition = value_of(&e, each->condition);
        ir_open(w->b, IR_IF, IR_LIST(each->truth ? condition : ir_not(w->b, condition)));
    }
    write_target(&e, value_of(&e, s->value), NULL);
    close_to(w, around);
}

// Whether the value may change with the variable at that depth, or with what the steps write.
static bool may_change(step_model *m, const ir_node *value, uint32_t depth, int *budget) {
    linear form;
    if (!ir_is_inside(value, m->body)) return false;
    if ((m->is_skewed || value->op == IR_ARG) && as_linear(m, value, &form)) return form.of[depth];
    bool is_stable = value->op == IR_LOAD && !region_touches(m->c->function, m->body, ir_arg(value, 0), IR_OP_WRITES);
    if (--*budget < 0 || ir_table_get(&m->temporary_of, value) || !(is_stable || ir_has_trait(value, IR_OP_PURE)))
        return true;
    ir_each_node (argument, value->args)
        if (may_change(m, argument, depth, budget)) return true;
    return false;
}

// Whether the loop does nothing but update one element, which it can then carry in a register.
static bool can_carry_target(const nest_writer *w, pieces under, uint32_t depth, const bounds *inside) {
    const piece *p = under.at[0];
    const statement *s = p->of;
    const reference *target = &s->references.at[0];
    unsigned deeper = ((1U << s->depth) - 1) & ~((2U << depth) - 1), updates = 0;
    int budget = 64;
    if (under.count > 1 || (deeper & ~p->free_depths) || s->predicates.count || (p->mixed_depths >> depth) ||
        target->access->flags)
        return false;
    for (uint32_t i = 0; i < p->domain.count; i++)
        if (!bounds_imply(inside, p->domain.at[i])) return false;
    vec_each (each, &s->references) updates += each->is_target;
    if (target->of) return updates > 1 && target->of->loop->depth < depth;
    return updates > 1 && !may_change(w->g->m, ir_arg(target->access, 0), depth, &budget) &&
           !may_change(w->g->m, ir_arg(target->access, 1), depth, &budget);
}

static bool always_runs(const bounds *range, uint32_t depth, const bounds *known) {
    for (const linear *low = range->at; low < range->at + range->count; low++)
        for (const linear *high = range->at; high < range->at + range->count; high++)
            if (low->of[depth] > high->of[depth] && !bounds_imply(known, linear_sum(*low, 1, *high))) return false;
    return true;
}

// With no trip, the element may not exist: `runs` is then the mask.
static void write_carrying_loop(nest_writer *w, const statement *s, uint32_t depth, ir_nodes ends, ir_node *runs) {
    const reference *target = &s->references.at[0];
    evaluator outer = {.r.b = w->b, .w = w, .s = s}, inner = outer;
    ir_node *start = NULL;
    if (target->of && w->waiting == target->of) {
        start = w->waiting_value;
        w->waiting = NULL;
    }
    flush(w);
    const ir_region *around = w->b->region;
    if (target->of) {
        if (!start) start = load_temporary(w, target->of);
    } else {
        if (runs) ir_open(w->b, IR_IF, IR_LIST(runs));
        ir_node *pointer = value_of(&outer, ir_arg(target->access, 0));
        start = ir_load(w->b, s->value->type, pointer, value_of(&outer, ir_arg(target->access, 1)), NULL, 0);
    }
    w->b->site = s->loops[depth]->index->region->owner->site;
    ir_node *loop = ir_open(w->b, IR_FOR, IR_LIST(ends.at[0], ends.at[1], start));
    w->g->columns[depth] = ir_region_param(loop, 0);
    inner.target = ir_region_param(loop, 1);
    ir_yield(w->b, IR_LIST(value_of(&inner, s->value)));
    write_target(&outer, ir_close(w->b, loop).at[0], NULL);
    close_to(w, around);
}

static bool all_have(pieces under, linear bound) {
    for (uint32_t i = 0; i < under.count; i++)
        if (!bounds_imply(&under.at[i]->domain, bound)) return false;
    return true;
}

// The depths whose variables are set, and mean the same for all the pieces, once the loops above `depth` are open.
static unsigned settled_depths(pieces under, uint32_t depth) {
    const piece *p = under.at[0];
    unsigned settled = (1U << depth) - 1;
    for (uint32_t d = depth; d < p->of->depth; d++) {
        bool is_shared = p->free_depths & 1U << d;
        for (uint32_t i = 1; i < under.count; i++) is_shared &= under.at[i]->of->loops[d] == p->of->loops[d];
        settled |= (unsigned)is_shared << d;
    }
    return settled;
}

// Adds to `known` the group's ranges for the depths that are `settled`.
static void know_ranges(const nest_writer *w, const piece *p, unsigned settled, bounds *known) {
    for (uint32_t number = 0; number < w->group->free_count; number++) {
        const bounds *range = &w->group->ranges[number];
        for (uint32_t i = 0; i < range->count && (settled & 1U << p->free[number]); i++) {
            linear bound = range->at[i];
            bound.of[0] = 0;
            bounds_add(known, linear_sum(bound, range->at[i].of[0], linear_term(p->free[number], 1)));
        }
    }
}

static void open_conditions(nest_writer *w, pieces under, unsigned settled, bounds *known) {
    const bounds *domain = &under.at[0]->domain;
    ir_node *holds = NULL;
    for (const linear *bound = domain->at; bound < domain->at + domain->count; bound++) {
        if ((linear_indices(bound) & ~settled) || bounds_imply(known, *bound) ||
            (under.count > 1 && !all_have(under, *bound)))
            continue;
        holds = both(w->b, holds, spell_condition(w->g, *bound));
        bounds_add(known, *bound);
    }
    if (!holds) return;
    flush(w);
    ir_open(w->b, IR_IF, IR_LIST(holds));
}

static bool is_parallel(const nest_writer *w, pieces under, uint32_t depth) {
    unsigned carried = 0;
    for (uint32_t i = 0; i < under.count; i++) carried |= under.at[i]->carried_depths;
    return under.at[0]->of->loops[depth]->is_parallel || (!w->is_in_kernel && !(carried & 1U << depth));
}

static pieces first_child(pieces under, uint32_t depth) {
    pieces child = {under.at, 1};
    while (child.count < under.count && share_loop(under.at[0], under.at[child.count], depth)) child.count++;
    return child;
}

static pieces after(pieces under, pieces child) {
    return (pieces){under.at + child.count, under.count - child.count};
}

// For pieces that share their loop at that depth, if they have one.
static bool has_parallel_loop(const nest_writer *w, pieces under, uint32_t depth) {
    if (under.at[0]->of->depth == depth) return false;
    if (is_parallel(w, under, depth)) return true;
    for (; under.count; under = after(under, first_child(under, depth + 1)))
        if (has_parallel_loop(w, first_child(under, depth + 1), depth + 1)) return true;
    return false;
}

static void write_children(nest_writer *w, pieces under, uint32_t depth, const bounds *outer);

static void write_loop(nest_writer *w, pieces under, uint32_t depth, const bounds *known) {
    const piece *p = under.at[0];
    unsigned settled = settled_depths(under, depth + 1);
    bounds range = {0}, inside = *known;
    for (const linear *bound = p->domain.at; bound < p->domain.at + p->domain.count; bound++)
        if (llabs(bound->of[depth]) == 1 && !(linear_indices(bound) & ~settled) && all_have(under, *bound))
            bounds_add(&range, *bound);
    // Where the first piece has a tighter bound than the others, the loop's own must still be there.
    bounds_add_all(&range, &p->of->loops[depth]->own);
    for (uint32_t i = 0; i < p->zones.count; i++)
        if (p->zones.at[i].of[depth]) bounds_add(&range, p->zones.at[i]);
    bounds_tidy(&range, depth, known);
    bounds_add_all(&inside, &range);
    ir_node *from = spell_end(w->g, &range, depth, true), *below = spell_end(w->g, &range, depth, false);
    bool was_in_kernel = w->is_in_kernel, runs_together = is_parallel(w, under, depth);
    if (!runs_together && was_in_kernel && can_carry_target(w, under, depth, &inside)) {
        ir_node *runs = always_runs(&range, depth, known) ? NULL : ir_binary(w->b, IR_LT, from, below);
        write_carrying_loop(w, p->of, depth, IR_LIST(from, below), runs);
        return;
    }
    flush(w);
    const ir_region *around = w->b->region;
    w->b->site = p->of->loops[depth]->index->region->owner->site;
    ir_node *loop =
        runs_together ? open_nest(w->b, IR_LIST(from), IR_LIST(below), 0) : ir_open(w->b, IR_FOR, IR_LIST(from, below));
    w->g->columns[depth] = ir_region_param(loop, 0);
    w->is_in_kernel |= runs_together;
    write_children(w, under, depth + 1, &inside);
    w->is_in_kernel = was_in_kernel;
    close_to(w, around);
}

static void write_child(nest_writer *w, pieces child, uint32_t depth, const bounds *outer) {
    const piece *p = child.at[0];
    const ir_region *around = w->b->region;
    bounds known = *outer;
    take_free_indices(w, p);
    know_ranges(w, p, settled_depths(child, depth), &known);
    open_conditions(w, child, settled_depths(child, depth), &known);
    if (p->of->depth == depth)
        write_statement(w, p->of);
    else if (p->free_depths & 1U << depth)
        write_children(w, child, depth + 1, &known);
    else
        write_loop(w, child, depth, &known);
    close_to(w, around);
}

// On the host, neighbours with no parallel loop make a kernel of one iteration.
static void write_children(nest_writer *w, pieces under, uint32_t depth, const bounds *outer) {
    const ir_region *around = w->b->region;
    bool is_on_host = !w->is_in_kernel;
    for (; under.count; under = after(under, first_child(under, depth))) {
        pieces child = first_child(under, depth);
        if (is_on_host) {
            w->is_in_kernel = false;
            w->is_in_kernel = !has_parallel_loop(w, child, depth);
            if (!w->is_in_kernel) close_to(w, around);
            if (w->is_in_kernel && w->b->region == around) ir_open(w->b, IR_PARALLEL, IR_LIST(ir_i32(w->b, 1)));
        }
        write_child(w, child, depth, outer);
    }
    close_to(w, around);
    w->is_in_kernel = !is_on_host;
}

void generate_groups(generator *g, const regrouping *order) {
    ir_builder *b = g->r->b;
    const ir_region *host = b->region;
    vec_each (each, &order->groups) {
        nest_writer w = {g, b, *each, .is_in_kernel = (*each)->free_count};
        const piece *first = w.group->pieces.at[0];
        ir_nodes froms = {0}, belows = {0};
        for (uint32_t number = 0; number < w.group->free_count; number++) {
            vec_push(b->memory, &froms, spell_end(g, &w.group->ranges[number], 0, true));
            vec_push(b->memory, &belows, spell_end(g, &w.group->ranges[number], 0, false));
            b->site = first->of->loops[first->free[number]]->index->region->owner->site;
        }
        ir_node *nest = froms.count ? open_nest(b, froms, belows, 0) : NULL;
        for (uint32_t number = 0; nest && number < froms.count; number++) {
            w.free[number] = ir_region_param(nest, number);
            w.free[number]->text = first->of->loops[first->free[number]]->index->text;
        }
        write_children(&w, (pieces){w.group->pieces.at, w.group->pieces.count}, 0, &order->known);
        close_to(&w, host);
    }
}
