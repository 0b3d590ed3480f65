package gyre.calls;

import gyre.Gyre;
import gyre.kernels.Schedules;
import gyre.kernels.Settings;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import uk.ac.manchester.tornado.api.TornadoExecutionPlan;

/** What the tests of plain calls have in common. */
final class Calls {
    private static final long PATIENCE = TimeUnit.SECONDS.toNanos(20);

    private Calls() { }

    static void join(Thread thread) {
        try {
            thread.join();
        } catch (InterruptedException e) {
            throw new AssertionError(e);
        }
    }

    /** Returns once another thread has been here too. */
    static void waitForCompany(Set<Thread> threads) {
        long start = System.nanoTime();
        for (boolean isNew = threads.add(Thread.currentThread()); isNew && threads.size() < 2
                && System.nanoTime() - start < PATIENCE;) {
            LockSupport.parkNanos(100_000);
        }
    }

    /** Returns the allocations, transfers and launches of the call sites that the action is first to reach. */
    static List<String> steps(Runnable action) {
        Gyre.resident(new int[1]).close(); // or all later resident arrays might print their steps too
        return Schedules.explained(() -> Settings.with("tornado.print.bytecodes", "true", action)).lines().toList();
    }

    /** The same with no device named, so that each call chooses between the CPU and the device under test. */
    static List<String> placedSteps(Runnable action) {
        TornadoExecutionPlan.getDevice(0, 0); // numbers that device first, while it is still named
        return steps(() -> Settings.with("gyre.device", "", action));
    }

    static long count(List<String> steps, String words) {
        return steps.stream().filter(step -> step.contains(words)).count();
    }
}
