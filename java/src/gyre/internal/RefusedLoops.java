package gyre.internal;

import uk.ac.manchester.tornado.api.common.TornadoFunctions.Task;

/**
 * Runs one site's loops that cannot be compiled. Whether iterations meet depends on each call's objects, so all cores
 * get a call only after a survey of that call. Calls that are too short to repay one run in order.
 */
final class RefusedLoops {
    private final SurveyCost cost = new SurveyCost();

    void run(Task nest, int length, AllCores.Range range) {
        boolean hasAllCores = cost.isRepaid(length) && NativeLibrary.isLoaded() && survey(nest);
        long start = System.nanoTime();
        AllCores.run(0, length, !hasAllCores, range);
        cost.noteRun(System.nanoTime() - start, length, hasAllCores);
    }

    private boolean survey(Task nest) {
        long start = System.nanoTime();
        boolean mayBeShared = SplitTask.mayBeShared(nest);
        cost.noteSurvey(System.nanoTime() - start, mayBeShared);
        return mayBeShared;
    }
}
