// Finds the outputs that each execution writes whole before it reads any of them. What the host puts in those cannot
// matter, so a graph that chooses its device need not keep a copy of them on the CPU.
#include "runtime/plan/plan_state.h"

enum { MOST_LOOPS = 4, DEEPEST_INDEX = 12, WIDEST_RECORD = 64 };

// The elements that one store reaches: `first`, plus each loop's trip number times its stride.
typedef struct {
    const translation *code;
    const ir_node *indices[MOST_LOOPS];
    int64_t starts[MOST_LOOPS], trips[MOST_LOOPS], strides[MOST_LOOPS];
    uint32_t loop_count;
    int64_t first;
} sweep;

static bool evaluate_int(const sweep *self, const ir_node *node, int64_t *value) {
    uint64_t bits = 0;
    bool is_known = node->type == IR_I32 && evaluate_count(self->code, node, &bits);
    *value = (int32_t)bits;
    return is_known;
}

static bool add_loop(sweep *self, const ir_node *index, const ir_node *from, const ir_node *below) {
    if (self->loop_count == MOST_LOOPS) return false;
    uint32_t at = self->loop_count++;
    self->indices[at] = index;
    if ((from && !evaluate_int(self, from, &self->starts[at])) || !evaluate_int(self, below, &self->trips[at]))
        return false;
    self->trips[at] -= self->starts[at];
    return self->trips[at] > 0;
}

static bool add_loops_around(sweep *self, const ir_node *store) {
    for (const ir_node *loop = store->region->owner; loop; loop = loop->region->owner) {
        ir_nodes indices = loop->regions[0]->params;
        if (loop->op == IR_FOR && add_loop(self, indices.at[0], ir_arg(loop, 0), ir_arg(loop, 1))) continue;
        if (loop->op != IR_PARALLEL) return false;
        for (uint32_t i = 0; i < indices.count; i++)
            if (!add_loop(self, indices.at[i], NULL, ir_arg(loop, i))) return false;
    }
    return true;
}

// Wraps as Java's ints do.
static int64_t plus_product(int64_t sum, int64_t x, int64_t y) {
    return (int32_t)(sum + x * y);
}

static bool add_term(sweep *self, const ir_node *term, int64_t factor, int depth) {
    int64_t known = 0;
    if (evaluate_int(self, term, &known)) {
        self->first = plus_product(self->first, factor, known);
        return true;
    }
    for (uint32_t i = 0; i < self->loop_count; i++) {
        if (term != self->indices[i]) continue;
        self->first = plus_product(self->first, factor, self->starts[i]);
        self->strides[i] = plus_product(self->strides[i], factor, 1);
        return true;
    }
    if (!depth) return false;
    if (term->op == IR_ADD)
        return add_term(self, ir_arg(term, 0), factor, depth - 1) && add_term(self, ir_arg(term, 1), factor, depth - 1);
    for (uint32_t side = 0; term->op == IR_MUL && side < 2; side++)
        if (evaluate_int(self, ir_arg(term, side), &known))
            return add_term(self, ir_arg(term, 1 - side), plus_product(0, factor, known), depth - 1);
    return false;
}

// If the store reaches element `first` of every record of so many elements, that number; otherwise 0.
static int64_t record_width(const sweep *self, int64_t length) {
    int64_t width = length;
    for (uint32_t round = 0; round < self->loop_count; round++)
        for (uint32_t i = 0; i < self->loop_count; i++)
            if (self->strides[i] > 0 && self->strides[i] * self->trips[i] == width) width = self->strides[i];
    return width <= WIDEST_RECORD && self->first >= 0 && self->first < width ? width : 0;
}

typedef struct {
    const translation *code;
    const ir_node *pointer;
    const host_array *host;
    uint64_t fields[WIDEST_RECORD + 1]; // for each width of record, a bit for each element that some store reaches
} search;

static bool completes_array(search *self, const ir_node *store) {
    sweep reach = {.code = self->code};
    if (ir_mask(store) || ir_arg(store, 0) != self->pointer ||
        ir_scalar_bytes(ir_arg(store, 2)->type) != self->host->element_bytes || !add_loops_around(&reach, store) ||
        !add_term(&reach, ir_arg(store, 1), 1, DEEPEST_INDEX))
        return false;
    int64_t width = record_width(&reach, (int64_t)(self->host->bytes / self->host->element_bytes));
    if (!width) return false;
    self->fields[width] |= 1ULL << reach.first;
    return __builtin_popcountll(self->fields[width]) == width;
}

// Stores under a condition do not count.
static bool fills_array(search *self, const ir_region *region) {
    ir_each_node (node, region->nodes) {
        bool is_counted = node->op == IR_PARALLEL || node->op == IR_FOR;
        if (node->op == IR_STORE ? completes_array(self, node) : is_counted && fills_array(self, node->regions[0]))
            return true;
    }
    return false;
}

static bool is_overwritten(const use *output) {
    vec_each (each, &output->graph->tasks) {
        const compiled_task *compiled = &(*each)->compiled;
        const translation *code = compiled->translation;
        // A task that may change could later leave part of the array, and a GPU would then bring back older values.
        if (!code || !translation_is_fixed(code)) return false;
        for (uint32_t i = 0; i < code->function->params.count; i++) {
            if (compiled->places[i].use != output) continue;
            search state = {.code = code, .pointer = code->function->params.at[i], .host = &output->array->host};
            return !code->bindings[i].is_read && fills_array(&state, code->function->body);
        }
    }
    return false;
}

void graph_find_overwrites(graph *self) {
    vec_each (each, &self->uses) {
        use *output = *each;
        bool is_plain = !output->is_view && !output->array->rows.count && !(output->modes & TRANSFER_CONSUME);
        output->is_overwritten = is_plain && (output->modes & TRANSFER_FETCH) && is_overwritten(output);
    }
}
