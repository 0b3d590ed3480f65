package gyre.kernels;

import static gyre.kernels.Call.call;
import static gyre.kernels.Schedules.sameWith;
import static gyre.kernels.Schedules.sameWithout;
import static org.junit.jupiter.api.Assertions.assertEquals;

import org.junit.jupiter.api.Test;

import uk.ac.manchester.tornado.api.annotations.Parallel;

/** Nests that sweep one array run as one kernel, within a task and across tasks, where that keeps Java's results. */
class FusedSweepsTest {
    private static final String FUSED = "which sweeps the same array";

    static void update(float[] a, float[] u, int m, int n) {
        for (@Parallel int i = 0; i < m; i++) {
            for (@Parallel int j = 0; j < n; j++) {
                a[i * n + j] += u[i] * u[j];
            }
        }
    }

    static void rowSums(float[] a, float[] sums, int m, int n, int shift) {
        for (@Parallel int i = 0; i < m; i++) {
            float sum = 0;
            for (int j = 0; j < n; j++) {
                sum += a[i * n + j + shift];
            }
            sums[i] = sum;
        }
    }

    static void columnSums(float[] a, float[] sums, int m, int n) {
        for (int i = 0; i < m; i++) {
            for (@Parallel int j = 0; j < n; j++) {
                sums[j] += a[i * n + j];
            }
        }
    }

    static void divideRows(float[] a, float[] sums, int m, int n) {
        for (@Parallel int i = 0; i < m; i++) {
            for (@Parallel int j = 0; j < n; j++) {
                a[i * n + j] /= sums[i];
            }
        }
    }

    static void normalise(float[] a, float[] u, float[] sums, int m, int n) {
        update(a, u, m, n);
        rowSums(a, sums, m, n, 0);
        divideRows(a, sums, m, n);
    }

    @Test
    void mapsOnBothSidesOfARowSum() {
        sameWith(FUSED, d -> call(FusedSweepsTest::normalise, d.floats(19 * 37), d.floats(37), d.floats(19), 19, 37));
        Twin.same(d -> call(FusedSweepsTest::normalise, d.floats(1031 * 2053), d.floats(2053), d.floats(1031), 1031,
                2053).times(5));
        Twin.sameException(ArrayIndexOutOfBoundsException.class,
                d -> call(FusedSweepsTest::normalise, d.floats(19 * 37), d.floats(37), d.floats(18), 19, 37));
    }

    @Test
    void acrossTasks() {
        sameWith(FUSED, d -> {
            float[] a = d.floats(19 * 37);
            return call(FusedSweepsTest::update, a, d.floats(37), 19, 37)
                    .then(call(FusedSweepsTest::columnSums, a, d.floats(37), 19, 37)).times(2);
        });
    }

    static void twoSums(float[] a, float[] first, float[] second, int m, int n, int rows) {
        rowSums(a, first, m, n, 0);
        rowSums(a, second, rows, n, 1);
    }

    @Test
    void sumsShareTheirLoadsAtAnySize() {
        for (int rows : new int[] {19, 18}) {
            sameWith(FUSED, d -> call(FusedSweepsTest::twoSums, d.floats(999), d.floats(19), d.floats(19), 19, 37,
                    rows));
        }
    }

    static void smooth(float[] x, float[] y, float[] out, int m, int n) {
        for (@Parallel int i = 0; i < m; i++) {
            float last = 0;
            for (int j = n - 1; j >= 0; j--) {
                y[i * n + j] = last = last / 2 + x[i * n + j];
            }
        }
        for (@Parallel int i = 0; i < m; i++) {
            for (@Parallel int j = 0; j < n; j++) {
                out[i * n + j] = y[i * n + j] - y[i * n + Math.min(j + 1, n - 1)];
            }
        }
        for (@Parallel int i = 0; i < m; i++) {
            for (@Parallel int j = 0; j < n; j++) {
                x[i * n + j] = y[i * n + Math.max(j - 1, 0)] + out[i * n + j];
            }
        }
    }

    @Test
    void aMapFollowsALoopThatGoesDown() {
        sameWith(FUSED, d -> call(FusedSweepsTest::smooth, d.floats(999), d.floats(999), d.floats(999), 19, 37));
    }

    static void centreColumns(float[] a, int m, int n) {
        for (@Parallel int j = 0; j < n; j++) {
            float sum = 0;
            for (int i = 0; i < m; i++) {
                sum += a[i * n + j];
            }
            for (@Parallel int i = 0; i < m; i++) {
                a[i * n + j] -= sum / m;
            }
        }
    }

    @Test
    void aGpuTakesTheUpdateOfFewColumnsApart() {
        String text = Schedules.explained(
                () -> Twin.same(d -> call(FusedSweepsTest::centreColumns, d.floats(301 * 19), 301, 19)));
        assertEquals(text.contains("thread"), text.contains("runs as a kernel of its own"), text);
    }

    static void intoTheNextRow(float[] a, float[] u, float[] sums, int m, int n) {
        update(a, u, m, n);
        rowSums(a, sums, m, n, 1);
    }

    static void bothWays(float[] a, float[] rows, float[] columns, int m, int n) {
        rowSums(a, rows, m, n, 0);
        columnSums(a, columns, m, n);
    }

    @Test
    void nestsThatNeedOtherRowsStayApart() {
        Settings.with("gyre.schedule", "1", () -> Twin.same(
                d -> call(FusedSweepsTest::intoTheNextRow, d.floats(999), d.floats(37), d.floats(19), 19, 37)));
        sameWithout(FUSED, d -> call(FusedSweepsTest::bothWays, d.floats(999), d.floats(19), d.floats(19), 19, 19));
    }
}
