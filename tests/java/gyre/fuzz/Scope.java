package gyre.fuzz;

import java.util.ArrayList;
import java.util.List;

/** The variables, labels and permissions that generated code may use at the point being written. */
final class Scope {
    enum Kind { VAR, VAL, COUNTER, BRACE, HIDE, CLOSURE, MEMBER }

    record Entry(Kind kind, String type, String name) {
    }

    private final List<Entry> entries = new ArrayList<>();

    void add(Kind kind, String type, String name) {
        entries.add(new Entry(kind, type, name));
    }

    List<Entry> save() {
        return List.copyOf(entries);
    }

    void restore(List<Entry> saved) {
        entries.clear();
        entries.addAll(saved);
    }

    /** Opens and closes scopes at the braces of this text. */
    void follow(String text) {
        for (char letter : text.toCharArray()) {
            if (letter == '{') {
                add(Kind.BRACE, "", "");
            } else if (letter == '}') {
                entries.subList(lastBrace(), entries.size()).clear();
            }
        }
    }

    private int lastBrace() {
        return entries.lastIndexOf(new Entry(Kind.BRACE, "", ""));
    }

    List<Entry> sinceLastBrace() {
        return List.copyOf(entries.subList(lastBrace() + 1, entries.size()));
    }

    /** Innermost first. The permission to throw is the only one that reaches into a callee. */
    List<String> visible(String type, boolean mustBeAssignable) {
        List<String> names = new ArrayList<>();
        boolean mustBeFinal = false;
        for (int i = entries.size() - 1; i >= 0; i--) {
            Entry entry = entries.get(i);
            mustBeFinal |= entry.kind == Kind.CLOSURE;
            if (entry.kind == Kind.MEMBER && !type.equals("risk")
                    || entry.kind == Kind.HIDE && entry.type.equals(type)) {
                break;
            }
            if (entry.type.equals(type) && (!mustBeFinal || entry.kind == Kind.VAL)
                    && (!mustBeAssignable || entry.kind == Kind.VAR)) {
                names.add(entry.name);
            }
        }
        return names;
    }
}
