package gyre.spark;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.UUID;
import java.util.function.Consumer;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.catalyst.expressions.JoinedRow;
import uk.ac.manchester.tornado.api.common.TornadoDevice;

/**
 * What the driver sends to the executors, and what they do with a partition. Nothing outlives a batch but buffers and
 * compiled code, so Spark may run a partition again.
 */
record Job(UUID id, List<Column> inputs, List<Column> outputs, double[] identity, int batchRows, BatchTasks tasks)
        implements Serializable {
    /** Returns the rows with the outputs added, reading no more than one batch ahead. */
    Iterator<InternalRow> map(Iterator<InternalRow> partition) {
        TornadoDevice device = AssignedDevice.find();
        return new Iterator<>() {
            private Iterator<InternalRow> done = Collections.emptyIterator();

            @Override
            public boolean hasNext() {
                if (!done.hasNext() && partition.hasNext()) {
                    done = runBatch(partition, device, batch -> { }).iterator();
                }
                return done.hasNext();
            }

            @Override
            public InternalRow next() {
                hasNext();
                return done.next();
            }
        };
    }

    double[] reduce(Iterator<InternalRow> partition, Combiner combiner) {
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

    /** Spark writes each row over the last, so they are copied. The outputs start as nulls. */
    private List<InternalRow> runBatch(Iterator<InternalRow> partition, TornadoDevice device,
            Consumer<Batch> afterwards) {
        List<InternalRow> rows = new ArrayList<>();
        List<InternalRow> complete = new ArrayList<>();
        while (rows.size() < batchRows && partition.hasNext()) {
            InternalRow row = new JoinedRow(partition.next().copy(), new GenericInternalRow(outputs.size()));
            rows.add(row);
            if (isComplete(row)) {
                complete.add(row);
            }
        }
        Worker.borrow(this, device, worker -> worker.run(complete, afterwards));
        return rows;
    }

    private boolean isComplete(InternalRow row) {
        for (Column input : inputs) {
            if (row.isNullAt(input.position())) {
                return false;
            }
        }
        return true;
    }
}
