package gyre.kernels;

import static gyre.kernels.Call.call;
import static gyre.kernels.Twin.same;
import static gyre.kernels.Twin.sameAt;
import static gyre.kernels.Twin.sameAtEachSize;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.stream.IntStream;

import org.junit.jupiter.api.Test;

import uk.ac.manchester.tornado.api.TornadoExecutionPlan;
import uk.ac.manchester.tornado.api.annotations.Parallel;
import uk.ac.manchester.tornado.api.annotations.Reduce;
import uk.ac.manchester.tornado.api.exceptions.TornadoExecutionPlanException;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;

/** Reductions start from random values here, so a starting value that counts twice, or never, shows. */
class ReductionsTest {
    private static final int[] SIZES = {0, 1, 7, 1031, 300_007};

    static void intSums(int[] in, @Reduce int[] sum, @Reduce int[] product, @Reduce int[] least, @Reduce int[] most) {
        for (@Parallel int i = 0; i < in.length; i++) {
            sum[0] += in[i];
            product[0] *= in[i] | 1;
            least[0] = Math.min(least[0], in[i]);
            most[0] = Math.max(in[i], most[0]);
        }
    }

    static void intBits(int[] in, @Reduce IntArray all, @Reduce IntArray any, @Reduce IntArray odd) {
        for (@Parallel int i = 0; i < in.length; i++) {
            all.set(0, all.get(0) & (in[i] | 0x0FF0FF00));
            any.set(0, in[i] & 0x00F00F00 | any.get(0));
            odd.set(0, odd.get(0) ^ in[i]);
        }
    }

    static void longs(long[] in, @Reduce long[] sum, @Reduce long[] product, @Reduce long[] most, @Reduce long[] odd) {
        for (@Parallel int i = 0; i < in.length; i++) {
            sum[0] += in[i];
            product[0] *= in[i] | 1;
            most[0] = Math.max(most[0], in[i]);
            odd[0] ^= in[i];
        }
    }

    static void floats(float[] in, @Reduce float[] sum, @Reduce double[] wideSum, @Reduce double[] product) {
        for (@Parallel int i = 0; i < in.length; i++) {
            sum[0] += in[i];
            wideSum[0] += in[i];
            product[0] *= 1 + in[i] * 1e-6;
        }
    }

    static void extremes(float[] in, @Reduce float[] least, @Reduce double[] most) {
        for (@Parallel int i = 0; i < in.length; i++) {
            least[0] = Math.min(least[0], in[i]);
            most[0] = Math.max(most[0], in[i]);
        }
    }

    static void conditional(int[] in, int[] out, @Reduce int[] count) {
        for (@Parallel int i = 3; i < in.length; i += 2) {
            if (in[i] % 3 == 0) {
                count[0]++;
                continue;
            }
            for (int k = 0; k < (in[i] & 3); k++) {
                count[0] += k;
            }
            out[i] = -in[i];
        }
    }

    static void overANest(int[] in, int width, @Reduce long[] sum) {
        for (@Parallel int row = 0; row < in.length / width; row++) {
            for (@Parallel int column = 0; column < width; column++) {
                sum[0] += (long) in[row * width + column] * row;
            }
        }
    }

    static void centre(int[] values, @Reduce int[] sum) {
        sum[0] = 0;
        for (@Parallel int i = 0; i < values.length; i++) {
            sum[0] += values[i];
        }
        for (@Parallel int i = 0; i < values.length; i++) {
            values[i] -= sum[0] / values.length;
        }
    }

    static void byComparison(float[] in, int[] keys, @Reduce float[] most, @Reduce IntArray least) {
        for (@Parallel int i = 0; i < in.length; i++) {
            if (in[i] > most[0]) {
                most[0] = in[i];
            }
            least.set(0, least.get(0) <= keys[i] ? least.get(0) : keys[i]);
        }
    }

    static void intoEachRow(int[] in, int width, @Reduce int[] sums) {
        for (@Parallel int row = 0; row < sums.length; row++) {
            for (@Parallel int column = 0; column < width; column++) {
                sums[row] += in[row * width + column];
            }
        }
    }

    @Test
    void extremesByComparisonPassOverNan() {
        sameAt(SIZES, (d, n) -> call(ReductionsTest::byComparison, d.edgyFloats(n), d.ints(n), d.floats(1),
                d.intArray(1)));
    }

    @Test
    void anInnerLoopThatSumsIntoItsRowsElement() {
        sameAtEachSize((d, n) -> call(ReductionsTest::intoEachRow, d.ints(37 * n), 37, d.ints(n)));
    }

    @Test
    void severalOverInts() {
        sameAt(SIZES, (d, n) -> call(ReductionsTest::intSums, d.ints(n), d.ints(1), d.ints(1), d.ints(1), d.ints(3)));
        sameAt(SIZES, (d, n) -> call(ReductionsTest::intBits, d.ints(n), d.intArray(1), d.intArray(1), d.intArray(1)));
    }

    @Test
    void severalOverLongs() {
        sameAt(SIZES,
                (d, n) -> call(ReductionsTest::longs, d.longs(n), d.longs(1), d.longs(1), d.longs(1), d.longs(1)));
    }

    @Test
    void sumsAndProductsOfFloats() {
        sameAt(SIZES, (d, n) -> call(ReductionsTest::floats, d.floats(n), d.floats(1), d.doubles(1), d.doubles(1))
                .within(1e-4));
    }

    @Test
    void extremesKeepNanAndTheSignOfZero() {
        sameAt(SIZES, (d, n) -> call(ReductionsTest::extremes, d.floats(n, -9, -1), d.floats(1), new double[] {-99}));
        sameAt(SIZES, (d, n) -> call(ReductionsTest::extremes, d.edgyFloats(n), d.floats(1), d.doubles(1)));
        same(d -> call(ReductionsTest::extremes, new float[] {0f, -0f, 0f}, new float[] {0f}, new double[] {-0.0}));
    }

    @Test
    void aSumOfNothingKeepsANegativeZero() {
        same(d -> call(ReductionsTest::floats, new float[0], new float[] {-0f}, new double[] {-0.0}, d.doubles(1)));
    }

    @Test
    void conditionalAndInAnInnerLoop() {
        sameAt(SIZES, (d, n) -> call(ReductionsTest::conditional, d.ints(n), d.ints(n), d.ints(1)));
    }

    @Test
    void overTwoLoops() {
        sameAt(SIZES, (d, n) -> call(ReductionsTest::overANest, d.ints(n), 37, d.longs(1)));
    }

    @Test
    void aLaterLoopSeesTheResult() {
        sameAt(SIZES, (d, n) -> call(ReductionsTest::centre, d.ints(n, 0, 999), d.ints(1)));
    }

    @Test
    void eachExecutionStartsAgainAndRepeatsExactly() throws TornadoExecutionPlanException {
        float[] sum = {1000};
        double[] wideSum = {1000};
        float[] in = new Data(1).floats(100_003);
        try (TornadoExecutionPlan plan = call(ReductionsTest::floats, in, sum, wideSum, new double[1]).plan()) {
            plan.execute();
            float first = sum[0];
            assertEquals(1000 + IntStream.range(0, in.length).mapToDouble(i -> in[i]).sum(), wideSum[0], 1e-6);
            for (int execution = 0; execution < 20; execution++) {
                plan.execute();
                assertEquals(first, sum[0]);
            }
        }
    }
}
