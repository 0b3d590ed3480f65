package gyre.bench.kernels;

import gyre.bench.kernels.Workload.Check;
import gyre.bench.kernels.Workload.Shape;
import gyre.bench.kernels.Workload.Task;
import gyre.bench.kernels.Workload.Unit;
import java.util.List;
import java.util.stream.IntStream;
import uk.ac.manchester.tornado.api.annotations.Parallel;
import uk.ac.manchester.tornado.api.math.TornadoMath;
import uk.ac.manchester.tornado.api.types.arrays.FloatArray;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;

/** Kernels that compute much for each element: divergent loops, elementary functions and neighbourhoods. */
public final class Pointwise {
    private static final int ITERATIONS = 256;
    private static final int FILTER_SIDE = 9;
    private static final float RATE = 0.02f;
    private static final float VOLATILITY = 0.3f;

    private Pointwise() { }

    static void mandelbrot(FloatArray view, IntArray counts, int from, int to, int n, int limit) {
        for (@Parallel int i = from; i < to; i++) {
            for (@Parallel int j = 0; j < n; j++) {
                float real = view.get(0) + view.get(2) * j;
                float imaginary = view.get(1) + view.get(2) * i;
                float x = 0;
                float y = 0;
                int count = 0;
                while (count < limit && x * x + y * y <= 4) {
                    float next = x * x - y * y + real;
                    y = 2 * x * y + imaginary;
                    x = next;
                    count++;
                }
                counts.set(i * n + j, count);
            }
        }
    }

    /** The view is the corner and the size of a pixel. It shows the whole set, moved a little at random. */
    public static Workload mandelbrotOf(int n) {
        FloatArray shift = RandomData.floats(2, 0, 0.01f);
        FloatArray view = FloatArray.fromElements(shift.get(0) - 2, shift.get(1) - 1.25f, 2.5f / n);
        IntArray counts = new IntArray(n * n);
        return new Workload(new Shape(2, n, n, ITERATIONS), List.of(view, counts), (double) n * n, Unit.GITEM,
                Task.of(graph -> graph.task("kernel", Pointwise::mandelbrot, view, counts, 0, n, n, ITERATIONS)),
                (from, to) -> mandelbrot(view, counts, from, to, n, ITERATIONS), "mandelbrot", Check.CHAOTIC);
    }

    static void blackScholes(FloatArray price, FloatArray strike, FloatArray years, FloatArray call) {
        for (@Parallel int i = 0; i < call.getSize(); i++) {
            call.set(i, callPrice(price.get(i), strike.get(i), years.get(i)));
        }
    }

    private static float callPrice(float price, float strike, float years) {
        float spread = VOLATILITY * TornadoMath.sqrt(years);
        float d = (TornadoMath.log(price / strike) + RATE * years) / spread + spread / 2;
        return price * normal(d) - strike * TornadoMath.exp(-RATE * years) * normal(d - spread);
    }

    private static float normal(float x) {
        float t = 1 / (1 + 0.2316419f * Math.abs(x));
        float series = t * (0.31938154f + t * (-0.35656378f + t * (1.7814779f + t * (-1.821256f + t * 1.3302745f))));
        float tail = 0.3989423f * TornadoMath.exp(-x * x / 2) * series;
        return x < 0 ? tail : 1 - tail;
    }

    public static Workload blackScholesOf(int n) {
        FloatArray price = RandomData.floats(n, 10, 100);
        FloatArray strike = RandomData.floats(n, 10, 100);
        FloatArray years = RandomData.floats(n, 0.25f, 10);
        FloatArray call = new FloatArray(n);
        return new Workload(new Shape(1, n, 0, 0), List.of(price, strike, years, call), n, Unit.GITEM,
                Task.of(graph -> graph.task("kernel", Pointwise::blackScholes, price, strike, years, call)),
                Workload.cells(call, 1, (i, j) -> callPrice(price.get(i), strike.get(i), years.get(i))),
                "black_scholes", Check.EVERY_ELEMENT);
    }

    static void blur(FloatArray image, FloatArray weights, FloatArray blurred, int n, int side) {
        for (@Parallel int i = 0; i < n; i++) {
            for (@Parallel int j = 0; j < n; j++) {
                blurred.set(i * n + j, filtered(image, weights, i, j, n, side));
            }
        }
    }

    private static float filtered(FloatArray image, FloatArray weights, int i, int j, int n, int side) {
        float sum = 0;
        for (int y = 0; y < side; y++) {
            for (int x = 0; x < side; x++) {
                int row = Math.min(Math.max(i + y - side / 2, 0), n - 1);
                int column = Math.min(Math.max(j + x - side / 2, 0), n - 1);
                sum += weights.get(y * side + x) * image.get(row * n + column);
            }
        }
        return sum;
    }

    public static Workload blurOf(int n) {
        FloatArray image = RandomData.floats(n * n, 0, 1);
        FloatArray weights = RandomData.floats(FILTER_SIDE * FILTER_SIDE, 0, 1);
        FloatArray blurred = new FloatArray(n * n);
        return new Workload(new Shape(2, n, n, FILTER_SIDE), List.of(image, weights, blurred),
                2.0 * n * n * weights.getSize(), Unit.GFLOP,
                Task.of(graph -> graph.task("kernel", Pointwise::blur, image, weights, blurred, n, FILTER_SIDE)),
                Workload.cells(blurred, n, (i, j) -> filtered(image, weights, i, j, n, FILTER_SIDE)), "blur",
                Check.EVERY_ELEMENT);
    }

    static void softmax(FloatArray x, FloatArray y, int m, int n) {
        for (@Parallel int i = 0; i < m; i++) {
            softmaxRow(x, y, i, n);
        }
    }

    private static void softmaxRow(FloatArray x, FloatArray y, int i, int n) {
        float largest = Float.NEGATIVE_INFINITY;
        for (int j = 0; j < n; j++) {
            largest = Math.max(largest, x.get(i * n + j));
        }
        float sum = 0;
        for (int j = 0; j < n; j++) {
            float power = TornadoMath.exp(x.get(i * n + j) - largest);
            y.set(i * n + j, power);
            sum += power;
        }
        for (int j = 0; j < n; j++) {
            y.set(i * n + j, y.get(i * n + j) / sum);
        }
    }

    public static Workload softmaxOf(int m, int n) {
        FloatArray x = RandomData.floats(m * n, -4, 4);
        FloatArray y = new FloatArray(m * n);
        return Streaming.of("softmax", new Shape(1, m, n, 0),
                graph -> graph.task("kernel", Pointwise::softmax, x, y, m, n),
                (from, to) -> IntStream.range(from, to).forEach(i -> softmaxRow(x, y, i, n)), Check.EVERY_ELEMENT,
                x, y);
    }
}
