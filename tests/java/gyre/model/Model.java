package gyre.model;

import java.util.ArrayList;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Supplier;

/**
 * The rules of docs/plans.md for transfers, one element at a time. It knows nothing of devices. A value that the rules
 * leave open is null, and so is whatever is computed from it.
 */
final class Model {
    enum Mode { SEND_ONCE, SEND_ALWAYS, FETCH, KEEP, CONSUME }

    /** One element of the host's memory. */
    static final class Cell {
        Integer value;
        /** Where a reduction starts from; none until it has run. */
        private boolean hasStart;
        private Integer start;
        private int deliveredIn = -1;

        Cell(int value) {
            this.value = value;
        }
    }

    /** `producer` is null for any graph. */
    record Transfer(Mode mode, Supplier<List<Object>> arrays, Graph producer) { }

    static final class Graph {
        final List<Transfer> transfers = new ArrayList<>();
        final List<Step> steps = new ArrayList<>();
        private final Map<Cell, Copy> copies = new HashMap<>();
        private final Map<Cell, Integer> started = new HashMap<>();
    }

    /** What a graph's tasks see of a cell. */
    private static final class Copy {
        private boolean isFilled;
        private Integer value;
        /** The host has been written since. */
        private boolean isStale;
        /** Its array has results that are not fetched. */
        private boolean isHeld;
        private boolean isResult;
        /** It is a result that may have been fetched. */
        private boolean isDoubtful;

        void clear() {
            isFilled = false;
            isStale = false;
            isHeld = false;
            isResult = false;
            isDoubtful = false;
        }
    }

    final List<Graph> graphs = new ArrayList<>();
    final Map<Object, List<Cell>> cells = new IdentityHashMap<>();
    boolean mayRunInBatches;
    private int runs;
    private int executions;

    List<Cell> cellsOf(List<Object> arrays) {
        return arrays.stream().flatMap(array -> cells.get(array).stream()).toList();
    }

    void hostWrites(Cell cell, int value) {
        deliver(cell, value, null);
        cell.start = value;
    }

    private void deliver(Cell cell, Integer value, Copy from) {
        cell.value = value;
        cell.deliveredIn = executions;
        for (Graph graph : graphs) {
            Copy copy = graph.copies.get(cell);
            if (copy != null && copy != from) {
                copy.isStale = true;
            }
        }
    }

    private void fetch(Cell cell, Copy copy) {
        if (copy.isResult) {
            boolean isOpen = copy.isDoubtful && copy.isStale;
            deliver(cell, isOpen ? null : copy.value, copy);
            copy.isStale = isOpen;
        }
        copy.isResult = false;
        copy.isDoubtful = false;
        copy.isHeld = false;
    }

    /** A request between executions. Part of an array that is fetched may be fetched again with the rest. */
    void fetch(List<Cell> wanted, boolean isPart) {
        for (Cell cell : wanted) {
            List<Copy> copies = graphs.stream().map(graph -> graph.copies.get(cell)).filter(Objects::nonNull).distinct()
                    .toList();
            List<Copy> results = copies.stream().filter(copy -> copy.isResult).toList();
            for (Copy copy : copies) {
                boolean wasHeld = copy.isHeld;
                fetch(cell, copy);
                copy.isResult = isPart && results.contains(copy);
                copy.isDoubtful = copy.isResult;
                copy.isHeld = isPart && wasHeld;
            }
            if (results.size() > 1) {
                deliver(cell, null, null);
            }
        }
    }

    void freeMemory() {
        graphs.forEach(graph -> graph.copies.values().forEach(Copy::clear));
    }

    void execute(List<Graph> selected, Step.Salt salt) {
        executions++;
        selected.forEach(graph -> new Run(graph).run(salt));
        executions++;
    }

    private final class Run {
        private final Graph graph;
        private final Map<Cell, Set<Mode>> modes = new HashMap<>();
        private final Map<Cell, Graph> producers = new HashMap<>();
        private final Set<Cell> named = new LinkedHashSet<>();
        private final Set<Cell> totals = new LinkedHashSet<>();
        private boolean isOpen;

        Run(Graph graph) {
            this.graph = graph;
            runs++;
            for (Transfer transfer : graph.transfers) {
                for (Cell cell : cellsOf(transfer.arrays.get())) {
                    modesOf(cell).add(transfer.mode);
                    named.add(cell);
                    if (transfer.producer != null) {
                        producers.put(cell, transfer.producer);
                    }
                }
            }
            for (Step step : graph.steps) {
                if (step.kind() == Step.Kind.SUM) {
                    totals.addAll(cellsOf(step.out().bound()));
                }
                if (!step.isRefused()) {
                    cellsOf(step.in().bound()).forEach(this::bind);
                    cellsOf(step.out().bound()).forEach(this::bind);
                }
            }
            named.forEach(this::start);
            totals.forEach(this::restart);
        }

        private Set<Mode> modesOf(Cell cell) {
            return modes.computeIfAbsent(cell, any -> EnumSet.noneOf(Mode.class));
        }

        /** Of a graph's declarations for one cell, the last that names a producer counts. */
        private boolean consumesFromHere(Graph other, Cell cell) {
            return other.transfers.stream()
                    .filter(each -> each.mode == Mode.CONSUME && cellsOf(each.arrays.get()).contains(cell))
                    .reduce((earlier, later) -> later.producer == null ? earlier : later)
                    .filter(each -> each.producer == null || each.producer == graph).isPresent();
        }

        private boolean isConsumed(Cell cell) {
            return graphs.stream().anyMatch(other -> other != graph && consumesFromHere(other, cell));
        }

        private void bind(Cell cell) {
            if (named.contains(cell) || isConsumed(cell)) {
                named.add(cell);
            } else if (graph.copies.containsKey(cell)) {
                fetch(cell, graph.copies.remove(cell));
            }
        }

        private void start(Cell cell) {
            boolean consumes = modesOf(cell).contains(Mode.CONSUME);
            Graph source = producers.get(cell);
            if (consumes && (source == null || !source.copies.containsKey(cell))) {
                source = graphs.stream().filter(other -> other.copies.containsKey(cell))
                        .reduce((a, b) -> a.started.get(cell) > b.started.get(cell) ? a : b).orElse(null);
            }
            if (source != null) {
                graph.copies.put(cell, source.copies.get(cell));
            }
            Copy copy = graph.copies.computeIfAbsent(cell, any -> new Copy());
            graph.started.put(cell, runs);
            if (!consumes && modesOf(cell).contains(Mode.SEND_ALWAYS)) {
                copy.clear();
                fill(cell);
            }
        }

        private void restart(Cell cell) {
            if (!cell.hasStart) {
                cell.start = cell.value;
                cell.hasStart = true;
            }
            write(cell, cell.deliveredIn == executions ? cell.value : cell.start);
        }

        private void fill(Cell cell) {
            if (!named.contains(cell)) {
                return;
            }
            Copy copy = graph.copies.get(cell);
            Set<Mode> declared = modesOf(cell);
            boolean follows = !declared.contains(Mode.CONSUME)
                    && (!declared.contains(Mode.SEND_ONCE) || declared.contains(Mode.SEND_ALWAYS));
            if (!copy.isFilled || follows && !copy.isHeld) {
                copy.clear();
                copy.isFilled = true;
                copy.value = cell.value;
            }
        }

        private Integer read(Cell cell) {
            if (!named.contains(cell)) {
                return cell.value;
            }
            Copy copy = graph.copies.get(cell);
            return copy.isStale && (!copy.isResult || copy.isDoubtful) ? null : copy.value;
        }

        private void write(Cell cell, Integer value) {
            if (!named.contains(cell)) {
                deliver(cell, value, null);
                return;
            }
            Copy copy = graph.copies.get(cell);
            copy.clear();
            copy.isFilled = true;
            copy.isHeld = true;
            copy.isResult = true;
            copy.value = value;
        }

        /** Batches fetch everything, but the CPU device needs none, and not every graph can have them. */
        private void perhapsFetch() {
            for (Cell cell : named) {
                Copy copy = graph.copies.get(cell);
                if (mayRunInBatches && totals.isEmpty() && copy.isResult) {
                    deliver(cell, null, copy);
                    copy.isDoubtful = true;
                }
            }
        }

        private void runOnJvm(Step step, Step.Salt salt) {
            for (Cell cell : named) {
                fetch(cell, graph.copies.get(cell));
                graph.copies.get(cell).clear();
            }
            step.runOn(view(step.in(), true), view(step.out(), true), salt);
        }

        private void runOnDevice(Step step, Step.Salt salt) {
            cellsOf(step.in().bound()).forEach(this::fill);
            List<Cell> written = cellsOf(step.out().bound());
            written.forEach(this::fill);
            written.stream().filter(named::contains).forEach(cell -> graph.copies.get(cell).isHeld = true);
            step.runOn(view(step.in(), false), view(step.out(), false), salt);
        }

        void run(Step.Salt salt) {
            perhapsFetch();
            for (Step step : graph.steps) {
                if (step.isRefused()) {
                    runOnJvm(step, salt);
                } else {
                    runOnDevice(step, salt);
                }
            }
            named.stream().filter(cell -> modesOf(cell).contains(Mode.FETCH))
                    .forEach(cell -> fetch(cell, graph.copies.get(cell)));
            perhapsFetch();
        }

        private Ints view(Ints real, boolean isHosts) {
            List<Cell> elements = cellsOf(real.arrays());
            return new Ints() {
                public int length() {
                    return elements.size();
                }

                public int get(int index) {
                    Integer value = isHosts ? elements.get(index).value : read(elements.get(index));
                    isOpen |= value == null;
                    return value == null ? 0 : value;
                }

                public void set(int index, int value) {
                    Integer known = isOpen ? null : value;
                    isOpen = false;
                    if (isHosts) {
                        deliver(elements.get(index), known, null);
                    } else {
                        write(elements.get(index), known);
                    }
                }

                public List<Object> arrays() {
                    return real.arrays();
                }
            };
        }
    }
}
