package gyre.bench;

import java.math.BigDecimal;
import java.util.List;

/** A measured ratio beside its target. The ratio is NaN when the rival is not installed. */
record Verdict(double ratio, String against, boolean atLeast, double target) {
    boolean isMissed() {
        return atLeast ? ratio < target : ratio > target;
    }

    /** The ratio, the target, and whether it is met. */
    List<String> cells() {
        boolean known = !Double.isNaN(ratio);
        return List.of((known ? Table.figure(ratio) : "no") + " " + against,
                (atLeast ? ">= " : "<= ") + BigDecimal.valueOf(target).stripTrailingZeros().toPlainString(),
                !known ? "-" : isMissed() ? "MISSED" : "met");
    }
}
