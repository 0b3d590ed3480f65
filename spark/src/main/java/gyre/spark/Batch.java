package gyre.spark;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.InternalRow;
import uk.ac.manchester.tornado.api.TaskGraph;
import uk.ac.manchester.tornado.api.enums.DataTransferMode;
import uk.ac.manchester.tornado.api.types.arrays.DoubleArray;
import uk.ac.manchester.tornado.api.types.arrays.FloatArray;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;
import uk.ac.manchester.tornado.api.types.arrays.LongArray;
import uk.ac.manchester.tornado.api.types.arrays.TornadoNativeArray;

/** Some rows, as one array for each input and each new column. Every array has exactly {@link #rows} elements. */
public final class Batch {
    private final Job job;
    private final int rows;
    /** The inputs, then the outputs. */
    private final List<Column> columns;
    private final List<TornadoNativeArray> arrays;
    private final DoubleArray result;

    Batch(Job job, int rows) {
        this.job = job;
        this.rows = rows;
        columns = Stream.concat(job.inputs().stream(), job.outputs().stream()).toList();
        arrays = columns.stream().map(column -> column.allocate(rows)).toList();
        result = new DoubleArray(job.identity().length);
    }

    /** Returns the number of rows, which is at least 1. */
    public int rows() {
        return rows;
    }

    /** Returns an INT column. */
    public IntArray ints(String column) {
        return (IntArray) find(column, Column.Type.INT);
    }

    /** Returns a BIGINT column. */
    public LongArray longs(String column) {
        return (LongArray) find(column, Column.Type.BIGINT);
    }

    /** Returns a FLOAT column. */
    public FloatArray floats(String column) {
        return (FloatArray) find(column, Column.Type.FLOAT);
    }

    /** Returns a DOUBLE column. */
    public DoubleArray doubles(String column) {
        return (DoubleArray) find(column, Column.Type.DOUBLE);
    }

    /** Returns the array that a reduction accumulates into. It starts each batch as the identity. */
    public DoubleArray result() {
        if (result.getSize() == 0) {
            throw new IllegalStateException("Only the batches of Batches.reduce have a result");
        }
        return result;
    }

    private TornadoNativeArray find(String name, Column.Type type) {
        int index = Column.find(columns.stream().map(Column::name).toList(), name);
        Column.Type actual = columns.get(index).type();
        if (actual != type) {
            throw new IllegalArgumentException("The column `" + name + "` is " + actual + ", not " + type);
        }
        return arrays.get(index);
    }

    /** The outputs are sent too, so that an element that no task writes is 0, whatever ran before. */
    TaskGraph graph() {
        List<Object> fetched = new ArrayList<>(arrays.subList(job.inputs().size(), arrays.size()));
        TaskGraph graph = new TaskGraph("batch").transferToDevice(DataTransferMode.EVERY_EXECUTION, arrays.toArray());
        if (result.getSize() > 0) {
            graph.transferToDevice(DataTransferMode.EVERY_EXECUTION, result);
            fetched.add(result);
        }
        job.tasks().addTo(graph, this);
        return graph.transferToHost(DataTransferMode.EVERY_EXECUTION, fetched.toArray());
    }

    void load(List<InternalRow> source) {
        int inputs = job.inputs().size();
        for (int c = 0; c < inputs; c++) {
            Column column = columns.get(c);
            TornadoNativeArray array = arrays.get(c);
            for (int i = 0; i < rows; i++) {
                column.load(array, i, source.get(i));
            }
        }
        arrays.subList(inputs, arrays.size()).forEach(TornadoNativeArray::clear);
        for (int i = 0; i < result.getSize(); i++) {
            result.set(i, job.identity()[i]);
        }
    }

    void store(List<InternalRow> target) {
        for (int c = job.inputs().size(); c < columns.size(); c++) {
            Column column = columns.get(c);
            TornadoNativeArray array = arrays.get(c);
            for (int i = 0; i < rows; i++) {
                target.get(i).update(column.position(), column.get(array, i));
            }
        }
    }
}
