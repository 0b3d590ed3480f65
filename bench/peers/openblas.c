// OpenBLAS, for the kernels that a BLAS has.
#include <cblas.h>
#include <stdio.h>

#include "peer.h"

const char *peer_start(void) {
    static char line[256];
    snprintf(line, sizeof line, "%.15s, its %s kernels, %d threads", openblas_get_config(), openblas_get_corename(),
             openblas_get_num_threads());
    return line;
}

bool peer_prepare(const job *work) {
    return has_blas_routine(work);
}

double peer_run(const job *work) {
    void *a = work->buffers[0], *b = work->buffers[1], *c = work->buffers[2];
    int m = work->m, n = work->n, k = work->k;
    double start = now();
    if (is_named(work, "saxpy"))
        cblas_saxpy(m, 0.5f, a, 1, b, 1);
    else if (is_named(work, "matrix_vector"))
        cblas_sgemv(CblasRowMajor, CblasNoTrans, m, n, 1, a, n, b, 1, 0, c, 1);
    else if (is_named(work, "product_double"))
        cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, m, n, k, 1, a, k, b, n, 0, c, n);
    else if (is_named(work, "product_transposed"))
        cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, m, n, k, 1, a, k, b, k, 0, c, n);
    else
        cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, m, n, k, 1, a, k, b, n, 0, c, n);
    return now() - start;
}
