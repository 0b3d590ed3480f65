// The twins of GroupKernels.java, once for CUDA and OpenCL. They take their arguments as those of kernels.h do.
#include "group_shapes.h"
#include "kernels.h"

#ifdef __OPENCL_VERSION__
#define LOCAL __local
#define LOCAL_POINTER __local
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#define ITEM_X ((int)get_local_id(0))
#define ITEM_Y ((int)get_local_id(1))
#define GROUP_X ((int)get_group_id(0))
#define GROUP_Y ((int)get_group_id(1))
#define fmaxf fmax
#else
#define LOCAL __shared__
#define LOCAL_POINTER
#define BARRIER() __syncthreads()
#define ITEM_X ((int)threadIdx.x)
#define ITEM_Y ((int)threadIdx.y)
#define GROUP_X ((int)blockIdx.x)
#define GROUP_Y ((int)blockIdx.y)
#endif

KERNEL(tiled_product, IN(float) a, IN(float) b, OUT(float) c) {
    LOCAL float left[TILE * TILE], right[TILE * TILE];
    int x = ITEM_X, y = ITEM_Y;
    float total = 0;
    for (int first = 0; first < k; first += TILE) {
        left[y * TILE + x] = a[INDEX_Y * k + first + x];
        right[y * TILE + x] = b[(first + y) * n + INDEX_X];
        BARRIER();
        for (int p = 0; p < TILE; p++) total += left[y * TILE + p] * right[p * TILE + x];
        BARRIER();
    }
    c[INDEX_Y * n + INDEX_X] = total;
}

HELPER inline float group_sum(LOCAL_POINTER float *partial, float own, int items) {
    int id = ITEM_X;
    partial[id] = own;
    BARRIER();
    for (int stride = items / 2; stride > 0; stride /= 2) {
        if (id < stride) partial[id] += partial[id + stride];
        BARRIER();
    }
    return partial[0];
}

KERNEL(tree_sums, IN(float) x, OUT(float) sums) {
    LOCAL float partial[LINE];
    float total = group_sum(partial, x[INDEX_X], LINE);
    if (ITEM_X == 0) sums[GROUP_X] = total;
}

KERNEL(byte_rows, IN(signed char) weights, IN(float) scales, IN(float) x, OUT(float) y) {
    LOCAL float partial[ROW_ITEMS];
    int row = GROUP_X;
    float even = 0, odd = 0;
    for (int j = 4 * ITEM_X; j < n; j += 4 * ROW_ITEMS) {
        float scale = scales[row * (n / BLOCK_WEIGHTS) + j / BLOCK_WEIGHTS];
        int at = row * n + j;
        even += scale * (weights[at] * x[j] + weights[at + 2] * x[j + 2]);
        odd += scale * (weights[at + 1] * x[j + 1] + weights[at + 3] * x[j + 3]);
    }
    float total = group_sum(partial, even + odd, ROW_ITEMS);
    if (ITEM_X == 0) y[row] = total;
}

KERNEL(nibble_rows, IN(signed char) weights, IN(float) scales, IN(float) x, OUT(float) y) {
    int row = INDEX_X / 32, lane = INDEX_X % 32;
    float own = 0;
    for (int j = lane; j < n / 2; j += 32) {
        int block = j / (BLOCK_WEIGHTS / 2), at = block * BLOCK_WEIGHTS + j % (BLOCK_WEIGHTS / 2);
        int pair = weights[row * (n / 2) + j];
        own += scales[row * (n / BLOCK_WEIGHTS) + block] *
               (((pair & 15) - 8) * x[at] + ((pair >> 4 & 15) - 8) * x[at + BLOCK_WEIGHTS / 2]);
    }
#ifdef __OPENCL_VERSION__ // OpenCL 1.2 has no SIMD groups
    LOCAL float partial[HEAD_ITEMS];
    partial[ITEM_X] = own;
    BARRIER();
    for (int other = 1; lane == 0 && other < 32; other++) own += partial[ITEM_X + other];
#else
    for (int distance = 16; distance > 0; distance /= 2) own += __shfl_xor_sync(~0U, own, distance);
#endif
    if (lane == 0) y[row] = own;
}

KERNEL(cached_attention, IN(float) queries, IN(float) keys, IN(float) values, IN(int) spans, OUT(float) out) {
    LOCAL float query[HEAD], scores[MOST_POSITIONS], partial[HEAD_ITEMS];
    int id = ITEM_X, first = spans[2 * GROUP_X], length = spans[2 * GROUP_X + 1];
    if (id < HEAD) query[id] = queries[GROUP_X * HEAD + id];
    BARRIER();
    float top = -INFINITY;
    for (int t = id; t < length; t += HEAD_ITEMS) {
        float score = 0;
        for (int d = 0; d < HEAD; d++) score += query[d] * keys[(first + t) * HEAD + d];
        scores[t] = score;
        top = fmaxf(top, score);
    }
    partial[id] = top;
    BARRIER();
    for (int stride = HEAD_ITEMS / 2; stride > 0; stride /= 2) {
        if (id < stride) partial[id] = fmaxf(partial[id], partial[id + stride]);
        BARRIER();
    }
    top = partial[0];
    BARRIER();
    float own = 0;
    for (int t = id; t < length; t += HEAD_ITEMS) {
        scores[t] = expf(scores[t] - top);
        own += scores[t];
    }
    float total = group_sum(partial, own, HEAD_ITEMS);
    if (id < HEAD) {
        float mixed = 0;
        for (int t = 0; t < length; t++) mixed += scores[t] * values[(first + t) * HEAD + id];
        out[GROUP_X * HEAD + id] = mixed / total;
    }
}

KERNEL(block_scan, IN(int) x, OUT(int) sums) {
    LOCAL int line[LINE];
    int id = ITEM_X;
    line[id] = x[INDEX_X];
    BARRIER();
    for (int distance = 1; distance < LINE; distance *= 2) {
        int earlier = id >= distance ? line[id - distance] : 0;
        BARRIER();
        line[id] += earlier;
        BARRIER();
    }
    sums[INDEX_X] = line[id];
}

KERNEL(tiled_stencil, IN(float) in, OUT(float) out) {
    LOCAL float tile[APRON * APRON];
    for (int y = ITEM_Y; y < APRON; y += TILE) {
        for (int x = ITEM_X; x < APRON; x += TILE) {
            int i = min(max(GROUP_Y * TILE + y - RADIUS, 0), m - 1);
            int j = min(max(GROUP_X * TILE + x - RADIUS, 0), n - 1);
            tile[y * APRON + x] = in[i * n + j];
        }
    }
    BARRIER();
    float total = 0;
    for (int y = 0; y <= 2 * RADIUS; y++)
        for (int x = 0; x <= 2 * RADIUS; x++) total += tile[(ITEM_Y + y) * APRON + ITEM_X + x];
    out[INDEX_Y * n + INDEX_X] = total;
}

KERNEL(bitonic_sort, IN(int) x, OUT(int) sorted) {
    LOCAL int line[LINE];
    int id = ITEM_X;
    line[id] = x[INDEX_X];
    BARRIER();
    for (int size = 2; size <= LINE; size *= 2) {
        for (int distance = size / 2; distance > 0; distance /= 2) {
            int partner = id ^ distance;
            if (partner > id) {
                int low = line[id], high = line[partner];
                if (((id & size) == 0) == (low > high)) {
                    line[id] = high;
                    line[partner] = low;
                }
            }
            BARRIER();
        }
    }
    sorted[INDEX_X] = line[id];
}
