package gyre.internal;

import java.io.IOException;
import java.util.List;
import uk.ac.manchester.tornado.api.exceptions.TornadoBailoutRuntimeException;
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
                case "compile" -> new CompileCommand(List.of(arguments).subList(1, arguments.length)).run();
                default -> throw new TornadoRuntimeException("Unknown command: " + String.join(" ", arguments));
            }
        } catch (IllegalArgumentException e) {
            exit(BAD_REQUEST, e.getMessage());
        } catch (NoClassDefFoundError e) {
            exit(BAD_REQUEST, "The class path lacks " + e.getMessage().replace('/', '.') + ": add it to -cp");
        } catch (TornadoBailoutRuntimeException e) {
            exit(1, e.getMessage());
        } catch (IOException e) {
            exit(1, "cannot write the output: " + e);
        } catch (TornadoRuntimeException e) {
            boolean isAbsent = e.getCause() == null;
            exit(isAbsent ? BAD_REQUEST : 1, e.getMessage());
        }
    }

    private static void exit(int status, String message) {
        System.err.println("gyre: " + message);
        System.exit(status);
    }
}
