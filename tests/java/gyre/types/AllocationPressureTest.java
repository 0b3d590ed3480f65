package gyre.types;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import uk.ac.manchester.tornado.api.types.arrays.ByteArray;

/** Unreachable arrays are freed even when the heap itself never fills. */
class AllocationPressureTest {
    private static final int ARRAY_MEBIBYTES = 16;
    private static final int TOTAL_MEBIBYTES = 1280;

    @Test
    void residentMemoryStaysWellBelowWhatWasAllocated() throws IOException, InterruptedException {
        Process child = new ProcessBuilder(Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-Xmx128m", "-cp", System.getProperty("java.class.path"), getClass().getName())
                .redirectError(ProcessBuilder.Redirect.INHERIT).start();
        String peak = new String(child.getInputStream().readAllBytes());
        assertEquals(0, child.waitFor());
        assertTrue(Long.parseLong(peak.replaceAll("\\D", "")) / 1024 < TOTAL_MEBIBYTES / 2, peak);
    }

    /** Allocates, then prints the peak of resident memory in KiB. */
    public static void main(String[] arguments) throws IOException {
        for (int i = 0; i < TOTAL_MEBIBYTES / ARRAY_MEBIBYTES; i++) {
            new ByteArray(ARRAY_MEBIBYTES << 20).set(0, (byte) 1);
        }
        Files.readAllLines(Path.of("/proc/self/status")).stream()
                .filter(line -> line.startsWith("VmHWM")).forEach(System.out::println);
    }
}
