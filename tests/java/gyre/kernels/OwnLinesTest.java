package gyre.kernels;

import static gyre.kernels.Call.call;
import static gyre.kernels.Schedules.explained;
import static gyre.kernels.Schedules.sameWithout;
import static gyre.kernels.Twin.same;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.function.Function;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

import uk.ac.manchester.tornado.api.annotations.Parallel;

/** Iterations that each go over their own row or column in many rounds. */
class OwnLinesTest {
    private static final String COPY = "works on a compact copy";

    private static void sameOnACopy(Function<Data, Call> build) {
        String text = explained(() -> same(build));
        assertEquals(!Schedules.ON_GRIDS, text.contains(COPY), text);
    }

    static void householder(double[] a, double[] diagonal, int m, int n) {
        for (int k = 0; k < n; k++) {
            double norm = 0;
            for (int i = k; i < m; i++) {
                norm += a[i * n + k] * a[i * n + k];
            }
            diagonal[k] = norm = Math.copySign(Math.sqrt(norm), a[k * n + k]);
            for (int i = k; i < m; i++) {
                a[i * n + k] /= norm;
            }
            a[k * n + k] += 1;
            for (@Parallel int j = k + 1; j < n; j++) {
                double s = 0;
                for (int i = k; i < m; i++) {
                    s += a[i * n + k] * a[i * n + j];
                }
                s /= a[k * n + k];
                for (int i = k; i < m; i++) {
                    a[i * n + j] -= s * a[i * n + k];
                }
            }
        }
    }

    @Test
    void columnsBesideThoseThatAllIterationsRead() {
        sameOnACopy(d -> call(OwnLinesTest::householder, d.doubles(150 * 99), new double[99], 150, 99).math("exact"));
    }

    static void project(float[][] a, float[][] v, int m, int n) {
        for (@Parallel int j = 0; j < n; j++) {
            for (int k = 0; k < 9; k++) {
                float s = 0;
                for (int i = 1; i < m - 9 + k; i++) {
                    s += v[i][k] * a[i][j];
                }
                for (int i = 1; i < m - 9 + k; i++) {
                    a[i][j] -= v[i][k] * s / m;
                }
            }
        }
    }

    @Test
    void growingColumnsOfAnArrayOfRows() {
        sameOnACopy(d -> call(OwnLinesTest::project, d.rows(70, 37), d.rows(70, 9), 70, 37).math("exact"));
    }

    static void descend(float[] residuals, float[] atoms, float[] weights, int m, int n) {
        for (@Parallel int j = 0; j < n; j++) {
            for (int k = 0; k < 7; k++) {
                float s = 0;
                for (int i = 0; i < m; i++) {
                    s += atoms[k * m + i] * residuals[j * m + i];
                }
                weights[j * 7 + k] = s = Math.max(s, 0) / m;
                for (int i = 0; i < m; i++) {
                    residuals[j * m + i] -= s * atoms[k * m + i];
                }
            }
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1, 45, 8192, 8193})
    void rowsUpToTheLongestCopyAndBeyond(int m) {
        sameOnACopy(d -> call(OwnLinesTest::descend, d.floats(m * 19), d.floats(m * 7), new float[19 * 7], m, 19)
                .math("exact"));
    }

    static void mix(int[] a, int step, int m, int n, int read) {
        for (@Parallel int j = 0; j < n; j++) {
            for (int k = 0; k < 7; k++) {
                int s = a[read * step + j];
                for (int i = 0; i < m; i++) {
                    s = a[i * step + j] += s * 3 + k;
                }
            }
        }
    }

    @Test
    void aPlaceBeyondThoseThatAreWritten() {
        for (int read : new int[] {39, 40}) {
            sameOnACopy(d -> call(OwnLinesTest::mix, d.ints(41 * 19), 19, 40, 19, read));
        }
    }

    @Test
    void placesThatAreOneElement() {
        sameOnACopy(d -> call(OwnLinesTest::mix, d.ints(19), 0, 40, 19, 3));
    }

    static void scaleRows(int[] a, int m, int n) {
        for (@Parallel int j = 0; j < n; j++) {
            for (int k = 0; k < 7; k++) {
                for (int i = 0; i < m; i++) {
                    a[j * m + i] = a[j * m + i] * 3 + k;
                }
            }
        }
    }

    @Test
    void aRowThatLanesCanGoAlongStaysWhereItIs() {
        sameWithout(COPY, d -> call(OwnLinesTest::scaleRows, d.ints(40 * 19), 40, 19));
    }
}
