package gyre.kernels;

import static gyre.kernels.Call.call;
import static gyre.kernels.Twin.same;
import static gyre.kernels.Twin.sameException;
import static java.nio.ByteOrder.BIG_ENDIAN;
import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.io.IOException;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.CharBuffer;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.nio.LongBuffer;
import java.nio.ReadOnlyBufferException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.function.Function;
import java.util.stream.IntStream;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

import uk.ac.manchester.tornado.api.annotations.Parallel;
import uk.ac.manchester.tornado.api.types.arrays.FloatArray;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;

/** NIO's buffers as a kernel's data. */
class BuffersTest {
    private static final int COUNT = 259;
    private static final List<Function<Data, ByteBuffer>> KINDS = List.of(
            d -> direct(d, 8 * COUNT, LITTLE_ENDIAN), d -> direct(d, 8 * COUNT, BIG_ENDIAN),
            d -> ByteBuffer.wrap(d.bytes(8 * COUNT)),
            d -> ByteBuffer.wrap(d.bytes(9 * COUNT)).slice(16, 8 * COUNT).order(LITTLE_ENDIAN),
            d -> ByteBuffer.wrap(d.bytes(9 * COUNT)).slice(3, 8 * COUNT),
            d -> direct(d, 9 * COUNT, BIG_ENDIAN).slice(5, 8 * COUNT).order(LITTLE_ENDIAN));

    private static ByteBuffer direct(Data d, int bytes, ByteOrder order) {
        return ByteBuffer.allocateDirect(bytes).put(0, d.bytes(bytes)).order(order);
    }

    @Test
    void anOffsetMayWrapAroundIntoTheBuffer() {
        for (Function<Data, ByteBuffer> kind : KINDS) {
            same(d -> call((ByteBuffer in, int[] places, int[] out) -> {
                for (@Parallel int i = 0; i < out.length; i++) {
                    out[i] = in.getInt(4 * places[i]) + in.getShort(8 * places[i] + 2);
                }
            }, kind.apply(d), IntStream.range(0, COUNT).map(i -> i + (i << 30)).toArray(), d.ints(COUNT)));
        }
    }

    static void mix(IntBuffer in, IntBuffer out) {
        for (@Parallel int i = 0; i < in.remaining(); i++) {
            out.put(i, out.get(i) / 3 + in.get(in.position() + i));
        }
    }

    @Test
    void typedViewsOfEveryKind() {
        for (Function<Data, ByteBuffer> kind : KINDS) {
            same(d -> call(BuffersTest::mix, kind.apply(d).asIntBuffer().asReadOnlyBuffer().position(7),
                    kind.apply(d).asIntBuffer()));
        }
        same(d -> call(BuffersTest::mix, IntBuffer.wrap(d.ints(COUNT)).position(9).slice(),
                IntBuffer.wrap(d.ints(COUNT))));
        same(d -> call((LongBuffer longs, CharBuffer chars, FloatBuffer floats) -> {
            for (@Parallel int i = 0; i < COUNT; i++) {
                floats.put(i, longs.get(i) * 0.5f + chars.get(i));
                chars.put(i, (char) longs.get(i));
            }
        }, KINDS.get(1).apply(d).asLongBuffer(), KINDS.get(1).apply(d).asCharBuffer(),
                KINDS.get(1).apply(d).asFloatBuffer()));
    }

    @Test
    void recordsOfMixedFieldsAtAnyOffset() {
        for (Function<Data, ByteBuffer> kind : KINDS) {
            same(d -> call((ByteBuffer in, ByteBuffer out, Integer header) -> {
                for (@Parallel int i = 0; i < COUNT / 2 - 1; i++) {
                    int at = header + 16 * i;
                    out.putDouble(at, in.getLong(7 * i) * 0.25 + in.getShort(at + 2) + in.get(at + 1));
                    out.putFloat(at + 8, in.getInt(at + 4) + in.getChar(at));
                    out.putShort(at + 13, (short) i).put(at + 15, (byte) -i);
                }
            }, kind.apply(d), kind.apply(d), 8));
        }
    }

    @Test
    void offsetsThatStepOrComeFromData() {
        for (int step : new int[] {4, 6}) {
            same(d -> call((ByteBuffer bytes, int[] places, Integer stride) -> {
                for (@Parallel int i = 0; i < places.length; i++) {
                    int sum = bytes.getInt(places[i]);
                    for (int at = 8; at < 200; at += 4) {
                        sum += bytes.getInt(4 * i + at) ^ bytes.getShort(at + 1) ^ at >> 2;
                    }
                    for (int at = 0; at < 200; at += stride) {
                        sum += bytes.getInt(at);
                    }
                    places[i] = sum;
                }
                for (@Parallel int at = 16; at < bytes.limit(); at += 8) {
                    bytes.putLong(at, at);
                }
            }, KINDS.get(1).apply(d), d.ints(COUNT, 0, 999), step));
        }
    }

    @Test
    void aKernelMakesItsOwnViews() {
        for (Function<Data, ByteBuffer> kind : List.of(KINDS.get(0), KINDS.get(3), KINDS.get(5))) {
            same(d -> call((ByteBuffer in, IntBuffer out) -> {
                for (@Parallel int i = 0; i < COUNT / 4; i++) {
                    ByteBuffer own = in.slice(32 * i, 32);
                    int[] four = new int[4];
                    own.asIntBuffer().get(2, four);
                    four[0] += own.getShort() + own.get() + own.getInt() + own.position();
                    out.duplicate().position(4 * i).put(four, 0, 3).put(own.order(LITTLE_ENDIAN).getInt(4));
                }
            }, kind.apply(d), kind.apply(d).asIntBuffer()));
        }
    }

    @Test
    void thePositionMovesAsInJava() {
        same(d -> call((ByteBuffer in, int[] out) -> {
            for (int i = 0; in.remaining() > 9; i++) {
                out[i] = in.getInt() + in.get();
            }
        }, KINDS.get(1).apply(d), d.ints(2 * COUNT)));
    }

    @Test
    void viewsOfTheSameBytesSeeEachOther() {
        for (Function<Data, ByteBuffer> kind : List.of(KINDS.get(0), KINDS.get(2))) {
            same(d -> {
                IntBuffer all = kind.apply(d).asIntBuffer();
                return call(BuffersTest::mix, all.slice(0, COUNT), all.slice(3, COUNT));
            });
        }
    }

    /** Each JDK words this in its own way. */
    private static void outOfBounds(Function<Data, Call> build) {
        assertEquals(assertThrows(IndexOutOfBoundsException.class, build.apply(new Data(1))::runOnJvm).getClass(),
                assertThrows(IndexOutOfBoundsException.class, build.apply(new Data(1))::runOnDevice).getClass());
    }

    @Test
    void javasExceptions() {
        for (Function<Data, ByteBuffer> kind : List.of(KINDS.get(0), KINDS.get(4))) {
            outOfBounds(d -> call(BuffersTest::mix, kind.apply(d).asIntBuffer(),
                    kind.apply(d).asIntBuffer().limit(100)));
            sameException(ReadOnlyBufferException.class, d -> call(BuffersTest::mix, kind.apply(d).asIntBuffer(),
                    kind.apply(d).asIntBuffer().asReadOnlyBuffer()));
            outOfBounds(d -> call((ByteBuffer in, long[] out) -> {
                for (@Parallel int i = 0; i < out.length; i++) {
                    out[i] = in.getLong(8 * i);
                }
            }, kind.apply(d).limit(8 * COUNT - 1), d.longs(COUNT)));
        }
        outOfBounds(d -> call(BuffersTest::mix, IntBuffer.wrap(d.ints(COUNT)),
                IntBuffer.wrap(d.ints(COUNT), 0, 100)));
        sameException(BufferUnderflowException.class,
                d -> call((ByteBuffer in, long[] out) -> out[0] = in.getLong(), direct(d, 7, BIG_ENDIAN), d.longs(1)));
    }

    @Test
    void manyHeapBuffersAreGatheredAndAFewDirectOnesAreNot() {
        for (int count : new int[] {5, 300}) {
            same(d -> call((List<ByteBuffer> packets, int[] out) -> {
                for (@Parallel int i = 0; i < out.length; i++) {
                    out[i] = packets.get(i).getInt(4) + packets.get(i).limit();
                }
            }, IntStream.range(0, count).mapToObj(i -> count < 10 ? direct(d, 9, BIG_ENDIAN)
                    : ByteBuffer.wrap(d.bytes(8 + i % 9)).order(i % 2 == 0 ? BIG_ENDIAN : LITTLE_ENDIAN)).toList(),
                    d.ints(count)));
        }
    }

    @Test
    void aMappedFileIsWrittenAndMayNotShrink(@TempDir Path folder) throws IOException {
        Path file = Files.write(folder.resolve("ints"), new byte[1 << 16]);
        try (FileChannel channel = FileChannel.open(file, StandardOpenOption.READ, StandardOpenOption.WRITE)) {
            IntBuffer mapped = channel.map(FileChannel.MapMode.READ_WRITE, 0, 1 << 16).asIntBuffer();
            Call call = call(BuffersTest::mix, IntBuffer.wrap(IntStream.range(0, 1 << 14).toArray()), mapped);
            call.runOnDevice();
            assertEquals(9999, ByteBuffer.wrap(Files.readAllBytes(file)).getInt(4 * 9999));
            channel.truncate(0);
            assertThrows(InternalError.class, call::runOnDevice);
        }
    }

    @Test
    void aNativeArrayWrapsADirectBuffer() {
        ByteBuffer bytes = ByteBuffer.allocateDirect(4 * COUNT + 8).order(ByteOrder.nativeOrder()).position(8);
        FloatArray array = FloatArray.wrap(bytes);
        call(FloatArray::initialize, array, 2.5f).runOnDevice();
        assertEquals(COUNT, array.getSize());
        assertEquals(List.of(0f, 2.5f, 2.5f),
                List.of(bytes.getFloat(4), bytes.getFloat(8), bytes.getFloat(4 * COUNT + 4)));
        FloatArray readOnly = FloatArray.wrap(bytes.asFloatBuffer().position(9).asReadOnlyBuffer());
        array.set(9, 7);
        assertEquals(7, readOnly.get(0));
        assertThrows(RuntimeException.class, () -> readOnly.set(0, 1));
        assertThrows(RuntimeException.class, call(FloatArray::initialize, readOnly, 1f)::runOnDevice);
        assertEquals(7, array.get(9));
        assertThrows(IllegalArgumentException.class, () -> IntArray.wrap(IntBuffer.allocate(4)));
        assertThrows(IllegalArgumentException.class, () -> IntArray.wrap(ByteBuffer.allocateDirect(8)));
        assertThrows(IllegalArgumentException.class, () -> IntArray.wrap(bytes.position(1)));
    }
}
