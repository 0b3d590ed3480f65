package gyre.examples.support;

/** Says how far a job has got, every two seconds, on standard error. A short job prints nothing. */
public final class Progress {
    private static final long INTERVAL = 2_000_000_000;

    private final int steps;
    private int done;
    private long next = System.nanoTime() + INTERVAL;

    public Progress(int steps) {
        this.steps = steps;
    }

    public synchronized void step() {
        done++;
        if (System.nanoTime() > next) {
            System.err.println("\t... " + 100L * done / steps + "%");
            next = System.nanoTime() + INTERVAL;
        }
    }
}
