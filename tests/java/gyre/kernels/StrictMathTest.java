package gyre.kernels;

import static gyre.kernels.Call.call;
import static gyre.kernels.Twin.same;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import java.lang.reflect.Modifier;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.DoubleBinaryOperator;
import java.util.stream.Stream;

import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;

import uk.ac.manchester.tornado.api.exceptions.TornadoBailoutRuntimeException;

/** StrictMath gives the JVM's bits even in the loosest maths mode, or is refused where the JDK's method is native. */
class StrictMathTest {
    private static final int COUNT = 20_000;

    private static Call applying(DoubleBinaryOperator body, Data data) {
        double[] x = data.edgyDoubles(COUNT);
        double[] y = data.edgyDoubles(COUNT);
        double[] fractions = data.doubles(COUNT, -1, 1);
        for (int i = COUNT / 4; i < COUNT; i++) {
            x[i] = Math.scalb(fractions[i], i % 3 == 0 ? i % 2099 - 1074 : i % 13 - 2);
        }
        return call(Elementwise::mapDoubles, body, x, y, new double[COUNT]).math("fast");
    }

    private static void check(String name, DoubleBinaryOperator body) {
        if (Stream.of(StrictMath.class.getMethods())
                .anyMatch(method -> method.getName().equals(name) && Modifier.isNative(method.getModifiers()))) {
            String message = assertThrows(TornadoBailoutRuntimeException.class,
                    applying(body, new Data(1))::runOnDevice).getMessage();
            assertTrue(message.contains("StrictMath." + name) && message.contains("Call Math"), message);
        } else {
            same(d -> applying(body, d));
        }
    }

    @TestFactory
    Stream<DynamicTest> elementaryFunctions() {
        Map<String, DoubleBinaryOperator> cases = new TreeMap<>();
        cases.put("sin", (x, y) -> StrictMath.sin(x));
        cases.put("cos", (x, y) -> StrictMath.cos(x));
        cases.put("tan", (x, y) -> StrictMath.tan(x));
        cases.put("asin", (x, y) -> StrictMath.asin(x));
        cases.put("acos", (x, y) -> StrictMath.acos(x));
        cases.put("atan", (x, y) -> StrictMath.atan(x));
        cases.put("sinh", (x, y) -> StrictMath.sinh(x));
        cases.put("cosh", (x, y) -> StrictMath.cosh(x));
        cases.put("tanh", (x, y) -> StrictMath.tanh(x));
        cases.put("exp", (x, y) -> StrictMath.exp(x));
        cases.put("expm1", (x, y) -> StrictMath.expm1(x));
        cases.put("log", (x, y) -> StrictMath.log(x));
        cases.put("log1p", (x, y) -> StrictMath.log1p(x));
        cases.put("log10", (x, y) -> StrictMath.log10(x));
        cases.put("cbrt", (x, y) -> StrictMath.cbrt(x));
        cases.put("atan2", StrictMath::atan2);
        cases.put("pow", StrictMath::pow);
        cases.put("hypot", StrictMath::hypot);
        return cases.keySet().stream().map(name -> dynamicTest(name, () -> check(name, cases.get(name))));
    }

    @Test
    void aResultIsNeitherFusedNorEstimatedByItsCaller() {
        same(d -> applying((x, y) -> StrictMath.pow(x, 2) + y, d));
        same(d -> applying((x, y) -> (float) StrictMath.sqrt((float) x), d));
        same(d -> applying((x, y) -> (float) StrictMath.exp((float) x), d));
    }
}
