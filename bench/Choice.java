import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import uk.ac.manchester.tornado.api.DRMode;
import uk.ac.manchester.tornado.api.Policy;
import uk.ac.manchester.tornado.api.TaskGraph;
import uk.ac.manchester.tornado.api.TornadoDeviceMap;
import uk.ac.manchester.tornado.api.TornadoExecutionPlan;
import uk.ac.manchester.tornado.api.annotations.Parallel;
import uk.ac.manchester.tornado.api.common.TornadoDevice;
import uk.ac.manchester.tornado.api.enums.DataTransferMode;
import uk.ac.manchester.tornado.api.enums.TornadoDeviceType;
import uk.ac.manchester.tornado.api.exceptions.TornadoExecutionPlanException;
import uk.ac.manchester.tornado.api.types.arrays.FloatArray;

/** Compares a plan that chooses its device with the best fixed one: {@code gyre -Dgyre.cache=false Choice.java}. */
public final class Choice {
    private static final int EXECUTIONS_TO_SETTLE = 100;
    private static final int ROUNDS = 21;
    private static final double SAMPLE_MICROS = 2000;
    private static final double HOPELESS_FACTOR = 4;
    private static final double TARGET = 1.15;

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

    /** A plan, and the microseconds of its executions in each round. */
    private record Contender(TornadoExecutionPlan plan, List<Double> samples) {
        Contender(TornadoExecutionPlan plan) {
            this(plan, new ArrayList<>());
        }

        double time(int executions) {
            long start = System.nanoTime();
            for (int i = 0; i < executions; i++) {
                plan.execute();
            }
            return (System.nanoTime() - start) / 1e3 / executions;
        }

        // The first execution wakes the device, which has been idle during the others' turns.
        void sample() {
            time(1);
            samples.add(time((int) Math.max(1, SAMPLE_MICROS / time(1))));
        }

        double median() {
            return samples.stream().sorted().toList().get(samples.size() / 2);
        }

        String device() {
            TornadoDevice device = plan.getDevice(0);
            return device.getTornadoVMBackend() + " " + device.getDeviceType();
        }
    }

    private static Contender fastest(List<Contender> contenders) {
        return contenders.stream().min(Comparator.comparingDouble(Contender::median)).orElseThrow();
    }

    // The plans take turns, so that a change in the machine's speed reaches them all.
    private static void race(List<Contender> fixed, Contender choosing) {
        choosing.time(EXECUTIONS_TO_SETTLE);
        List<Contender> hopeful = new ArrayList<>(fixed);
        for (int round = 0; round < ROUNDS; round++) {
            hopeful.forEach(Contender::sample);
            choosing.sample();
            double limit = HOPELESS_FACTOR * fastest(fixed).median();
            hopeful.removeIf(each -> each.samples().size() > 2 && each.median() > limit);
        }
    }

    /** Prints a line, and returns the time of the plan that chooses over that of the best fixed one. */
    private static double compare(boolean isProduct, int n, boolean isResident) throws TornadoExecutionPlanException {
        FloatArray x = new FloatArray(n * n);
        FloatArray y = new FloatArray(n * n);
        FloatArray out = new FloatArray(n * n);
        x.init(1);
        y.init(2);
        TaskGraph graph = new TaskGraph("g")
                .transferToDevice(isResident ? DataTransferMode.FIRST_EXECUTION : DataTransferMode.EVERY_EXECUTION,
                        x, y);
        if (isProduct) {
            graph.task("t", Choice::product, x, y, out, n);
        } else {
            graph.task("t", Choice::saxpy, x, y, out);
        }
        graph.transferToHost(isResident ? DataTransferMode.UNDER_DEMAND : DataTransferMode.EVERY_EXECUTION, out);

        List<Contender> fixed = new TornadoDeviceMap().getDevicesByType(TornadoDeviceType.ALL)
                .map(device -> new Contender(new TornadoExecutionPlan(graph.snapshot()).withDevice(device))).toList();
        Contender choosing = new Contender(new TornadoExecutionPlan(graph.snapshot())
                .withDynamicReconfiguration(Policy.PERFORMANCE, DRMode.SERIAL));
        race(fixed, choosing);

        out.clear();
        choosing.plan().execute().transferToHost(out);
        float[] expected = new float[n * n];
        Arrays.fill(expected, isProduct ? 2 * n : 4);
        if (!Arrays.equals(expected, out.toHeapArray())) {
            throw new IllegalStateException("Wrong result on " + choosing.device());
        }
        double ratio = choosing.median() / fastest(fixed).median();
        System.out.printf(Locale.ROOT, "%-7s %9d %-8s chose %-10s %9.1f us, %.2fx the best:",
                isProduct ? "product" : "saxpy", isProduct ? n : n * n, isResident ? "resident" : "sent",
                choosing.device(), choosing.median(), ratio);
        choosing.plan().close();
        for (Contender each : fixed) {
            System.out.printf(Locale.ROOT, " %s %.1f;", each.device(), each.median());
            each.plan().close();
        }
        System.out.println();
        return ratio;
    }

    /** Takes the largest side of a product, 2048 unless given. Saxpy goes up to its square. */
    public static void main(String[] arguments) throws TornadoExecutionPlanException {
        int largest = arguments.length > 0 ? Integer.parseInt(arguments[0]) : 2048;
        double worst = 0;
        for (boolean isProduct : new boolean[] {false, true}) {
            for (boolean isResident : new boolean[] {false, true}) {
                for (int n = 8; n <= largest; n *= 2) {
                    worst = Math.max(worst, compare(isProduct, n, isResident));
                }
            }
        }
        System.out.printf(Locale.ROOT, "At worst %.2fx the best fixed device; the target is %.2fx%n", worst, TARGET);
    }
}
