package gyre.spark;

import java.io.Serializable;

/** Joins two partial results of a reduction, as {@code Double::sum} and {@code Math::max} do. */
@FunctionalInterface
public interface Combiner extends Serializable {
    /** Must be associative, up to rounding. */
    double combine(double left, double right);
}
