package gyre.plans;

import static gyre.plans.Plans.assertAll;
import static gyre.plans.Plans.assertFails;
import static gyre.plans.Plans.filled;
import static gyre.plans.Plans.hasOwnMemory;
import static gyre.plans.Plans.plan;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;
import static uk.ac.manchester.tornado.api.enums.DataTransferMode.EVERY_EXECUTION;

import java.util.Arrays;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import uk.ac.manchester.tornado.api.GridScheduler;
import uk.ac.manchester.tornado.api.KernelContext;
import uk.ac.manchester.tornado.api.TaskGraph;
import uk.ac.manchester.tornado.api.TornadoExecutionPlan;
import uk.ac.manchester.tornado.api.WorkerGrid1D;
import uk.ac.manchester.tornado.api.annotations.Parallel;
import uk.ac.manchester.tornado.api.exceptions.TornadoRuntimeException;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;

/** Tasks on the CPU that would take days, or for ever. A test ends only if the collector and the interrupt get in. */
class LongTasksTest {
    /** A count that changes between executions. */
    static final class Rounds {
        private int count = 1;
    }

    static void nested(int[] out, Rounds rounds) {
        int value = out[0];
        for (int i = 0; i < rounds.count; i++) {
            for (int j = 0; j < rounds.count; j++) {
                value = value * value + j;
            }
        }
        out[0] = value;
    }

    /** The first iterations take months, and the middle one no time. */
    static void halving(long[] out, int n) {
        for (@Parallel int level = 0; level < out.length / 4; level++) {
            for (@Parallel int column = 0; column < 4; column++) {
                long value = column;
                for (int i = 0; i < n >> level; i++) {
                    for (int j = 0; j < n >> level; j++) {
                        value = value * value + j;
                    }
                }
                out[4 * level + column] = value;
            }
        }
    }

    /** No iteration is long, but many in a row are, after many that are not. */
    static void costlyWhereMarked(boolean[] marks, long[] out, int n) {
        for (@Parallel int i = 0; i < out.length; i++) {
            if (marks[i]) {
                long value = i;
                for (int j = 0; j < n; j++) {
                    value = value / (j + 1) + value * value;
                }
                out[i] = value;
            }
        }
    }

    static void searching(int[] steps, int[] out) {
        for (@Parallel int i = 0; i < out.length; i++) {
            int value = 1;
            while (value != 0) {
                value += steps[i];
            }
            out[i] = value;
        }
    }

    static void waitingTogether(KernelContext context, int[] out) {
        int[] shared = context.allocateIntLocalArray(4);
        shared[context.localIdx] = 1;
        context.localBarrier();
        while (shared[0] != 0) {
            out[context.globalIdx]++;
            context.localBarrier();
        }
    }

    static void launchingForEver(int[] out) {
        while (out[0] >= 0) {
            ThreadsTest.spin(out, 0);
        }
    }

    static void swapping(int[] first, int[] second, int rounds) {
        int[] from = first;
        int[] to = second;
        for (int round = 0; round < rounds; round++) {
            for (int i = 0; i < first.length; i++) {
                to[i] = from[(i + 1) & 63] * 31 + round;
            }
            int[] other = from;
            from = to;
            to = other;
        }
    }

    static void chasing(int[] odd, int[] even, int[] out, int steps) {
        for (@Parallel int i = 0; i < out.length; i++) {
            int[] table = i % 2 == 0 ? even : odd;
            for (int step = 0; step < steps; step++) {
                out[i] += table[(out[i] + step) & 63] + odd[step & 63];
            }
        }
    }

    @BeforeEach
    void needsTheCpu() {
        assumeTrue(!hasOwnMemory());
    }

    private static void assertLetsOthersIn(TornadoExecutionPlan endless) throws InterruptedException {
        endless.withPreCompilation();
        CompletableFuture<String> outcome = new CompletableFuture<>();
        Thread runner = new Thread(() -> {
            try {
                outcome.complete(endless.execute().toString());
            } catch (RuntimeException e) {
                outcome.complete(e.getMessage());
            }
        });
        runner.start();
        IntArray a = filled(0);
        for (int round = 1; round <= 3; round++) {
            Thread.sleep(20);
            plan(Plans.incrementing("g", a)).execute();
            System.gc();
            assertAll(round, a);
        }
        runner.interrupt();
        assertTrue(outcome.join().contains("interrupted"), outcome.join());
    }

    private static TornadoExecutionPlan fetching(TaskGraph graph, int[]... outputs) {
        return plan(graph.transferToHost(EVERY_EXECUTION, (Object[]) outputs));
    }

    @Test
    void manyIterations() throws InterruptedException {
        int[] out = new int[1 << 22];
        assertLetsOthersIn(fetching(new TaskGraph("g").task("t", ThreadsTest::spin, out, 1 << 20), out));
    }

    @Test
    void aSerialLoopThatWasShortBefore() throws InterruptedException {
        int[] out = {3};
        Rounds rounds = new Rounds();
        TornadoExecutionPlan plan = fetching(new TaskGraph("g").task("t", LongTasksTest::nested, out, rounds), out);
        plan.execute();
        rounds.count = Integer.MAX_VALUE;
        assertLetsOthersIn(plan);
        out[0] = 5;
        rounds.count = 1;
        plan.execute();
        assertEquals(25, out[0]);
    }

    @Test
    void oneEndlessIterationAmongMany() throws InterruptedException {
        int[] steps = IntStream.generate(() -> -1).limit(100_000).toArray();
        int[] out = new int[steps.length];
        TornadoExecutionPlan plan = fetching(new TaskGraph("g").task("t", LongTasksTest::searching, steps, out), out);
        plan.execute();
        steps[77_777] = 0;
        assertLetsOthersIn(plan);
    }

    @Test
    void iterationsFarLongerThanTheMiddleOne() throws InterruptedException {
        long[] out = new long[4 * 60];
        assertLetsOthersIn(plan(new TaskGraph("g").task("t", LongTasksTest::halving, out, 1 << 28)));
    }

    @Test
    void manyIterationsThatWereShortBefore() throws InterruptedException {
        boolean[] marks = new boolean[1 << 22];
        TornadoExecutionPlan plan = plan(new TaskGraph("g").transferToDevice(EVERY_EXECUTION, marks)
                .task("t", LongTasksTest::costlyWhereMarked, marks, new long[marks.length], 400_000));
        plan.withWarmUpIterations(3);
        Arrays.fill(marks, true);
        assertLetsOthersIn(plan);
    }

    @Test
    void endlessGroups() throws InterruptedException {
        int[] out = new int[64];
        WorkerGrid1D grid = new WorkerGrid1D(out.length);
        grid.setLocalWork(4, 1, 1);
        TaskGraph graph = new TaskGraph("g").task("t", LongTasksTest::waitingTogether, new KernelContext(), out);
        assertLetsOthersIn(fetching(graph, out).withGridScheduler(new GridScheduler("g.t", grid)));
    }

    @Test
    void endlessShortLaunches() throws InterruptedException {
        int[] out = new int[10];
        assertLetsOthersIn(fetching(new TaskGraph("g").task("t", LongTasksTest::launchingForEver, out), out));
    }

    @Test
    void anEarlierInterruptCountsAndStaysSet() {
        TornadoExecutionPlan plan = plan(new TaskGraph("g").task("t", ThreadsTest::spin, new int[1 << 22], 1 << 20));
        Thread.currentThread().interrupt();
        try {
            assertFails(TornadoRuntimeException.class, "interrupted", plan::execute);
        } finally {
            assertTrue(Thread.interrupted());
        }
    }

    private static int[][] tables() {
        return IntStream.range(1, 4).mapToObj(row -> IntStream.range(0, 64).map(i -> i * row).toArray())
                .toArray(int[][]::new);
    }

    // New arrays are moved by the first collection.
    private static void executeWhileCollecting(TornadoExecutionPlan plan) throws InterruptedException {
        plan.withPreCompilation();
        CompletableFuture<?> running = CompletableFuture.supplyAsync(plan::execute);
        while (!running.isDone()) {
            Thread.sleep(10);
            System.gc();
        }
        running.join();
    }

    @Test
    void arraysMayMoveUnderASerialLoop() throws InterruptedException {
        int[][] expected = tables();
        swapping(expected[0], expected[1], 3_000_001);
        int[][] a = tables();
        executeWhileCollecting(
                fetching(new TaskGraph("g").task("t", LongTasksTest::swapping, a[0], a[1], 3_000_001), a));
        assertArrayEquals(expected, a);
    }

    @Test
    void arraysMayMoveUnderLongIterations() throws InterruptedException {
        int[][] expected = tables();
        chasing(expected[0], expected[1], expected[2], 3_000_000);
        int[][] a = tables();
        executeWhileCollecting(
                fetching(new TaskGraph("g").task("t", LongTasksTest::chasing, a[0], a[1], a[2], 3_000_000), a));
        assertArrayEquals(expected, a);
    }
}
