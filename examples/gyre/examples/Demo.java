package gyre.examples;

import gyre.examples.support.Example;
import gyre.examples.support.Stopwatch;
import java.util.Locale;
import java.util.function.BooleanSupplier;
import java.util.function.DoubleFunction;
import uk.ac.manchester.tornado.api.TornadoExecutionPlan;
import uk.ac.manchester.tornado.api.common.TornadoDevice;
import uk.ac.manchester.tornado.api.exceptions.TornadoExecutionPlanException;
import uk.ac.manchester.tornado.examples.compute.MatrixMultiplication2D;

/** What `make demo` runs: a matrix product and the Mandelbrot set on every device. Argument: their side (1024). */
public final class Demo {
    private Demo() { }

    /** A job's times on the JVM, how to word a time, and how to tell whether the last run was right. */
    private record Job(double single, double streams, DoubleFunction<String> speed, BooleanSupplier isRight) {
        void printJava() {
            System.out.printf("  %-28s%s%n", "One Java thread", speed.apply(single));
            System.out.printf("  %-28s%s%n", "Parallel streams", speed.apply(streams));
        }

        boolean run(String style, TornadoExecutionPlan plan, TornadoDevice device)
                throws TornadoExecutionPlanException {
            try (plan) {
                double seconds = Stopwatch.best(plan.withDevice(device)::execute);
                boolean right = isRight.getAsBoolean();
                System.out.printf(Locale.ROOT, "    %-26s%s; %.1fx one thread, %.1fx streams; %s%n", style,
                        speed.apply(seconds), single / seconds, streams / seconds, right ? "verified" : "WRONG");
                return right;
            }
        }
    }

    public static void main(String[] arguments) throws TornadoExecutionPlanException {
        // A task that fell back to the JVM would not be the device's figure.
        System.setProperty("tornado.recover.bailout", "false");
        int side = Example.number(arguments, 0, "the side", 1024, 16384);
        boolean right = true;

        System.out.println("Computing MxM of " + side + "x" + side);
        MatrixMultiplication2D product = new MatrixMultiplication2D(side);
        Job job = new Job(product.timeJava(false), product.timeJava(true), product::speed, product::agreesWithJava);
        job.printJava();
        for (TornadoDevice device : Example.devices()) {
            System.out.println("  Gyre on " + Example.nameOf(device));
            right &= job.run("@Parallel loops", product.planWithLoops(), device);
            right &= job.run("KernelContext", product.planWithContext(), device);
        }

        System.out.println("\nComputing the Mandelbrot set at " + side + "x" + side);
        Mandelbrot set = new Mandelbrot(side);
        job = new Job(set.timeJava(false), set.timeJava(true),
                seconds -> String.format(Locale.ROOT, "%.1f ms", seconds * 1e3), set::agreesWithJava);
        job.printJava();
        for (TornadoDevice device : Example.devices()) {
            System.out.println("  Gyre on " + Example.nameOf(device));
            right &= job.run("@Parallel loops", set.plan(), device);
        }
        System.out.println();
        Example.verify(right);
    }
}
