package gyre.bench;

import gyre.bench.kernels.Accumulations;
import gyre.bench.kernels.AllPairs;
import gyre.bench.kernels.Learning;
import gyre.bench.kernels.Pointwise;
import gyre.bench.kernels.Products;
import gyre.bench.kernels.Products.Spelling;
import gyre.bench.kernels.Streaming;
import gyre.bench.kernels.Workload;
import java.util.List;
import java.util.function.Function;
import java.util.function.Supplier;

/** Every kernel of the benchmark, with its size and its target. */
final class Suite {
    /** What a kernel's speed is judged against. */
    enum Rival { VENDOR, PLAIN, COPY, FLAT_TWIN, ATOMIC_TWIN }

    /** A kernel should run at least {@code target} times as fast as its rival. Only some have a twin. */
    record Entry(String name, Rival rival, double target, boolean countsInMean, Supplier<Workload> workload,
            Supplier<Workload> twin) { }

    private Suite() { }

    static List<Entry> entries(boolean gpu) {
        int n = gpu ? 4096 : 2048;
        int side = gpu ? 8192 : 6000;
        int length = gpu ? 1 << 26 : 1 << 25;
        int bodies = gpu ? 65536 : 8192;
        Products square = new Products(n, n, n);
        Products oblong = gpu ? new Products(4001, 5003, 3001) : new Products(2001, 2503, 1501);
        return List.of(
                judged("product", Rival.VENDOR, gpu ? 0.88 : 0.85, () -> square.ofFloats(Spelling.PLAIN)),
                judged("oblong", Rival.VENDOR, 0.7, () -> oblong.ofFloats(Spelling.PLAIN)),
                judged("transposed", Rival.VENDOR, gpu ? 0.7 : 0.6, () -> square.ofFloats(Spelling.TRANSPOSED)),
                judged("flat", Rival.VENDOR, gpu ? 0.7 : 0.5, () -> square.ofFloats(Spelling.FLAT)),
                judged("ikj", Rival.PLAIN, 0.95, () -> square.ofFloats(Spelling.IKJ)),
                judged("matrix2d", Rival.PLAIN, 0.95, () -> square.ofFloats(Spelling.MATRICES)),
                judged("context", Rival.PLAIN, 0.95, () -> square.ofFloats(Spelling.CONTEXT)),
                judged("double", Rival.PLAIN, 0.95, square::ofDoubles),
                judged("int", Rival.PLAIN, 0.95, square::ofInts),
                judged("dense", Rival.PLAIN, 0.95, () -> square.ofFloats(Spelling.DENSE)),
                judged("distance", Rival.PLAIN, 3, () -> AllPairs.distancesOf(n, n / 8)),
                judged("minplus", Rival.PLAIN, 3, () -> AllPairs.minPlusOf(gpu ? 4096 : 1024)),
                judged("convolution", Rival.PLAIN, 0.95, () -> Learning.convolutionOf(n / 16, n / 16)),
                judged("kmeans", Rival.PLAIN, 0.95, () -> Learning.nearestOf(length / 64, 64, 32)),
                judged("cosines", Rival.PLAIN, 0.95, () -> Learning.cosinesOf(n, n, 384)),
                judged("quantised", Rival.PLAIN, 0.95, () -> Learning.quantisedOf(gpu ? 32768 : 16384, 4096)),
                judged("saxpy", Rival.COPY, 0.85, () -> Streaming.saxpyOf(length)),
                judged("sum", Rival.COPY, 0.85, () -> Streaming.sumOf(2 * length)),
                judged("matvec", Rival.COPY, 0.85, () -> Streaming.matrixVectorOf(gpu ? 12288 : 8000)),
                judged("stencil", Rival.COPY, 0.85, () -> Streaming.stencilOf(side)),
                new Entry("records", Rival.FLAT_TWIN, 0.95, false, () -> AllPairs.nbodyOf(bodies, true),
                        () -> AllPairs.nbodyOf(bodies, false)),
                besideAtomics("fewbins", atomic -> Accumulations.histogramOf(length / 2, 256, atomic)),
                besideAtomics("manybins", atomic -> Accumulations.histogramOf(length / 2, 1 << 20, atomic)),
                besideAtomics("narrowint", atomic -> Accumulations.intColumnsOf(length / 16, 8, atomic)),
                besideAtomics("narrowfloat", atomic -> Accumulations.floatColumnsOf(length / 16, 8, atomic)),
                besideAtomics("wideint", atomic -> Accumulations.intColumnsOf(length / 8192, 4096, atomic)),
                besideAtomics("widefloat", atomic -> Accumulations.floatColumnsOf(length / 8192, 4096, atomic)),
                other("nbody", () -> AllPairs.nbodyOf(bodies, false)),
                other("mandelbrot", () -> Pointwise.mandelbrotOf(gpu ? 4096 : 1024)),
                other("blackscholes", () -> Pointwise.blackScholesOf(gpu ? 1 << 24 : 1 << 22)),
                other("dft", () -> AllPairs.dftOf(gpu ? 32768 : 4096)),
                other("blur", () -> Pointwise.blurOf(n)),
                other("transpose", () -> Streaming.transposeOf(side)),
                other("softmax", () -> Pointwise.softmaxOf(gpu ? 32768 : 8192, 1024)),
                other("sparse", () -> Streaming.sparseOf(gpu ? 1 << 21 : 1 << 19)),
                other("histogram", () -> Accumulations.histogramOf(length / 2, 256, true)));
    }

    static Entry entry(boolean gpu, String name) {
        return entries(gpu).stream().filter(entry -> entry.name().equals(name)).findFirst().orElseThrow();
    }

    private static Entry judged(String name, Rival rival, double target, Supplier<Workload> workload) {
        return new Entry(name, rival, target, false, workload, null);
    }

    /** Plain addition may take 1.2 times as long as the same loop with atomics. */
    private static Entry besideAtomics(String name, Function<Boolean, Workload> workload) {
        return new Entry(name, Rival.ATOMIC_TWIN, 0.84, false, () -> workload.apply(false), () -> workload.apply(true));
    }

    /** The products stay out of the geometric mean, which they would flatter. */
    private static Entry other(String name, Supplier<Workload> workload) {
        return new Entry(name, Rival.PLAIN, 0.95, true, workload, null);
    }
}
