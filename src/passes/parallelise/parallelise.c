// Makes marked loops parallel, in rounds. Each round examines the outermost marked loops, and goes inwards through
// those that it can decide. A loop that needs rewriting first is examined again in the next round, which thereby checks
// that the rewriting removed its conflicts.
//
//     for.marked i { b[i] = a[i] }               parallel i { b[i] = a[i] }
//     for.marked i { n[a[i]]++ }          =>     parallel.reduces i { accumulate[add] n, a[i], 1 }
//     for.marked i { a[i] += a[i - 1] }          for i { a[i] += a[i - 1] }
#include "passes/parallelise/parallelise.h"

#include <string.h>

#include "base/stack.h"
#include "ir/clone.h"
#include "ir/prune.h"
#include "passes/parallelise/plan.h"
#include "passes/pass.h"

enum { MOST_ROUNDS = 16, MOST_INTERVAL_STEPS = 2000, ANALYSIS_STACK_BYTES = 512 << 10, STACK_FOR_A_NODE = 512 };

loop_plan *plan_of(parallel_plan *p, const ir_node *loop) {
    if (!ir_table_get(&p->plans, loop))
        ir_table_set(p->function->memory, &p->plans, loop, arena_new(p->function->memory, loop_plan, 1));
    return ir_table_get(&p->plans, loop);
}

const char *name_of(arena *memory, const ir_node *value) {
    if (value->text) return arena_format(memory, "`%s`", value->text);
    return value->type == IR_PTR ? "an array" : "a variable";
}

void add_once(arena *memory, ir_nodes *list, const ir_node *node) {
    if (!ir_list_has(*list, node)) vec_push(memory, list, (ir_node *)node);
}

// A size is a parameter, so that tasks that differ only in it share their program.
static ir_node *bytes_of(parallel_plan *p, ir_rewriter *r, ir_node *pointer) {
    if (pointer->op == IR_SELECT) {
        ir_node *first = bytes_of(p, r, ir_arg(pointer, 1));
        return ir_select(r->b, ir_mapped(r, ir_arg(pointer, 0)), first, bytes_of(p, r, ir_arg(pointer, 2)));
    }
    if (pointer->op == IR_SCRATCH) return ir_mapped(&p->r, ir_arg(pointer, 0));
    if (pointer->op != IR_PARAM) return ir_i64(p->r.b, (int64_t)launch_bytes(&p->analysis->launch, pointer));
    ir_node **size = &p->sizes[pointer->imm];
    if (!*size) {
        *size = ir_add_param(p->function, IR_I64,
                             arena_format(p->function->memory, "%s_bytes", pointer->text ? pointer->text : "array"));
        p->bindings[(*size)->imm] = (binding){BINDING_SCALAR, .bits = p->bindings[pointer->imm].bytes,
                                              .may_change = p->is_plain, .size_of = &p->bindings[pointer->imm]};
    }
    return *size;
}

ir_node *length_of(parallel_plan *p, ir_rewriter *r, const ir_node *access) {
    ir_builder *b = p->r.b;
    int places = __builtin_ctz(ir_scalar_bytes(accessed_type(access)));
    return to_i32(b,
                  ir_with_int(b, IR_MIN, ir_with_int(b, IR_SHR, bytes_of(p, r, ir_arg(access, 0)), places), INT32_MAX));
}

hull reach_of(parallel_plan *p, const ir_node *loop, ir_nodes accesses) {
    ir_builder *b = p->r.b;
    interval_finder finder = finder_for(&p->r, loop->regions[0]);
    finder.steps_left = MOST_INTERVAL_STEPS;
    ir_node *length = to_i64(b, length_of(p, &p->r, accesses.at[0])), *zero = ir_i64(b, 0), *from = length,
            *below = zero;
    ir_each_node (access, accesses) {
        interval reach = interval_in(&finder, access->region, ir_arg(access, 1));
        ir_node *is_known = reach.valid ? reach.valid : ir_bool(b, true);
        ir_node *low = reach.low ? ir_select(b, is_known, reach.low, zero) : zero;
        ir_node *end = reach.high ? ir_select(b, is_known, ir_with_int(b, IR_ADD, reach.high, 1), length) : length;
        from = ir_binary(b, IR_MIN, from, low);
        below = ir_binary(b, IR_MAX, below, end);
    }
    from = ir_binary(b, IR_MAX, from, zero);
    ir_node *count = ir_binary(b, IR_MAX, ir_binary(b, IR_SUB, ir_binary(b, IR_MIN, below, length), from), zero);
    return (hull){to_i32(b, from), to_i32(b, count)};
}

static void copy_as_for(parallel_plan *p, const ir_node *loop, const loop_plan *plan) {
    ir_rewriter *r = &p->r;
    ir_builder *b = r->b;
    open_with_more(r, loop, IR_NONE);
    ir_node *copy = b->region->owner, *is_last = NULL;
    copy->flags = plan->verdict == STAYS_MARKED ? loop->flags : plan->verdict == RUNS_REDUCING ? IR_REDUCES : 0;
    if (plan->private_copies.count)
        is_last = ir_binary(b, IR_EQ, ir_with_int(b, IR_ADD, ir_region_param(copy, 0), 1), ir_arg(copy, 1));
    vec_each (each, &plan->private_copies) begin_private_copy(p, each, is_last);
    ir_nodes next = ir_inline_region(r, loop->regions[0]);
    vec_each (each, &plan->private_copies) end_private_copy(p, each, is_last);
    ir_yield(b, next);
    close_with_more(r, loop);
}

static void copy_as_planned(parallel_plan *p, ir_node *loop, const loop_plan *plan) {
    if (!(loop->flags & IR_MARKED))
        ir_copy_node(&p->r, loop);
    else if (plan->promoted.count)
        copy_with_elements_promoted(p, loop, plan->promoted);
    else if (plan->verdict == RUNS_FREELY || (plan->verdict == RUNS_REDUCING && !loop->results.count))
        copy_for_as_parallel(&p->r, loop, plan->verdict == RUNS_REDUCING ? IR_REDUCES : 0);
    else
        copy_as_for(p, loop, plan);
}

static void copy_with_inspection(parallel_plan *p, ir_node *loop, const loop_plan *plan) {
    ir_rewriter *r = &p->r;
    ir_node *branch = open_unlikely(r->b, inspect(p, loop, plan->inspection));
    copy_without_marks(r, loop);
    ir_yield(r->b, ir_mapped_list(r, loop->results));
    ir_else(r->b, branch);
    copy_as_planned(p, loop, plan);
    ir_yield(r->b, ir_mapped_list(r, loop->results));
    ir_map_list(r, loop->results, ir_close(r->b, branch));
}

static void copy_loop(parallel_plan *p, ir_node *loop, const loop_plan *plan) {
    vec_each (each, &plan->snapshots) take_snapshot(p, loop, each);
    p->r.b->site = loop->site;
    if (p->surveyed && (loop->flags & IR_MARKED) && plan->verdict != RUNS_FREELY)
        survey_note_meeting(p->surveyed, loop->site);
    (plan->inspection ? copy_with_inspection : copy_as_planned)(p, loop, plan);
}

static void copy_redirected(ir_rewriter *r, const ir_node *access, const redirection *to) {
    ir_node model = *access;
    model.args = ir_mapped_list(r, access->args);
    model.args.at[0] = to->pointer;
    model.args.at[1] = ir_binary(r->b, IR_SUB, model.args.at[1], to->origin);
    ir_map(r, access, ir_emit(r->b, &model));
}

static bool carry_out(ir_rewriter *r, ir_node *node) {
    parallel_plan *p = (parallel_plan *)r;
    const loop_plan *plan = ir_table_get(&p->plans, node);
    const accumulation *a = ir_table_get(&p->accumulations, node);
    const redirection *to = ir_table_get(&p->redirections, node);
    if (plan)
        copy_loop(p, node, plan);
    else if (a && node->op == IR_LOAD)
        ir_map(r, node, identity_of(r->b, a->op, node->type));
    else if (a)
        build_accumulate(p, a);
    else if (to)
        copy_redirected(r, node, to);
    return plan || a || to || ir_table_get(&p->is_dropped, node);
}

static void begin_round(parallel_plan *p) {
    memset((void *)&p->analysis, 0, sizeof *p - offsetof(parallel_plan, analysis));
    p->r = (ir_rewriter){.hook = carry_out};
    p->analysis = dependence_analysis_create(p->function, p->bindings);
}

static void tidy(parallel_plan *p) {
    reuse_loads(&(compilation){.function = p->function});
    ir_prune(p->function);
    p->is_tidy = true;
}

static void run_rounds(void *data) {
    parallel_plan *p = data;
    if (p->takes_context) {
        tidy(p);
        begin_round(p);
        prepare_context_task(p);
    }
    for (int round = 1; round <= MOST_ROUNDS && (round == 1 || p->needs_round); round++) {
        if (round > 1) tidy(p);
        begin_round(p);
        p->is_last_round = round == MOST_ROUNDS;
        decide_loops(p);
        if (!p->needs_tidying) ir_rewrite(p->function, &p->r);
    }
    ir_prune(p->function);
}

typedef struct {
    translation *task;
    const ir_options *options;
    arena *memory; // for the analyses and old copies, freed at the end
    ir_function *result;
} job;

static void run_in_own_arena(void *data) {
    job *self = data;
    ir_function *function = self->result = ir_clone(self->memory, self->task->function);
    if (!self->task->survey) {
        unroll_periods(&(compilation){function, NULL, self->options});
        block_relaxations(&(compilation){function, NULL, self->options});
    }
    parallel_plan p = {.function = function, .bindings = self->task->bindings, .options = self->options};
    p.is_plain = self->task->is_plain;
    p.surveyed = self->task->survey ? self->task : NULL;
    p.takes_context = self->task->takes_context;
    p.sizes = arena_new(self->memory, ir_node *, function->params.count);
    stack_call(self->memory, ANALYSIS_STACK_BYTES + ((size_t)function->node_count * STACK_FOR_A_NODE), run_rounds, &p);
}

static void bring_home(void *data) {
    const job *self = data;
    *self->task->function = *ir_clone(self->task->function->memory, self->result);
}

static bool needs_parallelising(const ir_function *function) {
    ir_nodes all = ir_all_nodes(function->memory, function->body);
    ir_each_node (node, all)
        if ((node->flags & IR_MARKED) || (is_access(node) && (ir_arg(node, 0)->flags & IR_REDUCES))) return true;
    return false;
}

static void run_if_needed(void *data) {
    job *self = data;
    arena *home = self->task->function->memory;
    error failure;
    if (!needs_parallelising(self->task->function)) return;
    self->memory = arena_create(&failure);
    bool is_done = self->memory && arena_try(self->memory, run_in_own_arena, self, &failure) &&
                   arena_try(home, bring_home, self, &failure);
    if (self->memory) arena_destroy(self->memory);
    if (!is_done) arena_fail_with(home, &failure);
}

void parallelise(translation *task, const ir_options *options) {
    stack_call(task->function->memory, ir_stack_bytes(task->function), run_if_needed,
               &(job){task, options, NULL, NULL});
}

static void run_job(void *data) {
    const job *self = data;
    parallelise(self->task, self->options);
}

translation *translate_task(frontend *translator, const task_request *request, const ir_options *options,
                            bool *takes_context, error *failure) {
    translation *task = frontend_translate(translator, request, takes_context, failure);
    if (!task || arena_try(task->function->memory, run_job, &(job){task, options, NULL, NULL}, failure)) return task;
    translation_destroy(task);
    return NULL;
}
