package gyre.bench.kernels;

import gyre.bench.kernels.Workload.Check;
import gyre.bench.kernels.Workload.Shape;
import gyre.bench.kernels.Workload.Task;
import gyre.bench.kernels.Workload.Unit;
import java.util.List;
import java.util.function.IntConsumer;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import uk.ac.manchester.tornado.api.annotations.Parallel;
import uk.ac.manchester.tornado.api.common.TornadoFunctions.Task3;
import uk.ac.manchester.tornado.api.math.TornadoMath;
import uk.ac.manchester.tornado.api.types.arrays.FloatArray;
import uk.ac.manchester.tornado.api.types.arrays.TornadoNativeArray;

/** Kernels in which everything meets everything, with other bodies than a product's. */
public final class AllPairs {
    private static final float SOFTENING = 0.01f;

    private AllPairs() { }

    static void distances(FloatArray a, FloatArray b, FloatArray c, int m, int n, int k) {
        for (@Parallel int i = 0; i < m; i++) {
            for (@Parallel int j = 0; j < n; j++) {
                c.set(i * n + j, distance(a, b, i, j, k));
            }
        }
    }

    private static float distance(FloatArray a, FloatArray b, int i, int j, int k) {
        float sum = 0;
        for (int p = 0; p < k; p++) {
            float difference = a.get(i * k + p) - b.get(j * k + p);
            sum += difference * difference;
        }
        return TornadoMath.sqrt(sum);
    }

    public static Workload distancesOf(int points, int dimensions) {
        FloatArray a = RandomData.floats(points * dimensions);
        FloatArray b = RandomData.floats(points * dimensions);
        FloatArray c = new FloatArray(points * points);
        Products nest = new Products(points, points, dimensions);
        return nest.of("distances", nest.task(AllPairs::distances, a, b, c),
                Workload.cells(c, points, (i, j) -> distance(a, b, i, j, dimensions)), a, b, c);
    }

    static void minPlus(FloatArray a, FloatArray b, FloatArray c, int m, int n, int k) {
        for (@Parallel int i = 0; i < m; i++) {
            for (@Parallel int j = 0; j < n; j++) {
                c.set(i * n + j, shortest(a, b, i, j, n, k));
            }
        }
    }

    private static float shortest(FloatArray a, FloatArray b, int i, int j, int n, int k) {
        float best = Float.POSITIVE_INFINITY;
        for (int p = 0; p < k; p++) {
            best = Math.min(best, a.get(i * k + p) + b.get(p * n + j));
        }
        return best;
    }

    public static Workload minPlusOf(int n) {
        FloatArray a = RandomData.floats(n * n, 0, 100);
        FloatArray b = RandomData.floats(n * n, 0, 100);
        FloatArray c = new FloatArray(n * n);
        Products nest = new Products(n, n, n);
        return nest.of("min_plus", nest.task(AllPairs::minPlus, a, b, c),
                Workload.cells(c, n, (i, j) -> shortest(a, b, i, j, n, n)), a, b, c);
    }

    static void nbody(FloatArray bodies, FloatArray forces, int n) {
        for (@Parallel int i = 0; i < n; i++) {
            force(bodies, forces, i, n);
        }
    }

    private static void force(FloatArray bodies, FloatArray forces, int i, int n) {
        float x = 0;
        float y = 0;
        float z = 0;
        for (int j = 0; j < n; j++) {
            float dx = bodies.get(4 * j) - bodies.get(4 * i);
            float dy = bodies.get(4 * j + 1) - bodies.get(4 * i + 1);
            float dz = bodies.get(4 * j + 2) - bodies.get(4 * i + 2);
            float square = dx * dx + dy * dy + dz * dz + SOFTENING;
            float pull = bodies.get(4 * j + 3) / (square * TornadoMath.sqrt(square));
            x += dx * pull;
            y += dy * pull;
            z += dz * pull;
        }
        forces.set(3 * i, x);
        forces.set(3 * i + 1, y);
        forces.set(3 * i + 2, z);
    }

    /** The same arithmetic as in {@link #force}, in objects. */
    record Vector(float x, float y, float z) {
        Vector plus(Vector other) {
            return new Vector(x + other.x, y + other.y, z + other.z);
        }

        Vector minus(Vector other) {
            return new Vector(x - other.x, y - other.y, z - other.z);
        }

        Vector times(float factor) {
            return new Vector(x * factor, y * factor, z * factor);
        }

        float square() {
            return x * x + y * y + z * z;
        }

        static Vector sum(int count, IntFunction<Vector> term) {
            Vector sum = new Vector(0, 0, 0);
            for (int j = 0; j < count; j++) {
                sum = sum.plus(term.apply(j));
            }
            return sum;
        }
    }

    record Body(Vector place, float mass) {
        static Body at(FloatArray all, int i) {
            return new Body(new Vector(all.get(4 * i), all.get(4 * i + 1), all.get(4 * i + 2)), all.get(4 * i + 3));
        }

        Vector pullOn(Body other) {
            Vector offset = place.minus(other.place);
            float square = offset.square() + SOFTENING;
            return offset.times(mass / (square * TornadoMath.sqrt(square)));
        }
    }

    static void nbodyInRecords(FloatArray bodies, FloatArray forces, int n) {
        for (@Parallel int i = 0; i < n; i++) {
            Body self = Body.at(bodies, i);
            Vector force = Vector.sum(n, j -> Body.at(bodies, j).pullOn(self));
            forces.set(3 * i, force.x());
            forces.set(3 * i + 1, force.y());
            forces.set(3 * i + 2, force.z());
        }
    }

    public static Workload nbodyOf(int n, boolean inRecords) {
        FloatArray bodies = RandomData.floats(4 * n, 0, 1);
        FloatArray forces = new FloatArray(3 * n);
        Task3<FloatArray, FloatArray, Integer> kernel = inRecords ? AllPairs::nbodyInRecords : AllPairs::nbody;
        return pairs("nbody", n, Task.of(graph -> graph.task("kernel", kernel, bodies, forces, n)),
                i -> force(bodies, forces, i, n), bodies, forces);
    }

    static void dft(FloatArray real, FloatArray imaginary, FloatArray spectrum, int n) {
        for (@Parallel int i = 0; i < n; i++) {
            frequency(real, imaginary, spectrum, i, n);
        }
    }

    private static void frequency(FloatArray real, FloatArray imaginary, FloatArray spectrum, int i, int n) {
        float x = 0;
        float y = 0;
        for (int t = 0; t < n; t++) {
            float angle = 2 * TornadoMath.floatPI() * (i * t % n) / n;
            float cosine = TornadoMath.cos(angle);
            float sine = TornadoMath.sin(angle);
            x += real.get(t) * cosine + imaginary.get(t) * sine;
            y += imaginary.get(t) * cosine - real.get(t) * sine;
        }
        spectrum.set(2 * i, x);
        spectrum.set(2 * i + 1, y);
    }

    public static Workload dftOf(int n) {
        FloatArray real = RandomData.floats(n);
        FloatArray imaginary = RandomData.floats(n);
        FloatArray spectrum = new FloatArray(2 * n);
        return pairs("dft", n, Task.of(graph -> graph.task("kernel", AllPairs::dft, real, imaginary, spectrum, n)),
                i -> frequency(real, imaginary, spectrum, i, n), real, imaginary, spectrum);
    }

    private static Workload pairs(String peer, int n, Task task, IntConsumer row, TornadoNativeArray... arrays) {
        return new Workload(new Shape(1, n, n, 0), List.of(arrays), (double) n * n, Unit.GITEM, task,
                (from, to) -> IntStream.range(from, to).forEach(row), peer, Check.EVERY_ELEMENT);
    }
}
