package uk.ac.manchester.tornado.api.types;

import gyre.internal.Intrinsics;

/**
 * Conversions for the two 8-bit floats of the Open Compute Project, held in bytes. Encoding rounds to the nearest
 * value, ties to even, and gives +0 for both zeros.
 */
public final class FP8 {
    /** The largest E4M3 value. The format has no infinity, so larger values become this one. */
    public static final float E4M3_MAX = 448f;
    /** The largest finite E5M2 value. */
    public static final float E5M2_MAX = 57344f;

    private static final int NAN = 0x7f;
    private static final int E4M3_LARGEST = 0x7e;
    private static final int E5M2_INFINITY = 0x7c;

    private FP8() { }

    /** Returns the value of a byte with four exponent bits and three fraction bits. */
    public static float e4m3ToFloat(byte bits) {
        // Laid over a half's fields, the bits read 2^8 too small, subnormals included.
        short half = (short) ((bits & 0x80) << 8 | (bits & 0x7f) << 7);
        return (bits & NAN) == NAN ? Float.NaN : Intrinsics.halfToFloat(half) * 0x1p8f;
    }

    /** Returns the nearest E4M3 value. */
    public static byte e4m3FromFloat(float value) {
        return encode(value, 3, 7, E4M3_LARGEST);
    }

    /** Returns the value of a byte with five exponent bits and two fraction bits. */
    public static float e5m2ToFloat(byte bits) {
        return Intrinsics.halfToFloat((short) (bits << 8));
    }

    /** Returns the nearest E5M2 value, or an infinity on overflow. */
    public static byte e5m2FromFloat(float value) {
        return encode(value, 2, 15, E5M2_INFINITY);
    }

    private static byte encode(float value, int fractionBits, int bias, int overflow) {
        if (Float.isNaN(value)) {
            return NAN;
        }
        int dropped = 23 - fractionBits;
        int bits = (Float.floatToRawIntBits(value) & Integer.MAX_VALUE) - ((127 - bias) << 23);
        int code;
        if (bits >= 1 << 23) {
            code = Math.min((bits + (1 << (dropped - 1)) - 1 + (bits >> dropped & 1)) >> dropped, overflow);
        } else {
            // The floats around this one are a subnormal step apart, so the addition does the rounding.
            int anchor = (128 - bias + dropped) << 23;
            code = Float.floatToRawIntBits(Math.abs(value) + Float.intBitsToFloat(anchor)) - anchor;
        }
        return (byte) (value < 0 ? code | 0x80 : code);
    }
}
