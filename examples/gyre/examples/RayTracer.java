package gyre.examples;

import gyre.examples.support.Example;
import gyre.examples.support.Picture;
import gyre.examples.support.Stopwatch;
import java.awt.GraphicsEnvironment;
import java.util.Locale;
import uk.ac.manchester.tornado.api.TaskGraph;
import uk.ac.manchester.tornado.api.TornadoExecutionPlan;
import uk.ac.manchester.tornado.api.enums.DataTransferMode;
import uk.ac.manchester.tornado.api.exceptions.TornadoExecutionPlanException;
import uk.ac.manchester.tornado.api.types.arrays.FloatArray;

/** Shows {@link Scene} in a window. Given a PNG file, a width and a height, or with no display, it draws one frame. */
public final class RayTracer {
    private static final int RING = 9;

    private final FloatArray spheres = new FloatArray((RING + 1) * Scene.SPHERE_FLOATS);
    private final FloatArray eye = new FloatArray(3);
    private final Picture picture;

    private RayTracer(int width, int height) {
        picture = new Picture(width, height);
        moveTo(0);
    }

    /** The eye circles a mirror ball, and a ring of coloured ones bounces. */
    void moveTo(double seconds) {
        new Vector((float) (7 * Math.sin(0.3 + seconds / 6)), 2.4f, (float) (-7 * Math.cos(0.3 + seconds / 6)))
                .store(eye, 0);
        place(0, new Vector(0, 1.3f, 0), 1.3f, new Vector(0.5f, 0.5f, 0.55f), 0.8f);
        for (int i = 1; i <= RING; i++) {
            double angle = 2 * Math.PI * i / RING;
            float height = (float) Math.max(0, Math.sin(2 * seconds + 2 * angle));
            place(i, new Vector((float) (2.9 * Math.cos(angle)), 0.5f + height, (float) (2.9 * Math.sin(angle))), 0.5f,
                    new Vector(hue(angle), hue(angle + 2.1), hue(angle + 4.2)), 0.12f);
        }
    }

    private static float hue(double angle) {
        return (float) Math.pow(Math.cos(angle / 2), 4);
    }

    private void place(int index, Vector centre, float radius, Vector colour, float mirror) {
        int start = index * Scene.SPHERE_FLOATS;
        centre.store(spheres, start);
        spheres.set(start + 3, radius);
        colour.store(spheres, start + 4);
        spheres.set(start + 7, mirror);
    }

    Picture picture() {
        return picture;
    }

    void renderOnTheJvm(Picture into) {
        Scene.render(spheres, eye, into.pixels(), into.width(), into.height());
    }

    private TornadoExecutionPlan plan() {
        return new TornadoExecutionPlan(new TaskGraph("rays")
                .transferToDevice(DataTransferMode.EVERY_EXECUTION, spheres, eye)
                .task("render", Scene::render, spheres, eye, picture.pixels(), picture.width(), picture.height())
                .transferToHost(DataTransferMode.EVERY_EXECUTION, picture.pixels()).snapshot());
    }

    /** One rounding can move a pixel across an edge, so one in two hundred may differ from the JVM's. */
    private void renderOnce(TornadoExecutionPlan plan, String file) {
        Picture expected = new Picture(picture.width(), picture.height());
        double seconds = Stopwatch.best(plan::execute);
        picture.write(file);
        Example.compare(plan, seconds, Stopwatch.best(() -> renderOnTheJvm(expected)));
        double unlike = picture.shareUnlike(expected);
        System.out.printf(Locale.ROOT, "%.1f frames a second; %.3f%% of the pixels differ from the JVM's%n",
                1 / seconds, 100 * unlike);
        Example.verify(unlike <= 0.005);
    }

    public static void main(String[] arguments) throws TornadoExecutionPlanException {
        RayTracer tracer = new RayTracer(Example.number(arguments, 1, "the width", 1280, 16384),
                Example.number(arguments, 2, "the height", 720, 16384));
        try (TornadoExecutionPlan plan = tracer.plan()) {
            if (arguments.length > 0 || GraphicsEnvironment.isHeadless()) {
                tracer.renderOnce(plan, arguments.length > 0 ? arguments[0] : "rays.png");
            } else {
                new RayWindow(tracer, plan).animate();
            }
        }
    }
}
