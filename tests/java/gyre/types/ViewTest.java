package gyre.types;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.nio.BufferOverflowException;
import java.nio.FloatBuffer;
import org.junit.jupiter.api.Test;
import uk.ac.manchester.tornado.api.types.arrays.FloatArray;
import uk.ac.manchester.tornado.api.types.collections.VectorFloat;
import uk.ac.manchester.tornado.api.types.collections.VectorFloat16;
import uk.ac.manchester.tornado.api.types.collections.VectorFloat2;
import uk.ac.manchester.tornado.api.types.collections.VectorFloat3;
import uk.ac.manchester.tornado.api.types.images.ImageFloat;
import uk.ac.manchester.tornado.api.types.images.ImageFloat3;
import uk.ac.manchester.tornado.api.types.matrix.Matrix2DFloat;
import uk.ac.manchester.tornado.api.types.matrix.Matrix2DFloat4;
import uk.ac.manchester.tornado.api.types.matrix.Matrix2DInt;
import uk.ac.manchester.tornado.api.types.matrix.Matrix3DFloat;
import uk.ac.manchester.tornado.api.types.matrix.Matrix3DFloat4;
import uk.ac.manchester.tornado.api.types.matrix.Matrix3DLong;
import uk.ac.manchester.tornado.api.types.utils.FloatingPointError;
import uk.ac.manchester.tornado.api.types.utils.VolumeOps;
import uk.ac.manchester.tornado.api.types.vectors.Float3;
import uk.ac.manchester.tornado.api.types.vectors.Short2;
import uk.ac.manchester.tornado.api.types.volumes.VolumeShort2;

/** Collections, matrices, images and volumes: where their cells lie, and what they compute. */
class ViewTest {
    @Test
    void cellsLieInTheDocumentedOrder() {
        FloatArray indices = counting(200);
        assertEquals(7, new VectorFloat3(indices).get(2).getY());
        assertEquals(1 * 3 + 2, new Matrix2DFloat(2, 3, indices).get(1, 2));
        assertEquals((1 * 3 + 2) * 4, new Matrix2DFloat4(2, 3, indices).get(1, 2).getX());
        assertEquals((1 * 3 + 2) * 5 + 4, new Matrix3DFloat(2, 3, 5, indices).get(1, 2, 4));
        assertEquals(((1 * 3 + 2) * 5 + 4) * 4, new Matrix3DFloat4(2, 3, 5, indices).get(1, 2, 4).getX());
        assertEquals((2 * 5 + 1) * 3, new ImageFloat3(5, 3, indices).get(1, 2).getX());
        VolumeShort2 volume = new VolumeShort2(2, 3, 5);
        volume.set(1, 2, 4, new Short2((short) 0, (short) 9));
        assertEquals(9, volume.getArray().get(((4 * 3 + 2) * 2 + 1) * 2 + 1));
    }

    @Test
    void impossibleShapesAreRefused() {
        assertThrows(IllegalArgumentException.class, () -> new Matrix2DFloat(-2, -2));
        assertThrows(IllegalArgumentException.class, () -> new Matrix2DFloat(1 << 16, 1 << 16));
        assertThrows(IllegalArgumentException.class, () -> new VectorFloat16(1 << 28));
        assertThrows(IllegalArgumentException.class, () -> new Matrix2DInt(new int[][] {{1, 2}, {3}}));
        assertThrows(IllegalArgumentException.class, () -> new ImageFloat3(new float[2][4]));
        assertThrows(IllegalArgumentException.class, () -> Matrix2DInt.transpose(new Matrix2DInt(2, 3)));
    }

    @Test
    void nestedArraysKeepTheirIndices() {
        assertEquals(6, new Matrix3DLong(new long[][][] {{{1, 2}, {3, 4}}, {{5, 6}, {7, 8}}}).get(1, 0, 1));
        ImageFloat image = new ImageFloat(new float[][] {{1, 2, 3}, {4, 5, 6}});
        assertArrayEquals(new float[] {1, 4, 2, 5, 3, 6}, image.getArray().toHeapArray());
    }

    @Test
    void matrixAlgebra() {
        Matrix2DInt wide = new Matrix2DInt(new int[][] {{1, 2, 3}, {4, 5, 6}});
        assertArrayEquals(new int[] {4, 5, 6}, wide.row(1).getArray().toHeapArray());
        assertArrayEquals(new int[] {3, 6}, wide.column(2).getArray().toHeapArray());
        assertArrayEquals(new int[] {1, 5}, wide.diag().getArray().toHeapArray());
        Matrix2DInt product = new Matrix2DInt(2, 2);
        product.multiply(wide, new Matrix2DInt(3, 2, wide.getArray()));
        Matrix2DInt.transpose(product);
        assertEquals("Matrix2DInt <2 x 2>\n22 49\n28 64", product.toString());
    }

    @Test
    void aDuplicateSharesNothing() {
        VectorFloat2 original = new VectorFloat2(FloatArray.fromElements(-1, 5, -3, 2));
        VectorFloat2 copy = original.duplicate();
        original.fill(0);
        assertArrayEquals(new float[] {-4, 7}, copy.sum().toArray());
        assertArrayEquals(new float[] {-3, 2}, copy.min().toArray());
        assertArrayEquals(new float[] {-1, 5}, copy.max().toArray());
    }

    @Test
    void aBufferThatIsTooLongChangesNothing() {
        VectorFloat vector = new VectorFloat(2);
        vector.loadFromBuffer(FloatBuffer.wrap(new float[] {1, 2}));
        assertThrows(BufferOverflowException.class, () -> vector.loadFromBuffer(FloatBuffer.allocate(3)));
        assertArrayEquals(new float[] {1, 2}, vector.asBuffer().array());
    }

    @Test
    void imageStatistics() {
        ImageFloat image = new ImageFloat(4, 2, FloatArray.fromElements(2, 4, 4, 4, 5, 5, 7, 9));
        assertArrayEquals(new float[] {2, 9, 5, 2},
                new float[] {image.min(), image.max(), image.mean(), image.stdDev()});
        ImageFloat near = image.duplicate();
        near.set(1, 0, 4 + 8 * Math.ulp(4f));
        FloatingPointError error = near.calculateULP(image);
        assertArrayEquals(new float[] {1, 1, 8},
                new float[] {error.getErrors(), error.getAverageUlp(), error.getMaxUlp()});
    }

    @Test
    void aLinearFieldIsInterpolatedExactly() {
        VolumeShort2 volume = new VolumeShort2(8, 8, 8);
        for (int i = 0; i < 512; i++) {
            volume.set(i % 8, i / 8 % 8, i / 64, new Short2((short) i, (short) 0));
        }
        Float3 dimensions = new Float3(16, 16, 16);
        Float3 point = new Float3(6, 7, 8.5f);
        assertEquals(2.5 + 3 * 8 + 3.75 * 64, VolumeOps.interp(volume, dimensions, point) * 32766, 1e-3);
        assertArrayEquals(new float[] {2, 16, 128},
                Float3.mult(VolumeOps.grad(volume, dimensions, point), 32766).toArray(), 1e-3f);
        assertEquals(511, VolumeOps.interp(volume, dimensions, new Float3(99, 99, 99)) * 32766, 1e-3);
    }

    private static FloatArray counting(int length) {
        FloatArray array = new FloatArray(length);
        for (int i = 0; i < length; i++) {
            array.set(i, i);
        }
        return array;
    }
}
