package gyre.internal;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import uk.ac.manchester.tornado.api.TornadoDeviceContext;
import uk.ac.manchester.tornado.api.TornadoTargetDevice;
import uk.ac.manchester.tornado.api.common.TornadoDevice;
import uk.ac.manchester.tornado.api.enums.TornadoDeviceType;
import uk.ac.manchester.tornado.api.enums.TornadoVMBackendType;
import uk.ac.manchester.tornado.api.memory.TornadoMemoryProvider;

/** A device of the runtime, under each of the interfaces that the API has for one. */
public final class Device implements TornadoDevice, TornadoTargetDevice, TornadoDeviceContext, TornadoMemoryProvider {
    /** Whichever device is the default when it is asked. */
    public static final Device DEFAULT = new Device(0);

    private static final Map<Long, Device> KNOWN = new ConcurrentHashMap<>();

    /** In the order of {@code device_number} in the JNI layer. */
    private enum Number {
        BACKEND_INDEX, INDEX, MEMORY, LARGEST_ARRAY, LOCAL_MEMORY, COMPUTE_UNITS, GROUP_SIZE, GROUP_X, GROUP_Y, GROUP_Z,
        HAS_DOUBLES, ORDINAL
    }

    /** In the order of {@code device_text} in the JNI layer. */
    private enum Text {
        NAME, PLATFORM, VERSION, TYPE, BACKEND_TYPE, BACKEND_TITLE, HEADLINE, DESCRIPTION, LISTING
    }

    private final long handle;

    private Device(long handle) {
        this.handle = handle;
    }

    static Device of(long handle) {
        KNOWN.putIfAbsent(handle, new Device(handle));
        return KNOWN.get(handle);
    }

    long handle() {
        NativeLibrary.load();
        return handle == 0 ? Native.defaultDevice() : handle;
    }

    /** Returns the text of {@code gyre --devices}, with this device as the default. */
    String listing() {
        return get(Text.LISTING);
    }

    /** Returns the back end's name as {@code gyre --devices} shows it, which no option changes. */
    public String backendTitle() {
        return get(Text.BACKEND_TITLE);
    }

    /** Returns CUDA's own number for a CUDA device, and for another its index as it was first listed. */
    public int ordinal() {
        return (int) get(Number.ORDINAL);
    }

    @Override
    public void clean() {
        Native.unloadIdleKernels(handle());
    }

    @Override
    public String getDeviceName() {
        return get(Text.NAME);
    }

    @Override
    public String getDescription() {
        return getDeviceName() + " " + getDeviceType();
    }

    @Override
    public String getPlatformName() {
        return get(Text.PLATFORM);
    }

    @Override
    public TornadoDeviceContext getDeviceContext() {
        return this;
    }

    @Override
    public TornadoTargetDevice getPhysicalDevice() {
        return this;
    }

    @Override
    public TornadoTargetDevice getDevice() {
        return this;
    }

    @Override
    public TornadoMemoryProvider getMemoryProvider() {
        return this;
    }

    @Override
    public TornadoMemoryProvider getMemoryManager() {
        return this;
    }

    @Override
    public TornadoDeviceType getDeviceType() {
        return TornadoDeviceType.valueOf(get(Text.TYPE));
    }

    @Override
    public TornadoVMBackendType getTornadoVMBackend() {
        return TornadoVMBackendType.valueOf(get(Text.BACKEND_TYPE));
    }

    @Override
    public long getMaxAllocMemory() {
        return get(Number.LARGEST_ARRAY);
    }

    @Override
    public long getDeviceMaxAllocationSize() {
        return getMaxAllocMemory();
    }

    @Override
    public long getMaxGlobalMemory() {
        return get(Number.MEMORY);
    }

    @Override
    public long getDeviceGlobalMemorySize() {
        return getMaxGlobalMemory();
    }

    @Override
    public long getHeapSize() {
        return getMaxGlobalMemory();
    }

    @Override
    public long getDeviceLocalMemorySize() {
        return get(Number.LOCAL_MEMORY);
    }

    @Override
    public int getAvailableProcessors() {
        return (int) get(Number.COMPUTE_UNITS);
    }

    @Override
    public int getDeviceMaxComputeUnits() {
        return getAvailableProcessors();
    }

    @Override
    public long[] getDeviceMaxWorkgroupDimensions() {
        return new long[] {get(Number.GROUP_X), get(Number.GROUP_Y), get(Number.GROUP_Z)};
    }

    @Override
    public long[] getDeviceMaxWorkItemSizes() {
        return getDeviceMaxWorkgroupDimensions();
    }

    @Override
    public long[] getDeviceMaxWorkGroupSize() {
        return new long[] {getMaxThreadsPerBlock()};
    }

    @Override
    public int getMaxThreadsPerBlock() {
        return (int) get(Number.GROUP_SIZE);
    }

    @Override
    public String getDeviceOpenCLCVersion() {
        return get(Text.VERSION);
    }

    @Override
    public String getDeviceInfo() {
        return get(Text.DESCRIPTION);
    }

    @Override
    public int getBackendIndex() {
        return (int) get(Number.BACKEND_INDEX);
    }

    @Override
    public int getDriverIndex() {
        return getBackendIndex();
    }

    @Override
    public int getDeviceIndex() {
        return (int) get(Number.INDEX);
    }

    @Override
    public boolean isSPIRVSupported() {
        return getTornadoVMBackend() == TornadoVMBackendType.SPIRV;
    }

    @Override
    public boolean isPlatformFPGA() {
        return getDeviceType() == TornadoDeviceType.FPGA;
    }

    @Override
    public boolean isFP64Supported() {
        return get(Number.HAS_DOUBLES) != 0;
    }

    @Override
    public boolean equals(Object other) {
        return other instanceof Device device && handle() == device.handle();
    }

    @Override
    public int hashCode() {
        return Long.hashCode(handle());
    }

    @Override
    public String toString() {
        return get(Text.HEADLINE);
    }

    private long get(Number number) {
        return Native.deviceNumber(handle(), number.ordinal());
    }

    private String get(Text text) {
        return Native.deviceText(handle(), text.ordinal());
    }
}
