package gyre.kernels;

import java.lang.reflect.Field;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import java.util.function.Consumer;
import java.util.function.Supplier;

import uk.ac.manchester.tornado.api.KernelContext;
import uk.ac.manchester.tornado.api.WorkerGrid;
import uk.ac.manchester.tornado.api.WorkerGrid1D;
import uk.ac.manchester.tornado.api.WorkerGrid2D;
import uk.ac.manchester.tornado.api.WorkerGrid3D;
import uk.ac.manchester.tornado.api.types.arrays.DoubleArray;
import uk.ac.manchester.tornado.api.types.arrays.FloatArray;

/**
 * What a KernelContext kernel means, on the JVM. The items of a group take turns, each running until it ends or
 * reaches a barrier, where it keeps its thread and goes to the back of the queue. Only one runs at any time.
 */
public final class JvmGrid {
    private static final int SIMD_WIDTH = 32;
    private static final Map<String, Field> ID_FIELDS = new ConcurrentHashMap<>();
    private static final Executor THREADS = Executors.newCachedThreadPool(work -> {
        Thread thread = new Thread(work);
        thread.setDaemon(true);
        return thread;
    });

    private final Consumer<KernelContext> kernel;
    private final long[] global;
    private final long[] local;
    private final Queue<Item> queue = new ArrayDeque<>();
    private final List<Object> localArrays = new ArrayList<>();
    private final float[] exchanged;
    private final Semaphore groupEnded = new Semaphore(0);
    private RuntimeException firstFailure;

    private JvmGrid(WorkerGrid grid, Consumer<KernelContext> kernel) {
        this.kernel = kernel;
        global = grid.getGlobalWork();
        local = grid.getLocalWork() == null ? global : grid.getLocalWork();
        exchanged = new float[(int) volume(local)];
    }

    public static WorkerGrid grid(int groups, int size) {
        return sized(new WorkerGrid1D(groups * size), size, 1, 1);
    }

    public static WorkerGrid grid(int groupsX, int groupsY, int sizeX, int sizeY) {
        return sized(new WorkerGrid2D(groupsX * sizeX, groupsY * sizeY), sizeX, sizeY, 1);
    }

    public static WorkerGrid grid(int groupsX, int groupsY, int groupsZ, int sizeX, int sizeY, int sizeZ) {
        return sized(new WorkerGrid3D(groupsX * sizeX, groupsY * sizeY, groupsZ * sizeZ), sizeX, sizeY, sizeZ);
    }

    private static WorkerGrid sized(WorkerGrid grid, int x, int y, int z) {
        grid.setLocalWork(x, y, z);
        return grid;
    }

    /** Throws the first failure: by group, then by the barriers passed, then by position in the group. */
    static void run(WorkerGrid grid, Consumer<KernelContext> kernel) {
        if (volume(grid.getGlobalWork()) > 0) {
            new JvmGrid(grid, kernel).runGroups();
        }
    }

    private static long volume(long[] sides) {
        return sides[0] * sides[1] * sides[2];
    }

    private static long[] point(long position, long[] sides) {
        return new long[] {position % sides[0], position / sides[0] % sides[1], position / sides[0] / sides[1]};
    }

    private void runGroups() {
        long[] groups = {global[0] / local[0], global[1] / local[1], global[2] / local[2]};
        for (long group = 0; group < volume(groups); group++) {
            localArrays.clear();
            for (int position = 0; position < exchanged.length; position++) {
                queue.add(new Item(point(group, groups), position));
            }
            takeTurns();
            groupEnded.acquireUninterruptibly();
        }
        if (firstFailure != null) {
            throw firstFailure;
        }
    }

    /** Hands over to the next item; the caller must then wait. */
    private void takeTurns() {
        THREADS.execute(() -> {
            while (!queue.isEmpty() && queue.peek().turn == null) {
                queue.remove().run();
            }
            (queue.isEmpty() ? groupEnded : queue.remove().turn).release();
        });
    }

    private final class Item extends KernelContext {
        private final int position;
        private int allocations;
        /** Null until the item first waits. */
        private Semaphore turn;

        Item(long[] group, int position) {
            this.position = position;
            long[] inGroup = point(position, local);
            for (int axis = 0; axis < 3; axis++) {
                set("globalId" + "xyz".charAt(axis), group[axis] * local[axis] + inGroup[axis]);
                set("groupId" + "xyz".charAt(axis), group[axis]);
                set("localId" + "xyz".charAt(axis), inGroup[axis]);
                set("globalGroupSize" + "XYZ".charAt(axis), global[axis]);
                set("localGroupSize" + "XYZ".charAt(axis), local[axis]);
            }
        }

        private void set(String name, long value) {
            try {
                if (!ID_FIELDS.containsKey(name)) {
                    Field field = KernelContext.class.getField(name);
                    field.setAccessible(true);
                    ID_FIELDS.put(name, field);
                }
                ID_FIELDS.get(name).set(this, (int) value);
            } catch (ReflectiveOperationException e) {
                throw new AssertionError(e);
            }
        }

        void run() {
            try {
                kernel.accept(this);
            } catch (RuntimeException e) {
                firstFailure = firstFailure == null ? e : firstFailure;
            }
        }

        @Override
        public void localBarrier() {
            turn = new Semaphore(0);
            queue.add(this);
            if (queue.peek().turn == null) {
                takeTurns();
            } else {
                queue.remove().turn.release();
            }
            turn.acquireUninterruptibly();
        }

        @Override
        public void globalBarrier() {
            localBarrier();
        }

        private Object shared(Supplier<Object> allocate) {
            if (allocations == localArrays.size()) {
                localArrays.add(allocate.get());
            }
            return localArrays.get(allocations++);
        }

        @Override
        public byte[] allocateByteLocalArray(int size) {
            return (byte[]) shared(() -> new byte[size]);
        }

        @Override
        public int[] allocateIntLocalArray(int size) {
            return (int[]) shared(() -> new int[size]);
        }

        @Override
        public long[] allocateLongLocalArray(int size) {
            return (long[]) shared(() -> new long[size]);
        }

        @Override
        public float[] allocateFloatLocalArray(int size) {
            return (float[]) shared(() -> new float[size]);
        }

        @Override
        public double[] allocateDoubleLocalArray(int size) {
            return (double[]) shared(() -> new double[size]);
        }

        @Override
        public void atomicAdd(FloatArray array, int index, float value) {
            array.set(index, array.get(index) + value);
        }

        @Override
        public void atomicAdd(DoubleArray array, int index, double value) {
            array.set(index, array.get(index) + value);
        }

        /** The sum of the values of `count` lanes from `first` on. The whole group must call it together. */
        private float sumOfLanes(float value, int first, int count) {
            exchanged[position] = value;
            localBarrier();
            float sum = 0;
            for (int lane = first; lane < first + count; lane++) {
                sum += exchanged[position - position % SIMD_WIDTH + lane];
            }
            localBarrier();
            return sum;
        }

        @Override
        public float simdSum(float value) {
            return sumOfLanes(value, 0, SIMD_WIDTH);
        }

        @Override
        public float simdShuffleDown(float value, int distance) {
            int lane = position % SIMD_WIDTH;
            return sumOfLanes(value, lane + distance < SIMD_WIDTH ? lane + distance : lane, 1);
        }

        @Override
        public float simdBroadcastFirst(float value) {
            return sumOfLanes(value, 0, 1);
        }
    }
}
