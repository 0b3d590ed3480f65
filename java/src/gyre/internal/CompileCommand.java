package gyre.internal;

import java.io.IOException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Collectors;
import uk.ac.manchester.tornado.api.KernelContext;

/** {@code gyre compile}: shows what a method becomes on a kind of device. A wrong request is an illegal argument. */
final class CompileCommand {
    private static final List<String> OPTIONS = List.of("--emit", "--target", "--values", "--local", "--output");
    // The runtime's device_code_form, and one more.
    private static final int IR = -1;
    private static final int LOADABLE = 0;
    private static final int READABLE = 1;
    private static final int ASSEMBLY = 2;

    /** The first of a format's targets is its default. */
    private enum Format {
        IR(CompileCommand.IR, "ir", "//", "cpu", "cuda", "opencl", "spirv", "aarch64", "riscv64"),
        LLVM(READABLE, "ll", ";", "cpu", "aarch64", "riscv64"),
        ASM(ASSEMBLY, "s", "#", "cpu", "aarch64", "riscv64"),
        PTX(READABLE, "ptx", "//", "cuda"),
        OPENCL(READABLE, "cl", "//", "opencl"),
        SPIRV(READABLE, "spv", ";", "spirv");

        private final int form;
        private final String extension;
        private final String comment;
        private final List<String> targets;

        Format(int form, String extension, String comment, String... targets) {
            this.form = form;
            this.extension = extension;
            this.comment = comment;
            this.targets = List.of(targets);
        }

        @Override
        public String toString() {
            return name().toLowerCase(Locale.ROOT);
        }
    }

    private final Map<String, String> options = new HashMap<>();
    private String reference;

    CompileCommand(List<String> words) {
        for (Iterator<String> rest = words.iterator(); rest.hasNext();) {
            String word = rest.next();
            if (word.startsWith("-")) {
                String[] parts = word.split("=", 2);
                String option = parts[0].toLowerCase(Locale.ROOT);
                require(OPTIONS.contains(option), "compile has no option " + parts[0] + "; it has " + OPTIONS);
                require(parts.length > 1 || rest.hasNext(), option + " needs a value");
                options.put(option, (parts.length > 1 ? parts[1] : rest.next()).strip());
            } else {
                require(reference == null, "compile takes one method, not " + reference + " and " + word);
                reference = word.replaceAll("\\s", "");
            }
        }
        require(reference != null && reference.matches(".+::.+"), "compile needs a method, as Class::method");
    }

    void run() throws IOException {
        Format format = format();
        String target = options.getOrDefault("--target", format.targets.get(0)).toLowerCase(Locale.ROOT);
        require(format.targets.contains(target), "--emit " + format + " is for the targets " + format.targets
                + ", not " + target);
        Method method = findMethod();
        String folder = options.get("--output");
        NativeLibrary.load();
        byte[][] outputs = Native.compile(new Keeper(), call(method), localSize(method), target,
                folder != null && format == Format.SPIRV ? LOADABLE : format.form);
        require(outputs.length > 0, reference + " has no effect, so there is no kernel");
        for (int i = 0; i < outputs.length; i++) {
            if (folder != null) {
                Path file = Files.createDirectories(Path.of(folder))
                        .resolve(method.getName() + "-" + (i + 1) + "." + format.extension);
                System.out.println(Files.write(file, outputs[i]));
                continue;
            }
            if (outputs.length > 1) {
                System.out.println(format.comment + " Kernel " + (i + 1) + " of " + outputs.length);
            }
            System.out.println(new String(outputs[i], StandardCharsets.UTF_8));
        }
    }

    private static void require(boolean condition, String message) {
        if (!condition) {
            throw new IllegalArgumentException(message);
        }
    }

    private Format format() {
        String name = options.getOrDefault("--emit", "ir");
        return Arrays.stream(Format.values()).filter(format -> format.name().equalsIgnoreCase(name)).findFirst()
                .orElseThrow(() -> new IllegalArgumentException("--emit takes one of " + List.of(Format.values())
                        + ", not \"" + name + "\""));
    }

    /** A nested class may be named with a dot. */
    private static Class<?> findClass(String name) {
        for (String binary = name;; binary = binary.replaceFirst("\\.([^.]*)$", "\\$$1")) {
            try {
                return Class.forName(binary, true, ClassLoader.getSystemClassLoader());
            } catch (ClassNotFoundException e) {
                require(binary.contains("."), "There is no class " + name + ": compile it with javac, and give -cp");
            }
        }
    }

    private static String signature(Method method) {
        return Arrays.stream(method.getParameterTypes()).map(Class::getSimpleName)
                .collect(Collectors.joining(",", method.getName() + "(", ")"));
    }

    private Method findMethod() {
        String[] parts = reference.split("::", 2);
        List<Method> all = Arrays.stream(findClass(parts[0]).getDeclaredMethods()).filter(m -> !m.isSynthetic())
                .toList();
        List<Method> named = all.stream().filter(m -> m.getName().equals(parts[1]) || signature(m).equals(parts[1]))
                .toList();
        require(named.size() == 1, parts[0] + (named.isEmpty() ? " has no method " : " has several methods ") + parts[1]
                + "; name one of " + (named.isEmpty() ? all : named).stream().map(CompileCommand::signature).sorted()
                        .toList());
        return named.get(0);
    }

    private Object[] call(Method method) {
        Class<?>[] types = method.getParameterTypes();
        String[] values = options.containsKey("--values") ? options.get("--values").split(",", -1) : new String[0];
        require(values.length <= types.length,
                "--values has more values than " + signature(method) + " has parameters");
        List<Object> call = new ArrayList<>(List.of(method));
        if (!Modifier.isStatic(method.getModifiers())) {
            call.add(Placeholders.of(method.getDeclaringClass(), Placeholders.USUAL));
        }
        for (int i = 0; i < types.length; i++) {
            boolean isGiven = i < values.length && !values[i].isBlank();
            call.add(Placeholders.of(types[i], isGiven ? values[i].strip() : Placeholders.USUAL));
        }
        return call.toArray();
    }

    /** Null for a method that takes no {@code KernelContext}. */
    private int[] localSize(Method method) {
        String sides = options.getOrDefault("--local", Placeholders.USUAL).replaceAll("\\s", "");
        require(sides.matches("[1-9]\\d{0,3}(,[1-9]\\d{0,3}){0,2}"),
                "--local takes one to three sizes from 1 to 9999, such as 16,16, not \"" + sides + "\"");
        if (!List.of(method.getParameterTypes()).contains(KernelContext.class)) {
            return null;
        }
        return Arrays.stream((sides + ",1,1").split(",")).limit(3).mapToInt(Integer::parseInt).toArray();
    }
}
