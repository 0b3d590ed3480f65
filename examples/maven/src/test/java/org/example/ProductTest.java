package org.example;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;

import org.junit.jupiter.api.Test;
import uk.ac.manchester.tornado.api.types.arrays.FloatArray;

class ProductTest {
    @Test
    void squaresAMatrix() throws Exception {
        FloatArray square = Product.square(FloatArray.fromElements(1, 2, 3, 4), 2);
        assertArrayEquals(new float[] {7, 10, 15, 22}, square.toHeapArray());
    }
}
