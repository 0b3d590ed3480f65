// Finds the least and the greatest value that a load can give, so that prove_at_launch.c can use them as it uses the
// ends of a loop. The kernel must not write the array. One element is simply read by the host.
//
//     parallel (i < m, j < n) {                     parallel (1) { cell = least and greatest of rows[0 .. m) }
//         for k { guard rows[i] * n + k < len }     low, high = cell
//     }                                       =>    if (0 <= low && high * n + n <= len) the kernel without the guard
#include "passes/checks/look.h"

#include <string.h>

enum {
    MOST_LOOKS = 8,
    GUESSED_TRIPS = 64,
    // A GPU's host waits for tens of microseconds, and one group of threads takes the look.
    FEWEST_RUNS_ON_A_CPU = 1 << 16,
    FEWEST_RUNS_ON_A_GRID = 1 << 26,
    RUNS_FOR_AN_ELEMENT = 32,
    RUNS_FOR_AN_ELEMENT_ON_A_GRID = 512, // unless the checks keep a nest of loops on one thread
};

static const char LOOK[] = "a look";

bool is_look(const ir_node *loop) {
    return loop->text && strcmp(loop->text, LOOK) == 0;
}

// An outermost loop of serial code is taken to go through most of the array that it indexes.
static ir_node *guessed_trips(interval_finder *finder, const ir_node *index) {
    if (!is_serial_code(finder->kernel->owner) || loop_depth(index->region->owner, finder->kernel))
        return ir_i32(finder->b, GUESSED_TRIPS);
    ir_each_node (guard, index->region->nodes) {
        const ir_node *test = guard->op == IR_GUARD ? ir_arg(guard, 0) : NULL;
        if (test && test->op == IR_ULT && ir_is_inside(ir_arg(test, 0), index->region) &&
            is_computable(ir_arg(test, 0), index->region, IR_LIST((ir_node *)index)) &&
            !ir_is_inside(ir_arg(test, 1), finder->kernel))
            return finder->outer_value(finder->data, ir_arg(test, 1));
    }
    return ir_i32(finder->b, GUESSED_TRIPS);
}

static ir_node *trips_of(interval_finder *finder, const ir_node *index) {
    ir_builder *b = finder->b;
    ir_node *from = loop_from(index) ? interval_in(finder, index->region, loop_from(index)).low : ir_i64(b, 0);
    ir_node *below = interval_in(finder, index->region, loop_below(index)).high;
    if (!from || !below) return guessed_trips(finder, index);
    return to_i32(b, ir_with_int(b, IR_MIN, trip_count(b, from, below), INT32_MAX));
}

// The indices of the loops around a node, the kernel's own included.
static ir_nodes indices_around(const interval_finder *finder, const ir_node *node) {
    ir_nodes indices = {0};
    for (const ir_region *around = node->region; ir_encloses(finder->kernel, around); around = around->owner->region)
        ir_each_node (index, around->params)
            if (loop_below(index) && !ir_is_int(loop_below(index), 1)) vec_push(finder->b->memory, &indices, index);
    return indices;
}

ir_node *runs_of_busiest(interval_finder *finder, ir_nodes guards) {
    ir_builder *b = finder->b;
    ir_node *most = ir_i64(b, 0);
    ir_each_node (guard, guards) {
        ir_nodes indices = indices_around(finder, guard), counts = {0};
        ir_each_node (index, indices) vec_push(b->memory, &counts, trips_of(finder, index));
        most = ir_binary(b, IR_MAX, most, iteration_count(b, counts));
    }
    return most;
}

ir_node *pays_to_look(look *self, ir_node *runs) {
    ir_builder *b = self->finder.b;
    bool is_grid = self->c->target->runs_grids;
    bool is_nested = false;
    ir_each_node (guard, self->guards) is_nested |= loop_depth(guard, self->finder.kernel) > 1;
    self->budget =
        ir_with_int(b, IR_DIV, runs, is_grid && !is_nested ? RUNS_FOR_AN_ELEMENT_ON_A_GRID : RUNS_FOR_AN_ELEMENT);
    ir_node *fewest = ir_i64(b, is_grid && !is_serial_code(self->finder.kernel->owner) ? FEWEST_RUNS_ON_A_GRID
                                                                                       : FEWEST_RUNS_ON_A_CPU);
    return if_it_pays(self->c, b, ir_binary(b, IR_LE, fewest, runs));
}

// Whether each value of the index may lead to a place of its own. A division makes many lead to one.
static bool follows(const ir_node *value, const ir_node *index, int *budget) {
    if (value == index || --*budget < 0) return true;
    if (!ir_is_inside(value, index->region)) return false;
    if (loop_below(value)) return loop_from(value) && follows(loop_from(value), index, budget);
    if (value->op == IR_ARG || value->op == IR_RESULT) return true;
    if (value->op == IR_DIV || value->op == IR_REM || value->op == IR_SHR || value->op == IR_USHR ||
        value->op == IR_AND)
        return false;
    ir_each_node (argument, value->args)
        if (follows(argument, index, budget)) return true;
    return false;
}

// Whether one element serves many checks. If not, a look would cost as much as the checks that it saves.
static bool serves_many_checks(const look *self, const ir_node *load) {
    ir_nodes indices = indices_around(&self->finder, self->goal);
    ir_each_node (index, indices) {
        int budget = 256;
        if (!follows(ir_arg(load, 1), index, &budget)) return true;
    }
    return self->c->options->schedule != 0;
}

// A length that the load's array is sure to have: the least of those in the checks on its index, since one of those is
// its own. NULL if there is none.
static ir_node *checked_length(look *self, const ir_node *load) {
    interval_finder *finder = &self->finder;
    ir_node *shortest = NULL, *index = ir_arg(load, 1);
    // A load that comes before all the guards of serial code has been checked by the host.
    if (is_serial_code(finder->kernel->owner) && load->region == finder->kernel &&
        !ir_is_inside(index, finder->kernel) && load->id < self->guards.at[0]->id)
        return ir_with_int(finder->b, IR_ADD, to_i64(finder->b, finder->outer_value(finder->data, index)), 1);
    ir_each_node (guard, self->guards) {
        const ir_node *test = ir_arg(guard, 0);
        if (test->op != IR_ULT || ir_arg(test, 0) != index || !ir_encloses(guard->region, load->region)) continue;
        if (ir_is_inside(ir_arg(test, 1), finder->kernel)) return NULL;
        ir_node *length = to_i64(finder->b, finder->outer_value(finder->data, ir_arg(test, 1)));
        shortest = shortest ? ir_binary(finder->b, IR_MIN, shortest, length) : length;
    }
    return shortest;
}

// Both ends go into one word, so that the host waits for one transfer.
static ir_node *packed_ends(ir_builder *b, ir_type type, ir_node *array, ir_node *from, ir_node *below) {
    ir_node *cell = ir_make(b, IR_SCRATCH, IR_PTR, IR_LIST(ir_i64(b, 8))), *zero = ir_i32(b, 0);
    ir_node *kernel = ir_open(b, IR_PARALLEL, IR_LIST(ir_i32(b, 1)));
    ir_node *each = ir_open(b, IR_FOR, IR_LIST(from, below, ir_i32(b, INT32_MAX), ir_i32(b, INT32_MIN)));
    each->text = LOOK;
    ir_node *value = to_i32(b, ir_load(b, type, array, ir_region_param(each, 0), NULL, 0));
    ir_yield(b, IR_LIST(ir_binary(b, IR_MIN, ir_region_param(each, 1), value),
                        ir_binary(b, IR_MAX, ir_region_param(each, 2), value)));
    ir_nodes ends = ir_close(b, each);
    ir_node *high = ir_with_int(b, IR_SHL, to_i64(b, ends.at[1]), 32);
    ir_store(b, cell, zero, ir_binary(b, IR_OR, high, ir_cast(b, IR_ZEXT, IR_I64, ends.at[0])), NULL, 0);
    ir_close(b, kernel);
    return ir_load(b, IR_I64, cell, zero, NULL, 0);
}

interval ends_of_elements(ir_builder *b, const ir_node *load, ir_node *from, ir_node *below, ir_node *is_wanted) {
    ir_node *taken = ir_open(b, IR_IF, IR_LIST(is_wanted));
    ir_node *ends = packed_ends(b, load->type, ir_arg(load, 0), to_i32(b, from), to_i32(b, below));
    ends = close_or_zeros(b, taken, IR_LIST(ends)).at[0];
    return (interval){to_i64(b, to_i32(b, ends)), ir_with_int(b, IR_SHR, ends, 32), is_wanted, false};
}

static interval bounds_of(look *self, const ir_node *load, interval place, ir_node *length) {
    ir_builder *b = self->finder.b;
    ir_node *array = ir_arg(load, 0);
    if (place.low == place.high) {
        ir_node *exists = both(b, place.valid, ir_binary(b, IR_ULT, place.low, length));
        if (self->never_waits) exists = both(b, exists, ir_make(b, IR_MIRRORED, IR_BOOL, IR_LIST(array)));
        ir_node *value = to_i64(b, ir_load(b, load->type, array, to_i32(b, place.low), exists, 0));
        return (interval){value, value, exists, false};
    }
    ir_node *from = ir_with_int(b, IR_MAX, place.low, 0);
    ir_node *below = ir_binary(b, IR_MIN, ir_with_int(b, IR_ADD, place.high, 1), length);
    ir_node *is_cheap = if_it_pays(self->c, b, ir_binary(b, IR_LE, ir_binary(b, IR_SUB, below, from), self->budget));
    return ends_of_elements(b, load, from, below,
                            both(b, both(b, place.valid, is_cheap), ir_binary(b, IR_LT, from, below)));
}

static const ir_region *root_of(const ir_region *region) {
    return region->owner ? root_of(region->owner->region) : region;
}

interval look_at(interval_finder *finder, ir_node *load) {
    look *self = (look *)finder;
    const interval *known = ir_table_get(&self->bounds, load);
    if (known) return *known;
    ir_node *array = ir_arg(load, 0);
    if (!self->goal || array->op != IR_PARAM || ir_mask(load) || ir_arg(load, 1)->type != IR_I32 ||
        !serves_many_checks(self, load) || region_touches(self->c->function, finder->kernel, array, IR_OP_WRITES))
        return (interval){0};
    ir_node *length = checked_length(self, load);
    interval place = length ? interval_in(finder, load->region, ir_arg(load, 1)) : (interval){0};
    if (self->never_waits &&
        (place.low != place.high || region_touches(self->c->function, root_of(finder->kernel), array, IR_OP_WRITES)))
        return (interval){0};
    if (!place.low || !place.high || self->loads.count >= MOST_LOOKS) return (interval){0};
    interval bounds = bounds_of(self, load, place, length);
    vec_push(finder->b->memory, &self->loads, load);
    ir_table_set(finder->b->memory, &self->bounds, load, arena_copy(finder->b->memory, &bounds, sizeof bounds));
    return bounds;
}

void copy_as_seen(look *self, ir_rewriter *r, ir_node *load) {
    const interval *known = ir_table_get(&self->bounds, load);
    ir_node *value = ir_cast(r->b, IR_CONVERT, load->type, known->low);
    if (known->low != known->high) {
        ir_copy_node(r, load);
        value = ir_binary(r->b, IR_MAX, ir_mapped(r, load), value);
        value = ir_binary(r->b, IR_MIN, value, ir_cast(r->b, IR_CONVERT, load->type, known->high));
    }
    ir_map(r, load, value);
}
