package gyre.kernels;

import static gyre.kernels.Call.call;
import static gyre.kernels.Twin.sameAtEachSize;

import gyre.fuzz.Shared;
import org.junit.jupiter.api.Test;

import uk.ac.manchester.tornado.api.KernelContext;
import uk.ac.manchester.tornado.api.annotations.Parallel;
import uk.ac.manchester.tornado.api.annotations.Reduce;

/** The kernels with which the fuzzer has found faults, shrunk. */
class FoundByFuzzingTest {
    static void alwaysThrows(int[] to) {
        for (@Parallel int i = 0; i < to.length / 3; i++) {
            for (@Parallel int j = 0; j < 3; j++) {
                to[i * 3 + j] = ((Things.Shape) null).area();
            }
        }
    }

    @Test
    void aLoopWhoseEveryTripThrows() {
        Twin.sameException(NullPointerException.class, d -> call(FoundByFuzzingTest::alwaysThrows, d.ints(67)));
    }

    static void addsNothing(int[] in, @Reduce long[] total) {
        for (@Parallel int i = 0; i < in.length; i++) {
            total[0] += in[i];
            total[0] += 1L / 3;
        }
    }

    @Test
    void aReductionStepThatFoldsAway() {
        sameAtEachSize((d, n) -> call(FoundByFuzzingTest::addsNothing, d.ints(n), d.longs(1)));
    }

    static void failsOnBothSidesOfABranch(KernelContext context, int[] data, int passes) {
        if (context.globalIdx == 3) {
            throw new IllegalStateException("the fourth");
        }
        if (passes > 0) {
            int left = data[context.globalIdx - 1];
            context.localBarrier();
            data[context.globalIdx] = left;
        }
    }

    @Test
    void theFirstWorkItemToFailBeforeABarrierWins() {
        Twin.sameException(ArrayIndexOutOfBoundsException.class,
                d -> call(FoundByFuzzingTest::failsOnBothSidesOfABranch, new KernelContext(), d.ints(32), 1)
                        .on(JvmGrid.grid(2, 16)));
    }

    static void shiftsOneRowAgainAndAgain(int[] a, int times) {
        for (@Parallel int i = 0; i < times; i++) {
            for (@Parallel int j = a.length - 2; j >= 0; j--) {
                a[j] = a[j + 1];
            }
        }
    }

    static void shiftsForwardsAgainAndAgain(int[] a, int times) {
        for (@Parallel int i = 0; i < times; i++) {
            for (int j = 0; j < a.length - 1; j++) {
                a[j] = a[j + 1];
            }
        }
    }

    @Test
    void aStoredValueIsNotOneValueIfTheLoopChangesWhatItFollowsFrom() {
        Twin.same(d -> call(FoundByFuzzingTest::shiftsOneRowAgainAndAgain, d.ints(40), 5));
        Twin.same(d -> call(FoundByFuzzingTest::shiftsForwardsAgainAndAgain, d.ints(40), 5));
    }

    static void countsInOneArm(int[] keys, int[] counts) {
        for (@Parallel int i = 0; i < keys.length; i++) {
            counts[keys[i] & 3] = i % 7 > 0 ? counts[keys[i] & 3] + 1 : counts[keys[i] & 3];
        }
    }

    static void countsInArmsOnTwoLines(int[] keys, int[] counts) {
        for (@Parallel int i = 0; i < keys.length; i++) {
            int next;
            if (i % 7 > 0) {
                next = counts[keys[i] & 3] + i + 1;
            } else {
                next = counts[keys[i] & 3];
            }
            counts[keys[i] & 3] = next;
        }
    }

    @Test
    void anAccumulationWhoseArmsEachLoadTheElement() {
        Warnings.none(() -> Twin.same(d -> call(FoundByFuzzingTest::countsInOneArm, d.ints(100_003), d.ints(4))));
        Warnings.none(() -> Twin.same(
                d -> call(FoundByFuzzingTest::countsInArmsOnTwoLines, d.ints(100_003), d.ints(4))));
        Twin.sameException(ArrayIndexOutOfBoundsException.class,
                d -> call(FoundByFuzzingTest::countsInArmsOnTwoLines, d.ints(100_003), d.ints(3)));
    }

    static final class Start {
        int column;
    }

    static void addsTheRowAbove(Start start, int[] a, int width) {
        for (@Parallel int i = 1; i < a.length / width; i++) {
            for (int j = start.column; j < width; j++) {
                a[i * width + j] += a[(i - 1) * width + j];
            }
        }
        start.column ^= 1;
    }

    @Test
    void anInnerLoopThatStartsAtAFieldThatTheTaskAssigns() {
        Twin.same(d -> call(FoundByFuzzingTest::addsTheRowAbove, new Start(), d.ints(4000), 4));
    }

    static void largestOfThree(int[] a, int[] b, int[] out) {
        for (@Parallel int i = 0; i < a.length; i++) {
            out[i] = Math.max(Math.abs(a[i]), b[i]) + Math.min(Math.min(-a[i], b[i]), i);
        }
    }

    static void sweepsRowsBackwards(float[] a, float[] c, int rows, int n) {
        for (int j = n - 1; j >= 2; j--) {
            for (@Parallel int i = 0; i < rows; i++) {
                c[i * (n + 4) + j] -= c[i * (n + 4) + (n - j)] + c[i * (n + 4) + j];
                c[i * (n + 4) + (j - 2)] += a[i * (n + 4) + j] + c[i * (n + 4) + j];
            }
        }
    }

    @Test
    void negationsThatNvidiasAssemblerWouldLose() {
        Twin.same(d -> call(FoundByFuzzingTest::largestOfThree, d.edgyInts(1031), d.ints(1031), d.ints(1031)));
        Twin.same(d -> call(FoundByFuzzingTest::sweepsRowsBackwards, d.floats(65 * 135), d.floats(65 * 135), 64, 131));
    }

    static void swapsAndPatches(double[] a, double[] b, int m, int n, int steps) {
        for (int t = 1; t < steps; t++) {
            double[] x = t % 2 == 0 ? a : b, y = (t + 1) % 2 == 0 ? a : b;
            for (@Parallel int p = 0; p < n + 2; p++) {
                y[p] = x[p];
            }
            x[m * n / 2] += t + y[0];
            for (@Parallel int i = 1; i < m - 1; i++) {
                for (@Parallel int j = 1; j < n - 1; j++) {
                    x[i * n + j] = y[i * n + j - 1] + y[i * n + j] - y[(i - 1) * n + j - 1] + y[(i - 1) * n + j + 1];
                }
            }
            for (@Parallel int i = 2; i < m - 2; i++) {
                for (int j = 2; j < n - 2; j++) {
                    x[i * n + j] += y[i * n + j - 2] - y[i * n + j];
                }
            }
            for (@Parallel int j = 0; j < n; j++) {
                x[j] = y[2 * n + j];
            }
        }
    }

    @Test
    void aStencilThatIsHardToAnalyse() {
        Twin.same(d -> call(FoundByFuzzingTest::swapsAndPatches, d.doubles(23 * 45), d.doubles(23 * 45), 23, 45, 8));
    }

    static void scalesKeysAndRows(double[] a, int[] keys, double[] in, int n, int m) {
        for (int i = 0; i < m; i++) {
            a[keys[i]] *= 3;
            for (int j = 0; j < n; j++) {
                a[i * n + j & 7] *= in[i * n + j];
            }
        }
        in[n] = 1;
        in[n + 1] = 2;
        in[n + 2] = 3;
        in[n + 3] = 4;
    }

    @Test
    void aLaunchsTestUsesNothingFromTheLookBeforeIt() {
        for (int n : new int[] {5, 40}) {
            Schedules.underEach(() -> Twin.same(d -> call(FoundByFuzzingTest::scalesKeysAndRows, d.doubles(30),
                    d.ints(9, 0, 30), d.doubles(9 * n), n, 9)));
        }
    }

    static void sumsFromTheDiagonal(int[] a, int[] c, int[] r, int[] ends, int m, int n) {
        for (@Parallel int i = 0; i < m; i++) {
            @Reduce int s = a[i];
            int top = 0;
            if (n > 0) {
                c[i * n + n - 1] = s > 0 ? a[i * n + n - 1] : 2;
            }
            for (int k = i; k < n; k++) {
                top = c[i * n + k] > 0 ? top : -top;
                s += a[i * n + k];
            }
            r[i] = s + top;
            ends[i]--;
        }
    }

    @Test
    void aRowsLengthThatNvidiasAssemblerWouldComputeAgainWrongly() {
        Schedules.underEach(() -> Twin.same(d -> call(FoundByFuzzingTest::sumsFromTheDiagonal, d.ints(29 * 52),
                d.ints(29 * 52), d.ints(29), d.ints(29), 29, 52)));
    }

    static void addsTheMiddle(int[] a) {
        for (@Parallel int i = 0; i < a.length; i++) {
            a[i] += a[a.length / 2] & 7;
        }
    }

    @Test
    void laterIterationsSeeTheNewValueOfAPivot() {
        Warnings.one("runs sequentially", () -> Twin.same(d -> call(FoundByFuzzingTest::addsTheMiddle, d.ints(67))));
    }

    static void walksASimplex(Shared h, short[] a, short[] in, int n, int m) {
        for (int q = 0; q < h.fifth; q++) {
            for (int p = q; p < h.fourth; p++) {
                for (int k = p; k < h.third; k++) {
                    for (int i = 1; i < m; i++) {
                        int row = ((q * h.fourth + p) * h.third + k) * m + i;
                        for (int j = h.unit; j < n; j++) {
                            if (row * n + j < h.late) {
                                a[cell(h, q + 1, (p + 1) / 2, k + 1, i + 1, m) * (n + 2) + (j + 1)] = (short) (
                                        a[cell(h, q, (p + 2) / 2, k + 2, i + 1, m) * (n + 2) + (j + 2)] * 3
                                        + a[cell(h, q, (p + 1) / 2, k + 2, i + 2, m) * (n + 2) + (j + 2)]
                                        + in[row * n + j]);
                            }
                        }
                        h.integers[row] += in[row];
                    }
                }
            }
        }
        h.unit ^= 1;
    }

    private static int cell(Shared h, int q, int p, int k, int i, int m) {
        return ((q * (h.fourth + 2) + p) * (h.third + 2) + k) * (m + 2) + i;
    }

    @Test
    void aNestWhoseCountersStartFromEachOtherDoesNotCrashLlvm() {
        Twin.same(d -> {
            Shared h = new Shared(d, 5, 1804);
            return call(FoundByFuzzingTest::walksASimplex, h, d.shorts(h.room), d.shorts(h.volume), h.n, h.m);
        });
    }
}
