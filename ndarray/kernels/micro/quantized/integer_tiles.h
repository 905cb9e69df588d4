/* The microkernels of products of 8-bit integers, whose sums are exact and wrap at 32 bits. */
#ifndef TARRY_KERNELS_MICRO_QUANTIZED_INTEGER_TILES_H
#define TARRY_KERNELS_MICRO_QUANTIZED_INTEGER_TILES_H

#include "ndarray/kernels/base/dtype.h"
#include "ndarray/kernels/simd/isa_name.h"

typedef struct {
    const char *data;
    int64_t row_stride, column_stride;
    tarry_dtype dtype;
} tarry__byte_matrix;

/* out = (a - a_zeros) (b - b_zeros). The columns of `a` are adjacent. The zeros have the shape of a
 * column of `a` and of a row of `b`. */
typedef struct {
    int32_t *out;
    int64_t out_pitch;
    tarry__byte_matrix a, b, a_zeros, b_zeros;
    int64_t rows, columns, depth;
    const char *panels; /* all of `b` as `pack` gives it, or NULL */
} tarry__integer_product;

typedef struct {
    int64_t tile_rows, panel_columns;
    int64_t (*panel_bytes)(int64_t depth);
    /* Makes one panel, on a cache line, of the columns from that one on. */
    void (*pack)(char *to, const tarry__integer_product *product, int64_t column);
    int64_t (*scratch_bytes)(int64_t rows, int64_t depth);
    void (*multiply)(const tarry__integer_product *product, char *scratch);
} tarry__integer_tiles;

extern const tarry__integer_tiles TARRY__ISA_NAME(tarry__integer_products);

#endif
