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
import static uk.ac.manchester.tornado.api.enums.DataTransferMode.EVERY_EXECUTION;
import static uk.ac.manchester.tornado.api.enums.DataTransferMode.UNDER_DEMAND;

import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import uk.ac.manchester.tornado.api.TaskGraph;
import uk.ac.manchester.tornado.api.TornadoExecutionPlan;
import uk.ac.manchester.tornado.api.common.TornadoDevice;
import uk.ac.manchester.tornado.api.exceptions.TornadoRuntimeException;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;

/** Several graphs in a plan, and several devices under them. */
class GraphsTest {
    private static void nothing(IntArray unused) { }

    private static TaskGraph persisting(String name, IntArray a) {
        return new TaskGraph(name).task("t", Plans::increment, a).persistOnDevice(a);
    }

    private static TaskGraph doubling(TaskGraph graph, IntArray a, IntArray out) {
        return graph.task("t", Plans::add, a, a, out).transferToHost(EVERY_EXECUTION, out);
    }

    @Test
    void aSelectedGraphStaysSelected() {
        IntArray a = filled(0);
        IntArray b = filled(0);
        TornadoExecutionPlan plan = plan(Plans.incrementing("a", a), Plans.incrementing("b", b));
        plan.withGraph(1);
        plan.execute();
        plan.execute();
        plan.withAllGraphs().execute();
        assertAll(1, a);
        assertAll(3, b);
    }

    @Test
    void graphsShareOnlyWhatTheyConsume() {
        IntArray a = filled(1);
        IntArray consumed = filled(0);
        IntArray separate = filled(0);
        plan(persisting("first", a), doubling(new TaskGraph("second").consumeFromDevice("first", a), a, consumed),
                doubling(new TaskGraph("third"), a, separate)).execute();
        assertAll(1, a);
        assertAll(4, consumed);
        assertAll(2, separate);
    }

    @Test
    void consumingFollowsWhicheverGraphRanLast() {
        IntArray a = filled(0);
        IntArray out = filled(0);
        TornadoExecutionPlan plan = plan(persisting("one", a), persisting("other", a),
                doubling(new TaskGraph("reader").consumeFromDevice(a), a, out));
        plan.withGraph(0).withWarmUpIterations(3);
        plan.withGraph(2).withWarmUpIterations(4);
        assertAll(6, out);
        plan.withGraph(1).execute();
        plan.withGraph(2).execute();
        assertAll(2, out);
    }

    @Test
    void aGraphCanSendAnArrayOnlyToPassItOn() {
        IntArray a = filled(0);
        IntArray out = filled(0);
        TornadoExecutionPlan plan = plan(new TaskGraph("send").transferToDevice(EVERY_EXECUTION, a)
                .task("t", GraphsTest::nothing, a).persistOnDevice(a),
                doubling(new TaskGraph("use").consumeFromDevice("send", a), a, out));
        for (int value = 1; value < 5; value++) {
            a.init(value);
            plan.execute();
            assertAll(2 * value, out);
        }
    }

    @Test
    void aMappedArrayIsAViewOfAnother() {
        IntArray whole = IntArray.fromArray(IntStream.range(0, 100).toArray());
        IntArray part = new IntArray(4);
        TornadoExecutionPlan plan = plan(persisting("whole", whole), new TaskGraph("part")
                .transferToDevice(UNDER_DEMAND, part).task("t", Plans::increment, part)
                .transferToHost(EVERY_EXECUTION, part));
        plan.withGraph(0).execute();
        plan.mapOnDeviceMemoryRegion(part, whole, 11, 0, 1);
        plan.withGraph(1).execute().transferToHost(whole);
        assertArrayEquals(new int[] {13, 14, 15, 16}, part.toHeapArray());
        assertArrayEquals(new int[] {11, 13, 14, 15, 16, 16}, whole.slice(10, 6).toHeapArray());
        assertFails(TornadoRuntimeException.class, "out of bounds",
                () -> plan.mapOnDeviceMemoryRegion(part, whole, 97, 0, 1));
    }

    @Test
    void residentDataMovesWithItsGraph() {
        TornadoDevice other = otherDevice();
        IntArray a = filled(0);
        TornadoExecutionPlan plan = plan(persisting("g", a));
        plan.withPreCompilation().execute();
        long held = plan.getCurrentDeviceMemoryUsage();
        plan.withDevice(other).execute();
        assertEquals(other, plan.getDevice(0));
        assertEquals(held, plan.getCurrentDeviceMemoryUsage());
        plan.withDevice(TornadoExecutionPlan.DEFAULT_DEVICE).execute().transferToHost(a);
        assertAll(3, a);
    }

    @Test
    void tasksOfOneGraphCanSitOnDifferentDevices() {
        IntArray a = filled(0);
        TornadoExecutionPlan plan = plan(Plans.incrementing("g", a).task("far", Plans::increment, a)
                .task("near", Plans::increment, a));
        String threads = printed(() -> plan.withDevice("g.far", otherDevice()).withThreadInfo().execute());
        plan.withoutThreadInfo().execute();
        assertAll(6, a);
        assertEquals(2, threads.lines().filter(line -> line.contains("Backend")).distinct().count(), threads);
    }

    @Test
    void aSteadyGraphStillSeesNewDataAndStillThrows() {
        IntArray indices = filled(0);
        IntArray table = filled(0);
        IntArray out = filled(0);
        TornadoExecutionPlan plan = plan(new TaskGraph("g").transferToDevice(EVERY_EXECUTION, indices, table)
                .task("gather", Plans::gather, indices, table, out).task("bump", Plans::increment, out)
                .transferToHost(EVERY_EXECUTION, out)).withCUDAGraph();
        for (int round = 0; round < 20; round++) {
            table.init(round);
            indices.set(5, round % 8 == 7 ? -round : 0);
            if (round % 8 == 7) {
                assertFails(IndexOutOfBoundsException.class, "Index " + -round, plan::execute);
            } else {
                plan.execute();
                assertAll(round + 1, out);
            }
        }
    }

    @Test
    void neighbouringElementWiseTasksBecomeOneLaunch() {
        IntArray a = filled(1);
        IntArray out = filled(0);
        TaskGraph graph = Plans.incrementing("g", a).task("add", Plans::add, a, a, out)
                .task("bump", Plans::increment, out).transferToHost(EVERY_EXECUTION, out);
        String steps = printed(() -> withProperty("tornado.print.bytecodes", "true", () -> plan(graph).execute()));
        assertEquals(1, steps.lines().filter(line -> line.contains("LAUNCH")).count(), steps);
        assertAll(2, a);
        assertAll(5, out);
    }

    @Test
    void theFirstOfManyTasksToFailIsReported() {
        IntArray table = filled(0);
        TaskGraph graph = new TaskGraph("g");
        for (int i = 0; i < 200; i++) {
            graph.task("t" + i, Plans::gather, filled(i < 150 ? 0 : -i), table, filled(0));
        }
        assertFails(IndexOutOfBoundsException.class, "Index -150 ", plan(graph)::execute);
    }
}
