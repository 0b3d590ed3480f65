// cuBLAS in its default mode, which is full FP32. It reads matrices by columns, so the operands change places.
#include <cublas_v2.h>
#include <stdio.h>

#include "cuda_memory.h"

#define CHECK(call) require((call) == CUBLAS_STATUS_SUCCESS, #call)

static cublasHandle_t blas;

const char *peer_start(void) {
    static char line[64];
    create_events();
    CHECK(cublasCreate(&blas));
    snprintf(line, sizeof line, "cuBLAS %d.%d, no TF32", CUBLAS_VER_MAJOR, CUBLAS_VER_MINOR);
    return line;
}

bool peer_prepare(const job *work) {
    if (!has_blas_routine(work)) return false;
    upload(work);
    return true;
}

static void call(const job *work) {
    const float one = 1, half = 0.5f, zero = 0;
    const double wide_one = 1, wide_zero = 0;
    float *a = (float *)memory[0], *b = (float *)memory[1], *c = (float *)memory[2];
    int m = work->m, n = work->n, k = work->k;
    if (is_named(work, "saxpy"))
        CHECK(cublasSaxpy(blas, m, &half, a, 1, b, 1));
    else if (is_named(work, "matrix_vector"))
        CHECK(cublasSgemv(blas, CUBLAS_OP_T, n, m, &one, a, n, b, 1, &zero, c, 1));
    else if (is_named(work, "product_double"))
        CHECK(cublasDgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, n, m, k, &wide_one, (double *)b, n, (double *)a, k,
                          &wide_zero, (double *)c, n));
    else if (is_named(work, "product_transposed"))
        CHECK(cublasSgemm(blas, CUBLAS_OP_T, CUBLAS_OP_N, n, m, k, &one, b, k, a, k, &zero, c, n));
    else
        CHECK(cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, n, m, k, &one, b, n, a, k, &zero, c, n));
}

double peer_run(const job *work) {
    return time_on_device(call, work);
}
