package gyre.kernels;

import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.function.Function;

/** A plain schedule gives the right answer too, so tests of the others force them, and look at what ran. */
final class Schedules {
    private Schedules() { }

    /** What gyre.explain prints. */
    static String explained(Runnable action) {
        PrintStream out = System.out;
        ByteArrayOutputStream text = new ByteArrayOutputStream();
        System.setOut(new PrintStream(text, true, StandardCharsets.UTF_8));
        try {
            Settings.with("gyre.explain", "true", action);
        } finally {
            System.setOut(out);
        }
        return text.toString(StandardCharsets.UTF_8);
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
