package gyre.internal;

import java.lang.ref.Reference;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Deque;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Executor;

/**
 * The primitive and native arrays that an object leads to. It remembers the references on the way that can change, so
 * that telling whether the arrays are still the same takes no search.
 */
final class Reach {
    /** These lead to the whole program, or to no array that a kernel can use. */
    private static final Class<?>[] ENDS = {String.class, Class.class, ClassLoader.class, Module.class, Thread.class,
        ThreadGroup.class, Executor.class, Reference.class, Plan.class};

    private static final ClassValue<Link[]> LINKS = new ClassValue<>() {
        @Override
        protected Link[] computeValue(Class<?> type) {
            return linksOf(type);
        }
    };

    private final Object root;
    private Object[] arrays;
    private Step[] steps;

    /** A reference field. The JDK's own are closed to reflection. */
    private record Link(Field field, boolean isOpen, boolean isFinal) {
        Object read(Object holder) {
            try {
                return isOpen ? field.get(holder) : Native.readField(holder, field);
            } catch (IllegalAccessException e) {
                throw new AssertionError(e);
            }
        }
    }

    /** What a field held or, with no link, a copy of an array of objects. */
    private record Step(Object holder, Link link, Object value) {
        boolean holds() {
            return link != null ? link.read(holder) == value : areSame((Object[]) holder, (Object[]) value);
        }
    }

    Reach(Object root) {
        this.root = root;
        search();
    }

    /** Returns every primitive array and {@link Storage} that an object is or leads to. Called from native code. */
    static Object[] arraysIn(Object root) {
        return (root instanceof Reach known ? known : new Reach(root)).arrays;
    }

    /** Tells whether the object can ever lead to other arrays. */
    boolean mayChange() {
        return steps.length > 0;
    }

    /** Looks again, and tells whether the arrays have changed. */
    boolean refresh() {
        for (Step step : steps) {
            if (!step.holds()) {
                Object[] before = arrays;
                search();
                return !areSame(before, arrays);
            }
        }
        return false;
    }

    private static boolean areSame(Object[] first, Object[] second) {
        if (first.length != second.length) {
            return false;
        }
        for (int i = 0; i < first.length; i++) {
            if (first[i] != second[i]) {
                return false;
            }
        }
        return true;
    }

    private void search() {
        List<Object> found = new ArrayList<>();
        List<Step> taken = new ArrayList<>();
        Set<Object> seen = Collections.newSetFromMap(new IdentityHashMap<>());
        Deque<Object> waiting = new ArrayDeque<>(List.of(root));
        while (!waiting.isEmpty()) {
            Object next = waiting.pop();
            Object object = next instanceof OffHeap ? Storage.of(next) : next;
            if (!seen.add(object)) {
                continue;
            }
            if (object instanceof Storage || object.getClass().isArray() && !(object instanceof Object[])) {
                found.add(object);
                continue;
            }
            for (Object part : partsOf(object, taken)) {
                if (part != null) {
                    waiting.add(part);
                }
            }
        }
        steps = taken.toArray(new Step[0]);
        arrays = found.toArray();
    }

    private static Object[] partsOf(Object object, List<Step> taken) {
        if (object instanceof Object[] elements) {
            if (elements.length == 0 || isEnd(elements.getClass().getComponentType())) {
                return new Object[0];
            }
            Object[] copy = Arrays.copyOf(elements, elements.length, Object[].class);
            taken.add(new Step(object, null, copy));
            return copy;
        }
        Link[] links = LINKS.get(object.getClass());
        Object[] values = new Object[links.length];
        for (int i = 0; i < links.length; i++) {
            values[i] = links[i].read(object);
            if (!links[i].isFinal) {
                taken.add(new Step(object, links[i], values[i]));
            }
        }
        return values;
    }

    /** A class of the program's own may be a Thread, say, and still hold its arrays. */
    private static boolean isEnd(Class<?> type) {
        if (type.isPrimitive() || type.getClassLoader() != null && type != Plan.class) {
            return type.isPrimitive();
        }
        for (Class<?> end : ENDS) {
            if (end.isAssignableFrom(type)) {
                return true;
            }
        }
        String name = type.getPackageName();
        return name.equals("java.util.logging") || name.equals("java.lang.invoke") || name.equals("java.lang.reflect");
    }

    private static Link[] linksOf(Class<?> start) {
        List<Link> links = new ArrayList<>();
        for (Class<?> type = start; type != null && !isEnd(type); type = type.getSuperclass()) {
            for (Field field : type.getDeclaredFields()) {
                int modifiers = field.getModifiers();
                Class<?> held = field.getType();
                if (!Modifier.isStatic(modifiers) && !(isEnd(held) && Modifier.isFinal(held.getModifiers()))) {
                    links.add(new Link(field, field.trySetAccessible(), Modifier.isFinal(modifiers)));
                }
            }
        }
        return links.toArray(new Link[0]);
    }
}
