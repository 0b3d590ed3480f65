package gyre.types;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import org.junit.jupiter.api.Test;
import uk.ac.manchester.tornado.api.math.TornadoMath;
import uk.ac.manchester.tornado.api.types.arrays.Int8Array;
import uk.ac.manchester.tornado.api.utils.QuantizationUtils;
import uk.ac.manchester.tornado.api.utils.TornadoAPIUtils;

/** The functions that are more than a call of {@link Math}, and the utilities. */
class MathTest {
    @Test
    void inverseHyperbolicsAreAccurateFromTinyToHuge() {
        for (double y : new double[] {1e-30, 1e-9, 1e-3, 0.5, 3, 25, 80}) {
            assertEquals(-y, TornadoMath.asinh(Math.sinh(-y)), 4 * Math.ulp(y));
            assertEquals((float) y, TornadoMath.asinh((float) Math.sinh(y)), 4 * Math.ulp((float) y));
        }
        for (double y : new double[] {0, 1, 25, 700}) {
            assertEquals(y, TornadoMath.acosh(Math.cosh(y)), 4 * Math.ulp(y));
        }
        assertEquals(Float.NaN, TornadoMath.acosh(0.5f));
        assertEquals(Float.NEGATIVE_INFINITY, TornadoMath.asinh(Float.NEGATIVE_INFINITY));
        assertEquals(-0f, TornadoMath.asinh(-0f));
    }

    @Test
    void halfTurnsHaveExactZeros() {
        assertEquals(0f, TornadoMath.sinpi(1e9f));
        assertEquals(0.0, TornadoMath.cospi(2.5));
        assertEquals(-1.0, TornadoMath.cospi(-1001.0));
        assertEquals(Double.NaN, TornadoMath.sinpi(Double.POSITIVE_INFINITY));
        for (double x = -3; x < 3; x += 0.13) {
            assertEquals(Math.sin(Math.PI * x), TornadoMath.sinpi(x), 1e-14);
            assertEquals(Math.cos(Math.PI * x), TornadoMath.cospi(x), 1e-14);
        }
    }

    @Test
    void comparisonsOfArrays() {
        assertTrue(TornadoMath.isEqual(new float[] {Float.NaN}, new float[] {Float.NaN}));
        assertFalse(TornadoMath.isEqual(new float[] {0}, new float[] {-0f}));
        assertFalse(TornadoMath.isEqual(new int[1], new int[2]));
        assertEquals(1, TornadoMath.findULPDistance(new float[] {1, Math.nextUp(2f)}, new float[] {1, 2}));
        assertFalse(TornadoMath.isEqualULP(new float[] {Float.NaN}, new float[] {1}, 1000));
    }

    @Test
    void dp4aTakesSignedBytesAtAnyOffset() {
        byte[] values = {-128, 127, -1, 2, 3, -4, 5, 6, -7};
        Int8Array array = Int8Array.fromArray(values);
        for (int offset = 0; offset <= 5; offset++) {
            int expected = 100;
            for (int i = 0; i < 4; i++) {
                expected += values[offset + i] * values[i];
            }
            assertEquals(expected, QuantizationUtils.dp4a(array, offset, array, 0, 100));
            assertEquals(expected, QuantizationUtils.dp4a(array, 0, values, offset, 100));
        }
        assertThrows(IndexOutOfBoundsException.class, () -> QuantizationUtils.dp4a(array, 8, array, 0, 0));
    }

    @Test
    void sizesAsPeopleTypeThem() {
        assertEquals(512L << 20, TornadoAPIUtils.parseSize(" 512 mb\n"));
        assertEquals(3L << 29, TornadoAPIUtils.parseSize("1.5GB"));
        assertThrows(NumberFormatException.class, () -> TornadoAPIUtils.parseSize("-1MB"));
        assertThrows(NumberFormatException.class, () -> TornadoAPIUtils.parseSize("99999999TB"));
        assertEquals("1.5 KiB", TornadoAPIUtils.humanReadableByteCount(1536, false));
    }
}
