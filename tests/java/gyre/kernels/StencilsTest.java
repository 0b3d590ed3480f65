package gyre.kernels;

import static gyre.kernels.Call.call;
import static gyre.kernels.Schedules.sameWith;
import static gyre.kernels.Schedules.sameWithout;

import org.junit.jupiter.api.Test;

import uk.ac.manchester.tornado.api.annotations.Parallel;

/** Loops of sweeps over grids, which run several steps at a time in tiles. */
class StencilsTest {
    private static final String TILED = "through several steps";
    private static final String TILED_ON_CPUS = Schedules.ON_GRIDS ? "is a parallel loop" : TILED;

    private static void relax(int m, int n, double[] from, double[] to) {
        for (@Parallel int i = 1; i < m - 1; i++) {
            for (@Parallel int j = 1; j < n - 1; j++) {
                int at = i * n + j;
                to[at] = 0.2 * (from[at] + from[at - 1] + from[at + 1] + from[(i + 1) * n + j] + from[at - n]);
            }
        }
    }

    private static void jacobi(int steps, int m, int n, double[] a, double[] b) {
        for (int t = 0; t < steps; t++) {
            relax(m, n, a, b);
            relax(m, n, b, a);
        }
    }

    @Test
    void twoSweepsAtAnySizeAndCountOfSteps() {
        for (int[] shape : new int[][] {{7, 41, 29}, {1, 41, 29}, {0, 9, 9}, {4, 3, 50}, {5, 50, 3}, {3, 2, 2}}) {
            int m = shape[1];
            int n = shape[2];
            sameWith(TILED, d -> call(StencilsTest::jacobi, shape[0], m, n, d.doubles(m * n), d.doubles(m * n)));
        }
    }

    private static void line(int steps, int n, int[] a, int[] b) {
        for (int t = 0; t < steps; t++) {
            for (@Parallel int i = 1; i < n - 2; i++) {
                b[i] = a[i - 1] + 3 * a[i + 2] - a[i] + t;
            }
            System.arraycopy(b, 0, a, 0, n);
        }
    }

    @Test
    void manyStepsInTheTilesThatTheModelPicks() {
        Twin.same(d -> call(StencilsTest::jacobi, 150, 403, 301, d.doubles(403 * 301), d.doubles(403 * 301)));
        Twin.same(d -> call(StencilsTest::line, 70_001, 1201, d.ints(1201), d.ints(1201)));
    }

    @Test
    void anArrayMayEndBeforeItsLastRowDoes() {
        sameWith(TILED, d -> call(StencilsTest::jacobi, 5, 31, 17, d.doubles(31 * 17 - 1), d.doubles(31 * 17 - 1)));
    }

    @Test
    void anArrayThatIsTooShortThrowsAsInJava() {
        Twin.sameException(ArrayIndexOutOfBoundsException.class,
                d -> call(StencilsTest::jacobi, 5, 31, 17, d.doubles(31 * 17), d.doubles(30 * 17)));
    }

    private static void swapping(int steps, int m, int n, double[] a, double[] b) {
        double[] from = a;
        double[] to = b;
        for (int t = 0; t < steps; t++) {
            relax(m, n, from, to);
            double[] spare = from;
            from = to;
            to = spare;
        }
        from[0] = steps;
    }

    @Test
    void arraysThatChangePlaces() {
        for (int steps : new int[] {8, 11}) {
            sameWith(TILED, d -> call(StencilsTest::swapping, steps, 37, 23, d.doubles(37 * 23), d.doubles(37 * 23)));
        }
    }

    private static void clamped(int steps, int n, float[] a, float[] b) {
        for (int t = 1; t <= steps; t++) {
            float[] from = t % 2 == 1 ? a : b;
            float[] to = t % 2 == 1 ? b : a;
            for (@Parallel int i = 0; i < n; i++) {
                for (@Parallel int j = 0; j < n; j++) {
                    to[i * n + j] = from[Math.max(i - 2, 0) * n + j] - from[i * n + Math.min(j + 1, n - 1)] / t;
                }
            }
        }
    }

    @Test
    void clampedNeighboursAndArraysPickedByTheStep() {
        sameWith(TILED, d -> call(StencilsTest::clamped, 9, 35, d.floats(35 * 35), d.floats(35 * 35)));
    }

    private static void fields(int steps, int m, int n, float[] ex, float[] ey, float[] hz, float[] source) {
        for (int t = 0; t < steps; t++) {
            for (@Parallel int j = 0; j < n; j++) {
                ey[j] = source[t];
            }
            for (@Parallel int i = 1; i < m; i++) {
                for (@Parallel int j = 1; j < n; j++) {
                    ey[i * n + j] -= 0.5f * (hz[i * n + j] - hz[(i - 1) * n + j]);
                    ex[i * n + j] -= 0.5f * (hz[i * n + j] - hz[i * n + j - 1]);
                }
            }
            hz[m / 2 * n + n / 2] += t;
            for (@Parallel int i = 0; i < m - 1; i++) {
                for (@Parallel int j = 0; j < n - 1; j++) {
                    hz[i * n + j] -= 0.7f * (ex[i * n + j + 1] - ex[i * n + j] + ey[(i + 1) * n + j] - ey[i * n + j]);
                }
            }
        }
    }

    @Test
    void updatesInPlaceWithABorderAndAPointSource() {
        sameWith(TILED, d -> call(StencilsTest::fields, 9, 33, 21, d.floats(693), d.floats(693), d.floats(693),
                d.floats(9)));
    }

    private static void life(int steps, int n, byte[] cells, byte[] next) {
        for (int t = 0; t < steps; t++) {
            for (@Parallel int i = 1; i < n - 1; i++) {
                for (@Parallel int j = 1; j < n - 1; j++) {
                    int alive = 0;
                    for (int down = -1; down <= 1; down++) {
                        for (int right = -1; right <= 1; right++) {
                            alive += cells[(i + down) * n + j + right] & 1;
                        }
                    }
                    next[i * n + j] = (byte) (alive == 3 || alive == 4 && (cells[i * n + j] & 1) == 1 ? 1 : 0);
                }
            }
            for (@Parallel int at = 0; at < cells.length; at++) {
                cells[at] = next[at];
            }
        }
    }

    @Test
    void loopsOverNeighboursAndAFlatCopyBack() {
        sameWith(TILED, d -> call(StencilsTest::life, 5, 39, d.bytes(39 * 39), d.bytes(39 * 39)));
        sameWith(TILED, d -> call(StencilsTest::life, 5, 39, d.bytes(39 * 39 + 7), d.bytes(39 * 39 + 7)));
    }

    private static void branching(int steps, int n, int[] a, int[] b) {
        for (int t = 0; t < steps; t++) {
            for (@Parallel int i = 1; i < n - 1; i++) {
                for (@Parallel int j = 1; j < n - 1; j++) {
                    int at = i * n + j;
                    int sum = (a[at - 1] + a[at + 1] + a[at - n] + a[at + n]) & 3;
                    if (sum == 3) {
                        b[at] = t;
                    } else if (sum == 2 && a[at] > 0) {
                        b[at] = a[at] + 1;
                    } else {
                        b[at] = a[at + 1] - sum;
                    }
                }
            }
            System.arraycopy(b, 0, a, 0, n * n);
        }
    }

    @Test
    void aRuleWithBranchesThatLoadAndStore() {
        sameWith(TILED, d -> call(StencilsTest::branching, 6, 37, d.ints(37 * 37), d.ints(37 * 37)));
    }

    private static void diffuse(int n, int[] from, int[] to) {
        for (@Parallel int i = 1; i < n - 1; i++) {
            for (@Parallel int j = 1; j < n - 1; j++) {
                for (@Parallel int k = 1; k < n - 1; k++) {
                    int at = (i * n + j) * n + k;
                    to[at] += from[at + n * n] - from[at - n * n] + 3 * from[at] + from[at - n - 1] + from[at + 1];
                }
            }
        }
    }

    private static void cube(int steps, int n, int[] a, int[] b) {
        for (int t = 0; t < steps; t++) {
            diffuse(n, a, b);
            diffuse(n, b, a);
        }
    }

    @Test
    void threeAxes() {
        sameWith(TILED, d -> call(StencilsTest::cube, 5, 23, d.ints(23 * 23 * 23), d.ints(23 * 23 * 23)));
    }

    private static void periodic(int steps, int n, int[] a, int[] b) {
        for (int t = 0; t < steps; t++) {
            for (@Parallel int i = 0; i < n; i++) {
                for (@Parallel int j = 0; j < n; j++) {
                    for (@Parallel int k = 0; k < n; k++) {
                        b[(i * n + j) * n + k] = a[((i + 1) % n * n + j) * n + Math.max(k - 1, 0)]
                                - 3 * a[((i + n - 1) % n * n + (j + 1) % n) * n + k] + t * a[(i * n + j) * n + k];
                    }
                }
            }
            System.arraycopy(b, 0, a, 0, n * n * n);
        }
    }

    private static void walled(int steps, int n, int[] a, int[] b) {
        for (int t = 0; t < steps; t++) {
            for (@Parallel int i = 0; i < n; i++) {
                for (@Parallel int j = 0; j < n; j++) {
                    for (@Parallel int k = 0; k < n; k++) {
                        b[(i * n + j) * n + k] += a[(Math.max(i - 2, 0) * n + Math.min(j + 1, n - 1)) * n + k]
                                - 3 * a[(Math.min(i + 1, n - 1) * n + j) * n + k];
                    }
                }
            }
            for (@Parallel int at = 0; at < n * n; at++) {
                b[at] = t;
            }
            diffuse(n, b, a);
        }
    }

    @Test
    void planesMayWrapAroundOrBeClamped() {
        for (int steps : new int[] {1, 4, 7}) {
            sameWith(TILED, d -> call(StencilsTest::periodic, steps, 19, d.ints(6859), d.ints(6859)));
            sameWith(TILED, d -> call(StencilsTest::walled, steps, 19, d.ints(6859), d.ints(6859)));
        }
    }

    private static void waves(int steps, int l, int m, int n, float[] now, float[] before) {
        float[] u = now;
        float[] old = before;
        for (int t = 0; t < steps; t++) {
            for (@Parallel int i = 1; i < l - 2; i++) {
                for (@Parallel int j = 3; j < m - 1; j++) {
                    for (@Parallel int k = 1; k < n - 1; k++) {
                        int at = (i * m + j) * n + k;
                        old[at] = u[at] - old[at] + 0.1f * (u[at - m * n + n] - u[at + 2 * m * n] + u[at - 3 * n]
                                - u[at - m * n - 1] + u[at + 1]);
                    }
                }
            }
            for (@Parallel int i = 0; i < l; i++) {
                for (@Parallel int k = 0; k < n; k++) {
                    old[(i * m + m - 1) * n + k] = old[(i * m + m - 2) * n + k];
                }
            }
            float[] spare = u;
            u = old;
            old = spare;
        }
    }

    @Test
    void theTwoOuterAxesMayDifferInLengthAndReach() {
        for (int[] sides : new int[][] {{31, 37}, {4, 61}, {59, 5}}) {
            int l = sides[0];
            int m = sides[1];
            sameWith(TILED_ON_CPUS,
                    d -> call(StencilsTest::waves, 23, l, m, 9, d.floats(l * m * 9), d.floats(l * m * 9)));
        }
    }

    private static void pipe(int steps, int l, int m, int n, int[] a, int[] b) {
        for (int t = 0; t < steps; t++) {
            for (@Parallel int i = 0; i < l; i++) {
                for (@Parallel int j = 0; j < m; j++) {
                    for (@Parallel int k = 1; k < n; k++) {
                        b[(i * m + j) * n + k] = a[(i * m + (j + 2) % m) * n + k - 1]
                                + 3 * a[(i * m + (j + m - 1) % m) * n + k];
                    }
                }
            }
            System.arraycopy(b, 0, a, 0, l * m * n);
        }
    }

    @Test
    void onlyTheSecondAxisMayHaveNeighboursAndWrapAround() {
        sameWith(TILED_ON_CPUS, d -> call(StencilsTest::pipe, 11, 7, 29, 5, d.ints(7 * 29 * 5), d.ints(7 * 29 * 5)));
    }

    @Test
    void threeAxesInTheTilesThatTheModelPicks() {
        Twin.same(d -> call(StencilsTest::cube, 40, 71, d.ints(71 * 71 * 71), d.ints(71 * 71 * 71)));
        Twin.same(d -> call(StencilsTest::waves, 61, 7, 301, 67, d.floats(7 * 301 * 67), d.floats(7 * 301 * 67)));
    }

    @Test
    void oneSweepOverThreeAxes() {
        boolean isGpu = System.getProperty("gyre.device", "").matches("cuda|opencl|spirv|level-zero");
        for (int n : new int[] {2, 4, 11, 12}) {
            sameWith(isGpu ? "planes" : "is a parallel loop",
                    d -> call(StencilsTest::diffuse, n, d.ints(n * n * n), d.ints(n * n * n)));
        }
    }

    private static void torus(int steps, int m, int n, int[] a, int[] b) {
        for (int t = 0; t < steps; t++) {
            for (@Parallel int i = 0; i < m; i++) {
                for (@Parallel int j = 0; j < n; j++) {
                    int up = (i + m - 2) % m;
                    int down = i == m - 1 ? 0 : i + 1;
                    int sum = a[i * n + Math.floorMod(j - 1, n)] - a[down * n + j];
                    for (int right = -1; right <= 1; right++) {
                        sum = 3 * sum + a[up * n + (j + right + n) % n];
                    }
                    b[i * n + j] = sum;
                }
            }
            for (@Parallel int at = 0; at < m * n; at++) {
                a[at] = b[at];
            }
        }
    }

    @Test
    void neighboursThatWrapAround() {
        for (int m : new int[] {3, 17, 50}) {
            sameWith(TILED, d -> call(StencilsTest::torus, 7, m, 23, d.ints(m * 23), d.ints(m * 23)));
        }
    }

    private static void insulated(int steps, int n, double[] a, double[] b) {
        for (int t = 0; t < steps; t++) {
            relax(n, n, a, b);
            for (@Parallel int i = 1; i < n - 1; i++) {
                b[i * n] = b[i * n + 1];
                b[i * n + n - 1] = b[i * n + n - 2];
            }
            for (@Parallel int j = 0; j < n; j++) {
                b[j] = b[n + j];
                b[(n - 1) * n + j] = b[(n - 2) * n + j];
            }
            relax(n, n, b, a);
        }
    }

    @Test
    void oneLoopMaySetTwoBorders() {
        sameWith(TILED, d -> call(StencilsTest::insulated, 6, 45, d.doubles(45 * 45), d.doubles(45 * 45)));
    }

    private static void unmarked(int steps, int n, int[] a, int[] b) {
        for (int t = 0; t < steps; t++) {
            for (@Parallel int i = 0; i < n; i++) {
                for (int j = 0; j < n; j++) {
                    int at = i * n + j;
                    if (i == 0 || i == n - 1 || j == 0 || j == n - 1) {
                        b[at] = a[at];
                    } else {
                        b[at] = a[at - 1] + 3 * a[at + 1] - a[at - n] + 5 * a[at + n];
                    }
                }
            }
            for (int j = 1; j < n; j++) {
                b[j] += t;
            }
            System.arraycopy(b, 0, a, 0, n * n);
        }
    }

    @Test
    void unmarkedLoopsAndAnArrayCopy() {
        sameWith(TILED, d -> call(StencilsTest::unmarked, 7, 33, d.ints(33 * 33), d.ints(33 * 33)));
    }

    private static void acrossRows(int steps, int n, int[] a, int[] b) {
        for (int t = 0; t < steps; t++) {
            for (@Parallel int i = 1; i < n - 1; i++) {
                for (@Parallel int j = 0; j < n; j++) {
                    b[i * n + j] = a[i * n + j - 1] + 3 * a[i * n + j + 1];
                }
            }
            for (@Parallel int i = 0; i < n; i++) {
                for (@Parallel int j = 0; j < n; j++) {
                    a[i * n + j] += b[i * n + j];
                }
            }
        }
    }

    @Test
    void aNeighbourMayLieAtTheOtherEndOfAnotherRow() {
        sameWithout(TILED, d -> call(StencilsTest::acrossRows, 7, 31, d.ints(31 * 31), d.ints(31 * 31)));
    }

    private static void mirrored(int steps, int n, int[] a, int[] b) {
        for (int t = 0; t < steps; t++) {
            for (@Parallel int i = 1; i < n; i++) {
                for (@Parallel int j = 0; j < n; j++) {
                    b[i * n + j] = a[(i - 1) * n + j] + 3 * a[(n - 1 - i) * n + j];
                }
            }
            for (@Parallel int at = 0; at < n * n; at++) {
                a[at] = b[at];
            }
        }
    }

    @Test
    void aFarElementKeepsTheStepsApart() {
        sameWithout(TILED, d -> call(StencilsTest::mirrored, 5, 31, d.ints(31 * 31), d.ints(31 * 31)));
        sameWith("may be far from", d -> call(StencilsTest::mirrored, 5, 31, d.ints(31 * 31), d.ints(31 * 31)));
    }
}
