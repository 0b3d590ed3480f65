package org.example.llm;

import java.util.Locale;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import uk.ac.manchester.tornado.api.TaskGraph;
import uk.ac.manchester.tornado.api.TornadoExecutionPlan;
import uk.ac.manchester.tornado.api.annotations.Parallel;
import uk.ac.manchester.tornado.api.enums.DataTransferMode;
import uk.ac.manchester.tornado.api.exceptions.TornadoExecutionPlanException;
import uk.ac.manchester.tornado.api.types.arrays.FloatArray;

/** Times a model of Llama 3.2 1B's shape, with random weights. */
final class Benchmark {
    private static final int RUNS = 3;
    private static final int COPIES = 40;
    private static final int TOKENS = 200;
    private static final int PROMPT = 512;
    private static final Shape SHAPE = new Shape(16, 2048, 8192, 32, 8, 64, 128_256, 1e-5f,
            Shape.frequencies(64, 500_000));

    private Benchmark() { }

    static void run(Format format) throws TornadoExecutionPlanException {
        Weights weights = Weights.read(SHAPE, format, true, Benchmark::fill);
        double bandwidth = copyBandwidth();
        try (Llama model = new Llama(weights, 1024, false)) {
            double rate = TOKENS / bestSeconds(RUNS, () -> {
                model.keep(0);
                int token = 1;
                for (int i = 0; i < TOKENS; i++) {
                    token = model.next(token);
                }
            });
            double streamed = rate * weights.bytesForAToken();
            System.out.printf(Locale.ROOT, "%s, %d tokens one by one: %.1f tokens/s, %.0f GB/s of weights, "
                    + "%.2f of copy bandwidth%n", format, TOKENS, rate, streamed / 1e9, streamed / bandwidth);
            int[] prompt = new SplittableRandom(1).ints(PROMPT, 0, SHAPE.vocabulary()).toArray();
            rate = PROMPT / bestSeconds(RUNS, () -> {
                model.keep(0);
                model.next(prompt);
            });
            System.out.printf(Locale.ROOT, "%s, a prompt of %d: %.0f tokens/s%n", format, PROMPT, rate);
        }
    }

    private static void fill(String name, Matrix into, int firstRow, int rows) {
        SplittableRandom random = new SplittableRandom(name.hashCode());
        float[][] samples = new float[61][into.columns];
        for (float[] sample : samples) {
            for (int i = 0; i < sample.length; i++) {
                sample[i] = rows == 1 ? 1 : random.nextFloat(-0.03f, 0.03f);
            }
        }
        IntStream.range(firstRow, firstRow + rows).parallel()
                .forEach(row -> into.setRow(row, samples[row % samples.length]));
    }

    private static void copy(FloatArray from, FloatArray to) {
        for (@Parallel int i = 0; i < from.getSize(); i++) {
            to.set(i, from.get(i));
        }
    }

    // Bytes read and written in a second. Like the tokens, many copies are timed together: on a shared machine the
    // quickest single one is far above what the memory keeps up.
    private static double copyBandwidth() throws TornadoExecutionPlanException {
        FloatArray from = new FloatArray(1 << 28);
        FloatArray to = new FloatArray(from.getSize());
        from.init(1);
        TaskGraph graph = new TaskGraph("copy").transferToDevice(DataTransferMode.FIRST_EXECUTION, from)
                .task("copy", Benchmark::copy, from, to).transferToHost(DataTransferMode.UNDER_DEMAND, to);
        try (TornadoExecutionPlan plan = new TornadoExecutionPlan(graph.snapshot())) {
            return 2.0 * COPIES * from.getNumBytesOfSegment() / bestSeconds(RUNS, () -> {
                for (int i = 0; i < COPIES; i++) {
                    plan.execute();
                }
            });
        }
    }

    // The first run compiles.
    private static double bestSeconds(int runs, Runnable work) {
        double best = Double.MAX_VALUE;
        for (int run = 0; run < runs; run++) {
            long start = System.nanoTime();
            work.run();
            best = Math.min(best, (System.nanoTime() - start) / 1e9);
        }
        return best;
    }
}
