"""Python, on GraalPy."""
import java

DoubleArray = java.type("uk.ac.manchester.tornado.api.types.arrays.DoubleArray")
Plan = java.type("uk.ac.manchester.tornado.api.TornadoExecutionPlan")
Tasks = java.type("Tasks")

x = DoubleArray.fromArray([3, 5, 8])
y = DoubleArray.fromArray([4, 12, 15])
lengths = DoubleArray(3)

plan = Plan(Tasks.lengths(x, y, lengths).snapshot())
plan.execute()
plan.close()
print("lengths:", *(f"{length:g}" for length in lengths.toHeapArray()))
