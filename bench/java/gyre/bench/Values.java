package gyre.bench;

import gyre.bench.kernels.Workload;
import gyre.bench.kernels.Workload.Check;
import java.lang.reflect.Array;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;
import java.util.function.IntConsumer;
import java.util.function.IntPredicate;
import java.util.function.IntToDoubleFunction;
import java.util.stream.IntStream;
import uk.ac.manchester.tornado.api.types.HalfFloat;
import uk.ac.manchester.tornado.api.types.arrays.ByteArray;
import uk.ac.manchester.tornado.api.types.arrays.DoubleArray;
import uk.ac.manchester.tornado.api.types.arrays.FloatArray;
import uk.ac.manchester.tornado.api.types.arrays.HalfFloatArray;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;
import uk.ac.manchester.tornado.api.types.arrays.TornadoNativeArray;

/** Moves and compares the elements of native and Java arrays, as the bytes that the native peers read. */
final class Values {
    private static final int BLOCK = 1 << 16;

    private Values() { }

    static int length(Object array) {
        if (array instanceof float[][] rows) {
            return rows.length * rows[0].length;
        }
        return array instanceof TornadoNativeArray elements ? elements.getSize() : Array.getLength(array);
    }

    static int byteCount(Object array) {
        if (array instanceof TornadoNativeArray elements) {
            return (int) elements.getNumBytesOfSegment();
        }
        return length(array) * (array instanceof byte[] ? 1 : array instanceof short[] ? Short.BYTES
                : array instanceof double[] ? Double.BYTES : Float.BYTES);
    }

    static ByteBuffer bytesOf(TornadoNativeArray array) {
        return bytesOf(List.of(array));
    }

    /** One array after another. */
    static ByteBuffer bytesOf(List<?> arrays) {
        ByteBuffer bytes = ByteBuffer.allocate(arrays.stream().mapToInt(Values::byteCount).sum());
        int offset = 0;
        for (Object array : arrays) {
            store(array, bytes.slice(offset, byteCount(array)).order(ByteOrder.nativeOrder()));
            offset += byteCount(array);
        }
        return bytes.order(ByteOrder.nativeOrder());
    }

    static void store(Object array, ByteBuffer bytes) {
        if (array instanceof float[] floats) {
            bytes.asFloatBuffer().put(floats);
        } else if (array instanceof double[] doubles) {
            bytes.asDoubleBuffer().put(doubles);
        } else if (array instanceof int[] ints) {
            bytes.asIntBuffer().put(ints);
        } else if (array instanceof short[] shorts) {
            bytes.asShortBuffer().put(shorts);
        } else if (array instanceof byte[] weights) {
            bytes.put(0, weights);
        } else {
            storeNative((TornadoNativeArray) array, bytes);
        }
    }

    private static void storeNative(TornadoNativeArray array, ByteBuffer bytes) {
        inBlocks(array, i -> {
            if (array instanceof FloatArray floats) {
                bytes.putFloat(i * Float.BYTES, floats.get(i));
            } else if (array instanceof IntArray ints) {
                bytes.putInt(i * Integer.BYTES, ints.get(i));
            } else if (array instanceof ByteArray weights) {
                bytes.put(i, weights.get(i));
            } else if (array instanceof HalfFloatArray halves) {
                bytes.putShort(i * Short.BYTES, halves.get(i).getHalfFloatValue());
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
        compare(reader(kind, gyre, 0), name, reader(kind, other, 0), ranges, tolerance,
                workload.check() == Check.CHAOTIC ? 0.01 : 0);
    }

    /** The last argument is the share of the elements that may differ. */
    static void compare(IntToDoubleFunction gyre, String name, IntToDoubleFunction other, List<Range> ranges,
            double tolerance, double mayDiffer) {
        List<Range> pieces = ranges.stream().flatMap(range -> range.split(range.size() / BLOCK + 1).stream()).toList();
        long count = pieces.stream().mapToLong(Range::size).sum();
        double typical = pieces.parallelStream().mapToDouble(piece -> {
            double sum = 0;
            for (int i = piece.from(); i < piece.to(); i++) {
                sum += Math.abs(other.applyAsDouble(i));
            }
            return sum;
        }).sum() / count;
        IntPredicate differs = i -> !(Math.abs(gyre.applyAsDouble(i) - other.applyAsDouble(i))
                <= tolerance * (typical + Math.abs(other.applyAsDouble(i))));
        long wrong = pieces.parallelStream().mapToLong(piece -> piece.indices().filter(differs).count()).sum();
        if (wrong > count * mayDiffer) {
            int i = pieces.stream().flatMapToInt(Range::indices).filter(differs).findFirst().orElseThrow();
            throw new IllegalStateException(String.format("%d of %d elements differ; at %d Gyre has %s and %s has %s",
                    wrong, count, i, gyre.applyAsDouble(i), name, other.applyAsDouble(i)));
        }
    }

    /** The elements of an output. */
    static IntToDoubleFunction reader(Object array) {
        if (array instanceof float[] floats) {
            return i -> floats[i];
        } else if (array instanceof double[] doubles) {
            return i -> doubles[i];
        } else if (array instanceof int[] ints) {
            return i -> ints[i];
        } else if (array instanceof float[][] rows) {
            return i -> rows[i / rows[0].length][i % rows[0].length];
        } else if (array instanceof HalfFloatArray halves) {
            return i -> halves.get(i).getFloat32();
        }
        return ((FloatArray) array)::get;
    }

    /** The elements that start at an offset, which are of the same type as those of an array. */
    static IntToDoubleFunction reader(Object kind, ByteBuffer bytes, int offset) {
        if (kind instanceof FloatArray || kind instanceof float[]) {
            return i -> bytes.getFloat(offset + i * Float.BYTES);
        } else if (kind instanceof IntArray || kind instanceof int[]) {
            return i -> bytes.getInt(offset + i * Integer.BYTES);
        } else if (kind instanceof HalfFloatArray) {
            return i -> new HalfFloat(bytes.getShort(offset + i * Short.BYTES)).getFloat32();
        }
        return i -> bytes.getDouble(offset + i * Double.BYTES);
    }
}
