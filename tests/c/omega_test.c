// The integer solver, beside a search of every point in a small box.
#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "base/omega.h"

enum { VARIABLES = 4, WIDTH = VARIABLES + 1, SIDE = 7, MOST_ROWS = 16, CELLS = 1 << 15 };

static int64_t draw(uint64_t *seed, int64_t low, int64_t high) {
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return low + (int64_t)((*seed >> 33) % (uint64_t)(high - low + 1));
}

static bool has_point(const omega_system *s) {
    for (int point = 0; point < SIDE * SIDE * SIDE * SIDE; point++) {
        bool holds = true;
        for (size_t r = 0; holds && r < s->rows; r++) {
            int64_t sum = s->cells[r * WIDTH];
            for (int i = 1, rest = point; i < WIDTH; i++, rest /= SIDE) sum += s->cells[r * WIDTH + i] * (rest % SIDE);
            holds = r < s->equalities ? sum == 0 : sum >= 0;
        }
        if (holds) return true;
    }
    return false;
}

static void agrees_with_a_search(void **state) {
    (void)state;
    static int64_t cells[CELLS];
    uint32_t counts[OMEGA_UNKNOWN + 1] = {0};
    for (uint64_t trial = 0, seed = 1; trial < 10000; trial++) {
        omega_system s = {cells, CELLS, VARIABLES, (uint32_t)draw(&seed, 2, 5), (uint32_t)draw(&seed, 0, 2), NULL};
        memset(cells, 0, sizeof *cells * MOST_ROWS * WIDTH);
        for (size_t i = 0; i < (size_t)s.rows * WIDTH; i++)
            cells[i] = i % WIDTH ? draw(&seed, 0, 1) * draw(&seed, -9, 9) : draw(&seed, -25, 25);
        for (size_t i = 1; i < WIDTH; i++) {
            cells[(size_t)s.rows++ * WIDTH + i] = 1;
            cells[(size_t)s.rows * WIDTH] = SIDE - 1;
            cells[(size_t)s.rows++ * WIDTH + i] = -1;
        }
        bool expected = has_point(&s);
        omega_answer answer = omega_solve(s);
        assert_int_not_equal(answer, expected ? OMEGA_NO : OMEGA_YES);
        counts[answer]++;
    }
    assert_true(counts[OMEGA_NO] > 1000 && counts[OMEGA_YES] > 1000 && counts[OMEGA_UNKNOWN] < 10);
}

// Pugh's example has real solutions but no integer one.
static void sees_a_gap_between_the_shadows(void **state) {
    (void)state;
    int64_t cells[512] = {-27, 11, 13, 45, -11, -13, 10, 7, -9, 4, -7, 9};
    assert_int_equal(omega_solve((omega_system){cells, 512, 2, 4, 0, NULL}), OMEGA_NO);
}

static void gives_up_without_room(void **state) {
    (void)state;
    int64_t cells[] = {-27, 11, 13, 45, -11, -13, 10, 7, -9, 4, -7, 9};
    assert_int_equal(omega_solve((omega_system){cells, 12, 2, 4, 0, NULL}), OMEGA_UNKNOWN);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(agrees_with_a_search),
                                       cmocka_unit_test(sees_a_gap_between_the_shadows),
                                       cmocka_unit_test(gives_up_without_room)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
