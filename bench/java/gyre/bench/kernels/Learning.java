package gyre.bench.kernels;

import gyre.bench.kernels.Workload.Check;
import gyre.bench.kernels.Workload.Shape;
import gyre.bench.kernels.Workload.Unit;
import java.util.List;
import java.util.stream.IntStream;
import uk.ac.manchester.tornado.api.annotations.Parallel;
import uk.ac.manchester.tornado.api.math.TornadoMath;
import uk.ac.manchester.tornado.api.types.arrays.ByteArray;
import uk.ac.manchester.tornado.api.types.arrays.FloatArray;

/** Kernels from machine learning whose nests are not a product's: deeper, imperfect, or over short rows. */
public final class Learning {
    private static final int SIDE = 128;
    private static final int PADDED = SIDE + 2;
    private static final int BLOCK = 32;

    private Learning() { }

    static void convolution(FloatArray in, FloatArray weights, FloatArray out, int filters, int pixels, int channels) {
        for (@Parallel int f = 0; f < filters; f++) {
            for (@Parallel int y = 0; y < pixels / SIDE; y++) {
                for (@Parallel int x = 0; x < SIDE; x++) {
                    out.set(f * pixels + y * SIDE + x, filtered(in, weights, f, y, x, channels));
                }
            }
        }
    }

    private static float filtered(FloatArray in, FloatArray weights, int f, int y, int x, int channels) {
        float sum = 0;
        for (int c = 0; c < channels; c++) {
            for (int u = 0; u < 3; u++) {
                for (int v = 0; v < 3; v++) {
                    sum += in.get((c * PADDED + y + u) * PADDED + x + v)
                            * weights.get(((f * channels + c) * 3 + u) * 3 + v);
                }
            }
        }
        return sum;
    }

    public static Workload convolutionOf(int filters, int channels) {
        FloatArray in = RandomData.floats(channels * PADDED * PADDED);
        FloatArray weights = RandomData.floats(filters * channels * 9);
        FloatArray out = new FloatArray(filters * SIDE * SIDE);
        return new Workload(new Shape(2, filters, SIDE * SIDE, channels), List.of(in, weights, out),
                18.0 * out.getSize() * channels, Unit.GFLOP,
                new Products(filters, SIDE * SIDE, channels).task(Learning::convolution, in, weights, out),
                Workload.cells(out, SIDE * SIDE, (f, at) -> filtered(in, weights, f, at / SIDE, at % SIDE, channels)),
                "convolution", Check.EVERY_ELEMENT);
    }

    static void nearest(FloatArray points, FloatArray centres, FloatArray out, int m, int n, int k) {
        for (@Parallel int i = 0; i < m; i++) {
            out.set(i, leastSquare(points, centres, i, n, k));
        }
    }

    private static float leastSquare(FloatArray points, FloatArray centres, int i, int n, int k) {
        float best = Float.POSITIVE_INFINITY;
        for (int j = 0; j < n; j++) {
            float sum = 0;
            for (int p = 0; p < k; p++) {
                float gap = points.get(i * k + p) - centres.get(j * k + p);
                sum += gap * gap;
            }
            best = sum < best ? sum : best;
        }
        return best;
    }

    /** The heavy step of k-means. */
    public static Workload nearestOf(int m, int n, int k) {
        FloatArray points = RandomData.floats(m * k);
        FloatArray centres = RandomData.floats(n * k);
        FloatArray out = new FloatArray(m);
        return new Workload(new Shape(1, m, n, k), List.of(points, centres, out), 3.0 * m * n * k, Unit.GFLOP,
                new Products(m, n, k).task(Learning::nearest, points, centres, out),
                Workload.cells(out, 1, (i, j) -> leastSquare(points, centres, i, n, k)), "nearest",
                Check.EVERY_ELEMENT);
    }

    static void quantised(ByteArray weights, FloatArray scales, FloatArray x, FloatArray y, int m, int n) {
        for (@Parallel int i = 0; i < m; i++) {
            y.set(i, weighted(weights, scales, x, i, n));
        }
    }

    private static float weighted(ByteArray weights, FloatArray scales, FloatArray x, int i, int n) {
        float sum = 0;
        for (int j = 0; j < n; j++) {
            sum += weights.get(i * n + j) * scales.get((i * n + j) / BLOCK) * x.get(j);
        }
        return sum;
    }

    /** A language model's matrix times a vector: each block of 8-bit weights has a scale. */
    public static Workload quantisedOf(int m, int n) {
        ByteArray weights = new ByteArray(m * n);
        RandomData.fill(m * n, (random, at) -> weights.set(at, (byte) random.nextInt()));
        FloatArray scales = RandomData.floats(m * n / BLOCK);
        FloatArray x = RandomData.floats(n);
        FloatArray y = new FloatArray(m);
        return new Workload(new Shape(1, m, n, 0), List.of(weights, scales, x, y), (1 + 4.0 / BLOCK) * m * n, Unit.GB,
                Workload.Task.of(graph -> graph.task("kernel", Learning::quantised, weights, scales, x, y, m, n)),
                Workload.cells(y, 1, (i, j) -> weighted(weights, scales, x, i, n)), "quantised", Check.EVERY_ELEMENT);
    }

    static void cosines(FloatArray a, FloatArray b, FloatArray c, int m, int n, int k) {
        for (@Parallel int i = 0; i < m; i++) {
            cosinesOfRow(a, b, c, i, n, k);
        }
    }

    private static void cosinesOfRow(FloatArray a, FloatArray b, FloatArray c, int i, int n, int k) {
        float norm = TornadoMath.sqrt(Products.dot(0, a, i * k, a, i * k, 1, k));
        for (int j = 0; j < n; j++) {
            c.set(i * n + j, Products.dot(0, a, i * k, b, j * k, 1, k) / norm);
        }
    }

    /** Each query's similarity to each key, as if the keys had unit length. */
    public static Workload cosinesOf(int m, int n, int k) {
        FloatArray a = RandomData.floats(m * k);
        FloatArray b = RandomData.floats(n * k);
        FloatArray c = new FloatArray(m * n);
        Products nest = new Products(m, n, k);
        return nest.of("cosines", nest.task(Learning::cosines, a, b, c),
                (from, to) -> IntStream.range(from, to).forEach(i -> cosinesOfRow(a, b, c, i, n, k)), a, b, c);
    }
}
