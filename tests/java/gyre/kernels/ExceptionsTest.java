package gyre.kernels;

import static gyre.kernels.Call.call;
import static gyre.kernels.Elementwise.smallInts;
import static gyre.kernels.JvmGrid.grid;
import static gyre.kernels.Twin.same;
import static gyre.kernels.Twin.sameException;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.function.IntBinaryOperator;
import java.util.stream.IntStream;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

import gyre.kernels.Things.Box;
import gyre.kernels.Things.Pair;
import gyre.kernels.Things.Shape;
import gyre.kernels.Things.Square;
import uk.ac.manchester.tornado.api.KernelContext;
import uk.ac.manchester.tornado.api.TornadoExecutionPlan;
import uk.ac.manchester.tornado.api.annotations.Parallel;
import uk.ac.manchester.tornado.api.annotations.Reduce;
import uk.ac.manchester.tornado.api.exceptions.TornadoExecutionPlanException;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;

/** A kernel throws what the JVM throws. Many iterations fail in each test, and the first in Java's order must win. */
class ExceptionsTest {
    private static final int N = 1031;
    private static final Class<ArrayIndexOutOfBoundsException> OUT_OF_BOUNDS = ArrayIndexOutOfBoundsException.class;

    static final class Overdrawn extends RuntimeException {
        private static final long serialVersionUID = 1;

        Overdrawn(String message) {
            super(message);
        }
    }

    private static void throwsOnSmallInts(Class<? extends RuntimeException> type, IntBinaryOperator body) {
        sameException(type, d -> smallInts(d, N, body));
    }

    static void gather(int[] indices, int[] table, int[] out) {
        for (@Parallel int i = 0; i < out.length; i++) {
            out[i] = lookUp(table, indices[i]);
        }
    }

    private static int lookUp(int[] table, int index) {
        return table[index];
    }

    static void shifted(IntArray in, IntArray out, int stride, int offset) {
        for (@Parallel int i = 0; i < out.getSize(); i++) {
            out.set(i, in.get(i * stride + offset));
        }
    }

    @Test
    void anIndexFromDataThroughACall() {
        sameException(OUT_OF_BOUNDS, d -> call(ExceptionsTest::gather, d.ints(200_003, -3, 5000), d.ints(4990),
                d.ints(200_003)));
    }

    @Test
    void anEmptyTable() {
        sameException(OUT_OF_BOUNDS, d -> call(ExceptionsTest::gather, d.ints(N), d.ints(0), d.ints(N)));
    }

    @ParameterizedTest
    @CsvSource({"1, 1", "1, -1", "-1, 1029", "2, 0", "1073741824, 0", "1, 2147483647", "-2147483648, 0"})
    void anAffineIndexIntoANativeArray(int stride, int offset) {
        assertTrue(Twin.compare(1, d -> call(ExceptionsTest::shifted, d.intArray(N), d.intArray(N), stride, offset))
                instanceof IndexOutOfBoundsException);
    }

    @Test
    void anIndexThatWrapsBackIntoBoundsDoesNotThrow() {
        same(d -> call((int[] in, int[] out, Integer large) -> {
            for (@Parallel int i = 0; i < out.length; i++) {
                out[i] = in[i + large + large + 2];
            }
        }, d.ints(N), d.ints(N), Integer.MAX_VALUE));
    }

    @Test
    void aPrivateArray() {
        throwsOnSmallInts(OUT_OF_BOUNDS, (x, y) -> {
            int[] counts = new int[38];
            counts[Math.abs(x)]++;
            return counts[y & 7];
        });
    }

    @Test
    void aShortRowDoesNotReachIntoTheNext() {
        sameException(OUT_OF_BOUNDS, d -> call((float[][] rows) -> {
            for (@Parallel int i = 0; i < rows.length; i++) {
                rows[i][2] = i;
            }
        }, d.jaggedRows(N, 30)));
    }

    @Test
    void divisionByZero() {
        throwsOnSmallInts(ArithmeticException.class, (x, y) -> x / y);
        throwsOnSmallInts(ArithmeticException.class, (x, y) -> (int) (x % (long) y));
        throwsOnSmallInts(ArithmeticException.class, Math::floorMod);
    }

    @Test
    void aDivisionWhoseResultIsUnused() {
        throwsOnSmallInts(ArithmeticException.class, (x, y) -> x / y * 0);
    }

    @Test
    void exactArithmetic() {
        throwsOnSmallInts(ArithmeticException.class, (x, y) -> Math.addExact(Integer.MAX_VALUE - 37, x));
    }

    @Test
    void nulls() {
        throwsOnSmallInts(NullPointerException.class, (x, y) -> (x == 9 ? null : new Pair(x, y)).count());
        int[] missing = null;
        throwsOnSmallInts(NullPointerException.class, (x, y) -> x == 9 ? missing[0] : y);
    }

    @Test
    void aNegativeArraySize() {
        int length = "".indexOf('x');
        throwsOnSmallInts(NegativeArraySizeException.class, (x, y) -> new int[length].length);
    }

    @Test
    void aFailedCast() {
        throwsOnSmallInts(ClassCastException.class, (x, y) -> {
            Shape shape = x == 9 ? new Square(y) : new Box(x, y);
            return ((Box) shape).width;
        });
    }

    @Test
    void theKernelsOwnThrow() {
        throwsOnSmallInts(Overdrawn.class, (x, y) -> {
            if (x + y > 70) {
                throw new Overdrawn("100% of {a} \"quoted\" \\ caf\u00e9");
            }
            return x;
        });
        throwsOnSmallInts(IllegalStateException.class, (x, y) -> switch (x) {
            case 7 -> throw new IllegalStateException();
            default -> y;
        });
    }

    @Test
    void aCopyPastTheEnd() {
        int[] table = new int[40];
        assertThrows(OUT_OF_BOUNDS, smallInts(new Data(1), N, (x, y) -> {
            int[] window = new int[4];
            System.arraycopy(table, Math.abs(x), window, 0, 4);
            return window[0];
        })::runOnDevice);
    }

    @Test
    void theFirstFailureWithinAnIteration() {
        int[] table = new int[3];
        throwsOnSmallInts(OUT_OF_BOUNDS, (x, y) -> {
            int sum = 0;
            for (int k = 900; k > 0; k -= 100) {
                sum += table[k + x];
                sum /= table[0];
            }
            return sum;
        });
    }

    @Test
    void aLoopThatOnlyAnExceptionEnds() {
        int[] table = new int[50];
        throwsOnSmallInts(OUT_OF_BOUNDS, (x, y) -> {
            int at = x & 7;
            while (table[at] != 1) {
                at += 3;
            }
            return at;
        });
    }

    @Test
    void orderInANestWhoseOuterIndexHasUnitStride() {
        sameException(OUT_OF_BOUNDS, d -> call((int[] indices, int[] table, int[] out) -> {
            for (@Parallel int i = 0; i < 67; i++) {
                for (@Parallel int j = 0; j < 41; j++) {
                    out[j * 67 + i] = table[indices[j * 67 + i]];
                }
            }
        }, d.ints(67 * 41, 0, 1000), d.ints(990), d.ints(67 * 41)));
    }

    @Test
    void orderInALoopThatCountsDown() {
        sameException(OUT_OF_BOUNDS, d -> call((int[] in, int[] out) -> {
            for (@Parallel int i = out.length - 1; i >= 0; i--) {
                out[i] = in[i - 40];
            }
        }, d.ints(N), d.ints(N)));
    }

    @Test
    void orderBetweenTasks() {
        sameException(OUT_OF_BOUNDS, d -> {
            int[] middle = d.ints(N);
            return call(ExceptionsTest::gather, IntStream.range(0, N).toArray(), d.ints(N - 1), middle)
                    .then(call(ExceptionsTest::gather, middle, d.ints(5), d.ints(N)));
        });
    }

    @Test
    void outsideAnyLoop() {
        sameException(OUT_OF_BOUNDS, d -> call((int[] values) -> values[values.length] = 1, d.ints(3)));
    }

    static void reduceGathered(int[] indices, int[] table, @Reduce int[] sum) {
        for (@Parallel int i = 0; i < indices.length; i++) {
            sum[0] += table[indices[i]];
        }
    }

    @Test
    void inAReduction() {
        sameException(OUT_OF_BOUNDS,
                d -> call(ExceptionsTest::reduceGathered, d.ints(N, 0, 100), d.ints(95), d.ints(1)));
    }

    @Test
    void betweenBarriers() {
        sameException(OUT_OF_BOUNDS, d -> call((KernelContext c, int[] indices) -> {
            int[] tile = c.allocateIntLocalArray(37);
            for (int round = 0; round < 3; round++) {
                tile[c.localIdx] = round;
                c.localBarrier();
                indices[c.globalIdx] += tile[indices[c.globalIdx]];
                c.localBarrier();
            }
        }, new KernelContext(), d.ints(5 * 37, 0, 38)).on(grid(5, 37)));
    }

    @Test
    void thePlanStaysUsable() throws TornadoExecutionPlanException {
        int[] indices = {1, 2, 0};
        int[] out = new int[3];
        try (TornadoExecutionPlan plan = call(ExceptionsTest::gather, indices, new int[] {7, 8}, out).plan()) {
            for (int round = 0; round < 2; round++) {
                indices[1] = 2 + round;
                assertEquals("Index " + indices[1] + " out of bounds for length 2",
                        assertThrows(OUT_OF_BOUNDS, plan::execute).getMessage());
                indices[1] = round;
                plan.execute();
                assertArrayEquals(new int[] {8, 7 + round, 7}, out);
            }
        }
    }

    @Test
    void checksCanBeTurnedOff() {
        int[] out = new int[2];
        Call divide = call(Elementwise::mapInts, (IntBinaryOperator) (x, y) -> x / y, new int[] {6, 6},
                new int[] {0, 3}, out);
        Settings.with("gyre.checks", "false", divide::runOnDevice);
        assertEquals(2, out[1]);
    }
}
