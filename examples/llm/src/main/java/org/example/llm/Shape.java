package org.example.llm;

/** The sizes and constants of a Llama-family model. {@code frequencies} turn each pair of a head's elements. */
record Shape(int layers, int width, int hidden, int heads, int keyHeads, int headSize, int vocabulary, float epsilon,
        double[] frequencies) {
    /** Returns the frequencies of the plain rotary embedding. */
    static double[] frequencies(int headSize, double theta) {
        double[] all = new double[headSize / 2];
        for (int i = 0; i < all.length; i++) {
            all[i] = Math.pow(theta, -2.0 * i / headSize);
        }
        return all;
    }

    int queryWidth() {
        return heads * headSize;
    }

    int keyWidth() {
        return keyHeads * headSize;
    }
}
