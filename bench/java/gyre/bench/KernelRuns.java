package gyre.bench;

import gyre.bench.Device.Outcome;
import gyre.bench.Suite.Entry;
import gyre.bench.kernels.Workload;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import uk.ac.manchester.tornado.api.exceptions.TornadoExecutionPlanException;

/** Runs kernels of the suite on one device and its peers, verifies them, and tabulates the ratios. */
final class KernelRuns {
    private final Device device;
    private final NativePeers natives;
    private final double seconds;
    private final Table table;
    private final Chart chart = new Chart();
    private final List<Double> ratiosForMean = new ArrayList<>();

    KernelRuns(Device device, NativePeers natives, double seconds) {
        this.device = device;
        this.natives = natives;
        this.seconds = seconds;
        table = Table.ofKernels("kernel", 12, 15, Peer.of(device));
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

    static Outcome verified(Device device, Workload workload, JavaPeers java, double seconds)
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
        Verdict plain = Verdict.againstBest(times, false, gyre, entry.target());
        Verdict vendor = Verdict.againstBest(times, true, gyre, entry.target());
        Verdict verdict = switch (entry.rival()) {
            case PLAIN -> plain;
            case VENDOR -> vendor;
            case COPY -> new Verdict(rate / natives.copyRate(), "x copy", true, entry.target());
            case FLAT_TWIN -> againstTwin("x flat twin", gyre, entry);
            case ATOMIC_TWIN -> againstTwin("x atomics", gyre, entry);
        };
        table.add(Table.kernelCells(entry.name(), workload.shape().toString(), gyre,
                Table.figure(rate / 1e9) + " " + workload.unit().title(), Peer.of(device), times), verdict);
        chart.add(entry.name(), plain.ratio(), vendor.ratio());
        if (entry.countsInMean()) {
            ratiosForMean.add(plain.ratio());
        }
    }

    private Verdict againstTwin(String title, Timing gyre, Entry entry) throws TornadoExecutionPlanException {
        return new Verdict(timeAlone(device, entry.twin().get(), seconds).median() / gyre.median(), title, true,
                entry.target());
    }

    /** Adds the geometric mean, on a CPU, if all of its kernels have run. */
    void conclude() {
        long needed = Suite.entries(false).stream().filter(Entry::countsInMean).count();
        if (!device.isGpu() && ratiosForMean.size() == needed) {
            table.add(List.of("geomean", "of the last " + ratiosForMean.size()),
                    new Verdict(Verdict.geometricMean(ratiosForMean), "x best plain", true, 2));
        }
    }
}
