package gyre.fuzz;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.LongStream;

import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A short run of the fuzzer, and checks of the fuzzer itself. `make fuzz` runs it for longer. */
class FuzzTest {
    // A driver takes seconds over all the schedules of one program.
    private static final int PROGRAMS = "cpu".equals(System.getProperty("gyre.device")) ? 100 : 30;

    @Test
    void aCorpusOfGeneratedProgramsMatchesTheJvm(@TempDir Path corpus) throws Exception {
        new Fuzz("--seed", "0", "--count", Integer.toString(PROGRAMS), "--write", corpus.toString()).run();
        Fuzz replay = new Fuzz("--replay", corpus.toString(), "--jobs", "1");
        assertTrue(replay.run(), "the programs that failed are listed above");
        assertTrue(replay.count(Verdict.Kind.REFUSED) + replay.count(Verdict.Kind.SEQUENTIAL) <= 1);
        assertTrue(replay.count(Verdict.Kind.THREW) > 0);
    }

    @Test
    @Tag("host")
    void shrinkingKeepsOnlyWhatTheFailureNeeds() {
        Predicate<Piece> fails = program -> program.source("K").contains("finally");
        Piece program = LongStream.range(0, 1000).mapToObj(Generator::program).filter(fails).findFirst().orElseThrow();
        int before = program.source("K").length();
        Shrinker.shrink(program, fails);
        assertTrue(fails.test(program));
        assertTrue(program.source("K").length() < before * 2 / 3, program.source("K"));
    }

    @Test
    @Tag("host")
    void theWorkerTellsADifferenceAndOutlivesACrash(@TempDir Path scratch) throws Exception {
        Path jar = scratch.resolve("programs.jar");
        assertEquals("", new Batch().write(Map.of(
                "Halts", program("Halts", "Runtime.getRuntime().halt(9); return null;"),
                "Differs", program("Differs", "return call((int[] a) -> a[0]++, new int[] {made++});"),
                "Agrees", program("Agrees", "return call((int[] a) -> a[0]++, d.ints(1));")), jar));
        try (Worker worker = new Worker(scratch)) {
            assertEquals(Verdict.Kind.CRASHED, worker.run(jar, "Halts").kind());
            assertEquals(Verdict.Kind.DIFFERED, worker.run(jar, "Differs").kind());
            assertEquals(Verdict.Kind.SAME, worker.run(jar, "Agrees").kind());
        }
    }

    private static String program(String name, String body) {
        return new Piece("program", List.of("int made; public Call apply(Data d) {" + body + "}")).source(name);
    }
}
