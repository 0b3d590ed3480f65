// Marks the loads of memory that their kernel never writes. Later passes and the back ends may cache, reorder and hoist
// those freely; tiling, for one, stages no other loads.
//
//     parallel (i) { b[i] = load a[i] + load b[i] }    =>    parallel (i) { b[i] = load.read_only a[i] + load b[i] }
#include "passes/pass.h"

typedef struct {
    pass base;
    const ir_node *kernel;
    ir_nodes written; // pointers
} marker;

static bool is_read_only(const marker *m, const ir_node *pointer) {
    if (ir_is_inside(pointer, m->kernel->regions[0])) return false;
    ir_each_node (written, m->written)
        if (may_alias(m->base.c->function, pointer, written)) return false;
    return true;
}

static bool mark(ir_rewriter *r, ir_node *node) {
    marker *m = (marker *)r;
    if (!m->kernel && is_kernel(node)) {
        m->kernel = node;
        m->written = IR_NONE;
        ir_nodes all = ir_all_nodes(r->b->memory, node->regions[0]);
        ir_each_node (inner, all) {
            if (is_access(inner) && inner->op != IR_LOAD && !ir_list_has(m->written, ir_arg(inner, 0)))
                vec_push(r->b->memory, &m->written, ir_arg(inner, 0));
        }
        ir_copy_node(r, node);
        m->kernel = NULL;
        return true;
    }
    if (!m->kernel || node->op != IR_LOAD || !is_read_only(m, ir_arg(node, 0))) return false;
    ir_node model = *node;
    model.flags |= IR_READ_ONLY;
    model.args = ir_mapped_list(r, node->args);
    ir_map(r, node, ir_emit(r->b, &model));
    return true;
}

void mark_read_only(const compilation *c) {
    marker m = {.base = {.r.hook = mark, .c = c}};
    ir_rewrite(c->function, &m.base.r);
}
