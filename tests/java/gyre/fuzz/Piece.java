package gyre.fuzz;

import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A node of a generated program: what one rule of the grammar expanded to. Its parts are strings and pieces. */
final class Piece {
    /** The rule of a method that a call brought along. It is printed after its caller, and goes when the call goes. */
    static final String MEMBER = "member";

    final String rule;
    List<Object> parts;

    Piece(String rule, List<Object> parts) {
        this.rule = rule;
        this.parts = parts;
    }

    /** This piece and all beneath it, each before its parts. */
    Stream<Piece> all() {
        return Stream.concat(Stream.of(this),
                parts.stream().filter(Piece.class::isInstance).flatMap(part -> ((Piece) part).all()));
    }

    /** The text, without that of members. */
    String text() {
        StringBuilder text = new StringBuilder();
        for (Object part : parts) {
            text.append(part instanceof Piece piece ? piece.rule.equals(MEMBER) ? "" : piece.text() : part);
        }
        return text.toString();
    }

    /** A whole source file, with this piece as the inside of the class. */
    String source(String className) {
        String members = all().filter(piece -> piece.rule.equals(MEMBER)).map(Piece::text)
                .collect(Collectors.joining(" "));
        return indent(Programs.IMPORTS + "public class Self implements Function<Data, Call> {" + text() + members + "}")
                .replace("Self", className);
    }

    /** Puts each statement on a line of its own, which also gives each a line number of its own. */
    private static String indent(String code) {
        StringBuilder lines = new StringBuilder();
        int depth = 0;
        String marked = code.replaceAll("\\s+", " ").replaceAll("([{;]) ?", "$1\n").replaceAll(" ?} ?", "\n}\n")
                .replaceAll("}\n(else|finally|while \\([^{\n]*;)", "} $1").replaceAll("}\n([);,])", "}$1")
                .replaceAll("(for \\([^:\n]*;)\n([^\n]*;)\n", "$1 $2 ");
        for (String line : marked.split("\n+")) {
            depth -= line.startsWith("}") ? 1 : 0;
            lines.append("    ".repeat(depth)).append(line).append('\n');
            depth += line.endsWith("{") ? 1 : 0;
        }
        return lines.toString();
    }
}
