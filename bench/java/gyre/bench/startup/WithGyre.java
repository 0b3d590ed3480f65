package gyre.bench.startup;

import java.io.IOException;
import uk.ac.manchester.tornado.api.TaskGraph;
import uk.ac.manchester.tornado.api.TornadoExecutionPlan;
import uk.ac.manchester.tornado.api.annotations.Parallel;
import uk.ac.manchester.tornado.api.enums.DataTransferMode;
import uk.ac.manchester.tornado.api.exceptions.TornadoExecutionPlanException;
import uk.ac.manchester.tornado.api.runtime.TornadoRuntimeProvider;

/** The twin of {@link WithStreams}. With an argument it only loads Gyre, which unpacks the native library. */
public final class WithGyre {
    private WithGyre() { }

    static void fill(float[] roots) {
        for (@Parallel int i = 0; i < roots.length; i++) {
            roots[i] = (float) Math.sqrt(i);
        }
    }

    public static void main(String[] arguments) throws IOException, TornadoExecutionPlanException {
        if (arguments.length > 0) {
            TornadoRuntimeProvider.getTornadoRuntime().getDefaultDevice();
            return;
        }
        float[] roots = new float[WithStreams.SIZE];
        TaskGraph graph = new TaskGraph("roots").task("fill", WithGyre::fill, roots)
                .transferToHost(DataTransferMode.EVERY_EXECUTION, roots);
        try (TornadoExecutionPlan plan = new TornadoExecutionPlan(graph.snapshot())) {
            plan.execute();
        }
        WithStreams.finish(roots);
    }
}
