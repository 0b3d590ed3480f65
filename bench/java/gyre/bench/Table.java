package gyre.bench;

import java.math.BigDecimal;
import java.math.MathContext;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** A table that is printed a row at a time, and kept for Markdown. */
final class Table {
    private final List<Integer> widths = new ArrayList<>();
    private final List<String> titles = new ArrayList<>();
    private final List<List<String>> rows = new ArrayList<>();

    /** A table of kernels' times, with a column for each peer. */
    static Table ofKernels(String title, int nameWidth, int sizeWidth, List<Peer> peers) {
        Table table = new Table().column(title, -nameWidth).column("size", -sizeWidth).column("ms", 7).column("+-%", 4)
                .column("first", 6).column("rate", 13);
        peers.forEach(peer -> table.column(peer.title(), Math.max(6, peer.title().length())));
        return table.judged();
    }

    static List<String> kernelCells(String name, String size, Timing gyre, String rate, List<Peer> peers,
            Map<Peer, Double> times) {
        return Stream.concat(Stream.of(name, size, figure(gyre.median() * 1e3),
                Long.toString(Math.round(gyre.spread() * 100)), figure(gyre.first() * 1e3), rate),
                peers.stream().map(peer -> figure(times.getOrDefault(peer, Double.NaN) / gyre.median()))).toList();
    }

    /** A negative width aligns the column to the left. */
    Table column(String title, int width) {
        titles.add(title);
        widths.add(width);
        return this;
    }

    /** Columns between the cells and the verdict stay empty. */
    void add(List<String> cells, Verdict verdict) {
        if (rows.isEmpty()) {
            System.out.println();
            print(titles);
        }
        List<String> row = new ArrayList<>(cells);
        row.addAll(Collections.nCopies(titles.size() - cells.size() - verdict.cells().size(), ""));
        row.addAll(verdict.cells());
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
