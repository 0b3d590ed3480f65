package gyre.kernels;

import static gyre.kernels.Call.call;
import static java.lang.foreign.ValueLayout.JAVA_BOOLEAN;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_DOUBLE;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteOrder;
import java.nio.IntBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Supplier;

import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

import gyre.Gyre;
import uk.ac.manchester.tornado.api.annotations.Parallel;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;

/** Memory segments as a kernel's data. */
class SegmentsTest {
    private static final int COUNT = 259;
    private static final ValueLayout.OfLong BIG_LONG = JAVA_LONG.withOrder(ByteOrder.BIG_ENDIAN);

    private static MemorySegment onHeap() {
        return MemorySegment.ofArray(new Data(1).longs(4 * COUNT + 1)).asSlice(8);
    }

    private static MemorySegment offHeap() {
        return Arena.ofAuto().allocate(32 * COUNT, 8).copyFrom(onHeap());
    }

    static void update(MemorySegment in, MemorySegment out) {
        for (@Parallel int i = 0; i < in.byteSize() / 32; i++) {
            MemorySegment own = out.asSlice(32L * i, 32);
            own.set(JAVA_DOUBLE, 0, in.getAtIndex(BIG_LONG, i) * 0.5);
            own.setAtIndex(JAVA_FLOAT, 2, in.get(JAVA_INT, 4L * i) + in.get(JAVA_BYTE, i));
            own.set(JAVA_INT_UNALIGNED, 13, in.get(JAVA_INT_UNALIGNED, 3 * i));
            own.set(JAVA_BOOLEAN, 20, i % 3 == 0);
            out.set(BIG_LONG, 32L * i + 24, i);
        }
    }

    @Test
    void everyKindOfSegmentAndLayout() {
        List<Supplier<MemorySegment>> kinds = List.of(SegmentsTest::onHeap, SegmentsTest::offHeap);
        for (Supplier<MemorySegment> kind : kinds) {
            MemorySegment expected = kind.get();
            MemorySegment found = kind.get();
            update(kind.get(), expected);
            call(SegmentsTest::update, kind.get().asReadOnly(), found).runOnDevice();
            assertEquals(-1, expected.mismatch(found));
        }
    }

    private static void fill(MemorySegment ints, int count) {
        Gyre.forEach(count, i -> ints.setAtIndex(JAVA_INT, i, i));
    }

    @Test
    void javasExceptions() {
        fill(offHeap(), 8 * COUNT);
        assertThrows(IndexOutOfBoundsException.class, () -> fill(offHeap(), 8 * COUNT + 1));
        assertThrows(IllegalArgumentException.class, () -> fill(offHeap().asReadOnly(), 9));
        assertThrows(IllegalArgumentException.class, () -> fill(offHeap().asSlice(2), 9));
        assertThrows(IllegalArgumentException.class, () -> fill(MemorySegment.ofArray(new byte[99]), 9));
        MemorySegment closed;
        try (Arena arena = Arena.ofConfined()) {
            closed = arena.allocate(64, 8);
            fill(closed, 16);
            assertEquals(15, closed.getAtIndex(JAVA_INT, 15));
        }
        assertThrows(IllegalStateException.class, () -> fill(closed, 16));
    }

    static void readFour(MemorySegment in, int[] out, long header, int first) {
        for (@Parallel int i = first; i < first + 4; i++) {
            out[i - first] = in.get(JAVA_INT, header + 4 * i);
        }
    }

    @Test
    @Tag("host")
    void anIntOffsetOverflowsEvenInALargerSegment(@TempDir Path folder) throws IOException {
        try (FileChannel file = FileChannel.open(folder.resolve("sparse"), CREATE, READ, WRITE);
                Arena arena = Arena.ofConfined()) {
            MemorySegment in = file.map(FileChannel.MapMode.READ_WRITE, 0, (1L << 31) + 4096, arena);
            int[] out = new int[4];
            in.set(JAVA_INT, (1L << 31) + 60, 7);
            call(SegmentsTest::readFour, in, out, 64L, (1 << 29) - 4).runOnDevice();
            assertEquals(7, out[3]);
            Call overflowing = call(SegmentsTest::readFour, in, out, 64L, (1 << 29) - 3);
            assertThrows(IndexOutOfBoundsException.class, overflowing::runOnJvm);
            assertThrows(IndexOutOfBoundsException.class, overflowing::runOnDevice);
        }
    }

    @Test
    void aRefusedCallKeepsConfinedMemoryOnItsThread() {
        try (Arena arena = Arena.ofConfined()) {
            int count = 100_000;
            MemorySegment digits = arena.allocate(JAVA_INT, count);
            Warnings.of(() -> Settings.with("tornado.recover.bailout", "true",
                    () -> Gyre.forEach(count, i -> digits.setAtIndex(JAVA_INT, i, String.format("%d", i).length()))));
            assertEquals(5, digits.getAtIndex(JAVA_INT, count - 1));
        }
    }

    @Test
    void aSegmentItsBufferAndAnArrayAroundItAreOneMemory() {
        MemorySegment segment = offHeap();
        IntArray array = IntArray.wrap(segment);
        IntBuffer buffer = segment.asByteBuffer().order(ByteOrder.nativeOrder()).asIntBuffer();
        try (Gyre.Resident kept = Gyre.resident(segment)) {
            fill(segment, array.getSize());
            Gyre.forEach(array.getSize(), i -> array.set(i, array.get(i) + 2 * buffer.get(i)));
            kept.fetch();
        }
        assertEquals(3 * 999, segment.getAtIndex(JAVA_INT, 999));
        assertThrows(UnsupportedOperationException.class, array::getSegmentWithHeader);
    }
}
