package gyre.kernels;

import static gyre.kernels.Call.call;
import static gyre.kernels.Schedules.sameWith;
import static gyre.kernels.Schedules.sameWithout;

import org.junit.jupiter.api.Test;

import uk.ac.manchester.tornado.api.annotations.Parallel;

/** Loops in which a trip loads what the one before it stored. */
class RecurrencesTest {
    private static final String CARRIED = "what one trip stores";

    private static void tridiagonal(int m, int n, double[] in, double[] p, double[] out) {
        for (@Parallel int i = 0; i < m; i++) {
            for (int j = 1; j < n; j++) {
                p[i * n + j] = in[j * m + i] / (p[i * n + j - 1] + 3);
            }
            for (int j = n - 2; j >= 0; j--) {
                out[j * m + i] = p[i * n + j] * out[(j + 1) * m + i] + in[i * n + j];
            }
        }
    }

    @Test
    void forwardsAlongRowsAndBackwardsAlongColumns() {
        for (int n : new int[] {1, 2, 5, 38}) {
            sameWith(CARRIED, d -> call(RecurrencesTest::tridiagonal, 37, n, d.doubles(37 * n), d.doubles(37 * n),
                    d.doubles(37 * n)));
            Twin.same(d -> call(RecurrencesTest::tridiagonal, 37, n, d.doubles(37 * n), d.doubles(37 * n),
                    d.doubles(37 * n)));
        }
    }

    private static void secondOrder(int m, int n, int stride, int[] in, int[] out) {
        for (@Parallel int i = 0; i < m; i++) {
            for (int j = 2; j < n; j++) {
                int at = i * n + j * stride;
                out[at] = in[j] + 3 * out[at - stride] - 5 * out[at - 2 * stride];
            }
        }
    }

    @Test
    void twoTripsBackAtAnyStride() {
        for (int stride : new int[] {1, 0}) {
            sameWith(CARRIED, d -> call(RecurrencesTest::secondOrder, 19, 23, stride, d.ints(23), d.ints(19 * 23)));
        }
    }

    private static void overwritten(int m, int n, int[] a) {
        for (@Parallel int i = 0; i < m; i++) {
            for (int j = 1; j < n; j++) {
                a[i * n + j] += a[i * n + j - 1];
                a[i * n + j / 2 + 3] ^= j;
            }
        }
    }

    @Test
    void anotherStoreMayComeBetween() {
        sameWithout(CARRIED, d -> call(RecurrencesTest::overwritten, 19, 23, d.ints(19 * 23)));
    }
}
