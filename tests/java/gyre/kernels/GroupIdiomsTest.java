package gyre.kernels;

import static gyre.kernels.Call.call;
import static gyre.kernels.JvmGrid.grid;
import static gyre.kernels.Schedules.sameWith;
import static gyre.kernels.Schedules.sameWithout;
import static gyre.kernels.Twin.same;
import static gyre.kernels.Twin.sameException;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assumptions.assumeTrue;
import static uk.ac.manchester.tornado.api.enums.DataTransferMode.EVERY_EXECUTION;

import java.util.Arrays;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import uk.ac.manchester.tornado.api.GridScheduler;
import uk.ac.manchester.tornado.api.KernelContext;
import uk.ac.manchester.tornado.api.TaskGraph;
import uk.ac.manchester.tornado.api.TornadoExecutionPlan;
import uk.ac.manchester.tornado.api.enums.TornadoVMBackendType;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;

/** What people write for work-groups gets the steps that make it fast, and keeps its results and its exceptions. */
class GroupIdiomsTest {
    private static final TornadoVMBackendType BACKEND = TornadoExecutionPlan.DEFAULT_DEVICE.getTornadoVMBackend();
    private static final boolean RUNS_VECTORS = BACKEND == TornadoVMBackendType.JAVA;
    private static final int SIZE = 32;

    private final KernelContext context = new KernelContext();

    /** On a device that the step is not for, the results must be right all the same. */
    private static void sameWithIf(boolean applies, String words, Function<Data, Call> build) {
        if (applies) {
            sameWith(words, build);
        } else {
            same(build);
        }
    }

    private static float treeSum(KernelContext c, float own) {
        float[] partial = c.allocateFloatLocalArray(SIZE);
        partial[c.localIdx] = own;
        c.localBarrier();
        for (int stride = SIZE / 2; stride > 0; stride >>= 1) {
            if (c.localIdx < stride) {
                partial[c.localIdx] += partial[c.localIdx + stride];
            }
            c.localBarrier();
        }
        return partial[0];
    }

    /** Blocks of 32 bytes after two of a scale. The groups past {@code rows} have nothing to do. */
    static void quantisedRows(KernelContext c, byte[] blocks, float[] x, float[] y, int rows) {
        if (c.groupIdx >= rows) {
            return;
        }
        float first = 0;
        float second = 0;
        for (int j = 2 * c.localIdx; j < x.length - 1; j += 2 * SIZE) {
            int block = (c.groupIdx * ((x.length + 31) / 32) + j / 32) * 34;
            first += blocks[block + 2 + j % 32] * blocks[block] * x[j];
            second += blocks[block + 3 + j % 32] * blocks[block] * x[j + 1];
        }
        float total = treeSum(c, first - second);
        if (c.localIdx == 0) {
            y[c.groupIdx] = total;
        }
    }

    private Function<Data, Call> rowsOf(int length) {
        return d -> call(GroupIdiomsTest::quantisedRows, context, d.bytes(6 * 34 * ((length + 31) / 32) + 1),
                d.floats(length), d.floats(9), 6).on(grid(9, SIZE));
    }

    @ParameterizedTest
    @ValueSource(ints = {6, 2400, 2502})
    void sumsSideBySideGetLanesOfTheirOwn(int length) {
        sameWithIf(RUNS_VECTORS, "2 sums a vector lane of its own", rowsOf(length));
    }

    @Test
    void aTreesRoundsAreSpeltOutForJustTheirWorkItems() {
        sameWithIf(RUNS_VECTORS, "just the work-items", rowsOf(128));
        sameWithIf(RUNS_VECTORS || BACKEND == TornadoVMBackendType.CUDA, "rounds spelt out", rowsOf(128));
    }

    @Test
    void neighbouringGroupsAreInterleavedUnlessTheyPart() {
        assumeTrue(!RUNS_VECTORS);
        sameWith("neighbouring groups", rowsOf(2502));
    }

    static void halfLeave(KernelContext c, int[] values) {
        int[] line = c.allocateIntLocalArray(SIZE);
        line[c.localIdx] = values[c.globalIdx];
        c.localBarrier();
        if (c.localIdx >= SIZE / 2) {
            return;
        }
        line[c.localIdx] += line[c.localIdx + SIZE / 2];
        c.localBarrier();
        values[c.globalIdx] = line[c.localIdx ^ 1];
    }

    @Test
    void groupsWhoseWorkItemsLeaveEarlyStayApart() {
        sameWithout("neighbouring groups",
                d -> call(GroupIdiomsTest::halfLeave, context, d.ints(7 * SIZE)).on(grid(7, SIZE)));
    }

    static void totalOfParts(KernelContext c, float[] in, float[] parts) {
        float own = treeSum(c, in[c.globalIdx]);
        if (c.localIdx == 0) {
            parts[c.groupIdx + 1] = own;
        }
        if (c.globalIdx == 0) {
            for (int i = 1; i < parts.length; i++) {
                parts[0] += parts[i];
            }
        }
    }

    /** The JVM's groups run in turn, so it would add up zeros. */
    @Test
    void theFirstWorkItemWaitsForTheGroupsThatItReads() {
        float[] ones = new float[500 * SIZE];
        float[] parts = new float[501];
        Arrays.fill(ones, 1);
        call(GroupIdiomsTest::totalOfParts, context, ones, parts).on(grid(500, SIZE)).runOnDevice();
        assertEquals(ones.length, parts[0]);
    }

    static void unlikeSums(KernelContext c, int[] a, int[] out) {
        int first = 0;
        int second = 0;
        for (int j = 2 * c.localIdx; j < a.length - 1; j += 2 * SIZE) {
            first += a[j];
            second += a[j + 1] + first;
        }
        out[c.globalIdx] = first ^ second;
    }

    @Test
    void sumsThatMeetKeepTheirLane() {
        sameWithout("lane of its own", d -> call(GroupIdiomsTest::unlikeSums, context, d.ints(301), d.ints(SIZE))
                .on(grid(1, SIZE)));
    }

    static void wholeGridSteps(KernelContext c, int[] a, int[] out, int first) {
        int sum = 0;
        for (int i = first + c.globalIdx; i <= a.length - 1; i += c.globalGroupSizeX) {
            sum = sum * 3 + a[i];
        }
        out[c.groupIdx * SIZE + c.localIdx] = sum;
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 37, 3990})
    void aLoopThatStepsByTheGridIsCounted(int first) {
        sameWith("every work-item makes", d -> call(GroupIdiomsTest::wholeGridSteps, context, d.ints(4001),
                d.ints(3 * SIZE), first).on(grid(3, SIZE)));
    }

    @Test
    void aStartThatWrapsStillFails() {
        sameException(ArrayIndexOutOfBoundsException.class, d -> call(GroupIdiomsTest::wholeGridSteps, context,
                d.ints(99), d.ints(SIZE), Integer.MAX_VALUE - 9).on(grid(1, SIZE)));
    }

    /** Each group's stretch of the cache is data. A work-item keeps a whole row, and wants one element of it. */
    static void overCache(KernelContext c, int[] spans, int[] cache, int[] out) {
        int[] tile = c.allocateIntLocalArray(4 * SIZE);
        int[] row = new int[SIZE];
        int origin = spans[2 * c.groupIdx];
        int last = spans[2 * c.groupIdx + 1];
        for (int first = 0; first <= last; first += 4) {
            int end = Math.min(first + 3, last);
            for (int t = first + c.localIdx; t <= end; t += SIZE) {
                for (int k = 0; k < SIZE; k++) {
                    tile[(t - first) * SIZE + k] = cache[(origin + t) * SIZE + k];
                }
            }
            c.localBarrier();
            for (int t = 0; t <= end - first; t++) {
                for (int k = 0; k < SIZE; k++) {
                    row[k] = row[k] * 3 + tile[t * SIZE + k];
                }
            }
            c.localBarrier();
        }
        out[c.globalIdx] = row[SIZE - 1 - c.localIdx];
    }

    private Function<Data, Call> cacheOf(int... spans) {
        return d -> call(GroupIdiomsTest::overCache, context, spans, d.ints(20 * SIZE), d.ints(3 * SIZE))
                .on(grid(3, SIZE));
    }

    @Test
    void boundsFromDataAreTestedOnEntry() {
        sameWith("tests on entry", cacheOf(0, 6, 7, 12, 19, -1));
        sameException(ArrayIndexOutOfBoundsException.class, cacheOf(0, 6, 7, 13, -1, 2));
        sameException(ArrayIndexOutOfBoundsException.class, cacheOf(0, 6, 7, 12, 19));
    }

    @Test
    void aGpuPadsLocalArrays() {
        assumeTrue(!RUNS_VECTORS);
        sameWith("pads this local array", cacheOf(0, 6, 7, 12, 19, 0));
    }

    /** A work-item uses two elements of its row, or one, or none. */
    static void sharedOut(KernelContext c, int[] a, int[] out) {
        int[] row = new int[2 * SIZE];
        for (int t = 0; t < 5 + c.groupIdx; t++) {
            for (int k = 0; k < row.length; k++) {
                row[k] = row[k] * 3 + a[t + k];
            }
            c.localBarrier();
        }
        for (int half = 0; half < 2; half++) {
            int k = 3 * c.localIdx + half * SIZE - 9;
            if (k >= 0 && k < row.length) {
                out[c.globalIdx] += row[k];
            }
        }
    }

    /** Each element of the row depends on another. */
    static void chained(KernelContext c, int[] a, int[] out) {
        int[] row = new int[SIZE];
        for (int t = 0; t < 5 + c.groupIdx; t++) {
            for (int k = 0; k < SIZE; k++) {
                row[k] = row[k / 2] * 3 + a[t + k];
            }
            c.localBarrier();
        }
        out[c.globalIdx] = row[c.localIdx];
    }

    @Test
    void aWorkItemComputesOnlyTheElementsThatItUses() {
        sameWith("only the elements", cacheOf(0, 6, 7, 12, 19, 0));
        sameWith("only the elements",
                d -> call(GroupIdiomsTest::sharedOut, context, d.ints(99), d.ints(3 * SIZE)).on(grid(3, SIZE)));
    }

    @Test
    void theOtherElementsAreStillChecked() {
        sameException(ArrayIndexOutOfBoundsException.class,
                d -> call(GroupIdiomsTest::sharedOut, context, d.ints(2 * SIZE + 3), d.ints(4)).on(grid(1, 4)));
    }

    @Test
    void elementsThatDependOnOthersAllStayInRegisters() {
        Function<Data, Call> chain =
                d -> call(GroupIdiomsTest::chained, context, d.ints(99), d.ints(3 * SIZE)).on(grid(3, SIZE));
        sameWithout("only the elements", chain);
        sameWith("private array in registers", chain);
    }

    static void atPosition(KernelContext c, IntArray position, IntArray cache) {
        cache.set(position.get(0) * SIZE + c.localIdx, c.groupIdx + 7);
    }

    @Test
    void aPositionThatTheHostHasIsCheckedThereEachTime() {
        IntArray position = new IntArray(1);
        IntArray cache = new IntArray(3 * SIZE);
        TornadoExecutionPlan plan = new TornadoExecutionPlan(new TaskGraph("g")
                .transferToDevice(EVERY_EXECUTION, position)
                .task("t", GroupIdiomsTest::atPosition, context, position, cache)
                .transferToHost(EVERY_EXECUTION, cache).snapshot());
        plan.withGridScheduler(new GridScheduler("g.t", grid(1, SIZE)));
        for (int row = 0; row < 3; row++) {
            position.set(0, row);
            plan.execute();
            assertEquals(7, cache.get(row * SIZE + SIZE - 1));
        }
        position.set(0, 3);
        assertThrows(IndexOutOfBoundsException.class, plan::execute);
        sameWithIf(!RUNS_VECTORS, "when the host has them", d -> call(GroupIdiomsTest::atPosition, context,
                IntArray.fromElements(2), d.intArray(3 * SIZE)).on(grid(1, SIZE)));
    }

    static void rowsByThreads(KernelContext c, int[] ends, int[] values, int[] out) {
        int last = ends[c.globalIdx + 1];
        int sum = 0;
        for (int k = ends[c.globalIdx]; k < last; k++) {
            sum = sum * 3 + values[2 * k] - values[2 * k + 1];
        }
        out[c.globalIdx] = sum;
    }

    @Test
    void aThreadsOwnBoundsAreTestedOnEntry() {
        sameWithIf(!RUNS_VECTORS, "tests on entry", d -> call(GroupIdiomsTest::rowsByThreads, context,
                new int[] {0, 9, 9, 40, 3}, d.ints(80), d.ints(4)).on(grid(2, 2)));
        sameException(ArrayIndexOutOfBoundsException.class, d -> call(GroupIdiomsTest::rowsByThreads, context,
                new int[] {0, 9, -9, 41, 3}, d.ints(81), d.ints(4)).on(grid(2, 2)));
    }

    static void bitonic(KernelContext c, int[] values) {
        int[] line = c.allocateIntLocalArray(SIZE);
        int me = c.localIdx;
        line[me] = values[c.globalIdx];
        c.localBarrier();
        for (int size = 2; size <= SIZE; size *= 2) {
            for (int distance = size / 2; distance > 0; distance /= 2) {
                int partner = me ^ distance;
                if (partner > me && ((me & size) == 0) == (line[me] > line[partner])) {
                    int spare = line[me];
                    line[me] = line[partner];
                    line[partner] = spare;
                }
                c.localBarrier();
            }
        }
        values[c.globalIdx] = line[me];
    }

    @Test
    void aSortingNetworkNeedsNoChecks() {
        Function<Data, Call> sort = d -> call(GroupIdiomsTest::bitonic, context, d.ints(3 * SIZE)).on(grid(3, SIZE));
        if (RUNS_VECTORS) {
            sameWithout("keeps a check", sort);
        } else {
            same(sort);
        }
    }

    static void simdRows(KernelContext c, int[] picks, float[] rows, float[] out, int length) {
        int row = c.globalIdx / 32;
        float own = rows[picks[c.globalIdx]];
        for (int j = c.globalIdx % 32; j < length; j += 32) {
            own += rows[row * length + j];
        }
        out[c.globalIdx] = c.simdShuffleDown(c.simdSum(own) - own, length % 5);
    }

    @Test
    void simdGroupsStayInRegisters() {
        sameWithIf(RUNS_VECTORS, "vector registers", d -> call(GroupIdiomsTest::simdRows, context, d.ints(192, 0, 77),
                d.wholeFloats(6 * 77), d.floats(192), 77).on(grid(2, 96)));
    }
}
