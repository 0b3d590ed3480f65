// Runs Floyd-Warshall and its kind (analysis/relaxations.h) in blocks of steps, with Java's results for any input.
//
//     for k { for i { for j {          for each block of steps {
//         d[i][j] = f(d[i][j],             the block's own corner of d, step by step
//             d[i][k], d[k][j])    =>      column[k][i] and row[k][j]: what step k would find in d[i][k] and d[k][j]
//     } } }                                parallel (i, j) { for k { d[i][j] = f(d[i][j], column[k][i], row[k][j]) } }
//                                      }
//
// The last line is a product, and gets tiled. The textbook's blocked algorithm reads d[i][k] after later steps, so it
// rounds and overflows differently. These blocks make exactly Java's operations, provided that no step changes its own
// row or column. That is tested on the way, and the work is done on a copy. If the test fails, as with a negative
// cycle, the steps run one by one, each in nine parts: before, on and after its row, and likewise its column.
#include "analysis/relaxations.h"

#include "analysis/dependence.h"
#include "analysis/hulls.h"
#include "ir/prune.h"
#include "passes/pass.h"

enum { BLOCK = 32, TINY_BLOCK = 3, FEWEST_STEPS = 128, ROW_ALIGNMENT = 16, THIRDS = 3 };
enum { MOST_ELEMENTS = 1 << 28, LONGEST_SIDE = 1 << 22 };

typedef struct {
    ir_node *copy, *corner; // the corner is as `settle_corner` leaves it
    ir_node *pivots[ROLES]; // the block's pivot columns and rows
} table_memory;

typedef struct {
    ir_rewriter *r;
    const compilation *c;
    relaxation x;
    ir_node *from[RELAXATION_LOOPS], *below[RELAXATION_LOOPS], *count[RELAXATION_LOOPS];
    int64_t block;
    ir_node *pitch, *has_changed;
    table_memory memory[MOST_TABLES];
    ir_node *first, *length; // of the block
} relaxer;

// One iteration, on values instead of memory. All its branches become selections.
typedef struct {
    ir_rewriter r;
    const relaxer *of;
    ir_node *indices[RELAXATION_LOOPS];
    ir_node *cells[ROLES][MOST_TABLES];
    ir_node *runs, *changes; // whether this code is reached; whether some store has changed a cell
} iteration;

static void evaluate_branch(iteration *it, const ir_node *branch) {
    ir_rewriter *r = &it->r;
    ir_node *outer = it->runs, *condition = ir_mapped(r, ir_arg(branch, 0));
    it->runs = both(r->b, outer, condition);
    ir_nodes then = ir_inline_region(r, branch->regions[0]);
    it->runs = both(r->b, outer, ir_not(r->b, condition));
    ir_nodes otherwise = ir_inline_region(r, branch->regions[1]);
    it->runs = outer;
    for (uint32_t i = 0; i < branch->results.count; i++)
        ir_map(r, branch->results.at[i], ir_select(r->b, condition, then.at[i], otherwise.at[i]));
}

static void evaluate_access(iteration *it, const ir_node *access) {
    ir_rewriter *r = &it->r;
    ir_builder *b = r->b;
    const relaxation *x = &it->of->x;
    uint32_t table = table_of(x, access);
    ir_nodes args = ir_mapped_list(r, access->args);
    if (table == x->tables.count) {
        ir_map(r, access, ir_load(b, access->type, args.at[0], args.at[1], it->runs, access->flags));
    } else if (access->op == IR_LOAD) {
        ir_map(r, access, it->cells[role_of(x, access)][table]);
    } else {
        ir_node **own = &it->cells[OWN][table];
        it->changes = ir_binary(b, IR_OR, it->changes, both(b, it->runs, bits_differ(b, args.at[2], *own)));
        *own = ir_select(b, it->runs, args.at[2], *own);
    }
}

static bool evaluate_node(ir_rewriter *r, ir_node *node) {
    iteration *it = (iteration *)r;
    if (node->op == IR_FOR)
        inline_with(r, node->regions[0], IR_LIST(it->indices[node == it->of->x.loops[ROW] ? ROW : COLUMN]));
    else if (node->op == IR_IF)
        evaluate_branch(it, node);
    else if (is_access(node))
        evaluate_access(it, node);
    return !ir_has_trait(node, IR_OP_PURE);
}

static iteration iteration_at(const relaxer *self, ir_node *step, ir_node *row, ir_node *column) {
    ir_builder *b = self->r->b;
    return (iteration){{.b = b, .hook = evaluate_node},
                       self,
                       {step, row, column},
                       .runs = ir_bool(b, true),
                       .changes = ir_bool(b, false)};
}

// Returns the own elements' new values.
static ir_nodes evaluate(iteration *it) {
    const relaxer *self = it->of;
    ir_builder *b = it->r.b;
    const ir_region *step = self->x.loops[STEP]->regions[0];
    const ir_site *site = b->site;
    ir_nodes captures = ir_captures(b->memory, step);
    ir_each_node (value, captures) ir_map(&it->r, value, ir_mapped(self->r, value));
    inline_with(&it->r, step, IR_LIST(it->indices[STEP]));
    b->site = site;
    return joined(b->memory, (ir_nodes){.at = it->cells[OWN], .count = self->x.tables.count}, IR_NONE);
}

static ir_type type_of(const relaxer *self, uint32_t table) {
    return accessed_type(self->x.tables.at[table]);
}

static ir_node *new_scratch(const relaxer *self, uint32_t table, ir_node *elements) {
    ir_builder *b = self->r->b;
    ir_node *bytes = ir_with_int(b, IR_MUL, to_i64(b, elements), ir_scalar_bytes(type_of(self, table)));
    return ir_make(b, IR_SCRATCH, IR_PTR, IR_LIST(bytes));
}

static ir_node *place_at(ir_builder *b, ir_node *row, ir_node *pitch, ir_node *column) {
    return index_sum(b, index_product(b, row, pitch), column);
}

static ir_node *element(const relaxer *self, uint32_t table, ir_node *pointer, ir_node *place) {
    return ir_load(self->r->b, type_of(self, table), pointer, place, NULL, 0);
}

static ir_node *place_in_copy(const relaxer *self, ir_node *row, ir_node *column) {
    ir_builder *b = self->r->b;
    return place_at(b, ir_binary(b, IR_SUB, row, self->from[ROW]), self->pitch,
                    ir_binary(b, IR_SUB, column, self->from[COLUMN]));
}

static ir_node *subscript(const relaxer *self, uint32_t table, ir_nodes indices) {
    const relaxation *x = &self->x;
    ir_nodes own = IR_LIST(ir_region_param(x->loops[ROW], 0), ir_region_param(x->loops[COLUMN], 0));
    return recompute(self->r, ir_arg(x->tables.at[table], 1), x->loops[STEP]->regions[0], own, indices);
}

static ir_node *open_all_elements(const relaxer *self) {
    return open_nest(self->r->b, IR_LIST(self->from[ROW], self->from[COLUMN]),
                     IR_LIST(self->below[ROW], self->below[COLUMN]), 0);
}

static void copy_tables(const relaxer *self, bool is_back) {
    ir_builder *b = self->r->b;
    ir_node *nest = open_all_elements(self);
    ir_nodes at = nest->regions[0]->params;
    for (uint32_t t = 0; t < self->x.tables.count; t++) {
        ir_node *pointers[] = {ir_arg(self->x.tables.at[t], 0), self->memory[t].copy};
        ir_node *places[] = {subscript(self, t, at), place_in_copy(self, at.at[0], at.at[1])};
        ir_store(b, pointers[!is_back], places[!is_back], element(self, t, pointers[is_back], places[is_back]), NULL,
                 0);
    }
    ir_close(b, nest);
}

// A place beyond the end of the last block stands for its last step.
static ir_node *step_at(const relaxer *self, ir_node *place) {
    ir_builder *b = self->r->b;
    return index_sum(b, self->first, ir_binary(b, IR_MIN, place, ir_with_int(b, IR_SUB, self->length, 1)));
}

// Step m changes only what lies after row m and column m, so those keep the values that the step found.
static void run_corner_steps(const relaxer *self, ir_node *const cells[MOST_TABLES]) {
    ir_builder *b = self->r->b;
    ir_node *side = ir_i32(b, self->block);
    ir_node *steps = ir_open(b, IR_FOR, IR_LIST(ir_i32(b, 0), self->length)), *m = ir_region_param(steps, 0);
    ir_node *nest = ir_open(b, IR_PARALLEL, IR_LIST(side, side));
    ir_node *i = ir_region_param(nest, 0), *j = ir_region_param(nest, 1);
    ir_node *is_after = ir_open(b, IR_IF, IR_LIST(ir_binary(b, IR_LT, m, ir_binary(b, IR_MIN, i, j))));
    iteration it = iteration_at(self, index_sum(b, self->first, m), step_at(self, i), step_at(self, j));
    ir_node *places[ROLES] = {place_at(b, i, side, j), place_at(b, i, side, m), place_at(b, m, side, j)};
    for (uint32_t t = 0; t < self->x.tables.count; t++)
        for (element_role role = OWN; role < ROLES; role++)
            it.cells[role][t] = element(self, t, cells[t], places[role]);
    ir_nodes values = evaluate(&it);
    for (uint32_t t = 0; t < values.count; t++) ir_store(b, cells[t], places[OWN], values.at[t], NULL, 0);
    ir_close(b, is_after);
    ir_close(b, nest);
    ir_close(b, steps);
}

// Leaves in corner[0][m][u] what step m finds at [m + u][m], and in corner[1][m][u] what it finds at [m][m + u].
// As a loop of one step, this will become one kernel, and its own scratch memory a GPU's shared memory.
static void settle_corner(const relaxer *self) {
    ir_builder *b = self->r->b;
    uint32_t tables = self->x.tables.count;
    ir_node *side = ir_i32(b, self->block), *area = ir_i32(b, self->block * self->block), *cells[MOST_TABLES] = {0};
    ir_node *once = ir_open(b, IR_FOR, IR_LIST(ir_i32(b, 0), ir_i32(b, 1)));
    for (uint32_t t = 0; t < tables; t++) cells[t] = new_scratch(self, t, area);
    ir_node *nest = ir_open(b, IR_PARALLEL, IR_LIST(side, side));
    ir_node *i = ir_region_param(nest, 0), *j = ir_region_param(nest, 1);
    for (uint32_t t = 0; t < tables; t++) {
        ir_node *value =
            element(self, t, self->memory[t].copy, place_in_copy(self, step_at(self, i), step_at(self, j)));
        ir_store(b, cells[t], place_at(b, i, side, j), value, NULL, 0);
    }
    ir_close(b, nest);
    run_corner_steps(self, cells);
    nest = ir_open(b, IR_PARALLEL, IR_LIST(side, side));
    ir_node *m = ir_region_param(nest, 0), *u = ir_region_param(nest, 1), *place = place_at(b, m, side, u);
    ir_node *later = ir_with_int(b, IR_MIN, index_sum(b, m, u), self->block - 1);
    for (uint32_t t = 0; t < tables; t++) {
        ir_node *below = element(self, t, cells[t], place_at(b, later, side, m));
        ir_node *beside = element(self, t, cells[t], place_at(b, m, side, later));
        ir_store(b, self->memory[t].corner, place, below, NULL, 0);
        ir_store(b, self->memory[t].corner, index_sum(b, place, area), beside, NULL, 0);
    }
    ir_close(b, nest);
    ir_close(b, once);
}

// An iteration of step `k`. For the pivot rows, it is in row `step` and column `line`; for the pivot columns, the other
// way round.
static iteration across(const relaxer *self, element_role pivot, ir_node *k, ir_node *step, ir_node *line) {
    return pivot == IN_PIVOT_ROW ? iteration_at(self, k, step, line) : iteration_at(self, k, line, step);
}

// Takes the block's elements of one column through its steps, for the pivot rows; or of one row, for the pivot columns.
// They are carried in registers, and move down by one with each step, so the first is always the pivot's.
static void find_pivots(const relaxer *self, element_role pivot, ir_node *number) {
    ir_builder *b = self->r->b;
    bool is_row = pivot == IN_PIVOT_ROW;
    uint32_t tables = self->x.tables.count, along = is_row ? COLUMN : ROW;
    ir_node *exists = ir_open(b, IR_IF, IR_LIST(ir_binary(b, IR_LT, number, self->count[along])));
    ir_node *line = index_sum(b, number, self->from[along]);
    ir_nodes args = joined(b->memory, IR_LIST(ir_i32(b, 0), self->length, ir_bool(b, false)), IR_NONE), next = {0};
    for (int64_t u = 0; u < self->block; u++) {
        ir_node *step = step_at(self, ir_i32(b, u));
        ir_node *place = is_row ? place_in_copy(self, step, line) : place_in_copy(self, line, step);
        for (uint32_t t = 0; t < tables; t++) vec_push(b->memory, &args, element(self, t, self->memory[t].copy, place));
    }
    ir_node *steps = ir_open(b, IR_FOR, args), *m = ir_region_param(steps, 0), *k = index_sum(b, self->first, m);
    ir_nodes carried = ir_list_from(steps->regions[0]->params, 2);
    ir_node *first_known = scaled_sum(b, m, self->block, ir_i32(b, is_row ? 0 : self->block * self->block));
    steps->imm = 1;
    for (int64_t u = 0; u < self->block; u++) {
        iteration it = across(self, pivot, k, step_at(self, index_sum(b, m, ir_i32(b, u))), line);
        for (uint32_t t = 0; t < tables; t++) {
            it.cells[OWN][t] = carried.at[(u * tables) + t];
            it.cells[pivot][t] = carried.at[t];
            it.cells[is_row ? IN_PIVOT_COLUMN : IN_PIVOT_ROW][t] =
                element(self, t, self->memory[t].corner, index_sum(b, first_known, ir_i32(b, u)));
        }
        ir_nodes values = evaluate(&it);
        next =
            joined(b->memory, next, u ? values : IR_LIST(ir_binary(b, IR_OR, ir_region_param(steps, 1), it.changes)));
    }
    for (uint32_t t = 0; t < tables; t++)
        ir_store(b, self->memory[t].pivots[pivot], place_at(b, m, self->pitch, number), carried.at[t], NULL, 0);
    ir_yield(b, joined(b->memory, next, ir_list_from(carried, carried.count - tables)));
    ir_node *changes = ir_close(b, steps).at[0];
    ir_node *tells = open_unlikely(b, changes);
    ir_store(b, self->has_changed, ir_i32(b, 0), ir_i32(b, 1), NULL, IR_VOLATILE);
    ir_close(b, tells);
    ir_close(b, exists);
}

static void find_all_pivots(const relaxer *self) {
    ir_builder *b = self->r->b;
    ir_node *longer = ir_binary(b, IR_MAX, self->count[ROW], self->count[COLUMN]);
    ir_node *nest = ir_open(b, IR_PARALLEL, IR_LIST(ir_i32(b, 2), longer));
    ir_node *side = ir_open(b, IR_IF, IR_LIST(ir_with_int(b, IR_EQ, ir_region_param(nest, 0), 0)));
    find_pivots(self, IN_PIVOT_ROW, ir_region_param(nest, 1));
    ir_else(b, side);
    find_pivots(self, IN_PIVOT_COLUMN, ir_region_param(nest, 1));
    ir_close(b, side);
    ir_close(b, nest);
}

static void relax_all(const relaxer *self) {
    ir_builder *b = self->r->b;
    uint32_t tables = self->x.tables.count;
    ir_node *nest = ir_open(b, IR_PARALLEL, IR_LIST(self->count[ROW], self->count[COLUMN]));
    ir_node *i = ir_region_param(nest, 0), *j = ir_region_param(nest, 1), *place = place_at(b, i, self->pitch, j);
    ir_nodes args = joined(b->memory, IR_LIST(ir_i32(b, 0), self->length), IR_NONE);
    for (uint32_t t = 0; t < tables; t++) vec_push(b->memory, &args, element(self, t, self->memory[t].copy, place));
    b->site = self->x.loops[STEP]->site;
    ir_node *steps = ir_open(b, IR_FOR, args), *m = ir_region_param(steps, 0);
    iteration it = iteration_at(self, index_sum(b, self->first, m), index_sum(b, i, self->from[ROW]),
                                index_sum(b, j, self->from[COLUMN]));
    for (uint32_t t = 0; t < tables; t++) {
        it.cells[OWN][t] = ir_region_param(steps, 1 + t);
        for (element_role role = IN_PIVOT_COLUMN; role < ROLES; role++)
            it.cells[role][t] = element(self, t, self->memory[t].pivots[role],
                                        place_at(b, m, self->pitch, role == IN_PIVOT_ROW ? j : i));
    }
    ir_yield(b, evaluate(&it));
    ir_nodes values = ir_close(b, steps);
    for (uint32_t t = 0; t < tables; t++) ir_store(b, self->memory[t].copy, place, values.at[t], NULL, 0);
    ir_close(b, nest);
}

// Returns the host's bool for whether the results are Java's, and have been copied back.
static ir_node *run_in_blocks(relaxer *self) {
    ir_builder *b = self->r->b;
    ir_node *zero = ir_i32(b, 0);
    for (uint32_t t = 0; t < self->x.tables.count; t++) {
        table_memory *memory = &self->memory[t];
        memory->copy = new_scratch(self, t, ir_binary(b, IR_MUL, self->count[ROW], self->pitch));
        memory->corner = new_scratch(self, t, ir_i32(b, 2 * self->block * self->block));
        for (element_role role = IN_PIVOT_COLUMN; role < ROLES; role++)
            memory->pivots[role] = new_scratch(self, t, ir_with_int(b, IR_MUL, self->pitch, self->block));
    }
    self->has_changed = ir_make(b, IR_SCRATCH, IR_PTR, IR_LIST(ir_i64(b, sizeof(int32_t))));
    ir_store(b, self->has_changed, zero, zero, NULL, 0);
    copy_tables(self, false);
    ir_node *blocks = ir_open(b, IR_FOR, IR_LIST(zero, blocks_covering(b, self->count[STEP], self->block)));
    self->first = scaled_sum(b, ir_region_param(blocks, 0), self->block, self->from[STEP]);
    self->length = ir_with_int(b, IR_MIN, ir_binary(b, IR_SUB, self->below[STEP], self->first), self->block);
    settle_corner(self);
    find_all_pivots(self);
    relax_all(self);
    ir_close(b, blocks);
    ir_node *is_right = ir_not(b, is_raised(b, self->has_changed));
    ir_node *branch = ir_open(b, IR_IF, IR_LIST(is_right));
    copy_tables(self, true);
    ir_close(b, branch);
    return is_right;
}

// Copies the nest with no guards, and each of its inner loops as a parallel one over a third of its range.
typedef struct {
    ir_rewriter r;
    const relaxer *of;
    ir_node *step, *thirds[RELAXATION_LOOPS];
} splitter;

static ir_node *open_thirds(ir_builder *b) {
    ir_node *loop = ir_open(b, IR_FOR, IR_LIST(ir_i32(b, 0), ir_i32(b, THIRDS)));
    loop->imm = 1;
    return ir_region_param(loop, 0);
}

static bool split_loop(ir_rewriter *r, ir_node *node) {
    splitter *s = (splitter *)r;
    ir_builder *b = r->b;
    if (node->op != IR_FOR) return node->op == IR_GUARD;
    const ir_region *around = b->region;
    uint32_t axis = node == s->of->x.loops[ROW] ? ROW : COLUMN;
    ir_node *third = s->thirds[axis] ? s->thirds[axis] : open_thirds(b), *edge = index_sum(b, s->step, third);
    ir_node *from = ir_select(b, ir_with_int(b, IR_EQ, third, 0), s->of->from[axis], ir_with_int(b, IR_SUB, edge, 1));
    ir_node *below = ir_select(b, ir_with_int(b, IR_EQ, third, THIRDS - 1), s->of->below[axis], edge);
    inline_with(r, node->regions[0], open_nest(b, IR_LIST(from), IR_LIST(below), 0)->regions[0]->params);
    while (b->region != around) ir_close(b, b->region->owner);
    return true;
}

// Runs each step in nine parts. If a row loads a value before its inner loop, its three parts stay inside that row, so
// that they all use that value.
static void run_step_by_step(const relaxer *self) {
    ir_builder *b = self->r->b;
    const ir_region *host = b->region, *step = self->x.loops[STEP]->regions[0];
    ir_node *steps = ir_open(b, IR_FOR, IR_LIST(self->from[STEP], self->below[STEP]));
    splitter s = {{b, split_loop, self->r->map}, self, ir_region_param(steps, 0), {0}};
    s.thirds[ROW] = open_thirds(b);
    if (!self->x.reads_early) s.thirds[COLUMN] = open_thirds(b);
    inline_with(&s.r, step, IR_LIST(s.step));
    self->r->map = s.r.map;
    while (b->region != host) ir_close(b, b->region->owner);
}

// Adds to `holds` that all of a table's elements exist and are different ones, also those that no iteration reaches.
static ir_node *and_table_is_whole(const relaxer *self, uint32_t table, ir_node *holds) {
    ir_builder *b = self->r->b;
    ir_node *array = ir_arg(self->x.tables.at[table], 0), *draft = ir_open_draft(b);
    ir_node *nest = open_all_elements(self);
    const ir_region *body = nest->regions[0];
    ir_node *place = subscript(self, table, body->params);
    ir_store(b, array, place, ir_bits(b, type_of(self, table), 0), NULL, 0);
    access store = access_of(vec_last(&body->nodes));
    ir_close(b, nest);
    ir_abandon(b, draft);
    ir_rewriter same = {.b = b};
    interval_finder finder = finder_for(&same, body);
    interval reach = interval_in(&finder, body, place);
    if (!reach.low || !reach.high) return NULL;
    ir_node *length =
        ir_with_int(b, IR_DIV, ir_make(b, IR_SIZE, IR_I64, IR_LIST(array)), ir_scalar_bytes(type_of(self, table)));
    holds = both(b, both(b, holds, reach.valid),
                 both(b, ir_binary(b, IR_LE, ir_i64(b, 0), reach.low), ir_binary(b, IR_LT, reach.high, length)));
    dependence_analysis *analysis = dependence_analysis_create(b->function, NULL);
    ir_each_node (node, body->nodes) ir_table_set(b->memory, &analysis->cannot_wrap, node, node);
    ir_each_node (index, body->params) {
        dependence_query query = carried_by(index, store, store);
        holds = and_independent(analysis, holds, &query, &same, body);
    }
    return holds;
}

// The host's test that no check can fail, and that each step has a row and a column. NULL if there is no hope of that.
static ir_node *is_legal(relaxer *self) {
    ir_rewriter *r = self->r;
    ir_builder *b = r->b;
    const ir_region *step = self->x.loops[STEP]->regions[0];
    ir_node *holds = ir_bool(b, true);
    for (uint32_t i = 0; i < RELAXATION_LOOPS; i++) {
        self->from[i] = recompute(r, ir_arg(self->x.loops[i], 0), step, IR_NONE, IR_NONE);
        self->below[i] = recompute(r, ir_arg(self->x.loops[i], 1), step, IR_NONE, IR_NONE);
        self->count[i] = ir_binary(b, IR_SUB, self->below[i], self->from[i]);
        holds = both(b, holds,
                     both(b, ir_binary(b, IR_ULT, self->from[i], self->below[i]),
                          ir_with_int(b, IR_ULT, self->below[i], LONGEST_SIDE)));
        holds = both(b, holds,
                     both(b, ir_binary(b, IR_LE, self->from[i], self->from[STEP]),
                          ir_binary(b, IR_LE, self->below[STEP], self->below[i])));
    }
    interval_finder finder = finder_for(r, step);
    ir_nodes all = ir_all_nodes(b->memory, step);
    ir_each_node (guard, all) {
        if (guard->op != IR_GUARD) continue;
        bool is_from_data = false;
        ir_node *passes = sufficient_for(&finder, guard->region, ir_arg(guard, 0), &is_from_data);
        if (!passes || is_from_data) return NULL;
        holds = both(b, holds, passes);
    }
    for (uint32_t t = 0; holds && t < self->x.tables.count; t++) holds = and_table_is_whole(self, t, holds);
    return holds;
}

static bool is_square(const relaxer *self) {
    for (uint32_t i = ROW; i < RELAXATION_LOOPS; i++)
        if (self->from[i] != self->from[STEP] || self->below[i] != self->below[STEP]) return false;
    return true;
}

// A square nest runs this copy only when it is going to throw. Its marks are dropped, since they would only earn a
// warning.
static void copy_as_it_was(const relaxer *self) {
    ir_node model = *self->x.loops[STEP];
    model.imm = 1;
    (is_square(self) ? copy_without_marks : ir_copy_verbatim)(self->r, &model);
}

static bool offer_blocks(relaxer *self) {
    ir_builder *b = self->r->b;
    ir_node *holds = is_legal(self);
    if (!holds) return false;
    ir_node *longer = ir_binary(b, IR_MAX, self->count[ROW], self->count[COLUMN]);
    // An odd number of cache lines spreads a column over the cache.
    self->pitch =
        ir_with_int(b, IR_MUL, ir_with_int(b, IR_OR, blocks_covering(b, longer, ROW_ALIGNMENT), 1), ROW_ALIGNMENT);
    self->block = self->c->options->schedule ? TINY_BLOCK : BLOCK;
    ir_node *is_long = if_it_pays(self->c, b, ir_binary(b, IR_LE, ir_i32(b, FEWEST_STEPS), self->count[STEP]));
    ir_node *fits = ir_with_int(b, IR_LE, iteration_count(b, IR_LIST(self->count[ROW], self->pitch)), MOST_ELEMENTS);
    ir_node *is_open = ir_open(b, IR_IF, IR_LIST(self->x.is_marked ? holds : both(b, holds, is_long)));
    ir_node *branch = ir_open(b, IR_IF, IR_LIST(both(b, is_long, fits)));
    b->site = self->x.loops[ROW]->site;
    ir_node *is_done = run_in_blocks(self);
    is_done = close_or_zeros(b, branch, IR_LIST(is_done)).at[0];
    branch = ir_open(b, IR_IF, IR_LIST(ir_not(b, is_done)));
    run_step_by_step(self);
    ir_close(b, branch);
    ir_else(b, is_open);
    copy_as_it_was(self);
    ir_close(b, is_open);
    ir_add_remark(b->function, self->x.loops[STEP]->site, false,
                  "when long enough, runs in blocks of %d steps, as a product; and again one by one if a step changes "
                  "its own row or column, as with a negative cycle",
                  (int)self->block);
    return true;
}

// Serial code in a loop is better left as one kernel, and a marked loop around the nest is the parallel one.
static bool stands_on_host(const relaxation *x) {
    for (const ir_node *around = x->loops[STEP]->region->owner; around; around = around->region->owner)
        if (is_kernel(around) || (around->flags & (IR_MARKED | IR_REDUCES)) || (is_loop(around) && !x->is_marked))
            return false;
    return true;
}

// copy_as_it_was sets `imm`, so that the second run of this pass leaves that copy alone.
static bool is_wanted(const compilation *c, const ir_node *node, relaxation *x) {
    int64_t trips = constant_trips(node);
    return !node->imm && (!trips || trips >= FEWEST_STEPS || c->options->schedule) &&
           find_relaxation(c->function, node, x) && stands_on_host(x);
}

typedef struct {
    pass base;
    ir_table found; // a loop -> relaxation *
} finder;

static bool block(ir_rewriter *r, ir_node *node) {
    const relaxation *x = ir_table_get(&((finder *)r)->found, node);
    return x && offer_blocks(&(relaxer){.r = r, .c = pass_compilation(r), .x = *x});
}

void block_relaxations(const compilation *c) {
    finder f = {.base = {.r.hook = block, .c = c}};
    arena *memory = c->function->memory;
    ir_nodes all = c->options->optimises ? ir_all_nodes(memory, c->function->body) : IR_NONE;
    relaxation x;
    ir_each_node (node, all)
        if (is_wanted(c, node, &x)) ir_table_set(memory, &f.found, node, arena_copy(memory, &x, sizeof x));
    if (!f.found.capacity) return;
    ir_rewrite(c->function, &f.base.r);
    ir_prune(c->function);
}
