#include "passes/steps/linear.h"

#include <stdlib.h>
#include <string.h>

linear linear_term(uint32_t column, int64_t factor) {
    linear term = {0};
    term.of[column] = factor;
    return term;
}

linear linear_sum(linear x, int64_t factor, linear y) {
    for (uint32_t column = 0; column < COLUMNS; column++) x.of[column] += factor * y.of[column];
    return x;
}

linear linear_order(linear x, int64_t gap, linear below) {
    below.of[CONSTANT] -= gap;
    return linear_sum(below, -1, x);
}

bool linear_is_light(const linear *x) {
    int64_t weight = 0;
    for (uint32_t column = 0; column < CONSTANT; column++) weight += llabs(x->of[column]);
    return weight <= HEAVIEST_FORM && llabs(x->of[CONSTANT]) <= (int64_t)HEAVIEST_FORM * LARGEST_SIZE;
}

unsigned linear_indices(const linear *x) {
    unsigned indices = 0;
    for (uint32_t depth = 0; depth < DEEPEST_NEST; depth++) indices |= (unsigned)(x->of[depth] != 0) << depth;
    return indices;
}

void bounds_add(bounds *set, linear bound) {
    for (linear *other = set->at; other < set->at + set->count; other++) {
        if (memcmp(other->of, bound.of, CONSTANT * sizeof *bound.of) != 0) continue;
        if (bound.of[CONSTANT] < other->of[CONSTANT]) *other = bound;
        return;
    }
    set->is_loose |= set->count == MOST_BOUNDS;
    if (set->count < MOST_BOUNDS) set->at[set->count++] = bound;
}

void bounds_add_all(bounds *set, const bounds *more) {
    for (uint32_t i = 0; i < more->count; i++) bounds_add(set, more->at[i]);
}

void bounds_eliminate(bounds *set, uint32_t column) {
    linear with[MOST_BOUNDS];
    uint32_t count = 0, kept = 0;
    for (uint32_t i = 0; i < set->count; i++) *(set->at[i].of[column] ? &with[count++] : &set->at[kept++]) = set->at[i];
    set->count = kept;
    for (const linear *low = with; low < with + count; low++) {
        for (const linear *high = with; low->of[column] > 0 && high < with + count; high++) {
            if (high->of[column] > 0) continue;
            linear sum = linear_sum(linear_sum((linear){0}, -high->of[column], *low), low->of[column], *high);
            set->is_loose |= !linear_is_light(&sum) || (low->of[column] > 1 && high->of[column] < -1);
            if (linear_is_light(&sum)) bounds_add(set, sum);
        }
    }
}

bool bounds_are_empty(const bounds *set) {
    bounds rest;
    rest.is_loose = false;
    rest.count = set->count;
    memcpy(rest.at, set->at, set->count * sizeof *set->at);
    for (uint32_t depth = DEEPEST_NEST; depth-- > 0;) bounds_eliminate(&rest, depth);
    for (uint32_t column = DEEPEST_NEST; column < CONSTANT; column++) bounds_eliminate(&rest, column);
    return rest.count && rest.at[0].of[CONSTANT] < 0;
}

bool bounds_imply(const bounds *set, linear bound) {
    bounds opposite = *set;
    bounds_add(&opposite, linear_order(bound, 1, (linear){0}));
    return bounds_are_empty(&opposite);
}

void bounds_tidy(bounds *set, uint32_t column, const bounds *known) {
    for (uint32_t i = 0; i < set->count;) {
        bounds others = *known;
        bool has_peer = false;
        for (uint32_t j = 0; j < set->count; j++) {
            if (j == i) continue;
            bounds_add(&others, set->at[j]);
            has_peer |= set->at[j].of[column] == set->at[i].of[column];
        }
        if (has_peer && bounds_imply(&others, set->at[i]))
            set->at[i] = set->at[--set->count];
        else
            i++;
    }
}
