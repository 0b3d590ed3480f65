package gyre.bench.nests;

import uk.ac.manchester.tornado.api.annotations.Parallel;
import uk.ac.manchester.tornado.api.annotations.Reduce;
import uk.ac.manchester.tornado.api.types.BFloat16;
import uk.ac.manchester.tornado.api.types.HalfFloat;
import uk.ac.manchester.tornado.api.types.arrays.FloatArray;
import uk.ac.manchester.tornado.api.types.arrays.HalfFloatArray;

/** Plain loops for which a vendor has a library. */
final class VendorKernels {
    private VendorKernels() { }

    static void halves(HalfFloatArray a, HalfFloatArray b, FloatArray c, int n) {
        for (@Parallel int i = 0; i < n; i++) {
            for (@Parallel int j = 0; j < n; j++) {
                @Reduce float s = 0;
                for (int k = 0; k < n; k++) {
                    s += a.get(i * n + k).getFloat32() * b.get(j * n + k).getFloat32();
                }
                c.set(i * n + j, s);
            }
        }
    }

    static void brainFloats(short[] a, short[] b, float[] c, int n) {
        for (@Parallel int i = 0; i < n; i++) {
            for (@Parallel int j = 0; j < n; j++) {
                @Reduce float s = 0;
                for (int k = 0; k < n; k++) {
                    s += BFloat16.bf16ToFloat(a[i * n + k]) * BFloat16.bf16ToFloat(b[j * n + k]);
                }
                c[i * n + j] = s;
            }
        }
    }

    static void bytes(byte[] a, byte[] b, int[] c, int n) {
        for (@Parallel int i = 0; i < n; i++) {
            for (@Parallel int j = 0; j < n; j++) {
                int s = 0;
                for (int k = 0; k < n; k++) {
                    s += a[i * n + k] * b[j * n + k];
                }
                c[i * n + j] = s;
            }
        }
    }

    static void doubles(double[] a, double[] b, double[] c, int n) {
        for (@Parallel int i = 0; i < n; i++) {
            for (@Parallel int j = 0; j < n; j++) {
                double s = 0;
                for (int k = 0; k < n; k++) {
                    s += a[i * n + k] * b[k * n + j];
                }
                c[i * n + j] = s;
            }
        }
    }

    static void floats(float[] a, float[] b, float[] c, int m, int n, int depth) {
        for (@Parallel int i = 0; i < m; i++) {
            for (@Parallel int j = 0; j < n; j++) {
                float s = 0;
                for (int k = 0; k < depth; k++) {
                    s += a[i * depth + k] * b[k * n + j];
                }
                c[i * n + j] = s;
            }
        }
    }

    static void anyOrder(float[] a, float[] b, float[] c, int m, int n, int depth) {
        for (@Parallel int i = 0; i < m; i++) {
            for (@Parallel int j = 0; j < n; j++) {
                @Reduce float s = 0;
                for (int k = 0; k < depth; k++) {
                    s += a[i * depth + k] * b[k * n + j];
                }
                c[i * n + j] = s;
            }
        }
    }

    static void halfRows(HalfFloatArray w, FloatArray x, FloatArray y, int rows, int width) {
        for (@Parallel int i = 0; i < rows; i++) {
            @Reduce float s = 0;
            for (int k = 0; k < width; k++) {
                s += w.get(i * width + k).getFloat32() * x.get(k);
            }
            y.set(i, s);
        }
    }

    static void attention(float[] q, float[] key, float[] v, float[] p, float[] out, int heads, int t, int d) {
        for (@Parallel int h = 0; h < heads; h++) {
            for (@Parallel int i = 0; i < t; i++) {
                int row = (h * t + i) * t;
                float top = Float.NEGATIVE_INFINITY, total = 0;
                for (int j = 0; j < t; j++) {
                    float s = 0;
                    for (int k = 0; k < d; k++) {
                        s += q[(h * t + i) * d + k] * key[(h * t + j) * d + k];
                    }
                    p[row + j] = s * 0.125f;
                    top = Math.max(top, p[row + j]);
                }
                for (int j = 0; j < t; j++) {
                    total += p[row + j] = (float) Math.exp(p[row + j] - top);
                }
                for (int k = 0; k < d; k++) {
                    float s = 0;
                    for (int j = 0; j < t; j++) {
                        s += p[row + j] * v[(h * t + j) * d + k];
                    }
                    out[(h * t + i) * d + k] = s / total;
                }
            }
        }
    }

    static void convolution(float[] in, float[] w, float[] out, int images, int channels, int side) {
        for (@Parallel int n = 0; n < images; n++) {
            for (@Parallel int o = 0; o < channels; o++) {
                for (@Parallel int y = 0; y < side; y++) {
                    for (@Parallel int x = 0; x < side; x++) {
                        float s = 0;
                        for (int c = 0; c < channels; c++) {
                            for (int dy = 0; dy < 3; dy++) {
                                for (int dx = 0; dx < 3; dx++) {
                                    s += in[((n * channels + c) * (side + 2) + y + dy) * (side + 2) + x + dx]
                                            * w[((o * channels + c) * 3 + dy) * 3 + dx];
                                }
                            }
                        }
                        out[((n * channels + o) * side + y) * side + x] = Math.max(s, 0);
                    }
                }
            }
        }
    }

    static void halfConvolution(HalfFloatArray in, HalfFloatArray w, HalfFloatArray out, int images, int channels,
            int side) {
        for (@Parallel int n = 0; n < images; n++) {
            for (@Parallel int o = 0; o < channels; o++) {
                for (@Parallel int y = 0; y < side; y++) {
                    for (@Parallel int x = 0; x < side; x++) {
                        @Reduce float s = 0;
                        for (int c = 0; c < channels; c++) {
                            for (int dy = 0; dy < 3; dy++) {
                                for (int dx = 0; dx < 3; dx++) {
                                    int at = ((n * channels + c) * (side + 2) + y + dy) * (side + 2) + x + dx;
                                    s += in.get(at).getFloat32()
                                            * w.get(((o * channels + c) * 3 + dy) * 3 + dx).getFloat32();
                                }
                            }
                        }
                        out.set(((n * channels + o) * side + y) * side + x, new HalfFloat(Math.max(s, 0)));
                    }
                }
            }
        }
    }

    static void layerNorm(float[] x, float[] y, int rows, int width) {
        for (@Parallel int i = 0; i < rows; i++) {
            @Reduce float mean = 0, variance = 0;
            for (int k = 0; k < width; k++) {
                mean += x[i * width + k];
            }
            mean /= width;
            for (int k = 0; k < width; k++) {
                variance += (x[i * width + k] - mean) * (x[i * width + k] - mean);
            }
            float scale = (float) (1 / Math.sqrt(variance / width + 1e-5f));
            for (int k = 0; k < width; k++) {
                y[i * width + k] = (x[i * width + k] - mean) * scale;
            }
        }
    }

    static void prefix(int[] x, int[] y) {
        int s = 0;
        for (int i = 0; i < x.length; i++) {
            y[i] = s += x[i];
        }
    }
}
