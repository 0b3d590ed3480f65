package gyre.internal;

import uk.ac.manchester.tornado.api.exceptions.TornadoRuntimeException;

/** The launcher's requests that need the native library. */
public final class Commands {
    private static final int BAD_REQUEST = 2;

    private Commands() { }

    /** Runs the command that the first argument names. */
    public static void main(String[] arguments) {
        try {
            switch (arguments.length == 0 ? "" : arguments[0]) {
                case "devices" -> System.out.print(Device.DEFAULT.listing());
                case "doctor" -> {
                    NativeLibrary.load();
                    System.out.print(Native.diagnose());
                }
                default -> throw new TornadoRuntimeException("Unknown command: " + String.join(" ", arguments));
            }
        } catch (TornadoRuntimeException e) {
            System.err.println("gyre: " + e.getMessage());
            boolean isAbsent = e.getCause() == null;
            System.exit(isAbsent ? BAD_REQUEST : 1);
        }
    }
}
