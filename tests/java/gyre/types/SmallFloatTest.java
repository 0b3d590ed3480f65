package gyre.types;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.function.IntFunction;
import java.util.function.ToIntFunction;
import org.junit.jupiter.api.Test;
import uk.ac.manchester.tornado.api.types.BFloat16;
import uk.ac.manchester.tornado.api.types.FP8;
import uk.ac.manchester.tornado.api.types.HalfFloat;

/** Every code of the 16-bit and 8-bit floats, and every rounding boundary between two codes. */
class SmallFloatTest {
    @Test
    void half() {
        checkFormat(5, 10, 0x7bff, code -> new HalfFloat((short) code).getFloat32(),
                value -> new HalfFloat(value.floatValue()).getHalfFloatValue() & 0xffff);
        assertEquals(65504f, new HalfFloat(Math.nextDown(65520f)).getFloat32());
        assertEquals(Float.POSITIVE_INFINITY, new HalfFloat(65520f).getFloat32());
        assertEquals(Float.NEGATIVE_INFINITY, new HalfFloat(Float.NEGATIVE_INFINITY).getFloat32());
        assertEquals(Float.NaN, new HalfFloat(Float.NaN).getFloat32());
        assertEquals(-0f, new HalfFloat(-0f).getFloat32());
    }

    @Test
    void halfArithmeticRoundsEachStep() {
        HalfFloat one = new HalfFloat(1f);
        assertEquals(2048f, HalfFloat.add(HalfFloat.add(new HalfFloat(2048f), one), one).getFloat32());
        assertEquals(0x3555, HalfFloat.div(one, new HalfFloat(3f)).getHalfFloatValue());
    }

    @Test
    void bfloat16() {
        checkFormat(8, 7, 0x7f7f, code -> BFloat16.bf16ToFloat((short) code),
                value -> BFloat16.bf16FromFloat(value) & 0xffff);
        assertEquals(Float.POSITIVE_INFINITY, BFloat16.bf16ToFloat(BFloat16.bf16FromFloat(Float.MAX_VALUE)));
        assertEquals(Float.NaN, BFloat16.bf16ToFloat(BFloat16.bf16FromFloat(Float.intBitsToFloat(0x7fffffff))));
        assertEquals(0, BFloat16.bf16FromFloat(-0f));
    }

    @Test
    void e4m3() {
        checkFormat(4, 3, 0x7e, code -> FP8.e4m3ToFloat((byte) code), value -> FP8.e4m3FromFloat(value) & 0xff);
        assertEquals(-FP8.E4M3_MAX, FP8.e4m3ToFloat(FP8.e4m3FromFloat(Float.NEGATIVE_INFINITY)));
        assertEquals(Float.NaN, FP8.e4m3ToFloat(FP8.e4m3FromFloat(Float.NaN)));
        assertEquals(0, FP8.e4m3FromFloat(-0f));
    }

    @Test
    void e5m2() {
        checkFormat(5, 2, 0x7b, code -> FP8.e5m2ToFloat((byte) code), value -> FP8.e5m2FromFloat(value) & 0xff);
        assertEquals(Float.POSITIVE_INFINITY, FP8.e5m2ToFloat(FP8.e5m2FromFloat(61440f)));
        assertEquals(Float.NaN, FP8.e5m2ToFloat(FP8.e5m2FromFloat(Float.NaN)));
    }

    private static void checkFormat(int exponentBits, int fractionBits, int largest, IntFunction<Float> decode,
            ToIntFunction<Float> encode) {
        int sign = 1 << (exponentBits + fractionBits);
        for (int code = 1; code <= largest; code++) {
            float value = define(code, exponentBits, fractionBits);
            assertEquals(value, decode.apply(code));
            assertEquals(-value, decode.apply(code | sign));
            assertEquals(code | sign, encode.applyAsInt(-value));
            float midpoint = value / 2 + define(code - 1, exponentBits, fractionBits) / 2;
            assertEquals(code - 1, encode.applyAsInt(Math.nextDown(midpoint)));
            assertEquals(code & ~1, encode.applyAsInt(midpoint));
            assertEquals(code, encode.applyAsInt(Math.nextUp(midpoint)));
        }
    }

    /** Returns a code's value by IEEE 754's definition. */
    private static float define(int code, int exponentBits, int fractionBits) {
        int exponent = Math.max(code >> fractionBits, 1);
        int significand = code - ((exponent - 1) << fractionBits);
        int bias = (1 << (exponentBits - 1)) - 1;
        return (float) Math.scalb((double) significand, exponent - bias - fractionBits);
    }
}
