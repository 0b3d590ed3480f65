// The passes, in order.
#include "passes/pipeline.h"

#include <stdio.h>
#include <string.h>

#include "base/stack.h"
#include "ir/clone.h"
#include "ir/prune.h"
#include "ir/text.h"
#include "ir/validate.h"
#include "passes/elementary/elementary.h"
#include "passes/pass.h"

enum { TOLERATED_GARBAGE = 50000 }; // nodes

static void prune(const compilation *c) {
    ir_prune(c->function);
}

static const struct {
    const char *name;
    void (*run)(const compilation *c);
} passes[] = {
    {"unchecked", drop_guards},
    {"prune", prune},
    {"extremes", spell_extremes},
    {"reductions", find_reductions}, // before forwarding and fusing hide the pattern
    {"races", warn_of_races},
    {"broadcasts", protect_broadcasts},
    {"narrow", narrow_elementary}, // before the lane count is chosen
    {"forward", forward_memory},
    {"math", apply_math_mode},
    {"prune", prune},
    {"groups", simplify_groups},
    {"hoist", hoist_from_kernels},
    {"collapse", collapse_nests},
    {"serial", outline_serial_code},
    {"hoist", hoist_from_kernels},
    {"tallies", privatise_tallies},
    {"bracket", bracket_fusable_loops},
    {"prove", prove_guards},
    {"prune", prune},
    {"reorder", reorder_nests},
    {"fuse", fuse_loops},
    {"promote", promote_elements},
    {"forward", forward_memory},
    {"distribute", distribute_kernels},
    {"flatten", flatten_deep_nests},
    {"transposes", block_transposes},
    {"entries", prove_on_entry},
    {"read-only", mark_read_only},
    {"bands", enclose_bands},
    {"overrun", overrun_bands},
    {"strips", cut_loops_into_strips},
    {"keep", keep_rows},
    {"unroll", unroll_short_loops},
    {"ranks", rank_guards}, // the last pass that knows Java's order
    {"prune", prune},
    {"barriers", split_at_barriers},
    {"batches", batch_checks},
    {"schedule", schedule_kernels},
    {"jam", expand_jams},
    {"lanes", expand_lanes},
    {"arrivals", keep_arriving},
    {"guards", lower_guards},
    {"prune", prune},
    {"spill", spill_shared},
    {"merge", merge_accesses},
    {"elementary", expand_elementary}, // late: no analysis need see the formulas
    {"pauses", add_pauses},
    {"limits", check_limits},
};

static void run(size_t position, const compilation *c) {
    const char *name = passes[position].name;
    passes[position].run(c);
    if (c->options->dumps)
        (void)fprintf(stderr, "// after %s\n%s", name, ir_print(c->function->memory, c->function, 0));
    if (c->options->validates) ir_validate(c->function, name);
}

// Each pass leaves a copy of the function behind. So a large one moves from arena to arena, and home at the end.
typedef struct {
    compilation c;
    arena *home, *destination;
    size_t position;
    error failure;
} progress;

static void run_next(void *data) {
    const progress *p = data;
    run(p->position, &p->c);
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
    for (uint32_t live = 0; is_well && p->position < COUNT_OF(passes); p->position++) {
        if (function->node_count > 2 * live + TOLERATED_GARBAGE) {
            is_well = move_to(p, arena_create(&p->failure));
            live = function->node_count;
        }
        is_well = is_well && arena_try(function->memory, run_next, p, &p->failure);
    }
    if (is_well && (function->memory == p->home || move_to(p, p->home))) return;
    if (function->memory != p->home) arena_destroy(function->memory);
    arena_fail(p->home, p->failure.kind, "%s", p->failure.message);
}

void passes_run(ir_function *function, const ir_target *target, const ir_options *options) {
    progress p = {.c = {function, target, options}, .home = function->memory};
    stack_call(p.home, STACK_LARGE_BYTES, run_all, &p);
}

bool passes_run_one(const char *name, ir_function *function, const ir_target *target, const ir_options *options) {
    for (size_t i = 0; i < COUNT_OF(passes); i++) {
        if (strcmp(passes[i].name, name) != 0) continue;
        run(i, &(compilation){function, target, options});
        return true;
    }
    return false;
}
