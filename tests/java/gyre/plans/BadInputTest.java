package gyre.plans;

import static gyre.plans.Plans.assertAll;
import static gyre.plans.Plans.assertFails;
import static gyre.plans.Plans.filled;
import static gyre.plans.Plans.plan;
import static gyre.plans.Plans.withProperty;
import static uk.ac.manchester.tornado.api.enums.DataTransferMode.EVERY_EXECUTION;
import static uk.ac.manchester.tornado.api.enums.DataTransferMode.FIRST_EXECUTION;

import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import uk.ac.manchester.tornado.api.DataRange;
import uk.ac.manchester.tornado.api.ImmutableTaskGraph;
import uk.ac.manchester.tornado.api.TaskGraph;
import uk.ac.manchester.tornado.api.TornadoExecutionPlan;
import uk.ac.manchester.tornado.api.TornadoExecutionResult;
import uk.ac.manchester.tornado.api.exceptions.TornadoBackendNotFound;
import uk.ac.manchester.tornado.api.exceptions.TornadoDeviceNotFound;
import uk.ac.manchester.tornado.api.exceptions.TornadoRuntimeException;
import uk.ac.manchester.tornado.api.exceptions.TornadoTaskRuntimeException;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;

@Tag("host")
class BadInputTest {
    private final IntArray a = filled(0);
    private final TaskGraph graph = Plans.incrementing("g", a);

    private static void assertRefused(String partOfMessage, Executable action) {
        assertFails(TornadoRuntimeException.class, partOfMessage, action);
    }

    @Test
    void graphsNameWhatIsWrong() {
        assertFails(TornadoTaskRuntimeException.class, "already has a task named t",
                () -> graph.task("t", Plans::increment, a));
        assertRefused("name of a graph is null", () -> new TaskGraph(null));
        assertRefused("name of a task is null", () -> graph.task(null, Plans::increment, a));
        assertRefused("null was passed to transferToDevice", () -> graph.transferToDevice(FIRST_EXECUTION, a, null));
        assertRefused("Integer 3 cannot be an output", () -> graph.transferToHost(EVERY_EXECUTION, 3));
        assertRefused("7 is not a DataTransferMode", () -> graph.transferToHost(7, a));
        plan(graph).execute();
        assertAll(1, a);
    }

    @Test
    void aGraphHasLimits() {
        assertFails(TornadoTaskRuntimeException.class, "the limit is 4096",
                () -> graph.task("wide", Object.class.getMethod("hashCode"), new Object[4097]));
        for (int i = 1; i < 65_536; i++) {
            graph.task(Integer.toString(i), Plans::increment, a);
        }
        assertFails(TornadoTaskRuntimeException.class, "65536 tasks", () -> graph.task("last", Plans::increment, a));
    }

    @Test
    void aKernelsMessageKeepsEveryCharacter() {
        String message = "\u00e9 \ud83c\udf00 \ud7ff";
        assertFails(IllegalStateException.class, message, plan(new TaskGraph("g").task("t", (IntArray in) -> {
            if (in.get(0) == 0) {
                throw new IllegalStateException(message);
            }
        }, a))::execute);
    }

    @Test
    void plansNameWhatIsWrong() {
        TornadoExecutionPlan plan = plan(graph);
        TornadoExecutionResult result = plan.execute();
        assertRefused("graph is null", () -> new TornadoExecutionPlan((ImmutableTaskGraph) null));
        assertRefused("no graph 1", () -> plan.withGraph(1));
        assertRefused("device is null", () -> plan.withDevice(null));
        assertRefused("no task \"t\"", () -> plan.withDevice("t", TornadoExecutionPlan.DEFAULT_DEVICE));
        assertRefused("no result 1", () -> plan.getPlanResult(1));
        assertRefused("in no graph of this plan", () -> result.transferToHost(filled(0)));
        assertRefused("out of bounds", () -> result.transferToHost(new DataRange(a).withOffset(999).withSize(2)));
        assertRefused("\"nowhere\"", plan(graph.consumeFromDevice("nowhere", a))::execute);
        assertAll(1, a);
    }

    @Test
    void anAbsentDeviceListsTheOthers() {
        assertFails(TornadoBackendNotFound.class, "0:0", () -> TornadoExecutionPlan.getDevice(99, 0));
        assertFails(TornadoDeviceNotFound.class, "0:0", () -> TornadoExecutionPlan.getDevice(0, -1));
        for (String key : List.of("gyre.device", "g.device", "g.t.device")) {
            withProperty(key, "abacus", () -> assertFails(TornadoDeviceNotFound.class, key + "=abacus",
                    () -> plan(graph).execute()));
        }
        withProperty("g.t.device", "0:99", () -> assertFails(TornadoDeviceNotFound.class, "cpu", plan(graph)::execute));
        assertAll(0, a);
    }

    @Test
    void optionsForgiveCaseAndBlanksButNotTypos() {
        withProperty("gyre.device", " CPU\n", () -> withProperty("gyre.math", "Exact ", () -> plan(graph).execute()));
        withProperty("g.t.device", " 0 : 0 ", () -> plan(graph).execute());
        withProperty("tornado.enable.fastMathOptimizations", "whatever", () -> plan(graph).execute());
        assertAll(3, a);
        withProperty("gyre.math", "quick", () -> assertRefused("exact, default, fused or fast", () -> plan(graph)));
        withProperty("gyre.checks", "nope", () -> assertRefused("gyre.checks must be true or", () -> plan(graph)));
    }
}
