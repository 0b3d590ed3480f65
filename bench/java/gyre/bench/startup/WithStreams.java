package gyre.bench.startup;

import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.stream.IntStream;

/** A program with one parallel loop, timed from outside. It ends by printing its own use of memory. */
public final class WithStreams {
    static final int SIZE = 1 << 20;

    private WithStreams() { }

    public static void main(String[] arguments) throws IOException {
        float[] roots = new float[SIZE];
        IntStream.range(0, SIZE).parallel().forEach(i -> roots[i] = (float) Math.sqrt(i));
        finish(roots);
    }

    static void finish(float[] roots) throws IOException {
        for (int root = 0; root * root < SIZE; root++) {
            if (roots[root * root] != root) {
                throw new IllegalStateException("a square root is wrong");
            }
        }
        try (InputStream status = new FileInputStream("/proc/self/status")) {
            status.transferTo(System.out);
        }
    }
}
