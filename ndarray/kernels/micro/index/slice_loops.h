/* The vector loops that read, write and add to dense slices at listed offsets. */
#ifndef TARRY_KERNELS_MICRO_INDEX_SLICE_LOOPS_H
#define TARRY_KERNELS_MICRO_INDEX_SLICE_LOOPS_H

#include "ndarray/kernels/base/dtype.h"
#include "ndarray/kernels/simd/isa_name.h"

/* Slices of an array, each with a partner in a list of values. */
typedef struct {
    char *data;             /* the slice at offset 0 */
    const int64_t *offsets; /* in elements */
    char *values;
    const int64_t *places; /* of the partners, or NULL if they come in order, as in a gather */
    int64_t pitch;         /* the bytes from one of the values to the next */
    int64_t count, width;  /* of the slices, and the elements in each */
    size_t element_size;
    bool is_far;        /* the slices are unlikely to be in the cache */
    uintptr_t upcoming; /* where the indices of the next batch are likely to be */
    int64_t upcoming_bytes;
} tarry__slice_batch;

typedef void (*tarry__slice_fn)(const tarry__slice_batch *batch);

/* The last three are for floats, and work on the totals of base/total.h. */
typedef struct {
    tarry__slice_fn add;
    void (*start_totals)(double *totals, const void *elements, int64_t count);
    tarry__slice_fn add_to_totals; /* which are the batch's data */
    /* Rounds each total into its element. One that has got nothing leaves its element's bits alone.
     */
    void (*finish_totals)(void *elements, double *totals, int64_t count);
} tarry__adding_loops;

typedef struct {
    tarry__slice_fn gather, scatter;
    tarry__adding_loops adding[TARRY__DTYPE_COUNT]; /* of the integers, only unsigned ones */
} tarry__slice_loops;

extern const tarry__slice_loops TARRY__ISA_NAME(tarry__slicing);

#endif
