package gyre.bench.nests;

import uk.ac.manchester.tornado.api.annotations.Parallel;
import uk.ac.manchester.tornado.api.annotations.Reduce;
import uk.ac.manchester.tornado.api.types.BFloat16;
import uk.ac.manchester.tornado.api.types.arrays.HalfFloatArray;

/** Products of each type that a matrix unit takes. The compiler sees through the form, which is a constant. */
final class FormKernels {
    private FormKernels() { }

    /** As in BLAS, for arrays of rows: in NN the steps run along a's rows and down b's columns. */
    enum Layout { NN, NT, TN, TT }

    enum Ending { STORE, EPILOGUE }

    record Form(Layout layout, Ending ending) {
        int left(int i, int k, int m, int depth) {
            return layout == Layout.NN || layout == Layout.NT ? i * depth + k : k * m + i;
        }

        int right(int j, int k, int n, int depth) {
            return layout == Layout.NT || layout == Layout.TT ? j * depth + k : k * n + j;
        }

        boolean hasEpilogue() {
            return ending == Ending.EPILOGUE;
        }
    }

    static void halves(HalfFloatArray a, HalfFloatArray b, float[] bias, float[] c, Form f, int m, int n, int depth) {
        for (@Parallel int i = 0; i < m; i++) {
            for (@Parallel int j = 0; j < n; j++) {
                @Reduce float s = 0;
                for (int k = 0; k < depth; k++) {
                    s += a.get(f.left(i, k, m, depth)).getFloat32() * b.get(f.right(j, k, n, depth)).getFloat32();
                }
                c[i * n + j] = f.hasEpilogue() ? swish(s + bias[j]) : s;
            }
        }
    }

    static void brainFloats(short[] a, short[] b, float[] bias, float[] c, Form f, int m, int n, int depth) {
        for (@Parallel int i = 0; i < m; i++) {
            for (@Parallel int j = 0; j < n; j++) {
                @Reduce float s = 0;
                for (int k = 0; k < depth; k++) {
                    s += BFloat16.bf16ToFloat(a[f.left(i, k, m, depth)])
                            * BFloat16.bf16ToFloat(b[f.right(j, k, n, depth)]);
                }
                c[i * n + j] = f.hasEpilogue() ? swish(s + bias[j]) : s;
            }
        }
    }

    static void floats(float[] a, float[] b, float[] bias, float[] c, Form f, int m, int n, int depth) {
        for (@Parallel int i = 0; i < m; i++) {
            for (@Parallel int j = 0; j < n; j++) {
                @Reduce float s = 0;
                for (int k = 0; k < depth; k++) {
                    s += a[f.left(i, k, m, depth)] * b[f.right(j, k, n, depth)];
                }
                c[i * n + j] = f.hasEpilogue() ? swish(s + bias[j]) : s;
            }
        }
    }

    static void doubles(double[] a, double[] b, float[] bias, double[] c, Form f, int m, int n, int depth) {
        for (@Parallel int i = 0; i < m; i++) {
            for (@Parallel int j = 0; j < n; j++) {
                double s = 0;
                for (int k = 0; k < depth; k++) {
                    s += a[f.left(i, k, m, depth)] * b[f.right(j, k, n, depth)];
                }
                c[i * n + j] = f.hasEpilogue() ? Math.max(s + bias[j], 0) : s;
            }
        }
    }

    static void bytes(byte[] a, byte[] b, float[] scales, int[] c, Form f, int m, int n, int depth) {
        for (@Parallel int i = 0; i < m; i++) {
            for (@Parallel int j = 0; j < n; j++) {
                int s = 0;
                for (int k = 0; k < depth; k++) {
                    s += a[f.left(i, k, m, depth)] * b[f.right(j, k, n, depth)];
                }
                c[i * n + j] = f.hasEpilogue() ? requantised(s, scales[j]) : s;
            }
        }
    }

    static float swish(float x) {
        return x / (1 + (float) Math.exp(-x));
    }

    static int requantised(int sum, float scale) {
        return Math.max(-128, Math.min(127, (int) Math.rint(sum * scale / 4096)));
    }
}
