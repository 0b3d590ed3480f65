package gyre.kernels;

import static gyre.kernels.Call.call;
import static gyre.kernels.Twin.same;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;

import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicIntegerArray;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import uk.ac.manchester.tornado.api.KernelContext;
import uk.ac.manchester.tornado.api.WorkerGrid1D;
import uk.ac.manchester.tornado.api.annotations.Parallel;

/** Iterations that pass data to each other, and tell each other so through atomics. */
class OrderingTest {
    private static final int LEAVES = 1 << 17;
    private static final int ITEMS = 1 << 13;

    /** The second of two children to arrive adds them up. */
    static void sumUpwards(long[] leaves, int[] parents, long[] sums, AtomicIntegerArray arrivals) {
        for (@Parallel int i = 0; i < leaves.length; i++) {
            int node = leaves.length + i * 4099 % leaves.length;
            sums[node] = leaves[i];
            while (node > 1 && arrivals.getAndIncrement(parents[node]) % 2 == 1) {
                node = parents[node];
                sums[node] = sums[2 * node] + sums[2 * node + 1];
            }
        }
    }

    @Test
    void aTreeIsSummedFromItsLeaves() {
        int[] parents = IntStream.range(0, 2 * LEAVES).map(node -> node / 2).toArray();
        Warnings.none(() -> same(d -> call(OrderingTest::sumUpwards, d.longs(LEAVES), parents, d.longs(2 * LEAVES),
                new AtomicIntegerArray(LEAVES))));
    }

    @Test
    void theTaskMayMakeTheLockAndWhatItGuards() {
        Warnings.none(() -> same(d -> call((int[] keys, int[] out) -> {
            AtomicInteger lock = new AtomicInteger();
            int[] counts = new int[2048];
            for (@Parallel int i = 0; i < keys.length; i++) {
                for (int turns = 0; turns < 1;) {
                    if (lock.compareAndSet(0, 1)) {
                        counts[keys[i]] = counts[keys[i]] * 5 + 1;
                        turns += lock.getAndDecrement();
                    }
                }
            }
            System.arraycopy(counts, 0, out, 0, out.length);
        }, d.ints(2048, 0, 4), d.ints(4))));
    }

    /** The lock is released inside the loop, since work-items in lockstep leave a loop only together. */
    static void countUnderLocks(KernelContext context, int[] keys, AtomicIntegerArray locks, int[] counts) {
        int key = keys[context.globalIdx];
        for (int turns = 0; turns < 2;) {
            if (locks.compareAndSet(key, 0, 1)) {
                counts[key] = counts[key] * 5 + 1;
                turns += locks.getAndDecrement(key);
            }
        }
    }

    static void countUnderPlainLocks(int[] keys, AtomicIntegerArray locks, int[] counts) {
        for (@Parallel int i = 0; i < keys.length; i++) {
            for (int turns = 0; turns < 2;) {
                if (locks.compareAndSet(keys[i], 0, 1)) {
                    counts[keys[i]] = counts[keys[i]] * 5 + 1;
                    locks.set(keys[i], 0);
                    turns++;
                }
            }
        }
    }

    @Test
    void aLockGuardsAnElement() {
        int[] keys = new Data(1).ints(ITEMS, 0, 500);
        int[] expected = new int[ITEMS];
        countUnderPlainLocks(keys, new AtomicIntegerArray(500), expected);
        int[] counts = new int[ITEMS];
        call(OrderingTest::countUnderLocks, new KernelContext(), keys, new AtomicIntegerArray(500), counts)
                .on(new WorkerGrid1D(ITEMS)).runOnDevice();
        assertArrayEquals(expected, counts);
        Warnings.none(() -> same(d -> call(OrderingTest::countUnderPlainLocks, keys, new AtomicIntegerArray(500),
                new int[ITEMS])));
    }
}
