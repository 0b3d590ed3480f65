package gyre.kernels;

import static gyre.kernels.Elementwise.onSmallInts;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertThrows;

import gyre.Gyre;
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

    record Share(int parts) {
        @Override
        public int parts() {
            return 100 / parts;
        }
    }

    private static int share(Object thing) {
        return thing instanceof Share(int parts) ? parts : -1;
    }

    @Test
    void anAccessorsExceptionIsWrapped() {
        int[] out = new int[100_000];
        Gyre.forEach(out.length, i -> out[i] = share(new Share(i + 1)));
        assertEquals(50, out[1]);
        Warnings.of(() -> Settings.with("tornado.recover.bailout", "true", () -> assertInstanceOf(
                ArithmeticException.class, assertThrows(MatchException.class,
                        () -> Gyre.forEach(out.length, i -> out[i] = share(new Share(i - 777)))).getCause())));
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
