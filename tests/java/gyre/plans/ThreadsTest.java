package gyre.plans;

import static gyre.plans.Plans.assertAll;
import static gyre.plans.Plans.filled;
import static gyre.plans.Plans.plan;
import static uk.ac.manchester.tornado.api.enums.DataTransferMode.EVERY_EXECUTION;

import java.util.Arrays;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import uk.ac.manchester.tornado.api.TaskGraph;
import uk.ac.manchester.tornado.api.TornadoExecutionPlan;
import uk.ac.manchester.tornado.api.annotations.Parallel;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;

class ThreadsTest {
    private static final int THREADS = 8;
    private static final int ROUNDS = 50;

    static void spin(int[] out, int steps) {
        for (@Parallel int i = 0; i < out.length; i++) {
            int value = i;
            for (int step = 0; step < steps; step++) {
                value = value * value + step;
            }
            out[i] = value;
        }
    }

    private static void onEachThread(Callable<Void> work) throws Exception {
        ExecutorService pool = Executors.newFixedThreadPool(THREADS);
        try {
            for (Future<Void> outcome : pool.invokeAll(Stream.generate(() -> work).limit(THREADS).toList())) {
                outcome.get();
            }
        } finally {
            pool.shutdown();
        }
    }

    @Test
    void threadsTakeTurnsOnOnePlan() throws Exception {
        IntArray a = filled(0);
        TornadoExecutionPlan plan = plan(Plans.incrementing("g", a));
        onEachThread(() -> {
            plan.withWarmUpIterations(ROUNDS);
            return null;
        });
        assertAll(THREADS * ROUNDS, a);
    }

    @Test
    void plansOfChangingSizesRunSideBySide() throws Exception {
        onEachThread(() -> {
            for (int size = 1; size <= ROUNDS; size++) {
                int[] data = new int[37 * size];
                Arrays.fill(data, size);
                try (TornadoExecutionPlan plan = plan(
                        new TaskGraph("g").task("t", Plans::twice, data, data).transferToHost(EVERY_EXECUTION, data))) {
                    plan.execute();
                }
                assertAll(2 * size, data);
                TornadoExecutionPlan.DEFAULT_DEVICE.clean();
            }
            return null;
        });
    }
}
