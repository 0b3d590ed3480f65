package gyre.kernels;

import static gyre.kernels.Elementwise.onInts;
import static gyre.kernels.Elementwise.onSmallInts;

import java.util.Arrays;
import java.util.Comparator;
import java.util.function.Function;
import java.util.function.IntConsumer;
import java.util.function.IntFunction;
import java.util.function.IntSupplier;
import java.util.function.IntUnaryOperator;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

import gyre.kernels.Things.Box;
import gyre.kernels.Things.Cell;
import gyre.kernels.Things.Frame;
import gyre.kernels.Things.Gear;
import gyre.kernels.Things.Pair;
import gyre.kernels.Things.Shape;
import gyre.kernels.Things.Span;
import gyre.kernels.Things.Square;
import uk.ac.manchester.tornado.api.types.vectors.Float4;

/** Objects and arrays that are made inside an iteration and do not outlive it. */
class ObjectsTest {
    private static Shape shape(int x, int y) {
        if (x < 0) {
            return new Square(y);
        }
        return x % 2 == 0 ? new Box(x, y) : new Frame(x, y, 3);
    }

    @Test
    void nestedRecordsCarriedRoundALoop() {
        onSmallInts((x, y) -> {
            Span span = new Span(new Pair(x, 1), new Pair(y, 2), 5);
            for (int k = 0; k < y; k++) {
                span = (k + x) % 3 == 0 ? span.flipped() : new Span(span.low().plus(span.high()), span.high(), k);
            }
            return span.low().larger(span.high()).count() + (int) span.low().weight() + (int) span.tag();
        });
    }

    @Test
    void mutationThroughAnAlias() {
        onSmallInts((x, y) -> {
            Cell cell = new Cell(x);
            Cell alias = cell.add(1);
            for (int k = 0; k < y; k++) {
                if (k % 3 == 0) {
                    alias.add(k);
                } else {
                    cell.pair = cell.pair.plus(new Pair(alias.value, 0));
                }
            }
            return cell.value + alias.pair.count() + (int) cell.total + (cell == alias ? 1 : 0);
        });
    }

    @Test
    void mutationOfOneOfTwoObjects() {
        onSmallInts((x, y) -> {
            Cell first = new Cell(1);
            Cell second = new Cell(2);
            Cell chosen = x > y ? first : second;
            chosen.add(x);
            first.add(100);
            return first.value * 7 + second.value * 1000 + chosen.value + (chosen == second ? 1 << 20 : 0);
        });
    }

    @Test
    void objectsSwappedInALoop() {
        onSmallInts((x, y) -> {
            Cell front = new Cell(x);
            Cell back = new Cell(y);
            Cell start = front;
            for (int k = 0; k < x; k++) {
                Cell other = front.add(back.value);
                front = back;
                back = other;
            }
            return front.value * 3 + back.value * 5 + start.value;
        });
    }

    @Test
    void aFreshObjectEachTurnBesideTheLastOne() {
        onSmallInts((x, y) -> {
            Cell current = new Cell(y);
            Cell previous = new Cell(0);
            for (int k = 0; k < x; k++) {
                previous = current;
                current = new Cell(k).add(previous.add(1).value);
            }
            return current.value * 31 + previous.value;
        });
    }

    @Test
    void callsOnAClassThatVaries() {
        onSmallInts((x, y) -> {
            Shape shape = shape(x, y);
            for (int k = 0; k < (y & 3); k++) {
                shape = shape.grown(k);
            }
            return shape.area();
        });
    }

    @Test
    @SuppressWarnings("removal")
    void aNewBoxIsNoneOfTheSharedOnes() {
        onSmallInts((x, y) -> {
            Integer first = x < 0 ? new Integer(y) : Integer.valueOf(y);
            Integer second = x % 2 == 0 ? new Integer(y) : Integer.valueOf(y);
            Integer either = y < 0 ? first : second;
            return (first == second ? 1 : 0) + (either == first ? 2 : 0) + (first.equals(second) ? 4 : 0);
        });
    }

    @Test
    void instanceofAndCasts() {
        onSmallInts((x, y) -> {
            Object thing = y < -10 ? null : y < 0 ? Integer.valueOf(x) : shape(x, y);
            if (thing instanceof Box box && box.height > 9) {
                return box.width + (box instanceof Frame ? 100 : 200);
            }
            return thing instanceof Shape ? ((Shape) thing).area() : thing == null ? -1 : ((Number) thing).intValue();
        });
    }

    @Test
    void bestSoFarStartsAsNull() {
        onSmallInts((x, y) -> {
            Pair best = null;
            for (int k = 0; k < x; k++) {
                Pair next = new Pair(k * y % 17, k);
                if (best == null || next.count() > best.count()) {
                    best = next;
                }
            }
            return best == null ? -1 : (int) best.weight();
        });
    }

    @Test
    void boxing() {
        onInts((x, y) -> {
            Integer count = x;
            Long wide = (long) y;
            Float real = x * 0.5f;
            Boolean odd = (y & 1) == 1;
            Character letter = (char) x;
            for (int k = 0; k < (y & 3); k++) {
                count++;
                wide += count;
            }
            return (odd ? wide.intValue() : real.intValue()) + letter + count.compareTo(y) + (count.equals(x) ? 9 : 0);
        });
    }

    @Test
    void enumsWithBodies() {
        onSmallInts((x, y) -> {
            Gear gear = Gear.ALL[Math.floorMod(x, 3)];
            for (Gear other : Gear.values()) {
                if (other.ratio < y && other.compareTo(gear) > 0) {
                    gear = other;
                }
            }
            return gear.drive(y) + gear.ordinal();
        });
    }

    @Test
    void lambdasChosenByDataAndComposed() {
        onSmallInts((x, y) -> {
            Gear gear = y > 0 ? Gear.MIDDLE : Gear.HIGH;
            IntUnaryOperator step = x < 0 ? Math::abs : x < 9 ? gear::drive : v -> v * y + x;
            IntFunction<Shape> make = Square::new;
            Function<Shape, Integer> area = Shape::area;
            return area.andThen(v -> v + 1).apply(make.apply(step.andThen(v -> v - y).applyAsInt(x)));
        });
    }

    @Test
    void aLambdaThatChangesWhatItCaptured() {
        onSmallInts((x, y) -> {
            Cell cell = new Cell(0);
            IntConsumer add = cell::add;
            for (int k = y; k < x; k += 3) {
                add.accept(k);
            }
            return cell.value;
        });
    }

    /** The JDK's comparators are lambdas that are also cast to Serializable. */
    @Test
    void lambdasWithASecondInterface() {
        onSmallInts((x, y) -> Comparator.comparingInt(Pair::count).thenComparing(Pair::weight).reversed()
                .compare(new Pair(x & 3, y), new Pair(y & 3, x)));
        onSmallInts((x, y) -> {
            IntSupplier chosen = x > 0 ? (IntSupplier & Cloneable) () -> x : () -> y;
            return chosen instanceof Cloneable ? chosen.getAsInt() : -1;
        });
    }

    @Test
    void anonymousClass() {
        onSmallInts((x, y) -> {
            IntSupplier counter = new IntSupplier() {
                private int next = x;

                @Override
                public int getAsInt() {
                    return next += y;
                }
            };
            return counter.getAsInt() * counter.getAsInt();
        });
    }

    @Test
    void vectorsSummedInALoop() {
        onSmallInts((x, y) -> {
            Float4 sum = new Float4();
            for (int k = 0; k < x; k++) {
                sum = Float4.add(sum, new Float4(k, y, k * y, 1));
                if (k == y) {
                    sum.setY(-sum.getX());
                }
            }
            return (int) (Float4.dot(sum, sum) + sum.get(y & 3));
        });
    }

    @Test
    void aPrivateArrayIsZeroedEachTimeItIsMade() {
        onSmallInts((x, y) -> {
            int sum = 0;
            for (int k = 0; k < (y & 3); k++) {
                byte[] marks = new byte[5];
                marks[Math.floorMod(x + k, 5)] -= 100;
                sum = sum * 7 + marks[x & 3];
            }
            return sum;
        });
    }

    @Test
    void insertionSortInAPrivateArray() {
        onInts((x, y) -> {
            int[] keys = {x, y, x ^ y, x * y, 5, x >> 3};
            for (int k = 1; k < keys.length; k++) {
                int key = keys[k];
                int place = k;
                while (place > 0 && keys[place - 1] > key) {
                    keys[place] = keys[--place];
                }
                keys[place] = key;
            }
            return keys[1] * 31 + keys[4];
        });
    }

    @Test
    void fillAndOverlappingCopies() {
        int[] table = {3, 1, 4, 1, 5, 9, 2, 6, 5, 3};
        onSmallInts((x, y) -> {
            int[] window = new int[table.length];
            Arrays.fill(window, y);
            System.arraycopy(table, x & 3, window, 1, 6);
            System.arraycopy(window, x & 3, window, y & 3, 5);
            Arrays.fill(window, x & 1, y & 1 | 1, -1);
            int hash = 0;
            for (int value : window) {
                hash = hash * 31 + value;
            }
            return hash;
        });
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 13, 200})
    void aPrivateArraySizedByAnArgument(int length) {
        onSmallInts((x, y) -> {
            double[] sums = new double[length];
            for (int k = 0; k < x; k++) {
                sums[k * 7 % length] += y;
            }
            return (int) sums[Math.floorMod(y, sums.length)];
        });
    }

    @Test
    void privateArraysSwappedInALoop() {
        onSmallInts((x, y) -> {
            int[] from = {x, y, 1, 2};
            int[] to = new int[4];
            for (int k = 0; k < (x & 7); k++) {
                for (int at = 0; at < 4; at++) {
                    to[at] = from[at] + from[at + y & 3];
                }
                int[] spare = from;
                from = to;
                to = spare;
            }
            return from[x & 3] * 31 + to[y & 3];
        });
    }

    @Test
    void privateArraysOfArraysAndOfRecords() {
        onSmallInts((x, y) -> {
            int[][] board = new int[3][4];
            board[Math.floorMod(x, 3)][y & 3] = x;
            Pair[] pairs = {new Pair(x, 1), new Pair(y, 2)};
            return board[1][x & 3] + pairs[y & 1].count();
        });
    }
}
