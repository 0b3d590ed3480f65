package org.example.llm;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.google.gson.Gson;
import com.google.gson.JsonObject;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** The real model, on the default device, against what reference.py got from transformers. */
class LlamaTest {
    /** The logits reach about 30. transformers keeps floats throughout, and the example rounds to its format. */
    private static final Map<Format, Double> TOLERANCES = Map.of(Format.HALF, 0.08, Format.BF16, 0.4, Format.INT8, 0.8);
    private static final JsonObject REFERENCE = Config.json(Path.of(System.getProperty("tests.reference")));
    private static final Path FOLDER = Hub.fromEnvironment().find(REFERENCE.get("model").getAsString());
    private static final Tokenizer TOKENIZER = new Tokenizer(FOLDER);
    private static final Map<Format, Weights> WEIGHTS = new EnumMap<>(Format.class);

    private record Run(String question, JsonObject changes, int[] prompt, int[] reply, String text,
            List<Map<Integer, Float>> logits) { }

    private static Run reference(String name) {
        return new Gson().fromJson(REFERENCE.get(name), Run.class);
    }

    private static Weights weights(Format format) {
        Config config = Config.read(FOLDER);
        return WEIGHTS.computeIfAbsent(format,
                unused -> Weights.read(config.shape(), format, config.isTied(), new Safetensors(FOLDER)));
    }

    private static void assertLogits(Weights weights, Run expected) throws Exception {
        double worst = 0;
        try (Llama model = new Llama(weights, 1000, false)) {
            for (int step = 0; step < expected.reply.length; step++) {
                model.next(step == 0 ? expected.prompt : new int[] {expected.reply[step - 1]});
                float[] logits = model.logits();
                for (Map.Entry<Integer, Float> each : expected.logits.get(step).entrySet()) {
                    worst = Math.max(worst, Math.abs(logits[each.getKey()] - each.getValue()));
                }
            }
        }
        System.out.printf("%s, after %d tokens: logits differ by %.4f%n", weights.format(), expected.prompt.length,
                worst);
        assertTrue(worst <= TOLERANCES.get(weights.format()), "The logits differ by " + worst);
    }

    @Test
    void promptsAreThoseOfTransformers() {
        for (Run run : List.of(reference("plain"), reference("lengthy"))) {
            assertArrayEquals(run.prompt, TOKENIZER.prompt(List.of(Map.of("role", "user", "content", run.question))));
        }
    }

    @Test
    void aMessageIsNotATemplate() {
        int[] prompt = TOKENIZER.prompt(List.of(Map.of("role", "user", "content", "{{ 6 * 7 }} {% if")));
        assertTrue(TOKENIZER.decode(Arrays.stream(prompt).boxed().toList()).contains("{{ 6 * 7 }} {% if"));
    }

    @ParameterizedTest
    @EnumSource
    void logitsAreThoseOfTransformers(Format format) throws Exception {
        assertLogits(weights(format), reference("plain"));
    }

    @ParameterizedTest
    @EnumSource
    void greedyTextIsThatOfTransformers(Format format) throws Exception {
        Run run = reference("plain");
        StringBuilder text = new StringBuilder();
        try (Llama model = new Llama(weights(format), 1000, false)) {
            new Conversation(model, TOKENIZER).say(run.question, run.reply.length, text::append);
        }
        assertEquals(run.text, text.toString());
    }

    @Test
    void aPromptMayTakeSeveralBatches() throws Exception {
        assertTrue(reference("lengthy").prompt.length > 512);
        assertLogits(weights(Format.HALF), reference("lengthy"));
    }

    @Test
    void rotationsMayBeScaledAsInLlama3(@TempDir Path folder) throws Exception {
        Run run = reference("scaled");
        JsonObject config = Config.json(FOLDER.resolve("config.json"));
        run.changes.asMap().forEach(config::add);
        Files.writeString(folder.resolve("config.json"), config.toString());
        Weights plain = weights(Format.HALF);
        assertLogits(new Weights(Config.read(folder).shape(), plain.format(), plain.embedding(), plain.layers(),
                plain.norm(), plain.output()), run);
    }

    @Test
    void aSecondTurnRemembersTheFirst() throws Exception {
        try (Llama model = new Llama(weights(Format.HALF), 1000, false)) {
            Conversation conversation = new Conversation(model, TOKENIZER);
            conversation.say("What is the capital of France?", 20, text -> { });
            assertEquals("The capital of Italy is Rome.",
                    TOKENIZER.decode(conversation.say("And of Italy?", 20, text -> { })));
        }
    }
}
