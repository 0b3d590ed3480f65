#include "ir/rewrite.h"

ir_node *ir_mapped(ir_rewriter *r, ir_node *value) {
    ir_node *copy = ir_table_get(&r->map, value);
    if (copy) return copy;
    return value->op == IR_CONST ? ir_bits(r->b, value->type, value->imm) : value;
}

ir_nodes ir_mapped_list(ir_rewriter *r, ir_nodes values) {
    ir_nodes copies = {0};
    vec_reserve(r->b->memory, &copies, values.count);
    ir_each_node (value, values) copies.at[copies.count++] = ir_mapped(r, value);
    return copies;
}

void ir_map(ir_rewriter *r, const ir_node *value, ir_node *copy) {
    ir_table_set(r->b->memory, &r->map, value, copy);
}

void ir_map_list(ir_rewriter *r, ir_nodes values, ir_nodes copies) {
    for (uint32_t i = 0; i < values.count && i < copies.count; i++) {
        ir_node *copy = copies.at[i];
        if (copy->op == values.at[i]->op && !copy->text) copy->text = values.at[i]->text;
        if (copy->op == IR_ARG && values.at[i]->op == IR_ARG) copy->flags |= values.at[i]->flags;
        ir_map(r, values.at[i], copy);
    }
}

bool ir_has_ended(const ir_builder *b) {
    return b->region->nodes.count && ir_has_trait(ir_terminator(b->region), IR_OP_ENDS);
}

ir_nodes ir_inline_region(ir_rewriter *r, const ir_region *region) {
    ir_each_node (node, region->nodes) {
        if (ir_has_ended(r->b)) break;
        if (node->op == IR_YIELD) return ir_mapped_list(r, node->args);
        ir_rewrite_node(r, node);
    }
    return IR_NONE;
}

static void copy_region(ir_rewriter *r, const ir_region *region) {
    ir_map_list(r, region->params, r->b->region->params);
    ir_nodes values = ir_inline_region(r, region);
    if (!ir_has_ended(r->b)) ir_yield(r->b, values);
}

static void copy_structured(ir_rewriter *r, ir_node *node, ir_nodes args) {
    if (node->op == IR_IF && args.at[0]->op == IR_CONST) {
        ir_map_list(r, node->results, ir_inline_region(r, node->regions[!args.at[0]->imm]));
        return;
    }
    ir_node *copy = ir_open_like(r->b, node, args);
    ir_each_node (result, node->results) ir_add_result(r->b, copy, result->type);
    ir_map(r, node, copy);
    copy_region(r, node->regions[0]);
    if (node->regions[1]) {
        ir_else(r->b, copy);
        copy_region(r, node->regions[1]);
    }
    ir_map_list(r, node->results, ir_close(r->b, copy));
}

void ir_copy_node(ir_rewriter *r, ir_node *node) {
    ir_node model = *node, *few[3] = {0}; // the builder copies its arguments
    model.args.at = node->args.count <= COUNT_OF(few) ? few : arena_new(r->b->memory, ir_node *, node->args.count);
    for (uint32_t i = 0; i < node->args.count; i++) model.args.at[i] = ir_mapped(r, ir_arg(node, i));
    if (node->site) r->b->site = node->site;
    if (ir_has_trait(node, IR_OP_STRUCTURED)) {
        copy_structured(r, node, model.args);
        return;
    }
    if (node->op == IR_GUARD && ir_is_int(model.args.at[0], 1)) return;
    if (node->target) model.target = ir_mapped(r, node->target);
    ir_node *copy = ir_emit(r->b, &model);
    ir_map(r, node, copy);
    ir_each_node (result, node->results) ir_map(r, result, ir_add_result(r->b, copy, result->type));
}

void ir_copy_verbatim(ir_rewriter *r, ir_node *node) {
    ir_rewrite_hook *hook = r->hook;
    r->hook = NULL;
    ir_copy_node(r, node);
    r->hook = hook;
}

void ir_rewrite_node(ir_rewriter *r, ir_node *node) {
    if (node->site) r->b->site = node->site;
    if (!r->hook || !r->hook(r, node)) ir_copy_node(r, node);
}

void ir_rewrite(ir_function *function, ir_rewriter *r) {
    const ir_region *old = function->body;
    r->b = arena_new(function->memory, ir_builder, 1);
    *r->b = ir_build_body(function);
    copy_region(r, old);
}
