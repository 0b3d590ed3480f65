package gyre.plans;

import static gyre.plans.Plans.assertAll;
import static gyre.plans.Plans.filled;
import static gyre.plans.Plans.plan;
import static gyre.plans.Plans.printed;
import static gyre.plans.Plans.withProperty;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static uk.ac.manchester.tornado.api.enums.DataTransferMode.EVERY_EXECUTION;

import org.junit.jupiter.api.Test;
import uk.ac.manchester.tornado.api.GridScheduler;
import uk.ac.manchester.tornado.api.KernelContext;
import uk.ac.manchester.tornado.api.TaskGraph;
import uk.ac.manchester.tornado.api.WorkerGrid;
import uk.ac.manchester.tornado.api.WorkerGrid1D;
import uk.ac.manchester.tornado.api.annotations.Parallel;
import uk.ac.manchester.tornado.api.common.TornadoFunctions.Task2;
import uk.ac.manchester.tornado.api.types.HalfFloat;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;

/** Code that is wrong as Java, but that works in TornadoVM on a GPU, and so is found in real programs. */
class HabitsTest {
    private static final int GROUP = 200;

    private static int total(KernelContext context, int[] partial, int value) {
        int me = context.localIdx;
        partial[me] = value;
        context.localBarrier();
        for (int stride = 128; stride > 0; stride /= 2) {
            if (me < stride && me + stride < GROUP) {
                partial[me] += partial[me + stride];
            }
            context.localBarrier();
        }
        return partial[0];
    }

    static void sumsTwice(KernelContext context, IntArray data) {
        if (context.groupIdx >= data.getSize() / GROUP) {
            return;
        }
        int[] partial = context.allocateIntLocalArray(GROUP);
        int first = total(context, partial, data.get(context.globalIdx));
        data.set(context.globalIdx, total(context, partial, first + 1));
    }

    static void sumsInALoop(KernelContext context, IntArray data) {
        int[] partial = context.allocateIntLocalArray(GROUP);
        int value = data.get(context.globalIdx);
        for (int round = 0; round < data.getSize() / 500; round++) {
            value = total(context, partial, value + round);
        }
        data.set(context.globalIdx, value);
    }

    static void sumsIntoTwoArrays(KernelContext context, IntArray data) {
        int first = total(context, context.allocateIntLocalArray(GROUP), data.get(context.globalIdx));
        data.set(context.globalIdx, total(context, context.allocateIntLocalArray(GROUP), first + 1));
    }

    private static boolean gainsBarrier(Task2<KernelContext, IntArray> kernel) {
        IntArray data = filled(1);
        WorkerGrid grid = new WorkerGrid1D(data.getSize());
        grid.setLocalWork(GROUP, 1, 1);
        TaskGraph graph = new TaskGraph("g").task("t", kernel, new KernelContext(), data)
                .transferToHost(EVERY_EXECUTION, data);
        String explained = printed(() -> withProperty("gyre.explain", "true",
                () -> plan(graph).withGridScheduler(new GridScheduler("g.t", grid)).execute()));
        assertAll(GROUP * (GROUP + 1), data);
        return explained.contains("gets a barrier");
    }

    @Test
    void aTotalIsReadBeforeItsArrayIsFilledAgain() {
        assertTrue(gainsBarrier(HabitsTest::sumsTwice));
        assertTrue(gainsBarrier(HabitsTest::sumsInALoop));
        assertFalse(gainsBarrier(HabitsTest::sumsIntoTwoArrays));
    }

    static void convertsBits(double[] values) {
        for (@Parallel int i = 0; i < values.length; i++) {
            HalfFloat half = new HalfFloat((float) values[i]);
            float asFloat = half.getHalfFloatValue();
            values[i] = asFloat + (double) half.getHalfFloatValue() + (half.getHalfFloatValue() & 0xF00);
        }
    }

    @Test
    void halfBitsThatAreConvertedDirectlyGiveTheValue() {
        double[] values = {1.5, -2};
        assertEquals("", printed(() -> plan(new TaskGraph("g").task("t", HabitsTest::convertsBits, values)
                .transferToHost(EVERY_EXECUTION, values)).execute()));
        assertArrayEquals(new double[] {3 + 0xE00, -4}, values);
    }
}
