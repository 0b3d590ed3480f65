#include "analysis/constraints.h"

#include <string.h>

#include "ir/idioms.h"

enum { MOST_COLUMNS = 80, WORKING_CELLS = 1 << 14, MOST_SOLVES_IN_SEARCH = 96 };

void constraints_clear(constraints *system) {
    system->variable_count = system->constraints.count = system->choice_count = 0;
    system->is_loose = false;
}

polynomial constraints_add_variable(constraints *system, variable model) {
    if (system->variable_count == MOST_VARIABLES) return (polynomial){.is_lost = true};
    system->variables[++system->variable_count] = model;
    return polynomial_of(system->variable_count, 1);
}

void constraints_add(constraints *system, alternative within, bool is_equality, const polynomial *sum) {
    system->is_loose |= sum->is_lost;
    if (!sum->is_lost) vec_push(system->memory, &system->constraints, (constraint){*sum, is_equality, within});
}

void constraints_order(constraints *system, alternative within, const polynomial *x, int64_t gap, const polynomial *y) {
    polynomial slack = polynomial_sum(y, -1, x);
    polynomial_add(&slack, 0, -gap);
    constraints_add(system, within, false, &slack);
}

alternative constraints_add_choice(constraints *system, alternative within) {
    system->is_loose |= system->choice_count == MOST_CHOICES_IN_SYSTEM;
    if (system->choice_count == MOST_CHOICES_IN_SYSTEM) return 0;
    system->choices[system->choice_count] = within;
    return (2 * system->choice_count++) + 1;
}

static bool is_unbounded(range x) {
    return x.low == INT64_MIN || x.high == INT64_MAX;
}

static range range_product(range x, range y) {
    range product = {INT64_MAX, INT64_MIN};
    for (int corner = 0; corner < 4; corner++) {
        int64_t value = 0;
        if (is_unbounded(x) || is_unbounded(y) ||
            __builtin_mul_overflow(corner & 1 ? x.high : x.low, corner & 2 ? y.high : y.low, &value))
            return range_of_type(IR_I64);
        if (value < product.low) product.low = value;
        if (value > product.high) product.high = value;
    }
    return product;
}

range constraints_range(const constraints *system, const polynomial *sum) {
    range total = {0, 0};
    for (uint32_t i = 0; i < sum->count; i++) {
        range term = {sum->terms[i].factor, sum->terms[i].factor};
        monomial_each (each, sum->terms[i].product) term = range_product(term, system->variables[each].bounds);
        if (is_unbounded(term) || __builtin_add_overflow(total.low, term.low, &total.low) ||
            __builtin_add_overflow(total.high, term.high, &total.high))
            return range_of_type(IR_I64);
    }
    return sum->is_lost ? range_of_type(IR_I64) : total;
}

origin constraints_origin(const constraints *system, const polynomial *sum) {
    origin worst = sum->is_lost ? ORIGIN_OPAQUE : ORIGIN_EXACT;
    for (uint32_t i = 0; i < sum->count; i++)
        monomial_each (each, sum->terms[i].product)
            if (system->variables[each].origin > worst) worst = system->variables[each].origin;
    return worst;
}

// The monomials of the rows. The first is the constant's.
typedef struct {
    monomial at[MOST_COLUMNS];
    uint32_t count;
} columns;

// MOST_COLUMNS if there is no room for a new one.
static uint32_t column_of(columns *all, monomial product) {
    uint32_t column = 0;
    while (column < all->count && all->at[column] != product) column++;
    if (column == all->count && column < MOST_COLUMNS) all->at[all->count++] = product;
    return column;
}

static bool is_chosen(const constraint *row, uint64_t chosen) {
    return (chosen >> row->within) & 1;
}

// The constraints that limit a variable to its range: none, one or two.
static uint32_t bounding_rows(const constraints *system, monomial product, polynomial rows[2]) {
    if (!product || !monomial_is_linear(product) || system->variables[product].is_bounded) return 0;
    range bounds = system->variables[product].bounds;
    uint32_t count = 0;
    for (int sign = 1; sign >= -1; sign -= 2) {
        int64_t bound = sign > 0 ? bounds.low : bounds.high;
        if (bound == INT64_MIN || bound == INT64_MAX) continue;
        rows[count] = polynomial_of(product, sign);
        polynomial_add(&rows[count++], 0, -sign * bound);
    }
    return count;
}

static bool write_row(omega_system *matrix, columns *all, const polynomial *sum) {
    if ((size_t)(matrix->rows + 1) * all->count > matrix->capacity) return false;
    int64_t *row = matrix->cells + ((size_t)matrix->rows++ * all->count);
    memset(row, 0, all->count * sizeof *row);
    for (uint32_t i = 0; i < sum->count; i++) row[column_of(all, sum->terms[i].product)] = sum->terms[i].factor;
    return true;
}

static omega_answer solve_chosen(constraints *system, uint64_t chosen) {
    int64_t cells[WORKING_CELLS];
    columns all = {.count = 1};
    if (system->most_effort && system->effort > system->most_effort) system->solves_left = 0;
    if (system->last_effort && system->effort > system->last_effort) system->solves_left = 0;
    if (system->solves_left-- <= 0) return OMEGA_UNKNOWN;
    vec_each (row, &system->constraints)
        for (uint32_t i = 0; is_chosen(row, chosen) && i < row->sum.count; i++)
            if (column_of(&all, row->sum.terms[i].product) == MOST_COLUMNS) return OMEGA_UNKNOWN;
    omega_system matrix = {cells, WORKING_CELLS, .variables = all.count - 1, .effort = &system->effort};
    bool fits = true;
    for (int equalities = 1; equalities >= 0; equalities--) {
        matrix.equalities = matrix.rows;
        vec_each (row, &system->constraints)
            if (is_chosen(row, chosen) && row->is_equality == equalities) fits &= write_row(&matrix, &all, &row->sum);
    }
    for (uint32_t column = 1; column < all.count; column++) {
        polynomial bounds[2];
        for (uint32_t i = bounding_rows(system, all.at[column], bounds); i-- > 0;)
            fits &= write_row(&matrix, &all, &bounds[i]);
    }
    return fits ? omega_solve(matrix) : OMEGA_UNKNOWN;
}

// An alternative only adds constraints, so the search goes on only where there is still a solution.
static omega_answer search(constraints *system, uint64_t chosen, uint32_t choice, int *solves_left) {
    if ((*solves_left)-- <= 0) return OMEGA_UNKNOWN;
    omega_answer answer = solve_chosen(system, chosen);
    while (choice < system->choice_count && !((chosen >> system->choices[choice]) & 1)) choice++;
    if (answer == OMEGA_NO || choice == system->choice_count) return answer;
    answer = OMEGA_NO;
    for (uint32_t arm = 1; arm <= 2 && answer != OMEGA_YES; arm++) {
        omega_answer own = search(system, chosen | UINT64_C(1) << ((2 * choice) + arm), choice + 1, solves_left);
        if (own != OMEGA_NO) answer = own;
    }
    return answer;
}

static omega_answer search_all(constraints *system) {
    int solves_left = MOST_SOLVES_IN_SEARCH;
    return search(system, 1, 0, &solves_left);
}

// Whether -scale * size < x < scale * size always holds, where `size` is a variable's number.
static bool is_always_within(constraints *system, const polynomial *x, uint32_t size, int64_t scale) {
    for (int sign = 1; sign >= -1; sign -= 2) {
        polynomial excess = polynomial_of(size, -scale);
        excess = polynomial_sum(&excess, sign, x);
        if (excess.is_lost) return false;
        constraints_add(system, 0, false, &excess);
        omega_answer answer = search_all(system);
        system->constraints.count--;
        if (answer != OMEGA_NO) return false;
    }
    return true;
}

// `n * rows + columns` is 0 only if both parts are, where -n < columns < n. So a[i * n + j] is as good as a[i][j],
// and a[(i * n + j) * 3 + k] as a[i][3 * j + k].
static bool delinearise(constraints *system, uint32_t position) {
    constraint whole = system->constraints.at[position];
    if (!whole.is_equality || whole.within || polynomial_is_linear(&whole.sum)) return false;
    for (uint32_t size = 1; size <= system->variable_count; size++) {
        polynomial rows, rest;
        polynomial_divide(&whole.sum, size, &rows, &rest);
        int64_t scale = 0;
        for (uint32_t i = 0; i < rows.count; i++) scale = common_divisor(scale, rows.terms[i].factor);
        if (!system->variables[size].is_common || polynomial_is_constant(&rows) || !polynomial_is_linear(&rest) ||
            scale <= 0 || !is_always_within(system, &rest, size, scale))
            continue;
        system->constraints.at[position].sum = rows;
        constraints_add(system, 0, true, &rest);
        return true;
    }
    return false;
}

omega_answer constraints_solve(constraints *system) {
    for (uint32_t position = 0; position < system->constraints.count; position++)
        while (delinearise(system, position)) continue;
    vec_each (row, &system->constraints) system->is_loose |= !polynomial_is_linear(&row->sum);
    return search_all(system);
}

typedef struct {
    const constraints *system;
    ir_rewriter *r;
    const ir_region *kernel;
    columns unknowns;
} emitter;

// A condition around the kernel may have led to values in an earlier branch, which the host no longer has.
static bool is_launch_value(const emitter *e, uint32_t number) {
    const ir_node *value = e->system->variables[number].value;
    return value && value->type == IR_I32 && !ir_is_inside(value, e->kernel) &&
           (!value->region || ir_encloses(value->region, e->kernel));
}

// The term's one variable that the host does not know, or 0. MOST_COLUMNS if the term will not do: it has more such
// variables, or its factor might not fit in 64 bits.
static uint32_t unknown_of(const emitter *e, polynomial_term term) {
    uint32_t unknown = 0;
    int bits = 64 - __builtin_clzll((uint64_t)(term.factor < 0 ? -(term.factor + 1) : term.factor - 1) | 1);
    monomial_each (each, term.product) {
        if (unknown && !is_launch_value(e, each)) return MOST_COLUMNS;
        if (is_launch_value(e, each))
            bits += 31;
        else
            unknown = each;
    }
    return bits <= 63 ? unknown : MOST_COLUMNS;
}

static bool can_emit(const emitter *e, const constraint *row) {
    for (uint32_t i = 0; i < row->sum.count; i++)
        if (unknown_of(e, row->sum.terms[i]) == MOST_COLUMNS) return false;
    return !row->within;
}

static void emit_row(emitter *e, const polynomial *sum, ir_nodes *cells) {
    ir_builder *b = e->r->b;
    uint32_t first = cells->count;
    for (uint32_t i = 0; i < e->unknowns.count; i++) vec_push(b->memory, cells, ir_i64(b, 0));
    for (uint32_t i = 0; i < sum->count; i++) {
        ir_node *factor = ir_i64(b, sum->terms[i].factor);
        monomial_each (each, sum->terms[i].product) {
            ir_node *value = (ir_node *)e->system->variables[each].value;
            if (is_launch_value(e, each)) factor = ir_binary(b, IR_MUL, to_i64(b, ir_mapped(e->r, value)), factor);
        }
        ir_node **cell = &cells->at[first + column_of(&e->unknowns, unknown_of(e, sum->terms[i]))];
        *cell = ir_binary(b, IR_ADD, factor, *cell);
    }
}

// Leaving out a constraint only adds solutions, so the choices are left out.
ir_node *constraints_launch_condition(const constraints *system, ir_rewriter *r, const ir_region *kernel) {
    ir_builder *b = r->b;
    emitter e = {system, r, kernel, .unknowns.count = 1};
    vec_each (row, &system->constraints)
        for (uint32_t i = 0; can_emit(&e, row) && i < row->sum.count; i++)
            column_of(&e.unknowns, unknown_of(&e, row->sum.terms[i]));
    ir_nodes cells = {0};
    uint32_t equalities = 0;
    for (int is_equality = 1; is_equality >= 0; is_equality--) {
        equalities = cells.count / e.unknowns.count;
        vec_each (row, &system->constraints)
            if (row->is_equality == is_equality && can_emit(&e, row)) emit_row(&e, &row->sum, &cells);
    }
    for (uint32_t column = 1; column < e.unknowns.count; column++) {
        polynomial bounds[2];
        for (uint32_t i = bounding_rows(system, e.unknowns.at[column], bounds); i-- > 0;)
            emit_row(&e, &bounds[i], &cells);
    }
    ir_nodes shape =
        IR_LIST(ir_i64(b, e.unknowns.count - 1), ir_i64(b, cells.count / e.unknowns.count), ir_i64(b, equalities));
    ir_nodes arguments = {0};
    ir_each_node (size, shape) vec_push(b->memory, &arguments, size);
    ir_each_node (cell, cells) vec_push(b->memory, &arguments, cell);
    return ir_make(b, IR_UNSOLVABLE, IR_BOOL, arguments);
}
