// Bounds on what a kernel loads, from a look: a scan of that data, before the launch, for its least and greatest value.
#pragma once

#include "analysis/intervals.h"
#include "passes/pass.h"

typedef struct {
    interval_finder finder; // its `of_load` is look_at
    const compilation *c;
    bool never_waits;    // only single elements are looked at, in arrays that the host has too
    ir_nodes guards;     // all of the kernel's
    const ir_node *goal; // the guard that is being proven; with none, nothing new is looked at
    ir_node *budget;     // i64: the most elements that are worth looking at
    ir_nodes loads;      // those that were looked at
    ir_table bounds;     // such a load -> interval *
} look;

// On the host: about how often the busiest of these guards runs, as an i64.
ir_node *runs_of_busiest(interval_finder *finder, ir_nodes guards);
// On the host: whether so many runs pay for a look and the wait for it. This also sets the budget.
ir_node *pays_to_look(look *self, ir_node *runs);
// Takes a look, if it `is_wanted`, at these elements of the array that `load` reads. The array is a parameter.
interval ends_of_elements(ir_builder *b, const ir_node *load, ir_node *from, ir_node *below, ir_node *is_wanted);
interval look_at(interval_finder *finder, ir_node *load);
// Copies a load with what the look has shown. The host's copy replaces one that reads the same element throughout. Any
// other is clamped to the ends that it has anyway, so that the intervals of later passes know them too.
void copy_as_seen(look *self, ir_rewriter *r, ir_node *load);
// Whether a `for` is one that look_at has built, and so none of the program's.
bool is_look(const ir_node *loop);
