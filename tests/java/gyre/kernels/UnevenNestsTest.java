package gyre.kernels;

import static gyre.kernels.Call.call;
import static gyre.kernels.Schedules.explained;
import static gyre.kernels.Schedules.underEach;
import static gyre.kernels.Twin.same;
import static gyre.kernels.Twin.sameException;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.Arrays;
import java.util.function.Function;

import org.junit.jupiter.api.Test;

import uk.ac.manchester.tornado.api.annotations.Parallel;

/** Products whose bounds, segments or weights are picked by arrays. */
class UnevenNestsTest {
    private static final String TILES = "for tiles of";
    private static final int N = 76;

    private static void tiledUnderEach(Function<Data, Call> build) {
        String text = underEach(() -> same(build));
        assertTrue(text.contains(TILES), text);
    }

    static void between(float[] a, float[] b, float[] c, int[] firsts, int[] ends, int n) {
        for (@Parallel int i = 0; i < n; i++) {
            for (@Parallel int j = 0; j < n; j++) {
                float s = 0;
                for (int k = firsts[j]; k < ends[i]; k++) {
                    s += a[i * n + k] * b[k * n + j];
                }
                c[i * n + j] = s;
            }
        }
    }

    static void unevenRows(float[] a, float[] b, float[] c, int[] lengths, int n) {
        for (@Parallel int i = 0; i < n; i++) {
            for (int j = 0; j < lengths[i]; j++) {
                float s = 0;
                for (int k = 0; k < n; k++) {
                    s += a[i * n + k] * b[j * n + k];
                }
                c[i * n + j] = s;
            }
        }
    }

    /** Infinities and NaN lie in the steps that an iteration does not take. */
    @Test
    void boundsFromArrays() {
        tiledUnderEach(d -> call(UnevenNestsTest::between, d.edgyFloats(N * N), d.floats(N * N), d.floats(N * N),
                d.ints(N, 0, 30), d.ints(N, 20, N + 1), N));
        tiledUnderEach(d -> call(UnevenNestsTest::unevenRows, d.floats(N * N), d.floats(N * N), d.floats(N * N),
                d.ints(N, -3, N + 1), N));
    }

    static void alongEdges(float[] x, int[] starts, int[] targets, float[] out, int depth) {
        for (@Parallel int v = 0; v < starts.length - 1; v++) {
            for (int p = starts[v]; p < starts[v + 1]; p++) {
                float s = 0;
                for (int k = 0; k < depth; k++) {
                    s += x[v * depth + k] * x[targets[p] * depth + k];
                }
                out[p] = s;
            }
        }
    }

    @Test
    void shortSegmentsGetNoTable() {
        int[] starts = new int[501];
        Arrays.setAll(starts, v -> 4 * v);
        String text = explained(() -> same(d -> call(UnevenNestsTest::alongEdges, d.floats(500 * 40), starts,
                d.ints(2000, 0, 500), d.floats(2000), 40)));
        assertFalse(text.contains(TILES), text);
    }

    static void segments(float[] a, float[] w, float[] c, int[] starts, int n) {
        for (@Parallel int e = 0; e < starts.length - 1; e++) {
            for (@Parallel int i = starts[e]; i < starts[e + 1]; i++) {
                for (@Parallel int j = 0; j < n; j++) {
                    float s = 0;
                    for (int k = 0; k < n; k++) {
                        s += a[i * n + k] * w[(e * n + k) * n + j];
                    }
                    c[i * n + j] = s;
                }
            }
        }
    }

    private static Call segmentsOf(Data d, int... starts) {
        return call(UnevenNestsTest::segments, d.floats(900 * N), d.floats(3 * N * N), d.floats(900 * N), starts, N);
    }

    @Test
    void fewLargeSegments() {
        String text = explained(() -> same(d -> segmentsOf(d, 0, 333, 333, 900)));
        assertTrue(text.contains(TILES) && text.contains("takes them in turn"), text);
        sameException(ArrayIndexOutOfBoundsException.class, d -> segmentsOf(d, 0, 333, 901, 902));
    }

    static void experts(float[] a, float[] w, float[] c, int[] expert, int n) {
        for (@Parallel int i = 0; i < expert.length; i++) {
            for (@Parallel int j = 0; j < n; j++) {
                float s = c[i * n + j];
                for (int k = 0; k < n; k++) {
                    s += a[i * n + k] * w[((expert[i] + 2) * n + j) * n + k];
                }
                c[i * n + j] = s;
            }
        }
    }

    @Test
    void rowsThatPickTheirWeights() {
        tiledUnderEach(d -> call(UnevenNestsTest::experts, d.floats(300 * N), d.floats(5 * N * N), d.floats(300 * N),
                d.ints(300, -2, 3), N));
    }
}
