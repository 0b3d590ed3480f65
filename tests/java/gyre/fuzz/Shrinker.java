package gyre.fuzz;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;

/**
 * Makes a failing program smaller while it fails in the same way. A piece gives way to its rule's simplest form, or to
 * a piece of the same rule inside it, so the program stays free of races. One that no longer compiles is passed over.
 */
final class Shrinker {
    private static final Duration PATIENCE = Duration.ofMinutes(2);
    private static final int INNER_PIECES_TRIED = 4;

    private final Piece program;
    private final Predicate<Piece> stillFails;
    private final long deadline = System.nanoTime() + PATIENCE.toNanos();

    private Shrinker(Piece program, Predicate<Piece> stillFails) {
        this.program = program;
        this.stillFails = stillFails;
    }

    /** Changes the program in place. */
    static void shrink(Piece program, Predicate<Piece> stillFails) {
        Shrinker shrinker = new Shrinker(program, stillFails);
        boolean shrank = true;
        while (shrank) {
            shrank = shrinker.shrink(program);
        }
    }

    private boolean shrink(Piece piece) {
        boolean shrank = replace(piece);
        // Last first: a declaration can go only after its uses.
        for (int i = piece.parts.size() - 1; i >= 0; i--) {
            shrank |= piece.parts.get(i) instanceof Piece part && shrink(part);
        }
        return shrank;
    }

    private boolean replace(Piece piece) {
        List<Object> original = piece.parts;
        int length = piece.text().length();
        for (List<Object> candidate : candidates(piece)) {
            piece.parts = candidate;
            if (piece.text().length() < length && System.nanoTime() < deadline && stillFails.test(program)) {
                return true;
            }
        }
        piece.parts = original;
        return false;
    }

    private static List<List<Object>> candidates(Piece piece) {
        List<List<Object>> candidates = new ArrayList<>();
        Grammar.simplest(piece.rule).ifPresent(text -> {
            candidates.add(List.of(text));
            String inner = piece.rule.equals("statement") ? "block" : piece.rule;
            piece.all().skip(1).filter(part -> part.rule.equals(inner)).limit(INNER_PIECES_TRIED)
                    .forEach(part -> candidates.add(part.parts));
        });
        return candidates;
    }
}
