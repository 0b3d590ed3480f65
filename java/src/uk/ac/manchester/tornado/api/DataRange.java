package uk.ac.manchester.tornado.api;

import gyre.internal.Graph;
import uk.ac.manchester.tornado.api.types.arrays.TornadoNativeArray;

/** A part of a native array, for {@link TornadoExecutionResult#transferToHost(DataRange)}. */
public class DataRange {
    private final TornadoNativeArray array;
    private long offset;
    private long size;

    /** Makes a range over a whole array. */
    public DataRange(TornadoNativeArray array) {
        this.array = Graph.require(array, "The array of a range");
    }

    /** Sets the index of the first element. */
    public DataRange withOffset(long first) {
        offset = first;
        return this;
    }

    /** Sets the number of elements. 0 means all from the offset on. */
    public DataRange withSize(long count) {
        size = count;
        return this;
    }

    /** Returns the index of the first element. */
    public long getOffset() {
        return offset;
    }

    /** Returns the number of elements. */
    public long getPartialSize() {
        return size == 0 ? array.getSize() - offset : size;
    }

    /** Has no effect: a range is always ready for use. */
    public void materialize() { }

    /** Returns the array. */
    public TornadoNativeArray getArray() {
        return array;
    }
}
