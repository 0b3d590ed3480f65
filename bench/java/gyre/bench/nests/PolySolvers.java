package gyre.bench.nests;

import uk.ac.manchester.tornado.api.annotations.Parallel;

/** PolyBench's solvers and statistics. {@link Poly} says how they are written. */
final class PolySolvers {
    private PolySolvers() { }

    /** Interchange of i and j: a column at a time. */
    static void cholesky(int n, double[] a) {
        for (int j = 0; j < n; j++) {
            for (int k = 0; k < j; k++) {
                a[j * n + j] -= a[j * n + k] * a[j * n + k];
            }
            a[j * n + j] = Math.sqrt(a[j * n + j]);
            for (@Parallel int i = j + 1; i < n; i++) {
                for (int k = 0; k < j; k++) {
                    a[i * n + j] -= a[i * n + k] * a[j * n + k];
                }
                a[i * n + j] /= a[j * n + j];
            }
        }
    }

    static void durbin(int n, double[] r, double[] y, double[] z) {
        double alpha = -r[0], beta = 1;
        y[0] = -r[0];
        for (int k = 1; k < n; k++) {
            beta = (1 - alpha * alpha) * beta;
            double sum = 0;
            for (int i = 0; i < k; i++) {
                sum += r[k - i - 1] * y[i];
            }
            alpha = -(r[k] + sum) / beta;
            for (@Parallel int i = 0; i < k; i++) {
                z[i] = y[i] + alpha * y[k - i - 1];
            }
            for (@Parallel int i = 0; i < k; i++) {
                y[i] = z[i];
            }
            y[k] = alpha;
        }
    }

    static void gramschmidt(int m, int n, double[] a, double[] r, double[] q) {
        for (int k = 0; k < n; k++) {
            double norm = 0;
            for (int i = 0; i < m; i++) {
                norm += a[i * n + k] * a[i * n + k];
            }
            r[k * n + k] = Math.sqrt(norm);
            for (@Parallel int i = 0; i < m; i++) {
                q[i * n + k] = a[i * n + k] / r[k * n + k];
            }
            for (@Parallel int j = k + 1; j < n; j++) {
                r[k * n + j] = 0;
                for (int i = 0; i < m; i++) {
                    r[k * n + j] += q[i * n + k] * a[i * n + j];
                }
                for (@Parallel int i = 0; i < m; i++) {
                    a[i * n + j] -= q[i * n + k] * r[k * n + j];
                }
            }
        }
    }

    /** Interchange, with k outermost: Gaussian elimination. */
    static void lu(int n, double[] a) {
        for (int k = 0; k < n; k++) {
            for (@Parallel int i = k + 1; i < n; i++) {
                a[i * n + k] /= a[k * n + k];
            }
            for (@Parallel int i = k + 1; i < n; i++) {
                for (@Parallel int j = k + 1; j < n; j++) {
                    a[i * n + j] -= a[i * n + k] * a[k * n + j];
                }
            }
        }
    }

    /** Interchange of i and j in the lower triangle and in both substitutions. */
    static void ludcmp(int n, double[] a, double[] b, double[] x, double[] y) {
        for (int i = 0; i < n; i++) {
            for (@Parallel int j = i; j < n; j++) {
                double w = a[i * n + j];
                for (int k = 0; k < i; k++) {
                    w -= a[i * n + k] * a[k * n + j];
                }
                a[i * n + j] = w;
            }
            for (@Parallel int j = i + 1; j < n; j++) {
                double w = a[j * n + i];
                for (int k = 0; k < i; k++) {
                    w -= a[j * n + k] * a[k * n + i];
                }
                a[j * n + i] = w / a[i * n + i];
            }
        }
        for (@Parallel int i = 0; i < n; i++) {
            y[i] = b[i];
        }
        for (int j = 0; j < n; j++) {
            for (@Parallel int i = j + 1; i < n; i++) {
                y[i] -= a[i * n + j] * y[j];
            }
        }
        for (@Parallel int i = 0; i < n; i++) {
            x[i] = y[i];
        }
        for (int j = n - 1; j >= 0; j--) {
            x[j] /= a[j * n + j];
            for (@Parallel int i = 0; i < j; i++) {
                x[i] -= a[i * n + j] * x[j];
            }
        }
    }

    /** Interchange of i and j: a column at a time. */
    static void trisolv(int n, double[] l, double[] x, double[] b) {
        for (@Parallel int i = 0; i < n; i++) {
            x[i] = b[i];
        }
        for (int j = 0; j < n; j++) {
            x[j] /= l[j * n + j];
            for (@Parallel int i = j + 1; i < n; i++) {
                x[i] -= l[i * n + j] * x[j];
            }
        }
    }

    static void correlation(int m, int n, double[] data, double[] corr, double[] mean, double[] deviation) {
        for (@Parallel int j = 0; j < m; j++) {
            mean[j] = 0;
            for (int i = 0; i < n; i++) {
                mean[j] += data[i * m + j];
            }
            mean[j] /= n;
        }
        for (@Parallel int j = 0; j < m; j++) {
            deviation[j] = 0;
            for (int i = 0; i < n; i++) {
                deviation[j] += (data[i * m + j] - mean[j]) * (data[i * m + j] - mean[j]);
            }
            deviation[j] = Math.sqrt(deviation[j] / n);
            deviation[j] = deviation[j] <= 0.1 ? 1 : deviation[j];
        }
        for (@Parallel int i = 0; i < n; i++) {
            for (@Parallel int j = 0; j < m; j++) {
                data[i * m + j] -= mean[j];
                data[i * m + j] /= Math.sqrt(n) * deviation[j];
            }
        }
        for (@Parallel int i = 0; i < m - 1; i++) {
            corr[i * m + i] = 1;
            for (@Parallel int j = i + 1; j < m; j++) {
                corr[i * m + j] = 0;
                for (int k = 0; k < n; k++) {
                    corr[i * m + j] += data[k * m + i] * data[k * m + j];
                }
                corr[j * m + i] = corr[i * m + j];
            }
        }
        corr[(m - 1) * m + m - 1] = 1;
    }

    static void covariance(int m, int n, double[] data, double[] cov, double[] mean) {
        for (@Parallel int j = 0; j < m; j++) {
            mean[j] = 0;
            for (int i = 0; i < n; i++) {
                mean[j] += data[i * m + j];
            }
            mean[j] /= n;
        }
        for (@Parallel int i = 0; i < n; i++) {
            for (@Parallel int j = 0; j < m; j++) {
                data[i * m + j] -= mean[j];
            }
        }
        for (@Parallel int i = 0; i < m; i++) {
            for (@Parallel int j = i; j < m; j++) {
                cov[i * m + j] = 0;
                for (int k = 0; k < n; k++) {
                    cov[i * m + j] += data[k * m + i] * data[k * m + j];
                }
                cov[i * m + j] /= n - 1;
                cov[j * m + i] = cov[i * m + j];
            }
        }
    }
}
