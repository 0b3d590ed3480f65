package gyre.plans;

import static gyre.plans.Plans.assertAll;
import static gyre.plans.Plans.assertFails;
import static gyre.plans.Plans.plan;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static uk.ac.manchester.tornado.api.enums.DataTransferMode.EVERY_EXECUTION;

import java.io.IOException;
import java.io.RandomAccessFile;
import java.lang.foreign.Arena;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import uk.ac.manchester.tornado.api.TaskGraph;
import uk.ac.manchester.tornado.api.TornadoExecutionPlan;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;

/** Arrays in a file that is truncated under them. A fault here ends the JVM. */
class MappedFilesTest {
    private static final long HEADER = 16;

    private RandomAccessFile file;

    @BeforeEach
    void open(@TempDir Path folder) throws IOException {
        file = new RandomAccessFile(folder.resolve("array").toFile(), "rw");
    }

    @AfterEach
    void close() throws IOException {
        file.close();
    }

    private IntArray map(int length) throws IOException {
        return IntArray.fromSegmentShallow(
                file.getChannel().map(FileChannel.MapMode.READ_WRITE, 0, HEADER + 4L * length, Arena.ofAuto()));
    }

    private static TornadoExecutionPlan doubling(IntArray from, IntArray to) {
        return plan(new TaskGraph("g").transferToDevice(EVERY_EXECUTION, from).task("t", Plans::add, from, from, to)
                .transferToHost(EVERY_EXECUTION, to));
    }

    @ParameterizedTest
    @CsvSource({"5000, true", "5000, false", "3000000, true", "3000000, false"})
    void anExecutionThrowsUntilTheFileIsWholeAgain(int length, boolean isInput) throws IOException {
        IntArray from = isInput ? map(length) : new IntArray(length);
        IntArray to = isInput ? new IntArray(length) : map(length);
        TornadoExecutionPlan plan = doubling(from, to);
        plan.withWarmUpIterations(4);
        file.setLength(4096);
        assertFails(InternalError.class, "truncated", plan::execute);
        assertFails(InternalError.class, "truncated", plan::execute);
        file.setLength(HEADER + 4L * length);
        from.init(4);
        plan.execute();
        assertAll(8, to);
    }

    @ParameterizedTest
    @CsvSource({"true", "false"})
    void soDoesOneThatIsUnderWay(boolean isInput) throws Exception {
        int length = 1 << 22;
        IntArray mapped = map(length);
        IntArray other = new IntArray(length);
        TornadoExecutionPlan plan = isInput ? doubling(mapped, other) : doubling(other, mapped);
        for (int round = 0; round < 8; round++) {
            file.setLength(HEADER + 4L * length);
            CountDownLatch hasRun = new CountDownLatch(1);
            CompletableFuture<?> outcome = CompletableFuture.runAsync(() -> assertThrows(InternalError.class, () -> {
                while (plan.execute().isReady()) {
                    hasRun.countDown();
                }
            })).whenComplete((nothing, thrown) -> hasRun.countDown());
            hasRun.await();
            Thread.sleep(round);
            file.setLength(0);
            outcome.join();
        }
    }

    @Test
    void theJvmStillCatchesItsOwnFaults() throws IOException {
        IntArray mapped = map(5000);
        doubling(mapped, new IntArray(5000)).execute();
        file.setLength(0);
        assertThrows(InternalError.class, () -> {
            mapped.toHeapArray();
            Thread.sleep(1); // the JVM may throw a little late
        });
    }
}
