package org.example.llm;

import java.util.ArrayList;
import java.util.List;

/** A model's parameters. {@code output} may be the same matrix as {@code embedding}. */
record Weights(Shape shape, Format format, Matrix embedding, List<Layer> layers, Matrix norm, Matrix output) {
    /** The rows of {@code queryKeyValue} are those of the three projections in turn. A norm is one row. */
    record Layer(Matrix attentionNorm, Matrix queryKeyValue, Matrix attentionOutput, Matrix feedForwardNorm,
            Matrix gate, Matrix up, Matrix down) { }

    /** Gives tensors by their names in Hugging Face's {@code LlamaForCausalLM}. */
    interface Source {
        void read(String name, Matrix into, int firstRow, int rows);
    }

    static Weights read(Shape shape, Format format, boolean isTied, Source source) {
        int width = shape.width();
        int queries = shape.queryWidth();
        int keys = shape.keyWidth();
        List<Layer> layers = new ArrayList<>();
        for (int i = 0; i < shape.layers(); i++) {
            String layer = "model.layers." + i + ".";
            Matrix queryKeyValue = format.weights(queries + 2 * keys, width);
            source.read(layer + "self_attn.q_proj.weight", queryKeyValue, 0, queries);
            source.read(layer + "self_attn.k_proj.weight", queryKeyValue, queries, keys);
            source.read(layer + "self_attn.v_proj.weight", queryKeyValue, queries + keys, keys);
            layers.add(new Layer(fill(source, layer + "input_layernorm", new Matrix.Floats(1, width)), queryKeyValue,
                    fill(source, layer + "self_attn.o_proj", format.weights(width, queries)),
                    fill(source, layer + "post_attention_layernorm", new Matrix.Floats(1, width)),
                    fill(source, layer + "mlp.gate_proj", format.weights(shape.hidden(), width)),
                    fill(source, layer + "mlp.up_proj", format.weights(shape.hidden(), width)),
                    fill(source, layer + "mlp.down_proj", format.weights(width, shape.hidden()))));
        }
        Matrix embedding = fill(source, "model.embed_tokens", format.weights(shape.vocabulary(), width));
        Matrix output = isTied ? embedding : fill(source, "lm_head", format.weights(shape.vocabulary(), width));
        return new Weights(shape, format, embedding, layers, fill(source, "model.norm", new Matrix.Floats(1, width)),
                output);
    }

    private static Matrix fill(Source source, String name, Matrix matrix) {
        source.read(name + ".weight", matrix, 0, matrix.rows);
        return matrix;
    }

    /** Returns the bytes of the matrices that each token is multiplied by. */
    long bytesForAToken() {
        return output.bytes() + layers.stream().mapToLong(layer -> layer.queryKeyValue.bytes()
                + layer.attentionOutput.bytes() + layer.gate.bytes() + layer.up.bytes() + layer.down.bytes()).sum();
    }
}
