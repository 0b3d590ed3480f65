import java.util.Arrays;
import java.util.stream.IntStream;
import uk.ac.manchester.tornado.api.types.arrays.FloatArray;

/** Compares a native array's get and set on the JVM with a heap array's. Run it with the source launcher. */
public final class HostAccess {
    private static final int LENGTH = 1 << 20;
    private static final int RUNS = 300;

    private HostAccess() { }

    /** Prints the best time for each loop, in nanoseconds an element. */
    public static void main(String[] arguments) {
        float[] heapX = new float[LENGTH];
        float[] heapY = new float[LENGTH];
        IntStream.range(0, LENGTH).forEach(i -> heapX[i] = i % 7);
        FloatArray x = FloatArray.fromArray(heapX);
        FloatArray y = new FloatArray(LENGTH);
        System.out.printf("saxpy: float[] %.2f, FloatArray %.2f%n",
                best(() -> saxpy(heapX, heapY)), best(() -> saxpy(x, y)));
        System.out.printf("sum:   float[] %.2f, FloatArray %.2f%n",
                best(() -> heapY[0] = sum(heapX)), best(() -> y.set(0, sum(x))));
        if (!Arrays.equals(heapY, y.toHeapArray())) {
            throw new AssertionError("The results differ");
        }
    }

    private static double best(Runnable loop) {
        long best = Long.MAX_VALUE;
        for (int run = 0; run < RUNS; run++) {
            long start = System.nanoTime();
            loop.run();
            best = Math.min(best, System.nanoTime() - start);
        }
        return (double) best / LENGTH;
    }

    private static void saxpy(float[] x, float[] y) {
        for (int i = 0; i < x.length; i++) {
            y[i] += 2 * x[i];
        }
    }

    private static void saxpy(FloatArray x, FloatArray y) {
        for (int i = 0; i < x.getSize(); i++) {
            y.set(i, y.get(i) + 2 * x.get(i));
        }
    }

    private static float sum(float[] x) {
        float sum = 0;
        for (float value : x) {
            sum += value;
        }
        return sum;
    }

    private static float sum(FloatArray x) {
        float sum = 0;
        for (int i = 0; i < x.getSize(); i++) {
            sum += x.get(i);
        }
        return sum;
    }
}
