// On a GPU, finds the tiles of memory that a group on the diagonal, or beside it, can keep in shared memory. Such a
// group is a long chain of short sums with few threads, so each miss in the cache would stall it.
//
// A tile has one or two axes, each for the block's steps or for a work-group's share of the free index. Only elements
// that the statements do use are copied in, and only those that they write are copied out.
#include <stdlib.h>
#include <string.h>

#include "passes/steps/regroup.h"

enum { MOST_TILE_BYTES = 36 << 10 };

static bool is_same_form(linear x, linear y) {
    return !memcmp(&x, &y, sizeof x);
}

static bool find_axis(const step_model *m, const piece *p, linear form, tile_axis *axis, uint32_t *depth) {
    unsigned indices = linear_indices(&form);
    if (!indices || (indices & (indices - 1))) return false;
    *depth = __builtin_ctz(indices);
    axis->is_free = p->free_depths & indices;
    if (!axis->is_free && !is_same_form(form, p->of->loops[*depth]->place)) return false;
    axis->form = axis->is_free ? form : m->pivot;
    if (axis->is_free) {
        axis->form.of[*depth] = 0;
        axis->form.of[0] = form.of[*depth];
    }
    return true;
}

static bool has_row_limit(const step_model *m, const ir_node *access) {
    vec_each (limit, &m->row_limits)
        if (limit->access == access) return true;
    return !region_touches(m->c->function, m->body, ir_arg(access, 0), IR_OP_WRITES);
}

static bool find_shape(step_model *m, tile *t, tile_use *use) {
    const reference *r = use->reference;
    const piece *p = use->piece;
    *t = (tile){.of = r->of, .access = r->access};
    if (r->of) {
        t->axis_count = r->of->loop->depth + 1;
        for (uint32_t a = 0; a < t->axis_count && a < 2; a++) {
            use->depths[a] = a;
            t->axes[a].is_free = p->free_depths & 1U << a;
        }
        return t->axis_count <= 2 && r->of->type != IR_BOOL;
    }
    subscript_parts parts = parts_of(m, r->access);
    t->axis_count = parts.count;
    t->width = parts.widths[0];
    if (parts.is_partial || parts.count > 2 || r->is_conditional || ir_is_inside(ir_arg(r->access, 0), m->body) ||
        r->access->flags || (parts.count == 2 && !has_row_limit(m, r->access)))
        return false;
    for (uint32_t a = 0; a < parts.count; a++) {
        uint32_t part = parts.count - 1 - a;
        if (!parts.is_linear[part] || !linear_is_light(&parts.forms[part]) ||
            !find_axis(m, p, parts.forms[part], &t->axes[a], &use->depths[a]))
            return false;
    }
    return true;
}

static bool is_same_tile(const tile *x, const tile *y) {
    if (ir_arg(x->access, 0) != ir_arg(y->access, 0) || accessed_type(x->access) != accessed_type(y->access) ||
        x->axis_count != y->axis_count || (x->width && !is_same_value(x->width, y->width)))
        return false;
    for (uint32_t a = 0; a < x->axis_count; a++)
        if (x->axes[a].is_free != y->axes[a].is_free || !is_same_form(x->axes[a].form, y->axes[a].form)) return false;
    return true;
}

// Exactly the values of the axes' variables at which the statement runs.
static bool find_reach(const tile *t, tile_use *use) {
    use->reach = use->piece->domain;
    for (uint32_t depth = DEEPEST_NEST; depth-- > 0;)
        if (depth != use->depths[0] && depth != use->depths[t->axis_count - 1]) bounds_eliminate(&use->reach, depth);
    return !use->reach.is_loose;
}

const tile_use *tile_use_of(const tiles *all, const piece *p, const reference *r, const tile **found) {
    vec_each (t, all) {
        vec_each (use, &t->uses) {
            if (use->piece != p || use->reference != r) continue;
            *found = t;
            return use;
        }
    }
    *found = NULL;
    return NULL;
}

static void add_use(step_model *m, tiles *all, const piece *p, const reference *r) {
    tile_use use = {p, .reference = r};
    tile shape;
    if (!find_shape(m, &shape, &use) || !find_reach(&shape, &use)) return;
    uint32_t at = 0;
    while (at < all->count && !is_same_tile(&all->at[at], &shape)) at++;
    if (at == all->count) vec_push(m->memory, all, shape);
    vec_push(m->memory, &all->at[at].uses, use);
}

uint64_t tile_bytes(const tile *t, int64_t side) {
    return (t->axis_count == 2 ? side * (side + 1) : side) * ir_scalar_bytes(accessed_type(t->access));
}

tiles find_tiles(step_model *m, const group *g, int64_t side) {
    const ir_target *target = m->c->target;
    tiles all = {0};
    uint32_t deepest = 0;
    if (!target->runs_grids || g->free_count > 1 || side > target->max_group_size || side > target->max_group_sides[0])
        return all;
    vec_each (each, &g->pieces) {
        const piece *p = *each;
        uint32_t loops = 0;
        for (uint32_t depth = 0; depth < p->of->depth; depth++) {
            if (p->free_depths & 1U << depth) continue;
            if (p->first[depth] != IN_BLOCK || p->last[depth] != IN_BLOCK) return (tiles){0};
            loops++;
        }
        if (p->of->predicates.count) return (tiles){0};
        if (loops > deepest) deepest = loops;
        vec_each (r, &p->of->references) add_use(m, &all, p, r);
    }
    vec_each (link, &g->links) {
        const tile *first = NULL, *second = NULL;
        tile_use_of(&all, link->from, link->first, &first);
        tile_use_of(&all, link->to, link->second, &second);
        if (first != second) return (tiles){0};
    }
    uint64_t bytes = 0;
    vec_each (t, &all) bytes += tile_bytes(t, side) + 64;
    return deepest > 1 && bytes <= MOST_TILE_BYTES && bytes <= target->shared_bytes ? all : (tiles){0};
}

// Sets the variables of the use's axes for one place in the tile.
static void go_to(const generator *g, const tile *t, const tile_use *use, ir_node *const place[2], generator *there) {
    ir_builder *b = g->r->b;
    *there = *g;
    for (uint32_t a = 0; a < t->axis_count && a < 2; a++) {
        uint32_t depth = use->depths[a];
        linear step = step_at(g->m, use->piece->of->loops[depth]);
        int64_t sign = step.of[depth];
        step.of[depth] = 0;
        linear first = linear_sum((linear){0}, sign, linear_order(step, 0, linear_term(BLOCK_FROM, 1)));
        there->columns[depth] = t->axes[a].is_free ? index_sum(b, place[a], g->first_free)
                                                   : scaled_sum(b, place[a], sign, spell_linear(g, first, IR_I32));
    }
}

static ir_node *is_used_at(const generator *g, const tile *t, ir_node *const place[2], bool writes) {
    ir_builder *b = g->r->b;
    ir_node *any = ir_bool(b, false);
    vec_each (use, &t->uses) {
        if (writes && use->reference != use->piece->of->references.at) continue;
        generator there;
        go_to(g, t, use, place, &there);
        ir_node *all = t->axis_count == 2 && use->depths[0] == use->depths[1] ? ir_binary(b, IR_EQ, place[0], place[1])
                                                                              : ir_bool(b, true);
        for (uint32_t i = 0; i < use->reach.count; i++) all = both(b, all, spell_condition(&there, use->reach.at[i]));
        any = ir_binary(b, IR_OR, any, all);
    }
    return any;
}

static ir_node *place_in_array(const generator *g, const tile *t, ir_node *const place[2]) {
    ir_builder *b = g->r->b;
    generator there = *g;
    if (t->of) {
        go_to(g, t, t->uses.at, place, &there);
        return place_in_temporary(&there, t->of);
    }
    ir_node *index = NULL;
    for (uint32_t a = 0; a < t->axis_count && a < 2; a++) {
        there.columns[0] = index_sum(b, place[a], t->axes[a].is_free ? g->first_free : g->columns[BLOCK_FROM]);
        ir_node *part = spell_linear(&there, t->axes[a].form, IR_I32);
        index =
            a ? ir_binary(b, IR_ADD,
                          ir_binary(b, IR_MUL, index, recompute(g->r, t->width, g->m->body, IR_NONE, IR_NONE)), part)
              : part;
    }
    return index;
}

ir_node *place_in_tile(const generator *g, const tile *t, const tile_use *use) {
    ir_builder *b = g->r->b;
    ir_node *index = ir_i32(b, 0);
    for (uint32_t a = 0; a < t->axis_count && a < 2; a++) {
        linear step = linear_order(linear_term(BLOCK_FROM, 1), 0, step_at(g->m, use->piece->of->loops[use->depths[a]]));
        index = scaled_sum(b, index, g->side + 1, t->axes[a].is_free ? g->own_free : spell_linear(g, step, IR_I32));
    }
    return index;
}

void copy_tiles(const generator *g, const tiles *all, ir_nodes numbers, bool is_out) {
    ir_builder *b = g->r->b;
    typedef struct {
        ir_node *pointer, *index, *value, *mask;
    } pending;
    VEC(pending) stores = {0};
    ir_each_node (number, numbers) {
        ir_node *side = ir_i32(b, g->side), *row = quotient(b, number, side), *column = modulo(b, number, side);
        vec_each (t, all) {
            ir_node *place[2] = {t->axis_count == 2 ? row : column, column};
            ir_node *mask =
                both(b, ir_with_int(b, IR_LT, row, t->axis_count == 2 ? g->side : 1), is_used_at(g, t, place, is_out));
            if (ir_is_int(mask, 0)) continue;
            ir_node *pointers[] = {t->of ? memory_of(g, t->of)->pointer : ir_mapped(g->r, ir_arg(t->access, 0)),
                                   t->pointer};
            ir_node *indices[] = {place_in_array(g, t, place),
                                  t->axis_count == 2 ? scaled_sum(b, row, g->side + 1, column) : column};
            ir_node *value = ir_load(b, accessed_type(t->access), pointers[is_out], indices[is_out], mask, 0);
            vec_push(b->memory, &stores, (pending){pointers[!is_out], indices[!is_out], value, mask});
        }
    }
    vec_each (store, &stores) ir_store(b, store->pointer, store->index, store->value, store->mask, 0);
}
