// Adds a barrier that many KernelContext kernels lack. After a reduction, every work-item reads the total from a local
// array, and the kernel then fills that array again. A GPU's lockstep hides this race within a warp, and nothing hides
// it elsewhere.
//
//     barrier; total = local[0]; local[item] = x    =>    barrier; total = local[0]; barrier; local[item] = x
//
// This is done only for an element that all work-items read, and only where all of them are sure to reach the barrier.
#include "analysis/variation.h"
#include "passes/pass.h"

typedef struct {
    pass base;
    variations across;
    ir_table needs_barrier; // a load -> itself
} guardian;

static void add_written(arena *memory, const ir_node *node, ir_nodes *arrays) {
    bool writes_shared = is_access(node) && node->op != IR_LOAD && ir_arg(node, 0)->op == IR_SHARED;
    if (writes_shared && !ir_list_has(*arrays, ir_arg(node, 0))) vec_push(memory, arrays, ir_arg(node, 0));
    for (int i = 0; i < 2 && node->regions[i]; i++)
        ir_each_node (inner, node->regions[i]->nodes) add_written(memory, inner, arrays);
}

// Whether the work-items that met at the latest barrier all come this far. Otherwise a new one could wait for ever.
static bool all_arrive(const ir_region *region, uint32_t position) {
    while (position--) {
        const ir_node *earlier = region->nodes.at[position];
        if (ir_contains(earlier, IR_BREAK) || ir_contains(earlier, IR_CONTINUE)) return false;
        if (ir_contains(earlier, IR_BARRIER)) return true;
    }
    return false;
}

static ir_nodes search_region(guardian *g, const ir_region *region, ir_nodes written);

static ir_nodes search_control(guardian *g, const ir_node *control, ir_nodes written) {
    arena *memory = g->across.memory;
    ir_nodes on_entry = {0};
    for (int i = 0; i < 2 && control->regions[i]; i++) {
        ir_nodes at_end = joined(memory, written, IR_NONE);
        ir_each_node (node, control->regions[i]->nodes) {
            if (!is_loop(control) || ir_contains(node, IR_BARRIER)) break;
            add_written(memory, node, &at_end);
        }
        ir_nodes at_start = search_region(g, control->regions[i], at_end);
        ir_each_node (array, at_start)
            if (!ir_list_has(on_entry, array)) vec_push(memory, &on_entry, array);
    }
    return on_entry;
}

// Goes backwards. `written` holds the local arrays that may be written before the next barrier.
static ir_nodes search_region(guardian *g, const ir_region *region, ir_nodes written) {
    for (uint32_t i = region->nodes.count; i--;) {
        ir_node *node = region->nodes.at[i];
        if (ir_contains(node, IR_BARRIER)) {
            written = search_control(g, node, written);
        } else if (node->op == IR_LOAD && ir_list_has(written, ir_arg(node, 0)) &&
                   is_uniform(&g->across, ir_arg(node, 1)) && all_arrive(region, i)) {
            ir_table_set(g->across.memory, &g->needs_barrier, node, node);
            written = IR_NONE;
        } else {
            add_written(g->across.memory, node, &written);
        }
    }
    return written;
}

static bool protect(ir_rewriter *r, ir_node *node) {
    guardian *g = (guardian *)r;
    if (node->op == IR_GROUPS) {
        const ir_region *body = node->regions[0];
        g->across = variations_between_barriers(r->b->memory, body, ir_list_from(body->params, 3));
        search_region(g, body, IR_NONE);
    }
    if (!ir_table_get(&g->needs_barrier, node)) return false;
    ir_copy_node(r, node);
    ir_make(r->b, IR_BARRIER, IR_VOID, IR_NONE);
    ir_add_remark(g->base.c->function, node->site, false,
                  "gets a barrier, since all work-items read an element of a local array that is written next");
    return true;
}

void protect_broadcasts(const compilation *c) {
    guardian g = {.base = {.r.hook = protect, .c = c}};
    if (region_contains(c->function->body, IR_BARRIER)) ir_rewrite(c->function, &g.base.r);
}
