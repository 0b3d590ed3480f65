// A loop counts if it has the form that `for (...; i < n; i += step)` leaves, with nothing else to end it:
//
//     loop starts (i, x) { header; c = lt i, n; i1, x1 = if c { body } else { exit }; yield c, i1, x1 }
//
// The header's invariant part runs once, before; the rest is pure, and is copied into the body and after it.
#include "frontend/structure.h"
#include "ir/queries.h"
#include "ir/rewrite.h"

typedef struct {
    ir_rewriter r;
    ir_function *function;
    bool is_in_groups;
} counter_finder;

typedef struct {
    ir_node *loop, *branch;
    const ir_region *region;
    ir_nodes invariant, varying; // the header's nodes
    ir_node *index, *tested;     // the counter, and what the test makes of it
    ir_node *bound, *step;
    ir_node *other_bound; // of a second test like the first, or NULL
    bool is_parallel, ascends, is_strict, subtracts;
} counted_loop;

// The values that a counter takes, in the new function.
typedef struct {
    ir_node *start, *step, *count, *stays_in_range;
} progression;

static const char OVERFLOWS[] = "java.lang.ArithmeticException: the counter of this loop overflows";

static bool is_invariant(const counted_loop *c, const ir_node *value, int depth) {
    if (!ir_is_inside(value, c->region)) return true;
    if (value->region == c->region) return ir_list_has(c->invariant, value->op == IR_RESULT ? value->owner : value);
    if (!depth || !ir_has_trait(value, IR_OP_PURE)) return false;
    ir_each_node (argument, value->args)
        if (!is_invariant(c, argument, depth - 1)) return false;
    return true;
}

// Whether the loop may change what `load` reads. A marked loop's bound counts as fixed unless the loop stores to that
// very element.
static bool may_change(const counter_finder *f, const counted_loop *c, const ir_node *load) {
    const ir_node *pointer = ir_arg(load, 0);
    ir_nodes all = ir_all_nodes(f->function->memory, c->region);
    ir_each_node (node, all) {
        if (!ir_has_trait(node, IR_OP_WRITES)) continue;
        if (c->is_parallel ? ir_arg(node, 0) == pointer && is_same_value(ir_arg(node, 1), ir_arg(load, 1))
                           : node->op == IR_BARRIER || f->function->buffers_overlap || ir_arg(node, 0) == pointer ||
                                 !ir_is_whole_buffer(pointer) || !ir_is_whole_buffer(ir_arg(node, 0)))
            return true;
    }
    return false;
}

// Whether a node of the header, or one inside that, does the same on every turn.
static bool repeats_itself(const counter_finder *f, const counted_loop *c, const ir_node *node) {
    if (node->op == IR_LOAD ? may_change(f, c, node)
                            : node->op != IR_GUARD && !ir_has_trait(node, IR_OP_PURE | IR_OP_STRUCTURED | IR_OP_ENDS))
        return false;
    ir_each_node (argument, node->args)
        if (argument->region == c->region && !is_invariant(c, argument, 0)) return false;
    for (int i = 0; i < 2 && node->regions[i]; i++)
        ir_each_node (inner, node->regions[i]->nodes)
            if (!repeats_itself(f, c, inner)) return false;
    return true;
}

static bool split_header(const counter_finder *f, counted_loop *c) {
    for (uint32_t i = 0; i + 2 < c->region->nodes.count; i++) {
        ir_node *node = c->region->nodes.at[i];
        if (repeats_itself(f, c, node))
            vec_push(f->function->memory, &c->invariant, node);
        else if (ir_has_trait(node, IR_OP_PURE | IR_OP_ALLOCATES))
            vec_push(f->function->memory, &c->varying, node);
        else
            return false;
    }
    return true;
}

static bool find_step(counted_loop *c) {
    enum { DEEPEST_STEP = 8 };
    if (c->index->op != IR_ARG || c->index->region != c->region || !ir_is_integer(c->index->type)) return false;
    const ir_node *next = ir_arg(ir_terminator(c->region), c->index->imm + 1);
    if (next->op == IR_RESULT && next->owner == c->branch)
        next = ir_arg(ir_terminator(c->branch->regions[0]), next->imm);
    c->subtracts = next->op == IR_SUB;
    if (next->op != IR_ADD && !c->subtracts) return false;
    uint32_t side = ir_arg(next, 0) == c->index;
    c->step = ir_arg(next, side);
    return ir_arg(next, !side) == c->index && (side || !c->subtracts) && is_invariant(c, c->step, DEEPEST_STEP);
}

// A sequential loop becomes a `for` only in the simple forms. A marked loop must become one in as many forms as
// possible.
static bool find_counter(counted_loop *c, const ir_node *test, uint32_t side) {
    c->index = c->tested = ir_arg(test, side);
    c->bound = ir_arg(test, !side);
    c->ascends = side == 0;
    c->is_strict = test->op != IR_LE;
    if (c->is_parallel && c->tested->op == IR_CONVERT && c->tested->type == IR_I64) c->index = ir_arg(c->tested, 0);
    if (c->tested->op == IR_ADD) {
        uint32_t offset_side = is_invariant(c, ir_arg(c->tested, 1), 0);
        if (is_invariant(c, ir_arg(c->tested, offset_side), 0)) c->index = ir_arg(c->tested, !offset_side);
    }
    if (!is_invariant(c, c->bound, 0) || !find_step(c)) return false;
    if (c->step->op != IR_CONST) return c->is_parallel && test->op != IR_NE;
    int64_t step = (int64_t)c->step->imm;
    if (test->op == IR_NE) c->ascends = step > 0;
    if (test->op == IR_NE && (!c->is_parallel || (step != 1 && step != -1))) return false;
    return step != 0 && step > INT32_MIN && c->ascends == (step > 0);
}

// As in `i < first + 32 && i < n`.
static bool are_alike(const ir_node *x, const ir_node *y) {
    return x->op == y->op && (x->op == IR_LT || x->op == IR_LE) &&
           (ir_arg(x, 0) == ir_arg(y, 0) || ir_arg(x, 1) == ir_arg(y, 1));
}

// NULL if the loop counts; otherwise why not.
static const char *recognise(const counter_finder *f, counted_loop *c) {
    ir_node *test = ir_arg(ir_terminator(c->region), 0);
    c->branch = c->region->nodes.count > 1 ? c->region->nodes.at[c->region->nodes.count - 2] : NULL;
    const ir_node *second = test->op == IR_AND ? ir_arg(test, 1) : NULL;
    bool is_branched = c->branch && c->branch->op == IR_IF && ir_arg(c->branch, 0) == test;
    if (second) test = ir_arg(test, 0);
    if (!is_branched || (second && !are_alike(test, second)))
        return "it can be left early, by `break`, `return` or a second condition";
    bool compares = test->op == IR_LT || test->op == IR_LE || test->op == IR_NE;
    if (!compares || !split_header(f, c) || (!find_counter(c, test, 0) && !find_counter(c, test, 1)))
        return "its variable does not go by a fixed step to a fixed bound";
    c->other_bound = second ? ir_arg(second, c->ascends) : NULL;
    if (second && (ir_arg(second, !c->ascends) != c->tested || !is_invariant(c, c->other_bound, 0)))
        return "it can be left early, by a second condition";
    return NULL;
}

static ir_node *hoisted(ir_rewriter *r, const counted_loop *c, ir_node *value) {
    if (value->region != c->region && ir_is_inside(value, c->region)) {
        ir_each_node (argument, value->args) hoisted(r, c, argument);
        ir_copy_node(r, value);
    }
    return ir_mapped(r, value);
}

static ir_node *bound_of(ir_rewriter *r, const counted_loop *c) {
    ir_node *bound = ir_mapped(r, c->bound);
    return c->other_bound ? ir_binary(r->b, c->ascends ? IR_MIN : IR_MAX, bound, ir_mapped(r, c->other_bound)) : bound;
}

static int64_t largest(ir_type type) {
    return type == IR_I32 ? INT32_MAX : INT64_MAX;
}

// Whether `x` comes before `y` in the loop's direction.
static ir_node *precedes(ir_builder *b, const counted_loop *c, ir_op op, ir_node *x, ir_node *y) {
    return c->ascends ? ir_binary(b, op, x, y) : ir_binary(b, op, y, x);
}

// Works out the number of trips, which is unsigned. It uses the tested value, which moves in step with the counter.
static void count_turns(ir_rewriter *r, const counted_loop *c, progression *p) {
    ir_builder *b = r->b;
    ir_type type = c->tested->type;
    ir_node *start = ir_mapped(r, c->tested), *bound = bound_of(r, c), *zero = ir_int(b, type, 0);
    ir_node *step = ir_cast(b, IR_CONVERT, type, p->step);
    ir_node *stride = c->ascends ? step : ir_binary(b, IR_SUB, zero, step);
    ir_node *is_skipped = ir_not(b, precedes(b, c, c->is_strict ? IR_LT : IR_LE, start, bound));
    ir_node *distance = c->ascends ? ir_binary(b, IR_SUB, bound, start) : ir_binary(b, IR_SUB, start, bound);
    ir_node *steps = ir_binary(b, IR_UDIV, ir_with_int(b, IR_SUB, distance, c->is_strict), stride);
    p->count = ir_select(b, is_skipped, zero, ir_with_int(b, IR_ADD, steps, 1));

    int64_t extreme = c->ascends ? largest(c->index->type) : -largest(c->index->type) - 1;
    ir_node *limit = ir_binary(b, IR_SUB, ir_int(b, type, extreme), step);
    ir_node *last = ir_binary(b, IR_ADD, start, ir_binary(b, IR_MUL, steps, step));
    ir_node *fits = precedes(b, c, IR_LE, bound, limit);
    if (ir_is_int(stride, 1) && c->is_strict && type == c->index->type) fits = ir_bool(b, true);
    if (!ir_is_int(stride, 1))
        fits = ir_binary(b, IR_OR, fits, ir_binary(b, IR_OR, is_skipped, precedes(b, c, IR_LE, last, limit)));
    if (ir_arg(c->branch, 0)->op == IR_NE) fits = precedes(b, c, IR_LE, start, bound);
    p->stays_in_range = fits;
    if (!c->is_parallel) return;
    ir_guard(b, ir_binary(b, IR_OR, is_skipped, ir_binary(b, IR_LT, zero, stride)), OVERFLOWS, NULL, NULL);
    bool may_be_long = type == IR_I64 || stride->op != IR_CONST || stride->imm == 1;
    if (may_be_long && !(type == IR_I32 && ir_is_int(step, 1) && start->op == IR_CONST && (int64_t)start->imm >= 0))
        ir_guard(b, ir_binary(b, IR_OR, is_skipped, ir_with_int(b, IR_ULT, steps, INT32_MAX)),
                 "java.lang.ArithmeticException: this @Parallel loop has more than 2147483647 iterations", NULL, NULL);
}

// Copies the header's varying part and one arm, with the loop's variables as mapped. Returns what the loop yields.
static ir_nodes copy_turn(ir_rewriter *r, const counted_loop *c, int arm) {
    ir_each_node (node, c->varying) ir_copy_node(r, node);
    ir_map_list(r, c->branch->results, ir_inline_region(r, c->branch->regions[arm]));
    r->b->site = c->loop->site;
    return ir_mapped_list(r, ir_list_from(ir_terminator(c->region)->args, 1));
}

static void set_counter(ir_rewriter *r, const counted_loop *c, const progression *p, ir_node *turn) {
    ir_node *offset = ir_binary(r->b, IR_MUL, ir_cast(r->b, IR_CONVERT, c->index->type, turn), p->step);
    ir_map(r, c->index, ir_binary(r->b, IR_ADD, p->start, offset));
}

// What a carried integer grows by on each turn, if that is always the same; otherwise NULL.
static ir_node *fixed_increment(const counted_loop *c, ir_node *param) {
    counted_loop other = *c;
    other.index = param;
    return param != c->index && find_step(&other) && !other.subtracts ? other.step : NULL;
}

// Further counters, such as a position that `p++` moves, follow from the number of turns, and so are not carried.
static void set_other_counters(ir_rewriter *r, const counted_loop *c, ir_nodes increments, ir_node *turns) {
    ir_each_node (param, c->region->params) {
        ir_node *increment = increments.at[param->imm];
        if (!increment) continue;
        ir_node *widened = ir_cast(r->b, param->type > turns->type ? IR_ZEXT : IR_CONVERT, param->type, turns);
        ir_map(r, param,
               ir_binary(r->b, IR_ADD, ir_binary(r->b, IR_MUL, widened, increment),
                         ir_mapped(r, ir_arg(c->loop, param->imm))));
    }
}

// With a step of 1 the index of the `for` is the tested value, and with -1 its complement, so that no count can
// overflow. A marked loop's index is always an i32, which counts the trips from 0 unless it can be the counter itself.
static void build_for(ir_rewriter *r, const counted_loop *c, progression p) {
    ir_builder *b = r->b;
    ir_type type = c->is_parallel ? IR_I32 : c->index->type;
    ir_node *from = ir_int(b, type, 0), *below = ir_cast(b, IR_CONVERT, type, p.count);
    bool is_counter = ir_is_int(p.step, 1) && c->tested == c->index && type == c->index->type;
    if (is_counter || (!c->is_parallel && (ir_is_int(p.step, 1) || ir_is_int(p.step, -1)))) {
        ir_node *origin = ir_int(b, type, c->ascends ? 0 : -1), *bound = bound_of(r, c);
        ir_node *start = ir_mapped(r, c->tested), *offset = ir_binary(b, IR_SUB, start, p.start);
        from = c->ascends ? start : ir_binary(b, IR_SUB, origin, start);
        below = ir_with_int(b, IR_ADD, c->ascends ? bound : ir_binary(b, IR_SUB, origin, bound), !c->is_strict);
        p.start = ir_binary(b, IR_SUB, origin, offset);
    }
    ir_nodes increments = {0};
    ir_each_node (param, c->region->params) {
        ir_node *increment = fixed_increment(c, param);
        vec_push(b->memory, &increments, increment ? hoisted(r, c, increment) : NULL);
    }
    b->site = c->loop->site;
    ir_node *loop = ir_open(b, IR_FOR, joined(b->memory, IR_LIST(from, below), ir_mapped_list(r, c->loop->args)));
    ir_node *index = ir_region_param(loop, 0);
    loop->flags = c->is_parallel ? IR_MARKED : 0;
    if (c->is_parallel && !ir_is_int(p.step, 1)) loop->flags |= IR_COUNTS_TRIPS;
    index->text = c->index->text;
    ir_map_list(r, c->region->params, ir_list_from(loop->regions[0]->params, 1));
    set_counter(r, c, &p, index);
    set_other_counters(r, c, increments, ir_binary(b, IR_SUB, index, from));
    ir_yield(b, copy_turn(r, c, 0));
    ir_map_list(r, c->region->params, ir_close(b, loop));
    ir_node *end = ir_binary(b, IR_MAX, from, below);
    set_counter(r, c, &p, end);
    set_other_counters(r, c, increments, ir_binary(b, IR_SUB, end, from));
}

static void build_counted(counter_finder *f, const counted_loop *c) {
    ir_rewriter *r = &f->r;
    ir_builder *b = r->b;
    ir_each_node (node, c->invariant) ir_rewrite_node(r, node);
    progression p = {.start = ir_mapped(r, ir_arg(c->loop, c->index->imm)), .step = hoisted(r, c, c->step)};
    b->site = c->loop->site;
    if (c->subtracts) p.step = ir_binary(b, IR_SUB, ir_int(b, p.step->type, 0), p.step);
    ir_map_list(r, c->region->params, ir_mapped_list(r, c->loop->args));
    if (c->tested != c->index) ir_copy_node(r, c->tested);
    count_turns(r, c, &p);
    build_for(r, c, p);
    ir_guard(b, p.stays_in_range, OVERFLOWS, NULL, NULL);
    ir_map_list(r, c->loop->results, copy_turn(r, c, 1));
}

static bool rewrite_loop(ir_rewriter *r, ir_node *node) {
    counter_finder *f = (counter_finder *)r;
    if (node->op == IR_GROUPS) {
        f->is_in_groups = true;
        ir_copy_node(r, node);
        f->is_in_groups = false;
        return true;
    }
    if (node->op != IR_LOOP) return false;
    counted_loop c = {node, .region = node->regions[0], .is_parallel = node->imm && !f->is_in_groups};
    const char *obstacle = recognise(f, &c);
    bool repeats = !ir_is_int(ir_arg(ir_terminator(c.region), 0), 0);
    if (node->imm && repeats && (obstacle || f->is_in_groups))
        ir_add_remark(f->function, node->site, true, "this loop runs sequentially, because %s",
                      f->is_in_groups ? "the task's parallelism comes from its KernelContext" : obstacle);
    node->imm = 0;
    if (!obstacle) build_counted(f, &c);
    return !obstacle;
}

void find_counted_loops(ir_function *function) {
    counter_finder f = {{.hook = rewrite_loop}, .function = function};
    ir_rewrite(function, &f.r);
}
