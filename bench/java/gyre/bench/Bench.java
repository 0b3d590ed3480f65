package gyre.bench;

import gyre.bench.Suite.Entry;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Iterator;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;
import uk.ac.manchester.tornado.api.exceptions.TornadoExecutionPlanException;
import uk.ac.manchester.tornado.api.exceptions.TornadoInternalError;

/** The benchmark's command line. It fails on a wrong result; a missed target is only marked. */
public final class Bench {
    private static final List<String> NAMES = Stream.concat(Suite.entries(false).stream().map(Entry::name),
            Overheads.NAMES.stream()).toList();
    private static final String USAGE = String.join("\n",
            "Usage: bench.sh [-Dx=y]... [--device NAME] [--only NAME,...] [--quick] [--no-peers] [--report FOLDER]",
            "  --device    one device, as gyre.device names it (default: the CPU and every GPU)",
            "  --only      some of: " + String.join(",", NAMES),
            "  --quick     fewer runs of each",
            "  --no-peers  without the native peers",
            "  --report    write DEVICE.md and DEVICE.svg there");

    private String deviceName = System.getProperty("gyre.device");
    private List<String> names = NAMES;
    private boolean quick;
    private boolean withPeers = true;
    private Path report;
    private int failures;

    private Bench(Iterator<String> words) {
        while (words.hasNext()) {
            String word = words.next();
            switch (word) {
                case "--device" -> deviceName = value(word, words);
                case "--only" -> names = List.of(value(word, words).toLowerCase(Locale.ROOT).strip().split("[\\s,]+"));
                case "--help" -> throw new IllegalArgumentException("Times Gyre beside its peers.");
                case "--quick" -> quick = true;
                case "--no-peers" -> withPeers = false;
                case "--report" -> report = Path.of(value(word, words));
                default -> throw new IllegalArgumentException("unknown option " + word);
            }
        }
        for (String name : names) {
            if (!NAMES.contains(name)) {
                throw new IllegalArgumentException("no benchmark is named '" + name + "'");
            }
        }
    }

    private static String value(String option, Iterator<String> words) {
        if (!words.hasNext()) {
            throw new IllegalArgumentException(option + " needs a value");
        }
        return words.next();
    }

    public static void main(String[] arguments) throws IOException {
        Bench bench;
        try {
            bench = new Bench(List.of(arguments).iterator());
        } catch (IllegalArgumentException e) {
            System.err.println(e.getMessage() + "\n" + USAGE);
            System.exit(2);
            return;
        }
        System.setProperty("tornado.recover.bailout", "false");
        if (bench.deviceName != null) {
            System.setProperty("gyre.device", bench.deviceName);
        }
        for (Device device : bench.deviceName != null ? List.of(Device.chosen()) : Device.worthMeasuring()) {
            bench.measure(device);
        }
        System.exit(bench.failures == 0 ? 0 : 1);
    }

    private void measure(Device device) throws IOException {
        double seconds = (device.isGpu() ? 0.15 : 1) / (quick ? 5 : 1);
        String title = device.handle().getDeviceName()
                + (device.isGpu() ? "" : ", " + Runtime.getRuntime().availableProcessors() + " threads");
        try (NativePeers natives = new NativePeers(withPeers ? Peer.of(device) : List.of(), device.isGpu(), seconds)) {
            StringBuilder notes = new StringBuilder(title + "; Java " + Runtime.version() + ".\n");
            notes.append("Times are medians of " + (device.isNative() ? "execute()" : "the kernel's time")
                    + " and the whole first run, in ms. Under each peer: how many times as fast Gyre is.\n\n");
            natives.descriptions().forEach((peer, text) -> notes.append("- " + peer.title() + ": " + text + "\n"));
            System.out.print("\n" + notes);

            KernelRuns kernels = new KernelRuns(device, natives, seconds);
            for (Entry entry : Suite.entries(device.isGpu())) {
                attempt(entry.name(), () -> kernels.run(entry), notes);
            }
            kernels.conclude();
            Overheads overheads = new Overheads(device, natives, seconds);
            for (String name : Overheads.NAMES) {
                attempt(name, () -> overheads.run(name), notes);
            }
            if (report != null) {
                Path page = Files.createDirectories(report).resolve(device.label() + ".md");
                Files.writeString(page, notes + kernels.table().markdown() + overheads.table().markdown());
                Files.writeString(report.resolve(device.label() + ".svg"), kernels.chart().svg(title));
                System.out.println("\nWrote " + page + " and its chart.");
            }
        }
    }

    private interface Measurement {
        void run() throws IOException, TornadoExecutionPlanException;
    }

    /** One failure does not cost the other figures. */
    private void attempt(String name, Measurement measurement, StringBuilder notes) {
        if (!names.contains(name)) {
            return;
        }
        try {
            measurement.run();
        } catch (IOException | TornadoExecutionPlanException | RuntimeException | TornadoInternalError e) {
            System.out.println(name + " FAILED: " + e);
            notes.append("- " + name + " FAILED: " + e + "\n");
            failures++;
        }
        // The arrays are off the heap, so nothing else would prompt the collector to free them.
        System.gc();
    }
}
