import java.util.Arrays;
import uk.ac.manchester.tornado.api.GridScheduler;
import uk.ac.manchester.tornado.api.KernelContext;
import uk.ac.manchester.tornado.api.TaskGraph;
import uk.ac.manchester.tornado.api.TornadoExecutionPlan;
import uk.ac.manchester.tornado.api.WorkerGrid1D;
import uk.ac.manchester.tornado.api.annotations.Parallel;
import uk.ac.manchester.tornado.api.enums.DataTransferMode;
import uk.ac.manchester.tornado.api.exceptions.Debug;

/** Runs the task that its argument names, each of which needs something of a device, and prints the first results. */
public final class Sample {
    private static final int SIZE = 64;
    private static final int GROUP = 16;

    private Sample() { }

    static void squares(float[] out) {
        for (@Parallel int i = 0; i < out.length; i++) {
            out[i] = i * i;
        }
    }

    static void doubles(float[] out) {
        for (@Parallel int i = 0; i < out.length; i++) {
            out[i] = (float) (i * 0.1 * i * 10);
        }
    }

    static void groups(KernelContext context, float[] out) {
        float[] tile = context.allocateFloatLocalArray(GROUP);
        tile[GROUP - 1 - context.localIdx] = context.localIdx * context.localIdx;
        context.localBarrier();
        out[context.globalIdx] = tile[GROUP - 1 - context.localIdx];
    }

    static void races(float[] out, int[] places) {
        for (@Parallel int i = 0; i < out.length; i++) {
            out[places[i]] = i;
        }
    }

    static void prints(float[] out) {
        for (@Parallel int i = 0; i < 1; i++) {
            Debug.printf("\"%d%%\" and %.1f\n", 7 + i, out[i] + 0.5f);
        }
    }

    /** Also divides by zero on the JVM, whose signal a driver must not have taken over. */
    public static void main(String[] arguments) throws Exception {
        float[] out = new float[SIZE];
        TaskGraph graph = new TaskGraph("s");
        if ("type".equals(arguments[0])) {
            System.out.println("type " + TornadoExecutionPlan.DEFAULT_DEVICE.getTornadoVMBackend());
        }
        switch (arguments[0]) {
            case "doubles" -> graph.task("t", Sample::doubles, out);
            case "groups" -> graph.task("t", Sample::groups, new KernelContext(), out);
            case "races" -> graph.task("t", Sample::races, out, new int[out.length]);
            case "prints" -> graph.task("t", Sample::prints, out);
            default -> graph.task("t", Sample::squares, out);
        }
        graph.transferToHost(DataTransferMode.EVERY_EXECUTION, out);
        try (TornadoExecutionPlan plan = new TornadoExecutionPlan(graph.snapshot())) {
            if ("groups".equals(arguments[0])) {
                WorkerGrid1D grid = new WorkerGrid1D(SIZE);
                grid.setLocalWork(GROUP, 1, 1);
                plan.withGridScheduler(new GridScheduler("s.t", grid));
            }
            plan.execute();
        }
        try {
            System.out.println(SIZE / (int) out[0]);
        } catch (ArithmeticException expected) {
            System.out.println(Arrays.toString(Arrays.copyOf(out, 4)));
        }
    }
}
