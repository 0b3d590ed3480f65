// The plain loops in C with OpenMP, and a memory copy on all threads.
#include <string.h>

#include "kernels.h"
#include "peer.h"

// Copies m floats in k slices.
KERNEL(copy, IN(float) from, OUT(float) to) {
#pragma omp parallel for
    for (size_t slice = 0; slice < (size_t)k; slice++) {
        size_t start = m * slice / k, end = m * (slice + 1) / k;
        memcpy(to + start, from + start, (end - start) * sizeof(float));
    }
}

typedef void any_kernel(void);
#define NAMED(name) {#name, (any_kernel *)(name)}
static const struct {
    const char *name;
    any_kernel *code;
} kernels[] = {EACH_KERNEL(NAMED), NAMED(sum), NAMED(copy)};

static any_kernel *chosen;

const char *peer_start(void) {
    return "cc " __VERSION__ " -O3 -march=native -fopenmp";
}

bool peer_prepare(const job *work) {
    chosen = NULL;
    for (size_t i = 0; i < sizeof kernels / sizeof *kernels; i++)
        if (is_named(work, kernels[i].name)) chosen = kernels[i].code;
    return chosen != NULL;
}

double peer_run(const job *work) {
    typedef void *data;
    const data *b = work->buffers;
    int m = work->m, n = work->n, k = work->k;
    double start = now();
    switch (work->count) {
    case 2: ((void (*)(data, data, int, int, int))chosen)(b[0], b[1], m, n, k); break;
    case 3: ((void (*)(data, data, data, int, int, int))chosen)(b[0], b[1], b[2], m, n, k); break;
    case 4: ((void (*)(data, data, data, data, int, int, int))chosen)(b[0], b[1], b[2], b[3], m, n, k); break;
    default: ((void (*)(data, data, data, data, data, int, int, int))chosen)(b[0], b[1], b[2], b[3], b[4], m, n, k);
    }
    return now() - start;
}
