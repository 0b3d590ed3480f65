package uk.ac.manchester.tornado.api.types.utils;

import gyre.internal.Listing;

/** How far some values are from a reference, in units in the last place. */
public class FloatingPointError {
    private final float average;
    private final float min;
    private final float max;
    private final float stdDev;
    private final int errors;

    /** Records the statistics, and how many values differ. */
    public FloatingPointError(float average, float min, float max, float stdDev, int errors) {
        this.average = average;
        this.min = min;
        this.max = max;
        this.stdDev = stdDev;
        this.errors = errors;
    }

    /** Records the statistics alone. */
    public FloatingPointError(float average, float min, float max, float stdDev) {
        this(average, min, max, stdDev, -1);
    }

    /** Returns how many values differ, or -1 if they were not counted. */
    public float getErrors() {
        return errors;
    }

    public float getAverageUlp() {
        return average;
    }

    public float getMinUlp() {
        return min;
    }

    public float getMaxUlp() {
        return max;
    }

    public float getStdDevUlp() {
        return stdDev;
    }

    @Override
    public String toString() {
        return Listing.format("errors=%d, mean ulp=%f, std. dev =%f, min ulp=%f, max ulp=%f",
                errors, average, stdDev, min, max);
    }
}
