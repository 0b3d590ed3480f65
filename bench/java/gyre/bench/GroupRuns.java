package gyre.bench;

import gyre.bench.Device.Outcome;
import gyre.bench.kernels.Workload;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import uk.ac.manchester.tornado.api.exceptions.TornadoExecutionPlanException;

/** Runs the hand-written work-group kernels on one device and their twins on its peer, and tabulates the ratios. */
final class GroupRuns {
    private static final double OF_NVCC = 0.95;
    private static final double OF_OPENCL = 2;

    private final Device device;
    private final NativePeers natives;
    private final double seconds;
    private final Table table;

    GroupRuns(Device device, NativePeers natives, double seconds) {
        this.device = device;
        this.natives = natives;
        this.seconds = seconds;
        table = Table.ofKernels("groups", 15, 15, peers(device));
    }

    static List<Peer> peers(Device device) {
        return List.of(device.isGpu() ? Peer.NVCC : Peer.OPENCL);
    }

    Table table() {
        return table;
    }

    void run(String name, Workload workload) throws IOException, TornadoExecutionPlanException {
        Outcome outcome = KernelRuns.verified(device, workload, new JavaPeers(workload, seconds), seconds);
        natives.offer(workload.arrays());
        Map<Peer, Double> times = natives.time(workload, outcome.output());
        Timing gyre = outcome.timing();
        String rate = Table.figure(workload.work() / gyre.median() / 1e9) + " " + workload.unit().title();
        table.add(Table.kernelCells(name, workload.shape().toString(), gyre, rate, peers(device), times),
                Verdict.againstBest(times, false, gyre, device.isGpu() ? OF_NVCC : OF_OPENCL));
    }
}
