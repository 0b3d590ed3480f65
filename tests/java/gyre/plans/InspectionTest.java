package gyre.plans;

import static gyre.plans.Plans.assertAll;
import static gyre.plans.Plans.filled;
import static gyre.plans.Plans.hasOwnMemory;
import static gyre.plans.Plans.plan;
import static gyre.plans.Plans.printed;
import static gyre.plans.Plans.withProperty;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static uk.ac.manchester.tornado.api.enums.DataTransferMode.EVERY_EXECUTION;
import static uk.ac.manchester.tornado.api.enums.DataTransferMode.FIRST_EXECUTION;

import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import uk.ac.manchester.tornado.api.GridScheduler;
import uk.ac.manchester.tornado.api.KernelContext;
import uk.ac.manchester.tornado.api.TaskGraph;
import uk.ac.manchester.tornado.api.TornadoExecutionPlan;
import uk.ac.manchester.tornado.api.WorkerGrid1D;
import uk.ac.manchester.tornado.api.annotations.Parallel;
import uk.ac.manchester.tornado.api.common.TornadoFunctions.Task1;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;

/** What gyre.explain and gyre.verify print. */
class InspectionTest {
    private final IntArray a = filled(1);
    private final IntArray b = filled(2);
    private final IntArray c = filled(3);

    static void scatter(IntArray places, IntArray data) {
        for (@Parallel int i = 0; i < places.getSize(); i++) {
            data.set(places.get(i), i + 7);
        }
    }

    static void smooth(IntArray data) {
        for (@Parallel int i = 1; i < data.getSize() - 1; i++) {
            data.set(i, data.get(i - 1) + data.get(i + 1));
        }
    }

    static void reverseGroups(KernelContext context, IntArray data) {
        int[] tile = context.allocateIntLocalArray(context.localGroupSizeX);
        tile[context.localIdx] = data.get(context.globalIdx) + context.localIdx;
        context.localBarrier();
        data.set(context.globalIdx, tile[tile.length - 1 - context.localIdx]);
    }

    static void product(float[] left, float[] right, float[] result, int n) {
        for (@Parallel int i = 0; i < n; i++) {
            for (@Parallel int j = 0; j < n; j++) {
                float sum = 0;
                for (int k = 0; k < n; k++) {
                    sum += left[i * n + k] * right[k * n + j];
                }
                result[i * n + j] = sum;
            }
        }
    }

    private static String output(TaskGraph graph, String option) {
        return printed(() -> withProperty(option, "true", () -> plan(graph).execute()));
    }

    private TaskGraph inPlace(Task1<IntArray> kernel) {
        return new TaskGraph("g").transferToDevice(FIRST_EXECUTION, a).task("t", kernel, a)
                .transferToHost(EVERY_EXECUTION, a);
    }

    @Test
    void explainsGathersAndTheChecksThatTheyKeep() {
        String text = output(new TaskGraph("g").task("t", Plans::gather, a, b, c), "gyre.explain");
        assertTrue(text.startsWith("Task g.t on ") && text.contains("Plans.java:"), text);
        assertTrue(text.contains("is a parallel loop") && text.contains("(a gather)"), text);
        assertTrue(text.contains("keeps a check in each iteration"), text);
        String plain = output(new TaskGraph("g").task("t", Plans::add, a, b, c), "gyre.explain");
        assertFalse(plain.contains("gather") || plain.contains("keeps a check"), plain);
    }

    @Test
    void theExplainedTileIsTheOneInTheCode() {
        float[] matrix = new float[256 * 256];
        TaskGraph graph = new TaskGraph("g").task("t", InspectionTest::product, matrix, matrix, matrix.clone(), 256);
        String[] text = new String[1];
        withProperty("tornado.printKernel", "true", () -> text[0] = output(graph, "gyre.explain"));
        Matcher tile = Pattern.compile("(\\d+) x (\\d+) iterations").matcher(text[0]);
        assertTrue(tile.find(), text[0]);
        if (!hasOwnMemory()) {
            Pattern step = Pattern.compile("= (tail )?call .*fma\\.v" + tile.group(2) + "f32");
            assertEquals(0, step.matcher(text[0]).results().count() % Integer.parseInt(tile.group(1)), text[0]);
            assertTrue(step.matcher(text[0]).find(), text[0]);
        }
    }

    static void movingSum(IntArray in, IntArray out, int window) {
        for (@Parallel int i = 0; i < out.getSize(); i++) {
            int sum = 0;
            for (int p = 0; p < window; p++) {
                sum += in.get(i + p);
            }
            out.set(i, sum);
        }
    }

    @Test
    void aHeavyTaskIsCompiledForAFewLengthsOfItsShortLoop() {
        IntArray in = new IntArray(1 << 20);
        IntArray out = new IntArray(in.getSize() - 99);
        in.init(1);
        int specialised = 0;
        for (int window = 50; window < 62; window++) {
            String text = output(new TaskGraph("g").task("t", InspectionTest::movingSum, in, out, window)
                    .transferToHost(EVERY_EXECUTION, out), "gyre.explain");
            specialised += text.contains("compiled for its present length") ? 1 : 0;
            assertEquals(window, out.get(12345));
        }
        assertTrue(specialised > 0 && specialised <= 8, specialised + " lengths");
        assertFalse(output(new TaskGraph("g").task("t", InspectionTest::movingSum, in, a, 50), "gyre.explain")
                .contains("present length"));
    }

    @Test
    void explainsFusion() {
        TaskGraph graph = new TaskGraph("g").task("first", Plans::add, a, b, c).task("second", Plans::increment, c);
        String text = output(graph, "gyre.explain");
        assertTrue(text.contains("Task g.first+g.second") && text.contains("is fused with the loop before it"), text);
    }

    @Test
    void verifyingIsSilentOnSoundTasksAndRepeatsNoEffect() {
        TaskGraph graph = inPlace(Plans::increment).task("again", Plans::increment, a);
        assertEquals("", printed(() -> withProperty("gyre.verify", "true", () -> {
            TornadoExecutionPlan plan = plan(graph);
            plan.execute();
            plan.execute();
        })));
        assertAll(5, a);
    }

    @Test
    void verifiesAContextTaskAgainstTheCpuDevice() {
        TaskGraph graph = new TaskGraph("g").task("t", InspectionTest::reverseGroups, new KernelContext(), a)
                .transferToHost(EVERY_EXECUTION, a);
        WorkerGrid1D grid = new WorkerGrid1D(Plans.SIZE);
        grid.setLocalWork(10, 1, 1);
        assertEquals("", printed(() -> withProperty("gyre.verify", "true",
                () -> plan(graph).withGridScheduler(new GridScheduler("g.t", grid)).execute())));
        assertEquals(10, a.get(0));
    }

    @Test
    void namesBothIterationsOfARace() {
        for (int i = 0; i < b.getSize(); i++) {
            b.set(i, i == 500 ? 499 : i);
        }
        String text = output(new TaskGraph("g").task("t", InspectionTest::scatter, b, a), "gyre.verify");
        assertTrue(Pattern.compile("element 499 of \\S+: iteration 499 writes it at InspectionTest.java:\\d+, "
                + "and iteration 500 writes it at InspectionTest.java:\\d+").matcher(text).find(), text);
    }

    static void scatterFromFive(IntArray places, IntArray data) {
        for (@Parallel int i = 5; i < places.getSize(); i++) {
            data.set(places.get(i), i + 7);
        }
    }

    @Test
    void aLoopIsVerifiedFromItsOwnStart() {
        for (int i = 0; i < b.getSize(); i++) {
            b.set(i, i < 5 ? 7 : i);
        }
        TaskGraph graph = new TaskGraph("g").task("t", InspectionTest::scatterFromFive, b, a);
        assertEquals("", output(graph, "gyre.verify"));
        a.clear();
        b.set(Plans.SIZE - 1, 5);
        String text = output(graph, "gyre.verify");
        assertTrue(Pattern.compile("element 5 of \\S+: iteration 5 writes it at \\S+ and iteration 999 writes")
                .matcher(text).find(), text);
    }

    static void countThenScatter(IntArray places, IntArray counts, IntArray data) {
        for (@Parallel int i = 0; i < places.getSize(); i++) {
            counts.set(places.get(i) % 8, counts.get(places.get(i) % 8) + 1);
        }
        for (@Parallel int i = 0; i < places.getSize(); i++) {
            data.set(places.get(i), i + 7);
        }
    }

    @Test
    void aHistogramIsNoRaceAndHidesNone() {
        for (int i = 0; i < b.getSize(); i++) {
            b.set(i, i);
        }
        IntArray counts = new IntArray(8);
        TaskGraph graph = new TaskGraph("g").task("t", InspectionTest::countThenScatter, b, counts, a);
        assertEquals("", output(graph, "gyre.verify"));
        assertAll(Plans.SIZE / 8, counts);
        a.clear();
        b.set(3, 2);
        String text = output(graph, "gyre.verify");
        assertTrue(text.contains("iteration 2 writes it") && text.contains("iteration 3 writes it"), text);
    }

    static void total(IntArray data) {
        int sum = 0;
        for (@Parallel int i = 5; i < data.getSize(); i++) {
            sum += data.get(i);
        }
        data.set(0, sum);
    }

    @Test
    void aSumInAVariableIsAParallelLoop() {
        String text = output(inPlace(InspectionTest::total), "gyre.explain");
        assertTrue(text.contains("is a parallel loop") && !text.contains("no parallel loop"), text);
        assertEquals("", output(inPlace(InspectionTest::total), "gyre.verify"));
        assertEquals(Plans.SIZE - 5, a.get(0));
    }

    @Test
    void threadInfoCountsFromALoopsStart() {
        for (TaskGraph graph : List.of(inPlace(InspectionTest::total),
                new TaskGraph("g").task("t", MemoryTest::markRange, new int[Plans.SIZE], 5, Plans.SIZE))) {
            String info = output(graph, "tornado.threadInfo").replaceAll("\\s+", " ");
            assertTrue(info.contains("Dims : 1 Global work offset: [0] Global work size : [995]"), info);
        }
    }

    @Test
    void verifyingReportsAWriteToWhatIsSentOnce() {
        TaskGraph graph = new TaskGraph("once").transferToDevice(FIRST_EXECUTION, a).task("t", Plans::add, a, b, c);
        withProperty("gyre.verify", "true", () -> {
            TornadoExecutionPlan plan = plan(graph);
            assertEquals("", printed(() -> plan.withWarmUpIterations(2)));
            a.set(7, 7);
            String text = printed(plan::execute);
            assertTrue(text.contains("an array of 1000 elements that the graph once sends only once"), text);
        });
    }

    @Test
    void readingOldValuesWarnsUnaskedAndVerifyingShowsItsEffect() {
        String text = output(inPlace(InspectionTest::smooth), "gyre.verify");
        assertTrue(text.contains("from before the loop"), text);
        assertTrue(hasOwnMemory() || text.contains("element 2 of") && text.contains("but 3 on the JVM"), text);
    }
}
