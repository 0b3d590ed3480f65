package gyre.bench;

import java.math.BigDecimal;

/** An SVG chart of Gyre's speed against the best plain peer and the vendor's library, on a logarithmic scale. */
final class Chart {
    private static final int WIDTH = 760;
    private static final int LEFT = 110;
    private static final int RIGHT = WIDTH - 50;
    private static final int TOP = 74;
    private static final int BAR = 13;
    private static final int GAP = 7;
    private static final double LOWEST = 0.25;
    private static final double HIGHEST = 512;
    private static final String PLAIN_COLOUR = "#2563eb";
    private static final String VENDOR_COLOUR = "#ea580c";

    private final StringBuilder bars = new StringBuilder();
    private int bottom = TOP;

    /** Either ratio may be NaN. */
    void add(String kernel, double overPlain, double overVendor) {
        if (Double.isNaN(overPlain) && Double.isNaN(overVendor)) {
            return;
        }
        bars.append(text(LEFT - 8, bottom + BAR - 2, "text-anchor='end'", kernel));
        bar(overPlain, PLAIN_COLOUR);
        bar(overVendor, VENDOR_COLOUR);
        bottom += GAP;
    }

    private void bar(double ratio, String colour) {
        if (!Double.isNaN(ratio)) {
            int end = Math.max(x(ratio), x(1));
            bars.append(rectangle(Math.min(x(ratio), x(1)), bottom, Math.abs(x(ratio) - x(1)) + 1, BAR - 1, colour));
            bars.append(text(end + 5, bottom + BAR - 2, "font-size='11'", Table.figure(ratio)));
            bottom += BAR;
        }
    }

    String svg(String title) {
        int height = bottom + 26;
        StringBuilder svg = new StringBuilder("<svg xmlns='http://www.w3.org/2000/svg' width='" + WIDTH + "' height='"
                + height + "' font-family='sans-serif' font-size='12'>\n");
        svg.append(rectangle(0, 0, WIDTH, height, "white")).append(text(12, 24, "font-size='15'", title));
        svg.append(text(12, 48, "", "Gyre's speed, as a multiple of"));
        svg.append(text(x(2), 48, "fill='" + PLAIN_COLOUR + "'", "the best plain peer's"));
        svg.append(text(x(16), 48, "fill='" + VENDOR_COLOUR + "'", "the vendor library's"));
        for (double ratio = LOWEST; ratio <= HIGHEST; ratio *= 2) {
            svg.append(rectangle(x(ratio), TOP - GAP, 1, bottom - TOP + GAP, ratio == 1 ? "#333" : "#e5e5e5"));
            String label = BigDecimal.valueOf(ratio).stripTrailingZeros().toPlainString();
            svg.append(text(x(ratio), bottom + 15, "text-anchor='middle'", label + "x"));
        }
        return svg.append(bars).append("</svg>\n").toString();
    }

    private static int x(double ratio) {
        double shown = Math.min(Math.max(ratio, LOWEST), HIGHEST);
        return LEFT + (int) Math.round((RIGHT - LEFT) * Math.log(shown / LOWEST) / Math.log(HIGHEST / LOWEST));
    }

    private static String rectangle(int x, int y, int width, int height, String colour) {
        return "<rect x='" + x + "' y='" + y + "' width='" + width + "' height='" + height + "' fill='" + colour
                + "'/>\n";
    }

    private static String text(int x, int y, String style, String words) {
        return "<text x='" + x + "' y='" + y + "' " + style + ">" + words.replace("&", "&amp;").replace("<", "&lt;")
                + "</text>\n";
    }
}
