package gyre.kernels;

import static gyre.kernels.Call.call;
import static gyre.kernels.JvmGrid.grid;
import static gyre.kernels.Twin.same;
import static gyre.kernels.Twin.sameAt;
import static gyre.kernels.Twin.sameException;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

import uk.ac.manchester.tornado.api.KernelContext;
import uk.ac.manchester.tornado.api.annotations.Parallel;

/** Loops in which each work-item starts at its own place, and steps over the others' elements. */
class StridesTest {
    private static final int[] LENGTHS = {0, 3, 64, 127, 128, 129, 1024, 1031};

    static void foursThenTheRest(KernelContext context, int[] in, int[] out) {
        int n = in.length;
        int hash = 0;
        for (int j = 4 * context.localIdx; j < n - 3; j += 4 * context.localGroupSizeX) {
            hash = 31 * hash + (in[j] ^ in[j + 1]) - in[j / 32 * 32 + j % 32 + 3];
        }
        for (int j = n / 4 * 4 + context.localIdx; j < n; j += context.localGroupSizeX) {
            hash = 31 * hash + in[j];
        }
        out[context.globalIdx] = hash;
    }

    @Test
    void tripsKeepTheirOrder() {
        sameAt(LENGTHS, (d, n) -> call(StridesTest::foursThenTheRest, new KernelContext(), d.ints(n), d.ints(8))
                .on(grid(2, 4)));
    }

    static void blocksOfTen(int[] in, int[] out, int first, int end) {
        for (@Parallel int i = 0; i < out.length; i++) {
            int hash = 0;
            for (int j = first * 4 + i * 4; j < end; j += 20) {
                hash = 31 * hash + in[j / 8 * 10 + j % 8 + 5] + in[(j & 15) + 3];
            }
            out[i] = hash;
        }
    }

    // `last` is the highest index that is read, or -1 if the loop is never entered.
    @ParameterizedTest
    @CsvSource({"0, 64, 79", "0, 61, 79", "0, 60, 75", "0, 65, 85", "3, 14, 19", "0, 5, 9", "16, 64, -1", "90, 0, -1"})
    void anArrayJustHoldsThemOrJustFailsTo(int first, int end, int last) {
        same(d -> call(StridesTest::blocksOfTen, d.ints(last + 1), d.ints(5), first, end));
        if (last >= 0) {
            sameException(ArrayIndexOutOfBoundsException.class,
                    d -> call(StridesTest::blocksOfTen, d.ints(last), d.ints(5), first, end));
        }
    }

    @Test
    void aStartBelowZeroThrows() {
        sameException(ArrayIndexOutOfBoundsException.class,
                d -> call(StridesTest::blocksOfTen, d.ints(200), d.ints(5), -3, 64));
    }

    static void acrossAllInts(int[] in, int[] out, int first, int end) {
        for (@Parallel int i = 0; i < out.length; i++) {
            for (int j = first + i; j < end; j += 1 << 28) {
                out[i] = 31 * out[i] + in[(j >> 28) + 8];
            }
        }
    }

    @Test
    void aLoopLongerThanAnIntHolds() {
        same(d -> call(StridesTest::acrossAllInts, d.ints(16), d.ints(5), Integer.MIN_VALUE, 6 << 28));
    }
}
