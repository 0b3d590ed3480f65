// Unrolls a host loop whose arrays change places from step to step, until they are back where they began. Each sweep
// then names its arrays, and its checks and dependences are those of a plain loop.
//
//     for t < n {                                for u < n / 2 {
//         parallel (i) { to[i] = from[..] }          parallel (i) { b[i] = a[..] }
//         swap from and to                 =>        parallel (i) { a[i] = b[..] }
//     }                                          }
//                                                if (n is odd) parallel (i) { b[i] = a[..] }
//
// The arrays may be picked by values that the loop carries, or by the step's remainder, as in `t % 2`. This runs
// before the marked loops are examined, which would otherwise have to allow for `to` and `from` being one array.
#include "passes/pass.h"

enum { LONGEST_PERIOD = 4, COSTLIEST_UNROLLED = 1200 };

typedef struct {
    pass base;
    const ir_node *loop; // being unrolled
    uint32_t period, phase;
} unroller;

// The divisor, if the node is the remainder of the step plus a constant; and otherwise 0.
static int64_t remainder_period(const ir_node *loop, const ir_node *node, int64_t *offset) {
    if ((node->op != IR_REM && node->op != IR_AND) || ir_arg(node, 1)->op != IR_CONST ||
        without_offset(ir_arg(node, 0), offset) != ir_region_param(loop, 0))
        return 0;
    int64_t period = (int64_t)ir_arg(node, 1)->imm + (node->op == IR_AND);
    // A sum that is negative, or wraps, would give a negative remainder. The step is below the largest int.
    bool is_regular = node->op == IR_AND ? period != 3 : *offset <= 1 && *offset >= -(int64_t)ir_arg(loop, 0)->imm;
    return is_regular && period > 1 && period <= LONGEST_PERIOD ? period : 0;
}

static bool has_marked_loop(const ir_region *region) {
    ir_each_node (node, region->nodes) {
        if (node->flags & IR_MARKED) return true;
        for (int i = 0; i < 2 && node->regions[i]; i++)
            if (has_marked_loop(node->regions[i])) return true;
    }
    return false;
}

static bool is_in_marked_loop(const ir_node *node) {
    while (node && !(node->flags & IR_MARKED) && node->op != IR_GROUPS) node = node->region->owner;
    return node != NULL;
}

// Whether the step decides which array is meant, or which sweeps run.
static bool picks_arrays(const ir_node *loop, ir_nodes inside) {
    const ir_region *body = loop->regions[0];
    ir_each_node (node, inside) {
        bool is_choice = (node->op == IR_SELECT && node->type == IR_PTR) ||
                         (node->op == IR_IF && has_marked_loop(node->regions[0]) && has_marked_loop(node->regions[1]));
        if (is_choice && is_computable(ir_arg(node, 0), body, body->params) &&
            !is_computable(ir_arg(node, 0), body, IR_NONE))
            return true;
    }
    return false;
}

// The count of a loop that starts from 0 or above fits an i32.
static bool is_candidate(arena *memory, const ir_node *loop) {
    return loop->op == IR_FOR && ir_arg(loop, 0)->op == IR_CONST && ir_arg(loop, 0)->type == IR_I32 &&
           (int64_t)ir_arg(loop, 0)->imm >= 0 && !is_in_marked_loop(loop) && has_marked_loop(loop->regions[0]) &&
           picks_arrays(loop, ir_all_nodes(memory, loop->regions[0]));
}

// Moves `carried` on by one step. False unless it then is all constants.
static bool advance(ir_rewriter *r, const ir_node *loop, ir_nodes *carried) {
    const ir_region *body = loop->regions[0];
    ir_nodes params = ir_list_from(body->params, 1), next = {0};
    ir_each_node (value, ir_terminator(body)->args) {
        if (!is_computable(value, body, params)) return false;
        vec_push(r->b->memory, &next, recompute(r, value, body, params, *carried));
        if (vec_last(&next)->op != IR_CONST) return false;
    }
    *carried = next;
    return true;
}

// 0 if there is none.
static uint32_t period_of_loop(ir_rewriter *r, const ir_node *loop) {
    ir_nodes starts = ir_mapped_list(r, ir_list_from(loop->args, 2)), carried = starts;
    ir_nodes inside = ir_all_nodes(r->b->memory, loop->regions[0]);
    for (uint32_t period = 1; period <= LONGEST_PERIOD && advance(r, loop, &carried); period++) {
        bool repeats = true;
        for (uint32_t i = 0; i < starts.count; i++) repeats &= is_same_value(starts.at[i], carried.at[i]);
        for (uint32_t i = 0; !starts.count && i < inside.count; i++) {
            int64_t offset = 0, own = remainder_period(loop, inside.at[i], &offset);
            repeats &= !own || period % own == 0;
        }
        if (repeats) return period > 1 ? period : 0;
    }
    return 0;
}

static bool fold_remainder(unroller *u, const ir_node *node) {
    int64_t offset = 0, own = remainder_period(u->loop, node, &offset);
    if (!own || u->period % own) return false;
    int64_t sum = (int64_t)ir_arg(u->loop, 0)->imm + u->phase + offset;
    ir_map(&u->base.r, node, ir_i32(u->base.r.b, ((sum % own) + own) % own));
    return true;
}

static ir_nodes copy_step(unroller *u, ir_node *first, ir_nodes carried) {
    ir_rewriter *r = &u->base.r;
    ir_node *step = ir_with_int(r->b, IR_ADD, first, u->phase);
    return inline_with(r, u->loop->regions[0], joined(r->b->memory, IR_LIST(step), carried));
}

static void copy_unrolled(unroller *u) {
    ir_rewriter *r = &u->base.r;
    ir_builder *b = r->b;
    ir_node *from = ir_mapped(r, ir_arg(u->loop, 0));
    ir_node *trips = ir_with_int(b, IR_MAX, trip_count(b, from, ir_mapped(r, ir_arg(u->loop, 1))), 0);
    ir_node *periods = ir_with_int(b, IR_DIV, trips, u->period), *left = ir_with_int(b, IR_REM, trips, u->period);
    ir_nodes starts = ir_mapped_list(r, ir_list_from(u->loop->args, 2)), carried = starts;
    ir_node *whole = ir_open(b, IR_FOR, IR_LIST(ir_i32(b, 0), periods));
    ir_node *first = scaled_sum(b, ir_region_param(whole, 0), u->period, from);
    for (u->phase = 0; u->phase < u->period; u->phase++) carried = copy_step(u, first, carried);
    ir_close(b, whole);
    first = scaled_sum(b, periods, u->period, from);
    carried = starts;
    ir_nodes results = joined(b->memory, starts, IR_NONE);
    for (u->phase = 0; u->phase + 1 < u->period; u->phase++) {
        ir_node *runs = ir_binary(b, IR_LT, ir_i32(b, u->phase), left), *branch = ir_open(b, IR_IF, IR_LIST(runs));
        carried = copy_step(u, first, carried);
        ir_close(b, branch);
        for (uint32_t i = 0; i < results.count; i++) results.at[i] = ir_select(b, runs, carried.at[i], results.at[i]);
    }
    ir_map_list(r, u->loop->results, results);
}

static bool unroll(ir_rewriter *r, ir_node *node) {
    unroller *u = (unroller *)r;
    if (u->loop) return fold_remainder(u, node);
    u->period = is_candidate(r->b->memory, node) ? period_of_loop(r, node) : 0;
    if (!u->period || u->period * region_cost(node->regions[0]) > COSTLIEST_UNROLLED) return false;
    u->loop = node;
    copy_unrolled(u);
    u->loop = NULL;
    return true;
}

void unroll_periods(const compilation *c) {
    ir_nodes all = ir_all_nodes(c->function->memory, c->function->body);
    ir_each_node (node, all) {
        if (!is_candidate(c->function->memory, node)) continue;
        unroller u = {.base = {.r.hook = unroll, .c = c}};
        ir_rewrite(c->function, &u.base.r);
        return;
    }
}
