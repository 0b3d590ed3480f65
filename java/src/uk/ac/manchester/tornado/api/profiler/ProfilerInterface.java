package uk.ac.manchester.tornado.api.profiler;

/** The times, in nanoseconds, and sizes of one execution. */
public interface ProfilerInterface {
    /** Returns the time from start to finish. */
    long getTotalTime();

    /** Returns the sum of {@link #getTornadoCompilerTime} and {@link #getDriverInstallTime}. */
    long getCompileTime();

    /** Returns the time from bytecode to device code. */
    long getTornadoCompilerTime();

    /** Returns the time that the device took to load that code. */
    long getDriverInstallTime();

    /** Returns the sum of {@link #getDeviceWriteTime} and {@link #getDeviceReadTime}. */
    long getDataTransfersTime();

    /** Returns the time spent sending data. */
    long getDeviceWriteTime();

    /** Returns the time spent fetching data. */
    long getDeviceReadTime();

    /** Returns the host's time around the transfers: finding and allocating buffers. */
    long getDataTransferDispatchTime();

    /** Returns the host's time around the kernels: proving bounds and launching. */
    long getKernelDispatchTime();

    /** Returns the time in kernels, by the device's clock. */
    long getDeviceKernelTime();

    /** Returns all figures, for each graph and task, as JSON. */
    String getProfileLog();

    /** Returns the bytes sent. An array used in place counts as none. */
    long getTotalBytesCopyIn();

    /** Returns the bytes fetched. An array used in place counts as none. */
    long getTotalBytesCopyOut();

    /** Returns the bytes sent and fetched. */
    long getTotalBytesTransferred();

    /** Returns the bytes of the arrays that the graphs used, with their headers. */
    long getTotalDeviceMemoryUsage();
}
