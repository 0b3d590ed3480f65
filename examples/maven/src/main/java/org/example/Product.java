package org.example;

import java.util.Arrays;
import uk.ac.manchester.tornado.api.TaskGraph;
import uk.ac.manchester.tornado.api.TornadoExecutionPlan;
import uk.ac.manchester.tornado.api.annotations.Parallel;
import uk.ac.manchester.tornado.api.enums.DataTransferMode;
import uk.ac.manchester.tornado.api.exceptions.TornadoExecutionPlanException;
import uk.ac.manchester.tornado.api.types.arrays.FloatArray;

/** Squares a matrix on the default device. */
public final class Product {
    private Product() { }

    static void multiply(FloatArray a, FloatArray b, FloatArray c, int n) {
        for (@Parallel int i = 0; i < n; i++) {
            for (@Parallel int j = 0; j < n; j++) {
                float sum = 0;
                for (int k = 0; k < n; k++) {
                    sum += a.get(i * n + k) * b.get(k * n + j);
                }
                c.set(i * n + j, sum);
            }
        }
    }

    static FloatArray square(FloatArray matrix, int n) throws TornadoExecutionPlanException {
        FloatArray result = new FloatArray(n * n);
        TaskGraph graph = new TaskGraph("square")
                .transferToDevice(DataTransferMode.FIRST_EXECUTION, matrix)
                .task("multiply", Product::multiply, matrix, matrix, result, n)
                .transferToHost(DataTransferMode.EVERY_EXECUTION, result);
        try (TornadoExecutionPlan plan = new TornadoExecutionPlan(graph.snapshot())) {
            plan.execute();
        }
        return result;
    }

    public static void main(String[] arguments) throws TornadoExecutionPlanException {
        int n = 256;
        FloatArray matrix = new FloatArray(n * n);
        for (int i = 0; i < n * n; i++) {
            matrix.set(i, i % 7);
        }
        FloatArray expected = new FloatArray(n * n);
        multiply(matrix, matrix, expected, n);
        boolean agrees = Arrays.equals(expected.toHeapArray(), square(matrix, n).toHeapArray());
        System.out.println(agrees ? "The product is correct" : "The product is wrong");
        System.exit(agrees ? 0 : 1);
    }
}
