// C leaves open the order in which a call's arguments are evaluated, and passes nest calls of the builder. So pure
// nodes come in an order that depends on the C compiler, and means nothing. This puts each just before its first user.
#pragma once

#include "ir/ir.h"

typedef struct {
    arena *memory;
    bool *is_listed;        // by id
    uint64_t *fingerprints; // by id: these order the nodes that nothing uses
    uint64_t others;
} orderer;

static uint64_t fingerprint(const orderer *o, const ir_node *node) {
    if (o->fingerprints[node->id]) return o->fingerprints[node->id];
    const uint64_t odd = 0x9E3779B97F4A7C15;
    uint64_t mixed = (node->imm * odd) + ((uint64_t)node->op << 32 | (uint64_t)node->type << 16 | node->flags);
    ir_each_node (argument, node->args) mixed = ((mixed ^ (mixed >> 29)) * odd) + fingerprint(o, argument);
    return (mixed ^ (mixed >> 29)) * odd;
}

static void list_if_pure(orderer *o, ir_node *node) {
    if (!ir_has_trait(node, IR_OP_PURE) || o->is_listed[node->id]) return;
    o->is_listed[node->id] = true;
    ir_each_node (argument, node->args) list_if_pure(o, argument);
    vec_push(o->memory, &node->region->nodes, node);
}

static void list_unused(orderer *o, ir_nodes nodes) {
    for (;;) {
        ir_node *next = NULL;
        ir_each_node (node, nodes) {
            if (!ir_has_trait(node, IR_OP_PURE) || o->is_listed[node->id]) continue;
            if (!next || fingerprint(o, node) < fingerprint(o, next)) next = node;
        }
        if (!next) return;
        list_if_pure(o, next);
    }
}

static void order_region(orderer *o, ir_region *region) {
    ir_nodes nodes = region->nodes;
    region->nodes = IR_NONE;
    ir_each_node (param, region->params) o->fingerprints[param->id] = ++o->others;
    ir_each_node (node, nodes) {
        bool is_pure = ir_has_trait(node, IR_OP_PURE);
        o->fingerprints[node->id] = is_pure ? fingerprint(o, node) : ++o->others;
        if (is_pure) continue;
        ir_each_node (result, node->results) o->fingerprints[result->id] = ++o->others;
        ir_each_node (argument, node->args) list_if_pure(o, argument);
        for (int i = 0; i < 2 && node->regions[i]; i++) order_region(o, node->regions[i]);
        if (ir_has_trait(node, IR_OP_ENDS)) list_unused(o, nodes);
        vec_push(o->memory, &region->nodes, node);
    }
}

static void put_in_canonical_order(ir_function *function) {
    arena *memory = function->memory;
    orderer o = {memory, arena_new(memory, bool, function->node_count),
                 arena_new(memory, uint64_t, function->node_count), 0};
    order_region(&o, function->body);
}
