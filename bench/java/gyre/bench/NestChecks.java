package gyre.bench;

import gyre.bench.nests.Nest;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.function.IntToDoubleFunction;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/** Verifies the outputs of nests. Each method throws when they are wrong. */
final class NestChecks {
    private static final int SAMPLES = 4096;
    private static final int BATCH = 32;
    private static final double SAMPLING_SECONDS = 0.03;
    private static final double CHECKSUM_TOLERANCE = 2e-10;

    private NestChecks() { }

    /** By the cheapest means that the nest has. The twin is a new copy of it, made only if the JVM must run it. */
    static void verify(Nest nest, Supplier<Nest> twin) {
        if (nest.expected() != null) {
            bySamples(nest);
        } else if (!Double.isNaN(nest.checksum())) {
            byChecksum(nest);
        } else {
            byJvm(nest, twin.get());
        }
    }

    /** The first and the last element, and as many others as the time allows. */
    private static void bySamples(Nest nest) {
        Object output = nest.outputs().get(0);
        int length = Values.length(output);
        int[] places = IntStream.range(0, Math.min(SAMPLES, length))
                .map(i -> i < 2 ? i * (length - 1) : (int) (Nest.noise(-2, i) * length)).toArray();
        double[] expected = new double[places.length];
        long end = System.nanoTime() + (long) (SAMPLING_SECONDS * 1e9);
        int done = 0;
        while (done < places.length && (done == 0 || System.nanoTime() < end)) {
            int from = done;
            done = Math.min(places.length, done + BATCH);
            IntStream.range(from, done).parallel().forEach(i -> expected[i] = nest.expected().applyAsDouble(places[i]));
        }
        IntToDoubleFunction gyre = Values.reader(output);
        Values.compare(i -> gyre.applyAsDouble(places[i]), "the formula (of these samples)", i -> expected[i],
                List.of(new Range(0, done)), nest.tolerance(), 0);
    }

    /** The sum sees signs and places, never cancels, and gives each output about the same say. */
    private static void byChecksum(Nest nest) {
        double total = 0;
        for (Object output : nest.outputs()) {
            IntToDoubleFunction values = Values.reader(output);
            total += Math.log(IntStream.range(0, Values.length(output)).parallel().mapToDouble(i -> {
                double value = values.applyAsDouble(i);
                return (Math.abs(value) + value / 2) * Nest.noise(99, i);
            }).sum());
        }
        if (!(Math.abs(total - nest.checksum()) <= CHECKSUM_TOLERANCE)) {
            throw new IllegalStateException("the checksum is " + total + ", not " + nest.checksum());
        }
    }

    private static void byJvm(Nest nest, Nest twin) {
        try {
            twin.method().invoke(null, twin.arguments().toArray());
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException("the JVM could not run the nest", e);
        }
        for (int i = 0; i < nest.outputs().size(); i++) {
            Object output = nest.outputs().get(i);
            Values.compare(Values.reader(output), "the JVM", Values.reader(twin.outputs().get(i)),
                    List.of(new Range(0, Values.length(output))), nest.tolerance(), 0);
        }
    }

    /** Each buffer holds all the outputs, one after another. */
    static void againstPeer(Nest nest, ByteBuffer gyre, Peer peer, ByteBuffer other) {
        int offset = 0;
        for (Object output : nest.outputs()) {
            Values.compare(Values.reader(output, gyre, offset), peer.title(), Values.reader(output, other, offset),
                    List.of(new Range(0, Values.length(output))), nest.tolerance(), 0);
            offset += Values.byteCount(output);
        }
    }
}
