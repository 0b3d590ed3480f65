package gyre.plans;

import static gyre.plans.Plans.plan;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static uk.ac.manchester.tornado.api.enums.DataTransferMode.EVERY_EXECUTION;

import java.io.IOException;
import java.io.InputStream;
import java.lang.ref.WeakReference;
import java.util.function.IntSupplier;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import uk.ac.manchester.tornado.api.TaskGraph;
import uk.ac.manchester.tornado.api.TornadoExecutionPlan;
import uk.ac.manchester.tornado.api.annotations.Parallel;
import uk.ac.manchester.tornado.api.exceptions.TornadoExecutionPlanException;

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

    /** A program that is loaded many times over, and never closes its plan. */
    public static final class Plugin implements IntSupplier {
        @Override
        public int getAsInt() {
            int[] data = new int[10];
            new TornadoExecutionPlan(new TaskGraph("g").task("t", (int[] out) -> {
                for (@Parallel int i = 0; i < out.length; i++) {
                    out[i] = i * i;
                }
            }, data).transferToHost(EVERY_EXECUTION, data).snapshot()).execute();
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
