package gyre.spark;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.UUID;
import java.util.function.Consumer;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import uk.ac.manchester.tornado.api.common.TornadoDevice;

/**
 * What the driver sends to the executors, and what they do with a partition. Nothing outlives a batch but buffers and
 * compiled code, so Spark may run a partition again.
 */
record Job(UUID id, List<Column> inputs, List<Column> outputs, double[] identity, int batchRows, BatchTasks tasks)
        implements Serializable {
    /** Returns the rows with the outputs added, reading no more than one batch ahead. */
    Iterator<Row> map(Iterator<Row> partition) {
        TornadoDevice device = AssignedDevice.find();
        return new Iterator<>() {
            private Iterator<Object[]> done = List.<Object[]>of().iterator();

            @Override
            public boolean hasNext() {
                if (!done.hasNext() && partition.hasNext()) {
                    done = runBatch(partition, device, batch -> { }).iterator();
                }
                return done.hasNext();
            }

            @Override
            public Row next() {
                hasNext();
                return RowFactory.create(done.next());
            }
        };
    }

    double[] reduce(Iterator<Row> partition, Combiner combiner) {
        TornadoDevice device = AssignedDevice.find();
        double[] total = identity.clone();
        while (partition.hasNext()) {
            runBatch(partition, device, batch -> combineInto(total, batch.result().toHeapArray(), combiner));
        }
        return total;
    }

    static void combineInto(double[] total, double[] part, Combiner combiner) {
        Arrays.setAll(total, i -> combiner.combine(total[i], part[i]));
    }

    private List<Object[]> runBatch(Iterator<Row> partition, TornadoDevice device, Consumer<Batch> afterwards) {
        List<Object[]> rows = new ArrayList<>();
        List<Object[]> complete = new ArrayList<>();
        while (rows.size() < batchRows && partition.hasNext()) {
            Row row = partition.next();
            Object[] values = new Object[row.size() + outputs.size()];
            for (int i = 0; i < row.size(); i++) {
                values[i] = row.get(i);
            }
            rows.add(values);
            if (isComplete(values)) {
                complete.add(values);
            }
        }
        Worker.borrow(this, device, worker -> worker.run(complete, afterwards));
        return rows;
    }

    private boolean isComplete(Object[] row) {
        for (Column input : inputs) {
            if (row[input.position()] == null) {
                return false;
            }
        }
        return true;
    }
}
