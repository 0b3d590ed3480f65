package uk.ac.manchester.tornado.api.exceptions;

import java.util.Locale;

/** Printing from kernels. */
public class Debug {
    /** Exists for compatibility: the class has no instance members. */
    public Debug() { }

    /** Prints to standard output, from a device or from the JVM. In a kernel the format must be a constant. */
    public static void printf(String format, Object... arguments) {
        System.out.printf(Locale.ROOT, format, arguments);
    }
}
