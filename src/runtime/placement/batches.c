// Runs a graph of element-wise tasks a piece of its arrays at a time. The host keeps the arrays. Pieces alternate
// between two queues, so that one piece's copies overlap the other's kernels.
#include "runtime/plan/plan_state.h"

typedef struct {
    graph *graph;
    lane *lanes[2];
    uint64_t length, piece_length, element_bytes;
} batch;

static bool run_whole(graph *self, const char *why) {
    const translation *first = self->tasks.count ? self->tasks.at[0]->compiled.translation : NULL;
    warn_once(self->plan->host, why, first ? first->entry : NULL, "the graph %s runs whole, not in batches: %s",
              self->name, why);
    return true;
}

// Sets the length only if all the arrays have the same shape.
static bool measure(batch *self, error *failure) {
    const host_array *shape = NULL;
    vec_each (each, &self->graph->uses) {
        const host_array *host = &(*each)->array->host;
        if (!(*each)->is_bound) continue;
        if (shape && (shape->bytes != host->bytes || shape->element_bytes != host->element_bytes)) {
            const char *why = "its arrays differ in length or in the size of their elements";
            return self->graph->plan->settings.falls_back
                       ? run_whole(self->graph, why)
                       : error_set(failure, ERROR_REFUSED, "The graph %s cannot run in batches: %s", self->graph->name,
                                   why);
        }
        shape = host;
    }
    if (!shape) return true;
    uint64_t fitting = self->graph->plan->settings.batch_bytes / shape->element_bytes;
    self->element_bytes = shape->element_bytes;
    self->length = shape->bytes / shape->element_bytes;
    self->piece_length = fitting ? fitting : 1;
    return true;
}

static const char *obstacle(const graph *self) {
    vec_each (each, &self->tasks) {
        if (!(*each)->compiled.is_sliced || (*each)->compiled.touches_host)
            return "a task is not one parallel loop whose iteration i uses only element i of each array";
        if ((*each)->lane != self->tasks.at[0]->lane) return "its tasks are on different devices";
    }
    vec_each (each, &self->uses)
        if ((*each)->is_view || ((*each)->modes & TRANSFER_CONSUME) || ((*each)->buffer && (*each)->buffer->has_views))
            return "it shares device memory with another graph";
    return NULL;
}

static bool make_room(const batch *self, use *each, error *failure) {
    if (!use_fetch(each, 0, each->array->host.bytes, failure) || !lanes_drain(self->graph->plan, failure)) return false;
    buffer_trim(self->graph->plan, each->buffer, true);
    each->is_piece_written = false;
    for (int i = 0; i < 2; i++) {
        each->pieces[i] = lane_allocate(self->lanes[i], self->piece_length * self->element_bytes, failure);
        if (!each->pieces[i]) return false;
    }
    return true;
}

static bool run_task_on_piece(task *self, int side, uint64_t first, uint64_t below, error *failure) {
    compiled_task *compiled = &self->compiled;
    for (uint32_t i = 0; i < compiled->translation->function->params.count; i++) {
        use *used = compiled->places[i].use;
        if (!used) continue;
        compiled->places[i].pointer = (device_pointer){used->pieces[side], 0};
        used->is_piece_written |= compiled->translation->bindings[i].is_written;
    }
    task_set_piece(self, first, below);
    self->graph->plan->meter = &self->counters;
    return task_interpret(self, false, failure);
}

static bool run_piece(const batch *self, int side, uint64_t first, error *failure) {
    graph *owner = self->graph;
    lane *way = self->lanes[side];
    uint64_t count = self->length - first < self->piece_length ? self->length - first : self->piece_length;
    uint64_t offset = first * self->element_bytes, bytes = count * self->element_bytes;
    if (!lane_drain(way, failure) || !plan_check_interrupt(owner->plan, failure)) return false;
    vec_each (each, &owner->uses) {
        device_pointer piece = {(*each)->pieces[side], 0};
        if ((*each)->is_bound && !array_send(way, (*each)->array, offset, piece, bytes, failure)) return false;
    }
    vec_each (each, &owner->tasks) {
        (*each)->lane = way;
        if (!run_task_on_piece(*each, side, first, first + count, failure)) return false;
    }
    vec_each (each, &owner->uses) {
        device_pointer piece = {(*each)->pieces[side], 0};
        if (!(*each)->is_bound || !(*each)->is_piece_written) continue;
        if (!array_fetch(way, (*each)->array, offset, piece, bytes, failure)) return false;
    }
    return true;
}

static bool run_pieces(batch *self, error *failure) {
    self->lanes[1] = lane_beside(self->lanes[0], failure);
    if (!self->lanes[1]) return false;
    vec_each (each, &self->graph->uses)
        if ((*each)->is_bound && !(use_start(*each, failure) && make_room(self, *each, failure))) return false;
    int side = 0;
    for (uint64_t first = 0; first < self->length; first += self->piece_length, side ^= 1)
        if (!run_piece(self, side, first, failure)) return false;
    return lane_drain(self->lanes[side], failure) && lane_drain(self->lanes[side ^ 1], failure);
}

static void clean_up(const batch *self) {
    vec_each (each, &self->graph->tasks) {
        (*each)->lane = self->lanes[0];
        task_set_piece(*each, 0, INT32_MAX);
    }
    vec_each (each, &self->graph->uses) {
        for (int i = 0; i < 2; i++) {
            lane_release(self->lanes[i], (*each)->pieces[i]);
            (*each)->pieces[i] = NULL;
        }
    }
}

bool graph_run_batches(graph *self, bool *is_done, error *failure) {
    vec_each (each, &self->tasks)
        if (!task_refresh(*each, failure)) return false;
    batch state = {.graph = self};
    if (!measure(&state, failure)) return false;
    if (state.length <= state.piece_length) return true;
    state.lanes[0] = self->tasks.at[0]->lane;
    // The host's own memory has room for the arrays.
    if (state.lanes[0]->device->shares_memory) return true;
    const char *why_not = obstacle(self);
    if (why_not) return run_whole(self, why_not);
    *is_done = run_pieces(&state, failure);
    clean_up(&state);
    return *is_done;
}
