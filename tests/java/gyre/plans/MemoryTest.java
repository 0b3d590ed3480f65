package gyre.plans;

import static gyre.plans.Plans.assertAll;
import static gyre.plans.Plans.assertFails;
import static gyre.plans.Plans.filled;
import static gyre.plans.Plans.hasOwnMemory;
import static gyre.plans.Plans.plan;
import static gyre.plans.Plans.printed;
import static gyre.plans.Plans.withProperty;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static uk.ac.manchester.tornado.api.enums.DataTransferMode.EVERY_EXECUTION;
import static uk.ac.manchester.tornado.api.enums.DataTransferMode.UNDER_DEMAND;

import java.lang.ref.WeakReference;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import uk.ac.manchester.tornado.api.TaskGraph;
import uk.ac.manchester.tornado.api.TornadoExecutionPlan;
import uk.ac.manchester.tornado.api.annotations.Parallel;
import uk.ac.manchester.tornado.api.exceptions.TornadoBailoutRuntimeException;
import uk.ac.manchester.tornado.api.exceptions.TornadoMemoryException;
import uk.ac.manchester.tornado.api.exceptions.TornadoOutOfMemoryException;
import uk.ac.manchester.tornado.api.exceptions.TornadoRuntimeException;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;

/** Limits, batches, and giving memory back. */
class MemoryTest {
    private static final long ARRAY_BYTES = filled(0).getNumBytesOfSegmentWithHeader();

    static void addIndex(IntArray in, int[] out) {
        for (@Parallel int i = 0; i < in.getSize(); i++) {
            out[i] = in.get(i) + i + out.length;
        }
    }

    static void reverse(IntArray in, int[] out) {
        for (@Parallel int i = 0; i < out.length; i++) {
            out[i] = in.get(out.length - 1 - i);
        }
    }

    static void markRange(int[] out, int from, int to) {
        for (@Parallel int i = from; i < to; i++) {
            out[i] += i;
        }
    }

    static void reverseThroughScratch(int[] data) {
        int[] scratch = new int[data.length];
        for (@Parallel int i = 0; i < data.length; i++) {
            scratch[i] = data[i];
        }
        for (@Parallel int i = 0; i < data.length; i++) {
            data[i] = scratch[data.length - 1 - i];
        }
    }

    @Test
    void freeingStartsAgainFromTheHost() throws Exception {
        IntArray a = filled(0);
        TornadoExecutionPlan plan = plan(new TaskGraph("g").task("t", Plans::increment, a)
                .transferToHost(UNDER_DEMAND, a));
        plan.withWarmUpIterations(5);
        assertEquals(ARRAY_BYTES, plan.getCurrentDeviceMemoryUsage());
        assertEquals(0, plan.freeDeviceMemory().getCurrentDeviceMemoryUsage());
        plan.execute().transferToHost(a);
        assertAll(1, a);
        plan.close();
        plan.close();
        assertEquals(0, plan.getCurrentDeviceMemoryUsage());
        assertFails(TornadoRuntimeException.class, "closed", plan::execute);
    }

    @ParameterizedTest
    @ValueSource(strings = {"4KB", " 3.9 kb ", "0.000004GB", "4015B", "3 KiB"})
    void aLimitStopsTheExecutionBeforeItStarts(String limit) {
        IntArray a = filled(0);
        TornadoExecutionPlan plan = plan(Plans.incrementing("g", a)).withMemoryLimit(limit);
        assertFails(TornadoMemoryException.class, "need " + ARRAY_BYTES + " bytes", plan::execute);
        assertAll(0, a);
        plan.withMemoryLimit("4016B").execute();
        plan.withoutMemoryLimit().execute();
        assertAll(2, a);
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "12", "MB", "-1MB", "0GB", "1.2.3GB", "1 parsec", "99999999999TB"})
    void whatIsNotASizeIsRefused(String size) {
        TornadoExecutionPlan plan = plan(Plans.incrementing("g", filled(0)));
        assertFails(TornadoRuntimeException.class, "\"" + size + "\" is not a size", () -> plan.withBatch(size));
    }

    @Test
    void theDevicesMemoryCanBeCapped() {
        withProperty("tornado.device.memory", "1KB", () -> assertFails(TornadoOutOfMemoryException.class,
                "tornado.device.memory is 1024", plan(Plans.incrementing("g", filled(0)))::execute));
        IntArray fitting = filled(0);
        withProperty("tornado.device.memory", "4KB", () -> plan(Plans.incrementing("g", fitting)).execute());
        assertAll(1, fitting);
    }

    @Test
    void batchesKeepJavasIndicesAndLengths() {
        IntArray a = filled(5);
        int[] out = new int[Plans.SIZE];
        TornadoExecutionPlan plan = plan(Plans.incrementing("g", a).task("index", MemoryTest::addIndex, a, out)
                .transferToHost(EVERY_EXECUTION, out)).withBatch("1.2KB");
        plan.withWarmUpIterations(2);
        assertAll(7, a);
        assertArrayEquals(IntStream.range(0, Plans.SIZE).map(i -> 7 + i + Plans.SIZE).toArray(), out);
        assertEquals(hasOwnMemory() ? 0 : 2 * ARRAY_BYTES, plan.getCurrentDeviceMemoryUsage());
    }

    private static TornadoExecutionPlan markingInBatches(int[] out, int from, int to) {
        return plan(new TaskGraph("g").task("t", MemoryTest::markRange, out, from, to)).withBatch("1KB");
    }

    @ParameterizedTest
    @CsvSource({"5, 1000", "5, 7", "260, 740", "750, 1000", "9, 3", "-3, -5"})
    void batchesKeepALoopsBounds(int from, int to) {
        int[] out = new int[Plans.SIZE];
        TornadoExecutionPlan plan = markingInBatches(out, from, to);
        assertEquals("", printed(plan::execute));
        assertArrayEquals(IntStream.range(0, Plans.SIZE).map(i -> i >= from && i < to ? i : 0).toArray(), out);
        assertEquals(hasOwnMemory(), plan.getCurrentDeviceMemoryUsage() == 0);
    }

    @ParameterizedTest
    @CsvSource({"-2, 1000, -2", "-9, -5, -9", "5, 1001, 1000", "2000, 2001, 2000"})
    void batchesThrowOutsideTheArray(int from, int to, int index) {
        assertFails(ArrayIndexOutOfBoundsException.class, "Index " + index + " out of bounds for length 1000",
                markingInBatches(new int[Plans.SIZE], from, to)::execute);
    }

    @Test
    void aTasksOwnArrayIsNotCutIntoBatches() {
        int[] data = IntStream.range(0, Plans.SIZE).toArray();
        printed(plan(new TaskGraph("g").task("t", MemoryTest::reverseThroughScratch, data)).withBatch("1KB")::execute);
        assertArrayEquals(IntStream.range(0, Plans.SIZE).map(i -> Plans.SIZE - 1 - i).toArray(), data);
    }

    @Test
    void aGraphThatCannotBeCutRunsWhole() {
        IntArray in = IntArray.fromArray(IntStream.range(0, Plans.SIZE).toArray());
        int[] out = new int[Plans.SIZE];
        String warning = printed(plan(new TaskGraph("g").task("t", MemoryTest::reverse, in, out)
                .transferToHost(EVERY_EXECUTION, out)).withBatch("1KB")::execute);
        assertArrayEquals(IntStream.range(0, Plans.SIZE).map(i -> Plans.SIZE - 1 - i).toArray(), out);
        assertEquals(hasOwnMemory(), warning.contains("runs whole"), warning);
    }

    @Test
    void batchesNeedArraysOfOneShape() {
        assertFails(TornadoBailoutRuntimeException.class, "differ in length",
                plan(new TaskGraph("g").task("t", Plans::twice, new int[900], new int[800])).withBatch("1KB")::execute);
    }

    @Test
    void aDroppedPlanLetsGoOfItsArrays() throws InterruptedException {
        WeakReference<int[]> watched = runAndDrop();
        Plans.awaitCollection(watched);
        assertNull(watched.get());
    }

    private static WeakReference<int[]> runAndDrop() {
        int[] data = {1};
        plan(new TaskGraph("g").task("t", Plans::twice, data, data).transferToHost(EVERY_EXECUTION, data)).execute();
        return new WeakReference<>(data);
    }
}
