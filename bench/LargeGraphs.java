import static uk.ac.manchester.tornado.api.enums.DataTransferMode.EVERY_EXECUTION;

import java.lang.management.ManagementFactory;
import java.util.Arrays;
import uk.ac.manchester.tornado.api.TaskGraph;
import uk.ac.manchester.tornado.api.TornadoExecutionPlan;
import uk.ac.manchester.tornado.api.annotations.Parallel;
import uk.ac.manchester.tornado.api.exceptions.TornadoExecutionPlanException;

/** Times each step in the life of ever larger graphs, in this thread's processor time. */
public final class LargeGraphs {
    private static final int REPEATS = 5;

    private LargeGraphs() { }

    /** A link of a chain of tasks. Giving it a new input makes its task be translated again. */
    private static final class Link {
        private int[] in;
        private final int[] out = new int[16];

        void add() {
            for (@Parallel int i = 0; i < out.length; i++) {
                out[i] = in[i] + 1;
            }
        }
    }

    private static long now() {
        return ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime();
    }

    /** Returns the clock before and after each step. */
    private static long[] live(int tasks) throws TornadoExecutionPlanException {
        Link[] links = new Link[tasks];
        for (int i = 0; i < tasks; i++) {
            links[i] = new Link();
            links[i].in = i == 0 ? new int[16] : links[i - 1].out;
        }
        long start = now();
        TaskGraph graph = new TaskGraph("g");
        for (int i = 0; i < tasks; i++) {
            graph.task(Integer.toString(i), links[i]::add).transferToHost(EVERY_EXECUTION, links[i].out);
        }
        TornadoExecutionPlan plan = new TornadoExecutionPlan(graph.snapshot());
        long built = now();
        plan.execute();
        long first = now();
        plan.execute();
        long second = now();
        if (links[tasks - 1].out[0] != tasks) {
            throw new AssertionError("The chain of " + tasks + " is wrong");
        }
        for (Link link : links) {
            link.in = new int[16];
        }
        plan.execute();
        long changed = now();
        plan.close();
        return new long[] {start, built, first, second, changed, now()};
    }

    /** Prints the least of several times, in microseconds for each task. */
    public static void main(String[] arguments) throws TornadoExecutionPlanException {
        System.setProperty("tornado.recover.bailout", "false");
        live(100);
        System.out.println("  tasks   build   first  second changed   close");
        for (int tasks : new int[] {10, 100, 1000, 10_000}) {
            long[] least = new long[5];
            Arrays.fill(least, Long.MAX_VALUE);
            for (int repeat = 0; repeat < REPEATS; repeat++) {
                long[] clock = live(tasks);
                Arrays.setAll(least, step -> Math.min(least[step], clock[step + 1] - clock[step]));
            }
            System.out.printf("%7d", tasks);
            Arrays.stream(least).forEach(time -> System.out.printf(" %7.1f", time / 1e3 / tasks));
            System.out.println();
        }
    }
}
