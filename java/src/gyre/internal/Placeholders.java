package gyre.internal;

import java.lang.reflect.Array;
import java.lang.reflect.Constructor;
import java.lang.reflect.Modifier;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;

/** Makes up arguments for a task that is compiled but not run. The compiler needs their classes, not their contents. */
final class Placeholders {
    /** Every number, and every length, that the user does not give. */
    static final String USUAL = "64";

    private static final int DEEPEST = 4;
    private static final int LONGEST = 4096;

    private Placeholders() { }

    /** Returns a value of a type. {@code text} is a primitive's value, or the size of anything else. */
    static Object of(Class<?> type, String text) {
        try {
            return make(type, text, 0);
        } catch (NumberFormatException e) {
            throw new IllegalArgumentException("\"" + text + "\" is not a value or size for " + type.getTypeName(), e);
        }
    }

    private static Object make(Class<?> type, String text, int depth) {
        if (type.isPrimitive()) {
            return primitive(type, text);
        }
        if (type.isEnum() && type.getEnumConstants().length > 0) {
            return type.getEnumConstants()[0];
        }
        int size = Integer.parseInt(text);
        if (size < 0 || size > LONGEST) {
            throw new IllegalArgumentException("The size " + size + " is not from 0 to " + LONGEST
                    + "; sizes are parameters of the code, so a small one gives the same code");
        }
        if (!type.isArray()) {
            return construct(type, text, depth);
        }
        Object array = Array.newInstance(type.getComponentType(), size);
        for (int i = 0; i < size && array instanceof Object[] items; i++) {
            items[i] = make(type.getComponentType(), text, depth + 1);
        }
        return array;
    }

    private static Object primitive(Class<?> type, String text) {
        return switch (type.getName()) {
            case "boolean" -> !"false".equalsIgnoreCase(text) && ("true".equalsIgnoreCase(text)
                    || Integer.parseInt(text) != 0);
            case "byte" -> Byte.valueOf(text);
            case "short" -> Short.valueOf(text);
            case "char" -> (char) Integer.parseInt(text);
            case "int" -> Integer.valueOf(text);
            case "long" -> Long.valueOf(text);
            case "float" -> Float.valueOf(text);
            default -> Double.valueOf(text);
        };
    }

    /** Tries the constructors that take only numbers first, and shorter ones before longer. */
    private static Object construct(Class<?> type, String text, int depth) {
        List<Constructor<?>> constructors = Arrays.stream(type.getDeclaredConstructors())
                .sorted(Comparator.comparing(Placeholders::takesObjects).thenComparing(Constructor::getParameterCount)
                        .thenComparing(Constructor::toString))
                .toList();
        Exception cause = null;
        for (Constructor<?> constructor : constructors) {
            if (depth > DEEPEST || Modifier.isAbstract(type.getModifiers()) || !constructor.trySetAccessible()) {
                continue;
            }
            try {
                return constructor.newInstance(
                        Arrays.stream(constructor.getParameterTypes()).map(p -> make(p, text, depth + 1)).toArray());
            } catch (ReflectiveOperationException | IllegalArgumentException e) {
                cause = e;
            }
        }
        throw new IllegalArgumentException("Cannot make up an argument of type " + type.getTypeName()
                + ": compile a method that makes one and calls this one", cause);
    }

    private static boolean takesObjects(Constructor<?> constructor) {
        return !Arrays.stream(constructor.getParameterTypes()).allMatch(Class::isPrimitive);
    }
}
