/* The vector loops of running sums. Each lane follows one line, in order, so the bits are those of
 * base/total.h. */
#ifndef TARRY_KERNELS_MICRO_REDUCE_SCAN_LOOPS_H
#define TARRY_KERNELS_MICRO_REDUCE_SCAN_LOOPS_H

#include "ndarray/kernels/base/dtype.h"
#include "ndarray/kernels/simd/isa_name.h"

#define TARRY__MOST_SCAN_LINES 1024

/* The total of each line: a double, or for integers a uint64. Up to a multiple of 8, those after
 * the last row repeat its own. */
typedef struct {
    _Alignas(64) double values[TARRY__MOST_SCAN_LINES];
    _Alignas(64) double excesses[TARRY__MOST_SCAN_LINES];
} tarry__scan_totals;

/* A stretch of some lines, which are the rows or the columns of a matrix. `to` is laid out like
 * `from`, and is the same memory or apart from it. */
typedef struct {
    void *to;
    const void *from;
    int64_t lines, length;
    int64_t stride; /* from row to row, in elements */
    bool continues; /* from the totals that the last stretch left */
    tarry__scan_totals *totals;
    int64_t first_total; /* a multiple of 8 */
} tarry__scan_stretch;

/* Gives false if a sum of float64 was not finite. The results are then wrong. */
typedef bool (*tarry__scan_fn)(const tarry__scan_stretch *stretch);

typedef struct {
    tarry__scan_fn rows, columns;
    tarry__scan_fn row_totals; /* as `rows`, but it leaves only the totals, and has no `to` */
} tarry__scan_loops;

/* For float32, float64 and uint64. */
extern const tarry__scan_loops TARRY__ISA_NAME(tarry__scans)[TARRY__DTYPE_COUNT];

#endif
