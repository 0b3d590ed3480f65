package gyre.bench.kernels;

import gyre.bench.kernels.Workload.Check;
import gyre.bench.kernels.Workload.Rows;
import gyre.bench.kernels.Workload.Shape;
import gyre.bench.kernels.Workload.Task;
import gyre.bench.kernels.Workload.Unit;
import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;
import uk.ac.manchester.tornado.api.TaskGraph;
import uk.ac.manchester.tornado.api.annotations.Parallel;
import uk.ac.manchester.tornado.api.annotations.Reduce;
import uk.ac.manchester.tornado.api.types.arrays.FloatArray;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;
import uk.ac.manchester.tornado.api.types.arrays.TornadoNativeArray;

/** Kernels that memory limits. Their work is the bytes that must be read and written. */
public final class Streaming {
    private Streaming() { }

    static void saxpy(float a, FloatArray x, FloatArray y) {
        for (@Parallel int i = 0; i < y.getSize(); i++) {
            y.set(i, a * x.get(i) + y.get(i));
        }
    }

    public static Workload saxpyOf(int n) {
        FloatArray x = RandomData.floats(n);
        FloatArray y = RandomData.floats(n);
        Rows rows = (from, to) -> {
            for (int i = from; i < to; i++) {
                y.set(i, 0.5f * x.get(i) + y.get(i));
            }
        };
        return new Workload(new Shape(1, n, 0, 0), List.of(x, y), 3.0 * Float.BYTES * n, Unit.GB,
                Task.of(graph -> graph.task("kernel", Streaming::saxpy, 0.5f, x, y)), rows, "saxpy", Check.FIRST_RUN);
    }

    static void sum(FloatArray x, @Reduce FloatArray result) {
        for (@Parallel int i = 0; i < x.getSize(); i++) {
            result.set(0, result.get(0) + x.get(i));
        }
    }

    /** The terms are small whole numbers, so every order of adding gives one answer. */
    public static Workload sumOf(int n) {
        FloatArray x = new FloatArray(n);
        RandomData.fill(n, (random, i) -> x.set(i, random.nextInt(-100, 101)));
        FloatArray result = new FloatArray(1);
        Rows rows = (from, to) -> {
            float part = 0;
            for (int i = from; i < to; i++) {
                part += x.get(i);
            }
            synchronized (result) {
                result.set(0, result.get(0) + part);
            }
        };
        return of("sum", new Shape(1, n, 0, 0), graph -> graph.task("kernel", Streaming::sum, x, result), rows,
                Check.FIRST_RUN, x, result);
    }

    static void matrixVector(FloatArray a, FloatArray x, FloatArray y, int n) {
        for (@Parallel int i = 0; i < y.getSize(); i++) {
            y.set(i, Products.dot(0, a, i * n, x, 0, 1, n));
        }
    }

    public static Workload matrixVectorOf(int n) {
        FloatArray a = RandomData.floats(n * n);
        FloatArray x = RandomData.floats(n);
        FloatArray y = new FloatArray(n);
        return of("matrix_vector", new Shape(1, n, n, 0),
                graph -> graph.task("kernel", Streaming::matrixVector, a, x, y, n),
                Workload.cells(y, 1, (i, j) -> Products.dot(0, a, i * n, x, 0, 1, n)), Check.EVERY_ELEMENT, a, x, y);
    }

    static void stencil(FloatArray old, FloatArray next, int n) {
        for (@Parallel int i = 0; i < n; i++) {
            for (@Parallel int j = 0; j < n; j++) {
                next.set(i * n + j, jacobi(old, i, j, n));
            }
        }
    }

    private static float jacobi(FloatArray old, int i, int j, int n) {
        int at = i * n + j;
        if (i > 0 && i < n - 1 && j > 0 && j < n - 1) {
            return 0.25f * (old.get(at - n) + old.get(at - 1) + old.get(at + 1) + old.get(at + n));
        }
        return old.get(at);
    }

    public static Workload stencilOf(int n) {
        FloatArray old = RandomData.floats(n * n);
        FloatArray next = new FloatArray(n * n);
        Rows rows = (from, to) -> {
            for (int i = from; i < to; i++) {
                for (int j = 0; j < n; j++) {
                    next.set(i * n + j, jacobi(old, i, j, n));
                }
            }
        };
        return of("stencil", new Shape(2, n, n, 0), graph -> graph.task("kernel", Streaming::stencil, old, next, n),
                rows, Check.EVERY_ELEMENT, old, next);
    }

    static void transpose(FloatArray a, FloatArray b, int from, int to, int n) {
        for (@Parallel int i = from; i < to; i++) {
            for (@Parallel int j = 0; j < n; j++) {
                b.set(i * n + j, a.get(j * n + i));
            }
        }
    }

    public static Workload transposeOf(int n) {
        FloatArray a = RandomData.floats(n * n);
        FloatArray b = new FloatArray(n * n);
        return of("transpose", new Shape(2, n, n, 0),
                graph -> graph.task("kernel", Streaming::transpose, a, b, 0, n, n),
                (from, to) -> transpose(a, b, from, to, n), Check.EVERY_ELEMENT, a, b);
    }

    static void sparse(IntArray starts, IntArray columns, FloatArray values, FloatArray x, FloatArray y) {
        for (@Parallel int i = 0; i < y.getSize(); i++) {
            y.set(i, sparseRow(starts, columns, values, x, i));
        }
    }

    private static float sparseRow(IntArray starts, IntArray columns, FloatArray values, FloatArray x, int i) {
        float sum = 0;
        for (int at = starts.get(i); at < starts.get(i + 1); at++) {
            sum += values.get(at) * x.get(columns.get(at));
        }
        return sum;
    }

    /** Compressed rows of 1 to 31 entries, in random columns. */
    public static Workload sparseOf(int n) {
        IntArray starts = RandomData.ints(n + 1, 1, 32);
        starts.set(0, 0);
        for (int i = 1; i <= n; i++) {
            starts.set(i, starts.get(i - 1) + starts.get(i));
        }
        IntArray columns = RandomData.ints(starts.get(n), 0, n);
        FloatArray values = RandomData.floats(starts.get(n));
        FloatArray x = RandomData.floats(n);
        FloatArray y = new FloatArray(n);
        Rows rows = (from, to) -> {
            for (int i = from; i < to; i++) {
                y.set(i, sparseRow(starts, columns, values, x, i));
            }
        };
        return of("sparse", new Shape(1, n, 0, 0),
                graph -> graph.task("kernel", Streaming::sparse, starts, columns, values, x, y), rows,
                Check.EVERY_ELEMENT, starts, columns, values, x, y);
    }

    /** For a kernel that passes once over each of its arrays. */
    static Workload of(String peer, Shape shape, Consumer<TaskGraph> task, Rows rows, Check check,
            TornadoNativeArray... arrays) {
        long bytes = Arrays.stream(arrays).mapToLong(TornadoNativeArray::getNumBytesOfSegment).sum();
        return new Workload(shape, List.of(arrays), bytes, Unit.GB, Task.of(task), rows, peer, check);
    }
}
