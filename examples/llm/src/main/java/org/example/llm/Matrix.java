package org.example.llm;

import uk.ac.manchester.tornado.api.types.HalfFloat;
import uk.ac.manchester.tornado.api.types.arrays.BFloat16Array;
import uk.ac.manchester.tornado.api.types.arrays.ByteArray;
import uk.ac.manchester.tornado.api.types.arrays.FloatArray;
import uk.ac.manchester.tornado.api.types.arrays.HalfFloatArray;

/** Rows of numbers, in one of several formats. Gyre inlines {@code get}, so a loop is compiled for its format. */
abstract class Matrix {
    final int rows;
    final int columns;

    Matrix(int rows, int columns) {
        if ((long) rows * columns > Integer.MAX_VALUE) {
            throw new ModelException("A matrix of " + rows + " x " + columns + " is too large for one array");
        }
        this.rows = rows;
        this.columns = columns;
    }

    abstract float get(int row, int column);

    abstract void setRow(int row, float[] values);

    abstract long bytes();

    /** A matrix whose elements can be written one at a time. */
    abstract static class Plain extends Matrix {
        Plain(int rows, int columns) {
            super(rows, columns);
        }

        abstract void set(int row, int column, float value);

        @Override
        void setRow(int row, float[] values) {
            for (int column = 0; column < columns; column++) {
                set(row, column, values[column]);
            }
        }
    }

    static final class Floats extends Plain {
        private final FloatArray values = new FloatArray(rows * columns);

        Floats(int rows, int columns) {
            super(rows, columns);
        }

        @Override
        float get(int row, int column) {
            return values.get(row * columns + column);
        }

        @Override
        void set(int row, int column, float value) {
            values.set(row * columns + column, value);
        }

        @Override
        long bytes() {
            return values.getNumBytesOfSegment();
        }
    }

    static final class BFloats extends Plain {
        private final BFloat16Array values = new BFloat16Array(rows * columns);

        BFloats(int rows, int columns) {
            super(rows, columns);
        }

        @Override
        float get(int row, int column) {
            return values.getFloat(row * columns + column);
        }

        @Override
        void set(int row, int column, float value) {
            values.setFloat(row * columns + column, value);
        }

        @Override
        long bytes() {
            return values.getNumBytesOfSegment();
        }
    }

    static final class Halves extends Plain {
        private final HalfFloatArray values = new HalfFloatArray(rows * columns);

        Halves(int rows, int columns) {
            super(rows, columns);
        }

        @Override
        float get(int row, int column) {
            return values.get(row * columns + column).getFloat32();
        }

        @Override
        void set(int row, int column, float value) {
            values.set(row * columns + column, new HalfFloat(value));
        }

        @Override
        long bytes() {
            return values.getNumBytesOfSegment();
        }
    }

    /** A byte for each element, and a scale for each block of 32. */
    static final class Bytes extends Matrix {
        private static final int BLOCK = 32;
        private final ByteArray values = new ByteArray(rows * columns);
        private final FloatArray scales = new FloatArray(rows * columns / BLOCK);

        Bytes(int rows, int columns) {
            super(rows, columns);
            if (columns % BLOCK != 0) {
                throw new ModelException("8-bit weights need rows of a multiple of " + BLOCK + ", not " + columns);
            }
        }

        @Override
        float get(int row, int column) {
            int index = row * columns + column;
            return scales.get(index / BLOCK) * values.get(index);
        }

        @Override
        void setRow(int row, float[] from) {
            for (int first = 0; first < columns; first += BLOCK) {
                float largest = 0;
                for (int i = first; i < first + BLOCK; i++) {
                    largest = Math.max(largest, Math.abs(from[i]));
                }
                scales.set((row * columns + first) / BLOCK, largest / Byte.MAX_VALUE);
                float factor = largest == 0 ? 0 : Byte.MAX_VALUE / largest;
                for (int i = first; i < first + BLOCK; i++) {
                    values.set(row * columns + i, (byte) Math.round(from[i] * factor));
                }
            }
        }

        @Override
        long bytes() {
            return values.getNumBytesOfSegment() + scales.getNumBytesOfSegment();
        }
    }
}
