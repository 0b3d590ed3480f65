package gyre.kernels;

import static gyre.kernels.Call.call;
import static gyre.kernels.Twin.sameAtEachSize;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import java.util.Map;
import java.util.TreeMap;
import java.util.function.BiFunction;
import java.util.stream.Stream;

import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.TestFactory;

import uk.ac.manchester.tornado.api.KernelContext;
import uk.ac.manchester.tornado.api.WorkerGrid1D;
import uk.ac.manchester.tornado.api.annotations.Parallel;
import uk.ac.manchester.tornado.api.annotations.Reduce;
import uk.ac.manchester.tornado.api.types.arrays.FloatArray;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;
import uk.ac.manchester.tornado.api.types.arrays.LongArray;

/** The kinds of ordinary Java that accelerator compilers most often get wrong without a word. */
class FidelityTest {
    @TestFactory
    Stream<DynamicTest> matchesTheJvm() {
        Map<String, BiFunction<Data, Integer, Call>> cases = new TreeMap<>();
        cases.put("shortCircuit",
                (d, n) -> call(FidelityTest::shortCircuit, d.intArray(n, -6, 7), d.intArray(n, -6, 7), d.intArray(n)));
        cases.put("loopExits", (d, n) -> call(FidelityTest::loopExits, d.intArray(n, -40, 400), d.intArray(n)));
        cases.put("switches", (d, n) -> call(FidelityTest::switches, d.intArray(n, -2, 10), d.intArray(n)));
        cases.put("narrowTypes",
                (d, n) -> call(FidelityTest::narrowTypes, d.bytes(n), d.shorts(n), d.chars(n), d.intArray(2 * n)));
        cases.put("integerEdges", (d, n) -> call(FidelityTest::integerEdges, IntArray.fromArray(d.edgyInts(n)),
                IntArray.fromArray(d.edgyInts(n)), d.intArray(6 * n), LongArray.fromArray(d.longs(n))));
        cases.put("floatEdges", (d, n) -> call(FidelityTest::floatEdges, FloatArray.fromArray(d.edgyFloats(n)),
                FloatArray.fromArray(d.edgyFloats(n)), d.intArray(5 * n)));
        cases.put("privateArray", (d, n) -> call(FidelityTest::privateArray, new KernelContext(), d.intArray(n),
                d.intArray(n)).on(new WorkerGrid1D(n + 2)));
        cases.put("recordsInLoop", (d, n) -> call(FidelityTest::recordsInLoop, d.intArray(n, 0, 30), d.intArray(n)));
        cases.put("lambdasAndEnums",
                (d, n) -> call(FidelityTest::lambdasAndEnums, d.intArray(n, -500, 500), d.intArray(n)));
        cases.put("fieldsAndRows", (d, n) -> call(FidelityTest::fieldsAndRows, new Polynomial(d.floats(5), 0.25f),
                d.rows(n % 71, 29), d.rows(n % 71, 29)));
        cases.put("aliasedStride", (d, n) -> {
            IntArray shared = d.intArray(n);
            return call(FidelityTest::aliasedStride, shared, shared, n - 3);
        });
        cases.put("oddReduction", (d, n) -> call(FidelityTest::oddReduction, d.intArray(n), d.intArray(1)));
        return cases.keySet().stream().map(name -> dynamicTest(name, () -> sameAtEachSize(cases.get(name))));
    }

    /** Several tests share each branch; the right-hand sides guard a division, a load and a side effect. */
    static void shortCircuit(IntArray a, IntArray b, IntArray out) {
        for (@Parallel int i = 0; i < out.getSize(); i++) {
            int x = a.get(i);
            int y = b.get(i);
            int score;
            if (x == 5 || (x > 0 && y < 0) || (y != 0 && x % y == 1)) {
                score = 1;
            } else {
                score = 4;
            }
            boolean near = x - y < 3 && y - x < 3;
            boolean flagged = !near || (score++ == 4 && x != y);
            if ((i > 0 && a.get(i - 1) > x) || near == flagged) {
                score += 16;
            }
            out.set(i, flagged ? score : -score);
        }
    }

    /** A different loop in each arm of a branch, then a helper left by label, break, continue or return. */
    static void loopExits(IntArray in, IntArray out) {
        for (@Parallel int i = 0; i < out.getSize(); i++) {
            int x = in.get(i);
            int steps = 0;
            if (x < 0) {
                while (x < 0 && steps < 5) {
                    x += 7;
                    steps++;
                }
            } else {
                do {
                    x -= 50;
                    steps += 2;
                } while (x > 120);
            }
            out.set(i, steps * 100_000 + searchProducts(x));
        }
    }

    static int searchProducts(int target) {
        int visited = 0;
        rows:
        for (int p = 2; p < 12; p++) {
            for (int q = 2; q < 12; q++) {
                if (q == p) {
                    continue;
                }
                if (p * q == target) {
                    return -(p * 16 + q);
                }
                if (q > p + 4) {
                    continue rows;
                }
                if (p * q > target + 40) {
                    break rows;
                }
                if (p + q == 17) {
                    break;
                }
                visited += q;
            }
            visited += 100;
        }
        return visited;
    }

    /** A dense switch with fall-through feeds a sparse switch expression. */
    @SuppressWarnings("fallthrough")
    static void switches(IntArray in, IntArray out) {
        for (@Parallel int i = 0; i < out.getSize(); i++) {
            int key = 0;
            switch (in.get(i)) {
                case 0:
                    key += 1;
                case 1:
                    key += 10;
                    break;
                case 2:
                case 3:
                    key += 100;
                case 5:
                    key += 1000;
                    break;
                default:
                    key = -1;
            }
            int result = switch (key) {
                case -1 -> i;
                case 10, 1100 -> key * 3 + i;
                case 1000 -> {
                    int half = i / 2;
                    yield half - key;
                }
                default -> -key;
            };
            out.set(i, result);
        }
    }

    /** Bytes and shorts are signed, chars are not, and a masked byte is a signed int again. */
    static void narrowTypes(byte[] bytes, short[] shorts, char[] chars, IntArray out) {
        for (@Parallel int i = 0; i < bytes.length; i++) {
            byte b = bytes[i];
            short s = shorts[i];
            char c = chars[i];
            float centred = (b & 0xFF) - 200;
            out.set(2 * i, b + s + c + (b >>> 4) + (c > s ? 1 : 0));
            out.set(2 * i + 1, (int) centred + (byte) c * (short) (c + s) + (char) b);
            bytes[i] = (byte) (s >> 3);
            shorts[i] = (short) (c * 3);
            chars[i] = (char) (b - s);
        }
    }

    /** Shift counts wrap, division truncates, MIN_VALUE / -1 wraps, and so does overflow. */
    static void integerEdges(IntArray a, IntArray b, IntArray out, LongArray wide) {
        for (@Parallel int i = 0; i < a.getSize(); i++) {
            int x = a.get(i);
            int y = b.get(i);
            int divisor = y == 0 ? -1 : y;
            out.set(6 * i, (x << y) + 3 * (x >> y) + 5 * (x >>> y));
            out.set(6 * i + 1, x / divisor);
            out.set(6 * i + 2, x % divisor);
            out.set(6 * i + 3, Math.floorMod(x, divisor));
            out.set(6 * i + 4, x / 8 + x % 8);
            out.set(6 * i + 5, (x * x) >> 17);
            wide.set(i, (long) x * y + ((long) x << y) + (x + y) + ((long) x << 32) / divisor);
        }
    }

    /** Casts saturate, NaN fails every ordered test, and min and max keep NaN and the sign of zero. */
    static void floatEdges(FloatArray a, FloatArray b, IntArray out) {
        for (@Parallel int i = 0; i < a.getSize(); i++) {
            float x = a.get(i);
            float y = b.get(i);
            out.set(5 * i, (int) x);
            out.set(5 * i + 1, Math.round(x));
            out.set(5 * i + 2, (x < y ? 1 : 0) | (!(x >= y) ? 2 : 0) | (x == y ? 4 : 0) | (x != x ? 8 : 0));
            out.set(5 * i + 3, Float.floatToIntBits(Math.min(x, y)));
            out.set(5 * i + 4, Float.floatToIntBits(Math.max(x, y)));
        }
    }

    private static final int[] WEIGHTS = {3, -7, 11, 19, -23, 31, 43, -59};

    /** A zeroed per-thread array and a static table, both indexed by data. */
    static void privateArray(KernelContext context, IntArray in, IntArray out) {
        int i = context.globalIdx;
        if (i >= out.getSize()) {
            return;
        }
        out.set(i, digitScore(in.get(i)));
    }

    static int digitScore(int word) {
        int[] counts = new int[8];
        for (int shift = 0; shift < 30; shift += 3) {
            counts[(word >>> shift) & 7]++;
        }
        int score = 0;
        for (int digit = 0; digit < counts.length; digit++) {
            score += counts[digit] * WEIGHTS[(digit + counts[digit]) & 7];
        }
        return score;
    }

    record Point(int x, int y) {
        Point plus(Point other) {
            return new Point(x + other.x, y + other.y);
        }

        Point turned() {
            return new Point(-y, x);
        }
    }

    /** Records made in a loop, carried round it and merged after a branch. */
    static void recordsInLoop(IntArray steps, IntArray out) {
        for (@Parallel int i = 0; i < out.getSize(); i++) {
            Point position = new Point(i, 0);
            Point heading = new Point(2, 1);
            for (int step = 0; step < steps.get(i); step++) {
                if ((position.x() + step) % 3 == 0) {
                    heading = heading.turned();
                }
                position = position.plus(heading);
            }
            out.set(i, position.x() * 1000 + position.y());
        }
    }

    interface IntStep {
        int apply(int value);
    }

    enum Band {
        LOW(2), MIDDLE(5), HIGH(9);

        final int gain;

        Band(int gain) {
            this.gain = gain;
        }
    }

    static int twice(IntStep step, int value) {
        return step.apply(step.apply(value));
    }

    /** An enum chosen by data and captured by a lambda; one interface call site with two targets. */
    static void lambdasAndEnums(IntArray in, IntArray out) {
        for (@Parallel int i = 0; i < out.getSize(); i++) {
            int x = in.get(i);
            Band band = x < -100 ? Band.LOW : x < 200 ? Band.MIDDLE : Band.HIGH;
            int scaled = twice(v -> v * band.gain + 1, x);
            out.set(i, band == Band.HIGH ? scaled : twice(v -> v - 7, scaled) + band.ordinal());
        }
    }

    static final class Polynomial {
        private final float[] coefficients;
        private final float offset;

        Polynomial(float[] coefficients, float offset) {
            this.coefficients = coefficients;
            this.offset = offset;
        }

        float at(float x) {
            float sum = 0;
            for (float coefficient : coefficients) {
                sum = sum * x + coefficient;
            }
            return sum + offset;
        }
    }

    /** An instance method reading fields, over arrays of arrays. */
    static void fieldsAndRows(Polynomial curve, float[][] in, float[][] out) {
        for (@Parallel int row = 0; row < out.length; row++) {
            for (@Parallel int column = 0; column < out[0].length; column++) {
                out[row][column] = curve.at(in[row][column]);
            }
        }
    }

    /** Both parameters are one array. The loop has a start, a step and an inclusive bound that it reaches. */
    static void aliasedStride(IntArray source, IntArray target, int last) {
        for (@Parallel int i = 5; i <= last; i += 3) {
            int before = source.get(i);
            target.set(i, source.get(i + 1) + 1);
            target.set(i + 1, before * 10 + source.get(i));
        }
    }

    /** A wrapping sum over a size that no work-group divides. */
    static void oddReduction(IntArray in, @Reduce IntArray sum) {
        for (@Parallel int i = 0; i < in.getSize(); i++) {
            sum.set(0, sum.get(0) + in.get(i) * (i + 1));
        }
    }
}
