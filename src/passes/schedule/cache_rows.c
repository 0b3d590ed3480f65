// Copies an iteration's own short row to private memory, if it reads that row again on every trip of a loop, as when a
// point is compared with each centre or a query with each key. In the array, neighbouring iterations' rows lie far
// apart. Their private copies lie side by side, or in registers.
//
//     parallel (i) {                                       parallel (i) {
//         for c { for x < 4 { ... p[i * 4 + x] } }   =>        for x < 4 { row[x] = p[i * 4 + x] }
//     }                                                        for c { for x < 4 { ... row[x] } }
//                                                          }
//
// The row's length must be a constant, its array read-only, and the kernel free of guards.
#include "passes/schedule/scheduler.h"

enum { MOST_KEPT_BYTES = 1024 };

typedef struct {
    pass base;
    const ir_region *kernel;
    variations along; // neighbouring iterations
    int64_t room;
    ir_table copy_of; // a load -> private memory
} keeper;

static bool is_read_again(const keeper *self, const ir_node *load, const ir_node *outer) {
    if (load->op != IR_LOAD || !(load->flags & IR_READ_ONLY) || ir_mask(load)) return false;
    const ir_node *index = ir_arg(load, 1);
    return !ir_is_inside(ir_arg(load, 0), self->kernel) && !is_uniform(&self->along, index) &&
           !has_unit_stride(&self->along, index) &&
           is_computable(index, outer->regions[0], IR_LIST(load->region->params.at[0]));
}

static ir_node *place_in_row(ir_builder *b, const ir_node *inner, ir_node *trip) {
    return ir_with_int(b, IR_SUB, trip, (int64_t)ir_arg(inner, 0)->imm);
}

static void copy_row(keeper *self, const ir_node *load, const ir_node *outer, uint32_t bytes) {
    ir_rewriter *r = &self->base.r;
    ir_builder *b = r->b;
    const ir_node *inner = load->region->owner;
    ir_node *row = ir_allocate(b, IR_PRIVATE, bytes);
    // If the outer loop makes no trip, the row may not exist.
    ir_node *runs =
        ir_open(b, IR_IF, IR_LIST(ir_binary(b, IR_LT, ir_mapped(r, ir_arg(outer, 0)), ir_mapped(r, ir_arg(outer, 1)))));
    ir_node *each = ir_open(b, IR_FOR, ir_mapped_list(r, (ir_nodes){.at = inner->args.at, .count = 2}));
    ir_node *trip = ir_region_param(each, 0);
    ir_node *index =
        recompute(r, ir_arg(load, 1), outer->regions[0], IR_LIST(ir_region_param(inner, 0)), IR_LIST(trip));
    ir_node *value = ir_load(b, load->type, ir_mapped(r, ir_arg(load, 0)), index, NULL, load->flags);
    ir_store(b, row, place_in_row(b, inner, trip), value, NULL, 0);
    ir_close(b, each);
    ir_close(b, runs);
    ir_table_set(b->memory, &self->copy_of, load, row);
    self->room -= bytes;
    ir_add_remark(b->function, load->site, false,
                  "reads the same short row again and again, so it keeps a copy at hand");
}

static void keep_rows_of(keeper *self, const ir_node *outer) {
    ir_each_node (inner, outer->regions[0]->nodes) {
        if (constant_trips(inner) < 1) continue;
        ir_each_node (load, inner->regions[0]->nodes) {
            if (!is_read_again(self, load, outer)) continue;
            int64_t bytes = constant_trips(inner) * ir_scalar_bytes(load->type);
            if (bytes <= self->room) copy_row(self, load, outer, (uint32_t)bytes);
        }
    }
}

static bool rewrite(ir_rewriter *r, ir_node *node) {
    keeper *self = (keeper *)r;
    ir_node *row = ir_table_get(&self->copy_of, node);
    if (row) {
        const ir_node *inner = node->region->owner;
        ir_node *place = place_in_row(r->b, inner, ir_mapped(r, ir_region_param(inner, 0)));
        ir_map(r, node, ir_load(r->b, node->type, row, place, NULL, 0));
        return true;
    }
    if (self->kernel) {
        if (self->room && node->op == IR_FOR && node->region == self->kernel) keep_rows_of(self, node);
        return false;
    }
    if (!is_kernel(node)) return false;
    self->kernel = node->regions[0];
    bool suits = node->op == IR_PARALLEL && !(node->flags & IR_SCALAR_ONLY) && !ir_contains(node, IR_GUARD) &&
                 has_loop(self->kernel);
    self->room = suits ? MOST_KEPT_BYTES : 0;
    if (suits)
        self->along = variations_along(r->b->memory, self->kernel,
                                       ir_region_param(node, contiguous_dimension(self->base.c, node)));
    ir_copy_node(r, node);
    self->kernel = NULL;
    return true;
}

void keep_rows(const compilation *c) {
    keeper state = {.base = {.r.hook = rewrite, .c = c}};
    if (c->options->optimises) ir_rewrite(c->function, &state.base.r);
}
