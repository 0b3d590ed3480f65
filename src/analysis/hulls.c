#include "analysis/hulls.h"

#include "ir/idioms.h"
#include "ir/queries.h"

enum { MOST_STEPS = 4000, LONGEST_HULL = 1 << 30 };

static ir_node *outer_value(void *data, ir_node *value) {
    return ir_mapped(data, value);
}

interval_finder finder_for(ir_rewriter *r, const ir_region *kernel) {
    return (interval_finder){
        .b = r->b, .kernel = kernel, .outer_value = outer_value, .data = r, .steps_left = MOST_STEPS};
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
