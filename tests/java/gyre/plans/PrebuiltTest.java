package gyre.plans;

import static gyre.plans.Plans.assertAll;
import static gyre.plans.Plans.assertFails;
import static gyre.plans.Plans.filled;
import static gyre.plans.Plans.plan;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import uk.ac.manchester.tornado.api.AccessorParameters;
import uk.ac.manchester.tornado.api.GridScheduler;
import uk.ac.manchester.tornado.api.TaskGraph;
import uk.ac.manchester.tornado.api.TornadoExecutionPlan;
import uk.ac.manchester.tornado.api.WorkerGrid1D;
import uk.ac.manchester.tornado.api.common.Access;
import uk.ac.manchester.tornado.api.enums.TornadoVMBackendType;
import uk.ac.manchester.tornado.api.exceptions.TornadoRuntimeException;
import uk.ac.manchester.tornado.api.exceptions.TornadoTaskRuntimeException;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;

class PrebuiltTest {
    private static final String OPENCL_C = """
            __kernel void scale(__global long *context, __constant uchar *constants, __local uchar *locals,
                                __global int *atomics, __global int *a, int factor) {
                a[4 + get_global_id(0)] = a[4 + get_global_id(0)] * factor + a[0];
            }
            """;
    private static final String PTX = """
            .visible .entry g_t_scale(.param .u64 context, .param .u64 a, .param .u32 factor) {
                .reg .u64 %p<3>;
                .reg .u32 %r<6>;
                ld.param.u64 %p0, [a];
                ld.param.u32 %r0, [factor];
                mov.u32 %r1, %ctaid.x;
                mov.u32 %r2, %ntid.x;
                mov.u32 %r3, %tid.x;
                mad.lo.u32 %r1, %r1, %r2, %r3;
                mad.wide.u32 %p1, %r1, 4, %p0;
                ld.global.u32 %r4, [%p1+16];
                ld.global.u32 %r5, [%p0];
                mad.lo.u32 %r4, %r4, %r0, %r5;
                st.global.u32 [%p1+16], %r4;
                ret;
            }
            """;

    @TempDir
    private Path folder;
    private final IntArray a = filled(1);

    private TornadoExecutionPlan between(String code) throws IOException {
        AccessorParameters parameters = new AccessorParameters(2);
        parameters.set(0, a, Access.READ_WRITE);
        parameters.set(1, 10, Access.READ_ONLY);
        Path file = Files.writeString(folder.resolve("kernel"), code);
        return plan(Plans.incrementing("g", a).prebuiltTask("scale", "scale", file.toString(), parameters)
                .task("after", Plans::increment, a));
    }

    private static GridScheduler grid() {
        return new GridScheduler("g.scale", new WorkerGrid1D(Plans.SIZE));
    }

    @Test
    void aKernelInTheDevicesLanguageRunsBetweenJavaTasks() throws IOException {
        TornadoVMBackendType backend = TornadoExecutionPlan.DEFAULT_DEVICE.getTornadoVMBackend();
        assumeTrue(backend == TornadoVMBackendType.CUDA || backend == TornadoVMBackendType.OPENCL);
        TornadoExecutionPlan plan = between(backend == TornadoVMBackendType.CUDA ? PTX : OPENCL_C);
        assertFails(TornadoRuntimeException.class, "needs a grid", plan::execute);
        plan.withGridScheduler(grid()).withWarmUpIterations(2);
        assertAll((1021 + 1) * 10 + Plans.SIZE + 1, a);
    }

    @Test
    void aKernelInAnotherLanguageIsRefused() throws IOException {
        boolean isCuda = TornadoExecutionPlan.DEFAULT_DEVICE.getTornadoVMBackend() == TornadoVMBackendType.CUDA;
        assertFails(TornadoRuntimeException.class, "prebuilt",
                between(isCuda ? OPENCL_C : PTX).withGridScheduler(grid())::withPreCompilation);
    }

    @Test
    void aKernelThatTakesOtherArgumentsIsRefused() {
        assertFails(TornadoRuntimeException.class, "has 2 parameters, but would be given 3",
                () -> between(PTX.replace(", .param .u32 factor", "")));
    }

    @Test
    void aMissingFileIsNamed() {
        assertFails(TornadoTaskRuntimeException.class, "nowhere.cl", () -> new TaskGraph("g")
                .prebuiltTask("t", "k", folder.resolve("nowhere.cl").toString(), new AccessorParameters(0)));
    }
}
