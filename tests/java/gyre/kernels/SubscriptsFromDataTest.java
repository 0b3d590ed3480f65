package gyre.kernels;

import static gyre.kernels.Call.call;
import static gyre.kernels.Twin.same;
import static gyre.kernels.Twin.sameAt;
import static gyre.kernels.Twin.sameException;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import gyre.Gyre;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Function;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import uk.ac.manchester.tornado.api.annotations.Parallel;

/**
 * Marked loops in which only the data says whether the iterations meet. The tests of which loops are inspected run on
 * the host alone, since that is the same for every device.
 */
class SubscriptsFromDataTest {
    private static final int N = 100_003;
    private static final int SIDE = 300;

    private static int[] table(int length, IntUnaryOperator element) {
        return IntStream.range(0, length).map(element).toArray();
    }

    /** Demands Java's result and no warning. On the CPU, the last launch shows whether the loop ran in order. */
    private static void runs(boolean isInspected, boolean isInOrder, Function<Data, Call> build) {
        String[] told = new String[1];
        Warnings.none(() -> told[0] = Schedules.explained(
                () -> Settings.with("tornado.print.bytecodes", "true", () -> same(build))));
        assertEquals(isInspected, told[0].contains("subscripts that come from data"), told[0]);
        String last = told[0].lines().filter(line -> line.contains("LAUNCH")).reduce((x, y) -> y).orElseThrow();
        if (isInspected && last.contains(" units on ")) {
            assertEquals(isInOrder, last.contains(" 1 units on "), told[0]);
        }
    }

    private static void inOrder(Function<Data, Call> build) {
        Warnings.one("runs sequentially", () -> same(build));
    }

    static void follow(int[] a, int[] from, int first) {
        for (@Parallel int i = first; i < from.length; i++) {
            a[i] = a[from[i]] + 1;
        }
    }

    @Test
    void loadsOutsideTheStoredRangeOrOfTheOwnElementStayParallel() {
        runs(true, false, d -> call(SubscriptsFromDataTest::follow, d.ints(N), d.ints(N, 0, 500), 500));
        runs(true, false, d -> call(SubscriptsFromDataTest::follow, d.ints(N + 9),
                table(N, i -> i % 3 == 0 ? i : N + i % 9), 0));
    }

    @Test
    void loadsOfOtherIterationsElementsRunInOrder() {
        runs(true, true, d -> call(SubscriptsFromDataTest::follow, d.ints(N), table(N, i -> i - 1), 1));
        runs(true, true, d -> call(SubscriptsFromDataTest::follow, d.ints(N + 1), table(N, i -> i + 1), 0));
        runs(true, true, d -> call(SubscriptsFromDataTest::follow, d.ints(N), table(N, i -> i == N - 1 ? i - 1 : i),
                0));
        sameAt(new int[] {0, 1, 7, 1031}, (d, n) -> call(SubscriptsFromDataTest::follow, d.ints(n),
                d.ints(n, 0, Math.max(n, 1)), 0));
    }

    @Test
    @Tag("host")
    void eachCallLooksAtItsOwnData() {
        for (int shift : new int[] {0, 1, 0, -1}) {
            int[] from = table(N, i -> Math.floorMod(i + shift, N));
            int[] a = new Data(1).ints(N);
            int[] expected = a.clone();
            follow(expected, from, 0);
            Gyre.forEach(N, i -> a[i] = a[from[i]] + 1);
            assertArrayEquals(expected, a);
        }
    }

    @Test
    void theLoopItselfThrows() {
        sameException(ArrayIndexOutOfBoundsException.class,
                d -> call(SubscriptsFromDataTest::follow, d.ints(N), table(N, i -> i % 5000 == 4999 ? -i : i), 0));
        sameException(ArrayIndexOutOfBoundsException.class, d -> call(SubscriptsFromDataTest::sweep,
                table(SIDE + 1, i -> 3 * i), d.ints(SIDE, 0, SIDE), d.floats(SIDE), d.floats(SIDE)));
    }

    static void oneLevel(int[] depth, int[] parent, int[] level, int wanted) {
        for (@Parallel int i = 0; i < depth.length; i++) {
            if (level[i] == wanted) {
                depth[i] = depth[parent[i]] + 1;
            }
        }
    }

    @Test
    void elementsThatNoIterationStoresMayBeRead() {
        int[] level = table(N, i -> i % 2);
        runs(true, false, d -> call(SubscriptsFromDataTest::oneLevel, d.ints(N), table(N, i -> i - 1), level, 1));
        runs(true, true, d -> call(SubscriptsFromDataTest::oneLevel, d.ints(N), table(N, i -> Math.max(i - 2, 0)),
                level, 1));
    }

    @Test
    @Tag("host")
    void elementsBetweenTheStoredOnesMayBeRead() {
        for (int distance = 2; distance < 4; distance++) {
            int back = distance;
            runs(true, back == 3, d -> call((int[] a, int[] from) -> {
                for (@Parallel int i = 1; i < from.length; i++) {
                    a[4 * i] = a[from[i]] + 1;
                    a[4 * i + 1] = a[from[i]] - 1;
                }
            }, d.ints(4 * N), table(N, i -> 4 * i - back)));
        }
    }

    @Test
    void aReductionGoesWithEitherVersion() {
        for (int reach : new int[] {500, N}) {
            same(d -> call((int[] a, int[] from, long[] total) -> {
                long sum = 0;
                for (@Parallel int i = 500; i < a.length; i++) {
                    a[i] = a[from[i]] + 1;
                    sum += a[i];
                    total[1 + i % 3] += a[i];
                }
                total[0] = sum;
            }, d.ints(N), d.ints(N, 0, reach), d.longs(4)));
        }
    }

    static void sweep(int[] starts, int[] columns, float[] values, float[] x) {
        for (@Parallel int row = 0; row < starts.length - 1; row++) {
            for (int k = starts[row]; k < starts[row + 1]; k++) {
                x[row] -= values[k] * x[columns[k]];
            }
        }
    }

    static void sweepByColumns(int[] starts, int[] rows, float[] values, float[] x) {
        for (@Parallel int column = 0; column < starts.length - 1; column++) {
            for (int k = starts[column]; k < starts[column + 1]; k++) {
                x[rows[k]] -= values[k] * x[column];
            }
        }
    }

    @Test
    @Tag("host")
    void sparseSolvesOnFloats() {
        int[] starts = table(N + 1, i -> 2 * i);
        float[] ones = new float[2 * N];
        IntStream.range(0, 2 * N).forEach(k -> ones[k] = k % 2);
        runs(true, true, d -> call(SubscriptsFromDataTest::sweep, starts, table(2 * N, k -> k < 2 ? N : k / 2 - 1),
                ones, d.wholeFloats(N + 1)).inDefaultMath());
        runs(true, false, d -> call(SubscriptsFromDataTest::sweep, starts, d.ints(2 * N, N, N + 50), ones,
                d.wholeFloats(N + 50)).inDefaultMath());
        inOrder(d -> call(SubscriptsFromDataTest::sweepByColumns, starts, table(2 * N, k -> k / 2 + 1), ones,
                d.wholeFloats(N + 1)).inDefaultMath());
    }

    @Test
    @Tag("host")
    void otherSpellings() {
        runs(true, true, d -> call((int[] p) -> {
            for (@Parallel int i = 0; i < p.length; i++) {
                p[i] = p[p[i]];
            }
        }, d.ints(N, 0, N)));
        runs(true, true, d -> call((int[] a, int[] to) -> {
            for (@Parallel int i = 0; i < a.length; i++) {
                a[to[i]] = a[i];
            }
        }, d.ints(N), table(N, i -> (i + 1) % N)));
        runs(true, true, d -> call((long[] a, byte[] back) -> {
            for (@Parallel int i = back.length - 1; i >= 128; i--) {
                a[i] = a[i - back[i]] ^ i;
            }
        }, d.longs(N + 128), d.bytes(N)));
        runs(true, true, d -> call((int[] a, int[] from) -> {
            for (@Parallel int y = 0; y < SIDE; y++) {
                for (@Parallel int x = 0; x < SIDE; x++) {
                    a[y * SIDE + x] = a[from[y * SIDE + x]] + 1;
                }
            }
        }, d.ints(SIDE * SIDE), d.ints(SIDE * SIDE, 0, SIDE * SIDE)));
        inOrder(d -> call((int[] p) -> {
            for (@Parallel int i = 0; i < p.length; i++) {
                int root = i;
                while (p[root] != root) {
                    root = p[root];
                }
                p[i] = root + i % 2 * (i - root);
            }
        }, table(N, i -> i / 2)));
    }

    static void backAndForth(int[] a, int[] b, int[] from, int steps) {
        for (int step = 0; step < steps; step++) {
            for (@Parallel int i = 0; i < from.length; i++) {
                b[i] = a[from[i]] + 1;
            }
            int[] held = a;
            a = b;
            b = held;
        }
    }

    @Test
    @Tag("host")
    void twoArraysInTurnAndRowsNeedNoInspection() {
        runs(false, false, d -> call(SubscriptsFromDataTest::backAndForth, d.ints(N), d.ints(N), d.ints(N, 0, N), 5));
        runs(false, false, d -> call((int[] best, int[] weights) -> {
            for (int item = 1; item < weights.length; item++) {
                for (@Parallel int room = 0; room < SIDE; room++) {
                    int without = best[(item - 1) * SIDE + room];
                    best[item * SIDE + room] = weights[item] > room ? without
                            : Math.max(without, best[(item - 1) * SIDE + room - weights[item]] + item);
                }
            }
        }, d.ints(20 * SIDE, 0, 9), d.ints(20, 1, 99)));
        runs(false, false, d -> call((int[] a, int[] places) -> {
            for (@Parallel int row = 0; row < SIDE; row++) {
                for (int k = 0; k < SIDE; k++) {
                    a[row * SIDE + k] = a[row * SIDE + places[k]] + 1;
                }
            }
        }, d.ints(SIDE * SIDE), d.ints(SIDE, 0, SIDE)));
    }

    @Test
    void anArrayThatIsChosenMayBeTheSameOne() {
        for (int choice = 0; choice < 2; choice++) {
            int[] choices = {choice};
            runs(true, choice == 0, d -> call((int[] a, int[] b, int[] from, int[] which) -> {
                int[] source = which[0] == 0 ? a : b;
                for (@Parallel int i = 0; i < from.length; i++) {
                    a[i] = source[from[i]] + 1;
                }
            }, d.ints(N), d.ints(N), d.ints(N, 0, N), choices));
        }
    }

    static void scatter(int[] keys, int[] last) {
        for (@Parallel int i = 0; i < keys.length; i++) {
            last[keys[i]] = i;
        }
    }

    static void saturate(int[] keys, int[] bins) {
        for (@Parallel int i = 0; i < keys.length; i++) {
            if (keys[i] >= 0) {
                bins[keys[i]] = Math.min(bins[keys[i]] + 1, 1 << 30);
            }
        }
    }

    @Test
    @Tag("host")
    void storesAreInspectedWhereTheyOutnumberTheElements() {
        runs(false, false, d -> call(SubscriptsFromDataTest::scatter, table(N, i -> N - 1 - i), d.ints(N)));
        runs(true, true, d -> call(SubscriptsFromDataTest::scatter, d.ints(N, 0, N - 1), d.ints(N - 1)));
        runs(true, true, d -> call(SubscriptsFromDataTest::saturate, d.ints(N, -1, 50), new int[50]));
        runs(true, false, d -> call(SubscriptsFromDataTest::saturate, table(N, i -> i % 2 == 0 ? i / 2 : -1),
                new int[N / 2 + 1]));
    }

    @Test
    @Tag("host")
    void aMapsValuesAreUpdatedInOrder() {
        inOrder(d -> {
            Map<Integer, int[]> hashes = new HashMap<>();
            IntStream.range(0, 9).forEach(key -> hashes.put(key, new int[1]));
            return call((int[] keys, int[] out) -> {
                for (@Parallel int i = 0; i < keys.length; i++) {
                    out[i] = hashes.get(keys[i])[0] = hashes.get(keys[i])[0] * 31 + i;
                }
            }, d.ints(N, 0, 9), d.ints(N));
        });
    }

    @Test
    @Tag("host")
    void allTheMarkedLoopsAroundAStoreCount() {
        runs(true, true, d -> call((int[] keys, int[][] bins) -> {
            for (@Parallel int y = 0; y < SIDE; y++) {
                for (@Parallel int x = 0; x < SIDE; x++) {
                    bins[keys[x]][keys[y]] = y * SIDE + x;
                }
            }
        }, d.ints(SIDE, 0, 20), new int[20][20]));
    }

    static void fillRuns(int[] lengths, int[] out) {
        for (@Parallel int i = 0; i < lengths.length; i++) {
            Arrays.fill(out, i, i + lengths[i], i);
        }
    }

    @Test
    @Tag("host")
    void anInnerLoopMayReachTheNextIterationsElements() {
        runs(true, true, d -> call(SubscriptsFromDataTest::fillRuns, d.ints(N, 0, 5), d.ints(N + 5)));
        runs(true, false, d -> call(SubscriptsFromDataTest::fillRuns, table(N, i -> i % 4 == 0 ? 4 : 0),
                d.ints(N + 5)));
        runs(true, true, d -> call((int[] lengths, int[] a) -> {
            for (@Parallel int i = 0; i < lengths.length; i++) {
                int sum = 0;
                for (int k = 0; k < lengths[i]; k++) {
                    sum += a[i + 5 - k];
                }
                a[i + 5] = sum;
            }
        }, d.ints(N, 0, 5), d.ints(N + 5)));
    }

    @Test
    @Tag("host")
    void updatesThroughAListAndInShortRowsNeedNoInspection() {
        runs(false, false, d -> call((int[] active, int[] states, int[] table) -> {
            for (@Parallel int i = 0; i < active.length; i++) {
                states[active[i]] = table[states[active[i]] & 7];
            }
        }, table(N, i -> 2 * i), d.ints(2 * N), d.ints(8)));
        runs(false, false, d -> call((int[] terms, int[] best) -> {
            for (@Parallel int i = 0; i < terms.length; i++) {
                int worst = 0;
                for (int k = 1; k < 5; k++) {
                    worst = best[5 * i + k] < best[5 * i + worst] ? k : worst;
                }
                best[5 * i + worst] = terms[i];
            }
        }, d.ints(N), d.ints(5 * N)));
    }

    @Test
    @Tag("host")
    void aStepMakesNoRows() {
        runs(true, true, d -> call((int[] a, int[] back, Integer step) -> {
            for (@Parallel int i = 40; i < a.length; i += step) {
                a[i] = a[i - back[i]] + 1;
            }
        }, d.ints(N), d.ints(N, 0, 40), 20));
    }

    private static int[] lastOf(int[] keys, int length) {
        int[] last = new int[length];
        Gyre.forEach(keys.length, i -> last[keys[i]] = i);
        return last;
    }

    @Test
    @Tag("host")
    void aCallIsCompiledAgainOnlyOnceItsStoresOutnumberTheElements() {
        String told = Schedules.explained(() -> {
            for (int length = N; length < 3 * N; length += N / 3) {
                assertArrayEquals(table(length, i -> i), lastOf(table(length, i -> i), length));
            }
            assertArrayEquals(new int[] {N - 1, N - 2}, lastOf(table(N, i -> i % 2), 2));
        });
        assertEquals(2, told.lines().filter(line -> line.startsWith("Task")).count(), told);
    }

    @Test
    @Tag("host")
    void replacingAnElementAtAKeyRunsInOrder() {
        runs(true, true, d -> call((int[] keys, int[] head, int[] next) -> {
            for (@Parallel int i = 0; i < keys.length; i++) {
                next[i] = head[keys[i]];
                head[keys[i]] = i;
            }
        }, d.ints(N, 0, 99), d.ints(N), d.ints(N)));
        runs(true, true, d -> call((int[] keys, boolean[] isSeen, int[] count) -> {
            for (@Parallel int i = 0; i < keys.length; i++) {
                if (!isSeen[keys[i]]) {
                    isSeen[keys[i]] = true;
                    count[0]++;
                }
            }
        }, d.ints(N, 0, 9999), new boolean[N], d.ints(1)));
        inOrder(d -> call((int[] keys, int[] slots) -> {
            for (@Parallel int i = 0; i < keys.length; i++) {
                int slot = keys[i] * 31 & slots.length - 1;
                while (slots[slot] != 0) {
                    slot = slot + 1 & slots.length - 1;
                }
                slots[slot] = keys[i];
            }
        }, d.ints(9999, 1, 50_000), new int[1 << 15]));
    }

    static void searchMatrix(int[] levels, int[] edges, int[] depth, int[] isDone) {
        for (@Parallel int from = 0; from < levels.length; from++) {
            for (@Parallel int to = 0; to < levels.length; to++) {
                if (edges[from * levels.length + to] == 1) {
                    int here = levels[from];
                    int there = levels[to];
                    if (depth[0] == here && there == -1) {
                        levels[to] = here + 1;
                        isDone[0] = 0;
                    }
                    if (depth[0] == there && here == -1) {
                        levels[from] = there + 1;
                        isDone[0] = 0;
                    }
                }
            }
        }
    }

    static void searchLists(int[] levels, int[] neighbours, int[] out) {
        for (int depth = 0; depth < 4; depth++) {
            boolean hasGrown = false;
            for (@Parallel int v = 0; v < levels.length; v++) {
                if (levels[v] != depth) {
                    continue;
                }
                for (int k = 3 * v; k < 3 * v + 3; k++) {
                    if (levels[neighbours[k]] < 0) {
                        levels[neighbours[k]] = depth + 1;
                        hasGrown = true;
                    }
                }
            }
            out[depth] = hasGrown ? 1 : 0;
        }
    }

    static void searchBackwards(int[] levels, int[] neighbours, int[] parents, int depth) {
        for (@Parallel int v = 0; v < levels.length; v++) {
            if (levels[v] == -1) {
                for (int k = 3 * v; k < 3 * v + 3; k++) {
                    if (levels[neighbours[k]] == depth) {
                        levels[v] = depth + 1;
                        parents[v] = neighbours[k];
                        break;
                    }
                }
            }
        }
    }

    @Test
    void aBreadthFirstSearchStaysParallel() {
        runs(false, false, d -> call(SubscriptsFromDataTest::searchMatrix, table(SIDE, i -> i < 3 ? 0 : -1),
                d.ints(SIDE * SIDE, 0, 30), new int[1], d.ints(1)));
        runs(false, false, d -> call(SubscriptsFromDataTest::searchLists, table(N, i -> i % 99 == 0 ? 0 : -1),
                d.ints(3 * N, 0, N), d.ints(4)));
        runs(false, false, d -> call(SubscriptsFromDataTest::searchBackwards, table(N, i -> i % 9 == 0 ? 0 : -1),
                d.ints(3 * N, 0, N), d.ints(N), 0));
    }

    @Test
    @Tag("host")
    void aFloodAndAllOfBellmanFordsRelaxationsDoNot() {
        inOrder(d -> call((int[] isReached, int[] edges) -> {
            for (@Parallel int from = 0; from < SIDE; from++) {
                for (int to = 0; to < SIDE; to++) {
                    if (edges[from * SIDE + to] == 1 && isReached[from] != 0 && isReached[to] == 0) {
                        isReached[to] = 1;
                    }
                }
            }
        }, table(SIDE, i -> i == 0 ? 1 : 0), table(SIDE * SIDE, k -> k % SIDE == k / SIDE + 1 ? 1 : 0)));
        inOrder(d -> call((int[] distances, int[] edges) -> {
            for (@Parallel int from = 0; from < SIDE; from++) {
                for (@Parallel int to = 0; to < SIDE; to++) {
                    if (edges[from * SIDE + to] == 1 && distances[from] + 1 < distances[to]) {
                        distances[to] = distances[from] + 1;
                    }
                }
            }
        }, table(SIDE, i -> i == 0 ? 0 : 99_999), d.ints(SIDE * SIDE, 0, 50)));
    }
}
