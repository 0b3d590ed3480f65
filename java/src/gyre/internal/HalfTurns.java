package gyre.internal;

/** Sine and cosine of pi times x. Reducing x before multiplying keeps the zeros exact, and large arguments accurate. */
public final class HalfTurns {
    private HalfTurns() { }

    /** Returns the sine of pi times x. */
    public static double sin(double x) {
        double whole = Math.rint(x);
        return x == whole ? 0 * x : parity(whole) * Math.sin(Math.PI * (x - whole));
    }

    /** Returns the cosine of pi times x. */
    public static double cos(double x) {
        double whole = Math.rint(x);
        // Adding zero turns -0 into 0.
        return parity(whole) * Math.sin(Math.PI * (0.5 - Math.abs(x - whole))) + 0.0;
    }

    private static double parity(double whole) {
        return Math.rint(whole / 2) == whole / 2 ? 1 : -1;
    }
}
