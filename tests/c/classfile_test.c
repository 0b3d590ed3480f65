// Class files that are cut short or damaged are refused; under the sanitizers, this also shows that none is misread.
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "frontend/flow.h"

// clang-format off
#define CODE_START "\xCA\xFE\xBA\xBE" "\0\0\0\x3D" "\0\x09"                                                           \
    "\1\0\1K" "\7\0\1" "\1\0\1f" "\1\0\4(I)V" "\1\0\4Code" "\1\0\x1DRuntimeVisibleTypeAnnotations"                    \
    "\1\0\x33Luk/ac/manchester/tornado/api/annotations/Parallel;" "\1\0\x0FLineNumberTable"                           \
    "\0\1" "\0\2" "\0\0" "\0\0" "\0\0"    /* public class K */                                                        \
    "\0\1" "\0\x08" "\0\3" "\0\4" "\0\1"  /* static void f(int n) */                                                  \
    "\0\5" "\0\0\0\x3C" "\0\2" "\0\2" "\0\0\0\x0E"
#define CODE_END "\0\0" "\0\2"                                                                                        \
    "\0\6" "\0\0\0\x10" "\0\1" "\x40" "\0\1" "\0\2" "\0\x0B" "\0\1" "\0" "\0\7" "\0\0"                                \
    "\0\x08" "\0\0\0\6" "\0\1" "\0\0" "\0\x2A"                                                                        \
    "\0\0"

// for (@Parallel int i = 0; i < n; i++) { }
static const char COUNTING[] = CODE_START "\3\x3C" "\x1B\x1A\xA2\0\x09" "\x84\1\1" "\xA7\xFF\xF8" "\xB1" CODE_END;
// if (n == 0) goto second; first: n++; second: n++; goto first;
static const char TWO_ENTRIES[] = CODE_START "\x1A\x99\0\6" "\x84\0\1" "\x84\0\1" "\xA7\xFF\xFA" "\xB1" CODE_END;
// clang-format on

typedef struct {
    arena *memory;
    const uint8_t *bytes;
    size_t size;
    int parallel_line;
    error failure;
} trial;

static void analyse(void *data) {
    trial *t = data;
    const class_file *file = class_file_parse(t->memory, NULL, t->bytes, t->size);
    vec_each (method, &file->methods) {
        if (!method->code) continue;
        const flow_block *entry = flow_analyse(t->memory, file, method)->entry;
        if (entry->next.count && entry->next.at[0]->is_parallel) t->parallel_line = entry->next.at[0]->first->line;
    }
}

// Reads from a block of exactly this size, with one byte replaced if `position` is inside it.
static bool is_accepted(trial *t, const char *bytes, size_t size, size_t position, uint8_t replacement) {
    uint8_t *copy = malloc(size ? size : 1);
    memcpy(copy, bytes, size);
    if (position < size) copy[position] = replacement;
    *t = (trial){.bytes = copy, .size = size};
    t->memory = arena_create(&t->failure);
    bool is_done = arena_try(t->memory, analyse, t, &t->failure);
    arena_destroy(t->memory);
    free(copy);
    if (!is_done) assert_int_equal(t->failure.kind, ERROR_REFUSED);
    return is_done;
}

static void finds_the_parallel_loop(void **state) {
    (void)state;
    trial t;
    assert_true(is_accepted(&t, COUNTING, sizeof COUNTING - 1, SIZE_MAX, 0));
    assert_int_equal(t.parallel_line, 42);
}

static void refuses_a_loop_with_two_entries(void **state) {
    (void)state;
    trial t;
    assert_false(is_accepted(&t, TWO_ENTRIES, sizeof TWO_ENTRIES - 1, SIZE_MAX, 0));
    assert_non_null(strstr(t.failure.message, "irreducible"));
}

static void refuses_every_truncation(void **state) {
    (void)state;
    trial t;
    for (size_t size = 0; size < sizeof COUNTING - 1; size++)
        assert_false(is_accepted(&t, COUNTING, size, SIZE_MAX, 0));
}

static void survives_every_damaged_byte(void **state) {
    (void)state;
    trial t;
    int refused = 0;
    for (size_t position = 0; position < sizeof COUNTING - 1; position++)
        for (int byte = 0; byte <= UINT8_MAX; byte++)
            refused += !is_accepted(&t, COUNTING, sizeof COUNTING - 1, position, (uint8_t)byte);
    assert_true(refused > 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_the_parallel_loop),
        cmocka_unit_test(refuses_a_loop_with_two_entries),
        cmocka_unit_test(refuses_every_truncation),
        cmocka_unit_test(survives_every_damaged_byte),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
