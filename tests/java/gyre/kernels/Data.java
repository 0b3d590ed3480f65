package gyre.kernels;

import java.util.Arrays;
import java.util.SplittableRandom;
import java.util.function.DoubleSupplier;

import uk.ac.manchester.tornado.api.types.arrays.FloatArray;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;

/** Seeded random arrays. The `edgy` ones mix in the values at which arithmetic goes wrong. */
public final class Data {
    private static final long[] INTEGER_EDGES = {Integer.MIN_VALUE, Integer.MAX_VALUE, Long.MIN_VALUE, Long.MAX_VALUE,
        -1, 0, 1, -7, 31, 32, 33, 63, 64, 255, 1L << 32};
    private static final double[] FLOAT_EDGES = {Double.NaN, Double.POSITIVE_INFINITY, Double.NEGATIVE_INFINITY, 0.0,
        -0.0, 1, -1, 3e9, -3e9, 1e19, 2.5, -2.5, 0.49999997f, 0.49999999999999994, 8388609, Float.MIN_VALUE,
        Float.MAX_VALUE, -1e-40, Double.MIN_VALUE, 1e300};

    private final SplittableRandom random;

    public Data(long seed) {
        random = new SplittableRandom(seed);
    }

    public int[] ints(int count) {
        return random.ints(count).toArray();
    }

    public int[] ints(int count, int from, int below) {
        return random.ints(count, from, below).toArray();
    }

    public IntArray intArray(int count) {
        return IntArray.fromArray(ints(count));
    }

    public IntArray intArray(int count, int from, int below) {
        return IntArray.fromArray(ints(count, from, below));
    }

    public long[] longs(int count) {
        return random.longs(count).toArray();
    }

    public long[] edgyLongs(int count) {
        long[] values = new long[count];
        Arrays.setAll(values, i -> switch (random.nextInt(3)) {
            case 0 -> random.nextLong();
            case 1 -> random.nextInt(-40, 100);
            default -> INTEGER_EDGES[random.nextInt(INTEGER_EDGES.length)];
        });
        return values;
    }

    public int[] edgyInts(int count) {
        return Arrays.stream(edgyLongs(count)).mapToInt(value -> (int) value).toArray();
    }

    public byte[] bytes(int count) {
        byte[] values = new byte[count];
        random.nextBytes(values);
        return values;
    }

    public short[] shorts(int count) {
        short[] values = new short[count];
        for (int i = 0; i < count; i++) {
            values[i] = (short) random.nextInt();
        }
        return values;
    }

    public char[] chars(int count) {
        char[] values = new char[count];
        for (int i = 0; i < count; i++) {
            values[i] = (char) random.nextInt();
        }
        return values;
    }

    public boolean[] booleans(int count) {
        boolean[] values = new boolean[count];
        for (int i = 0; i < count; i++) {
            values[i] = random.nextBoolean();
        }
        return values;
    }

    /** Positive values, so that no sum cancels and a relative tolerance is fair. */
    public double[] doubles(int count) {
        return doubles(count, 0.5, 2);
    }

    public double[] doubles(int count, double from, double below) {
        return random.doubles(count, from, below).toArray();
    }

    public double[] edgyDoubles(int count) {
        double[] values = new double[count];
        Arrays.setAll(values, i -> edgy());
        return values;
    }

    public float[] floats(int count) {
        return floats(count, 0.5, 2);
    }

    public float[] floats(int count, double from, double below) {
        return floats(count, () -> random.nextDouble(from, below));
    }

    /** Small whole numbers, whose sums are exact in any order. */
    public float[] wholeFloats(int count) {
        return floats(count, () -> random.nextInt(1, 50));
    }

    public float[] edgyFloats(int count) {
        return floats(count, this::edgy);
    }

    public FloatArray floatArray(int count) {
        return FloatArray.fromArray(floats(count));
    }

    public float[][] rows(int height, int width) {
        float[][] values = new float[height][];
        Arrays.setAll(values, row -> floats(width));
        return values;
    }

    /** Rows of 1 to `widest` elements. */
    public float[][] jaggedRows(int height, int widest) {
        float[][] values = new float[height][];
        Arrays.setAll(values, row -> floats(1 + random.nextInt(widest)));
        return values;
    }

    private double edgy() {
        return random.nextInt(3) == 0 ? FLOAT_EDGES[random.nextInt(FLOAT_EDGES.length)] : random.nextDouble(-100, 100);
    }

    private static float[] floats(int count, DoubleSupplier next) {
        float[] values = new float[count];
        for (int i = 0; i < count; i++) {
            values[i] = (float) next.getAsDouble();
        }
        return values;
    }
}
