package uk.ac.manchester.tornado.api.exceptions;

/**
 * A broken assumption. The static methods throw; they declare a result so that a caller can write {@code throw}
 * before them.
 */
public class TornadoInternalError extends Error {
    private static final long serialVersionUID = 1L;

    private final StringBuilder context = new StringBuilder();

    /** Makes an error whose message is formatted as by {@link String#format}. */
    public TornadoInternalError(String format, Object... arguments) {
        super(arguments == null || arguments.length == 0 ? format : String.format(format, arguments));
    }

    /** Makes an error that passes on a cause. */
    public TornadoInternalError(Throwable cause) {
        super(cause);
    }

    /** Reports a missing feature. */
    public static RuntimeException unimplemented() {
        throw new TornadoInternalError("unimplemented");
    }

    /** Reports a missing feature by name. */
    public static RuntimeException unimplemented(String message) {
        throw new TornadoInternalError("unimplemented: " + message);
    }

    /** Reports a missing feature, with a formatted message. */
    public static RuntimeException unimplemented(String format, Object... arguments) {
        throw new TornadoInternalError("unimplemented: " + format, arguments);
    }

    /** Reports a feature that is missing on Metal. */
    public static RuntimeException unimplementedMetal() {
        throw new TornadoInternalError("unimplemented on Metal");
    }

    /** Reports that unreachable code was reached. */
    public static RuntimeException shouldNotReachHere() {
        throw new TornadoInternalError("should not reach here");
    }

    /** Reports that unreachable code was reached, with a message. */
    public static RuntimeException shouldNotReachHere(String message) {
        throw new TornadoInternalError("should not reach here: " + message);
    }

    /** Reports that unreachable code was reached, with a formatted message. */
    public static RuntimeException shouldNotReachHere(String format, Object... arguments) {
        throw new TornadoInternalError("should not reach here: " + format, arguments);
    }

    /** Reports an exception that was thought impossible. */
    public static RuntimeException shouldNotReachHere(Throwable cause) {
        throw new TornadoInternalError(cause);
    }

    /** Throws unless the condition holds. */
    public static void guarantee(boolean condition, String format, Object... arguments) {
        if (!condition) {
            throw new TornadoInternalError("failed guarantee: " + format, arguments);
        }
    }

    /** Adds a line to this error's description, and returns the error. */
    public TornadoInternalError addContext(String line) {
        context.append("\n\t").append(line);
        return this;
    }

    /** Adds a named value to this error's description, and returns the error. */
    public TornadoInternalError addContext(String name, Object value) {
        return addContext(name + ": " + value);
    }

    @Override
    public String toString() {
        return super.toString() + context;
    }
}
