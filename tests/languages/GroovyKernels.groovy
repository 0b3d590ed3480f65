// Kernels in the shapes that Groovy's static compiler emits: comparisons made into values, casts, boxing.
import groovy.transform.CompileStatic
import gyre.kernels.Call
import gyre.kernels.Checklist
import gyre.kernels.Data
import gyre.kernels.JvmGrid
import uk.ac.manchester.tornado.api.KernelContext
import uk.ac.manchester.tornado.api.common.TornadoFunctions.Task3
import uk.ac.manchester.tornado.api.types.arrays.FloatArray

@CompileStatic
class GroovyKernels {
    private static final int[] PRIMES = [2, 3, 5, 7, 11, 13, 17, 19] as int[]

    static int branches(int x, int y) {
        boolean near = x - y < 3 && y - x < 3
        if (x == 5 || (x > 0 && !near) || (y != 0 && x % y == 1)) {
            return near ? x : -y
        }
        x <=> y
    }

    static int loops(int x, int y) {
        int sum = 0
        outer:
        for (int a = 0; a < x; a++) {
            int b = y
            while (b-- > 30) {
                if (a * b % 7 == 3) continue outer
                if (a + b == 41) break outer
                sum += b
            }
        }
        sum
    }

    static int arithmetic(int x, int y) {
        float scaled = (float) (x * 0.5f + y)
        long wide = (long) x << 33
        (int) scaled + (int) (wide >>> 30) + Math.max(x, y) + x.intdiv(7).intValue()
    }

    static int arrays(int x, int y) {
        int[] counts = new int[8]
        counts[x & 7] += PRIMES[y & 7]
        counts[y & 7] + counts[-1 - (x & 3)]
    }

    static void reverseInGroups(KernelContext context, FloatArray input, FloatArray output) {
        float[] tile = context.allocateFloatLocalArray(64)
        int me = context.localIdx
        tile[me] = input.get(context.globalIdx)
        context.localBarrier()
        output.set(context.globalIdx, tile[context.localGroupSizeX - 1 - me])
    }

    static void main(String[] args) {
        Checklist checks = new Checklist()
        checks.body('branches', GroovyKernels::branches)
        checks.body('loops', GroovyKernels::loops)
        checks.body('arithmetic', GroovyKernels::arithmetic)
        checks.body('arrays', GroovyKernels::arrays)
        Task3<KernelContext, FloatArray, FloatArray> kernel = GroovyKernels::reverseInGroups
        checks.task('barriers', { Data data ->
            Call.call(kernel, new KernelContext(), data.floatArray(111), data.floatArray(111)).on(JvmGrid.grid(3, 37))
        })
        checks.finish()
    }
}
