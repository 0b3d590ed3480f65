package gyre.kernels;

import static gyre.kernels.Call.call;
import static gyre.kernels.Twin.sameAtEachSize;

import org.junit.jupiter.api.Test;

import uk.ac.manchester.tornado.api.KernelContext;
import uk.ac.manchester.tornado.api.annotations.Parallel;
import uk.ac.manchester.tornado.api.annotations.Reduce;

/** The kernels with which the fuzzer has found faults, shrunk. */
class FoundByFuzzingTest {
    static void alwaysThrows(int[] to) {
        for (@Parallel int i = 0; i < to.length / 3; i++) {
            for (@Parallel int j = 0; j < 3; j++) {
                to[i * 3 + j] = ((Things.Shape) null).area();
            }
        }
    }

    @Test
    void aLoopWhoseEveryTripThrows() {
        Twin.sameException(NullPointerException.class, d -> call(FoundByFuzzingTest::alwaysThrows, d.ints(67)));
    }

    static void addsNothing(int[] in, @Reduce long[] total) {
        for (@Parallel int i = 0; i < in.length; i++) {
            total[0] += in[i];
            total[0] += 1L / 3;
        }
    }

    @Test
    void aReductionStepThatFoldsAway() {
        sameAtEachSize((d, n) -> call(FoundByFuzzingTest::addsNothing, d.ints(n), d.longs(1)));
    }

    static void failsOnBothSidesOfABranch(KernelContext context, int[] data, int passes) {
        if (context.globalIdx == 3) {
            throw new IllegalStateException("the fourth");
        }
        if (passes > 0) {
            int left = data[context.globalIdx - 1];
            context.localBarrier();
            data[context.globalIdx] = left;
        }
    }

    @Test
    void theFirstWorkItemToFailBeforeABarrierWins() {
        Twin.sameException(ArrayIndexOutOfBoundsException.class,
                d -> call(FoundByFuzzingTest::failsOnBothSidesOfABranch, new KernelContext(), d.ints(32), 1)
                        .on(JvmGrid.grid(2, 16)));
    }
}
