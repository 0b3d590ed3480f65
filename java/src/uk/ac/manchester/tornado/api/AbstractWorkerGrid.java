package uk.ac.manchester.tornado.api;

/** What grids of every dimension share. */
public abstract class AbstractWorkerGrid implements WorkerGrid {
    /** The work-items along x, y and z. */
    protected long[] globalWork;
    /** The size of a group, or null. */
    protected long[] localWork;
    /** The groups along x, y and z, or null. */
    protected long[] numOfWorkgroups;
    /** The first work-item's ids. */
    protected long[] globalOffset = new long[3];

    /** Makes a grid whose group size Gyre chooses. */
    protected AbstractWorkerGrid(long x, long y, long z) {
        globalWork = new long[] {x, y, z};
    }

    @Override
    public long[] getGlobalWork() {
        return globalWork;
    }

    @Override
    public long[] getLocalWork() {
        return localWork;
    }

    @Override
    public long[] getNumberOfWorkgroups() {
        return numOfWorkgroups;
    }

    @Override
    public long[] getGlobalOffset() {
        return globalOffset;
    }

    @Override
    public void setGlobalWork(long x, long y, long z) {
        globalWork = new long[] {x, y, z};
        countGroups();
    }

    @Override
    public void setLocalWork(long x, long y, long z) {
        localWork = new long[] {x, y, z};
        countGroups();
    }

    @Override
    public void setGlobalOffset(long x, long y, long z) {
        globalOffset = new long[] {x, y, z};
    }

    @Override
    public void setLocalWorkToNull() {
        localWork = null;
        numOfWorkgroups = null;
    }

    @Override
    public void setNumberOfWorkgroupsToNull() {
        numOfWorkgroups = null;
    }

    private void countGroups() {
        if (localWork != null) {
            numOfWorkgroups = new long[3];
            for (int axis = 0; axis < 3; axis++) {
                numOfWorkgroups[axis] = globalWork[axis] / Math.max(localWork[axis], 1);
            }
        }
    }
}
