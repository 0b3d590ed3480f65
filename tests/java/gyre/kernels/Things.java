package gyre.kernels;

/** Small classes for kernels to use, in the tests and in generated programs. */
public final class Things {
    private Things() { }

    public record Pair(int count, float weight) {
        public Pair plus(Pair other) {
            return new Pair(count + other.count, weight + other.weight);
        }

        public Pair larger(Pair other) {
            return other.count > count ? other : this;
        }
    }

    public record Span(Pair low, Pair high, long tag) {
        public Span flipped() {
            return new Span(high, low, ~tag);
        }
    }

    public static final class Cell {
        public int value;
        public double total;
        public Pair pair = new Pair(1, 2);

        public Cell(int value) {
            this.value = value;
        }

        public Cell add(int amount) {
            value += amount;
            total += value;
            return this;
        }
    }

    public interface Shape {
        int area();

        default Shape grown(int amount) {
            return new Square(area() % 9 + amount);
        }
    }

    public record Square(int side) implements Shape {
        @Override
        public int area() {
            return side * side;
        }
    }

    public static class Box implements Shape {
        public final int width;
        public final short height;

        public Box(int width, int height) {
            this.width = width;
            this.height = (short) height;
        }

        @Override
        public int area() {
            return width * height;
        }

        @Override
        public Shape grown(int amount) {
            return amount == 0 ? this : new Frame(width, height, amount);
        }
    }

    public static final class Frame extends Box {
        private final int hole;

        public Frame(int width, int height, int hole) {
            super(width, height);
            this.hole = hole;
        }

        @Override
        public int area() {
            return super.area() - hole;
        }
    }

    public enum Gear {
        LOW(2), MIDDLE(5) {
            @Override
            public int drive(int speed) {
                return speed - ratio;
            }
        },
        HIGH(9);

        public static final Gear[] ALL = values();

        public final int ratio;

        Gear(int ratio) {
            this.ratio = ratio;
        }

        public int drive(int speed) {
            return speed * ratio;
        }
    }
}
