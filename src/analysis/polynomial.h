// Sums of products of numbered variables, with integer factors. They are small, and pass by value.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { MOST_TERMS = 16, MOST_VARIABLES = 63 };

// Up to four variables, a byte each, the highest in the lowest byte. Variables count from 1, so 0 is a constant's.
typedef uint32_t monomial;

typedef struct {
    monomial product;
    int64_t factor; // never 0
} polynomial_term;

typedef struct {
    polynomial_term terms[MOST_TERMS];
    uint32_t count;
    bool is_lost; // it grew past the terms, the degree or 64 bits, and means nothing
} polynomial;

polynomial polynomial_of(monomial product, int64_t factor);
// x + factor * y
polynomial polynomial_sum(const polynomial *x, int64_t factor, const polynomial *y);
polynomial polynomial_product(const polynomial *x, const polynomial *y);
void polynomial_add(polynomial *x, monomial product, int64_t factor);
int64_t polynomial_factor(const polynomial *x, monomial product);
bool polynomial_is_constant(const polynomial *x);
bool polynomial_is_linear(const polynomial *x);
// Splits x into variable * quotient + rest.
void polynomial_divide(const polynomial *x, uint32_t variable, polynomial *quotient, polynomial *rest);

static inline bool monomial_is_linear(monomial product) {
    return product <= UINT8_MAX;
}

// Declares `variable` as each of a monomial's in turn.
#define monomial_each(variable, product)                                                                               \
    for (uint32_t variable##_rest = (product), variable; (variable = variable##_rest & UINT8_MAX);                     \
         variable##_rest >>= 8)
