package gyre.examples.support;

import java.util.function.IntConsumer;
import java.util.stream.IntStream;

/** Timing, in seconds. */
public final class Stopwatch {
    private static final int MAX_RUNS = 50;

    private Stopwatch() { }

    /** The best of the runs that fit in a second, and of two at least, since the first one compiles. */
    public static double best(Runnable work) {
        return best(work, 2);
    }

    /** Times the JVM over the rows of a job, on one thread or on a parallel stream, showing progress. */
    public static double rows(int count, boolean parallel, IntConsumer row) {
        return best(() -> {
            Progress progress = new Progress(count);
            (parallel ? IntStream.range(0, count).parallel() : IntStream.range(0, count)).forEach(i -> {
                row.accept(i);
                progress.step();
            });
        }, 1);
    }

    private static double best(Runnable work, int leastRuns) {
        double best = Double.MAX_VALUE;
        long end = System.nanoTime() + 1_000_000_000;
        for (int run = 0; run < leastRuns || run < MAX_RUNS && System.nanoTime() < end; run++) {
            best = Math.min(best, once(work));
        }
        return best;
    }

    private static double once(Runnable work) {
        long start = System.nanoTime();
        work.run();
        return (System.nanoTime() - start) / 1e9;
    }
}
