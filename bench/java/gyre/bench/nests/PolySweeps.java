package gyre.bench.nests;

import uk.ac.manchester.tornado.api.annotations.Parallel;

/** PolyBench's stencils, filters and dynamic programs. {@link Poly} says how they are written. */
final class PolySweeps {
    private PolySweeps() { }

    static void deriche(int w, int h, double alpha, double[] in, double[] out, double[] y1, double[] y2) {
        double e = Math.exp(-alpha), k = (1 - e) * (1 - e) / (1 + 2 * alpha * e - Math.exp(2 * alpha));
        double a1 = k, a2 = k * e * (alpha - 1), a3 = k * e * (alpha + 1), a4 = -k * Math.exp(-2 * alpha);
        double b1 = Math.pow(2, -alpha), b2 = -Math.exp(-2 * alpha);
        for (@Parallel int i = 0; i < w; i++) {
            double last = 0, older = 0, x = 0;
            for (int j = 0; j < h; j++) {
                y1[i * h + j] = a1 * in[i * h + j] + a2 * x + b1 * last + b2 * older;
                x = in[i * h + j];
                older = last;
                last = y1[i * h + j];
            }
        }
        for (@Parallel int i = 0; i < w; i++) {
            double last = 0, older = 0, x = 0, olderX = 0;
            for (int j = h - 1; j >= 0; j--) {
                y2[i * h + j] = a3 * x + a4 * olderX + b1 * last + b2 * older;
                olderX = x;
                x = in[i * h + j];
                older = last;
                last = y2[i * h + j];
            }
        }
        for (@Parallel int i = 0; i < w; i++) {
            for (@Parallel int j = 0; j < h; j++) {
                out[i * h + j] = y1[i * h + j] + y2[i * h + j];
            }
        }
        for (@Parallel int j = 0; j < h; j++) {
            double last = 0, older = 0, x = 0;
            for (int i = 0; i < w; i++) {
                y1[i * h + j] = a1 * out[i * h + j] + a2 * x + b1 * last + b2 * older;
                x = out[i * h + j];
                older = last;
                last = y1[i * h + j];
            }
        }
        for (@Parallel int j = 0; j < h; j++) {
            double last = 0, older = 0, x = 0, olderX = 0;
            for (int i = w - 1; i >= 0; i--) {
                y2[i * h + j] = a3 * x + a4 * olderX + b1 * last + b2 * older;
                olderX = x;
                x = out[i * h + j];
                older = last;
                last = y2[i * h + j];
            }
        }
        for (@Parallel int i = 0; i < w; i++) {
            for (@Parallel int j = 0; j < h; j++) {
                out[i * h + j] = y1[i * h + j] + y2[i * h + j];
            }
        }
    }

    /** The store is conditional, so that step k never writes the row and column that all its iterations read. */
    static void floydWarshall(int n, int[] path) {
        for (int k = 0; k < n; k++) {
            for (@Parallel int i = 0; i < n; i++) {
                for (@Parallel int j = 0; j < n; j++) {
                    int via = path[i * n + k] + path[k * n + j];
                    if (via < path[i * n + j]) {
                        path[i * n + j] = via;
                    }
                }
            }
        }
    }

    /** Skewed, since neither fission nor interchange frees a loop: a diagonal at a time. */
    static void nussinov(int n, int[] bases, int[] table) {
        for (int span = 1; span < n; span++) {
            for (@Parallel int i = 0; i < n - span; i++) {
                int j = i + span, pair = span > 1 && bases[i] + bases[j] == 3 ? 1 : 0;
                table[i * n + j] = Math.max(table[i * n + j], table[i * n + j - 1]);
                table[i * n + j] = Math.max(table[i * n + j], table[(i + 1) * n + j]);
                table[i * n + j] = Math.max(table[i * n + j], table[(i + 1) * n + j - 1] + pair);
                for (int k = i + 1; k < j; k++) {
                    table[i * n + j] = Math.max(table[i * n + j], table[i * n + k] + table[(k + 1) * n + j]);
                }
            }
        }
    }

    static void adi(int steps, int n, double[] u, double[] v, double[] p, double[] q) {
        double dx = 1.0 / n, dt = 1.0 / steps, mul1 = 2 * dt / (dx * dx), mul2 = dt / (dx * dx);
        double a = -mul1 / 2, b = 1 + mul1, c = a, d = -mul2 / 2, e = 1 + mul2, f = d;
        for (int t = 1; t <= steps; t++) {
            for (@Parallel int i = 1; i < n - 1; i++) {
                v[i] = 1;
                p[i * n] = 0;
                q[i * n] = v[i];
                for (int j = 1; j < n - 1; j++) {
                    p[i * n + j] = -c / (a * p[i * n + j - 1] + b);
                    q[i * n + j] = (-d * u[j * n + i - 1] + (1 + 2 * d) * u[j * n + i] - f * u[j * n + i + 1]
                            - a * q[i * n + j - 1]) / (a * p[i * n + j - 1] + b);
                }
                v[(n - 1) * n + i] = 1;
                for (int j = n - 2; j >= 1; j--) {
                    v[j * n + i] = p[i * n + j] * v[(j + 1) * n + i] + q[i * n + j];
                }
            }
            for (@Parallel int i = 1; i < n - 1; i++) {
                u[i * n] = 1;
                p[i * n] = 0;
                q[i * n] = u[i * n];
                for (int j = 1; j < n - 1; j++) {
                    p[i * n + j] = -f / (d * p[i * n + j - 1] + e);
                    q[i * n + j] = (-a * v[(i - 1) * n + j] + (1 + 2 * a) * v[i * n + j] - c * v[(i + 1) * n + j]
                            - d * q[i * n + j - 1]) / (d * p[i * n + j - 1] + e);
                }
                u[i * n + n - 1] = 1;
                for (int j = n - 2; j >= 1; j--) {
                    u[i * n + j] = p[i * n + j] * u[i * n + j + 1] + q[i * n + j];
                }
            }
        }
    }

    static void fdtd2d(int steps, int nx, int ny, double[] ex, double[] ey, double[] hz, double[] source) {
        for (int t = 0; t < steps; t++) {
            for (@Parallel int j = 0; j < ny; j++) {
                ey[j] = source[t];
            }
            for (@Parallel int i = 1; i < nx; i++) {
                for (@Parallel int j = 0; j < ny; j++) {
                    ey[i * ny + j] -= 0.5 * (hz[i * ny + j] - hz[(i - 1) * ny + j]);
                }
            }
            for (@Parallel int i = 0; i < nx; i++) {
                for (@Parallel int j = 1; j < ny; j++) {
                    ex[i * ny + j] -= 0.5 * (hz[i * ny + j] - hz[i * ny + j - 1]);
                }
            }
            for (@Parallel int i = 0; i < nx - 1; i++) {
                for (@Parallel int j = 0; j < ny - 1; j++) {
                    hz[i * ny + j] -= 0.7 * (ex[i * ny + j + 1] - ex[i * ny + j] + ey[(i + 1) * ny + j]
                            - ey[i * ny + j]);
                }
            }
        }
    }

    static void heat3d(int steps, int n, double[] a, double[] b) {
        for (int t = 1; t <= steps; t++) {
            for (@Parallel int i = 1; i < n - 1; i++) {
                for (@Parallel int j = 1; j < n - 1; j++) {
                    for (@Parallel int k = 1; k < n - 1; k++) {
                        int at = (i * n + j) * n + k;
                        b[at] = 0.125 * (a[at + n * n] - 2 * a[at] + a[at - n * n])
                                + 0.125 * (a[at + n] - 2 * a[at] + a[at - n])
                                + 0.125 * (a[at + 1] - 2 * a[at] + a[at - 1]) + a[at];
                    }
                }
            }
            for (@Parallel int i = 1; i < n - 1; i++) {
                for (@Parallel int j = 1; j < n - 1; j++) {
                    for (@Parallel int k = 1; k < n - 1; k++) {
                        int at = (i * n + j) * n + k;
                        a[at] = 0.125 * (b[at + n * n] - 2 * b[at] + b[at - n * n])
                                + 0.125 * (b[at + n] - 2 * b[at] + b[at - n])
                                + 0.125 * (b[at + 1] - 2 * b[at] + b[at - 1]) + b[at];
                    }
                }
            }
        }
    }

    static void jacobi1d(int steps, int n, double[] a, double[] b) {
        for (int t = 0; t < steps; t++) {
            for (@Parallel int i = 1; i < n - 1; i++) {
                b[i] = 0.33333 * (a[i - 1] + a[i] + a[i + 1]);
            }
            for (@Parallel int i = 1; i < n - 1; i++) {
                a[i] = 0.33333 * (b[i - 1] + b[i] + b[i + 1]);
            }
        }
    }

    static void jacobi2d(int steps, int n, double[] a, double[] b) {
        for (int t = 0; t < steps; t++) {
            for (@Parallel int i = 1; i < n - 1; i++) {
                for (@Parallel int j = 1; j < n - 1; j++) {
                    b[i * n + j] = 0.2 * (a[i * n + j] + a[i * n + j - 1] + a[i * n + j + 1] + a[(i + 1) * n + j]
                            + a[(i - 1) * n + j]);
                }
            }
            for (@Parallel int i = 1; i < n - 1; i++) {
                for (@Parallel int j = 1; j < n - 1; j++) {
                    a[i * n + j] = 0.2 * (b[i * n + j] + b[i * n + j - 1] + b[i * n + j + 1] + b[(i + 1) * n + j]
                            + b[(i - 1) * n + j]);
                }
            }
        }
    }

    /** Skewed, since neither fission nor interchange frees a loop: a wavefront 2i + j at a time. */
    static void seidel2d(int steps, int n, double[] a) {
        for (int t = 0; t < steps; t++) {
            for (int wave = 3; wave <= 3 * (n - 2); wave++) {
                int first = Math.max(1, (wave - n + 3) / 2), last = Math.min(n - 2, (wave - 1) / 2);
                for (@Parallel int i = first; i <= last; i++) {
                    int at = i * n + wave - 2 * i;
                    a[at] = (a[at - n - 1] + a[at - n] + a[at - n + 1] + a[at - 1] + a[at] + a[at + 1] + a[at + n - 1]
                            + a[at + n] + a[at + n + 1]) / 9;
                }
            }
        }
    }
}
