package gyre.bench.nests;

import uk.ac.manchester.tornado.api.annotations.Parallel;
import uk.ac.manchester.tornado.api.annotations.Reduce;

/** Nests that differ a little from the matrix product. */
final class RelativeKernels {
    private RelativeKernels() { }

    static void fromDiagonal(float[] a, float[] b, float[] c, int n) {
        for (@Parallel int i = 0; i < n; i++) {
            for (@Parallel int j = 0; j < n; j++) {
                float s = 0;
                for (int k = i; k < n; k++) {
                    s += a[i * n + k] * b[k * n + j];
                }
                c[i * n + j] = s;
            }
        }
    }

    static void gathered(float[] a, int[] rows, float[] b, float[] c, int n) {
        for (@Parallel int i = 0; i < n; i++) {
            for (@Parallel int j = 0; j < n; j++) {
                float s = 0;
                for (int k = 0; k < n; k++) {
                    s += a[rows[i] * n + k] * b[k * n + j];
                }
                c[i * n + j] = s;
            }
        }
    }

    static void reduced(float[] a, float[] b, @Reduce float[] total, int n) {
        for (@Parallel int i = 0; i < n; i++) {
            for (@Parallel int j = 0; j < n; j++) {
                float s = 0;
                for (int k = 0; k < n; k++) {
                    s += a[i * n + k] * b[k * n + j];
                }
                total[0] += s;
            }
        }
    }

    static void argMax(float[] a, float[] b, int[] best, int m, int n, int depth) {
        for (@Parallel int i = 0; i < m; i++) {
            float top = Float.NEGATIVE_INFINITY;
            int where = 0;
            for (int j = 0; j < n; j++) {
                float s = 0;
                for (int k = 0; k < depth; k++) {
                    s += a[i * depth + k] * b[j * depth + k];
                }
                if (s > top) {
                    top = s;
                    where = j;
                }
            }
            best[i] = where;
        }
    }

    private static float dot(float[] x, int xFrom, float[] y, int yFrom, int length) {
        float s = 0;
        for (int k = 0; k < length; k++) {
            s += x[xFrom + k] * y[yFrom + k];
        }
        return s;
    }

    static void twoDots(float[] x, float[] gate, float[] up, float[] y, int n) {
        for (@Parallel int i = 0; i < n; i++) {
            for (@Parallel int j = 0; j < n; j++) {
                y[i * n + j] = Math.max(dot(x, i * n, gate, j * n, n), 0) * dot(x, i * n, up, j * n, n);
            }
        }
    }

    static void bordered(float[] in, float[] w, float[] out, int images, int channels, int side) {
        for (@Parallel int n = 0; n < images; n++) {
            for (@Parallel int o = 0; o < channels; o++) {
                for (@Parallel int y = 0; y < side; y++) {
                    for (@Parallel int x = 0; x < side; x++) {
                        float s = 0;
                        for (int c = 0; c < channels; c++) {
                            for (int dy = 0; dy < 3; dy++) {
                                for (int dx = 0; dx < 3; dx++) {
                                    int v = y + dy - 1, u = x + dx - 1;
                                    if (v < 0 || v >= side || u < 0 || u >= side) {
                                        continue;
                                    }
                                    s += in[((n * channels + c) * side + v) * side + u]
                                            * w[((o * channels + c) * 3 + dy) * 3 + dx];
                                }
                            }
                        }
                        out[((n * channels + o) * side + y) * side + x] = s;
                    }
                }
            }
        }
    }

    static void batched(float[] a, float[] b, float[] c, int batches, int n) {
        for (@Parallel int p = 0; p < batches; p++) {
            for (@Parallel int i = 0; i < n; i++) {
                for (@Parallel int j = 0; j < n; j++) {
                    float s = 0;
                    for (int k = 0; k < n; k++) {
                        s += a[(p * n + i) * n + k] * b[(p * n + k) * n + j];
                    }
                    c[(p * n + i) * n + j] = s;
                }
            }
        }
    }

    static void toDiagonal(float[] a, float[] b, float[] c, int n) {
        for (@Parallel int i = 0; i < n; i++) {
            for (@Parallel int j = 0; j < n; j++) {
                float s = 0;
                for (int k = 0; k <= j; k++) {
                    s += a[i * n + k] * b[k * n + j];
                }
                c[i * n + j] = s;
            }
        }
    }

    static void lowerHalf(float[] a, float[] c, int n) {
        for (@Parallel int i = 0; i < n; i++) {
            for (@Parallel int j = 0; j <= i; j++) {
                c[i * n + j] = dot(a, i * n, a, j * n, n);
            }
        }
    }

    static void convolution1d(float[] in, float[] w, float[] out, int channels, int length, int taps) {
        for (@Parallel int o = 0; o < channels; o++) {
            for (@Parallel int t = 0; t < length; t++) {
                float s = 0;
                for (int c = 0; c < channels; c++) {
                    for (int k = 0; k < taps; k++) {
                        s += in[c * (length + taps) + t + k] * w[(o * channels + c) * taps + k];
                    }
                }
                out[o * length + t] = s;
            }
        }
    }

    /** The channels are innermost. */
    static void strided(float[] in, float[] w, float[] out, int height, int width, int channels) {
        for (@Parallel int y = 0; y < height; y++) {
            for (@Parallel int x = 0; x < width; x++) {
                for (@Parallel int o = 0; o < channels; o++) {
                    float s = 0;
                    for (int dy = 0; dy < 3; dy++) {
                        for (int dx = 0; dx < 3; dx++) {
                            for (int c = 0; c < channels; c++) {
                                s += in[((2 * y + dy) * (2 * width + 1) + 2 * x + dx) * channels + c]
                                        * w[((dy * 3 + dx) * channels + c) * channels + o];
                            }
                        }
                    }
                    out[(y * width + x) * channels + o] = s;
                }
            }
        }
    }

    static void depthwise(float[] in, float[] w, float[] out, int channels, int side) {
        for (@Parallel int c = 0; c < channels; c++) {
            for (@Parallel int y = 0; y < side; y++) {
                for (@Parallel int x = 0; x < side; x++) {
                    float s = 0;
                    for (int dy = 0; dy < 7; dy++) {
                        for (int dx = 0; dx < 7; dx++) {
                            s += in[(c * (side + 6) + y + dy) * (side + 6) + x + dx] * w[(c * 7 + dy) * 7 + dx];
                        }
                    }
                    out[(c * side + y) * side + x] = s;
                }
            }
        }
    }

    static void causal(float[] q, float[] key, float[] v, float[] p, float[] out, int heads, int t, int d) {
        for (@Parallel int h = 0; h < heads; h++) {
            for (@Parallel int i = 0; i < t; i++) {
                int row = (h * t + i) * t;
                float top = Float.NEGATIVE_INFINITY, total = 0;
                for (int j = 0; j <= i; j++) {
                    p[row + j] = dot(q, (h * t + i) * d, key, (h * t + j) * d, d) * 0.125f;
                    top = Math.max(top, p[row + j]);
                }
                for (int j = 0; j <= i; j++) {
                    p[row + j] = (float) Math.exp(p[row + j] - top);
                    total += p[row + j];
                }
                for (int k = 0; k < d; k++) {
                    float s = 0;
                    for (int j = 0; j <= i; j++) {
                        s += p[row + j] * v[(h * t + j) * d + k];
                    }
                    out[(h * t + i) * d + k] = s / total;
                }
            }
        }
    }

    /** c[i][j] is the sum of a[p][i][q] * b[q][p][j]. */
    static void twoSums(float[] a, float[] b, float[] c, int n, int outer, int inner) {
        for (@Parallel int i = 0; i < n; i++) {
            for (@Parallel int j = 0; j < n; j++) {
                float s = 0;
                for (int p = 0; p < outer; p++) {
                    for (int q = 0; q < inner; q++) {
                        s += a[(p * n + i) * inner + q] * b[(q * outer + p) * n + j];
                    }
                }
                c[i * n + j] = s;
            }
        }
    }

    static void nearest(float[] queries, float[] points, int[] nearest, int m, int n, int d) {
        for (@Parallel int i = 0; i < m; i++) {
            float least = Float.MAX_VALUE;
            nearest[i] = -1;
            for (int j = 0; j < n; j++) {
                float s = 0;
                for (int k = 0; k < d; k++) {
                    float apart = queries[i * d + k] - points[j * d + k];
                    s += apart * apart;
                }
                if (s < least) {
                    least = s;
                    nearest[i] = j;
                }
            }
        }
    }

    static void classify(float[] x, float[] w, float[] bias, float[] y, int m, int n, int depth) {
        for (@Parallel int i = 0; i < m; i++) {
            float top = Float.NEGATIVE_INFINITY, total = 0;
            for (int j = 0; j < n; j++) {
                float s = bias[j];
                for (int k = 0; k < depth; k++) {
                    s += x[i * depth + k] * w[j * depth + k];
                }
                y[i * n + j] = s;
                top = Math.max(top, s);
            }
            for (int j = 0; j < n; j++) {
                total += (float) Math.exp(y[i * n + j] - top);
            }
            for (int j = 0; j < n; j++) {
                y[i * n + j] = (float) Math.exp(y[i * n + j] - top) / total;
            }
        }
    }

    /** The step of a blocked factorisation: the operands are the first rows and columns of the updated matrix. */
    static void rankUpdate(float[] a, int n, int rank) {
        for (@Parallel int i = rank; i < n; i++) {
            for (@Parallel int j = rank; j < n; j++) {
                for (int k = 0; k < rank; k++) {
                    a[i * n + j] -= a[i * n + k] * a[k * n + j];
                }
            }
        }
    }

    static void arraysOfRows(float[][] a, float[][] b, float[][] c) {
        for (@Parallel int i = 0; i < c.length; i++) {
            for (@Parallel int j = 0; j < c[0].length; j++) {
                float s = 0;
                for (int k = 0; k < b.length; k++) {
                    s += a[i][k] * b[k][j];
                }
                c[i][j] = s;
            }
        }
    }
}
