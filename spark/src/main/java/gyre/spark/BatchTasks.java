package gyre.spark;

import java.io.Serializable;
import uk.ac.manchester.tornado.api.TaskGraph;

/** Says what to run on a batch. */
@FunctionalInterface
public interface BatchTasks extends Serializable {
    /**
     * Adds tasks to the graph, which already transfers the batch's arrays. The graph is then executed for many batches,
     * so the tasks must keep nothing from one execution to the next, and this method must not read the arrays.
     */
    void addTo(TaskGraph graph, Batch batch);
}
