// Finds the nests that can be tiled (see tiles.h), and copies their parts for cpu_tiles.c and gpu_tiles.c.
#include "passes/schedule/tiles.h"

#include "analysis/cost.h"
#include "analysis/variation.h"
#include "ir/idioms.h"
#include "ir/queries.h"

enum { MOST_CARRIED_BYTES = 32, MOST_SHARED_LOADS = 8, COSTLIEST_STEP = 120, COSTLIEST_REST = 400 };

static bool is_tileable_loop(const ir_node *loop, const ir_region *body) {
    if (loop->op != IR_FOR || !loop->results.count || ir_arg(loop, 0)->type != IR_I32) return false;
    if (ir_is_inside(ir_arg(loop, 0), body) || ir_is_inside(ir_arg(loop, 1), body)) return false;
    ir_each_node (result, loop->results)
        if (result->type < IR_I32 || result->type > IR_F64) return false;
    const ir_region *step = loop->regions[0];
    return !(region_traits(step) & IR_OP_WRITES) && !region_contains(step, IR_LOOP) &&
           region_cost(step) <= COSTLIEST_STEP && region_cost(body) - region_cost(step) <= COSTLIEST_REST;
}

static const ir_node *first_tileable_loop(const ir_region *body) {
    if ((region_traits(body) & (IR_OP_EFFECT | IR_OP_COMBINES | IR_OP_ALLOCATES)) || region_contains(body, IR_PARALLEL))
        return NULL;
    ir_each_node (node, body->nodes) {
        if (is_tileable_loop(node, body)) return node;
        if ((ir_traits_within(node) & IR_OP_WRITES) || ir_contains(node, IR_FOR) || ir_contains(node, IR_LOOP))
            return NULL;
    }
    return NULL;
}

static ir_nodes index_inputs(arena *memory, const tile_nest *nest) {
    return joined(memory, nest->parallel->regions[0]->params, IR_LIST(ir_region_param(nest->loop, 0)));
}

// The loads that change along one index and not along another.
static ir_nodes shared_loads(arena *memory, const tile_nest *nest, const variations *changing,
                             const variations *fixed) {
    const ir_region *body = nest->parallel->regions[0];
    ir_nodes loads = {0};
    ir_each_node (load, nest->loop->regions[0]->nodes) {
        if (load->op != IR_LOAD || !(load->flags & IR_READ_ONLY) || ir_mask(load) || is_uniform(changing, load) ||
            !is_uniform(fixed, load))
            continue;
        if (loads.count < MOST_SHARED_LOADS && is_computable(ir_arg(load, 1), body, index_inputs(memory, nest)))
            vec_push(memory, &loads, load);
    }
    return loads;
}

static uint32_t contiguous_stores(ir_nodes all, const variations *along) {
    uint32_t count = 0;
    ir_each_node (node, all) count += node->op == IR_STORE && has_unit_stride(along, ir_arg(node, 1));
    return count;
}

static void measure(tile_nest *nest) {
    ir_each_node (result, nest->loop->results) {
        uint32_t bytes = ir_scalar_bytes(result->type);
        nest->carried_bytes += bytes;
        if (bytes > nest->widest_bytes) nest->widest_bytes = bytes;
    }
}

bool find_tile_nest(const compilation *c, const ir_node *parallel, tile_nest *nest) {
    arena *memory = c->function->memory;
    const ir_region *body = parallel->regions[0];
    uint32_t dimensions = parallel->args.count, best = 0;
    tile_nest trial = {.parallel = parallel,
                       .loop = c->options->optimises && dimensions > 1 ? first_tileable_loop(body) : NULL};
    if (!trial.loop) return false;
    measure(&trial);
    variations along[3];
    for (uint32_t d = 0; d < dimensions; d++) along[d] = variations_along(memory, body, body->params.at[d]);
    ir_nodes all = ir_all_nodes(memory, body);
    for (trial.column = 0; trial.column < dimensions; trial.column++) {
        for (trial.row = 0; trial.row < dimensions; trial.row++) {
            trial.row_loads = shared_loads(memory, &trial, &along[trial.row], &along[trial.column]);
            trial.column_loads = shared_loads(memory, &trial, &along[trial.column], &along[trial.row]);
            uint32_t merit = 1 + contiguous_stores(all, &along[trial.column]);
            if (!trial.row_loads.count || !trial.column_loads.count || merit < best) continue;
            best = merit;
            *nest = trial;
        }
    }
    return best && trial.carried_bytes <= MOST_CARRIED_BYTES;
}

ir_node *tile_load_index(ir_rewriter *r, const tile_nest *nest, const ir_node *load, ir_nodes indices, ir_node *k) {
    return recompute(r, ir_arg(load, 1), nest->parallel->regions[0], index_inputs(r->b->memory, nest),
                     joined(r->b->memory, indices, IR_LIST(k)));
}

// Each side of a band is a straight line, so a tile that crosses it has a corner on its inside.
static ir_node *touches_band(ir_rewriter *r, const tile_nest *nest, ir_node *test, ir_nodes first, ir_nodes last) {
    ir_builder *b = r->b;
    const ir_region *body = nest->parallel->regions[0];
    if (test->op == IR_AND) {
        ir_node *one_side = touches_band(r, nest, ir_arg(test, 0), first, last);
        return both(b, one_side, touches_band(r, nest, ir_arg(test, 1), first, last));
    }
    ir_node *touches = ir_bool(b, false);
    ir_nodes corner = joined(b->memory, first, IR_NONE);
    for (uint32_t i = 0; i < 4; i++) {
        corner.at[nest->row] = (i & 1 ? last : first).at[nest->row];
        corner.at[nest->column] = (i & 2 ? last : first).at[nest->column];
        touches = ir_binary(b, IR_OR, touches, recompute(r, test, body, body->params, corner));
    }
    return touches;
}

ir_node *steps_for_tile(ir_rewriter *r, const tile_nest *nest, ir_nodes first, ir_nodes last, ir_node *steps) {
    if (!(nest->parallel->flags & IR_AROUND_BAND)) return steps;
    const ir_region *body = nest->parallel->regions[0];
    const ir_node *branch = body->nodes.at[body->nodes.count - 2];
    if (branch->op != IR_IF) return steps;
    ir_node *touches = touches_band(r, nest, ir_arg(branch, 0), first, last);
    return ir_select(r->b, touches, steps, ir_i32(r->b, 0));
}

void copy_tile_prologue(ir_rewriter *r, const tile_nest *nest) {
    ir_each_node (node, nest->parallel->regions[0]->nodes) {
        if (node == nest->loop) return;
        ir_rewrite_node(r, node);
    }
}

void copy_tile_epilogue(ir_rewriter *r, const tile_nest *nest) {
    bool is_past_loop = false;
    ir_each_node (node, nest->parallel->regions[0]->nodes) {
        if (is_past_loop && node->op != IR_YIELD) ir_rewrite_node(r, node);
        is_past_loop |= node == nest->loop;
    }
}

ir_nodes copy_tile_step(ir_rewriter *r, const tile_nest *nest, ir_node *k, ir_nodes carried, ir_nodes replaced) {
    const ir_region *step = nest->loop->regions[0];
    ir_map_list(r, step->params, joined(r->b->memory, IR_LIST(k), carried));
    ir_each_node (node, step->nodes)
        if (node->op != IR_YIELD && !ir_list_has(replaced, node)) ir_rewrite_node(r, node);
    return ir_mapped_list(r, ir_terminator(step)->args);
}
