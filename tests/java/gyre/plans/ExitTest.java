package gyre.plans;

import static gyre.plans.Plans.plan;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.io.IOException;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.api.Test;
import uk.ac.manchester.tornado.api.TaskGraph;
import uk.ac.manchester.tornado.api.TornadoExecutionPlan;
import uk.ac.manchester.tornado.api.exceptions.TornadoExecutionPlanException;

/** The end of a JVM whose other threads are running kernels, and compiling them. */
class ExitTest {
    private static final int STATUS = 7;

    static final class Program {
        private Program() { }

        private static void repeat(boolean compiles, CountDownLatch underWay) {
            Thread thread = new Thread(() -> {
                while (true) {
                    close(plan(new TaskGraph("g").task("t", compiles ? Program::spinAgain : ThreadsTest::spin,
                            new int[1 << 12], compiles ? 1 : 1 << 12)));
                    TornadoExecutionPlan.DEFAULT_DEVICE.clean();
                    underWay.countDown();
                }
            });
            thread.setDaemon(true);
            thread.start();
        }

        private static void spinAgain(int[] out, int steps) {
            ThreadsTest.spin(out, steps + 1);
        }

        private static void close(TornadoExecutionPlan plan) {
            try {
                plan.execute();
                plan.close();
            } catch (TornadoExecutionPlanException e) {
                throw new IllegalStateException(e);
            }
        }

        public static void main(String[] arguments) throws InterruptedException {
            CountDownLatch underWay = new CountDownLatch(4);
            repeat(false, underWay);
            repeat(true, underWay);
            underWay.await();
            if ("exit".equals(System.getProperty("end"))) {
                System.exit(STATUS);
            }
        }
    }

    private static void assertEnds(int status, String how) throws IOException, InterruptedException {
        Process process = Plans.start(Program.class, "-Dgyre.device=" + System.getProperty("gyre.device"),
                "-Dgyre.cache=false", "-Dend=" + how);
        assertEquals("", Plans.outputOf(process));
        assertEquals(status, process.waitFor());
    }

    @Test
    void exitEndsItWithItsStatus() throws IOException, InterruptedException {
        assertEnds(STATUS, "exit");
    }

    @Test
    void soDoesTheEndOfMain() throws IOException, InterruptedException {
        assertEnds(0, "return");
    }
}
