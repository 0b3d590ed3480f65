package gyre.kernels;

import static gyre.kernels.Call.call;
import static gyre.kernels.Schedules.sameWith;
import static gyre.kernels.Schedules.sameWithout;

import java.util.function.Function;

import org.junit.jupiter.api.Test;

import uk.ac.manchester.tornado.api.annotations.Parallel;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;

/** Checks that rest on data which a kernel only reads are settled by a look at that data. */
class ChecksFromDataTest {
    private static final int N = 21;
    private static final String LOOKS = "looks at the values in ";

    static void gathered(float[] a, float[] b, float[] c, int[] rows, IntArray columns, short[] places, int n) {
        for (@Parallel int i = 0; i < n; i++) {
            for (@Parallel int j = 0; j < n; j++) {
                float sum = 0;
                for (int k = 0; k < n; k++) {
                    sum += a[rows[i] * n + k] * b[k * n + columns.get(j)];
                }
                c[places[i] * n + j] = sum;
            }
        }
    }

    private static Call gatheredWith(Data d, int n, int lastRow) {
        int[] rows = d.ints(n, 0, n);
        short[] places = new short[n];
        for (int i = 0; i < n; i++) {
            places[i] = (short) (n - 1 - i);
        }
        rows[n - 1] = lastRow;
        return call(ChecksFromDataTest::gathered, d.floats(n * n), d.floats(n * n), d.floats(n * n), rows,
                d.intArray(n, 0, n), places, n);
    }

    private static void throwsAlike(Function<Data, Call> build) {
        Settings.with("gyre.schedule", "1", () -> Twin.sameException(ArrayIndexOutOfBoundsException.class, build));
    }

    @Test
    void gatheredRowsColumnsAndResults() {
        sameWith(LOOKS + "rows", d -> gatheredWith(d, N, N - 1));
        Twin.same(d -> gatheredWith(d, 67, 0));
    }

    @Test
    void aBadRowStillThrows() {
        for (int row : new int[] {-1, N, Integer.MIN_VALUE + 30, Integer.MAX_VALUE}) {
            throwsAlike(d -> gatheredWith(d, N, row));
        }
    }

    static void upToAPosition(int[] a, int[] out, int[] position, int n) {
        for (@Parallel int i = 0; i < n; i++) {
            int sum = 0;
            for (int k = 0; k <= position[1]; k++) {
                sum += a[k * n + i];
            }
            out[position[0] + i] = sum;
        }
    }

    @Test
    void aBoundAndAPositionInAnArray() {
        sameWith(LOOKS + "position",
                d -> call(ChecksFromDataTest::upToAPosition, d.ints(N * N), d.ints(N + 3), new int[] {3, N - 1}, N));
        throwsAlike(d -> call(ChecksFromDataTest::upToAPosition, d.ints(N * N), d.ints(N + 3), new int[] {3, N}, N));
        throwsAlike(d -> call(ChecksFromDataTest::upToAPosition, d.ints(N * N), d.ints(N + 3), new int[] {4, 2}, N));
        throwsAlike(d -> call(ChecksFromDataTest::upToAPosition, d.ints(N * N), d.ints(N + 3), new int[] {0}, N));
    }

    static void twiceRemoved(int[] a, int[] out, int[] first, int[] second, int n) {
        for (@Parallel int i = 0; i < n; i++) {
            for (@Parallel int j = 0; j < n; j++) {
                if (first[i] >= 0) {
                    out[i * n + j] = a[second[first[i]] * n + j];
                }
            }
        }
    }

    @Test
    void twoLevelsWithEntriesThatAreSkipped() {
        sameWith(LOOKS + "second", d -> call(ChecksFromDataTest::twiceRemoved, d.ints(N * N), d.ints(N * N),
                d.ints(N, -3, 5), d.ints(5, 0, N), N));
    }

    static void rewritesItsRows(int[] a, int[] rows, int n) {
        for (@Parallel int i = 0; i < n; i++) {
            for (int k = 0; k < n; k++) {
                rows[i] += a[rows[i] * n + k] & 1;
            }
        }
    }

    @Test
    void dataThatTheKernelWritesKeepsItsChecks() {
        sameWithout(LOOKS, d -> call(ChecksFromDataTest::rewritesItsRows, d.ints(2 * N * N), d.ints(N, 0, N), N));
        throwsAlike(d -> call(ChecksFromDataTest::rewritesItsRows, d.ints(N * N), d.ints(N, N - 2, N), N));
    }
}
