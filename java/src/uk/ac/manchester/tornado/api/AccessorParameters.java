package uk.ac.manchester.tornado.api;

import uk.ac.manchester.tornado.api.common.Access;

/** The arguments of a prebuilt task, each with what the kernel does to it. */
public class AccessorParameters {
    private final PairAccessor[] accessors;

    /** An argument and its access. */
    public record PairAccessor(Object object, Access access) { }

    /** Makes room for this many arguments. */
    public AccessorParameters(int count) {
        accessors = new PairAccessor[count];
    }

    /** Sets an argument: a native or primitive array, or a number. */
    public void set(int index, Object object, Access access) {
        accessors[index] = new PairAccessor(object, access);
    }

    /** Returns the number of arguments. */
    public int numAccessors() {
        return accessors.length;
    }

    /** Returns an argument, or null if it is not set. */
    public PairAccessor getAccessor(int index) {
        return accessors[index];
    }
}
