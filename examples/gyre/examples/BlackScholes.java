package gyre.examples;

import gyre.examples.support.Example;
import gyre.examples.support.Stopwatch;
import java.util.Locale;
import uk.ac.manchester.tornado.api.TaskGraph;
import uk.ac.manchester.tornado.api.TornadoExecutionPlan;
import uk.ac.manchester.tornado.api.annotations.Parallel;
import uk.ac.manchester.tornado.api.annotations.Reduce;
import uk.ac.manchester.tornado.api.enums.DataTransferMode;
import uk.ac.manchester.tornado.api.exceptions.TornadoExecutionPlanException;
import uk.ac.manchester.tornado.api.math.TornadoMath;
import uk.ac.manchester.tornado.api.types.arrays.FloatArray;

/** Prices European options, and totals them with a reduction. Argument: how many (4,000,000). */
public final class BlackScholes {
    private static final float RATE = 0.02f;
    private static final float VOLATILITY = 0.3f;

    private BlackScholes() { }

    record Options(FloatArray spot, FloatArray strike, FloatArray years) { }

    /** The normal distribution's integral, by Abramowitz and Stegun's formula 26.2.16. */
    static float below(float x) {
        float t = 1 / (1 + 0.33267f * Math.abs(x));
        float above = 0.3989423f * TornadoMath.exp(-x * x / 2) * t * (0.4361836f + t * (0.937298f * t - 0.1201676f));
        return x < 0 ? above : 1 - above;
    }

    static void price(Options options, FloatArray calls) {
        for (@Parallel int i = 0; i < calls.getSize(); i++) {
            float spot = options.spot().get(i);
            float years = options.years().get(i);
            float discounted = options.strike().get(i) * TornadoMath.exp(-RATE * years);
            float deviation = VOLATILITY * TornadoMath.sqrt(years);
            float d = TornadoMath.log(spot / discounted) / deviation + deviation / 2;
            calls.set(i, spot * below(d) - discounted * below(d - deviation));
        }
    }

    static void total(FloatArray calls, @Reduce double[] sum) {
        for (@Parallel int i = 0; i < calls.getSize(); i++) {
            sum[0] += calls.get(i);
        }
    }

    public static void main(String[] arguments) throws TornadoExecutionPlanException {
        int count = Example.number(arguments, 0, "the number of options", 4_000_000, 200_000_000);
        Options options = new Options(Example.random(count, 10, 100), Example.random(count, 10, 100),
                Example.random(count, 0.25f, 10));
        FloatArray calls = new FloatArray(count);
        FloatArray expected = new FloatArray(count);
        double[] sum = new double[1];
        double[] expectedSum = new double[1];

        TaskGraph graph = new TaskGraph("options")
                .transferToDevice(DataTransferMode.FIRST_EXECUTION, options)
                .task("price", BlackScholes::price, options, calls)
                .task("total", BlackScholes::total, calls, sum)
                .transferToHost(DataTransferMode.EVERY_EXECUTION, calls, sum);
        try (TornadoExecutionPlan plan = new TornadoExecutionPlan(graph.snapshot())) {
            Example.compare(plan, Stopwatch.best(plan::execute), Stopwatch.best(() -> {
                expectedSum[0] = 0;
                price(options, expected);
                total(expected, expectedSum);
            }));
        }
        System.out.printf(Locale.ROOT, "%,d calls are worth %,.0f%n", count, sum[0]);
        Example.verify(Example.agree(calls, expected) && Math.abs(sum[0] - expectedSum[0]) <= 1e-4 * count);
    }
}
