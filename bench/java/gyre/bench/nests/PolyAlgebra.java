package gyre.bench.nests;

import uk.ac.manchester.tornado.api.annotations.Parallel;

/** PolyBench's products and matrix-vector kernels. {@link Poly} says how they are written. */
final class PolyAlgebra {
    private PolyAlgebra() { }

    static void gemm(int ni, int nj, int nk, double alpha, double beta, double[] c, double[] a, double[] b) {
        for (@Parallel int i = 0; i < ni; i++) {
            for (@Parallel int j = 0; j < nj; j++) {
                c[i * nj + j] *= beta;
            }
            for (int k = 0; k < nk; k++) {
                for (@Parallel int j = 0; j < nj; j++) {
                    c[i * nj + j] += alpha * a[i * nk + k] * b[k * nj + j];
                }
            }
        }
    }

    static void gemver(int n, double alpha, double beta, double[] a, double[] u1, double[] v1, double[] u2, double[] v2,
            double[] w, double[] x, double[] y, double[] z) {
        for (@Parallel int i = 0; i < n; i++) {
            for (@Parallel int j = 0; j < n; j++) {
                a[i * n + j] = a[i * n + j] + u1[i] * v1[j] + u2[i] * v2[j];
            }
        }
        for (@Parallel int i = 0; i < n; i++) {
            for (int j = 0; j < n; j++) {
                x[i] += beta * a[j * n + i] * y[j];
            }
        }
        for (@Parallel int i = 0; i < n; i++) {
            x[i] += z[i];
        }
        for (@Parallel int i = 0; i < n; i++) {
            for (int j = 0; j < n; j++) {
                w[i] += alpha * a[i * n + j] * x[j];
            }
        }
    }

    static void gesummv(int n, double alpha, double beta, double[] a, double[] b, double[] tmp, double[] x,
            double[] y) {
        for (@Parallel int i = 0; i < n; i++) {
            tmp[i] = 0;
            y[i] = 0;
            for (int j = 0; j < n; j++) {
                tmp[i] += a[i * n + j] * x[j];
                y[i] += b[i * n + j] * x[j];
            }
            y[i] = alpha * tmp[i] + beta * y[i];
        }
    }

    static void symm(int m, int n, double alpha, double beta, double[] c, double[] a, double[] b) {
        for (int i = 0; i < m; i++) {
            for (@Parallel int j = 0; j < n; j++) {
                double below = 0;
                for (int k = 0; k < i; k++) {
                    c[k * n + j] += alpha * b[i * n + j] * a[i * m + k];
                    below += b[k * n + j] * a[i * m + k];
                }
                c[i * n + j] = beta * c[i * n + j] + alpha * b[i * n + j] * a[i * m + i] + alpha * below;
            }
        }
    }

    static void syr2k(int n, int m, double alpha, double beta, double[] c, double[] a, double[] b) {
        for (@Parallel int i = 0; i < n; i++) {
            for (@Parallel int j = 0; j <= i; j++) {
                c[i * n + j] *= beta;
            }
            for (int k = 0; k < m; k++) {
                for (@Parallel int j = 0; j <= i; j++) {
                    c[i * n + j] += a[j * m + k] * alpha * b[i * m + k] + b[j * m + k] * alpha * a[i * m + k];
                }
            }
        }
    }

    static void syrk(int n, int m, double alpha, double beta, double[] c, double[] a) {
        for (@Parallel int i = 0; i < n; i++) {
            for (@Parallel int j = 0; j <= i; j++) {
                c[i * n + j] *= beta;
            }
            for (int k = 0; k < m; k++) {
                for (@Parallel int j = 0; j <= i; j++) {
                    c[i * n + j] += alpha * a[i * m + k] * a[j * m + k];
                }
            }
        }
    }

    static void trmm(int m, int n, double alpha, double[] a, double[] b) {
        for (int i = 0; i < m; i++) {
            for (@Parallel int j = 0; j < n; j++) {
                for (int k = i + 1; k < m; k++) {
                    b[i * n + j] += a[k * m + i] * b[k * n + j];
                }
                b[i * n + j] *= alpha;
            }
        }
    }

    static void twoMm(int ni, int nj, int nk, int nl, double alpha, double beta, double[] tmp, double[] a, double[] b,
            double[] c, double[] d) {
        for (@Parallel int i = 0; i < ni; i++) {
            for (@Parallel int j = 0; j < nj; j++) {
                tmp[i * nj + j] = 0;
                for (int k = 0; k < nk; k++) {
                    tmp[i * nj + j] += alpha * a[i * nk + k] * b[k * nj + j];
                }
            }
        }
        for (@Parallel int i = 0; i < ni; i++) {
            for (@Parallel int j = 0; j < nl; j++) {
                d[i * nl + j] *= beta;
                for (int k = 0; k < nj; k++) {
                    d[i * nl + j] += tmp[i * nj + k] * c[k * nl + j];
                }
            }
        }
    }

    static void threeMm(int ni, int nj, int nk, int nl, int nm, double[] e, double[] a, double[] b, double[] f,
            double[] c, double[] d, double[] g) {
        for (@Parallel int i = 0; i < ni; i++) {
            for (@Parallel int j = 0; j < nj; j++) {
                e[i * nj + j] = 0;
                for (int k = 0; k < nk; k++) {
                    e[i * nj + j] += a[i * nk + k] * b[k * nj + j];
                }
            }
        }
        for (@Parallel int i = 0; i < nj; i++) {
            for (@Parallel int j = 0; j < nl; j++) {
                f[i * nl + j] = 0;
                for (int k = 0; k < nm; k++) {
                    f[i * nl + j] += c[i * nm + k] * d[k * nl + j];
                }
            }
        }
        for (@Parallel int i = 0; i < ni; i++) {
            for (@Parallel int j = 0; j < nl; j++) {
                g[i * nl + j] = 0;
                for (int k = 0; k < nj; k++) {
                    g[i * nl + j] += e[i * nj + k] * f[k * nl + j];
                }
            }
        }
    }

    /** Fission of the row loop. */
    static void atax(int m, int n, double[] a, double[] x, double[] y, double[] tmp) {
        for (@Parallel int j = 0; j < n; j++) {
            y[j] = 0;
        }
        for (@Parallel int i = 0; i < m; i++) {
            tmp[i] = 0;
            for (int j = 0; j < n; j++) {
                tmp[i] += a[i * n + j] * x[j];
            }
        }
        for (int i = 0; i < m; i++) {
            for (@Parallel int j = 0; j < n; j++) {
                y[j] += a[i * n + j] * tmp[i];
            }
        }
    }

    /** Fission of both loops. */
    static void bicg(int m, int n, double[] a, double[] s, double[] q, double[] p, double[] r) {
        for (@Parallel int j = 0; j < m; j++) {
            s[j] = 0;
        }
        for (int i = 0; i < n; i++) {
            for (@Parallel int j = 0; j < m; j++) {
                s[j] += r[i] * a[i * m + j];
            }
        }
        for (@Parallel int i = 0; i < n; i++) {
            q[i] = 0;
            for (int j = 0; j < m; j++) {
                q[i] += a[i * m + j] * p[j];
            }
        }
    }

    /** The scratch row becomes one for each (r, q). */
    static void doitgen(int nr, int nq, int np, double[] a, double[] c4, double[] sum) {
        for (@Parallel int r = 0; r < nr; r++) {
            for (@Parallel int q = 0; q < nq; q++) {
                int row = (r * nq + q) * np;
                for (@Parallel int p = 0; p < np; p++) {
                    sum[row + p] = 0;
                    for (int s = 0; s < np; s++) {
                        sum[row + p] += a[row + s] * c4[s * np + p];
                    }
                }
                for (@Parallel int p = 0; p < np; p++) {
                    a[row + p] = sum[row + p];
                }
            }
        }
    }

    static void mvt(int n, double[] x1, double[] x2, double[] y1, double[] y2, double[] a) {
        for (@Parallel int i = 0; i < n; i++) {
            for (int j = 0; j < n; j++) {
                x1[i] += a[i * n + j] * y1[j];
            }
        }
        for (@Parallel int i = 0; i < n; i++) {
            for (int j = 0; j < n; j++) {
                x2[i] += a[j * n + i] * y2[j];
            }
        }
    }
}
