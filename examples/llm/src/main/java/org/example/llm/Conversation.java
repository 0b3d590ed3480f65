package org.example.llm;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/** A chat, in which the model always takes the likeliest token. */
final class Conversation {
    private final Llama model;
    private final Tokenizer tokenizer;
    private final List<Map<String, String>> messages = new ArrayList<>();
    private final List<Integer> seen = new ArrayList<>();

    Conversation(Llama model, Tokenizer tokenizer) {
        this.model = model;
        this.tokenizer = tokenizer;
    }

    /** Returns the tokens of the reply, whose text goes to {@code out} as it comes. */
    List<Integer> say(String text, int mostTokens, Consumer<String> out) {
        messages.add(Map.of("role", "user", "content", text));
        List<Integer> reply = new ArrayList<>();
        int shown = 0;
        for (int token = read(tokenizer.prompt(messages)); !tokenizer.endsReply(token); token = model.next(token)) {
            reply.add(token);
            String soFar = tokenizer.decode(reply);
            // A character may take several tokens.
            if (!soFar.endsWith("\uFFFD") && soFar.length() > shown) {
                out.accept(soFar.substring(shown));
                shown = soFar.length();
            }
            if (reply.size() == mostTokens || model.room() == 0) {
                break;
            }
            seen.add(token);
        }
        messages.add(Map.of("role", "assistant", "content", tokenizer.decode(reply)));
        return reply;
    }

    // The model keeps what it has seen of the prompt, and reads the rest in batches.
    private int read(int[] prompt) {
        int common = 0;
        while (common < Math.min(seen.size(), prompt.length - 1) && seen.get(common) == prompt[common]) {
            common++;
        }
        model.keep(common);
        seen.clear();
        Arrays.stream(prompt).forEach(seen::add);
        return model.next(Arrays.copyOfRange(prompt, common, prompt.length));
    }
}
