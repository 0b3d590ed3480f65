package gyre.kernels;

import static gyre.kernels.Call.call;
import static gyre.kernels.JvmGrid.grid;
import static gyre.kernels.Twin.same;
import static gyre.kernels.Twin.sameAt;
import static gyre.kernels.Twin.sameAtEachSize;
import static gyre.kernels.Twin.sameException;

import java.util.stream.IntStream;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

import uk.ac.manchester.tornado.api.KernelContext;
import uk.ac.manchester.tornado.api.annotations.Parallel;
import uk.ac.manchester.tornado.api.annotations.Reduce;
import uk.ac.manchester.tornado.api.common.TornadoFunctions.Task6;
import uk.ac.manchester.tornado.api.math.TornadoMath;
import uk.ac.manchester.tornado.api.types.arrays.FloatArray;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;

/**
 * Nests that the compiler tiles, stages or fuses. None of that may change a bit. Each runs small, where remainders
 * are all there is, and large enough for tiles, at sides that divide by nothing.
 */
class NestsTest {
    private static final int[][] SIDES = {{1, 1, 1}, {5, 3, 0}, {7, 19, 5}, {131, 197, 103}, {263, 141, 301}};

    /** A kernel over an m by k operand and a k by n operand, with an m by n result. */
    interface Product extends Task6<float[], float[], float[], Integer, Integer, Integer> {
    }

    interface Sized {
        Call bind(Data data, int m, int n, int k);
    }

    private static void atEachShape(Sized sized) {
        sameAt(IntStream.range(0, SIDES.length).toArray(),
                (d, shape) -> sized.bind(d, SIDES[shape][0], SIDES[shape][1], SIDES[shape][2]));
    }

    private static void product(Product kernel) {
        atEachShape((d, m, n, k) -> call(kernel, d.floats(m * k, -1, 1), d.floats(k * n, -1, 1), d.floats(m * n), m, n,
                k));
    }

    static void plain(float[] a, float[] b, float[] c, int m, int n, int k) {
        for (@Parallel int i = 0; i < m; i++) {
            for (@Parallel int j = 0; j < n; j++) {
                float sum = 0;
                for (int p = 0; p < k; p++) {
                    sum += a[i * k + p] * b[p * n + j];
                }
                c[i * n + j] = sum;
            }
        }
    }

    @Test
    void plainProduct() {
        product(NestsTest::plain);
    }

    @ParameterizedTest
    @ValueSource(strings = {"default", "fused", "fast"})
    void otherMathModesOverSeveralExecutions(String mode) {
        same(d -> call(NestsTest::plain, d.floats(257 * 190), d.floats(190 * 271), d.floats(257 * 271), 257, 271, 190)
                .math(mode).within(1e-5).times(4));
    }

    @Test
    void aSumLongerThanOnePanel() {
        same(d -> call(NestsTest::plain, d.floats(811 * 4099), d.floats(4099 * 19), d.floats(811 * 19), 811, 19, 4099));
    }

    @Test
    void anOutputLargerThanTheCacheThatStartsOffALine() {
        same(d -> call((IntArray out) -> {
            for (@Parallel int i = 3; i < out.getSize() - 2; i++) {
                out.set(i, i);
            }
        }, new IntArray(20_000_003)));
    }

    @Test
    void columnsOutermostAndBothTransposed() {
        product((a, b, c, m, n, k) -> {
            for (@Parallel int j = 0; j < n; j++) {
                for (@Parallel int i = 0; i < m; i++) {
                    float sum = 0;
                    for (int p = 0; p < k; p++) {
                        sum += a[p * m + i] * b[j * k + p];
                    }
                    c[i * n + j] = sum;
                }
            }
        });
    }

    @Test
    void oneFlatIndex() {
        product((a, b, c, m, n, k) -> {
            for (@Parallel int at = 0; at < m * n; at++) {
                float sum = 0;
                for (int p = 0; p < k; p++) {
                    sum += a[at / n * k + p] * b[p * n + at % n];
                }
                c[at] = sum;
            }
        });
    }

    @Test
    void theSumKeptInMemory() {
        product((a, b, c, m, n, k) -> {
            for (@Parallel int i = 0; i < m; i++) {
                for (int p = 0; p < k; p++) {
                    for (@Parallel int j = 0; j < n; j++) {
                        c[i * n + j] += a[i * k + p] * b[p * n + j];
                    }
                }
            }
        });
    }

    @Test
    void aPrologueAndAnEpilogue() {
        product((a, b, c, m, n, k) -> {
            for (@Parallel int i = 0; i < m; i++) {
                for (@Parallel int j = 0; j < n; j++) {
                    float sum = c[i * n + j] * j;
                    for (int p = 0; p < k; p++) {
                        sum += a[i * k + p] * b[j * k + p];
                    }
                    if (sum > i - 9) {
                        c[i * n + j] = Math.max(sum, 0);
                    }
                }
            }
        });
    }

    @Test
    void distancesWithTheirLargestTerm() {
        product((a, b, c, m, n, k) -> {
            for (@Parallel int i = 0; i < m; i++) {
                for (@Parallel int j = 0; j < n; j++) {
                    float sum = 0;
                    int largestAt = -1;
                    float largest = 0;
                    for (int p = 0; p < k; p++) {
                        float gap = a[i * k + p] - b[j * k + p];
                        sum += gap * gap;
                        if (gap > largest) {
                            largest = gap;
                            largestAt = p;
                        }
                    }
                    c[i * n + j] = (float) Math.sqrt(sum) + largestAt;
                }
            }
        });
    }

    @Test
    void minPlusOverInts() {
        atEachShape((d, m, n, k) -> call((int[] a, int[] b, int[] c) -> {
            for (@Parallel int i = 0; i < m; i++) {
                for (@Parallel int j = 0; j < n; j++) {
                    int best = Integer.MAX_VALUE;
                    for (int p = 0; p < k; p++) {
                        best = Math.min(best, a[i * k + p] + b[p * n + j]);
                    }
                    c[i * n + j] = best;
                }
            }
        }, d.ints(m * k, 1, 9999), d.ints(k * n, 1, 9999), d.ints(m * n)));
    }

    @Test
    void aGridOfDoublesWithAGuard() {
        atEachShape((d, m, n, k) -> call((KernelContext context, double[] a, double[] b, double[] c) -> {
            int i = context.globalIdx;
            int j = context.globalIdy;
            if (i < m && j < n) {
                double sum = 0;
                for (int p = 0; p < k; p++) {
                    sum += a[i * k + p] * b[p * n + j];
                }
                c[i * n + j] = sum;
            }
        }, new KernelContext(), d.doubles(m * k), d.doubles(k * n), d.doubles(m * n))
                .on(grid(m / 16 + 1, n / 16 + 1, 16, 16)));
    }

    @Test
    void anOperandThatIsTooShort() {
        sameException(ArrayIndexOutOfBoundsException.class, d -> call(NestsTest::plain, d.floats(131 * 103),
                d.floats(103 * 197 - 1), d.floats(131 * 197), 131, 197, 103));
    }

    @Test
    void forcesBetweenBodies() {
        sameAtEachSize((d, n) -> call((float[] bodies, float[] forces) -> {
            for (@Parallel int i = 0; i < n; i++) {
                float x = 0;
                float y = 0;
                for (int j = 0; j < n; j++) {
                    float dx = bodies[3 * j] - bodies[3 * i];
                    float dy = bodies[3 * j + 1] - bodies[3 * i + 1];
                    float pull = bodies[3 * j + 2] / TornadoMath.sqrt(dx * dx + dy * dy + 0.01f);
                    x += dx * pull;
                    y += dy * pull;
                }
                forces[2 * i] = x;
                forces[2 * i + 1] = y;
            }
        }, d.floats(3 * n), d.floats(2 * n)));
    }

    @Test
    void matrixTimesVector() {
        atEachShape((d, m, n, k) -> call((FloatArray a, FloatArray x, FloatArray y) -> {
            for (@Parallel int i = 0; i < m; i++) {
                float sum = 0;
                for (int p = 0; p < k; p++) {
                    sum += a.get(i * k + p) * x.get(p);
                }
                y.set(i, sum);
            }
        }, d.floatArray(m * k), d.floatArray(k), d.floatArray(m)));
    }

    @Test
    void rowsNormalisedInPlace() {
        atEachShape((d, m, n, k) -> call((float[] a) -> {
            for (@Parallel int i = 0; i < m; i++) {
                float most = Float.NEGATIVE_INFINITY;
                for (int p = 0; p < k; p++) {
                    most = Math.max(most, a[i * k + p]);
                }
                float sum = 0;
                for (int p = 0; p < k; p++) {
                    a[i * k + p] -= most;
                    sum += a[i * k + p] * a[i * k + p];
                }
                for (int p = 0; p < k; p++) {
                    a[i * k + p] /= sum;
                }
            }
        }, d.floats(m * k)));
    }

    @Test
    void aBlurClampedAtTheBorder() {
        atEachShape((d, m, n, k) -> call((float[] in, float[] out) -> {
            for (@Parallel int i = 0; i < m; i++) {
                for (@Parallel int j = 0; j < n; j++) {
                    float sum = 0;
                    for (int di = -2; di <= 2; di++) {
                        for (int dj = -2; dj <= 2; dj++) {
                            sum += in[Math.min(Math.max(i + di, 0), m - 1) * n + Math.min(Math.max(j + dj, 0), n - 1)];
                        }
                    }
                    out[i * n + j] = sum;
                }
            }
        }, d.floats(m * n), d.floats(m * n)));
    }

    @Test
    void aStencilThatTestsForTheBorder() {
        atEachShape((d, m, n, k) -> call((double[] in, double[] out) -> {
            for (@Parallel int i = 0; i < m; i++) {
                for (@Parallel int j = 0; j < n; j++) {
                    int at = i * n + j;
                    boolean isBorder = i == 0 || j == 0 || i == m - 1 || j == n - 1;
                    out[at] = isBorder ? in[at] : in[at - 1] + in[at + 1] + in[at - n] + in[at + n];
                }
            }
        }, d.doubles(m * n), d.doubles(m * n)));
    }

    @Test
    void runningSumsDownTheColumns() {
        atEachShape((d, m, n, k) -> call((float[] a) -> {
            for (int i = 1; i < m; i++) {
                for (@Parallel int j = 0; j < n; j++) {
                    a[i * n + j] += a[i * n + j - n];
                }
            }
        }, d.floats(m * n)));
    }

    @Test
    void aRowThatEveryRowClearsAfterAllHaveReadIt() {
        atEachShape((d, m, n, k) -> call((int[] row, int[] out) -> {
            for (@Parallel int i = 0; i < m; i++) {
                for (@Parallel int j = 0; j < n; j++) {
                    out[i * n + j] = row[j];
                }
            }
            for (@Parallel int i = 0; i < m; i++) {
                for (@Parallel int j = 0; j < n; j++) {
                    row[j] = 0;
                }
            }
        }, d.ints(n), d.ints(m * n)));
    }

    @ParameterizedTest
    @CsvSource({"-999, 1", "0, 999", "-40, 9", "70, 71", "5, 5", "-2147483647, 2147483647"})
    void aBandUnderACondition(int lowest, int beyond) {
        product((a, b, c, m, n, k) -> {
            for (@Parallel int i = 0; i < m; i++) {
                for (@Parallel int j = 0; j < n; j++) {
                    if (j - i >= lowest && j < i + beyond) {
                        float sum = c[i * n + j];
                        for (int p = 0; p < k; p++) {
                            sum += a[i * k + p] * b[j * k + p];
                        }
                        c[i * n + j] = sum;
                    } else {
                        c[i * n + j] = -1;
                    }
                }
            }
        });
    }

    @Test
    void trianglesWithAnInnerLoopOfEachKind() {
        atEachShape((d, m, n, k) -> call((float[] a, float[] lower, float[] both) -> {
            for (@Parallel int i = 0; i < m; i++) {
                for (@Parallel int j = 0; j <= i; j++) {
                    lower[i * m + j] = dot(a, i, j, k);
                }
            }
            for (@Parallel int i = 0; i < m; i++) {
                for (@Parallel int j = i + 1; j < m; j++) {
                    lower[i * m + j] = -dot(a, i, j, k);
                }
            }
            for (@Parallel int i = 0; i < m; i++) {
                for (int j = i; j < m; j++) {
                    float sum = dot(a, i, j, k);
                    both[i * m + j] = sum;
                    both[j * m + i] = sum + 1;
                }
            }
        }, d.floats(m * k, -1, 1), d.floats(m * m), d.floats(m * m)));
    }

    @Test
    void workBeforeAndAfterAnInnerNest() {
        atEachShape((d, m, n, k) -> call((float[] a, float[] c, float[] sums) -> {
            for (@Parallel int i = 0; i < m; i++) {
                float norm = dot(a, i, i, k) + sums[i];
                sums[i] = 0;
                for (@Parallel int j = 0; j < n; j++) {
                    c[i * n + j] = dot(a, i, j, k) * norm;
                }
                for (int j = 0; j < n; j++) {
                    sums[i] += c[i * n + j] - norm;
                }
            }
        }, d.floats(Math.max(m, n) * k, -1, 1), d.floats(m * n), d.floats(m, -1, 1)));
    }

    static void sumOfRowMaxima(int[] a, @Reduce int[] total, int m, int n) {
        for (@Parallel int i = 0; i < m; i++) {
            int top = 0;
            for (int j = 0; j < n; j++) {
                top = Math.max(top, a[i * n + j]);
            }
            total[0] += top;
        }
    }

    @Test
    void aReductionOverRows() {
        atEachShape((d, m, n, k) -> call(NestsTest::sumOfRowMaxima, d.ints(m * n), d.ints(1), m, n));
    }

    @ParameterizedTest
    @CsvSource({"0, 3", "3, 0", "-2, -3", "3, 5"})
    void fiveParallelLoops(int outer, int inner) {
        same(d -> call((int[] out) -> {
            for (@Parallel int a = 0; a < outer; a++) {
                for (@Parallel int b = 0; b < inner; b++) {
                    for (@Parallel int c = 0; c < 2; c++) {
                        for (@Parallel int y = 0; y < inner; y++) {
                            for (@Parallel int x = 0; x < 37; x++) {
                                int at = (((a * inner + b) * 2 + c) * inner + y) * 37 + x;
                                for (int p = 0; p < outer; p++) {
                                    out[at] = out[at] * 3 + a - b * c + y * p;
                                }
                            }
                        }
                    }
                }
            }
        }, d.ints(3 * 5 * 2 * 5 * 37)));
    }

    static float dot(float[] rows, int i, int j, int length) {
        float sum = 0;
        for (int p = 0; p < length; p++) {
            sum += rows[i * length + p] * rows[j * length + p];
        }
        return sum;
    }

    /** The larger sizes are heavy enough to be compiled for their short loops' lengths. */
    @ParameterizedTest
    @CsvSource({"100, 7, 0", "100, 0, 5", "70001, 40, 3", "9001, 33, 37"})
    void theNearestOfManyCentres(int points, int centres, int length) {
        same(d -> call((float[] p, float[] c, int[] nearest) -> {
            for (@Parallel int i = 0; i < points; i++) {
                float best = Float.MAX_VALUE;
                for (int j = 0; j < centres; j++) {
                    float sum = 0;
                    for (int x = 0; x < length; x++) {
                        float gap = p[i * length + x] - c[j * length + x];
                        sum += gap * gap;
                    }
                    nearest[i] = sum < best ? j : nearest[i];
                    best = Math.min(best, sum);
                }
            }
        }, d.floats(points * length, -1, 1), d.floats(centres * length, -1, 1), d.ints(points)));
    }

    @ParameterizedTest
    @CsvSource({"3, 2, 9, 3", "19, 5, 41, 3", "43, 4, 83, 5"})
    void aConvolutionWithPadding(int filters, int channels, int side, int window) {
        same(d -> call((float[] in, float[] weights, float[] out) -> {
            for (@Parallel int f = 0; f < filters; f++) {
                for (@Parallel int y = 0; y < side; y++) {
                    for (@Parallel int x = 0; x < side; x++) {
                        float sum = 0;
                        for (int u = 0; u < channels * window; u++) {
                            for (int v = 0; v < window; v++) {
                                int row = y + u % window - 1;
                                if (row >= 0 && row < side && x + v >= 1 && x + v <= side) {
                                    sum += in[(u / window * side + row) * side + x + v - 1]
                                            * weights[(f * channels * window + u) * window + v];
                                }
                            }
                        }
                        out[(f * side + y) * side + x] += sum;
                    }
                }
            }
        }, d.floats(channels * side * side), d.floats(filters * channels * window * window),
                d.floats(filters * side * side)));
    }

    @Test
    void transpose() {
        atEachShape((d, m, n, k) -> call((int[] in, int[] out) -> {
            for (@Parallel int i = 0; i < m; i++) {
                for (@Parallel int j = 0; j < n; j++) {
                    out[j * m + i] = in[i * n + j];
                }
            }
        }, d.ints(m * n), d.ints(m * n)));
    }

    static void axpy(float[] x, float[] y, float[] out, int shift, int count) {
        for (@Parallel int i = 0; i < count; i++) {
            out[i] = 0.3f * x[i + shift] + y[i];
        }
    }

    /** With a shift, a task reads what other iterations of the one before wrote, and must not be fused with it. */
    @ParameterizedTest
    @CsvSource({"0, 0", "1, 0", "0, 5"})
    void chainsOfElementwiseTasks(int shift, int fewer) {
        sameAt(new int[] {0, 7, 70_001}, (d, n) -> {
            float[] a = d.floats(n + 1);
            float[] b = d.floats(n + 1);
            float[] c = d.floats(n + 1);
            return call(NestsTest::axpy, a, a, b, 0, n).then(call(NestsTest::axpy, b, a, c, shift, n - fewer))
                    .then(call(NestsTest::axpy, c, b, b, 0, n)).times(2);
        });
    }
}
