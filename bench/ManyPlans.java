import static uk.ac.manchester.tornado.api.enums.DataTransferMode.EVERY_EXECUTION;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import uk.ac.manchester.tornado.api.TaskGraph;
import uk.ac.manchester.tornado.api.TornadoExecutionPlan;
import uk.ac.manchester.tornado.api.annotations.Parallel;
import uk.ac.manchester.tornado.api.annotations.Reduce;
import uk.ac.manchester.tornado.api.enums.TornadoVMBackendType;
import uk.ac.manchester.tornado.api.exceptions.TornadoExecutionPlanException;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;

/**
 * Runs short plans of ever-changing sizes and scalars on 16 threads, checks each, and watches the process's memory.
 * It fails if memory grows after the warm-up. Fix the heap's size, or its growth counts too: see docs/robustness.md.
 */
public final class ManyPlans {
    private static final int THREADS = 16;
    private static final int MOST_GROWTH_MIB = 40;
    private static final int LONGEST = 2000;
    /** With {@code -Ddrops=N}, one plan in N is not closed. */
    private static final int DROPS = Integer.getInteger("drops", 0);

    private ManyPlans() { }

    static void scale(IntArray in, int factor, int[] out) {
        for (@Parallel int i = 0; i < out.length; i++) {
            out[i] = in.get(i) * factor;
        }
    }

    static void sum(int[] in, @Reduce int[] total) {
        for (@Parallel int i = 0; i < in.length; i++) {
            total[0] += in[i];
        }
    }

    private static void runPlan(int number) throws TornadoExecutionPlanException {
        int length = 1 + number * 31 % LONGEST;
        IntArray in = new IntArray(length);
        in.init(length);
        int[] out = new int[length];
        int[] total = {0};
        TornadoExecutionPlan plan = new TornadoExecutionPlan(new TaskGraph("g").transferToDevice(EVERY_EXECUTION, in)
                .task("scale", ManyPlans::scale, in, number, out).task("sum", ManyPlans::sum, out, total)
                .transferToHost(EVERY_EXECUTION, out, total).snapshot());
        plan.execute();
        if (total[0] != length * length * number || out[length - 1] != length * number) {
            throw new AssertionError("Plan " + number + " is wrong");
        }
        if (DROPS == 0 || number % DROPS != 0) {
            plan.close();
        }
    }

    /** Returns the seconds that the plans took, once their arrays have been collected. */
    private static double runPlans(ExecutorService pool, int first, int count)
            throws InterruptedException, ExecutionException {
        long start = System.nanoTime();
        List<Future<?>> threads = new ArrayList<>();
        for (int thread = 0; thread < THREADS; thread++) {
            int own = first + thread;
            threads.add(pool.submit(() -> {
                for (int number = own; number < first + count; number += THREADS) {
                    runPlan(number);
                }
                return null;
            }));
        }
        for (Future<?> thread : threads) {
            thread.get();
        }
        double seconds = (System.nanoTime() - start) / 1e9;
        System.gc();
        Thread.sleep(1000);
        return seconds;
    }

    private static long residentMib() throws IOException {
        String status = Files.readString(Path.of("/proc/self/status"));
        return Long.parseLong(status.replaceAll("(?s).*VmRSS:\\s*(\\d+).*", "$1")) / 1024;
    }

    /** The driver's own figure, for all that runs on the first GPU. */
    private static long gpuMib() throws IOException {
        Process query = new ProcessBuilder("nvidia-smi", "--id=0", "--query-gpu=memory.used",
                "--format=csv,noheader,nounits").start();
        return Long.parseLong(new String(query.getInputStream().readAllBytes(), StandardCharsets.US_ASCII).strip());
    }

    /** Takes the number of plans, or runs 60,000; on CUDA, 10,000. */
    public static void main(String[] arguments) throws IOException, InterruptedException, ExecutionException {
        System.setProperty("tornado.recover.bailout", "false");
        boolean isCuda = TornadoExecutionPlan.DEFAULT_DEVICE.getTornadoVMBackend() == TornadoVMBackendType.CUDA;
        int count = arguments.length > 0 ? Integer.parseInt(arguments[0]) : isCuda ? 10_000 : 60_000;
        ExecutorService pool = Executors.newFixedThreadPool(THREADS);
        boolean isFlat;
        try {
            runPlans(pool, 0, count / 4);
            long resident = residentMib();
            long onGpu = isCuda ? gpuMib() : 0;
            double seconds = runPlans(pool, count / 4, count);
            long growth = residentMib() - resident;
            long gpuGrowth = isCuda ? gpuMib() - onGpu : 0;
            System.out.printf("%d plans on %d threads in %.1f s, on %s%nresident: %d MiB, then %+d%n", count, THREADS,
                    seconds, TornadoExecutionPlan.DEFAULT_DEVICE, resident, growth);
            if (isCuda) {
                System.out.printf("GPU memory: %d MiB, then %+d%n", onGpu, gpuGrowth);
            }
            isFlat = growth < MOST_GROWTH_MIB && gpuGrowth <= 0;
        } finally {
            pool.shutdownNow();
        }
        System.exit(isFlat ? 0 : 1);
    }
}
