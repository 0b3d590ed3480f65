// Calls PolyBench's kernels with the arguments that Poly.java gives them. Include it after the kernels.
// A request's M is the side and its N the number of time steps. With ONLY_BLAS, the kernels that no BLAS has are left
// out.
#pragma once

#include "peer.h"

#define ALPHA 1.5
#define BETA 1.2
#define D(i) ((double *)arrays[i])
#define N(i) ((int *)arrays[i])
#define CALL(name, call)                                                                                               \
    if (is_named(work, name)) return arrays ? (call, true) : true

// False when there is no such kernel. With no arrays, nothing runs.
static bool call_kernel(const job *work, void *const *arrays) {
    int n = work->m, m = n + n / 10, l = n + n / 5;
    CALL("gemm", gemm(n, m, l, ALPHA, BETA, D(0), D(1), D(2)));
    CALL("gemver", gemver(n, ALPHA, BETA, D(0), D(1), D(2), D(3), D(4), D(5), D(6), D(7), D(8)));
    CALL("gesummv", gesummv(n, ALPHA, BETA, D(0), D(1), D(2), D(3), D(4)));
    CALL("symm", symm(n, l, ALPHA, BETA, D(0), D(1), D(2)));
    CALL("syr2k", syr2k(l, n, ALPHA, BETA, D(0), D(1), D(2)));
    CALL("syrk", syrk(l, n, ALPHA, BETA, D(0), D(1)));
    CALL("trmm", trmm(n, l, ALPHA, D(0), D(1)));
    CALL("2mm", two_mm(n, m, l, n, ALPHA, BETA, D(0), D(1), D(2), D(3), D(4)));
    CALL("3mm", three_mm(n, m, l, l, n, D(0), D(1), D(2), D(3), D(4), D(5), D(6)));
    CALL("atax", atax(n, m, D(0), D(1), D(2), D(3)));
    CALL("bicg", bicg(n, m, D(0), D(1), D(2), D(3), D(4)));
    CALL("doitgen", doitgen(m, n, l, D(0), D(1), D(2)));
    CALL("mvt", mvt(n, D(0), D(1), D(2), D(3), D(4)));
    CALL("trisolv", trisolv(n, D(0), D(1), D(2)));
    CALL("correlation", correlation(n, l, D(0), D(1), D(2), D(3)));
    CALL("covariance", covariance(n, l, D(0), D(1), D(2)));
#ifndef ONLY_BLAS
    int t = work->n;
    CALL("cholesky", cholesky(n, D(0)));
    CALL("durbin", durbin(n, D(0), D(1), D(2)));
    CALL("gramschmidt", gramschmidt(l, n, D(0), D(1), D(2)));
    CALL("lu", lu(n, D(0)));
    CALL("ludcmp", ludcmp(n, D(0), D(1), D(2), D(3)));
    CALL("deriche", deriche(m, n, 0.25, D(0), D(1), D(2), D(3)));
    CALL("floyd-warshall", floyd_warshall(n, N(0)));
    CALL("nussinov", nussinov(n, N(0), N(1)));
    CALL("adi", adi(t, n, D(0), D(1), D(2), D(3)));
    CALL("fdtd-2d", fdtd_2d(t, n, l, D(0), D(1), D(2), D(3)));
    CALL("heat-3d", heat_3d(t, n, D(0), D(1)));
    CALL("jacobi-1d", jacobi_1d(t, n, D(0), D(1)));
    CALL("jacobi-2d", jacobi_2d(t, n, D(0), D(1)));
    CALL("seidel-2d", seidel_2d(t, n, D(0)));
#endif
    return false;
}
