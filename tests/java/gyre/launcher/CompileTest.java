package gyre.launcher;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.file.Path;
import java.util.Map;
import java.util.function.IntUnaryOperator;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInfo;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import uk.ac.manchester.tornado.api.KernelContext;
import uk.ac.manchester.tornado.api.annotations.Parallel;
import uk.ac.manchester.tornado.api.types.arrays.FloatArray;
import uk.ac.manchester.tornado.api.types.matrix.Matrix2DFloat;

/** {@code gyre compile}, on a machine where no driver and no simulator can be found. */
@Tag("host")
class CompileTest {
    @TempDir
    Path folder;

    record Kernels(float factor) {
        static void add(FloatArray a, FloatArray b, FloatArray sum) {
            for (@Parallel int i = 0; i < sum.getSize(); i++) {
                sum.set(i, a.get(i) + b.get(i));
            }
        }

        static void reverse(KernelContext context, int[] values, int size) {
            int[] tile = context.allocateIntLocalArray(size);
            tile[context.localIdx] = values[context.globalIdx];
            context.localBarrier();
            values[context.globalIdx] = tile[size - 1 - context.localIdx];
        }

        static void map(IntUnaryOperator function, int[] values) {
            values[0] = function.applyAsInt(0);
        }

        static void clock(long[] out) {
            out[0] = System.nanoTime();
        }

        void scale(Matrix2DFloat matrix) {
            for (@Parallel int i = 0; i < matrix.getNumRows(); i++) {
                matrix.set(i, 0, matrix.get(i, 0) * factor);
            }
        }

        void scale(float[][] rows) {
            for (@Parallel int i = 0; i < rows.length; i++) {
                rows[i][0] *= factor;
            }
        }
    }

    private Launch compile(String request) {
        String[] words = Stream.concat(Stream.of("compile", "-cp", Launch.HOME.resolve("tests/classes").toString()),
                Stream.of(("gyre.launcher.CompileTest.Kernels::" + request).split(" "))).toArray(String[]::new);
        Map<String, String> bare = Map.of("PATH", folder.toString(), "OCL_ICD_VENDORS", folder.toString(),
                "JAVA_HOME", System.getProperty("java.home"));
        return Launch.of(folder, bare, Launch.HOME.resolve("bin/gyre"), words);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', value = {
        "add | 0 | launch_range",
        "add --emit ir --target cuda | 0 | launch_grid",
        "add --emit llvm | 0 | fadd <",
        "add --emit asm --target riscv64 | 0 | vfadd.vv",
        "add --EMIT=ASM --target=AArch64 | 0 | .4s",
        "add --emit ptx | 0 | .entry",
        "add --emit opencl | 0 | __kernel void add_task(",
        "add --emit spirv -Dtornado.spirv.version=1.0 | 0 | Version: 1.0",
        "reverse --emit opencl --local 16 --values ,,16 | 0 | [16] __attribute__",
        "scale(Matrix2DFloat) --emit ptx | 0 | mul.rn.f32",
        "scale(float[][]) --emit spirv | 0 | OpFMul",
        "scale | 2 | name one of [scale(Matrix2DFloat), scale(float[][])]",
        "absent | 2 | has no method absent",
        "add --emit metal | 2 | --emit takes one of [ir, llvm, asm, ptx, opencl, spirv]",
        "add --emit ptx --target cpu | 2 | is for the targets [cuda]",
        "add --values many | 2 | \"many\" is not a value or size",
        "map | 2 | Cannot make up an argument of type java.util.function.IntUnaryOperator",
        "clock | 1 | CompileTest.java:",
    })
    void printsCodeOrNamesTheMistake(String request, int status, String part) {
        Launch launch = compile(request);
        assertTrue(launch.output().contains(part), launch.output());
        assertEquals(status, launch.status(), launch.output());
    }

    interface NeedsJunit {
        void take(TestInfo info);
    }

    @Test
    void namesAClassThatThePathLacks() {
        Launch launch = Launch.of(folder, Map.of(), Launch.HOME.resolve("bin/gyre"), "compile", "-cp",
                Launch.HOME.resolve("tests/classes").toString(), NeedsJunit.class.getName() + "::take");
        assertTrue(launch.output().contains("The class path lacks org.junit.jupiter.api.TestInfo"), launch.output());
        assertEquals(2, launch.status(), launch.output());
    }

    @Test
    void writesValidSpirvFiles() {
        Launch launch = compile("add --emit spirv --output out");
        assertTrue(launch.output().startsWith("out/add-1.spv"), launch.output());
        launch.output().lines().forEach(
                file -> assertEquals(new Launch(0, ""), Launch.of(folder, Map.of(), Path.of("spirv-val"), file)));
    }
}
