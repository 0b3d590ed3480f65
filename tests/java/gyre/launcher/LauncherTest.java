package gyre.launcher;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.jar.Attributes;
import java.util.jar.JarEntry;
import java.util.jar.JarOutputStream;
import java.util.jar.Manifest;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;

/** The command line: flags, quoting, the ways to name a program, and mistakes. */
@Tag("host")
class LauncherTest {
    private static final String CLASSES = Launch.HOME.resolve("tests/classes").toString();
    private static final String ECHO = Echo.class.getName();

    @TempDir
    Path folder;

    /** Shows that the API is there, and what reached the program. */
    static final class Echo {
        public static void main(String[] arguments) {
            System.out.print(new IntArray(3).getSize() + " " + System.getProperty("word") + " " + List.of(arguments));
        }
    }

    private static void assertPrints(String expected, Launch launch) {
        assertEquals(new Launch(0, expected), launch);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', value = {
        "--printKernel | -Dtornado.printKernel=true",
        "-pk | -Dtornado.printKernel=true",
        "--THREADINFO | -Dtornado.threadInfo=true",
        "--printAssembly | -Dgyre.printAssembly=true",
        "-pbc | -Dtornado.print.bytecodes=true",
        "--dumpBC out | -Dtornado.dump.bytecodes.dir=out",
        "--enableProfiler Console | -Dtornado.profiler=true",
        "--enableProfiler=silent | -Dtornado.profiler=true -Dtornado.log.profiler=true",
        "--dumpProfiler p.json | -Dtornado.log.profiler=true -Dtornado.profiler.dump.dir=p.json",
        "--enableConcurrentDevices | -Dtornado.concurrent.devices=true",
        "--device cpu | -Dgyre.device=cpu",
        "-Ds0.t0.device=0:1 -Xmx1g --ea | -Ds0.t0.device=0:1 -Xmx1g -ea",
        "--add-modules java.sql | --add-modules java.sql",
        "--enable-native-access app --jvm -ea -d | --enable-native-access app -ea -Dtornado.debug=true",
    })
    void flagsBecomeJvmOptions(String flags, String options) {
        Launch launch = Launch.of(folder, "gyre", ("--printJavaFlags " + flags + " Main").split(" "));
        assertTrue(launch.output().endsWith(" " + options + " Main\n"), launch.output());
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', value = {
        "--printKernels Main | unknown option --printKernels",
        "--jvm | --jvm needs a value",
        "-cp --threadInfo Main | -cp needs a value, but --threadInfo follows it",
        "--threadInfo=yes Main | --threadInfo takes no value",
        "--jvm=\"-Da=b Main | quote is not closed",
        "--enableProfiler loud Main | takes console or silent, not 'loud'",
        "--threadInfo | name a class",
        "--truffle python | not supported",
    })
    void mistakesAreNamedInOneLine(String line, String message) {
        Launch launch = Launch.of(folder, "gyre", line.split(" "));
        assertEquals(2, launch.status());
        assertTrue(launch.output().contains(message) && launch.output().lines().count() == 1, launch.output());
    }

    @Test
    void printsACommandInsteadOfRunningIt() {
        assertTrue(Launch.of(folder, "gyre", "--printJavaFlags", "--devices").output().endsWith(" devices\n"));
    }

    @Test
    void textStaysText() {
        assertPrints("3 a $HOME; b [x y, `z`, *, , --help]", Launch.of(folder, "gyre",
                "--jvm= -Dword='a $HOME; b'\r\n", "-cp", CLASSES, ECHO, "--params", "\"x y\"  `z`", "*", "", "--help"));
    }

    @Test
    void tornadoTakesFlagsAfterTheProgram() {
        assertPrints("3 late [1, --debug]",
                Launch.of(folder, "tornado", ECHO, "1", "--classpath", CLASSES, "-J", "-Dword=late", "--", "--debug"));
    }

    @Test
    void runsASourceFileAndPassesOnItsStatus() throws IOException {
        Files.writeString(folder.resolve("Main.java"), "class Main { public static void main(String[] words) {"
                + "System.exit(new " + IntArray.class.getName() + "(7).getSize()); } }");
        assertEquals(new Launch(7, ""), Launch.of(folder, "gyre", "Main.java"));
    }

    @Test
    void runsAJar() throws IOException {
        Manifest manifest = new Manifest();
        manifest.getMainAttributes().put(Attributes.Name.MANIFEST_VERSION, "1.0");
        manifest.getMainAttributes().put(Attributes.Name.MAIN_CLASS, ECHO);
        String entry = ECHO.replace('.', '/') + ".class";
        try (JarOutputStream jar = new JarOutputStream(Files.newOutputStream(folder.resolve("my app.jar")), manifest);
                InputStream bytes = ClassLoader.getSystemResourceAsStream(entry)) {
            jar.putNextEntry(new JarEntry(entry));
            bytes.transferTo(jar);
        }
        assertPrints("3 null [1]", Launch.of(folder, "gyre", "-jar", "my app.jar", "1"));
    }

    @Test
    void theArgumentFileServesPlainJava() {
        assertEquals(0, Launch.of(folder, "gyre", "-Dword=\"a\\ #b\"", "--generate-argfile").status());
        Path java = Path.of(System.getProperty("java.home"), "bin", "java");
        assertPrints("3 \"a\\ #b\" []", Launch.of(folder, Map.of(), java, "@tornado-argfile", "-cp", CLASSES, ECHO));
    }

    @Test
    void aMovedTreeUsesItsOwnJarAndSaysWhatIsMissing() throws IOException {
        Path gyre = Files.createDirectories(folder.resolve("a b/bin")).resolve("gyre");
        Files.copy(Launch.HOME.resolve("bin/gyre"), gyre);
        assertTrue(Launch.of(folder, Map.of(), gyre, "Main").output().contains("a b/lib/gyre.jar: No such file"));

        Path jar = Files.createDirectories(folder.resolve("a b/lib")).resolve("gyre.jar");
        Files.createSymbolicLink(jar, Launch.HOME.resolve("lib/gyre.jar"));
        Map<String, String> found = Map.of("JAVA_HOME", System.getProperty("java.home"), "CLASSPATH", CLASSES);
        assertPrints("3 null []", Launch.of(folder, found, gyre, ECHO));
        assertEquals(new Launch(2, "gyre: JAVA_HOME has no bin/java: " + folder + "\n"),
                Launch.of(folder, Map.of("JAVA_HOME", folder.toString()), gyre, ECHO));
        Launch noJava = Launch.of(folder, Map.of("JAVA_HOME", "", "PATH", folder.toString()), gyre, ECHO);
        assertTrue(noJava.output().contains("Install a JDK 17"), noJava.output());
    }

    @Test
    void describesItself() {
        assertTrue(Launch.of(folder, "gyre", "--version").output().matches("Gyre \\d+\\.\\d+\\.\\d+ .*\n"));
        String help = Launch.of(folder, "tornado", "--help").output();
        assertTrue(help.contains("Usage: tornado") && help.contains("--printKernel, -pk"), help);
    }
}
