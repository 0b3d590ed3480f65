package gyre.plans;

import static gyre.plans.Plans.plan;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertNull;
import static uk.ac.manchester.tornado.api.enums.DataTransferMode.EVERY_EXECUTION;
import static uk.ac.manchester.tornado.api.enums.DataTransferMode.UNDER_DEMAND;

import java.io.IOException;
import java.io.InputStream;
import java.lang.ref.Reference;
import java.lang.ref.WeakReference;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.function.IntSupplier;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import uk.ac.manchester.tornado.api.TaskGraph;
import uk.ac.manchester.tornado.api.TornadoExecutionPlan;
import uk.ac.manchester.tornado.api.annotations.Parallel;
import uk.ac.manchester.tornado.api.exceptions.TornadoExecutionPlanException;
import uk.ac.manchester.tornado.api.exceptions.TornadoOutOfMemoryException;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;

/** Plans beside class loading and the collector. */
class LifetimesTest {
    private static final int LOADERS = 300;

    /** Its kernel reads a field of the class that is being initialised. */
    static final class Table {
        static final int[] STEP = {3};
        static final int[] MULTIPLES = new int[100];

        static {
            plan(new TaskGraph("g").task("t", Table::fill, MULTIPLES).transferToHost(EVERY_EXECUTION, MULTIPLES))
                    .execute();
        }

        private Table() { }

        static void fill(int[] out) {
            for (@Parallel int i = 0; i < out.length; i++) {
                out[i] = i * STEP[0];
            }
        }
    }

    /** A program that is loaded many times over, and keeps its plan in a static field. */
    public static final class Plugin implements IntSupplier {
        private static TornadoExecutionPlan kept;

        @Override
        public int getAsInt() {
            int[] data = new int[10];
            kept = new TornadoExecutionPlan(new TaskGraph("g").task("t", (int[] out) -> {
                for (@Parallel int i = 0; i < out.length; i++) {
                    out[i] = i * i;
                }
            }, data).transferToHost(EVERY_EXECUTION, data).snapshot());
            kept.execute();
            return data[9];
        }
    }

    private static final class PluginLoader extends ClassLoader {
        PluginLoader() {
            super(LifetimesTest.class.getClassLoader());
        }

        IntSupplier load() throws IOException, ReflectiveOperationException {
            String name = Plugin.class.getName();
            try (InputStream file = getResourceAsStream(name.replace('.', '/') + ".class")) {
                byte[] bytes = file.readAllBytes();
                return (IntSupplier) defineClass(name, bytes, 0, bytes.length).getConstructor().newInstance();
            }
        }
    }

    /** Prints whether there was a collection, after closing many plans and after dropping as many. */
    static final class Litter {
        private Litter() { }

        public static void main(String[] arguments) throws TornadoExecutionPlanException {
            WeakReference<Object> watched = new WeakReference<>(new Object());
            for (boolean closes : new boolean[] {true, false}) {
                for (int i = 0; i < 3000; i++) {
                    TornadoExecutionPlan plan = plan(new TaskGraph("g"));
                    if (closes) {
                        plan.close();
                    }
                }
                System.out.print(watched.get() == null ? "collected " : "kept ");
            }
        }
    }

    /** Drops plans whose arrays together would fill the heap, and then plans with much memory on the device. */
    static final class LargeLitter {
        private LargeLitter() { }

        public static void main(String[] arguments) {
            for (int i = 0; i < 8; i++) {
                int[] data = new int[8 << 20];
                plan(new TaskGraph("g").task("t", Plans::twice, data, data).transferToHost(EVERY_EXECUTION, data))
                        .execute();
            }
            IntArray data = new IntArray(24 << 20);
            System.gc();
            WeakReference<Object> watched = new WeakReference<>(new Object());
            for (int i = 0; i < 5; i++) {
                withDeviceCopy(data).execute();
            }
            System.out.print(watched.get() == null ? "collected" : "kept");
        }
    }

    /** Has no room for a second plan's memory unless the first, which it has dropped, is freed. */
    static final class Cramped {
        private Cramped() { }

        public static void main(String[] arguments) throws IOException, InterruptedException {
            IntArray data = new IntArray(24 << 20);
            withDeviceCopy(data).execute();
            String used = Files.readString(Path.of("/proc/self/status")).replaceAll("(?s).*VmData:\\s*(\\d+).*", "$1");
            new ProcessBuilder("prlimit", "--pid=" + ProcessHandle.current().pid(),
                    "--data=" + (Long.parseLong(used) * 1024 + data.getNumBytesOfSegment() / 2)).start().waitFor();
            TornadoExecutionPlan second = withDeviceCopy(data);
            second.execute();
            try {
                withDeviceCopy(data).execute();
            } catch (TornadoOutOfMemoryException e) {
                second.execute().transferToHost(data);
                System.out.print("full, " + data.get(0));
            }
        }
    }

    /** An object that holds the plan that runs its method. */
    static final class Solver {
        private int[] values = {1, 2, 3};
        private final TornadoExecutionPlan plan =
                plan(new TaskGraph("g").task("t", this::step).transferToHost(EVERY_EXECUTION, this));

        void step() {
            for (@Parallel int i = 0; i < values.length; i++) {
                values[i] *= 2;
            }
        }
    }

    /** Even the CPU device copies an array that is written and not fetched. */
    private static TornadoExecutionPlan withDeviceCopy(IntArray data) {
        return plan(new TaskGraph("g").task("t", Plans::increment, data).transferToHost(UNDER_DEMAND, data));
    }

    @Test
    @Tag("host")
    void droppedPlansCountByTheirSize() throws IOException {
        assertEquals("collected", Plans.launch(LargeLitter.class, "-XX:+UseSerialGC", "-Xmx120m",
                "-XX:MaxDirectMemorySize=1g"));
    }

    @Test
    @Tag("host")
    void droppedPlansAreFreedBeforeADeviceIsFull() throws IOException {
        assertEquals("full, 2", Plans.launch(Cramped.class, "-XX:+UseSerialGC", "-Xms200m"));
    }

    @Test
    void aPlanThatItsTaskLeadsBackToIsCollected() throws InterruptedException {
        Solver solver = new Solver();
        solver.plan.execute();
        assertEquals(6, solver.values[2]);
        WeakReference<Solver> watched = new WeakReference<>(solver);
        solver = null;
        Plans.awaitCollection(watched);
        assertNull(watched.get());
    }

    @Test
    void anArrayLivesUntilThePlanLetsGoOfIt() throws InterruptedException {
        Solver solver = new Solver();
        solver.plan.execute();
        WeakReference<int[]> old = new WeakReference<>(solver.values);
        solver.values = new int[] {5};
        System.gc();
        assertNotNull(old.get());
        solver.plan.execute();
        assertEquals(10, solver.values[0]);
        Plans.awaitCollection(old);
        assertNull(old.get());
        Reference.reachabilityFence(solver);
    }

    @Test
    @Tag("host")
    void droppedPlansBringOnACollection() throws IOException {
        assertEquals("kept collected ", Plans.launch(Litter.class, "-XX:+UseSerialGC", "-Xms600m", "-Xmn500m"));
    }

    @Test
    void aStaticInitialiserCanRunAPlan() {
        assertEquals(297, Table.MULTIPLES[99]);
    }

    private static WeakReference<ClassLoader> runPlugin() throws IOException, ReflectiveOperationException {
        PluginLoader loader = new PluginLoader();
        assertEquals(81, loader.load().getAsInt());
        return new WeakReference<>(loader);
    }

    // Enough loaders come and go that the compiler sweeps its table of classes.
    @Test
    void aDiscardedClassLoaderIsCollected() throws Exception {
        for (int round = 0; round < 2; round++) {
            WeakReference<ClassLoader> first = runPlugin();
            for (int i = 1; i < LOADERS; i++) {
                runPlugin();
            }
            Plans.awaitCollection(first);
            assertNull(first.get());
        }
    }
}
