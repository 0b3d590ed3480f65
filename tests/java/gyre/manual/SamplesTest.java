package gyre.manual;

import static java.util.Map.entry;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import gyre.kernels.Schedules;
import gyre.kernels.Settings;
import gyre.kernels.Warnings;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Runs the programs of docs/samples. Each must print what it prints as plain Java, with no warning. */
@Tag("host")
class SamplesTest {
    private static final Path CLASSES = Path.of(System.getProperty("tests.home"), "tests/classes-of-samples");
    private static final Map<String, String> OUTPUTS = Map.ofEntries(
            entry("Main", "8999999\n"),
            entry("Heat", """
                plain Java: 31.791527 degrees
                forEach: 31.791527 degrees
                run: 31.791527 degrees
                half way: 15.816534 degrees
                resident: 31.791527 degrees
                plan: 31.791527 degrees
                """),
            entry("Sums", """
                total 13499979
                decades [514287, 199999, 128571, 85715, 57143, 14285]
                dot 3670016.0
                rows [917504.0, 917504.0, 917504.0, 917504.0]
                """),
            entry("RandomNumbers", "pi is about 3.138896\na six takes 5.9968 rolls\n"),
            entry("Convergence", "x is 5.0 after 27 rounds\n"),
            entry("Search", "200 of 200 requests found their document\n"),
            entry("ObjectsAndBuffers", "rivals: 5 in a corner, 12 inside\nshop 7 took 2500000 cents\n"),
            entry("TensorCores", "c[0] is 1266, and the two products agree in 65536 elements\n"),
            entry("Race", "last orders [99999, 99997, 99998]\n"),
            entry("Debugging", """
                Index 100000 out of bounds for length 100000
                at Debugging.slope(Debugging.java:6)
                """),
            entry("Scale", "42.0\n"));

    static Set<String> samples() throws IOException {
        try (Stream<Path> files = Files.list(CLASSES)) {
            return files.map(file -> file.getFileName().toString().split("[$.]")[0]).collect(Collectors.toSet());
        }
    }

    /** A call reads the options when it is first reached, so each run loads the sample anew. */
    private static void assertPrintsItsOutput(String sample) {
        assertEquals(OUTPUTS.get(sample), Schedules.printed(() -> {
            try (URLClassLoader loader = new URLClassLoader(new URL[] {CLASSES.toUri().toURL()})) {
                loader.loadClass(sample).getMethod("main", String[].class).invoke(null, (Object) new String[0]);
            } catch (IOException | ReflectiveOperationException e) {
                throw new AssertionError(e);
            }
        }));
    }

    @ParameterizedTest
    @MethodSource("samples")
    void onTheDeviceAndOnTheJvm(String sample) {
        Warnings.none(() -> assertPrintsItsOutput(sample));
        Settings.with("gyre.device", "jvm", () -> assertPrintsItsOutput(sample));
    }

    @Test
    void verifyingFindsTheRaceAndAcceptsItsRemedy() {
        String report = """
                two parallel iterations share element 1 of last:
                iteration 1 writes it at Race.java:8, and iteration 4 writes it at Race.java:8
                """.strip().replace('\n', ' ');
        // A second warning follows if the race also changed the result.
        List<String> warnings =
                Warnings.of(() -> Settings.with("gyre.verify", "true", () -> assertPrintsItsOutput("Race")));
        assertTrue(warnings.get(0).contains(report), warnings::toString);
        assertTrue(warnings.stream().allMatch(warning -> warning.contains("Race.java:8")), warnings::toString);
    }
}
