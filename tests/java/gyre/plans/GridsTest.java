package gyre.plans;

import static gyre.plans.Plans.assertAll;
import static gyre.plans.Plans.assertFails;
import static gyre.plans.Plans.filled;
import static gyre.plans.Plans.plan;
import static gyre.plans.Plans.printed;
import static gyre.plans.Plans.withProperty;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static uk.ac.manchester.tornado.api.enums.DataTransferMode.EVERY_EXECUTION;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import uk.ac.manchester.tornado.api.GridScheduler;
import uk.ac.manchester.tornado.api.KernelContext;
import uk.ac.manchester.tornado.api.TaskGraph;
import uk.ac.manchester.tornado.api.TornadoExecutionPlan;
import uk.ac.manchester.tornado.api.WorkerGrid;
import uk.ac.manchester.tornado.api.WorkerGrid1D;
import uk.ac.manchester.tornado.api.exceptions.TornadoRuntimeException;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;

class GridsTest {
    private final IntArray out = filled(0);
    private final WorkerGrid grid = new WorkerGrid1D(64);
    private final TornadoExecutionPlan plan = plan(new TaskGraph("g").transferToDevice(EVERY_EXECUTION, out)
            .task("t", GridsTest::noteGroupSize, new KernelContext(), out).transferToHost(EVERY_EXECUTION, out))
            .withGridScheduler(new GridScheduler("g.t", grid));

    static void noteGroupSize(KernelContext context, IntArray out) {
        out.set(context.globalIdx, context.localGroupSizeX);
    }

    static void mark(KernelContext context, IntArray out) {
        out.set(context.globalIdx, 1);
    }

    private TaskGraph marking(String task) {
        return new TaskGraph("g").task(task, GridsTest::mark, new KernelContext(), out)
                .transferToHost(EVERY_EXECUTION, out);
    }

    private void assertGroups(int items, int groupSize) {
        assertAll(groupSize, out.slice(0, items));
        assertAll(0, out.slice(items, out.getSize() - items));
        out.clear();
    }

    @Test
    void aGridIsReadAtEachExecution() {
        grid.setLocalWork(16, 1, 1);
        plan.withWarmUpIterations(4);
        assertGroups(64, 16);
        grid.setGlobalWork(96, 1, 1);
        plan.execute();
        assertGroups(96, 16);
        grid.setLocalWork(32, 1, 1);
        plan.execute();
        assertGroups(96, 32);
        grid.setGlobalWork(0, 1, 1);
        plan.execute();
        assertAll(0, out);
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 7, 257, 768, 999})
    void aChosenGroupDividesTheGrid(int items) {
        grid.setGlobalWork(items, 1, 1);
        plan.execute();
        assertEquals(0, items % out.get(0));
        assertGroups(items, out.get(0));
    }

    @ParameterizedTest
    @ValueSource(longs = {48, 1L << 32, -4})
    void anImpossibleGroupThatTheTaskCanSeeIsAnError(long size) {
        grid.setLocalWork(size, 1, 1);
        assertFails(TornadoRuntimeException.class, "local size [" + size, plan::execute);
        assertFails(TornadoRuntimeException.class, "local size [" + size, plan::execute);
        assertAll(0, out);
        grid.setLocalWork(32, 1, 1);
        plan.execute();
        assertGroups(64, 32);
    }

    @Test
    void anImpossibleGroupThatTheTaskCannotSeeIsDroppedWithOneWarning() {
        grid.setLocalWork(48, 1, 1);
        TornadoExecutionPlan blind = plan(marking("t")).withGridScheduler(new GridScheduler("g.t", grid));
        String warnings = printed(() -> blind.withWarmUpIterations(3));
        assertEquals(1, warnings.lines().filter(line -> line.contains("local size [48")).count(), warnings);
        assertGroups(64, 1);
    }

    @Test
    void aTaskThatUsesIdsNeedsAGrid() {
        assertFails(TornadoRuntimeException.class, "g.t runs once for each work-item", plan(marking("t"))::execute);
        assertAll(0, out);
    }

    static void fillByFirst(KernelContext context, IntArray all) {
        if (context.globalIdx != 0) {
            return;
        }
        for (int i = 0; i < all.getSize(); i++) {
            all.set(i, all.get(i) + 3);
        }
    }

    @Test
    void aTaskWhoseFirstWorkItemDoesAllNeedsNoGrid() {
        plan(new TaskGraph("g").task("t", GridsTest::fillByFirst, new KernelContext(), out)
                .transferToHost(EVERY_EXECUTION, out)).execute();
        assertAll(3, out);
    }

    @Test
    void theGridMayComeAfterCompilingOrMapping() {
        IntArray whole = filled(0);
        TornadoExecutionPlan early = plan(marking("t"), Plans.incrementing("h", whole)).withPreCompilation();
        assertFails(TornadoRuntimeException.class, "g.t runs once for each work-item", early::execute);
        early.mapOnDeviceMemoryRegion(out, whole, 0, 1, 0);
        early.withGridScheduler(new GridScheduler("g.t", new WorkerGrid1D(Plans.SIZE))).withGraph(0).execute();
        assertAll(1, out);
    }

    @Test
    void anImpossibleGridIsAnError() {
        grid.setGlobalWork(-1, 1, 1);
        assertFails(TornadoRuntimeException.class, "a side of -1", plan::execute);
        assertFails(TornadoRuntimeException.class, "a side of -1", plan::execute);
        grid.setGlobalWork(64, 1, 1);
        grid.setGlobalOffset(8, 0, 0);
        assertFails(TornadoRuntimeException.class, "offset", plan::execute);
        assertAll(0, out);
    }

    @Test
    void aGridForNoTaskIsAnError() {
        assertFails(TornadoRuntimeException.class, "[g.typo], and the tasks are [g.t]",
                () -> plan.withGridScheduler(new GridScheduler("g.typo", grid)));
    }

    private TornadoExecutionPlan withSpareGrid(String name) {
        GridScheduler grids = new GridScheduler("g.t", grid);
        grids.addWorkerGrid(name, grid);
        return plan(marking("t").task("increment1", Plans::increment, out)).withGridScheduler(grids);
    }

    @ParameterizedTest
    @ValueSource(strings = {"g.incremnet1", "g.increment", "G.Increment1", "g:increment1", "increment1"})
    void aGridThatNearlyNamesATaskWithNoneIsAnError(String name) {
        assertFails(TornadoRuntimeException.class, name + "\", which is no task", withSpareGrid(name)::execute);
        assertAll(0, out);
    }

    @ParameterizedTest
    @ValueSource(strings = {"g.increment2", "g.tt", "other.increment1", "g.scale"})
    void aGridMayBeForAnotherPlan(String name) {
        withSpareGrid(name).execute();
        assertEquals(2, out.get(0));
    }

    @Test
    void propertiesCanGiveTheGrid() {
        TaskGraph graph = new TaskGraph("p").task("t", GridsTest::noteGroupSize, new KernelContext(), out)
                .transferToHost(EVERY_EXECUTION, out);
        withProperty("p.t.global.workgroup.size", " 40 ",
                () -> withProperty("p.t.local.workgroup.size", "8, 1", () -> plan(graph).execute()));
        assertGroups(40, 8);
    }
}
