/* A template: the tiles of a source's words, and the reader of an operand whose elements are such
 * words already. It needs what tile_template.h does. */
#include "ndarray/kernels/micro/product/tile_template.h"

TARRY__INLINE vector read_across_plain(const char *from, int64_t stride, int64_t count,
                                       int64_t steps) {
    (void)stride, (void)steps;
    return (vector)load_up_to(from, count * WORD_BYTES);
}

TARRY__INLINE vector word_of_plain(bits cells, int64_t which) {
    (void)which;
    return (vector)cells;
}

#define NAME(name) name##_plain
#define STEP_BYTES WORD_BYTES
#define WORD_STEPS 1
#include "ndarray/kernels/micro/product/reader_template.h"

/* The start of a tarry__multiplier. */
#define PLAIN_MULTIPLIER(dtype)                                                                    \
    TILE_KERNELS, .sum_dtype = (dtype), .word_dtype = (dtype), .word_steps = 1,                    \
                  .readers[dtype] = &reader_plain
