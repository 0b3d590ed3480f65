package uk.ac.manchester.tornado.api.types.common;

import java.io.Serializable;
import java.nio.Buffer;

/**
 * A fixed number of primitive values of one type.
 *
 * @param <T> the buffer for that type
 */
public interface PrimitiveStorage<T extends Buffer> extends Serializable {
    /** Moves the buffer's remaining values into the first of these; too many are a BufferOverflowException. */
    void loadFromBuffer(T buffer);

    /** Returns a copy of the values. */
    T asBuffer();

    /** Returns the number of primitive values. */
    int size();
}
