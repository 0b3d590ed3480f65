package gyre.bench;

import java.util.Arrays;
import java.util.function.DoubleSupplier;
import java.util.stream.DoubleStream;

/** Seconds: the first run, and the median of the later ones. The spread is half their middle range, as a fraction. */
record Timing(double first, double median, double spread) {
    /** The tuner tries its variants during the first executions of a plan. */
    static final int TUNING_RUNS = 40;
    /** No nest's data overflows or becomes subnormal within so many runs in place, and the tuner's. */
    static final int FEW_RUNS = 60;
    /** So many runs in a row may each compile a variant. */
    private static final int COMPILING_RUNS = 5;
    private static final int MIN_RUNS = 3;
    private static final int MAX_RUNS = 100_000;

    static Timing of(double first, double[] later) {
        double[] sorted = later.clone();
        Arrays.sort(sorted);
        double median = sorted[sorted.length / 2];
        return new Timing(first, median, (sorted[sorted.length * 3 / 4] - sorted[sorted.length / 4]) / 2 / median);
    }

    /** Repeats a run, which returns its own time, for about so many seconds. */
    static double[] repeat(double seconds, DoubleSupplier run) {
        DoubleStream.Builder times = DoubleStream.builder();
        long end = System.nanoTime() + (long) (seconds * 1e9);
        for (int runs = 0; runs < MIN_RUNS || runs < MAX_RUNS && System.nanoTime() < end; runs++) {
            times.add(run.getAsDouble());
        }
        return times.build().toArray();
    }

    /** Lets the tuner settle for at most five times the seconds, and then times for those unless a run is longer. */
    static Timing ofFew(double first, double seconds, DoubleSupplier run) {
        double quickest = 0;
        // Judged by the quickest run, since the others may include compiling a variant.
        for (int runs = 0; runs < TUNING_RUNS && runs * quickest < (runs < COMPILING_RUNS ? 10 : 5 * seconds); runs++) {
            double time = run.getAsDouble();
            quickest = runs == 0 ? time : Math.min(quickest, time);
        }
        if (quickest > seconds) {
            return new Timing(first, quickest, 0);
        }
        int count = (int) Math.max(MIN_RUNS, Math.min(FEW_RUNS, seconds / quickest));
        return of(first, DoubleStream.generate(run).limit(count).toArray());
    }

    static double median(double seconds, DoubleSupplier run) {
        return of(0, repeat(seconds, run)).median();
    }

    static double secondsOf(Runnable work) {
        long start = System.nanoTime();
        work.run();
        return (System.nanoTime() - start) / 1e9;
    }
}
