package gyre.bench;

import java.math.BigDecimal;
import java.math.MathContext;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** A table that is printed a row at a time, and kept for Markdown. */
final class Table {
    private final List<Integer> widths = new ArrayList<>();
    private final List<String> titles = new ArrayList<>();
    private final List<List<String>> rows = new ArrayList<>();

    /** A negative width aligns the column to the left. */
    Table column(String title, int width) {
        titles.add(title);
        widths.add(width);
        return this;
    }

    void add(List<String> cells, Verdict verdict) {
        if (rows.isEmpty()) {
            System.out.println();
            print(titles);
        }
        List<String> row = Stream.concat(cells.stream(), verdict.cells().stream()).toList();
        rows.add(row);
        print(row);
    }

    /** Adds the columns that each row's verdict fills. */
    Table judged() {
        return column("judged by", -17).column("target", -7).column("", -6);
    }

    private void print(List<String> cells) {
        System.out.println(IntStream.range(0, cells.size()).mapToObj(i -> String.format("%" + widths.get(i) + "s",
                cells.get(i))).collect(Collectors.joining(" ")).stripTrailing());
    }

    String markdown() {
        if (rows.isEmpty()) {
            return "";
        }
        List<String> rules = widths.stream().map(width -> width < 0 ? "---" : "---:").toList();
        return Stream.concat(Stream.of(titles, rules), rows.stream())
                .map(cells -> "| " + String.join(" | ", cells) + " |\n").collect(Collectors.joining("", "\n", ""));
    }

    /** Three significant digits, or a whole number. */
    static String figure(double value) {
        if (!Double.isFinite(value)) {
            return "-";
        }
        return value >= 100 ? Long.toString(Math.round(value))
                : BigDecimal.valueOf(value).round(new MathContext(3)).toPlainString();
    }
}
