package gyre.kernels;

import static gyre.kernels.Call.call;
import static gyre.kernels.Schedules.explained;
import static gyre.kernels.Schedules.sameWith;
import static gyre.kernels.Schedules.sameWithout;
import static gyre.kernels.Twin.same;
import static gyre.kernels.Twin.sameException;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.function.Function;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

import uk.ac.manchester.tornado.api.annotations.Parallel;

/** Sequential loops around parallel ones. */
class StepsTest {
    private static final String BLOCKS = "runs in blocks of";
    private static final String CHANGES_PLACES = "changes places";
    private static final String WAVEFRONT = "wavefront of tiles";
    private static final String ONE_KERNEL = "in one kernel";

    private static double[] dominant(Data d, int n, int width) {
        double[] a = d.doubles(n * width, -0.2 / n, 0.2 / n);
        for (int i = 0; i < n; i++) {
            a[i * width + i] += 1;
        }
        return a;
    }

    /** With the tiny blocks of a forced schedule, and with the usual ones. */
    private static void check(String words, Function<Data, Call> build) {
        sameWith(words, d -> build.apply(d).math("exact"));
        String text = explained(() -> same(d -> build.apply(d).math("exact")));
        assertTrue(text.contains(words), text);
    }

    static void cholesky(double[] a, int n, int w) {
        for (int j = 0; j < n; j++) {
            for (int k = 0; k < j; k++) {
                a[j * w + j] -= a[j * w + k] * a[j * w + k];
            }
            a[j * w + j] = Math.sqrt(a[j * w + j]);
            for (@Parallel int i = j + 1; i < n; i++) {
                for (int k = 0; k < j; k++) {
                    a[i * w + j] -= a[i * w + k] * a[j * w + k];
                }
                a[i * w + j] /= a[j * w + j];
            }
        }
    }

    static void rightLookingCholesky(double[] a, int n, int w) {
        for (int k = 0; k < n; k++) {
            double root = Math.sqrt(a[k * w + k]);
            a[k * w + k] = root;
            for (@Parallel int i = k + 1; i < n; i++) {
                a[i * w + k] /= root;
            }
            for (@Parallel int i = k + 1; i < n; i++) {
                for (@Parallel int j = k + 1; j <= i; j++) {
                    a[i * w + j] -= a[i * w + k] * a[j * w + k];
                }
            }
        }
    }

    static void elimination(double[] a, double[] b, int n, int w) {
        for (int k = 0; k < n - 1; k++) {
            double pivot = a[k * w + k];
            for (@Parallel int i = k + 1; i < n; i++) {
                double factor = a[i * w + k] / pivot;
                for (int j = k; j < n; j++) {
                    a[i * w + j] -= factor * a[k * w + j];
                }
                b[i] -= factor * b[k];
            }
        }
    }

    static void crout(double[] a, int n, int w) {
        for (int i = 0; i < n; i++) {
            for (@Parallel int j = i; j < n; j++) {
                double sum = 0;
                for (int k = 0; k < i; k++) {
                    sum += a[i * w + k] * a[k * w + j];
                }
                a[i * w + j] -= sum;
            }
            for (@Parallel int j = i + 1; j < n; j++) {
                double sum = 0;
                for (int k = 0; k < i; k++) {
                    sum += a[j * w + k] * a[k * w + i];
                }
                a[j * w + i] = (a[j * w + i] - sum) / a[i * w + i];
            }
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 8, 103})
    void factorisationsRunInBlocks(int n) {
        check(BLOCKS, d -> call(StepsTest::cholesky, dominant(d, n, n + 2), n, n + 2));
        check(BLOCKS, d -> call(StepsTest::rightLookingCholesky, dominant(d, n, n), n, n));
        check(BLOCKS, d -> call(StepsTest::elimination, dominant(d, n, n + 1), d.doubles(n), n, n + 1));
        check(BLOCKS, d -> call(StepsTest::crout, dominant(d, n, n), n, n));
    }

    static void solveByRows(double[] a, double[] x, int n) {
        for (int i = 0; i < n; i++) {
            for (int j = 0; j < i; j++) {
                for (int k = 0; k < j; k++) {
                    a[i * n + j] -= a[i * n + k] * a[k * n + j];
                }
                a[i * n + j] /= a[j * n + j];
            }
            for (int j = i; j < n; j++) {
                for (int k = 0; k < i; k++) {
                    a[i * n + j] -= a[i * n + k] * a[k * n + j];
                }
            }
        }
        x[0] += 1;
        for (int i = 0; i < n; i++) {
            double rest = x[i];
            for (int j = 0; j < i; j++) {
                rest -= a[i * n + j] * x[j];
            }
            x[i] = rest;
        }
        x[n - 1] /= a[n * n - 1];
    }

    @ParameterizedTest
    @ValueSource(ints = {5, 100})
    void soDoThoseWithNoMarkedLoop(int n) {
        check(BLOCKS, d -> call(StepsTest::solveByRows, dominant(d, n, n), d.doubles(n), n));
    }

    static void rowsOfLu(float[][] a) {
        int n = a.length;
        for (int k = 0; k < n; k++) {
            for (@Parallel int i = k + 1; i < n; i++) {
                a[i][k] /= a[k][k];
                for (int j = k + 1; j < n; j++) {
                    a[i][j] -= a[i][k] * a[k][j];
                }
            }
        }
    }

    @Test
    void soDoesOneOnAnArrayOfRows() {
        same(d -> call(StepsTest::rowsOfLu, d.rows(101, 101)).math("exact"));
    }

    static void backSubstitution(double[] u, double[] x, int n) {
        for (int j = n - 1; j >= 0; j--) {
            x[j] /= u[j * n + j];
            for (@Parallel int i = j - 1; i >= 0; i--) {
                x[i] -= u[i * n + j] * x[j];
            }
        }
    }

    static void manySolves(double[] l, double[] b, int n, int m) {
        for (int i = 0; i < n; i++) {
            for (@Parallel int j = 0; j < m; j++) {
                for (int k = 0; k < i; k++) {
                    b[i * m + j] -= l[i * n + k] * b[k * m + j];
                }
                b[i * m + j] /= l[i * n + i];
            }
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {2, 10, 131})
    void solvesRunInBlocks(int n) {
        check(BLOCKS, d -> call(StepsTest::backSubstitution, dominant(d, n, n), d.doubles(n), n));
        check(BLOCKS, d -> call(StepsTest::manySolves, dominant(d, n, n), d.doubles(n * 19), n, 19));
    }

    static void eliminateInts(int[] a, int n, int w) {
        for (int k = 0; k < n; k++) {
            for (@Parallel int i = k + 1; i < n; i++) {
                for (int j = k + 1; j < n; j++) {
                    a[i * w + j] -= a[i * w + k] * a[k * w + j];
                }
            }
        }
    }

    @Test
    void aShortArrayThrowsJavasException() {
        sameException(ArrayIndexOutOfBoundsException.class,
                d -> call(StepsTest::eliminateInts, d.ints(100 * 100 - 3), 100, 100));
    }

    static void overlappingRows(int[] a, int[] seen, int n, int w) {
        for (int k = 0; k < n; k++) {
            for (int i = k + 1; i < n; i++) {
                for (int j = k + 1; j < n; j++) {
                    a[i * w + j] -= a[i * w + k] * a[k * w + j];
                }
            }
            for (@Parallel int i = k; i < n; i++) {
                seen[i]++;
            }
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {-20, 0, 5, 19, 20})
    void rowsThatOverlapKeepTheirOrder(int w) {
        if (w < 0) {
            sameException(ArrayIndexOutOfBoundsException.class,
                    d -> call(StepsTest::overlappingRows, d.ints(400), d.ints(20), 20, w));
        } else {
            sameWith(BLOCKS, d -> call(StepsTest::overlappingRows, d.ints(400), d.ints(20), 20, w));
        }
    }

    static void symmetricProduct(int[] c, int[] a, int[] b, int m, int n) {
        for (int i = 0; i < m; i++) {
            for (@Parallel int j = 0; j < n; j++) {
                int below = 0;
                for (int k = 0; k < i; k++) {
                    c[k * n + j] += b[i * n + j] * a[i * m + k];
                    below += b[k * n + j] * a[i * m + k];
                }
                c[i * n + j] = 3 * c[i * n + j] + b[i * n + j] * a[i * m + i] + below;
            }
        }
    }

    static void productInPlace(int[] a, int[] b, int m, int n) {
        for (int i = 0; i < m; i++) {
            for (@Parallel int j = 0; j < n; j++) {
                for (int k = i + 1; k < m; k++) {
                    b[i * n + j] += a[k * m + i] * b[k * n + j];
                }
                b[i * n + j] *= 3;
            }
        }
    }

    static void thereAndBack(int[] a, int[] x, int[] y, int m, int n) {
        for (int i = 0; i < m; i++) {
            int along = 0;
            for (int j = 0; j < n; j++) {
                along += a[i * n + j] * x[j];
            }
            for (@Parallel int j = 0; j < n; j++) {
                y[j] += a[i * n + j] * along;
            }
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 17, 70})
    void stepsThatNeedNoTurnsRunTogether(int m) {
        check(CHANGES_PLACES,
                d -> call(StepsTest::symmetricProduct, d.ints(m * 37), d.ints(m * m), d.ints(m * 37), m, 37));
        check(CHANGES_PLACES, d -> call(StepsTest::productInPlace, d.ints(m * m), d.ints(m * 37), m, 37));
        check(CHANGES_PLACES, d -> call(StepsTest::thereAndBack, d.ints(m * 37), d.ints(37), d.ints(37), m, 37));
    }

    static void mirrored(int[] x, int[] y, int n) {
        for (int k = 1; k < n; k++) {
            for (@Parallel int i = 0; i < k; i++) {
                y[i] = x[i] + 3 * x[k - 1 - i];
            }
            for (@Parallel int i = 0; i < k; i++) {
                x[i] = y[i];
            }
        }
    }

    @Test
    void aStepThatNeedsAllOfTheLastIsNotBlocked() {
        String text = explained(() -> same(d -> call(StepsTest::mirrored, d.ints(131), d.ints(131), 131)));
        assertFalse(text.contains("when long enough"), text);
        assertTrue(text.contains("cannot run in blocks"), text);
    }

    static void gramSchmidt(double[] a, double[] r, double[] q, int m, int n) {
        for (int k = 0; k < n; k++) {
            double norm = 0;
            for (int i = 0; i < m; i++) {
                norm += a[i * n + k] * a[i * n + k];
            }
            double length = Math.sqrt(norm);
            for (@Parallel int i = 0; i < m; i++) {
                q[i * n + k] = a[i * n + k] / length;
            }
            for (@Parallel int j = k + 1; j < n; j++) {
                double along = 0;
                for (int i = 0; i < m; i++) {
                    along += q[i * n + k] * a[i * n + j];
                }
                r[k * n + j] = along;
                for (int i = 0; i < m; i++) {
                    a[i * n + j] -= q[i * n + k] * along;
                }
            }
        }
    }

    @Test
    void longStepsMayRunInBlocksToo() {
        Function<Data, Call> build = d -> call(StepsTest::gramSchmidt, d.doubles(150 * 99), new double[99 * 99],
                new double[150 * 99], 150, 99).math("exact");
        sameWith(BLOCKS, build);
        same(build);
    }

    static void editDistance(int[] table, int[] x, int[] y, int w) {
        for (int diagonal = 2; diagonal <= x.length + y.length; diagonal++) {
            int last = Math.min(x.length, diagonal - 1);
            for (@Parallel int i = Math.max(1, diagonal - y.length); i <= last; i++) {
                int j = diagonal - i;
                int replaced = table[(i - 1) * w + j - 1] + (x[i - 1] == y[j - 1] ? 0 : 1);
                table[i * w + j] = Math.min(replaced, Math.min(table[(i - 1) * w + j], table[i * w + j - 1]) + 1);
            }
        }
    }

    static void spans(int[] table, int n) {
        for (int span = 1; span < n; span++) {
            for (@Parallel int i = 0; i < n - span; i++) {
                table[i * n + i + span] += 3 * table[i * n + i + span - 1] - table[(i + 1) * n + i + span];
            }
        }
    }

    static void bothWays(int[] table, int n) {
        for (int t = 1; t < n; t++) {
            for (@Parallel int i = 1; i < n - t; i++) {
                table[i * n + t] = 3 * table[(i - 1) * n + t - 1] + table[(i + 1) * n + t - 1];
            }
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 11, 211})
    void wavefrontsAreTiled(int n) {
        check(WAVEFRONT, d -> call(StepsTest::editDistance, d.ints((n + 1) * (n + 9), 0, 99), d.ints(n, 0, 4),
                d.ints(n + 7, 0, 4), n + 9));
        check(WAVEFRONT, d -> call(StepsTest::spans, d.ints(n * n), n));
        sameWithout(WAVEFRONT, d -> call(StepsTest::bothWays, d.ints(n * n), n));
    }

    @Test
    void aWavefrontThrowsJavasException() {
        sameException(ArrayIndexOutOfBoundsException.class,
                d -> call(StepsTest::editDistance, d.ints(201 * 201 - 2), d.ints(200), d.ints(200), 201));
    }

    static void durbin(double[] r, double[] y, double[] z, int n) {
        durbinsError(r, y, z, n);
    }

    static double durbinsError(double[] r, double[] y, double[] z, int n) {
        double alpha = -r[0];
        double beta = 1;
        y[0] = alpha;
        for (int k = 1; k < n; k++) {
            beta *= 1 - alpha * alpha;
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
        return beta;
    }

    static void powerIteration(int[] a, int[] x, int[] y, int n, int steps) {
        for (int t = 0; t < steps; t++) {
            int total = 0;
            for (@Parallel int i = 0; i < n; i++) {
                y[i] = a[i] * x[n - 1 - i];
                total += y[i];
            }
            int first = x[0];
            for (@Parallel int i = 0; i < n; i++) {
                x[i] = y[i] + (total ^ first);
            }
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 30, 601})
    void smallStepsRunInOneKernel(int n) {
        check(ONE_KERNEL, d -> call(StepsTest::durbin, d.doubles(n, 0, 0.5 / n), new double[n], new double[n], n));
        same(d -> call(StepsTest::powerIteration, d.ints(n), d.ints(n), d.ints(n), n, 7));
    }

    static void rescales(float[] x, float[] y, float[] out, int steps, float limit) {
        float before = 1;
        float older = 2;
        for (int t = 0; t < steps; t++) {
            float pivot = x[t];
            float ratio = (pivot + older) / before;
            for (@Parallel int i = 0; i < x.length; i++) {
                y[i] = x[x.length - 1 - i] * ratio;
            }
            float first = y[0];
            if (y[1] > limit) {
                out[1]++;
            }
            for (@Parallel int i = 0; i < x.length; i++) {
                x[i] = y[i] / first + pivot;
            }
            older = before;
            before = first;
        }
        out[0] = before;
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1, 5})
    void scalarsPassBetweenLargeSteps(int steps) {
        same(d -> call(StepsTest::rescales, d.floats(200_003, 1, 2), new float[200_003], new float[2], steps, 3f)
                .math("exact"));
    }

    static void gathers(int[] x, int[] y, int[] from, int steps) {
        for (int t = 0; t < steps; t++) {
            for (@Parallel int i = 0; i < from.length; i++) {
                y[i] = x[x[i] & 127];
            }
            for (@Parallel int i = 0; i < from.length; i++) {
                x[i] = y[y[i] % 64];
            }
        }
    }

    @Test
    void stepsWithChecksKeepTheirLaunches() {
        sameWithout(ONE_KERNEL, d -> call(StepsTest::gathers, d.ints(128, 0, 999), d.ints(128, 0, 999), d.ints(99), 3));
    }

    static void solveEachColumn(double[] a, double[] b, int n, int columns) {
        for (@Parallel int j = 0; j < columns; j++) {
            for (int i = 0; i < n; i++) {
                double s = b[i * columns + j];
                for (int k = 0; k < i; k++) {
                    s -= a[i * n + k] * b[k * columns + j];
                }
                b[i * columns + j] = s;
            }
            for (int i = n - 1; i >= 0; i--) {
                for (int k = i + 1; k < n; k++) {
                    b[i * columns + j] -= a[i * n + k] * b[k * columns + j];
                }
                b[i * columns + j] /= a[i * n + i];
            }
        }
    }

    @Test
    void stepsInsideTheMarkedLoop() {
        check(BLOCKS, d -> call(StepsTest::solveEachColumn, dominant(d, 101, 101), d.doubles(101 * 37), 101, 37));
    }

    static void invertWithPivots(double[] a, int n) {
        for (int k = 0; k < n; k++) {
            int pivot = k;
            for (int i = k + 1; i < n; i++) {
                pivot = Math.abs(a[i * n + k]) > Math.abs(a[pivot * n + k]) ? i : pivot;
            }
            double scale = 1 / a[pivot * n + k];
            for (@Parallel int j = 0; j < n; j++) {
                double x = a[pivot * n + j];
                a[pivot * n + j] = a[k * n + j];
                a[k * n + j] = x * scale;
            }
            for (@Parallel int i = 0; i < n; i++) {
                if (i != k) {
                    double f = a[i * n + k];
                    a[i * n + k] = 0;
                    for (int j = 0; j < n; j++) {
                        a[i * n + j] -= f * a[k * n + j];
                    }
                }
            }
        }
    }

    @Test
    void rowsAreUpdatedUnderABranch() {
        Schedules.underEach(() -> same(d -> call(StepsTest::invertWithPivots, d.doubles(45 * 45), 45).math("exact")));
    }
}
