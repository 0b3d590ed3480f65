package uk.ac.manchester.tornado.api;

/** A device's limits. Sizes of memory are in bytes. */
public interface TornadoTargetDevice {
    /** Returns the maker's name for the device. */
    String getDeviceName();

    /** Returns the size of its memory. */
    long getDeviceGlobalMemorySize();

    /** Returns the room for one group's local arrays. */
    long getDeviceLocalMemorySize();

    /** Returns the threads of a CPU, or the multiprocessors of a GPU. */
    int getDeviceMaxComputeUnits();

    /** Returns the largest x, y and z of a group. */
    long[] getDeviceMaxWorkItemSizes();

    /** Returns one number: the most work-items in a group. */
    long[] getDeviceMaxWorkGroupSize();

    /** Returns the most work-items in a group. */
    int getMaxThreadsPerBlock();

    /** Returns the size of the largest array. */
    long getDeviceMaxAllocationSize();

    /** Returns the lines that {@code gyre --devices} shows. */
    String getDeviceInfo();
}
