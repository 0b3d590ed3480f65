package gyre.bench;

import java.util.List;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;

/** The indices from one up to, but not including, another. */
record Range(int from, int to) {
    int size() {
        return to - from;
    }

    IntStream indices() {
        return IntStream.range(from, to);
    }

    Range times(int factor) {
        return new Range(from * factor, to * factor);
    }

    List<Range> split(int parts) {
        IntUnaryOperator start = part -> from + (int) ((long) size() * part / parts);
        return IntStream.range(0, parts).mapToObj(i -> new Range(start.applyAsInt(i), start.applyAsInt(i + 1)))
                .toList();
    }
}
