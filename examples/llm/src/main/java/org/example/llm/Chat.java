package org.example.llm;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Locale;
import uk.ac.manchester.tornado.api.exceptions.TornadoExecutionPlanException;

/** The command line. */
public final class Chat {
    private static final String USAGE = """
            chat.sh [--device NAME] [OPTION]... [MESSAGE]
            Answers the message, or with none each line of the input.
              --model NAME      a folder of safetensors, or OWNER/NAME on Hugging Face
                                (HuggingFaceTB/SmolLM2-135M-Instruct)
              --weights FORMAT  bf16 (the default), half or int8
              --context N       the most tokens in the conversation (2048)
              --tokens N        the most tokens in a reply (256)
              --jvm             runs the same loops on the JVM, without Gyre
              --benchmark       times Llama 3.2 1B's shape, with random weights""";

    private String name = "HuggingFaceTB/SmolLM2-135M-Instruct";
    private Format format = Format.BF16;
    private int context = 2048;
    private int mostTokens = 256;
    private boolean isOnJvm;

    private Chat() { }

    /** Runs the command. */
    public static void main(String[] arguments) throws IOException, TornadoExecutionPlanException {
        try {
            new Chat().run(new ArrayDeque<>(List.of(arguments)));
        } catch (ModelException e) {
            System.err.println(e.getMessage());
            System.exit(1);
        }
    }

    private void run(Deque<String> arguments) throws IOException, TornadoExecutionPlanException {
        boolean isBenchmark = false;
        while (!arguments.isEmpty() && arguments.peek().startsWith("--")) {
            String option = arguments.pop();
            switch (option) {
                case "--model" -> name = value(option, arguments, ".+", "a folder or a name");
                case "--weights" -> format = Format.valueOf(
                        value(option, arguments, "(?i)bf16|half|int8", "bf16, half or int8").toUpperCase(Locale.ROOT));
                case "--context" -> context = count(option, arguments);
                case "--tokens" -> mostTokens = count(option, arguments);
                case "--jvm" -> isOnJvm = true;
                case "--benchmark" -> isBenchmark = true;
                case "--help" -> {
                    System.out.println(USAGE);
                    return;
                }
                default -> throw new ModelException("There is no option " + option + ": see --help");
            }
        }
        if (isBenchmark) {
            Benchmark.run(format);
        } else {
            chat(String.join(" ", arguments));
        }
    }

    private static String value(String option, Deque<String> arguments, String pattern, String wanted) {
        if (arguments.isEmpty() || !arguments.peek().matches(pattern)) {
            throw new ModelException(option + " takes " + wanted);
        }
        return arguments.pop();
    }

    private static int count(String option, Deque<String> arguments) {
        return Integer.parseInt(value(option, arguments, "[1-9]\\d{0,8}", "a positive number"));
    }

    private void chat(String message) throws IOException {
        Path folder = Hub.fromEnvironment().find(name);
        Config config = Config.read(folder);
        Tokenizer tokenizer = new Tokenizer(folder);
        Weights weights = Weights.read(config.shape(), format, config.isTied(), new Safetensors(folder));
        Conversation conversation =
                new Conversation(new Llama(weights, Math.min(context, config.longestContext()), isOnJvm), tokenizer);
        if (!message.isEmpty()) {
            answer(conversation, message);
            return;
        }
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in));
        System.err.print("> ");
        for (String line; (line = in.readLine()) != null; System.err.print("> ")) {
            if (!line.isBlank()) {
                answer(conversation, line);
            }
        }
        System.err.println();
    }

    private void answer(Conversation conversation, String message) {
        long[] first = {0};
        int tokens = conversation.say(message, mostTokens, text -> {
            first[0] = first[0] == 0 ? System.nanoTime() : first[0];
            System.out.print(text);
            System.out.flush();
        }).size();
        System.out.println();
        if (tokens > 1) {
            System.err.printf(Locale.ROOT, "(%d tokens, %.0f a second)%n", tokens,
                    (tokens - 1) * 1e9 / (System.nanoTime() - first[0]));
        }
    }
}
