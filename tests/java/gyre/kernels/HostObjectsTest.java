package gyre.kernels;

import static gyre.kernels.Call.call;
import static gyre.kernels.Elementwise.onSmallInts;
import static gyre.kernels.Twin.same;
import static gyre.kernels.Twin.sameAtEachSize;
import static org.junit.jupiter.api.Assertions.assertEquals;

import org.junit.jupiter.api.Test;

import gyre.kernels.Things.Box;
import gyre.kernels.Things.Frame;
import gyre.kernels.Things.Shape;
import gyre.kernels.Things.Square;
import uk.ac.manchester.tornado.api.TornadoExecutionPlan;
import uk.ac.manchester.tornado.api.annotations.Parallel;
import uk.ac.manchester.tornado.api.exceptions.TornadoExecutionPlanException;
import uk.ac.manchester.tornado.api.types.arrays.FloatArray;
import uk.ac.manchester.tornado.api.types.collections.VectorFloat4;
import uk.ac.manchester.tornado.api.types.vectors.Float4;

/** Objects that exist before the task runs: receivers, captures, fields, tables, rows, and aliases among them. */
class HostObjectsTest {
    private static final short[][] STATIC_ROWS = {{1, -2, 3}, {-4}, {5, 6}};

    static class Layer {
        final float[] weights;
        float bias = 0.5f;

        Layer(float[] weights) {
            this.weights = weights;
        }

        float activate(float x) {
            return x;
        }

        void apply(float[] in, float[] out) {
            for (@Parallel int i = 0; i < out.length; i++) {
                out[i] = activate(in[i] * weights[i % weights.length] + bias);
            }
        }
    }

    static final class Gated extends Layer {
        private final Layer gate;

        Gated(float[] weights, Layer gate) {
            super(weights);
            this.gate = gate;
        }

        @Override
        float activate(float x) {
            return gate == null ? -x : x * gate.weights[0] + gate.bias;
        }
    }

    record View(int[] values, int offset) {
    }

    @Test
    void anInstanceMethodWithInheritedAndNestedFields() {
        sameAtEachSize((d, n) -> call(new Gated(d.floats(5), new Layer(d.floats(1)))::apply, d.floats(n), d.floats(n)));
    }

    @Test
    void oneMethodIsCompiledAgainForOtherClassesAndNulls() {
        same(d -> call(Layer::apply, new Layer(d.floats(3)), d.floats(9), d.floats(9)));
        same(d -> call(Layer::apply, new Gated(d.floats(3), null), d.floats(9), d.floats(9)));
        same(d -> call(Layer::apply, new Gated(d.floats(3), new Layer(d.floats(1))), d.floats(9), d.floats(9)));
    }

    @Test
    void primitiveFieldsAreReadAtEachExecution() throws TornadoExecutionPlanException {
        Layer layer = new Layer(new float[] {2});
        float[] out = new float[1];
        try (TornadoExecutionPlan plan = call(layer::apply, new float[] {10}, out).plan()) {
            for (int bias = 0; bias < 12; bias++) {
                layer.bias = bias;
                plan.execute();
                assertEquals(20f + bias, out[0]);
            }
        }
    }

    @Test
    void capturedVariablesOfEveryType() {
        sameAtEachSize((d, n) -> {
            byte b = d.bytes(1)[0];
            char c = d.chars(1)[0];
            long wide = d.longs(1)[0];
            boolean flag = d.booleans(1)[0];
            boolean[] marks = d.booleans(n);
            double[] out = d.doubles(n);
            return call((Short s, Double scale) -> {
                for (@Parallel int i = 0; i < out.length; i++) {
                    out[i] = (marks[i] == flag ? b + s : c + wide) * scale;
                    marks[i] ^= i % 3 == 0;
                }
            }, (short) -300, 0.1);
        });
    }

    @Test
    void aStaticJaggedTable() {
        onSmallInts((x, y) -> {
            short[] row = STATIC_ROWS[Math.floorMod(x, 3)];
            return row[Math.floorMod(y, row.length)];
        });
    }

    @Test
    void anArrayOfObjectsIndexedByData() {
        Shape[] shapes = {new Square(3), new Box(2, 5), new Frame(4, 4, 1), new Square(7)};
        onSmallInts((x, y) -> shapes[x & 3].grown(y & 1).area());
    }

    @Test
    void oneOfTwoArraysChosenByData() {
        sameAtEachSize((d, n) -> call((int[] keys, int[] even, int[] odd) -> {
            for (@Parallel int i = 0; i < keys.length; i++) {
                int[] chosen = keys[i] % 2 == 0 ? even : odd;
                chosen[i] += chosen.length;
            }
        }, d.ints(n), d.ints(n), d.ints(n + 3)));
    }

    static void prefixSums(float[][] rows) {
        for (@Parallel int r = 0; r < rows.length; r++) {
            float[] row = rows[r];
            for (int k = 1; k < row.length; k++) {
                row[k] += row[k - 1];
            }
        }
    }

    @Test
    void jaggedRows() {
        sameAtEachSize((d, n) -> call(HostObjectsTest::prefixSums, d.jaggedRows(n, 9)));
    }

    @Test
    void aRowThatAppearsTwiceAndIsAlsoAnArgument() {
        same(d -> {
            float[] row = d.floats(37);
            return call((float[][] rows, float[] alone) -> {
                for (@Parallel int i = 0; i < alone.length; i++) {
                    rows[0][i] += 1;
                    alone[i] *= 3;
                    rows[1][i] = rows[2][i];
                }
            }, new float[][] {row, d.floats(37), row}, row);
        });
    }

    static void readAfterWrite(View first, View second, int[] out) {
        for (@Parallel int i = 0; i < out.length; i++) {
            int before = second.values[second.offset + i];
            first.values[first.offset + i] = i;
            out[i] = before + 3 * second.values[second.offset + i];
        }
    }

    @Test
    void oneArrayInTwoWrappersAndThenTwoArrays() {
        sameAtEachSize((d, n) -> {
            int[] values = d.ints(n + 2);
            return call(HostObjectsTest::readAfterWrite, new View(values, 2), new View(values, 2), d.ints(n));
        });
        sameAtEachSize((d, n) -> call(HostObjectsTest::readAfterWrite, new View(d.ints(n + 2), 2),
                new View(d.ints(n + 2), 2), d.ints(n)));
    }

    @Test
    void aCollectionOfVectors() {
        sameAtEachSize((d, n) -> call((FloatArray in, VectorFloat4 out) -> {
            for (@Parallel int i = 0; i < out.getLength(); i++) {
                Float4 value = new Float4(in.get(i), i, 2, -in.get(i));
                out.set(i, i % 3 == 0 ? value : Float4.mult(value, value));
            }
        }, d.floatArray(n), new VectorFloat4(n)));
    }
}
