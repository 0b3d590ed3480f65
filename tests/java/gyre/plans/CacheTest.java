package gyre.plans;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static uk.ac.manchester.tornado.api.enums.DataTransferMode.EVERY_EXECUTION;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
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

    private List<Path> libraries() throws IOException {
        return filesIn(folder).stream().filter(file -> file.toString().endsWith(".so")).toList();
    }

    @Test
    void aTruncatedOrAlteredLibraryIsUnpackedAgain() throws IOException {
        run();
        Path library = libraries().get(0);
        byte[] whole = Files.readAllBytes(library);
        byte[] altered = whole.clone();
        altered[altered.length / 2] ^= 1;
        for (byte[] damaged : List.of(Arrays.copyOf(whole, 10_000), altered)) {
            FileTime time = Files.getLastModifiedTime(library);
            Files.setLastModifiedTime(Files.write(library, damaged), time);
            assertTrue(run().startsWith("9801"));
            assertArrayEquals(whole, Files.readAllBytes(library));
        }
        Files.setPosixFilePermissions(library, PosixFilePermissions.fromString("rw-rw-rw-"));
        assertTrue(run().startsWith("9801"));
        assertEquals("rw-------", PosixFilePermissions.toString(Files.getPosixFilePermissions(library)));
    }

    @Test
    void onlyTheLatestLibrariesAreKept() throws IOException {
        for (int day = 1; day <= 6; day++) {
            for (String ending : List.of(".so", ".so.stamp", ".part")) {
                Files.setLastModifiedTime(Files.createFile(folder.resolve("libgyre-day" + day + ending)),
                        FileTime.from(day, TimeUnit.DAYS));
            }
        }
        run();
        assertEquals("4.so 4.so.stamp 5.so 5.so.stamp 6.so 6.so.stamp", filesIn(folder).stream().map(Path::toString)
                .filter(name -> name.contains("libgyre-day")).map(name -> name.replaceAll(".*day", "")).sorted()
                .collect(Collectors.joining(" ")));
    }

    @Test
    void noLibraryIsPutUnderAFolderThatOthersCanWrite() throws IOException {
        Path shared = Files.setPosixFilePermissions(folder, PosixFilePermissions.fromString("rwxrwxrwx"));
        folder = shared.resolve("own");
        String output = run("-Djava.io.tmpdir=" + shared);
        assertTrue(output.contains("others can write to " + shared) && output.endsWith("9801 generated"), output);
        try (Stream<Path> files = Files.walk(shared)) {
            assertEquals(List.of(), files.filter(file -> file.toString().contains("libgyre")).toList());
        }
    }

    /** Runs the program without the launcher. The shell's words may hold $E, a letter that the locale lacks. */
    private String runInShell(String words) throws IOException {
        Path home = Path.of(System.getProperty("tests.home"));
        String script = "E=$(printf '\\303\\251'); export LC_ALL=C; unset XDG_CACHE_HOME; " + words;
        ProcessBuilder shell = new ProcessBuilder("sh", "-c", "run() { \"$JAVA\" -XX:TieredStopAtLevel=1 "
                + "--enable-native-access=ALL-UNNAMED -Dgyre.device=cpu -Djava.io.tmpdir=\"$PWD\" \"$@\" \"$MAIN\"; }; "
                + script).directory(folder.toFile()).redirectErrorStream(true);
        shell.environment().putAll(Map.of("JAVA", System.getProperty("java.home") + "/bin/java",
                "CLASSPATH", home.resolve("lib/gyre.jar") + ":" + home.resolve("tests/classes"),
                "MAIN", Program.class.getName(), "GYRE", home.resolve("bin/gyre").toString()));
        return Plans.outputOf(shell.start());
    }

    @Test
    void withNoHomeATemporaryFolderKeepsEverything() throws IOException {
        assertEquals("9801 generated9801 loaded700\n",
                runInShell("HOME=/dev/null run; unset HOME; run -Duser.home=?; stat -c %a gyre-*"));
    }

    @Test
    void aTemporaryFolderThatIsALinkIsNotUsed() throws IOException {
        String output = runInShell("mkdir other; ln -s other gyre-$(id -u); HOME=/dev/null run; ls -A other");
        assertTrue(output.contains("every start unpacks") && output.endsWith("9801 generated"), output);
    }

    @Test
    void pathsNeedNotBeInTheLocale() throws IOException {
        assertEquals("9801 generated9801 loaded9801 generated", runInShell("export HOME=$PWD/$E; run; "
                + "run -Dgyre.trace=$E/t$E; run -Dgyre.cache.dir=$E/c$E; "
                + "ls $E/t$E $E/.cache/gyre/kernels/* $E/c$E/kernels/* >/dev/null"));
    }

    @Test
    void soTheLauncherMayLieAnywhere() throws IOException {
        assertEquals("9801 generated", runInShell("mkdir -p $E/bin $E/lib; cp \"$GYRE\" $E/bin; "
                + "cp \"${CLASSPATH%%:*}\" $E/lib; ln -s \"${CLASSPATH#*:}\" $E/classes; "
                + "JAVA_HOME=${JAVA%/bin/java} HOME=$PWD $E/bin/gyre --device cpu -cp $E/classes \"$MAIN\""));
    }

    @Test
    void aFolderThatCannotBeMadeSaysWhatToSet() throws IOException {
        folder = Files.createFile(folder.resolve("file")).resolve("cache");
        String output = run();
        assertTrue(output.contains(folder.toString()) && output.contains("Set XDG_CACHE_HOME"), output);
    }

    @Test
    void aFolderThatOthersCanWriteIsRefused() throws IOException {
        Files.setPosixFilePermissions(folder, PosixFilePermissions.fromString("rwxrwxrwx"));
        String output = run();
        assertTrue(output.contains("other users can write") && output.contains("XDG_CACHE_HOME"), output);
        assertEquals(List.of(), filesIn(folder));
    }
}
