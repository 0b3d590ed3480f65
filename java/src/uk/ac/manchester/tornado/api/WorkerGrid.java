package uk.ac.manchester.tornado.api;

/** The work-items of a task that takes a {@link KernelContext}. It is read again at each execution. */
public interface WorkerGrid {
    /** Returns the number of dimensions, 1 to 3. */
    int dimension();

    /** Returns the work-items along x, y and z. */
    long[] getGlobalWork();

    /** Returns the work-items of one group along x, y and z, or null if Gyre chooses. */
    long[] getLocalWork();

    /** Returns the groups along x, y and z, or null if Gyre chooses. */
    long[] getNumberOfWorkgroups();

    /** Returns the first work-item's x, y and z. */
    long[] getGlobalOffset();

    /** Sets the work-items along each side. */
    void setGlobalWork(long x, long y, long z);

    /** Sets the size of a group. Each side should divide the grid's. */
    void setLocalWork(long x, long y, long z);

    /** Forgets the number of groups. */
    void setNumberOfWorkgroupsToNull();

    /** Lets Gyre choose the size of a group. */
    void setLocalWorkToNull();

    /** Sets the first work-item's ids. */
    void setGlobalOffset(long x, long y, long z);
}
