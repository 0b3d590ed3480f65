package uk.ac.manchester.tornado.api;

/** The result of a plan's {@code withX} call: another handle on the same plan. */
public abstract class ExecutionPlanType extends TornadoExecutionPlan {
    /** Makes a handle on the parent's plan, and adds a call and its argument, which may be null, to the trace. */
    protected ExecutionPlanType(TornadoExecutionPlan parent, String call, Object argument) {
        super(parent, call, argument);
    }
}
