package gyre.spark;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.UUID;
import java.util.stream.IntStream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/**
 * Runs a task graph over the numeric columns of a Dataset, a batch of rows at a time, on each executor's device.
 *
 * <p>As in Spark SQL, a row with a null in any input gets nulls in its new columns, and is left out of a reduction.
 */
public final class Batches {
    private static final int DEFAULT_ROWS = 1 << 15;

    private final Dataset<Row> data;
    private final List<Column> inputs;
    private final int batchRows;

    private Batches(Dataset<Row> data, List<Column> inputs, int batchRows) {
        this.data = data;
        this.inputs = inputs;
        this.batchRows = batchRows;
    }

    /** Names the columns that the tasks read. Each must be INT, BIGINT, FLOAT or DOUBLE. */
    public static Batches of(Dataset<?> data, String... inputs) {
        if (inputs.length == 0) {
            throw new IllegalArgumentException("Name at least one input column among " + List.of(data.columns()));
        }
        List<Column> columns = Arrays.stream(inputs).map(name -> Column.find(List.of(data.columns()), name)).distinct()
                .map(position -> Column.of(data.schema().fields()[position], position)).toList();
        return new Batches(data.toDF(), columns, DEFAULT_ROWS);
    }

    /** Sets how many rows a task holds at a time. The default is 32768. */
    public Batches withBatchRows(int rows) {
        if (rows < 1) {
            throw new IllegalArgumentException("A batch needs at least one row, not " + rows);
        }
        return new Batches(data, inputs, rows);
    }

    /** Returns the Dataset with new columns, such as {@code "price DOUBLE, band INT"}, which the tasks write. */
    public Dataset<Row> withColumns(String columns, BatchTasks tasks) {
        StructType schema = data.schema();
        List<Column> outputs = new ArrayList<>();
        for (StructField field : StructType.fromDDL(columns).fields()) {
            if (Arrays.stream(schema.fieldNames()).anyMatch(field.name()::equalsIgnoreCase)) {
                throw new IllegalArgumentException("There is already a column `" + field.name() + "`");
            }
            outputs.add(Column.of(field, schema.size()));
            schema = schema.add(field.name(), field.dataType());
        }
        return AddedColumns.of(data, schema, checkedJob(inputs, outputs, new double[0], tasks));
    }

    /**
     * Runs the tasks on every batch now, and combines their {@link Batch#result}s, element by element and in the order
     * of the rows. With no rows, returns the identity.
     */
    public double[] reduce(double[] identity, Combiner combiner, BatchTasks tasks) {
        if (identity.length == 0) {
            throw new IllegalArgumentException("A reduction needs an identity of at least one element");
        }
        // Only the inputs are read.
        Dataset<Row> narrow = data.select(inputs.stream()
                .map(input -> functions.col("`" + input.name().replace("`", "``") + "`"))
                .toArray(org.apache.spark.sql.Column[]::new));
        List<Column> columns = IntStream.range(0, inputs.size())
                .mapToObj(i -> new Column(inputs.get(i).name(), inputs.get(i).type(), i)).toList();
        Job job = checkedJob(columns, List.of(), identity.clone(), tasks);
        double[] total = identity.clone();
        for (double[] part : narrow.queryExecution().toRdd().toJavaRDD()
                .mapPartitions(rows -> List.of(job.reduce(rows, combiner)).iterator()).collect()) {
            Job.combineInto(total, part, combiner);
        }
        return total;
    }

    /** Builds one graph here, so that a wrong name or type is reported before Spark starts any task. */
    private Job checkedJob(List<Column> read, List<Column> written, double[] identity, BatchTasks tasks) {
        Job job = new Job(UUID.randomUUID(), read, written, identity, batchRows, tasks);
        new Batch(job, 1).graph();
        return job;
    }
}
