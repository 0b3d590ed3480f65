package gyre.fuzz;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.StringWriter;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;
import javax.tools.FileObject;
import javax.tools.ForwardingJavaFileManager;
import javax.tools.JavaCompiler;
import javax.tools.JavaFileManager;
import javax.tools.JavaFileObject;
import javax.tools.SimpleJavaFileObject;
import javax.tools.StandardJavaFileManager;
import javax.tools.ToolProvider;

/** Compiles programs into a jar. Only this class needs a JDK. */
final class Batch {
    private final JavaCompiler compiler = ToolProvider.getSystemJavaCompiler();
    private final StandardJavaFileManager files = compiler.getStandardFileManager(null, null, null);

    /** Takes sources by class name. Returns javac's complaints, which are empty when the jar is good. */
    String write(Map<String, String> sources, Path jar) throws IOException {
        Map<String, ByteArrayOutputStream> entries = new LinkedHashMap<>();
        List<JavaFileObject> inputs = new ArrayList<>();
        sources.forEach((name, source) -> {
            inputs.add(new SimpleJavaFileObject(URI.create(name + ".java"), JavaFileObject.Kind.SOURCE) {
                @Override
                public CharSequence getCharContent(boolean ignoresErrors) {
                    return source;
                }
            });
        });
        StringWriter complaints = new StringWriter();
        List<String> options = List.of("-g", "-proc:none", "-nowarn", "-cp", Worker.classPath());
        try {
            if (!compiler.getTask(complaints, writingTo(entries), null, options, null, inputs).call()) {
                return complaints.toString();
            }
        } catch (RuntimeException crash) {
            return crash.toString();
        }
        try (ZipOutputStream zip = new ZipOutputStream(Files.newOutputStream(jar))) {
            // A corpus is many times smaller when it is compressed as a whole.
            zip.setLevel(0);
            for (Map.Entry<String, ByteArrayOutputStream> entry : entries.entrySet()) {
                zip.putNextEntry(new ZipEntry(entry.getKey()));
                entry.getValue().writeTo(zip);
            }
        }
        return "";
    }

    private JavaFileManager writingTo(Map<String, ByteArrayOutputStream> entries) {
        return new ForwardingJavaFileManager<>(files) {
            @Override
            public JavaFileObject getJavaFileForOutput(Location place, String name, JavaFileObject.Kind kind,
                    FileObject sibling) {
                return new SimpleJavaFileObject(URI.create(name + kind.extension), kind) {
                    @Override
                    public OutputStream openOutputStream() {
                        return entries.computeIfAbsent(name + kind.extension, key -> new ByteArrayOutputStream());
                    }
                };
            }
        };
    }
}
