package gyre.kernels;

import static gyre.kernels.Call.call;
import static gyre.kernels.Twin.sameAt;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;

import org.junit.jupiter.api.Test;

import uk.ac.manchester.tornado.api.GridScheduler;
import uk.ac.manchester.tornado.api.KernelContext;
import uk.ac.manchester.tornado.api.TaskGraph;
import uk.ac.manchester.tornado.api.TaskSchedule;
import uk.ac.manchester.tornado.api.TornadoExecutionPlan;
import uk.ac.manchester.tornado.api.WorkerGrid2D;
import uk.ac.manchester.tornado.api.annotations.Parallel;
import uk.ac.manchester.tornado.api.enums.DataTransferMode;
import uk.ac.manchester.tornado.api.exceptions.TornadoExecutionPlanException;
import uk.ac.manchester.tornado.api.types.matrix.Matrix2DFloat;

/** The matrix product as TornadoVM's users write it, whole programs with default settings, old API and new. */
class MatrixProgramsTest {
    private static final int SIZE = 96;

    private final float[] a = new Data(1).floats(SIZE * SIZE);
    private final float[] b = new Data(2).floats(SIZE * SIZE);
    private final float[] c = new float[SIZE * SIZE];

    static void withLoops(final float[] a, final float[] b, final float[] c, final int size) {
        for (@Parallel int i = 0; i < size; i++) {
            for (@Parallel int j = 0; j < size; j++) {
                float sum = 0.0f;
                for (int k = 0; k < size; k++) {
                    sum += a[(i * size) + k] * b[(k * size) + j];
                }
                c[(i * size) + j] = sum;
            }
        }
    }

    /** Column-major, so it gives b times a. */
    static void withContext(KernelContext context, float[] a, float[] b, float[] c, int size) {
        int globalRow = context.globalIdx;
        int globalCol = context.globalIdy;
        float sum = 0;
        for (int k = 0; k < size; k++) {
            sum += a[(k * size) + globalRow] * b[(globalCol * size) + k];
        }
        c[(globalCol * size) + globalRow] = sum;
    }

    static void withMatrices(Matrix2DFloat a, Matrix2DFloat b, Matrix2DFloat c) {
        for (@Parallel int i = 0; i < c.getNumRows(); i++) {
            for (@Parallel int j = 0; j < c.getNumColumns(); j++) {
                float sum = 0.0f;
                for (int k = 0; k < a.getNumColumns(); k++) {
                    sum += a.get(i, k) * b.get(k, j);
                }
                c.set(i, j, sum);
            }
        }
    }

    private static GridScheduler squareGroups() {
        WorkerGrid2D workerGrid = new WorkerGrid2D(SIZE, SIZE);
        workerGrid.setLocalWork(32, 32, 1);
        return new GridScheduler("schedule0.task0", workerGrid);
    }

    private void assertProductOf(float[] left, float[] right) {
        float[] expected = new float[c.length];
        withLoops(left, right, expected, SIZE);
        assertArrayEquals(expected, c, 1e-3f);
    }

    @Test
    void loopsInATaskSchedule() {
        new TaskSchedule("schedule0").task("task0", MatrixProgramsTest::withLoops, a, b, c, SIZE).streamOut(c)
                .execute();
        assertProductOf(a, b);
    }

    @Test
    void contextInATaskSchedule() {
        new TaskSchedule("schedule0").task("task0", MatrixProgramsTest::withContext, new KernelContext(), a, b, c, SIZE)
                .streamOut(c).execute(squareGroups());
        assertProductOf(b, a);
    }

    @Test
    void contextInATaskGraph() throws TornadoExecutionPlanException {
        TaskGraph graph = new TaskGraph("schedule0").transferToDevice(DataTransferMode.FIRST_EXECUTION, a, b)
                .task("task0", MatrixProgramsTest::withContext, new KernelContext(), a, b, c, SIZE)
                .transferToHost(DataTransferMode.EVERY_EXECUTION, c);
        try (TornadoExecutionPlan plan = new TornadoExecutionPlan(graph.snapshot())) {
            plan.withGridScheduler(squareGroups()).execute();
        }
        assertProductOf(b, a);
    }

    @Test
    void matricesInATaskGraph() {
        sameAt(new int[] {1, 7, 139}, (d, n) -> call(MatrixProgramsTest::withMatrices,
                new Matrix2DFloat(n, n + 2, d.floatArray(n * (n + 2))),
                new Matrix2DFloat(n + 2, n + 4, d.floatArray((n + 2) * (n + 4))), new Matrix2DFloat(n, n + 4)));
    }
}
