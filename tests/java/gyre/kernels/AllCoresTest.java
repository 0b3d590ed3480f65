package gyre.kernels;

import static gyre.kernels.Call.call;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import gyre.Gyre;
import java.io.BufferedReader;
import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.IOException;
import java.io.PrintStream;
import java.io.UncheckedIOException;
import java.lang.reflect.Method;
import java.math.BigInteger;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.LongAdder;
import java.util.concurrent.locks.LockSupport;
import java.util.function.IntConsumer;
import java.util.function.ObjIntConsumer;
import java.util.logging.Logger;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import uk.ac.manchester.tornado.api.annotations.Parallel;
import uk.ac.manchester.tornado.api.common.TornadoFunctions.Task1;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;

/** A marked loop that cannot be compiled runs on several of the JVM's threads just where that gives Java's result. */
@Tag("host")
class AllCoresTest {
    private static final int N = 64;

    record Score(String name, int points) { }

    static final class State {
        final int[] numbers = IntStream.range(0, N).map(i -> i * 37 % 101).toArray();
        final int[] out = new int[N];
        final IntArray outside = new IntArray(N);
        final String[] words = new String[N];
        final Score[] scores = new Score[N];
        final int[][] rows = new int[N][];
        final Map<String, Integer> table = new HashMap<>(Map.of("37", 5));
        final List<Integer> list = new ArrayList<>();
        final ByteArrayOutputStream printed = new ByteArrayOutputStream();
        final PrintStream printer = new PrintStream(printed, true);
        final Set<Thread> threads = ConcurrentHashMap.newKeySet();
        final ThreadLocal<int[]> counts = ThreadLocal.withInitial(() -> new int[1]);
        final AtomicLong sum = new AtomicLong();
        int[] last;
        long total;
        int patience;

        /** Returns its argument, by a way that no device has. It gives another thread time to come. */
        int slow(int x) {
            threads.add(Thread.currentThread());
            if (threads.size() == 1) {
                LockSupport.parkNanos(patience);
            }
            return Integer.parseInt(Integer.toString(x));
        }

        long twoLoops(double scale, long offset) {
            printer.println("before");
            for (@Parallel int i = N - 1; i >= 0; i -= 3) {
                out[i] = (int) (slow(i) * scale + offset);
            }
            for (@Parallel int i = 0; i < N; i++) {
                total = total * 3 + out[i];
            }
            return total;
        }

        String results() {
            return Arrays.deepToString(new Object[] {numbers, out, outside.toHeapArray(), words, scores, rows, list,
                printed, total});
        }
    }

    private static void fill(int[] digits, int from, int seed) {
        for (int k = from; k < digits.length; k += 3) {
            fill(digits, k + 4, seed + k);
            digits[k] += seed;
        }
    }

    private static Arguments loop(String name, boolean isShared, Task1<State> task) {
        return arguments(name, isShared, task);
    }

    static Stream<Arguments> loops() {
        return Stream.of(loop("strings, records and rows for the host", true, s -> {
            for (@Parallel int i = 0; i < N; i++) {
                s.words[i] = "n" + s.slow(s.numbers[i]);
                s.scores[i] = new Score(s.words[i].toUpperCase(), s.table.getOrDefault("" + s.numbers[i], 0));
                s.rows[i] = new int[i % 3 + 1];
                s.rows[i][0] = i;
            }
        }), loop("an iteration's own collections, streams and big numbers", true, s -> {
            for (@Parallel int i = 1; i <= N - 1; i++) {
                List<Integer> small = new ArrayList<>();
                for (int k = 0; k < s.slow(i); k++) {
                    small.add(k * k % 7);
                }
                small.sort((x, y) -> y - x);
                s.outside.set(i, small.stream().mapToInt(v -> s.numbers[v]).sum() + Arrays.stream(s.numbers).max()
                        .orElse(0) + BigInteger.valueOf(i).pow(40).bitCount());
            }
        }), loop("a nest, with a recursion on its own array", true, s -> {
            for (@Parallel int i = 0; i < N / 4; i++) {
                for (@Parallel int j = 0; j < 4; j++) {
                    int[] digits = new int[s.slow(i) + 1];
                    fill(digits, 0, j);
                    switch (j) {
                        case 1 -> s.out[i * 4 + j] = digits[0];
                        case 2 -> s.out[i * 4 + j] = digits[i];
                        default -> s.out[i * 4 + j] = -1;
                    }
                }
            }
        }), loop("one of two loops, in a callee, in a serial loop", true, s -> {
            for (int step = 0; step < 2; step++) {
                s.numbers[step] = (int) s.twoLoops(0.5 + step, 7);
            }
        }), loop("a total", false, s -> {
            for (@Parallel int i = 0; i < N; i++) {
                s.out[s.slow(i) % 2]++;
            }
        }), loop("a neighbour that only the JDK reads", false, s -> {
            for (@Parallel int i = 1; i < N; i++) {
                s.numbers[i] = s.slow(s.numbers[i - 1]) + 1;
            }
        }), loop("a neighbour's string", false, s -> {
            for (@Parallel int i = 1; i < N; i++) {
                s.words[i] = s.words[i - 1] + s.slow(i);
            }
        }), loop("a stream over what is written", false, s -> {
            for (@Parallel int i = 0; i < N; i++) {
                s.numbers[i] = Arrays.stream(s.numbers).sum() % 99 + s.slow(i);
            }
        }), loop("a second counter", false, s -> {
            int next = 0;
            for (@Parallel int i = 0; i < N; i++) {
                s.out[next++] = s.slow(i);
            }
        }), loop("a scratch array that each iteration clears", false, s -> {
            int[] scratch = new int[2];
            for (@Parallel int i = 0; i < N; i++) {
                scratch[1] += s.slow(i);
                s.out[i] = scratch[1];
                scratch[1] = 0;
            }
        }), loop("a larger one", false, s -> {
            int[] scratch = new int[99];
            for (@Parallel int i = 0; i < N; i++) {
                scratch[1] = s.slow(i);
                s.out[i] = scratch[1];
            }
        }), loop("a thread's own total", false, s -> {
            for (@Parallel int i = 0; i < N; i++) {
                s.out[i] = s.counts.get()[0] += s.slow(i);
            }
        }), loop("a list of the host", false, s -> {
            for (@Parallel int i = 0; i < N; i++) {
                s.list.add(s.slow(i));
            }
        }), loop("a builder from before the loop", false, s -> {
            StringBuilder all = new StringBuilder();
            for (@Parallel int i = 0; i < N; i++) {
                all.append(s.slow(i));
            }
            s.words[0] = all.toString();
        }), loop("a lambda with an effect", false, s -> {
            for (@Parallel int i = 0; i < N; i++) {
                IntStream.range(0, s.slow(i)).forEach(k -> s.total += k);
            }
        }), loop("a relaxation that changes its own pivot", false, s -> {
            for (@Parallel int i = 0; i < N; i++) {
                int through = s.numbers[N / 2] - s.slow(1);
                if (through < s.numbers[i]) {
                    s.numbers[i] = s.numbers[N / 2] - 1;
                }
            }
        }), loop("output", false, s -> {
            for (@Parallel int i = 0; i < N; i++) {
                s.printer.print(s.slow(i));
            }
        }), loop("a handler", false, s -> {
            for (@Parallel int i = 0; i < N; i++) {
                s.out[i] = parsed(s, i);
            }
        }), loop("a break", false, s -> {
            for (@Parallel int i = 0; i < N; i++) {
                if (s.slow(i) == 20) {
                    break;
                }
                s.out[i] = i;
            }
        }));
    }

    private static int parsed(State s, int i) {
        try {
            return Integer.parseInt(s.slow(i) + (i % 2 == 0 ? "" : "x"));
        } catch (NumberFormatException e) {
            return (int) s.total++;
        }
    }

    private static void withFallBack(Runnable action) {
        Warnings.of(() -> Settings.with("tornado.recover.bailout", "true", action));
    }

    private static State patient(boolean isShared) {
        State s = new State();
        s.patience = isShared ? 50_000_000 : 200_000;
        return s;
    }

    @ParameterizedTest(name = "{0}")
    @MethodSource("loops")
    void inAPlan(String name, boolean isShared, Task1<State> task) {
        State expected = new State();
        task.apply(expected);
        State found = patient(isShared);
        withFallBack(call(task, found)::runOnDevice);
        assertEquals(expected.results(), found.results());
        assertEquals(isShared, found.threads.size() > 1, "whether several threads ran it");
    }

    @Test
    void inPlainCalls() {
        State s = patient(true);
        double scale = 2;
        withFallBack(() -> Gyre.run(() -> s.twoLoops(scale, 1)));
        assertTrue(s.threads.size() > 1 && s.out[N - 1] == 2 * N - 1, s::results);

        State summed = patient(false);
        withFallBack(() -> Gyre.forEach(N, i -> {
            summed.total += summed.slow(i);
            summed.printer.print("");
        }));
        assertEquals(List.of(1, N * (N - 1L) / 2), List.of(summed.threads.size(), summed.total));
    }

    @Test
    void aTotalIsSeenAfterCallsThatCannotBeFollowedAndInHandlers() {
        File file = new File("absent");
        Random random = new Random();
        List<Integer> locked = Collections.synchronizedList(new ArrayList<>());
        List<ObjIntConsumer<State>> bodies = List.of(
                (s, i) -> s.total += file.length() + s.slow(i),
                (s, i) -> s.total += (new Object().hashCode() & 0) + s.slow(i),
                (s, i) -> s.total += (int) (0 * random.nextGaussian()) + s.slow(i),
                (s, i) -> s.list.add(file.exists() ? 0 : s.slow(i)),
                (s, i) -> {
                    synchronized (s) {
                        s.numbers[0]++;
                    }
                    s.total += s.slow(i);
                },
                (s, i) -> {
                    locked.add(i);
                    s.out[0] += s.slow(i);
                },
                (s, i) -> {
                    try {
                        Integer.parseInt("x" + s.slow(i));
                    } catch (NumberFormatException e) {
                        s.out[0] += i;
                    }
                });
        for (ObjIntConsumer<State> body : bodies) {
            State s = patient(false);
            s.patience *= 10;
            withFallBack(() -> Gyre.forEach(N, i -> body.accept(s, i)));
            long total = s.total + s.out[0] + s.list.stream().mapToInt(i -> i).sum();
            assertEquals(List.of(1, N * (N - 1L) / 2), List.of(s.threads.size(), total), "" + bodies.indexOf(body));
        }

        State free = patient(true);
        withFallBack(() -> Gyre.forEach(N, i -> {
            try {
                free.out[i] += file.length() + free.slow(i);
            } catch (SecurityException e) {
                free.out[i] = -1;
            }
        }));
        assertTrue(free.threads.size() > 1 && free.out[N - 1] == N - 1, free::results);
    }

    static class Term {
        void addTo(State s, int i) {
            s.numbers[i] = i;
        }
    }

    static final class SharedTerm extends Term {
        @Override
        void addTo(State s, int i) {
            s.total += i;
        }
    }

    private static void count(State s, int i) {
        s.total += i;
    }

    @Test
    void codeThatCannotBeSeenKeepsACallOnOneThread() throws NoSuchMethodException {
        Method count = AllCoresTest.class.getDeclaredMethod("count", State.class, int.class);
        Map<Integer, List<Integer>> lists = new ConcurrentHashMap<>();
        List<int[]> rows = new ArrayList<>(List.of(new int[2]));
        List<ObjIntConsumer<State>> bodies = List.of(
                (s, i) -> {
                    s.last = new int[] {s.slow(i)};
                    s.total += i;
                },
                (s, i) -> {
                    try {
                        Integer.parseInt("x" + s.slow(i));
                    } catch (NumberFormatException e) {
                        count(s, i);
                    }
                },
                (s, i) -> {
                    int place = i;
                    try {
                        place = 0;
                        Integer.parseInt("x" + s.slow(i));
                    } catch (NumberFormatException e) {
                        s.out[place] += i;
                    }
                },
                (s, i) -> {
                    try {
                        count.invoke(null, s, s.slow(i));
                    } catch (ReflectiveOperationException e) {
                        throw new AssertionError(e);
                    }
                },
                (s, i) -> {
                    List<Term> terms = new ArrayList<>();
                    terms.add(new SharedTerm());
                    terms.get(0).addTo(s, s.slow(i));
                },
                (s, i) -> {
                    s.printed.write(s.slow(i));
                    s.sum.addAndGet(i);
                },
                (s, i) -> rows.stream().filter(row -> row.length > 0).forEach(row -> s.out[0] = row[0] += s.slow(i)),
                (s, i) -> {
                    rows.stream().findFirst().orElseThrow()[1] += s.slow(i);
                    s.sum.addAndGet(i);
                },
                (s, i) -> {
                    lists.computeIfAbsent(0, key -> new ArrayList<>()).add(s.slow(i));
                    s.sum.addAndGet(i);
                });
        for (ObjIntConsumer<State> body : bodies) {
            State s = patient(false);
            s.patience *= 10;
            withFallBack(() -> Gyre.forEach(N, i -> body.accept(s, i)));
            assertEquals(List.of(1, N * (N - 1L) / 2), List.of(s.threads.size(), s.total + s.out[0] + s.sum.get()),
                    "" + bodies.indexOf(body));
        }
    }

    @Test
    void whatIsMeantForSeveralThreadsLeavesACallOnAllCores(@TempDir Path folder) throws IOException {
        Path file = Files.writeString(folder.resolve("one"), "1");
        Map<Integer, LongAdder> tallies = new ConcurrentHashMap<>();
        List<Score> scores = new ArrayList<>(List.of(new Score("bo", 2), new Score("al", 1)));
        Map<String, List<Score>> teams = new HashMap<>(Map.of("all", scores));
        Pattern digits = Pattern.compile("[0-9]+");
        Logger log = Logger.getAnonymousLogger();
        log.setUseParentHandlers(false);
        List<ObjIntConsumer<State>> bodies = List.of(
                (s, i) -> {
                    try (BufferedReader reader = Files.newBufferedReader(file)) {
                        s.out[i] = s.slow(i) * Integer.parseInt(reader.readLine());
                    } catch (IOException e) {
                        throw new UncheckedIOException("At " + i, e);
                    }
                },
                (s, i) -> {
                    for (String word : (s.slow(i) + " x").split(" ")) {
                        try {
                            s.out[i] += Integer.parseInt(word);
                        } catch (NumberFormatException e) {
                            s.words[i] = e.getMessage();
                        } finally {
                            s.sum.incrementAndGet();
                        }
                    }
                },
                (s, i) -> {
                    s.out[i] = s.slow(i) * scores.stream().filter(score -> score.name().startsWith("a"))
                            .map(Score::points).toList().get(0);
                    for (Score score : teams.get("all")) {
                        s.numbers[i] += score.points();
                    }
                },
                (s, i) -> {
                    tallies.computeIfAbsent(i % 3, key -> new LongAdder()).increment();
                    log.warning("At " + i);
                    s.out[i] = digits.matcher("" + s.slow(i)).matches() ? i : -1;
                },
                (s, i) -> {
                    List<Term> terms = new ArrayList<>();
                    terms.add(new Term());
                    terms.get(0).addTo(s, i);
                    s.out[i] = s.counts.get()[0] = s.slow(i);
                });
        for (ObjIntConsumer<State> body : bodies) {
            State s = patient(true);
            withFallBack(() -> Gyre.forEach(N, i -> body.accept(s, i)));
            assertArrayEquals(IntStream.range(0, N).toArray(), s.out);
            assertTrue(s.threads.size() > 1, "" + bodies.indexOf(body));
        }
    }

    @Test
    void totalsUnderAMonitorLeaveALoopOnAllCores() {
        State s = patient(true);
        withFallBack(() -> Gyre.forEach(N, i -> {
            int term = s.slow(i);
            synchronized (s) {
                s.total += term;
                s.out[0] += term;
                s.words[0] = "some";
                s.list.add(term);
            }
            s.numbers[i] = term;
        }));
        assertTrue(s.threads.size() > 1, s::results);
        long sum = N * (N - 1L) / 2;
        assertEquals(List.of(sum, (int) sum, N), List.of(s.total, s.out[0], s.list.size()));
    }

    private static void each(IntConsumer body) {
        withFallBack(() -> Gyre.forEach(N, i -> body.accept(i)));
    }

    @Test
    void oneSiteMayBringAFreeBodyAndThenOneWhoseIterationsMeet() {
        State free = patient(true);
        each(i -> {
            free.out[i] = free.slow(i);
            free.printer.print("");
        });
        assertTrue(free.threads.size() > 1, free::results);
        State summed = patient(false);
        each(i -> {
            summed.total += summed.slow(i);
            summed.printer.print("");
        });
        assertEquals(List.of(1, N * (N - 1L) / 2), List.of(summed.threads.size(), summed.total));
    }

    @Test
    void theFirstExceptionComesOut() {
        State s = patient(true);
        Throwable thrown = assertThrows(ArrayIndexOutOfBoundsException.class, () -> withFallBack(() -> Gyre.run(() -> {
            for (@Parallel int i = 0; i < 2 * N; i++) {
                s.out[i] = s.slow(i);
            }
        })));
        assertEquals("Index 64 out of bounds for length 64", thrown.getMessage());
        assertEquals("AllCoresTest.java", thrown.getStackTrace()[0].getFileName());
        assertTrue(s.threads.size() > 1);
    }
}
