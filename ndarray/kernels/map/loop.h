/* A loop applies one function to dense runs of elements. It works on whole blocks only, so that it
 * has no second copy of its code for a tail, which might round or pick a NaN differently. */
#ifndef TARRY_KERNELS_MAP_LOOP_H
#define TARRY_KERNELS_MAP_LOOP_H

#include "ndarray/kernels/base/dtype.h"

#define TARRY__MAX_OPERANDS 3

/* A block has as many elements as this holds of the loop's narrowest dtype. */
#define TARRY__BLOCK_BYTES 64

/* `count` is a whole number of blocks. The result is apart from each operand, or exactly on it. */
typedef void (*tarry__loop_fn)(void *result, const void *const *operands, int64_t count);

typedef struct {
    tarry__loop_fn fn;
    size_t operand_count;
    tarry_dtype operands[TARRY__MAX_OPERANDS];
    tarry_dtype result;
} tarry__loop;

/* Runs the loop on any number of elements, padding the last block. */
void tarry__loop_run(const tarry__loop *loop, void *result, const void *const *operands,
                     int64_t count);

#endif
