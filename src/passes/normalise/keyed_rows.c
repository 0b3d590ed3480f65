// Groups the rows of a nest by a key that picks their operand, as a mixture of experts picks its weights. The rows
// with one key share that operand, so they are a product, and can be tiled.
//
//     parallel (i, j) {                               parallel (i) { add i to rows[key[i]] }
//         for k { s += a[i][k] * w[key[i]][k][j] }    for v from the least key to the greatest {
//     }                                         =>        parallel (i in rows[v], j) { for k { s += a[i][k] *
//     w[v][k][j] } }
//                                                     }
//
// The rows of a key are listed in any order, which changes no result. The kernel must have no guards.
#include "analysis/hulls.h"
#include "analysis/sums.h"
#include "passes/checks/look.h"

enum {
    FEWEST_ROWS = 16, // for each key, on average
    MOST_LISTED = 1 << 25,
    LEAST_WORK_ON_A_CORE = 1 << 16, // for each key; a GPU's host waits for each count
    LEAST_WORK_ON_A_GRID = 1 << 23,
    FEWEST_KEYS = 4, // that the work must pay for, before the host looks at them
    MOST_TRIES = 3,
};

typedef struct {
    pass base;
    const ir_node *kernel, *key;
    ir_node *value; // of the key, in the kernel that is being built
} grouper;

static bool is_key(const grouper *g, const ir_node *load) {
    const ir_region *body = g->kernel->regions[0];
    return load->op == IR_LOAD && load->type == IR_I32 && ir_arg(load, 0)->op == IR_PARAM &&
           ir_list_has(body->params, ir_arg(load, 1)) &&
           !region_touches(g->base.c->function, body, ir_arg(load, 0), IR_OP_WRITES);
}

// Builds the kernel for the `count` rows that `lists` has from `first` on.
static ir_node *copy_for_key(grouper *g, ir_node *value, ir_node *lists, ir_node *first, ir_node *count) {
    ir_rewriter *r = &g->base.r;
    ir_builder *b = r->b;
    uint64_t row = ir_arg(g->key, 1)->imm;
    ir_nodes counts = ir_mapped_list(r, g->kernel->args);
    counts.at[row] = count;
    b->site = g->kernel->site;
    ir_node *copy = ir_open_like(b, g->kernel, counts);
    ir_nodes indices = joined(b->memory, b->region->params, IR_NONE);
    indices.at[row] = ir_load(b, IR_I32, lists, index_sum(b, first, indices.at[row]), NULL, 0);
    g->value = value;
    inline_with(r, g->kernel->regions[0], indices);
    g->value = NULL;
    ir_close(b, copy);
    return copy;
}

static bool makes_a_product(grouper *g) {
    ir_builder *b = g->base.r.b;
    ir_node *draft = ir_open_draft(b), *any = ir_mapped(&g->base.r, ir_arg(g->kernel, ir_arg(g->key, 1)->imm));
    ir_node *copy = copy_for_key(g, any, ir_make(b, IR_SCRATCH, IR_PTR, IR_LIST(to_i64(b, any))), any, any);
    ir_abandon(b, draft);
    kernel_sums sums = find_sums(b->function, copy);
    vec_each (one, &sums.all)
        if (one->is_movable && (one->rows | one->columns) >> ir_arg(g->key, 1)->imm & 1) return true;
    return false;
}

static bool find_key(grouper *g) {
    const ir_region *body = g->kernel->regions[0];
    if (g->kernel->op != IR_PARALLEL || g->kernel->imm || g->kernel->flags || !has_loop(body) ||
        (region_traits(body) & (IR_OP_EFFECT | IR_OP_COMBINES)))
        return false;
    ir_nodes all = ir_all_nodes(g->base.r.b->memory, body);
    int tries = 0;
    ir_each_node (load, all) {
        if (!is_key(g, load)) continue;
        if (tries++ == MOST_TRIES || find_sums(g->base.c->function, g->kernel).all.count) return false;
        g->key = load;
        if (makes_a_product(g)) return true;
    }
    return false;
}

// How many keys the launch has work and rows for, as an i64.
static ir_node *affordable_keys(grouper *g, ir_node *rows) {
    ir_builder *b = g->base.r.b;
    const ir_target *target = g->base.c->target;
    ir_nodes all = ir_all_nodes(b->memory, g->kernel->regions[0]), loads = {0};
    ir_each_node (node, all)
        if (node->op == IR_LOAD) vec_push(b->memory, &loads, node);
    interval_finder finder = finder_for(&g->base.r, g->kernel->regions[0]);
    ir_node *by_work =
        ir_with_int(b, IR_DIV, runs_of_busiest(&finder, loads),
                    target->runs_grids ? LEAST_WORK_ON_A_GRID : (int64_t)target->compute_units * LEAST_WORK_ON_A_CORE);
    ir_node *by_room = ir_binary(b, IR_DIV, ir_i64(b, MOST_LISTED), rows);
    if (g->base.c->options->schedule) return by_room;
    return ir_binary(b, IR_MIN, ir_binary(b, IR_MIN, by_work, by_room), ir_with_int(b, IR_DIV, rows, FEWEST_ROWS));
}

static void copy_by_keys(grouper *g, ir_node *rows, ir_node *least, ir_node *keys) {
    ir_builder *b = g->base.r.b;
    ir_node *bytes = ir_with_int(b, IR_MUL, to_i64(b, keys), sizeof(int32_t));
    ir_node *counts = ir_make(b, IR_SCRATCH, IR_PTR, IR_LIST(bytes));
    ir_node *lists = ir_make(b, IR_SCRATCH, IR_PTR, IR_LIST(ir_binary(b, IR_MUL, bytes, to_i64(b, rows))));
    ir_node *each = ir_open(b, IR_PARALLEL, IR_LIST(keys));
    ir_store(b, counts, ir_region_param(each, 0), ir_i32(b, 0), NULL, 0);
    ir_close(b, each);

    each = ir_open(b, IR_PARALLEL, IR_LIST(rows));
    ir_node *row = ir_region_param(each, 0);
    ir_node *list = ir_binary(b, IR_SUB, ir_load(b, IR_I32, ir_arg(g->key, 0), row, NULL, 0), least);
    ir_node *place = ir_emit(
        b, &(ir_node){.op = IR_ATOMIC, .type = IR_I32, .imm = IR_ADD, .args = IR_LIST(counts, list, ir_i32(b, 1))});
    ir_store(b, lists, index_sum(b, index_product(b, list, rows), place), row, NULL, 0);
    ir_close(b, each);

    each = ir_open(b, IR_FOR, IR_LIST(ir_i32(b, 0), keys));
    list = ir_region_param(each, 0);
    copy_for_key(g, index_sum(b, list, least), lists, index_product(b, list, rows),
                 ir_load(b, IR_I32, counts, list, NULL, 0));
    ir_close(b, each);
}

static void copy_grouped(grouper *g, ir_node *kernel) {
    ir_rewriter *r = &g->base.r;
    ir_builder *b = r->b;
    ir_node *rows = ir_mapped(r, loop_below(ir_arg(g->key, 1))), *most = affordable_keys(g, to_i64(b, rows));
    ir_node *looks = both(b, ir_binary(b, IR_LE, rows, length_in(b, ir_arg(g->key, 0), IR_I32)),
                          ir_binary(b, IR_LE, ir_i64(b, FEWEST_KEYS), most));
    interval ends = ends_of_elements(b, g->key, ir_i32(b, 0), rows, looks);
    ir_node *spread = ir_binary(b, IR_SUB, ends.high, ends.low);
    ir_node *choice = ir_open(b, IR_IF, IR_LIST(both(b, looks, ir_binary(b, IR_LT, spread, most))));
    copy_by_keys(g, rows, to_i32(b, ends.low), ir_with_int(b, IR_ADD, to_i32(b, spread), 1));
    close_or_copy(r, choice, kernel);
    ir_add_remark(b->function, g->key->site, false,
                  "when large enough, takes the rows with equal values in %s together",
                  ir_arg(g->key, 0)->text ? ir_arg(g->key, 0)->text : "an array");
}

static bool rewrite(ir_rewriter *r, ir_node *node) {
    grouper *g = (grouper *)r;
    if (g->value) {
        bool reads_key = node->op == IR_LOAD && is_same_element(node, g->key);
        if (reads_key) ir_map(r, node, g->value);
        return reads_key;
    }
    if (!is_kernel(node)) return false;
    g->kernel = node;
    if (find_key(g))
        copy_grouped(g, node);
    else
        ir_copy_verbatim(r, node);
    return true;
}

void group_rows(const compilation *c) {
    grouper g = {.base = {.r.hook = rewrite, .c = c}};
    if (c->options->optimises && region_contains(c->function->body, IR_FOR)) ir_rewrite(c->function, &g.base.r);
}
