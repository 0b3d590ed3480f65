package gyre.internal;

import java.lang.ref.Cleaner;
import java.lang.reflect.Field;
import java.util.concurrent.atomic.AtomicLong;
import sun.misc.Unsafe;

/**
 * Collected native memory before JDK 22. Direct buffers would do, but they stop at 2 GiB.
 *
 * <p>The collector sees only the small owners, so allocation asks for a collection whenever the native memory in use
 * has doubled, or has grown by the size of the heap.
 */
final class RawMemory {
    static final Unsafe UNSAFE = findUnsafe();

    private static final long LEAST_GROWTH = 256L << 20;
    private static final Cleaner CLEANER = Cleaner.create();
    private static final AtomicLong IN_USE = new AtomicLong();
    private static long sinceCollection;

    private RawMemory() { }

    /** Returns the address of zeroed memory that lasts as long as its owner. */
    static long allocate(Object owner, long bytes) {
        if (collectionIsDue(bytes)) {
            System.gc();
        }
        long address = UNSAFE.allocateMemory(bytes);
        IN_USE.addAndGet(bytes);
        CLEANER.register(owner, () -> {
            UNSAFE.freeMemory(address);
            IN_USE.addAndGet(-bytes);
        });
        UNSAFE.setMemory(address, bytes, (byte) 0);
        return address;
    }

    private static synchronized boolean collectionIsDue(long bytes) {
        long survivors = IN_USE.get() - sinceCollection;
        long allowance = Math.max(LEAST_GROWTH, Math.min(survivors, Runtime.getRuntime().maxMemory()));
        boolean due = sinceCollection + bytes > allowance;
        sinceCollection = due ? bytes : sinceCollection + bytes;
        return due;
    }

    private static Unsafe findUnsafe() {
        try {
            Field field = Unsafe.class.getDeclaredField("theUnsafe");
            field.setAccessible(true);
            return (Unsafe) field.get(null);
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException("Native arrays need the module jdk.unsupported before JDK 22", e);
        }
    }
}
