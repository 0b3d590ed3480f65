package gyre.fuzz;

import java.util.function.IntUnaryOperator;

import gyre.kernels.Data;
import gyre.kernels.Things.Frame;
import gyre.kernels.Things.Gear;
import gyre.kernels.Things.Pair;
import gyre.kernels.Things.Shape;
import gyre.kernels.Things.Square;
import uk.ac.manchester.tornado.api.types.arrays.FloatArray;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;

/** What a generated kernel finds on the host: fields and tables to read, and outputs with slots for each id. */
public final class Host {
    private static final int TABLE_LENGTH = 64;

    public static final int[] TABLE = {3, -7, 11, 19, -23, 31, 43, -59};
    public static final int[] WIDE_TABLE = new Data(0).edgyInts(TABLE_LENGTH);

    /** The number of ids. */
    public final int n;
    public final int[] bound;
    public int eight = 8;
    /** Not zero. */
    public int scale;
    public final byte narrow;
    public final char letter;
    public long wide;
    public boolean flag;
    public final Pair inner;
    public final Shape shape;
    public final Gear gear;
    public final IntUnaryOperator step;

    public final int[] ints;
    public final byte[] bytes;
    public final short[] shorts;
    public final char[] chars;
    public final long[] longs;
    public final float[] floats;
    public final double[] doubles;
    public final boolean[] marks;
    public final IntArray natives;
    public final float[][] rows;

    /** These two have exactly one element for each id. */
    public final int[] each;
    public final FloatArray reals;

    /** These two have a row of 24 for each id. */
    public final int[] wideRows;
    public final int[] outRows;

    /** Four slots for each id, and one for code outside the loops. */
    public final int[] outInts;
    /** Two slots for each id. */
    public final FloatArray outFloats;
    public final double[] outDoubles;
    public final byte[] outBytes;

    public Host(Data data, int n) {
        this.n = n;
        bound = new int[] {n};
        ints = data.edgyInts(TABLE_LENGTH);
        bytes = data.bytes(TABLE_LENGTH);
        shorts = data.shorts(TABLE_LENGTH);
        chars = data.chars(TABLE_LENGTH);
        longs = data.edgyLongs(TABLE_LENGTH);
        floats = data.edgyFloats(TABLE_LENGTH);
        doubles = data.edgyDoubles(TABLE_LENGTH);
        marks = data.booleans(TABLE_LENGTH);
        natives = data.intArray(TABLE_LENGTH, -9, 40);
        rows = new float[][] {data.floats(8), data.floats(11), data.edgyFloats(16), data.floats(9)};

        scale = bytes[0] | 1;
        narrow = bytes[1];
        letter = chars[0];
        wide = longs[0];
        flag = marks[0];
        inner = new Pair(ints[0], floats[0]);
        shape = marks[1] ? new Square(ints[1]) : new Frame(ints[1], 3, 1);
        gear = Gear.ALL[chars[1] % Gear.ALL.length];
        int added = ints[2];
        step = marks[2] ? Integer::reverse : value -> value * 5 + added;

        each = data.edgyInts(n);
        reals = FloatArray.fromArray(data.edgyFloats(n));
        wideRows = data.ints(24 * n, -9, 99);
        outRows = data.ints(24 * n);
        outInts = data.ints(4 * n + 1);
        outFloats = data.floatArray(2 * n);
        outDoubles = data.doubles(n);
        outBytes = data.bytes(n);
    }
}
