#include "analysis/trips.h"

#include "analysis/cost.h"
#include "ir/idioms.h"
#include "ir/queries.h"

enum { GUESSED_TRIPS = 4, MOST_WORK = 1 << 30 };

// What a value is when each index stands in the middle of its loop; NULL if the host cannot work that out.
static ir_node *in_the_middle(ir_rewriter *r, const ir_region *body, ir_node *value, int *budget) {
    ir_builder *b = r->b;
    if (!ir_is_inside(value, body)) return ir_mapped(r, value);
    if (--*budget < 0 || !ir_is_integer(value->type) || ir_has_trait(value, IR_OP_READS)) return NULL;
    if (loop_below(value)) {
        ir_node *from = loop_from(value) ? in_the_middle(r, body, loop_from(value), budget) : ir_i32(b, 0);
        ir_node *below = in_the_middle(r, body, loop_below(value), budget);
        return from && below ? ir_with_int(b, IR_SHR, ir_binary(b, IR_ADD, from, below), 1) : NULL;
    }
    if (!ir_has_trait(value, IR_OP_PURE)) return NULL;
    ir_node model = {.op = value->op, .type = value->type};
    ir_each_node (argument, value->args) {
        ir_node *known = in_the_middle(r, body, argument, budget);
        if (!known) return NULL;
        vec_push(b->memory, &model.args, known);
    }
    return ir_emit(b, &model);
}

ir_node *typical_trips(ir_rewriter *r, const ir_region *kernel, const ir_node *index) {
    int budget = 128;
    if (index->type != IR_I32) return NULL;
    ir_node *from = loop_from(index) ? in_the_middle(r, kernel, loop_from(index), &budget) : ir_i32(r->b, 0);
    ir_node *below = in_the_middle(r, kernel, loop_below(index), &budget);
    return from && below ? ir_binary(r->b, IR_SUB, below, from) : NULL;
}

ir_node *typical_work(ir_rewriter *r, const ir_region *kernel, const ir_node *node) {
    ir_builder *b = r->b;
    int64_t plain = node_cost(node);
    ir_node *work = ir_i64(b, 0);
    for (int i = 0; i < 2 && node->regions[i]; i++) {
        ir_each_node (inner, node->regions[i]->nodes) {
            if (inner->regions[0])
                work = ir_binary(b, IR_ADD, work, typical_work(r, kernel, inner));
            else
                plain += node_cost(inner);
        }
    }
    work = ir_with_int(b, IR_MIN, ir_with_int(b, IR_ADD, work, plain), MOST_WORK);
    ir_each_node (index, is_loop(node) ? node->regions[0]->params : IR_NONE) {
        if (!loop_below(index)) continue;
        ir_node *trips = typical_trips(r, kernel, index);
        trips = trips ? to_i64(b, ir_with_int(b, IR_MAX, trips, 0)) : ir_i64(b, GUESSED_TRIPS);
        work = ir_with_int(b, IR_MIN, ir_binary(b, IR_MUL, work, trips), MOST_WORK);
    }
    return work;
}
