// Those of PolyBench's kernels that are a few calls of cuBLAS.
#include <cublas_v2.h>
#include <stdio.h>

#include "poly_cuda.h"

#define CHECK(call) require((call) == CUBLAS_STATUS_SUCCESS, #call)

enum { MOST_ONES = 1 << 16 };
static cublasHandle_t blas;
static double *ones;

// cuBLAS sees each row-major matrix as its transpose, and so a lower triangle as an upper one.

void gemm(int ni, int nj, int nk, double alpha, double beta, double *c, double *a, double *b) {
    CHECK(cublasDgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, nj, ni, nk, &alpha, b, nj, a, nk, &beta, c, nj));
}

// y = alpha a x + beta y
void times(int rows, int columns, double alpha, double *a, double *x, double beta, double *y) {
    CHECK(cublasDgemv(blas, CUBLAS_OP_T, columns, rows, &alpha, a, columns, x, 1, &beta, y, 1));
}

// y = alpha a' x + beta y
void transpose_times(int rows, int columns, double alpha, double *a, double *x, double beta, double *y) {
    CHECK(cublasDgemv(blas, CUBLAS_OP_N, columns, rows, &alpha, a, columns, x, 1, &beta, y, 1));
}

// a += alpha u v'
void add_outer(int rows, int columns, double alpha, double *u, double *v, double *a) {
    CHECK(cublasDger(blas, columns, rows, &alpha, v, 1, u, 1, a, columns));
}

void gemver(int n, double alpha, double beta, double *a, double *u1, double *v1, double *u2, double *v2, double *w,
            double *x, double *y, double *z) {
    double one = 1;
    add_outer(n, n, 1, u1, v1, a);
    add_outer(n, n, 1, u2, v2, a);
    transpose_times(n, n, beta, a, y, 1, x);
    CHECK(cublasDaxpy(blas, n, &one, z, 1, x, 1));
    times(n, n, alpha, a, x, 1, w);
}

void gesummv(int n, double alpha, double beta, double *a, double *b, double *, double *x, double *y) {
    times(n, n, alpha, a, x, 0, y);
    times(n, n, beta, b, x, 1, y);
}

void symm(int m, int n, double alpha, double beta, double *c, double *a, double *b) {
    CHECK(cublasDsymm(blas, CUBLAS_SIDE_RIGHT, CUBLAS_FILL_MODE_UPPER, n, m, &alpha, a, m, b, n, &beta, c, n));
}

void syr2k(int n, int m, double alpha, double beta, double *c, double *a, double *b) {
    CHECK(cublasDsyr2k(blas, CUBLAS_FILL_MODE_UPPER, CUBLAS_OP_T, n, m, &alpha, a, m, b, m, &beta, c, n));
}

void syrk(int n, int m, double alpha, double beta, double *c, double *a) {
    CHECK(cublasDsyrk(blas, CUBLAS_FILL_MODE_UPPER, CUBLAS_OP_T, n, m, &alpha, a, m, &beta, c, n));
}

void trmm(int m, int n, double alpha, double *a, double *b) {
    CHECK(cublasDtrmm(blas, CUBLAS_SIDE_RIGHT, CUBLAS_FILL_MODE_UPPER, CUBLAS_OP_T, CUBLAS_DIAG_UNIT, n, m, &alpha, a,
                      m, b, n, b, n));
}

void two_mm(int ni, int nj, int nk, int nl, double alpha, double beta, double *tmp, double *a, double *b, double *c,
            double *d) {
    gemm(ni, nj, nk, alpha, 0, tmp, a, b);
    gemm(ni, nl, nj, 1, beta, d, tmp, c);
}

void three_mm(int ni, int nj, int nk, int nl, int nm, double *e, double *a, double *b, double *f, double *c, double *d,
              double *g) {
    gemm(ni, nj, nk, 1, 0, e, a, b);
    gemm(nj, nl, nm, 1, 0, f, c, d);
    gemm(ni, nl, nj, 1, 0, g, e, f);
}

void atax(int m, int n, double *a, double *x, double *y, double *tmp) {
    times(m, n, 1, a, x, 0, tmp);
    transpose_times(m, n, 1, a, tmp, 0, y);
}

void bicg(int m, int n, double *a, double *s, double *q, double *p, double *r) {
    transpose_times(n, m, 1, a, r, 0, s);
    times(n, m, 1, a, p, 0, q);
}

void doitgen(int nr, int nq, int np, double *a, double *c4, double *sum) {
    gemm(nr * nq, np, np, 1, 0, sum, a, c4);
    CHECK(cublasDcopy(blas, nr * nq * np, sum, 1, a, 1));
}

void mvt(int n, double *x1, double *x2, double *y1, double *y2, double *a) {
    times(n, n, 1, a, y1, 1, x1);
    transpose_times(n, n, 1, a, y2, 1, x2);
}

void trisolv(int n, double *l, double *x, double *b) {
    CHECK(cublasDcopy(blas, n, b, 1, x, 1));
    CHECK(cublasDtrsv(blas, CUBLAS_FILL_MODE_UPPER, CUBLAS_OP_T, CUBLAS_DIAG_NON_UNIT, n, l, n, x, 1));
}

// Centres the columns, and sets the lower triangle of gram to alpha data' data.
void centred_gram(int m, int n, double alpha, double *data, double *gram, double *mean) {
    double zero = 0;
    require(n <= MOST_ONES, "summing so many rows");
    transpose_times(n, m, 1.0 / n, data, ones, 0, mean);
    add_outer(n, m, -1, ones, mean, data);
    CHECK(cublasDsyrk(blas, CUBLAS_FILL_MODE_UPPER, CUBLAS_OP_N, m, n, &alpha, data, m, &zero, gram, m));
}

void correlation(int m, int n, double *data, double *corr, double *mean, double *deviation) {
    double root = sqrt((double)n);
    centred_gram(m, n, 1.0 / n, data, corr, mean);
    each(
        0, m, BODY(int j) {
            double s = sqrt(corr[j * m + j]);
            deviation[j] = s <= 0.1 ? 1 : s;
            corr[j * m + j] = 1;
        });
    each(0, n, 0, m, BODY(int i, int j) { data[i * m + j] /= root * deviation[j]; });
    each(
        0, m, 0, m, BODY(int i, int j) {
            if (j < i) corr[j * m + i] = corr[i * m + j] /= deviation[i] * deviation[j];
        });
}

void covariance(int m, int n, double *data, double *cov, double *mean) {
    centred_gram(m, n, 1.0 / (n - 1), data, cov, mean);
    each(
        0, m, 0, m, BODY(int i, int j) {
            if (j < i) cov[j * m + i] = cov[i * m + j];
        });
}

#define ONLY_BLAS
#include "poly.h"

void fill_with_ones(double *values) {
    each(0, MOST_ONES, BODY(int i) { values[i] = 1; });
}

const char *peer_start(void) {
    static char line[64];
    check(cudaMalloc(&ones, MOST_ONES * sizeof(double)));
    fill_with_ones(ones);
    CHECK(cublasCreate(&blas));
    snprintf(line, sizeof line, "cuBLAS %d.%d", CUBLAS_VER_MAJOR, CUBLAS_VER_MINOR);
    return line;
}
