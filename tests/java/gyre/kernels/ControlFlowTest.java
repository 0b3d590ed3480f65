package gyre.kernels;

import static gyre.kernels.Elementwise.onSmallInts;

import org.junit.jupiter.api.Test;

/** Branches and loops whose paths differ between neighbouring iterations. */
class ControlFlowTest {
    enum Suit { CLUBS, DIAMONDS, HEARTS, SPADES }

    private static final Suit[] SUITS = Suit.values();

    @Test
    void conditionsWithSideEffects() {
        onSmallInts((x, y) -> {
            int n = 0;
            if ((x++ > 3 || (n += 2) > y) && (y-- < 9 || n++ == 2) || (x > y ? n-- == 0 : ++n > x)) {
                n += 100;
            } else if (!(x == 4 && (y = 7) > 0) ^ (n > 2 || y % 3 == 0)) {
                n += 1000;
            }
            return n * 10_000 + x * 100 + y;
        });
    }

    @Test
    void labelledBlocks() {
        onSmallInts((x, y) -> {
            int n = 1;
            outer: {
                inner: {
                    if (x < 0) {
                        break inner;
                    }
                    n += 2;
                    if (y < 0) {
                        break outer;
                    }
                    n += 4;
                }
                n *= 9;
            }
            return n;
        });
    }

    @Test
    void exitsFromThreeLoopsAtOnce() {
        onSmallInts((x, y) -> {
            int n = 0;
            top:
            for (int a = 0; a < (x & 7); a++) {
                int b = y;
                middle:
                do {
                    for (int c = a; ; c++) {
                        n = n * 3 + c;
                        if (n % 11 == 0) {
                            continue top;
                        } else if (n % 13 == 0) {
                            continue middle;
                        } else if (n % 17 == 0) {
                            break top;
                        } else if (n % 19 == 0) {
                            return -n;
                        } else if (c > 4) {
                            break;
                        }
                    }
                    n++;
                } while ((b -= 9) > 0);
                n ^= b;
            }
            return n;
        });
    }

    @Test
    void valuesOfALoopThatLanesLeaveAtDifferentTimes() {
        onSmallInts((x, y) -> {
            int turn = 0;
            int before = 0;
            int value = Math.abs(x) + 1;
            while (value != 1) {
                before = value;
                value = value % 2 == 0 ? value / 2 : 3 * value + 1;
                turn++;
            }
            return turn * 1000 + before + y;
        });
    }

    @Test
    void variablesThatRotate() {
        onSmallInts((x, y) -> {
            int a = x;
            int b = y;
            int c = 7;
            for (int k = 0; k < x; k++) {
                int first = a;
                a = b;
                b = c;
                c = first;
            }
            return a * 10_000 + b * 100 + c;
        });
    }

    @Test
    @SuppressWarnings("fallthrough")
    void switchInALoopWithTheDefaultInTheMiddle() {
        onSmallInts((x, y) -> {
            int n = y;
            for (int k = 0; k < 6; k++) {
                switch ((x + k * n) % 7) {
                    case 0:
                        continue;
                    case -1:
                        n += 3;
                    default:
                        n *= 2;
                    case 4:
                        if (n > 50) {
                            break;
                        }
                        n -= 5;
                    case Integer.MIN_VALUE:
                        n ^= k;
                        break;
                    case 6:
                        return n;
                }
                n++;
            }
            return -n;
        });
    }

    @Test
    void switchOnAnEnumChosenByData() {
        onSmallInts((x, y) -> {
            Suit suit = SUITS[x & 3];
            int n = switch (suit) {
                case CLUBS, SPADES -> y;
                case DIAMONDS -> -y;
                case HEARTS -> 3 * y;
            };
            switch (y > 0 ? suit : Suit.HEARTS) {
                case HEARTS -> n += 100;
                case CLUBS -> n += 200;
                default -> n += suit.ordinal();
            }
            return n;
        });
    }

    @Test
    void switchExpressionWithALoopAboveAFullStack() {
        onSmallInts((x, y) -> x * 3 + Math.max(y, switch (x & 3) {
            case 0 -> {
                int sum = 0;
                for (int k = 0; k < y; k++) {
                    if (sum > 90) {
                        yield -k;
                    }
                    sum += k;
                }
                yield sum;
            }
            case 1 -> y > 4 ? x : -x;
            default -> 5;
        }));
    }

    @Test
    void finallyRunsOnEveryWayOut() {
        onSmallInts((x, y) -> {
            int[] log = new int[1];
            return guarded(log, x, y) * 7 + log[0];
        });
    }

    private static int guarded(int[] log, int x, int y) {
        for (int k = 0; k < 4; k++) {
            try {
                try {
                    if (x + k == 5) {
                        return log[0];
                    }
                    if (y == k) {
                        break;
                    }
                    if (x % 3 == k) {
                        continue;
                    }
                    log[0] += 1000;
                } finally {
                    log[0] = log[0] * 3 + 1;
                }
            } finally {
                log[0] += k;
            }
        }
        return -1;
    }

    @Test
    void branchesThatGuardAnAccessOrADivision() {
        int[] table = {4, 0, 9, -2, 7};
        onSmallInts((x, y) -> x >= 0 && x < table.length && table[x] != 0 ? y / table[x] : y == 0 ? 0 : x % y);
    }

    @Test
    void countersAtTheEndsOfTheirRange() {
        onSmallInts((x, y) -> {
            int n = 0;
            for (int k = Integer.MAX_VALUE - (x & 7); k > 0; k += 3) {
                n++;
            }
            for (int k = Integer.MIN_VALUE + (y & 7); k < 0; k--) {
                n += 16;
            }
            for (byte k = (byte) (100 + x / 2); k > 0; k += 5) {
                n += 256;
            }
            return n;
        });
    }
}
