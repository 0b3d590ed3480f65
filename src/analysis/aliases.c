#include "analysis/aliases.h"

#include "ir/queries.h"

// The budget bounds the walk, which may meet a shared select many times.
static bool may_alias_within(const ir_function *function, const ir_node *pointer, const ir_node *other, int *budget) {
    if (pointer == other || --*budget < 0) return true;
    if (pointer->op == IR_SELECT)
        return may_alias_within(function, ir_arg(pointer, 1), other, budget) ||
               may_alias_within(function, ir_arg(pointer, 2), other, budget);
    if (other->op == IR_SELECT) return may_alias_within(function, other, pointer, budget);
    if (!ir_is_whole_buffer(pointer) || !ir_is_whole_buffer(other)) return true;
    return function->buffers_overlap && pointer->op == IR_PARAM && other->op == IR_PARAM;
}

bool may_alias(const ir_function *function, const ir_node *pointer, const ir_node *other) {
    int budget = 1024;
    return may_alias_within(function, pointer, other, &budget);
}

bool is_same_element(const ir_node *access, const ir_node *other) {
    return ir_arg(access, 0) == ir_arg(other, 0) && accessed_type(access) == accessed_type(other) &&
           is_same_value(ir_arg(access, 1), ir_arg(other, 1));
}

bool region_touches(const ir_function *function, const ir_region *region, const ir_node *pointer, unsigned traits) {
    ir_each_node (node, region->nodes) {
        if (node->op != IR_BARRIER && ir_has_trait(node, traits) && may_alias(function, ir_arg(node, 0), pointer))
            return true;
        for (int i = 0; i < 2 && node->regions[i]; i++)
            if (region_touches(function, node->regions[i], pointer, traits)) return true;
    }
    return false;
}

bool are_apart(const ir_node *access, const ir_node *other) {
    int64_t offset, other_offset;
    return ir_arg(access, 0) == ir_arg(other, 0) && accessed_type(access) == accessed_type(other) &&
           without_offset(ir_arg(access, 1), &offset) == without_offset(ir_arg(other, 1), &other_offset) &&
           offset != other_offset;
}

ir_node *without_offset(ir_node *index, int64_t *offset) {
    bool has_offset = index->op == IR_ADD && ir_arg(index, 1)->op == IR_CONST;
    *offset = index->op == IR_CONST ? (int64_t)index->imm : has_offset ? (int64_t)ir_arg(index, 1)->imm : 0;
    return index->op == IR_CONST ? NULL : has_offset ? ir_arg(index, 0) : index;
}
