// The benchmark's kernels as anyone would first write them, once for C with OpenMP, CUDA and OpenCL.
// Each takes its buffers, the output last, then the sizes m, n and k. The outer parallel loop always counts to m.
#if defined(__OPENCL_VERSION__)
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define ENTRY __kernel
#define GLOBAL __global
#define HELPER static
#define INDEX_X ((int)get_global_id(0))
#define INDEX_Y ((int)get_global_id(1))
#define INCREMENT(place) atomic_inc(&(place))
#define cosf cos
#define expf exp
#define fabsf fabs
#define logf log
#define sinf sin
#define sqrtf sqrt
#elif defined(__CUDACC__)
#define ENTRY static __global__
#define GLOBAL
#define HELPER static __device__
#define INDEX_X ((int)(blockIdx.x * blockDim.x + threadIdx.x))
#define INDEX_Y ((int)(blockIdx.y * blockDim.y + threadIdx.y))
#define INCREMENT(place) atomicAdd(&(place), 1)
#else
#include <math.h>
#define ENTRY static
#define GLOBAL
#define HELPER static
#define INCREMENT(place) _Pragma("omp atomic")(place)++
#endif

#ifdef INDEX_X
#define EACH_I                                                                                                         \
    const int i = INDEX_X;                                                                                             \
    if (i < m)
#define EACH_I_J                                                                                                       \
    const int i = INDEX_Y, j = INDEX_X;                                                                                \
    if (i < m && j < n)
#else
#define EACH_I _Pragma("omp parallel for") for (int i = 0; i < m; i++)
#define EACH_I_J EACH_I for (int j = 0; j < n; j++)
#endif

#define IN(Type) GLOBAL const Type *__restrict
#define OUT(Type) GLOBAL Type *__restrict
#define KERNEL(name, ...) ENTRY void name(__VA_ARGS__, int m, int n, int k)

#define PRODUCT(name, Type, b_index)                                                                                   \
    KERNEL(name, IN(Type) a, IN(Type) b, OUT(Type) c) {                                                                \
        EACH_I_J {                                                                                                     \
            Type total = 0;                                                                                            \
            for (int p = 0; p < k; p++) total += a[i * k + p] * b[b_index];                                            \
            c[i * n + j] = total;                                                                                      \
        }                                                                                                              \
    }
PRODUCT(product, float, (p * n + j))
PRODUCT(product_transposed, float, (j * k + p))
PRODUCT(product_double, double, (p * n + j))
PRODUCT(product_int, int, (p * n + j))

#ifdef INDEX_X
// A thread for each row would leave a GPU idle, and nobody would write that.
PRODUCT(product_ikj, float, (p * n + j))
#else
KERNEL(product_ikj, IN(float) a, IN(float) b, OUT(float) c) {
    EACH_I {
        for (int j = 0; j < n; j++) c[i * n + j] = 0;
        for (int p = 0; p < k; p++)
            for (int j = 0; j < n; j++) c[i * n + j] += a[i * k + p] * b[p * n + j];
    }
}

// Grids have no plain way to write a reduction.
KERNEL(sum, IN(float) x, OUT(float) result) {
    float total = 0;
#pragma omp parallel for simd reduction(+ : total)
    for (int i = 0; i < m; i++) total += x[i];
    result[0] = total;
}
#endif

KERNEL(dense, IN(float) a, IN(float) b, IN(float) bias, OUT(float) c) {
    EACH_I_J {
        float total = bias[j];
        for (int p = 0; p < k; p++) total += a[i * k + p] * b[p * n + j];
        c[i * n + j] = total > 0 ? total : 0;
    }
}

KERNEL(distances, IN(float) a, IN(float) b, OUT(float) c) {
    EACH_I_J {
        float total = 0;
        for (int p = 0; p < k; p++) {
            float difference = a[i * k + p] - b[j * k + p];
            total += difference * difference;
        }
        c[i * n + j] = sqrtf(total);
    }
}

KERNEL(min_plus, IN(float) a, IN(float) b, OUT(float) c) {
    EACH_I_J {
        float best = INFINITY;
        for (int p = 0; p < k; p++) {
            float length = a[i * k + p] + b[p * n + j];
            best = length < best ? length : best;
        }
        c[i * n + j] = best;
    }
}

// m filters of 3 x 3, over k channels of 130 x 130 pixels.
KERNEL(convolution, IN(float) in, IN(float) weights, OUT(float) out) {
    EACH_I_J {
        float total = 0;
        for (int c = 0; c < k; c++)
            for (int u = 0; u < 3; u++)
                for (int v = 0; v < 3; v++)
                    total += in[(c * 130 + j / 128 + u) * 130 + j % 128 + v] * weights[((i * k + c) * 3 + u) * 3 + v];
        out[i * n + j] = total;
    }
}

KERNEL(nearest, IN(float) points, IN(float) centres, OUT(float) out) {
    EACH_I {
        float best = INFINITY;
        for (int j = 0; j < n; j++) {
            float total = 0;
            for (int p = 0; p < k; p++) {
                float gap = points[i * k + p] - centres[j * k + p];
                total += gap * gap;
            }
            best = total < best ? total : best;
        }
        out[i] = best;
    }
}

KERNEL(quantised, IN(signed char) weights, IN(float) scales, IN(float) x, OUT(float) y) {
    EACH_I {
        float total = 0;
        for (int j = 0; j < n; j++) total += (float)weights[i * n + j] * scales[(i * n + j) / 32] * x[j];
        y[i] = total;
    }
}

// The norm shares the sum's loop, where it costs next to nothing, so that a grid has a thread for each element.
KERNEL(cosines, IN(float) a, IN(float) b, OUT(float) c) {
    EACH_I_J {
        float square = 0, total = 0;
        for (int p = 0; p < k; p++) {
            square += a[i * k + p] * a[i * k + p];
            total += a[i * k + p] * b[j * k + p];
        }
        c[i * n + j] = total / sqrtf(square);
    }
}

KERNEL(nbody, IN(float) bodies, OUT(float) forces) {
    EACH_I {
        float x = 0, y = 0, z = 0;
        for (int j = 0; j < n; j++) {
            float dx = bodies[4 * j] - bodies[4 * i], dy = bodies[4 * j + 1] - bodies[4 * i + 1];
            float dz = bodies[4 * j + 2] - bodies[4 * i + 2];
            float square = dx * dx + dy * dy + dz * dz + 0.01f;
            float pull = bodies[4 * j + 3] / (square * sqrtf(square));
            x += dx * pull;
            y += dy * pull;
            z += dz * pull;
        }
        forces[3 * i] = x;
        forces[3 * i + 1] = y;
        forces[3 * i + 2] = z;
    }
}

KERNEL(dft, IN(float) real, IN(float) imaginary, OUT(float) spectrum) {
    EACH_I {
        float x = 0, y = 0;
        for (int t = 0; t < n; t++) {
            float angle = 6.2831855f * (float)(i * t % n) / (float)n;
            float cosine = cosf(angle), sine = sinf(angle);
            x += real[t] * cosine + imaginary[t] * sine;
            y += imaginary[t] * cosine - real[t] * sine;
        }
        spectrum[2 * i] = x;
        spectrum[2 * i + 1] = y;
    }
}

KERNEL(mandelbrot, IN(float) view, OUT(int) counts) {
    EACH_I_J {
        float real = view[0] + view[2] * (float)j, imaginary = view[1] + view[2] * (float)i, x = 0, y = 0;
        int count = 0;
        while (count < k && x * x + y * y <= 4) {
            float next = x * x - y * y + real;
            y = 2 * x * y + imaginary;
            x = next;
            count++;
        }
        counts[i * n + j] = count;
    }
}

HELPER float normal(float x) {
    float t = 1 / (1 + 0.2316419f * fabsf(x));
    float series = t * (0.31938154f + t * (-0.35656378f + t * (1.7814779f + t * (-1.821256f + t * 1.3302745f))));
    float tail = 0.3989423f * expf(-x * x / 2) * series;
    return x < 0 ? tail : 1 - tail;
}

KERNEL(black_scholes, IN(float) price, IN(float) strike, IN(float) years, OUT(float) call) {
    EACH_I {
        float spread = 0.3f * sqrtf(years[i]);
        float d = (logf(price[i] / strike[i]) + 0.02f * years[i]) / spread + spread / 2;
        call[i] = price[i] * normal(d) - strike[i] * expf(-0.02f * years[i]) * normal(d - spread);
    }
}

HELPER int inside(int index, int size) {
    return index < 0 ? 0 : index >= size ? size - 1 : index;
}

KERNEL(blur, IN(float) image, IN(float) weights, OUT(float) blurred) {
    EACH_I_J {
        float total = 0;
        for (int y = 0; y < k; y++)
            for (int x = 0; x < k; x++)
                total += weights[y * k + x] * image[inside(i + y - k / 2, m) * n + inside(j + x - k / 2, n)];
        blurred[i * n + j] = total;
    }
}

KERNEL(stencil, IN(float) old, OUT(float) next) {
    EACH_I_J {
        int at = i * n + j;
        if (i > 0 && i < m - 1 && j > 0 && j < n - 1)
            next[at] = 0.25f * (old[at - n] + old[at - 1] + old[at + 1] + old[at + n]);
        else
            next[at] = old[at];
    }
}

KERNEL(saxpy, IN(float) x, OUT(float) y) {
    EACH_I y[i] += 0.5f * x[i];
}

KERNEL(transpose, IN(float) a, OUT(float) b) {
    EACH_I_J b[i * n + j] = a[j * m + i];
}

KERNEL(matrix_vector, IN(float) a, IN(float) x, OUT(float) y) {
    EACH_I {
        float total = 0;
        for (int j = 0; j < n; j++) total += a[i * n + j] * x[j];
        y[i] = total;
    }
}

KERNEL(softmax, IN(float) x, OUT(float) y) {
    EACH_I {
        float largest = -INFINITY, total = 0;
        for (int j = 0; j < n; j++) largest = x[i * n + j] > largest ? x[i * n + j] : largest;
        for (int j = 0; j < n; j++) {
            float power = expf(x[i * n + j] - largest);
            y[i * n + j] = power;
            total += power;
        }
        for (int j = 0; j < n; j++) y[i * n + j] /= total;
    }
}

KERNEL(sparse, IN(int) starts, IN(int) columns, IN(float) values, IN(float) x, OUT(float) y) {
    EACH_I {
        float total = 0;
        for (int at = starts[i]; at < starts[i + 1]; at++) total += values[at] * x[columns[at]];
        y[i] = total;
    }
}

KERNEL(histogram, IN(int) values, OUT(int) bins) {
    EACH_I {
        INCREMENT(bins[values[i]]);
    }
}

#define EACH_KERNEL(X)                                                                                                 \
    X(product), X(product_transposed), X(product_double), X(product_int), X(product_ikj), X(dense), X(distances),      \
        X(min_plus), X(convolution), X(nearest), X(quantised), X(cosines), X(nbody), X(dft), X(mandelbrot),            \
        X(black_scholes), X(blur), X(stencil), X(saxpy), X(transpose), X(matrix_vector), X(softmax), X(sparse),        \
        X(histogram)
