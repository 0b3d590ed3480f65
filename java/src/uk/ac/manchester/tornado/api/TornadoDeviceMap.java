package uk.ac.manchester.tornado.api;

import java.util.List;
import java.util.Locale;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import uk.ac.manchester.tornado.api.common.TornadoDevice;
import uk.ac.manchester.tornado.api.enums.TornadoDeviceType;
import uk.ac.manchester.tornado.api.runtime.TornadoRuntimeProvider;

/** Searches the machine's back ends and devices. */
public class TornadoDeviceMap {
    private final List<TornadoBackend> backends;

    /** Finds every device. */
    public TornadoDeviceMap() {
        TornadoRuntime runtime = TornadoRuntimeProvider.getTornadoRuntime();
        backends = IntStream.range(0, runtime.getNumBackends()).<TornadoBackend>mapToObj(runtime::getBackend).toList();
    }

    /** Returns the number of back ends that have a device. */
    public int getNumBackends() {
        return backends.size();
    }

    /** Returns the back ends that have a device. */
    public List<TornadoBackend> getAllBackends() {
        return backends;
    }

    /** Returns the back ends that pass a test. */
    public List<TornadoBackend> getBackendsWithPredicate(Predicate<? super TornadoBackend> test) {
        return backends.stream().filter(test).toList();
    }

    /** Returns the back ends with a device that passes a test. */
    public List<TornadoBackend> getBackendsWithDevicePredicate(Predicate<? super TornadoDevice> test) {
        return getBackendsWithPredicate(backend -> backend.getAllDevices().stream().anyMatch(test));
    }

    /** Returns the devices whose name contains a text, in any letter case. */
    public Stream<TornadoDevice> getDevicesByName(String part) {
        String wanted = part.toLowerCase(Locale.ROOT);
        return devices().filter(device -> device.getDeviceName().toLowerCase(Locale.ROOT).contains(wanted));
    }

    /** Returns the devices of a type. */
    public Stream<TornadoDevice> getDevicesByType(TornadoDeviceType type) {
        return devices().filter(device -> type == TornadoDeviceType.ALL || device.getDeviceType() == type);
    }

    private Stream<TornadoDevice> devices() {
        return backends.stream().flatMap(backend -> backend.getAllDevices().stream());
    }
}
