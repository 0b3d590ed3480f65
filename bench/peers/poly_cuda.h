// What PolyBench's two CUDA peers share: launching a lambda over a range, and serving a request.
#pragma once

#include <math.h>

#include "cuda_memory.h"

#define BODY [=] __device__

template <class F> __global__ void kernel1(int x0, int x1, F f) {
    int x = x0 + blockIdx.x * blockDim.x + threadIdx.x;
    if (x < x1) f(x);
}

template <class F> __global__ void kernel2(int y0, int y1, int x0, int x1, F f) {
    int x = x0 + blockIdx.x * blockDim.x + threadIdx.x, y = y0 + blockIdx.y * blockDim.y + threadIdx.y;
    if (x < x1 && y < y1) f(y, x);
}

template <class F> __global__ void kernel3(int z0, int y0, int y1, int x0, int x1, F f) {
    int x = x0 + blockIdx.x * blockDim.x + threadIdx.x, y = y0 + blockIdx.y * blockDim.y + threadIdx.y;
    if (x < x1 && y < y1) f(z0 + (int)blockIdx.z, y, x);
}

// These run f over half-open ranges, the outermost first.
template <class F> void each(int x0, int x1, F f) {
    if (x1 <= x0) return;
    kernel1<<<dim3((x1 - x0 + 127) / 128), dim3(128)>>>(x0, x1, f);
    check(cudaGetLastError());
}

template <class F> void each(int y0, int y1, int x0, int x1, F f) {
    if (x1 <= x0 || y1 <= y0) return;
    kernel2<<<dim3((x1 - x0 + 31) / 32, (y1 - y0 + 7) / 8), dim3(32, 8)>>>(y0, y1, x0, x1, f);
    check(cudaGetLastError());
}

template <class F> void each(int z0, int z1, int y0, int y1, int x0, int x1, F f) {
    if (x1 <= x0 || y1 <= y0 || z1 <= z0) return;
    kernel3<<<dim3((x1 - x0 + 31) / 32, (y1 - y0 + 7) / 8, z1 - z0), dim3(32, 8)>>>(z0, y0, y1, x0, x1, f);
    check(cudaGetLastError());
}

static bool call_kernel(const job *work, void *const *arrays);

bool peer_prepare(const job *work) {
    if (!call_kernel(work, NULL)) return false;
    upload(work);
    return true;
}

static void enqueue_kernel(const job *work) {
    call_kernel(work, memory);
}

double peer_run(const job *work) {
    return time_on_device(enqueue_kernel, work);
}
