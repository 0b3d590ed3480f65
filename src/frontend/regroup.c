// After `best = better ? candidate : best`, a variable may be either of two objects, and each turn of the loop would
// add one more. But it is only one at a time: so such objects give way to a stand-in whose fields select among theirs.
// Where an earlier stand-in may be for the same object, the tags decide, so aliases stay exact.
#include "frontend/merge.h"

enum { MOST_STAND_INS = 256 };

typedef struct {
    ir_node *tag;
    objects group;
    value replacement;
} stand_in;

typedef struct {
    evaluator *e;
    VEC(value *) certain, uncertain; // values yet to visit, with one candidate and with several
    VEC(stand_in) stand_ins;
} regrouper;

// An object's `image` is itself if it stays, and NULL once something stands in for it.
static bool stays(const evaluator *e, const object *o) {
    return !is_virtual(o) || (o->round == e->round && o->image == o);
}

static void add_values(regrouper *g, value *items, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        if (items[i].candidates.count == 1) vec_push(g->e->memory, &g->certain, &items[i]);
        if (items[i].candidates.count > 1) vec_push(g->e->memory, &g->uncertain, &items[i]);
    }
}

static void let_stay(regrouper *g, object *o) {
    if (stays(g->e, o)) return;
    o->round = g->e->round;
    o->image = o;
    add_values(g, virtual_edit(g->e, o), o->length);
}

static objects common(evaluator *e, objects x, objects y, bool are_in_y) {
    objects found = {0};
    vec_each (o, &x)
        if (objects_have(y, *o) == are_in_y) vec_push(e->memory, &found, *o);
    return found;
}

static value stand_in_for(regrouper *g, value x, objects group, const object *model) {
    evaluator *e = g->e;
    vec_each (earlier, &g->stand_ins)
        if (earlier->tag == x.node && !common(e, group, earlier->group, false).count) return earlier->replacement;
    if (g->stand_ins.count == MOST_STAND_INS) refuse_escape(e, "holds on to more and more objects");
    value *fields = arena_new(e->memory, value, model->length);
    for (uint32_t i = 0; i < model->length; i++) fields[i] = virtual_get(e, narrowed(e, x, group), i);
    value replacement = virtual_create(e, model, fields);
    let_stay(g, replacement.candidates.at[0]);
    vec_each (earlier, &g->stand_ins) {
        objects shared = common(e, group, earlier->group, true);
        if (!shared.count) continue;
        ir_node *is_shared = is_among(e, x, shared);
        ir_node *is_same = ir_binary(&e->b, IR_AND, is_shared, ir_binary(&e->b, IR_EQ, x.node, earlier->tag));
        replacement = choose(e, is_same, earlier->replacement, replacement);
    }
    vec_each (o, &group) {
        (*o)->round = e->round;
        (*o)->image = NULL;
    }
    vec_push(e->memory, &g->stand_ins, (stand_in){x.node, group, replacement});
    return replacement;
}

static void visit(regrouper *g, value *item) {
    evaluator *e = g->e;
    value x = *item;
    objects done = {0};
    vec_each (first, &x.candidates) {
        if (stays(e, *first) || objects_have(done, *first)) continue;
        objects group = {0};
        vec_each (o, &x.candidates)
            if (!stays(e, *o) && have_same_shape(*o, *first)) vec_push(e->memory, &group, *o);
        if (group.count == 1 && (*first)->round != e->round) {
            let_stay(g, *first);
            continue;
        }
        vec_each (o, &group) vec_push(e->memory, &done, *o);
        value replacement = stand_in_for(g, x, group, *first);
        value others = {item->node, common(e, item->candidates, group, false)};
        *item = choose(e, is_among(e, x, group), replacement, others);
    }
}

static bool has_choice(const value *items, uint32_t count) {
    for (uint32_t i = 0; i < count; i++)
        if (items[i].candidates.count > 1)
            vec_each (o, &items[i].candidates)
                if (is_virtual(*o)) return true;
    return false;
}

void regroup_objects(evaluator *e, values roots) {
    bool is_needed = has_choice(roots.at, roots.count);
    vec_each (entry, &e->heap) is_needed |= has_choice(entry->fields, entry->holder->length);
    if (!is_needed) return;
    regrouper g = {.e = e};
    e->round++;
    vec_each (kept, &e->kept) let_stay(&g, kept->candidates.at[0]);
    add_values(&g, roots.at, roots.count);
    for (uint32_t next = 0; g.certain.count || next < g.uncertain.count;)
        visit(&g, g.certain.count ? g.certain.at[--g.certain.count] : g.uncertain.at[next++]);
}
