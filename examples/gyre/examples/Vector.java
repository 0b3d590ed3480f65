package gyre.examples;

import uk.ac.manchester.tornado.api.math.TornadoMath;
import uk.ac.manchester.tornado.api.types.arrays.FloatArray;

/** A point, a direction or a colour. In a kernel it is three registers: no object is made. */
record Vector(float x, float y, float z) {
    static Vector at(FloatArray array, int index) {
        return new Vector(array.get(index), array.get(index + 1), array.get(index + 2));
    }

    void store(FloatArray array, int index) {
        array.set(index, x);
        array.set(index + 1, y);
        array.set(index + 2, z);
    }

    Vector plus(Vector other) {
        return new Vector(x + other.x, y + other.y, z + other.z);
    }

    Vector minus(Vector other) {
        return new Vector(x - other.x, y - other.y, z - other.z);
    }

    Vector times(float factor) {
        return new Vector(x * factor, y * factor, z * factor);
    }

    float dot(Vector other) {
        return x * other.x + y * other.y + z * other.z;
    }

    Vector cross(Vector other) {
        return new Vector(y * other.z - z * other.y, z * other.x - x * other.z, x * other.y - y * other.x);
    }

    float length() {
        return TornadoMath.sqrt(dot(this));
    }

    Vector unit() {
        return times(1 / length());
    }
}
