package org.example.llm;

import java.util.ArrayList;
import java.util.List;
import uk.ac.manchester.tornado.api.TaskGraph;
import uk.ac.manchester.tornado.api.TornadoExecutionPlan;
import uk.ac.manchester.tornado.api.annotations.Parallel;
import uk.ac.manchester.tornado.api.annotations.Reduce;
import uk.ac.manchester.tornado.api.enums.DataTransferMode;
import uk.ac.manchester.tornado.api.exceptions.TornadoExecutionPlanException;
import uk.ac.manchester.tornado.api.types.arrays.FloatArray;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;

/**
 * A Llama-family decoder for one sequence. The same loops take a batch of a prompt's tokens or one new token, and run
 * as Gyre's tasks or as ordinary calls on the JVM.
 */
final class Llama implements AutoCloseable {
    private static final int BATCH = 512;

    /** What a layer remembers: a row for each position. */
    private record Cache(Matrix.Plain keys, Matrix.Plain values) { }

    private final Weights weights;
    private final Shape shape;
    private final int context;
    private final List<Cache> caches = new ArrayList<>();
    private final Matrix.Plain cosines;
    private final Matrix.Plain sines;
    private final TornadoExecutionPlan plan;

    // The batch under way: `count` tokens, of which the first stands at `position`. Each has a row in the matrices.
    private int position;
    private int count;
    private final IntArray tokens = new IntArray(BATCH);
    private final Matrix.Plain state;
    private final Matrix.Plain normal;
    private final Matrix.Plain projected;
    private final Matrix.Plain queries;
    private final Matrix.Plain scores; // a row for each token and head
    private final Matrix.Plain mixed;
    private final Matrix.Plain hidden;
    private final FloatArray logits;
    private final IntArray likeliest = new IntArray(1);

    /** Makes a decoder for at most {@code context} tokens. */
    Llama(Weights weights, int context, boolean isOnJvm) {
        this.weights = weights;
        this.context = context;
        shape = weights.shape();
        Format format = weights.format();
        state = new Matrix.Floats(BATCH, shape.width());
        normal = format.activations(BATCH, shape.width());
        projected = new Matrix.Floats(BATCH, shape.queryWidth() + 2 * shape.keyWidth());
        queries = format.activations(BATCH, shape.queryWidth());
        scores = new Matrix.Floats(BATCH * shape.heads(), context);
        mixed = format.activations(BATCH, shape.queryWidth());
        hidden = format.activations(BATCH, shape.hidden());
        logits = new FloatArray(shape.vocabulary());
        cosines = new Matrix.Floats(context, shape.headSize() / 2);
        sines = new Matrix.Floats(context, shape.headSize() / 2);
        for (int p = 0; p < context; p++) {
            for (int i = 0; i < shape.headSize() / 2; i++) {
                cosines.set(p, i, (float) Math.cos(p * shape.frequencies()[i]));
                sines.set(p, i, (float) Math.sin(p * shape.frequencies()[i]));
            }
        }
        for (int i = 0; i < shape.layers(); i++) {
            caches.add(new Cache(format.activations(context, shape.keyWidth()),
                    format.activations(context, shape.keyWidth())));
        }
        plan = isOnJvm ? null : new TornadoExecutionPlan(graph().snapshot());
    }

    // Native arrays that are not declared go to the device when the host has written them, and come back when it reads.
    private TaskGraph graph() {
        TaskGraph graph = new TaskGraph("llama").task("embed", this::embed);
        for (int i = 0; i < shape.layers(); i++) {
            graph.task("attend" + i, this::attend, weights.layers().get(i), caches.get(i));
            graph.task("feedForward" + i, this::feedForward, weights.layers().get(i));
        }
        return graph.task("predict", this::predict).transferToHost(DataTransferMode.EVERY_EXECUTION, likeliest);
    }

    private void runOnJvm() {
        embed();
        for (int i = 0; i < shape.layers(); i++) {
            attend(weights.layers().get(i), caches.get(i));
            feedForward(weights.layers().get(i));
        }
        predict();
    }

    /** Adds tokens to the sequence, and returns the likeliest one to follow. */
    int next(int... more) {
        if (more.length > room()) {
            throw new ModelException("The text is longer than the context of " + context + " tokens");
        }
        for (int done = 0; done < more.length; done += count) {
            count = Math.min(BATCH, more.length - done);
            for (int t = 0; t < count; t++) {
                tokens.set(t, more[done + t]);
            }
            if (plan == null) {
                runOnJvm();
            } else {
                plan.execute();
            }
            position += count;
        }
        return likeliest.get(0);
    }

    /** Returns the scores that {@code next} chose by. */
    float[] logits() {
        return logits.toHeapArray();
    }

    /** Returns how many more tokens fit. */
    int room() {
        return context - position;
    }

    /** Forgets all but the first tokens. */
    void keep(int length) {
        position = Math.min(position, length);
    }

    @Override
    public void close() throws TornadoExecutionPlanException {
        if (plan != null) {
            plan.close();
        }
    }

    private void embed() {
        for (@Parallel int t = 0; t < count; t++) {
            for (@Parallel int i = 0; i < shape.width(); i++) {
                state.set(t, i, weights.embedding().get(tokens.get(t), i));
            }
        }
    }

    private void attend(Weights.Layer layer, Cache cache) {
        normalise(layer.attentionNorm(), 0, count);
        for (@Parallel int t = 0; t < count; t++) {
            for (@Parallel int row = 0; row < projected.columns; row++) {
                projected.set(t, row, dot(layer.queryKeyValue(), row, normal, t));
            }
        }
        rotateAndRemember(cache);
        score(cache.keys);
        softmax();
        mix(cache.values);
        addProduct(layer.attentionOutput(), mixed);
    }

    private void feedForward(Weights.Layer layer) {
        normalise(layer.feedForwardNorm(), 0, count);
        for (@Parallel int t = 0; t < count; t++) {
            for (@Parallel int row = 0; row < shape.hidden(); row++) {
                float gate = dot(layer.gate(), row, normal, t);
                float up = dot(layer.up(), row, normal, t);
                hidden.set(t, row, gate / (1 + (float) Math.exp(-gate)) * up);
            }
        }
        addProduct(layer.down(), hidden);
    }

    private void predict() {
        normalise(weights.norm(), count - 1, 1);
        for (@Parallel int token = 0; token < shape.vocabulary(); token++) {
            logits.set(token, dot(weights.output(), token, normal, 0));
        }
        float best = Float.NEGATIVE_INFINITY;
        int found = 0;
        for (@Parallel int token = 0; token < shape.vocabulary(); token++) {
            if (logits.get(token) > best) {
                best = logits.get(token);
                found = token;
            }
        }
        likeliest.set(0, found);
    }

    // @Reduce lets the terms be added in any order: by lanes, by a group's threads or by matrix units.
    private static float dot(Matrix matrix, int row, Matrix input, int t) {
        @Reduce float sum = 0;
        for (int k = 0; k < matrix.columns; k++) {
            sum += matrix.get(row, k) * input.get(t, k);
        }
        return sum;
    }

    private void addProduct(Matrix matrix, Matrix input) {
        for (@Parallel int t = 0; t < count; t++) {
            for (@Parallel int row = 0; row < shape.width(); row++) {
                state.set(t, row, state.get(t, row) + dot(matrix, row, input, t));
            }
        }
    }

    // Scales rows of the state to a root mean square of 1, into the first rows of `normal`.
    private void normalise(Matrix gains, int first, int rows) {
        for (@Parallel int t = 0; t < rows; t++) {
            float squares = dot(state, first + t, state, first + t);
            float scale = 1 / (float) Math.sqrt(squares / shape.width() + shape.epsilon());
            for (int i = 0; i < shape.width(); i++) {
                normal.set(t, i, state.get(first + t, i) * scale * gains.get(0, i));
            }
        }
    }

    private void rotateAndRemember(Cache cache) {
        int size = shape.headSize();
        int half = size / 2;
        for (@Parallel int t = 0; t < count; t++) {
            for (@Parallel int head = 0; head < shape.heads(); head++) {
                for (@Parallel int i = 0; i < half; i++) {
                    int at = head * size + i;
                    rotate(t, i, at, queries, t, at);
                    if (head < shape.keyHeads()) {
                        rotate(t, i, shape.queryWidth() + at, cache.keys, position + t, at);
                        int value = shape.queryWidth() + shape.keyWidth() + at;
                        cache.values.set(position + t, at, projected.get(t, value));
                        cache.values.set(position + t, at + half, projected.get(t, value + half));
                    }
                }
            }
        }
    }

    // Turns an element of a head and its partner in the other half, by an angle that grows with the position.
    private void rotate(int t, int pair, int from, Matrix.Plain to, int row, int column) {
        int half = shape.headSize() / 2;
        float x = projected.get(t, from);
        float y = projected.get(t, from + half);
        float cosine = cosines.get(position + t, pair);
        float sine = sines.get(position + t, pair);
        to.set(row, column, x * cosine - y * sine);
        to.set(row, column + half, x * sine + y * cosine);
    }

    // Several query heads share one head of keys and values.
    private int keyColumn(int head) {
        return head / (shape.heads() / shape.keyHeads()) * shape.headSize();
    }

    private void score(Matrix keys) {
        float scale = 1 / (float) Math.sqrt(shape.headSize());
        for (@Parallel int head = 0; head < shape.heads(); head++) {
            for (@Parallel int t = 0; t < count; t++) {
                for (@Parallel int p = 0; p < position + count; p++) {
                    @Reduce float sum = 0;
                    for (int i = 0; i < shape.headSize(); i++) {
                        sum += queries.get(t, head * shape.headSize() + i) * keys.get(p, keyColumn(head) + i);
                    }
                    scores.set(t * shape.heads() + head, p, p <= position + t ? sum * scale : Float.NEGATIVE_INFINITY);
                }
            }
        }
    }

    private void softmax() {
        int length = position + count;
        for (@Parallel int row = 0; row < count * shape.heads(); row++) {
            float largest = Float.NEGATIVE_INFINITY;
            for (int p = 0; p < length; p++) {
                largest = Math.max(largest, scores.get(row, p));
            }
            @Reduce float total = 0;
            for (int p = 0; p < length; p++) {
                total += (float) Math.exp(scores.get(row, p) - largest);
            }
            for (int p = 0; p < length; p++) {
                scores.set(row, p, (float) Math.exp(scores.get(row, p) - largest) / total);
            }
        }
    }

    private void mix(Matrix values) {
        for (@Parallel int head = 0; head < shape.heads(); head++) {
            for (@Parallel int t = 0; t < count; t++) {
                for (@Parallel int i = 0; i < shape.headSize(); i++) {
                    @Reduce float sum = 0;
                    for (int p = 0; p < position + count; p++) {
                        sum += scores.get(t * shape.heads() + head, p) * values.get(p, keyColumn(head) + i);
                    }
                    mixed.set(t, head * shape.headSize() + i, sum);
                }
            }
        }
    }
}
