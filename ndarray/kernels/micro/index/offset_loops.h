/* The vector loops that turn indices and flags into offsets. */
#ifndef TARRY_KERNELS_MICRO_INDEX_OFFSET_LOOPS_H
#define TARRY_KERNELS_MICRO_INDEX_OFFSET_LOOPS_H

#include <stdbool.h>
#include <stdint.h>

#include "ndarray/kernels/simd/isa_name.h"

/* A loop that keeps some of its input may write this many entries after the last that it keeps. */
#define TARRY__KEEPING_SLACK 8

/* The axis that indices are for. */
typedef struct {
    int64_t size, stride;
    int64_t wrap;   /* is added to a negative index: the size, or 0 to refuse those */
    bool is_narrow; /* the indices are int32, rather than int64 */
} tarry__indexed_axis;

/* It is negative unless the index, already wrapped, lies within the size. */
static inline int64_t tarry__index_fault(int64_t index, int64_t size) {
    return index | (int64_t)((uint64_t)size - 1 - (uint64_t)index);
}

typedef struct {
    bool (*all_fit)(const void *indices, int64_t count, const tarry__indexed_axis *axis);
    /* Moves each offset along the axis by its index, and tells whether they all fit. */
    bool (*advance)(int64_t *offsets, const void *indices, int64_t count,
                    const tarry__indexed_axis *axis);
    /* offsets[i] = first + i * step */
    void (*count_up)(int64_t *offsets, int64_t count, int64_t first, int64_t step);

    int64_t (*count_true)(const uint8_t *flags, int64_t count);
    /* As `count_up`, but keeps only those whose flags are true, and counts them. */
    int64_t (*keep_true)(int64_t *offsets, const uint8_t *flags, int64_t count, int64_t first,
                         int64_t step);
    /* Keeps the offsets in [least, end) with their places in the list, and counts them. */
    int64_t (*keep_between)(int64_t *kept, int64_t *places, const int64_t *offsets, int64_t count,
                            int64_t least, int64_t end);
} tarry__offset_loops;

extern const tarry__offset_loops TARRY__ISA_NAME(tarry__offsets);

#endif
