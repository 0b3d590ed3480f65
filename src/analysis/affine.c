#include "analysis/affine.h"

#include "analysis/aliases.h"
#include "ir/queries.h"

enum { DEEPEST_FORM = 48, DEEPEST_CONDITION = 8, MOST_VARIABLES_FOR_CONDITIONS = 40, MOST_NODES_IN_COMMON = 64 };

static const int64_t WRAP = INT64_C(1) << 32;
static const polynomial zero = {0};

static affine_entry entry_of(affine_forms *forms, const ir_node *value, dependence_end end);
static void require(affine_forms *forms, const ir_node *condition, bool truth, dependence_end end, alternative within,
                    int depth);

void affine_clear(affine_forms *forms) {
    constraints_clear(&forms->system);
    forms->entries.count = 0;
    forms->common = forms->around = NULL;
    forms->common_indices = IR_NONE;
    forms->takes_first_trips = forms->keeps_ends_whole = forms->has_ends_from_data = false;
}

static bool any_follows_data(affine_forms *forms, ir_nodes values) {
    ir_each_node (value, values)
        if (affine_follows_data(forms, value)) return true;
    return false;
}

static bool slot_follows_data(affine_forms *forms, const ir_node *owner, uint32_t slot) {
    bool is_counted = owner->op == IR_FOR, repeats = owner->op == IR_LOOP;
    if (owner->op != IR_IF && affine_follows_data(forms, ir_arg(owner, slot + (is_counted ? 2 : 0)))) return true;
    for (int i = 0; i < 2 && owner->regions[i]; i++)
        if (affine_follows_data(forms, ir_arg(ir_terminator(owner->regions[i]), slot + repeats))) return true;
    return affine_follows_data(forms, repeats ? ir_arg(ir_terminator(owner->regions[0]), 0) : ir_arg(owner, 0)) ||
           (is_counted && affine_follows_data(forms, ir_arg(owner, 1)));
}

bool affine_follows_data(affine_forms *forms, const ir_node *value) {
    if (!value->region || ir_has_trait(value, IR_OP_ALLOCATES)) return false;
    bool *known = ir_table_get(&forms->follows_data, value);
    if (known) return *known;
    // A carried value depends on itself, so it counts as free of data while it is being examined.
    known = arena_new(forms->system.memory, bool, 1);
    ir_table_set(forms->system.memory, &forms->follows_data, value, known);
    const ir_node *owner = value->op == IR_RESULT ? value->owner : value->region->owner;
    if (value->op != IR_ARG && value->op != IR_RESULT)
        return *known = !ir_has_trait(value, IR_OP_PURE) || any_follows_data(forms, value->args);
    bool is_index = value->op == IR_ARG && owner->op != IR_LOOP && (owner->op != IR_FOR || !value->imm);
    if (is_index) return false;
    if (owner->op != IR_IF && owner->op != IR_FOR && owner->op != IR_LOOP) return *known = true;
    return *known =
               slot_follows_data(forms, owner, (uint32_t)value->imm - (value->op == IR_ARG && owner->op == IR_FOR));
}

static bool is_common(const affine_forms *forms, const ir_node *value, int *budget) {
    if (!value->region || ir_encloses(value->region, forms->common) || ir_list_has(forms->common_indices, value))
        return true;
    if (--*budget < 0 || (value->op != IR_LOAD && !ir_has_trait(value, IR_OP_PURE))) return false;
    ir_each_node (argument, value->args)
        if (!is_common(forms, argument, budget)) return false;
    return value->op != IR_LOAD ||
           (forms->around && !region_touches(forms->launch.function, forms->around, ir_arg(value, 0), IR_OP_WRITES));
}

static bool fits(range x, range within) {
    return x.low >= within.low && x.high <= within.high && x.low != INT64_MIN && x.high != INT64_MAX;
}

static range narrowed(range x, range other) {
    return (range){x.low > other.low ? x.low : other.low, x.high < other.high ? x.high : other.high};
}

static range range_of(const affine_forms *forms, const polynomial *form) {
    return constraints_range(&forms->system, form);
}

static origin origin_of(const affine_forms *forms, const polynomial *x, const polynomial *y) {
    origin first = constraints_origin(&forms->system, x), second = constraints_origin(&forms->system, y);
    return first > second ? first : second;
}

static polynomial add_variable(affine_forms *forms, const affine_entry *of, origin from, range bounds) {
    bounds = narrowed(bounds, range_of_type(of->value->type));
    return constraints_add_variable(&forms->system, (variable){of->value, of->end == END_BOTH, false, from, bounds});
}

static polynomial opaque(affine_forms *forms, const affine_entry *of, range bounds) {
    bool follows_data = affine_follows_data(forms, of->value);
    forms->system.is_loose |= !follows_data;
    return add_variable(forms, of, follows_data ? ORIGIN_DATA : ORIGIN_OPAQUE, bounds);
}

static void require_equal(affine_forms *forms, alternative within, const polynomial *x, const polynomial *y) {
    polynomial difference = polynomial_sum(x, -1, y);
    constraints_add(&forms->system, within, true, &difference);
}

// The form minus an unknown multiple of 2^32.
static polynomial wrapped(affine_forms *forms, const polynomial *form) {
    polynomial turns = constraints_add_variable(
        &forms->system, (variable){.origin = origin_of(forms, form, form), .bounds = range_of_type(IR_I64)});
    return polynomial_sum(form, -WRAP, &turns);
}

static void remember(affine_forms *forms, const affine_entry *entry) {
    vec_push(forms->system.memory, &forms->entries, *entry);
}

static const affine_entry *recall(const affine_forms *forms, const affine_entry *wanted, bool is_exact) {
    vec_each (entry, &forms->entries)
        if (entry->end == wanted->end && entry->is_exact >= is_exact && is_same_value(entry->value, wanted->value))
            return entry;
    return NULL;
}

// A variable that has the entry's value.
static polynomial as_variable(affine_forms *forms, const affine_entry *entry) {
    for (uint32_t number = 1; entry->end == END_BOTH && number <= forms->system.variable_count; number++) {
        const variable *known = &forms->system.variables[number];
        if (known->is_common && known->value && is_same_value(known->value, entry->value))
            return polynomial_of(number, 1);
    }
    if (!entry->is_exact && entry->value->type != IR_I32) return opaque(forms, entry, range_of_type(IR_I64));
    polynomial form = entry->is_exact ? entry->form : wrapped(forms, &entry->form);
    polynomial result = add_variable(forms, entry, origin_of(forms, &form, &form), range_of(forms, &form));
    require_equal(forms, 0, &result, &form);
    return result;
}

polynomial affine_value(affine_forms *forms, const ir_node *value, dependence_end end) {
    affine_entry entry = entry_of(forms, value, end);
    const affine_entry *known = entry.is_exact ? &entry : recall(forms, &entry, true);
    if (known) return known->form;
    entry.form = as_variable(forms, &entry);
    entry.is_exact = true;
    remember(forms, &entry);
    return entry.form;
}

static bool has_index_with_loaded_end(affine_forms *forms, const polynomial *form) {
    for (uint32_t i = 0; i < form->count; i++) {
        monomial_each (each, form->terms[i].product) {
            const ir_node *index = forms->system.variables[each].value;
            if (index && loop_below(index) &&
                (affine_follows_data(forms, loop_below(index)) ||
                 (loop_from(index) && affine_follows_data(forms, loop_from(index)))))
                return true;
        }
    }
    return false;
}

polynomial affine_difference(affine_forms *forms, const ir_node *x, const ir_node *y) {
    affine_entry first = entry_of(forms, x, END_FIRST), second = entry_of(forms, y, END_SECOND);
    if (x->type != IR_I32 || y->type != IR_I32) {
        first.form = affine_value(forms, x, END_FIRST);
        second.form = affine_value(forms, y, END_SECOND);
        first.is_exact = second.is_exact = true;
    }
    polynomial difference = polynomial_sum(&first.form, -1, &second.form);
    if ((first.is_exact && second.is_exact) || fits(range_of(forms, &difference), (range){-INT32_MAX, INT32_MAX}))
        return difference;
    // By marking the loop, the programmer promises that a loaded stride or bound does not make an index wrap.
    bool has_loaded_stride = origin_of(forms, &difference, &zero) == ORIGIN_DATA && !polynomial_is_linear(&difference);
    bool is_promised = forms->launch.bindings && (has_loaded_stride || has_index_with_loaded_end(forms, &difference));
    return is_promised ? difference : wrapped(forms, &difference);
}

// A size such as `n + 2` stays one variable in a product, so that the product can be delinearised.
static polynomial factor_of(affine_forms *forms, const affine_entry *factor, const affine_entry *other) {
    bool is_size = factor->end == END_BOTH && factor->form.count > 1 && !polynomial_is_constant(&other->form);
    return is_size && other->end != END_BOTH ? as_variable(forms, factor) : factor->form;
}

static void set_sum_or_product(affine_forms *forms, affine_entry *entry) {
    const ir_node *node = entry->value;
    affine_entry operands[2];
    bool cannot_wrap = (node->flags & IR_NO_WRAP) || ir_table_get(&forms->cannot_wrap, node);
    for (uint32_t i = 0; i < 2; i++) {
        operands[i] = entry_of(forms, ir_arg(node, i), entry->end);
        if (!cannot_wrap || operands[i].is_exact) continue;
        operands[i].form = affine_value(forms, ir_arg(node, i), entry->end);
        operands[i].is_exact = true;
    }
    if (node->op == IR_MUL) {
        polynomial x = factor_of(forms, &operands[0], &operands[1]), y = factor_of(forms, &operands[1], &operands[0]);
        entry->form = polynomial_product(&x, &y);
    } else {
        entry->form = polynomial_sum(&operands[0].form, node->op == IR_ADD ? 1 : -1, &operands[1].form);
    }
    entry->is_exact = cannot_wrap;
}

// Whether some term multiplies two values that differ between the ends, as `i * (i + 1)` does.
static bool is_curved(const affine_forms *forms, const polynomial *x) {
    for (uint32_t i = 0; i < x->count; i++) {
        uint32_t varying = 0;
        monomial_each (each, x->terms[i].product) varying += !forms->system.variables[each].is_common;
        if (varying > 1) return true;
    }
    return false;
}

// floor(x / divisor), for a positive divisor.
static polynomial floor_quotient(affine_forms *forms, const polynomial *x, const polynomial *divisor, range bounds,
                                 alternative within) {
    origin from = origin_of(forms, x, divisor);
    if (from == ORIGIN_EXACT && is_curved(forms, x)) from = ORIGIN_OPAQUE;
    polynomial result =
        constraints_add_variable(&forms->system, (variable){.is_bounded = true, .origin = from, .bounds = bounds});
    polynomial multiple = polynomial_product(&result, divisor), rest = polynomial_sum(x, -1, &multiple);
    constraints_order(&forms->system, within, &zero, 0, &rest);
    constraints_order(&forms->system, within, &rest, 1, divisor);
    return result;
}

static polynomial shifted_right(affine_forms *forms, const polynomial *x, int places) {
    if (!places) return *x;
    range bounds = range_of(forms, x);
    if (fits(bounds, range_of_type(IR_I64))) bounds = (range){bounds.low >> places, bounds.high >> places};
    polynomial divisor = polynomial_of(0, INT64_C(1) << places);
    return floor_quotient(forms, x, &divisor, bounds, 0);
}

// Java's quotient, which rounds towards 0. It is remembered as a division's, so that a remainder shares it.
static polynomial quotient_of(affine_forms *forms, const affine_entry *entry, const polynomial *x,
                              const polynomial *y) {
    ir_node *division = arena_copy(forms->system.memory, entry->value, sizeof *division);
    division->op = IR_DIV;
    affine_entry own = {division, entry->end, .is_exact = true};
    const affine_entry *known = recall(forms, &own, true);
    if (known) return known->form;
    range dividend = narrowed(range_of(forms, x), range_of_type(division->type));
    int64_t least_divisor = range_of(forms, y).low > 1 ? range_of(forms, y).low : 1;
    range bounds = {dividend.low < 0 ? dividend.low / least_divisor : 0,
                    dividend.high > 0 ? dividend.high / least_divisor : 0};
    bool has_sign = dividend.low < 0 && !(division->flags & IR_SAFE);
    alternative signs = has_sign ? constraints_add_choice(&forms->system, 0) : 0;
    if (has_sign && !signs) return (polynomial){.is_lost = true};
    own.form = floor_quotient(forms, x, y, bounds, signs);
    if (signs) {
        polynomial multiple = polynomial_product(&own.form, y), rest = polynomial_sum(&multiple, -1, x);
        constraints_order(&forms->system, signs, &zero, 0, x);
        constraints_order(&forms->system, signs + 1, x, 1, &zero);
        constraints_order(&forms->system, signs + 1, &zero, 0, &rest);
        constraints_order(&forms->system, signs + 1, &rest, 1, y);
    }
    remember(forms, &own);
    return own.form;
}

static polynomial division_form(affine_forms *forms, affine_entry *entry) {
    const ir_node *node = entry->value;
    polynomial x = affine_value(forms, ir_arg(node, 0), entry->end),
               y = affine_value(forms, ir_arg(node, 1), entry->end);
    bool is_unsigned = node->op == IR_UDIV || node->op == IR_UREM, is_safe = node->flags & IR_SAFE;
    if (!is_safe && range_of(forms, &y).low < 1) return (polynomial){.is_lost = true};
    if (!is_safe && is_unsigned && range_of(forms, &x).low < 0) {
        if (node->type != IR_I32 || range_of(forms, &y).low < 2) return (polynomial){.is_lost = true};
        polynomial sign = shifted_right(forms, &x, 31);
        x = polynomial_sum(&x, -WRAP, &sign);
        polynomial whole = floor_quotient(forms, &x, &y, (range){0, UINT32_MAX / range_of(forms, &y).low}, 0);
        polynomial multiple = polynomial_product(&whole, &y);
        return node->op == IR_UDIV ? whole : polynomial_sum(&x, -1, &multiple);
    }
    polynomial whole = quotient_of(forms, entry, &x, &y);
    if (node->op == IR_DIV || node->op == IR_UDIV) return whole;
    polynomial multiple = polynomial_product(&whole, &y);
    entry->form = polynomial_sum(&x, -1, &multiple);
    if (entry->form.is_lost || !polynomial_is_constant(&y)) return entry->form;
    // A variable of its own has the tighter range.
    int64_t largest = polynomial_factor(&y, 0) - 1;
    polynomial rest = add_variable(forms, entry, origin_of(forms, &x, &y),
                                   (range){range_of(forms, &x).low < 0 && !is_safe ? -largest : 0, largest});
    require_equal(forms, 0, &rest, &entry->form);
    return rest;
}

// Masking with one run of ones is the difference of two right shifts, each scaled back.
static polynomial mask_form(affine_forms *forms, const affine_entry *entry) {
    const ir_node *node = entry->value;
    uint64_t mask = 0;
    uint32_t side = launch_constant(&forms->launch, ir_arg(node, 1), &mask);
    if (!side && !launch_constant(&forms->launch, ir_arg(node, 0), &mask)) return (polynomial){.is_lost = true};
    if (!mask) return zero;
    int lowest = __builtin_ctzll(mask);
    uint64_t beyond = mask + (UINT64_C(1) << lowest);
    range bounds = (int64_t)mask > 0 ? (range){0, (int64_t)mask} : range_of_type(IR_I64);
    bool is_of_data = (int64_t)mask > 0 && !lowest && affine_follows_data(forms, node);
    if ((beyond & (beyond - 1)) || beyond > (uint64_t)WRAP || lowest > 32 || is_of_data)
        return opaque(forms, entry, bounds);
    polynomial x = beyond ? entry_of(forms, ir_arg(node, !side), entry->end).form
                          : affine_value(forms, ir_arg(node, !side), entry->end);
    polynomial kept = shifted_right(forms, &x, lowest);
    kept = polynomial_sum(&zero, INT64_C(1) << lowest, &kept);
    if (!beyond) return kept;
    polynomial dropped = shifted_right(forms, &x, __builtin_ctzll(beyond));
    kept = polynomial_sum(&kept, -(int64_t)beyond, &dropped);
    polynomial result = add_variable(forms, entry, origin_of(forms, &x, &x), bounds);
    require_equal(forms, 0, &result, &kept);
    return result;
}

// For a count that varies, as in `n >> level` and `1 << level`.
static range range_of_shift(affine_forms *forms, const affine_entry *entry) {
    const ir_node *node = entry->value;
    if (node->type != IR_I32 || affine_follows_data(forms, node)) return range_of_type(IR_I64);
    polynomial x = affine_value(forms, ir_arg(node, 0), entry->end);
    range bounds = narrowed(range_of(forms, &x), range_of_type(IR_I32));
    if (bounds.low < 0) return range_of_type(IR_I64);
    if (node->op != IR_SHL) return (range){0, bounds.high};
    polynomial count = affine_value(forms, ir_arg(node, 1), entry->end);
    range places = range_of(forms, &count);
    if (!fits(places, (range){0, 31}) || places.low > places.high || bounds.low > bounds.high)
        return range_of_type(IR_I64);
    bounds = (range){bounds.low << places.low, bounds.high << places.high};
    return fits(bounds, range_of_type(IR_I32)) ? bounds : range_of_type(IR_I64);
}

static polynomial shift_form(affine_forms *forms, affine_entry *entry) {
    const ir_node *node = entry->value;
    uint64_t count = 0;
    bool is_known = launch_constant(&forms->launch, ir_arg(node, 1), &count);
    int places = (int)(count & (node->type == IR_I64 ? 63 : 31));
    if (!is_known) return opaque(forms, entry, range_of_shift(forms, entry));
    if (places > 32) return (polynomial){.is_lost = true};
    if (node->op == IR_SHL) {
        polynomial x = entry_of(forms, ir_arg(node, 0), entry->end).form;
        entry->is_exact = false;
        return polynomial_sum(&zero, INT64_C(1) << places, &x);
    }
    polynomial x = affine_value(forms, ir_arg(node, 0), entry->end);
    if (node->op == IR_SHR || !places || range_of(forms, &x).low >= 0) return shifted_right(forms, &x, places);
    return opaque(forms, entry, (range){0, (int64_t)((node->type == IR_I64 ? UINT64_MAX : UINT32_MAX) >> places)});
}

// The form of a selection, or with no condition, of the entry's minimum or maximum.
static polynomial choice_form(affine_forms *forms, const affine_entry *entry, const ir_node *condition,
                              const ir_node *then, const ir_node *otherwise) {
    uint64_t truth = 0;
    if (condition && launch_constant(&forms->launch, condition, &truth))
        return affine_value(forms, truth ? then : otherwise, entry->end);
    polynomial x = affine_value(forms, then, entry->end), y = affine_value(forms, otherwise, entry->end);
    range first = range_of(forms, &x), second = range_of(forms, &y);
    range bounds = {first.low < second.low ? first.low : second.low,
                    first.high > second.high ? first.high : second.high};
    bool is_least = entry->value->op == IR_MIN;
    if (!condition) {
        if (first.high <= second.low || second.high <= first.low) return (first.high <= second.low) == is_least ? x : y;
        range overlap = narrowed(first, second);
        bounds = is_least ? (range){bounds.low, overlap.high} : (range){overlap.low, bounds.high};
    }
    polynomial result = add_variable(forms, entry, origin_of(forms, &x, &y), bounds);
    alternative arms = constraints_add_choice(&forms->system, 0);
    for (uint32_t arm = 0; arm < 2; arm++) {
        const polynomial *own = arm ? &y : &x;
        if (!condition) constraints_order(&forms->system, 0, is_least ? &result : own, 0, is_least ? own : &result);
        if (arms) require_equal(forms, arms + arm, &result, own);
        if (arms && condition) require(forms, condition, !arm, entry->end, arms + arm, DEEPEST_CONDITION);
    }
    return result;
}

static bool has_division_or_choice(const ir_node *value, int depth) {
    if (!value->region || value->op == IR_ARG) return false;
    if (!depth || (value->op != IR_ADD && value->op != IR_SUB && value->op != IR_MUL)) return true;
    return has_division_or_choice(ir_arg(value, 0), depth - 1) || has_division_or_choice(ir_arg(value, 1), depth - 1);
}

// The form of a loop's bound. Where both subscripts are loaded, the divisions and selections in a bound cost the solver
// much and prove nothing, so the bound may stay one variable.
static polynomial end_form(affine_forms *forms, const ir_node *value, dependence_end end) {
    int budget = MOST_NODES_IN_COMMON;
    uint64_t bits = 0;
    affine_entry whole = {value, END_BOTH, .is_exact = true};
    if (forms->keeps_ends_whole && value->region && is_common(forms, value, &budget) && !recall(forms, &whole, false) &&
        !affine_follows_data(forms, value) && has_division_or_choice(value, DEEPEST_CONDITION) &&
        !launch_constant(&forms->launch, value, &bits)) {
        forms->system.is_loose = true;
        whole.form = add_variable(forms, &whole, ORIGIN_EXACT, range_of_type(IR_I64));
        remember(forms, &whole);
    }
    return affine_value(forms, value, end);
}

// The index of an inner loop with a loaded start counts as data. If only its end is loaded, the caller can ask about
// just its first trip.
static polynomial index_form(affine_forms *forms, const affine_entry *entry) {
    const ir_node *loop = entry->value->region->owner, *start = loop_from(entry->value);
    if (forms->ignores_bounds) return add_variable(forms, entry, ORIGIN_EXACT, range_of_type(IR_I64));
    polynomial from = start ? end_form(forms, start, entry->end) : zero;
    polynomial below = end_form(forms, loop_below(entry->value), entry->end);
    bool is_inner = forms->around && loop->regions[0] != forms->around && ir_encloses(forms->around, loop->regions[0]);
    origin first = is_inner ? origin_of(forms, &from, &from) : ORIGIN_EXACT;
    range bounds = {range_of(forms, &from).low,
                    narrowed(range_of(forms, &below), range_of_type(entry->value->type)).high};
    if (bounds.high != INT64_MAX && bounds.high != INT64_MIN) bounds.high--;
    polynomial index = add_variable(forms, entry, first, bounds);
    if (!index.is_lost) forms->system.variables[index.terms[0].product].is_bounded = true;
    constraints_order(&forms->system, 0, &from, 0, &index);
    constraints_order(&forms->system, 0, &index, 1, &below);
    if (!is_inner || origin_of(forms, &below, &below) != ORIGIN_DATA) return index;
    forms->has_ends_from_data = true;
    if (forms->takes_first_trips) require_equal(forms, 0, &index, &from);
    return index;
}

// Whether `value` lies between 0 and `carried`, provided that `carried + 1` is positive.
static bool is_part_of(const ir_node *value, const ir_node *carried, int depth) {
    if (value == carried || !depth) return value == carried;
    if (value->op == IR_RESULT && value->owner->op == IR_IF)
        return is_part_of(ir_arg(ir_terminator(value->owner->regions[0]), (uint32_t)value->imm), carried, depth - 1) &&
               is_part_of(ir_arg(ir_terminator(value->owner->regions[1]), (uint32_t)value->imm), carried, depth - 1);
    if (value->op == IR_SELECT)
        return is_part_of(ir_arg(value, 1), carried, depth - 1) && is_part_of(ir_arg(value, 2), carried, depth - 1);
    if (value->op != IR_DIV && value->op != IR_SHR && value->op != IR_USHR) return false;
    const ir_node *whole = ir_arg(value, 0), *by = ir_arg(value, 1);
    bool halves = ir_is_int(by, value->op == IR_DIV ? 2 : 1);
    if (halves && whole->op == IR_ADD && ir_is_int(ir_arg(whole, 1), 1)) whole = ir_arg(whole, 0); // rounding up
    return (value->op != IR_DIV || (by->op == IR_CONST && (int64_t)by->imm > 0)) &&
           is_part_of(whole, carried, depth - 1);
}

// A size that shrinks from trip to trip, as in `for (m = n; m > 1; m /= 2)`, stays between 0 and its start.
static polynomial carried_form(affine_forms *forms, const affine_entry *entry) {
    const ir_node *carried = entry->value, *loop = carried->region->owner;
    if (loop->op != IR_FOR && loop->op != IR_LOOP) return (polynomial){.is_lost = true};
    uint32_t position = (uint32_t)carried->imm;
    const ir_node *next = ir_arg(ir_terminator(carried->region), loop->op == IR_FOR ? position - 1 : position + 1);
    if (!is_part_of(next, carried, DEEPEST_CONDITION)) return (polynomial){.is_lost = true};
    polynomial start = affine_value(forms, ir_arg(loop, position + (loop->op == IR_FOR)), entry->end);
    if (!fits(range_of(forms, &start), (range){0, INT32_MAX - 1})) return (polynomial){.is_lost = true};
    polynomial size = opaque(forms, entry, (range){0, range_of(forms, &start).high});
    constraints_order(&forms->system, 0, &size, 0, &start);
    return size;
}

static polynomial conversion_form(affine_forms *forms, affine_entry *entry) {
    const ir_node *node = entry->value, *source = ir_arg(node, 0);
    if (ir_is_float(source->type) || (node->type < IR_I32 && node->type < source->type))
        return (polynomial){.is_lost = true};
    if (source->type == IR_BOOL) {
        ir_node *constants = arena_new(forms->system.memory, ir_node, 2);
        for (uint64_t i = 0; i < 2; i++) constants[i] = (ir_node){.op = IR_CONST, .type = node->type, .imm = i};
        return choice_form(forms, entry, source, &constants[1], &constants[0]);
    }
    if (node->type < source->type) {
        entry->is_exact = false;
        return entry_of(forms, source, entry->end).form;
    }
    if (node->op == IR_ZEXT) return opaque(forms, entry, (range){0, (2 * range_of_type(source->type).high) + 1});
    return affine_value(forms, source, entry->end);
}

static polynomial parameter_form(affine_forms *forms, const affine_entry *entry) {
    polynomial own = add_variable(forms, entry, ORIGIN_EXACT, launch_range(&forms->launch, entry->value));
    const binding *all = forms->launch.bindings;
    for (uint32_t number = 1; all && !own.is_lost && number < forms->system.variable_count; number++) {
        const ir_node *value = forms->system.variables[number].value;
        if (!value || value->op != IR_PARAM) continue;
        const binding *x = &all[entry->value->imm], *y = &all[value->imm];
        polynomial other = polynomial_of(number, 1);
        if (x->follows == y) constraints_order(&forms->system, 0, &other, x->least_lead, &own);
        if (y->follows == x) constraints_order(&forms->system, 0, &own, y->least_lead, &other);
    }
    return own;
}

static polynomial defined_form(affine_forms *forms, affine_entry *entry) {
    const ir_node *node = entry->value;
    switch (node->op) {
    case IR_PARAM: return parameter_form(forms, entry);
    case IR_ADD:
    case IR_SUB:
    case IR_MUL: set_sum_or_product(forms, entry); return entry->form;
    case IR_DIV:
    case IR_REM:
    case IR_UDIV:
    case IR_UREM: return division_form(forms, entry);
    case IR_AND: return mask_form(forms, entry);
    case IR_SHL:
    case IR_SHR:
    case IR_USHR: return shift_form(forms, entry);
    case IR_MIN:
    case IR_MAX: // a choice between two loaded values would cost the solver much, and prove nothing
        if (affine_follows_data(forms, ir_arg(node, 0)) && affine_follows_data(forms, ir_arg(node, 1))) break;
        return choice_form(forms, entry, NULL, ir_arg(node, 0), ir_arg(node, 1));
    case IR_SELECT: return choice_form(forms, entry, ir_arg(node, 0), ir_arg(node, 1), ir_arg(node, 2));
    case IR_CONVERT:
    case IR_ZEXT: return conversion_form(forms, entry);
    case IR_ARG: return loop_below(node) ? index_form(forms, entry) : carried_form(forms, entry);
    case IR_RESULT:
        if (node->owner->op != IR_IF) break;
        return choice_form(forms, entry, ir_arg(node->owner, 0),
                           ir_arg(ir_terminator(node->owner->regions[0]), (uint32_t)node->imm),
                           ir_arg(ir_terminator(node->owner->regions[1]), (uint32_t)node->imm));
    default: break;
    }
    return (polynomial){.is_lost = true};
}

// Reduces the factors modulo 2^32, which keeps them small.
static void reduce_factors(polynomial *form) {
    polynomial reduced = {0};
    for (uint32_t i = 0; i < form->count; i++)
        polynomial_add(&reduced, form->terms[i].product, (int32_t)form->terms[i].factor);
    *form = reduced;
}

static affine_entry entry_of(affine_forms *forms, const ir_node *value, dependence_end end) {
    int budget = MOST_NODES_IN_COMMON;
    uint64_t bits = value->id;
    affine_entry entry = {value, is_common(forms, value, &budget) ? END_BOTH : end, .is_exact = true};
    if (value->type == IR_PTR ? ir_is_whole_buffer(value) : launch_constant(&forms->launch, value, &bits)) {
        entry.form = polynomial_of(0, (int64_t)bits);
        return entry;
    }
    const affine_entry *known = recall(forms, &entry, false);
    if (known) return *known;
    forms->depth++;
    bool is_spelt = forms->depth < DEEPEST_FORM && value->type != IR_BOOL;
    entry.form = is_spelt ? defined_form(forms, &entry) : (polynomial){.is_lost = true};
    forms->depth--;
    if (entry.form.is_lost) {
        entry.form = opaque(forms, &entry, range_of_type(IR_I64));
        entry.is_exact = true;
    }
    if (!entry.is_exact && value->type == IR_I32) reduce_factors(&entry.form);
    entry.is_exact |= fits(range_of(forms, &entry.form), range_of_type(value->type));
    remember(forms, &entry);
    return entry;
}

static void require_comparison(affine_forms *forms, const ir_node *test, bool truth, dependence_end end,
                               alternative within) {
    constraints *system = &forms->system;
    polynomial x = affine_value(forms, ir_arg(test, 0), end), y = affine_value(forms, ir_arg(test, 1), end);
    if (test->op == IR_LT || test->op == IR_LE) {
        constraints_order(system, within, truth ? &x : &y, (test->op == IR_LT) == truth, truth ? &y : &x);
    } else if (test->op == (truth ? IR_EQ : IR_NE)) {
        require_equal(forms, within, &x, &y);
    } else if (test->op == IR_ULT && range_of(forms, &y).low < 0) {
        system->is_loose |= !affine_follows_data(forms, test);
    } else if (test->op == IR_ULT && truth) {
        constraints_order(system, within, &zero, 0, &x);
        constraints_order(system, within, &x, 1, &y);
    } else {
        alternative sides = constraints_add_choice(system, within);
        if (!sides) return;
        constraints_order(system, sides, &x, 1, test->op == IR_ULT ? &zero : &y);
        constraints_order(system, sides + 1, &y, test->op != IR_ULT, &x);
    }
}

static void require_by_branch(affine_forms *forms, const ir_node *result, bool truth, dependence_end end,
                              alternative within, int depth) {
    alternative arms = constraints_add_choice(&forms->system, within);
    for (uint32_t arm = 0; arms && arm < 2; arm++) {
        const ir_node *value = result->op == IR_SELECT
                                   ? ir_arg(result, 1 + arm)
                                   : ir_arg(ir_terminator(result->owner->regions[arm]), (uint32_t)result->imm);
        require(forms, ir_arg(result->op == IR_SELECT ? result : result->owner, 0), !arm, end, arms + arm, depth);
        require(forms, value, truth, end, arms + arm, depth);
    }
}

static void require(affine_forms *forms, const ir_node *condition, bool truth, dependence_end end, alternative within,
                    int depth) {
    constraints *system = &forms->system;
    uint64_t known = 0;
    int budget = MOST_NODES_IN_COMMON;
    ir_type compared = ir_has_trait(condition, IR_OP_COMPARES) ? ir_arg(condition, 0)->type : IR_VOID;
    if (launch_constant(&forms->launch, condition, &known)) {
        if (known != truth) constraints_order(system, within, &zero, 1, &zero);
    } else if (!depth || system->variable_count > MOST_VARIABLES_FOR_CONDITIONS) {
        system->is_loose = true;
    } else if (condition->op == IR_XOR && ir_is_int(ir_arg(condition, 1), 1)) {
        require(forms, ir_arg(condition, 0), !truth, end, within, depth);
    } else if (condition->op == (truth ? IR_AND : IR_OR)) {
        ir_each_node (part, condition->args) require(forms, part, truth, end, within, depth - 1);
    } else if (condition->op == IR_AND || condition->op == IR_OR) {
        alternative parts = constraints_add_choice(system, within);
        for (uint32_t i = 0; parts && i < 2; i++)
            require(forms, ir_arg(condition, i), truth, end, parts + i, depth - 1);
    } else if (condition->op == IR_SELECT || (condition->op == IR_RESULT && condition->owner->op == IR_IF)) {
        require_by_branch(forms, condition, truth, end, within, depth - 1);
    } else if (ir_is_integer(compared) || compared == IR_PTR) {
        require_comparison(forms, condition, truth, end, within);
    } else if (is_common(forms, condition, &budget)) {
        polynomial flag = affine_value(forms, condition, end), wanted = polynomial_of(0, truth);
        require_equal(forms, within, &flag, &wanted);
    } else {
        system->is_loose |= !affine_follows_data(forms, condition);
    }
}

void affine_require(affine_forms *forms, const ir_node *condition, bool truth, dependence_end end) {
    require(forms, condition, truth, end, 0, DEEPEST_CONDITION);
}

// Recognises the host's 64-bit proof of a kernel's checks. It is long, and says nothing about dependences.
static bool is_proof(const ir_node *condition, int depth) {
    if (ir_has_trait(condition, IR_OP_COMPARES)) return ir_arg(condition, 0)->type == IR_I64;
    if (depth && condition->op == IR_RESULT && condition->owner->op == IR_IF)
        return is_proof(ir_arg(condition->owner, 0), depth - 1);
    return depth && (condition->op == IR_AND || condition->op == IR_XOR) &&
           (is_proof(ir_arg(condition, 1), depth - 1) || is_proof(ir_arg(condition, 0), depth - 1));
}

void affine_require_context(affine_forms *forms, const ir_region *region, dependence_end end) {
    for (; region->owner; region = region->owner->region) {
        // The regions around both ends were already required for the first.
        if (end == END_SECOND && ir_encloses(region, forms->common)) return;
        const ir_node *owner = region->owner;
        if (owner->op == IR_IF && !forms->launch.bindings && ir_encloses(region, forms->common) &&
            is_proof(ir_arg(owner, 0), DEEPEST_CONDITION))
            forms->system.is_loose = true;
        else if (owner->op == IR_IF)
            affine_require(forms, ir_arg(owner, 0), region == owner->regions[0], end);
        ir_each_node (param, region->params) {
            if (!loop_below(param)) continue;
            if (forms->system.variable_count > MOST_VARIABLES_FOR_CONDITIONS)
                forms->system.is_loose = true;
            else
                affine_value(forms, param, end);
        }
    }
}
