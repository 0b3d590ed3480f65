package uk.ac.manchester.tornado.api.runtime;

import gyre.internal.Backend;
import gyre.internal.FileNames;
import java.io.IOException;
import java.io.Reader;
import java.nio.file.Files;
import java.util.Properties;
import uk.ac.manchester.tornado.api.TornadoRuntime;
import uk.ac.manchester.tornado.api.exceptions.TornadoRuntimeException;

/** The way to the devices and the options. Options are system properties, which a plan reads when it is made. */
public class TornadoRuntimeProvider {
    /** Exists for compatibility: the class has no instance members. */
    public TornadoRuntimeProvider() { }

    /** Returns the machine's back ends. */
    public static TornadoRuntime getTornadoRuntime() {
        return Backend.ALL;
    }

    /** Tells whether {@code tornado.profiler} is set. */
    public static boolean isProfilerEnabled() {
        return Backend.ALL.isProfilerEnabled();
    }

    /** Returns false: the profiler does not measure power. */
    public static boolean isPowerMonitoringEnabled() {
        return Backend.ALL.isPowerMonitoringEnabled();
    }

    /** Sets an option. */
    public static void setProperty(String key, String value) {
        System.setProperty(key, value);
    }

    /** Returns an option, or a default. */
    public static String getProperty(String key, String otherwise) {
        return System.getProperty(key, otherwise);
    }

    /** Returns an option, or null. */
    public static String getProperty(String key) {
        return System.getProperty(key);
    }

    /** Sets every option in a properties file. */
    public static void loadSettings(String file) {
        Properties settings = new Properties();
        try (Reader text = Files.newBufferedReader(FileNames.toPath(file))) {
            settings.load(text);
        } catch (IOException e) {
            throw new TornadoRuntimeException(new IOException("Cannot read the settings in " + file + ": " + e, e));
        }
        System.getProperties().putAll(settings);
    }
}
