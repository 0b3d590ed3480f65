package gyre.bench.nests;

import static gyre.bench.nests.Nest.dot;
import static gyre.bench.nests.Nest.sum;

import java.util.Arrays;
import java.util.List;
import java.util.function.IntToDoubleFunction;
import java.util.stream.IntStream;

/** The suite `nests`: the plain product, and its relatives, which should reach half of its rate. */
public final class Relatives {
    private static final Class<?> KERNELS = RelativeKernels.class;
    private static final double SHARE = 0.5;

    private Relatives() { }

    public static List<Row> rows(boolean gpu) {
        int n = gpu ? 4096 : 2048;
        return List.of(
                new Row("plain", n, 3, Double.NaN, (nest, side) -> Vendor.product(nest, "floats", side, side, side)),
                new Row("fromdiagonal", n, 3, SHARE, Relatives::fromDiagonal),
                new Row("gathered", n, 3, SHARE, Relatives::gathered),
                new Row("reduced", n, 3, SHARE, Relatives::reduced),
                new Row("argmax", n, 3, SHARE, (nest, side) -> argMax(nest, 4 * side, side, side / 4)),
                new Row("twodots", n, 3, SHARE, Relatives::twoDots),
                new Row("bordered", n / 32, 2, SHARE, (nest, channels) -> bordered(nest, 16, channels, 56)),
                new Row("longsums", 16 * n, 1, SHARE, (nest, depth) -> Vendor.product(nest, "floats", 256, 256, depth)),
                new Row("widersums", 8 * n, 1, SHARE, (nest, depth) -> Vendor.product(nest, "floats", 512, 512, depth)),
                new Row("batched", n / 16, 1, SHARE, (nest, batches) -> batched(nest, batches, 256)),
                new Row("todiagonal", n, 3, SHARE, Relatives::toDiagonal),
                new Row("lowerhalf", n, 3, SHARE, Relatives::lowerHalf),
                new Row("conv1d", 8 * n, 1, SHARE, (nest, length) -> convolution1d(nest, 256, length, 5)),
                new Row("strided", n / 16, 2, SHARE, (nest, side) -> strided(nest, side, 128)),
                new Row("depthwise", n / 4, 1, SHARE, (nest, channels) -> depthwise(nest, channels, 128)),
                new Row("causal", n / 2, 2, SHARE, (nest, tokens) -> causal(nest, 16, tokens, 64)),
                new Row("twosums", n, 2, SHARE, (nest, side) -> twoSums(nest, side, 48, 40)),
                new Row("neighbours", n, 2, SHARE, (nest, side) -> nearest(nest, 8 * side, side, 128)),
                new Row("classify", n, 2, SHARE, (nest, side) -> classify(nest, 4 * side, 1000, side / 4)),
                new Row("rankupdate", n, 3, SHARE, (nest, side) -> rankUpdate(nest, side, side / 8)),
                new Row("rowarrays", n, 3, SHARE, Relatives::arraysOfRows));
    }

    private static Nest fromDiagonal(Nest nest, int n) {
        float[] a = nest.floats(n * n), b = nest.floats(n * n);
        return nest.calls(KERNELS, "fromDiagonal", a, b, nest.out(new float[n * n]), n)
                .sized(n, n, n).doing(n * (n + 1.0) / 2 * n)
                .expecting(at -> dot(n - at / n, a, at / n * (n + 1), b, at, n));
    }

    private static Nest gathered(Nest nest, int n) {
        float[] a = nest.floats(n * n), b = nest.floats(n * n);
        int[] rows = nest.ints(n, 0, n);
        return nest.calls(KERNELS, "gathered", a, rows, b, nest.out(new float[n * n]), n).product(n, n, n)
                .expecting(at -> dot(n, a, rows[at / n] * n, b, at % n, n));
    }

    private static Nest reduced(Nest nest, int n) {
        float[] a = nest.floats(n * n), b = nest.floats(n * n);
        double total = IntStream.range(0, n).parallel()
                .mapToDouble(k -> sum(n, i -> a[i * n + k]) * sum(n, j -> b[k * n + j])).sum();
        return nest.calls(KERNELS, "reduced", a, b, nest.out(new float[1]), n).product(n, n, n)
                .expecting(at -> total).inPlace().within(1e-3);
    }

    private static int firstGreatest(int count, IntToDoubleFunction score) {
        double[] scores = IntStream.range(0, count).mapToDouble(score).toArray();
        return IntStream.range(0, count).reduce((i, j) -> scores[j] > scores[i] ? j : i).orElseThrow();
    }

    private static Nest argMax(Nest nest, int m, int n, int depth) {
        float[] a = nest.floats(m * depth, 16), b = nest.floats(n * depth, 16);
        return nest.calls(KERNELS, "argMax", a, b, nest.out(new int[m]), m, n, depth).product(m, n, depth)
                .expecting(i -> firstGreatest(n, j -> dot(depth, a, i * depth, b, j * depth, 1))).within(0);
    }

    private static Nest twoDots(Nest nest, int n) {
        float[] x = nest.floats(n * n), gate = nest.floats(n * n), up = nest.floats(n * n);
        return nest.calls(KERNELS, "twoDots", x, gate, up, nest.out(new float[n * n]), n).product(n, 2 * n, n)
                .expecting(at -> Math.max(dot(n, x, at / n * n, gate, at % n * n, 1), 0)
                        * dot(n, x, at / n * n, up, at % n * n, 1));
    }

    private static Nest bordered(Nest nest, int images, int channels, int side) {
        int area = side * side;
        float[] in = nest.floats(images * channels * area), w = nest.floats(channels * channels * 9);
        return nest.calls(KERNELS, "bordered", in, w, nest.out(new float[in.length]), images, channels, side)
                .sized(images, channels, side).doing(Math.pow(channels * (3 * side - 2), 2) * images)
                .expecting(at -> sum(9, tap -> {
                    int y = at % area / side + tap / 3 - 1, x = at % side + tap % 3 - 1;
                    int image = at / area / channels * channels * area, filter = at / area % channels * channels * 9;
                    return Math.min(x, y) < 0 || Math.max(x, y) >= side ? 0
                            : sum(channels, c -> in[image + c * area + y * side + x] * w[filter + c * 9 + tap]);
                }));
    }

    private static Nest batched(Nest nest, int batches, int n) {
        float[] a = nest.floats(batches * n * n), b = nest.floats(a.length);
        return nest.calls(KERNELS, "batched", a, b, nest.out(new float[a.length]), batches, n)
                .sized(batches, n, n).doing((double) a.length * n)
                .expecting(at -> dot(n, a, at / n * n, b, at - at % (n * n) + at % n, n));
    }

    private static Nest toDiagonal(Nest nest, int n) {
        float[] a = nest.floats(n * n), b = nest.floats(n * n);
        return nest.calls(KERNELS, "toDiagonal", a, b, nest.out(new float[n * n]), n)
                .sized(n, n, n).doing(n * (n + 1.0) / 2 * n)
                .expecting(at -> dot(at % n + 1, a, at / n * n, b, at % n, n));
    }

    private static Nest lowerHalf(Nest nest, int n) {
        float[] a = nest.floats(n * n);
        return nest.calls(KERNELS, "lowerHalf", a, nest.out(new float[n * n]), n)
                .sized(n, n, n).doing(n * (n + 1.0) / 2 * n)
                .expecting(at -> at % n > at / n ? 0 : dot(n, a, at / n * n, a, at % n * n, 1));
    }

    private static Nest convolution1d(Nest nest, int channels, int length, int taps) {
        float[] in = nest.floats(channels * (length + taps)), w = nest.floats(channels * channels * taps);
        float[] out = nest.out(new float[channels * length]);
        return nest.calls(KERNELS, "convolution1d", in, w, out, channels, length, taps)
                .product(channels, length, channels * taps)
                .expecting(at -> sum(channels,
                        c -> dot(taps, in, c * (length + taps) + at % length, w, (at / length * channels + c) * taps,
                                1)));
    }

    private static Nest strided(Nest nest, int side, int channels) {
        int wide = 2 * side + 1;
        float[] in = nest.floats(wide * wide * channels), w = nest.floats(9 * channels * channels);
        return nest.calls(KERNELS, "strided", in, w, nest.out(new float[side * side * channels]), side, side, channels)
                .product(side * side, channels, 9 * channels)
                .expecting(at -> sum(3, dy -> {
                    int corner = (at / channels / side * 2 + dy) * wide + at / channels % side * 2;
                    return dot(3 * channels, in, corner * channels, w, dy * w.length / 3 + at % channels, channels);
                }));
    }

    private static Nest depthwise(Nest nest, int channels, int side) {
        int wide = side + 6;
        float[] in = nest.floats(channels * wide * wide), w = nest.floats(channels * 49);
        return nest.calls(KERNELS, "depthwise", in, w, nest.out(new float[channels * side * side]), channels, side)
                .product(channels, side * side, 49)
                .expecting(at -> sum(7, dy -> {
                    int c = at / side / side, y = at / side % side;
                    return dot(7, in, (c * wide + y + dy) * wide + at % side, w, (c * 7 + dy) * 7, 1);
                }));
    }

    private static Nest causal(Nest nest, int heads, int t, int d) {
        float[] q = nest.floats(heads * t * d), key = nest.floats(q.length), v = nest.floats(q.length);
        float[] scores = new float[heads * t * t];
        return nest.calls(KERNELS, "causal", q, key, v, scores, nest.out(new float[q.length]), heads, t, d)
                .sized(heads, t, d).doing(q.length * (t + 1.0))
                .expecting(at -> Vendor.attended(q, key, v, t, d, at, at / d % t + 1));
    }

    private static Nest twoSums(Nest nest, int n, int outer, int inner) {
        float[] a = nest.floats(outer * n * inner), b = nest.floats(a.length);
        return nest.calls(KERNELS, "twoSums", a, b, nest.out(new float[n * n]), n, outer, inner)
                .product(n, n, outer * inner)
                .expecting(at -> sum(outer, p -> dot(inner, a, (p * n + at / n) * inner, b, p * n + at % n,
                        outer * n)));
    }

    private static Nest nearest(Nest nest, int m, int n, int d) {
        float[] queries = nest.floats(m * d, 16), points = nest.floats(n * d, 16);
        return nest.calls(KERNELS, "nearest", queries, points, nest.out(new int[m]), m, n, d).product(m, n, d)
                .expecting(i -> firstGreatest(n,
                        j -> 2 * dot(d, queries, i * d, points, j * d, 1) - dot(d, points, j * d, points, j * d, 1)))
                .within(0);
    }

    private static Nest classify(Nest nest, int m, int n, int depth) {
        float[] x = nest.floats(m * depth), w = nest.floats(n * depth), bias = nest.floats(n);
        // Small weights keep one class from taking all, which would hide errors in the others.
        for (int i = 0; i < w.length; i++) {
            w[i] /= 16;
        }
        return nest.calls(KERNELS, "classify", x, w, bias, nest.out(new float[m * n]), m, n, depth).product(m, n, depth)
                .expecting(at -> {
                    IntToDoubleFunction weight = j -> Math.exp(bias[j]
                            + dot(depth, x, at / n * depth, w, j * depth, 1));
                    return weight.applyAsDouble(at % n) / sum(n, weight);
                });
    }

    private static Nest rankUpdate(Nest nest, int n, int rank) {
        float[] a = nest.floats(n * n);
        return nest.calls(KERNELS, "rankUpdate", nest.out(a.clone()), n, rank).product(n - rank, n - rank, rank)
                .expecting(at -> a[at] - (Math.min(at / n, at % n) < rank ? 0 : dot(rank, a, at / n * n, a, at % n, n)))
                .inPlace();
    }

    private static Nest arraysOfRows(Nest nest, int n) {
        float[][] a = new float[n][], b = new float[n][];
        Arrays.setAll(a, i -> nest.floats(n));
        Arrays.setAll(b, i -> nest.floats(n));
        return nest.calls(KERNELS, "arraysOfRows", a, b, nest.out(new float[n][n])).product(n, n, n)
                .expecting(at -> sum(n, k -> a[at / n][k] * b[k][at % n]));
    }
}
