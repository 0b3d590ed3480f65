package gyre.kernels;

import static gyre.kernels.Call.call;
import static gyre.kernels.JvmGrid.grid;
import static gyre.kernels.Twin.same;
import static gyre.kernels.Twin.sameAt;
import static gyre.kernels.Twin.sameException;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

import uk.ac.manchester.tornado.api.KernelContext;
import uk.ac.manchester.tornado.api.annotations.Parallel;
import uk.ac.manchester.tornado.api.annotations.Reduce;
import uk.ac.manchester.tornado.api.types.HalfFloat;
import uk.ac.manchester.tornado.api.types.arrays.ByteArray;

/** Rows of narrow elements, and indices that are split into a block and a place in it, as with quantised weights. */
class BlocksTest {
    private static final int ROWS = 37;
    private static final int[] WIDTHS = {0, 5, 32, 100, 256, 1031};
    private static final int BLOCK_BYTES = 34;

    static void runningSums(byte[] in, short[] out, int n) {
        for (@Parallel int i = 0; i < ROWS; i++) {
            int sum = 0;
            for (int j = 0; j < n; j++) {
                sum += (in[i * n + j] & 255) * 77;
                out[i * n + j] = (short) sum;
            }
        }
    }

    @Test
    void rowsOfBytesAndShorts() {
        sameAt(WIDTHS, (d, n) -> call(BlocksTest::runningSums, d.bytes(ROWS * n), d.shorts(ROWS * n), n));
    }

    static void scaledByPlace(byte[] values, float[] scales, float[] out, int from, int n) {
        for (@Parallel int i = 0; i < out.length; i++) {
            float sum = 0;
            for (int j = from; j < n; j++) {
                int at = i * n + j;
                sum += values[at] * scales[at / 32] + (j & 63) - (j >> 4);
            }
            out[i] = sum;
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 3, 48})
    void blocksThatNeedNotStartWithTheLoop(int from) {
        sameAt(WIDTHS, (d, n) -> call(BlocksTest::scaledByPlace, d.bytes(ROWS * n), d.floats(ROWS * n / 32 + 1),
                d.floats(ROWS), from, n));
    }

    private static ByteArray blocks(Data d, int count) {
        ByteArray all = ByteArray.fromArray(d.bytes(count * BLOCK_BYTES));
        float[] scales = d.floats(count);
        for (int block = 0; block < count; block++) {
            all.setHalfFloat(block * BLOCK_BYTES, new HalfFloat(scales[block]));
        }
        return all;
    }

    private static float weight(ByteArray all, int row, int j, int n) {
        int start = (row * ((n + 31) / 32) + j / 32) * BLOCK_BYTES;
        return all.getHalfFloat(start).getFloat32() * all.get(start + 2 + j % 32);
    }

    static void quantised(ByteArray all, float[] x, float[] out) {
        for (@Parallel int i = 0; i < out.length; i++) {
            float sum = 0;
            for (int j = 0; j < x.length; j++) {
                sum += weight(all, i, j, x.length) * x[j];
            }
            out[i] = sum;
        }
    }

    @Test
    void scalesAmongTheValues() {
        sameAt(WIDTHS, (d, n) -> call(BlocksTest::quantised, blocks(d, ROWS * ((n + 31) / 32)), d.floats(n),
                d.floats(ROWS)));
    }

    static void quantisedInGroups(KernelContext context, ByteArray all, float[] x, float[] out, int shift) {
        float sum = 0;
        for (int j = context.localIdx + shift; j < x.length; j += context.localGroupSizeX) {
            sum += weight(all, context.groupIdx, j, x.length) * x[j];
        }
        out[context.globalIdx] = sum;
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 7})
    void workItemsThatShareABlock(int shift) {
        same(d -> call(BlocksTest::quantisedInGroups, new KernelContext(), blocks(d, 3 * 7), d.floats(200),
                d.floats(3 * 48), shift).on(grid(3, 48)));
    }

    @Test
    void aHalfAtAnOddPlaceStillThrows() {
        sameException(IllegalArgumentException.class, d -> call((ByteArray all, float[] out) -> {
            for (@Parallel int i = 0; i < out.length; i++) {
                out[i] = all.getHalfFloat(i * BLOCK_BYTES + 1).getFloat32();
            }
        }, blocks(d, 9), d.floats(8)));
    }

    static void dividesARun(int[] quotients, int[] remainders, int first, int divisor) {
        for (@Parallel int i = 0; i < quotients.length; i++) {
            quotients[i] = (first + i) / divisor;
            remainders[i] = (first + i) % divisor;
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 91, -150, Integer.MAX_VALUE - 150, Integer.MIN_VALUE})
    void consecutiveDividends(int first) {
        sameAt(new int[] {1, -1, 7, 16, 33, 64, 100, -100, Integer.MAX_VALUE},
                (d, divisor) -> call(BlocksTest::dividesARun, d.ints(300), d.ints(300), first, divisor));
    }

    static void sumOfRows(int[] in, @Reduce int[] total, int n) {
        for (@Parallel int i = 0; i < ROWS; i++) {
            for (int j = 0; j < n; j++) {
                total[0] += in[i * n + j] * i;
            }
        }
    }

    @Test
    void aReductionInASequentialLoop() {
        sameAt(WIDTHS, (d, n) -> call(BlocksTest::sumOfRows, d.ints(ROWS * n), d.ints(1), n));
    }
}
