package gyre.spark;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.CreateStruct;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GetStructField;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.plans.logical.LocalRelation;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.MapPartitions;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.catalyst.plans.logical.Union;
import org.apache.spark.sql.catalyst.types.DataTypeUtils;
import org.apache.spark.sql.classic.Dataset$;
import org.apache.spark.sql.execution.QueryExecution;
import org.apache.spark.sql.types.Metadata;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import scala.Option;
import scala.collection.Iterator;
import scala.collection.immutable.Seq;
import scala.jdk.javaapi.CollectionConverters;
import scala.runtime.AbstractFunction1;

/**
 * The logical plan of {@link Batches#withColumns}.
 *
 * <p>{@code Dataset.mapPartitions} would turn every value into a Java object and back, which changes strings, dates and
 * maps. Here each row travels as one struct, in Spark's own form.
 */
final class AddedColumns {
    private AddedColumns() { }

    private static final class Partition extends AbstractFunction1<Iterator<Object>, Iterator<Object>>
            implements Serializable {
        private static final long serialVersionUID = 1;

        private final Job job;

        Partition(Job job) {
            this.job = job;
        }

        @Override
        public Iterator<Object> apply(Iterator<Object> rows) {
            return CollectionConverters.asScala(job.map(CollectionConverters.asJava(rows.map(InternalRow.class::cast))))
                    .map(row -> row);
        }
    }

    /** The schema is that of the data, and then the job's outputs. */
    static Dataset<Row> of(Dataset<Row> data, StructType schema, Job job) {
        QueryExecution query = data.queryExecution();
        LogicalPlan input = query.commandExecuted();
        List<Attribute> columns = new ArrayList<>(CollectionConverters.asJava(input.output()));
        Expression whole = CreateStruct.create(seq(columns));
        Attribute row = DataTypeUtils.toAttribute(new StructField("row", schema, false, Metadata.empty()));
        LogicalPlan mapped =
                new MapPartitions(new Partition(job), row, new Project(seq(List.of(named(whole, "row"))), input));
        List<NamedExpression> fields = new ArrayList<>();
        for (StructField field : schema.fields()) {
            if (fields.size() == columns.size()) {
                columns.add(DataTypeUtils.toAttribute(field));
            }
            fields.add(named(new GetStructField(row, fields.size(), Option.empty()), field.name()));
        }
        // A union's columns are those of its first part, so data.col(...) still finds them. The optimiser drops it.
        LogicalPlan none = new LocalRelation(seq(columns), seq(List.of()), input.isStreaming(), Option.empty());
        return Dataset$.MODULE$.ofRows(query.sparkSession(),
                new Union(seq(List.of(none, new Project(seq(fields), mapped))), false, false));
    }

    private static NamedExpression named(Expression value, String name) {
        return new Alias(value, name, NamedExpression.newExprId(), seq(List.of()), Option.empty(), seq(List.of()));
    }

    private static <T> Seq<T> seq(List<? extends T> items) {
        return CollectionConverters.asScala(List.<T>copyOf(items)).toList();
    }
}
