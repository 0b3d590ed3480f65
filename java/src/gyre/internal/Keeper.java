package gyre.internal;

import java.util.IdentityHashMap;
import java.util.Map;

/**
 * Keeps alive the objects that the runtime holds for one plan. The runtime's own references are weak, so that the
 * collector sees the whole of a cycle from a plan through its arguments and back. Called from native code.
 */
final class Keeper {
    private final Map<Object, Integer> counts = new IdentityHashMap<>();

    void keep(Object object) {
        counts.put(object, counts.getOrDefault(object, 0) + 1);
    }

    void forget(Object object) {
        int count = counts.get(object);
        if (count == 1) {
            counts.remove(object);
        } else {
            counts.put(object, count - 1);
        }
    }
}
