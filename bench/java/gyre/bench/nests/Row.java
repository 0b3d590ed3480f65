package gyre.bench.nests;

/**
 * A row of a suite: a nest that can be made at any side.
 *
 * @param power the work grows as the side to this power
 * @param target the least ratio to the suite's rival, or NaN
 */
public record Row(String name, int side, int power, double target, Maker maker) {
    /** Describes the call in an empty nest. */
    interface Maker {
        Nest make(Nest nest, int side);
    }

    public Nest at(int anySide) {
        return maker.make(new Nest(), anySide);
    }
}
