// What one round decides about the marked loops, and the rewriting that carries it out.
#pragma once

#include "analysis/conflicts.h"
#include "analysis/hulls.h"
#include "analysis/reductions.h"
#include "analysis/variation.h"
#include "ir/idioms.h"
#include "ir/queries.h"
#include "ir/target.h"

typedef enum {
    STAYS_MARKED, // it is rewritten, and examined again in the next round
    RUNS_FREELY,
    RUNS_REDUCING,
    RUNS_IN_ORDER,
} verdict;

// Accesses to one array that go to a copy instead.
typedef struct {
    ir_nodes accesses;
    range elements; // of a private copy
    bool has_gaps;  // some of those are never written
} array_copy;
typedef VEC(array_copy) array_copies;

typedef VEC(conflict) conflict_list;
typedef struct inspection inspection;

typedef struct {
    verdict verdict;
    ir_nodes promoted;           // an access to each element that becomes a carried value
    array_copies private_copies; // one for each iteration
    array_copies snapshots;      // taken before the loop
    inspection *inspection;      // unless NULL, the loop runs in order where this finds that its iterations meet
} loop_plan;

typedef struct {
    ir_node *pointer, *origin; // the copy, and the index in the array of its first element
} redirection;

typedef struct {
    ir_rewriter r;
    ir_function *function;
    binding *bindings;
    const ir_options *options;
    translation *surveyed; // for a survey: the task, which is told of the loops that have conflicts
    bool takes_context;
    ir_node **sizes; // by parameter: the one that has its buffer's size in bytes, once that is needed
    bool is_plain;   // a plain call: its arrays change, and its loops mean just what Java's do
    bool is_tidy;    // repeated loads and checks have been removed, as recognising a reduction needs

    // The rest begins anew with each round.
    dependence_analysis *analysis;
    uint32_t *uses;
    ir_table plans;         // a loop -> loop_plan *
    ir_table accumulations; // a store or its load -> accumulation *, if that is to become an `accumulate`
    ir_table redirections;  // an access -> redirection *
    ir_table is_dropped;    // a guard that cannot fail
    bool is_last_round, needs_round, needs_tidying;
} parallel_plan;

loop_plan *plan_of(parallel_plan *p, const ir_node *loop);
const char *name_of(arena *memory, const ir_node *value);
void add_once(arena *memory, ir_nodes *list, const ir_node *node);
// The i32 number of elements of the access's type in its buffer, with the old values as `r` maps them. It is 0 unless
// the buffer is a whole one, or a choice among such.
ir_node *length_of(parallel_plan *p, ir_rewriter *r, const ir_node *access);
// The elements of their one buffer that the accesses may touch in a run of the loop, for the host.
hull reach_of(parallel_plan *p, const ir_node *loop, ir_nodes accesses);

static inline const ir_node *writer_of(const conflict *one) {
    return one->earlier->op == IR_LOAD ? one->later : one->earlier;
}

// decide.c
void decide_loops(parallel_plan *p);

// One marked loop under examination.
typedef struct {
    parallel_plan *p;
    const ir_node *loop;
    const ir_node *root; // the outermost loop around it that is not in order; or the loop itself
    loop_conflicts conflicts;
    variations along; // the loop's index
} loop_case;

static inline const ir_region *body_of(const loop_case *c) {
    return c->loop->regions[0];
}

// data_conflicts.c
bool is_at_data(const loop_case *c, const ir_node *access);
// Whether the data says how far the access goes from where it starts, as in `a[i + k]` for k below `n[i]`, with no
// rows.
bool may_overrun(const loop_case *c, const ir_node *access);
// A field that the task assigns lives in memory, like data. But the programmer's promise about subscripts from data
// does not cover it.
bool rests_on_fields(const loop_case *c, const conflict *one);
bool needs_inspection(const loop_case *c, const conflict *one);

// searches.c
bool tests_before_storing(const loop_case *c, const ir_node *store);
bool meets_itself(const loop_case *c, const ir_node *store);
// Whether the loop uses the array as a level of a breadth-first search does: it gives one mark to the elements that it
// finds unmarked, and otherwise only looks for an older mark.
bool is_only_marked(const loop_case *c, const ir_node *array);

// inspect.c
// NULL if the subscripts cannot be computed ahead of the loop. `*is_synchronised` says whether atomics decide them.
inspection *plan_inspection(const loop_case *c, conflict_list doubts, bool *is_synchronised);
// Returns a bool for the host: whether the iterations may meet.
ir_node *inspect(parallel_plan *p, const ir_node *loop, inspection *self);

// accumulate.c
// The accumulation that a store or a load is part of; an `accumulate` stands for itself. NULL for any other access.
const accumulation *accumulation_of(loop_case *c, ir_table *known, const ir_node *access);
bool combine_alike(const accumulation *x, const accumulation *y);
// Adds to `members` all the stores that must become accumulates together with them. False if some other access in the
// root may touch their elements.
bool close_accumulations(loop_case *c, ir_table *known, ir_nodes *members, bool *rests_on_data);
void build_accumulate(parallel_plan *p, const accumulation *a);

// snapshot.c
// Whether the load would get the same value from a copy made before the root. The dependences that `c->loop` itself
// carries are left out of the question.
bool can_read_snapshot(const loop_case *c, const ir_node *load, bool ignores_marked_loops);
void take_snapshot(parallel_plan *p, const ir_node *root, const array_copy *copy);

// privatise.c
void begin_private_copy(parallel_plan *p, const array_copy *copy, ir_node *is_last);
void end_private_copy(parallel_plan *p, const array_copy *copy, ir_node *is_last);

// promote.c
bool can_promote(const loop_case *c, const ir_node *access);
void copy_with_elements_promoted(parallel_plan *p, const ir_node *loop, ir_nodes elements);

// contexts.c
void prepare_context_task(parallel_plan *p);
