package gyre.bench.kernels;

import gyre.bench.kernels.Workload.Check;
import gyre.bench.kernels.Workload.Rows;
import gyre.bench.kernels.Workload.Shape;
import java.util.function.Consumer;
import java.util.function.IntUnaryOperator;
import java.util.function.ObjIntConsumer;
import uk.ac.manchester.tornado.api.KernelContext;
import uk.ac.manchester.tornado.api.TaskGraph;
import uk.ac.manchester.tornado.api.annotations.Parallel;
import uk.ac.manchester.tornado.api.types.arrays.FloatArray;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;

/** Loops whose iterations add to the same elements, each with plain addition and with atomics. */
public final class Accumulations {
    /** The terms are small whole numbers, so every order of adding gives one answer. */
    private static final int LARGEST_TERM = 3;

    private Accumulations() { }

    static void histogram(IntArray values, IntArray bins) {
        for (@Parallel int i = 0; i < values.getSize(); i++) {
            bins.set(values.get(i), bins.get(values.get(i)) + 1);
        }
    }

    static void atomicHistogram(KernelContext context, IntArray values, IntArray bins) {
        for (@Parallel int i = 0; i < values.getSize(); i++) {
            context.atomicAdd(bins, values.get(i), 1);
        }
    }

    public static Workload histogramOf(int n, int binCount, boolean atomic) {
        IntArray values = RandomData.ints(n, 0, binCount);
        IntArray bins = new IntArray(binCount);
        Consumer<TaskGraph> task = atomic
                ? graph -> graph.task("kernel", Accumulations::atomicHistogram, new KernelContext(), values, bins)
                : graph -> graph.task("kernel", Accumulations::histogram, values, bins);
        Rows rows = (from, to) -> {
            // With more bins than values in a block, a private copy would cost more than the counting.
            if (binCount > to - from) {
                synchronized (bins) {
                    for (int i = from; i < to; i++) {
                        bins.set(values.get(i), bins.get(values.get(i)) + 1);
                    }
                }
                return;
            }
            int[] part = new int[binCount];
            for (int i = from; i < to; i++) {
                part[values.get(i)]++;
            }
            synchronized (bins) {
                for (int bin = 0; bin < binCount; bin++) {
                    bins.set(bin, bins.get(bin) + part[bin]);
                }
            }
        };
        return Streaming.of("histogram", new Shape(1, n, 0, 0), task, rows, Check.FIRST_RUN, values, bins);
    }

    static void intColumns(IntArray a, IntArray sums, int m, int n) {
        for (@Parallel int i = 0; i < m; i++) {
            for (@Parallel int j = 0; j < n; j++) {
                sums.set(j, sums.get(j) + a.get(i * n + j));
            }
        }
    }

    static void atomicIntColumns(KernelContext context, IntArray a, IntArray sums, int m, int n) {
        for (@Parallel int i = 0; i < m; i++) {
            for (@Parallel int j = 0; j < n; j++) {
                context.atomicAdd(sums, j, a.get(i * n + j));
            }
        }
    }

    public static Workload intColumnsOf(int m, int n, boolean atomic) {
        IntArray a = RandomData.ints(m * n, -LARGEST_TERM, LARGEST_TERM + 1);
        IntArray sums = new IntArray(n);
        Consumer<TaskGraph> task = atomic
                ? graph -> graph.task("kernel", Accumulations::atomicIntColumns, new KernelContext(), a, sums, m, n)
                : graph -> graph.task("kernel", Accumulations::intColumns, a, sums, m, n);
        Rows rows = columnSums(n, a::get, (part, j) -> sums.set(j, sums.get(j) + part[j]));
        return Streaming.of("column_sums", new Shape(2, m, n, 0), task, rows, Check.FIRST_RUN, a, sums);
    }

    static void floatColumns(FloatArray a, FloatArray sums, int m, int n) {
        for (@Parallel int i = 0; i < m; i++) {
            for (@Parallel int j = 0; j < n; j++) {
                sums.set(j, sums.get(j) + a.get(i * n + j));
            }
        }
    }

    static void atomicFloatColumns(KernelContext context, FloatArray a, FloatArray sums, int m, int n) {
        for (@Parallel int i = 0; i < m; i++) {
            for (@Parallel int j = 0; j < n; j++) {
                context.atomicAdd(sums, j, a.get(i * n + j));
            }
        }
    }

    public static Workload floatColumnsOf(int m, int n, boolean atomic) {
        FloatArray a = new FloatArray(m * n);
        RandomData.fill(m * n, (random, i) -> a.set(i, random.nextInt(-LARGEST_TERM, LARGEST_TERM + 1)));
        FloatArray sums = new FloatArray(n);
        Consumer<TaskGraph> task = atomic
                ? graph -> graph.task("kernel", Accumulations::atomicFloatColumns, new KernelContext(), a, sums, m, n)
                : graph -> graph.task("kernel", Accumulations::floatColumns, a, sums, m, n);
        Rows rows = columnSums(n, at -> (int) a.get(at), (part, j) -> sums.set(j, sums.get(j) + part[j]));
        return Streaming.of("column_sums", new Shape(2, m, n, 0), task, rows, Check.FIRST_RUN, a, sums);
    }

    /** Sums a block of rows by itself, then merges each column under a lock. */
    private static Rows columnSums(int n, IntUnaryOperator element, ObjIntConsumer<int[]> merge) {
        return (from, to) -> {
            int[] part = new int[n];
            for (int i = from; i < to; i++) {
                for (int j = 0; j < n; j++) {
                    part[j] += element.applyAsInt(i * n + j);
                }
            }
            synchronized (merge) {
                for (int j = 0; j < n; j++) {
                    merge.accept(part, j);
                }
            }
        };
    }
}
