package gyre.kernels;

import uk.ac.manchester.tornado.api.types.BFloat16;
import uk.ac.manchester.tornado.api.types.FP8;
import uk.ac.manchester.tornado.api.types.HalfFloat;
import uk.ac.manchester.tornado.api.types.arrays.HalfFloatArray;

/** One side of a product in every format. The floats are whole numbers, so that their sums are exact in any order. */
public final class Factors {
    private static final float[] ODDITIES = {Float.NaN, Float.POSITIVE_INFINITY, Float.NEGATIVE_INFINITY, -0.0f};

    public final byte[] bytes, e4m3, e5m2;
    public final short[] shorts, bf16;
    public final HalfFloatArray halves;
    public final float[] floats;
    /** Like `floats`, but some of these need all three BF16 parts. */
    public final float[] wide;
    public final double[] doubles;

    /** `oddities` of the floats are not finite, or -0.0. */
    public Factors(Data d, int count, int oddities) {
        bytes = d.bytes(count);
        shorts = d.shorts(count);
        e4m3 = new byte[count];
        e5m2 = new byte[count];
        bf16 = new short[count];
        halves = new HalfFloatArray(count);
        floats = new float[count];
        wide = new float[count];
        doubles = new double[count];
        int[] small = d.ints(count, -3, 4), large = d.ints(count, -(1 << 18), 1 << 18);
        for (int i = 0; i < count; i++) {
            set(i, small[i]);
            wide[i] = large[i] % 61 == 1 ? large[i] : small[i];
        }
        for (int place : d.ints(count == 0 ? 0 : oddities, 0, Math.max(count, 1))) {
            wide[place] = ODDITIES[place % ODDITIES.length];
            set(place, wide[place]);
        }
    }

    private void set(int i, float value) {
        // An infinity would become 448, whose products with `wide` are too large to add exactly.
        e4m3[i] = FP8.e4m3FromFloat(Float.isInfinite(value) ? Float.NaN : value);
        e5m2[i] = FP8.e5m2FromFloat(value);
        bf16[i] = BFloat16.bf16FromFloat(value);
        halves.set(i, new HalfFloat(value));
        floats[i] = value;
        doubles[i] = value;
    }
}
