package gyre.kernels;

import static gyre.kernels.Call.call;
import static gyre.kernels.JvmGrid.grid;
import static gyre.kernels.Twin.same;
import static gyre.kernels.Twin.sameAt;
import static gyre.kernels.Twin.sameException;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.Arrays;
import java.util.List;
import java.util.function.BiFunction;

import org.junit.jupiter.api.Test;

import uk.ac.manchester.tornado.api.KernelContext;
import uk.ac.manchester.tornado.api.annotations.Parallel;
import uk.ac.manchester.tornado.api.annotations.Reduce;

/** Marked loops that accumulate into shared elements, variables and fields: Java's answer, in parallel. */
class AccumulationsTest {
    private static final int[] SIZES = {0, 1, 7, 1031, 200_003};

    private static void inParallel(BiFunction<Data, Integer, Call> build) {
        Warnings.none(() -> sameAt(SIZES, build));
    }

    static void count(int[] v, int[] n) {
        for (@Parallel int i = 0; i < v.length; i++) {
            if (v[i] > 0) {
                n[0]++;
            }
            n[1] = v[i] % 3 == 0 ? n[1] - 2 : n[1];
            for (int k = 0; k < 3; k++) {
                n[2] ^= v[i] << k;
            }
        }
    }

    @Test
    void oneElementUnderAnyCondition() {
        inParallel((d, n) -> call(AccumulationsTest::count, d.ints(n), d.ints(3)));
    }

    static void histogram(int[] keys, int[] counts, long[] sums, int[] most) {
        for (@Parallel int i = 0; i < keys.length; i++) {
            counts[keys[i]]++;
            sums[keys[i]] = sums[keys[i]] + i;
            if (i > most[keys[i]]) {
                most[keys[i]] = i;
            }
        }
    }

    @Test
    void atIndicesFromData() {
        for (int bins : new int[] {3, 256, 100_000}) {
            inParallel((d, n) -> call(AccumulationsTest::histogram, d.ints(n, 0, bins), d.ints(bins), d.longs(bins),
                    d.ints(bins, -9, 9)));
        }
        sameException(ArrayIndexOutOfBoundsException.class, d -> call(AccumulationsTest::histogram,
                d.ints(200_003, 0, 5000), d.ints(4990), d.longs(4990), d.ints(4990)));
    }

    static void narrowBins(int[] keys, byte[] low, short[] least, char[] bits) {
        for (@Parallel int i = 0; i < keys.length; i++) {
            low[keys[i] & 15] += (byte) i;
            least[keys[i] & 7] = (short) Math.min(least[keys[i] & 7], (short) keys[i]);
            bits[i % 5] ^= (char) keys[i];
        }
    }

    @Test
    void intoBytesShortsAndChars() {
        inParallel((d, n) -> call(AccumulationsTest::narrowBins, d.ints(n), d.bytes(16), d.shorts(8), d.chars(5)));
    }

    static void columns(float[] a, int width, @Reduce float[] sums, int[] signs) {
        for (@Parallel int i = 0; i < a.length / width; i++) {
            for (int j = 0; j < width; j++) {
                sums[j] += a[i * width + j];
                signs[j] |= a[i * width + j] < 0 ? 1 : 2;
            }
        }
    }

    static void sumsBothWays(int[] a, int width, int[] ofRows, int[] ofColumns) {
        for (@Parallel int i = 0; i < ofRows.length; i++) {
            for (@Parallel int j = 0; j < width; j++) {
                ofRows[i] += a[i * width + j];
                ofColumns[j] += a[i * width + j];
            }
        }
    }

    static void productWithEveryLoopMarked(int[] a, int[] b, int[] c, int n) {
        for (@Parallel int k = 0; k < n; k++) {
            for (@Parallel int i = 0; i < n; i++) {
                for (@Parallel int j = 0; j < n; j++) {
                    c[i * n + j] += a[i * n + k] * b[k * n + j];
                }
            }
        }
    }

    @Test
    void alongAnyIndexOfANest() {
        for (int width : new int[] {3, 1000}) {
            inParallel((d, n) -> call(AccumulationsTest::columns, d.wholeFloats(n), width, new float[width],
                    new int[width]));
            inParallel((d, n) -> call(AccumulationsTest::sumsBothWays, d.ints(n), width, d.ints(n / width),
                    d.ints(width)));
        }
        Warnings.none(() -> sameAt(new int[] {5, 300}, (d, n) -> call(AccumulationsTest::productWithEveryLoopMarked,
                d.ints(n * n), d.ints(n * n), d.ints(n * n), n)));
    }

    static void spread(int[] in, int stride, int[] out) {
        for (@Parallel int i = 0; i < in.length; i++) {
            for (int k = 0; k < 4; k++) {
                out[i * stride + k] += in[i] * k;
            }
        }
    }

    @Test
    void whereOnlySomeStridesOverlap() {
        for (int stride : new int[] {0, 1, 4}) {
            inParallel((d, n) -> call(AccumulationsTest::spread, d.ints(n), stride, d.ints(n * stride + 4)));
        }
    }

    static void locals(int[] v, int width, long[] out) {
        long sum = out[0];
        int most = 5;
        short wrapped = 3;
        boolean found = false;
        for (@Parallel int i = 0; i < v.length; i++) {
            sum += v[i];
            if (v[i] > most) {
                most = v[i];
            }
            wrapped += (short) v[i];
            found |= v[i] % 1000 == 0;
        }
        int cells = 0;
        for (@Parallel int i = 0; i < v.length / width; i++) {
            for (@Parallel int j = 0; j < width; j++) {
                cells += v[i * width + j] & j;
            }
        }
        out[0] = sum;
        out[1] = most;
        out[2] = wrapped;
        out[3] = found ? cells : -cells;
    }

    static final class Totals {
        int count;
        long sum;
        float most;

        void add(float[] values) {
            for (@Parallel int i = 0; i < values.length; i++) {
                count++;
                sum += i;
                most = Math.max(most, values[i]);
            }
        }
    }

    @Test
    void intoVariablesAndFields() {
        inParallel((d, n) -> call(AccumulationsTest::locals, d.ints(n), 37, d.longs(4)));
        inParallel((d, n) -> call(Totals::add, new Totals(), d.floats(n)));
    }

    static void extremes(float[] v, int[] labels, float[] best, int[] where) {
        float least = Float.POSITIVE_INFINITY;
        int lastLeast = -1;
        for (@Parallel int i = 0; i < v.length; i++) {
            if (v[i] > best[0]) {
                best[0] = v[i];
                where[0] = i;
                where[1] = labels[i];
            }
            if (labels[i] != 0 && v[i] <= least) {
                least = v[i];
                lastLeast = i;
            }
            if (labels[i] == 2) {
                where[3] = i;
            }
        }
        best[1] = least;
        where[2] = lastLeast;
    }

    static void greatestOfColumns(float[] a, int width, float[] most) {
        for (@Parallel int i = 0; i < a.length / width; i++) {
            for (int j = 0; j < width; j++) {
                if (a[i * width + j] > most[j]) {
                    most[j] = a[i * width + j];
                }
            }
        }
    }

    private static float[] zerosOfBothSigns(Data d, int count) {
        float[] values = d.floats(count);
        for (int i = 0; i < count; i++) {
            values[i] = i % 5 == 0 ? Float.NaN : values[i] * 0;
        }
        return values;
    }

    @Test
    void tiesGoByJavasOrder() {
        inParallel((d, n) -> call(AccumulationsTest::extremes, d.wholeFloats(n), d.ints(n, 0, 3), d.floats(2),
                d.ints(4)));
        inParallel((d, n) -> call(AccumulationsTest::extremes, zerosOfBothSigns(d, n), d.ints(n, 0, 3),
                new float[] {-5, 0}, d.ints(4)));
        inParallel((d, n) -> call(AccumulationsTest::greatestOfColumns, zerosOfBothSigns(d, n), 7,
                d.floats(7, -9, -1)));
    }

    static void nearest(int[] v, int[] table, int[] out) {
        int least = Integer.MAX_VALUE;
        int at = 0;
        for (@Parallel int i = 0; i < v.length; i++) {
            int distance = table[v[i]];
            if (distance < least) {
                least = distance;
                at = i;
            }
        }
        out[0] = at;
    }

    @Test
    void theFirstExceptionWinsInAnArgMin() {
        sameException(ArrayIndexOutOfBoundsException.class,
                d -> call(AccumulationsTest::nearest, d.ints(200_003, 0, 5000), d.ints(4990), d.ints(1)));
    }

    static void plainSum(float[] v, float[] out) {
        for (@Parallel int i = 0; i < v.length; i++) {
            out[0] += v[i];
        }
    }

    static void permittedSum(float[] v, float[] out) {
        @Reduce float sum = 0;
        for (@Parallel int i = 0; i < v.length; i++) {
            sum += v[i];
        }
        out[0] = sum;
    }

    @Test
    void exactMathsKeepsTheOrderOfASumWithoutReduce() {
        Warnings.none(() -> same(d -> call(AccumulationsTest::plainSum, d.floats(100_003), d.floats(1)).math(null)
                .within(1e-3)));
        Warnings.one("keeps the order", () -> same(d -> call(AccumulationsTest::plainSum, d.floats(100_003),
                d.floats(1))));
        inParallel((d, n) -> call(AccumulationsTest::permittedSum, d.wholeFloats(n), d.floats(1)));
    }

    static void unsignedBests(int[] keys, int[] v, char[] chosen, char[] guarded) {
        for (@Parallel int i = 0; i < keys.length; i++) {
            char x = (char) v[i];
            chosen[keys[i]] = x > chosen[keys[i]] ? x : chosen[keys[i]];
        }
        for (@Parallel int i = 0; i < keys.length; i++) {
            char x = (char) v[i];
            if (guarded[keys[i]] < x) {
                guarded[keys[i]] = x;
            }
            v[i] = guarded[keys[i]];
        }
    }

    @Test
    void bestsAtPlacesFromDataAreNoPromise() {
        List<String> warnings = Warnings.of(() -> same(d -> call(AccumulationsTest::unsignedBests,
                d.ints(100_003, 0, 50), d.ints(100_003), new char[51], new char[51])));
        assertEquals(2, warnings.size(), warnings::toString);
    }

    static void weights(int[] keys, float[] weights, @Reduce float[] sums) {
        for (@Parallel int i = 0; i < keys.length; i++) {
            sums[keys[i]] += weights[i];
        }
    }

    @Test
    void subnormalTermsCount() {
        float[] tiny = new float[100_003];
        Arrays.fill(tiny, Float.MIN_VALUE);
        for (int bins : new int[] {5, 50_000}) {
            same(d -> call(AccumulationsTest::weights, d.ints(tiny.length, 0, bins), tiny, new float[bins]));
        }
    }

    static void byItems(KernelContext context, int[] v, @Reduce int[] result, @Reduce int[] where) {
        int i = context.globalIdx;
        result[0] += v[i];
        if (v[i] % 100 > result[1]) {
            result[1] = v[i] % 100;
            where[0] = i;
        }
    }

    static void byGroups(KernelContext context, int[] v, @Reduce int[] result) {
        int[] local = context.allocateIntLocalArray(32);
        local[context.localIdx] = v[context.globalIdx];
        context.localBarrier();
        result[0] += local[31 - context.localIdx];
    }

    @Test
    void inAKernelContextTask() {
        Warnings.none(() -> same(d -> call(AccumulationsTest::byItems, new KernelContext(), d.ints(64 * 99),
                new int[2], new int[1]).on(grid(99, 64))));
        int[] ones = new int[32 * 999];
        int[] result = {7};
        Arrays.fill(ones, 1);
        call(AccumulationsTest::byGroups, new KernelContext(), ones, result).on(grid(999, 32)).runOnDevice();
        assertArrayEquals(new int[] {7 + ones.length}, result);
    }
}
