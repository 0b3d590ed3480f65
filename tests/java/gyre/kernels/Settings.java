package gyre.kernels;

/** System properties that hold for the length of one action. A null value leaves the property unset. */
public final class Settings {
    private Settings() { }

    public static void with(String name, String value, Runnable action) {
        String before = set(name, value);
        try {
            action.run();
        } finally {
            set(name, before);
        }
    }

    private static String set(String name, String value) {
        return value == null ? System.clearProperty(name) : System.setProperty(name, value);
    }
}
