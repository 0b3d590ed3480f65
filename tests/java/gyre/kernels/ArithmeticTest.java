package gyre.kernels;

import static gyre.kernels.Call.call;
import static gyre.kernels.Elementwise.onDoubles;
import static gyre.kernels.Elementwise.onFloats;
import static gyre.kernels.Elementwise.onInts;
import static gyre.kernels.Elementwise.onLongs;
import static gyre.kernels.Twin.sameAtEachSize;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import java.util.Map;
import java.util.TreeMap;
import java.util.function.DoubleBinaryOperator;
import java.util.stream.Stream;

import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

import uk.ac.manchester.tornado.api.math.TornadoMath;
import uk.ac.manchester.tornado.api.types.HalfFloat;

/** Operators and library methods at the edges of their types. Several share a kernel, to spare compilations. */
class ArithmeticTest {
    private static final double FLOAT_ERROR = 4 * 0x1p-23;
    private static final double DOUBLE_ERROR = 4 * 0x1p-52;

    private static long mix(long... values) {
        long hash = 0;
        for (long value : values) {
            hash = hash * 1_000_003 + value;
        }
        return hash;
    }

    /** A finite number that depends on every bit of every value. */
    private static float digest(double... values) {
        long hash = 0;
        for (double value : values) {
            hash = hash * 1_000_003 + Double.doubleToLongBits(value);
            hash ^= hash >>> 29;
        }
        return Long.hashCode(hash) >> 8;
    }

    @Test
    void intDivision() {
        onInts((x, y) -> y == 0 ? 0 : Long.hashCode(mix(x / y, x % y, Math.floorDiv(x, y), Math.floorMod(x, y),
                Integer.divideUnsigned(x, y), Integer.remainderUnsigned(x, y))));
    }

    @Test
    void divisionByConstants() {
        onInts((x, y) -> Long.hashCode(mix(x / 7, x % 7, x / -3, x / -1, x % -1, x / 16, x % 16, x / Integer.MIN_VALUE,
                x % Integer.MIN_VALUE, x / Integer.MAX_VALUE, (long) x * y / 1000, (long) x * y % -64)));
    }

    @ParameterizedTest
    @ValueSource(ints = {1, -1, 3, -7, 64, 1_000_003, Integer.MIN_VALUE, Integer.MAX_VALUE})
    void divisionByAnArgument(int divisor) {
        onInts((x, y) -> x / divisor * 31 + y % divisor);
    }

    @Test
    void longOperators() {
        onLongs((x, y) -> mix(x * y, x << y, x >> y, x >>> y, (int) x << y, -x, Math.abs(x), Math.min(x, y),
                y == 0 ? 0 : x / y, y == 0 ? 0 : x % y, y == 0 ? 0 : Math.floorMod(x, y), Math.multiplyHigh(x, y)));
    }

    @Test
    void overflowIsNotAssumedAway() {
        onInts((x, y) -> (x + 1 > x ? 1 : 0) | (x * 2 / 2 == x ? 2 : 0) | (Math.abs(x) >= 0 ? 4 : 0)
                | (x - y < 0 == x < y ? 8 : 0) | ((long) (x + y) == (long) x + y ? 16 : 0)
                | (-x < 0 == x > 0 ? 32 : 0));
    }

    @Test
    void integerBitMethods() {
        onInts((x, y) -> Long.hashCode(mix(Integer.bitCount(x), Integer.numberOfLeadingZeros(x),
                Integer.numberOfTrailingZeros(x), Integer.reverse(x), Integer.reverseBytes(x), Integer.rotateLeft(x, y),
                Integer.rotateRight(x, y), Integer.highestOneBit(x), Integer.lowestOneBit(x), Integer.signum(x),
                Integer.compare(x, y), Integer.compareUnsigned(x, y), Integer.toUnsignedLong(x),
                Byte.toUnsignedInt((byte) x), Short.reverseBytes((short) x))));
    }

    @Test
    void longBitMethods() {
        onLongs((x, y) -> mix(Long.bitCount(x), Long.numberOfLeadingZeros(x), Long.numberOfTrailingZeros(x),
                Long.reverse(x), Long.reverseBytes(x), Long.rotateLeft(x, (int) y), Long.highestOneBit(x),
                Long.signum(x), Long.compare(x, y), Long.compareUnsigned(x, y), Long.hashCode(x)));
    }

    @Test
    void compoundAssignmentsNarrow() {
        onInts((x, y) -> {
            byte b = (byte) x;
            short s = (short) y;
            char c = (char) x;
            b >>>= 2;
            s *= b;
            c -= s;
            c++;
            return b + s * 3 + c * 5;
        });
    }

    @Test
    void integersToFloats() {
        onLongs((x, y) -> mix(Float.floatToIntBits(x), Double.doubleToLongBits(x), Float.floatToIntBits((int) y),
                Double.doubleToLongBits((int) y), Float.floatToIntBits((char) y)));
    }

    @Test
    void castsSaturate() {
        onDoubles((x, y) -> digest((int) x, (long) x >> 11, (byte) x, (char) x, (short) (float) y, (long) (float) y,
                (float) x, Math.round(x) >> 11, Math.round(x) & 0xFFF, Math.round((float) y)));
    }

    @Test
    void floatOperators() {
        onFloats((x, y) -> digest(x + y, x - y, x * y, x / y, -x, 0 - x, x + 0, x * 0, x / 3, x * y + x, x - x,
                (float) Math.sqrt(x), Math.fma(x, y, x)));
    }

    @Test
    void doubleOperators() {
        onDoubles((x, y) -> digest(x + y, x - y, x * y, x / y, -x, 0 - x, x + 0, x * 0, x / 3, x * y + x, Math.sqrt(x),
                Math.fma(x, y, x)));
    }

    @Test
    void remainders() {
        onFloats((x, y) -> x % y);
        onDoubles((x, y) -> x % y);
    }

    @Test
    void exactFloatMethods() {
        onFloats((x, y) -> digest(Math.min(x, y), Math.max(x, y), Math.min(x, 0f), Math.max(-0f, y), Math.abs(x),
                Math.signum(x), Math.copySign(x, (int) y), Math.ulp(x), Math.nextUp(x), Math.getExponent(x),
                Float.compare(x, y), Float.isNaN(x) ? 1 : 0, Float.isInfinite(x) ? 1 : 0, Float.isFinite(x) ? 1 : 0));
    }

    @Test
    void exactDoubleMethods() {
        onDoubles((x, y) -> digest(Math.min(x, y), Math.max(x, y), Math.abs(x), Math.floor(x), Math.ceil(x),
                Math.rint(x), Math.signum(x), Math.toRadians(x), Math.toDegrees(x), Math.ulp(x), Double.compare(x, y),
                Math.scalb(x, (int) y % 40)));
    }

    @Test
    void exactTornadoMath() {
        onFloats((x, y) -> digest(TornadoMath.min(x, y), TornadoMath.max(x, y), TornadoMath.abs(x),
                TornadoMath.floor(x), TornadoMath.ceil(x), TornadoMath.sqrt(x), TornadoMath.clamp(x, -1f, 9f)));
    }

    @Test
    void halfFloats() {
        onFloats((x, y) -> HalfFloat.add(new HalfFloat(x), new HalfFloat(y)).getFloat32());
    }

    @TestFactory
    Stream<DynamicTest> elementaryFunctions() {
        Map<String, Runnable> cases = new TreeMap<>();
        cases.put("sin", both((x, y) -> Math.sin(x), (x, y) -> TornadoMath.sin(x)));
        cases.put("cos", both((x, y) -> Math.cos(x), (x, y) -> TornadoMath.cos(x)));
        cases.put("tan", both((x, y) -> Math.tan(x), (x, y) -> TornadoMath.tan(x)));
        cases.put("asin", both((x, y) -> Math.asin(x / 90), (x, y) -> TornadoMath.asin(x / 90)));
        cases.put("acos", both((x, y) -> Math.acos(x / 90), (x, y) -> TornadoMath.acos(x / 90)));
        cases.put("atan", both((x, y) -> Math.atan(x), (x, y) -> TornadoMath.atan(x)));
        cases.put("atan2", both(Math::atan2, TornadoMath::atan2));
        cases.put("tanh", both((x, y) -> Math.tanh(x / 30), (x, y) -> TornadoMath.tanh(x / 30)));
        cases.put("exp", both((x, y) -> Math.exp(x), (x, y) -> TornadoMath.exp(x)));
        cases.put("log", both((x, y) -> Math.log(x), (x, y) -> TornadoMath.log(x)));
        cases.put("pow", both(Math::pow, TornadoMath::pow));
        cases.put("hypot", both(Math::hypot, (x, y) -> (float) Math.hypot(x, y)));
        cases.put("cbrt, sinh", both((x, y) -> Math.cbrt(x), (x, y) -> (float) Math.sinh(x)));
        cases.put("log1p, expm1", both((x, y) -> Math.log1p(x), (x, y) -> (float) Math.expm1(x)));
        cases.put("log10, cosh", both((x, y) -> Math.log10(x), (x, y) -> (float) Math.cosh(x)));
        return cases.keySet().stream().map(name -> dynamicTest(name, cases.get(name)::run));
    }

    @Test
    void functionsOfConstantsAreAsExact() {
        onDoubles((x, y) -> x < y ? Math.cbrt(3375) : Math.cbrt(27_000) + Math.log10(1e15));
    }

    private static Runnable both(DoubleBinaryOperator wide, Elementwise.FloatBinaryOperator narrow) {
        return () -> {
            onDoubles(DOUBLE_ERROR, wide);
            onFloats(FLOAT_ERROR, narrow);
        };
    }

    /** The square of 1 + 2^-12 needs 25 bits, so only a fused operation keeps the last. */
    @ParameterizedTest
    @CsvSource({"exact, 0x1p-11", "fused, 0x1.0008p-11", "fast, 0x1.0008p-11"})
    void mathModeDecidesWhetherToFuse(String mode, float expected) {
        float[] out = new float[1];
        call(Elementwise::mapFloats, (Elementwise.FloatBinaryOperator) (x, y) -> x * x + y, new float[] {1 + 0x1p-12f},
                new float[] {-1}, out).math(mode).runOnDevice();
        // An OpenCL driver may report that its device cannot fuse.
        assertEquals(isOnOpenClDriver() && out[0] == 0x1p-11f ? 0x1p-11f : expected, out[0]);
    }

    @Test
    void fastModeStaysClose() {
        Elementwise.FloatBinaryOperator body = (x, y) -> TornadoMath.exp(x) / TornadoMath.sqrt(y) + TornadoMath.sin(y);
        sameAtEachSize((d, n) -> call(Elementwise::mapFloats, body, d.floats(n), d.floats(n), d.floats(n)).math("fast")
                .within(isOnOpenClDriver() ? 1e-3 : 1e-4)); // OpenCL leaves the error of native_ functions open
    }

    private static boolean isOnOpenClDriver() {
        return System.getProperty("gyre.device", "").matches("opencl|spirv|level-zero");
    }
}
