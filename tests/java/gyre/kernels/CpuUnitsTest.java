package gyre.kernels;

import static gyre.kernels.Call.call;
import static gyre.kernels.Schedules.explained;
import static gyre.kernels.Schedules.sameWith;
import static gyre.kernels.Schedules.sameWithout;
import static gyre.kernels.Schedules.underEach;
import static gyre.kernels.Twin.same;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.concurrent.FutureTask;
import java.util.function.Function;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;

import uk.ac.manchester.tornado.api.annotations.Parallel;
import uk.ac.manchester.tornado.api.annotations.Reduce;

/** Products of bytes, shorts and BF16 numbers run on a processor's dot products and on AMX. */
@EnabledIfSystemProperty(named = "gyre.device", matches = "cpu|aarch64")
class CpuUnitsTest {
    private static final String ON_A_UNIT = "on the processor's";
    private static final int M = 37;
    private static final int N = 83;
    private static final int K = 301;

    private static boolean has(String feature) throws IOException {
        return System.getProperty("gyre.device").equals("cpu") && System.getenv("GYRE_CPU") == null
                && Files.readString(Path.of("/proc/cpuinfo")).contains(" " + feature);
    }

    static void signed(byte[] a, byte[] b, int[] c, int m, int n, int depth) {
        for (@Parallel int i = 0; i < m; i++) {
            for (@Parallel int j = 0; j < n; j++) {
                int s = c[i * n + j];
                for (int k = 0; k < depth; k++) {
                    s += a[i * depth + k] * b[j * depth + k];
                }
                c[i * n + j] = s;
            }
        }
    }

    static void unsigned(byte[] a, byte[] b, int[] c, int m, int n, int depth) {
        for (@Parallel int i = 0; i < m; i++) {
            for (@Parallel int j = 0; j < n; j++) {
                int s = 0;
                for (int k = 0; k < depth; k++) {
                    s -= (a[k * m + i] & 255) * (b[k * n + j] & 255);
                }
                c[i * n + j] = s;
            }
        }
    }

    static void requantised(byte[] a, byte[] b, byte[] c, int m, int n, int depth) {
        for (@Parallel int p = 0; p < 2; p++) {
            for (@Parallel int i = 0; i < m; i++) {
                for (@Parallel int j = 0; j < n; j++) {
                    int low = j, high = 0;
                    for (int k = 0; k < depth; k++) {
                        int x = a[(p * m + i) * depth + k] & 255;
                        low += x * ((b[k * n + j] & 15) - 8);
                        high += x * (b[k * n + j] >> 4);
                    }
                    c[(p * m + i) * n + j] = (byte) Math.min(Math.max((low - high) >> 9, -128), 127);
                }
            }
        }
    }

    @Test
    void bytesOfEitherSignInEitherLayout() throws IOException {
        String text = underEach(() -> same(d -> call(CpuUnitsTest::signed, d.bytes(M * K), d.bytes(N * K),
                d.ints(M * N), M, N, K)));
        assertTrue(text.contains(has("avx512_vnni") ? "dot products for bytes" : "dot products for"), text);
        assertEquals(has("amx_int8"), text.contains("matrix unit for bytes"), text);
        sameWith(ON_A_UNIT, d -> call(CpuUnitsTest::unsigned, d.bytes(M * K), d.bytes(N * K), d.ints(M * N), M, N, K));
        sameWith(ON_A_UNIT, d -> call(CpuUnitsTest::requantised, d.bytes(2 * M * K), d.bytes(N * K),
                d.bytes(2 * M * N), M, N, K));
    }

    private static byte[] filled(int count, int value) {
        byte[] all = new byte[count];
        Arrays.fill(all, (byte) value);
        return all;
    }

    static void shorts(short[] a, short[] b, int[] c, int n) {
        for (@Parallel int i = 0; i < n; i++) {
            for (@Parallel int j = 0; j < n; j++) {
                int s = 0;
                for (int k = i; k < n; k++) {
                    s += a[i * n + k] * b[k * n + j];
                }
                c[i * n + j] = s;
            }
        }
    }

    @Test
    void sumsWrapAndNeverSaturate() {
        int depth = 140_001;
        String text = explained(() -> same(d -> call(CpuUnitsTest::signed, filled(9 * depth, -128),
                filled(17 * depth, -128), d.ints(9 * 17), 9, 17, depth)));
        assertTrue(text.contains(ON_A_UNIT), text);
        sameWith("dot products for shorts", d -> {
            short[] a = d.shorts(N * N), b = d.shorts(N * N);
            Arrays.fill(a, 0, N * N / 2, Short.MIN_VALUE);
            Arrays.fill(b, 0, N * N / 2, Short.MIN_VALUE);
            return call(CpuUnitsTest::shorts, a, b, d.ints(N * N), N);
        });
    }

    static void bordered(byte[] in, byte[] w, int[] out, int filters, int channels, int side) {
        for (@Parallel int o = 0; o < filters; o++) {
            for (@Parallel int y = 0; y < side; y++) {
                for (@Parallel int x = 0; x < side; x++) {
                    int s = 0;
                    for (int c = 0; c < channels; c++) {
                        for (int tap = 0; tap < 3; tap++) {
                            if (x + tap >= 1 && x + tap <= side) {
                                s += in[(c * side + y) * side + x + tap - 1] * w[(o * channels + c) * 3 + tap];
                            }
                        }
                    }
                    out[(o * side + y) * side + x] = s;
                }
            }
        }
    }

    static void flatColumns(byte[] in, byte[] w, int[] out, int filters, int channels, int side) {
        for (@Parallel int o = 0; o < filters; o++) {
            for (@Parallel int j = 0; j < 3 * side; j++) {
                int s = 0, t = 0;
                for (int c = 0; c < channels; c++) {
                    s += in[(c * 3 + j / side) * (side + 1) + j % side] * w[o * channels + c];
                    t += in[(j >> 3) * 9 + (j & 7) + c] * w[o * channels + c];
                }
                out[o * 3 * side + j] = s ^ t;
            }
        }
    }

    @Test
    void columnsThatTheSourceTakesApart() {
        for (int side : new int[] {1, 5, 16, 71}) {
            sameWith(ON_A_UNIT, d -> call(CpuUnitsTest::flatColumns, d.bytes(M * 3 * (side + 1)), d.bytes(M * M),
                    d.ints(M * 3 * side), M, M, side));
        }
    }

    static void chars(char[] a, short[] b, int[] c, int n) {
        for (@Parallel int i = 0; i < n; i++) {
            for (@Parallel int j = 0; j < n; j++) {
                int s = 0;
                for (int k = 0; k < n; k++) {
                    s += a[i * n + k] * b[k * n + j];
                }
                c[i * n + j] = s;
            }
        }
    }

    @Test
    void aConvolutionDoesButCharsAreTooWide() {
        sameWith(ON_A_UNIT, d -> call(CpuUnitsTest::bordered, d.bytes(23 * 81), d.bytes(M * 69), d.ints(M * 81),
                M, 23, 9));
        sameWithout(ON_A_UNIT, d -> call(CpuUnitsTest::chars, d.chars(M * M), d.shorts(M * M), d.ints(M * M), M));
    }

    private static float widened(short bits) {
        return Float.intBitsToFloat(bits << 16);
    }

    static void anyOrder(short[] a, short[] b, float[] c, int n) {
        for (@Parallel int i = 0; i < n; i++) {
            for (@Parallel int j = 0; j < n; j++) {
                @Reduce float s = 0;
                for (int k = 0; k <= i; k++) {
                    s += widened(a[i * n + k]) * widened(b[k * n + j]);
                }
                c[i * n + j] = s;
            }
        }
    }

    static void inOrder(short[] a, short[] b, float[] c, int n) {
        for (@Parallel int i = 0; i < n; i++) {
            for (@Parallel int j = 0; j < n; j++) {
                float s = 0;
                for (int k = 0; k < n; k++) {
                    s += widened(a[i * n + k]) * widened(b[k * n + j]);
                }
                c[i * n + j] = s;
            }
        }
    }

    /** Small multiples of the scale, whose sums are exact in any order, and one other number in the middle. */
    private static short[] multiples(Data d, float scale, float other) {
        int[] whole = d.ints(N * N, -9, 10);
        short[] all = new short[N * N];
        for (int i = 0; i < all.length; i++) {
            all[i] = (short) (Float.floatToIntBits(i == N * N / 2 + 7 ? other : whole[i] * scale) >> 16);
        }
        return all;
    }

    private static Function<Data, Call> bf16(float left, float right, float other) {
        return d -> call(CpuUnitsTest::anyOrder, multiples(d, left, other), multiples(d, right, other),
                d.floats(N * N), N).inDefaultMath();
    }

    /** The infinity and the NaN also lie in steps that some iterations do not take. */
    @Test
    void bf16KeepsSubnormalsAndInfinities() throws IOException {
        String text = underEach(() -> {
            same(bf16(1, 1, 0));
            same(bf16(0x1p-56f, 0x1p-56f, 0));
            same(bf16(0x1p-70f, 0x1p-70f, 0));
            same(bf16(0x1p-133f, 0x1p100f, 0));
            same(bf16(0x1p100f, 0x1p-133f, 0));
            same(bf16(1, 1, Float.NEGATIVE_INFINITY));
            same(bf16(1, 1, Float.NaN));
        });
        assertEquals(has("amx_bf16"), text.contains("matrix unit for BF16"), text);
        assertTrue(!has("avx512_bf16") || text.contains("for BF16"), text);
    }

    @Test
    void bf16NeedsPermission() throws IOException {
        int n = 270;
        String text = explained(() -> same(d -> call(CpuUnitsTest::inOrder, new short[n * n], new short[n * n],
                d.floats(n * n), n).inDefaultMath()));
        assertFalse(text.contains("iterations, " + ON_A_UNIT), text);
        assertTrue(!has("avx512_bf16") || text.contains("write `@Reduce float s`"), text);
    }

    private static int descend(int depth) {
        return descend(depth + 1) + 1;
    }

    /** Once a thread has used AMX, its signals take more of its stack. */
    @Test
    void aSmallStackStillOverflowsCleanly() throws Exception {
        FutureTask<String> task = new FutureTask<>(() -> {
            String text = underEach(() -> same(d -> call(CpuUnitsTest::signed, d.bytes(64 * K), d.bytes(64 * K),
                    d.ints(64 * 64), 64, 64, K)));
            assertThrows(StackOverflowError.class, () -> descend(0));
            return text;
        });
        new Thread(null, task, "small", 256 << 10).start();
        assertTrue(task.get().contains(has("amx_int8") ? "matrix unit" : ON_A_UNIT), task.get());
    }
}
