package gyre.kernels;

import static gyre.kernels.Call.call;
import static gyre.kernels.Schedules.sameWith;
import static gyre.kernels.Schedules.sameWithout;

import org.junit.jupiter.api.Test;

import uk.ac.manchester.tornado.api.annotations.Parallel;
import uk.ac.manchester.tornado.api.annotations.Reduce;

/** The products of a language model: narrow weights, a batch that may be one row, and short sums between them. */
class MatrixVectorsTest {
    private static final String THIN = "as a matrix-vector product";
    private static final String SHARED = "any order of its terms will do";

    static void batched(short[] w, short[] x, int[] y, int batch, int rows, int width) {
        for (@Parallel int t = 0; t < batch; t++) {
            for (@Parallel int i = 0; i < rows; i++) {
                int sum = 0;
                for (int k = 0; k < width; k++) {
                    sum += w[i * width + k] * x[t * width + k];
                }
                y[t * rows + i] += sum;
            }
        }
    }

    private static Call batched(Data d, int batch, int rows, int width, int missing) {
        return call(MatrixVectorsTest::batched, d.shorts(rows * width - missing), d.shorts(batch * width),
                d.ints(batch * rows), batch, rows, width);
    }

    @Test
    void eitherSideMayBeOneRow() {
        for (int[] sides : new int[][] {{1, 12}, {1, 7}, {12, 1}, {1, 1}, {2, 8}, {0, 1}}) {
            sameWith(THIN, d -> batched(d, sides[0], sides[1], 43, 0));
        }
        Twin.sameException(ArrayIndexOutOfBoundsException.class, d -> batched(d, 1, 12, 43, 50));
    }

    @Test
    void eachLengthOfRowHasItsTeams() {
        Twin.sameAt(new int[] {8, 33, 64, 136, 577, 2048, 4104},
                (d, n) -> batched(d, 1, n % 2 == 0 ? 1100 : 1101, n, 0));
    }

    static void blocks(byte[] w, int[] scales, int[] x, int[] y, int rows, int width, int start) {
        for (@Parallel int i = 0; i < rows; i++) {
            int sum = 0;
            for (int k = 0; k < width; k++) {
                int at = start + i * width + k;
                sum += scales[at / 32 + 2] * w[at + 64] * x[k] + at % 32;
            }
            y[i] = sum;
        }
    }

    private static Call blocks(Data d, int rows, int width, int start) {
        return call(MatrixVectorsTest::blocks, d.bytes(rows * width + 128), d.ints(rows * width / 32 + 8),
                d.ints(width), d.ints(rows), rows, width, start);
    }

    @Test
    void blocksMayStartAnywhere() {
        for (int start : new int[] {0, 32, 5, -32, -40}) {
            sameWith(SHARED, d -> blocks(d, 8, 96, start));
            Twin.sameAt(new int[] {256, 264}, (d, n) -> blocks(d, 600, n, start));
        }
    }

    static void blockByBlock(byte[] w, int[] scales, int[] y, int rows, int blocks) {
        for (@Parallel int i = 0; i < rows; i++) {
            int handed = i;
            int scaled = 0;
            for (int b = 0; b < blocks; b++) {
                int scale = scales[i * blocks + b];
                for (int k = 0; k < 32; k++) {
                    handed += scale * w[(i * blocks + b) * 32 + k];
                }
            }
            for (int b = 0; b < blocks; b++) {
                for (int k = 0; k < 32; k++) {
                    scaled += w[(i * blocks + b) * 32 + k];
                }
                scaled *= scales[b];
            }
            y[i] = handed ^ scaled;
        }
    }

    @Test
    void aLoopOverBlocksMayHandItsSumOn() {
        Twin.sameAt(new int[] {0, 1, 9},
                (d, n) -> call(MatrixVectorsTest::blockByBlock, d.bytes(7 * 32 * n), d.ints(7 * n), d.ints(7), 7, n));
    }

    static void normalised(float[] x, float[] y, int n) {
        @Reduce float squares = 1;
        for (@Parallel int i = 0; i < n; i++) {
            squares += x[i] * x[i];
        }
        for (@Parallel int i = 0; i < n; i++) {
            y[i] = x[i] / squares;
        }
    }

    @Test
    void aShortSumFeedsTheNextLoop() {
        Twin.sameAt(new int[] {0, 1, 33, 2048, 8192, 8193},
                (d, n) -> call(MatrixVectorsTest::normalised, d.wholeFloats(n), d.floats(n), n).math("default"));
        Twin.sameException(ArrayIndexOutOfBoundsException.class,
                d -> call(MatrixVectorsTest::normalised, d.wholeFloats(99), d.floats(100), 100));
        sameWithout(THIN, d -> call(MatrixVectorsTest::normalised, d.wholeFloats(20), d.floats(20), 20));
    }
}
