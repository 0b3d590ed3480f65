package gyre.fuzz;

import java.util.Arrays;

import gyre.kernels.Data;

/** Arrays of each type for accumulations. All kinds but the first two hold small whole numbers, and so many ties. */
public final class Samples {
    /** A few rare values lie far apart among the common ones, so that different threads find them. */
    public enum Kind {
        WIDE(null), EDGY(null),
        TIES(new double[] {-3, -1, -0.0, 0.0, 1, 2, 3}, 3),
        PEAKS(new double[] {-2, -1, 1, 2}, -9, 9),
        NEGATIVE(new double[] {-2, -1}, -0.0, 0.0),
        POSITIVE(new double[] {1, 2}, -0.0, 0.0),
        ZEROS(new double[] {-0.0}, -0.0, -0.0, 0.0),
        POISONED(new double[] {-2, -0.0, 0.0, 1}, Double.NaN, Double.POSITIVE_INFINITY, Double.NEGATIVE_INFINITY);

        private final double[] common;
        private final double[] rare;

        Kind(double[] common, double... rare) {
            this.common = common;
            this.rare = rare;
        }
    }

    private static final int RARE_PER_ARRAY = 5;

    private final Data data;
    private final Kind kind;

    public Samples(Data data, Kind kind) {
        this.data = data;
        this.kind = kind;
    }

    public double[] doubles(int count) {
        if (kind.common == null) {
            return kind == Kind.WIDE ? data.doubles(count, -2, 2) : data.edgyDoubles(count);
        }
        int[] picks = data.ints(count, 0, kind.common.length);
        double[] values = new double[count];
        Arrays.setAll(values, i -> kind.common[picks[i]]);
        for (int place : count == 0 ? picks : data.ints(RARE_PER_ARRAY, 0, count)) {
            values[place] = kind.rare[place % kind.rare.length];
        }
        return values;
    }

    public float[] floats(int count) {
        double[] wide = doubles(count);
        float[] values = new float[count];
        for (int i = 0; i < count; i++) {
            values[i] = (float) wide[i];
        }
        return values;
    }

    public long[] longs(int count) {
        if (kind.common == null) {
            return kind == Kind.WIDE ? data.longs(count) : data.edgyLongs(count);
        }
        return Arrays.stream(doubles(count)).mapToLong(value -> Double.isFinite(value) ? (long) value : 0).toArray();
    }

    public int[] ints(int count) {
        return Arrays.stream(longs(count)).mapToInt(value -> (int) value).toArray();
    }

    public short[] shorts(int count) {
        long[] wide = longs(count);
        short[] values = new short[count];
        for (int i = 0; i < count; i++) {
            values[i] = (short) wide[i];
        }
        return values;
    }

    public char[] chars(int count) {
        long[] wide = longs(count);
        char[] values = new char[count];
        for (int i = 0; i < count; i++) {
            values[i] = (char) Math.abs(wide[i]);
        }
        return values;
    }

    public byte[] bytes(int count) {
        long[] wide = longs(count);
        byte[] values = new byte[count];
        for (int i = 0; i < count; i++) {
            values[i] = (byte) wide[i];
        }
        return values;
    }
}
