package gyre.internal;

import java.lang.reflect.Field;

/** The entry points of src/jni. Call {@link NativeLibrary#load} first. */
final class Native {
    // The runtime's run_purpose.
    static final int EXECUTE = 0;
    static final int WARM_UP = 1;
    static final int COMPILE = 2;

    private Native() { }

    static native int backendCount();

    static native int deviceCount(int backend);

    static native long deviceAt(int backend, int index);

    static native long defaultDevice();

    static native void promoteBackend(int backend);

    static native void promoteDevice(int backend, int index);

    static native long deviceNumber(long device, int which);

    static native String deviceText(long device, int which);

    static native String diagnose();

    /** Returns the bytes of all plans' copies of arrays, on all devices. */
    static native long deviceBytes();

    static native void unloadIdleKernels(long device);

    /** Warns if the property is not an option of Gyre's. */
    static native void checkOption(String key);

    static native long spellingDistance(String a, String b);

    static native long createPlan(Keeper keeper);

    static native void destroyPlan(long plan);

    static native void addGraph(long plan, String name, boolean sendsAlways);

    static native void addTask(long plan, String name, Object[] call);

    static native void addPrebuilt(long plan, String name, Object[] call, String entry, byte[] code, long[] words,
            byte[] atomics);

    static native void addRoutine(long plan, String name, Object[] call, Object[] arrays, byte[] code, long[] words);

    static native void addTransfer(long plan, Object object, int mode, String producer);

    static native void configure(long plan, String key, String value);

    static native void setGrid(long plan, int graph, int task, long[] grid);

    static native void setDevice(long plan, int graph, String task, long device);

    static native long deviceOf(long plan, int graph, String task);

    static native boolean run(long plan, int graph, int purpose);

    static native void send(long plan, int graph, Object object);

    static native void fetch(long plan, Object object);

    static native void fetchRange(long plan, Object array, long first, long count);

    static native void map(long plan, int viewGraph, Object view, int sourceGraph, Object source, long offset);

    static native long memoryInUse(long plan);

    static native void freeMemory(long plan);

    static native void noteNewArrays(long plan, int graph);

    static native void startCalls();

    static native long createSite(Keeper keeper, String name, Class<?> owner);

    static native void destroySite(long site);

    static native int runCall(long site, Keeper keeper, Object code, boolean usesResidents);

    static native long addResident(Object array);

    static native void removeResident(long resident);

    static native void fetchResident(long resident);

    static native void sendResident(long resident);

    static native void showResidents(boolean mayWriteAll);

    /** Does what plans have put off until the host reads, or writes, a native array. */
    static native void notice(Object storage, long watch, boolean writes);

    /** Gives up the results that a device holds for an array, which the host is about to overwrite whole. */
    static native void forgive(long watch);

    static native String profile(long plan, long[] counters);

    static native byte[][] compile(Keeper keeper, Object[] call, int[] localSize, String target, int form);

    /** Tells the listener how the task may be split, and returns whether some loop's iterations may meet. */
    static native boolean survey(Keeper keeper, Object code, Object[] arguments, SplitTask listener);

    /** Reads a reference field, whatever module it is in. */
    static native Object readField(Object object, Field field);

    /** The same for a static field. */
    static native Object readStatic(Class<?> owner, Field field);

    /** Returns the JDK's own MethodHandles.Lookup, to which no module is closed. */
    static native Object trustedLookup();

    /** Makes an exception with exactly this message. Its own constructor has already run, in the kernel. */
    static native Throwable construct(Class<? extends Throwable> type, String message);
}
