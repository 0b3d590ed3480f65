// Whole plans from many threads at once, for TSan: the caches, the tuner, the pool and the back ends are shared.
#include <pthread.h>
#include <stdio.h>

#include "faults.h"
#include "scenarios.h"

enum { THREADS = 8, ROUNDS = 6, SHORT = 1032, POOLED = 1 << 17, STAGED = 300000 };

static pthread_barrier_t start;

static void *run_one_plan(void *unused) {
    pthread_barrier_wait(&start);
    scenario_run((scenario){ON_REMOTE, SHORT, WHOLE});
    return unused;
}

static void *run_many_plans(void *number) {
    size_t thread = (size_t)number;
    pthread_barrier_wait(&start);
    for (size_t round = 0; round < ROUNDS; round++) {
        size_t turn = thread + round;
        scenario_run((scenario){(rig)(turn % RIG_COUNT), (turn % 4 ? SHORT : POOLED) + (8 * turn), WHOLE});
        if (turn % 5 == 0) forget_programs();
    }
    scenario_run((scenario){ON_CUDA, STAGED, ONE_TASK});
    return NULL;
}

static void on_each_thread(void *(*work)(void *)) {
    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++) expect(!pthread_create(&threads[i], NULL, work, (void *)i), "no thread");
    for (size_t i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
}

int main(void) {
    pthread_barrier_init(&start, NULL, THREADS);
    cache_create();
    remote_device((device *)gyre_device_find("cpu", NULL));

    gyre_set_option("gyre.tune", "false", NULL);
    on_each_thread(run_one_plan);
    long by_all = remote_loads();
    forget_programs();
    scenario_run((scenario){ON_REMOTE, SHORT, WHOLE});
    expect(remote_loads() == 2 * by_all, "%d threads loaded %ld kernels, and one loads %ld", THREADS, by_all,
           remote_loads() - by_all);

    gyre_set_option("gyre.tune", NULL, NULL);
    on_each_thread(run_many_plans);
    printf("%d plans on %d threads\n", THREADS * (ROUNDS + 2), THREADS);
    return 0;
}
