package gyre.plans;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;
import static uk.ac.manchester.tornado.api.enums.DataTransferMode.EVERY_EXECUTION;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.lang.ref.Reference;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.logging.Filter;
import java.util.logging.Logger;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.function.Executable;
import uk.ac.manchester.tornado.api.ImmutableTaskGraph;
import uk.ac.manchester.tornado.api.TaskGraph;
import uk.ac.manchester.tornado.api.TornadoDeviceMap;
import uk.ac.manchester.tornado.api.TornadoExecutionPlan;
import uk.ac.manchester.tornado.api.annotations.Parallel;
import uk.ac.manchester.tornado.api.common.TornadoDevice;
import uk.ac.manchester.tornado.api.enums.TornadoDeviceType;
import uk.ac.manchester.tornado.api.enums.TornadoVMBackendType;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;

/** Small kernels, and what the tests of plans have in common. */
final class Plans {
    static final int SIZE = 1000;

    private Plans() { }

    static void increment(IntArray a) {
        for (@Parallel int i = 0; i < a.getSize(); i++) {
            a.set(i, a.get(i) + 1);
        }
    }

    static void add(IntArray a, IntArray b, IntArray sum) {
        for (@Parallel int i = 0; i < sum.getSize(); i++) {
            sum.set(i, a.get(i) + b.get(i));
        }
    }

    static void twice(int[] in, int[] out) {
        for (@Parallel int i = 0; i < out.length; i++) {
            out[i] = 2 * in[i];
        }
    }

    static void gather(IntArray indices, IntArray table, IntArray out) {
        for (@Parallel int i = 0; i < out.getSize(); i++) {
            out.set(i, table.get(indices.get(i)));
        }
    }

    static TornadoExecutionPlan plan(TaskGraph... graphs) {
        return new TornadoExecutionPlan(Stream.of(graphs).map(TaskGraph::snapshot).toArray(ImmutableTaskGraph[]::new));
    }

    /** Returns a graph that sends an array, adds one to each element, and fetches it. */
    static TaskGraph incrementing(String name, IntArray a) {
        return new TaskGraph(name).transferToDevice(EVERY_EXECUTION, a).task("t", Plans::increment, a)
                .transferToHost(EVERY_EXECUTION, a);
    }

    static IntArray filled(int value) {
        IntArray array = new IntArray(SIZE);
        array.init(value);
        return array;
    }

    static void assertAll(int expected, IntArray array) {
        assertAll(expected, array.toHeapArray());
    }

    static void assertAll(int expected, int[] array) {
        assertArrayEquals(new int[] {expected}, IntStream.of(array).distinct().toArray());
    }

    static <T extends Throwable> T assertFails(Class<T> type, String partOfMessage, Executable action) {
        T thrown = assertThrows(type, action);
        assertTrue(thrown.getMessage().contains(partOfMessage), thrown.getMessage());
        return thrown;
    }

    /** Returns what an action writes to both standard streams, and the warnings that it logs. */
    static String printed(Runnable action) {
        PrintStream out = System.out;
        PrintStream err = System.err;
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        PrintStream both = new PrintStream(bytes, true, StandardCharsets.UTF_8);
        Logger log = Logger.getLogger("gyre");
        Filter filter = log.getFilter();
        System.setOut(both);
        System.setErr(both);
        log.setFilter(warning -> {
            both.println(warning.getMessage());
            return false;
        });
        try {
            action.run();
        } finally {
            log.setFilter(filter);
            System.setOut(out);
            System.setErr(err);
        }
        return bytes.toString(StandardCharsets.UTF_8);
    }

    static void withProperty(String name, String value, Runnable action) {
        gyre.kernels.Settings.with(name, value, action);
    }

    /** Runs a program on the CPU device in a process of its own, and returns what it wrote. */
    static String launch(Class<?> program, String... options) throws IOException {
        return outputOf(start(program, options));
    }

    static String outputOf(Process process) throws IOException {
        return new String(process.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
    }

    static Process start(Class<?> program, String... options) throws IOException {
        return command(program, options).start();
    }

    static ProcessBuilder command(Class<?> program, String... options) {
        Path home = Path.of(System.getProperty("tests.home"));
        List<String> line = new ArrayList<>(List.of(home.resolve("bin/gyre").toString(), "-Dgyre.device=cpu",
                "-XX:TieredStopAtLevel=1", "-Dtornado.recover.bailout=false"));
        line.addAll(List.of(options));
        line.addAll(List.of("-cp", home.resolve("tests/classes").toString(), program.getName()));
        return new ProcessBuilder(line).redirectErrorStream(true);
    }

    static void awaitCollection(Reference<?> watched) throws InterruptedException {
        for (int i = 0; i < 500 && watched.get() != null; i++) {
            System.gc();
            Thread.sleep(10);
        }
    }

    static boolean hasOwnMemory() {
        return !isNativeCpu(TornadoExecutionPlan.DEFAULT_DEVICE);
    }

    // A simulated processor has the same back end.
    private static boolean isNativeCpu(TornadoDevice device) {
        return device.getTornadoVMBackend() == TornadoVMBackendType.JAVA
                && device.getDeviceType() == TornadoDeviceType.CPU;
    }

    /** Returns a device besides the default, or skips the test. */
    static TornadoDevice otherDevice() {
        List<TornadoDevice> others = new TornadoDeviceMap().getDevicesByType(TornadoDeviceType.ALL)
                .filter(device -> !device.equals(TornadoExecutionPlan.DEFAULT_DEVICE))
                .filter(device -> isNativeCpu(device) || !hasOwnMemory())
                .toList();
        assumeTrue(!others.isEmpty(), "This machine has one device");
        return others.get(0);
    }
}
