import uk.ac.manchester.tornado.api.KernelContext;
import uk.ac.manchester.tornado.api.annotations.Parallel;
import uk.ac.manchester.tornado.api.annotations.Reduce;
import uk.ac.manchester.tornado.api.math.TornadoMath;
import uk.ac.manchester.tornado.api.types.arrays.FloatArray;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;
import uk.ac.manchester.tornado.api.types.vectors.Float4;

/** The kernels of api_test.c. */
final class ApiKernels {
    static final float COMPUTED = (float) Math.sqrt(2);
    static final int CONSTANT = 7;

    private ApiKernels() { }

    record Pair(int low, int high) { }

    static void scale(float[] values, float factor) {
        for (@Parallel int i = 0; i < values.length; i++) {
            values[i] *= factor;
        }
    }

    static void scale(int[] values, int factor) {
        for (@Parallel int i = 0; i < values.length; i++) {
            values[i] *= factor;
        }
    }

    static void add(FloatArray a, FloatArray b, FloatArray sum) {
        for (@Parallel int i = 0; i < sum.getSize(); i++) {
            sum.set(i, a.get(i) + b.get(i));
        }
    }

    static void mixed(float[] heap, FloatArray offHeap) {
        heap[0] = offHeap.get(0);
    }

    static void scalars(boolean z, byte b, char c, short s, int i, long j, float f, double d, double[] out) {
        out[0] = z ? 1 : 0;
        out[1] = b;
        out[2] = c;
        out[3] = s;
        out[4] = i;
        out[5] = j;
        out[6] = f;
        out[7] = d;
    }

    static void library(IntArray values) {
        for (@Parallel int i = 0; i < values.getSize(); i++) {
            assert i < 0;
            Pair pair = new Pair(Math.floorMod(-i, CONSTANT), Integer.bitCount(i));
            Float4 vector = Float4.add(new Float4(1, 2, 3, 4), new Float4(i, i, i, i));
            values.set(i, pair.low() + pair.high() + (int) TornadoMath.sqrt(vector.getW() * vector.getW()));
        }
    }

    static void reverseGroups(KernelContext context, IntArray values) {
        int[] shared = context.allocateIntLocalArray(context.localGroupSizeX);
        shared[context.localIdx] = values.get(context.globalIdx);
        context.localBarrier();
        values.set(context.globalIdx, shared[context.localGroupSizeX - 1 - context.localIdx]);
    }

    static void gather(int[] indices, int[] values, int[] out) {
        for (@Parallel int i = 0; i < out.length; i++) {
            out[i] = values[indices[i]];
        }
    }

    static void total(int[] values, @Reduce int[] sum) {
        for (@Parallel int i = 0; i < values.length; i++) {
            sum[0] += values[i];
        }
    }

    static void usesInitialiser(float[] values) {
        values[0] = COMPUTED;
    }

    static void prints(float[] values) {
        System.out.println(values[0]);
    }
}
