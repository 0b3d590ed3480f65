package gyre.types;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.BufferOverflowException;
import java.nio.FloatBuffer;
import org.junit.jupiter.api.Test;
import uk.ac.manchester.tornado.api.types.arrays.HalfFloatArray;
import uk.ac.manchester.tornado.api.types.vectors.Double2;
import uk.ac.manchester.tornado.api.types.vectors.Double3;
import uk.ac.manchester.tornado.api.types.vectors.Float2;
import uk.ac.manchester.tornado.api.types.vectors.Float3;
import uk.ac.manchester.tornado.api.types.vectors.Half2;
import uk.ac.manchester.tornado.api.types.vectors.Int16;
import uk.ac.manchester.tornado.api.types.vectors.Int2;
import uk.ac.manchester.tornado.api.types.vectors.Int3;
import uk.ac.manchester.tornado.api.types.vectors.Short2;

/** Short vectors, on the host. */
class VectorTest {
    @Test
    void operatorsWorkOnEachComponentInOrder() {
        Float3 a = new Float3(8, 6, -4);
        assertArrayEquals(new float[] {7, 4, -8}, Float3.sub(a, new Int3(1, 2, 4)).toArray());
        assertArrayEquals(new float[] {2, 2, -2}, Float3.div(new Int3(16, 12, 8), a).toArray());
        assertArrayEquals(new float[] {7, 6, 0}, Float3.clamp(a, 0, 7).toArray());
        assertArrayEquals(new int[] {3, -3}, Int2.div(new Int2(7, -7), 2).toArray());
        assertArrayEquals(new short[] {-32768, 1},
                Short2.inc(new Short2((short) 32767, (short) 0), (short) 1).toArray());
        assertEquals(-4, Float3.min(a));
        assertEquals(116, Float3.dot(a, a));
    }

    @Test
    void geometry() {
        assertArrayEquals(new double[] {-3, 6, -3},
                Double3.cross(new Double3(1, 2, 3), new Double3(4, 5, 6)).toArray());
        assertEquals(5, Float2.length(new Float2(3, 4)));
        assertArrayEquals(new float[] {0, -1}, Float2.normalise(new Float2(0, -4)).toArray());
        Double2 inPlace = new Double2(0, -4);
        Double2.normalise(inPlace);
        assertArrayEquals(new double[] {0, -1}, inPlace.toArray());
    }

    @Test
    void componentsByIndexAndByNameAgree() {
        Int16 vector = new Int16();
        for (int i = 0; i < vector.size(); i++) {
            vector.set(i, i * i);
        }
        assertEquals(169, vector.getS13());
        assertEquals(225, vector.getHigh().getHigh().getW());
        assertEquals(9, vector.getLow().get(3));
        assertThrows(IndexOutOfBoundsException.class, () -> vector.get(16));
        assertThrows(IndexOutOfBoundsException.class, () -> vector.set(-1, 0));
    }

    @Test
    void pairsOfHalves() {
        HalfFloatArray array = new HalfFloatArray(4);
        Half2 pair = Half2.fromFloats(2, 3);
        array.setHalf2(2, Half2.fma(pair, pair, pair));
        assertEquals(6, array.get(2).getFloat32());
        assertEquals(12, Half2.highFloat(array.getHalf2(2)));
        assertEquals(13, Half2.dot(pair, pair).getFloat32());
    }

    @Test
    void aShortBufferFillsTheFirstComponents() {
        Float3 vector = new Float3(7, 8, 9);
        vector.loadFromBuffer(FloatBuffer.wrap(new float[] {1, 2}));
        assertTrue(Float3.isEqual(new Float3(1, 2, 9), vector));
        assertThrows(BufferOverflowException.class, () -> vector.loadFromBuffer(FloatBuffer.allocate(4)));
    }

    @Test
    void text() {
        assertEquals("{1.000,-2.500}", new Float2(1, -2.5f).toString());
        assertEquals("1/2", new Int2(1, 2).toString("%d/%d"));
        assertEquals("{1.500,0.000}", Half2.fromFloats(1.5f, 0).toString());
    }
}
