import uk.ac.manchester.tornado.api.annotations.Parallel;
import uk.ac.manchester.tornado.api.annotations.Reduce;
import uk.ac.manchester.tornado.api.types.arrays.FloatArray;

/** The kernels that main.c runs. */
public final class Kernels {
    private Kernels() { }

    static void saxpy(float a, FloatArray x, FloatArray y) {
        for (@Parallel int i = 0; i < y.getSize(); i++) {
            y.set(i, a * x.get(i) + y.get(i));
        }
    }

    static void sum(float[] values, @Reduce double[] total) {
        for (@Parallel int i = 0; i < values.length; i++) {
            total[0] += values[i];
        }
    }
}
