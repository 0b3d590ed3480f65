package gyre.kernels;

import static gyre.kernels.Call.call;
import static gyre.kernels.Schedules.sameWith;
import static gyre.kernels.Schedules.sameWithout;

import java.util.Arrays;

import org.junit.jupiter.api.Test;

import uk.ac.manchester.tornado.api.annotations.Parallel;

/** Floyd-Warshall and its kind run in blocks of steps, with Java's results for any input. */
class RelaxationsTest {
    private static final String BLOCKS = "steps, as a product";

    static void shortest(int[] d, int n) {
        for (int k = 0; k < n; k++) {
            for (@Parallel int i = 0; i < n; i++) {
                for (@Parallel int j = 0; j < n; j++) {
                    int via = d[i * n + k] + d[k * n + j];
                    if (via < d[i * n + j]) {
                        d[i * n + j] = via;
                    }
                }
            }
        }
    }

    @Test
    void anyWeights() {
        for (int n : new int[] {1, 2, 10}) {
            sameWith(BLOCKS, d -> call(RelaxationsTest::shortest, d.ints(n * n, 0, 99), n));
        }
        sameWith(BLOCKS, d -> call(RelaxationsTest::shortest, d.ints(100, -9, 99), 10));
        sameWith(BLOCKS, d -> call(RelaxationsTest::shortest, d.ints(100, 1 << 29, Integer.MAX_VALUE), 10));
        Twin.sameAt(new int[] {0, 37, 141}, (d, n) -> call(RelaxationsTest::shortest, d.ints(n * n, 0, 999), n));
        Twin.same(d -> call(RelaxationsTest::shortest, d.ints(141 * 141, -2, 999), 141));
    }

    @Test
    void aShortArrayThrows() {
        Twin.sameException(ArrayIndexOutOfBoundsException.class,
                d -> call(RelaxationsTest::shortest, d.ints(141 * 141 - 1, 0, 999), 141));
    }

    static void unmarked(float[][] d) {
        for (int k = 0; k < d.length; k++) {
            for (int j = 0; j < d.length; j++) {
                for (int i = 0; i < d.length; i++) {
                    d[i][j] = Math.min(d[i][j], d[i][k] + d[k][j]);
                }
            }
        }
    }

    @Test
    void floatsRoundAsInJava() {
        sameWith(BLOCKS, d -> {
            float[][] rows = new float[11][];
            Arrays.setAll(rows, i -> d.floats(11, 0, 9));
            return call(RelaxationsTest::unmarked, rows);
        });
    }

    static void routes(int[] d, short[] next, int[] toll, int n, int steps) {
        for (int k = 1; k < steps; k++) {
            for (@Parallel int i = 0; i < n; i++) {
                int first = d[i * (n + 2) + k];
                if (first > 80) {
                    continue;
                }
                for (int j = 1; j < n + 2; j++) {
                    if (first + toll[k] + d[k * (n + 2) + j] < d[i * (n + 2) + j]) {
                        d[i * (n + 2) + j] = first + toll[k] + d[k * (n + 2) + j];
                        next[j * n + i] = next[k * n + i];
                    }
                }
            }
        }
    }

    @Test
    void twoTablesAndAnEarlyLoad() {
        for (int least : new int[] {0, -9}) {
            sameWith(BLOCKS, d -> call(RelaxationsTest::routes, d.ints(120, least, 99), d.shorts(120),
                    d.ints(10, 0, 3), 10, 9));
        }
    }

    static void closure(boolean[] reaches, int n) {
        for (int k = 0; k < n; k++) {
            for (@Parallel int i = 0; i < n; i++) {
                for (@Parallel int j = 0; j < n; j++) {
                    reaches[i * n + j] |= reaches[i * n + k] && reaches[k * n + j];
                }
            }
        }
    }

    @Test
    void transitiveClosure() {
        sameWith(BLOCKS, d -> {
            boolean[] edges = new boolean[17 * 17];
            for (int at : d.ints(20, 0, edges.length)) {
                edges[at] = true;
            }
            return call(RelaxationsTest::closure, edges, 17);
        });
    }

    static void mirrored(int[] d, int n) {
        for (int k = 0; k < n; k++) {
            for (int i = 0; i < n; i++) {
                for (int j = 0; j < n; j++) {
                    d[i * n + j] = Math.min(d[i * n + j], d[i * n + k] + d[j * n + k]);
                }
            }
        }
    }

    @Test
    void otherElementsAreNoPivots() {
        sameWithout(BLOCKS, d -> call(RelaxationsTest::mirrored, d.ints(100, 0, 99), 10));
    }
}
