package uk.ac.manchester.tornado.api;

import gyre.internal.Plan;
import uk.ac.manchester.tornado.api.profiler.ProfilerInterface;

/** The profile of one execution. It outlives its plan. */
public class TornadoProfilerResult implements ProfilerInterface {
    static final TornadoProfilerResult NONE = new TornadoProfilerResult();

    /** In the order of {@code profile_counter} in the runtime. */
    private enum Counter {
        TOTAL, COMPILER, CODE_GENERATION, DRIVER, KERNEL, KERNEL_DISPATCH, SEND, FETCH, TRANSFER_DISPATCH, BYTES_SENT,
        BYTES_FETCHED, BYTES_HELD, LATE_FETCH, LATE_BYTES_FETCHED
    }

    private final long[] counters = new long[Counter.values().length];
    private final String log;
    private final String trace;
    private final long executions;

    private TornadoProfilerResult() {
        log = "{}";
        trace = "";
        executions = -1;
    }

    TornadoProfilerResult(Plan plan) {
        log = plan.profile(counters);
        trace = plan.toString();
        executions = plan.executions();
    }

    @Override
    public long getTotalTime() {
        return get(Counter.TOTAL);
    }

    @Override
    public long getCompileTime() {
        return getTornadoCompilerTime() + getDriverInstallTime();
    }

    @Override
    public long getTornadoCompilerTime() {
        return get(Counter.COMPILER) + get(Counter.CODE_GENERATION);
    }

    @Override
    public long getDriverInstallTime() {
        return get(Counter.DRIVER);
    }

    @Override
    public long getDataTransfersTime() {
        return getDeviceWriteTime() + getDeviceReadTime();
    }

    @Override
    public long getDeviceWriteTime() {
        return get(Counter.SEND);
    }

    @Override
    public long getDeviceReadTime() {
        return get(Counter.FETCH) + get(Counter.LATE_FETCH);
    }

    @Override
    public long getDataTransferDispatchTime() {
        return get(Counter.TRANSFER_DISPATCH);
    }

    @Override
    public long getKernelDispatchTime() {
        return get(Counter.KERNEL_DISPATCH);
    }

    @Override
    public long getDeviceKernelTime() {
        return get(Counter.KERNEL);
    }

    @Override
    public String getProfileLog() {
        return log;
    }

    @Override
    public long getTotalBytesCopyIn() {
        return get(Counter.BYTES_SENT);
    }

    @Override
    public long getTotalBytesCopyOut() {
        return get(Counter.BYTES_FETCHED) + get(Counter.LATE_BYTES_FETCHED);
    }

    @Override
    public long getTotalBytesTransferred() {
        return getTotalBytesCopyIn() + getTotalBytesCopyOut();
    }

    @Override
    public long getTotalDeviceMemoryUsage() {
        return get(Counter.BYTES_HELD);
    }

    /** Prints {@link #getProfileLog}. */
    public void dumpProfiles() {
        System.out.println(log);
    }

    /** Returns the plan's trace at the time of the execution. */
    public String getTraceExecutionPlan() {
        return trace;
    }

    boolean isOfLatestExecution(Plan plan) {
        return executions == plan.executions();
    }

    private long get(Counter counter) {
        return counters[counter.ordinal()];
    }
}
