package gyre.fuzz;

import java.util.Arrays;

import gyre.kernels.Data;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;

/** What the iterations of a {@link Meetings} program find on the host: sizes, keys, and fields to accumulate into. */
public final class Shared {
    private static final int MAX_RANK = 5;
    private static final int SHORTEST_SIDE = 3;

    /** The sides of the nest, innermost first. Those beyond its rank are 1. */
    public final int n;
    public final int m;
    public final int third;
    public final int fourth;
    public final int fifth;
    /** The product of the sides, and at least 1. */
    public final int volume;
    /** The same with a border of one element all round. */
    public final int room;
    public final int longest;
    public final int square;

    public int two = 2;
    /** A stride of 0 or 1. */
    public int unit;
    /** A row length, which may be less than n. */
    public final int pitch;
    /** A distance between iterations: within a vector, a group or a thread's share, or beyond the loop. */
    public final int reach;
    /** Some iteration. */
    public final int late;

    /** At least 8. */
    public final int bins;
    /** A bin for each iteration. A few of the wild ones are out of bounds. */
    public final int[] keys;
    public final int[] wildKeys;
    public final long[] noise;

    public byte byteTotal = 1;
    public short shortTotal = 1;
    public char charTotal = 1;
    public int intTotal = 1;
    public long longTotal = 1;
    public float floatTotal = 1;
    public double doubleTotal = 1;
    public int count;
    public int at = -1;
    public boolean found;

    /** These three have an element for each bin. */
    public final boolean[] flags;
    public final IntArray natives;
    public final int[][] rows;

    /** An output for each iteration, and four more for what locals hold at the end. */
    public final long[] integers;
    public final double[] reals;
    /** As long as the kernel's own arrays. */
    public int[] where;

    /** The nest gets about so many iterations, shared unevenly among its loops. */
    public Shared(Data data, int rank, int iterations) {
        int[] sides = sides(data, rank, iterations);
        n = sides[0];
        m = sides[1];
        third = sides[2];
        fourth = sides[3];
        fifth = sides[4];
        volume = Arrays.stream(sides).reduce(1, (product, side) -> product * Math.max(side, 1));
        room = Arrays.stream(sides, 0, rank).reduce(1, (product, side) -> product * (side + 2));
        longest = Arrays.stream(sides).max().orElseThrow();
        square = (int) Math.sqrt(volume);

        unit = pick(data, 0, 1, 1);
        pitch = pick(data, n, n, n + 2, Math.max(n - 1, 0), n / 2, 1, 0);
        reach = pick(data, 0, 1, 3, 4, 8, 15, 16, 32, 64, 256, n / 16, n / 3, n / 2);
        late = data.ints(1, 0, volume)[0];

        bins = pick(data, 8, 9, 16, 256, 256, 5000, 70000);
        keys = data.ints(volume, 0, pick(data, bins, bins, bins, 2));
        wildKeys = keys.clone();
        for (int place : data.ints(3, 0, volume)) {
            wildKeys[place] = -1 - place;
        }
        noise = data.longs(volume);

        flags = data.booleans(bins);
        natives = data.intArray(bins);
        rows = new int[][] {data.ints(bins), data.ints(bins + 1)};
        integers = new long[volume + 4];
        reals = new double[volume + 4];
    }

    private static int[] sides(Data data, int rank, int iterations) {
        int[] sides = new int[MAX_RANK];
        Arrays.fill(sides, 1);
        double[] weights = Arrays.stream(data.doubles(rank, 0.05, 1)).map(weight -> weight * weight).toArray();
        double spare = Math.max(1, iterations / Math.pow(SHORTEST_SIDE, rank));
        double whole = Arrays.stream(weights).sum();
        for (int i = 0; i < rank; i++) {
            sides[i] = (int) (SHORTEST_SIDE * Math.pow(spare, weights[i] / whole));
        }
        if (iterations < SHORTEST_SIDE) {
            sides[data.ints(1, 0, rank)[0]] = iterations;
        }
        return sides;
    }

    private static int pick(Data data, int... options) {
        return options[data.ints(1, 0, options.length)[0]];
    }
}
