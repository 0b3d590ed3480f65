package gyre.internal;

import java.util.Arrays;
import java.util.DoubleSummaryStatistics;
import java.util.function.IntToDoubleFunction;
import java.util.stream.IntStream;
import uk.ac.manchester.tornado.api.types.utils.FloatingPointError;

/** Statistics over the errors of an image's or a matrix's cells. */
public final class Ulps {
    private Ulps() { }

    /** Summarises the error of each cell. */
    public static FloatingPointError summarise(int cells, IntToDoubleFunction errorOf) {
        double[] errors = IntStream.range(0, cells).mapToDouble(errorOf).toArray();
        DoubleSummaryStatistics all = Arrays.stream(errors).summaryStatistics();
        double variance = Arrays.stream(errors).map(error -> Math.pow(error - all.getAverage(), 2)).average().orElse(0);
        int wrong = (int) Arrays.stream(errors).filter(error -> error != 0).count();
        return new FloatingPointError((float) all.getAverage(), (float) all.getMin(), (float) all.getMax(),
                (float) Math.sqrt(variance), wrong);
    }
}
