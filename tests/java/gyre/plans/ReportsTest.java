package gyre.plans;

import static gyre.plans.Plans.assertAll;
import static gyre.plans.Plans.assertFails;
import static gyre.plans.Plans.filled;
import static gyre.plans.Plans.hasOwnMemory;
import static gyre.plans.Plans.plan;
import static gyre.plans.Plans.printed;
import static gyre.plans.Plans.withProperty;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static uk.ac.manchester.tornado.api.enums.DataTransferMode.UNDER_DEMAND;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import uk.ac.manchester.tornado.api.TaskGraph;
import uk.ac.manchester.tornado.api.TornadoDeviceMap;
import uk.ac.manchester.tornado.api.TornadoExecutionPlan;
import uk.ac.manchester.tornado.api.TornadoProfilerResult;
import uk.ac.manchester.tornado.api.TornadoRuntime;
import uk.ac.manchester.tornado.api.common.TornadoDevice;
import uk.ac.manchester.tornado.api.enums.ProfilerMode;
import uk.ac.manchester.tornado.api.enums.TornadoDeviceType;
import uk.ac.manchester.tornado.api.exceptions.TornadoRuntimeException;
import uk.ac.manchester.tornado.api.runtime.TornadoRuntimeProvider;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;

/** The profiler, the printing options and the queries. */
class ReportsTest {
    private final IntArray a = filled(0);

    @Test
    void theProfilerCountsOneExecutionAndOutlivesItsPlan() throws Exception {
        TornadoProfilerResult first;
        TornadoProfilerResult second;
        try (TornadoExecutionPlan plan = plan(Plans.incrementing("g", a))) {
            first = plan.withPreCompilation().withProfiler(ProfilerMode.SILENT).execute().getProfilerResult();
            second = plan.execute().getProfilerResult();
            assertEquals(0, plan.withoutProfiler().execute().getProfilerResult().getTotalTime());
            assertSame(second, plan.getPlanResult(1).getProfilerResult());
        }
        assertAll(3, a);
        assertTrue(first.getTornadoCompilerTime() > 0);
        assertEquals(0, second.getCompileTime());
        assertTrue(second.getDeviceKernelTime() > 0);
        assertTrue(second.getTotalTime() >= second.getDeviceKernelTime() + second.getDataTransfersTime());
        assertEquals(hasOwnMemory() ? 2 * a.getNumBytesOfSegment() : 0, second.getTotalBytesTransferred());
        assertEquals(a.getNumBytesOfSegmentWithHeader(), second.getTotalDeviceMemoryUsage());
    }

    @Test
    void namesStayTextInTheProfile() {
        String json = printed(plan(Plans.incrementing("a\"\\\n%sé😀", a)).withProfiler(ProfilerMode.CONSOLE)::execute);
        assertTrue(json.contains("\"a\\\"\\\\\\u000a%sé😀.t\": {"), json);
        assertTrue(json.contains("Plans.increment\",") && json.contains("\"TOTAL_KERNEL_TIME\": \""), json);
    }

    @Test
    void reportsCanGoToFiles(@TempDir Path folder) throws IOException {
        Path profile = folder.resolve("profile.json");
        TaskGraph graph = Plans.incrementing("g", a);
        withProperty("tornado.profiler.dump.dir", profile.toString(), () -> withProperty("tornado.dump.bytecodes.dir",
                folder.toString(), () -> plan(graph).withProfiler(ProfilerMode.SILENT).execute()));
        assertTrue(Files.readString(profile).contains("\"g.t\""));
        assertTrue(Files.readString(folder.resolve("tornadovm_bytecodes.log")).contains("LAUNCH task g.t"));
        withProperty("tornado.profiler.dump.dir", folder.toString(), () -> assertFails(TornadoRuntimeException.class,
                "Cannot write " + folder, plan(graph).withProfiler(ProfilerMode.SILENT)::execute));
    }

    @Test
    void theTraceIsWholeAfterEachExecution(@TempDir Path folder) throws IOException {
        Path file = folder.resolve("trace.json");
        TaskGraph graph = new TaskGraph("a\"b").task("t", Plans::increment, a).transferToHost(UNDER_DEMAND, a);
        withProperty("gyre.trace", file.toString(), () -> plan(graph).execute().transferToHost(a));
        String json = Files.readString(file);
        assertTrue(json.startsWith("[\n{") && json.endsWith("}\n]\n"), json);
        assertEquals(List.of("compile", "transfer", "launch", "graph", "transfer"), json.lines()
                .filter(line -> line.startsWith("{") && !line.contains("generate")).map(line -> line.split("\"")[7])
                .toList());
        assertTrue(json.contains("\"name\": \"a\\\"b.t\"") && json.contains("\"bytes\": 4000"), json);
    }

    @Test
    @Tag("host")
    void anUnwritableTraceIsOneLine(@TempDir Path folder) throws IOException {
        assertEquals("gyre: cannot write " + folder + ": Is a directory\n",
                Plans.launch(CacheTest.Program.class, "--trace", folder.toString()));
        withProperty("gyre.trace", folder.toString(),
                () -> assertFails(TornadoRuntimeException.class, "Cannot write the trace", Plans::plan));
    }

    @Test
    void aKernelIsPrintedOnce() {
        TornadoExecutionPlan plan = plan(Plans.incrementing("g", a)).withPrintKernel();
        assertFalse(printed(plan::withPreCompilation).isBlank());
        assertAll(0, a);
        assertEquals("", printed(plan::execute));
    }

    @Test
    void threadInfoShowsTheLoopsSize() {
        String info = printed(plan(Plans.incrementing("g", a)).withThreadInfo()::execute).replaceAll("\\s+", " ");
        assertTrue(info.startsWith("Task info: g.t Backend : "), info);
        assertTrue(info.contains("Dims : 1 Global work offset: [0] Global work size : [1000] Local work size"), info);
    }

    @Test
    void theTraceKeepsTheLatestCallOfEachKind() {
        TornadoExecutionPlan plan = plan(Plans.incrementing("g", a));
        plan.withMemoryLimit("1GB").withGraph(0).withMemoryLimit("2GB");
        assertEquals("Plan of [[g.t]]\n -> WithGraph(0)\n -> WithMemoryLimit(2GB)", plan.getTraceExecutionPlan());
    }

    @Test
    void everyDeviceKnowsItsPlace() {
        TornadoRuntime runtime = TornadoRuntimeProvider.getTornadoRuntime();
        assertEquals(runtime.getDefaultDevice(), plan(Plans.incrementing("g", a)).getDevice(0));
        for (TornadoDevice device : new TornadoDeviceMap().getDevicesByType(TornadoDeviceType.ALL).toList()) {
            int backend = device.getBackendIndex();
            assertSame(device, TornadoExecutionPlan.getDevice(backend, device.getDeviceContext().getDeviceIndex()));
            assertEquals(device.getTornadoVMBackend(), runtime.getBackendType(backend));
            assertTrue(device.getMaxGlobalMemory() >= device.getMaxAllocMemory() && device.getMaxAllocMemory() > 0);
        }
    }
}
