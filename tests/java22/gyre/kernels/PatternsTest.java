package gyre.kernels;

import static gyre.kernels.Elementwise.onSmallInts;

import org.junit.jupiter.api.Test;

/** The switches of Java 21 and later, which javac leaves to invokedynamic. */
class PatternsTest {
    sealed interface Term permits Leaf, Sum, Unknown {
    }

    record Leaf(int value) implements Term {
    }

    record Sum(Term left, Term right) implements Term {
    }

    enum Unknown implements Term { X, Y }

    @Test
    void nestedRecordsGuardsAndEnumConstants() {
        onSmallInts((x, y) -> {
            Term simple = y < -9 ? Unknown.X : y < 0 ? Unknown.Y : new Leaf(y);
            return switch (x < 9 ? simple : new Sum(new Leaf(x), simple)) {
                case Leaf(int value) when value > 5 -> value * 2;
                case Leaf leaf -> leaf.value();
                case Sum(Leaf(var a), Leaf(var b)) -> a + b;
                case Sum _ -> -1;
                case Unknown.X -> 77;
                case Unknown other -> other.ordinal();
            };
        });
    }

    @Test
    void numbersBesidePatternsAndNull() {
        onSmallInts((x, y) -> switch (x < -9 ? null : Integer.valueOf(x)) {
            case null -> 0;
            case 1, -2 -> 5;
            case Integer large when large > y -> large;
            default -> 9;
        });
    }
}
