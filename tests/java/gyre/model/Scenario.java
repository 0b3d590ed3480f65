package gyre.model;

import static uk.ac.manchester.tornado.api.enums.DataTransferMode.EVERY_EXECUTION;
import static uk.ac.manchester.tornado.api.enums.DataTransferMode.FIRST_EXECUTION;
import static uk.ac.manchester.tornado.api.enums.DataTransferMode.UNDER_DEMAND;

import gyre.kernels.Settings;
import gyre.model.Model.Cell;
import gyre.model.Model.Mode;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.stream.Stream;
import uk.ac.manchester.tornado.api.DRMode;
import uk.ac.manchester.tornado.api.DataRange;
import uk.ac.manchester.tornado.api.ImmutableTaskGraph;
import uk.ac.manchester.tornado.api.Policy;
import uk.ac.manchester.tornado.api.TaskGraph;
import uk.ac.manchester.tornado.api.TornadoExecutionPlan;
import uk.ac.manchester.tornado.api.TornadoExecutionResult;
import uk.ac.manchester.tornado.api.common.TornadoDevice;
import uk.ac.manchester.tornado.api.enums.ProfilerMode;
import uk.ac.manchester.tornado.api.exceptions.TornadoExecutionPlanException;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;

/** Draws one plan and what a program does with it, and does each thing to both the plan and the model. */
final class Scenario {
    static final int LENGTH = 8;
    private static final int VIEW_STEP = 2;

    private final SplittableRandom random;
    private final List<TornadoDevice> devices;
    private final Model model = new Model();
    private final List<String> history = new ArrayList<>();
    private final Map<Object, String> names = new IdentityHashMap<>();
    private final Step.Salt salt = new Step.Salt();

    private final List<Object> arrays = new ArrayList<>();
    private final List<Ints> operands = new ArrayList<>();
    private final List<Ints> longOperands = new ArrayList<>();
    private final List<Ints> totals = new ArrayList<>();
    /** What transfers may name, and those of them whose arrays stay the same. */
    private final List<Object> objects = new ArrayList<>();
    private final List<Object> steady = new ArrayList<>();
    private final List<int[]> spareArrays = new ArrayList<>();
    private final int[][] matrix = new int[2][];
    private final Ints.Holder holder = new Ints.Holder();
    private final List<Object> mentioned = new ArrayList<>();

    private TornadoExecutionPlan plan;
    private TornadoExecutionResult result;
    private int compared;
    private int open;

    /** The first device is the one that plans mostly start on. */
    Scenario(long seed, List<TornadoDevice> devices) {
        random = new SplittableRandom(seed);
        this.devices = devices;
    }

    /** Returns how many elements were compared with the model's. */
    int compared() {
        return compared;
    }

    /** Returns how many were not, since the rules leave them open. */
    int open() {
        return open;
    }

    private boolean oneIn(int count) {
        return random.nextInt(count) == 0;
    }

    private <T> T pick(List<T> choices) {
        return choices.get(random.nextInt(choices.size()));
    }

    private <T> T register(T array, List<Cell> cells) {
        names.put(array, (array instanceof IntArray ? "native" : "heap") + arrays.size());
        arrays.add(array);
        model.cells.put(array, cells);
        return array;
    }

    private int[] newHeap(int length) {
        int[] values = random.ints(length).toArray();
        return register(values, Arrays.stream(values).mapToObj(Cell::new).toList());
    }

    private IntArray newNative(int length) {
        int[] values = random.ints(length).toArray();
        return register(IntArray.fromArray(values), Arrays.stream(values).mapToObj(Cell::new).toList());
    }

    /** Segments are by reflection, since they come with JDK 22. */
    private IntArray newView(IntArray whole, int offset) {
        try {
            Class<?> segment = Class.forName("java.lang.foreign.MemorySegment");
            Object slice = segment.getMethod("asSlice", long.class, long.class).invoke(
                    IntArray.class.getMethod("getSegmentWithHeader").invoke(whole), 4L * offset, 16 + 4L * LENGTH);
            return register((IntArray) IntArray.class.getMethod("fromSegmentShallow", segment).invoke(null, slice),
                    model.cells.get(whole).subList(offset, offset + LENGTH));
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    private static Ints wrap(Object array) {
        return array instanceof IntArray offHeap ? new Ints.Native(offHeap) : new Ints.Heap((int[]) array);
    }

    private void offer(Object array, boolean isSteady) {
        (wrap(array).length() == LENGTH ? operands : longOperands).add(wrap(array));
        objects.add(array);
        if (isSteady) {
            steady.add(array);
        }
    }

    private void drawData() {
        offer(oneIn(2) ? newHeap(LENGTH) : newNative(LENGTH), true);
        offer(newNative(LENGTH), true);
        if (oneIn(2)) {
            Arrays.setAll(matrix, row -> newHeap(LENGTH));
            names.put(matrix, "matrix");
            operands.add(new Ints.Row(matrix, random.nextInt(2)));
            longOperands.add(new Ints.Matrix(matrix));
            objects.add(matrix);
            offer(matrix[0], false);
            if (oneIn(2)) {
                steady.add(matrix);
            }
        }
        if (oneIn(2)) {
            names.put(holder, "holder");
            holder.heap = newHeap(LENGTH);
            holder.natives.addAll(List.of(newNative(LENGTH), newNative(LENGTH)));
            spareArrays.add(holder.heap);
            offer(holder.heap, false);
            operands.addAll(List.of(new Ints.InField(holder), new Ints.InList(holder)));
            objects.addAll(List.of(holder, holder));
        }
        if (oneIn(2) && Runtime.version().feature() >= 22) {
            IntArray whole = newNative(LENGTH + 2 * VIEW_STEP);
            offer(whole, true);
            offer(newView(whole, VIEW_STEP * random.nextInt(2)), true);
            offer(newView(whole, VIEW_STEP * random.nextInt(1, 3)), true);
        }
        totals.addAll(List.of(wrap(newHeap(2)), wrap(newNative(1))));
    }

    private List<Object> arraysIn(Object object) {
        if (object == holder) {
            return Stream.<Object>concat(Stream.of((Object) holder.heap), holder.natives.stream()).toList();
        }
        return object == matrix ? Arrays.asList((Object[]) matrix) : List.of(object);
    }

    /** Views that are out of step would make iterations race. */
    private boolean race(Ints in, Ints out) {
        List<Cell> read = model.cellsOf(in.arrays());
        List<Cell> written = model.cellsOf(out.arrays());
        return !read.equals(written) && !Collections.disjoint(read, written);
    }

    private Step drawStep() {
        Ints in = pick(operands);
        Ints out = pick(operands);
        int number = random.nextInt();
        int from = random.nextInt(LENGTH);
        int kind = random.nextInt(model.mayRunInBatches ? 6 : 12);
        if (kind >= 10) {
            Ints total = pick(totals);
            return new Step(Step.Kind.SUM, in, total, 0, 0, number, total instanceof Ints.Heap && oneIn(3));
        }
        if (kind < 2 || race(in, out)) {
            Ints data = longOperands.isEmpty() || !oneIn(3) ? out : pick(longOperands);
            return new Step(Step.Kind.UPDATE, data, data, 0, 0, number, false);
        }
        return kind < 5 ? new Step(Step.Kind.WHOLE, in, out, 0, 0, number, false)
                : new Step(Step.Kind.PART, in, out, from, random.nextInt(from, LENGTH + 1), number, oneIn(5));
    }

    private void declare(TaskGraph graph, Model.Graph twin, Mode mode, Object object) {
        int producer = mode == Mode.CONSUME && oneIn(2) ? random.nextInt(model.graphs.size()) : -1;
        Object[] list = object == matrix && oneIn(2) ? matrix : new Object[] {object};
        switch (mode) {
            case SEND_ONCE -> graph.transferToDevice(FIRST_EXECUTION, list);
            case SEND_ALWAYS -> graph.transferToDevice(EVERY_EXECUTION, list);
            case FETCH -> graph.transferToHost(EVERY_EXECUTION, list);
            case KEEP -> graph.transferToHost(UNDER_DEMAND, list);
            default -> {
                if (producer < 0) {
                    graph.consumeFromDevice(list);
                } else {
                    graph.consumeFromDevice("g" + producer, list);
                }
            }
        }
        twin.transfers.add(new Model.Transfer(mode, () -> arraysIn(object),
                producer < 0 ? null : model.graphs.get(producer)));
        mentioned.add(object);
        history.add("  " + mode + " " + names.get(object) + (producer < 0 ? "" : " from g" + producer));
    }

    private String describe(Ints operand) {
        return operand.getClass().getSimpleName() + operand.arrays().stream().map(names::get).toList();
    }

    private ImmutableTaskGraph drawGraph(int position) {
        TaskGraph graph = new TaskGraph("g" + position);
        Model.Graph twin = model.graphs.get(position);
        history.add("graph g" + position);
        List<Object> candidates = new ArrayList<>(objects);
        for (int count = random.nextInt(1, 4); count > 0; count--) {
            Step step = drawStep();
            step.addTo(graph, "t" + twin.steps.size(), salt);
            twin.steps.add(step);
            history.add("  " + step.kind() + " " + describe(step.in()) + " to " + describe(step.out()) + " "
                    + step.from() + ".." + step.to() + (step.isRefused() ? " on the JVM" : ""));
            if (step.kind() == Step.Kind.SUM) {
                candidates.addAll(step.out().arrays());
            }
        }
        for (Object object : candidates) {
            if (oneIn(3)) {
                boolean consumes = model.graphs.size() > 1 && steady.contains(object) && oneIn(3);
                declare(graph, twin, consumes ? Mode.CONSUME : oneIn(2) ? Mode.SEND_ONCE : Mode.SEND_ALWAYS, object);
            }
            if (oneIn(3)) {
                declare(graph, twin, oneIn(3) ? Mode.KEEP : Mode.FETCH, object);
            }
        }
        return graph.snapshot();
    }

    private void act(String description, Runnable action) {
        history.add(description);
        action.run();
    }

    /** Most plans are not optimised, since each new fusion would have to be compiled. */
    private void drawPlan() {
        model.mayRunInBatches = oneIn(6);
        ImmutableTaskGraph[] graphs = new ImmutableTaskGraph[random.nextInt(1, 4)];
        Stream.generate(Model.Graph::new).limit(graphs.length).forEach(model.graphs::add);
        Arrays.setAll(graphs, this::drawGraph);
        boolean optimises = oneIn(4);
        Settings.with("gyre.optimise", String.valueOf(optimises), () -> plan = new TornadoExecutionPlan(graphs));
        act("optimised: " + optimises, () -> plan.withDevice(devices.get(0)));
        if (model.mayRunInBatches) {
            act("in batches", () -> plan.withBatch("12B"));
        }
        if (oneIn(4)) {
            act("devices overlap", () -> plan.withConcurrentDevices());
        }
        if (oneIn(8)) {
            act("profiled", () -> plan.withProfiler(ProfilerMode.SILENT));
        }
        if (oneIn(16)) {
            act("choosing", () -> plan.withDynamicReconfiguration(Policy.END_2_END, DRMode.SERIAL));
        }
    }

    private void execute() {
        int selected = oneIn(3) ? random.nextInt(model.graphs.size()) : -1;
        history.add("execute " + (selected < 0 ? "all" : "g" + selected));
        salt.value = random.nextInt();
        result = (selected < 0 ? plan.withAllGraphs() : plan.withGraph(selected)).execute();
        model.execute(selected < 0 ? model.graphs : List.of(model.graphs.get(selected)), salt);
    }

    private void write() {
        Object array = pick(arrays);
        int from = random.nextInt(wrap(array).length());
        int to = random.nextInt(from, wrap(array).length()) + 1;
        history.add("write " + names.get(array) + " " + from + ".." + to);
        for (int i = from; i < to; i++) {
            int value = random.nextInt();
            wrap(array).set(i, value);
            model.hostWrites(model.cells.get(array).get(i), value);
        }
    }

    private void fetch() {
        Object object = pick(mentioned);
        if (object instanceof IntArray array && array.getSize() > 1 && oneIn(3)) {
            int from = random.nextInt(array.getSize());
            int count = random.nextInt(array.getSize() - from) + 1;
            history.add("fetch " + names.get(object) + " " + from + ".." + (from + count));
            result.transferToHost(new DataRange(array).withOffset(from).withSize(count));
            model.fetch(model.cells.get(array).subList(from, from + count), true);
        } else {
            act("fetch " + names.get(object), () -> result.transferToHost(new Object[] {object}));
            model.fetch(model.cellsOf(arraysIn(object)), false);
        }
    }

    private void rearrange() {
        if (matrix[0] != null && oneIn(2)) {
            if (steady.contains(matrix) || oneIn(2)) {
                act("swap the rows", () -> Collections.swap(Arrays.asList(matrix), 0, 1));
            } else {
                act("replace row 1", () -> matrix[1] = newHeap(LENGTH));
            }
        } else if (holder.heap != null && oneIn(2)) {
            spareArrays.add(newHeap(LENGTH));
            holder.heap = pick(spareArrays);
            history.add("the holder's field is " + names.get(holder.heap));
        } else if (holder.heap != null) {
            act("swap the holder's list", () -> Collections.swap(holder.natives, 0, 1));
        }
    }

    private void move() {
        TornadoDevice device = pick(devices);
        int graph = random.nextInt(model.graphs.size());
        String task = "g" + graph + ".t" + random.nextInt(model.graphs.get(graph).steps.size());
        if (oneIn(2)) {
            act("move " + task + " to " + device, () -> plan.withDevice(task, device));
        } else {
            act("move g" + graph + " to " + device, () -> plan.withGraph(graph).withDevice(device));
        }
    }

    private void compare() {
        history.add("compare");
        for (Object array : arrays) {
            List<Cell> cells = model.cells.get(array);
            for (int i = 0; i < cells.size(); i++) {
                Integer expected = cells.get(i).value;
                int found = wrap(array).get(i);
                if (expected == null) {
                    cells.get(i).value = found;
                    open++;
                } else if (expected == found) {
                    compared++;
                } else {
                    throw new AssertionError(names.get(array) + "[" + i + "] is " + found + ", not " + expected);
                }
            }
        }
    }

    private void takeAction() {
        int action = random.nextInt(40);
        if (action < 14) {
            execute();
        } else if (action < 21) {
            write();
        } else if (action < 26 && !mentioned.isEmpty()) {
            fetch();
        } else if (action < 30) {
            rearrange();
        } else if (action < 33) {
            move();
        } else if (action == 33) {
            act("free the memory", plan::freeDeviceMemory);
            model.freeMemory();
        } else {
            compare();
        }
    }

    void run() {
        try {
            drawData();
            drawPlan();
            try {
                execute();
                for (int count = random.nextInt(4, 24); count > 0; count--) {
                    takeAction();
                }
            } finally {
                plan.close();
            }
            compare();
        } catch (AssertionError | RuntimeException | TornadoExecutionPlanException e) {
            throw new AssertionError(e + " after:\n" + String.join("\n", history), e);
        }
    }
}
