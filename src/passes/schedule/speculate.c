// Lets the loop of a band (see bands.c) run outside the band too, since a tile's iterations must all take the same
// steps. Only the code after the loop stays under the condition. A nest that still could not be tiled is left as it
// was.
//
//     parallel.around_band (i, j) {                        parallel.around_band (i, j) {
//         if (j < i) {                                         s = j < i ? c[i][j] : any
//             s = c[i][j]                            =>        for k { s += a[i][k] * a[j][k] }
//             for k { s += a[i][k] * a[j][k] }                 if (j < i) c[i][j] = s
//             c[i][j] = s                                  }
//     }   }
//
// A load that is the same for a whole row or column is safe outside the band, since some iteration of the band makes it
// too. The loop may have only such loads; other loads before it are masked.
#include "analysis/variation.h"
#include "ir/idioms.h"
#include "passes/schedule/tiles.h"

typedef struct {
    const ir_node *parallel, *branch, *loop;
    variations along[2]; // the two indices that the band relates
} overrun;

static bool is_safe_anywhere(const overrun *self, const ir_node *load) {
    return !ir_mask(load) && (is_uniform(&self->along[0], load) || is_uniform(&self->along[1], load));
}

static bool find_loop(const compilation *c, overrun *self) {
    const ir_region *body = self->parallel->regions[0];
    self->branch = body->nodes.at[body->nodes.count - 2];
    if (self->branch->op != IR_IF) return false;
    uint32_t related = 0;
    ir_each_node (index, body->params) {
        variations along = variations_along(c->function->memory, body, index);
        if (related < 2 && diverges(&along, self->branch)) self->along[related++] = along;
    }
    ir_each_node (node, self->branch->regions[0]->nodes) {
        self->loop = node;
        if (!ir_has_trait(node, IR_OP_PURE) && node->op != IR_LOAD) break;
    }
    if (related < 2 || self->loop->op != IR_FOR) return false;
    ir_each_node (node, self->loop->regions[0]->nodes)
        if (node->op == IR_LOAD ? !is_safe_anywhere(self, node) : !ir_has_trait(node, IR_OP_PURE | IR_OP_ENDS))
            return false;
    return true;
}

static ir_node *copy_overrunning(ir_rewriter *r, const overrun *self) {
    ir_builder *b = r->b;
    const ir_region *body = self->parallel->regions[0];
    ir_node *copy = ir_open(b, IR_PARALLEL, ir_mapped_list(r, self->parallel->args)), *wanted = NULL;
    copy->flags = IR_AROUND_BAND;
    ir_map_list(r, body->params, copy->regions[0]->params);
    for (uint32_t i = 0; body->nodes.at[i] != self->branch; i++) ir_copy_node(r, body->nodes.at[i]);
    ir_node *is_wanted = ir_mapped(r, ir_arg(self->branch, 0));
    ir_each_node (node, self->branch->regions[0]->nodes) {
        if (!wanted && node->op == IR_LOAD && !is_safe_anywhere(self, node)) {
            ir_nodes args = ir_mapped_list(r, node->args);
            ir_node *mask = both(b, is_wanted, ir_mask(node) ? vec_last(&args) : NULL);
            ir_map(r, node, ir_load(b, node->type, args.at[0], args.at[1], mask, node->flags));
        } else if (node->op != IR_YIELD) {
            ir_copy_node(r, node);
        }
        if (node == self->loop) wanted = ir_open(b, IR_IF, IR_LIST(is_wanted));
    }
    ir_close(b, wanted);
    ir_close(b, copy);
    return copy;
}

static bool rewrite(ir_rewriter *r, ir_node *node) {
    overrun state = {.parallel = node};
    const compilation *c = pass_compilation(r);
    if (node->op != IR_PARALLEL || !(node->flags & IR_AROUND_BAND) || !find_loop(c, &state)) return false;
    tile_nest unused;
    if (find_tile_nest(c, copy_overrunning(r, &state), &unused)) return true;
    r->b->region->nodes.count--; // untiled, it would only do more work
    return false;
}

void overrun_bands(const compilation *c) {
    pass_rewrite(c, rewrite);
}
