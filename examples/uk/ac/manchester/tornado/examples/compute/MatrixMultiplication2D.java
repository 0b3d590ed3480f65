package uk.ac.manchester.tornado.examples.compute;

import gyre.examples.support.Example;
import gyre.examples.support.Stopwatch;
import java.util.Locale;
import uk.ac.manchester.tornado.api.GridScheduler;
import uk.ac.manchester.tornado.api.KernelContext;
import uk.ac.manchester.tornado.api.TaskGraph;
import uk.ac.manchester.tornado.api.TornadoExecutionPlan;
import uk.ac.manchester.tornado.api.WorkerGrid2D;
import uk.ac.manchester.tornado.api.annotations.Parallel;
import uk.ac.manchester.tornado.api.enums.DataTransferMode;
import uk.ac.manchester.tornado.api.exceptions.TornadoExecutionPlanException;
import uk.ac.manchester.tornado.api.types.matrix.Matrix2DFloat;

/** A matrix product on one Java thread, on parallel streams and on a device. Argument: the side (512). */
public final class MatrixMultiplication2D {
    private final int size;
    private final Matrix2DFloat a;
    private final Matrix2DFloat b;
    private final Matrix2DFloat c;
    private final Matrix2DFloat expected;

    public MatrixMultiplication2D(int size) {
        this.size = size;
        a = new Matrix2DFloat(size, size, Example.random(size * size, 0, 1));
        b = new Matrix2DFloat(size, size, Example.random(size * size, 0, 1));
        c = new Matrix2DFloat(size, size);
        expected = new Matrix2DFloat(size, size);
    }

    static float element(Matrix2DFloat a, Matrix2DFloat b, int i, int j, int size) {
        float sum = 0;
        for (int k = 0; k < size; k++) {
            sum += a.get(i, k) * b.get(k, j);
        }
        return sum;
    }

    static void multiply(Matrix2DFloat a, Matrix2DFloat b, Matrix2DFloat c, int size) {
        for (@Parallel int i = 0; i < size; i++) {
            for (@Parallel int j = 0; j < size; j++) {
                c.set(i, j, element(a, b, i, j, size));
            }
        }
    }

    /** The other style: the method is one thread's work, and a grid says how many threads there are. */
    static void multiplyOne(KernelContext context, Matrix2DFloat a, Matrix2DFloat b, Matrix2DFloat c, int size) {
        c.set(context.globalIdy, context.globalIdx, element(a, b, context.globalIdy, context.globalIdx, size));
    }

    public TornadoExecutionPlan planWithLoops() {
        return plan(new TaskGraph("s0").task("t0", MatrixMultiplication2D::multiply, a, b, c, size));
    }

    public TornadoExecutionPlan planWithContext() {
        return plan(new TaskGraph("s0").task("t0", MatrixMultiplication2D::multiplyOne, new KernelContext(), a, b, c,
                size)).withGridScheduler(new GridScheduler("s0.t0", new WorkerGrid2D(size, size)));
    }

    private TornadoExecutionPlan plan(TaskGraph graph) {
        c.clear();
        graph.transferToDevice(DataTransferMode.FIRST_EXECUTION, a, b);
        graph.transferToHost(DataTransferMode.EVERY_EXECUTION, c);
        return new TornadoExecutionPlan(graph.snapshot());
    }

    /** Returns the seconds that the JVM takes. */
    public double timeJava(boolean parallel) {
        return Stopwatch.rows(size, parallel, i -> {
            for (int j = 0; j < size; j++) {
                expected.set(i, j, element(a, b, i, j, size));
            }
        });
    }

    public boolean agreesWithJava() {
        return Example.agree(c.getArray(), expected.getArray());
    }

    public String speed(double seconds) {
        return String.format(Locale.ROOT, "%.2f GFlops, Total time = %.1f ms", 2e-9 * size * size * size / seconds,
                seconds * 1e3);
    }

    public static void main(String[] arguments) throws TornadoExecutionPlanException {
        int size = Example.number(arguments, 0, "the side of the matrices", 512, 16384);
        MatrixMultiplication2D product = new MatrixMultiplication2D(size);
        System.out.println("Computing MxM of " + size + "x" + size);
        double single = product.timeJava(false);
        System.out.println("\tSingle Threaded CPU Execution: " + product.speed(single));
        System.out.println("\tStreams Execution: " + product.speed(product.timeJava(true)));
        try (TornadoExecutionPlan plan = product.planWithLoops()) {
            double seconds = Stopwatch.best(plan::execute);
            System.out.println("\tGyre Execution on " + plan.getDevice(0).getDeviceType() + " (Accelerated): "
                    + product.speed(seconds));
            System.out.printf(Locale.ROOT, "\tSpeedup: %.2fx%n\t", single / seconds);
        }
        Example.verify(product.agreesWithJava());
    }
}
