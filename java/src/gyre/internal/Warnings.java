package gyre.internal;

/** Gyre's log. It is looked up at the first warning, since starting the JDK's logging is slow. */
final class Warnings {
    private Warnings() { }

    /** The runtime calls this too. */
    static void log(String message) {
        System.getLogger("gyre").log(System.Logger.Level.WARNING, "[Gyre] Warning: ".concat(message));
    }
}
