package gyre.kernels;

import static gyre.kernels.Call.call;
import static gyre.kernels.Schedules.sameUpTo;
import static gyre.kernels.Twin.same;
import static gyre.kernels.Twin.sameException;

import java.util.Arrays;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

import uk.ac.manchester.tornado.api.KernelContext;
import uk.ac.manchester.tornado.api.annotations.Parallel;
import uk.ac.manchester.tornado.api.annotations.Reduce;
import uk.ac.manchester.tornado.api.types.collections.VectorFloat4;
import uk.ac.manchester.tornado.api.types.vectors.Float4;

/**
 * Sizes that reach each of the schedules for grids, with wide accesses and without, on small devices and large ones.
 */
class GridSchedulesTest {
    @ParameterizedTest
    @CsvSource({"16, 16, 8", "40, 36, 20", "37, 41, 19", "100, 132, 48", "99, 131, 47", "260, 388, 36", "257, 391, 33",
        "1028, 1036, 20", "1027, 1033, 21", "1924, 1928, 12", "1923, 1927, 17"})
    void tilesOfEachSize(int rows, int columns, int depth) {
        same(d -> call(NestsTest::plain, d.floats(rows * depth), d.floats(depth * columns), d.floats(rows * columns),
                rows, columns, depth));
    }

    static void distances(double[] a, float[] b, double[] c, int m, int n, int from, int k) {
        for (@Parallel int i = 0; i < m; i++) {
            for (@Parallel int j = 0; j < n; j++) {
                for (int p = from; p < k; p++) {
                    c[i * n + j] += Math.abs(a[p * m + i] - b[j * k + p]);
                }
            }
        }
    }

    /** The sums go round the stages of shared memory, and end within a slice. A late start misaligns the copies. */
    @ParameterizedTest
    @CsvSource({"8, 28, 0, 1300", "8, 28, 1, 1301", "8, 28, 0, 1280"})
    void fewLongSums(int m, int n, int from, int k) {
        String words = Schedules.ON_GRIDS ? "copied in the background" : "is a parallel loop";
        sameUpTo(words, d -> call(NestsTest::plain, d.floats(m * k), d.floats(k * n), d.floats(m * n), m, n,
                k - from));
        sameUpTo(words, d -> call(GridSchedulesTest::distances, d.doubles(k * m), d.floats(n * k), d.doubles(m * n), m,
                n, from, k));
    }

    static void batched(double[] a, byte[] b, double[] c, int m, int n, int from, int k) {
        for (@Parallel int batch = 0; batch < 3; batch++) {
            for (@Parallel int i = 0; i < m; i++) {
                for (@Parallel int j = 0; j < n; j++) {
                    double best = -1;
                    int where = -1;
                    for (int p = from; p < k; p++) {
                        double score = a[(batch * k + p) * m + i] * b[j * k + p] + a[p];
                        if (score > best) {
                            best = score;
                            where = p;
                        }
                    }
                    c[(batch * m + i) * n + j] += best + where;
                }
            }
        }
    }

    @ParameterizedTest
    @CsvSource({"132, 72, 4, 40", "132, 72, 1, 41", "67, 129, 3, 30"})
    void tilesInBatchesWithMixedTypesAndALateStart(int m, int n, int from, int k) {
        same(d -> call(GridSchedulesTest::batched, d.doubles(3 * k * m), d.bytes(n * k), d.doubles(3 * m * n), m, n,
                from, k));
    }

    static void normalise(float[] x, float[] weights, float[] peaks, int m, int n) {
        for (@Parallel int i = 0; i < m; i++) {
            float peak = peaks[i];
            for (int j = 0; j < n; j++) {
                peak = Math.max(peak, x[i * n + j]);
            }
            peaks[i] = peak;
            float sum = 0;
            for (int j = 1; j < n - 3; j++) {
                float lowered = x[i * n + j] - peak;
                x[i * n + j] = lowered;
                sum += lowered * weights[j] + j;
            }
            for (int j = 0; j < n; j++) {
                x[i * n + j] = x[i * n + j] / sum * weights[j];
            }
        }
    }

    @ParameterizedTest
    @CsvSource({"1, 32", "5, 1300", "9, 1301", "70, 100", "70, 99", "300, 260", "17001, 260", "17001, 259"})
    void rowsWithSeveralLoops(int m, int n) {
        same(d -> call(GridSchedulesTest::normalise, d.floats(m * n), d.floats(n), d.floats(m), m, n));
    }

    @ParameterizedTest
    @CsvSource({"33, 600", "45, 77"})
    void runningSumsInPlace(int rows, int columns) {
        same(d -> call((long[] x, Integer m, Integer n) -> {
            for (@Parallel int i = 0; i < m; i++) {
                long sum = i;
                for (int j = 0; j < n; j++) {
                    sum += x[i * n + j];
                    x[i * n + j] = sum;
                }
            }
        }, d.longs(rows * columns), rows, columns));
    }

    static void mirroredTriangle(double[] data, double[] products, int side, int count) {
        for (@Parallel int i = 0; i < side; i++) {
            for (@Parallel int j = i; j < side; j++) {
                double sum = 0;
                for (int k = 0; k < count; k++) {
                    sum += data[k * side + i] * data[k * side + j];
                }
                products[i * side + j] = sum / (count - 1);
                products[j * side + i] = sum / (count - 1);
            }
        }
    }

    /** Each thread tests its sixteen results against the diagonal before the first barrier. */
    @Test
    void conditionsThatOutliveABarrier() {
        same(d -> call(GridSchedulesTest::mirroredTriangle, d.doubles(180 * 216), d.doubles(180 * 180), 180, 216)
                .math("default").within(1e-9));
    }

    @Test
    void rowsThatDependOnTheirLastElement() {
        same(d -> call((float[] x, Integer m, Integer n) -> {
            for (@Parallel int i = 0; i < m; i++) {
                for (int j = 1; j < n; j++) {
                    x[i * n + j] += 0.5f * x[i * n + j - 1];
                }
            }
        }, d.floats(40 * 300), 40, 300));
    }

    @ParameterizedTest
    @CsvSource({"700, 45", "256, 130"})
    void columnSumsInBatches(int rows, int columns) {
        same(d -> call((float[] a, float[] x, float[] y, Integer m, Integer n) -> {
            for (@Parallel int batch = 0; batch < 2; batch++) {
                for (@Parallel int j = 0; j < n; j++) {
                    float sum = 0;
                    for (int i = 0; i < m; i++) {
                        sum += a[(batch * m + i) * n + j] * x[i];
                    }
                    y[batch * n + j] = sum;
                }
            }
        }, d.floats(2 * rows * columns), d.floats(rows), d.floats(2 * columns), rows, columns));
    }

    @ParameterizedTest
    @CsvSource({"770, 772", "771, 773", "200000, 5", "3, 200001"})
    void stencilsOverTheInteriorAndOverAll(int rows, int columns) {
        same(d -> call((float[] old, float[] inner, float[] all, Integer m, Integer n) -> {
            for (@Parallel int i = 1; i < m - 1; i++) {
                for (@Parallel int j = 1; j < n - 1; j++) {
                    inner[i * n + j] = old[i * n + j - 1] + old[i * n + j + 1] - old[(i + 1) * n + j];
                }
            }
            for (@Parallel int i = 0; i < m; i++) {
                for (@Parallel int j = 0; j < n; j++) {
                    all[i * n + j] = j > 0 && i > 0 ? inner[i * n + j - 1] * inner[i * n + j - n] : old[i * n + j];
                }
            }
        }, d.floats(rows * columns), d.floats(rows * columns), d.floats(rows * columns), rows, columns));
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1, 4})
    void streamsOfMixedTypesAtAnyOffset(int offset) {
        int count = 600_003;
        same(d -> call((short[] x, double[] y, int[] z, Integer shift) -> {
            for (@Parallel int i = 0; i < z.length; i++) {
                y[i] += x[i + shift];
                if (z[i] > 0) {
                    z[i] = x[i];
                }
            }
        }, d.shorts(count + offset), d.doubles(count), d.ints(count), offset));
    }

    @Test
    void neighboursThatAreWrittenAndReadAgain() {
        same(d -> call((int[] x, int[] places) -> {
            for (@Parallel int i = 0; i < places.length; i++) {
                x[4 * i + 1] = x[4 * i];
                x[4 * i + (places[i] & 3)] += 7;
                x[4 * i] = x[4 * i + 1] + x[4 * i + 2];
                x[4 * i + 2] = x[4 * i + 3];
                x[4 * i + 3] = x[4 * i] * 3;
                x[4 * i + 1] ^= x[4 * i + 2];
            }
        }, d.ints(4000), d.ints(1000)));
    }

    @Test
    void vectorsOfFourFloats() {
        same(d -> call((float[] x, VectorFloat4 vectors) -> {
            for (@Parallel int i = 0; i < vectors.getLength(); i++) {
                Float4 own = new Float4(x[4 * i], x[4 * i + 1], x[4 * i + 2], x[4 * i + 3]);
                vectors.set(i, Float4.add(own, Float4.mult(own, vectors.get(i))));
            }
        }, d.floats(4004), new VectorFloat4(d.floatArray(4004))));
    }

    @ParameterizedTest
    @CsvSource({"32, 32", "130, 67"})
    void transposesInBatches(int rows, int columns) {
        same(d -> call((int[] a, long[] b, Integer m, Integer n) -> {
            for (@Parallel int i = 0; i < m; i++) {
                for (@Parallel int batch = 0; batch < 3; batch++) {
                    for (@Parallel int j = 0; j < n; j++) {
                        b[(i * 3 + batch) * n + j] += a[(batch * n + j) * m + i];
                    }
                }
            }
        }, d.ints(3 * rows * columns), d.longs(3 * rows * columns), rows, columns));
    }

    static void gather(int[] starts, int[] columns, float[] x, float[] y) {
        for (@Parallel int i = 0; i < y.length; i++) {
            float sum = 1;
            for (int at = starts[i]; at < starts[i + 1]; at++) {
                sum = sum / 2 + x[columns[at]];
            }
            y[i] = sum;
        }
    }

    @Test
    void checkedLoopsOfEveryLength() {
        same(d -> call(GridSchedulesTest::gather, d.ints(301, 0, 41), d.ints(40, 0, 9), d.floats(9), d.floats(300)));
    }

    @ParameterizedTest
    @CsvSource({"0, 20, 7", "0, 20, 19", "3, 2147483647, 20", "-2147483648, 2147483647, 20"})
    void checkedLoopsReportTheirFirstFailure(int from, int below, int wrong) {
        sameException(ArrayIndexOutOfBoundsException.class, d -> {
            int[] columns = d.ints(20, 0, 9);
            Arrays.setAll(columns, at -> at < wrong ? columns[at] : 100 + at);
            return call(GridSchedulesTest::gather, new int[] {from, below}, columns, d.floats(9), d.floats(1));
        });
    }

    static void count(KernelContext context, int[] values, int[] bins) {
        for (@Parallel int i = 0; i < values.length; i++) {
            context.atomicAdd(bins, values[i], i % 5 - 2);
            context.atomicAdd(bins, 0, 1);
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {7, 5000})
    void countsInFewBinsAndInMany(int bins) {
        same(d -> call(GridSchedulesTest::count, new KernelContext(), d.ints(100_003, 0, bins), d.ints(bins)));
    }

    @Test
    void aCountPastTheLastBin() {
        sameException(ArrayIndexOutOfBoundsException.class,
                d -> call(GridSchedulesTest::count, new KernelContext(), d.ints(100_003, 0, 50), d.ints(40)));
    }

    static void sum(int[] x, @Reduce int[] result) {
        for (@Parallel int i = 0; i < x.length; i++) {
            result[0] += x[i] * i;
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {3, 4, 1027, 5_000_002})
    void sumsInRunsWithARest(int count) {
        same(d -> call(GridSchedulesTest::sum, d.ints(count), d.ints(1)));
    }

    static void centred(float[] x, float[] y, int images, int channels, int area) {
        for (@Parallel int c = 0; c < channels; c++) {
            float sum = 0;
            for (int n = 0; n < images; n++) {
                for (int i = 0; i < area; i++) {
                    sum += x[(n * channels + c) * area + i];
                }
                sum -= n;
            }
            for (int n = 0; n < images; n++) {
                for (int i = 0; i < area; i++) {
                    y[(n * channels + c) * area + i] = x[(n * channels + c) * area + i] - sum;
                }
            }
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {600, 777})
    void rowsInALoopAroundThem(int area) {
        same(d -> call(GridSchedulesTest::centred, d.floats(3 * 19 * area), d.floats(3 * 19 * area), 3, 19, area));
    }
}
