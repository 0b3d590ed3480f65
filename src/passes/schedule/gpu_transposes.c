// On a GPU, stages a nest that reads along one index and writes along another. A group loads a square block into shared
// memory with its threads along the first index, and then runs the body with them along the second. So both the reads
// and the writes are contiguous.
//
//     parallel (i, j) { b[i][j] = a[j][i] }    =>    threads along i: near[j][i] = a[j][i]
//                                                    barrier
//                                                    threads along j: b[i][j] = near[j][i]
#include "passes/schedule/gpu.h"

enum { GROUP_SIZE = 256, LONGEST_SIDE = 64, MOST_STAGED = 4, COSTLIEST_BODY = 100, MOST_SHARED_BYTES = 34 << 10 };

typedef struct {
    nest_axes axes; // with y the index that the staged loads run along
    ir_nodes loads;
    uint32_t side;
} transposition;

static ir_nodes crossing_loads(arena *memory, const nest_axes *axes) {
    const ir_region *body = axes->body;
    variations along_y = variations_along(memory, body, body->params.at[axes->dimension_of[1]]);
    ir_nodes loads = {0};
    ir_each_node (load, body->nodes) {
        if (load->op != IR_LOAD || !(load->flags & IR_READ_ONLY) || ir_mask(load) || loads.count == MOST_STAGED)
            continue;
        if (is_scattered(axes, load) && has_unit_stride(&along_y, ir_arg(load, 1)) &&
            is_computable(ir_arg(load, 1), body, body->params))
            vec_push(memory, &loads, load);
    }
    return loads;
}

static void swap_y_and_z(nest_axes *axes) {
    uint32_t y = axes->dimension_of[1];
    axes->dimension_of[1] = axes->dimension_of[2];
    axes->dimension_of[2] = y;
}

// The extra column keeps a column's elements in different banks.
static uint64_t block_bytes(const transposition *t, const ir_node *load) {
    return (uint64_t)t->side * (t->side + 1) * ir_scalar_bytes(load->type);
}

static bool choose_side(const ir_target *target, transposition *t) {
    for (t->side = LONGEST_SIDE; t->side >= WARP; t->side /= 2) {
        uint64_t bytes = 0;
        ir_each_node (load, t->loads) bytes += block_bytes(t, load);
        if (bytes <= MOST_SHARED_BYTES && bytes < target->shared_bytes) return true;
    }
    return false;
}

// Opens a jam over the block: `*across` follows neighbouring threads, and `*down` is the other direction.
static ir_node *open_sweep(ir_builder *b, const transposition *t, ir_node *thread, ir_node **across, ir_node **down) {
    ir_node *jam = open_jam(b, t->side * t->side / GROUP_SIZE);
    *across = low_part(b, thread, t->side);
    *down = scaled_sum(b, ir_region_param(jam, 0), GROUP_SIZE / t->side, high_part(b, thread, t->side));
    return jam;
}

static void launch_blocks(scheduler *s, const transposition *t) {
    ir_rewriter *r = &s->base.r;
    ir_builder *b = r->b;
    const ir_region *body = t->axes.body;
    ir_node *width = t->axes.counts.at[0], *height = t->axes.counts.at[1], *x, *y;
    grid g = open_grid(
        s, IR_LIST(blocks_covering(b, width, t->side), blocks_covering(b, height, t->side), t->axes.counts.at[2]),
        (uint32_t[]){GROUP_SIZE, 1, 1});
    ir_node *left = ir_with_int(b, IR_MUL, g.group_ids.at[0], t->side);
    ir_node *top = ir_with_int(b, IR_MUL, g.group_ids.at[1], t->side);
    ir_nodes blocks = {0};
    ir_each_node (load, t->loads) vec_push(b->memory, &blocks, ir_allocate(b, IR_SHARED, block_bytes(t, load)));

    ir_node *jam = open_sweep(b, t, g.local_ids.at[0], &y, &x);
    ir_nodes indices = indices_from_axes(
        b, &t->axes, IR_LIST(clamped_run(b, left, x, width, 1), clamped_run(b, top, y, height, 1), g.group_ids.at[2]));
    for (uint32_t i = 0; i < t->loads.count; i++) {
        const ir_node *load = t->loads.at[i];
        ir_node *index = recompute(r, ir_arg(load, 1), body, body->params, indices);
        ir_node *value = ir_load(b, load->type, ir_mapped(r, ir_arg(load, 0)), index, NULL, load->flags);
        ir_store(b, blocks.at[i], scaled_sum(b, x, t->side + 1, y), value, NULL, 0);
    }
    ir_close(b, jam);
    add_barrier(b);

    open_sweep(b, t, g.local_ids.at[0], &x, &y)->flags = IR_AGREEING;
    ir_node *column = index_sum(b, left, x), *row = index_sum(b, top, y);
    ir_open(b, IR_IF, IR_LIST(both(b, ir_binary(b, IR_LT, column, width), ir_binary(b, IR_LT, row, height))));
    ir_map_list(r, body->params, indices_from_axes(b, &t->axes, IR_LIST(column, row, g.group_ids.at[2])));
    for (uint32_t i = 0; i < t->loads.count; i++)
        ir_map(r, t->loads.at[i],
               ir_load(b, t->loads.at[i]->type, blocks.at[i], scaled_sum(b, x, t->side + 1, y), NULL, 0));
    ir_each_node (node, body->nodes)
        if (node->op != IR_YIELD && !ir_list_has(t->loads, node)) ir_rewrite_node(r, node);
    close_grid(s, &g);
}

static const void *analyse(const nest *of) {
    arena *memory = of->c.function->memory;
    if (!may_optimise(of) || of->rank == 1 || has_loop(of->body) || region_cost(of->body) > COSTLIEST_BODY ||
        !is_free_of_effects(of) || !allows_group(of->c.target, GROUP_SIZE))
        return NULL;
    transposition t = {.axes = axes_of(of)};
    t.loads = crossing_loads(memory, &t.axes);
    if (!t.loads.count && of->rank == 3) {
        swap_y_and_z(&t.axes);
        t.loads = crossing_loads(memory, &t.axes);
    }
    return t.loads.count && choose_side(of->c.target, &t) ? arena_copy(memory, &t, sizeof t) : NULL;
}

static void propose_blocks(const void *found, const nest_sizes *sizes, ranking *all) {
    const transposition *t = found;
    schedule steps = {0};
    add_step_along(&steps, BIND_THREADS, t->axes.dimension_of[0], t->side);
    add_step_along(&steps, BIND_THREADS, t->axes.dimension_of[1], GROUP_SIZE / t->side);
    add_step_along(&steps, JAM, t->axes.dimension_of[1], t->side * t->side / GROUP_SIZE);
    add_step_along(&steps, TRANSPOSE, t->axes.dimension_of[1], t->side);
    propose(all, sizes, &steps, axis_count(sizes, &t->axes, 0) >= WARP && axis_count(sizes, &t->axes, 1) >= WARP);
}

static void lower(scheduler *s, const void *found, const schedule *steps) {
    transposition t = *(const transposition *)found;
    t.side = step_size(steps, TRANSPOSE, ANY_INDEX);
    count_axes(s, &t.axes);
    launch_blocks(s, &t);
    ir_add_remark(s->base.c->function, t.loads.at[0]->site, false,
                  "reads this array in blocks of %u x %u through shared memory, as the loop walks it by columns",
                  t.side, t.side);
}

const generator transposes_on_grid = {TRANSPOSE, analyse, propose_blocks, lower};
