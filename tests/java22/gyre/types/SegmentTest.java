package gyre.types;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import gyre.internal.Storage;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;
import uk.ac.manchester.tornado.api.types.arrays.TornadoNativeArray;
import uk.ac.manchester.tornado.api.types.matrix.Matrix2DInt;

/** The members that exist from JDK 22 on. */
class SegmentTest {
    private static final long HEADER = TornadoNativeArray.ARRAY_HEADER;

    @Test
    void segmentsAreLiveViewsBehindAHeader() {
        Matrix2DInt matrix = new Matrix2DInt(2, 3);
        matrix.getSegment().setAtIndex(ValueLayout.JAVA_INT, 4, 7);
        assertEquals(7, matrix.get(1, 1));
        assertEquals(HEADER + 24, matrix.getSegmentWithHeader().byteSize());
        assertEquals(6, matrix.getSegmentWithHeader().get(ValueLayout.JAVA_INT, 0));
    }

    @Test
    void fromSegmentCopiesAndShallowWraps() {
        MemorySegment segment = Arena.ofAuto().allocate(HEADER + 8);
        IntArray copy = IntArray.fromSegment(segment.asSlice(HEADER));
        IntArray wrapped = IntArray.fromSegmentShallow(segment);
        segment.set(ValueLayout.JAVA_INT, HEADER + 4, 7);
        assertArrayEquals(new int[] {0, 0}, copy.toHeapArray());
        assertArrayEquals(new int[] {0, 7}, wrapped.toHeapArray());
    }

    @Test
    void aReadOnlyFileCanBeWrappedUntilItsArenaCloses(@TempDir Path folder) throws IOException {
        byte[] contents = new byte[1 + (int) HEADER + 4];
        contents[1 + (int) HEADER] = 42;
        IntArray array;
        try (Arena arena = Arena.ofShared();
                FileChannel file = FileChannel.open(Files.write(folder.resolve("weights"), contents))) {
            array = IntArray.fromSegmentShallow(file.map(FileChannel.MapMode.READ_ONLY, 1, HEADER + 4, arena));
            assertArrayEquals(new int[] {42}, array.toHeapArray());
            assertTrue(Storage.of(array).isReadOnly());
            Storage.of(array).checkAlive();
        }
        assertThrows(IllegalStateException.class, Storage.of(array)::checkAlive);
        assertThrows(IllegalStateException.class, () -> array.get(0));
    }

    @Test
    void unsuitableSegmentsAreRefused() {
        MemorySegment ragged = Arena.ofAuto().allocate(HEADER + 5);
        assertThrows(IllegalArgumentException.class, () -> IntArray.fromSegment(ragged));
        for (MemorySegment segment : List.of(ragged, ragged.asSlice(0, 4), MemorySegment.ofArray(new int[8]))) {
            assertThrows(IllegalArgumentException.class, () -> IntArray.fromSegmentShallow(segment));
        }
    }
}
