package gyre.kernels;

import static gyre.kernels.Call.call;
import static gyre.kernels.Schedules.sameWith;
import static gyre.kernels.Schedules.underEach;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.function.Function;

import org.junit.jupiter.api.Test;

import uk.ac.manchester.tornado.api.annotations.Parallel;

/** Windows whose rows share their loads, borders that run apart, and flat indices. */
class FiltersTest {
    private static final String STAGGERED = "is staggered among neighbouring rows";
    private static final String BORDER = "runs its border apart";

    private static void sameUnderEach(String words, Function<Data, Call> build) {
        String text = underEach(() -> Twin.same(build));
        assertTrue(text.contains(words), text);
    }

    static void flipped(float[] in, float[] w, float[] out, int height, int width, int taps) {
        for (@Parallel int y = 0; y < height; y++) {
            for (@Parallel int x = 0; x < width; x++) {
                float s = 0;
                for (int k = 0; k < taps; k++) {
                    s += in[(y + taps - 1 - k) * width + x] * w[k];
                }
                out[y * width + x] = s;
            }
        }
    }

    @Test
    void aWindowOfAnyLength() {
        sameUnderEach(STAGGERED,
                d -> call(FiltersTest::flipped, d.floats(23 * 37), d.floats(5), d.floats(19 * 37), 19, 37, 5));
    }

    static void fiveByFive(float[] in, float[] w, float[] out, int height, int width) {
        for (@Parallel int y = 0; y < height; y++) {
            for (@Parallel int x = 0; x < width; x++) {
                float s = 0;
                for (int v = 0; v < 5; v++) {
                    for (int u = 0; u < 5; u++) {
                        s += in[(y + v) * (width + 4) + x + u] * w[v * 5 + u];
                    }
                }
                out[y * width + x] += s;
            }
        }
    }

    @Test
    void aThreadMayTakeSeveralColumns() {
        sameUnderEach(Schedules.ON_GRIDS ? "a block of 4 x 4" : STAGGERED,
                d -> call(FiltersTest::fiveByFive, d.floats(23 * 40), d.floats(25), d.floats(19 * 36), 19, 36));
    }

    static void clipped(float[] in, float[] out, int height, int width) {
        for (@Parallel int y = 0; y < height; y++) {
            for (@Parallel int x = 0; x < width; x++) {
                float s = 0;
                for (int v = Math.max(0, y - 2); v <= Math.min(height - 1, y + 2); v++) {
                    for (int dx = -1; dx <= 1; dx++) {
                        s += in[v * width + (x + dx + width) % width];
                    }
                }
                out[y * width + x] += s;
            }
        }
    }

    @Test
    void theInteriorOfAClippedWindowIsStaggered() {
        sameUnderEach(STAGGERED, d -> call(FiltersTest::clipped, d.floats(23 * 41), d.floats(23 * 41), 23, 41));
    }

    @Test
    void anImageMayBeAllBorder() {
        for (int height : new int[] {1, 4, 5}) {
            sameWith(BORDER, d -> call(FiltersTest::clipped, d.floats(height * 3), d.floats(height * 3), height, 3));
        }
    }

    static void flatConvolution(float[] in, float[] w, float[] out, int channels, int side) {
        for (@Parallel int z = 0; z < out.length; z++) {
            int x = z % side;
            int y = z / side % side;
            int o = z / (side * side) % channels;
            int image = z / (channels * side * side);
            float s = 0;
            for (int c = 0; c < channels; c++) {
                for (int d = 0; d < 2; d++) {
                    s += in[((image * channels + c) * (side + 1) + y + d) * side + x] * w[(o * channels + c) * 2 + d];
                }
            }
            out[z] = s;
        }
    }

    @Test
    void aFlatIndexOfFourDigitsMakesAProduct() {
        sameWith("is taken as a matrix product", d -> call(FiltersTest::flatConvolution, d.floats(2 * 9 * 8 * 7),
                d.floats(9 * 9 * 2), d.floats(2 * 9 * 7 * 7), 9, 7));
    }

    @Test
    void aFlatIndexMayEndInTheMiddleOfARow() {
        Twin.same(d -> call(FiltersTest::flatConvolution, d.floats(2 * 9 * 8 * 7), d.floats(9 * 9 * 2),
                d.floats(2 * 9 * 7 * 7 - 3), 9, 7));
    }

    static void clippedWindow(float[] in, float[] w, float[] out, int height, int width, int r) {
        for (@Parallel int y = 0; y < height; y++) {
            for (@Parallel int x = 0; x < width; x++) {
                float s = 0;
                for (int v = Math.max(0, y - r); v <= Math.min(height - 1, y + r); v++) {
                    for (int u = Math.max(0, x - r); u < Math.min(width, x + r + 1); u++) {
                        s += in[v * width + u] * w[(v - y + r) * (2 * r + 1) + u - x + r];
                    }
                }
                out[y * width + x] = s;
            }
        }
    }

    @Test
    void weightsGoByTheDistanceFromAClippedWindowsCentre() {
        sameUnderEach(STAGGERED, d -> call(FiltersTest::clippedWindow, d.floats(21 * 70), d.edgyFloats(25),
                d.floats(21 * 70), 21, 70, 2));
        Twin.same(d -> call(FiltersTest::clippedWindow, d.floats(6), d.floats(81), d.floats(6), 2, 3, 4));
    }

    static void causal(float[] x, float[] h, float[] y) {
        for (@Parallel int i = 0; i < y.length; i++) {
            float s = 0;
            for (int k = 0; k <= Math.min(i, h.length - 1); k++) {
                s += h[k] * x[i - k];
            }
            y[i] = s;
        }
    }

    @Test
    void aCausalFilterKeepsInsideItsSignal() {
        sameUnderEach(BORDER, d -> call(FiltersTest::causal, d.floats(700), d.floats(20), d.floats(700)));
        Twin.sameException(ArrayIndexOutOfBoundsException.class,
                d -> call(FiltersTest::causal, d.floats(699), d.floats(20), d.floats(700)));
    }
}
