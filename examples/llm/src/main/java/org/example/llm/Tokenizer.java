package org.example.llm;

import ai.djl.huggingface.tokenizers.HuggingFaceTokenizer;
import com.google.gson.JsonArray;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonPrimitive;
import com.hubspot.jinjava.Jinjava;
import com.hubspot.jinjava.JinjavaConfig;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Turns a conversation into tokens, by the model's own chat template and tokenizer, and tokens into text. */
final class Tokenizer {
    private final Jinjava jinja = new Jinjava(JinjavaConfig.newBuilder().withTrimBlocks(true).withLstripBlocks(true)
            .withNestedInterpretationEnabled(false).build());
    private final Map<String, Object> variables = new HashMap<>(Map.of("add_generation_prompt", true));
    private final Set<Integer> ends = new HashSet<>();
    private final HuggingFaceTokenizer tokenizer;
    private final String template;

    static {
        // Otherwise the library reports its use over the network, and fetches a build of itself for CUDA.
        System.setProperty("OPT_OUT_TRACKING", "true");
        System.setProperty("ai.djl.offline", "true");
    }

    Tokenizer(Path folder) {
        JsonObject settings = Config.json(folder.resolve("tokenizer_config.json"));
        try (InputStream in = Files.newInputStream(folder.resolve("tokenizer.json"))) {
            tokenizer = HuggingFaceTokenizer.newInstance(in,
                    Map.of("addSpecialTokens", "false", "truncation", "false", "padding", "false"));
            Path own = folder.resolve("chat_template.jinja");
            template = Files.exists(own) ? Files.readString(own)
                    : settings.get("chat_template") instanceof JsonPrimitive text ? text.getAsString() : null;
            readSpecialTokens(folder, settings);
        } catch (IOException | RuntimeException e) {
            throw new ModelException("Cannot read the tokenizer in " + folder, e);
        }
        if (template == null) {
            throw new ModelException("The model in " + folder + " has no chat template: try its Instruct version");
        }
    }

    private void readSpecialTokens(Path folder, JsonObject settings) {
        for (String name : List.of("bos_token", "eos_token")) {
            JsonElement token = Config.get(settings, name);
            variables.put(name, token == null ? ""
                    : (token instanceof JsonObject described ? described.get("content") : token).getAsString());
        }
        Arrays.stream(encode((String) variables.get("eos_token"))).forEach(ends::add);
        for (String file : List.of("config.json", "generation_config.json")) {
            Path path = folder.resolve(file);
            JsonElement ids = Files.exists(path) ? Config.get(Config.json(path), "eos_token_id") : null;
            if (ids instanceof JsonArray several) {
                several.forEach(id -> ends.add(id.getAsInt()));
            } else if (ids != null) {
                ends.add(ids.getAsInt());
            }
        }
    }

    /** Returns the tokens that lead up to the next reply. Each message has a role and a content. */
    int[] prompt(List<Map<String, String>> messages) {
        variables.put("messages", messages);
        try {
            return encode(jinja.render(template, variables));
        } catch (RuntimeException e) {
            throw new ModelException("The model's chat template is not supported", e);
        }
    }

    private int[] encode(String text) {
        return Arrays.stream(tokenizer.encode(text).getIds()).mapToInt(id -> (int) id).toArray();
    }

    String decode(List<Integer> tokens) {
        return tokenizer.decode(tokens.stream().mapToLong(id -> id).toArray(), true);
    }

    boolean endsReply(int token) {
        return ends.contains(token);
    }
}
