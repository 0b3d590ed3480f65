import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import gyre.spark.BatchTasks;
import gyre.spark.Batches;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.function.FilterFunction;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.streaming.Trigger;
import org.apache.spark.sql.types.MetadataBuilder;
import org.apache.spark.util.CollectionAccumulator;
import org.example.Options;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.api.io.TempDir;
import uk.ac.manchester.tornado.api.annotations.Parallel;
import uk.ac.manchester.tornado.api.annotations.Reduce;
import uk.ac.manchester.tornado.api.types.arrays.DoubleArray;
import uk.ac.manchester.tornado.api.types.arrays.FloatArray;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;
import uk.ac.manchester.tornado.api.types.arrays.LongArray;

/** Runs on two executor processes: see run.sh. */
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class SparkTest {
    private static SparkSession spark;

    private static final BatchTasks DIVIDE = (graph, batch) -> graph
            .task("divide", SparkTest::divide, batch.longs("ID"), batch.ints("n"), batch.longs("quotient"));
    private static final BatchTasks SUM = (graph, batch) -> graph
            .task("sum", SparkTest::sum, batch.longs("id"), batch.result());

    static void divide(LongArray ids, IntArray divisors, LongArray quotients) {
        for (@Parallel int i = 0; i < ids.getSize(); i++) {
            quotients.set(i, ids.get(i) / divisors.get(i));
        }
    }

    static void sum(LongArray ids, @Reduce DoubleArray total) {
        for (@Parallel int i = 0; i < ids.getSize(); i++) {
            total.set(0, total.get(0) + ids.get(i));
        }
    }

    static void least(FloatArray values, @Reduce DoubleArray least) {
        for (@Parallel int i = 0; i < values.getSize(); i++) {
            least.set(0, Math.min(least.get(0), values.get(i)));
        }
    }

    static void keepLarge(FloatArray values, FloatArray large, IntArray signs) {
        for (@Parallel int i = 0; i < values.getSize(); i++) {
            if (values.get(i) > 5) {
                large.set(i, values.get(i));
                signs.set(i, 1);
            }
        }
    }

    @BeforeAll
    static void start() {
        spark = SparkSession.builder().getOrCreate();
    }

    @AfterAll
    static void stop() {
        spark.stop();
    }

    private static Dataset<Row> rows(long count, int partitions, String... columns) {
        return spark.range(0, count, 1, partitions).selectExpr(columns);
    }

    private static void assertFails(String words, Executable action) {
        Exception failure = assertThrows(Exception.class, action);
        assertTrue(failure.getMessage().contains(words), failure.getMessage());
    }

    private static void assertNone(Dataset<Row> data, String condition) {
        assertEquals(List.of(), data.where(condition).takeAsList(3));
    }

    @Test
    void keepsOtherColumnsAndPassesNullsOn() {
        Dataset<Row> data = rows(5003, 3, "string(id) AS label", "id", "int(nullif(id % 7, 0)) AS n");
        Dataset<Row> result = Batches.of(data, "Id", "n").withBatchRows(100).withColumns("quotient BIGINT", DIVIDE);
        assertEquals(data.selectExpr("*", "id div n").collectAsList(), result.collectAsList());
    }

    /** Shows the values as Spark holds them: turning them into Java objects would hide the same differences. */
    private static List<Row> exactly(Dataset<Row> data) {
        return data.selectExpr("collation(name)", "name = 'AB'", "hex(bytes)", "unix_date(day)", "unix_micros(time)",
                "string(map_keys(table))", "hex(nested.texts[0])", "string(json)").collectAsList();
    }

    @Test
    void changesNothingInOtherColumns() {
        Dataset<Row> data = rows(20, 2, "id", "1 AS n", "'ab' COLLATE UTF8_LCASE AS name", "string(x'61FFC0') AS bytes",
                "date_add(date'1582-10-01', int(id)) AS day", "timestamp_seconds(-12219900000 + 86400 * id) AS time",
                "map_from_arrays(sequence(90, 1, -7), sequence(1, 13)) AS table", "parse_json('[1]') AS json",
                "named_struct('texts', array(string(x'E9'))) AS nested")
                .withMetadata("n", new MetadataBuilder().putString("unit", "m").build());
        Dataset<Row> result = Batches.of(data, "id", "n").withBatchRows(8).withColumns("quotient BIGINT", DIVIDE);
        assertEquals(data.schema().add("quotient", "BIGINT"), result.schema());
        assertEquals(exactly(data), exactly(result));
    }

    @Test
    void keepsTheInputsColumnsThroughChainsAndJoins() {
        Dataset<Row> data = rows(10, 2, "id", "2 AS n").as("input");
        Dataset<Row> halves = Batches.of(data, "id", "n").withColumns("quotient BIGINT", DIVIDE);
        BatchTasks again = (graph, batch) -> graph
                .task("divide", SparkTest::divide, batch.longs("quotient"), batch.ints("n"), batch.longs("quarter"));
        Dataset<Row> quarters = Batches.of(halves, "quotient", "n").withColumns("quarter BIGINT", again);
        assertEquals(List.of(RowFactory.create(2, 4L, 2L)), quarters.where(data.col("id").equalTo(9))
                .select(functions.col("input.n"), halves.col("quotient"), quarters.col("quarter")).collectAsList());
        assertEquals(List.of(RowFactory.create(9L, 2, 2, 4L)),
                data.join(halves.where("id > 8"), "id").collectAsList());
        assertEquals(List.of(RowFactory.create(9L, 2, 4L, 2)),
                halves.where("id > 8").join(data, "id").collectAsList());
    }

    @Test
    void addsColumnsToAStream(@TempDir Path folder) throws Exception {
        Files.writeString(folder.resolve("rows.csv"), "9,2\n");
        Dataset<Row> stream = spark.readStream().schema("id BIGINT, n INT").csv(folder.toString());
        Batches.of(stream, "id", "n").withColumns("quotient BIGINT", DIVIDE).writeStream().format("memory")
                .queryName("streamed").trigger(Trigger.AvailableNow()).start().awaitTermination();
        assertEquals(List.of(RowFactory.create(9L, 2, 4L)), spark.table("streamed").collectAsList());
    }

    @Test
    void passesOverPartitionsThatAreEmptyOrAllNull() {
        Dataset<Row> data = rows(30, 3, "id", "if(id < 20, NULL, 2) AS n").where("id >= 10");
        Batches batches = Batches.of(data, "id", "n").withBatchRows(4);
        assertEquals(data.selectExpr("*", "id div n").collectAsList(),
                batches.withColumns("quotient BIGINT", DIVIDE).collectAsList());
        assertArrayEquals(new double[] {245}, batches.reduce(new double[1], Double::sum, SUM));
    }

    @Test
    void takesNamesAndTypesAsPeopleTypeThem() {
        Dataset<Row> data = rows(9, 1, "id AS Id", "3 AS N", "named_struct('a', array(id)) AS x", "date'2020-02-29' x");
        Dataset<Row> result = Batches.of(data, "`ID`", "n", "N").withColumns(" `Quotient`  long\r\n", DIVIDE);
        assertEquals(data.selectExpr("*", "id div n").collectAsList(), result.collectAsList());
    }

    @Test
    void startsEveryOutputAtZero() {
        Dataset<Row> result = Batches.of(rows(1000, 2, "float(id % 11) AS x"), "x").withBatchRows(64)
                .withColumns("large FLOAT, sign INT", (graph, batch) -> graph.task("keep", SparkTest::keepLarge,
                        batch.floats("x"), batch.floats("large"), batch.ints("sign")));
        assertNone(result, "large != if(x > 5, x, 0) OR sign != int(x > 5)");
    }

    @Test
    void reducesOverRowsThatAreNotNull() {
        BatchTasks least = (graph, batch) -> graph.task("least", SparkTest::least, batch.floats("a.b"), batch.result());
        double[] identity = {Double.POSITIVE_INFINITY};
        Dataset<Row> data = rows(999, 5, "id", "float(if(id % 2 = 0, NULL, 1000 - id)) AS `a.b`");
        Batches batches = Batches.of(data, "a.b").withBatchRows(50);
        assertArrayEquals(new double[] {3}, batches.reduce(identity, Math::min, least));
        assertArrayEquals(identity, Batches.of(data.where("id < 0"), "a.b").reduce(identity, Math::min, least));
    }

    @Test
    void refusesColumnsByNameBeforeAnyTask() {
        Dataset<Row> data = rows(1, 1, "id", "'x' AS label", "0.5 AS ratio", "id AS n");
        assertFails("`label` is STRING", () -> Batches.of(data, "label"));
        assertFails("`ratio` is DECIMAL(1,1)", () -> Batches.of(data, "ratio"));
        assertFails("no column `absent`", () -> Batches.of(data, "absent"));
        assertFails("more than one column `id`", () -> Batches.of(data.selectExpr("id", "id"), "id"));
        assertFails("`n` is BIGINT, not INT", () -> Batches.of(data, "id", "n").withColumns("quotient BIGINT", DIVIDE));
        assertFails("no column `n`", () -> Batches.of(data, "id").withColumns("quotient BIGINT", DIVIDE));
        assertFails("already a column `Label`", () -> Batches.of(data, "id").withColumns("Label INT", DIVIDE));
        assertFails("`day` is DATE", () -> Batches.of(data, "id").withColumns("day DATE", DIVIDE));
        assertFails("`n` is VOID", () -> Batches.of(data.selectExpr("NULL AS n"), "n"));
        assertFails("no column `null`", () -> Batches.of(data, "id", null));
        assertFails("at least one row", () -> Batches.of(data, "id").withBatchRows(0));
    }

    @Test
    void failsTheTaskWithTheKernelsLine() {
        Batches batches = Batches.of(rows(100, 1, "id", "int(id - 50) AS n"), "id", "n");
        Dataset<Row> quotients = batches.withColumns("quotient BIGINT", DIVIDE);
        Throwable cause = assertThrows(Exception.class, quotients::collect).getCause();
        assertEquals(ArithmeticException.class, cause.getClass());
        assertEquals("SparkTest.divide(SparkTest.java:51)", cause.getStackTrace()[0].toString());
    }

    @Test
    void reusesBuffersAcrossTasks() {
        long count = 400_003;
        CollectionAccumulator<String> made = spark.sparkContext().collectionAccumulator();
        double[] total = Batches.of(rows(count, 16, "id"), "id").withBatchRows(1 << 14)
                .reduce(new double[] {0}, Double::sum, (graph, batch) -> {
                    if (TaskContext.get() != null) {
                        made.add(batch.rows() + " rows in " + ProcessHandle.current().pid());
                    }
                    SUM.addTo(graph, batch);
                });
        assertEquals(count * (count - 1) / 2.0, total[0]);
        assertEquals(made.value().size(), made.value().stream().distinct().count(), "made twice: " + made.value());
        assertTrue(made.value().stream().anyMatch(each -> each.startsWith("16384 ")), made.value().toString());
    }

    /** The executors are this process's children. Hadoop also starts shells, which may end at any moment. */
    private static long peakResidentMiB() throws IOException {
        long most = 0;
        List<ProcessHandle> executors = ProcessHandle.current().children()
                .filter(child -> child.info().command().orElse("").endsWith("java")).toList();
        assertTrue(!executors.isEmpty(), "no executor is running");
        for (ProcessHandle executor : executors) {
            String status = Files.readString(Path.of("/proc/" + executor.pid() + "/status"));
            most = Math.max(most, Long.parseLong(status.replaceFirst("(?s).*VmHWM:\\s*(\\d+).*", "$1")) >> 10);
        }
        return most;
    }

    /** Sends two partitions through both kinds of job, and returns the most heap in use near their ends. */
    private static long liveHeapMiB(long count) {
        CollectionAccumulator<Long> live = spark.sparkContext().collectionAccumulator();
        Dataset<Row> data = rows(count, 2, "id", "1 AS n").filter((FilterFunction<Row>) row -> {
            if ((row.getLong(0) + 1) % (count / 2) == 0) {
                System.gc();
                live.add(Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory() >> 20);
            }
            return true;
        });
        Dataset<Row> copied = Batches.of(data, "id", "n").withColumns("quotient BIGINT", DIVIDE);
        double[] total = Batches.of(copied.selectExpr("quotient AS id"), "id").reduce(new double[1], Double::sum, SUM);
        assertEquals(count * (count - 1) / 2.0, total[0]);
        return Collections.max(live.value());
    }

    /** It comes first, since a peak lasts. Keeping even 8 bytes of each added row would take 34 MiB. */
    @Test
    @Order(1)
    void needsNoMoreMemoryForTenTimesTheRows() throws IOException {
        long count = Long.parseLong(System.getenv().getOrDefault("COUNT", "1000000"));
        long[] heap = new long[2];
        long[] resident = new long[2];
        for (int i = 0; i < 2; i++, count *= 10) {
            heap[i] = liveHeapMiB(count);
            resident[i] = peakResidentMiB();
            System.out.printf("%,d rows: an executor has %d MiB of live heap, and at most %d MiB resident%n", count,
                    heap[i], resident[i]);
        }
        assertTrue(heap[1] < heap[0] + 16 && resident[1] < resident[0] + 32);
    }

    @Test
    void givesPlainSparksPricesThoughAnExecutorDies(@TempDir Path folder) {
        Dataset<Row> options = Options.generate(spark, 20_000);
        String marker = folder.resolve("died").toString();
        // After Gyre in the pipeline, so that the partition is half done.
        Dataset<Row> priced = Options.withGyre(options).filter((FilterFunction<Row>) row -> {
            if (row.getLong(0) == 11_000 && TaskContext.get().attemptNumber() == 0) {
                Files.writeString(Path.of(marker), "");
                Runtime.getRuntime().halt(9);
            }
            return true;
        });
        List<Row> expected = Options.withPlainSpark(options).collectAsList();
        List<Row> actual = priced.collectAsList();
        assertTrue(Files.exists(Path.of(marker)));
        assertEquals(expected.size(), actual.size());
        double value = 0;
        for (int i = 0; i < expected.size(); i++) {
            assertEquals(expected.get(i).getLong(0), actual.get(i).getLong(0));
            assertEquals(expected.get(i).getDouble(5), actual.get(i).getDouble(5), 1e-10);
            value += expected.get(i).getDouble(5);
        }
        assertEquals(value, Options.value(priced), 1e-6);
    }
}
