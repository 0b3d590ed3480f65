// Finds basic blocks, dominators, loops and live variables, and gives each block its place.
#include "frontend/flow.h"

#include <string.h>

enum { MOST_LIVENESS_WORDS = 1 << 22 };

typedef struct {
    arena *memory;
    const java_method *method;
    method_flow *flow;
    flow_blocks all, ordered;
    uint32_t words; // in a set of locals
    bool has_handlers;
} analysis;

static void set_bit(uint64_t *bits, uint32_t position, bool on) {
    bits[position / 64] = (bits[position / 64] & ~(UINT64_C(1) << position % 64)) | (uint64_t)on << position % 64;
}

static void start_block(analysis *a, uint32_t pc) {
    if (pc < a->method->code_size && !a->flow->block_at[pc])
        a->flow->block_at[pc] = arena_new(a->memory, flow_block, 1);
}

static flow_block *block_at(const analysis *a, uint32_t pc) {
    flow_block *block = pc < a->method->code_size ? a->flow->block_at[pc] : NULL;
    if (!block || !block->first) class_file_reject(a->memory, "a branch goes to no instruction");
    return block;
}

static void connect(analysis *a, flow_block *from, uint32_t pc) {
    flow_block *to = block_at(a, pc);
    vec_each (known, &from->next)
        if (*known == to) return;
    vec_push(a->memory, &from->next, to);
}

// A handler may have several ranges, and the first of them leads to the others.
static bool begins_try(const analysis *a, const exception_range *range) {
    vec_each (other, &a->method->handlers)
        if (other->handler == range->handler && other->start < range->start) return false;
    return range->start < range->handler;
}

static void split_into_blocks(analysis *a, instructions code) {
    start_block(a, 0);
    vec_each (range, &a->method->handlers) {
        start_block(a, range->start);
        start_block(a, range->end);
        start_block(a, range->handler);
    }
    vec_each (at, &code) {
        if (has_target(at)) start_block(a, at->target);
        vec_each (one, &at->cases) start_block(a, one->target);
        bool ends_block = has_target(at) || !falls_through(at);
        vec_each (range, &a->method->handlers)
            ends_block |= a->has_handlers && range->start == at->pc && begins_try(a, range);
        if (at != &vec_last(&code) && ends_block) start_block(a, at[1].pc);
    }
    if (!code.at || falls_through(&vec_last(&code))) class_file_reject(a->memory, "a method does not end");
    vec_each (at, &code) {
        flow_block *block = a->flow->block_at[at->pc];
        if (block) {
            block->first = at;
            vec_push(a->memory, &a->all, block);
        }
        vec_last(&a->all)->last = at;
    }
    vec_each (block, &a->all) {
        const instruction *end = (*block)->last;
        if (has_target(end)) connect(a, *block, end->target);
        vec_each (one, &end->cases) connect(a, *block, one->target);
        if (falls_through(end)) connect(a, *block, end[1].pc);
    }
}

// The blocks that `start` reaches, in reverse postorder.
static flow_blocks reached_from(analysis *a, flow_block *start) {
    uint32_t *visited_edges = arena_new(a->memory, uint32_t, a->method->code_size); // plus one, by pc
    flow_blocks path = {0}, finished = {0}, reversed = {0};
    vec_push(a->memory, &path, start);
    visited_edges[start->first->pc] = 1;
    while (path.count) {
        flow_block *block = vec_last(&path);
        uint32_t edge = visited_edges[block->first->pc]++ - 1;
        if (edge == block->next.count) {
            vec_push(a->memory, &finished, path.at[--path.count]);
        } else if (!visited_edges[block->next.at[edge]->first->pc]) {
            visited_edges[block->next.at[edge]->first->pc] = 1;
            vec_push(a->memory, &path, block->next.at[edge]);
        }
    }
    while (finished.count) vec_push(a->memory, &reversed, finished.at[--finished.count]);
    return reversed;
}

static bool belongs_to_pattern(const analysis *a, const exception_range *range) {
    const flow_block *handler = block_at(a, range->handler);
    for (const instruction *at = handler->first; range->caught && at <= handler->last; at++)
        if (at->op == OP_NEW && !strcmp(at->constant->text, "java/lang/MatchException")) return true;
    return false;
}

// Whether a handler does more than pass on an exception, as `finally` and record patterns do.
static bool recovers(analysis *a, const exception_range *range) {
    if (range->caught) return !belongs_to_pattern(a, range);
    flow_blocks reached = reached_from(a, block_at(a, range->handler));
    vec_each (block, &reached) {
        const instruction *end = (*block)->last;
        bool throws_another = end->op == OP_ATHROW && end != (*block)->first && end[-1].op != OP_ILOAD;
        if ((*block)->order || end->op == OP_IRETURN || throws_another) return true;
    }
    return false;
}

// Whether a `finally` block may be left out after an exception, since the local variables are gone by then.
static bool only_computes(analysis *a, const exception_range *range) {
    flow_blocks reached = reached_from(a, block_at(a, range->handler));
    vec_each (block, &reached)
        for (const instruction *at = (*block)->first; at <= (*block)->last; at++)
            if (at->op != OP_ATHROW && !touches_only_locals(at)) return false;
    return true;
}

static bool has_effect(analysis *a, const exception_range *range) {
    return recovers(a, range) || (!range->caught && !only_computes(a, range));
}

static void connect_handlers(analysis *a) {
    vec_each (range, &a->method->handlers) {
        if (!begins_try(a, range) || !has_effect(a, range)) continue;
        flow_block *start = block_at(a, range->start);
        uint32_t before = start->next.count;
        connect(a, start, range->handler);
        start->handler_count += start->next.count - before;
    }
}

static void mark_caught_blocks(analysis *a) {
    vec_each (range, &a->method->handlers) {
        bool acts = has_effect(a, range), catches = recovers(a, range), wraps = belongs_to_pattern(a, range);
        vec_each (block, &a->ordered) {
            if ((*block)->first->pc < range->start || (*block)->first->pc >= range->end) continue;
            if (catches) (*block)->caught_by = range;
            (*block)->needs_finally |= acts;
            (*block)->wraps_exceptions |= wraps;
        }
    }
}

static flow_block *common_dominator(flow_block *x, flow_block *y) {
    while (x != y) {
        if (x->order > y->order)
            x = x->dominator;
        else
            y = y->dominator;
    }
    return x;
}

// Forward edges alone decide dominators in a reducible graph, which find_loop then proves this one to be.
static void find_dominators(analysis *a) {
    vec_each (block, &a->ordered) {
        vec_each (next, &(*block)->next) {
            flow_block *to = *next;
            vec_push(a->memory, &to->previous, *block);
            if (to->order <= (*block)->order) continue;
            to->is_labelled = to->dominator != NULL;
            to->dominator = to->dominator ? common_dominator(to->dominator, *block) : *block;
        }
    }
}

static flow_block *outermost_loop(flow_block *block) {
    if (!block->loop) return block;
    for (block = block->loop; block->outer;) block = block->outer;
    return block;
}

// Inner loops must have been found before.
static void find_loop(analysis *a, flow_block *header) {
    flow_blocks work = {0};
    vec_each (from, &header->previous) {
        if ((*from)->order < header->order) continue;
        if (common_dominator(*from, header) != header)
            arena_fail(a->memory, ERROR_REFUSED, "it has a loop with several entries (irreducible control flow)");
        vec_push(a->memory, &work, *from);
    }
    if (!work.count) return;
    header->loop = header;
    header->written = arena_new(a->memory, uint64_t, a->words);
    while (work.count) {
        flow_block *block = outermost_loop(work.at[--work.count]);
        if (block == header) continue;
        *(block->loop ? &block->outer : &block->loop) = header;
        vec_each (from, &block->previous) vec_push(a->memory, &work, *from);
    }
}

bool flow_loop_holds(const flow_block *header, const flow_block *block) {
    const flow_block *loop = block->loop;
    while (loop && loop != header) loop = loop->outer;
    return loop == header;
}

// Code that only throws is placed in the loop that it leaves, where it becomes a guard, unless it is that loop's normal
// exit. It is copied for each test that leads to it, so that each of those tests becomes a guard too.
static void keep_in_loop(flow_block *block) {
    flow_block *loop = block->dominator->loop;
    vec_each (from, &block->previous) {
        if (loop && *from == loop) loop = loop->outer;
        while (loop && !flow_loop_holds(loop, *from)) loop = loop->outer;
        if (!(*from)->only_throws) block->is_labelled = false;
    }
    block->loop = loop;
}

static void place_blocks(analysis *a) {
    for (uint32_t i = a->ordered.count; i--;) {
        flow_block *block = a->ordered.at[i];
        block->only_throws = block->last->op != OP_IRETURN && !block->loop;
        vec_each (next, &block->next) block->only_throws &= (*next)->only_throws;
    }
    vec_each (block, &a->ordered)
        if ((*block)->only_throws && (*block)->dominator) keep_in_loop(*block);
    for (uint32_t i = a->ordered.count; i-- > 1;) {
        flow_block *block = a->ordered.at[i], *left = NULL;
        for (flow_block *loop = block->dominator->loop; loop && !flow_loop_holds(loop, block); loop = loop->outer)
            left = loop;
        if (left) block->is_labelled = true;
        if (block->is_labelled) vec_push(a->memory, left ? &left->after_loop : &block->dominator->after_code, block);
    }
}

static bool update_live(const analysis *a, flow_block *block, uint64_t *live) {
    for (uint32_t word = 0; word < a->words; word++) {
        live[word] = 0;
        vec_each (next, &block->next) live[word] |= (*next)->live[word];
    }
    for (const instruction *at = block->last + 1; at-- != block->first;)
        if (at->op == OP_ILOAD || at->op == OP_IINC || at->op == OP_ISTORE)
            set_bit(live, at->local, at->op != OP_ISTORE);
    bool changed = memcmp(live, block->live, a->words * sizeof *live) != 0;
    memcpy(block->live, live, a->words * sizeof *live);
    return changed;
}

static void find_variables(analysis *a) {
    vec_each (each, &a->ordered) {
        flow_block *block = *each;
        block->live = arena_new(a->memory, uint64_t, a->words);
        for (const instruction *at = block->first; at <= block->last; at++)
            if (at->op == OP_ISTORE || at->op == OP_IINC)
                for (flow_block *loop = block->loop; loop; loop = loop->outer) set_bit(loop->written, at->local, true);
    }
    uint64_t *live = arena_new(a->memory, uint64_t, a->words);
    for (bool changed = true; changed;) {
        changed = false;
        for (uint32_t i = a->ordered.count; i--;) changed |= update_live(a, a->ordered.at[i], live);
    }
}

bool flow_is_live_after(const flow_block *block, const instruction *at, uint32_t local) {
    while (at++ != block->last)
        if ((at->op == OP_ILOAD || at->op == OP_IINC || at->op == OP_ISTORE) && at->local == local)
            return at->op != OP_ISTORE;
    vec_each (next, &block->next)
        if (bits_have((*next)->live, local)) return true;
    return false;
}

static bool dominates(const flow_block *earlier, const flow_block *block) {
    while (block && block != earlier) block = block->dominator;
    return block;
}

bool flow_always_reaches(const method_flow *flow, const java_method *method, const flow_block *block) {
    for (const flow_block *loop = block->loop; loop; block = loop, loop = loop->outer)
        vec_each (from, &loop->previous)
            if ((*from)->order >= loop->order && !dominates(block, *from)) return false;
    for (uint32_t pc = 0; pc < method->code_size; pc++) {
        const flow_block *end = flow->block_at[pc];
        if (end && end->order && end->last->op == OP_IRETURN && !dominates(block, end)) return false;
    }
    return true;
}

const instruction *flow_next_step(const method_flow *flow, const instruction *at) {
    return at[1].op == OP_GOTO ? flow->block_at[at[1].target]->first : at + 1;
}

static bool counts_with(const flow_block *header, const local_range *variable) {
    return header && header->loop == header && header->first->pc >= variable->start &&
           header->first->pc < variable->end && bits_have(header->written, variable->local) &&
           bits_have(header->live, variable->local);
}

// Whether the block begins as the body of an enhanced `for` over an array does, with this variable.
static bool takes_elements(const flow_block *block, const local_range *variable) {
    const instruction *at = block->first;
    return block->loop && block->loop == block->dominator && block->last - at >= 3 && at[2].op == OP_IALOAD &&
           at[3].op == OP_ISTORE && at[3].local == variable->local && at[4].pc == variable->start &&
           bits_have(block->loop->written, at[1].local) && at[1].local + 1 == variable->local;
}

// `for (int e ...) for (@Parallel int i = starts[e]; ...)` can have the very bytecode of an enhanced `for`. So a loop
// that counts with the variable comes first.
static void mark_parallel_loops(analysis *a) {
    vec_each (variable, &a->method->parallel_variables) {
        if (variable->local >= a->method->max_locals) continue;
        bool is_counter = false;
        vec_each (each, &a->ordered) is_counter |= counts_with(*each, variable);
        vec_each (each, &a->ordered) {
            flow_block *block = *each;
            bool is_enhanced = !is_counter && takes_elements(block, variable);
            if (!is_enhanced && (!counts_with(block, variable) || counts_with(block->outer, variable))) continue;
            block->loop->is_parallel = true;
            block->loop->counter = (uint16_t)(variable->local - is_enhanced);
        }
    }
}

static const method_flow *analyse(arena *memory, const class_file *file, const java_method *method, bool has_handlers) {
    analysis a = {memory, method, arena_new(memory, method_flow, 1), .words = method->max_locals / 64U + 1,
                  has_handlers};
    a.flow->block_at = arena_new(memory, flow_block *, method->code_size);
    split_into_blocks(&a, bytecode_decode(memory, file, method));
    if (a.all.count * a.words + method->handlers.count * method->code_size > MOST_LIVENESS_WORDS)
        arena_fail(memory, ERROR_REFUSED, "it has too many branches, variables and handlers");
    a.flow->entry = block_at(&a, 0);
    if (has_handlers) connect_handlers(&a);
    a.ordered = reached_from(&a, a.flow->entry);
    for (uint32_t i = 0; i < a.ordered.count; i++) a.ordered.at[i]->order = i + 1;
    mark_caught_blocks(&a);
    find_dominators(&a);
    for (uint32_t i = a.ordered.count; i--;) find_loop(&a, a.ordered.at[i]);
    find_variables(&a);
    mark_parallel_loops(&a);
    place_blocks(&a);
    return a.flow;
}

const method_flow *flow_analyse(arena *memory, const class_file *file, const java_method *method) {
    return analyse(memory, file, method, false);
}

const method_flow *flow_with_handlers(arena *memory, const class_file *file, const java_method *method) {
    return analyse(memory, file, method, true);
}
