package uk.ac.manchester.tornado.examples.arrays;

import gyre.examples.support.Example;
import java.util.Arrays;
import java.util.stream.IntStream;
import uk.ac.manchester.tornado.api.TaskGraph;
import uk.ac.manchester.tornado.api.TornadoExecutionPlan;
import uk.ac.manchester.tornado.api.annotations.Parallel;
import uk.ac.manchester.tornado.api.enums.DataTransferMode;
import uk.ac.manchester.tornado.api.exceptions.TornadoExecutionPlanException;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;

/** The smallest program: it adds two arrays. */
public final class ArrayAddInt {
    private ArrayAddInt() { }

    static void add(IntArray a, IntArray b, IntArray c) {
        for (@Parallel int i = 0; i < c.getSize(); i++) {
            c.set(i, a.get(i) + b.get(i));
        }
    }

    public static void main(String[] arguments) throws TornadoExecutionPlanException {
        IntArray a = new IntArray(8);
        IntArray b = new IntArray(8);
        IntArray c = new IntArray(8);
        a.init(1);
        b.init(2);

        TaskGraph graph = new TaskGraph("s0")
                .transferToDevice(DataTransferMode.FIRST_EXECUTION, a, b)
                .task("t0", ArrayAddInt::add, a, b, c)
                .transferToHost(DataTransferMode.EVERY_EXECUTION, c);
        try (TornadoExecutionPlan plan = new TornadoExecutionPlan(graph.snapshot())) {
            plan.execute();
        }

        System.out.println("a: " + Arrays.toString(a.toHeapArray()));
        System.out.println("b: " + Arrays.toString(b.toHeapArray()));
        System.out.println("c: " + Arrays.toString(c.toHeapArray()));
        Example.verify(IntStream.range(0, 8).allMatch(i -> c.get(i) == a.get(i) + b.get(i)));
    }
}
