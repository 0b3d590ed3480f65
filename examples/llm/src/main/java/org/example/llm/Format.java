package org.example.llm;

/** How weights are held, and the values that they multiply. Matrix units want both in the same 16-bit format. */
enum Format {
    BF16, HALF, INT8;

    Matrix weights(int rows, int columns) {
        return this == INT8 ? new Matrix.Bytes(rows, columns) : activations(rows, columns);
    }

    Matrix.Plain activations(int rows, int columns) {
        return switch (this) {
            case BF16 -> new Matrix.BFloats(rows, columns);
            case HALF -> new Matrix.Halves(rows, columns);
            case INT8 -> new Matrix.Floats(rows, columns);
        };
    }
}
