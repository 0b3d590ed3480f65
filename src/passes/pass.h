// What every pass is given, and the passes themselves. pipeline.c lists them in order; each file says what it does.
#pragma once

#include "analysis/aliases.h"
#include "analysis/cost.h"
#include "ir/idioms.h"
#include "ir/queries.h"
#include "ir/target.h"

typedef struct {
    ir_function *function;
    const ir_target *target;
    const ir_options *options;
} compilation;

// The state of a simple pass. A pass that needs more state begins its own struct with one of these.
typedef struct {
    ir_rewriter r;
    const compilation *c;
} pass;

static inline void pass_rewrite(const compilation *c, ir_rewrite_hook *hook) {
    pass p = {.r.hook = hook, .c = c};
    ir_rewrite(c->function, &p.r);
}

static inline const compilation *pass_compilation(const ir_rewriter *r) {
    return ((const pass *)r)->c;
}

// Wraps a host's condition that is only about speed. It becomes true when the options force every optimisation.
static inline ir_node *if_it_pays(const compilation *c, ir_builder *b, ir_node *condition) {
    return c->options->schedule ? ir_bool(b, true) : condition;
}

// Whether a node is the old form that an earlier round of a pass kept, for when that round's condition fails.
static inline bool was_turned_down(const ir_node *node) {
    const ir_node *branch = node->region->owner;
    return branch && (branch->flags & IR_UNLIKELY) && node->region == branch->regions[0];
}

void drop_guards(const compilation *c);
void emulate_units(const compilation *c);
void relax_atomics(const compilation *c);
void lower_reductions(const compilation *c);
void lower_accumulations(const compilation *c);
void lower_new_accumulations(const compilation *c);
void protect_broadcasts(const compilation *c);
void await_groups(const compilation *c);
void apply_math_mode(const compilation *c);
void reuse_loads(const compilation *c);
void forward_memory(const compilation *c);
void forward_into_loops(const compilation *c);
void simplify_groups(const compilation *c);
void hoist_from_kernels(const compilation *c);
void collapse_nests(const compilation *c);
void outline_serial_code(const compilation *c);
void prove_guards(const compilation *c);
void prove_on_entry(const compilation *c);
void prove_in_groups(const compilation *c);
void prove_in_threads(const compilation *c);
void unroll_rounds(const compilation *c);
void even_out_loops(const compilation *c);
void split_divisions(const compilation *c);
void keep_own_elements(const compilation *c);
void keep_arrays_in_registers(const compilation *c);
void pad_local_arrays(const compilation *c);
void drop_idle_barriers(const compilation *c);
void merge_groups(const compilation *c);
void reroll_sums(const compilation *c);
void untile_nests(const compilation *c);
void reorder_nests(const compilation *c);
void free_tested_loops(const compilation *c);
void split_flat_indices(const compilation *c);
void separate_counters(const compilation *c);
void expand_arrays(const compilation *c);
void block_columns(const compilation *c);
void peel_borders(const compilation *c);
void normalise_windows(const compilation *c);
void hoist_from_loops(const compilation *c);
void bracket_fusable_loops(const compilation *c);
void unroll_periods(const compilation *c);
void carry_recurrences(const compilation *c);
void load_early(const compilation *c);
void join_planes(const compilation *c);
void flatten_branches(const compilation *c);
void tile_stencils(const compilation *c);
void fuse_loops(const compilation *c);
void bracket_sweeps(const compilation *c);
void fuse_sweeps(const compilation *c);
void block_transposes(const compilation *c);
void promote_elements(const compilation *c);
void mark_read_only(const compilation *c);
void block_relaxations(const compilation *c);
void reorder_steps(const compilation *c);
void tile_wavefronts(const compilation *c);
void keep_scalars_on_device(const compilation *c);
void offload_steps(const compilation *c);
void offload_kernels(const compilation *c);
void merge_small_steps(const compilation *c);
void distribute_kernels(const compilation *c);
void rebase_kernels(const compilation *c);
void rebase_all_loops(const compilation *c);
void count_loops_with_exits(const compilation *c);
void sum_scattered_terms(const compilation *c);
void separate_segments(const compilation *c);
void group_rows(const compilation *c);
void separate_thin_nests(const compilation *c);
void normalise_inner_bounds(const compilation *c);
void enclose_bands(const compilation *c);
void precompute_sums(const compilation *c);
void flatten_contractions(const compilation *c);
void separate_factors(const compilation *c);
void split_sums(const compilation *c);
void cut_loops_into_strips(const compilation *c);
void keep_lines(const compilation *c);
void keep_rows(const compilation *c);
void unroll_short_loops(const compilation *c);
void extract_serial_loops(const compilation *c);
void split_row_sums(const compilation *c);
void rank_guards(const compilation *c);
void batch_checks(const compilation *c);
void split_at_barriers(const compilation *c);
void schedule_kernels(const compilation *c);
void expand_jams(const compilation *c);
void expand_lanes(const compilation *c);
void keep_arriving(const compilation *c);
void lower_guards(const compilation *c);
void spill_shared(const compilation *c);
void copy_words_asynchronously(const compilation *c);
void merge_accesses(const compilation *c);
void add_pauses(const compilation *c);
void mark_early_starts(const compilation *c);
void check_limits(const compilation *c);
