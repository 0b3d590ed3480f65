package uk.ac.manchester.tornado.api.types;

/** Conversions for bfloat16, which is the upper half of a float, held in a short. */
public final class BFloat16 {
    /** The largest finite value. */
    public static final float BF16_MAX = 0x1.fep127f;

    private static final short NAN = 0x7fc0;

    private BFloat16() { }

    /** Returns the value of the bits, exactly. */
    public static float bf16ToFloat(short bits) {
        return Float.intBitsToFloat(bits << 16);
    }

    /** Returns the bits of the nearest value, ties to even. Both zeros give +0. */
    public static short bf16FromFloat(float value) {
        int bits = value == 0 ? 0 : Float.floatToRawIntBits(value);
        return Float.isNaN(value) ? NAN : (short) ((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
    }
}
