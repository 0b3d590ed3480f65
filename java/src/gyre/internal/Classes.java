package gyre.internal;

import java.io.IOException;
import java.io.InputStream;

/** How the compiler finds classes and their class files. Called from native code. */
final class Classes {
    private Classes() { }

    /** Resolves a class file's form of a name as {@code from} would, or as Gyre would if that is null. */
    static Class<?> find(Class<?> from, String name) throws ClassNotFoundException {
        return Class.forName(name.replace('/', '.'), false, (from == null ? Classes.class : from).getClassLoader());
    }

    /** Returns the class file that the class's own loader serves, or null. */
    static byte[] bytesOf(Class<?> type) throws IOException {
        try (InputStream in = type.getResourceAsStream("/".concat(type.getName().replace('.', '/')).concat(".class"))) {
            return in == null ? null : in.readAllBytes();
        }
    }
}
