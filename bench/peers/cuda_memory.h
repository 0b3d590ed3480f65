// What the CUDA peers share: the buffers on the device, and timing.
#pragma once

#include <cuda_runtime.h>

#include "peer.h"

static void *memory[MAX_BUFFERS];
static cudaEvent_t started, ended;

static void check(cudaError_t result) {
    require(result == cudaSuccess, cudaGetErrorString(result));
}

static void create_events(void) {
    check(cudaEventCreate(&started));
    check(cudaEventCreate(&ended));
}

static void upload(const job *work) {
    for (int i = 0; i < work->count; i++) {
        check(cudaMalloc(&memory[i], work->bytes[i]));
        check(cudaMemcpy(memory[i], work->buffers[i], work->bytes[i], cudaMemcpyHostToDevice));
    }
    check(cudaDeviceSynchronize());
}

static double time_on_device(void (*enqueue)(const job *), const job *work) {
    if (work->nest_runs) {
        double start = now();
        enqueue(work);
        check(cudaStreamSynchronize(0));
        return now() - start;
    }
    float milliseconds = 0;
    check(cudaEventRecord(started));
    enqueue(work);
    check(cudaEventRecord(ended));
    check(cudaEventSynchronize(ended));
    check(cudaEventElapsedTime(&milliseconds, started, ended));
    return milliseconds / 1000.0;
}

void peer_fetch(const job *work) {
    for (int i = 0; i < work->count; i++)
        if (is_output(work, i)) check(cudaMemcpy(work->buffers[i], memory[i], work->bytes[i], cudaMemcpyDeviceToHost));
}

void peer_release(const job *work) {
    for (int i = 0; i < work->count; i++) check(cudaFree(memory[i]));
}
