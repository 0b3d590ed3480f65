// Walks a method's structured control flow, building blocks, cycles and branches. Each `if` ends its region, each of
// its arms ends in a jump, and a region that merely yields has thrown: unbreak.c makes ordinary IR of that.
//
// A label's block is only opened at the first real branch, so that straight-line code, constant branches and most
// calls need no merge at all.
#include <setjmp.h>

#include "base/stack.h"
#include "frontend/merge.h"
#include "frontend/survey/survey.h"

enum { MOST_STEPS = 500000, MOST_LOOP_ATTEMPTS = 24, MOST_MEBIBYTES = 192 };

typedef struct label {
    const flow_block *block; // NULL for the end of a call or of a dispatch
    ir_node *node;
    VEC(edge) edges;
} label;

// The state to return to for the other arm of a branch.
typedef struct {
    ir_node *node;
    values slots;
    heap heap;
} fork_point;

// Where end_path jumps to.
typedef struct landing {
    jmp_buf place;
    const frame *frame;
    uint32_t label_count;
} landing;

static void run_from(evaluator *e, const flow_block *block, bool is_in_own_loop);

void count_steps(evaluator *e, uint32_t steps) {
    e->steps += steps;
    if (e->steps > MOST_STEPS) refuse_size(e, "it has more than 500,000 instructions once its calls are inlined");
    if (arena_bytes(e->memory) >> 20 > MOST_MEBIBYTES)
        refuse_size(e, "following its variables and objects through its branches takes more than 192 MiB");
}

void end_path(evaluator *e) {
    longjmp(e->landing->place, 1);
}

bool can_end_path(const evaluator *e) {
    return e->landing && e->landing->frame == e->frame && e->landing->label_count == e->labels.count;
}

bool follow(evaluator *e, void (*work)(evaluator *e, void *data), void *data) {
    landing here = {.frame = e->frame, .label_count = e->labels.count}, *const outer = e->landing;
    const uint32_t kept = e->kept.count;
    e->landing = &here;
    if (setjmp(here.place)) {
        e->landing = outer;
        e->kept.count = kept;
        return false;
    }
    work(e, data);
    e->landing = outer;
    return true;
}

void follow_apart(evaluator *e, void (*work)(evaluator *e, void *data), void *data) {
    const evaluator before = *e;
    e->heap = copy_heap(e);
    memset((void *)&e->labels, 0, sizeof e->labels);
    e->opened_labels = 0;
    follow(e, work, data);
    e->heap = before.heap;
    e->labels = before.labels;
    e->opened_labels = before.opened_labels;
    e->frame = before.frame;
}

static label *push_label(evaluator *e, const flow_block *block) {
    label *l = arena_new(e->memory, label, 1);
    l->block = block;
    vec_push(e->memory, &e->labels, l);
    return l;
}

static ir_node *open_nested(evaluator *e, ir_op op, ir_nodes args) {
    check_nesting(&e->b);
    return ir_open(&e->b, op, args);
}

static void open_labels(evaluator *e) {
    while (e->opened_labels < e->labels.count)
        e->labels.at[e->opened_labels++]->node = open_nested(e, IR_BLOCK, IR_NONE);
}

static label *pop_label(evaluator *e) {
    label *l = e->labels.at[--e->labels.count];
    if (l->node) e->opened_labels--;
    return l;
}

// Takes over `roots` and the heap, as the path goes no further.
static void jump(evaluator *e, label *to, values roots) {
    bool repeats = to->node && to->node->op == IR_CYCLE;
    if (repeats) regroup_objects(e, roots);
    edge arrival = {roots, e->heap, NULL};
    if (to->node) arrival.jump = ir_jump(&e->b, repeats ? IR_CONTINUE : IR_BREAK, to->node, IR_NONE);
    vec_push(e->memory, &to->edges, arrival);
}

// Merges the paths to the innermost label. False if there are none.
static bool close_label(evaluator *e, values *roots) {
    label *l = pop_label(e);
    if (l->node) ir_close(&e->b, l->node);
    if (!l->edges.count) return false;
    if (!l->node) {
        *roots = l->edges.at[0].roots;
        e->heap = l->edges.at[0].heap;
        return true;
    }
    shape *merged = shape_create(e, e->b.region, l->edges.at[0].roots.count, false);
    shape_absorb(merged, l->edges.at, l->edges.count);
    vec_each (arrival, &l->edges) shape_complete_jump(merged, arrival);
    ir_each_node (argument, l->edges.at[0].jump->args) ir_add_result(&e->b, l->node, argument->type);
    *roots = shape_enter(merged, l->node->results);
    return true;
}

static values live_slots(evaluator *e, const flow_block *block) {
    values slots = e->frame->slots;
    for (uint32_t i = 0; i < e->frame->method->max_locals; i++)
        if (!bits_have(block->live, i)) slots.at[i] = (value){0};
    return slots;
}

// Returns the block if it is to be run right here.
static const flow_block *go_to(evaluator *e, const flow_block *block) {
    if (!block->is_labelled && block->loop != block) return block;
    for (uint32_t i = e->labels.count; e->labels.at[--i] != e->frame->exit;) {
        if (e->labels.at[i]->block != block) continue;
        jump(e, e->labels.at[i], live_slots(e, block));
        return NULL;
    }
    return block;
}

static fork_point begin_fork(evaluator *e, ir_node *condition) {
    open_labels(e);
    return (fork_point){open_nested(e, IR_IF, IR_LIST(condition)), copy_values(e, e->frame->slots), copy_heap(e)};
}

static void take_other_arm(evaluator *e, const fork_point *point) {
    ir_else(&e->b, point->node);
    e->b.site = point->node->site;
    e->frame->slots = point->slots;
    e->heap = point->heap;
}

// Closes the branches whose other arms have been taken since building was in `region`.
static void end_forks(evaluator *e, const ir_region *region) {
    while (e->b.region != region) ir_close(&e->b, e->b.region->owner);
}

// Runs `then` where the condition holds, and goes on building where it does not. If the condition is the constant true,
// it builds nothing and returns false.
static bool branch_off(evaluator *e, ir_node *condition, const flow_block *then, const ir_region **outside) {
    e->frame->has_folded |= condition->op == IR_CONST;
    if (condition->op == IR_CONST) return !condition->imm;
    e->frame->has_forked |= e->frame->block->loop != e->frame->block;
    fork_point point = begin_fork(e, condition);
    if (!*outside) *outside = point.node->region;
    run_from(e, go_to(e, then), false);
    take_other_arm(e, &point);
    return true;
}

static const flow_block *finish_branches(evaluator *e, const flow_block *last, const ir_region *outside) {
    if (!outside) return go_to(e, last);
    run_from(e, go_to(e, last), false);
    end_forks(e, outside);
    return NULL;
}

// Runs of adjacent keys are tested as ranges.
static ir_node *selects_block(evaluator *e, const instruction *at, ir_node *key, const flow_block *block) {
    ir_builder *b = &e->b;
    ir_node *matches = ir_bool(b, false);
    for (uint32_t i = 0, run; i < at->cases.count; i += run) {
        const switch_case *first = &at->cases.at[i];
        for (run = 1; i + run < at->cases.count; run++)
            if (first[run].target != first->target || first[run].key != (int64_t)first->key + run) break;
        if (first->target != block->first->pc) continue;
        ir_node *test = run == 1 ? ir_with_int(b, IR_EQ, key, first->key)
                                 : ir_with_int(b, IR_ULT, ir_with_int(b, IR_SUB, key, first->key), run);
        matches = ir_binary(b, IR_OR, matches, test);
    }
    return matches;
}

static const flow_block *run_switch(evaluator *e, const flow_block *block) {
    const flow_block *otherwise = e->frame->flow->block_at[block->last->target];
    const ir_region *outside = NULL;
    ir_node *key = pop(e, 'I').node;
    vec_each (next, &block->next)
        if (*next != otherwise && !branch_off(e, selects_block(e, block->last, key, *next), *next, &outside))
            return finish_branches(e, *next, outside);
    return finish_branches(e, otherwise, outside);
}

static const instruction *fused_comparison(const flow_block *block) {
    const instruction *end = block->last;
    bool tests_sign = end->op >= OP_IFEQ && end->op < OP_IF_ICMPEQ && end != block->first;
    return tests_sign && end[-1].op >= OP_LCMP && end[-1].op <= OP_DCMPG ? end - 1 : NULL;
}

static const flow_block *leave_block(evaluator *e, const flow_block *block) {
    const instruction *end = block->last;
    if (end->op == OP_IRETURN) {
        if (type_of_letter(end->letter) != type_of_letter(descriptor_result(e->frame->method->descriptor)))
            refuse_bytecode(e, "a method returns the wrong type");
        jump(e, e->frame->exit, copy_values(e, VALUES(end->letter == 'V' ? (value){0} : pop(e, end->letter))));
        return NULL;
    }
    if (end->op == OP_LOOKUPSWITCH) return run_switch(e, block);
    ir_node *is_taken = is_conditional(end) ? branch_condition(e, end, fused_comparison(block)) : NULL;
    if (block->next.count - block->handler_count == 1) return go_to(e, block->next.at[0]);
    const ir_region *outside = NULL;
    bool may_jump = branch_off(e, ir_not(&e->b, is_taken), block->next.at[1], &outside);
    return finish_branches(e, block->next.at[!may_jump], outside);
}

// In a survey, any `try` may throw.
static const flow_block *leave_with_handlers(evaluator *e, const flow_block *block) {
    const ir_region *outside = NULL;
    for (uint32_t i = block->next.count - block->handler_count; i < block->next.count; i++) {
        fork_point point = begin_fork(e, unknown_test(e));
        if (!outside) outside = point.node->region;
        survey_enter_handler(e, block->next.at[i]);
        run_from(e, go_to(e, block->next.at[i]), false);
        take_other_arm(e, &point);
    }
    run_from(e, leave_block(e, block), false);
    end_forks(e, outside);
    return NULL;
}

// Whether the method is left out of stack traces. The JVM hides lambdas' classes, and has no frames for substitutes.
// The loops of plain calls would only be noise between the user's lines.
static bool is_hidden(const java_method *method) {
    enum { ACCESS_BRIDGE = 0x40 };
    return method->owner->is_lambda || (method->access & ACCESS_BRIDGE) ||
           !strcmp(method->owner->name, SUBSTITUTES_CLASS) || is_in_package(method->owner->name, CALLS_PACKAGE);
}

static void move_to(evaluator *e, const instruction *at) {
    frame *f = e->frame;
    f->at = at;
    if (f->site && f->site->line != at->line) {
        f->site = arena_copy(e->memory, f->site, sizeof *f->site);
        f->site->line = at->line;
    }
    e->b.site = f->site ? f->site : f->call_site;
}

static void run_instructions(evaluator *e, void *data) {
    const flow_block *block = e->frame->block = *(const flow_block **)data;
    move_to(e, block->first);
    count_steps(e, (uint32_t)(block->last - block->first) + 1);
    const instruction *compared = fused_comparison(block);
    for (const instruction *at = block->first; at <= block->last; at++) {
        move_to(e, at);
        if (at != compared && !has_target(at) && at->op != OP_IRETURN && !(e->survey && survey_instruction(e, at)))
            execute(e, at);
    }
}

static const char *local_name(const java_method *method, uint32_t local, uint32_t pc) {
    vec_each (range, &method->names)
        if (range->local == local && pc >= range->start && pc < range->end) return range->name;
    return NULL;
}

static shape *loop_shape(evaluator *e, const flow_block *header, const edge *entry) {
    const java_method *method = e->frame->method;
    shape *s = shape_create(e, e->b.region, entry->roots.count, true);
    for (uint32_t i = 0; i < method->max_locals; i++) {
        value start = entry->roots.at[i];
        if (start.node)
            shape_describe_root(s, i, local_name(method, i, header->first->pc),
                                bits_have(header->written, i) && !start.candidates.count);
    }
    return s;
}

static void mark_reduced_variables(evaluator *e, const flow_block *header, const ir_region *body) {
    vec_each (variable, &e->frame->method->reduced_variables) {
        if (variable->local >= e->frame->method->max_locals || header->first->pc < variable->start ||
            header->first->pc >= variable->end)
            continue;
        ir_node *carried = e->frame->slots.at[variable->local].node;
        if (carried && carried->region == body) carried->flags |= IR_REDUCES;
    }
}

typedef struct {
    const flow_block *header; // NULL for an evaluator_loop
    shape *shape;
    edge entry;
    void (*body)(evaluator *e, label *again, values roots, void *data);
    void *data;
} cycle_job;

// Evaluates the body once. False if the shape turned out not to cover the next iteration.
static bool attempt_loop(evaluator *e, const cycle_job *job) {
    shape *s = job->shape;
    shape_absorb(s, &job->entry, 1);
    if (job->header) move_to(e, job->header->first);
    ir_node *cycle = open_nested(e, IR_CYCLE, shape_arguments(s, &e->b, &job->entry));
    label *again = push_label(e, job->header);
    again->node = cycle;
    e->opened_labels++;
    job->body(e, again, shape_enter(s, cycle->regions[0]->params), job->data);
    e->b.site = cycle->site;
    pop_label(e);
    if (shape_absorb(s, again->edges.at, again->edges.count)) {
        ir_abandon(&e->b, cycle);
        return false;
    }
    vec_each (arrival, &again->edges) shape_complete_jump(s, arrival);
    ir_close(&e->b, cycle);
    return true;
}

static void run_cycle(evaluator *e, const cycle_job *job) {
    uint32_t *edge_counts = arena_new(e->memory, uint32_t, e->labels.count);
    for (uint32_t i = 0; i < e->labels.count; i++) edge_counts[i] = e->labels.at[i]->edges.count;
    for (int attempts = 1; !attempt_loop(e, job); attempts++) {
        if (attempts == MOST_LOOP_ATTEMPTS) refuse_escape(e, "holds on to more objects with each turn of a loop");
        for (uint32_t i = 0; i < e->labels.count; i++) e->labels.at[i]->edges.count = edge_counts[i];
    }
}

// A survey is for the JVM, which runs only the outermost marked loop of a nest on several threads.
static bool runs_in_parallel(const evaluator *e, const flow_block *header) {
    return header->is_parallel && !(e->survey && e->parallel_depth);
}

static void run_iteration(evaluator *e, label *again, values slots, void *random_key) {
    const flow_block *header = again->block;
    ir_region *home = e->home, *body = again->node->regions[0];
    bool is_parallel = runs_in_parallel(e, header);
    value random = e->random;
    uint32_t kept = e->kept.count;
    e->frame->slots = slots;
    mark_reduced_variables(e, header, body);
    again->node->imm = is_parallel;
    if (is_parallel) {
        e->home = body;
        begin_iterations_stream(e, random_key, slots.at[header->counter]);
    }
    e->parallel_depth += is_parallel;
    run_from(e, header, true);
    e->parallel_depth -= is_parallel;
    e->home = home;
    e->random = random;
    e->kept.count = kept;
}

static void run_loop(evaluator *e, const flow_block *header) {
    open_labels(e);
    if (e->survey && runs_in_parallel(e, header)) survey_note_loop(e, header);
    ir_node *random_key = header->is_parallel ? draw_loops_key(e) : NULL;
    edge entry = {live_slots(e, header), e->heap, NULL};
    run_cycle(e, &(cycle_job){header, loop_shape(e, header, &entry), entry, run_iteration, random_key});
}

// Runs the block, and all that it dominates.
static void run_from(evaluator *e, const flow_block *block, bool is_in_own_loop) {
    // The evaluator calls the host, so it cannot move to a thread with a larger stack.
    if (stack_is_low())
        refuse_outright(e, "nests its branches and calls too deeply for this thread's stack",
                        "Execute the plan on a thread with a larger stack (-Xss)");
    for (uint32_t base = e->labels.count; block || e->labels.count > base; is_in_own_loop = false) {
        if (!block) {
            block = vec_last(&e->labels)->block;
            if (!close_label(e, &e->frame->slots)) block = NULL;
        } else if (block->loop == block && !is_in_own_loop) {
            vec_each (later, &block->after_loop) push_label(e, *later);
            run_loop(e, block);
            block = NULL;
        } else if (follow(e, run_instructions, (void *)&block)) {
            vec_each (later, &block->after_code) push_label(e, *later);
            block = (block->handler_count ? leave_with_handlers : leave_block)(e, block);
        } else {
            if (block->handler_count) survey_lose_track(e);
            block = NULL;
        }
    }
}

// Pushes a label for one result, with the current frame's objects kept as they are.
static label *begin_result(evaluator *e) {
    const frame *f = e->frame;
    for (uint32_t i = 0; f && i < f->slots.count; i++)
        if (f->slots.at[i].candidates.count && (i >= f->method->max_locals || flow_is_live_after(f->block, f->at, i)))
            keep(e, f->slots.at[i]);
    return push_label(e, NULL);
}

static value end_result(evaluator *e, uint32_t kept) {
    values result;
    if (!close_label(e, &result)) end_path(e);
    e->kept.count = kept;
    return result.at[0];
}

static void enter_method(evaluator *e, frame *f, values arguments) {
    const java_method *method = f->method;
    vec_reserve(e->memory, &f->slots, method->max_locals + 8U);
    f->slots.count = method->max_locals;
    uint32_t local = 0;
    vec_each (argument, &arguments) {
        if (local >= method->max_locals) refuse_bytecode(e, "a method has too few local variables");
        f->slots.at[local] = *argument;
        if (!f->call_site && !is_hidden(method)) name_value(*argument, local_name(method, local, 0));
        local += ir_scalar_bytes(argument->node->type) / 4;
    }
    if (is_hidden(method)) return;
    f->site = arena_new(e->memory, ir_site, 1);
    *f->site = (ir_site){f->call_site, method->owner->binary_name, method->name, file_of(e, method->owner)->source_file,
                         f->flow->entry->first->line};
    if (!f->call_site && !boxed_letter(method->owner)) e->entry = f->site;
}

value inline_method(evaluator *e, java_method *method, values arguments) {
    frame f = {e->frame,
               method,
               class_method_flow(e->classes, file_of(e, method->owner), method, &e->problem),
               .arguments = arguments.at,
               .call_site = e->b.site,
               .depth = e->frame ? e->frame->depth + 1 : 0,
               .first_object = e->object_count,
               .region_depth = e->b.region->depth};
    if (!f.flow && e->problem.kind == ERROR_REFUSED)
        refuse(e, "Write the method with plain loops and branches", "calls %s, but %s", method_title(e, method),
               e->problem.message);
    if (!f.flow) fail_with_problem(e, method->owner->binary_name);
    if (e->survey) survey_enter_method(e, &f);
    uint32_t kept = e->kept.count;
    f.exit = begin_result(e);
    enter_method(e, &f, arguments);
    e->frame = &f;
    run_from(e, f.flow->entry, false);
    e->frame = f.caller;
    e->b.site = f.call_site;
    return end_result(e, kept);
}

typedef struct {
    dispatcher how;
    value subject;
    label *end;
} dispatch_arm;

static void run_arm(evaluator *e, void *data) {
    const dispatch_arm *arm = data;
    jump(e, arm->end, copy_values(e, VALUES(arm->how.arm(e, arm->subject, arm->how.data))));
}

// Moves the group of the first candidate out of `rest`.
static objects take_group(evaluator *e, value *rest, dispatcher how) {
    objects group = {0}, others = {0};
    uintptr_t key = how.group(e, rest->candidates.at[0], how.data);
    vec_each (o, &rest->candidates) {
        objects *side = how.group(e, *o, how.data) == key ? &group : &others;
        vec_push(e->memory, side, *o);
    }
    rest->candidates = others;
    return group;
}

value dispatch(evaluator *e, value subject, dispatcher how) {
    if (subject.candidates.count == 1) return how.arm(e, subject, how.data);
    value rest = subject;
    objects group = take_group(e, &rest, how);
    if (!rest.candidates.count) return how.arm(e, subject, how.data);
    uint32_t kept = e->kept.count;
    dispatch_arm arm = {how, .end = begin_result(e)};
    open_labels(e);
    const ir_region *outside = e->b.region;
    for (; rest.candidates.count; group = take_group(e, &rest, how)) {
        fork_point point = begin_fork(e, is_among(e, subject, group));
        arm.subject = narrowed(e, subject, group);
        follow(e, run_arm, &arm);
        take_other_arm(e, &point);
    }
    arm.subject = narrowed(e, subject, group);
    follow(e, run_arm, &arm);
    end_forks(e, outside);
    return end_result(e, kept);
}

void leave_if(evaluator *e, ir_node *condition, void (*work)(evaluator *e, void *data), void *data) {
    if (condition->op == IR_CONST) {
        if (condition->imm) work(e, data);
        return;
    }
    uint32_t kept = e->kept.count;
    label *end = begin_result(e);
    open_labels(e);
    const ir_region *outside = e->b.region;
    fork_point point = begin_fork(e, condition);
    follow(e, work, data);
    take_other_arm(e, &point);
    jump(e, end, copy_values(e, VALUES((value){0})));
    end_forks(e, outside);
    end_result(e, kept);
}

typedef struct {
    evaluator_loop *loop;
    label *end;
    values roots;
} loop_turn;

static void follow_turn(evaluator *e, void *data) {
    const loop_turn *turn = data;
    jump(e, turn->end, copy_values(e, VALUES(turn->loop->turn(e, turn->roots, turn->loop->data))));
}

static void begin_turn(evaluator *e, label *again, values roots, void *data) {
    loop_turn *turn = data;
    turn->loop->again = again;
    turn->loop->cycle = again->node;
    turn->roots = roots;
    follow(e, follow_turn, turn);
}

void run_until_it_returns(evaluator *e, evaluator_loop *loop, values roots) {
    uint32_t kept = e->kept.count;
    loop_turn turn = {loop, begin_result(e), {0}};
    open_labels(e);
    run_cycle(e, &(cycle_job){NULL,
                              shape_create(e, e->b.region, roots.count, true),
                              {copy_values(e, roots), e->heap, NULL},
                              begin_turn,
                              &turn});
    loop->result = end_result(e, kept);
}

void repeat_loop(evaluator *e, const evaluator_loop *loop, values roots) {
    jump(e, loop->again, copy_values(e, roots));
    end_path(e);
}
