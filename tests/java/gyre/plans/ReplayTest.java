package gyre.plans;

import static gyre.plans.Plans.plan;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static uk.ac.manchester.tornado.api.enums.DataTransferMode.EVERY_EXECUTION;

import java.util.function.ObjIntConsumer;
import org.junit.jupiter.api.Test;
import uk.ac.manchester.tornado.api.TaskGraph;
import uk.ac.manchester.tornado.api.TornadoExecutionPlan;
import uk.ac.manchester.tornado.api.annotations.Parallel;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;

/** A long graph that changes a little between executions, as a driver's recording of it must too. */
class ReplayTest {
    private static final int TASKS = 40;

    static final class Stages {
        private final IntArray[] data = {Plans.filled(1), Plans.filled(2)};
        private int amount;
        private int count = Plans.SIZE;

        void step(int stage) {
            IntArray from = data[stage % 2];
            IntArray to = data[1 - stage % 2];
            for (@Parallel int i = 0; i < count; i++) {
                int sum = amount;
                for (int k = i / 2; k < i / 2 + i % 3; k++) {
                    sum += from.get(k);
                }
                to.set(i, sum + stage);
            }
        }
    }

    private static void assertFollows(ObjIntConsumer<Stages> change) {
        Stages stages = new Stages();
        Stages expected = new Stages();
        TaskGraph graph = new TaskGraph("g");
        for (int stage = 0; stage < TASKS; stage++) {
            graph.task("t" + stage, Stages::step, stages, stage);
        }
        TornadoExecutionPlan plan = plan(graph.transferToHost(EVERY_EXECUTION, stages));
        for (int round = 0; round < 30; round++) {
            if (round > 5) {
                change.accept(stages, round);
                change.accept(expected, round);
            }
            plan.execute();
            for (int stage = 0; stage < TASKS; stage++) {
                expected.step(stage);
            }
            assertArrayEquals(expected.data[0].toHeapArray(), stages.data[0].toHeapArray(), "round " + round);
        }
    }

    @Test
    void aScalarChanges() {
        assertFollows((stages, round) -> stages.amount = round / 2);
    }

    @Test
    void theLoopsLengthChanges() {
        assertFollows((stages, round) -> stages.count = round == 20 ? 0 : Plans.SIZE - 29 * round);
    }

    @Test
    void anArrayIsReplaced() {
        assertFollows((stages, round) -> stages.data[0] = round % 4 == 0 ? Plans.filled(round) : stages.data[0]);
    }
}
