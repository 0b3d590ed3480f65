package gyre.bench.kernels;

import gyre.bench.kernels.Workload.Check;
import gyre.bench.kernels.Workload.Rows;
import gyre.bench.kernels.Workload.Shape;
import gyre.bench.kernels.Workload.Task;
import gyre.bench.kernels.Workload.Unit;
import java.util.List;
import java.util.stream.IntStream;
import uk.ac.manchester.tornado.api.KernelContext;
import uk.ac.manchester.tornado.api.WorkerGrid2D;
import uk.ac.manchester.tornado.api.annotations.Parallel;
import uk.ac.manchester.tornado.api.common.TornadoFunctions.Task6;
import uk.ac.manchester.tornado.api.types.arrays.DoubleArray;
import uk.ac.manchester.tornado.api.types.arrays.FloatArray;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;
import uk.ac.manchester.tornado.api.types.arrays.TornadoNativeArray;
import uk.ac.manchester.tornado.api.types.matrix.Matrix2DFloat;

/** The matrix product, spelt in the ways that people spell it: c (m x n) = a (m x k) times b (k x n). */
public final class Products {
    private final int m;
    private final int n;
    private final int k;

    public Products(int m, int n, int k) {
        this.m = m;
        this.n = n;
        this.k = k;
    }

    static void plain(FloatArray a, FloatArray b, FloatArray c, int m, int n, int k) {
        for (@Parallel int i = 0; i < m; i++) {
            for (@Parallel int j = 0; j < n; j++) {
                float sum = 0;
                for (int p = 0; p < k; p++) {
                    sum += a.get(i * k + p) * b.get(p * n + j);
                }
                c.set(i * n + j, sum);
            }
        }
    }

    static void transposed(FloatArray a, FloatArray b, FloatArray c, int m, int n, int k) {
        for (@Parallel int i = 0; i < m; i++) {
            for (@Parallel int j = 0; j < n; j++) {
                c.set(i * n + j, dot(0, a, i * k, b, j * k, 1, k));
            }
        }
    }

    static void flat(FloatArray a, FloatArray b, FloatArray c, int m, int n, int k) {
        for (@Parallel int index = 0; index < m * n; index++) {
            c.set(index, dot(0, a, index / n * k, b, index % n, n, k));
        }
    }

    static void ikj(FloatArray a, FloatArray b, FloatArray c, int m, int n, int k) {
        for (@Parallel int i = 0; i < m; i++) {
            ikjRow(a, b, c, i, n, k);
        }
    }

    static void matrices(Matrix2DFloat a, Matrix2DFloat b, Matrix2DFloat c) {
        for (@Parallel int i = 0; i < c.getNumRows(); i++) {
            for (@Parallel int j = 0; j < c.getNumColumns(); j++) {
                float sum = 0;
                for (int p = 0; p < a.getNumColumns(); p++) {
                    sum += a.get(i, p) * b.get(p, j);
                }
                c.set(i, j, sum);
            }
        }
    }

    static void context(KernelContext context, FloatArray a, FloatArray b, FloatArray c, int n, int k) {
        int i = context.globalIdy;
        int j = context.globalIdx;
        c.set(i * n + j, dot(0, a, i * k, b, j, n, k));
    }

    static void dense(FloatArray a, FloatArray b, FloatArray bias, FloatArray c, int m, int n, int k) {
        for (@Parallel int i = 0; i < m; i++) {
            for (@Parallel int j = 0; j < n; j++) {
                c.set(i * n + j, Math.max(0, dot(bias.get(j), a, i * k, b, j, n, k)));
            }
        }
    }

    static void doubles(DoubleArray a, DoubleArray b, DoubleArray c, int from, int to, int n, int k) {
        for (@Parallel int i = from; i < to; i++) {
            for (@Parallel int j = 0; j < n; j++) {
                double sum = 0;
                for (int p = 0; p < k; p++) {
                    sum += a.get(i * k + p) * b.get(p * n + j);
                }
                c.set(i * n + j, sum);
            }
        }
    }

    static void ints(IntArray a, IntArray b, IntArray c, int from, int to, int n, int k) {
        for (@Parallel int i = from; i < to; i++) {
            for (@Parallel int j = 0; j < n; j++) {
                int sum = 0;
                for (int p = 0; p < k; p++) {
                    sum += a.get(i * k + p) * b.get(p * n + j);
                }
                c.set(i * n + j, sum);
            }
        }
    }

    static float dot(float start, FloatArray a, int aStart, FloatArray b, int bStart, int bStep, int length) {
        float sum = start;
        for (int p = 0; p < length; p++) {
            sum += a.get(aStart + p) * b.get(bStart + p * bStep);
        }
        return sum;
    }

    private static void ikjRow(FloatArray a, FloatArray b, FloatArray c, int i, int n, int k) {
        for (int j = 0; j < n; j++) {
            c.set(i * n + j, 0);
        }
        for (int p = 0; p < k; p++) {
            for (int j = 0; j < n; j++) {
                c.set(i * n + j, c.get(i * n + j) + a.get(i * k + p) * b.get(p * n + j));
            }
        }
    }

    /** The spellings over float arrays. */
    public enum Spelling { PLAIN, TRANSPOSED, FLAT, IKJ, MATRICES, CONTEXT, DENSE }

    public Workload ofFloats(Spelling spelling) {
        FloatArray a = RandomData.floats(m * k);
        FloatArray b = RandomData.floats(k * n);
        FloatArray c = new FloatArray(m * n);
        Rows usual = Workload.cells(c, n, (i, j) -> dot(0, a, i * k, b, j, n, k));
        return switch (spelling) {
            case PLAIN -> of("product", task(Products::plain, a, b, c), usual, a, b, c);
            case FLAT -> of("product", task(Products::flat, a, b, c), usual, a, b, c);
            case TRANSPOSED -> of("product_transposed", task(Products::transposed, a, b, c),
                    Workload.cells(c, n, (i, j) -> dot(0, a, i * k, b, j * k, 1, k)), a, b, c);
            case IKJ -> of("product_ikj", task(Products::ikj, a, b, c),
                    (from, to) -> IntStream.range(from, to).forEach(i -> ikjRow(a, b, c, i, n, k)), a, b, c);
            case MATRICES -> of("product", task(new Matrix2DFloat(m, k, a), new Matrix2DFloat(k, n, b),
                    new Matrix2DFloat(m, n, c)), usual, a, b, c);
            case CONTEXT -> of("product", new Task(graph -> graph.task("kernel", Products::context,
                    new KernelContext(), a, b, c, n, k), null, new WorkerGrid2D(n, m)), usual, a, b, c);
            case DENSE -> withBias(a, b, RandomData.floats(n), c);
        };
    }

    public Workload ofDoubles() {
        DoubleArray a = RandomData.doubles(m * k);
        DoubleArray b = RandomData.doubles(k * n);
        DoubleArray c = new DoubleArray(m * n);
        return of("product_double", Task.of(graph -> graph.task("kernel", Products::doubles, a, b, c, 0, m, n, k)),
                (from, to) -> doubles(a, b, c, from, to, n, k), a, b, c);
    }

    public Workload ofInts() {
        IntArray a = RandomData.ints(m * k, -100, 100);
        IntArray b = RandomData.ints(k * n, -100, 100);
        IntArray c = new IntArray(m * n);
        return of("product_int", Task.of(graph -> graph.task("kernel", Products::ints, a, b, c, 0, m, n, k)),
                (from, to) -> ints(a, b, c, from, to, n, k), a, b, c);
    }

    private Workload withBias(FloatArray a, FloatArray b, FloatArray bias, FloatArray c) {
        return of("dense", Task.of(graph -> graph.task("kernel", Products::dense, a, b, bias, c, m, n, k)),
                Workload.cells(c, n, (i, j) -> Math.max(0, dot(bias.get(j), a, i * k, b, j, n, k))), a, b, bias, c);
    }

    Task task(Task6<FloatArray, FloatArray, FloatArray, Integer, Integer, Integer> kernel, FloatArray a, FloatArray b,
            FloatArray c) {
        return Task.of(graph -> graph.task("kernel", kernel, a, b, c, m, n, k));
    }

    private static Task task(Matrix2DFloat a, Matrix2DFloat b, Matrix2DFloat c) {
        return new Task(graph -> graph.task("kernel", Products::matrices, a, b, c), List.of(a, b, c), null);
    }

    Workload of(String peer, Task task, Rows rows, TornadoNativeArray... arrays) {
        return new Workload(new Shape(2, m, n, k), List.of(arrays), 2.0 * m * n * k, Unit.GFLOP, task, rows, peer,
                Check.EVERY_ELEMENT);
    }
}
