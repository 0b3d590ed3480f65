package gyre.model;

import uk.ac.manchester.tornado.api.TaskGraph;
import uk.ac.manchester.tornado.api.annotations.Parallel;
import uk.ac.manchester.tornado.api.annotations.Reduce;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;

/** A task. The salt and the number make every value that it writes a new one. */
record Step(Kind kind, Ints in, Ints out, int from, int to, int number, boolean isRefused) {
    enum Kind { WHOLE, PART, UPDATE, SUM }

    /** Changes at each execution. */
    static final class Salt {
        int value;
    }

    static void whole(Ints in, Ints out, Salt salt, int number) {
        for (@Parallel int i = 0; i < out.length(); i++) {
            out.set(i, in.get(i) * 31 + salt.value + number);
        }
    }

    static void part(Ints in, Ints out, Salt salt, int number, int from, int to) {
        for (@Parallel int i = from; i < to; i++) {
            out.set(i, in.get(i) * 37 + salt.value + number);
        }
    }

    static void update(Ints data, Salt salt, int number) {
        for (@Parallel int i = 0; i < data.length(); i++) {
            data.set(i, data.get(i) * 41 + salt.value + number);
        }
    }

    static void sumOnHeap(Ints in, @Reduce int[] totals) {
        for (@Parallel int i = 0; i < in.length(); i++) {
            totals[0] += in.get(i);
            totals[1] += in.get(i);
        }
    }

    static void sumNatively(Ints in, @Reduce IntArray total) {
        for (@Parallel int i = 0; i < in.length(); i++) {
            total.set(0, total.get(0) + in.get(i));
        }
    }

    private static void refusedPart(Ints in, Ints out, Salt salt, int number, int from, int to) {
        if (System.nanoTime() != 1) {
            part(in, out, salt, number, from, to);
        }
    }

    private static void refusedSum(Ints in, @Reduce int[] totals) {
        if (System.nanoTime() != 1) {
            sumOnHeap(in, totals);
        }
    }

    void addTo(TaskGraph graph, String name, Salt salt) {
        if (kind == Kind.WHOLE) {
            graph.task(name, Step::whole, in, out, salt, number);
        } else if (kind == Kind.UPDATE) {
            graph.task(name, Step::update, out, salt, number);
        } else if (kind == Kind.PART) {
            graph.task(name, isRefused ? Step::refusedPart : Step::part, in, out, salt, number, from, to);
        } else if (out instanceof Ints.Native total) {
            graph.task(name, Step::sumNatively, in, total.array());
        } else {
            graph.task(name, isRefused ? Step::refusedSum : Step::sumOnHeap, in, ((Ints.Heap) out).array());
        }
    }

    /** Does what the task does, to other elements. Each element is written right after those that it is made from. */
    void runOn(Ints input, Ints output, Salt salt) {
        switch (kind) {
            case WHOLE -> whole(input, output, salt, number);
            case PART -> part(input, output, salt, number, from, to);
            case UPDATE -> update(output, salt, number);
            default -> {
                for (int total = 0; total < output.length(); total++) {
                    for (int i = 0; i < input.length(); i++) {
                        output.set(total, output.get(total) + input.get(i));
                    }
                }
            }
        }
    }
}
