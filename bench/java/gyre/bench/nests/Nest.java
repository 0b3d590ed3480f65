package gyre.bench.nests;

import gyre.bench.kernels.Workload.Shape;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntToDoubleFunction;
import java.util.stream.IntStream;
import uk.ac.manchester.tornado.api.types.BFloat16;
import uk.ac.manchester.tornado.api.types.HalfFloat;
import uk.ac.manchester.tornado.api.types.arrays.HalfFloatArray;

/** One call of a method: its data, which is the same in every run, and what is known of its result. */
public final class Nest {
    private static final int BLOCK = 1 << 16;

    private final List<Object> outputs = new ArrayList<>();
    private int arraysMade;
    private Method method;
    private List<Object> arguments;
    private Shape shape;
    private double multiplyAdds = Double.NaN;
    private String peer;
    private IntToDoubleFunction expected;
    private double checksum = Double.NaN;
    private boolean inPlace;
    private double tolerance = 2e-4;

    /** A number in [0, 1) that looks random. */
    public static double noise(int seed, int index) {
        int h = index * 0x9E3779B1 + (seed + 1) * 0x85EBCA6B;
        h = (h ^ h >>> 15) * 0x2C1B3C6D;
        h = (h ^ h >>> 12) * 0x297A2D39;
        return ((h ^ h >>> 15) >>> 8) / 16777216.0;
    }

    private interface Filler {
        void fill(int seed, int from, int to);
    }

    private <T> T filled(T array, int length, Filler filler) {
        int seed = arraysMade++;
        IntStream.range(0, (length + BLOCK - 1) / BLOCK).parallel()
                .forEach(block -> filler.fill(seed, block * BLOCK, Math.min(length, (block + 1) * BLOCK)));
        return array;
    }

    /** Between -1 and 1. */
    float[] floats(int length) {
        return floats(length, 1 << 23);
    }

    /** Multiples of 1 / steps. With few steps, sums of products are exact, so rounding cannot change their order. */
    float[] floats(int length, int steps) {
        float[] values = new float[length];
        return filled(values, length, (seed, from, to) -> {
            for (int i = from; i < to; i++) {
                values[i] = (float) ((int) (2 * steps * noise(seed, i)) - steps) / steps;
            }
        });
    }

    double[] doubles(int length, double low, double high) {
        double[] values = new double[length];
        return filled(values, length, (seed, from, to) -> {
            for (int i = from; i < to; i++) {
                values[i] = low + (high - low) * noise(seed, i);
            }
        });
    }

    int[] ints(int length, int low, int count) {
        int[] values = new int[length];
        return filled(values, length, (seed, from, to) -> {
            for (int i = from; i < to; i++) {
                values[i] = low + (int) (count * noise(seed, i));
            }
        });
    }

    byte[] bytes(int length) {
        byte[] values = new byte[length];
        return filled(values, length, (seed, from, to) -> {
            for (int i = from; i < to; i++) {
                values[i] = (byte) (256 * noise(seed, i));
            }
        });
    }

    HalfFloatArray halves(int length) {
        HalfFloatArray values = new HalfFloatArray(length);
        return filled(values, length, (seed, from, to) -> {
            for (int i = from; i < to; i++) {
                values.set(i, new HalfFloat((float) noise(seed, i) - 0.5f));
            }
        });
    }

    short[] brainFloats(int length) {
        short[] values = new short[length];
        return filled(values, length, (seed, from, to) -> {
            for (int i = from; i < to; i++) {
                values[i] = BFloat16.bf16FromFloat((float) noise(seed, i) - 0.5f);
            }
        });
    }

    /** The sum of so many terms, for working out expected results. */
    static double sum(int count, IntToDoubleFunction term) {
        double sum = 0;
        for (int i = 0; i < count; i++) {
            sum += term.applyAsDouble(i);
        }
        return sum;
    }

    static double dot(int count, float[] a, int aFrom, float[] b, int bFrom, int bStep) {
        double sum = 0;
        for (int i = 0; i < count; i++) {
            sum += (double) a[aFrom + i] * b[bFrom + i * bStep];
        }
        return sum;
    }

    /** Marks an array as a result. */
    <T> T out(T array) {
        outputs.add(array);
        return array;
    }

    Nest calls(Class<?> owner, String name, Object... values) {
        method = Arrays.stream(owner.getDeclaredMethods()).filter(m -> m.getName().equals(name)).findFirst()
                .orElseThrow();
        method.setAccessible(true);
        arguments = List.of(values);
        return this;
    }

    /** The sizes that are shown, and that the peers are told. */
    Nest sized(int m, int n, int k) {
        shape = new Shape(2, m, n, k);
        return this;
    }

    /** Sizes whose product is the number of multiply-adds. */
    Nest product(int m, int n, int k) {
        return sized(m, n, k).doing((double) m * n * k);
    }

    Nest doing(double count) {
        multiplyAdds = count;
        return this;
    }

    Nest knownToPeersAs(String name) {
        peer = name;
        return this;
    }

    /** Any one element of the only output. A nest without this is checked by running all of it on the JVM. */
    Nest expecting(IntToDoubleFunction element) {
        expected = element;
        return this;
    }

    /** Stands in for a run on the JVM that would take too long. */
    Nest withChecksum(double value) {
        checksum = value;
        return this;
    }

    /** Each run starts from the last one's results, so only the first can be checked. */
    Nest inPlace() {
        inPlace = true;
        return this;
    }

    Nest within(double fraction) {
        tolerance = fraction;
        return this;
    }

    public Method method() {
        return method;
    }

    public List<Object> arguments() {
        return arguments;
    }

    public List<Object> arrays() {
        return arguments.stream().filter(argument -> !(argument instanceof Number || argument instanceof Record))
                .toList();
    }

    /** In the order of the arguments. */
    public List<Object> outputs() {
        return arrays().stream().filter(outputs::contains).toList();
    }

    public Shape shape() {
        return shape;
    }

    /** NaN where they are not counted. */
    public double multiplyAdds() {
        return multiplyAdds;
    }

    public String peer() {
        return peer;
    }

    public IntToDoubleFunction expected() {
        return expected;
    }

    public double checksum() {
        return checksum;
    }

    public boolean isInPlace() {
        return inPlace;
    }

    public double tolerance() {
        return tolerance;
    }
}
