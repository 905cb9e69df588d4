/* Brings pieces of a product's operands into words, from any dtype and strides. An operand comes as
 * a matrix with a row for each lane and a column for each step. */
#ifndef TARRY_KERNELS_PRODUCT_PACK_H
#define TARRY_KERNELS_PRODUCT_PACK_H

#include "ndarray/kernels/base/counts.h"
#include "ndarray/kernels/base/scratch.h"
#include "ndarray/kernels/product/product.h"

static inline int64_t tarry__words_in(const tarry__multiplier *kernels, int64_t depth) {
    return kernels->word_steps == 1 ? depth : (depth + 1) / 2;
}

/* The lanes of the vectors that hold this many. */
static inline int64_t tarry__whole_lanes(const tarry__multiplier *kernels, int64_t lanes) {
    return (lanes + kernels->lanes - 1) & -kernels->lanes;
}

static inline int64_t tarry__word_bytes(const tarry__multiplier *kernels, int64_t count) {
    return tarry__bytes_of(count, kernels->sum_dtype);
}

/* Of a packed row of `a`. An odd number of lines keeps the rows from competing for cache sets. */
static inline int64_t tarry__row_pitch(const tarry__multiplier *kernels, int64_t depth) {
    const int64_t bytes = tarry__word_bytes(kernels, tarry__words_in(kernels, depth));
    return (tarry__divide_up(bytes, TARRY__LINE_BYTES) | 1) * TARRY__LINE_BYTES;
}

static inline bool tarry__holds_words(const tarry__multiplier *kernels, tarry__patch operand) {
    return kernels->readers[operand.dtype] == kernels->readers[kernels->word_dtype];
}

/* Whether `a` has dense rows of whole words. */
static inline bool tarry__has_word_rows(const tarry__multiplier *kernels,
                                        const tarry__product *product) {
    return tarry__holds_words(kernels, product->a) && product->a.column_stride == 1 &&
           product->depth % kernels->word_steps == 0;
}

/* The first tiles can store what they load of such a `b`, in place of a pass that packs it. */
static inline bool tarry__packs_in_passing(const tarry__multiplier *kernels,
                                           const tarry__product *product) {
    return kernels->word_steps == 1 && tarry__holds_words(kernels, product->b) &&
           product->b.column_stride == 1 && product->rows >= TARRY__BLOCK_ROWS;
}

/* A reader takes an operand of its dtype, if that has adjacent steps or adjacent lanes. */
static inline bool tarry__has_reader(const tarry__multiplier *kernels, tarry__patch operand) {
    return kernels->readers[operand.dtype] &&
           (operand.row_stride == 1 || operand.column_stride == 1);
}

/* Whether steps are the adjacent ones, which is the index of a reader's function. Where both are,
 * the longer side serves. */
static inline bool tarry__reads_along(tarry__patch operand, int64_t lanes, int64_t depth) {
    return operand.column_stride == 1 && (operand.row_stride != 1 || depth > lanes);
}

static inline tarry__lines tarry__lines_of(tarry__patch operand, int64_t lanes, int64_t depth,
                                           bool is_along) {
    const int64_t stride = is_along ? operand.row_stride : operand.column_stride;
    return (tarry__lines){operand.data, tarry__bytes_of(stride, operand.dtype), lanes, depth};
}

void tarry__pack_panels(const tarry__multiplier *kernels, const tarry__panels *to,
                        tarry__patch from, int64_t lanes, int64_t depth);

/* Gives each lane a dense row of words. The stride counts bytes. */
void tarry__pack_rows(const tarry__multiplier *kernels, char *to, int64_t stride, tarry__patch from,
                      int64_t lanes, int64_t depth);

#endif
