package gyre.plans;

import static gyre.plans.Plans.assertAll;
import static gyre.plans.Plans.filled;
import static gyre.plans.Plans.hasOwnMemory;
import static gyre.plans.Plans.plan;
import static gyre.plans.Plans.printed;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static uk.ac.manchester.tornado.api.enums.DataTransferMode.EVERY_EXECUTION;
import static uk.ac.manchester.tornado.api.enums.DataTransferMode.FIRST_EXECUTION;
import static uk.ac.manchester.tornado.api.enums.DataTransferMode.UNDER_DEMAND;

import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import uk.ac.manchester.tornado.api.TaskGraph;
import uk.ac.manchester.tornado.api.TornadoExecutionPlan;
import uk.ac.manchester.tornado.api.TornadoExecutionResult;
import uk.ac.manchester.tornado.api.TornadoProfilerResult;
import uk.ac.manchester.tornado.api.annotations.Parallel;
import uk.ac.manchester.tornado.api.enums.ProfilerMode;
import uk.ac.manchester.tornado.api.exceptions.TornadoExecutionPlanException;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;

/** No result is lost, and no write of the host's, however the arrays are reached. */
class CoherenceTest {
    static final class State {
        private final int[][] rows = new int[2][1];
        private final int[] other = new int[1];
    }

    static final class Frame {
        private int[] scratch;
        private final int[] out = new int[16];
        private int count;

        void render() {
            for (@Parallel int i = 0; i < scratch.length; i++) {
                scratch[i] = i;
            }
            for (@Parallel int i = 0; i < out.length; i++) {
                out[i] = scratch[2 * i];
            }
        }

        void fillSome() {
            for (@Parallel int i = 0; i < count; i++) {
                out[i] = count;
            }
        }
    }

    static void copyRange(int[] in, int[] out, int from, int to) {
        for (@Parallel int i = from; i < to; i++) {
            out[i] = in[i];
        }
    }

    static void increment(int[] data) {
        for (@Parallel int i = 0; i < data.length; i++) {
            data[i]++;
        }
    }

    static void readBits(BitSet bits, int[] out) {
        for (@Parallel int i = 0; i < out.length; i++) {
            out[i] = bits.get(i) ? 1 : 0;
        }
    }

    static void fillRows(IntArray out, int rows, int columns, int pitch) {
        for (@Parallel int i = 0; i < rows; i++) {
            for (int j = 0; j < columns; j++) {
                out.set(i * pitch + 2 * j, 7);
                out.set(i * pitch + 2 * j + 1, 7);
            }
        }
    }

    static void addIndices(IntArray data) {
        for (@Parallel int i = 0; i < data.getSize(); i++) {
            data.set(i, data.get(i) + i);
        }
    }

    private static TornadoProfilerResult profile(TornadoExecutionPlan plan) {
        return plan.withProfiler(ProfilerMode.SILENT).execute().getProfilerResult();
    }

    @Test
    void clearingAnArrayReplacesTheResultsThatWereNotFetched() {
        IntArray data = new IntArray(8);
        TornadoExecutionPlan plan = plan(new TaskGraph("g").task("t", CoherenceTest::addIndices, data));
        for (int round = 0; round < 2; round++) {
            plan.execute();
            plan.execute();
            data.clear();
            assertEquals(0, data.get(7));
            plan.execute();
            data.clear();
            plan.execute();
            assertArrayEquals(new int[] {0, 1, 2, 3, 4, 5, 6, 7}, data.toHeapArray());
        }
    }

    @Test
    void aTransferLooksInsideTheJdksClasses() {
        int[] data = new int[2];
        for (Object holder : List.of(new ArrayList<>(List.of(data)), Map.of("a", data), Optional.of(data))) {
            data[0] = 0;
            TornadoExecutionResult result = plan(new TaskGraph("g").task("t", CoherenceTest::increment, data)
                    .transferToHost(UNDER_DEMAND, holder)).execute();
            assertEquals(0, data[0]);
            result.transferToHost(holder);
            assertEquals(1, data[0]);
        }
    }

    @Test
    void aBitSetIsSentAfterItHasGrown() {
        BitSet bits = new BitSet();
        int[] out = new int[200];
        TornadoExecutionPlan plan = plan(new TaskGraph("g").transferToDevice(EVERY_EXECUTION, bits)
                .task("t", CoherenceTest::readBits, bits, out).transferToHost(EVERY_EXECUTION, out));
        for (int bit : new int[] {1, 2, 199}) {
            bits.set(bit);
            plan.execute();
            assertEquals(1, out[bit]);
            assertEquals(bits.cardinality(), Arrays.stream(out).sum());
        }
    }

    @Test
    void aLoneArrayOfRowsStandsForTheRowsThatItHasNow() {
        int[][] rows = new int[2][1];
        TornadoExecutionPlan plan = plan(new TaskGraph("g").task("t", TransfersTest::incrementRows, rows)
                .transferToHost(UNDER_DEMAND, (Object[]) rows));
        plan.execute();
        rows[1] = new int[] {20};
        TornadoExecutionResult result = plan.execute();
        assertArrayEquals(new int[][] {{0}, {20}}, rows);
        result.transferToHost((Object[]) rows);
        assertArrayEquals(new int[][] {{2}, {21}}, rows);
    }

    @Test
    void residentRowsSurviveSwapsAndBeingConsumed() {
        State state = new State();
        TornadoExecutionPlan plan = plan(new TaskGraph("a").transferToDevice(FIRST_EXECUTION, state)
                        .task("t", TransfersTest::incrementRows, state.rows).transferToHost(UNDER_DEMAND, state),
                new TaskGraph("b").consumeFromDevice("a", state).task("t", CoherenceTest::increment, state.other));
        state.rows[0][0] = 100;
        for (int i = 0; i < 9; i++) {
            plan.execute();
            Collections.swap(Arrays.asList(state.rows), 0, 1);
        }
        plan.execute().transferToHost(state);
        assertArrayEquals(new int[][] {{10}, {110}}, state.rows);
        assertAll(10, state.other);
    }

    @Test
    void aProducerThatIsMovedKeepsItsConsumersResults() {
        IntArray shared = filled(1);
        IntArray sum = filled(0);
        TornadoExecutionPlan plan = plan(new TaskGraph("a").task("t", Plans::add, shared, shared, sum),
                new TaskGraph("b").consumeFromDevice("a", shared).task("t", Plans::increment, shared));
        plan.execute();
        plan.withGraph(0).withDevice(Plans.otherDevice());
        plan.withGraph(1).execute();
        plan.withGraph(0).execute();
        assertAll(6, sum);
    }

    @Test
    void aConsumerSeesWhatItsProducerSawOnAnyDevice() {
        int[] shared = new int[3];
        int[] out = new int[3];
        TornadoExecutionPlan plan = plan(new TaskGraph("a").task("t", Plans::twice, shared, new int[3]),
                new TaskGraph("b").consumeFromDevice("a", shared).task("t", Plans::twice, shared, out));
        plan.withGraph(hasOwnMemory() ? 0 : 1).withDevice(Plans.otherDevice()).withAllGraphs();
        for (int value = 1; value < 4; value++) {
            Arrays.fill(shared, value);
            plan.execute();
            assertAll(2 * value, out);
        }
    }

    @Test
    void twoGraphsMayEachWriteHalfOfAnOutput() {
        int[] in = new int[4];
        int[] out = new int[4];
        TornadoExecutionPlan plan = plan(
                new TaskGraph("a").task("t", CoherenceTest::copyRange, in, out, 0, 2)
                        .transferToHost(EVERY_EXECUTION, out),
                new TaskGraph("b").task("t", CoherenceTest::copyRange, in, out, 2, 4)
                        .transferToHost(EVERY_EXECUTION, out));
        for (int value = 1; value < 4; value++) {
            Arrays.fill(in, value);
            plan.execute();
            assertAll(value, out);
        }
    }

    @Test
    void threadsMayEachWriteHalfOfAnOutput() {
        int[] out = new int[2 * Plans.SIZE];
        List<CompletableFuture<Void>> halves = new ArrayList<>();
        for (int from : new int[] {0, Plans.SIZE}) {
            int[] in = new int[out.length];
            TornadoExecutionPlan plan = plan(new TaskGraph("g")
                    .task("t", CoherenceTest::copyRange, in, out, from, from + Plans.SIZE)
                    .transferToHost(EVERY_EXECUTION, out));
            halves.add(CompletableFuture.runAsync(() -> {
                for (int value = 1; value <= 300; value++) {
                    Arrays.fill(in, value);
                    plan.execute();
                    assertAll(value, Arrays.copyOfRange(out, from, from + Plans.SIZE));
                }
            }, work -> new Thread(work).start()));
        }
        halves.forEach(CompletableFuture::join);
    }

    @ParameterizedTest
    @CsvSource({"4, 3, 6, true", "3, 3, 6, false", "4, 2, 6, false", "4, 3, 5, false", "0, 3, 6, false"})
    void onlyAnOutputThatIsWrittenWholeIsNotSent(int rows, int columns, int pitch, boolean isWhole) {
        IntArray out = new IntArray(24);
        IntArray expected = new IntArray(24);
        TornadoExecutionPlan plan = plan(new TaskGraph("g")
                .task("t", CoherenceTest::fillRows, out, rows, columns, pitch).transferToHost(EVERY_EXECUTION, out));
        plan.execute();
        out.init(-1);
        expected.init(-1);
        fillRows(expected, rows, columns, pitch);
        assertEquals(isWhole || !hasOwnMemory(), profile(plan).getTotalBytesCopyIn() == 0);
        assertArrayEquals(expected.toHeapArray(), out.toHeapArray());
    }

    @Test
    void anOutputMayStopBeingWrittenWhole() {
        Frame frame = new Frame();
        TornadoExecutionPlan plan = plan(new TaskGraph("g").task("t", frame::fillSome)
                .transferToHost(EVERY_EXECUTION, frame));
        for (int count : new int[] {16, 16, 15, 16, 9}) {
            frame.count = count;
            Arrays.fill(frame.out, -1);
            plan.execute();
            assertEquals(count, Arrays.stream(frame.out).filter(value -> value == count).count());
            assertEquals(count == 16 ? 16 : -1, frame.out[15]);
        }
    }

    @Test
    void unnamedArraysBehaveAsInJava() {
        int[] in = new int[3];
        int[] out = new int[3];
        IntArray count = filled(0);
        TornadoExecutionPlan plan = plan(new TaskGraph("g").task("heap", Plans::twice, in, out)
                .task("native", Plans::increment, count));
        for (int value = 1; value < 5; value++) {
            Arrays.fill(in, value);
            count.set(0, 10 * value);
            plan.execute();
            assertAll(2 * value, out);
            assertArrayEquals(new int[] {10 * value + 1, value}, count.slice(0, 2).toHeapArray());
        }
    }

    @Test
    void unnamedNativeArraysCrossOnlyWhenTheHostTouchesThem() {
        IntArray weights = filled(3);
        IntArray temporary = filled(0);
        IntArray out = filled(0);
        long bytes = hasOwnMemory() ? out.getNumBytesOfSegment() : 0;
        TornadoExecutionPlan plan = plan(new TaskGraph("g").task("a", Plans::add, weights, weights, temporary)
                .task("b", Plans::add, temporary, weights, out).transferToHost(EVERY_EXECUTION, out));
        plan.execute();
        assertEquals(3, weights.get(0));
        TornadoProfilerResult steady = profile(plan);
        assertEquals(List.of(0L, bytes), List.of(steady.getTotalBytesCopyIn(), steady.getTotalBytesCopyOut()));
        weights.init(5);
        assertEquals(bytes, profile(plan).getTotalBytesCopyIn());
        assertAll(15, out);
        assertAll(10, temporary);
    }

    @Test
    void unnamedResultsReachOtherPlansAndOutliveTheirOwn() throws TornadoExecutionPlanException {
        IntArray count = filled(0);
        TaskGraph graph = new TaskGraph("g").task("t", Plans::increment, count);
        try (TornadoExecutionPlan first = plan(graph); TornadoExecutionPlan second = plan(graph)) {
            for (int i = 0; i < 3; i++) {
                first.execute();
                second.execute();
            }
        }
        assertAll(6, count);
        plan(graph).execute();
        System.gc();
        assertAll(7, count);
    }

    @Test
    void aTransferOverUnreadResultsIsReported() {
        IntArray lost = filled(0);
        TornadoExecutionPlan plan = plan(new TaskGraph("forgetful").transferToDevice(EVERY_EXECUTION, lost)
                .task("t", Plans::increment, lost));
        assertEquals("", printed(plan::execute));
        String warning = printed(plan::execute);
        assertTrue(warning.contains("the graph forgetful sends an array of 1000 elements"), warning);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void replacedScratchArraysAreLetGo(boolean isNamed) throws InterruptedException {
        Frame frame = new Frame();
        frame.scratch = new int[Plans.SIZE];
        WeakReference<int[]> first = new WeakReference<>(frame.scratch);
        TornadoExecutionPlan plan = plan(new TaskGraph("g").task("t", frame::render)
                .transferToHost(UNDER_DEMAND, isNamed ? frame : frame.out));
        plan.execute();
        long held = plan.getCurrentDeviceMemoryUsage();
        for (int i = 0; i < 10; i++) {
            frame.scratch = new int[Plans.SIZE];
            System.gc();
            plan.execute();
        }
        Plans.awaitCollection(first);
        assertNull(first.get());
        assertTrue(plan.getCurrentDeviceMemoryUsage() < 3 * held, plan.getCurrentDeviceMemoryUsage() + " bytes");
        plan.execute().transferToHost(frame.out);
        assertEquals(30, frame.out[15]);
    }
}
