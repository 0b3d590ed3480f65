package gyre.launcher;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** A finished run of one of the launcher's commands: its exit status, and both of its streams together. */
record Launch(int status, String output) {
    static final Path HOME = Path.of(System.getProperty("tests.home"));

    static Launch of(Path folder, String command, String... arguments) {
        return of(folder, Map.of(), HOME.resolve("bin").resolve(command), arguments);
    }

    static Launch of(Path folder, Map<String, String> environment, Path program, String... arguments) {
        List<String> line = new ArrayList<>(List.of(program.toString()));
        line.addAll(List.of(arguments));
        ProcessBuilder builder = new ProcessBuilder(line).directory(folder.toFile()).redirectErrorStream(true);
        builder.environment().putAll(environment);
        try {
            Process process = builder.start();
            String output = new String(process.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
            return new Launch(process.onExit().join().exitValue(), output);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
