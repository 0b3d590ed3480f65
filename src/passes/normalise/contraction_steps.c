// Builds a contraction's flat kernel for contractions.c. Where several loops become one, what follows from their
// indices alone is read from a table, so that no step has to divide:
//
//     for c, dy { s += in[(c * h + y + dy) * w + x] }    =>    parallel (t) { offset[t] = (t / 3 * h + t % 3) * w }
//                                                              ... for t { s += in[y * w + x + offset[t]] }
#include "ir/slices.h"
#include "passes/normalise/contraction.h"

// Scratch memory with an element for each step; or, for a load, for each step of each row.
typedef struct {
    ir_node *value, *array;
    bool is_offset; // it holds only the part of `value` that follows from the summed indices
} table;

typedef struct {
    slicer copy;
    const contraction *of;
    bool uses_tables, packs_rows;
    ir_region *host;
    ir_node *row, *trip; // the row is counted through the batches
    VEC(table) tables;
} flattener;

static index_set indices_behind(const contraction *self, const ir_node *value) {
    return support_of(self->follows, value).indices;
}

// Whether the premise goes into the load's mask. A load that a row shares cannot depend on a column's condition, nor
// the other way round. The first loop's bounds are left out too, because they would keep neighbouring loads from
// merging.
static bool masks(const contraction *self, const premise *each, const ir_node *load) {
    index_set own = indices_behind(self, load), needed = indices_behind(self, each->value);
    bool has_row = own & self->of->rows, has_column = own & self->of->columns;
    if ((has_row && has_column) || !ir_is_inside(load, self->of->loop->regions[0])) return true;
    if (each->index == self->summed.at[0]) return false;
    return (has_row || !(needed & self->of->rows)) && (has_column || !(needed & self->of->columns));
}

static ir_nodes roots_of(const contraction *self) {
    arena *memory = self->r->b->memory;
    ir_nodes roots = joined(memory, ir_terminator(self->step)->args, ir_list_from(self->of->loop->args, 2));
    vec_each (each, &self->premises) vec_push(memory, &roots, each->value);
    return roots;
}

ir_nodes speculated_loads(const contraction *self) {
    arena *memory = self->r->b->memory;
    ir_nodes needed = slice_of(memory, self->kernel->regions[0], roots_of(self)), all = {0}, loads = {0};
    ir_each_node (node, needed) {
        vec_push(memory, &all, node);
        for (int i = 0; i < 2 && node->regions[i]; i++)
            all = joined(memory, all, ir_all_nodes(memory, node->regions[i]));
    }
    ir_each_node (node, all) {
        bool is_speculated = false;
        vec_each (each, &self->premises)
            is_speculated |= node->op == IR_LOAD && ir_is_inside(node, each->region) && !masks(self, each, node);
        if (is_speculated) vec_push(memory, &loads, node);
    }
    return loads;
}

static ir_node *truth_of(flattener *f, const premise *each) {
    ir_builder *b = f->copy.r.b;
    ir_node *value = sliced(&f->copy, each->value);
    if (!each->index) return each->truth ? value : ir_not(b, value);
    ir_node *index = sliced(&f->copy, each->index);
    return each->truth ? ir_binary(b, IR_LE, value, index)
                       : ir_binary(b, each->is_inclusive ? IR_LE : IR_LT, index, value);
}

static ir_node *mask_of(flattener *f, const ir_node *load) {
    ir_node *mask = NULL;
    vec_each (each, &f->of->premises)
        if (ir_is_inside(load, each->region) && masks(f->of, each, load))
            mask = both(f->copy.r.b, mask, truth_of(f, each));
    return mask;
}

static bool copy_speculating(ir_rewriter *r, ir_node *node) {
    flattener *f = (flattener *)r;
    bool may_trap = (node->flags & IR_SAFE) && ir_is_inside(ir_arg(node, 1), f->copy.region);
    if (node->op != IR_LOAD && !may_trap) return false;
    ir_node model = *node, *mask = may_trap ? NULL : mask_of(f, node);
    if (!may_trap && ir_mask(node)) mask = both(r->b, mask, ir_mapped(r, ir_mask(node)));
    model.args = ir_mapped_list(r, (ir_nodes){.at = node->args.at, .count = 2});
    if (mask) vec_push(r->b->memory, &model.args, mask);
    model.flags &= ~(uint32_t)IR_SAFE;
    ir_map(r, node, ir_emit(r->b, &model));
    return true;
}

static bool is_of_steps(const contraction *self, const ir_node *value) {
    return indices_behind(self, value) && value->type != IR_PTR &&
           is_computable(value, self->kernel->regions[0], self->summed);
}

static bool is_mixed(const contraction *self, const ir_node *value) {
    return (indices_behind(self, value) & self->summed_set) && !is_of_steps(self, value);
}

// Whether an index is a part that follows from the summed indices alone, plus one that does not follow from them.
static bool is_separable(const contraction *self, const ir_node *value, int depth) {
    if (!is_mixed(self, value)) return !support_of(self->follows, value).carried;
    if (!depth || (value->op != IR_ADD && value->op != IR_SUB && value->op != IR_MUL)) return false;
    ir_node *x = ir_arg(value, 0), *y = ir_arg(value, 1);
    const ir_region *body = self->kernel->regions[0];
    return (value->op != IR_MUL || !ir_is_inside(x, body) || !ir_is_inside(y, body)) &&
           is_separable(self, x, depth - 1) && is_separable(self, y, depth - 1);
}

static ir_node *part_of(flattener *f, ir_node *value, bool is_summed) {
    ir_builder *b = f->copy.r.b;
    if (!is_mixed(f->of, value))
        return is_of_steps(f->of, value) == is_summed ? sliced(&f->copy, value) : ir_int(b, value->type, 0);
    ir_node *sides[2];
    for (uint32_t i = 0; i < 2; i++) {
        bool is_factor = value->op == IR_MUL && !ir_is_inside(ir_arg(value, i), f->copy.region);
        sides[i] = is_factor ? sliced(&f->copy, ir_arg(value, i)) : part_of(f, ir_arg(value, i), is_summed);
    }
    return ir_binary(b, value->op, sides[0], sides[1]);
}

static ir_type stored_type(const ir_node *value) {
    return value->type == IR_BOOL ? IR_I32 : value->type;
}

static ir_node *packed_place(const flattener *f) {
    ir_builder *b = f->copy.r.b;
    return index_sum(b, index_product(b, f->row, f->of->trips), f->trip);
}

static ir_node *read_table(flattener *f, ir_node *value, bool is_offset) {
    ir_builder *b = f->copy.r.b;
    const contraction *of = f->of;
    ir_region *inside = b->region;
    b->region = f->host;
    ir_node *count = value->op == IR_LOAD ? iteration_count(b, IR_LIST(of->counts[BATCH], of->counts[ROW], of->trips))
                                          : to_i64(b, of->trips);
    ir_node *array =
        ir_make(b, IR_SCRATCH, IR_PTR, IR_LIST(ir_with_int(b, IR_MUL, count, ir_scalar_bytes(stored_type(value)))));
    b->region = inside;
    vec_push(b->memory, &f->tables, (table){value, array, is_offset});
    ir_node *stored = ir_load(b, stored_type(value), array, value->op == IR_LOAD ? packed_place(f) : f->trip, NULL, 0);
    return value->type == IR_BOOL ? ir_with_int(b, IR_NE, stored, 0) : stored;
}

// What a slicer copies inside a branch cannot be used after it. So the masks of a branch's loads are copied before it.
static void copy_masks_for(flattener *f, const ir_node *branch) {
    for (int i = 0; i < 2; i++) {
        ir_nodes all = ir_all_nodes(f->copy.r.b->memory, branch->regions[i]);
        ir_each_node (node, all)
            if (node->op == IR_LOAD) mask_of(f, node);
    }
}

static ir_node *look_up(slicer *copy, ir_node *value) {
    enum { DEEPEST_INDEX = 12 };
    flattener *f = (flattener *)copy;
    support of = support_of(f->of->follows, value);
    if (value->op == IR_RESULT) copy_masks_for(f, value->owner);
    if (!f->uses_tables || !(of.indices & f->of->summed_set) || of.carried) return NULL;
    if (is_of_steps(f->of, value)) return read_table(f, value, false);
    if (value->op != IR_LOAD) return NULL;
    if (f->packs_rows && (of.indices & f->of->of->rows) && !(of.indices & f->of->of->columns))
        return read_table(f, value, false);
    ir_node *index = ir_arg(value, 1);
    if (!ir_table_get(&copy->r.map, index) && is_mixed(f->of, index) && is_separable(f->of, index, DEEPEST_INDEX)) {
        ir_node *own = part_of(f, index, false);
        ir_map(&copy->r, index, ir_binary(copy->r.b, IR_ADD, own, read_table(f, index, true)));
    }
    return NULL;
}

static void begin_copy(flattener *f) {
    f->copy = slicer_of(f->of->r, f->of->kernel->regions[0]);
    f->copy.r.hook = copy_speculating;
    f->copy.replacement = look_up;
}

static void map_digits(flattener *f, ir_nodes indices, ir_node *number) {
    ir_builder *b = f->copy.r.b;
    for (uint32_t i = indices.count; i-- > 0;) {
        const hull *range = hull_of(f->of, indices.at[i]);
        ir_map(&f->copy.r, indices.at[i], index_sum(b, i ? modulo(b, number, range->count) : number, range->first));
        if (i) number = quotient(b, number, range->count);
    }
}

static void fill_tables(const flattener *from, bool are_packed) {
    const contraction *of = from->of;
    ir_builder *b = of->r->b;
    flattener f = {.of = of};
    ir_node *kernel = NULL;
    vec_each (each, &from->tables) {
        if ((each->value->op == IR_LOAD) != are_packed) continue;
        if (!kernel) {
            ir_node *rows = ir_binary(b, IR_MUL, of->counts[BATCH], of->counts[ROW]);
            kernel = ir_open(b, IR_PARALLEL, are_packed ? IR_LIST(rows, of->trips) : IR_LIST(of->trips));
            begin_copy(&f);
            f.row = ir_region_param(kernel, 0);
            f.trip = vec_last(&b->region->params);
            map_digits(&f, of->summed, f.trip);
            if (are_packed) map_digits(&f, joined(b->memory, of->groups[BATCH], of->groups[ROW]), f.row);
        }
        ir_node *value = each->is_offset ? part_of(&f, each->value, true) : sliced(&f.copy, each->value);
        ir_store(b, each->array, are_packed ? packed_place(&f) : f.trip,
                 ir_cast(b, IR_CONVERT, stored_type(each->value), value), NULL, 0);
    }
    if (kernel) ir_close(b, kernel);
}

// The premises of the rows, and those of the columns, are joined first, so that a tile can share each outcome. A
// premise from outside the summed loop only masks loads.
static ir_node *step_condition(flattener *f) {
    const contraction *of = f->of;
    ir_node *by_side[4] = {0}, *all = NULL;
    vec_each (each, &of->premises) {
        index_set needed = indices_behind(of, each->value);
        ir_node **own = &by_side[(needed & of->of->rows ? 1 : 0) + (needed & of->of->columns ? 2 : 0)];
        if (ir_encloses(of->of->loop->regions[0], each->region)) *own = both(f->copy.r.b, *own, truth_of(f, each));
    }
    by_side[by_side[2] ? 2 : 1] = both(f->copy.r.b, by_side[by_side[2] ? 2 : 1], by_side[0]);
    for (int side = 1; side < 4; side++) all = both(f->copy.r.b, all, by_side[side]);
    return all;
}

static ir_nodes build_loop(flattener *f) {
    const contraction *of = f->of;
    ir_builder *b = f->copy.r.b;
    ir_nodes starts = sliced_list(&f->copy, ir_list_from(of->of->loop->args, 2));
    vec_each (each, &of->premises)
        if (each->index == of->summed.at[0]) sliced(&f->copy, each->value); // before the loop, where a tile can find it
    ir_node *first = f->uses_tables ? ir_i32(b, 0) : hull_of(of, of->summed.at[0])->first;
    ir_region *inside = b->region;
    b->region = f->host;
    ir_node *below = ir_binary(b, IR_ADD, first, of->trips);
    b->region = inside;
    b->site = of->of->loop->site;
    ir_node *loop = ir_open(b, IR_FOR, joined(b->memory, IR_LIST(first, below), starts));
    ir_nodes carried = ir_list_from(b->region->params, 1);
    f->trip = ir_region_param(loop, 0);
    if (!f->uses_tables) ir_map(&f->copy.r, of->summed.at[0], f->trip);
    ir_each_node (index, of->summed) ir_map_list(&f->copy.r, ir_list_from(index->region->params, 1), carried);
    ir_node *takes_step = step_condition(f);
    ir_nodes next = sliced_list(&f->copy, ir_terminator(of->step)->args);
    for (uint32_t i = 0; takes_step && i < next.count; i++)
        next.at[i] = ir_select(b, takes_step, next.at[i], carried.at[i]);
    ir_yield(b, next);
    return ir_close(b, loop);
}

typedef struct {
    ir_rewriter r;
    const ir_node *loop;
} finisher;

static bool skip_loop(ir_rewriter *r, ir_node *node) {
    return node == ((finisher *)r)->loop;
}

void build_flat_kernel(const contraction *self, bool packs_rows) {
    ir_builder *b = self->r->b;
    const ir_region *body = self->kernel->regions[0];
    flattener f = {.of = self, .uses_tables = self->summed.count > 1, .packs_rows = packs_rows, .host = b->region};
    uint32_t first_group = self->groups[BATCH].count ? BATCH : ROW;
    b->site = self->kernel->site;
    ir_node *kernel = ir_open_like(
        b, self->kernel, (ir_nodes){.at = (ir_node **)self->counts + first_group, .count = GROUP_COUNT - first_group});
    begin_copy(&f);
    for (uint32_t group = first_group; group < GROUP_COUNT; group++)
        map_digits(&f, self->groups[group], ir_region_param(kernel, group - first_group));
    f.row = ir_region_param(kernel, ROW - first_group);
    if (first_group == BATCH)
        f.row = index_sum(b, ir_binary(b, IR_MUL, ir_region_param(kernel, 0), self->counts[ROW]), f.row);
    ir_nodes results = build_loop(&f), captures = ir_captures(b->memory, body);
    finisher rest = {{.b = b, .hook = skip_loop}, self->of->loop};
    ir_map_list(&rest.r, captures, ir_mapped_list(self->r, captures));
    ir_map_list(&rest.r, self->of->loop->results, results);
    inline_with(&rest.r, body, ir_mapped_list(&f.copy.r, body->params));
    ir_region *inside = b->region;
    b->region = f.host;
    fill_tables(&f, false);
    fill_tables(&f, true);
    b->region = inside;
    ir_close(b, kernel);
}
