package uk.ac.manchester.tornado.api.utils;

import gyre.internal.Intrinsics;
import gyre.internal.Storage;
import uk.ac.manchester.tornado.api.types.arrays.Int8Array;

/** Dot products of signed bytes, four at a time, for quantised weights. */
public class QuantizationUtils {
    /** Exists for compatibility: the class has no instance members. */
    public QuantizationUtils() { }

    /** Adds to the accumulator the dot product of the four bytes at each offset. */
    public static int dp4a(Int8Array a, long offsetA, Int8Array b, long offsetB, int accumulator) {
        return Intrinsics.dp4a(fourBytes(a, (int) offsetA), fourBytes(b, (int) offsetB), accumulator);
    }

    /** Adds to the accumulator the dot product of the four bytes at each offset. */
    public static int dp4a(Int8Array a, long offsetA, byte[] b, long offsetB, int accumulator) {
        int at = (int) offsetB;
        return Intrinsics.dp4a(fourBytes(a, (int) offsetA), pack(b[at], b[at + 1], b[at + 2], b[at + 3]), accumulator);
    }

    /** Adds to the accumulator the dot product of the four bytes of a and of b. */
    public static int dp4a_packed(int a, int b, int accumulator) {
        return Intrinsics.dp4a(a, b, accumulator);
    }

    /** Scales a dot product of quantised values back to a real number. */
    public static float dequantizeFusedResult(int dotProduct, float weightScale, float inputScale) {
        return dotProduct * weightScale * inputScale;
    }

    private static int fourBytes(Int8Array array, int at) {
        if ((at & 3) == 0) {
            return Storage.of(array).getInt(at >> 2);
        }
        return pack(array.get(at), array.get(at + 1), array.get(at + 2), array.get(at + 3));
    }

    private static int pack(byte first, byte second, byte third, byte fourth) {
        return first & 0xff | (second & 0xff) << 8 | (third & 0xff) << 16 | fourth << 24;
    }
}
