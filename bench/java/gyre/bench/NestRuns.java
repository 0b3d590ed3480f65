package gyre.bench;

import gyre.bench.nests.Nest;
import gyre.bench.nests.Row;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import uk.ac.manchester.tornado.api.TornadoExecutionPlan;
import uk.ac.manchester.tornado.api.TornadoExecutionResult;
import uk.ac.manchester.tornado.api.exceptions.TornadoExecutionPlanException;

/** Runs the rows of a suite of nests on one device and its peers, verifies them, and tabulates the ratios. */
final class NestRuns {
    private static final int LEAST_SIDE = 8;
    private static final double VENDOR_MEAN = 0.3;
    private static final double VENDOR_MEAN_ON_GPU = 0.45;
    private static final double VENDOR_LEAST_ON_GPU = 0.05;

    private final NestSuite suite;
    private final Device device;
    private final NativePeers natives;
    private final double seconds;
    private final double scale;
    private final List<Peer> peers;
    private final Table table;
    private final List<Double> judgedRatios = new ArrayList<>();
    private final List<Double> vendorRatios = new ArrayList<>();
    private double plainRate = Double.NaN;
    /** Of the current row at any side, since only one of them may have had to compile. */
    private double longestFirstRun;

    /** A row is timed for about so many seconds, and shrunk if one run would take twenty times as long. */
    NestRuns(NestSuite suite, Device device, NativePeers natives, double seconds, double scale) {
        this.suite = suite;
        this.device = device;
        this.natives = natives;
        this.seconds = seconds;
        this.scale = scale;
        peers = suite.peers(device.isGpu());
        table = Table.ofKernels(suite.title(), 14, 17, peers);
    }

    Table table() {
        return table;
    }

    /** The rows that follow such a one are judged against it, so it runs whenever one of them does. */
    boolean isYardstick(Row row) {
        return (suite == NestSuite.NESTS || suite == NestSuite.FORMS) && Double.isNaN(row.target());
    }

    void run(Row row) throws IOException, TornadoExecutionPlanException {
        int wanted = Math.max(LEAST_SIDE, (int) (row.side() * scale));
        longestFirstRun = 0;
        int side = affordableSide(row, wanted);
        Nest nest = row.at(side);
        natives.offer(nest.arrays());
        ByteBuffer results = null;
        Timing gyre;
        try (TornadoExecutionPlan plan = device.plan(nest)) {
            runFirst(plan, nest);
            NestChecks.verify(nest, () -> row.at(side));
            if (!natives.isEmpty()) {
                results = Values.bytesOf(nest.outputs());
            }
            NativePeer.awaitRest(ProcessHandle.current(), 1); // the JIT is still compiling the checks
            gyre = Timing.ofFew(longestFirstRun, seconds, () -> Timing.secondsOf(plan::execute));
            if (!nest.isInPlace()) {
                // The tuner may have settled on other code than that of the first run.
                plan.execute().transferToHost(nest.outputs().toArray());
                NestChecks.verify(nest, () -> row.at(side));
            }
        }
        tabulate(row, nest, side < wanted, gyre, natives.time(nest, results));
    }

    private void runFirst(TornadoExecutionPlan plan, Nest nest) {
        long start = System.nanoTime();
        TornadoExecutionResult result = plan.execute();
        longestFirstRun = Math.max(longestFirstRun, (System.nanoTime() - start) / 1e9);
        result.transferToHost(nest.outputs().toArray());
    }

    /** A run cannot be stopped, so this climbs from a small side while the next promises to be quick enough. */
    private int affordableSide(Row row, int wanted) throws TornadoExecutionPlanException {
        double limit = 20 * seconds;
        double growth = Math.pow(2, row.power());
        double previous = 0;
        for (int halvings = 3; halvings > 0; halvings--) {
            int side = Math.max(LEAST_SIDE, wanted >> halvings);
            double time = probe(row, side, previous == 0);
            // While the device is not full, or launches take most of the time, it grows more slowly than the work.
            double next = time * Math.min(growth, 1.5 * time / previous);
            if (next * Math.pow(growth, halvings - 1) < limit) {
                break;
            } else if (next >= limit) {
                return side;
            }
            previous = time;
        }
        return wanted;
    }

    private double probe(Row row, int side, boolean verified) throws TornadoExecutionPlanException {
        Nest nest = row.at(side);
        try (TornadoExecutionPlan plan = device.plan(nest)) {
            runFirst(plan, nest);
            if (verified && nest.expected() == null) {
                NestChecks.verify(nest, () -> row.at(side));
            }
            double time = Timing.secondsOf(plan::execute);
            return Math.min(time, Timing.secondsOf(plan::execute));
        }
    }

    private void tabulate(Row row, Nest nest, boolean shrunk, Timing gyre, Map<Peer, Double> times) {
        double rate = 2 * nest.multiplyAdds() / gyre.median();
        if (isYardstick(row)) {
            plainRate = rate;
        }
        Verdict vendor = Verdict.againstBest(times, true, gyre, row.target());
        Verdict verdict = switch (suite) {
            case NESTS, FORMS -> new Verdict(rate / plainRate, "x plain", true, row.target());
            case VENDOR -> vendor;
            case POLY -> Verdict.againstBest(times, false, gyre, row.target());
        };
        table.add(Table.kernelCells(row.name(), nest.shape() + (shrunk ? "*" : ""), gyre,
                Double.isNaN(rate) ? "" : Table.figure(rate / 1e9) + " GFLOP/s", peers, times), verdict);
        if (!Double.isNaN(verdict.ratio()) && !Double.isNaN(row.target())) {
            judgedRatios.add(verdict.ratio());
        }
        if (!Double.isNaN(vendor.ratio()) && suite == NestSuite.POLY) {
            vendorRatios.add(vendor.ratio());
        }
    }

    /** Adds the geometric means of the rows that ran and had a rival. */
    void conclude() {
        String rival = suite == NestSuite.VENDOR ? "x vendor" : "x plain";
        summarise("geomean", judgedRatios, new Verdict(Verdict.geometricMean(judgedRatios), rival, true, Double.NaN));
        summarise("geomean", vendorRatios,
                new Verdict(Verdict.geometricMean(vendorRatios), "x vendor", true,
                        device.isGpu() ? VENDOR_MEAN_ON_GPU : VENDOR_MEAN));
        if (device.isGpu() && !vendorRatios.isEmpty()) {
            summarise("least", vendorRatios,
                    new Verdict(Collections.min(vendorRatios), "x vendor", true, VENDOR_LEAST_ON_GPU));
        }
    }

    private void summarise(String name, List<Double> ratios, Verdict verdict) {
        if (ratios.size() > 1) {
            table.add(List.of(name, "of " + ratios.size()), verdict);
        }
    }
}
