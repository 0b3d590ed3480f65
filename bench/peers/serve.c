// Answers the benchmark's requests, one a line: KERNEL DIMENSIONS M N K BUFFERS OUTPUTS NEST_RUNS MILLISECONDS.
// The buffers are the files 0, 1, ... of the working folder, and the first run's outputs go to the file `result`.
// The answer is the seconds of each run, the first included, or an empty line when there is no such kernel.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "peer.h"

enum { MIN_RUNS = 4, MAX_RUNS = 2000, PAGE_BYTES = 4096 };

double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

bool is_named(const job *work, const char *kernel) {
    return strcmp(work->kernel, kernel) == 0;
}

bool is_output(const job *work, int buffer) {
    return work->outputs >> buffer & 1;
}

bool has_blas_routine(const job *work) {
    return is_named(work, "product") || is_named(work, "product_ikj") || is_named(work, "product_transposed") ||
           is_named(work, "product_double") || is_named(work, "matrix_vector") || is_named(work, "saxpy");
}

void require(bool holds, const char *what) {
    if (holds) return;
    printf("failed: %s\n", what);
    exit(1);
}

static void read_buffer(job *work, int index) {
    const char name[] = {(char)('0' + index), 0};
    struct stat status;
    FILE *file = fopen(name, "rb");
    require(file && fstat(fileno(file), &status) == 0, "opening a buffer");
    size_t bytes = work->bytes[index] = (size_t)status.st_size;
    require(posix_memalign(&work->buffers[index], PAGE_BYTES, bytes) == 0, "allocating a buffer");
    require(fread(work->buffers[index], 1, bytes, file) == bytes && fclose(file) == 0, "reading a buffer");
}

static void write_result(const job *work) {
    FILE *file = fopen("result", "wb");
    require(file != NULL, "opening the result");
    for (int i = 0; i < work->count; i++)
        if (is_output(work, i))
            require(fwrite(work->buffers[i], 1, work->bytes[i], file) == work->bytes[i], "writing the result");
    require(fclose(file) == 0, "closing the result");
}

static void measure(const job *work, double seconds) {
    double last = peer_run(work);
    printf("%.9f", last);
    peer_fetch(work);
    write_result(work);
    int most = work->nest_runs ? work->nest_runs : MAX_RUNS;
    double end = now() + seconds;
    for (int runs = 1; runs < MIN_RUNS || (runs < most && now() < end); runs++) {
        // A slow nest is not repeated. Its first run gets more time, since it may load a library.
        if (work->nest_runs && last > seconds + (runs == 1 ? 1 : 0)) break;
        last = peer_run(work);
        printf(" %.9f", last);
    }
    peer_release(work);
}

static int next_number(char **rest) {
    return (int)strtol(*rest, rest, 10);
}

static void serve(char *line) {
    job work = {0};
    snprintf(work.kernel, sizeof work.kernel, "%s", strsep(&line, " "));
    require(line != NULL, "reading the request");
    int *fields[] = {&work.dimensions, &work.m, &work.n, &work.k, &work.count, &work.outputs, &work.nest_runs};
    for (size_t i = 0; i < sizeof fields / sizeof *fields; i++) *fields[i] = next_number(&line);
    require(work.count >= 1 && work.count <= MAX_BUFFERS, "counting the buffers");
    for (int i = 0; i < work.count; i++) read_buffer(&work, i);
    if (peer_prepare(&work)) measure(&work, next_number(&line) / 1000.0);
    for (int i = 0; i < work.count; i++) free(work.buffers[i]);
    puts("");
}

int main(void) {
    setvbuf(stdout, NULL, _IOLBF, 0);
    puts(peer_start());
    for (char line[256]; fgets(line, sizeof line, stdin);) serve(line);
    return 0;
}
