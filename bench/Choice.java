import java.util.Arrays;
import java.util.Locale;
import java.util.function.Supplier;
import uk.ac.manchester.tornado.api.DRMode;
import uk.ac.manchester.tornado.api.Policy;
import uk.ac.manchester.tornado.api.TaskGraph;
import uk.ac.manchester.tornado.api.TornadoDeviceMap;
import uk.ac.manchester.tornado.api.TornadoExecutionPlan;
import uk.ac.manchester.tornado.api.annotations.Parallel;
import uk.ac.manchester.tornado.api.common.TornadoDevice;
import uk.ac.manchester.tornado.api.enums.DataTransferMode;
import uk.ac.manchester.tornado.api.enums.TornadoDeviceType;
import uk.ac.manchester.tornado.api.enums.TornadoVMBackendType;
import uk.ac.manchester.tornado.api.types.arrays.FloatArray;

/** Compares a plan that chooses its device with the best fixed one: {@code gyre -Dgyre.cache=false Choice.java}. */
public final class Choice {
    private static final int EXECUTIONS_TO_SETTLE = 100;
    private static final int SAMPLES = 21;

    private Choice() { }

    static void saxpy(FloatArray x, FloatArray y, FloatArray out) {
        for (@Parallel int i = 0; i < out.getSize(); i++) {
            out.set(i, 2 * x.get(i) + y.get(i));
        }
    }

    static void product(FloatArray a, FloatArray b, FloatArray c, int n) {
        for (@Parallel int i = 0; i < n; i++) {
            for (@Parallel int j = 0; j < n; j++) {
                float sum = 0;
                for (int k = 0; k < n; k++) {
                    sum += a.get(i * n + k) * b.get(k * n + j);
                }
                c.set(i * n + j, sum);
            }
        }
    }

    /** Returns the median microseconds of an execution, and closes the plan. */
    private static double time(TornadoExecutionPlan plan, Supplier<Boolean> isRight, StringBuilder where)
            throws Exception {
        try (plan) {
            plan.withWarmUpIterations(EXECUTIONS_TO_SETTLE);
            long start = System.nanoTime();
            plan.execute();
            int repeats = (int) Math.max(1, 2_000_000 / (System.nanoTime() - start));
            double[] samples = new double[SAMPLES];
            for (int i = 0; i < SAMPLES; i++) {
                start = System.nanoTime();
                plan.withWarmUpIterations(repeats);
                samples[i] = (System.nanoTime() - start) / 1e3 / repeats;
            }
            if (!isRight.get()) {
                throw new IllegalStateException("Wrong result on " + plan.getDevice(0));
            }
            where.append(plan.getDevice(0).getTornadoVMBackend());
            Arrays.sort(samples);
            return samples[SAMPLES / 2];
        }
    }

    private static void compare(String kernel, int n) throws Exception {
        boolean isProduct = "product".equals(kernel);
        int length = isProduct ? n * n : n;
        FloatArray x = new FloatArray(length);
        FloatArray y = new FloatArray(length);
        FloatArray out = new FloatArray(length);
        x.init(1);
        y.init(2);
        TaskGraph graph = new TaskGraph("g").transferToDevice(DataTransferMode.EVERY_EXECUTION, x, y, out);
        if (isProduct) {
            graph.task("t", Choice::product, x, y, out, n);
        } else {
            graph.task("t", Choice::saxpy, x, y, out);
        }
        graph.transferToHost(DataTransferMode.EVERY_EXECUTION, out);
        Supplier<Boolean> isRight = () -> {
            float[] results = out.toHeapArray();
            out.clear();
            float[] expected = new float[length];
            Arrays.fill(expected, isProduct ? 2 * n : 4);
            return Arrays.equals(expected, results);
        };
        StringBuilder fixed = new StringBuilder();
        double best = Double.POSITIVE_INFINITY;
        for (TornadoDevice device : new TornadoDeviceMap().getDevicesByType(TornadoDeviceType.ALL).toList()) {
            TornadoVMBackendType backend = device.getTornadoVMBackend();
            if (backend == TornadoVMBackendType.JAVA || backend == TornadoVMBackendType.CUDA) {
                double micros = time(new TornadoExecutionPlan(graph.snapshot()).withDevice(device), isRight, fixed);
                fixed.append(String.format(Locale.ROOT, " %.1f us; ", micros));
                best = Math.min(best, micros);
            }
        }
        StringBuilder choice = new StringBuilder();
        double chosen = time(new TornadoExecutionPlan(graph.snapshot())
                .withDynamicReconfiguration(Policy.PERFORMANCE, DRMode.SERIAL), isRight, choice);
        System.out.printf(Locale.ROOT, "%s %d: %schose %s, %.2fx the best time%n", kernel, n, fixed, choice,
                chosen / best);
    }

    /** Takes the largest side of a product, 2048 unless given. Saxpy goes up to its square. */
    public static void main(String[] arguments) throws Exception {
        int largest = arguments.length > 0 ? Integer.parseInt(arguments[0]) : 2048;
        for (int n = 8; n <= largest; n *= 4) {
            compare("saxpy", n * n);
            compare("product", n);
        }
    }
}
