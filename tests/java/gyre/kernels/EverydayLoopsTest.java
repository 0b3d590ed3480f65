package gyre.kernels;

import static gyre.kernels.Call.call;
import static gyre.kernels.Schedules.ON_GRIDS;
import static gyre.kernels.Schedules.explained;
import static gyre.kernels.Twin.same;
import static gyre.kernels.Twin.sameAt;
import static org.junit.jupiter.api.Assertions.assertTrue;

import org.junit.jupiter.api.Test;

import uk.ac.manchester.tornado.api.annotations.Parallel;

/** Common loops that the schedules for long rows of floats would serve badly. */
class EverydayLoopsTest {
    private static final String SCALAR = "runs one iteration at a time";

    static void move(float[] places, float[] forces, float[] masses, int axes) {
        for (@Parallel int i = 0; i < masses.length; i++) {
            for (@Parallel int d = 0; d < axes; d++) {
                places[i * axes + d] += forces[i * axes + d] / masses[i];
            }
        }
    }

    static void fade(double[] values, int width) {
        for (@Parallel int i = 0; i < values.length / width; i++) {
            for (@Parallel int j = 0; j < width; j++) {
                for (int step = 0; step < width + 30; step++) {
                    values[i * width + j] = Math.sqrt(values[i * width + j] + step);
                }
            }
        }
    }

    @Test
    void shortLightRowsGetNoVectors() {
        String text = explained(() -> sameAt(new int[] {1, 2, 3, 4}, (d, axes) -> call(EverydayLoopsTest::move,
                d.floats(20_001 * axes), d.floats(20_001 * axes), d.floats(20_001, 1, 2), axes)));
        assertTrue(ON_GRIDS || text.contains(SCALAR) && !text.contains("as vectors"), text);
    }

    @Test
    void shortHeavyRowsGetNarrowVectors() {
        String text = explained(() -> same(d -> call(EverydayLoopsTest::fade, d.doubles(3 * 6001, 0, 1), 3)));
        assertTrue(ON_GRIDS || text.contains("runs 4 iterations at a time"), text);
    }

    static void vote(boolean[] edges, float[] slopes, int[] votes, int side) {
        for (@Parallel int y = 0; y < side; y++) {
            for (@Parallel int x = 0; x < side; x++) {
                if (edges[y * side + x]) {
                    for (int t = 0; t < slopes.length; t++) {
                        votes[t * 2 * side + Math.round(x + y * slopes[t])]++;
                    }
                }
            }
        }
    }

    @Test
    void loopsThatScatterTheirUpdatesGetNoVectors() {
        String text = explained(() -> same(d -> call(EverydayLoopsTest::vote, d.booleans(201 * 201),
                d.floats(150, 0, 1), new int[150 * 2 * 201], 201)));
        assertTrue(ON_GRIDS || text.contains(SCALAR) && !text.contains("at scattered places"), text);
    }

    static void blend(boolean[] mask, byte[] a, short[] b, float[] c, byte[] out, int shift) {
        for (@Parallel int i = 0; i < mask.length; i++) {
            if (mask[i] && i >= shift && i - shift < a.length) {
                out[i] = (byte) (a[i - shift] + b[i - shift]);
                c[i - shift] += out[i];
            }
        }
    }

    /** The idle lanes lie before and after the arrays, and the longer arrays span pages. */
    @Test
    void maskedAccessesTouchOnlyTheirOwnLanes() {
        sameAt(new int[] {0, 1, 31, 20_011}, (d, n) -> call(EverydayLoopsTest::blend, d.booleans(n + 90), d.bytes(n),
                d.shorts(n), d.floats(n), d.bytes(n + 90), 45));
    }
}
