package gyre.internal;

import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.PosixFileAttributes;
import java.nio.file.attribute.PosixFilePermission;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Locale;
import java.util.concurrent.TimeUnit;
import uk.ac.manchester.tornado.api.exceptions.TornadoRuntimeException;

/** Unpacks the jar's native library into the user's cache folder, once, and loads it. */
final class NativeLibrary {
    /** How many class loaders of one JVM may each load Gyre: the JVM gives a library file to only one. */
    private static final int MOST_COPIES = 64;

    /** With this many in the folder, old libraries are deleted. That does not disturb a process that has one. */
    private static final int LIBRARIES_KEPT = 8;

    private static volatile boolean isLoaded;

    private NativeLibrary() { }

    static void load() {
        if (!isLoaded) {
            loadOnce();
        }
    }

    private static synchronized void loadOnce() {
        if (isLoaded) {
            return;
        }
        String architecture = System.getProperty("os.arch");
        String platform = String.join("-", System.getProperty("os.name").toLowerCase(Locale.ROOT),
                "amd64".equals(architecture) ? "x86_64" : architecture);
        String resource = String.join("/", "/gyre/native", platform, "libgyre_jni.so");
        Path folder = cacheFolder();
        try (InputStream checksum = NativeLibrary.class.getResourceAsStream(resource.concat(".sha256"))) {
            if (checksum == null) {
                throw new TornadoRuntimeException("This gyre.jar has no native library for " + platform
                        + ": use a jar that was built on that platform");
            }
            makePrivate(folder);
            loadCopy(resource, folder, new String(checksum.readNBytes(32), StandardCharsets.US_ASCII));
        } catch (IOException | UnsatisfiedLinkError e) {
            throw new TornadoRuntimeException(new IOException("Cannot load Gyre's native library from " + folder + " ("
                    + e + "). Set XDG_CACHE_HOME, or -Dgyre.cache.dir, to a folder of your own that can be written and "
                    + "executed from", e));
        }
        isLoaded = true;
    }

    /** The runtime keeps its kernels here too. */
    static Path cacheFolder() {
        String chosen = System.getProperty("gyre.cache.dir", "").strip();
        if (!chosen.isEmpty()) {
            return Path.of(chosen).toAbsolutePath();
        }
        String base = System.getenv("XDG_CACHE_HOME");
        if (base != null && base.startsWith("/")) {
            return Path.of(base, "gyre");
        }
        String home = System.getenv("HOME");
        return Path.of(home != null && home.startsWith("/") ? home : System.getProperty("user.home"), ".cache", "gyre")
                .toAbsolutePath();
    }

    private static void makePrivate(Path folder) throws IOException {
        if (!Files.isDirectory(folder)) {
            Files.createDirectories(folder,
                    PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
        }
        PosixFileAttributes attributes = Files.readAttributes(folder, PosixFileAttributes.class);
        if (!attributes.owner().equals(Files.getOwner(Path.of("/proc/self")))
                || attributes.permissions().contains(PosixFilePermission.GROUP_WRITE)
                || attributes.permissions().contains(PosixFilePermission.OTHERS_WRITE)) {
            throw new IOException("other users can write to it");
        }
    }

    private static void loadCopy(String resource, Path folder, String version) throws IOException {
        long size = NativeLibrary.class.getResource(resource).openConnection().getContentLengthLong();
        for (int copy = 0;; copy++) {
            Path library = folder.resolve(String.join("-", "libgyre", version, String.valueOf(copy)).concat(".so"));
            // Mapping a truncated library would kill the process.
            if (!Files.exists(library) || size >= 0 && Files.size(library) != size) {
                unpack(resource, library);
            }
            try {
                System.load(library.toString());
                return;
            } catch (UnsatisfiedLinkError e) {
                if (copy == MOST_COPIES || !String.valueOf(e.getMessage()).contains("another classloader")) {
                    throw e;
                }
            }
        }
    }

    private static void deleteOldest(File folder) throws IOException {
        File[] libraries = folder.listFiles((parent, name) -> name.startsWith("libgyre-"));
        if (libraries != null && libraries.length >= LIBRARIES_KEPT) {
            long anHourAgo = System.currentTimeMillis() - TimeUnit.HOURS.toMillis(1);
            for (File library : libraries) {
                // A newer one may be about to be loaded by another process.
                if (library.lastModified() < anHourAgo) {
                    Files.deleteIfExists(library.toPath());
                }
            }
        }
    }

    private static void unpack(String resource, Path library) throws IOException {
        deleteOldest(library.getParent().toFile());
        Path part = Files.createTempFile(library.getParent(), "libgyre-", ".part");
        try (InputStream contents = NativeLibrary.class.getResourceAsStream(resource)) {
            try (OutputStream file = Files.newOutputStream(part)) {
                contents.transferTo(file);
            }
            Files.move(part, library, StandardCopyOption.ATOMIC_MOVE);
        } finally {
            Files.deleteIfExists(part);
        }
    }
}
