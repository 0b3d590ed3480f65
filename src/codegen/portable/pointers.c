// OpenCL 1.2 has no pointer that may be global, local or private as the run decides. But the IR has no pointer
// arithmetic either, so a pointer is always the start of one of a few buffers. It becomes that buffer's number,
// which is nearly always a constant; an access through any other tests the numbers that can reach it.
#include "codegen/portable/lowering.h"

enum { NULL_NUMBER = -1 };

static const ir_node *family(const lowering *l, const ir_node *pointer) {
    while (ir_table_get(&l->joined, pointer)) pointer = ir_table_get(&l->joined, pointer);
    return pointer;
}

// Lists line up at their ends: a loop's condition and bounds come before the values that it carries.
static void join_lists(lowering *l, ir_nodes xs, ir_nodes ys) {
    for (uint32_t back = 1; back <= xs.count && back <= ys.count; back++) {
        const ir_node *x = family(l, xs.at[xs.count - back]), *y = family(l, ys.at[ys.count - back]);
        if (x->type != IR_PTR || x->op == IR_CONST || y->op == IR_CONST || x == y) continue;
        ir_table_set(l->rewriter.b->memory, &l->joined, y, (void *)x);
    }
}

void join_pointers(lowering *l, ir_nodes nodes) {
    ir_each_node (node, nodes) {
        if (node->op == IR_SELECT) join_lists(l, IR_LIST(node, node), node->args);
        if (ir_has_trait(node, IR_OP_ENDS)) join_lists(l, portable_assigned(node), node->args);
        if (node->regions[0]) {
            join_lists(l, node->regions[0]->params, node->args);
            join_lists(l, node->regions[0]->params, node->results);
        }
        ir_each_node (value, node->args)
            if (value->op == IR_CONST && value->type == IR_PTR)
                ir_map(&l->rewriter, value, ir_i32(l->rewriter.b, NULL_NUMBER));
    }
}

void add_origin(lowering *l, ir_node *origin, ir_node *buffer) {
    ir_builder *b = l->rewriter.b;
    ir_map(&l->rewriter, origin, ir_i32(b, l->origins.count));
    vec_push(b->memory, &l->origins, origin);
    vec_push(b->memory, &l->buffers, buffer);
}

// The first buffer from `number` on that `pointer` may stand for, or the count of all buffers.
static uint32_t next_candidate(lowering *l, ir_node *pointer, uint32_t number) {
    const ir_node *known = ir_mapped(&l->rewriter, pointer);
    for (; number < l->origins.count; number++) {
        bool is_related = family(l, l->origins.at[number]) == family(l, pointer);
        if (known->op == IR_CONST ? ir_is_int(known, number) : is_related) break;
    }
    return number;
}

static ir_node *stands_for(lowering *l, ir_node *pointer, uint32_t number) {
    return ir_with_int(l->rewriter.b, IR_EQ, ir_mapped(&l->rewriter, pointer), number);
}

// Two arguments with different numbers may still be one array.
static ir_node *pointers_equal(lowering *l, ir_node *x, ir_node *y) {
    ir_builder *b = l->rewriter.b;
    ir_node *equal = ir_binary(b, IR_EQ, ir_mapped(&l->rewriter, x), ir_mapped(&l->rewriter, y));
    for (uint32_t i = next_candidate(l, x, 0); i < l->origins.count; i = next_candidate(l, x, i + 1)) {
        for (uint32_t j = next_candidate(l, y, 0); j < l->origins.count; j = next_candidate(l, y, j + 1)) {
            ir_node *first = l->buffers.at[i], *second = l->buffers.at[j];
            if (i == j || first->op != IR_PARAM || second->op != IR_PARAM) continue;
            ir_node *chosen = ir_binary(b, IR_AND, stands_for(l, x, i), stands_for(l, y, j));
            equal = ir_binary(b, IR_OR, equal, ir_binary(b, IR_AND, chosen, ir_binary(b, IR_EQ, first, second)));
        }
    }
    return equal;
}

static ir_node *lane_index(ir_builder *b, ir_node *index, unsigned lane) {
    return ir_with_int(b, IR_ADD, ir_cast(b, IR_CONVERT, IR_I64, index), lane);
}

static ir_node *load_from(lowering *l, const ir_node *load, ir_node *buffer) {
    ir_builder *b = l->rewriter.b;
    ir_node *index = ir_mapped(&l->rewriter, ir_arg(load, 1));
    if (load->type == IR_BOOL) return ir_with_int(b, IR_NE, ir_load(b, IR_I8, buffer, index, NULL, load->flags), 0);
    if (!ir_is_vector(load->type) || load->flags & IR_ALIGNED)
        return ir_load(b, load->type, buffer, index, NULL, load->flags);
    ir_nodes lanes = {0};
    for (unsigned lane = 0; lane < ir_lanes(load->type); lane++)
        vec_push(b->memory, &lanes,
                 ir_load(b, ir_scalar(load->type), buffer, lane_index(b, index, lane), NULL, load->flags));
    return ir_make(b, IR_PACK, load->type, lanes);
}

static void store_to(lowering *l, const ir_node *store, ir_node *buffer) {
    ir_builder *b = l->rewriter.b;
    ir_node *index = ir_mapped(&l->rewriter, ir_arg(store, 1)), *value = ir_mapped(&l->rewriter, ir_arg(store, 2));
    if (value->type == IR_BOOL) value = ir_cast(b, IR_CONVERT, IR_I8, value);
    if (!ir_is_vector(value->type) || store->flags & IR_ALIGNED) {
        ir_store(b, buffer, index, value, NULL, store->flags);
        return;
    }
    for (unsigned lane = 0; lane < ir_lanes(value->type); lane++) {
        ir_node *part = ir_make(b, IR_EXTRACT, ir_scalar(value->type), IR_LIST(value, ir_i32(b, lane)));
        ir_store(b, buffer, lane_index(b, index, lane), part, NULL, 0);
    }
}

// These give NULL for an access that has no value.
static ir_node *access_buffer(lowering *l, const ir_node *access, ir_node *buffer) {
    if (access->op == IR_LOAD) return load_from(l, access, buffer);
    if (access->op == IR_STORE) {
        store_to(l, access, buffer);
        return NULL;
    }
    ir_node *old = lower_atomic(l, access, buffer);
    return access->type == IR_VOID ? NULL : old;
}

static ir_node *skip_access(lowering *l, const ir_node *access) {
    return access->type == IR_VOID ? NULL : ir_bits(l->rewriter.b, access->type, 0);
}

static void yield_any(ir_builder *b, ir_node *value) {
    ir_yield(b, value ? IR_LIST(value) : IR_NONE);
}

static ir_node *close_with(ir_builder *b, ir_node *branch, ir_node *value) {
    yield_any(b, value);
    ir_nodes results = ir_close(b, branch);
    return value ? results.at[0] : NULL;
}

static ir_node *access_from(lowering *l, const ir_node *access, uint32_t number) {
    ir_builder *b = l->rewriter.b;
    if (number == l->origins.count) return skip_access(l, access);
    uint32_t next = next_candidate(l, ir_arg(access, 0), number + 1);
    if (next == l->origins.count) return access_buffer(l, access, l->buffers.at[number]);
    ir_node *branch = ir_open(b, IR_IF, IR_LIST(stands_for(l, ir_arg(access, 0), number)));
    yield_any(b, access_buffer(l, access, l->buffers.at[number]));
    ir_else(b, branch);
    return close_with(b, branch, access_from(l, access, next));
}

static ir_node *lower_access(lowering *l, const ir_node *access) {
    ir_builder *b = l->rewriter.b;
    uint32_t first = next_candidate(l, ir_arg(access, 0), 0);
    if (!ir_mask(access)) return access_from(l, access, first);
    ir_node *branch = ir_open(b, IR_IF, IR_LIST(ir_mapped(&l->rewriter, ir_mask(access))));
    yield_any(b, access_from(l, access, first));
    ir_else(b, branch);
    return close_with(b, branch, skip_access(l, access));
}

// The copier would give the numbers the type of the pointers that they replace.
static bool lower_choice(lowering *l, ir_node *node) {
    ir_rewriter *r = &l->rewriter;
    if (node->op == IR_SELECT && node->type == IR_PTR) {
        ir_map(r, node, ir_make(r->b, IR_SELECT, IR_I32, ir_mapped_list(r, node->args)));
        return true;
    }
    if (!node->regions[0]) return false;
    ir_copy_node(r, node);
    ir_each_node (result, node->results)
        if (result->type == IR_PTR && ir_table_get(&r->map, result)) ir_mapped(r, result)->type = IR_I32;
    return true;
}

bool lower_pointer_use(lowering *l, ir_node *node) {
    if (lower_choice(l, node)) return true;
    if (!node->args.count || ir_arg(node, 0)->type != IR_PTR) return false;
    ir_node *value = NULL;
    if (ir_has_trait(node, IR_OP_COMPARES)) {
        value = pointers_equal(l, ir_arg(node, 0), ir_arg(node, 1));
        if (node->op == IR_NE) value = ir_not(l->rewriter.b, value);
    } else if (ir_has_trait(node, IR_OP_READS | IR_OP_WRITES)) {
        if (node->flags & IR_ORDERED) portable_fence(l->rewriter.b);
        value = lower_access(l, node);
        if (node->flags & IR_ORDERED) portable_fence(l->rewriter.b);
    } else {
        return false;
    }
    if (value && !value->text) value->text = node->text;
    if (value) ir_map(&l->rewriter, node, value);
    return true;
}
