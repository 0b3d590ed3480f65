package gyre.plans;

import static gyre.plans.Plans.SIZE;
import static gyre.plans.Plans.assertAll;
import static gyre.plans.Plans.assertFails;
import static gyre.plans.Plans.filled;
import static gyre.plans.Plans.plan;
import static gyre.plans.Plans.printed;
import static gyre.plans.Plans.withProperty;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static uk.ac.manchester.tornado.api.enums.DataTransferMode.EVERY_EXECUTION;
import static uk.ac.manchester.tornado.api.enums.DataTransferMode.UNDER_DEMAND;

import org.junit.jupiter.api.Test;
import uk.ac.manchester.tornado.api.TaskGraph;
import uk.ac.manchester.tornado.api.TornadoExecutionPlan;
import uk.ac.manchester.tornado.api.annotations.Parallel;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;

/** Chains of small steps, as a decoder's are. On CUDA the host runs ahead of them, and each starts early. */
class ChainsTest {
    private static final int ROUNDS = 8; // enough for launches to be replayed
    private static final int DELAY = 20_000;

    /** Adds one to each element, slowly enough for the host to overtake it. */
    private static void dawdle(IntArray a) {
        for (@Parallel int i = 0; i < a.getSize(); i++) {
            int noise = a.get(i) | 1;
            for (int k = 0; k < DELAY; k++) {
                noise = noise * noise + 2;
            }
            a.set(i, a.get(i) + (noise & 1));
        }
    }

    private static void reverse(IntArray from, IntArray to) {
        for (@Parallel int i = 0; i < to.getSize(); i++) {
            to.set(i, from.get(from.getSize() - 1 - i) + 1);
        }
    }

    private static TaskGraph last() {
        return Plans.incrementing("last", filled(0));
    }

    @Test
    void eachStepSeesAllOfTheOneBefore() {
        IntArray a = new IntArray(1 << 18);
        IntArray b = new IntArray(1 << 18);
        TaskGraph graph = new TaskGraph("g").transferToHost(EVERY_EXECUTION, a);
        for (int i = 0; i < 20; i++) {
            graph.task("there" + i, ChainsTest::reverse, a, b).task("back" + i, ChainsTest::reverse, b, a);
        }
        TornadoExecutionPlan plan = plan(graph);
        for (int round = 1; round <= ROUNDS; round++) {
            plan.execute();
            assertAll(40 * round, a);
        }
    }

    @Test
    void theHostMayReadAndWriteAsSoonAsAGraphReturns() {
        for (int size : new int[] {SIZE, 1 << 19}) {
            IntArray slow = filled(0);
            IntArray in = new IntArray(size);
            IntArray out = new IntArray(size);
            TornadoExecutionPlan plan = plan(new TaskGraph("first").task("t", ChainsTest::dawdle, slow),
                    new TaskGraph("second").transferToDevice(EVERY_EXECUTION, in).task("t", Plans::add, in, in, out),
                    last());
            for (int round = 1; round <= ROUNDS; round++) {
                in.init(round);
                plan.withGraph(0).execute();
                plan.withGraph(1).execute();
                in.set(size - 1, -1);
                assertAll(round, slow);
                assertAll(2 * round, out);
                plan.withGraph(2).execute();
            }
        }
    }

    @Test
    void anExceptionComesFromItsOwnGraph() {
        IntArray slow = filled(0);
        IntArray indices = filled(0);
        IntArray out = filled(0);
        TornadoExecutionPlan plan = plan(new TaskGraph("first").task("before", ChainsTest::dawdle, slow)
                .task("checked", Plans::gather, indices, slow, out).task("after", ChainsTest::dawdle, out)
                .transferToHost(UNDER_DEMAND, slow, out), last());
        for (int round = 1; round <= 3 * ROUNDS; round++) {
            indices.set(7, round % ROUNDS == 0 ? SIZE + round : 0);
            if (round % ROUNDS == 0) {
                assertFails(IndexOutOfBoundsException.class, "" + (SIZE + round), () -> plan.withGraph(0).execute());
            } else {
                plan.withGraph(0).execute();
            }
            plan.withGraph(1).execute();
        }
    }

    @Test
    void clearingIsAWriteOnTheHostAndInATask() {
        IntArray kept = filled(5);
        IntArray cleared = filled(5);
        TornadoExecutionPlan plan = plan(new TaskGraph("g").task("t", Plans::increment, kept)
                .task("clear", IntArray::clear, cleared).task("u", Plans::increment, cleared));
        for (int round = 0; round < 3; round++) {
            kept.clear();
            plan.execute();
            plan.execute();
        }
        assertAll(2, kept);
        assertAll(1, cleared);
    }

    private static void fillUpTo(IntArray end, IntArray out) {
        int count = end.get(0);
        for (@Parallel int i = 0; i < count; i++) {
            out.set(i, count);
        }
    }

    @Test
    void aBoundMayComeFromTheHostOrFromATask() {
        IntArray given = new IntArray(1);
        IntArray counted = new IntArray(1);
        IntArray first = filled(0);
        IntArray second = filled(0);
        TornadoExecutionPlan plan = plan(new TaskGraph("g").task("given", ChainsTest::fillUpTo, given, first)
                .task("count", Plans::increment, counted).task("counted", ChainsTest::fillUpTo, counted, second));
        for (int round = 1; round <= ROUNDS; round++) {
            given.set(0, 10 * round);
            plan.execute();
            assertEquals(10 * round, first.get(10 * round - 1));
            assertEquals(round, second.get(round - 1));
        }
    }

    /** Its rows meet once they are longer than their pitch. */
    private static final class Rows {
        private static final int PITCH = 1000;
        private final IntArray cells = new IntArray(4 * PITCH);
        private int start;
        private int more = 1;

        void count() {
            for (@Parallel int row = 0; row < 2; row++) {
                for (int i = 0; i < start + more; i++) {
                    cells.set(row * PITCH + i, cells.get(row * PITCH + i) * 3 + row + 1);
                }
            }
        }
    }

    @Test
    void aGrowingFieldSeldomHasItsTaskTranslatedAgain() {
        Rows device = new Rows();
        Rows jvm = new Rows();
        String log = printed(() -> withProperty("gyre.explain", "true", () -> {
            TornadoExecutionPlan plan = plan(new TaskGraph("g").task("t", device::count));
            for (; jvm.start < Rows.PITCH + 2; device.start = ++jvm.start) {
                plan.execute();
                jvm.count();
            }
        }));
        assertArrayEquals(jvm.cells.toHeapArray(), device.cells.toHeapArray());
        long translations = log.lines().filter(line -> line.startsWith("Task g.t")).count();
        assertTrue(translations > 1 && translations < 20, translations + " translations");
    }
}
