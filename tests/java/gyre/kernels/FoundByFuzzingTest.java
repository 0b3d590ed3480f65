package gyre.kernels;

import static gyre.kernels.Call.call;
import static gyre.kernels.Twin.sameAtEachSize;

import org.junit.jupiter.api.Test;

import uk.ac.manchester.tornado.api.annotations.Parallel;
import uk.ac.manchester.tornado.api.annotations.Reduce;

/** The kernels with which the fuzzer has found faults, shrunk. */
class FoundByFuzzingTest {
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
}
