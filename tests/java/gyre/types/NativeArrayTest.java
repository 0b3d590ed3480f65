package gyre.types;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;

import gyre.internal.Storage;
import java.lang.reflect.Field;
import java.nio.FloatBuffer;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import uk.ac.manchester.tornado.api.types.HalfFloat;
import uk.ac.manchester.tornado.api.types.arrays.BFloat16Array;
import uk.ac.manchester.tornado.api.types.arrays.ByteArray;
import uk.ac.manchester.tornado.api.types.arrays.CharArray;
import uk.ac.manchester.tornado.api.types.arrays.DoubleArray;
import uk.ac.manchester.tornado.api.types.arrays.FP8Array;
import uk.ac.manchester.tornado.api.types.arrays.FloatArray;
import uk.ac.manchester.tornado.api.types.arrays.HalfFloatArray;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;
import uk.ac.manchester.tornado.api.types.arrays.LongArray;
import uk.ac.manchester.tornado.api.types.arrays.ShortArray;
import uk.ac.manchester.tornado.api.types.arrays.TornadoNativeArray;
import uk.ac.manchester.tornado.api.types.collections.VectorFloat4;
import uk.ac.manchester.tornado.api.types.images.ImageFloat;
import uk.ac.manchester.tornado.api.types.matrix.Matrix4x4Float;

/** Native arrays and their storage, on the host. */
class NativeArrayTest {
    @Test
    void everyTypeStartsAsZerosAndKeepsItsExtremes() {
        assertArrayEquals(new long[3], new LongArray(3).toHeapArray());
        assertEquals(Byte.MIN_VALUE, ByteArray.fromElements((byte) 1, Byte.MIN_VALUE).get(1));
        assertEquals(Short.MIN_VALUE, ShortArray.fromElements((short) 1, Short.MIN_VALUE).get(1));
        assertEquals(Character.MAX_VALUE, CharArray.fromElements('a', Character.MAX_VALUE).get(1));
        assertEquals(Integer.MIN_VALUE, IntArray.fromElements(1, Integer.MIN_VALUE).get(1));
        assertEquals(Long.MIN_VALUE, LongArray.fromElements(1, Long.MIN_VALUE).get(1));
        assertEquals(Float.MIN_VALUE, FloatArray.fromElements(1, Float.MIN_VALUE).get(1));
        assertEquals(Double.MAX_VALUE, DoubleArray.fromElements(1, Double.MAX_VALUE).get(1));
        assertArrayEquals(new short[] {0x3c00}, HalfFloatArray.fromElements(new HalfFloat(1f)).toShortArray());
        assertEquals(-2.5f, BFloat16Array.fromFloats(1, -2.5f).getFloat(1));
        assertEquals(448f, FP8Array.fromFloatsE4M3(1, 1000).getE4M3(1));
    }

    @Test
    void initAndClearReachEveryElement() {
        IntArray array = new IntArray(3);
        array.init(7);
        assertArrayEquals(new int[] {7, 7, 7}, array.toHeapArray());
        array.clear();
        assertArrayEquals(new int[3], array.toHeapArray());
    }

    @Test
    void indicesOutOfBoundsThrow() {
        FloatArray array = new FloatArray(4);
        for (int index : new int[] {-1, 4, 1 << 30, Integer.MIN_VALUE}) {
            assertThrows(IndexOutOfBoundsException.class, () -> array.get(index));
            assertEquals("Index " + index + " out of bounds for length 4",
                    assertThrows(IndexOutOfBoundsException.class, () -> array.set(index, 1)).getMessage());
        }
        assertThrows(IndexOutOfBoundsException.class, () -> new FloatArray(0).get(0));
        assertThrows(IllegalArgumentException.class, () -> new FloatArray(-1));
    }

    @Test
    void slicesAndConcatenationsAreCopies() {
        IntArray source = IntArray.fromElements(1, 2, 3, 4);
        IntArray joined = IntArray.concat(source.slice(1, 2), source.slice(4, 0), source);
        source.clear();
        assertArrayEquals(new int[] {2, 3, 1, 2, 3, 4}, joined.toHeapArray());
        assertThrows(IllegalArgumentException.class, () -> source.slice(-1, 1));
        assertThrows(IllegalArgumentException.class, () -> source.slice(2, Integer.MAX_VALUE));
    }

    @Test
    void aBufferIsCopiedFromItsPosition() {
        FloatBuffer buffer = FloatBuffer.wrap(new float[] {1, 2, 3, 4}, 1, 2);
        assertArrayEquals(new float[] {2, 3}, FloatArray.fromFloatBuffer(buffer).toHeapArray());
        assertEquals(1, buffer.position());
    }

    @Test
    void halvesInBytesMustBeAlignedAndWhole() {
        ByteArray bytes = new ByteArray(5);
        bytes.setHalfFloat(2, new HalfFloat(1f));
        assertArrayEquals(new byte[] {0, 0, 0, 0x3c, 0}, bytes.toHeapArray());
        assertThrows(IllegalArgumentException.class, () -> bytes.getHalfFloat(1));
        assertThrows(IndexOutOfBoundsException.class, () -> bytes.getHalfFloat(4));
        assertThrows(IndexOutOfBoundsException.class, () -> bytes.getHalfFloat(-2));
    }

    @Test
    void anArrayMayPassTwoGibibytes() {
        int length = (1 << 28) + 1;
        DoubleArray array = new DoubleArray(length);
        array.set(length - 1, 5);
        assertEquals(5, array.slice(length - 1, 1).get(0));
        assertEquals(0, array.get(0));
        assertEquals((1L << 31) + 8 + TornadoNativeArray.ARRAY_HEADER, array.getNumBytesOfSegmentWithHeader());
    }

    @Test
    void elementsAreAlignedForVectorsAndLargeOnesForPageLocking() throws ReflectiveOperationException {
        Field address = Storage.class.getDeclaredField("address");
        address.setAccessible(true);
        for (int length = 0; length < 100; length++) {
            assertEquals(0, address.getLong(Storage.of(new ByteArray(length))) % 64);
        }
        assertEquals(0, address.getLong(Storage.of(new ByteArray(1 << 20))) % 4096);
    }

    @Test
    void viewsShareTheStorageOfTheirArray() {
        FloatArray array = new FloatArray(16);
        for (Object view : List.of(new VectorFloat4(array), new Matrix4x4Float(array), new ImageFloat(4, 4, array))) {
            assertSame(Storage.of(array), Storage.of(view));
        }
        assertNull(Storage.of(new float[1]));
        assertNull(Storage.of(null));
    }

    @Test
    void additionsFromManyThreadsAllCount() {
        IntArray counter = new IntArray(1);
        IntStream.range(0, 100_000).parallel().forEach(i -> Storage.of(counter).addInt(0, 1));
        assertEquals(100_000, counter.get(0));
    }
}
