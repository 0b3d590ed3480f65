package gyre.plans;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static uk.ac.manchester.tornado.api.enums.DataTransferMode.EVERY_EXECUTION;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import uk.ac.manchester.tornado.api.TaskGraph;
import uk.ac.manchester.tornado.api.TornadoExecutionPlan;
import uk.ac.manchester.tornado.api.annotations.Parallel;
import uk.ac.manchester.tornado.api.enums.ProfilerMode;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;

/** The cache folder, seen from processes of their own. */
@Tag("host")
class CacheTest {
    @TempDir
    private Path folder;

    /** Runs one task, and prints its result and whether its kernel was generated. */
    static final class Program {
        private Program() { }

        public static void main(String[] arguments) {
            IntArray a = new IntArray(100);
            TaskGraph graph = new TaskGraph("g").task("t", (IntArray out) -> {
                for (@Parallel int i = 0; i < out.getSize(); i++) {
                    out.set(i, i * i);
                }
            }, a).transferToHost(EVERY_EXECUTION, a);
            String profile = new TornadoExecutionPlan(graph.snapshot()).withProfiler(ProfilerMode.SILENT).execute()
                    .getProfilerResult().getProfileLog();
            System.out.print(a.get(99) + (profile.contains("GENERATION_TIME\": \"0\"") ? " loaded" : " generated"));
        }
    }

    private String run(String... options) throws IOException {
        return Plans.launch(Program.class,
                Stream.concat(Stream.of("-Dgyre.cache.dir=" + folder), Stream.of(options)).toArray(String[]::new));
    }

    private static List<Path> filesIn(Path parent) throws IOException {
        try (Stream<Path> files = Files.list(parent)) {
            return files.filter(Files::isRegularFile).toList();
        }
    }

    @Test
    void kernelsAreKeptAndDamagedOnesRebuilt() throws IOException {
        assertEquals("9801 generated", run());
        assertEquals("9801 loaded", run());
        assertEquals("9801 generated", run("-Dgyre.cache=false"));
        for (Path entry : filesIn(folder.resolve("kernels"))) {
            byte[] bytes = Files.readAllBytes(entry);
            bytes[bytes.length / 2] ^= 1;
            Files.write(entry, bytes);
        }
        assertEquals("9801 generated", run());
        assertEquals("9801 loaded", run());
    }

    @Test
    void aTruncatedLibraryIsUnpackedAgain() throws IOException {
        run();
        for (Path library : filesIn(folder)) {
            Files.write(library, Arrays.copyOf(Files.readAllBytes(library), 10_000));
        }
        assertTrue(run().startsWith("9801"));
    }

    @Test
    void aFolderThatOthersCanWriteIsRefused() throws IOException {
        Files.setPosixFilePermissions(folder, java.nio.file.attribute.PosixFilePermissions.fromString("rwxrwxrwx"));
        String output = run();
        assertTrue(output.contains("other users can write") && output.contains("XDG_CACHE_HOME"), output);
        assertEquals(List.of(), filesIn(folder));
    }
}
