package gyre.examples;

import gyre.examples.support.Picture;
import uk.ac.manchester.tornado.api.annotations.Parallel;
import uk.ac.manchester.tornado.api.math.TornadoMath;
import uk.ac.manchester.tornado.api.types.arrays.FloatArray;

/** The ray tracer's kernel: spheres over a chequered floor, with shadows, highlights and reflections. */
final class Scene {
    /** A sphere is stored as its centre, its radius, its colour, and how much it mirrors. */
    static final int SPHERE_FLOATS = 8;

    private static final int BOUNCES = 4;
    private static final int SKY = -2;
    private static final int FLOOR = -1;
    private static final float NEAR = 1e-3f;
    private static final Vector UP = new Vector(0, 1, 0);
    private static final Vector SUN = new Vector(-0.55f, 0.7f, -0.45f).unit();
    private static final Vector HAZE = new Vector(0.8f, 0.84f, 0.9f);
    private static final Vector ZENITH = new Vector(0.1f, 0.26f, 0.7f);

    private Scene() { }

    record Ray(Vector origin, Vector direction) {
        Vector at(float distance) {
            return origin.plus(direction.times(distance));
        }
    }

    /** What a ray meets first: the sky, the floor, or the sphere that starts at this index. */
    record Hit(int what, float distance) { }

    record Surface(Vector normal, Vector colour, float mirror) { }

    static void render(FloatArray spheres, FloatArray eye, int[] pixels, int width, int height) {
        Vector origin = Vector.at(eye, 0);
        Vector forward = new Vector(0, 0.7f, 0).minus(origin).unit();
        Vector right = UP.cross(forward).unit();
        Vector up = forward.cross(right);
        for (@Parallel int row = 0; row < height; row++) {
            for (@Parallel int column = 0; column < width; column++) {
                Vector direction = forward.times(1.3f * height).plus(right.times(column + 0.5f - width / 2f))
                        .plus(up.times(height / 2f - row - 0.5f));
                Vector light = trace(spheres, new Ray(origin, direction.unit()));
                pixels[row * width + column] = Picture.rgb(TornadoMath.sqrt(light.x()), TornadoMath.sqrt(light.y()),
                        TornadoMath.sqrt(light.z()));
            }
        }
    }

    private static Vector trace(FloatArray spheres, Ray first) {
        Vector light = new Vector(0, 0, 0);
        float share = 1;
        Ray ray = first;
        for (int bounce = 0; bounce < BOUNCES; bounce++) {
            Hit hit = nearest(spheres, ray);
            if (hit.what() == SKY) {
                float height = Math.min(1, 1.8f * Math.abs(ray.direction().y()));
                return light.plus(HAZE.times(1 - height).plus(ZENITH.times(height)).times(share));
            }
            float clear = 1 / (1 + 0.0004f * hit.distance() * hit.distance());
            light = light.plus(HAZE.times(share * (1 - clear)));
            share *= clear;

            Vector point = ray.at(hit.distance());
            Surface surface = surface(spheres, hit, point);
            Vector normal = surface.normal();
            ray = new Ray(point.plus(normal.times(NEAR)),
                    ray.direction().minus(normal.times(2 * ray.direction().dot(normal))));
            light = light.plus(shade(spheres, surface, ray).times(share));
            share *= surface.mirror();
        }
        return light;
    }

    private static Hit nearest(FloatArray spheres, Ray ray) {
        Hit hit = ray.direction().y() < 0 ? new Hit(FLOOR, -ray.origin().y() / ray.direction().y())
                : new Hit(SKY, Float.POSITIVE_INFINITY);
        for (int sphere = 0; sphere < spheres.getSize(); sphere += SPHERE_FLOATS) {
            Vector toCentre = Vector.at(spheres, sphere).minus(ray.origin());
            float radius = spheres.get(sphere + 3);
            float along = toCentre.dot(ray.direction());
            float depth = radius * radius - toCentre.dot(toCentre) + along * along;
            if (depth > 0) {
                float distance = along - TornadoMath.sqrt(depth);
                if (distance > 0 && distance < hit.distance()) {
                    hit = new Hit(sphere, distance);
                }
            }
        }
        return hit;
    }

    private static Surface surface(FloatArray spheres, Hit hit, Vector point) {
        if (hit.what() == FLOOR) {
            boolean dark = ((int) TornadoMath.floor(point.x()) + (int) TornadoMath.floor(point.z()) & 1) == 0;
            return new Surface(UP, dark ? new Vector(0.07f, 0.08f, 0.1f) : new Vector(0.8f, 0.78f, 0.72f), 0.2f);
        }
        return new Surface(point.minus(Vector.at(spheres, hit.what())).unit(), Vector.at(spheres, hit.what() + 4),
                spheres.get(hit.what() + 7));
    }

    private static Vector shade(FloatArray spheres, Surface surface, Ray reflected) {
        Vector matte = surface.colour().times(1 - surface.mirror());
        float facing = surface.normal().dot(SUN);
        if (facing <= 0 || nearest(spheres, new Ray(reflected.origin(), SUN)).what() != SKY) {
            return matte.times(0.15f);
        }
        float glint = Math.max(0, reflected.direction().dot(SUN));
        for (int squaring = 0; squaring < 7; squaring++) {
            glint *= glint;
        }
        return matte.times(0.15f + facing).plus(new Vector(glint, glint, glint));
    }
}
