#include "analysis/collisions.h"

#include "analysis/trace.h"
#include "ir/queries.h"

enum { HISTORY_BITS = 17, MOST_PROBES = 32 };

// Which iterations have touched an element in one run of the loop. A second reader stands for all the others.
typedef struct {
    uint64_t element;
    uint32_t run, writer, readers[2];
} history;

typedef struct {
    const launch_values *launch;
    history *histories;
    bool is_found, has_gaps;
} search;

static history *history_of(search *s, uint64_t element, uint32_t run) {
    uint64_t slot = (element * 0x9E3779B97F4A7C15) >> (64 - HISTORY_BITS);
    for (int probe = 0; probe < MOST_PROBES; probe++) {
        history *past = &s->histories[(slot + (uint64_t)probe) % (1U << HISTORY_BITS)];
        if (past->run != run) *past = (history){.element = element, .run = run};
        if (past->element == element) return past;
    }
    return NULL;
}

// A buffer's first byte: its address where buffers may overlap, and otherwise a number far from all others.
static uint64_t start_of(const launch_values *launch, const ir_node *buffer) {
    bool has_address = buffer->op == IR_PARAM && launch->bindings[buffer->imm].kind == BINDING_STORAGE;
    return has_address ? (uintptr_t)launch->bindings[buffer->imm].address : ~((uint64_t)buffer->id << 40);
}

static bool is_other(uint32_t earlier, uint32_t iteration) {
    return earlier && earlier != iteration;
}

static bool visit(void *data, const trace_event *event) {
    search *s = data;
    uint64_t bytes = ir_scalar_bytes(accessed_type(event->access));
    history *past =
        event->buffer && event->has_index
            ? history_of(s, start_of(s->launch, event->buffer) + ((uint64_t)event->index * bytes), event->run)
            : NULL;
    s->has_gaps |= !past;
    if (!past) return true;
    bool writes = event->access->op != IR_LOAD;
    s->is_found =
        is_other(past->writer, event->iteration) ||
        (writes && (is_other(past->readers[0], event->iteration) || is_other(past->readers[1], event->iteration)));
    if (writes)
        past->writer = event->iteration;
    else
        past->readers[is_other(past->readers[0], event->iteration)] = event->iteration;
    return !s->is_found;
}

collision find_collision(launch_values *launch, const ir_node *loop, ir_nodes accesses) {
    search s = {launch, .has_gaps = false};
    ir_each_node (access, accesses) s.has_gaps |= accessed_type(access) != accessed_type(accesses.at[0]);
    for (trace_mode mode = TRACE_ALL; mode <= TRACE_SAMPLE; mode++) {
        s.histories = arena_new(launch->function->memory, history, 1U << HISTORY_BITS);
        bool is_complete = trace_accesses(launch, &(trace_request){loop, accesses, mode, visit, &s});
        if (s.is_found) return COLLISION_FOUND;
        if (is_complete) return s.has_gaps || launch->consulted.count ? COLLISION_NOT_SEEN : COLLISION_IMPOSSIBLE;
    }
    return COLLISION_NOT_SEEN;
}
