// The methods of gyre.internal.TensorCores that are operations of the IR.
#include "frontend/intrinsics.h"

static value lane_of(evaluator *e, ir_node *vector, ir_node *lane) {
    return primitive(ir_make(&e->b, IR_EXTRACT, ir_scalar(vector->type), IR_LIST(vector, lane)));
}

static value multiply(evaluator *e, const intrinsic_call *c) {
    ir_node model = {.op = IR_MMA, .imm = c->arguments[0].node->imm};
    for (uint32_t i = 1; i < c->count; i++) vec_push(e->b.memory, &model.args, c->arguments[i].node);
    model.type = ir_vector(vec_last(&model.args)->type, 4);
    return lane_of(e, ir_emit(&e->b, &model), ir_i32(&e->b, 0));
}

static value other_result(evaluator *e, const intrinsic_call *c) {
    return lane_of(e, ir_arg(c->arguments[0].node, 0), c->arguments[1].node);
}

static ir_node *local_memory_of(value array) {
    const object *only = array.candidates.count == 1 ? array.candidates.at[0] : NULL;
    return only && only->kind == OBJECT_MEMORY && only->memory->op == IR_SHARED ? only->memory : NULL;
}

static value can_load_matrices(evaluator *e, const intrinsic_call *c) {
    if (!local_memory_of(c->arguments[0])) return primitive(ir_i32(&e->b, 0));
    return primitive(ir_cast(&e->b, IR_CONVERT, IR_I32, ir_make(&e->b, IR_WHOLE_WARP, IR_BOOL, IR_NONE)));
}

static value load_matrices(evaluator *e, const intrinsic_call *c) {
    bool is_transposed = c->detail;
    ir_node model = {.op = IR_LOAD_MATRICES,
                     .type = ir_vector(IR_I32, is_transposed ? 2 : 4),
                     .imm = is_transposed,
                     .args = IR_LIST(local_memory_of(c->arguments[0]), c->arguments[1].node)};
    if (!ir_arg(&model, 0)) refuse_bytecode(e, "matrices are loaded from an array that is not a local one");
    return lane_of(e, ir_emit(&e->b, &model), ir_i32(&e->b, 0));
}

static value store_later(evaluator *e, const intrinsic_call *c) {
    access_element(e, ELEMENT_STORE, c->arguments[0], c->arguments[1].node, c->arguments[2]);
    ir_node *last = e->b.region->nodes.count ? vec_last(&e->b.region->nodes) : NULL;
    if (last && last->op == IR_STORE && ir_arg(last, 0) == local_memory_of(c->arguments[0])) last->flags |= IR_ASYNC;
    return (value){0};
}

// To wait for more than was asked is always safe.
static value order_copies(evaluator *e, const intrinsic_call *c) {
    enum { MOST_LEFT = 8 };
    const ir_node *left = c->count ? c->arguments[0].node : NULL;
    uint64_t count = left && left->op == IR_CONST && left->imm <= MOST_LEFT ? left->imm : 0;
    ir_emit(&e->b, &(ir_node){.op = (ir_op)c->detail, .imm = count});
    return (value){0};
}

const intrinsic tensor_core_intrinsics[] = {
    {"mma", multiply, 0, NULL},
    {"result", other_result, 0, NULL},
    {"canLoadMatrices", can_load_matrices, 0, NULL},
    {"loadFour", load_matrices, false, NULL},
    {"loadTwoTransposed", load_matrices, true, NULL},
    {"storeLater", store_later, 0, NULL},
    {"commitCopies", order_copies, IR_COMMIT_COPIES, NULL},
    {"awaitCopies", order_copies, IR_AWAIT_COPIES, NULL},
    {0},
};
