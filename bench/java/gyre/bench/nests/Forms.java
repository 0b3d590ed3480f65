package gyre.bench.nests;

import gyre.bench.nests.FormKernels.Ending;
import gyre.bench.nests.FormKernels.Form;
import gyre.bench.nests.FormKernels.Layout;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Locale;
import java.util.function.IntToDoubleFunction;
import uk.ac.manchester.tornado.api.types.BFloat16;
import uk.ac.manchester.tornado.api.types.arrays.HalfFloatArray;

/** The suite `forms`: each type's product as in `vendor`, then at odd sizes, in other layouts and with an epilogue. */
public final class Forms {
    private static final double TARGET = 0.6;

    private Forms() { }

    public static List<Row> rows(boolean gpu) {
        int side = gpu ? 4096 : 2048;
        List<Row> rows = new ArrayList<>();
        for (String type : List.of("half", "bf16", "byte", "double", "float")) {
            Layout usual = type.equals("double") || type.equals("float") ? Layout.NN : Layout.NT;
            Form plain = new Form(usual, Ending.STORE), followed = new Form(usual, Ending.EPILOGUE);
            rows.add(new Row(name(type, usual), side, 3, Double.NaN, (nest, n) -> of(nest, type, plain, n, 0)));
            rows.add(new Row(type + "-odd", side, 3, TARGET, (nest, n) -> of(nest, type, plain, n, 1)));
            for (Layout other : EnumSet.complementOf(EnumSet.of(usual))) {
                Form form = new Form(other, Ending.STORE);
                rows.add(new Row(name(type, other), side, 3, TARGET, (nest, n) -> of(nest, type, form, n, 0)));
            }
            rows.add(new Row(type + "-after", side, 3, TARGET, (nest, n) -> of(nest, type, followed, n, 0)));
        }
        return rows;
    }

    private static String name(String type, Layout layout) {
        return type + "-" + layout.name().toLowerCase(Locale.ROOT);
    }

    /** With an `oddness` of 1 the three sides are odd, and a little shorter. */
    private static Nest of(Nest nest, String type, Form f, int side, int oddness) {
        int shorter = side - oddness * (side / 64 * 2 + side % 2 + 3);
        int m = shorter, n = shorter + 2 * oddness, depth = shorter + 4 * oddness;
        float[] bias = nest.floats(n);
        Operands operands = operands(nest, type, m * depth, n * depth);
        Object c = type.equals("byte") ? new int[m * n] : type.equals("double") ? new double[m * n] : new float[m * n];
        return nest.calls(FormKernels.class, operands.kernel, operands.a, operands.b, bias, nest.out(c), f, m, n, depth)
                .product(m, n, depth).within(type.equals("byte") ? 0 : type.equals("double") ? 1e-12 : 2e-4)
                .expecting(at -> {
                    int i = at / n, j = at % n;
                    double s = Nest.sum(depth, k -> operands.left.applyAsDouble(f.left(i, k, m, depth))
                            * operands.right.applyAsDouble(f.right(j, k, n, depth)));
                    return !f.hasEpilogue() ? s : switch (type) {
                        case "byte" -> FormKernels.requantised((int) s, bias[j]);
                        case "double" -> Math.max(s + bias[j], 0);
                        default -> FormKernels.swish((float) s + bias[j]);
                    };
                });
    }

    private record Operands(String kernel, Object a, Object b, IntToDoubleFunction left, IntToDoubleFunction right) {
    }

    private static Operands operands(Nest nest, String type, int left, int right) {
        switch (type) {
            case "half":
                HalfFloatArray a = nest.halves(left), b = nest.halves(right);
                return new Operands("halves", a, b, at -> a.get(at).getFloat32(), at -> b.get(at).getFloat32());
            case "bf16":
                short[] c = nest.brainFloats(left), d = nest.brainFloats(right);
                return new Operands("brainFloats", c, d, at -> BFloat16.bf16ToFloat(c[at]),
                        at -> BFloat16.bf16ToFloat(d[at]));
            case "byte":
                byte[] e = nest.bytes(left), f = nest.bytes(right);
                return new Operands("bytes", e, f, at -> e[at], at -> f[at]);
            case "double":
                double[] g = nest.doubles(left, -1, 1), h = nest.doubles(right, -1, 1);
                return new Operands("doubles", g, h, at -> g[at], at -> h[at]);
            default:
                float[] x = nest.floats(left), y = nest.floats(right);
                return new Operands("floats", x, y, at -> x[at], at -> y[at]);
        }
    }
}
