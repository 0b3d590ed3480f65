#include "analysis/polynomial.h"

void polynomial_add(polynomial *x, monomial product, int64_t factor) {
    for (uint32_t i = 0; i < x->count; i++) {
        polynomial_term *term = &x->terms[i];
        if (term->product != product) continue;
        x->is_lost |= __builtin_add_overflow(term->factor, factor, &term->factor);
        if (!term->factor) *term = x->terms[--x->count];
        return;
    }
    if (!factor) return;
    x->is_lost |= x->count == MOST_TERMS;
    if (x->count < MOST_TERMS) x->terms[x->count++] = (polynomial_term){product, factor};
}

polynomial polynomial_of(monomial product, int64_t factor) {
    polynomial x = {0};
    polynomial_add(&x, product, factor);
    return x;
}

static void add_scaled(polynomial *sum, monomial product, int64_t x, int64_t y) {
    int64_t factor = 0;
    sum->is_lost |= __builtin_mul_overflow(x, y, &factor);
    polynomial_add(sum, product, factor);
}

polynomial polynomial_sum(const polynomial *x, int64_t factor, const polynomial *y) {
    polynomial sum = *x;
    sum.is_lost |= y->is_lost;
    for (uint32_t i = 0; i < y->count; i++) add_scaled(&sum, y->terms[i].product, y->terms[i].factor, factor);
    return sum;
}

// The result may need more than four bytes.
static uint64_t merged(monomial x, monomial y) {
    uint64_t product = 0;
    for (int shift = 0; x || y; shift += 8) {
        monomial *higher = (x & UINT8_MAX) > (y & UINT8_MAX) ? &x : &y;
        product |= (uint64_t)(*higher & UINT8_MAX) << shift;
        *higher >>= 8;
    }
    return product;
}

polynomial polynomial_product(const polynomial *x, const polynomial *y) {
    polynomial result = {.is_lost = x->is_lost || y->is_lost};
    for (uint32_t i = 0; i < x->count; i++) {
        for (uint32_t j = 0; j < y->count; j++) {
            uint64_t product = merged(x->terms[i].product, y->terms[j].product);
            result.is_lost |= product > UINT32_MAX;
            add_scaled(&result, (monomial)product, x->terms[i].factor, y->terms[j].factor);
        }
    }
    return result;
}

int64_t polynomial_factor(const polynomial *x, monomial product) {
    for (uint32_t i = 0; i < x->count; i++)
        if (x->terms[i].product == product) return x->terms[i].factor;
    return 0;
}

bool polynomial_is_constant(const polynomial *x) {
    return !x->is_lost && (!x->count || (x->count == 1 && !x->terms[0].product));
}

bool polynomial_is_linear(const polynomial *x) {
    for (uint32_t i = 0; i < x->count; i++)
        if (!monomial_is_linear(x->terms[i].product)) return false;
    return true;
}

void polynomial_divide(const polynomial *x, uint32_t variable, polynomial *quotient, polynomial *rest) {
    *quotient = *rest = (polynomial){0};
    for (uint32_t i = 0; i < x->count; i++) {
        monomial others = 0;
        bool divides = false;
        monomial_each (each, x->terms[i].product) {
            if (each != variable || divides) others = (monomial)merged(others, each);
            divides |= each == variable;
        }
        polynomial_add(divides ? quotient : rest, others, x->terms[i].factor);
    }
}
