package gyre.plans;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static uk.ac.manchester.tornado.api.enums.DataTransferMode.EVERY_EXECUTION;

import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import uk.ac.manchester.tornado.api.TaskGraph;
import uk.ac.manchester.tornado.api.TornadoExecutionPlan;
import uk.ac.manchester.tornado.api.annotations.Parallel;

class VirtualThreadsTest {
    private static final int THREADS = 500;

    static void add(int[] data, int amount) {
        for (@Parallel int i = 0; i < data.length; i++) {
            data[i] += amount;
        }
    }

    /** The thread may be on another carrier at each execution. */
    private static Callable<Integer> addingTwice(int amount) {
        return () -> {
            int[] data = new int[amount + 1];
            TaskGraph graph = new TaskGraph("g").task("t", VirtualThreadsTest::add, data, amount)
                    .transferToHost(EVERY_EXECUTION, data);
            try (TornadoExecutionPlan plan = new TornadoExecutionPlan(graph.snapshot())) {
                plan.execute();
                Thread.yield();
                plan.execute();
            }
            return data[amount];
        };
    }

    @Test
    void eachRunsItsOwnPlan() throws Exception {
        try (ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor()) {
            List<Future<Integer>> results =
                    threads.invokeAll(IntStream.range(0, THREADS).mapToObj(VirtualThreadsTest::addingTwice).toList());
            for (int i = 0; i < THREADS; i++) {
                assertEquals(2 * i, results.get(i).get());
            }
        }
    }
}
