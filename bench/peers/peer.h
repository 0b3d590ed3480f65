// A peer is a program that times kernels for the benchmark: serve.c, and one file that gives the functions below.
// It ends at the first error.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { MAX_BUFFERS = 9 };

typedef struct {
    char kernel[64];
    int dimensions; // of its parallel loops
    int m, n, k;
    int count;     // of buffers
    int outputs;   // a bit for each buffer that is one
    int nest_runs; // 0 for a kernel; a nest runs at most so often, and is timed by the host's clock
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
bool is_output(const job *work, int buffer);
bool has_blas_routine(const job *work);
void require(bool holds, const char *what);

#ifdef __cplusplus
}
#endif
