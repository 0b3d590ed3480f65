// Each variant gets two executions, since its first pays for cold caches and fresh memory. If the model's pick
// loses, it gets two more at the end: it ran first, when the device's clock may not yet have risen.
#include "runtime/programs/tuner.h"

#include "base/memory.h"

enum { WORTH_TUNING_NANOSECONDS = 1000 * 1000, TRIES = 2, HOPELESS_FACTOR = 2 };

static tuning *find(tuner *self, cache_key key) {
    for (uint32_t i = 0; i < TUNINGS_KEPT; i++)
        if (keys_equal(self->tunings[i].key, key)) return &self->tunings[i];
    return NULL;
}

static tuning *start(tuner *self, const disk_cache *disk, cache_key key, uint32_t variant_count) {
    tuning *started = &self->tunings[self->oldest++ % TUNINGS_KEPT];
    *started = (tuning){.key = key, .variant_count = variant_count, .best_nanoseconds = UINT64_MAX};
    size_t size = 0;
    uint32_t *remembered = disk_cache_read(disk, key, &size);
    if (remembered && size == sizeof *remembered && *remembered < variant_count) {
        started->best = *remembered;
        started->trying = variant_count + 1;
    }
    memory_free(remembered);
    return started;
}

tuner_choice tuner_choose(tuner *self, const disk_cache *disk, cache_key key, uint32_t variant_count) {
    pthread_mutex_lock(&self->lock);
    tuning *state = find(self, key);
    if (!state) state = start(self, disk, key, variant_count);
    bool is_trial = state->trying <= variant_count;
    tuner_choice choice = {key, is_trial ? state->trying % variant_count : state->best, is_trial};
    pthread_mutex_unlock(&self->lock);
    return choice;
}

static void advance(tuning *state, const disk_cache *disk, uint64_t nanoseconds) {
    uint32_t variant = state->trying % state->variant_count;
    // The model's pick keeps its place unless it is beaten by more than noise.
    if (!variant) nanoseconds -= nanoseconds / 50;
    if (nanoseconds < state->best_nanoseconds) {
        state->best = variant;
        state->best_nanoseconds = nanoseconds;
    }
    if (state->trying == 0 && nanoseconds < WORTH_TUNING_NANOSECONDS) {
        state->trying = state->variant_count + 1;
        return;
    }
    if (++state->tries < TRIES && nanoseconds / HOPELESS_FACTOR < state->best_nanoseconds) return;
    state->tries = 0;
    if (++state->trying == state->variant_count && !state->best) state->trying++;
    if (state->trying > state->variant_count) disk_cache_write(disk, state->key, &state->best, sizeof state->best);
}

void tuner_report(tuner *self, const disk_cache *disk, tuner_choice choice, uint64_t nanoseconds) {
    pthread_mutex_lock(&self->lock);
    tuning *state = find(self, choice.key);
    if (state && state->trying <= state->variant_count && state->trying % state->variant_count == choice.variant)
        advance(state, disk, nanoseconds);
    pthread_mutex_unlock(&self->lock);
}
