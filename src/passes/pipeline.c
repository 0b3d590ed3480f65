// The passes, in order.
#include "passes/pipeline.h"

#include <stdio.h>
#include <string.h>

#include "base/stack.h"
#include "ir/clone.h"
#include "ir/phases.h"
#include "ir/prune.h"
#include "ir/text.h"
#include "ir/validate.h"
#include "passes/elementary/elementary.h"
#include "passes/pass.h"

enum {
    TOLERATED_GARBAGE = 50000,     // nodes
    COSTLIEST_SMALL_KERNEL = 1500, // no lowering makes it too large
};

static void prune(const compilation *c) {
    ir_prune(c->function);
}

// A row with no function ends a phase: see ir/phases.h for what then holds.
static const struct {
    const char *name;
    void (*run)(const compilation *c);
    ir_phase ends;
} passes[] = {
    {"parallelise", .ends = IR_PARALLELISED}, // done with the launch's values: see parallelise.h

    {"drop-guards", .run = drop_guards},
    {"emulate-units", .run = emulate_units},
    {"prune", .run = prune},
    {"relax-atomics", .run = relax_atomics},
    {"relaxations", .run = block_relaxations}, // `parallelise` has done those with marked loops
    {"reductions", .run = lower_reductions},
    {"insert-barriers", .run = protect_broadcasts},
    {"await-groups", .run = await_groups},
    {"groups", .run = simplify_groups},
    {"unroll-rounds", .run = unroll_rounds},
    {"accumulations", .run = lower_accumulations},
    {"narrow", .run = narrow_elementary}, // before the lane count is chosen
    {"forward", .run = forward_memory},
    {"math-mode", .run = apply_math_mode},
    {"prune", .run = prune},
    {"hoist", .run = hoist_from_kernels},
    {"collapse", .run = collapse_nests},
    {"outline", .run = outline_serial_code},
    {"hoist", .run = hoist_from_kernels},
    {"outlining", .ends = IR_OUTLINED},

    {"segments", .run = separate_segments},
    {"exits", .run = count_loops_with_exits},
    {"inner-bounds", .run = normalise_inner_bounds}, // before the proofs, which gain from it
    {"bracket-sweeps", .run = bracket_sweeps},
    {"bracket", .run = bracket_fusable_loops},
    {"prove-at-launch", .run = prove_guards},
    {"prove-in-groups", .run = prove_in_groups},
    {"prune", .run = prune},
    {"idle-barriers", .run = drop_idle_barriers},
    {"merge-groups", .run = merge_groups},
    {"untile", .run = untile_nests},
    {"flatten", .run = flatten_branches},
    {"time-tiles", .run = tile_stencils},
    {"expand-arrays", .run = expand_arrays},
    {"interchange", .run = reorder_nests},
    {"segments", .run = separate_segments}, // those whose loops were not marked
    {"scatters", .run = sum_scattered_terms},
    {"flat-indices", .run = split_flat_indices},
    {"fuse", .run = fuse_loops},
    {"scalar-replacement", .run = promote_elements},
    {"forward", .run = forward_memory},
    {"blocks", .run = reorder_steps},
    {"wavefronts", .run = tile_wavefronts},
    {"offload-steps", .run = offload_steps}, // the functions that it makes start here
    {"one-kernel", .run = merge_small_steps},
    {"keyed-rows", .run = group_rows}, // its look is serial code
    {"serial-loops", .run = extract_serial_loops},
    {"fuse-sweeps", .run = fuse_sweeps}, // late: its `tune` would hinder the passes above
    {"recurrences", .run = carry_recurrences},
    {"planes", .run = join_planes},
    {"tested-loops", .run = free_tested_loops},
    {"device-scalars", .run = keep_scalars_on_device},
    {"offload-kernels", .run = offload_kernels},
    {"distribute", .run = distribute_kernels},
    {"prove-on-entry", .run = prove_on_entry},
    {"read-only", .run = mark_read_only},
    {"thin-nests", .run = separate_thin_nests},
    {"bands", .run = enclose_bands},
    {"precompute", .run = precompute_sums},
    {"contractions", .run = flatten_contractions},
    {"factors", .run = separate_factors},
    {"split-sums", .run = split_sums},
    {"interiors", .run = peel_borders}, // a contraction's tiles take its borders as they are
    {"prune", .run = prune},
    {"window-bounds", .run = normalise_windows},
    {"prune", .run = prune},
    {"read-only", .run = mark_read_only},
    {"invariant-loads", .run = hoist_from_loops},
    {"rebase", .run = rebase_all_loops},
    {"normalising", .ends = IR_NORMALISED},

    {"cpu-transposes", .run = block_transposes},
    {"cpu-columns", .run = block_columns},
    {"cpu-lines", .run = keep_lines},
    {"cache-rows", .run = keep_rows},
    {"even-loops", .run = even_out_loops},
    {"own-elements", .run = keep_own_elements},
    {"private-arrays", .run = keep_arrays_in_registers},
    {"unroll", .run = unroll_short_loops},
    {"flatten", .run = flatten_branches}, // unrolling has shown which neighbours are read
    {"pad-banks", .run = pad_local_arrays},
    {"row-sums", .run = split_row_sums},
    {"strip-mine", .run = cut_loops_into_strips},
    {"prove-in-threads", .run = prove_in_threads},
    {"ranks", .run = rank_guards}, // the last pass that knows Java's order
    {"prune", .run = prune},
    {"ranking", .ends = IR_RANKED},

    {"split-barriers", .run = split_at_barriers},
    {"split-divisions", .run = split_divisions},
    {"even-loops", .run = even_out_loops},
    {"reroll", .run = reroll_sums},
    {"counters", .run = separate_counters}, // for the loops that even-loops has left
    {"predicate", .run = batch_checks},

    {"schedule", .run = schedule_kernels}, // from here on, for each kernel when a launch reaches it
    {"scheduling", .ends = IR_SCHEDULED},

    {"unroll-and-jam", .run = expand_jams},
    {"early-loads", .run = load_early},
    {"lanes", .run = expand_lanes},
    {"uniform-barriers", .run = keep_arriving},
    {"lower-guards", .run = lower_guards},
    {"prune", .run = prune},
    {"lowering", .ends = IR_LOWERED},

    {"spill", .run = spill_shared},
    {"async-copies", .run = copy_words_asynchronously},
    {"coalesce", .run = merge_accesses},
    {"early-starts", .run = mark_early_starts},
    {"elementary", .run = expand_elementary}, // late: no analysis need see the formulas
    {"safepoints", .run = add_pauses},
    {"limits", .run = check_limits},
};

static ir_phase phase_after(size_t position) {
    while (passes[position].run) position--;
    return passes[position].ends;
}

static void run(size_t position, const compilation *c) {
    const char *name = passes[position].name;
    if (!passes[position].run) return;
    passes[position].run(c);
    if (c->options->dumps)
        (void)fprintf(stderr, "// after %s\n%s", name, ir_print(c->function->memory, c->function, 0));
    if (c->options->validates) ir_validate(c->function, name);
}

// Each pass leaves its old copy of the function in the arena. So a large function moves to a fresh arena every few
// passes, and back to its `home` arena at the end.
typedef struct {
    compilation c;
    arena *home, *destination;
    size_t position, end;
    error failure;
} progress;

static void run_next(void *data) {
    const progress *p = data;
    run(p->position, &p->c);
    if (p->c.options->validates) ir_validate_phase(p->c.function, phase_after(p->position), passes[p->position].name);
}

static void copy_function(void *data) {
    const progress *p = data;
    *p->c.function = *ir_clone(p->destination, p->c.function);
}

static bool move_to(progress *p, arena *destination) {
    arena *old = p->c.function->memory;
    p->destination = destination;
    bool has_moved = destination && arena_try(destination, copy_function, p, &p->failure);
    arena *left = has_moved ? old : destination;
    if (left != p->home) arena_destroy(left);
    return has_moved;
}

static void run_all(void *data) {
    progress *p = data;
    const ir_function *function = p->c.function;
    if (p->c.options->validates) ir_validate(function, "the front end");
    bool is_well = true;
    for (uint32_t live = 0; is_well && p->position < p->end; p->position++) {
        if (function->node_count > 2 * live + TOLERATED_GARBAGE) {
            is_well = move_to(p, arena_create(&p->failure));
            live = function->node_count;
        }
        is_well = is_well && arena_try(function->memory, run_next, p, &p->failure);
    }
    if (is_well && (function->memory == p->home || move_to(p, p->home))) return;
    if (function->memory != p->home) arena_destroy(function->memory);
    arena_fail_with(p->home, &p->failure);
}

static size_t position_of(void (*pass_function)(const compilation *c)) {
    size_t position = 0;
    while (passes[position].run != pass_function) position++;
    return position;
}

static void run_between(const compilation *c, size_t first, size_t end) {
    progress p = {.c = *c, .home = c->function->memory, .position = first, .end = end};
    stack_call(p.home, STACK_LARGE_BYTES, run_all, &p);
}

void passes_lower(ir_function *function, const ir_target *target, const ir_options *options, const schedule *chosen) {
    ir_options own = *options;
    own.chosen = chosen;
    run_between(&(compilation){function, target, &own}, position_of(schedule_kernels), COUNT_OF(passes));
}

static bool may_pass_limits(const ir_region *region) {
    ir_each_node (node, region->nodes) {
        if (is_kernel(node) &&
            (region_cost(node->regions[0]) > COSTLIEST_SMALL_KERNEL || ir_contains(node, IR_PRIVATE)))
            return true;
        for (int i = 0; i < 2 && node->regions[i] && !is_kernel(node); i++)
            if (may_pass_limits(node->regions[i])) return true;
    }
    return false;
}

static void lower_a_copy(void *data) {
    const progress *p = data;
    ir_options quiet = *p->c.options;
    quiet.dumps = false;
    if (may_pass_limits(p->c.function->body))
        passes_lower(ir_clone(p->destination, p->c.function), p->c.target, &quiet, NULL);
}

// A task must be refused before any of it has run, so one whose kernels may prove too large is lowered on trial.
static void try_lowering(void *data) {
    progress *p = data;
    p->destination = arena_create(&p->failure);
    bool fits = p->destination && arena_try(p->destination, lower_a_copy, p, &p->failure);
    if (p->destination) arena_destroy(p->destination);
    if (!fits) arena_fail_with(p->home, &p->failure);
}

void passes_run(ir_function *function, const ir_target *target, const ir_options *options) {
    progress p = {.c = {function, target, options}, .home = function->memory};
    run_between(&p.c, options->is_part ? position_of(offload_steps) : 0, position_of(schedule_kernels));
    stack_call(p.home, ir_stack_bytes(function), try_lowering, &p);
}

const char *passes_name(size_t position) {
    if (position >= COUNT_OF(passes)) return NULL;
    return passes[position].run ? passes[position].name : "";
}

bool passes_run_one(const char *name, ir_function *function, const ir_target *target, const ir_options *options) {
    for (size_t i = 0; i < COUNT_OF(passes); i++) {
        if (!passes[i].run || strcmp(passes[i].name, name) != 0) continue;
        run(i, &(compilation){function, target, options});
        return true;
    }
    return false;
}
