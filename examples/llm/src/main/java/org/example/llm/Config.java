package org.example.llm;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** What a model's config.json says. */
record Config(Shape shape, boolean isTied, int longestContext) {
    static Config read(Path folder) {
        Path file = folder.resolve("config.json");
        JsonObject json = json(file);
        try {
            expect(json, "model_type", "llama", "");
            expect(json, "hidden_act", "silu", "silu");
            expect(json, "attention_bias", "false", "false");
            expect(json, "mlp_bias", "false", "false");
            int width = size(json, "hidden_size", 0);
            int heads = size(json, "num_attention_heads", 0);
            int keyHeads = size(json, "num_key_value_heads", heads);
            int headSize = size(json, "head_dim", width / heads);
            if (heads % keyHeads != 0 || headSize % 2 != 0) {
                throw new ModelException("its heads do not divide evenly");
            }
            Shape shape = new Shape(size(json, "num_hidden_layers", 0), width, size(json, "intermediate_size", 0),
                    heads, keyHeads, headSize, size(json, "vocab_size", 0), (float) number(json, "rms_norm_eps", 1e-6),
                    frequencies(json, headSize));
            return new Config(shape, text(json, "tie_word_embeddings", "false").equals("true"),
                    size(json, "max_position_embeddings", 2048));
        } catch (ModelException | IllegalStateException | UnsupportedOperationException | NumberFormatException
                | ClassCastException e) {
            throw new ModelException("The model of " + file + " is not supported: " + e.getMessage());
        }
    }

    static JsonObject json(Path file) {
        if (!Files.isRegularFile(file)) {
            throw new ModelException("There is no " + file);
        }
        try {
            return JsonParser.parseString(Files.readString(file)).getAsJsonObject();
        } catch (IOException | RuntimeException e) {
            throw new ModelException("Cannot read " + file, e);
        }
    }

    /** Returns null for a key that is absent, or null. */
    static JsonElement get(JsonObject json, String key) {
        return json.has(key) && !json.get(key).isJsonNull() ? json.get(key) : null;
    }

    private static String text(JsonObject json, String key, String otherwise) {
        return get(json, key) == null ? otherwise : json.get(key).getAsString();
    }

    private static double number(JsonObject json, String key, double otherwise) {
        return get(json, key) == null ? otherwise : json.get(key).getAsDouble();
    }

    private static int size(JsonObject json, String key, int otherwise) {
        int size = (int) number(json, key, otherwise);
        if (size < 1) {
            throw new ModelException("it has no " + key);
        }
        return size;
    }

    private static void expect(JsonObject json, String key, String wanted, String otherwise) {
        String found = text(json, key, otherwise);
        if (!found.equals(wanted)) {
            throw new ModelException("its " + key + " is \"" + found + "\", not \"" + wanted + "\"");
        }
    }

    // Llama 3 slows the rotations whose periods are long beside the context that it was first trained on.
    private static double[] frequencies(JsonObject json, int headSize) {
        JsonElement given = get(json, get(json, "rope_parameters") == null ? "rope_scaling" : "rope_parameters");
        JsonObject rope = given == null ? new JsonObject() : (JsonObject) given;
        double[] all = Shape.frequencies(headSize, number(rope, "rope_theta", number(json, "rope_theta", 10_000)));
        String kind = text(rope, "rope_type", text(rope, "type", "default"));
        if (!kind.equals("default") && !kind.equals("llama3")) {
            throw new ModelException("its rotary embedding is of the kind \"" + kind + "\"");
        }
        for (int i = 0; kind.equals("llama3") && i < all.length; i++) {
            double turns = size(rope, "original_max_position_embeddings", 0) * all[i] / (2 * Math.PI);
            double low = number(rope, "low_freq_factor", 1);
            double kept = Math.min(1, Math.max(0, (turns - low) / (number(rope, "high_freq_factor", 4) - low)));
            all[i] *= kept + (1 - kept) / number(rope, "factor", 1);
        }
        return all;
    }
}
