package gyre.bench;

import java.math.BigDecimal;
import java.util.List;
import java.util.Map;

/** A measured ratio beside its target. Either is NaN when there is none, as when the rival is not installed. */
record Verdict(double ratio, String against, boolean atLeast, double target) {
    /** Against the quickest of the vendors' libraries, or of the plain peers. */
    static Verdict againstBest(Map<Peer, Double> times, boolean vendor, Timing gyre, double target) {
        return times.entrySet().stream().filter(peer -> peer.getKey().isVendor() == vendor)
                .min(Map.Entry.comparingByValue())
                .map(best -> new Verdict(best.getValue() / gyre.median(), "x " + best.getKey().title(), true, target))
                .orElse(new Verdict(Double.NaN, "peer", true, target));
    }

    static double geometricMean(List<Double> ratios) {
        return Math.exp(ratios.stream().mapToDouble(Math::log).average().orElse(Double.NaN));
    }

    boolean isMissed() {
        return atLeast ? ratio < target : ratio > target;
    }

    /** The ratio, the target, and whether it is met. */
    List<String> cells() {
        boolean known = !Double.isNaN(ratio);
        String measured = (known ? Table.figure(ratio) : "no") + " " + against;
        if (Double.isNaN(target)) {
            return List.of(measured, "", "");
        }
        return List.of(measured,
                (atLeast ? ">= " : "<= ") + BigDecimal.valueOf(target).stripTrailingZeros().toPlainString(),
                !known ? "-" : isMissed() ? "MISSED" : "met");
    }
}
