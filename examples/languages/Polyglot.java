import java.io.File;
import java.io.IOException;
import org.graalvm.polyglot.Context;
import org.graalvm.polyglot.Source;

/** Runs a JavaScript or Python file on GraalVM's polyglot runtime, with access to Java's classes. */
public final class Polyglot {
    private Polyglot() { }

    public static void main(String[] arguments) throws IOException {
        File script = new File(arguments[0]);
        String language = script.getName().endsWith(".py") ? "python" : "js";
        try (Context context = Context.newBuilder(language).allowAllAccess(true)
                .option("engine.WarnInterpreterOnly", "false").build()) {
            context.eval(Source.newBuilder(language, script).build());
        }
    }
}
