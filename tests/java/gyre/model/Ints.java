package gyre.model;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;

/** The ways in which a kernel reaches its elements. */
interface Ints {
    int length();

    int get(int index);

    void set(int index, int value);

    /** Returns the arrays that hold its elements now, in order. */
    List<Object> arrays();

    /** Returns the arrays that a task which uses it is given. */
    default List<Object> bound() {
        return arrays();
    }

    /** Its fields are replaced between executions. */
    final class Holder {
        int[] heap;
        final List<IntArray> natives = new ArrayList<>();
    }

    record Heap(int[] array) implements Ints {
        public int length() {
            return array.length;
        }

        public int get(int index) {
            return array[index];
        }

        public void set(int index, int value) {
            array[index] = value;
        }

        public List<Object> arrays() {
            return List.of(array);
        }
    }

    record Native(IntArray array) implements Ints {
        public int length() {
            return array.getSize();
        }

        public int get(int index) {
            return array.get(index);
        }

        public void set(int index, int value) {
            array.set(index, value);
        }

        public List<Object> arrays() {
            return List.of(array);
        }
    }

    /** One row, reached through its matrix. */
    record Row(int[][] matrix, int row) implements Ints {
        public int length() {
            return matrix[row].length;
        }

        public int get(int index) {
            return matrix[row][index];
        }

        public void set(int index, int value) {
            matrix[row][index] = value;
        }

        public List<Object> arrays() {
            return List.of(matrix[row]);
        }

        public List<Object> bound() {
            return Arrays.asList((Object[]) matrix);
        }
    }

    record Matrix(int[][] matrix) implements Ints {
        public int length() {
            return matrix.length * Scenario.LENGTH;
        }

        public int get(int index) {
            return matrix[index / Scenario.LENGTH][index % Scenario.LENGTH];
        }

        public void set(int index, int value) {
            matrix[index / Scenario.LENGTH][index % Scenario.LENGTH] = value;
        }

        public List<Object> arrays() {
            return Arrays.asList((Object[]) matrix);
        }
    }

    record InField(Holder holder) implements Ints {
        public int length() {
            return holder.heap.length;
        }

        public int get(int index) {
            return holder.heap[index];
        }

        public void set(int index, int value) {
            holder.heap[index] = value;
        }

        public List<Object> arrays() {
            return List.of(holder.heap);
        }
    }

    record InList(Holder holder) implements Ints {
        public int length() {
            return holder.natives.get(0).getSize();
        }

        public int get(int index) {
            return holder.natives.get(0).get(index);
        }

        public void set(int index, int value) {
            holder.natives.get(0).set(index, value);
        }

        public List<Object> arrays() {
            return List.of(holder.natives.get(0));
        }
    }
}
