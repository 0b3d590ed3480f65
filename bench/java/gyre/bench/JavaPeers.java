package gyre.bench;

import gyre.bench.kernels.Workload;
import gyre.bench.kernels.Workload.Check;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;

/**
 * The same loops on the JVM: the reference for results, and the first two peers. A whole product would take minutes,
 * so they run as many rows as the time allows: the first, the last, and others at random.
 */
final class JavaPeers {
    private static final int MAX_BLOCKS = 4096;

    private final Workload workload;
    private final double seconds;
    private final List<Range> blocks;
    private List<Range> chosen;

    JavaPeers(Workload workload, double seconds) {
        this.workload = workload;
        this.seconds = seconds;
        int rows = workload.shape().m();
        blocks = new ArrayList<>(new Range(0, rows).split(Math.min(rows, MAX_BLOCKS)));
        Collections.swap(blocks, 1, blocks.size() - 1);
        Collections.shuffle(blocks.subList(2, blocks.size()));
    }

    /** The workload's output must be as it was before any run. */
    void verify(ByteBuffer gyre) {
        List<Range> computed = List.of(new Range(0, workload.output().getSize()));
        if (workload.check() == Check.FIRST_RUN) {
            chosen = sorted(blocks.size());
            run(chosen.parallelStream());
        } else {
            int count = Runtime.getRuntime().availableProcessors();
            do {
                count = Math.min(2 * count, blocks.size());
                chosen = sorted(count);
            } while (run(chosen.parallelStream()) < seconds / 4 && count < blocks.size());
            int width = workload.output().getSize() / workload.shape().m();
            computed = chosen.stream().map(rows -> rows.times(width)).toList();
        }
        Values.compare(workload, gyre, "the JVM", Values.bytesOf(workload.output()), computed);
    }

    /** Seconds for all the rows, at the rate of those that {@link #verify} ran. */
    double time(boolean parallel) {
        double share = (double) chosen.stream().mapToInt(Range::size).sum() / workload.shape().m();
        return Timing.median(seconds, () -> run(parallel ? chosen.parallelStream() : chosen.stream())) / share;
    }

    private List<Range> sorted(int count) {
        return blocks.stream().limit(count).sorted(Comparator.comparingInt(Range::from)).toList();
    }

    private double run(Stream<Range> rows) {
        return Timing.secondsOf(() -> rows.forEach(range -> workload.rows().run(range.from(), range.to())));
    }
}
