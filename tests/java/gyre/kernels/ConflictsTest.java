package gyre.kernels;

import static gyre.kernels.Call.call;
import static gyre.kernels.Twin.same;
import static gyre.kernels.Twin.sameAt;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.function.BiFunction;

import org.junit.jupiter.api.Test;

import uk.ac.manchester.tornado.api.TornadoExecutionPlan;
import uk.ac.manchester.tornado.api.annotations.Parallel;
import uk.ac.manchester.tornado.api.exceptions.TornadoExecutionPlanException;

/** Marked loops whose iterations meet in other ways than by accumulating, and near misses that must stay parallel. */
class ConflictsTest {
    private static final int[] SIZES = {0, 1, 7, 1031, 100_003};
    private static final int[] SIDES = {1, 2, 7, 130};

    private static void inParallel(int[] sizes, BiFunction<Data, Integer, Call> build) {
        Warnings.none(() -> sameAt(sizes, build));
    }

    private static void inOrder(int[] sizes, BiFunction<Data, Integer, Call> build) {
        Warnings.one("runs sequentially", () -> sameAt(sizes, build));
    }

    static void guardedPrefixSum(int[] in, int[] out) {
        for (@Parallel int i = 0; i < in.length; i++) {
            out[i] = (i == 0 ? 0 : out[i - 1]) + in[i];
        }
    }

    static void runLengths(int[] in, int[] out) {
        for (@Parallel int i = 1; i < in.length; i++) {
            if (in[i] > 0) {
                out[i] = out[i - 1] + 1;
            }
        }
    }

    static void downwards(int[] a, int width) {
        for (@Parallel int i = 1; i < width; i++) {
            for (@Parallel int j = 0; j < width; j++) {
                int[] own = new int[20];
                own[j % 20] = a[(i - 1) * width + j];
                a[i * width + j] += own[3] + own[j % 20];
            }
        }
    }

    static void wavefront(int[] a, int width) {
        for (@Parallel int i = 1; i < width; i++) {
            for (@Parallel int j = 1; j < width; j++) {
                a[i * width + j] += a[(i - 1) * width + j] ^ a[i * width + j - 1];
            }
        }
    }

    @Test
    void aScanNeedsNoWarning() {
        inParallel(SIZES, (d, n) -> call(ConflictsTest::guardedPrefixSum, d.ints(n), d.ints(n)));
    }

    @Test
    void readingEarlierElementsRunsInOrder() {
        inOrder(SIZES, (d, n) -> call(ConflictsTest::runLengths, d.ints(n), d.ints(n)));
        inOrder(SIDES, (d, n) -> call(ConflictsTest::downwards, d.ints(n * n), n));
        Warnings.one("runs sequentially", () -> same(d -> call(ConflictsTest::wavefront, d.ints(130 * 130), 130)));
    }

    static void stampsRows(int[] pattern, int[] out, int count) {
        for (@Parallel int i = 0; i < count; i++) {
            for (int k = 0; k < pattern.length; k++) {
                out[i + k] = pattern[k];
            }
        }
    }

    static void lastTripOfWhile(int[] lengths, int[] out) {
        for (@Parallel int i = 0; i < lengths.length; i++) {
            for (int k = 0; k * k < lengths[i]; k++) {
                out[0] = k;
            }
        }
    }

    static void lastTrip(int[] lengths, int[] out) {
        for (@Parallel int i = 0; i < lengths.length; i++) {
            for (int k = 0; k < lengths[i]; k++) {
                out[0] = k;
            }
        }
    }

    static void fillsOneTable(int[] lengths, int[] out) {
        for (@Parallel int i = 0; i < lengths.length; i++) {
            for (int k = 0; k < out.length; k++) {
                if (k < lengths[i]) {
                    out[k] = k * k;
                }
            }
        }
    }

    @Test
    void aValueFromAnInnerLoopIsOneValueOnlyIfTheElementDecidesIt() {
        int[] sizes = {1031};
        inOrder(sizes, (d, n) -> call(ConflictsTest::stampsRows, d.ints(3), d.ints(n + 3), n));
        sameAt(sizes, (d, n) -> call(ConflictsTest::lastTripOfWhile, d.ints(n, 0, 900), d.ints(1)));
        sameAt(sizes, (d, n) -> call(ConflictsTest::lastTrip, d.ints(n, 0, 40), d.ints(1)));
        inParallel(sizes, (d, n) -> call(ConflictsTest::fillsOneTable, d.ints(n, 0, 40), d.ints(50)));
    }

    static void exchangeSort(int[] a) {
        for (@Parallel int i = 0; i < a.length; i++) {
            for (int j = 0; j < a.length; j++) {
                if (a[j] > a[i]) {
                    int old = a[i];
                    a[i] = a[j];
                    a[j] = old;
                }
            }
        }
    }

    static void subtractsFirst(int[] a) {
        for (@Parallel int i = 0; i < a.length; i++) {
            if (a[i] > 0) {
                a[i] -= a[0];
            }
        }
    }

    @Test
    void aTestedSwapOrUpdateIsNoRelaxation() {
        int[] sizes = {130};
        inOrder(sizes, (d, n) -> call(ConflictsTest::exchangeSort, d.ints(n)));
        inOrder(sizes, (d, n) -> call(ConflictsTest::subtractsFirst, d.ints(n, 1, 99)));
    }

    static void halves(int[] in, int[] out) {
        for (@Parallel int i = 0; i < in.length; i++) {
            out[i / 2] = in[i];
        }
    }

    static void squares(int[] in, int[] out) {
        for (@Parallel int i = 0; i < in.length; i++) {
            out[(i * i) & 1023] = in[i];
        }
    }

    static void compacted(int[] in, int[] out) {
        int count = 0;
        for (@Parallel int i = 0; i < in.length; i++) {
            if (in[i] > 0) {
                out[count++] = in[i];
            }
        }
    }

    static void ranks(int[] keys, int[] counts, int[] out) {
        for (@Parallel int i = 0; i < keys.length; i++) {
            out[i] = counts[keys[i]]++;
        }
    }

    @Test
    void overlappingWritesAndCountersRunInOrder() {
        inOrder(SIZES, (d, n) -> call(ConflictsTest::halves, d.ints(n), d.ints(n)));
        inOrder(SIZES, (d, n) -> call(ConflictsTest::squares, d.ints(n), d.ints(1024)));
        inOrder(SIZES, (d, n) -> {
            int[] both = d.ints(n);
            return call(ConflictsTest::compacted, both, both);
        });
        inOrder(SIZES, (d, n) -> call(ConflictsTest::ranks, d.ints(n, 0, 9), d.ints(9), d.ints(n)));
    }

    static void leastFactors(int[] factors) {
        for (@Parallel int i = 2; i < factors.length; i++) {
            for (int k = i; k < factors.length; k += i) {
                if (factors[k] == 0) {
                    factors[k] = i;
                }
            }
        }
    }

    @Test
    void oneIterationsLongLoopDoesNotHideTheOthers() {
        inOrder(new int[] {300_000}, (d, n) -> call(ConflictsTest::leastFactors, new int[n]));
    }

    static void differences(int[] a) {
        for (@Parallel int i = 0; i < a.length - 2; i++) {
            a[i] = a[i + 2] - a[i + 1] + a[i];
        }
    }

    static void shiftRows(int[] a, int width) {
        for (@Parallel int i = 0; i < width; i++) {
            for (@Parallel int j = 0; j < width - 1; j++) {
                a[i * width + j] = a[i * width + j + 1];
            }
        }
    }

    @Test
    void readingLaterElementsReadsACopy() {
        inParallel(SIZES, (d, n) -> call(ConflictsTest::differences, d.ints(n)));
        inParallel(SIDES, (d, n) -> call(ConflictsTest::shiftRows, d.ints(n * n), n));
    }

    static void withScratch(int[] t, int[] one, int[] out) {
        for (@Parallel int i = 0; i < out.length; i++) {
            t[0] = i;
            for (int k = 1; k < 8; k++) {
                t[k] = t[k - 1] * 3 + k;
            }
            one[0] = t[out[i] & 7]++;
            out[i] = t[i & 7] + one[0];
        }
    }

    static void withOwnScratch(int[] out) {
        int[] t = new int[40];
        for (@Parallel int i = 0; i < out.length; i++) {
            for (int k = 0; k < t.length; k++) {
                t[k] = i + k;
            }
            out[i] = t[i % 40];
        }
    }

    static void withStaleScratch(int[] t, int[] out) {
        for (@Parallel int i = 0; i < out.length; i++) {
            t[i & 3] = i;
            out[i] = t[out[i] & 3];
        }
    }

    @Test
    void scratchIsPrivateIfItIsWrittenFirst() {
        inParallel(SIZES, (d, n) -> call(ConflictsTest::withScratch, d.ints(50), d.ints(1), d.ints(n)));
        inParallel(SIZES, (d, n) -> call(ConflictsTest::withOwnScratch, d.ints(n)));
        inOrder(SIZES, (d, n) -> call(ConflictsTest::withStaleScratch, d.ints(4), d.ints(n)));
    }

    static void smooth(int[] a) {
        for (@Parallel int i = 1; i < a.length - 1; i++) {
            a[i] = a[i - 1] + a[i + 1];
        }
    }

    @Test
    void readingBothWaysGivesTheValuesFromBeforeTheLoop() {
        int[] a = new Data(1).ints(100_003);
        int[] expected = a.clone();
        for (int i = 1; i < a.length - 1; i++) {
            expected[i] = a[i - 1] + a[i + 1];
        }
        Warnings.one("from before the loop", call(ConflictsTest::smooth, a)::runOnDevice);
        assertArrayEquals(expected, a);
    }

    static void redSquares(int[] a, int n, int[] changed) {
        for (@Parallel int i = 1; i < n - 1; i++) {
            for (@Parallel int j = 1; j < n - 1; j++) {
                if ((i + j) % 2 == 0) {
                    a[i * n + j] = a[i * n + j - 1] + a[i * n + j + 1] + a[(i - 1) * n + j] + a[(i + 1) * n + j];
                    changed[0] = 1;
                }
            }
        }
    }

    static void eliminate(int[] a, int n) {
        for (int k = 0; k < n; k++) {
            for (@Parallel int i = k + 1; i < n; i++) {
                for (@Parallel int j = k + 1; j < n; j++) {
                    a[i * n + j] -= a[i * n + k] * a[k * n + j];
                }
            }
        }
    }

    static void transposeInPlace(int[] a, int n) {
        for (@Parallel int i = 0; i < n; i++) {
            for (@Parallel int j = 0; j < i; j++) {
                int held = a[i * n + j];
                a[i * n + j] = a[j * n + i];
                a[j * n + i] = held;
            }
        }
    }

    static void shortestPaths(int[] d, int n) {
        for (int k = 0; k < n; k++) {
            for (@Parallel int i = 0; i < n; i++) {
                for (@Parallel int j = 0; j < n; j++) {
                    if (d[i * n + k] + d[k * n + j] < d[i * n + j]) {
                        d[i * n + j] = d[i * n + k] + d[k * n + j];
                    }
                }
            }
        }
    }

    static void butterflies(int[] a) {
        for (int bit = 1; bit < a.length; bit *= 2) {
            for (@Parallel int i = 0; i < a.length; i++) {
                if ((i ^ bit) > i) {
                    int sum = a[i] + a[i ^ bit];
                    a[i ^ bit] = a[i] - a[i ^ bit];
                    a[i] = sum;
                }
            }
        }
    }

    static void backAndForth(int[] a, int[] b) {
        for (int step = 0; step < 3; step++) {
            int[] from = step % 2 == 0 ? a : b;
            int[] to = step % 2 == 0 ? b : a;
            for (@Parallel int i = 1; i < a.length; i++) {
                to[i] += from[i - 1];
            }
        }
    }

    static void jagged(float[][] rows) {
        for (@Parallel int i = 0; i < rows.length; i++) {
            for (int j = 0; j < rows[i].length; j++) {
                rows[i][j] += j;
            }
        }
    }

    static void twoCounters(int[] out) {
        int place = 1;
        for (@Parallel int i = 0; i < out.length / 2; i++, place += 2) {
            out[place] = i;
        }
    }

    @Test
    void nearMissesStayParallel() {
        inParallel(SIDES, (d, n) -> call(ConflictsTest::redSquares, d.ints(n * n), n, d.ints(1)));
        inParallel(SIDES, (d, n) -> call(ConflictsTest::eliminate, d.ints(n * n), n));
        inParallel(SIDES, (d, n) -> call(ConflictsTest::transposeInPlace, d.ints(n * n), n));
        inParallel(SIDES, (d, n) -> call(ConflictsTest::shortestPaths, d.ints(n * n, 0, 999), n));
        inParallel(new int[] {64, 1 << 16}, (d, n) -> call(ConflictsTest::butterflies, d.ints(n)));
        inParallel(SIZES, (d, n) -> call(ConflictsTest::backAndForth, d.ints(n), d.ints(n)));
        inParallel(SIDES, (d, n) -> call(ConflictsTest::jagged, d.jaggedRows(n, 50)));
        inParallel(SIZES, (d, n) -> call(ConflictsTest::twoCounters, d.ints(n)));
    }

    static void moved(int[] from, int[] to, int distance, int count) {
        for (@Parallel int i = 0; i < count; i++) {
            to[i + distance] = from[i] + 1;
        }
    }

    private static Call movedWithin(int[] a, int distance) {
        return call(ConflictsTest::moved, a, a, distance, 5000);
    }

    @Test
    void theLaunchsValuesDecide() {
        Warnings.none(() -> same(d -> movedWithin(d.ints(10_000), 5000)));
        Warnings.one("runs sequentially", () -> same(d -> movedWithin(d.ints(10_000), 3)));
    }

    static final class Mover {
        int distance;

        void move(int[] a) {
            for (@Parallel int i = 0; i < 5000; i++) {
                a[i + distance] = a[i] + 1;
            }
        }

        void moveAndWiden(int[] a) {
            move(a);
            distance++;
        }

        void append(int[] a) {
            for (@Parallel int i = 0; i < 5000; i++) {
                a[i + distance] += i;
            }
            distance += 5000;
        }
    }

    @Test
    void aFieldThatTheTaskAssignsIsNoPromise() {
        Warnings.one("a field that the task assigns",
                () -> same(d -> call(Mover::moveAndWiden, new Mover(), d.ints(6000)).times(3)));
        Warnings.none(() -> same(d -> call(Mover::append, new Mover(), d.ints(15_000)).times(3)));
    }

    @Test
    void aFieldThatChangesIsLookedAtAgain() throws TornadoExecutionPlanException {
        Mover mover = new Mover();
        int[] a = new Data(1).ints(20_000);
        int[] expected = a.clone();
        try (TornadoExecutionPlan plan = call(values -> mover.move(values), a).plan()) {
            for (int distance : new int[] {9000, 12_000, 5000, 3, 0, 1}) {
                mover.distance = distance;
                plan.execute();
                mover.move(expected);
                assertArrayEquals(expected, a);
            }
        }
    }

    static void haar(int[] a, int[] t, int width, int side) {
        for (int m = side; m > 1; m /= 2) {
            int half = m / 2;
            for (@Parallel int y = 0; y < m; y++) {
                for (@Parallel int x = 0; x < half; x++) {
                    t[y * width + x] = a[y * width + 2 * x] + a[y * width + 2 * x + 1];
                    t[y * width + half + x] = a[y * width + 2 * x] - a[y * width + 2 * x + 1];
                }
            }
            for (@Parallel int y = 0; y < m; y++) {
                for (@Parallel int x = 0; x < m; x++) {
                    a[y * width + x] = t[y * width + x];
                }
            }
        }
    }

    static void shiftedLevels(int[] a, int width, int side) {
        for (int level = 0; level < 4; level++) {
            for (@Parallel int y = 0; y < side >> level; y++) {
                for (@Parallel int x = 0; x < side >> level; x++) {
                    a[y * width + x] = 3 * a[y * width + x] + y;
                }
            }
        }
    }

    static void roundedUpLevels(int[] a, int width, int side) {
        for (int m = side; m > 1; m = (m + 1) / 2) {
            for (@Parallel int y = 0; y < m; y++) {
                for (@Parallel int x = 0; x < m; x++) {
                    a[y * width + x] = 3 * a[y * width + x] + y;
                }
            }
        }
    }

    static void rangeMinima(int[] table, int n, int levels) {
        for (int k = 1; k < levels; k++) {
            for (@Parallel int i = 0; i < n - (1 << k) + 1; i++) {
                table[k * n + i] = Math.min(table[(k - 1) * n + i], table[(k - 1) * n + i + (1 << k - 1)]);
            }
        }
    }

    @Test
    void levelsThatShrinkStayWithinTheirRows() {
        int[] sides = {1, 7, 512};
        inParallel(sides, (d, n) -> call(ConflictsTest::haar, d.ints(n * n), d.ints(n * n), n, n));
        inParallel(sides, (d, n) -> call(ConflictsTest::shiftedLevels, d.ints(n * n), n, n));
        inParallel(new int[] {513}, (d, n) -> call(ConflictsTest::roundedUpLevels, d.ints(n * n), n, n));
        inParallel(new int[] {100_003}, (d, n) -> call(ConflictsTest::rangeMinima, d.ints(9 * n), n, 9));
    }

    @Test
    void aFirstLevelWiderThanItsRowsRunsInOrder() {
        inOrder(new int[] {512}, (d, n) -> call(ConflictsTest::shiftedLevels, d.ints(2 * n * n), n, n + 1));
        String warnings = Warnings.of(() -> same(d -> call(ConflictsTest::haar, d.ints(1 << 19), d.ints(1 << 19), 512,
                514))).toString();
        assertTrue(warnings.contains("runs sequentially"), warnings);
    }
}
