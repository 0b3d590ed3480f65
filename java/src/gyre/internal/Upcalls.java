package gyre.internal;

import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.nio.charset.StandardCharsets;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Deque;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Set;
import uk.ac.manchester.tornado.api.exceptions.TornadoRuntimeException;

/** What the runtime asks of the JVM. Only src/jni calls these. */
final class Upcalls {
    private Upcalls() { }

    static byte[] encode(String text) {
        return text.getBytes(StandardCharsets.UTF_8);
    }

    /** Takes UTF-8 mixed with text from class files, where a zero has two bytes and each surrogate three. */
    static String decode(byte[] text) {
        StringBuilder decoded = new StringBuilder();
        int done = 0;
        for (int at = 0; at + 1 < text.length; at++) {
            int pair = (text[at] & 0xFF) << 8 | text[at + 1] & 0xFF;
            boolean isZero = pair == 0xC080;
            if (isZero || (pair & 0xFFE0) == 0xEDA0 && at + 2 < text.length) {
                decoded.append(new String(text, done, at - done, StandardCharsets.UTF_8));
                decoded.append((char) (isZero ? 0 : 0xD000 | (pair & 0x3F) << 6 | text[at + 2] & 0x3F));
                at += isZero ? 1 : 2;
                done = at + 1;
            }
        }
        return decoded.append(new String(text, done, text.length - done, StandardCharsets.UTF_8)).toString();
    }

    static void print(String text) {
        System.out.print(text);
        System.out.flush();
    }

    static boolean isInterrupted() {
        return Thread.currentThread().isInterrupted();
    }

    static int processors() {
        return Runtime.getRuntime().availableProcessors();
    }

    /** Returns the JVM's letter for the elements of a primitive array. */
    static char elementOf(Object array) {
        return array.getClass().getName().charAt(1);
    }

    /** Returns every primitive array and {@link Storage} that an object is, or leads to outside the JDK's classes. */
    static Object[] arraysIn(Object root) {
        List<Object> arrays = new ArrayList<>();
        Set<Object> seen = Collections.newSetFromMap(new IdentityHashMap<>());
        Deque<Object> waiting = new ArrayDeque<>(List.of(root));
        while (!waiting.isEmpty()) {
            Object next = waiting.pop();
            Object object = next instanceof OffHeap ? Storage.of(next) : next;
            if (!seen.add(object)) {
                continue;
            }
            if (object instanceof Storage || object.getClass().isArray() && !(object instanceof Object[])) {
                arrays.add(object);
                continue;
            }
            for (Object part : object instanceof Object[] elements ? elements : fieldsOf(object)) {
                if (part != null) {
                    waiting.add(part);
                }
            }
        }
        return arrays.toArray();
    }

    private static Object[] fieldsOf(Object object) {
        if (object instanceof ClassLoader || object instanceof Plan) {
            return new Object[0];
        }
        List<Object> values = new ArrayList<>();
        for (Class<?> type = object.getClass(); type.getClassLoader() != null; type = type.getSuperclass()) {
            for (Field field : type.getDeclaredFields()) {
                if (!Modifier.isStatic(field.getModifiers()) && !field.getType().isPrimitive()) {
                    values.add(Native.readField(object, field));
                }
            }
        }
        return values.toArray();
    }

    /** Makes what a kernel threw, with the kernel's frames on top of the caller's. */
    static Throwable kernelException(Object code, String className, String message, StackTraceElement[] frames) {
        Class<?> owner = code instanceof Method method ? method.getDeclaringClass() : code.getClass();
        Throwable thrown;
        try {
            thrown = Native.construct(
                    Class.forName(className, true, owner.getClassLoader()).asSubclass(Throwable.class), message);
        } catch (ClassNotFoundException | ClassCastException e) {
            thrown = new TornadoRuntimeException("A kernel threw " + className
                    + (message == null ? "" : ": " + message));
        }
        List<StackTraceElement> trace = new ArrayList<>(Arrays.asList(frames));
        for (StackTraceElement caller : new Throwable().getStackTrace()) {
            if (!caller.getClassName().startsWith("gyre.internal.")) {
                trace.add(caller);
            }
        }
        thrown.setStackTrace(trace.toArray(new StackTraceElement[0]));
        return thrown;
    }
}
