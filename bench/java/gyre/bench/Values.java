package gyre.bench;

import gyre.bench.kernels.Workload;
import gyre.bench.kernels.Workload.Check;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;
import java.util.function.IntConsumer;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import uk.ac.manchester.tornado.api.types.arrays.ByteArray;
import uk.ac.manchester.tornado.api.types.arrays.DoubleArray;
import uk.ac.manchester.tornado.api.types.arrays.FloatArray;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;
import uk.ac.manchester.tornado.api.types.arrays.TornadoNativeArray;

/** Moves and compares the elements of a workload's arrays, as the bytes that the native peers read. */
final class Values {
    private static final int BLOCK = 1 << 16;

    private Values() { }

    static ByteBuffer bytesOf(TornadoNativeArray array) {
        ByteBuffer bytes = ByteBuffer.allocate((int) array.getNumBytesOfSegment()).order(ByteOrder.nativeOrder());
        store(array, bytes);
        return bytes;
    }

    static void store(TornadoNativeArray array, ByteBuffer bytes) {
        inBlocks(array, i -> {
            if (array instanceof FloatArray floats) {
                bytes.putFloat(i * Float.BYTES, floats.get(i));
            } else if (array instanceof IntArray ints) {
                bytes.putInt(i * Integer.BYTES, ints.get(i));
            } else if (array instanceof ByteArray weights) {
                bytes.put(i, weights.get(i));
            } else {
                bytes.putDouble(i * Double.BYTES, ((DoubleArray) array).get(i));
            }
        });
    }

    static void load(TornadoNativeArray array, ByteBuffer bytes) {
        inBlocks(array, i -> {
            if (array instanceof FloatArray floats) {
                floats.set(i, bytes.getFloat(i * Float.BYTES));
            } else if (array instanceof IntArray ints) {
                ints.set(i, bytes.getInt(i * Integer.BYTES));
            } else if (array instanceof ByteArray weights) {
                weights.set(i, bytes.get(i));
            } else {
                ((DoubleArray) array).set(i, bytes.getDouble(i * Double.BYTES));
            }
        });
    }

    private static void inBlocks(TornadoNativeArray array, IntConsumer action) {
        int size = array.getSize();
        IntStream.range(0, (size + BLOCK - 1) / BLOCK).parallel().forEach(block -> {
            for (int i = block * BLOCK; i < Math.min(size, (block + 1) * BLOCK); i++) {
                action.accept(i);
            }
        });
    }

    /**
     * Throws unless Gyre's output agrees with another's in the given ranges. Integers must be equal. The others may
     * differ by rounding, which is judged against the element and its neighbours together, since sums can cancel.
     */
    static void compare(Workload workload, ByteBuffer gyre, String name, ByteBuffer other, List<Range> ranges) {
        TornadoNativeArray kind = workload.output();
        double tolerance = kind instanceof IntArray ? 0 : kind instanceof DoubleArray ? 1e-12 : 2e-4;
        List<Range> pieces = ranges.stream().flatMap(range -> range.split(range.size() / BLOCK + 1).stream()).toList();
        long count = pieces.stream().mapToLong(Range::size).sum();
        double typical = pieces.parallelStream().mapToDouble(piece -> {
            double sum = 0;
            for (int i = piece.from(); i < piece.to(); i++) {
                sum += Math.abs(at(kind, other, i));
            }
            return sum;
        }).sum() / count;
        IntPredicate differs = i -> !(Math.abs(at(kind, gyre, i) - at(kind, other, i))
                <= tolerance * (typical + Math.abs(at(kind, other, i))));
        long wrong = pieces.parallelStream().mapToLong(piece -> piece.indices().filter(differs).count()).sum();
        if (wrong > (workload.check() == Check.CHAOTIC ? count / 100 : 0)) {
            int i = pieces.stream().flatMapToInt(Range::indices).filter(differs).findFirst().orElseThrow();
            throw new IllegalStateException(String.format("%d of %d elements differ; at %d Gyre has %s and %s has %s",
                    wrong, count, i, at(kind, gyre, i), name, at(kind, other, i)));
        }
    }

    private static double at(TornadoNativeArray kind, ByteBuffer bytes, int i) {
        if (kind instanceof FloatArray) {
            return bytes.getFloat(i * Float.BYTES);
        }
        return kind instanceof IntArray ? bytes.getInt(i * Integer.BYTES) : bytes.getDouble(i * Double.BYTES);
    }
}
