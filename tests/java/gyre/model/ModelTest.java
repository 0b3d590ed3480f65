package gyre.model;

import static org.junit.jupiter.api.Assertions.assertTrue;

import gyre.kernels.Settings;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import uk.ac.manchester.tornado.api.TornadoDeviceMap;
import uk.ac.manchester.tornado.api.TornadoExecutionPlan;
import uk.ac.manchester.tornado.api.common.TornadoDevice;
import uk.ac.manchester.tornado.api.enums.TornadoDeviceType;

/** Random plans against the documented rules. -Dtests.plans is how many, and -Dtests.seed is the first one's seed. */
@Tag("host")
class ModelTest {
    private static final int PLANS = Integer.getInteger("tests.plans", 60);
    private static final long FIRST_SEED = Long.getLong("tests.seed", 0);

    private long compared;
    private long open;

    private static boolean isCpu(TornadoDevice device) {
        return device.getPlatformName().equals("Native");
    }

    /** Returns a device with its own memory, the default if it is one, and then the CPU device. */
    private static List<TornadoDevice> devices() {
        TornadoDevice first = TornadoExecutionPlan.DEFAULT_DEVICE;
        Stream<TornadoDevice> second = new TornadoDeviceMap().getDevicesByType(TornadoDeviceType.ALL)
                .filter(device -> isCpu(device) != isCpu(first)).limit(1);
        return Stream.concat(Stream.of(first), second).sorted(Comparator.comparing(ModelTest::isCpu)).toList();
    }

    private void check(long seed, List<TornadoDevice> devices) {
        Scenario scenario = new Scenario(seed, devices);
        try {
            scenario.run();
        } catch (AssertionError e) {
            throw new AssertionError("Seed " + seed + " on " + devices + ": " + e.getMessage(), e.getCause());
        }
        compared += scenario.compared();
        open += scenario.open();
    }

    /** In this plan the chooser tries one graph on the JVM, between two on a device that leave its array undeclared. */
    @Test
    void aWriteOnTheJvmReachesOtherGraphs() {
        Settings.with("tornado.recover.bailout", "true", () -> check(13_302, devices()));
    }

    @Test
    void plansFollowTheRules() {
        List<TornadoDevice> devices = devices();
        Settings.with("tornado.recover.bailout", "true", () -> {
            for (long seed = FIRST_SEED; seed < FIRST_SEED + PLANS; seed++) {
                check(seed, devices);
                check(seed, devices.subList(devices.size() - 1, devices.size()));
            }
        });
        System.out.println(PLANS + " plans on " + devices + ": " + compared + " elements agree, " + open + " are open");
        assertTrue(open < compared / 4, "The model decides too little");
    }
}
