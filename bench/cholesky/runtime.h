/* What a task runtime has to offer for a tiled Cholesky factorisation. Each links with measure.c
 * and with the example's tile kernels. */
#ifndef BENCH_CHOLESKY_RUNTIME_H
#define BENCH_CHOLESKY_RUNTIME_H

#include <stddef.h>

#include "examples/tile_kernels.h"

/* The tile's side divides the matrix's. */
typedef struct {
    double *elements;
    int64_t side, tile_side;
    int64_t grid; /* tiles along a side */
} bench_matrix;

/* Tiles are numbered in row-major order. The first is written, and the others are read. */
typedef struct {
    tile_kernel kernel;
    int tiles[3];
    int tile_count;
} bench_step;

void runtime_open(int workers);

/* Runs the steps on the matrix. Gives the nanoseconds from before it makes the tiles until they are
 * gone and the whole matrix can be read. */
double runtime_factor(const bench_matrix *matrix, const bench_step *steps, size_t count);

void runtime_close(void);

#endif
