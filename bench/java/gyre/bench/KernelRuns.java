package gyre.bench;

import gyre.bench.Device.Outcome;
import gyre.bench.Suite.Entry;
import gyre.bench.kernels.Workload;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import uk.ac.manchester.tornado.api.exceptions.TornadoExecutionPlanException;

/** Runs kernels of the suite on one device and its peers, verifies them, and tabulates the ratios. */
final class KernelRuns {
    private final Device device;
    private final NativePeers natives;
    private final double seconds;
    private final Table table = new Table().column("kernel", -12).column("size", -15).column("ms", 7).column("+-%", 4)
            .column("first", 6).column("rate", 13);
    private final Chart chart = new Chart();
    private final List<Double> ratiosForMean = new ArrayList<>();

    KernelRuns(Device device, NativePeers natives, double seconds) {
        this.device = device;
        this.natives = natives;
        this.seconds = seconds;
        Peer.of(device).forEach(peer -> table.column(peer.title(), Math.max(6, peer.title().length())));
        table.judged();
    }

    Table table() {
        return table;
    }

    Chart chart() {
        return chart;
    }

    /** Times Gyre alone, checking its result against the JVM's. */
    static Timing timeAlone(Device device, Workload workload, double seconds) throws TornadoExecutionPlanException {
        return verified(device, workload, new JavaPeers(workload, seconds), seconds).timing();
    }

    private static Outcome verified(Device device, Workload workload, JavaPeers java, double seconds)
            throws TornadoExecutionPlanException {
        ByteBuffer initial = Values.bytesOf(workload.output());
        Outcome outcome = device.measure(workload, seconds);
        Values.load(workload.output(), initial);
        java.verify(outcome.output());
        Values.load(workload.output(), initial);
        return outcome;
    }

    void run(Entry entry) throws IOException, TornadoExecutionPlanException {
        Workload workload = entry.workload().get();
        JavaPeers java = new JavaPeers(workload, seconds);
        Outcome outcome = verified(device, workload, java, seconds);
        natives.offer(workload.arrays());
        Map<Peer, Double> times = natives.time(workload, outcome.output());
        if (!device.isGpu()) {
            times.put(Peer.JAVA, java.time(false));
            times.put(Peer.STREAMS, java.time(true));
        }

        Timing gyre = outcome.timing();
        double rate = workload.work() / gyre.median();
        Verdict plain = againstBest(times, false, gyre, entry);
        Verdict vendor = againstBest(times, true, gyre, entry);
        Verdict verdict = switch (entry.rival()) {
            case PLAIN -> plain;
            case VENDOR -> vendor;
            case COPY -> new Verdict(rate / natives.copyRate(), "x copy", true, entry.target());
            case FLAT_TWIN -> againstTwin("x flat twin", gyre, entry);
            case ATOMIC_TWIN -> againstTwin("x atomics", gyre, entry);
        };
        List<String> cells = new ArrayList<>(List.of(entry.name(), workload.shape().toString(),
                Table.figure(gyre.median() * 1e3), Long.toString(Math.round(gyre.spread() * 100)),
                Table.figure(gyre.first() * 1e3), Table.figure(rate / 1e9) + " " + workload.unit().title()));
        Peer.of(device).forEach(peer -> cells.add(Table.figure(times.getOrDefault(peer, Double.NaN) / gyre.median())));
        table.add(cells, verdict);
        chart.add(entry.name(), plain.ratio(), vendor.ratio());
        if (entry.countsInMean()) {
            ratiosForMean.add(plain.ratio());
        }
    }

    private Verdict againstTwin(String title, Timing gyre, Entry entry) throws TornadoExecutionPlanException {
        return new Verdict(timeAlone(device, entry.twin().get(), seconds).median() / gyre.median(), title, true,
                entry.target());
    }

    private static Verdict againstBest(Map<Peer, Double> times, boolean vendor, Timing gyre, Entry entry) {
        return times.entrySet().stream().filter(peer -> peer.getKey().isVendor() == vendor)
                .min(Map.Entry.comparingByValue())
                .map(best -> new Verdict(best.getValue() / gyre.median(), "x " + best.getKey().title(), true,
                        entry.target()))
                .orElse(new Verdict(Double.NaN, "peer", true, entry.target()));
    }

    /** Adds the geometric mean, on a CPU, if all of its kernels have run. */
    void conclude() {
        long needed = Suite.entries(false).stream().filter(Entry::countsInMean).count();
        if (!device.isGpu() && ratiosForMean.size() == needed) {
            List<String> cells = new ArrayList<>(List.of("geomean", "of the last " + ratiosForMean.size()));
            cells.addAll(Collections.nCopies(4 + Peer.of(device).size(), ""));
            double mean = Math.exp(ratiosForMean.stream().mapToDouble(Math::log).average().orElseThrow());
            table.add(cells, new Verdict(mean, "x best plain", true, 2));
        }
    }
}
