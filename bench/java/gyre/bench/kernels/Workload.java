package gyre.bench.kernels;

import java.util.List;
import java.util.function.Consumer;
import uk.ac.manchester.tornado.api.TaskGraph;
import uk.ac.manchester.tornado.api.WorkerGrid;
import uk.ac.manchester.tornado.api.types.arrays.FloatArray;
import uk.ac.manchester.tornado.api.types.arrays.TornadoNativeArray;

/**
 * One kernel with its data: as a task, as loops for the JVM, and by the name of its twin in kernels.h.
 *
 * @param arrays the inputs, then the output
 * @param work operations or bytes in one run
 */
public record Workload(Shape shape, List<TornadoNativeArray> arrays, double work, Unit unit, Task task, Rows rows,
        String peer, Check check) {
    /** What the work counts, in thousands of millions a second. */
    public enum Unit {
        GFLOP("GFLOP/s"), GB("GB/s"), GITEM("Gitem/s");

        private final String title;

        Unit(String title) {
            this.title = title;
        }

        public String title() {
            return title;
        }
    }

    /** How results are compared. */
    public enum Check {
        /** Every element agrees, after any number of runs. */
        EVERY_ELEMENT,
        /** Each run adds to the output, so the first one is compared. */
        FIRST_RUN,
        /** One rounding may change an element wholly, so one in a hundred may differ. */
        CHAOTIC
    }

    /** The sizes. The outer parallel loop counts to m; with two dimensions, the inner one counts to n. */
    public record Shape(int dimensions, int m, int n, int k) {
        @Override
        public String toString() {
            return m + (n > 0 ? "x" + n : "") + (k > 0 ? "x" + k : "");
        }
    }

    /** Adds the task "kernel" to a graph. Views stand for the arrays in transfers; they and the grid may be null. */
    public record Task(Consumer<TaskGraph> adder, List<Object> views, WorkerGrid grid) {
        static Task of(Consumer<TaskGraph> adder) {
            return new Task(adder, null, null);
        }
    }

    /** Runs some iterations of the outer loop on the JVM. */
    public interface Rows {
        void run(int from, int to);
    }

    /** Computes one element of a matrix. */
    interface Cell {
        float at(int i, int j);
    }

    /** For kernels whose elements take long enough that a call for each costs nothing. */
    static Rows cells(FloatArray output, int columns, Cell cell) {
        return (from, to) -> {
            for (int i = from; i < to; i++) {
                for (int j = 0; j < columns; j++) {
                    output.set(i * columns + j, cell.at(i, j));
                }
            }
        };
    }

    public TornadoNativeArray output() {
        return arrays.get(arrays.size() - 1);
    }
}
