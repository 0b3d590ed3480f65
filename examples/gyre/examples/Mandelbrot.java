package gyre.examples;

import gyre.examples.support.Example;
import gyre.examples.support.Picture;
import gyre.examples.support.Stopwatch;
import java.util.Arrays;
import uk.ac.manchester.tornado.api.TaskGraph;
import uk.ac.manchester.tornado.api.TornadoExecutionPlan;
import uk.ac.manchester.tornado.api.annotations.Parallel;
import uk.ac.manchester.tornado.api.enums.DataTransferMode;
import uk.ac.manchester.tornado.api.exceptions.TornadoExecutionPlanException;

/** Draws the Mandelbrot set. Arguments: a PNG file (mandelbrot.png), and its side (1024). */
public final class Mandelbrot {
    private static final int LIMIT = 500;

    private final Picture picture;
    private final Picture expected;
    private final int side;

    Mandelbrot(int side) {
        this.side = side;
        picture = new Picture(side, side);
        expected = new Picture(side, side);
    }

    static int colour(int row, int column, int side) {
        float real = -2.05f + 2.7f * column / side;
        float imaginary = -1.35f + 2.7f * row / side;
        float x = 0;
        float y = 0;
        int count = 0;
        while (count < LIMIT && x * x + y * y <= 4) {
            float next = x * x - y * y + real;
            y = 2 * x * y + imaginary;
            x = next;
            count++;
        }
        float heat = count == LIMIT ? 0 : count / (count + 16f);
        return Picture.rgb(1.6f * heat * heat, 1.1f * heat, 3 * heat * (1 - heat));
    }

    static void draw(int[] pixels, int side) {
        for (@Parallel int row = 0; row < side; row++) {
            for (@Parallel int column = 0; column < side; column++) {
                pixels[row * side + column] = colour(row, column, side);
            }
        }
    }

    TornadoExecutionPlan plan() {
        Arrays.fill(picture.pixels(), 0);
        return new TornadoExecutionPlan(new TaskGraph("mandelbrot")
                .task("draw", Mandelbrot::draw, picture.pixels(), side)
                .transferToHost(DataTransferMode.EVERY_EXECUTION, picture.pixels()).snapshot());
    }

    double timeJava(boolean parallel) {
        return Stopwatch.rows(side, parallel, row -> {
            for (int column = 0; column < side; column++) {
                expected.pixels()[row * side + column] = colour(row, column, side);
            }
        });
    }

    /** On the set's edge a fused multiply-add may change a pixel wholly. */
    boolean agreesWithJava() {
        return picture.shareUnlike(expected) <= 0.005;
    }

    public static void main(String[] arguments) throws TornadoExecutionPlanException {
        Mandelbrot set = new Mandelbrot(Example.number(arguments, 1, "the side", 1024, 16384));
        try (TornadoExecutionPlan plan = set.plan()) {
            Example.compare(plan, Stopwatch.best(plan::execute), set.timeJava(false));
        }
        set.picture.write(arguments.length > 0 ? arguments[0] : "mandelbrot.png");
        Example.verify(set.agreesWithJava());
    }
}
