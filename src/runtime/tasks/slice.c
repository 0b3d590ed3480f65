// A task is element-wise if it is a row of parallel loops, in which iteration i touches only element i of each array.
#include "runtime/tasks/slice.h"

#include "ir/clone.h"
#include "ir/idioms.h"
#include "ir/queries.h"
#include "runtime/host.h"

static bool is_own_element(const translation *whole, const ir_node *access, const ir_node *loop) {
    if (!loop || (access->op != IR_LOAD && access->op != IR_STORE)) return false;
    const binding *array = &whole->bindings[ir_arg(access, 0)->imm];
    ir_type type = access->op == IR_LOAD ? access->type : ir_arg(access, 2)->type;
    return (array->kind == BINDING_HEAP_ARRAY || array->kind == BINDING_STORAGE) &&
           ir_arg(access, 1) == ir_region_param(loop, 0) && ir_scalar_bytes(type) == bytes_of_element(array->element);
}

static bool is_element_wise(arena *memory, const translation *whole) {
    const ir_node *loop = NULL;
    ir_nodes all = ir_all_nodes(memory, whole->function->body);
    ir_each_node (node, all) {
        if (node->op == IR_GROUPS || node->op == IR_PRINT || node->op == IR_SCRATCH) return false;
        if (node->op == IR_PARALLEL) {
            if (node->regions[0]->params.count != 1 || node->region != whole->function->body) return false;
            loop = node;
        }
        ir_each_node (argument, node->args)
            if (argument->op == IR_PARAM && argument->type == IR_PTR && !is_own_element(whole, node, loop))
                return false;
    }
    return loop != NULL;
}

typedef struct {
    ir_rewriter r;
    ir_node *first, *below;
    ir_node *index_in_piece;
} slicer;

// A loop's bound, counted from the piece's start. The first piece keeps negative ones, and so throws as Java does.
static ir_node *in_piece(const slicer *self, ir_node *bound) {
    ir_builder *b = self->r.b;
    ir_node *later = ir_binary(b, IR_SUB, ir_binary(b, IR_MAX, bound, self->first), self->first);
    return ir_select(b, ir_with_int(b, IR_EQ, self->first, 0), bound, later);
}

static bool slice_node(ir_rewriter *r, ir_node *node) {
    slicer *self = (slicer *)r;
    ir_builder *b = r->b;
    if (node->op == IR_PARALLEL) {
        ir_node *end = ir_binary(b, IR_MIN, ir_mapped(r, ir_arg(node, 0)), self->below);
        ir_node *from = loop_from(ir_region_param(node, 0));
        ir_node *start = from ? in_piece(self, ir_mapped(r, from)) : ir_i32(b, 0);
        ir_node *loop = open_nest(b, IR_LIST(start), IR_LIST(in_piece(self, end)), node->flags);
        loop->text = node->text;
        self->index_in_piece = ir_region_param(loop, 0);
        ir_map(r, ir_region_param(node, 0), ir_binary(b, IR_ADD, self->index_in_piece, self->first));
        ir_inline_region(r, node->regions[0]);
        ir_close(b, loop);
        return true;
    }
    if ((node->op != IR_LOAD && node->op != IR_STORE) || ir_arg(node, 0)->op != IR_PARAM) return false;
    ir_node model = *node;
    model.args = ir_mapped_list(r, node->args);
    model.args.at[1] = self->index_in_piece;
    ir_map(r, node, ir_emit(b, &model));
    return true;
}

ir_function *slice_task(arena *memory, const translation *whole) {
    if (!is_element_wise(memory, whole)) return NULL;
    ir_function *piece = ir_clone(memory, whole->function);
    slicer self = {.r.hook = slice_node, .first = ir_add_param(piece, IR_I32, "first")};
    self.below = ir_add_param(piece, IR_I32, "below");
    ir_rewrite(piece, &self.r);
    return piece;
}
