// A peer is a program that times kernels for the benchmark: serve.c, and one file that gives the functions below.
// It ends at the first error.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { MAX_BUFFERS = 5 };

typedef struct {
    char kernel[64];
    int dimensions; // of its parallel loops
    int m, n, k;
    int count; // of buffers; the last is the output
    void *buffers[MAX_BUFFERS];
    size_t bytes[MAX_BUFFERS];
} job;

// Returns one line that says what will run.
const char *peer_start(void);
// False when this peer has no such kernel.
bool peer_prepare(const job *work);
// Returns the seconds that one run took.
double peer_run(const job *work);
void peer_fetch(const job *work);
void peer_release(const job *work);

// From serve.c.
double now(void);
bool is_named(const job *work, const char *kernel);
bool has_blas_routine(const job *work);
void require(bool holds, const char *what);

#ifdef __cplusplus
}
#endif
