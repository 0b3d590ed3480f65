package gyre.spark;

import gyre.internal.Device;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.spark.TaskContext;
import org.apache.spark.resource.ResourceInformation;
import uk.ac.manchester.tornado.api.TornadoRuntime;
import uk.ac.manchester.tornado.api.common.TornadoDevice;
import uk.ac.manchester.tornado.api.runtime.TornadoRuntimeProvider;

/** Finds the device of the running Spark task. A GPU that Spark did not assign may be another task's, so is left. */
final class AssignedDevice {
    private AssignedDevice() { }

    static TornadoDevice find() {
        TornadoRuntime runtime = TornadoRuntimeProvider.getTornadoRuntime();
        boolean isNamed = !System.getProperty("gyre.device", "").isBlank();
        ResourceInformation gpus = TaskContext.get().resourcesJMap().get("gpu");
        if (gpus == null || gpus.addresses().length == 0) {
            return isNamed ? runtime.getDefaultDevice() : devicesOf(runtime, "CPU").get(0);
        }
        List<TornadoDevice> devices = isNamed
                ? runtime.getBackend(runtime.getDefaultDevice().getBackendIndex()).getAllDevices()
                : devicesOf(runtime, "CUDA");
        String address = gpus.addresses()[0].strip();
        // Gyre lists no GPU that it cannot use, so a device's place in the list may not be its ordinal.
        int ordinal = address.matches("[0-9]{1,9}") ? Integer.parseInt(address) : -1;
        return devices.stream().filter(device -> ((Device) device).ordinal() == ordinal).findAny()
                .orElseThrow(() -> new IllegalStateException("Spark assigned the GPU \"" + address
                        + "\", which is the ordinal of none of "
                        + (isNamed ? "the devices of gyre.device's back end: " : "this executor's CUDA devices: ")
                        + devices + ". Correct the discovery script, or name the GPUs' back end with -Dgyre.device"));
    }

    /** Stops at the first back end that fits, since each one that is looked at loads its driver. */
    private static List<TornadoDevice> devicesOf(TornadoRuntime runtime, String backend) {
        return IntStream.iterate(0, index -> index == 0 || index < runtime.getNumBackends(), index -> index + 1)
                .mapToObj(index -> runtime.getBackend(index).getAllDevices())
                .filter(devices -> ((Device) devices.get(0)).backendTitle().equals(backend))
                .findFirst().orElse(List.of());
    }
}
