package gyre.bench;

import gyre.bench.kernels.RandomData;
import gyre.bench.kernels.Workload;
import gyre.bench.kernels.Workload.Shape;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.channels.FileChannel.MapMode;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalDouble;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.stream.Stream;
import uk.ac.manchester.tornado.api.types.arrays.FloatArray;
import uk.ac.manchester.tornado.api.types.arrays.TornadoNativeArray;

/** The native peers of one device, each where its compiler and library are installed. */
final class NativePeers implements AutoCloseable {
    private static final List<String> SOURCES = List.of("cublas.cu", "cuda_memory.h", "in_place.c", "kernels.h",
            "nvcc.cu", "openblas.c", "opencl.c", "openmp.c", "peer.h", "serve.c");
    private static final Map<Peer, String> BUILD_COMMANDS = Map.of(
            Peer.C, "cc -O3 -march=native -fopenmp serve.c in_place.c openmp.c -lm",
            Peer.OPENCL, "cc -O2 serve.c opencl.c -l:libOpenCL.so.1",
            Peer.OPENBLAS, "cc -O2 serve.c in_place.c openblas.c -lopenblas",
            Peer.NVCC, "nvcc -O3 -arch=native serve.c nvcc.cu",
            Peer.CUBLAS, "nvcc -O3 -arch=native serve.c cublas.cu -lcublas");

    /** On a CPU, a plain peer runs the rows of a nest that come to this much work for each second allowed. */
    private static final double SLICE_OPERATIONS = 1e9;
    private static final int SLICE_MULTIPLE = 4 * Runtime.getRuntime().availableProcessors();
    private static final int COPIED_FLOATS = 1 << 26;

    private final Path folder = Files.createTempDirectory("gyre-bench");
    private final Map<Peer, NativePeer> running = new ConcurrentSkipListMap<>();
    private final Map<Peer, String> descriptions = new ConcurrentSkipListMap<>();
    private final boolean gpu;
    private final double seconds;

    NativePeers(List<Peer> peers, boolean gpu, double seconds) throws IOException {
        this.gpu = gpu;
        this.seconds = seconds;
        for (String source : SOURCES) {
            try (InputStream text = NativePeers.class.getResourceAsStream("/peers/" + source)) {
                Files.copy(text, folder.resolve(source));
            }
        }
        peers.parallelStream().filter(BUILD_COMMANDS::containsKey).forEach(peer -> {
            try {
                running.put(peer, new NativePeer(folder, peer.name(), BUILD_COMMANDS.get(peer)));
                descriptions.put(peer, running.get(peer).description());
            } catch (IOException e) {
                descriptions.put(peer, "absent (" + e.getMessage() + ")");
            }
        });
    }

    Map<Peer, String> descriptions() {
        return descriptions;
    }

    /** Hands the workload's arrays, as they are now, to the peers. */
    void offer(List<? extends TornadoNativeArray> arrays) throws IOException {
        for (int i = 0; i < arrays.size() && !running.isEmpty(); i++) {
            Path path = folder.resolve(Integer.toString(i));
            Files.deleteIfExists(path);
            try (FileChannel file = FileChannel.open(path, StandardOpenOption.CREATE, StandardOpenOption.READ,
                    StandardOpenOption.WRITE)) {
                ByteBuffer bytes = file.map(MapMode.READ_WRITE, 0, arrays.get(i).getNumBytesOfSegment());
                Values.store(arrays.get(i), bytes.order(ByteOrder.nativeOrder()));
            }
        }
    }

    /** Times the offered workload on each peer that has it, and compares all that the peer computed with Gyre's. */
    Map<Peer, Double> time(Workload workload, ByteBuffer gyre) throws IOException {
        Map<Peer, Double> times = new EnumMap<>(Peer.class);
        Shape whole = workload.shape();
        for (Map.Entry<Peer, NativePeer> peer : running.entrySet()) {
            int rows = gpu || peer.getKey().isVendor() ? whole.m() : sliceRows(workload);
            Shape shape = new Shape(whole.dimensions(), rows, whole.n(), whole.k());
            OptionalDouble time = peer.getValue().time(workload.peer(), shape, workload.arrays().size(), seconds);
            if (time.isPresent()) {
                Range computed = new Range(0, (int) ((long) workload.output().getSize() * rows / whole.m()));
                Values.compare(workload, gyre, peer.getKey().title(), peer.getValue().result(), List.of(computed));
                times.put(peer.getKey(), time.getAsDouble() * whole.m() / rows);
            }
        }
        return times;
    }

    private int sliceRows(Workload workload) {
        int rows = workload.shape().m();
        if (workload.work() <= 2 * SLICE_OPERATIONS) {
            return rows;
        }
        int fitting = (int) (rows * SLICE_OPERATIONS * seconds / workload.work());
        return Math.min(rows, (fitting / SLICE_MULTIPLE + 1) * SLICE_MULTIPLE);
    }

    /** Bytes read and written in a second, by a copy of data far larger than any cache. NaN without the peer. */
    double copyRate() throws IOException {
        return 2.0 * Float.BYTES * COPIED_FLOATS / timeBare("copy", COPIED_FLOATS);
    }

    /** Seconds for "copy", "upload" or "launch" on so many floats. NaN without the peer. */
    double timeBare(String what, int floats) throws IOException {
        NativePeer peer = running.get(gpu ? Peer.NVCC : Peer.C);
        if (peer == null) {
            return Double.NaN;
        }
        FloatArray data = RandomData.floats(floats);
        offer(List.of(data, data));
        Shape shape = new Shape(1, floats, 0, Runtime.getRuntime().availableProcessors());
        return peer.time(what, shape, 2, seconds).orElseThrow();
    }

    @Override
    public void close() throws IOException {
        running.values().forEach(NativePeer::close);
        delete(folder);
    }

    static void delete(Path tree) throws IOException {
        try (Stream<Path> paths = Files.walk(tree)) {
            for (Path path : paths.sorted(Comparator.reverseOrder()).toList()) {
                Files.delete(path);
            }
        }
    }
}
