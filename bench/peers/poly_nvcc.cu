// PolyBench's loops with a thread for each marked iteration, x on the contiguous index, and sequential outer loops on
// the host. Sums stay in a register, and serial statements are kernels of one thread.
#include <stdio.h>

#include "poly_cuda.h"

// Carries values from one kernel to the next.
static double *scalars;

// c = alpha a b + beta c
void product(int ni, int nj, int nk, double alpha, double beta, double *c, double *a, double *b) {
    each(
        0, ni, 0, nj, BODY(int i, int j) {
            double s = beta == 0 ? 0 : c[i * nj + j] * beta;
            for (int k = 0; k < nk; k++) s += alpha * a[i * nk + k] * b[k * nj + j];
            c[i * nj + j] = s;
        });
}

// c = a b
void plain_product(int ni, int nj, int nk, double *c, double *a, double *b) {
    each(
        0, ni, 0, nj, BODY(int i, int j) {
            double s = 0;
            for (int k = 0; k < nk; k++) s += a[i * nk + k] * b[k * nj + j];
            c[i * nj + j] = s;
        });
}

void gemm(int ni, int nj, int nk, double alpha, double beta, double *c, double *a, double *b) {
    product(ni, nj, nk, alpha, beta, c, a, b);
}

void gemver(int n, double alpha, double beta, double *a, double *u1, double *v1, double *u2, double *v2, double *w,
            double *x, double *y, double *z) {
    each(0, n, 0, n, BODY(int i, int j) { a[i * n + j] = a[i * n + j] + u1[i] * v1[j] + u2[i] * v2[j]; });
    each(
        0, n, BODY(int i) {
            double s = x[i];
            for (int j = 0; j < n; j++) s += beta * a[j * n + i] * y[j];
            x[i] = s;
        });
    each(0, n, BODY(int i) { x[i] += z[i]; });
    each(
        0, n, BODY(int i) {
            double s = w[i];
            for (int j = 0; j < n; j++) s += alpha * a[i * n + j] * x[j];
            w[i] = s;
        });
}

void gesummv(int n, double alpha, double beta, double *a, double *b, double *tmp, double *x, double *y) {
    each(
        0, n, BODY(int i) {
            double s = 0, t = 0;
            for (int j = 0; j < n; j++) {
                s += a[i * n + j] * x[j];
                t += b[i * n + j] * x[j];
            }
            tmp[i] = s;
            y[i] = alpha * s + beta * t;
        });
}

void symm(int m, int n, double alpha, double beta, double *c, double *a, double *b) {
    for (int i = 0; i < m; i++)
        each(
            0, n, BODY(int j) {
                double below = 0, own = alpha * b[i * n + j];
                for (int k = 0; k < i; k++) {
                    double weight = a[i * m + k];
                    below += b[k * n + j] * weight;
                    c[k * n + j] += own * weight;
                }
                c[i * n + j] = beta * c[i * n + j] + own * a[i * m + i] + alpha * below;
            });
}

void syr2k(int n, int m, double alpha, double beta, double *c, double *a, double *b) {
    each(
        0, n, 0, n, BODY(int i, int j) {
            if (j > i) return;
            double s = c[i * n + j] * beta;
            for (int k = 0; k < m; k++) s += a[j * m + k] * alpha * b[i * m + k] + b[j * m + k] * alpha * a[i * m + k];
            c[i * n + j] = s;
        });
}

void syrk(int n, int m, double alpha, double beta, double *c, double *a) {
    each(
        0, n, 0, n, BODY(int i, int j) {
            if (j > i) return;
            double s = c[i * n + j] * beta;
            for (int k = 0; k < m; k++) s += alpha * a[i * m + k] * a[j * m + k];
            c[i * n + j] = s;
        });
}

void trmm(int m, int n, double alpha, double *a, double *b) {
    for (int i = 0; i < m; i++)
        each(
            0, n, BODY(int j) {
                double s = b[i * n + j];
                for (int k = i + 1; k < m; k++) s += a[k * m + i] * b[k * n + j];
                b[i * n + j] = s * alpha;
            });
}

void two_mm(int ni, int nj, int nk, int nl, double alpha, double beta, double *tmp, double *a, double *b, double *c,
            double *d) {
    product(ni, nj, nk, alpha, 0, tmp, a, b);
    each(
        0, ni, 0, nl, BODY(int i, int j) {
            double s = d[i * nl + j] * beta;
            for (int k = 0; k < nj; k++) s += tmp[i * nj + k] * c[k * nl + j];
            d[i * nl + j] = s;
        });
}

void three_mm(int ni, int nj, int nk, int nl, int nm, double *e, double *a, double *b, double *f, double *c, double *d,
              double *g) {
    plain_product(ni, nj, nk, e, a, b);
    plain_product(nj, nl, nm, f, c, d);
    plain_product(ni, nl, nj, g, e, f);
}

// y = a x
void row_sums(int rows, int columns, double *a, double *x, double *y) {
    each(
        0, rows, BODY(int i) {
            double s = 0;
            for (int j = 0; j < columns; j++) s += a[i * columns + j] * x[j];
            y[i] = s;
        });
}

void atax(int m, int n, double *a, double *x, double *y, double *tmp) {
    each(0, n, BODY(int j) { y[j] = 0; });
    row_sums(m, n, a, x, tmp);
    for (int i = 0; i < m; i++) each(0, n, BODY(int j) { y[j] += a[i * n + j] * tmp[i]; });
}

void bicg(int m, int n, double *a, double *s, double *q, double *p, double *r) {
    each(0, m, BODY(int j) { s[j] = 0; });
    for (int i = 0; i < n; i++) each(0, m, BODY(int j) { s[j] += r[i] * a[i * m + j]; });
    row_sums(n, m, a, p, q);
}

void doitgen(int nr, int nq, int np, double *a, double *c4, double *sum) {
    each(
        0, nr, 0, nq, 0, np, BODY(int r, int q, int p) {
            int row = (r * nq + q) * np;
            double total = 0;
            for (int s = 0; s < np; s++) total += a[row + s] * c4[s * np + p];
            sum[row + p] = total;
        });
    each(0, nr, 0, nq, 0, np, BODY(int r, int q, int p) { a[(r * nq + q) * np + p] = sum[(r * nq + q) * np + p]; });
}

void mvt(int n, double *x1, double *x2, double *y1, double *y2, double *a) {
    each(
        0, n, BODY(int i) {
            double s = x1[i];
            for (int j = 0; j < n; j++) s += a[i * n + j] * y1[j];
            x1[i] = s;
        });
    each(
        0, n, BODY(int i) {
            double s = x2[i];
            for (int j = 0; j < n; j++) s += a[j * n + i] * y2[j];
            x2[i] = s;
        });
}

void cholesky(int n, double *a) {
    for (int j = 0; j < n; j++) {
        each(
            0, 1, BODY(int) {
                double s = a[j * n + j];
                for (int k = 0; k < j; k++) s -= a[j * n + k] * a[j * n + k];
                a[j * n + j] = sqrt(s);
            });
        each(
            j + 1, n, BODY(int i) {
                double s = a[i * n + j];
                for (int k = 0; k < j; k++) s -= a[i * n + k] * a[j * n + k];
                a[i * n + j] = s / a[j * n + j];
            });
    }
}

void durbin(int n, double *r, double *y, double *z) {
    double *alpha = scalars, *beta = scalars + 1;
    each(
        0, 1, BODY(int) {
            y[0] = *alpha = -r[0];
            *beta = 1;
        });
    for (int k = 1; k < n; k++) {
        each(
            0, 1, BODY(int) {
                *beta = (1 - *alpha * *alpha) * *beta;
                double sum = 0;
                for (int i = 0; i < k; i++) sum += r[k - i - 1] * y[i];
                y[k] = *alpha = -(r[k] + sum) / *beta;
            });
        each(0, k, BODY(int i) { z[i] = y[i] + *alpha * y[k - i - 1]; });
        each(0, k, BODY(int i) { y[i] = z[i]; });
    }
}

void gramschmidt(int m, int n, double *a, double *r, double *q) {
    for (int k = 0; k < n; k++) {
        each(
            0, 1, BODY(int) {
                double norm = 0;
                for (int i = 0; i < m; i++) norm += a[i * n + k] * a[i * n + k];
                r[k * n + k] = sqrt(norm);
            });
        each(0, m, BODY(int i) { q[i * n + k] = a[i * n + k] / r[k * n + k]; });
        each(
            k + 1, n, BODY(int j) {
                double s = 0;
                for (int i = 0; i < m; i++) s += q[i * n + k] * a[i * n + j];
                r[k * n + j] = s;
            });
        each(0, m, k + 1, n, BODY(int i, int j) { a[i * n + j] -= q[i * n + k] * r[k * n + j]; });
    }
}

void lu(int n, double *a) {
    for (int k = 0; k < n; k++) {
        each(k + 1, n, BODY(int i) { a[i * n + k] /= a[k * n + k]; });
        each(k + 1, n, k + 1, n, BODY(int i, int j) { a[i * n + j] -= a[i * n + k] * a[k * n + j]; });
    }
}

void ludcmp(int n, double *a, double *b, double *x, double *y) {
    for (int i = 0; i < n; i++) {
        each(
            i, n, BODY(int j) {
                double w = a[i * n + j];
                for (int k = 0; k < i; k++) w -= a[i * n + k] * a[k * n + j];
                a[i * n + j] = w;
            });
        each(
            i + 1, n, BODY(int j) {
                double w = a[j * n + i];
                for (int k = 0; k < i; k++) w -= a[j * n + k] * a[k * n + i];
                a[j * n + i] = w / a[i * n + i];
            });
    }
    each(0, n, BODY(int i) { y[i] = b[i]; });
    for (int j = 0; j < n; j++) each(j + 1, n, BODY(int i) { y[i] -= a[i * n + j] * y[j]; });
    each(0, n, BODY(int i) { x[i] = y[i]; });
    for (int j = n - 1; j >= 0; j--) {
        each(0, 1, BODY(int) { x[j] /= a[j * n + j]; });
        each(0, j, BODY(int i) { x[i] -= a[i * n + j] * x[j]; });
    }
}

void trisolv(int n, double *l, double *x, double *b) {
    each(0, n, BODY(int i) { x[i] = b[i]; });
    for (int j = 0; j < n; j++) {
        each(0, 1, BODY(int) { x[j] /= l[j * n + j]; });
        each(j + 1, n, BODY(int i) { x[i] -= l[i * n + j] * x[j]; });
    }
}

void column_means(int m, int n, double *data, double *mean) {
    each(
        0, m, BODY(int j) {
            double s = 0;
            for (int i = 0; i < n; i++) s += data[i * m + j];
            mean[j] = s / n;
        });
}

void correlation(int m, int n, double *data, double *corr, double *mean, double *deviation) {
    double root = sqrt((double)n);
    column_means(m, n, data, mean);
    each(
        0, m, BODY(int j) {
            double s = 0;
            for (int i = 0; i < n; i++) s += (data[i * m + j] - mean[j]) * (data[i * m + j] - mean[j]);
            s = sqrt(s / n);
            deviation[j] = s <= 0.1 ? 1 : s;
        });
    each(0, n, 0, m, BODY(int i, int j) { data[i * m + j] = (data[i * m + j] - mean[j]) / (root * deviation[j]); });
    each(
        0, m, 0, m, BODY(int i, int j) {
            if (j == i) corr[i * m + i] = 1;
            if (j <= i) return;
            double s = 0;
            for (int k = 0; k < n; k++) s += data[k * m + i] * data[k * m + j];
            corr[j * m + i] = corr[i * m + j] = s;
        });
}

void covariance(int m, int n, double *data, double *cov, double *mean) {
    column_means(m, n, data, mean);
    each(0, n, 0, m, BODY(int i, int j) { data[i * m + j] -= mean[j]; });
    each(
        0, m, 0, m, BODY(int i, int j) {
            if (j < i) return;
            double s = 0;
            for (int k = 0; k < n; k++) s += data[k * m + i] * data[k * m + j];
            cov[j * m + i] = cov[i * m + j] = s / (n - 1);
        });
}

// Filters each line forwards and backwards. Lines are `apart` apart, and their elements `step`.
void deriche_pass(int lines, int apart, int length, int step, double alpha, double *in, double *y1, double *y2) {
    double e = exp(-alpha), k = (1 - e) * (1 - e) / (1 + 2 * alpha * e - exp(2 * alpha));
    double a1 = k, a2 = k * e * (alpha - 1), a3 = k * e * (alpha + 1), a4 = -k * exp(-2 * alpha);
    double b1 = pow(2.0, -alpha), b2 = -exp(-2 * alpha);
    each(
        0, lines, BODY(int i) {
            double last = 0, older = 0, x = 0;
            for (int j = 0; j < length; j++) {
                double next = in[i * apart + j * step], y = a1 * next + a2 * x + b1 * last + b2 * older;
                x = next;
                older = last;
                y1[i * apart + j * step] = last = y;
            }
        });
    each(
        0, lines, BODY(int i) {
            double last = 0, older = 0, x = 0, older_x = 0;
            for (int j = length - 1; j >= 0; j--) {
                double y = a3 * x + a4 * older_x + b1 * last + b2 * older;
                older_x = x;
                x = in[i * apart + j * step];
                older = last;
                y2[i * apart + j * step] = last = y;
            }
        });
}

void deriche(int w, int h, double alpha, double *in, double *out, double *y1, double *y2) {
    deriche_pass(w, h, h, 1, alpha, in, y1, y2);
    each(0, w, 0, h, BODY(int i, int j) { out[i * h + j] = y1[i * h + j] + y2[i * h + j]; });
    deriche_pass(h, 1, w, h, alpha, out, y1, y2);
    each(0, w, 0, h, BODY(int i, int j) { out[i * h + j] = y1[i * h + j] + y2[i * h + j]; });
}

void floyd_warshall(int n, int *path) {
    for (int k = 0; k < n; k++)
        each(
            0, n, 0, n, BODY(int i, int j) {
                int via = path[i * n + k] + path[k * n + j];
                if (via < path[i * n + j]) path[i * n + j] = via;
            });
}

void nussinov(int n, int *bases, int *table) {
    for (int span = 1; span < n; span++)
        each(
            0, n - span, BODY(int i) {
                int j = i + span, pair = span > 1 && bases[i] + bases[j] == 3 ? 1 : 0;
                int best = max(max(table[i * n + j], table[i * n + j - 1]),
                               max(table[(i + 1) * n + j], table[(i + 1) * n + j - 1] + pair));
                for (int k = i + 1; k < j; k++) best = max(best, table[i * n + k] + table[(k + 1) * n + j]);
                table[i * n + j] = best;
            });
}

void adi(int steps, int n, double *u, double *v, double *p, double *q) {
    double dx = 1.0 / n, dt = 1.0 / steps, mul1 = 2 * dt / (dx * dx), mul2 = dt / (dx * dx);
    double a = -mul1 / 2, b = 1 + mul1, c = a, d = -mul2 / 2, e = 1 + mul2, f = d;
    for (int t = 1; t <= steps; t++) {
        each(
            1, n - 1, BODY(int i) {
                double last_p = p[i * n] = 0, last_q = q[i * n] = v[i] = 1;
                for (int j = 1; j < n - 1; j++) {
                    double below = a * last_p + b;
                    q[i * n + j] = last_q =
                        (-d * u[j * n + i - 1] + (1 + 2 * d) * u[j * n + i] - f * u[j * n + i + 1] - a * last_q) /
                        below;
                    p[i * n + j] = last_p = -c / below;
                }
                double last = v[(n - 1) * n + i] = 1;
                for (int j = n - 2; j >= 1; j--) v[j * n + i] = last = p[i * n + j] * last + q[i * n + j];
            });
        each(
            1, n - 1, BODY(int i) {
                double last_p = p[i * n] = 0, last_q = q[i * n] = u[i * n] = 1;
                for (int j = 1; j < n - 1; j++) {
                    double below = d * last_p + e;
                    q[i * n + j] = last_q =
                        (-a * v[(i - 1) * n + j] + (1 + 2 * a) * v[i * n + j] - c * v[(i + 1) * n + j] - d * last_q) /
                        below;
                    p[i * n + j] = last_p = -f / below;
                }
                double last = u[i * n + n - 1] = 1;
                for (int j = n - 2; j >= 1; j--) u[i * n + j] = last = p[i * n + j] * last + q[i * n + j];
            });
    }
}

void fdtd_2d(int steps, int nx, int ny, double *ex, double *ey, double *hz, double *source) {
    for (int t = 0; t < steps; t++) {
        each(0, ny, BODY(int j) { ey[j] = source[t]; });
        each(1, nx, 0, ny, BODY(int i, int j) { ey[i * ny + j] -= 0.5 * (hz[i * ny + j] - hz[(i - 1) * ny + j]); });
        each(0, nx, 1, ny, BODY(int i, int j) { ex[i * ny + j] -= 0.5 * (hz[i * ny + j] - hz[i * ny + j - 1]); });
        each(
            0, nx - 1, 0, ny - 1, BODY(int i, int j) {
                hz[i * ny + j] -= 0.7 * (ex[i * ny + j + 1] - ex[i * ny + j] + ey[(i + 1) * ny + j] - ey[i * ny + j]);
            });
    }
}

void heat_step(int n, double *a, double *b) {
    each(
        1, n - 1, 1, n - 1, 1, n - 1, BODY(int i, int j, int k) {
            int at = (i * n + j) * n + k;
            b[at] = 0.125 * (a[at + n * n] - 2 * a[at] + a[at - n * n]) + 0.125 * (a[at + n] - 2 * a[at] + a[at - n]) +
                    0.125 * (a[at + 1] - 2 * a[at] + a[at - 1]) + a[at];
        });
}

void heat_3d(int steps, int n, double *a, double *b) {
    for (int t = 0; t < steps; t++) {
        heat_step(n, a, b);
        heat_step(n, b, a);
    }
}

void jacobi_1d(int steps, int n, double *a, double *b) {
    for (int t = 0; t < steps; t++) {
        each(1, n - 1, BODY(int i) { b[i] = 0.33333 * (a[i - 1] + a[i] + a[i + 1]); });
        each(1, n - 1, BODY(int i) { a[i] = 0.33333 * (b[i - 1] + b[i] + b[i + 1]); });
    }
}

void jacobi_step(int n, double *a, double *b) {
    each(
        1, n - 1, 1, n - 1, BODY(int i, int j) {
            b[i * n + j] =
                0.2 * (a[i * n + j] + a[i * n + j - 1] + a[i * n + j + 1] + a[(i + 1) * n + j] + a[(i - 1) * n + j]);
        });
}

void jacobi_2d(int steps, int n, double *a, double *b) {
    for (int t = 0; t < steps; t++) {
        jacobi_step(n, a, b);
        jacobi_step(n, b, a);
    }
}

void seidel_2d(int steps, int n, double *a) {
    for (int t = 0; t < steps; t++)
        for (int wave = 3; wave <= 3 * (n - 2); wave++) {
            int first = (wave - n + 3) / 2, last = (wave - 1) / 2;
            each(
                first < 1 ? 1 : first, (last < n - 2 ? last : n - 2) + 1, BODY(int i) {
                    int at = i * n + wave - 2 * i;
                    a[at] = (a[at - n - 1] + a[at - n] + a[at - n + 1] + a[at - 1] + a[at] + a[at + 1] + a[at + n - 1] +
                             a[at + n] + a[at + n + 1]) /
                            9;
                });
        }
}

#include "poly.h"

const char *peer_start(void) {
    static char line[64];
    check(cudaMalloc(&scalars, 2 * sizeof(double)));
    check(cudaMemset(scalars, 0, 2 * sizeof(double)));
    snprintf(line, sizeof line, "nvcc %d.%d -O3 -arch=native", __CUDACC_VER_MAJOR__, __CUDACC_VER_MINOR__);
    return line;
}
