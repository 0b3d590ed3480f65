package uk.ac.manchester.tornado.api;

import uk.ac.manchester.tornado.api.memory.TornadoMemoryProvider;

/** Further facts about a device. */
public interface TornadoDeviceContext {
    /** Returns its limits. */
    TornadoTargetDevice getDevice();

    /** Returns its memory. */
    TornadoMemoryProvider getMemoryManager();

    /** Tells whether it is an FPGA. */
    boolean isPlatformFPGA();

    /** Tells whether it computes with doubles. */
    boolean isFP64Supported();

    /** Returns its index in its back end. */
    int getDeviceIndex();

    /** Returns the maker's name for it. */
    String getDeviceName();

    /** Returns the index of its back end. */
    int getDriverIndex();
}
