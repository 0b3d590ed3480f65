package gyre.kernels;

import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.regex.Pattern;

import uk.ac.manchester.tornado.api.TornadoExecutionPlan;
import uk.ac.manchester.tornado.api.enums.TornadoVMBackendType;

/** A plain schedule gives the right answer too, so tests of the others force them, and look at what ran. */
public final class Schedules {
    /** Whether the device runs groups of threads, as a GPU does, rather than vectors. */
    static final boolean ON_GRIDS =
            TornadoExecutionPlan.DEFAULT_DEVICE.getTornadoVMBackend() != TornadoVMBackendType.JAVA;

    private static final Pattern COUNT = Pattern.compile("one of (\\d+) schedules");

    private Schedules() { }

    /** What gyre.explain prints. */
    public static String explained(Runnable action) {
        return printed(() -> Settings.with("gyre.explain", "true", action));
    }

    /** What the action writes to standard output. */
    public static String printed(Runnable action) {
        PrintStream out = System.out;
        ByteArrayOutputStream text = new ByteArrayOutputStream();
        System.setOut(new PrintStream(text, true, StandardCharsets.UTF_8));
        try {
            action.run();
        } finally {
            System.setOut(out);
        }
        return text.toString(StandardCharsets.UTF_8);
    }

    /** Runs the action until each of its kernels has had every legal schedule, and returns the explanations. */
    public static String underEach(Runnable action) {
        return underEach("", action);
    }

    /** The same, but it stops at the first schedule whose explanation lacks these words. */
    static String underEach(String words, Runnable action) {
        return underEachUntil(text -> !text.contains(words), action);
    }

    /** The results are Java's under each schedule, up to one whose explanation has these words. */
    static void sameUpTo(String words, Function<Data, Call> build) {
        String all = underEachUntil(text -> text.contains(words), () -> Twin.same(build));
        assertTrue(all.contains(words), all);
    }

    private static String underEachUntil(Predicate<String> isLast, Runnable action) {
        StringBuilder all = new StringBuilder();
        for (int number = 1, count = 1; number <= count; number++) {
            String pick = String.valueOf(number);
            try {
                String text = explained(() -> Settings.with("gyre.schedule", pick, action));
                all.append(text);
                if (isLast.test(text)) {
                    break;
                }
            } catch (AssertionError e) {
                throw new AssertionError("With gyre.schedule=" + pick + ": " + e.getMessage(), e.getCause());
            }
            count = COUNT.matcher(all).results().mapToInt(found -> Integer.parseInt(found.group(1))).max().orElse(1);
        }
        return all.toString();
    }

    /** The results are Java's with every optimisation on, and the explanation has these words. */
    static void sameWith(String words, Function<Data, Call> build) {
        String text = forced(build);
        assertTrue(text.contains(words), text);
    }

    static void sameWithout(String words, Function<Data, Call> build) {
        String text = forced(build);
        assertFalse(text.contains(words), text);
    }

    private static String forced(Function<Data, Call> build) {
        return explained(() -> Settings.with("gyre.schedule", "1", () -> Twin.same(build)));
    }
}
