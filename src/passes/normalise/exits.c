// Makes a `for` of a loop that has several ways to end, if each only compares its counter with a limit.
//
//     for (k = 0; k < m && i + k < n; k++) { ... }          =>    for k in [0, min(m, n - i)) { ... }
//     for (k = 0; k < m; k++) { if (k > i) break; ... }     =>    for k in [0, min(m, i + 1)) { ... }
//
// The host tests that nothing in those comparisons can wrap, and otherwise runs the kernel as it was.
#include <stdlib.h>

#include "analysis/conjuncts.h"
#include "analysis/hulls.h"
#include "analysis/index_forms.h"
#include "ir/prune.h"
#include "passes/pass.h"

enum { MOST_EXITS = 4, COSTLIEST_LOOP = 400, LARGEST_FACTOR = 1 << 16, LARGEST_SIDE = 1 << 29 };

typedef struct {
    const ir_node *loop;
    ir_node *counter;
    conjuncts exits; // the loop goes on only while each holds
} counted;

typedef struct {
    pass base;
    const uint32_t *uses;
    const ir_region *kernel;
    ir_table found;    // a loop -> counted *
    ir_table outcomes; // a comparison -> the constant that it is in the trip being copied
} exit_finder;

// Whether each trip brings the two sides one closer.
static bool closes_in(arena *memory, const counted *c, const conjunct *each) {
    if (!is_order(each)) return false;
    index_form gap = form_of_difference(memory, side_of_order(each, false), side_of_order(each, true));
    uint64_t slope = 0;
    vec_each (term, &gap.terms) {
        if (term->value == c->counter)
            slope = term->factor;
        else if (!is_computable(term->value, c->loop->regions[0], IR_NONE))
            return false;
    }
    return slope == 1 && is_computable(each->test, c->loop->regions[0], IR_LIST(c->counter));
}

// Copies a trip that leaves by the exit `taken`, or by none if that is their count. Returns the next carried values.
static ir_nodes copy_trip(exit_finder *f, const counted *c, ir_nodes carried, uint32_t taken) {
    ir_builder *b = f->base.r.b;
    for (uint32_t i = 0; i < c->exits.count; i++)
        ir_table_set(b->memory, &f->outcomes, c->exits.at[i].test,
                     i > taken ? NULL : ir_bool(b, c->exits.at[i].truth == (i < taken)));
    ir_nodes next = ir_list_from(inline_with(&f->base.r, c->loop->regions[0], carried), 1);
    vec_each (each, &c->exits) ir_table_set(b->memory, &f->outcomes, each->test, NULL);
    return next;
}

// Whether the counter goes up by one, and every exit does nothing but leave the same results.
static bool behaves_as_for(exit_finder *f, const counted *c) {
    ir_builder *b = f->base.r.b;
    ir_nodes params = c->loop->regions[0]->params, first = {0};
    ir_node *draft = ir_open_draft(b);
    bool agrees = true;
    for (uint32_t taken = 0; taken < c->exits.count; taken++) {
        ir_nodes results = copy_trip(f, c, params, taken);
        if (!taken) first = results;
        for (uint32_t i = 0; i < results.count; i++)
            agrees &= results.at[i] == first.at[i] || !f->uses[c->loop->results.at[i]->id];
    }
    ir_each_node (node, b->region->nodes) agrees &= ir_has_trait(node, IR_OP_PURE);
    const ir_node *step = counter_step(c->counter, copy_trip(f, c, params, c->exits.count).at[c->counter->imm]);
    ir_abandon(b, draft);
    return agrees && step && ir_is_int(step, 1);
}

static const counted *find_counted(exit_finder *f, const ir_node *loop) {
    arena *memory = f->base.r.b->memory;
    const ir_region *body = loop->regions[0];
    counted c = {.loop = loop};
    add_conjuncts(memory, &c.exits, ir_arg(ir_terminator(body), 0), true);
    if (region_cost(body) > COSTLIEST_LOOP || region_contains(body, IR_LOOP) || !c.exits.count ||
        c.exits.count > MOST_EXITS)
        return NULL;
    ir_each_node (carried, body->params) {
        c.counter = carried;
        bool ends_all = true;
        vec_each (each, &c.exits) ends_all = ends_all && closes_in(memory, &c, each);
        if (ends_all) return behaves_as_for(f, &c) ? arena_copy(memory, &c, sizeof c) : NULL;
    }
    return NULL;
}

// The host's test that the value is small, apart from the counter; NULL if there is no such test.
static ir_node *is_small(interval_finder *finder, const counted *c, ir_node *value) {
    ir_builder *b = finder->b;
    index_form form = form_of(b->memory, value);
    ir_node *reach = ir_i64(b, llabs((int32_t)form.offset)), *holds = NULL;
    vec_each (term, &form.terms) {
        int64_t factor = llabs((int32_t)term->factor);
        if (term->value == c->counter && factor == 1) continue;
        interval own = interval_in(finder, c->loop->region, term->value);
        if (!own.low || !own.high || factor > LARGEST_FACTOR) return NULL;
        ir_node *magnitude = ir_binary(b, IR_MAX, own.high, ir_with_int(b, IR_MUL, own.low, -1));
        reach = ir_binary(b, IR_ADD, reach, ir_with_int(b, IR_MUL, magnitude, factor));
        holds = both(b, holds, own.valid);
    }
    return both(b, holds, ir_with_int(b, IR_LT, reach, LARGEST_SIDE));
}

static ir_node *cannot_wrap(interval_finder *finder, const counted *c) {
    ir_node *holds = is_small(finder, c, ir_arg(c->loop, (uint32_t)c->counter->imm));
    vec_each (each, &c->exits) {
        ir_each_node (side,
                      side_of_order(each, false) == c->counter && is_strict_order(each) ? IR_NONE : each->test->args) {
            ir_node *own = holds ? is_small(finder, c, side) : NULL;
            holds = own ? both(finder->b, holds, own) : NULL;
        }
    }
    return holds;
}

static void copy_as_for(exit_finder *f, const counted *c) {
    ir_rewriter *r = &f->base.r;
    ir_builder *b = r->b;
    ir_nodes starts = ir_mapped_list(r, c->loop->args), counter = IR_LIST(c->counter), zero = IR_LIST(ir_i32(b, 0));
    ir_node *from = starts.at[c->counter->imm], *below = NULL;
    vec_each (each, &c->exits) {
        ir_node *limit =
            ir_binary(b, IR_SUB, recompute(r, side_of_order(each, true), c->loop->regions[0], counter, zero),
                      recompute(r, side_of_order(each, false), c->loop->regions[0], counter, zero));
        limit = ir_with_int(b, IR_ADD, limit, !is_strict_order(each));
        below = below ? ir_binary(b, IR_MIN, below, limit) : limit;
    }
    b->site = c->loop->site;
    ir_node *loop = ir_open(b, IR_FOR, joined(b->memory, IR_LIST(from, below), starts));
    ir_nodes carried = joined(b->memory, ir_list_from(b->region->params, 1), IR_NONE);
    ir_each_node (old, c->loop->regions[0]->params) {
        carried.at[old->imm]->flags |= old->flags & IR_REDUCES;
        carried.at[old->imm]->text = old->text;
    }
    carried.at[c->counter->imm] = ir_region_param(loop, 0);
    ir_yield(b, copy_trip(f, c, carried, c->exits.count));
    carried = joined(b->memory, ir_close(b, loop), IR_NONE);
    carried.at[c->counter->imm] = ir_binary(b, IR_MAX, from, below);
    ir_map_list(r, c->loop->results, copy_trip(f, c, carried, 0));
}

static void copy_kernel(exit_finder *f, ir_node *kernel) {
    ir_rewriter *r = &f->base.r;
    ir_builder *b = r->b;
    interval_finder finder = finder_for(r, f->kernel);
    ir_nodes all = ir_all_nodes(b->memory, f->kernel);
    ir_node *holds = ir_bool(b, true);
    ir_each_node (loop, all) {
        const counted *c = loop->op == IR_LOOP ? find_counted(f, loop) : NULL;
        ir_node *test = c ? cannot_wrap(&finder, c) : NULL;
        if (!test) continue;
        holds = both(b, holds, test);
        ir_table_set(b->memory, &f->found, loop, (void *)c);
    }
    copy_where(r, holds, kernel);
}

static bool rewrite(ir_rewriter *r, ir_node *node) {
    exit_finder *f = (exit_finder *)r;
    ir_node *outcome = ir_table_get(&f->outcomes, node);
    const counted *c = ir_table_get(&f->found, node);
    if (outcome) {
        ir_map(r, node, outcome);
    } else if (c) {
        copy_as_for(f, c);
    } else if (f->kernel || node->op != IR_PARALLEL || kernel_around(node)) {
        return false;
    } else {
        f->kernel = node->regions[0];
        copy_kernel(f, node);
        f->kernel = NULL;
    }
    return true;
}

void count_loops_with_exits(const compilation *c) {
    if (!c->options->optimises || !region_contains(c->function->body, IR_LOOP)) return;
    exit_finder f = {.base = {.r.hook = rewrite, .c = c}, .uses = count_uses(c->function)};
    ir_rewrite(c->function, &f.base.r);
    if (!f.found.capacity) return;
    ir_prune(c->function);
    hoist_from_kernels(c);
}
