package gyre.bench.kernels;

import java.util.SplittableRandom;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.ObjIntConsumer;
import java.util.stream.IntStream;
import uk.ac.manchester.tornado.api.types.arrays.DoubleArray;
import uk.ac.manchester.tornado.api.types.arrays.FloatArray;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;

/** Arrays of random numbers, new in each run, filled on all cores. */
public final class RandomData {
    private static final int BLOCK = 1 << 16;

    private RandomData() { }

    public static FloatArray floats(int size) {
        return floats(size, -1, 1);
    }

    static FloatArray floats(int size, float low, float high) {
        FloatArray array = new FloatArray(size);
        fill(size, (random, i) -> array.set(i, random.nextFloat(low, high)));
        return array;
    }

    static DoubleArray doubles(int size) {
        DoubleArray array = new DoubleArray(size);
        fill(size, (random, i) -> array.set(i, random.nextDouble(-1, 1)));
        return array;
    }

    static IntArray ints(int size, int low, int bound) {
        IntArray array = new IntArray(size);
        fill(size, (random, i) -> array.set(i, random.nextInt(low, bound)));
        return array;
    }

    static void fill(int size, ObjIntConsumer<SplittableRandom> setter) {
        IntStream.range(0, (size + BLOCK - 1) / BLOCK).parallel().forEach(block -> {
            SplittableRandom random = new SplittableRandom(ThreadLocalRandom.current().nextLong());
            for (int i = block * BLOCK; i < Math.min(size, (block + 1) * BLOCK); i++) {
                setter.accept(random, i);
            }
        });
    }
}
