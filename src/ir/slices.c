#include "ir/slices.h"

#include "ir/queries.h"

slicer slicer_of(ir_rewriter *outside, const ir_region *region) {
    return (slicer){.r.b = outside->b, .outside = outside, .region = region};
}

ir_node *sliced(slicer *self, ir_node *value) {
    if (ir_table_get(&self->r.map, value) || value->op == IR_CONST) return ir_mapped(&self->r, value);
    if (!ir_is_inside(value, self->region)) {
        ir_map(&self->r, value, ir_mapped(self->outside, value));
        return ir_mapped(&self->r, value);
    }
    ir_node *instead = self->replacement ? self->replacement(self, value) : NULL;
    if (instead) {
        ir_map(&self->r, value, instead);
        return instead;
    }
    if (value->op == IR_ARG) arena_fail(self->r.b->memory, ERROR_INTERNAL, "a slice lacks one of its indices");
    ir_node *node = value->op == IR_RESULT ? value->owner : value;
    sliced_list(self, node->regions[0] ? inputs_of(self->r.b->memory, node) : node->args);
    ir_rewrite_node(&self->r, node);
    return ir_mapped(&self->r, value);
}

ir_nodes sliced_list(slicer *self, ir_nodes values) {
    ir_nodes copies = {0};
    ir_each_node (value, values) vec_push(self->r.b->memory, &copies, sliced(self, value));
    return copies;
}

ir_nodes slice_of(arena *memory, const ir_region *region, ir_nodes values) {
    ir_nodes found = {0}, waiting = joined(memory, values, IR_NONE);
    ir_table is_found = {0};
    while (waiting.count) {
        ir_node *value = waiting.at[--waiting.count], *node = value->op == IR_RESULT ? value->owner : value;
        if (value->op == IR_ARG || !ir_is_inside(value, region) || ir_table_get(&is_found, node)) continue;
        ir_table_set(memory, &is_found, node, node);
        vec_push(memory, &found, node);
        ir_nodes inputs = inputs_of(memory, node);
        ir_each_node (input, inputs) vec_push(memory, &waiting, input);
    }
    return found;
}
