// The CPU device's threads: every unit runs exactly once, whoever else is calling and however the work is sliced.
#include <pthread.h>
#include <stdatomic.h>

#include "devices/cpu/pool.h"
#include "on_device.h"

enum { THREADS = 5, CALLERS = 6, MOST_UNITS = 3000, WORKSPACE_BYTES = 1 << 16 };

typedef struct {
    uint8_t runs[MOST_UNITS];
    unsigned nap_microseconds, pauses, slices, slices_allowed;
    bool is_pinned;
    atomic_bool went_wrong, had_help;
    pthread_t caller;
} tally;

static void count_units(const uint64_t *arguments, int64_t first, int64_t below, void *space,
                        llvm_print_function *print, llvm_pause *pause) {
    (void)print;
    tally *t = (tally *)arguments[0];
    volatile int64_t *own = (int64_t *)((char *)space + WORKSPACE_BYTES) - 1;
    *own = first;
    for (int64_t unit = first; unit < below; unit++) t->runs[unit]++;
    for (unsigned i = 0; i < t->pauses; i++) {
        usleep(1000);
        if (!t->is_pinned) t->went_wrong = true;
        if (!pause->call(pause)) return;
    }
    if (t->nap_microseconds) usleep(t->nap_microseconds * (unsigned)(below - first));
    if (*own != first || first >= below || (t->slices_allowed && !t->is_pinned)) t->went_wrong = true;
    if (!pthread_equal(t->caller, pthread_self())) t->had_help = true;
}

static bool pin(void *data, error *why) {
    tally *t = data;
    t->is_pinned = t->slices++ < t->slices_allowed;
    return t->is_pinned || error_set(why, ERROR_INTERRUPTED, "interrupted");
}

static void unpin(void *data) {
    ((tally *)data)->is_pinned = false;
}

static bool runs_each_once(tally *t, pool_job job, error *why) {
    uint64_t argument = (uintptr_t)t;
    device_slicing slicing = {pin, unpin, t};
    job.kernel = count_units;
    job.arguments = &argument;
    job.workspace_bytes = WORKSPACE_BYTES;
    job.slicing = t->slices_allowed ? &slicing : NULL;
    t->caller = pthread_self();
    bool is_well = workspace_reserve(&job.own, WORKSPACE_BYTES, why) && pool_run(&job, THREADS, why);
    for (uint64_t unit = 0; unit < MOST_UNITS; unit++) is_well &= t->runs[unit] == (unit < job.units);
    free(job.own.start);
    return is_well && !t->went_wrong && !t->is_pinned && job.unit_seconds > 0;
}

static void *call_repeatedly(void *seed) {
    error why;
    for (int i = 0; i < 300; i++) {
        uint64_t random = next_random(seed);
        tally t = {.slices_allowed = random & 1 ? UINT32_MAX : 0, .nap_microseconds = i % 100 == 0};
        pool_job job = {.units = 1 + ((random >> 8) % (random & 2 ? 9 : MOST_UNITS)),
                        .known_work = random & 4 ? 1000 : 0,
                        .unit_seconds = random & 8 ? 1e-4 : 0};
        if (!runs_each_once(&t, job, &why)) return NULL;
    }
    return seed;
}

static void many_callers_share_the_pool(void **state) {
    (void)state;
    pthread_t callers[CALLERS];
    uint64_t seeds[CALLERS];
    for (int i = 0; i < CALLERS; i++) {
        seeds[i] = (uint64_t)i << 32;
        assert_int_equal(pthread_create(&callers[i], NULL, call_repeatedly, &seeds[i]), 0);
    }
    for (int i = 0; i < CALLERS; i++) {
        void *result = NULL;
        assert_true(pthread_join(callers[i], &result) == 0 && result);
    }
}

static void small_work_stays_on_the_caller(void **state) {
    (void)state;
    tally t = {.nap_microseconds = 10};
    assert_true(runs_each_once(&t, (pool_job){.units = 100, .known_work = 4}, &failure));
    assert_false(t.had_help);
}

static void long_work_is_shared_and_sliced(void **state) {
    (void)state;
    tally t = {.nap_microseconds = 200, .slices_allowed = UINT32_MAX};
    assert_true(runs_each_once(&t, (pool_job){.units = MOST_UNITS}, &failure));
    assert_true(t.had_help && t.slices > 2);
}

static void a_refused_slice_ends_the_launch(void **state) {
    (void)state;
    tally t = {.nap_microseconds = 200, .slices_allowed = 2};
    assert_false(runs_each_once(&t, (pool_job){.units = MOST_UNITS}, &failure));
    assert_true(failure.kind == ERROR_INTERRUPTED && t.slices == 3 && !t.went_wrong);
    long_work_is_shared_and_sliced(state);
}

static void long_units_are_sliced_at_their_pauses(void **state) {
    (void)state;
    for (uint64_t units = 1; units <= THREADS + 1; units++) {
        tally t = {.pauses = 50, .slices_allowed = UINT32_MAX};
        assert_true(runs_each_once(&t, (pool_job){.units = units}, &failure));
        assert_true(t.slices > 1);
    }
}

static void a_refused_slice_ends_endless_units(void **state) {
    for (uint64_t units = 1; units <= THREADS + 1; units++) {
        tally t = {.pauses = UINT32_MAX, .slices_allowed = 3};
        assert_false(runs_each_once(&t, (pool_job){.units = units}, &failure));
        assert_true(failure.kind == ERROR_INTERRUPTED && t.slices == 4 && !t.went_wrong);
    }
    long_work_is_shared_and_sliced(state);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(many_callers_share_the_pool),           cmocka_unit_test(small_work_stays_on_the_caller),
        cmocka_unit_test(long_work_is_shared_and_sliced),        cmocka_unit_test(a_refused_slice_ends_the_launch),
        cmocka_unit_test(long_units_are_sliced_at_their_pauses), cmocka_unit_test(a_refused_slice_ends_endless_units)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
