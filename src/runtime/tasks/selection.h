// Picks the variant that one of a task's kernels runs as. The model ranks the schedules whenever the sizes change, and
// the tuner tries those that it cannot tell apart, if the kernel is long enough for that to matter.
#pragma once

#include "runtime/commands/launcher.h"

enum { MOST_CONTENDERS = 3 };

// A zeroed one has seen no launch.
typedef struct {
    const kernel_variants *facts;
    uint64_t *sizes; // the inputs that the contenders were ranked for
    bool is_ranked, is_empty;
    bool is_unsteady; // its sizes change within one execution, so there is nothing to tune for
    uint64_t ranked_in;
    uint32_t contender_count, candidate_count;
    schedule contenders[MOST_CONTENDERS];
    program *variants[MOST_CONTENDERS];
    cache_key key;
    VEC(schedule) refused;
} selection;

typedef struct {
    program *task;
    uint32_t kernel;
    const uint64_t *inputs;
    uint64_t execution; // any number that differs from each to the next
} kernel_launch;

typedef struct {
    program *variant; // NULL if the kernel has no iterations
    schedule steps;
    tuner_choice choice;
} selected;

void selection_free(selection *self);
// On failure too, `found` has the steps.
bool select_variant(selection *self, const kernel_launch *launch, const launch_owner *owner, selected *found,
                    error *failure);
// After ERROR_REFUSED, from that call or from the variant's first launch. Returns whether there is another to try.
bool selection_refuse(selection *self, const schedule *steps, error *failure);
bool selection_explain(const selection *self, const launch_owner *owner, const program *variant, error *failure);
