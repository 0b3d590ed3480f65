package gyre.bench;

import gyre.bench.kernels.Workload.Shape;
import java.io.BufferedReader;
import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.channels.FileChannel.MapMode;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.OptionalDouble;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;

/** One of the programs in bench/peers, built on this machine and kept running. serve.c describes the exchange. */
final class NativePeer implements AutoCloseable {
    private final Path folder;
    private final Process process;
    private final BufferedReader answers;
    private final String description;

    /** Starts a program. Throws, with its complaint, when it cannot run here. */
    NativePeer(Path folder, List<String> command) throws IOException {
        this.folder = folder;
        ProcessBuilder peer = new ProcessBuilder(command).directory(folder.toFile());
        // An old OpenBLAS, or an inherited setting, may choose narrower vectors, which would flatter Gyre.
        if (Files.readString(Path.of("/proc/cpuinfo")).contains(" avx512vl")) {
            peer.environment().put("OPENBLAS_CORETYPE", "SkylakeX");
        }
        // OpenMP does not see a control group's quota, and would start more threads than can run.
        peer.environment().put("OMP_NUM_THREADS", Integer.toString(Runtime.getRuntime().availableProcessors()));
        process = peer.redirectError(Redirect.INHERIT).start();
        answers = process.inputReader();
        description = answer();
    }

    /** Returns the command that starts the program. Throws, with the first complaint, when it cannot be built. */
    static List<String> build(Path folder, String name, String buildCommand) throws IOException {
        List<String> command = new ArrayList<>(List.of(buildCommand.split(" ")));
        command.addAll(List.of("-o", name));
        Process compiler = new ProcessBuilder(command).directory(folder.toFile()).redirectErrorStream(true).start();
        List<String> messages = compiler.inputReader().lines().toList();
        if (compiler.onExit().join().exitValue() != 0) {
            throw new IOException(messages.stream().filter(line -> line.matches(".*(error|fatal|cannot).*"))
                    .findFirst().orElse(String.join(" ", messages)));
        }
        return List.of(folder.resolve(name).toString());
    }

    String description() {
        return description;
    }

    /**
     * Runs a kernel on the buffers that lie in the folder. Empty when this peer has no such kernel.
     *
     * @param outputs a bit for each buffer that is one
     * @param nestRuns the most runs of a nest, or 0 for a kernel
     */
    OptionalDouble time(String kernel, Shape shape, int buffers, int outputs, int nestRuns, double seconds)
            throws IOException {
        awaitRest(ProcessHandle.current(), 1);
        process.outputWriter().write(String.format(Locale.ROOT, "%s %d %d %d %d %d %d %d %.0f%n", kernel,
                shape.dimensions(), shape.m(), shape.n(), shape.k(), buffers, outputs, nestRuns, seconds * 1000));
        process.outputWriter().flush();
        String answer = answer();
        awaitRest(process.toHandle(), 0);
        if (answer.isEmpty()) {
            return OptionalDouble.empty();
        }
        double[] all = Arrays.stream(answer.split(" ")).mapToDouble(Double::parseDouble).toArray();
        double[] later = all.length == 1 ? all : Arrays.copyOfRange(all, 1, all.length);
        return OptionalDouble.of(Timing.of(0, later).median());
    }

    /**
     * Waits, for a second at most, until no more of a process's threads run than so many. A library's pool spins for up
     * to 0.2 s after its work, and one that shares a core with it loses a whole time slice at each of its barriers.
     */
    static void awaitRest(ProcessHandle other, int running) throws IOException {
        for (long end = System.nanoTime() + 1_000_000_000; System.nanoTime() < end; LockSupport.parkNanos(2_000_000)) {
            try (Stream<Path> threads = Files.list(Path.of("/proc/" + other.pid() + "/task"))) {
                if (threads.filter(NativePeer::isRunning).count() <= running) {
                    return;
                }
            }
        }
    }

    private static boolean isRunning(Path thread) {
        try {
            return Files.readString(thread.resolve("stat")).contains(") R ");
        } catch (IOException e) {
            return false; // it has ended
        }
    }

    /** For a kernel whose output is its last buffer. */
    OptionalDouble time(String kernel, Shape shape, int buffers, double seconds) throws IOException {
        return time(kernel, shape, buffers, 1 << buffers - 1, 0, seconds);
    }

    /** The outputs of the last kernel's first run. */
    ByteBuffer result() throws IOException {
        try (FileChannel file = FileChannel.open(folder.resolve("result"), StandardOpenOption.DELETE_ON_CLOSE)) {
            return file.map(MapMode.READ_ONLY, 0, file.size()).order(ByteOrder.nativeOrder());
        }
    }

    private String answer() throws IOException {
        String line = answers.readLine();
        if (line == null || line.contains("failed: ")) {
            throw new IOException(line == null ? "a peer ended early" : line.substring(line.indexOf("failed: ")));
        }
        return line;
    }

    @Override
    public void close() {
        process.destroy();
    }
}
