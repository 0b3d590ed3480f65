package uk.ac.manchester.tornado.api.memory;

/** A device's memory. */
public interface TornadoMemoryProvider {
    /** Returns its size in bytes. */
    long getHeapSize();
}
