package gyre.plans;

import static gyre.plans.Plans.plan;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static uk.ac.manchester.tornado.api.enums.DataTransferMode.UNDER_DEMAND;

import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import javax.management.JMException;
import javax.management.ObjectName;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import uk.ac.manchester.tornado.api.TaskGraph;
import uk.ac.manchester.tornado.api.TornadoExecutionPlan;
import uk.ac.manchester.tornado.api.enums.ProfilerMode;
import uk.ac.manchester.tornado.api.exceptions.TornadoExecutionPlanException;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;

/** Fails each native allocation of a plan's life in turn, in a JVM with tests/faults/preloaded_allocator.c. */
@Tag("host")
class AllocationFailuresTest {
    static native void arm(int step);

    static native int disarm();

    static final class Sweep {
        private Sweep() { }

        private static void live() throws TornadoExecutionPlanException {
            IntArray a = Plans.filled(1);
            int[] out = new int[1];
            TaskGraph first = Plans.incrementing("first", a).transferToHost(UNDER_DEMAND, out)
                    .task("twice", Plans::twice, new int[] {21}, out);
            try (TornadoExecutionPlan plan = plan(first, new TaskGraph("second").consumeFromDevice("first", a))) {
                plan.withDevice("first.t", plan.getDevice(0)).withMemoryLimit("1GB").withProfiler(ProfilerMode.SILENT);
                plan.execute().transferToHost(out);
                if (a.get(0) != 2 || out[0] != 42 || plan.getDevice(0).getDescription().isEmpty()) {
                    throw new AssertionError("A wrong result");
                }
            }
        }

        private static String references() throws JMException {
            Object threads = ManagementFactory.getPlatformMBeanServer().invoke(
                    new ObjectName("com.sun.management:type=DiagnosticCommand"), "threadPrint", new Object[1],
                    new String[] {String[].class.getName()});
            return threads.toString().lines().filter(line -> line.startsWith("JNI global")).findFirst().orElseThrow();
        }

        private static boolean runsOutOfMemory() throws TornadoExecutionPlanException {
            try {
                live();
                return false;
            } catch (OutOfMemoryError e) {
                return true;
            }
        }

        public static void main(String[] arguments) throws JMException, TornadoExecutionPlanException {
            System.load(System.getenv("LD_PRELOAD"));
            live();
            references();
            String before = references();
            int thrown = 0;
            int blocks = 0;
            // The runtime can do without a few of its allocations.
            for (int step = 0; blocks == 0; step++) {
                arm(step);
                thrown += runsOutOfMemory() ? 1 : 0;
                blocks = disarm();
            }
            System.out.print(blocks < 0 && before.equals(references()) ? thrown + " thrown"
                    : blocks + " blocks left after " + thrown + "; " + before + ", then " + references());
        }
    }

    @Test
    void eachThrowsOutOfMemoryErrorAndLeaksNothing() throws IOException {
        // With no compiler at work, the JVM's own references stay as they are.
        ProcessBuilder command = Plans.command(Sweep.class, "-Xint", "-Xcheck:jni");
        Path allocator = Path.of(System.getProperty("tests.home"), "tests/libpreloaded_allocator.so");
        command.environment().put("LD_PRELOAD", allocator.toAbsolutePath().toString());
        String output = Plans.outputOf(command.start());
        assertTrue(output.matches("[1-9]\\d+ thrown"), output);
    }
}
