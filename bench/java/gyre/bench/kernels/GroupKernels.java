package gyre.bench.kernels;

import uk.ac.manchester.tornado.api.KernelContext;
import uk.ac.manchester.tornado.api.math.TornadoMath;
import uk.ac.manchester.tornado.api.types.arrays.ByteArray;
import uk.ac.manchester.tornado.api.types.arrays.FloatArray;
import uk.ac.manchester.tornado.api.types.arrays.IntArray;

/** Kernels as people write them for work-groups. Each has a twin, statement for statement, in peers/groups.h. */
final class GroupKernels {
    static final int TILE = 16;
    static final int LINE = 256;
    static final int ROW_ITEMS = 64;
    static final int BLOCK = 32;
    static final int HEAD = 64;
    static final int HEAD_ITEMS = 128;
    static final int MOST_POSITIONS = 1024;
    static final int RADIUS = 2;
    static final int APRON = TILE + 2 * RADIUS;

    private GroupKernels() { }

    static void tiledProduct(KernelContext context, FloatArray a, FloatArray b, FloatArray c, int n, int k) {
        float[] left = context.allocateFloatLocalArray(TILE * TILE);
        float[] right = context.allocateFloatLocalArray(TILE * TILE);
        int x = context.localIdx;
        int y = context.localIdy;
        float total = 0;
        for (int first = 0; first < k; first += TILE) {
            left[y * TILE + x] = a.get(context.globalIdy * k + first + x);
            right[y * TILE + x] = b.get((first + y) * n + context.globalIdx);
            context.localBarrier();
            for (int p = 0; p < TILE; p++) {
                total += left[y * TILE + p] * right[p * TILE + x];
            }
            context.localBarrier();
        }
        c.set(context.globalIdy * n + context.globalIdx, total);
    }

    private static float groupSum(KernelContext context, float[] partial, float own) {
        int id = context.localIdx;
        partial[id] = own;
        context.localBarrier();
        for (int stride = context.localGroupSizeX / 2; stride > 0; stride /= 2) {
            if (id < stride) {
                partial[id] += partial[id + stride];
            }
            context.localBarrier();
        }
        return partial[0];
    }

    static void treeSums(KernelContext context, FloatArray x, FloatArray sums) {
        float total = groupSum(context, context.allocateFloatLocalArray(LINE), x.get(context.globalIdx));
        if (context.localIdx == 0) {
            sums.set(context.groupIdx, total);
        }
    }

    /** A work-item takes four bytes at a time. Each block of a row has a scale. */
    static void byteRows(KernelContext context, ByteArray weights, FloatArray scales, FloatArray x, FloatArray y,
            int n) {
        int row = context.groupIdx;
        float even = 0;
        float odd = 0;
        for (int j = 4 * context.localIdx; j < n; j += 4 * ROW_ITEMS) {
            float scale = scales.get(row * (n / BLOCK) + j / BLOCK);
            int at = row * n + j;
            even += scale * (weights.get(at) * x.get(j) + weights.get(at + 2) * x.get(j + 2));
            odd += scale * (weights.get(at + 1) * x.get(j + 1) + weights.get(at + 3) * x.get(j + 3));
        }
        float total = groupSum(context, context.allocateFloatLocalArray(ROW_ITEMS), even + odd);
        if (context.localIdx == 0) {
            y.set(row, total);
        }
    }

    /** A SIMD group takes a row. A byte holds a weight of each half of its block. */
    static void nibbleRows(KernelContext context, ByteArray weights, FloatArray scales, FloatArray x, FloatArray y,
            int n) {
        int row = context.globalIdx / 32;
        int lane = context.globalIdx % 32;
        float own = 0;
        for (int j = lane; j < n / 2; j += 32) {
            int block = j / (BLOCK / 2);
            int at = block * BLOCK + j % (BLOCK / 2);
            int pair = weights.get(row * (n / 2) + j);
            own += scales.get(row * (n / BLOCK) + block)
                    * (((pair & 15) - 8) * x.get(at) + ((pair >> 4 & 15) - 8) * x.get(at + BLOCK / 2));
        }
        float total = context.simdSum(own);
        if (lane == 0) {
            y.set(row, total);
        }
    }

    /** A group takes one query, whose place and length in the cache are data. */
    static void cachedAttention(KernelContext context, FloatArray queries, FloatArray keys, FloatArray values,
            IntArray spans, FloatArray out) {
        float[] query = context.allocateFloatLocalArray(HEAD);
        float[] scores = context.allocateFloatLocalArray(MOST_POSITIONS);
        float[] partial = context.allocateFloatLocalArray(HEAD_ITEMS);
        int id = context.localIdx;
        int first = spans.get(2 * context.groupIdx);
        int length = spans.get(2 * context.groupIdx + 1);
        if (id < HEAD) {
            query[id] = queries.get(context.groupIdx * HEAD + id);
        }
        context.localBarrier();
        float top = Float.NEGATIVE_INFINITY;
        for (int t = id; t < length; t += HEAD_ITEMS) {
            float score = 0;
            for (int d = 0; d < HEAD; d++) {
                score += query[d] * keys.get((first + t) * HEAD + d);
            }
            scores[t] = score;
            top = Math.max(top, score);
        }
        partial[id] = top;
        context.localBarrier();
        for (int stride = HEAD_ITEMS / 2; stride > 0; stride /= 2) {
            if (id < stride) {
                partial[id] = Math.max(partial[id], partial[id + stride]);
            }
            context.localBarrier();
        }
        top = partial[0];
        context.localBarrier();
        float own = 0;
        for (int t = id; t < length; t += HEAD_ITEMS) {
            scores[t] = TornadoMath.exp(scores[t] - top);
            own += scores[t];
        }
        float total = groupSum(context, partial, own);
        if (id < HEAD) {
            float mix = 0;
            for (int t = 0; t < length; t++) {
                mix += scores[t] * values.get((first + t) * HEAD + id);
            }
            out.set(context.groupIdx * HEAD + id, mix / total);
        }
    }

    static void blockScan(KernelContext context, IntArray x, IntArray sums) {
        int[] line = context.allocateIntLocalArray(LINE);
        int id = context.localIdx;
        line[id] = x.get(context.globalIdx);
        context.localBarrier();
        for (int distance = 1; distance < LINE; distance *= 2) {
            int earlier = id >= distance ? line[id - distance] : 0;
            context.localBarrier();
            line[id] += earlier;
            context.localBarrier();
        }
        sums.set(context.globalIdx, line[id]);
    }

    static void tiledStencil(KernelContext context, FloatArray in, FloatArray out, int m, int n) {
        float[] tile = context.allocateFloatLocalArray(APRON * APRON);
        for (int y = context.localIdy; y < APRON; y += TILE) {
            for (int x = context.localIdx; x < APRON; x += TILE) {
                int i = Math.min(Math.max(context.groupIdy * TILE + y - RADIUS, 0), m - 1);
                int j = Math.min(Math.max(context.groupIdx * TILE + x - RADIUS, 0), n - 1);
                tile[y * APRON + x] = in.get(i * n + j);
            }
        }
        context.localBarrier();
        float total = 0;
        for (int y = 0; y <= 2 * RADIUS; y++) {
            for (int x = 0; x <= 2 * RADIUS; x++) {
                total += tile[(context.localIdy + y) * APRON + context.localIdx + x];
            }
        }
        out.set(context.globalIdy * n + context.globalIdx, total);
    }

    static void bitonicSort(KernelContext context, IntArray x, IntArray sorted) {
        int[] line = context.allocateIntLocalArray(LINE);
        int id = context.localIdx;
        line[id] = x.get(context.globalIdx);
        context.localBarrier();
        for (int size = 2; size <= LINE; size *= 2) {
            for (int distance = size / 2; distance > 0; distance /= 2) {
                int partner = id ^ distance;
                if (partner > id) {
                    int low = line[id];
                    int high = line[partner];
                    if (((id & size) == 0) == (low > high)) {
                        line[id] = high;
                        line[partner] = low;
                    }
                }
                context.localBarrier();
            }
        }
        sorted.set(context.globalIdx, line[id]);
    }
}
