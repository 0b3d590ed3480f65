// JavaScript, on GraalJS.
const DoubleArray = Java.type("uk.ac.manchester.tornado.api.types.arrays.DoubleArray");
const Plan = Java.type("uk.ac.manchester.tornado.api.TornadoExecutionPlan");
const Tasks = Java.type("Tasks");

const x = DoubleArray.fromArray([3, 5, 8]);
const y = DoubleArray.fromArray([4, 12, 15]);
const lengths = new DoubleArray(3);

const plan = new Plan(Tasks.lengths(x, y, lengths).snapshot());
plan.execute();
plan.close();
console.log("lengths:", Java.from(lengths.toHeapArray()).join(" "));
