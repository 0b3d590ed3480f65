// PolyBench's loops as they are in Java, with OpenMP on the outermost marked one.
#include <math.h>

typedef double *restrict doubles;
typedef const double *restrict const_doubles;
typedef int *restrict ints;
typedef const int *restrict const_ints;

static int max(int a, int b) {
    return a > b ? a : b;
}
static int min(int a, int b) {
    return a < b ? a : b;
}

static void gemm(int ni, int nj, int nk, double alpha, double beta, doubles c, const_doubles a, const_doubles b) {
#pragma omp parallel for
    for (int i = 0; i < ni; i++) {
        for (int j = 0; j < nj; j++) c[i * nj + j] *= beta;
        for (int k = 0; k < nk; k++)
            for (int j = 0; j < nj; j++) c[i * nj + j] += alpha * a[i * nk + k] * b[k * nj + j];
    }
}

static void gemver(int n, double alpha, double beta, doubles a, const_doubles u1, const_doubles v1, const_doubles u2,
                   const_doubles v2, doubles w, doubles x, const_doubles y, const_doubles z) {
#pragma omp parallel for
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) a[i * n + j] = a[i * n + j] + u1[i] * v1[j] + u2[i] * v2[j];
#pragma omp parallel for
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) x[i] += beta * a[j * n + i] * y[j];
#pragma omp parallel for
    for (int i = 0; i < n; i++) x[i] += z[i];
#pragma omp parallel for
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) w[i] += alpha * a[i * n + j] * x[j];
}

static void gesummv(int n, double alpha, double beta, const_doubles a, const_doubles b, doubles tmp, const_doubles x,
                    doubles y) {
#pragma omp parallel for
    for (int i = 0; i < n; i++) {
        tmp[i] = 0;
        y[i] = 0;
        for (int j = 0; j < n; j++) {
            tmp[i] += a[i * n + j] * x[j];
            y[i] += b[i * n + j] * x[j];
        }
        y[i] = alpha * tmp[i] + beta * y[i];
    }
}

static void symm(int m, int n, double alpha, double beta, doubles c, const_doubles a, const_doubles b) {
    for (int i = 0; i < m; i++)
#pragma omp parallel for
        for (int j = 0; j < n; j++) {
            double below = 0;
            for (int k = 0; k < i; k++) {
                c[k * n + j] += alpha * b[i * n + j] * a[i * m + k];
                below += b[k * n + j] * a[i * m + k];
            }
            c[i * n + j] = beta * c[i * n + j] + alpha * b[i * n + j] * a[i * m + i] + alpha * below;
        }
}

static void syr2k(int n, int m, double alpha, double beta, doubles c, const_doubles a, const_doubles b) {
#pragma omp parallel for
    for (int i = 0; i < n; i++) {
        for (int j = 0; j <= i; j++) c[i * n + j] *= beta;
        for (int k = 0; k < m; k++)
            for (int j = 0; j <= i; j++)
                c[i * n + j] += a[j * m + k] * alpha * b[i * m + k] + b[j * m + k] * alpha * a[i * m + k];
    }
}

static void syrk(int n, int m, double alpha, double beta, doubles c, const_doubles a) {
#pragma omp parallel for
    for (int i = 0; i < n; i++) {
        for (int j = 0; j <= i; j++) c[i * n + j] *= beta;
        for (int k = 0; k < m; k++)
            for (int j = 0; j <= i; j++) c[i * n + j] += alpha * a[i * m + k] * a[j * m + k];
    }
}

static void trmm(int m, int n, double alpha, const_doubles a, doubles b) {
    for (int i = 0; i < m; i++)
#pragma omp parallel for
        for (int j = 0; j < n; j++) {
            for (int k = i + 1; k < m; k++) b[i * n + j] += a[k * m + i] * b[k * n + j];
            b[i * n + j] *= alpha;
        }
}

static void two_mm(int ni, int nj, int nk, int nl, double alpha, double beta, doubles tmp, const_doubles a,
                   const_doubles b, const_doubles c, doubles d) {
#pragma omp parallel for
    for (int i = 0; i < ni; i++)
        for (int j = 0; j < nj; j++) {
            tmp[i * nj + j] = 0;
            for (int k = 0; k < nk; k++) tmp[i * nj + j] += alpha * a[i * nk + k] * b[k * nj + j];
        }
#pragma omp parallel for
    for (int i = 0; i < ni; i++)
        for (int j = 0; j < nl; j++) {
            d[i * nl + j] *= beta;
            for (int k = 0; k < nj; k++) d[i * nl + j] += tmp[i * nj + k] * c[k * nl + j];
        }
}

static void three_mm(int ni, int nj, int nk, int nl, int nm, doubles e, const_doubles a, const_doubles b, doubles f,
                     const_doubles c, const_doubles d, doubles g) {
#pragma omp parallel for
    for (int i = 0; i < ni; i++)
        for (int j = 0; j < nj; j++) {
            e[i * nj + j] = 0;
            for (int k = 0; k < nk; k++) e[i * nj + j] += a[i * nk + k] * b[k * nj + j];
        }
#pragma omp parallel for
    for (int i = 0; i < nj; i++)
        for (int j = 0; j < nl; j++) {
            f[i * nl + j] = 0;
            for (int k = 0; k < nm; k++) f[i * nl + j] += c[i * nm + k] * d[k * nl + j];
        }
#pragma omp parallel for
    for (int i = 0; i < ni; i++)
        for (int j = 0; j < nl; j++) {
            g[i * nl + j] = 0;
            for (int k = 0; k < nj; k++) g[i * nl + j] += e[i * nj + k] * f[k * nl + j];
        }
}

static void atax(int m, int n, const_doubles a, const_doubles x, doubles y, doubles tmp) {
#pragma omp parallel for
    for (int j = 0; j < n; j++) y[j] = 0;
#pragma omp parallel for
    for (int i = 0; i < m; i++) {
        tmp[i] = 0;
        for (int j = 0; j < n; j++) tmp[i] += a[i * n + j] * x[j];
    }
    for (int i = 0; i < m; i++)
#pragma omp parallel for
        for (int j = 0; j < n; j++) y[j] += a[i * n + j] * tmp[i];
}

static void bicg(int m, int n, const_doubles a, doubles s, doubles q, const_doubles p, const_doubles r) {
#pragma omp parallel for
    for (int j = 0; j < m; j++) s[j] = 0;
    for (int i = 0; i < n; i++)
#pragma omp parallel for
        for (int j = 0; j < m; j++) s[j] += r[i] * a[i * m + j];
#pragma omp parallel for
    for (int i = 0; i < n; i++) {
        q[i] = 0;
        for (int j = 0; j < m; j++) q[i] += a[i * m + j] * p[j];
    }
}

static void doitgen(int nr, int nq, int np, doubles a, const_doubles c4, doubles sum) {
#pragma omp parallel for
    for (int r = 0; r < nr; r++)
        for (int q = 0; q < nq; q++) {
            int row = (r * nq + q) * np;
            for (int p = 0; p < np; p++) {
                sum[row + p] = 0;
                for (int s = 0; s < np; s++) sum[row + p] += a[row + s] * c4[s * np + p];
            }
            for (int p = 0; p < np; p++) a[row + p] = sum[row + p];
        }
}

static void mvt(int n, doubles x1, doubles x2, const_doubles y1, const_doubles y2, const_doubles a) {
#pragma omp parallel for
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) x1[i] += a[i * n + j] * y1[j];
#pragma omp parallel for
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) x2[i] += a[j * n + i] * y2[j];
}

static void cholesky(int n, doubles a) {
    for (int j = 0; j < n; j++) {
        for (int k = 0; k < j; k++) a[j * n + j] -= a[j * n + k] * a[j * n + k];
        a[j * n + j] = sqrt(a[j * n + j]);
#pragma omp parallel for
        for (int i = j + 1; i < n; i++) {
            for (int k = 0; k < j; k++) a[i * n + j] -= a[i * n + k] * a[j * n + k];
            a[i * n + j] /= a[j * n + j];
        }
    }
}

static void durbin(int n, const_doubles r, doubles y, doubles z) {
    double alpha = -r[0], beta = 1;
    y[0] = -r[0];
    for (int k = 1; k < n; k++) {
        beta = (1 - alpha * alpha) * beta;
        double sum = 0;
        for (int i = 0; i < k; i++) sum += r[k - i - 1] * y[i];
        alpha = -(r[k] + sum) / beta;
#pragma omp parallel for
        for (int i = 0; i < k; i++) z[i] = y[i] + alpha * y[k - i - 1];
#pragma omp parallel for
        for (int i = 0; i < k; i++) y[i] = z[i];
        y[k] = alpha;
    }
}

static void gramschmidt(int m, int n, doubles a, doubles r, doubles q) {
    for (int k = 0; k < n; k++) {
        double norm = 0;
        for (int i = 0; i < m; i++) norm += a[i * n + k] * a[i * n + k];
        r[k * n + k] = sqrt(norm);
#pragma omp parallel for
        for (int i = 0; i < m; i++) q[i * n + k] = a[i * n + k] / r[k * n + k];
#pragma omp parallel for
        for (int j = k + 1; j < n; j++) {
            r[k * n + j] = 0;
            for (int i = 0; i < m; i++) r[k * n + j] += q[i * n + k] * a[i * n + j];
            for (int i = 0; i < m; i++) a[i * n + j] -= q[i * n + k] * r[k * n + j];
        }
    }
}

static void lu(int n, doubles a) {
    for (int k = 0; k < n; k++) {
#pragma omp parallel for
        for (int i = k + 1; i < n; i++) a[i * n + k] /= a[k * n + k];
#pragma omp parallel for
        for (int i = k + 1; i < n; i++)
            for (int j = k + 1; j < n; j++) a[i * n + j] -= a[i * n + k] * a[k * n + j];
    }
}

static void ludcmp(int n, doubles a, const_doubles b, doubles x, doubles y) {
    for (int i = 0; i < n; i++) {
#pragma omp parallel for
        for (int j = i; j < n; j++) {
            double w = a[i * n + j];
            for (int k = 0; k < i; k++) w -= a[i * n + k] * a[k * n + j];
            a[i * n + j] = w;
        }
#pragma omp parallel for
        for (int j = i + 1; j < n; j++) {
            double w = a[j * n + i];
            for (int k = 0; k < i; k++) w -= a[j * n + k] * a[k * n + i];
            a[j * n + i] = w / a[i * n + i];
        }
    }
#pragma omp parallel for
    for (int i = 0; i < n; i++) y[i] = b[i];
    for (int j = 0; j < n; j++)
#pragma omp parallel for
        for (int i = j + 1; i < n; i++) y[i] -= a[i * n + j] * y[j];
#pragma omp parallel for
    for (int i = 0; i < n; i++) x[i] = y[i];
    for (int j = n - 1; j >= 0; j--) {
        x[j] /= a[j * n + j];
#pragma omp parallel for
        for (int i = 0; i < j; i++) x[i] -= a[i * n + j] * x[j];
    }
}

static void trisolv(int n, const_doubles l, doubles x, const_doubles b) {
#pragma omp parallel for
    for (int i = 0; i < n; i++) x[i] = b[i];
    for (int j = 0; j < n; j++) {
        x[j] /= l[j * n + j];
#pragma omp parallel for
        for (int i = j + 1; i < n; i++) x[i] -= l[i * n + j] * x[j];
    }
}

static void correlation(int m, int n, doubles data, doubles corr, doubles mean, doubles deviation) {
#pragma omp parallel for
    for (int j = 0; j < m; j++) {
        mean[j] = 0;
        for (int i = 0; i < n; i++) mean[j] += data[i * m + j];
        mean[j] /= n;
    }
#pragma omp parallel for
    for (int j = 0; j < m; j++) {
        deviation[j] = 0;
        for (int i = 0; i < n; i++) deviation[j] += (data[i * m + j] - mean[j]) * (data[i * m + j] - mean[j]);
        deviation[j] = sqrt(deviation[j] / n);
        deviation[j] = deviation[j] <= 0.1 ? 1 : deviation[j];
    }
#pragma omp parallel for
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++) {
            data[i * m + j] -= mean[j];
            data[i * m + j] /= sqrt(n) * deviation[j];
        }
#pragma omp parallel for
    for (int i = 0; i < m - 1; i++) {
        corr[i * m + i] = 1;
        for (int j = i + 1; j < m; j++) {
            corr[i * m + j] = 0;
            for (int k = 0; k < n; k++) corr[i * m + j] += data[k * m + i] * data[k * m + j];
            corr[j * m + i] = corr[i * m + j];
        }
    }
    corr[(m - 1) * m + m - 1] = 1;
}

static void covariance(int m, int n, doubles data, doubles cov, doubles mean) {
#pragma omp parallel for
    for (int j = 0; j < m; j++) {
        mean[j] = 0;
        for (int i = 0; i < n; i++) mean[j] += data[i * m + j];
        mean[j] /= n;
    }
#pragma omp parallel for
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++) data[i * m + j] -= mean[j];
#pragma omp parallel for
    for (int i = 0; i < m; i++)
        for (int j = i; j < m; j++) {
            cov[i * m + j] = 0;
            for (int k = 0; k < n; k++) cov[i * m + j] += data[k * m + i] * data[k * m + j];
            cov[i * m + j] /= n - 1;
            cov[j * m + i] = cov[i * m + j];
        }
}

static void deriche(int w, int h, double alpha, const_doubles in, doubles out, doubles y1, doubles y2) {
    double e = exp(-alpha), k = (1 - e) * (1 - e) / (1 + 2 * alpha * e - exp(2 * alpha));
    double a1 = k, a2 = k * e * (alpha - 1), a3 = k * e * (alpha + 1), a4 = -k * exp(-2 * alpha);
    double b1 = pow(2, -alpha), b2 = -exp(-2 * alpha);
#pragma omp parallel for
    for (int i = 0; i < w; i++) {
        double last = 0, older = 0, x = 0;
        for (int j = 0; j < h; j++) {
            y1[i * h + j] = a1 * in[i * h + j] + a2 * x + b1 * last + b2 * older;
            x = in[i * h + j];
            older = last;
            last = y1[i * h + j];
        }
    }
#pragma omp parallel for
    for (int i = 0; i < w; i++) {
        double last = 0, older = 0, x = 0, older_x = 0;
        for (int j = h - 1; j >= 0; j--) {
            y2[i * h + j] = a3 * x + a4 * older_x + b1 * last + b2 * older;
            older_x = x;
            x = in[i * h + j];
            older = last;
            last = y2[i * h + j];
        }
    }
#pragma omp parallel for
    for (int i = 0; i < w; i++)
        for (int j = 0; j < h; j++) out[i * h + j] = y1[i * h + j] + y2[i * h + j];
#pragma omp parallel for
    for (int j = 0; j < h; j++) {
        double last = 0, older = 0, x = 0;
        for (int i = 0; i < w; i++) {
            y1[i * h + j] = a1 * out[i * h + j] + a2 * x + b1 * last + b2 * older;
            x = out[i * h + j];
            older = last;
            last = y1[i * h + j];
        }
    }
#pragma omp parallel for
    for (int j = 0; j < h; j++) {
        double last = 0, older = 0, x = 0, older_x = 0;
        for (int i = w - 1; i >= 0; i--) {
            y2[i * h + j] = a3 * x + a4 * older_x + b1 * last + b2 * older;
            older_x = x;
            x = out[i * h + j];
            older = last;
            last = y2[i * h + j];
        }
    }
#pragma omp parallel for
    for (int i = 0; i < w; i++)
        for (int j = 0; j < h; j++) out[i * h + j] = y1[i * h + j] + y2[i * h + j];
}

static void floyd_warshall(int n, ints path) {
    for (int k = 0; k < n; k++)
#pragma omp parallel for
        for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++) {
                int via = path[i * n + k] + path[k * n + j];
                if (via < path[i * n + j]) path[i * n + j] = via;
            }
}

static void nussinov(int n, const_ints bases, ints table) {
    for (int span = 1; span < n; span++)
#pragma omp parallel for
        for (int i = 0; i < n - span; i++) {
            int j = i + span, pair = span > 1 && bases[i] + bases[j] == 3 ? 1 : 0;
            table[i * n + j] = max(table[i * n + j], table[i * n + j - 1]);
            table[i * n + j] = max(table[i * n + j], table[(i + 1) * n + j]);
            table[i * n + j] = max(table[i * n + j], table[(i + 1) * n + j - 1] + pair);
            for (int k = i + 1; k < j; k++)
                table[i * n + j] = max(table[i * n + j], table[i * n + k] + table[(k + 1) * n + j]);
        }
}

static void adi(int steps, int n, doubles u, doubles v, doubles p, doubles q) {
    double dx = 1.0 / n, dt = 1.0 / steps, mul1 = 2 * dt / (dx * dx), mul2 = dt / (dx * dx);
    double a = -mul1 / 2, b = 1 + mul1, c = a, d = -mul2 / 2, e = 1 + mul2, f = d;
    for (int t = 1; t <= steps; t++) {
#pragma omp parallel for
        for (int i = 1; i < n - 1; i++) {
            v[i] = 1;
            p[i * n] = 0;
            q[i * n] = v[i];
            for (int j = 1; j < n - 1; j++) {
                p[i * n + j] = -c / (a * p[i * n + j - 1] + b);
                q[i * n + j] =
                    (-d * u[j * n + i - 1] + (1 + 2 * d) * u[j * n + i] - f * u[j * n + i + 1] - a * q[i * n + j - 1]) /
                    (a * p[i * n + j - 1] + b);
            }
            v[(n - 1) * n + i] = 1;
            for (int j = n - 2; j >= 1; j--) v[j * n + i] = p[i * n + j] * v[(j + 1) * n + i] + q[i * n + j];
        }
#pragma omp parallel for
        for (int i = 1; i < n - 1; i++) {
            u[i * n] = 1;
            p[i * n] = 0;
            q[i * n] = u[i * n];
            for (int j = 1; j < n - 1; j++) {
                p[i * n + j] = -f / (d * p[i * n + j - 1] + e);
                q[i * n + j] = (-a * v[(i - 1) * n + j] + (1 + 2 * a) * v[i * n + j] - c * v[(i + 1) * n + j] -
                                d * q[i * n + j - 1]) /
                               (d * p[i * n + j - 1] + e);
            }
            u[i * n + n - 1] = 1;
            for (int j = n - 2; j >= 1; j--) u[i * n + j] = p[i * n + j] * u[i * n + j + 1] + q[i * n + j];
        }
    }
}

static void fdtd_2d(int steps, int nx, int ny, doubles ex, doubles ey, doubles hz, const_doubles source) {
    for (int t = 0; t < steps; t++) {
#pragma omp parallel for
        for (int j = 0; j < ny; j++) ey[j] = source[t];
#pragma omp parallel for
        for (int i = 1; i < nx; i++)
            for (int j = 0; j < ny; j++) ey[i * ny + j] -= 0.5 * (hz[i * ny + j] - hz[(i - 1) * ny + j]);
#pragma omp parallel for
        for (int i = 0; i < nx; i++)
            for (int j = 1; j < ny; j++) ex[i * ny + j] -= 0.5 * (hz[i * ny + j] - hz[i * ny + j - 1]);
#pragma omp parallel for
        for (int i = 0; i < nx - 1; i++)
            for (int j = 0; j < ny - 1; j++)
                hz[i * ny + j] -= 0.7 * (ex[i * ny + j + 1] - ex[i * ny + j] + ey[(i + 1) * ny + j] - ey[i * ny + j]);
    }
}

static void heat_3d(int steps, int n, doubles a, doubles b) {
    for (int t = 1; t <= steps; t++) {
#pragma omp parallel for
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++)
                for (int k = 1; k < n - 1; k++) {
                    int at = (i * n + j) * n + k;
                    b[at] = 0.125 * (a[at + n * n] - 2 * a[at] + a[at - n * n]) +
                            0.125 * (a[at + n] - 2 * a[at] + a[at - n]) + 0.125 * (a[at + 1] - 2 * a[at] + a[at - 1]) +
                            a[at];
                }
#pragma omp parallel for
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++)
                for (int k = 1; k < n - 1; k++) {
                    int at = (i * n + j) * n + k;
                    a[at] = 0.125 * (b[at + n * n] - 2 * b[at] + b[at - n * n]) +
                            0.125 * (b[at + n] - 2 * b[at] + b[at - n]) + 0.125 * (b[at + 1] - 2 * b[at] + b[at - 1]) +
                            b[at];
                }
    }
}

static void jacobi_1d(int steps, int n, doubles a, doubles b) {
    for (int t = 0; t < steps; t++) {
#pragma omp parallel for
        for (int i = 1; i < n - 1; i++) b[i] = 0.33333 * (a[i - 1] + a[i] + a[i + 1]);
#pragma omp parallel for
        for (int i = 1; i < n - 1; i++) a[i] = 0.33333 * (b[i - 1] + b[i] + b[i + 1]);
    }
}

static void jacobi_2d(int steps, int n, doubles a, doubles b) {
    for (int t = 0; t < steps; t++) {
#pragma omp parallel for
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++)
                b[i * n + j] = 0.2 * (a[i * n + j] + a[i * n + j - 1] + a[i * n + j + 1] + a[(i + 1) * n + j] +
                                      a[(i - 1) * n + j]);
#pragma omp parallel for
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++)
                a[i * n + j] = 0.2 * (b[i * n + j] + b[i * n + j - 1] + b[i * n + j + 1] + b[(i + 1) * n + j] +
                                      b[(i - 1) * n + j]);
    }
}

static void seidel_2d(int steps, int n, doubles a) {
    for (int t = 0; t < steps; t++)
        for (int wave = 3; wave <= 3 * (n - 2); wave++) {
            int first = max(1, (wave - n + 3) / 2), last = min(n - 2, (wave - 1) / 2);
#pragma omp parallel for
            for (int i = first; i <= last; i++) {
                int at = i * n + wave - 2 * i;
                a[at] = (a[at - n - 1] + a[at - n] + a[at - n + 1] + a[at - 1] + a[at] + a[at + 1] + a[at + n - 1] +
                         a[at + n] + a[at + n + 1]) /
                        9;
            }
        }
}

#include "poly.h"

const char *peer_start(void) {
    return "cc " __VERSION__ " -O3 -march=native -fopenmp";
}

bool peer_prepare(const job *work) {
    return call_kernel(work, NULL);
}

double peer_run(const job *work) {
    double start = now();
    call_kernel(work, work->buffers);
    return now() - start;
}
