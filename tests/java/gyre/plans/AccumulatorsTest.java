package gyre.plans;

import static gyre.plans.Plans.plan;
import static gyre.plans.Plans.printed;
import static gyre.plans.Plans.withProperty;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static uk.ac.manchester.tornado.api.enums.DataTransferMode.EVERY_EXECUTION;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Test;
import uk.ac.manchester.tornado.api.TaskGraph;
import uk.ac.manchester.tornado.api.TornadoExecutionPlan;
import uk.ac.manchester.tornado.api.annotations.Parallel;
import uk.ac.manchester.tornado.api.annotations.Reduce;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;

/** Where reductions start from, and fields and atomics that other threads change too. */
class AccumulatorsTest {
    private static final int ROUNDS = 200;

    static final class Tally {
        private int total;
        private volatile int ticks;
        private int[] result;

        void sumIntoResult(int[] values) {
            sumTwice(values, result);
        }

        void count(int[] values) {
            for (@Parallel int i = 0; i < values.length; i++) {
                total += values[i] + 1;
            }
        }

        void tickIfSet(int[] flags) {
            if (flags[0] != 0) {
                ticks++;
            }
        }
    }

    static void largest(int[] values, @Reduce int[] result) {
        for (@Parallel int i = 0; i < values.length; i++) {
            result[0] = Math.max(result[0], values[i]);
        }
    }

    static void sumTwice(int[] values, @Reduce int[] totals) {
        for (@Parallel int i = 0; i < values.length; i++) {
            totals[0] += values[i];
            totals[1] += values[i];
        }
    }

    static void sum(int[] values, @Reduce IntArray total) {
        for (@Parallel int i = 0; i < values.length; i++) {
            total.set(0, total.get(0) + values[i]);
        }
    }

    static void refusedSum(int[] values, @Reduce int[] totals) {
        if (System.nanoTime() != 1) {
            sumTwice(values, totals);
        }
    }

    static void countZeros(int[] values, AtomicLong total) {
        for (@Parallel int i = 0; i < values.length; i++) {
            if (values[i] == 0) {
                total.incrementAndGet();
            }
        }
    }

    static void takeTickets(int[] tickets, AtomicInteger next) {
        for (@Parallel int i = 0; i < tickets.length; i++) {
            tickets[i] = next.getAndIncrement();
        }
    }

    private static void repeatSideBySide(Runnable... actions) {
        CompletableFuture<?>[] all = new CompletableFuture<?>[actions.length];
        for (int i = 0; i < all.length; i++) {
            Runnable action = actions[i];
            all[i] = CompletableFuture.runAsync(() -> {
                for (int round = 0; round < ROUNDS; round++) {
                    action.run();
                }
            }, work -> new Thread(work).start());
        }
        CompletableFuture.allOf(all).join();
    }

    @Test
    void whatTheHostWritesIsTheNewStart() {
        int[] values = {9, 1};
        int[] result = {9};
        TornadoExecutionPlan plan = plan(new TaskGraph("g").transferToDevice(EVERY_EXECUTION, values, result)
                .task("t", AccumulatorsTest::largest, values, result).transferToHost(EVERY_EXECUTION, result));
        plan.execute();
        values[0] = 2;
        result[0] = 3;
        plan.execute();
        assertEquals(3, result[0]);
    }

    @Test
    void aNativeResultCanBeSeededWithItsOwnValue() {
        IntArray total = new IntArray(1);
        TornadoExecutionPlan plan = plan(new TaskGraph("g").task("t", AccumulatorsTest::sum, new int[] {5}, total)
                .transferToHost(EVERY_EXECUTION, total));
        plan.withWarmUpIterations(3);
        total.set(0, total.get(0));
        plan.execute();
        assertEquals(10, total.get(0));
    }

    @Test
    void everyElementStartsAgainAlsoOnTheJvm() {
        int[] values = {1000};
        int[] compiled = {1, 2};
        int[] refused = {1, 2};
        TaskGraph graph = new TaskGraph("g").task("a", AccumulatorsTest::sumTwice, values, compiled)
                .task("b", AccumulatorsTest::refusedSum, values, refused)
                .transferToHost(EVERY_EXECUTION, compiled, refused);
        printed(() -> withProperty("tornado.recover.bailout", "true", () -> plan(graph).withWarmUpIterations(3)));
        assertArrayEquals(new int[] {1001, 1002}, compiled);
        assertArrayEquals(compiled, refused);
    }

    @Test
    void whatThisExecutionComputedIsTheStart() {
        int[] seeds = {1, 2};
        int[] totals = new int[2];
        TornadoExecutionPlan plan = plan(new TaskGraph("g").task("seed", Plans::twice, seeds, totals)
                .task("a", AccumulatorsTest::sumTwice, new int[] {100}, totals)
                .task("b", AccumulatorsTest::sumTwice, new int[] {1000}, totals)
                .transferToHost(EVERY_EXECUTION, totals));
        for (int seed = 1; seed < 4; seed++) {
            seeds[0] = seed;
            plan.execute();
            assertArrayEquals(new int[] {1100 + 2 * seed, 1104}, totals);
        }
    }

    @Test
    void resultsThatTakeTurnsKeepTheirStarts() {
        int[][] results = {{1, 1}, {2, 2}, {3, 3}};
        Tally tally = new Tally();
        TornadoExecutionPlan plan = plan(new TaskGraph("g").task("t", tally::sumIntoResult, new int[] {10}));
        for (int round = 0; round < 9; round++) {
            tally.result = results[round % results.length];
            plan.execute();
        }
        assertArrayEquals(new int[][] {{11, 11}, {12, 12}, {13, 13}}, results);
    }

    @Test
    void anAtomicLosesNoUpdate() {
        AtomicLong total = new AtomicLong();
        TaskGraph graph = new TaskGraph("g").task("t", AccumulatorsTest::countZeros, new int[Plans.SIZE], total);
        TornadoExecutionPlan first = plan(graph).withPreCompilation();
        repeatSideBySide(first::execute, plan(graph)::execute, () -> {
            total.addAndGet(Plans.SIZE);
            first.execute();
        });
        assertEquals(4L * ROUNDS * Plans.SIZE, total.get());
    }

    @Test
    void plansNeverTakeTheSameTicket() {
        AtomicInteger next = new AtomicInteger();
        int[] holders = new int[2 * ROUNDS * 10];
        Runnable[] takers = new Runnable[2];
        for (int i = 0; i < takers.length; i++) {
            int[] tickets = new int[10];
            TornadoExecutionPlan plan = plan(
                    new TaskGraph("g").task("t", AccumulatorsTest::takeTickets, tickets, next));
            takers[i] = () -> {
                plan.execute();
                for (int ticket : tickets) {
                    holders[ticket]++;
                }
            };
        }
        repeatSideBySide(takers);
        Plans.assertAll(1, holders);
    }

    @Test
    void plansTakeTurnsWithAField() {
        Tally tally = new Tally();
        TaskGraph graph = new TaskGraph("g").task("t", tally::count, new int[Plans.SIZE]);
        repeatSideBySide(plan(graph)::execute, plan(graph)::execute);
        assertEquals(2 * ROUNDS * Plans.SIZE, tally.total);
    }

    @Test
    void aFieldThatTheTaskLeavesAloneIsNotWrittenBack() {
        Tally tally = new Tally();
        TornadoExecutionPlan plan = plan(new TaskGraph("g").task("t", tally::tickIfSet, new int[1]));
        CompletableFuture<?> running = CompletableFuture.runAsync(() -> plan.withWarmUpIterations(10 * ROUNDS));
        int ticks = 0;
        for (; !running.isDone(); ticks++) {
            tally.ticks++;
        }
        running.join();
        assertEquals(ticks, tally.ticks);
    }
}
