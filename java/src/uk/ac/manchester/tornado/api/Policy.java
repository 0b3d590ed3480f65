package uk.ac.manchester.tornado.api;

/** What makes a device the best for a graph. Transfers always count. */
public enum Policy {
    /** The least time for an execution, once the graph is compiled and its data is resident. */
    PERFORMANCE,
    /** The least time for the first execution, with compiling. */
    END_2_END,
    /** The first result soonest: the same measure as {@link #END_2_END}. */
    LATENCY,
    /** The least energy for an execution, among the devices that report theirs. */
    ENERGY
}
