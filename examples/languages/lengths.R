# R, through rJava.
library(rJava)
invisible(.jinit())
DoubleArray <- J("uk.ac.manchester.tornado.api.types.arrays.DoubleArray")
Plan <- J("uk.ac.manchester.tornado.api.TornadoExecutionPlan")

x <- DoubleArray$fromArray(c(3, 5, 8))
y <- DoubleArray$fromArray(c(4, 12, 15))
lengths <- new(DoubleArray, 3L)

graph <- J("Tasks")$lengths(x, y, lengths)$snapshot()
plan <- new(Plan, .jarray(graph, "uk/ac/manchester/tornado/api/ImmutableTaskGraph"))
invisible(plan$execute())
plan$close()
cat("lengths:", lengths$toHeapArray(), fill = TRUE)
