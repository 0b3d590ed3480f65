package gyre.kernels;

import static gyre.kernels.Call.call;
import static gyre.kernels.JvmGrid.grid;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.function.IntToDoubleFunction;

import org.junit.jupiter.api.Test;

import uk.ac.manchester.tornado.api.KernelContext;
import uk.ac.manchester.tornado.api.enums.MMAShape;
import uk.ac.manchester.tornado.api.types.FP8;
import uk.ac.manchester.tornado.api.types.HalfFloat;
import uk.ac.manchester.tornado.api.types.arrays.ByteArray;
import uk.ac.manchester.tornado.api.types.arrays.FloatArray;
import uk.ac.manchester.tornado.api.types.arrays.HalfFloatArray;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;

/** KernelContext's mma family. Each warp multiplies its own 16 rows of `a` by the one `b`, which has 8 columns. */
class MmaTest {
    private static final int WARPS = 2, ROWS = 16 * WARPS, COLUMNS = 8, DEPTH = 96;

    private static float[] product(IntToDoubleFunction a, IntToDoubleFunction b) {
        float[] c = new float[ROWS * COLUMNS];
        for (int at = 0; at < c.length; at++) {
            for (int k = 0; k < DEPTH; k++) {
                c[at] += (float) (a.applyAsDouble(at / COLUMNS * DEPTH + k)
                        * b.applyAsDouble(k * COLUMNS + at % COLUMNS));
            }
        }
        return c;
    }

    static void startCopies(KernelContext c, int[] left, int[] right, HalfFloatArray a, HalfFloatArray b, int slice,
            int shift) {
        for (int word = c.localIdx; word < ROWS * 8; word += 32 * WARPS) {
            c.asyncCopyToLocal(left, shift + slice % 2 * ROWS * 8 + word, a, shift + word / 8 * DEPTH + slice * 16
                    + word % 8 * 2);
        }
        c.asyncCopyToLocal(right, slice % 2 * 64 + c.localIdx, b, slice * 128 + 2 * c.localIdx);
        c.asyncCopyCommit();
    }

    /** The next slice is copied while this one is multiplied. A `shift` of 1 leaves nothing of `a` aligned. */
    static void halves(KernelContext c, HalfFloatArray a, HalfFloatArray b, FloatArray out, int shift,
            boolean isBrain) {
        int[] left = c.allocateIntLocalArray(2 * ROWS * 8 + 4), right = c.allocateIntLocalArray(128);
        int warp = c.localIdx / 32;
        float[] sums = c.mmaFragment(0);
        startCopies(c, left, right, a, b, 0, shift);
        for (int slice = 0; slice < DEPTH / 16; slice++) {
            c.asyncCopyWaitGroup(0);
            c.localBarrier();
            if (slice + 1 < DEPTH / 16) {
                startCopies(c, left, right, a, b, slice + 1, shift);
            }
            HalfFloat[] rows = c.mmaLoadA(left, 16, 4 * (shift + (slice % 2 * ROWS + warp * 16) * 8));
            HalfFloat[] columns = c.mmaLoadB(right, 16, slice % 2 * 256);
            sums = isBrain ? c.mmaBF16(rows, columns, sums, MMAShape.M16N8K16)
                    : c.mma(rows, columns, sums, MMAShape.M16N8K16);
        }
        c.mmaStore(sums, out, warp * 16, 0, COLUMNS);
    }

    private static HalfFloatArray withBits(short[] bits) {
        HalfFloatArray halves = new HalfFloatArray(bits.length);
        for (int i = 0; i < bits.length; i++) {
            halves.set(i, new HalfFloat(bits[i]));
        }
        return halves;
    }

    @Test
    void halvesAndBrainFloatsThroughAsynchronousCopies() {
        Data d = new Data(1);
        Factors a = new Factors(d, ROWS * DEPTH + 1, 1), b = new Factors(d, DEPTH * COLUMNS, 0);
        for (int shift : new int[] {0, 1}) {
            FloatArray out = new FloatArray(ROWS * COLUMNS);
            call(MmaTest::halves, new KernelContext(), shift == 0 ? a.halves : withBits(a.bf16),
                    shift == 0 ? b.halves : withBits(b.bf16), out, shift, shift == 1).on(grid(1, 32 * WARPS))
                            .runOnDevice();
            assertArrayEquals(product(at -> a.floats[at + shift], at -> b.floats[at]), out.toHeapArray());
        }
    }

    static void swizzled(KernelContext c, HalfFloatArray a, HalfFloatArray b, FloatArray out, int offset) {
        int[] left = c.allocateIntLocalArray(128);
        HalfFloat[] right = c.allocateHalfFloatLocalArray(256);
        float[] sums = c.mmaFragment(0);
        for (int first = 0; first < DEPTH; first += 16) {
            for (int at = c.localIdx; at < 128; at += 32) {
                c.asyncCopyToLocal(left, at, a, (c.groupIdx * 16 + at / 8) * DEPTH + first + at % 8 * 2);
                c.mmaStoreBSwizzled(right, at / 8, at % 8, 8, b.get(first * 8 + at), 256);
            }
            c.localBarrier();
            sums = c.mma(c.mmaLoadA(left, 16), c.mmaLoadBSwizzled(right, 16, offset), sums, MMAShape.M16N8K16);
            c.localBarrier();
        }
        c.mmaStore(sums, out, c.groupIdx * 16, 0, COLUMNS);
    }

    /** This kernel never waits for its copies, so they are made at once. */
    @Test
    void swizzledTilesAndTheirBounds() {
        Data d = new Data(2);
        Factors a = new Factors(d, ROWS * DEPTH, 0), b = new Factors(d, DEPTH * COLUMNS, 0);
        FloatArray out = new FloatArray(ROWS * COLUMNS);
        call(MmaTest::swizzled, new KernelContext(), a.halves, b.halves, out, 256).on(grid(WARPS, 32)).runOnDevice();
        assertArrayEquals(product(at -> a.floats[at], at -> b.floats[at]), out.toHeapArray());
        assertThrows(ArrayIndexOutOfBoundsException.class,
                call(MmaTest::swizzled, new KernelContext(), a.halves, b.halves, out, 272)
                        .on(grid(WARPS, 32))::runOnDevice);
        RuntimeException refusal = assertThrows(RuntimeException.class,
                call(MmaTest::swizzled, new KernelContext(), a.halves, b.halves, out, 256)
                        .on(grid(WARPS, 16))::runOnDevice);
        assertTrue(refusal.getMessage().contains("a multiple of 32"), refusal.getMessage());
    }

    static void bytes(KernelContext c, ByteArray a, ByteArray b, IntArray whole, FloatArray e4m3, FloatArray e5m2) {
        int[] left = c.allocateIntLocalArray(128), right = c.allocateIntLocalArray(64);
        int[] sums = c.mmaFragmentInt(0);
        float[] first = c.mmaFragment(0), second = c.mmaFragment(0);
        for (int k = 0; k < DEPTH; k += 32) {
            for (int at = c.localIdx; at < 128; at += 32) {
                c.asyncCopyToLocal(left, at, a, (c.groupIdx * 16 + at / 8) * DEPTH + k + at % 8 * 4);
            }
            for (int at = c.localIdx; at < 64; at += 32) {
                int from = (k + at / 4 * 2) * COLUMNS + at % 4 * 2;
                right[at] = b.get(from) & 255 | (b.get(from + COLUMNS) & 255) << 8 | (b.get(from + 1) & 255) << 16
                        | b.get(from + COLUMNS + 1) << 24;
            }
            c.asyncCopyCommit();
            c.asyncCopyWaitGroup(0);
            c.localBarrier();
            byte[] rows = c.mmaLoadAInt8(left, 32), columns = c.mmaLoadBInt8(right, 32);
            sums = c.mmaInt8(rows, columns, sums, MMAShape.M16N8K32);
            first = c.mmaFP8E4M3(rows, columns, first, MMAShape.M16N8K32);
            second = c.mmaFP8E5M2(rows, columns, second, MMAShape.M16N8K32);
            c.localBarrier();
        }
        c.mmaStoreInt(sums, whole, c.groupIdx * 16, 0, COLUMNS);
        c.mmaStore(first, e4m3, c.groupIdx * 16, 0, COLUMNS);
        c.mmaStore(second, e5m2, c.groupIdx * 16, 0, COLUMNS);
    }

    /** The bytes are small whole numbers as E4M3, and short enough as E5M2 that no sum rounds. */
    @Test
    void bytesAndSmallFloats() {
        Data d = new Data(3);
        byte[] a = new Factors(d, ROWS * DEPTH, 0).e4m3, b = new Factors(d, DEPTH * COLUMNS, 0).e4m3;
        IntArray whole = new IntArray(ROWS * COLUMNS);
        FloatArray e4m3 = new FloatArray(ROWS * COLUMNS), e5m2 = new FloatArray(ROWS * COLUMNS);
        call(MmaTest::bytes, new KernelContext(), ByteArray.fromArray(a), ByteArray.fromArray(b), whole, e4m3, e5m2)
                .on(grid(WARPS, 32)).runOnDevice();
        float[] expected = product(at -> a[at], at -> b[at]);
        for (int i = 0; i < expected.length; i++) {
            assertEquals((int) expected[i], whole.get(i));
        }
        assertArrayEquals(product(at -> FP8.e4m3ToFloat(a[at]), at -> FP8.e4m3ToFloat(b[at])), e4m3.toHeapArray());
        assertArrayEquals(product(at -> FP8.e5m2ToFloat(a[at]), at -> FP8.e5m2ToFloat(b[at])), e5m2.toHeapArray());
    }
}
