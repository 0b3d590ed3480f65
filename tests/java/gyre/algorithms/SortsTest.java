package gyre.algorithms;

import static gyre.algorithms.Inputs.assertElements;
import static gyre.algorithms.Inputs.byElement;
import static gyre.algorithms.Inputs.first;
import static gyre.algorithms.Inputs.like;
import static gyre.algorithms.Inputs.picked;
import static gyre.algorithms.Inputs.stableOrder;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import gyre.Gyre;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.IntBuffer;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.DisabledIf;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import uk.ac.manchester.tornado.api.TaskGraph;
import uk.ac.manchester.tornado.api.TornadoExecutionPlan;
import uk.ac.manchester.tornado.api.enums.DataTransferMode;
import uk.ac.manchester.tornado.api.exceptions.TornadoExecutionPlanException;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;

/** Sorting, selection and top-k, beside the JDK's sorts. */
class SortsTest {
    private static final List<Class<?>> TYPES =
            List.of(float.class, long.class, short.class, int.class, double.class, byte.class, char.class);

    private static void check(Way way, Class<?> type, Inputs kind, int length) throws ReflectiveOperationException {
        Object actual = kind.of(type, length);
        Object expected = first(actual, length);
        Arrays.class.getMethod("sort", expected.getClass()).invoke(null, expected);
        way.run("sort", actual);
        assertElements(expected, actual, length + " " + kind + " " + type);
    }

    @ParameterizedTest
    @MethodSource("gyre.algorithms.Way#onDevice")
    void sortsAsTheJdkDoes(Way way) throws ReflectiveOperationException {
        for (Class<?> type : way.some(TYPES, 3, 1)) {
            for (int length : new int[] {0, 1, 2, 33, 8192}) {
                check(way, type, Inputs.RANDOM, length);
            }
            for (Inputs kind : Inputs.values()) {
                check(way, type, kind, way == Way.TASK ? 100_003 : 20_011);
            }
        }
    }

    @Test
    void callsSortShortArraysAndLongOnes() throws ReflectiveOperationException {
        for (Class<?> type : TYPES) {
            check(Way.CALL, type, Inputs.EDGES, 500);
        }
        check(Way.CALL, int.class, Inputs.SKEWED, 1 << 20);
        int[] actual = (int[]) Inputs.RANDOM.of(int.class, 700_000);
        int[] expected = actual.clone();
        Gyre.sort(actual, 3, 650_000);
        Arrays.sort(expected, 3, 650_000);
        assertThrows(IllegalArgumentException.class, () -> Gyre.sort(actual, 600_000, 2));
        assertThrows(ArrayIndexOutOfBoundsException.class, () -> Gyre.sort(actual, -1, 600_000));
        assertThrows(ArrayIndexOutOfBoundsException.class, () -> Gyre.sort(actual, 0, 700_001));
        assertArrayEquals(expected, actual);
    }

    @Test
    void theJvmTakesShortCalls() {
        for (Class<?> type : TYPES) {
            for (Inputs kind : Inputs.values()) {
                int[] order = new int[kind == Inputs.RANDOM ? 999 : 99];
                Object keys = kind.of(type, order.length);
                Object third = like(keys, 1);
                Way.CALL.run("sortedOrder", keys, order);
                Way.CALL.run("select", keys, 2, third);
                assertArrayEquals(stableOrder(0, order.length, byElement(keys)), order, kind + " " + type);
                assertElements(picked(keys, new int[] {order[2]}), third, kind + " " + type);
                checkTop(Way.CALL, keys, 9, order.length / 9, 4);
            }
        }
        assertEquals(-0.0, Gyre.select(new double[] {Double.NaN, 0.0, -0.0}, 0));
        IntArray keys = IntArray.fromElements(3, -1, 2);
        Gyre.sort(keys);
        assertArrayEquals(new int[] {-1, 2, 3}, keys.toHeapArray());
    }

    @Test
    @SuppressWarnings("try")
    void aShortResidentArrayIsSortedWhereItLies() {
        int[] keys = new int[5];
        try (Gyre.Resident kept = Gyre.resident(keys)) {
            Gyre.forEach(keys.length, i -> keys[i] = -i);
            Gyre.sort(keys);
            assertEquals(-1, Gyre.select(keys, 3));
        }
        assertArrayEquals(new int[] {-4, -3, -2, -1, 0}, keys);
    }

    @Test
    @DisabledIf("gyre.algorithms.Way#compilesSlowly")
    void isAPartOfOtherCode() {
        int[] actual = (int[]) Inputs.RANDOM.of(int.class, 50 * 40);
        int[] expected = actual.clone();
        IntStream.range(0, 50).forEach(row -> Arrays.sort(expected, 40 * row, 40 * row + 40));
        Gyre.forEach(50, row -> Gyre.sort(actual, 40 * row, 40 * row + 40));
        assertArrayEquals(expected, actual);
        Gyre.run(() -> actual[0] = Gyre.select(expected, 1999));
        assertEquals(Arrays.stream(expected).max().orElseThrow(), actual[0]);
    }

    @Test
    @DisabledIf("gyre.algorithms.Way#compilesSlowly")
    void isATaskAmongOthers() throws TornadoExecutionPlanException {
        IntArray keys = new IntArray(5000);
        TaskGraph graph = new TaskGraph("graph").transferToDevice(DataTransferMode.EVERY_EXECUTION, keys)
                .task("sort", Gyre::sort, keys).task("sum", Gyre::prefixSum, keys, keys)
                .transferToHost(DataTransferMode.EVERY_EXECUTION, keys);
        try (TornadoExecutionPlan plan = new TornadoExecutionPlan(graph.snapshot())) {
            for (Inputs kind : Inputs.values()) {
                int[] expected = (int[]) kind.of(int.class, keys.getSize());
                IntStream.range(0, expected.length).forEach(i -> keys.set(i, expected[i]));
                plan.execute();
                Arrays.sort(expected);
                Arrays.parallelPrefix(expected, Integer::sum);
                assertArrayEquals(expected, keys.toHeapArray());
            }
        }
    }

    @ParameterizedTest
    @MethodSource("gyre.algorithms.Way#onDevice")
    void sortedOrderIsStable(Way way) {
        for (Class<?> type : way.some(TYPES, 1, 0)) {
            for (Inputs kind : Inputs.values()) {
                int[] order = new int[kind == Inputs.RISING ? 1 : 40_009];
                Object keys = kind.of(type, order.length);
                way.run("sortedOrder", keys, order);
                assertArrayEquals(stableOrder(0, order.length, byElement(keys)), order, kind + " " + type);
                assertElements(kind.of(type, order.length), keys, "the keys");
            }
        }
    }

    @Test
    void selectsByRank() {
        for (Class<?> type : Way.TASK.some(TYPES, 1, 0)) {
            for (Inputs kind : Inputs.values()) {
                int length = kind == Inputs.RISING ? 1 : 20_011;
                Object values = kind.of(type, length);
                int[] order = stableOrder(0, length, byElement(values));
                for (int rank : new int[] {0, length / 3, length - 1}) {
                    Object result = like(values, 1);
                    Way.TASK.run("select", values, rank, result);
                    assertElements(picked(values, new int[] {order[rank]}), result, rank + " of " + kind + " " + type);
                }
            }
        }
    }

    @ParameterizedTest
    @MethodSource("gyre.algorithms.Way#onDevice")
    void findsTheTopOfEachRow(Way way) {
        List<int[]> shapes = List.of(new int[] {3, 5003, 40}, new int[] {70, 41, 40}, new int[] {0, 9, 8},
                new int[] {2, 1, 1}, new int[] {2, 300, 0}, new int[] {3, 4000, 1500}, new int[] {1, 70_000, 40});
        for (Class<?> type : way.some(TYPES, 1, 1)) {
            for (int[] shape : type == TYPES.get(0) ? way.some(shapes, 4, 1) : shapes.subList(0, 1)) {
                for (Inputs kind : Inputs.values()) {
                    checkTop(way, kind.of(type, shape[0] * shape[1]), shape[0], shape[1], shape[2]);
                }
            }
        }
    }

    private static void checkTop(Way way, Object values, int rows, int columns, int k) {
        Comparator<Integer> falling = byElement(values).reversed();
        int[] best = IntStream.range(0, rows)
                .flatMap(row -> Arrays.stream(stableOrder(row * columns, (row + 1) * columns, falling), 0, k))
                .toArray();
        Object top = like(values, rows * k);
        int[] indices = new int[rows * k];
        way.run("topK", values, columns, k, top, indices);
        assertArrayEquals(Arrays.stream(best).map(i -> i % columns).toArray(), indices, k + " of " + columns);
        assertElements(picked(values, best), top, k + " of " + columns);
    }

    @Test
    @DisabledIf("gyre.algorithms.Way#compilesSlowly")
    void aBadLengthOrRankChangesNothing() {
        for (int length : new int[] {9, 30_000}) {
            float[] values = (float[]) Inputs.FALLING.of(float.class, length);
            float[] out = {7, 7};
            int[] indices = {7, 7};
            assertEquals("There is no rank " + length + " among " + length + " elements", assertThrows(
                    IllegalArgumentException.class, () -> Way.TASK.run("select", values, length, out)).getMessage());
            assertThrows(IllegalArgumentException.class, () -> Gyre.select(values, -1));
            assertThrows(IllegalArgumentException.class, () -> Gyre.sortedOrder(values, indices));
            assertThrows(IllegalArgumentException.class, () -> Gyre.topK(values, length - 1, 2, out, indices));
            assertThrows(IllegalArgumentException.class, () -> Gyre.topK(values, 0, 2, out, indices));
            assertThrows(IllegalArgumentException.class, () -> Gyre.topK(values, 1, 2, out, indices));
            assertElements(Inputs.FALLING.of(float.class, length), values, "the input");
            assertArrayEquals(new float[] {7, 7}, out);
            assertArrayEquals(new int[] {7, 7}, indices);
        }
    }

    @Test
    void twoWrappersOfOneBufferAreNotApart() {
        IntBuffer both = ByteBuffer.allocateDirect(800_000).order(ByteOrder.nativeOrder()).asIntBuffer();
        IntArray keys = IntArray.wrap(both.slice(0, 100_000));
        for (int start : new int[] {100_000, 99_999, 0, 100_000}) {
            IntArray order = IntArray.wrap(both.slice(start, 100_000));
            if (start < 100_000) {
                assertThrows(IllegalArgumentException.class, () -> Gyre.sortedOrder(keys, order));
            } else {
                order.clear();
                Gyre.sortedOrder(keys, order);
                assertArrayEquals(IntStream.range(0, 100_000).toArray(), order.toHeapArray());
            }
        }
    }
}
