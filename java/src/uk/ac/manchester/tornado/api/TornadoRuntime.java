package uk.ac.manchester.tornado.api;

import uk.ac.manchester.tornado.api.common.TornadoDevice;
import uk.ac.manchester.tornado.api.enums.TornadoVMBackendType;

/** The back ends that have a device on this machine. */
public interface TornadoRuntime {
    /** Returns a back end, or throws {@code TornadoBackendNotFound}. */
    TornadoBackend getBackend(int index);

    /** Swaps a back end with back end 0, whose device 0 becomes the default. */
    void setDefaultBackend(int index);

    /** Returns the kind of a back end. */
    TornadoVMBackendType getBackendType(int index);

    /** Returns the number of back ends, at least 1. */
    int getNumBackends();

    /** Returns the device of tasks that were given none. */
    TornadoDevice getDefaultDevice();

    /** Tells whether {@code tornado.profiler} is set. */
    boolean isProfilerEnabled();

    /** Returns false: the profiler does not measure power. */
    boolean isPowerMonitoringEnabled();
}
