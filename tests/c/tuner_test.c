// The tuner's choices, given times that the test makes up.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "runtime/programs/tuner.h"

enum { VARIANTS = 4, MILLISECOND = 1000 * 1000 };

// Returns the variant that it settles on.
static uint32_t settle(const disk_cache *disk, uint64_t size, const uint64_t *times, uint32_t *trials) {
    tuner state = {.lock = PTHREAD_MUTEX_INITIALIZER};
    cache_key key = key_add((cache_key){0}, &size, sizeof size);
    for (*trials = 0;; ++*trials) {
        tuner_choice choice = tuner_choose(&state, disk, key, VARIANTS);
        if (!choice.is_trial) return choice.variant;
        tuner_report(&state, disk, choice, times[choice.variant] * MILLISECOND / 100);
    }
}

static void short_kernels_are_left_alone(void **unused) {
    (void)unused;
    uint32_t trials = 0;
    assert_int_equal(settle(NULL, 1, (uint64_t[]){50, 1, 1, 1}, &trials), 0);
    assert_int_equal(trials, 1);
}

static void noise_does_not_unseat_the_model(void **unused) {
    (void)unused;
    uint32_t trials = 0;
    assert_int_equal(settle(NULL, 1, (uint64_t[]){1000, 995, 1001, 990}, &trials), 0);
}

static int remove_entry(const char *path, const struct stat *file, int kind, struct FTW *walk) {
    (void)file, (void)kind, (void)walk;
    return remove(path);
}

static void the_winner_is_remembered_for_its_size(void **unused) {
    (void)unused;
    char folder[] = "/tmp/gyre-tuner-XXXXXX";
    assert_non_null(mkdtemp(folder));
    disk_cache disk = disk_cache_open(folder);
    const uint64_t times[] = {1000, 9000, 700, 800};
    uint32_t trials = 0;
    assert_int_equal(settle(&disk, 1, times, &trials), 2);
    assert_int_equal(trials, 9); // two each, but one for the hopeless, and two more for the model's
    assert_int_equal(settle(&disk, 1, times, &trials), 2);
    assert_int_equal(trials, 0);
    assert_int_equal(settle(&disk, 2, (uint64_t[]){1000, 500, 700, 800}, &trials), 1);
    close(disk.folder);
    assert_int_equal(nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(short_kernels_are_left_alone),
        cmocka_unit_test(noise_does_not_unseat_the_model),
        cmocka_unit_test(the_winner_is_remembered_for_its_size),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
