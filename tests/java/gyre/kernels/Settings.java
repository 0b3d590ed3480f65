package gyre.kernels;

/** System properties that hold for the length of one action. */
public final class Settings {
    private Settings() { }

    public static void with(String name, String value, Runnable action) {
        String before = System.setProperty(name, value);
        try {
            action.run();
        } finally {
            if (before == null) {
                System.clearProperty(name);
            } else {
                System.setProperty(name, before);
            }
        }
    }
}
