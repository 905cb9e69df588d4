/* The three steps of a tiled Cholesky factorisation, in plain C on plain memory. Each changes its
 * first tile and reads the others. */
#ifndef EXAMPLES_TILE_KERNELS_H
#define EXAMPLES_TILE_KERNELS_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    double *first;
    int64_t rows, columns;
    int64_t stride; /* from one row to the next */
} tile;

/* False means that the matrix is not positive definite. */
typedef bool (*tile_kernel)(const tile *tiles);

/* A becomes the L with L * L' = A. Only the lower triangle is used. */
bool factor_tile(const tile *a);

/* B becomes the X with X * L' = B. */
bool solve_tile(const tile *b_and_l);

/* C becomes C - A * B'. */
bool update_tile(const tile *c_a_and_b);

#endif
