package gyre.plans;

import static gyre.plans.Plans.assertFails;
import static gyre.plans.Plans.hasOwnMemory;
import static gyre.plans.Plans.plan;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assumptions.assumeTrue;
import static uk.ac.manchester.tornado.api.enums.DataTransferMode.EVERY_EXECUTION;

import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import uk.ac.manchester.tornado.api.GridScheduler;
import uk.ac.manchester.tornado.api.KernelContext;
import uk.ac.manchester.tornado.api.TaskGraph;
import uk.ac.manchester.tornado.api.TornadoExecutionPlan;
import uk.ac.manchester.tornado.api.WorkerGrid2D;
import uk.ac.manchester.tornado.api.annotations.Parallel;
import uk.ac.manchester.tornado.api.common.TornadoDevice;
import uk.ac.manchester.tornado.api.enums.TornadoDeviceType;
import uk.ac.manchester.tornado.api.exceptions.TornadoBailoutRuntimeException;

/** Kernels that take as much local or private memory as the device has. */
class DeviceLimitsTest {
    private static final TornadoDevice DEVICE = TornadoExecutionPlan.DEFAULT_DEVICE;
    private static final int LOCAL_INTS = (int) (DEVICE.getDeviceLocalMemorySize() / Integer.BYTES);
    private static final int GROUP = 32;
    private static final int GROUPS = 6;

    /** Its check, its loop and its SIMD sum each need some memory for the group on some devices. */
    static void fillLocal(KernelContext context, int[] places, int[] out, int firstLength, int secondLength) {
        int[] first = context.allocateIntLocalArray(firstLength);
        int[] second = context.allocateIntLocalArray(secondLength);
        int group = 2 * context.groupIdx + context.groupIdy;
        for (int i = context.localIdx; i < firstLength; i += GROUP) {
            first[i] = i + group;
        }
        second[secondLength - 1 - context.localIdx] = group;
        int found = 0;
        for (int round = 0; round < places[GROUP + context.localIdx]; round++) {
            context.localBarrier();
            found += first[places[context.localIdx]] + second[secondLength - GROUP + context.localIdx];
        }
        out[group * GROUP + context.localIdx] = found + (int) context.simdSum(group);
    }

    static void fillPrivate(int[] out, int length) {
        for (@Parallel int i = 0; i < out.length; i++) {
            int[] own = new int[length];
            for (int j = 1; j < length; j++) {
                own[j] = own[j - 1 - (j * i & j - 1)] + j;
            }
            out[i] = own[length - 1 - i];
        }
    }

    private static int[] runLocal(int firstLength, int secondLength, int place) {
        int[] places = IntStream.range(0, 2 * GROUP).map(i -> i < GROUP ? place : 2).toArray();
        int[] out = new int[GROUPS * GROUP];
        WorkerGrid2D grid = new WorkerGrid2D(GROUPS / 2 * GROUP, 2);
        grid.setLocalWork(GROUP, 1, 1);
        plan(new TaskGraph("g").task("t", DeviceLimitsTest::fillLocal, new KernelContext(), places, out, firstLength,
                secondLength).transferToHost(EVERY_EXECUTION, out))
                .withGridScheduler(new GridScheduler("g.t", grid)).execute();
        return out;
    }

    private static void assertFillsLocal(int secondLength) {
        int last = LOCAL_INTS - secondLength - 1;
        assertArrayEquals(IntStream.range(0, GROUPS * GROUP).map(i -> 2 * last + (4 + GROUP) * (i / GROUP)).toArray(),
                runLocal(last + 1, secondLength, last));
    }

    @Test
    void localArraysMayTakeAllThatTheDeviceReports() {
        assertFillsLocal(LOCAL_INTS / 2);
        assertFillsLocal(GROUP + 1);
        assertThrows(ArrayIndexOutOfBoundsException.class, () -> runLocal(LOCAL_INTS / 2, LOCAL_INTS / 2, LOCAL_INTS));
    }

    @Test
    void butNoMore() {
        assumeTrue(hasOwnMemory());
        assertFails(TornadoBailoutRuntimeException.class, "local arrays take", () -> runLocal(LOCAL_INTS, GROUP, 0));
    }

    private static int[] runPrivate(int length) {
        int[] out = new int[40];
        plan(new TaskGraph("g").task("t", DeviceLimitsTest::fillPrivate, out, length)
                .transferToHost(EVERY_EXECUTION, out)).execute();
        return out;
    }

    @Test
    void privateArraysMayBeAsLargeAsTheDeviceHasRoomFor() {
        boolean isLargeGpu = DEVICE.getDeviceType() == TornadoDeviceType.GPU && DEVICE.getMaxGlobalMemory() >> 36 > 0;
        assumeTrue(!hasOwnMemory() || isLargeGpu);
        int length = isLargeGpu ? 20_000 : 300_000;
        int[] expected = new int[40];
        fillPrivate(expected, length);
        assertArrayEquals(expected, runPrivate(length));
    }

    @Test
    void butNoLarger() {
        assertFails(TornadoBailoutRuntimeException.class, "this device's limit", () -> runPrivate(1 << 29));
    }
}
