// What a program may ask of its data between executions: to fetch it, or to make one array a view of another.
#include <inttypes.h>

#include "devices/platform.h"
#include "runtime/plan/plan_state.h"

typedef struct {
    plan *plan;
    host_object wanted;
    bool is_found;
} search;

static bool compare(void *data, host_object object, error *failure) {
    (void)failure;
    search *state = data;
    state->is_found |= state->plan->host->is_same(object, state->wanted);
    return true;
}

// An array is known before it has a use: its graph may not have run yet, or its task may never touch it.
static bool is_mentioned(plan *self, host_object object, bool *is_found, error *failure) {
    search state = {self, object, false};
    vec_each (owner, &self->graphs) {
        vec_each (each, &(*owner)->tasks)
            if (!state.is_found && !self->host->each_array((*each)->call, compare, &state, failure)) return false;
        vec_each (each, &(*owner)->transfers)
            if (!state.is_found && !self->host->each_array(each->object, compare, &state, failure)) return false;
    }
    *is_found |= state.is_found;
    return true;
}

typedef struct {
    plan *plan;
    bool is_range;
    int64_t first, count;
    bool has_arrays, has_known_array;
} fetch_request;

static bool fetch_array(void *data, host_object object, error *failure) {
    fetch_request *request = data;
    plan *self = request->plan;
    request->has_arrays = true;
    array *found = array_find(self, object, failure);
    if (!found && failure->kind != ERROR_NONE) return false;
    if (!found) return request->has_known_array || is_mentioned(self, object, &request->has_known_array, failure);
    request->has_known_array = true;

    int64_t size = found->host.element_bytes, length = (int64_t)found->host.bytes / size;
    if (request->is_range && (request->first < 0 || request->count < 0 || request->count > length - request->first))
        return error_set(failure, ERROR_ARGUMENT,
                         "A range of %" PRId64 " elements from %" PRId64 " is out of bounds for length %" PRId64,
                         request->count, request->first, length);
    use *latest = use_latest(found);
    if (!latest || latest->fetched == self->clock) return true;
    if (!request->is_range || latest->array != found) return use_fetch(latest, 0, latest->array->host.bytes, failure);
    return use_fetch(latest, (uint64_t)(request->first * size), (uint64_t)(request->count * size), failure);
}

static bool fetch(fetch_request request, host_object object, error *failure) {
    plan *self = request.plan;
    counters spent = {0};
    self->meter = &spent;
    self->clock++;
    uint64_t start = platform_nanoseconds();
    bool is_fetched = self->host->each_array(object, fetch_array, &request, failure) && lanes_drain(self, failure);
    self->meter = NULL;
    if (!is_fetched) {
        lanes_abandon(self);
        return false;
    }
    if (self->graphs.count) {
        graph *last =
            self->last_selection == ALL_GRAPHS ? vec_last(&self->graphs) : self->graphs.at[self->last_selection];
        last->counters.of[TIME_LATE_FETCH] += platform_nanoseconds() - start;
        last->counters.of[BYTES_LATE_FETCHED] += spent.of[BYTES_FETCHED];
    }
    return request.has_known_array || !request.has_arrays ||
           error_set(failure, ERROR_ARGUMENT, "An object passed to transferToHost is in no graph of this plan");
}

bool plan_fetch(plan *self, host_object object, error *failure) {
    return fetch((fetch_request){.plan = self}, object, failure);
}

bool plan_fetch_range(plan *self, host_object object, int64_t first, int64_t count, error *failure) {
    return fetch((fetch_request){.plan = self, .is_range = true, .first = first, .count = count}, object, failure);
}

typedef struct {
    graph *owner;
    use *found;
    uint32_t arrays;
} use_search;

static bool note_use(void *data, host_object object, error *failure) {
    use_search *state = data;
    const array *known = array_find(state->owner->plan, object, failure);
    state->arrays++;
    state->found = known ? use_find(state->owner, known) : NULL;
    return known || failure->kind == ERROR_NONE;
}

static use *only_use(graph *owner, host_object object, const char *role, error *failure) {
    use_search state = {.owner = owner};
    if (!graph_prepare(owner, failure) || !owner->plan->host->each_array(object, note_use, &state, failure))
        return NULL;
    if (state.arrays == 1 && state.found && !state.found->packed_in) return state.found;
    error_set(failure, ERROR_ARGUMENT, "The %s of a mapping must be one array of the graph %s", role, owner->name);
    return NULL;
}

bool plan_map(plan *self, int view_graph, host_object view, int source_graph, host_object source, int64_t offset,
              error *failure) {
    use *whole = only_use(self->graphs.at[source_graph], source, "source", failure);
    use *part = whole ? only_use(self->graphs.at[view_graph], view, "destination", failure) : NULL;
    if (!part) return false;
    const host_array *outer = &whole->array->host, *inner = &part->array->host;
    if (outer->element_bytes != inner->element_bytes)
        return error_set(failure, ERROR_ARGUMENT, "An array of %u-byte elements cannot be mapped onto one of %u-byte",
                         inner->element_bytes, outer->element_bytes);
    int64_t length = (int64_t)(outer->bytes / outer->element_bytes);
    int64_t count = (int64_t)(inner->bytes / inner->element_bytes);
    if (offset < 0 || count > length - offset)
        return error_set(failure, ERROR_ARGUMENT,
                         "A mapping of %" PRId64 " elements from %" PRId64 " is out of bounds for length %" PRId64,
                         count, offset, length);
    if (!whole->buffer) whole->buffer = buffer_create(whole->array, failure);
    if (!whole->buffer) return false;
    whole->buffer->references++;
    whole->buffer->has_views = true;
    buffer_release(self, part->buffer);
    part->buffer = whole->buffer;
    part->is_view = true;
    part->offset = whole->offset + (uint64_t)offset * outer->element_bytes;
    // Pointers may now overlap, and be less aligned.
    vec_each (owner, &self->graphs)
        vec_each (each, &(*owner)->tasks)
            if (!self->has_views) task_forget_code(*each);
    self->has_views = true;
    part->graph->is_prepared = false;
    return true;
}
