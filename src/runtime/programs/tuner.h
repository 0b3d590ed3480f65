// Picks among a kernel's variants by timing executions that the program asked for anyway. Safe between threads.
#pragma once

#include <pthread.h>

#include "runtime/programs/disk_cache.h"

enum { TUNINGS_KEPT = 16 };

typedef struct {
    cache_key key;
    uint32_t variant_count;
    uint32_t trying, tries, best; // settled once `trying` passes `variant_count`
    uint64_t best_nanoseconds;
} tuning;

typedef struct {
    pthread_mutex_t lock;
    tuning tunings[TUNINGS_KEPT];
    uint32_t oldest;
} tuner;

typedef struct {
    cache_key key;
    uint32_t variant;
    bool is_trial; // its time is wanted
} tuner_choice;

// `key` stands for the program, the choice in it and the sizes. `disk` may be NULL.
tuner_choice tuner_choose(tuner *self, const disk_cache *disk, cache_key key, uint32_t variant_count);
void tuner_report(tuner *self, const disk_cache *disk, tuner_choice choice, uint64_t nanoseconds);
