package gyre.kernels;

import static gyre.kernels.Call.call;
import static gyre.kernels.Twin.same;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;

import org.junit.jupiter.api.Test;

import uk.ac.manchester.tornado.api.annotations.Parallel;
import uk.ac.manchester.tornado.api.common.TornadoFunctions.Task1;
import uk.ac.manchester.tornado.api.exceptions.TornadoBailoutRuntimeException;

/** What static initialisers and other threads do to the fields that a kernel reads. */
class HostStateTest {
    private static final int[] TABLE = new int[2];
    private static int[] replaced = {0};
    private static int byCall;
    private static int byParent;
    private static int byInterface;

    // Each loop would end at once if it were accepted.
    private static volatile boolean stop = true;
    private static volatile int limit = 3;
    private static volatile Thread.State state = Thread.State.TERMINATED;
    private static volatile int[] weights = {1, 2, 3};

    static class Callee {
        static {
            byCall = 42;
            TABLE[1] = 7;
            replaced = new int[] {9};
        }

        static int same(int x) {
            return x;
        }
    }

    static class Parent {
        static {
            byParent = 5;
        }
    }

    static class Child extends Parent { }

    interface Mixin {
        int MARK = ++byInterface;

        static int same(int x) {
            return x;
        }
    }

    @Test
    void staticInitialisersRunFirst() {
        int[] seen = new int[5];
        call((int[] out) -> {
            int zero = Callee.same(0) + Mixin.same(0) + (new Child() == null ? 1 : 0);
            out[zero] = byCall;
            out[1] = TABLE[1];
            out[2] = replaced[0];
            out[3] = byParent;
            out[4] = byInterface;
        }, seen).runOnDevice();
        assertArrayEquals(new int[] {42, 7, 9, 5, 1}, seen);
    }

    static class Broken {
        static {
            Integer.parseInt("no number");
        }

        static int one() {
            return 1;
        }
    }

    private static void assertRefused(String words, Task1<int[]> kernel) {
        String message = assertThrows(TornadoBailoutRuntimeException.class, call(kernel, new int[3])::runOnDevice)
                .getMessage();
        assertTrue(message.contains(words) && message.contains("HostStateTest.java:"), message);
    }

    @Test
    void aStaticInitialiserThatFails() {
        assertRefused("static initialiser", a -> a[0] = Broken.one());
    }

    private static void checkLimit(int count) {
        if (count > limit) {
            throw new IllegalStateException();
        }
    }

    @Test
    void pollingIsRefused() {
        assertRefused("HostStateTest.stop", a -> {
            while (!stop) {
                for (@Parallel int i = 0; i < a.length; i++) {
                    a[i]++;
                }
            }
        });
        assertRefused("HostStateTest.stop", a -> {
            for (@Parallel int i = 0; i < a.length; i++) {
                a[i] = stop ? 0 : 1;
            }
        });
        assertRefused("HostStateTest.limit", a -> {
            for (int i = 0; i < limit; i++) {
                a[0]++;
            }
        });
        assertRefused("HostStateTest.limit", a -> {
            for (int i = 0; i < a.length; i++) {
                checkLimit(i);
            }
        });
        assertRefused("HostStateTest.limit", a -> {
            while (a[0] == 0) {
                a[0] = limit;
            }
        });
        assertRefused("HostStateTest.state", a -> {
            for (long step = 0; step < Long.MAX_VALUE; step++) {
                if (state != Thread.State.RUNNABLE) {
                    break;
                }
                a[0]++;
            }
        });
    }

    @Test
    void pollingAnAtomicIsRefused() {
        AtomicBoolean isDone = new AtomicBoolean(true);
        AtomicInteger phase = new AtomicInteger(1);
        assertRefused("AtomicBoolean", a -> {
            do {
                a[0]++;
            } while (!isDone.get());
        });
        assertRefused("AtomicInteger", a -> {
            while (phase.getAcquire() == 0) {
                a[0]++;
            }
        });
    }

    @Test
    void computingWithAVolatileFieldIsAccepted() {
        same(d -> call((int[] a) -> {
            int count = stop ? limit : 0;
            for (@Parallel int i = 0; i < a.length; i++) {
                for (int k = 0; k < count; k++) {
                    a[i] += weights[k] * limit;
                }
            }
        }, d.ints(50)));
        AtomicInteger total = new AtomicInteger();
        call((int[] a) -> {
            for (@Parallel int i = 0; i < a.length; i++) {
                total.updateAndGet(x -> x + 2);
            }
        }, new int[50]).runOnDevice();
        assertEquals(100, total.get());
    }
}
