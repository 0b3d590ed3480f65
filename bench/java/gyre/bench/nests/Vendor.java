package gyre.bench.nests;

import static gyre.bench.nests.Nest.dot;
import static gyre.bench.nests.Nest.sum;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntToDoubleFunction;
import java.util.stream.IntStream;
import uk.ac.manchester.tornado.api.types.BFloat16;
import uk.ac.manchester.tornado.api.types.arrays.FloatArray;
import uk.ac.manchester.tornado.api.types.arrays.HalfFloatArray;

/** The suite `vendor`: plain loops beside the best library. */
public final class Vendor {
    private static final Class<?> KERNELS = VendorKernels.class;

    private Vendor() { }

    public static List<Row> rows(boolean gpu) {
        int large = gpu ? 4096 : 2048;
        double learning = gpu ? 0.55 : 0.7;
        List<Row> rows = new ArrayList<>();
        for (int side : new int[] {256, 384, 512, 768, 1000, 1024, 1536, 2048, 3000, 4096}) {
            rows.add(new Row("float" + side, side, 3, 0.85, (nest, n) -> product(nest, "floats", n, n, n)));
        }
        rows.addAll(List.of(
                new Row("thin", 4096, 2, 0.85, (nest, n) -> product(nest, "floats", 16, n, n)),
                new Row("deep", 131072, 1, 0.7, (nest, depth) -> product(nest, "anyOrder", 128, 128, depth)),
                new Row("attention", 1024, 2, learning, (nest, tokens) -> attention(nest, 16, tokens, 64)),
                new Row("conv3x3", 128, 2, learning, (nest, channels) -> convolution(nest, 16, channels, 56)),
                new Row("layernorm", 4096, 2, 0.7, Vendor::layerNorm),
                new Row("prefix", 1 << 24, 1, 0.7, Vendor::prefix),
                new Row("anyorder", large, 3, gpu ? 1.4 : Double.NaN, (nest, n) -> product(nest, "anyOrder", n, n, n)),
                new Row("doubles", large, 3, gpu ? 0.85 : Double.NaN, Vendor::doubles),
                new Row("halves", large, 3, gpu ? 0.8 : Double.NaN, Vendor::halves),
                new Row("bf16", large, 3, gpu ? 0.8 : Double.NaN, Vendor::brainFloats),
                new Row("halfconv", 128, 2, gpu ? 0.5 : Double.NaN,
                        (nest, channels) -> halfConvolution(nest, 16, channels, 56)),
                new Row("bytes", large, 3, gpu ? 0.8 : 0.5, (nest, n) -> bytes(nest, Math.max(32, n / 8 * 8))),
                new Row("halfrows", 8192, 2, Double.NaN, Vendor::halfRows)));
        return rows;
    }

    static Nest product(Nest nest, String kernel, int m, int n, int depth) {
        float[] a = nest.floats(m * depth), b = nest.floats(depth * n);
        return nest.calls(KERNELS, kernel, a, b, nest.out(new float[m * n]), m, n, depth).product(m, n, depth)
                .knownToPeersAs("product").expecting(at -> dot(depth, a, at / n * depth, b, at % n, n));
    }

    private static Nest doubles(Nest nest, int n) {
        double[] a = nest.doubles(n * n, -1, 1), b = nest.doubles(n * n, -1, 1);
        return nest.calls(KERNELS, "doubles", a, b, nest.out(new double[n * n]), n).product(n, n, n)
                .knownToPeersAs("product_double").within(1e-12)
                .expecting(at -> sum(n, k -> a[at / n * n + k] * b[k * n + at % n]));
    }

    private static Nest halves(Nest nest, int n) {
        HalfFloatArray a = nest.halves(n * n), b = nest.halves(n * n);
        return nest.calls(KERNELS, "halves", a, b, nest.out(new FloatArray(n * n)), n).product(n, n, n)
                .knownToPeersAs("product_half")
                .expecting(at -> sum(n, k -> a.get(at / n * n + k).getFloat32() * b.get(at % n * n + k).getFloat32()));
    }

    private static Nest brainFloats(Nest nest, int n) {
        short[] a = nest.brainFloats(n * n), b = nest.brainFloats(n * n);
        return nest.calls(KERNELS, "brainFloats", a, b, nest.out(new float[n * n]), n).product(n, n, n)
                .knownToPeersAs("product_bf16").expecting(at -> sum(n,
                        k -> BFloat16.bf16ToFloat(a[at / n * n + k]) * BFloat16.bf16ToFloat(b[at % n * n + k])));
    }

    private static Nest bytes(Nest nest, int n) {
        byte[] a = nest.bytes(n * n), b = nest.bytes(n * n);
        return nest.calls(KERNELS, "bytes", a, b, nest.out(new int[n * n]), n).product(n, n, n)
                .knownToPeersAs("product_bytes").within(0)
                .expecting(at -> sum(n, k -> a[at / n * n + k] * b[at % n * n + k]));
    }

    /** The library rounds its results to halves. */
    private static Nest halfRows(Nest nest, int n) {
        HalfFloatArray w = nest.halves(n * n);
        FloatArray x = FloatArray.fromArray(nest.floats(n, 1024));
        return nest.calls(KERNELS, "halfRows", w, x, nest.out(new FloatArray(n)), n, n).sized(n, n, 0).doing(n * n)
                .knownToPeersAs("half_rows").within(5e-3)
                .expecting(i -> sum(n, k -> w.get(i * n + k).getFloat32() * x.get(k)));
    }

    /** One element of attention's result, for a token that sees the first so many. */
    static double attended(float[] q, float[] key, float[] v, int t, int d, int at, int seen) {
        int head = at - at % (t * d);
        double[] weights = IntStream.range(0, seen)
                .mapToDouble(j -> Math.exp(dot(d, q, at / d * d, key, head + j * d, 1) / 8)).toArray();
        return sum(seen, j -> weights[j] * v[head + j * d + at % d]) / sum(seen, j -> weights[j]);
    }

    private static Nest attention(Nest nest, int heads, int t, int d) {
        float[] q = nest.floats(heads * t * d), key = nest.floats(q.length), v = nest.floats(q.length);
        float[] scores = new float[heads * t * t];
        return nest.calls(KERNELS, "attention", q, key, v, scores, nest.out(new float[q.length]), heads, t, d)
                .sized(heads, t, d).doing(2.0 * q.length * t).knownToPeersAs("attention")
                .expecting(at -> attended(q, key, v, t, d, at, t));
    }

    private static IntToDoubleFunction convolved(IntToDoubleFunction in, IntToDoubleFunction w, int channels,
            int side) {
        int wide = side + 2, area = side * side;
        return at -> Math.max(0, sum(9 * channels, tap -> {
            int plane = at / area / channels * channels + tap / 9, y = at % area / side + tap / 3 % 3;
            return in.applyAsDouble((plane * wide + y) * wide + at % side + tap % 3)
                    * w.applyAsDouble(at / area % channels * channels * 9 + tap);
        }));
    }

    private static Nest convolution(Nest nest, int images, int channels, int side) {
        float[] in = nest.floats(images * channels * (side + 2) * (side + 2)), w = nest.floats(channels * channels * 9);
        float[] out = nest.out(new float[images * channels * side * side]);
        return nest.calls(KERNELS, "convolution", in, w, out, images, channels, side)
                .sized(images, channels, side).doing(9.0 * out.length * channels).knownToPeersAs("convolution_3x3")
                .expecting(convolved(at -> in[at], at -> w[at], channels, side));
    }

    private static Nest halfConvolution(Nest nest, int images, int channels, int side) {
        HalfFloatArray in = nest.halves(images * channels * (side + 2) * (side + 2));
        HalfFloatArray w = nest.halves(channels * channels * 9);
        HalfFloatArray out = nest.out(new HalfFloatArray(images * channels * side * side));
        return nest.calls(KERNELS, "halfConvolution", in, w, out, images, channels, side).sized(images, channels, side)
                .doing(9.0 * out.getSize() * channels).knownToPeersAs("convolution_half").within(2e-3)
                .expecting(convolved(at -> in.get(at).getFloat32(), at -> w.get(at).getFloat32(), channels, side));
    }

    private static Nest layerNorm(Nest nest, int n) {
        float[] x = nest.floats(n * n);
        return nest.calls(KERNELS, "layerNorm", x, nest.out(new float[n * n]), n, n).sized(n, n, 0)
                .knownToPeersAs("layer_norm").expecting(at -> {
                    int row = at / n * n;
                    double mean = sum(n, k -> x[row + k]) / n;
                    return (x[at] - mean) / Math.sqrt(dot(n, x, row, x, row, 1) / n - mean * mean + 1e-5);
                });
    }

    private static Nest prefix(Nest nest, int n) {
        int[] x = nest.ints(n, 0, 9), sums = x.clone();
        Arrays.parallelPrefix(sums, Integer::sum);
        return nest.calls(KERNELS, "prefix", x, nest.out(new int[n])).sized(n, 0, 0)
                .knownToPeersAs("prefix").within(0).expecting(at -> sums[at]);
    }
}
