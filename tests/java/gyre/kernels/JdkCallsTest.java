package gyre.kernels;

import static gyre.kernels.Call.call;
import static gyre.kernels.Elementwise.onSmallInts;
import static gyre.kernels.Elementwise.smallInts;
import static gyre.kernels.Twin.same;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import gyre.Gyre;
import java.io.File;
import java.math.BigInteger;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Random;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.IntBinaryOperator;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;
import uk.ac.manchester.tornado.api.annotations.Parallel;
import uk.ac.manchester.tornado.api.exceptions.TornadoBailoutRuntimeException;

/** Everyday calls into the JDK either compile, or are refused for their true cause at the caller's line. */
class JdkCallsTest {
    static void sortWindows(float[] in, float[] out, int width) {
        for (@Parallel int i = 0; i < in.length / width; i++) {
            float[] window = new float[width];
            System.arraycopy(in, i * width, window, 0, width);
            Arrays.sort(window);
            System.arraycopy(window, 0, out, i * width, width);
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 2, 9, 25, 33})
    void sortingAPrivateArray(int width) {
        same(d -> call(JdkCallsTest::sortWindows, d.edgyFloats(99 * width), d.floats(99 * width), width));
    }

    @Test
    void sortingRangesAndRows() {
        same(d -> call((float[][] rows) -> {
            for (@Parallel int i = 0; i < rows.length; i++) {
                Arrays.sort(rows[i]);
            }
        }, d.jaggedRows(40, 50)));
        onSmallInts((x, y) -> {
            char[] letters = {(char) x, (char) y, 'a', (char) (x * y)};
            long[] numbers = {x, y, 7, -x, x * y};
            Arrays.sort(letters);
            Arrays.sort(numbers, 1, 2 + (y & 3));
            return Arrays.hashCode(letters) + Arrays.hashCode(numbers);
        });
        Twin.sameException(ArrayIndexOutOfBoundsException.class, d -> smallInts(d, 99, (x, y) -> {
            Arrays.sort(new int[8], 0, x & 15);
            return y;
        }));
    }

    @Test
    void comparingArrays() {
        onSmallInts((x, y) -> (Arrays.equals(new int[] {x & 1, 2}, new int[] {1, y & 3}) ? 100 : 0)
                + Arrays.compare(new double[] {0.0 * x, y}, new double[] {0.0, 5}) * 10
                + Arrays.mismatch(new byte[] {1, (byte) (x & 1)}, new byte[] {1, 0, 3}));
        same(d -> call((int[][] rows, int[] out) -> {
            for (@Parallel int i = 0; i < out.length; i++) {
                out[i] = Arrays.equals(rows[i], rows[0]) ? 1 : 0;
            }
        }, new int[][] {{1, 2}, {1, 3}, {1, 2}, {1}}, new int[4]));
    }

    @Test
    void streamsInAnIteration() {
        double[] table = new Data(1).doubles(40, -1e9, 1e9);
        onSmallInts((x, y) -> IntStream.range(0, x).filter(k -> k % 3 > 0)
                .map(k -> Gyre.range(k, y).map(j -> j * k).sum()).max().orElse(-1)
                + IntStream.of(x, y, 3).reduce((p, q) -> p * 3 + q).getAsInt());
        onSmallInts((x, y) -> Double.hashCode(Arrays.stream(table, 0, x + 20 >> 1).map(v -> v / 7).sum()
                + LongStream.rangeClosed(x, y).asDoubleStream().average().orElse(0)));
        onSmallInts((x, y) -> IntStream.rangeClosed(2, y).noneMatch(d -> x % d == 0)
                ? (int) IntStream.rangeClosed(Integer.MAX_VALUE - 20 - x, Integer.MAX_VALUE).count()
                : IntStream.range(x, y).filter(k -> k % 7 == 6).findFirst().orElse(0));
        Twin.sameException(ArrayIndexOutOfBoundsException.class,
                d -> smallInts(d, 99, (x, y) -> (int) Arrays.stream(table, x, y).count()));
        onSmallInts((x, y) -> (int) IntStream.range(x, y).map(k -> 9 / k).asLongStream().count()
                + (int) IntStream.rangeClosed(x, y).filter(k -> k != 0).map(k -> 9 / k).count());
    }

    @Test
    void parallelStreamsAndPlainCallsInATask() {
        same(d -> call((int[] a, int[] b) -> {
            IntStream.range(0, a.length).parallel().filter(i -> a[i] > 0).forEach(i -> a[i] += b[i]);
            Gyre.forEach(b.length, i -> b[i] = a[i] * 2);
        }, d.ints(999), d.ints(999)));
    }

    private static int[] vowelsOf(String text, String mode) {
        int[] out = new int[text.length()];
        Gyre.forEach(out.length, i -> out[i] = mode.equals("all") ? 1 : "aeiouω".indexOf(text.charAt(i)));
        return out;
    }

    @Test
    void readingPastTheEndOfAString() {
        int[] out = new int[9];
        assertThrows(StringIndexOutOfBoundsException.class, () -> Gyre.forEach(9, i -> out[i] = "abc".charAt(i)));
    }

    private static final class Unique {
        Object copy() throws CloneNotSupportedException {
            return clone();
        }
    }

    @Test
    void cloningWhatIsNotCloneableThrows() {
        int[] out = new int[9];
        Throwable thrown = assertThrows(TornadoBailoutRuntimeException.class, () -> Gyre.forEach(9, i -> {
            try {
                out[i] = new Unique().copy().equals(out) ? 1 : 2;
            } catch (CloneNotSupportedException e) {
                out[i] = -1;
            }
        }));
        assertTrue(thrown.getMessage().contains("CloneNotSupportedException"), thrown::getMessage);
    }

    @Test
    void readingStrings() {
        assertArrayEquals(new int[] {-1, 0, 1}, vowelsOf("bae", "some"));
        assertArrayEquals(new int[] {5, 4}, vowelsOf("ωu", "some"));
        assertArrayEquals(new int[] {1}, vowelsOf("x", "all"));
        Map<String, Integer> weights = new HashMap<>(Map.of("near", 2, "far", 3));
        String mode = new String("fast");
        onSmallInts((x, y) -> switch (mode) {
            case "slow" -> 0;
            case "fast" -> weights.get(x > y ? "near" : "far");
            default -> 1;
        });
    }

    @Test
    void valuesOfTheJdk() {
        onSmallInts((x, y) -> Optional.of(x).filter(v -> v > y).orElse(0) + Objects.hash(x, y)
                + new Random(x).nextInt(9) + LocalDate.ofEpochDay(x * 1000L).getDayOfWeek().getValue()
                + (int) Duration.ofHours(y).toMinutes());
    }

    private static Arguments refused(String call, String cause, String remedy, IntBinaryOperator body) {
        return arguments(call, cause, remedy, new Throwable().getStackTrace()[1].getLineNumber(), body);
    }

    static Stream<Arguments> refusals() {
        List<Integer> list = new ArrayList<>();
        Map<Integer, Integer> shared = new ConcurrentHashMap<>();
        AtomicReference<Integer> best = new AtomicReference<>(0);
        ThreadLocal<int[]> scratch = ThreadLocal.withInitial(() -> new int[1]);
        StringBuilder out = new StringBuilder();
        Lock lock = new ReentrantLock();
        int[] table = {1, 2};
        return Stream.of(
                refused("IntStream.sorted", "stream", "loop", (x, y) -> IntStream.range(0, x).sorted().sum()),
                refused("Collection.stream", "stream", "loop", (x, y) -> (int) list.stream().count()),
                refused("Gyre.resident", "outside kernels", "before", (x, y) -> Gyre.resident(table).hashCode()),
                refused("ArrayList.add", "escape", "arrays of primitives", (x, y) -> list.add(x) ? 1 : 0),
                refused("Map.merge", "threads share", "own element", (x, y) -> shared.merge(x, y, Integer::sum)),
                refused("AtomicReference", "atomic", "AtomicInteger", (x, y) -> best.updateAndGet(v -> v + x)),
                refused("ThreadLocal.get", "own object", "in the iteration", (x, y) -> scratch.get()[0]),
                refused("tryLock", "locks", "on the host", (x, y) -> lock.tryLock() ? 1 : 0),
                refused("BigInteger", "any size", "long or double", (x, y) -> BigInteger.TEN.pow(x + 99).bitCount()),
                refused("Instant.now", "native", "beforehand", (x, y) -> Instant.now().getNano()),
                refused("String.length", "has made", "on the host", (x, y) -> ("" + x).length()),
                refused("String.matches", "text", "on the host", (x, y) -> "a".matches("a+") ? x : y),
                refused("", "StringBuilder of the host", "arrays", (x, y) -> out.append(x) == null ? 0 : 1),
                refused("File", "I/O", "on the host", (x, y) -> (int) new File("a").length()),
                refused("Arrays.sort", "objects", "primitives", (x, y) -> sorted(new Integer[] {x, y})));
    }

    private static int sorted(Integer[] items) {
        Arrays.sort(items, Comparator.reverseOrder());
        return items[0];
    }

    @ParameterizedTest(name = "{0} {1}")
    @MethodSource("refusals")
    void aRefusal(String call, String cause, String remedy, int line, IntBinaryOperator body) {
        Call refused = smallInts(new Data(1), 99, body);
        String message = assertThrows(TornadoBailoutRuntimeException.class, refused::runOnDevice).getMessage();
        for (String wanted : List.of(call, cause, remedy, "JdkCallsTest.java:" + line)) {
            assertTrue(message.contains(wanted), "no \"" + wanted + "\" in: " + message);
        }
        assertFalse(message.contains("\tat java."), message);
    }
}
