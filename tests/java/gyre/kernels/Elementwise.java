package gyre.kernels;

import static gyre.kernels.Call.call;

import java.util.function.DoubleBinaryOperator;
import java.util.function.IntBinaryOperator;
import java.util.function.LongBinaryOperator;

import uk.ac.manchester.tornado.api.annotations.Parallel;

/** Checks a function of two numbers as the body of a parallel loop, so that a test need hold nothing else. */
final class Elementwise {
    private Elementwise() { }

    interface FloatBinaryOperator {
        float apply(float x, float y);
    }

    static void mapInts(IntBinaryOperator body, int[] a, int[] b, int[] out) {
        for (@Parallel int i = 0; i < out.length; i++) {
            out[i] = body.applyAsInt(a[i], b[i]);
        }
    }

    static void mapLongs(LongBinaryOperator body, long[] a, long[] b, long[] out) {
        for (@Parallel int i = 0; i < out.length; i++) {
            out[i] = body.applyAsLong(a[i], b[i]);
        }
    }

    static void mapFloats(FloatBinaryOperator body, float[] a, float[] b, float[] out) {
        for (@Parallel int i = 0; i < out.length; i++) {
            out[i] = body.apply(a[i], b[i]);
        }
    }

    static void mapDoubles(DoubleBinaryOperator body, double[] a, double[] b, double[] out) {
        for (@Parallel int i = 0; i < out.length; i++) {
            out[i] = body.applyAsDouble(a[i], b[i]);
        }
    }

    /** Both numbers lie in -20 to 39. */
    static Call smallInts(Data data, int count, IntBinaryOperator body) {
        return call(Elementwise::mapInts, body, data.ints(count, -20, 40), data.ints(count, -20, 40), data.ints(count));
    }

    static void onSmallInts(IntBinaryOperator body) {
        Twin.sameAtEachSize((d, n) -> smallInts(d, n, body));
    }

    static void onInts(IntBinaryOperator body) {
        Twin.sameAtEachSize((d, n) -> call(Elementwise::mapInts, body, d.edgyInts(n), d.edgyInts(n), d.ints(n)));
    }

    static void onLongs(LongBinaryOperator body) {
        Twin.sameAtEachSize((d, n) -> call(Elementwise::mapLongs, body, d.edgyLongs(n), d.edgyLongs(n), d.longs(n)));
    }

    static void onFloats(FloatBinaryOperator body) {
        onFloats(0, body);
    }

    static void onFloats(double tolerance, FloatBinaryOperator body) {
        Twin.same(d -> call(Elementwise::mapFloats, body, d.edgyFloats(4099), d.edgyFloats(4099), d.floats(4099))
                .within(tolerance));
    }

    static void onDoubles(DoubleBinaryOperator body) {
        onDoubles(0, body);
    }

    static void onDoubles(double tolerance, DoubleBinaryOperator body) {
        Twin.same(d -> call(Elementwise::mapDoubles, body, d.edgyDoubles(4099), d.edgyDoubles(4099), d.doubles(4099))
                .within(tolerance));
    }
}
