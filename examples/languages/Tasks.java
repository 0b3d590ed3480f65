import uk.ac.manchester.tornado.api.TaskGraph;
import uk.ac.manchester.tornado.api.annotations.Parallel;
import uk.ac.manchester.tornado.api.enums.DataTransferMode;
import uk.ac.manchester.tornado.api.types.arrays.DoubleArray;

/** The Java half of every example in this folder: a kernel, and a task graph around it. */
public final class Tasks {
    private Tasks() { }

    static void hypotenuse(DoubleArray x, DoubleArray y, DoubleArray lengths) {
        for (@Parallel int i = 0; i < lengths.getSize(); i++) {
            lengths.set(i, Math.sqrt(x.get(i) * x.get(i) + y.get(i) * y.get(i)));
        }
    }

    /** Returns a graph that computes the length of each vector (x, y). */
    public static TaskGraph lengths(DoubleArray x, DoubleArray y, DoubleArray lengths) {
        return new TaskGraph("lengths")
                .transferToDevice(DataTransferMode.EVERY_EXECUTION, x, y)
                .task("hypotenuse", Tasks::hypotenuse, x, y, lengths)
                .transferToHost(DataTransferMode.EVERY_EXECUTION, lengths);
    }
}
