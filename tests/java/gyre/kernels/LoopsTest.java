package gyre.kernels;

import static gyre.kernels.Call.call;
import static gyre.kernels.Twin.same;
import static gyre.kernels.Twin.sameAt;
import static gyre.kernels.Twin.sameAtEachSize;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

import uk.ac.manchester.tornado.api.annotations.Parallel;

/** The forms that a parallel loop may take, and Java's order between loops. */
class LoopsTest {
    static void upwards(int[] out, int start, int below, int step) {
        for (@Parallel int i = start; i < below; i += step) {
            out[i - start] += i;
        }
    }

    static void downwards(int[] out, int start, int last, int step) {
        for (@Parallel int i = start; i >= last; i -= step) {
            out[start - i] += i;
        }
    }

    @ParameterizedTest
    @CsvSource({"0, 0, 1", "5, 3, 1", "3, 100, 7", "-50, 51, 10", "2147483547, 2147483647, 1",
        "-2147483647, -2147483600, 1"})
    void anyStartBoundAndStep(int low, int high, int step) {
        same(d -> call(LoopsTest::upwards, d.ints(102), low, high, step));
        same(d -> call(LoopsTest::downwards, d.ints(102), high, low, step));
    }

    @Test
    void aRangeWiderThanAnInt() {
        same(d -> call((int[] out) -> {
            for (@Parallel int i = -2_000_000_000; i < 2_000_000_000; i += 100_000_000) {
                out[i / 100_000_000 + 20] = i;
            }
        }, d.ints(41)));
    }

    @Test
    void aLongCounter() {
        sameAtEachSize((d, n) -> call((long[] out, Long first) -> {
            for (@Parallel long i = first; i < first + out.length; i++) {
                out[(int) (i - first)] ^= i * i;
            }
        }, d.longs(n), 1L << 40));
    }

    @Test
    void aBoundThatAnEarlierTaskWrote() {
        sameAtEachSize((d, n) -> {
            int[] bound = {n};
            return call((int[] count) -> count[0] /= 2, bound).then(call((int[] count, int[] out) -> {
                for (@Parallel int i = 0; i < count[0]; i++) {
                    out[i] = i;
                }
            }, bound, d.ints(n)));
        });
    }

    @Test
    void continueSkipsOneIteration() {
        sameAtEachSize((d, n) -> call((int[] values) -> {
            for (@Parallel int i = 0; values.length > i; i++) {
                if (values[i] % 3 == 0) {
                    continue;
                }
                values[i] = i;
            }
        }, d.ints(n)));
    }

    static void threeDeep(int[] out, int depth, int height, int width) {
        for (@Parallel int z = 0; z < depth; z++) {
            for (@Parallel int y = 1; y <= height; y++) {
                int row = z * height + y - 1;
                for (@Parallel int x = width - 1; x >= 0; x -= 2) {
                    out[row * width + x] += z * 10_000 + y * 100 + x;
                }
            }
        }
    }

    @ParameterizedTest
    @CsvSource({"1, 1, 1", "3, 0, 5", "5, 7, 37", "70001, 1, 2", "1, 70001, 1"})
    void threeNestedLoops(int depth, int height, int width) {
        same(d -> call(LoopsTest::threeDeep, d.ints(depth * height * width), depth, height, width));
    }

    @Test
    void aTriangularNest() {
        sameAt(new int[] {0, 1, 37}, (d, n) -> call((int[] out, Integer side) -> {
            for (@Parallel int i = 0; i < side; i++) {
                for (@Parallel int j = i; j < side; j++) {
                    out[i * side + j] += i - j;
                }
            }
        }, d.ints(n * n), n));
    }

    @Test
    void effectsBetweenTheLoopsOfANestHappenOnce() {
        sameAt(new int[] {0, 1, 37}, (d, n) -> call((int[] rows, int[] cells, Integer width) -> {
            for (@Parallel int i = 0; i < rows.length; i++) {
                rows[i]++;
                for (@Parallel int j = 0; j < width; j++) {
                    cells[i * width + j] += rows[i];
                }
                rows[i] *= 3;
            }
        }, d.ints(11), d.ints(11 * n), n));
    }

    private static void reverseInto(int[] from, int[] to, int added) {
        for (@Parallel int i = 0; i < to.length; i++) {
            to[i] = from[to.length - 1 - i] * 3 + added;
        }
    }

    @Test
    void loopsInCalleesWithSequentialCodeBetween() {
        sameAtEachSize((d, n) -> call((int[] a, int[] b, int[] state) -> {
            int before = state[0]++;
            reverseInto(a, b, before);
            if (b.length > 0 && b[0] % 2 == 0) {
                state[1] += b[0];
                reverseInto(b, a, state[1]);
            }
            state[0] *= 5;
        }, d.ints(n), d.ints(n), d.ints(2)).times(3));
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1, 6})
    void timeStepsThatSwapTheirBuffers(int steps) {
        sameAtEachSize((d, n) -> call((int[] a, int[] b) -> {
            int[] from = a;
            int[] to = b;
            for (int step = 0; step < steps; step++) {
                reverseInto(from, to, step);
                int[] spare = from;
                from = to;
                to = spare;
            }
        }, d.ints(n), d.ints(n)));
    }

    @Test
    void stepsUntilTheDataSaysStop() {
        same(d -> call((int[] values) -> {
            while (values[0] > 10) {
                for (@Parallel int i = 0; i < values.length; i++) {
                    values[i] /= 2;
                }
            }
        }, d.ints(37, 1000, 9000)));
    }

    @Test
    void aTaskWithNoParallelLoopRunsInOrder() {
        sameAtEachSize((d, n) -> call((int[] values) -> {
            for (int i = 1; i < values.length; i++) {
                values[i] += values[i - 1];
            }
        }, d.ints(n)));
    }

    static void firstMatch(int[] text, int[] pattern, int[] lengths, int n) {
        for (@Parallel int i = 0; i < lengths.length; i++) {
            int j = 0;
            while (j < n && text[i + j] >= pattern[j]) {
                j++;
            }
            lengths[i] = j;
        }
    }

    @Test
    void aLoopThatEndsEarlyNeedsNoChecksAndHasLanes() {
        String text = Schedules.explained(() -> same(
                d -> call(LoopsTest::firstMatch, d.ints(140, 0, 30), d.ints(40, 0, 3), d.ints(101), 40)));
        assertFalse(text.contains("keeps a check") || text.contains("one iteration at a time"), text);
        Twin.sameException(ArrayIndexOutOfBoundsException.class,
                d -> call(LoopsTest::firstMatch, d.ints(130, 1, 30), d.ints(40, 0, 2), d.ints(101), 40));
    }

    static void levels(int[] out, int[] starts, int count) {
        for (int level = 0; level < count; level++) {
            for (@Parallel int i = starts[level]; i < out.length; i++) {
                out[i] = 3 * out[i] + level;
            }
        }
    }

    static void elements(int[] keys, int[] out) {
        for (@Parallel int key : keys) {
            out[key] = 1;
        }
    }

    /** Both outer loops begin by loading an element into the marked variable, but only the second is marked. */
    @Test
    void aLoadedStartIsNoEnhancedFor() {
        Warnings.none(() -> same(d -> call(LoopsTest::levels, d.ints(5000), d.ints(300, 0, 5000), 300)));
        String text = Schedules.explained(() -> same(d -> call(LoopsTest::elements, d.ints(99, 0, 50), new int[50])));
        assertTrue(text.contains("is a parallel loop"), text);
    }

    static void loadedEnds(int[] out, int[] ends, int width) {
        for (@Parallel int i = ends[0]; i < ends[1]; i++) {
            for (@Parallel int j = 0; j < width; j++) {
                out[i * width + j] = i - j;
            }
        }
    }

    /** Rows 2^26 apart would meet if their indices wrapped around. */
    @Test
    void loadedEndsDoNotMakeRowsMeet() {
        Warnings.none(() -> same(d -> call(LoopsTest::loadedEnds, new int[6400], new int[] {3, 100}, 64)));
    }

    static void packedTriangle(int[] out, int n) {
        for (@Parallel int i = 0; i < n; i++) {
            for (int j = i + 1; j < n; j++) {
                out[i * n - i * (i + 1) / 2 + j - i - 1] = i ^ j;
            }
        }
    }

    @Test
    void rowsOfAPackedTriangleDoNotMeet() {
        Warnings.none(() -> same(d -> call(LoopsTest::packedTriangle, new int[1000 * 999 / 2], 1000)));
    }
}
