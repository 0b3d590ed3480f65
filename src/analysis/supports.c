#include "analysis/supports.h"

support support_of(const supports *all, const ir_node *value) {
    const support *known = ir_table_get(&all->by_value, value);
    return known ? *known : (support){0};
}

index_set index_bit(const supports *all, const ir_node *index) {
    for (uint32_t i = 0; i < all->indices.count; i++)
        if (all->indices.at[i] == index) return 1U << i;
    return 0;
}

static void set(supports *all, const ir_node *value, support of) {
    ir_table_set(all->memory, &all->by_value, value, arena_copy(all->memory, &of, sizeof of));
}

static support united(support x, support y) {
    return (support){x.indices | y.indices, x.carried | y.carried, x.is_opaque || y.is_opaque};
}

// Returns the bits of the node's own indices.
static index_set set_params(supports *all, const ir_node *structured) {
    index_set own = 0;
    ir_each_node (param, structured->regions[0]->params) {
        bool is_index = structured->op == IR_PARALLEL || (structured->op == IR_FOR && !param->imm);
        if (is_index && all->indices.count < MOST_SUPPORT_INDICES) {
            own |= 1U << all->indices.count;
            set(all, param, (support){.indices = 1U << all->indices.count});
            vec_push(all->memory, &all->indices, param);
        } else {
            set(all, param, (support){.carried = is_index ? 0 : own, .is_opaque = is_index || !own});
        }
    }
    return own;
}

static support visit(supports *all, const ir_node *node) {
    support of = {0};
    ir_each_node (argument, node->args) of = united(of, support_of(all, argument));
    if (node->regions[0]) {
        index_set own = set_params(all, node);
        for (int i = 0; i < 2 && node->regions[i]; i++)
            ir_each_node (inner, node->regions[i]->nodes) of = united(of, visit(all, inner));
        of.indices &= ~own;
        of.carried &= ~own;
    } else if (node->op == IR_LOAD) {
        of.is_opaque |= ir_arg(node, 0)->op == IR_PRIVATE;
    } else if (node->type != IR_VOID && !ir_has_trait(node, IR_OP_PURE)) {
        of.is_opaque = true;
    }
    set(all, node, of);
    ir_each_node (result, node->results) set(all, result, of);
    return of;
}

supports supports_in(arena *memory, const ir_node *kernel) {
    supports all = {.memory = memory};
    visit(&all, kernel);
    return all;
}
