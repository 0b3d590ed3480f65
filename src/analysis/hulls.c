#include "analysis/hulls.h"

#include "ir/idioms.h"
#include "ir/queries.h"
#include "ir/slices.h"

enum { MOST_STEPS = 4000, LONGEST_HULL = 1 << 30 };

interval_finder finder_for(ir_rewriter *r, const ir_region *kernel) {
    return (interval_finder){
        .b = r->b, .kernel = kernel, .outer_value = mapped_value, .data = r, .steps_left = MOST_STEPS};
}

bool fills_hull(const ir_node *index, const ir_region *kernel) {
    return (!loop_from(index) || !ir_is_inside(loop_from(index), kernel)) && !ir_is_inside(loop_below(index), kernel);
}

bool find_hull(interval_finder *finder, ir_node *index, hull *found, ir_node **holds) {
    ir_builder *b = finder->b;
    if (index->type != IR_I32) return false;
    ir_node *from = loop_from(index) ? loop_from(index) : ir_i32(b, 0), *below = loop_below(index);
    interval low = interval_in(finder, finder->kernel, from);
    interval high = interval_in(finder, finder->kernel, below);
    if (!low.low || !high.high || low.is_from_data || high.is_from_data) return false;
    ir_node *count = ir_binary(b, IR_SUB, high.high, low.low);
    *holds = both(b, both(b, *holds, both(b, low.valid, high.valid)),
                  ir_with_int(b, IR_ULT, ir_with_int(b, IR_SUB, count, 1), LONGEST_HULL));
    *found = (hull){to_i32(b, low.low), to_i32(b, count)};
    if (!fills_hull(index, finder->kernel)) return true;
    found->first = finder->outer_value(finder->data, from);
    found->count = ir_binary(b, IR_SUB, finder->outer_value(finder->data, below), found->first);
    return true;
}

// The trips where the indices that the loop's end follows have gone so many quarters of their way, and the others the
// rest. NULL if a bound follows from data.
static ir_node *trips_at(ir_rewriter *r, const supports *follows, const hull *hulls, const ir_node *index,
                         int64_t quarters) {
    ir_builder *b = r->b;
    const ir_region *kernel = follows->indices.at[0]->region;
    ir_node *from = loop_from(index), *below = loop_below(index);
    index_set of_end = support_of(follows, below).indices, of_both = of_end | support_of(follows, from).indices;
    ir_nodes outer = {0}, place = {0};
    for (uint32_t i = 0; i < follows->indices.count; i++) {
        if (!(of_both >> i & 1)) continue;
        ir_node *way = ir_with_int(b, IR_MUL, ir_with_int(b, IR_SHR, hulls[i].count, 2),
                                   of_end >> i & 1 ? quarters : 4 - quarters);
        vec_push(b->memory, &outer, follows->indices.at[i]);
        vec_push(b->memory, &place, ir_binary(b, IR_ADD, hulls[i].first, way));
    }
    if (!is_computable(from, kernel, outer) || !is_computable(below, kernel, outer)) return NULL;
    return ir_binary(b, IR_SUB, recompute(r, below, kernel, outer, place), recompute(r, from, kernel, outer, place));
}

ir_node *usual_trips(ir_rewriter *r, const supports *follows, const hull *hulls, const ir_node *index) {
    ir_builder *b = r->b;
    ir_node *midway = trips_at(r, follows, hulls, index, 2);
    if (midway) return ir_binary(b, IR_MAX, midway, trips_at(r, follows, hulls, index, 3));
    interval_finder finder = finder_for(r, follows->indices.at[0]->region);
    ir_node *last_start = interval_in(&finder, finder.kernel, loop_from(index)).high;
    ir_node *first_end = interval_in(&finder, finder.kernel, loop_below(index)).low;
    if (!last_start || !first_end) return ir_i32(b, 0);
    return ir_select(b, ir_binary(b, IR_LE, last_start, first_end),
                     hulls[__builtin_ctz(index_bit(follows, index))].count, ir_i32(b, 0));
}

ir_nodes bounding_nodes(arena *memory, const ir_region *region) {
    ir_nodes all = ir_all_nodes(memory, region), bounds = {0};
    ir_each_node (loop, all) {
        if (loop->op == IR_PARALLEL) bounds = joined(memory, bounds, loop->args);
        if (loop->op == IR_FOR) bounds = joined(memory, bounds, IR_LIST(ir_arg(loop, 0), ir_arg(loop, 1)));
    }
    return slice_of(memory, region, bounds);
}
