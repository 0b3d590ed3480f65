// Runs several rows of a sweep in one iteration, so that what they read in common passes in registers.
//
//     b[i][j] = a[i - 1][j] + a[i][j] + a[i + 1][j]    =>    x = a[i][j]; y = a[i + 1][j]
//                                                            b[i][j] = a[i - 1][j] + x + y
//                                                            b[i + 1][j] = x + y + a[i + 2][j]
#include "passes/stencils/tiling.h"

enum { COSTLIEST_ROW = 150 };

typedef struct {
    const grid_access *access;
    uint32_t row;
    ir_node *value;
} loaded;

// Every iteration makes this load, and none changes its element.
static bool is_shareable(const stencil *s, const sweep *w, const grid_access *a) {
    return a && a->node->region == w->nest->regions[0] && has_exact_distance(s, a) &&
           !sweep_touches(w, a->grid, IR_STORE);
}

static bool are_in_one_column(const stencil *s, const grid_access *x, const grid_access *y) {
    for (uint32_t axis = 1; axis < s->axes; axis++)
        if (x->distance[axis].low != y->distance[axis].low) return false;
    return x->grid == y->grid;
}

static bool is_read_by_next_rows(const stencil *s, const sweep *w, const grid_access *a) {
    vec_each (other, &w->accesses)
        if (is_shareable(s, w, other) && are_in_one_column(s, a, other) && other->distance[0].low < a->distance[0].low)
            return true;
    return false;
}

bool has_light_rows(const sweep *w) {
    return region_cost(w->nest->regions[0]) <= COSTLIEST_ROW;
}

// One load saved does not repay the longer code.
bool rows_share_loads(const stencil *s, const sweep *w) {
    if (s->axes < 2 || !w->index[0] || !has_light_rows(w)) return false;
    uint32_t saved = 0;
    vec_each (a, &w->accesses) saved += is_shareable(s, w, a) && is_read_by_next_rows(s, w, a);
    return saved > 1;
}

void copy_rows(ir_rewriter *r, const stencil *s, const sweep *w, ir_node *const position[MOST_AXES], uint32_t rows) {
    VEC(loaded) known = {0};
    for (uint32_t row = 0; row < rows; row++) {
        ir_node *own[MOST_AXES] = {position[0], position[1], position[2], position[3]};
        if (row) own[0] = ir_with_int(r->b, IR_ADD, position[0], row);
        enter_position(s, w, r, own);
        ir_each_node (node, w->body) {
            const grid_access *a = node->op == IR_LOAD ? access_at(w, node) : NULL;
            bool shares = is_shareable(s, w, a);
            ir_node *value = NULL;
            vec_each (old, &known)
                if (shares && are_in_one_column(s, a, old->access) &&
                    old->row + old->access->distance[0].low == row + a->distance[0].low)
                    value = old->value;
            if (value)
                ir_map(r, node, value);
            else
                ir_copy_verbatim(r, node);
            if (shares && !value) vec_push(r->b->memory, &known, (loaded){a, row, ir_mapped(r, node)});
        }
    }
}
