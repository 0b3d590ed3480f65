package gyre.plans;

import static gyre.plans.Plans.assertAll;
import static gyre.plans.Plans.assertFails;
import static gyre.plans.Plans.filled;
import static gyre.plans.Plans.otherDevice;
import static gyre.plans.Plans.plan;
import static gyre.plans.Plans.printed;
import static gyre.plans.Plans.withProperty;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;
import static uk.ac.manchester.tornado.api.enums.DataTransferMode.EVERY_EXECUTION;
import static uk.ac.manchester.tornado.api.enums.DataTransferMode.FIRST_EXECUTION;
import static uk.ac.manchester.tornado.api.enums.DataTransferMode.UNDER_DEMAND;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import uk.ac.manchester.tornado.api.DRMode;
import uk.ac.manchester.tornado.api.Policy;
import uk.ac.manchester.tornado.api.TaskGraph;
import uk.ac.manchester.tornado.api.TaskSchedule;
import uk.ac.manchester.tornado.api.TornadoDeviceMap;
import uk.ac.manchester.tornado.api.TornadoExecutionPlan;
import uk.ac.manchester.tornado.api.TornadoExecutionResult;
import uk.ac.manchester.tornado.api.annotations.Parallel;
import uk.ac.manchester.tornado.api.common.TornadoDevice;
import uk.ac.manchester.tornado.api.enums.TornadoVMBackendType;
import uk.ac.manchester.tornado.api.exceptions.TornadoRuntimeException;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;

/** Plans that choose their own device. */
@Tag("host")
class ChoiceTest {
    private static final int EXECUTIONS = 120;

    static final class Sized {
        private final IntArray data = new IntArray(1 << 20);
        private int count = 16;

        void increment() {
            for (@Parallel int i = 0; i < count; i++) {
                data.set(i, data.get(i) + 1);
            }
        }
    }

    /** Counts on a resident array while the devices are tried, and prints the count. */
    static final class Program {
        private Program() { }

        public static void main(String[] arguments) {
            Sized sized = new Sized();
            sized.count = sized.data.getSize();
            TornadoExecutionPlan plan = new TornadoExecutionPlan(new TaskGraph("g").task("t", sized::increment)
                    .transferToHost(UNDER_DEMAND, sized).snapshot())
                    .withDynamicReconfiguration(Policy.END_2_END, DRMode.SERIAL);
            plan.withWarmUpIterations(9).execute().transferToHost(sized);
            System.out.println("count " + sized.data.get(12345));
        }
    }

    private static String steps(Runnable action) {
        return printed(() -> withProperty("tornado.print.bytecodes", "true", action));
    }

    private static long count(String text, String word) {
        return text.lines().filter(line -> line.contains(word)).count();
    }

    @ParameterizedTest
    @ValueSource(strings = {"PERFORMANCE", "END_2_END", "LATENCY"})
    void eachExecutionHasItsEffectOnce(Policy policy) {
        IntArray resident = new IntArray(1 << 19);
        IntArray sent = filled(0);
        IntArray once = filled(1);
        IntArray sum = filled(0);
        TaskGraph graph = Plans.incrementing("g", sent).task("resident", Plans::increment, resident)
                .task("add", Plans::add, sent, once, sum).transferToHost(EVERY_EXECUTION, sum)
                .transferToDevice(FIRST_EXECUTION, once).transferToHost(UNDER_DEMAND, resident);
        String steps = steps(() -> {
            TornadoExecutionPlan plan = plan(graph).withDynamicReconfiguration(policy, DRMode.PARALLEL);
            for (int i = 1; i <= EXECUTIONS; i++) {
                TornadoExecutionResult result = plan.execute();
                once.init(-1000);
                assertAll(i + 1, sum);
                if (i == EXECUTIONS) {
                    result.transferToHost(resident);
                }
            }
        });
        assertAll(EXECUTIONS, resident);
        assertEquals(1, count(steps, "CHOOSE"), steps);
    }

    @Test
    void theJvmIsTriedOnlyWhereNoOneCanTell() {
        int[] in = {1, 2, 3};
        int[] out = new int[3];
        TaskGraph graph = new TaskGraph("g").transferToDevice(FIRST_EXECUTION, in).task("t", Plans::twice, in, out)
                .transferToHost(EVERY_EXECUTION, out);
        String steps = steps(() -> {
            TornadoExecutionPlan plan = plan(graph).withDynamicReconfiguration(Policy.END_2_END, DRMode.SERIAL);
            for (int i = 0; i < 10; i++) {
                plan.execute();
                assertArrayEquals(new int[] {2, 4, 6}, out);
                in[0] = i < 5 ? 1 : 99;
            }
        });
        assertTrue(count(steps, "RUN task g.t on the JVM") > 0, steps);
    }

    @Test
    void aGraphThatCannotHaveBatchesStillChooses() {
        int[] out = new int[800];
        TaskGraph graph = new TaskGraph("g").task("t", Plans::twice, filled(3).toHeapArray(), out);
        printed(() -> withProperty("tornado.recover.bailout", "true", () -> plan(graph).withBatch("1KB")
                .withDynamicReconfiguration(Policy.END_2_END, DRMode.SERIAL).withWarmUpIterations(9)));
        assertAll(6, out);
    }

    @Test
    void newSizesAreTriedAgainAndOldOnesRemembered() {
        Sized sized = new Sized();
        TaskGraph graph = new TaskGraph("g").task("t", sized::increment);
        String trials = steps(() -> {
            TornadoExecutionPlan plan = plan(graph).withDynamicReconfiguration(Policy.PERFORMANCE, DRMode.SERIAL);
            plan.withWarmUpIterations(EXECUTIONS);
            sized.count = 1 << 20;
            plan.withWarmUpIterations(EXECUTIONS).execute().transferToHost(sized);
        });
        assertEquals(2, count(trials, "CHOOSE"), trials);
        assertEquals(2 * EXECUTIONS + 1, sized.data.get(0));
        assertEquals(EXECUTIONS + 1, sized.data.get(16));
        String later = steps(() -> plan(graph).withDynamicReconfiguration(Policy.PERFORMANCE, DRMode.SERIAL).execute());
        assertEquals(1, count(later, "CHOOSE"), later);
    }

    @Test
    void aDeviceThatFailsIsDropped(@TempDir Path folder) throws IOException {
        assumeTrue(otherDevice().getTornadoVMBackend() == TornadoVMBackendType.OPENCL);
        String output = Plans.launch(Program.class, "-Dgyre.cache=false", "-Dgyre.opencl.load=" + folder);
        assertTrue(output.contains("is dropped from the choice") && output.endsWith("count 10\n"), output);
    }

    @Test
    void energyNeedsAMeter() {
        IntArray a = filled(0);
        TaskSchedule schedule = new TaskSchedule("s").task("t", Plans::increment, a).streamOut(a);
        if (new TornadoDeviceMap().getDevicesByName("NVIDIA").findAny().isPresent()) {
            schedule.executeWithProfiler(Policy.ENERGY);
            assertEquals(TornadoVMBackendType.CUDA, schedule.getDevice().getTornadoVMBackend());
        } else {
            assertFails(TornadoRuntimeException.class, "NVML", () -> schedule.executeWithProfiler(Policy.ENERGY));
            schedule.execute();
        }
        for (int i = 0; i < EXECUTIONS; i++) {
            schedule.executeWithProfiler(Policy.PERFORMANCE);
        }
        assertAll(EXECUTIONS + 1, a);
    }

    @Test
    void anIndependentTaskStartsBeforeTheCpusEarlierOne() {
        IntArray near = filled(0);
        IntArray far = filled(0);
        TaskGraph graph = Plans.incrementing("g", near).task("free", Plans::increment, far)
                .task("bound", Plans::add, near, far, far).transferToHost(EVERY_EXECUTION, far);
        TornadoDevice cpu = Plans.hasOwnMemory() ? otherDevice() : TornadoExecutionPlan.DEFAULT_DEVICE;
        TornadoDevice other = Plans.hasOwnMemory() ? TornadoExecutionPlan.DEFAULT_DEVICE : otherDevice();
        String steps = steps(() -> plan(graph).withDevice(other).withDevice("g.t", cpu)
                .withConcurrentDevices().execute());
        assertEquals(List.of("g.free,", "g.t,", "g.bound,"),
                steps.lines().filter(line -> line.contains("LAUNCH")).map(line -> line.split(" ")[3]).toList());
        assertAll(2, far);
    }
}
