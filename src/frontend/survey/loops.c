// The loops that a survey has met: which of them can be cut out, and which methods must be copied for that.
#include "frontend/inputs.h"
#include "frontend/survey/survey.h"

typedef VEC(copy_plan) copy_plans;

void survey_enter_method(evaluator *e, frame *callee) {
    java_method *method = callee->method;
    if (e->frame && !e->parallel_depth)
        vec_push(e->memory, &e->survey->calls, (call_edge){e->frame->at, e->frame->method, method});
    if (e->parallel_depth && method->handlers.count && !method->owner->is_trusted)
        callee->flow = flow_with_handlers(e->memory, file_of(e, method->owner), method);
}

// A copy's class is in the same nest and package as the original, but does not extend its superclass, and so cannot use
// protected members from another package. A copy has no exception handlers.
static bool can_copy(evaluator *e, const java_method *method) {
    const char *own = method->owner->name, *last = strrchr(own, '/');
    size_t package = last ? (size_t)(last - own) + 1 : 0;
    for (java_class *at = super_of(e, method->owner); at; at = super_of(e, at))
        if ((strncmp(at->name, own, package) != 0 || strchr(at->name + package, '/')) &&
            strcmp(at->name, "java/lang/Object") != 0 && strcmp(at->name, "java/lang/Record") != 0)
            return false;
    return !method->handlers.count && !method->owner->is_trusted && method->name[0] != '<' &&
           !(method->access & ACCESS_SYNCHRONIZED);
}

static bool calls_directly(const frame *caller, const java_method *callee) {
    return caller->at->op != OP_INVOKEDYNAMIC && !strcmp(caller->at->constant->text, callee->name) &&
           !strcmp(caller->at->constant->descriptor, callee->descriptor);
}

// SplitTask can call the task's own method if no more than a lambda's class or a bridge stands before it.
void survey_note_loop(evaluator *e, const flow_block *header) {
    const frame *f = e->frame;
    surveyed_loop loop = {f->method, f->flow, header, f->site, .can_be_reached = true};
    for (; f->site && f->caller && f->caller->site; f = f->caller) {
        loop.can_be_reached &= can_copy(e, f->method) && calls_directly(f->caller, f->method);
        vec_push(e->memory, &loop.calls, (call_edge){f->caller->at, f->caller->method, f->method});
    }
    const frame *start = f->caller && !f->caller->method->owner->is_trusted ? f->caller->caller : f->caller;
    loop.can_be_reached &=
        f->site && can_copy(e, f->method) && (!start || (!start->caller && start->method->owner->is_trusted));
    if (loop.site) {
        ir_site *site = arena_copy(e->memory, loop.site, sizeof *site);
        site->line = header->first->line;
        loop.site = site;
    }
    vec_push(e->memory, &e->survey->loops, loop);
}

void survey_note_write(evaluator *e, const object *holder) {
    if (holder->parallel_depth < e->parallel_depth) e->survey->meets = vec_last(&e->survey->loops).meets = true;
}

void survey_note_meeting(translation *self, const ir_site *site) {
    self->survey->meets = true;
    vec_each (loop, &self->survey->loops)
        loop->meets |=
            !site || (loop->site && loop->site->line == site->line && !strcmp(loop->site->method, site->method));
}

// A copy's iteration gets the counter, and the other variables as they were before the loop.
static bool carries_only_counter(const surveyed_loop *loop, const flow_block *exit) {
    const flow_block *header = loop->header;
    for (uint32_t local = 0; local < loop->method->max_locals; local++)
        if (bits_have(header->written, local) && bits_have(local == header->counter ? exit->live : header->live, local))
            return false;
    return true;
}

static bool has_one_exit_and_step(const surveyed_loop *loop, const instruction *step) {
    const flow_block *header = loop->header;
    for (uint32_t pc = 0; pc < loop->method->code_size; pc++) {
        const flow_block *block = loop->flow->block_at[pc];
        if (!block || !block->order || !flow_loop_holds(header, block)) continue;
        vec_each (next, &block->next)
            if (block != header && !flow_loop_holds(header, *next)) return false;
        for (const instruction *at = block->first; at <= block->last; at++)
            if ((at->op == OP_ISTORE || at->op == OP_IINC) && at != step &&
                (block == header || at->local == header->counter))
                return false;
    }
    return true;
}

static bool cut(const surveyed_loop *loop, cut_loop *out) {
    enum { LESS = 2, AT_LEAST, GREATER, AT_MOST };
    const flow_block *header = loop->header, *latch = vec_last(&header->previous);
    const instruction *test = header->last, *step = latch->last - 1;
    if (header->first->op != OP_ILOAD || header->first->letter != 'I' || header->first->local != header->counter ||
        test->op < OP_IFEQ || test->op >= OP_IF_ACMPEQ || latch->last->op != OP_GOTO || latch->last == latch->first ||
        step->op != OP_IINC || step->local != header->counter || (test->op < OP_IF_ICMPEQ && test != header->first + 1))
        return false;
    vec_each (from, &header->previous)
        if (*from != latch && (*from)->order >= header->order) return false;
    int ends_if = (test->op - OP_IFEQ) % 6;
    bool is_sound =
        step->number > 0 ? ends_if == AT_LEAST || ends_if == GREATER : ends_if == LESS || ends_if == AT_MOST;
    *out = (cut_loop){header, step->number, (ends_if == GREATER) - (ends_if == LESS)};
    const flow_block *exit = loop->flow->block_at[test->target];
    return is_sound && step->number && !flow_loop_holds(header, exit) && carries_only_counter(loop, exit) &&
           has_one_exit_and_step(loop, step);
}

// Whether each call on the way has one target, and the loop is free wherever it was met.
static bool is_always_free(const survey *s, const surveyed_loop *loop) {
    vec_each (other, &s->loops)
        if (other->header == loop->header && other->meets) return false;
    vec_each (other, &s->calls)
        vec_each (call, &loop->calls)
            if (other->at == call->at && other->callee != call->callee) return false;
    return true;
}

static uint32_t plan_for(arena *memory, const translation *self, copy_plans *plans, const java_method *method) {
    for (uint32_t i = 0; i < plans->count; i++)
        if (plans->at[i].method == method) return i;
    copy_plan added = {.method = method};
    vec_each (seen, &self->facts->versions)
        if (seen->type == method->owner) added.file = seen->file;
    vec_push(memory, plans, added);
    return plans->count - 1;
}

static void plan_loop(arena *memory, const translation *self, copy_plans *plans, const surveyed_loop *loop,
                      cut_loop added) {
    for (uint32_t i = loop->calls.count; i--;) {
        const call_edge *call = &loop->calls.at[i];
        uint32_t caller = plan_for(memory, self, plans, call->caller),
                 callee = plan_for(memory, self, plans, call->callee);
        bool is_known = false;
        vec_each (known, &plans->at[caller].calls) is_known |= known->at == call->at;
        if (!is_known) vec_push(memory, &plans->at[caller].calls, (redirected_call){call->at, callee});
    }
    uint32_t holder = plan_for(memory, self, plans, loop->method);
    vec_each (known, &plans->at[holder].loops)
        if (known->header == added.header) return;
    vec_push(memory, &plans->at[holder].loops, added);
}

survey_findings survey_conclude(arena *memory, const translation *self) {
    const survey *s = self->survey;
    survey_findings found = {.may_meet = s->meets || s->is_lost};
    copy_plans plans = {0};
    vec_each (loop, &s->loops) {
        cut_loop added;
        if (!s->is_blind && loop->can_be_reached && is_always_free(s, loop) && cut(loop, &added))
            plan_loop(memory, self, &plans, loop, added);
    }
    vec_each (plan, &plans) {
        byte_reader written = write_copy(memory, plan);
        vec_push(memory, &found.copies,
                 (method_copy){plan->method->owner->handle, plan->method->name, plan->file->source_file, written.at,
                               written.left});
    }
    return found;
}
