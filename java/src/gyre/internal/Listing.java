package gyre.internal;

import java.util.Locale;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** The text of collections, matrices, images and volumes. */
public final class Listing {
    /** With more primitive values than this, {@code toString()} gives only the title. */
    public static final int MOST_VALUES = 256;

    private Listing() { }

    /** Returns a title such as {@code ImageFloat <640 x 480>}. */
    public static String title(String type, int... extents) {
        return IntStream.of(extents).mapToObj(String::valueOf).collect(Collectors.joining(" x ", type + " <", ">"));
    }

    /** Returns the text of each cell, in lines. */
    public static String of(int cells, int perLine, IntFunction<String> cell) {
        StringBuilder text = new StringBuilder();
        for (int i = 0; i < cells; i++) {
            if (i > 0) {
                text.append(i % perLine == 0 ? '\n' : ' ');
            }
            text.append(cell.apply(i));
        }
        return text.toString();
    }

    /** Formats with a decimal point in every locale, since commas separate components. */
    public static String format(String format, Object... values) {
        return String.format(Locale.ROOT, format, values);
    }
}
