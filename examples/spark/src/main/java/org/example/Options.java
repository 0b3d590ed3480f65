package org.example;

import gyre.spark.Batches;
import java.time.Duration;
import java.util.Random;
import java.util.Spliterators;
import java.util.stream.DoubleStream;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;
import org.apache.spark.api.java.function.MapPartitionsFunction;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import uk.ac.manchester.tornado.api.annotations.Parallel;
import uk.ac.manchester.tornado.api.annotations.Reduce;
import uk.ac.manchester.tornado.api.types.arrays.DoubleArray;

/** Prices the European call options of a Parquet file by Monte Carlo, and values the whole book. */
public final class Options {
    private static final double RATE = 0.03;
    private static final int PATHS = 2048;
    private static final String[] INPUTS = {"spot", "strike", "years", "volatility"};
    private static final String USAGE = """
            Usage: Options generate FILE COUNT   write COUNT random options
                   Options price FILE OUTPUT     write them with their prices, and print the book's value
                   Options compare FILE          time Gyre against the same Java in mapPartitions""";

    private Options() { }

    static double price(double spot, double strike, double years, double volatility, double[] shocks) {
        double drift = (RATE - volatility * volatility / 2) * years;
        double spread = volatility * Math.sqrt(years);
        double payoffs = 0;
        for (double shock : shocks) {
            payoffs += Math.max(spot * Math.exp(drift + spread * shock) - strike, 0);
        }
        return Math.exp(-RATE * years) * payoffs / shocks.length;
    }

    static void priceAll(DoubleArray spot, DoubleArray strike, DoubleArray years, DoubleArray volatility,
            double[] shocks, DoubleArray prices) {
        for (@Parallel int i = 0; i < prices.getSize(); i++) {
            prices.set(i, price(spot.get(i), strike.get(i), years.get(i), volatility.get(i), shocks));
        }
    }

    static void sum(DoubleArray values, @Reduce DoubleArray total) {
        for (@Parallel int i = 0; i < values.getSize(); i++) {
            total.set(0, total.get(0) + values.get(i));
        }
    }

    /** Every option sees the same paths, so its price does not depend on where it is computed. */
    private static double[] shocks() {
        Random random = new Random(1);
        return DoubleStream.generate(random::nextGaussian).limit(PATHS).toArray();
    }

    /** Adds the column "price". */
    public static Dataset<Row> withGyre(Dataset<Row> options) {
        double[] shocks = shocks();
        return Batches.of(options, INPUTS).withColumns("price DOUBLE", (graph, batch) -> graph
                .task("price", Options::priceAll, batch.doubles("spot"), batch.doubles("strike"),
                        batch.doubles("years"), batch.doubles("volatility"), shocks, batch.doubles("price")));
    }

    /** Does the same on the JVM, for the columns that {@link #generate} makes. */
    public static Dataset<Row> withPlainSpark(Dataset<Row> options) {
        double[] shocks = shocks();
        MapPartitionsFunction<Row, Row> pricing = rows -> StreamSupport
                .stream(Spliterators.spliteratorUnknownSize(rows, 0), false)
                .map(row -> RowFactory.create(row.get(0), row.get(1), row.get(2), row.get(3), row.get(4),
                        price(row.getDouble(1), row.getDouble(2), row.getDouble(3), row.getDouble(4), shocks)))
                .iterator();
        return options.mapPartitions(pricing, Encoders.row(options.schema().add("price", "DOUBLE")));
    }

    /** Sums the column "price". */
    public static double value(Dataset<Row> priced) {
        return Batches.of(priced, "price").reduce(new double[] {0}, Double::sum,
                (graph, batch) -> graph.task("sum", Options::sum, batch.doubles("price"), batch.result()))[0];
    }

    /** Makes random options. */
    public static Dataset<Row> generate(SparkSession spark, long count) {
        return spark.range(0, count, 1, 8).selectExpr("id", "50 + 100 * rand(1) AS spot",
                "50 + 100 * rand(20) AS strike", "0.1D + 2 * rand(300) AS years",
                "0.1D + 0.4D * rand(4000) AS volatility");
    }

    /** Of this process and its children, which are the executors when the master is local or local-cluster. */
    private static double processorSeconds() {
        return Stream.concat(Stream.of(ProcessHandle.current()), ProcessHandle.current().children())
                .flatMap(process -> process.info().totalCpuDuration().stream())
                .mapToLong(Duration::toMillis).sum() / 1e3;
    }

    private static double secondsToSum(String title, Dataset<Row> priced) {
        double processorStart = processorSeconds();
        long start = System.nanoTime();
        double value = priced.selectExpr("sum(price)").first().getDouble(0);
        double seconds = (System.nanoTime() - start) / 1e9;
        System.out.printf("%-12s %.6f in %.2f s, with %.2f s of processor time on this machine%n", title, value,
                seconds, processorSeconds() - processorStart);
        return seconds;
    }

    public static void main(String[] arguments) throws Exception {
        String command = arguments.length == 0 ? "" : arguments[0] + "/" + (arguments.length - 1);
        if (!command.matches("generate/2|price/2|compare/1")) {
            System.err.println(USAGE);
            System.exit(2);
        }
        try (SparkSession spark = SparkSession.builder().appName("Options").getOrCreate()) {
            switch (arguments[0]) {
                case "generate" -> generate(spark, Long.parseLong(arguments[2])).write().parquet(arguments[1]);
                case "price" -> {
                    withGyre(spark.read().parquet(arguments[1])).write().parquet(arguments[2]);
                    System.out.printf("The book is worth %.2f%n", value(spark.read().parquet(arguments[2])));
                }
                default -> {
                    Dataset<Row> options = spark.read().parquet(arguments[1]);
                    for (int round = 0; round < 3; round++) {
                        double plain = secondsToSum("plain Spark", withPlainSpark(options));
                        System.out.printf("%.1f times as fast%n", plain / secondsToSum("Gyre", withGyre(options)));
                    }
                }
            }
        }
    }
}
