// On a CPU, gives a loop that can end early a counter of its own for its subscripts and its limit. The lanes that are
// still running have all made the same trips, so that counter stays a scalar, and what it indexes needs no gather.
//
//     loop (j = 0) {                                  loop (j = 0, t = 0) {
//         if (j < n) { x = a[j]; ... j + 1 }    =>        if (t < n) { x = a[t]; ... t + 1 }
//     }                                                   t + 1
//                                                     }
//
// A float that nothing uses after the loop is updated outside the branch, so that its next trip need not wait for the
// test.
#include "ir/slices.h"
#include "passes/pass.h"

enum { DEEPEST_BRANCH = 4, COSTLIEST_FREE_LOOP = 40 };

// Whether `again` can hold only where `condition` is `truth`.
static bool implies(const ir_node *again, const ir_node *condition, bool truth, int depth) {
    if (again == condition) return truth;
    if (again->op == IR_XOR && ir_is_int(ir_arg(again, 1), 1) && ir_arg(again, 0) == condition) return !truth;
    ir_each_node (part, depth && again->op == IR_AND ? again->args : IR_NONE)
        if (implies(part, condition, truth, depth - 1)) return true;
    return false;
}

static ir_node *yielded(const ir_node *result, int arm) {
    return ir_arg(ir_terminator(result->owner->regions[arm]), (uint32_t)result->imm);
}

// What `next` is whenever `again` holds.
static ir_node *on_going_on(ir_node *next, const ir_node *again, int depth) {
    const ir_node *branch = next->op == IR_RESULT && next->owner->op == IR_IF ? next->owner : NULL;
    for (int arm = 0; depth && (branch || next->op == IR_SELECT) && arm < 2; arm++) {
        bool is_its_result = branch && again->op == IR_RESULT && again->owner == branch;
        if (is_its_result && ir_is_int(yielded(again, !arm), 0))
            return on_going_on(yielded(next, arm), yielded(again, arm), depth - 1);
        if (implies(again, ir_arg(branch ? branch : next, 0), !arm, DEEPEST_BRANCH))
            return on_going_on(branch ? yielded(next, arm) : ir_arg(next, 1 + arm), again, depth - 1);
    }
    return next;
}

// The step of a carried int that advances inside a branch, by the same amount in each trip that goes on; or NULL.
static ir_node *step_of(const ir_node *carried) {
    const ir_node *end = ir_terminator(carried->region);
    ir_node *next = ir_arg(end, 1 + (uint32_t)carried->imm), *sum = on_going_on(next, ir_arg(end, 0), DEEPEST_BRANCH);
    return sum == next ? NULL : counter_step(carried, sum);
}

typedef struct {
    pass base;
    uint32_t *uses;
    ir_table twins; // a counter -> the one that is added for it
} counter;

// The next value of one that nothing needs after the loop, if it is plain arithmetic that may leave its branch; or
// NULL.
static ir_node *unused_next(ir_rewriter *r, const ir_node *loop, const ir_node *carried) {
    const ir_node *end = ir_terminator(carried->region);
    ir_node *next = ir_arg(end, 1 + (uint32_t)carried->imm),
            *going_on = on_going_on(next, ir_arg(end, 0), DEEPEST_BRANCH);
    if (((counter *)r)->uses[loop->results.at[carried->imm]->id] || going_on == next || !ir_is_float(next->type) ||
        region_cost(carried->region) > COSTLIEST_FREE_LOOP ||
        !is_computable(going_on, carried->region, carried->region->params))
        return NULL;
    return going_on;
}

// Whether a counter that starts alike in all lanes is compared with something, such as a limit.
static bool is_compared(ir_nodes all, const ir_node *carried) {
    ir_each_node (node, ir_arg(carried->region->owner, (uint32_t)carried->imm)->op == IR_CONST ? all : IR_NONE)
        if (ir_has_trait(node, IR_OP_COMPARES) && ir_list_has(node->args, carried)) return true;
    return false;
}

static bool compare_twins(counter *self, const ir_node *test) {
    ir_rewriter *r = &self->base.r;
    ir_node *x = ir_table_get(&self->twins, ir_arg(test, 0)), *y = ir_table_get(&self->twins, ir_arg(test, 1));
    if (x || y)
        ir_map(r, test,
               ir_binary(r->b, test->op, x ? x : ir_mapped(r, ir_arg(test, 0)), y ? y : ir_mapped(r, ir_arg(test, 1))));
    return x || y;
}

static bool count(ir_rewriter *r, ir_node *loop) {
    ir_builder *b = r->b;
    counter *self = (counter *)r;
    if (ir_has_trait(loop, IR_OP_COMPARES)) return compare_twins(self, loop);
    if (loop->op != IR_LOOP || !kernel_around(loop)) return false;
    const ir_region *body = loop->regions[0];
    ir_nodes all = ir_all_nodes(b->memory, body), in_subscripts = {0}, counters = {0}, starts = {0};
    ir_each_node (node, all)
        if (is_access(node)) vec_push(b->memory, &in_subscripts, ir_arg(node, 1));
    ir_nodes arithmetic = slice_of(b->memory, body, in_subscripts);
    ir_each_node (node, arithmetic) in_subscripts = joined(b->memory, in_subscripts, node->args);
    ir_each_node (carried, body->params) {
        if (!step_of(carried) || (!ir_list_has(in_subscripts, carried) && !is_compared(all, carried))) continue;
        vec_push(b->memory, &counters, carried);
        vec_push(b->memory, &starts, ir_mapped(r, ir_arg(loop, (uint32_t)carried->imm)));
    }
    ir_nodes own = open_with_more(r, loop, starts);
    for (uint32_t i = 0; i < own.count; i++) {
        ir_table_set(b->memory, &self->twins, counters.at[i], own.at[i]);
        if (ir_list_has(in_subscripts, counters.at[i])) ir_map(r, counters.at[i], own.at[i]);
    }
    ir_nodes next = ir_inline_region(r, body);
    ir_each_node (carried, body->params) {
        ir_node *freed = unused_next(r, loop, carried);
        if (freed) next.at[1 + carried->imm] = recompute(r, freed, body, body->params, ir_mapped_list(r, body->params));
    }
    for (uint32_t i = 0; i < own.count; i++)
        vec_push(b->memory, &next, ir_binary(b, IR_ADD, own.at[i], ir_mapped(r, step_of(counters.at[i]))));
    ir_yield(b, next);
    close_with_more(r, loop);
    return true;
}

void separate_counters(const compilation *c) {
    if (!c->options->optimises || c->target->runs_grids || !region_contains(c->function->body, IR_LOOP)) return;
    counter state = {.base = {.r.hook = count, .c = c}, .uses = count_uses(c->function)};
    ir_rewrite(c->function, &state.base.r);
}
