package gyre.internal;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFileAttributes;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Map;

/** Where the native library and the kernels are kept, and whether another user could put code there. */
final class CacheFolder {
    private static final int GROUP_WRITES = 0b010_000;
    private static final int OTHERS_WRITE = 0b000_010;
    private static final int STICKY = 1 << 9;

    private CacheFolder() { }

    /** The runtime calls this too. */
    static String name() {
        String chosen = System.getProperty("gyre.cache.dir", "").strip();
        if (!chosen.isEmpty()) {
            return Path.of(chosen).toAbsolutePath().toString();
        }
        String base = System.getenv("XDG_CACHE_HOME");
        if (base != null && base.startsWith("/")) {
            return Path.of(base, "gyre").toString();
        }
        String home = System.getenv("HOME");
        return Path.of(home != null && home.startsWith("/") ? home : System.getProperty("user.home"), ".cache", "gyre")
                .toAbsolutePath().toString();
    }

    /** Makes the folder if it is absent, and returns its path without links. */
    static Path open() throws IOException {
        Path folder = Path.of(name());
        if (!Files.isDirectory(folder)) {
            Files.createDirectories(folder,
                    PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
        }
        folder = folder.toRealPath();
        if (!isPrivate(folder)) {
            throw new IOException("other users can write to it");
        }
        return folder;
    }

    /** Tells whether only this process's user can write a file or folder. */
    static boolean isPrivate(Path path) throws IOException {
        Map<String, Object> facts = Files.readAttributes(path, "unix:uid,mode", LinkOption.NOFOLLOW_LINKS);
        return facts.get("uid").equals(user()) && ((int) facts.get("mode") & (GROUP_WRITES | OTHERS_WRITE)) == 0;
    }

    /** Returns a folder above this one in which another user could swap it for their own, or null. */
    static Path exposedParent(Path folder) throws IOException {
        // In a user namespace, the administrator's number is not 0.
        Object administrator = Files.getAttribute(folder.getRoot(), "unix:uid");
        Object user = user();
        for (Path parent = folder.getParent(); parent != null; parent = parent.getParent()) {
            Map<String, Object> facts = Files.readAttributes(parent, "unix:uid,mode");
            int mode = (int) facts.get("mode");
            boolean isShared = (mode & OTHERS_WRITE) != 0 || (mode & GROUP_WRITES) != 0 && !hasOwnersGroup(parent);
            Object owner = facts.get("uid");
            if (isShared && (mode & STICKY) == 0 || !owner.equals(user) && !owner.equals(administrator)) {
                return parent;
            }
        }
        return null;
    }

    /** Many systems give each user a group of the same name, and let that write. */
    private static boolean hasOwnersGroup(Path path) throws IOException {
        PosixFileAttributes attributes = Files.readAttributes(path, PosixFileAttributes.class);
        return attributes.group().getName().equals(attributes.owner().getName());
    }

    private static Object user() throws IOException {
        return Files.getAttribute(Path.of("/proc/self"), "unix:uid");
    }
}
