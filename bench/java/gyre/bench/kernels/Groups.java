package gyre.bench.kernels;

import static gyre.bench.kernels.GroupKernels.BLOCK;
import static gyre.bench.kernels.GroupKernels.HEAD;
import static gyre.bench.kernels.GroupKernels.HEAD_ITEMS;
import static gyre.bench.kernels.GroupKernels.LINE;
import static gyre.bench.kernels.GroupKernels.MOST_POSITIONS;
import static gyre.bench.kernels.GroupKernels.RADIUS;
import static gyre.bench.kernels.GroupKernels.ROW_ITEMS;
import static gyre.bench.kernels.GroupKernels.TILE;

import gyre.bench.kernels.Workload.Check;
import gyre.bench.kernels.Workload.Shape;
import gyre.bench.kernels.Workload.Task;
import gyre.bench.kernels.Workload.Unit;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.IntToDoubleFunction;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import uk.ac.manchester.tornado.api.KernelContext;
import uk.ac.manchester.tornado.api.TaskGraph;
import uk.ac.manchester.tornado.api.WorkerGrid;
import uk.ac.manchester.tornado.api.WorkerGrid1D;
import uk.ac.manchester.tornado.api.WorkerGrid2D;
import uk.ac.manchester.tornado.api.types.arrays.ByteArray;
import uk.ac.manchester.tornado.api.types.arrays.FloatArray;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;

/** The kernels of {@link GroupKernels} with their sizes and data, and what they compute as plain loops. */
public final class Groups {
    private static final KernelContext CONTEXT = new KernelContext();

    private Groups() { }

    public static Map<String, Supplier<Workload>> workloads(boolean gpu) {
        int lines = gpu ? 1 << 17 : 1 << 15;
        int rows = gpu ? 32768 : 16384;
        Map<String, Supplier<Workload>> all = new LinkedHashMap<>();
        all.put("tiledproduct", () -> productOf(gpu ? 2048 : 768));
        all.put("treesum", () -> sumsOf(lines));
        all.put("byterows", () -> byteRowsOf(rows, 4096));
        all.put("nibblerows", () -> nibbleRowsOf(rows, 4096));
        all.put("cachedattention", () -> attentionOf(gpu ? 1024 : 256));
        all.put("blockscan", () -> scanOf(lines));
        all.put("tiledstencil", () -> stencilOf(gpu ? 4096 : 2048));
        all.put("bitonic", () -> sortOf(lines / 4));
        return all;
    }

    private static Task inLine(int items, int size, Consumer<TaskGraph> adder) {
        WorkerGrid grid = new WorkerGrid1D(items);
        grid.setLocalWork(size, 1, 1);
        return new Task(adder, null, grid);
    }

    private static Task inSquares(int side, Consumer<TaskGraph> adder) {
        WorkerGrid grid = new WorkerGrid2D(side, side);
        grid.setLocalWork(TILE, TILE, 1);
        return new Task(adder, null, grid);
    }

    private static float sum(int count, IntToDoubleFunction term) {
        return (float) IntStream.range(0, count).mapToDouble(term).sum();
    }

    private static Workload productOf(int n) {
        FloatArray a = RandomData.floats(n * n);
        FloatArray b = RandomData.floats(n * n);
        FloatArray c = new FloatArray(n * n);
        return new Workload(new Shape(2, n, n, n), List.of(a, b, c), 2.0 * n * n * n, Unit.GFLOP,
                inSquares(n, graph -> graph.task("kernel", GroupKernels::tiledProduct, CONTEXT, a, b, c, n, n)),
                Workload.cells(c, n, (i, j) -> sum(n, p -> a.get(i * n + p) * b.get(p * n + j))), "tiled_product",
                Check.EVERY_ELEMENT);
    }

    private static Workload sumsOf(int m) {
        FloatArray x = RandomData.floats(m * LINE);
        FloatArray sums = new FloatArray(m);
        return new Workload(new Shape(1, m, LINE, 0), List.of(x, sums), 4.0 * m * LINE, Unit.GB,
                inLine(m * LINE, LINE, graph -> graph.task("kernel", GroupKernels::treeSums, CONTEXT, x, sums)),
                Workload.cells(sums, 1, (i, j) -> sum(LINE, p -> x.get(i * LINE + p))), "tree_sums",
                Check.EVERY_ELEMENT);
    }

    private static ByteArray bytes(int count) {
        ByteArray bytes = new ByteArray(count);
        RandomData.fill(count, (random, at) -> bytes.set(at, (byte) random.nextInt()));
        return bytes;
    }

    private static Workload byteRowsOf(int m, int n) {
        ByteArray weights = bytes(m * n);
        FloatArray scales = RandomData.floats(m * n / BLOCK);
        FloatArray x = RandomData.floats(n);
        FloatArray y = new FloatArray(m);
        return new Workload(new Shape(1, m, n, 0), List.of(weights, scales, x, y), (1 + 4.0 / BLOCK) * m * n, Unit.GB,
                inLine(m * ROW_ITEMS, ROW_ITEMS,
                        graph -> graph.task("kernel", GroupKernels::byteRows, CONTEXT, weights, scales, x, y, n)),
                Workload.cells(y, 1, (i, unused) -> sum(n,
                        j -> scales.get((i * n + j) / BLOCK) * weights.get(i * n + j) * x.get(j))),
                "byte_rows", Check.EVERY_ELEMENT);
    }

    private static int nibble(ByteArray weights, int at) {
        int pair = weights.get(at / BLOCK * (BLOCK / 2) + at % (BLOCK / 2));
        return (pair >> (at % BLOCK < BLOCK / 2 ? 0 : 4) & 15) - 8;
    }

    private static Workload nibbleRowsOf(int m, int n) {
        ByteArray weights = bytes(m * n / 2);
        FloatArray scales = RandomData.floats(m * n / BLOCK);
        FloatArray x = RandomData.floats(n);
        FloatArray y = new FloatArray(m);
        return new Workload(new Shape(1, m, n, 0), List.of(weights, scales, x, y), (0.5 + 4.0 / BLOCK) * m * n, Unit.GB,
                inLine(m * 32, HEAD_ITEMS,
                        graph -> graph.task("kernel", GroupKernels::nibbleRows, CONTEXT, weights, scales, x, y, n)),
                Workload.cells(y, 1, (i, unused) -> sum(n,
                        j -> scales.get((i * n + j) / BLOCK) * nibble(weights, i * n + j) * x.get(j))),
                "nibble_rows", Check.EVERY_ELEMENT);
    }

    private static Workload attentionOf(int m) {
        IntArray lengths = RandomData.ints(m, 1, MOST_POSITIONS + 1);
        IntArray spans = new IntArray(2 * m);
        int positions = 0;
        for (int i = 0; i < m; positions += lengths.get(i++)) {
            spans.set(2 * i, positions);
            spans.set(2 * i + 1, lengths.get(i));
        }
        FloatArray queries = RandomData.floats(m * HEAD);
        FloatArray keys = RandomData.floats(positions * HEAD);
        FloatArray values = RandomData.floats(positions * HEAD);
        FloatArray out = new FloatArray(m * HEAD);
        Workload.Rows rows = (from, to) -> IntStream.range(from, to).forEach(i -> {
            int first = spans.get(2 * i);
            double[] shares = IntStream.range(first, first + lengths.get(i))
                    .mapToDouble(t -> Math.exp(sum(HEAD, d -> queries.get(i * HEAD + d) * keys.get(t * HEAD + d))))
                    .toArray();
            float total = sum(shares.length, t -> shares[t]);
            IntStream.range(0, HEAD).forEach(d -> out.set(i * HEAD + d,
                    sum(shares.length, t -> shares[t] * values.get((first + t) * HEAD + d)) / total));
        });
        return new Workload(new Shape(1, m, HEAD, 0), List.of(queries, keys, values, spans, out),
                8.0 * positions * HEAD, Unit.GB,
                inLine(m * HEAD_ITEMS, HEAD_ITEMS, graph -> graph.task("kernel", GroupKernels::cachedAttention, CONTEXT,
                        queries, keys, values, spans, out)),
                rows, "cached_attention", Check.EVERY_ELEMENT);
    }

    private static Workload scanOf(int m) {
        IntArray x = RandomData.ints(m * LINE, -1000, 1000);
        IntArray sums = new IntArray(m * LINE);
        Workload.Rows rows = (from, to) -> IntStream.range(from * LINE, to * LINE)
                .forEach(at -> sums.set(at, x.get(at) + (at % LINE == 0 ? 0 : sums.get(at - 1))));
        return new Workload(new Shape(1, m, LINE, 0), List.of(x, sums), 8.0 * m * LINE, Unit.GB,
                inLine(m * LINE, LINE, graph -> graph.task("kernel", GroupKernels::blockScan, CONTEXT, x, sums)), rows,
                "block_scan", Check.EVERY_ELEMENT);
    }

    private static Workload stencilOf(int n) {
        FloatArray in = RandomData.floats(n * n);
        FloatArray out = new FloatArray(n * n);
        int side = 2 * RADIUS + 1;
        return new Workload(new Shape(2, n, n, 0), List.of(in, out), 8.0 * n * n, Unit.GB,
                inSquares(n, graph -> graph.task("kernel", GroupKernels::tiledStencil, CONTEXT, in, out, n, n)),
                Workload.cells(out, n, (i, j) -> sum(side * side,
                        p -> in.get(within(i + p / side - RADIUS, n) * n + within(j + p % side - RADIUS, n)))),
                "tiled_stencil", Check.EVERY_ELEMENT);
    }

    private static int within(int index, int count) {
        return Math.min(Math.max(index, 0), count - 1);
    }

    private static Workload sortOf(int m) {
        IntArray x = RandomData.ints(m * LINE, -1_000_000, 1_000_000);
        IntArray sorted = new IntArray(m * LINE);
        Workload.Rows rows = (from, to) -> IntStream.range(from, to).forEach(i -> {
            int[] line = IntStream.range(i * LINE, (i + 1) * LINE).map(x::get).sorted().toArray();
            IntStream.range(0, LINE).forEach(j -> sorted.set(i * LINE + j, line[j]));
        });
        return new Workload(new Shape(1, m, LINE, 0), List.of(x, sorted), (double) m * LINE, Unit.GITEM,
                inLine(m * LINE, LINE, graph -> graph.task("kernel", GroupKernels::bitonicSort, CONTEXT, x, sorted)),
                rows, "bitonic_sort", Check.EVERY_ELEMENT);
    }
}
