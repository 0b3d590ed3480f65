package gyre.fuzz;

import java.util.Arrays;
import java.util.function.BiFunction;
import java.util.function.IntPredicate;

import gyre.kernels.Call;
import gyre.kernels.Data;

/** Sizes an array so that a generated kernel's lowest and highest indices fall on its very ends. */
public final class Bounds {
    private static final int LIMIT = 1 << 13;

    private Bounds() { }

    /** `bind` takes the array and a number to add to each index. The ends are then moved inwards as asked. */
    public static Call fit(Data data, int cutBelow, int cutAbove, BiFunction<int[], Integer, Call> bind) {
        int[] ample = new int[4 * LIMIT];
        int[] values = data.ints(ample.length);
        // The values are all alike, so that moving the base changes no branch.
        Arrays.fill(ample, values[0] | 1);
        int base = least(-LIMIT, LIMIT, tried -> staysInside(bind.apply(ample, tried)));
        int length = least(0, ample.length, tried -> staysInside(bind.apply(Arrays.copyOf(ample, tried), base)));
        return bind.apply(Arrays.copyOf(values, Math.max(0, length - cutBelow - cutAbove)), base - cutBelow);
    }

    private static int least(int from, int to, IntPredicate holds) {
        int low = from;
        int high = to;
        while (low < high) {
            int middle = Math.floorDiv(low + high, 2);
            if (holds.test(middle)) {
                high = middle;
            } else {
                low = middle + 1;
            }
        }
        return low;
    }

    private static boolean staysInside(Call call) {
        try {
            call.runOnJvm();
            return true;
        } catch (ArrayIndexOutOfBoundsException e) {
            return false;
        }
    }
}
