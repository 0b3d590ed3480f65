"""CPython, through JPype. NumPy and the kernel share each array's memory, which needs JDK 22 or later."""
import jpype
import numpy

jpype.startJVM("--enable-native-access=ALL-UNNAMED")
DoubleArray = jpype.JClass("uk.ac.manchester.tornado.api.types.arrays.DoubleArray")
Plan = jpype.JClass("uk.ac.manchester.tornado.api.TornadoExecutionPlan")
Tasks = jpype.JClass("Tasks")


def view(array: jpype.JObject) -> numpy.ndarray:
    """Returns the array's own elements as a NumPy array, which keeps them alive."""
    return numpy.frombuffer(array.getSegment().asByteBuffer(), dtype=numpy.float64)


arrays = DoubleArray(3), DoubleArray(3), DoubleArray(3)
x, y, lengths = map(view, arrays)

with Plan(Tasks.lengths(*arrays).snapshot()) as plan:
    x[:] = 3, 5, 8
    y[:] = 4, 12, 15
    plan.execute()
print("lengths:", *(f"{length:g}" for length in lengths))
