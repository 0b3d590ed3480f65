package gyre.kernels;

import static gyre.kernels.Call.call;
import static gyre.kernels.Schedules.explained;
import static gyre.kernels.Schedules.sameWith;
import static gyre.kernels.Schedules.underEach;
import static gyre.kernels.Twin.same;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.Arrays;
import java.util.function.Function;

import org.junit.jupiter.api.Test;

import uk.ac.manchester.tornado.api.annotations.Parallel;
import uk.ac.manchester.tornado.api.annotations.Reduce;

/** The product's relatives get its tiles, and keep Java's bits. */
class ContractionsTest {
    private static final String TILES = "for tiles of";

    /** With no option, at a size where tiles should be chosen. */
    private static void tiled(Function<Data, Call> build) {
        String text = explained(() -> same(build));
        assertTrue(text.contains(TILES), text);
    }

    private static void notTiled(String advice, Function<Data, Call> build) {
        String text = explained(() -> same(build));
        assertFalse(text.contains(TILES), text);
        assertTrue(text.contains(advice), text);
    }

    static void between(float[] a, float[] b, float[] c, int n) {
        for (@Parallel int i = 0; i < n; i++) {
            for (@Parallel int j = 0; j < n; j++) {
                float s = c[i * n + j];
                for (int k = i + 1; k < n; k++) {
                    s += a[i * n + k] * b[k * n + j];
                }
                c[i * n + j] = s;
            }
        }
    }

    static void upToTheColumn(double[] a, double[] b, double[] c, int n) {
        for (@Parallel int i = 0; i < n; i++) {
            for (@Parallel int j = 0; j <= i; j++) {
                double s = 0;
                for (int k = 0; k <= Math.min(j, n - 3); k++) {
                    s -= a[i * n + k] * b[j * n + k];
                }
                c[i * n + j] = s;
            }
        }
    }

    /** Infinities and NaN lie in the steps that an iteration does not take. */
    @Test
    void boundsThatFollowTheIndices() {
        int n = 133;
        tiled(d -> call(ContractionsTest::between, d.edgyFloats(n * n), d.floats(n * n), d.floats(n * n), n));
        tiled(d -> call(ContractionsTest::upToTheColumn, d.doubles(n * n), d.edgyDoubles(n * n), d.doubles(n * n), n));
    }

    @Test
    void everyScheduleGivesTheSameBits() {
        int n = 76;
        String text = underEach(() -> same(d -> call(ContractionsTest::between, d.floats(n * n), d.floats(n * n),
                d.floats(n * n), n)));
        assertTrue(text.lines().filter(line -> line.contains(TILES)).distinct().count() > 1, text);
    }

    static void packedRows(float[] a, float[] b, float[] c, int n) {
        for (@Parallel int i = 0; i < n; i++) {
            for (@Parallel int j = 0; j < n; j++) {
                float s = 0;
                for (int k = i; k < n; k++) {
                    s += a[k - i] * b[k * n + j];
                }
                c[i * n + j] = s;
            }
        }
    }

    @Test
    void noTileReadsOutsideItsArray() {
        int n = 133;
        String text = explained(() -> same(d -> call(ContractionsTest::packedRows, d.floats(n), d.floats(n * n),
                d.floats(n * n), n)));
        assertFalse(text.contains(TILES), text);
    }

    static void convolve(float[] in, float[] w, float[] out, int images, int channels, int side, int taps) {
        for (@Parallel int n = 0; n < images; n++) {
            for (@Parallel int o = 0; o < channels; o++) {
                for (@Parallel int y = 0; y < side; y++) {
                    for (@Parallel int x = 0; x < side; x++) {
                        float s = -0f;
                        for (int c = 0; c < channels; c++) {
                            for (int dy = 0; dy < taps; dy++) {
                                if (y + dy < 1 || y + dy > side) {
                                    continue;
                                }
                                for (int dx = Math.max(0, 1 - x); dx < Math.min(taps, side + 1 - x); dx++) {
                                    s += in[((n * channels + c) * side + y + dy - 1) * side + x + dx - 1]
                                            * w[((o * channels + c) * taps + dy) * taps + dx];
                                }
                            }
                        }
                        out[((n * channels + o) * side + y) * side + x] = s;
                    }
                }
            }
        }
    }

    static void strided(int[] in, int[] w, int[] out, int side, int channels) {
        for (@Parallel int y = 0; y < side; y++) {
            for (@Parallel int x = 0; x < side; x++) {
                for (@Parallel int o = 0; o < channels; o++) {
                    int s = 0;
                    for (int tap = 0; tap < 9; tap++) {
                        for (int c = 0; c < channels; c++) {
                            int v = 2 * y + tap / 3 - 1;
                            int u = 2 * x + tap % 3 - 1;
                            s += (v >= 0 && u >= 0 ? in[(v * 2 * side + u) * channels + c] : 0)
                                    * w[(tap * channels + c) * channels + o];
                        }
                    }
                    out[(y * side + x) * channels + o] = s;
                }
            }
        }
    }

    @Test
    void convolutionsWithBorders() {
        sameWith(TILES, d -> call(ContractionsTest::convolve, d.floats(2 * 19 * 121), d.edgyFloats(19 * 19 * 9),
                d.floats(2 * 19 * 121), 2, 19, 11, 3));
        tiled(d -> call(ContractionsTest::strided, d.ints(4 * 169 * 37), d.ints(9 * 37 * 37), d.ints(169 * 37),
                13, 37));
    }

    static void nearest(float[] a, float[] b, int[] best, int m, int n, int depth) {
        for (@Parallel int i = 0; i < m; i++) {
            float least = Float.MAX_VALUE;
            best[i] = -1;
            for (int j = 0; j < n; j++) {
                float s = 0;
                for (int k = 0; k < depth; k++) {
                    s += Math.abs(a[i * depth + k] - b[j * depth + k]);
                }
                if (s < least) {
                    least = s;
                    best[i] = j;
                }
            }
        }
    }

    static void countCloser(float[] a, float[] b, int[] count, int n) {
        for (@Parallel int i = 0; i < n; i++) {
            for (@Parallel int j = 0; j < n; j++) {
                count[0] += dot(a, i, b, j, n) * dot(a, i, a, j, n) > dot(a, i, a, i, n) ? 1 : 0;
            }
        }
    }

    private static float dot(float[] x, int i, float[] y, int j, int n) {
        float s = 0;
        for (int k = 0; k < n; k++) {
            s += x[i * n + k] * y[j * n + k];
        }
        return s;
    }

    static void attend(float[] q, float[] key, float[] p, float[] out, int heads, int t, int d) {
        for (@Parallel int h = 0; h < heads; h++) {
            for (@Parallel int i = 0; i < t; i++) {
                int row = (h * t + i) * t;
                float top = 0;
                for (int j = 0; j <= i; j++) {
                    p[row + j] = dot(q, h * t + i, key, h * t + j, d);
                    top = Math.max(top, p[row + j]);
                }
                for (int k = 0; k < d; k++) {
                    float s = 0;
                    for (int j = 0; j <= i; j++) {
                        s += (p[row + j] - top) * key[(h * t + j) * d + k];
                    }
                    out[(h * t + i) * d + k] = s;
                }
            }
        }
    }

    @Test
    void anyConsumer() {
        Function<Data, Call> nearest = d -> call(ContractionsTest::nearest, d.wholeFloats(301 * 43),
                d.wholeFloats(77 * 43), d.ints(301), 301, 77, 43);
        tiled(nearest);
        sameWith("beforehand", nearest);
        tiled(d -> call(ContractionsTest::countCloser, d.floats(99 * 99, -1, 1), d.floats(99 * 99, -1, 1),
                d.ints(1), 99));
        tiled(d -> call(ContractionsTest::attend, d.floats(3 * 90 * 40), d.floats(3 * 90 * 40), d.floats(3 * 90 * 90),
                d.floats(3 * 90 * 40), 3, 90, 40));
    }

    static void scores(float[] a, float[] b, float[] c, float[] tops, int n, int ahead) {
        for (@Parallel int i = 0; i < n; i++) {
            float top = 0;
            for (int j = 0; j < n - 1; j++) {
                c[i * n + j] = dot(a, i, b, j, n) / 4 + b[j];
                top = Math.max(top, c[i * n + j + ahead]);
            }
            tops[i] = top;
        }
    }

    /** With `ahead`, each trip reads what the next will overwrite, so the stores must not come early. */
    @Test
    void sumsThatAreStoredAndUsed() {
        int n = 99;
        tiled(d -> call((float[] a, float[] b, float[] c, float[] tops) -> scores(a, b, c, tops, n, 0),
                d.floats(n * n), d.floats(n * n), d.floats(n * n), d.floats(n)));
        tiled(d -> call(ContractionsTest::scores, d.floats(n * n), d.floats(n * n), d.floats(n * n), d.floats(n),
                n, 1));
    }

    static void normaliseTriangle(float[] p, int n) {
        for (@Parallel int i = 0; i < n; i++) {
            float total = 0;
            for (int j = 0; j < i - 2; j++) {
                p[i * n + j] *= p[i * n + j];
                total += p[i * n + j];
            }
            for (int j = 0; j < i; j++) {
                p[i * n + j] /= total;
            }
        }
    }

    @Test
    void rowsOfUnevenLength() {
        underEach(() -> same(d -> call(ContractionsTest::normaliseTriangle, d.floats(301 * 301), 301)));
    }

    static void updateCorner(double[] a, int n, int done) {
        for (@Parallel int i = done; i < n; i++) {
            for (@Parallel int j = done; j < n; j++) {
                double s = a[i * n + j];
                for (int k = 0; k < done; k++) {
                    s -= a[i * n + k] * a[k * n + j];
                }
                a[i * n + j] = s;
            }
        }
    }

    @Test
    void inPlace() {
        tiled(d -> call(ContractionsTest::updateCorner, d.doubles(150 * 150), 150, 41));
    }

    static void inAnyOrder(float[] a, float[] b, float[] c, int n, int depth) {
        for (@Parallel int i = 0; i < n; i++) {
            for (@Parallel int j = 0; j < n; j++) {
                @Reduce float s = c[i * n + j];
                for (int k = 1; k < depth; k++) {
                    s += a[i * depth + k] * b[k * n + j];
                }
                c[i * n + j] = s;
            }
        }
    }

    static void inOrder(float[] a, float[] b, float[] c, int n, int depth) {
        for (@Parallel int i = 0; i < n; i++) {
            for (@Parallel int j = 0; j < n; j++) {
                float s = 0;
                for (int k = 0; k < depth; k++) {
                    s += a[i * depth + k] * b[k * n + j];
                }
                c[i * n + j] = s;
            }
        }
    }

    @Test
    void longSumsAreSplitOnlyWithPermission() {
        int depth = 4001;
        String split = explained(() -> same(d -> call(ContractionsTest::inAnyOrder, d.wholeFloats(40 * depth),
                d.wholeFloats(40 * depth), d.wholeFloats(40 * 40), 40, depth)));
        assertTrue(split.contains("into parts") && split.contains(TILES) && !split.contains("mark its"), split);
        String whole = explained(() -> same(d -> call(ContractionsTest::inOrder, d.floats(40 * depth),
                d.floats(40 * depth), d.floats(40 * 40), 40, depth)));
        assertTrue(!whole.contains("into parts") && whole.contains("mark its variable @Reduce"), whole);
    }

    static void storingEachStep(float[] a, float[] b, int[] limits, float[] c, int n) {
        for (@Parallel int i = 0; i < n; i++) {
            for (@Parallel int j = 0; j < n; j++) {
                float s = 0;
                for (int k = 0; k < n; k++) {
                    s += a[i * n + k] * b[k * n + j];
                    c[i * n + j] = s > limits[i] ? s : k;
                }
            }
        }
    }

    static void untilLarge(float[] a, float[] b, float[] c, int n) {
        for (@Parallel int i = 0; i < n; i++) {
            for (@Parallel int j = 0; j < n; j++) {
                float s = 0;
                for (int k = 0; k < n && s < 1000; k++) {
                    s += a[i * n + k] * b[k * n + j];
                }
                c[i * n + j] = s;
            }
        }
    }

    @Test
    void saysWhatKeepsANestFromTiles() {
        int n = 99;
        notTiled("it can end early", d -> call(ContractionsTest::untilLarge, d.floats(n * n), d.floats(n * n),
                d.floats(n * n), n));
        notTiled("it writes `c`", d -> call(ContractionsTest::storingEachStep, d.floats(n * n), d.floats(n * n),
                d.ints(n), d.floats(n * n), n));
    }

    static void pooled(float[] in, float[] w, float[] out, int length, int channels) {
        for (@Parallel int o = 0; o < channels; o++) {
            for (@Parallel int x = 0; x < length / 2; x++) {
                float top = 0;
                for (int p = 0; p < 2; p++) {
                    float s = 0;
                    for (int c = 0; c < channels; c++) {
                        s += in[c * length + 2 * x + p] * w[o * channels + c];
                    }
                    top = Math.max(top, s);
                }
                out[o * (length / 2) + x] = top;
            }
        }
    }

    static void gradients(float[] x, float[] error, float[] w, float[] bias, int samples, int n) {
        for (@Parallel int o = 0; o < n; o++) {
            for (int s = 0; s < samples; s++) {
                float e = error[s * n + o];
                for (int i = 0; i < n; i++) {
                    w[o * n + i] += e * x[s * n + i];
                }
                bias[o] += e;
            }
        }
    }

    static void clearedRows(float[] a, float[] b, float[] c, int n) {
        for (@Parallel int i = 0; i < n; i++) {
            Arrays.fill(c, i * n, (i + 1) * n, 0);
            for (int k = 0; k < n; k++) {
                for (int j = 0; j < n; j++) {
                    c[i * n + j] += a[i * n + k] * b[k * n + j];
                }
            }
        }
    }

    @Test
    void otherWorkInTheSameLoops() {
        int n = 133;
        tiled(d -> call(ContractionsTest::pooled, d.floats(n * 200), d.floats(n * n), d.floats(n * 100), 200, n));
        tiled(d -> call(ContractionsTest::gradients, d.floats(70 * n), d.floats(70 * n), d.floats(n * n), d.floats(n),
                70, n));
        tiled(d -> call(ContractionsTest::clearedRows, d.floats(n * n), d.floats(n * n), d.floats(n * n), n));
    }

    static void twoTriangles(float[] a, float[] b, float[] c, int n) {
        for (@Parallel int i = 0; i < n; i++) {
            for (@Parallel int j = 0; j <= i; j++) {
                float s = 0;
                for (int k = j; k <= i; k++) {
                    s += a[i * n + k] * b[k * n + j];
                }
                c[i * n + j] = s;
            }
        }
    }

    static void bestInWindow(float[] a, float[] best, int n, int depth, int width) {
        for (@Parallel int i = 0; i < n; i++) {
            float top = 0;
            for (int j = Math.max(0, i - width); j < i; j++) {
                float s = 0;
                for (int k = 0; k < depth; k++) {
                    s += a[i * depth + k] * a[j * depth + k];
                }
                top = Math.max(top, s);
            }
            best[i] = top;
        }
    }

    @Test
    void onlyWideBandsAreTiled() {
        int n = 133;
        tiled(d -> call(ContractionsTest::twoTriangles, d.floats(n * n), d.floats(n * n), d.floats(n * n), n));
        tiled(d -> call(ContractionsTest::bestInWindow, d.floats(500 * 40), d.floats(500), 500, 40, 100));
        notTiled("", d -> call(ContractionsTest::bestInWindow, d.floats(500 * 40), d.floats(500), 500, 40, 3));
    }

    static void untilEither(float[] a, float[] b, float[] c, int n, int shift) {
        for (@Parallel int i = 0; i < n; i++) {
            for (@Parallel int j = 0; j < n; j++) {
                float s = 0;
                int k = 0;
                for (; k < n && k + shift <= i; k++) {
                    if (k > j + 50) {
                        break;
                    }
                    s += a[i * n + k] * b[k * n + j];
                }
                c[i * n + j] = s + k;
            }
        }
    }

    @Test
    void severalLimitsOfOneCounter() {
        int n = 133;
        tiled(d -> call(ContractionsTest::untilEither, d.floats(n * n), d.floats(n * n), d.floats(n * n), n, 3));
        same(d -> call(ContractionsTest::untilEither, d.floats(n * n), d.floats(n * n), d.floats(n * n), n,
                Integer.MIN_VALUE + 5));
    }

    static void overhanging(float[] a, float[] b, float[] c, int n) {
        for (@Parallel int i = 0; i < n; i++) {
            for (@Parallel int j = 0; j < n + 8; j++) {
                for (int k = 0; k < n; k++) {
                    if (j < n && k <= i + 9) {
                        c[i * n + j] += a[i * n + k] * b[k * n + j];
                    }
                }
            }
        }
    }

    /** The subscripts of the idle iterations are those of the next row. */
    @Test
    void idleIterationsStoreNothing() {
        int n = 133;
        underEach(() -> same(d -> call(ContractionsTest::overhanging, d.floats(n * n), d.floats(n * n + 8),
                d.floats(n * n), n)));
    }

    private record Layer(int channels, int side, int stride, int pad) {
        int outSide() {
            return (side + 2 * pad - 3) / stride + 1;
        }
    }

    static void backwards(float[] in, float[] w, float[] error, float[] back, float[] change, Layer l) {
        for (@Parallel int c = 0; c < l.channels; c++) {
            for (int o = 0; o < l.channels; o++) {
                for (int y = 0; y < l.outSide(); y++) {
                    for (int x = 0; x < l.outSide(); x++) {
                        float e = error[(o * l.outSide() + y) * l.outSide() + x];
                        for (int dy = 0; dy < 3; dy++) {
                            for (int dx = 0; dx < 3; dx++) {
                                int v = y * l.stride + dy - l.pad;
                                int u = x * l.stride + dx - l.pad;
                                if (v >= 0 && v < l.side && u >= 0 && u < l.side) {
                                    int at = (c * l.side + v) * l.side + u;
                                    back[at] += e * w[((o * l.channels + c) * 3 + dy) * 3 + dx];
                                    change[((o * l.channels + c) * 3 + dy) * 3 + dx] += e * in[at];
                                }
                            }
                        }
                    }
                }
            }
        }
    }

    @Test
    void gradientsThatScatterTheirTerms() {
        for (Layer l : new Layer[] {new Layer(19, 13, 1, 1), new Layer(19, 22, 2, 1)}) {
            int image = l.channels * l.side * l.side;
            int weights = l.channels * l.channels * 9;
            tiled(d -> call(ContractionsTest::backwards, d.floats(image), d.edgyFloats(weights), d.floats(image),
                    d.floats(image), d.floats(weights), l));
        }
    }

    static void overSamples(int[] x, int[] error, int[] w, int[] back, int[] change, int samples, int n) {
        for (@Parallel int s = 0; s < samples; s++) {
            for (int o = 0; o < n; o++) {
                for (int i = 0; i < n; i++) {
                    back[s * n + i] += error[s * n + o] * w[o * n + i];
                    change[o * n + i] += error[s * n + o] * x[s * n + i];
                }
            }
        }
    }

    /** Where atomics would add each term, as on a GPU, they add each sum. */
    @Test
    void iterationsThatAddToOneMatrix() {
        int n = 133;
        String text = explained(() -> same(d -> call(ContractionsTest::overSamples, d.ints(n * n), d.ints(n * n),
                d.ints(n * n), d.ints(n * n), d.ints(n * n), n, n)));
        assertTrue(text.contains(TILES) || !text.contains("thread"), text);
    }
}
