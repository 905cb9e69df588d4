/* The microkernels of quantised weights; see base/scheme.h.
 *
 * A product rounds each span of its left side to 8 bits, with a scale of its own. The dot product
 * of two spans is then an exact integer, and only the scaled results are added as floats. */
#ifndef TARRY_KERNELS_MICRO_QUANTIZED_QUANTIZED_LOOPS_H
#define TARRY_KERNELS_MICRO_QUANTIZED_QUANTIZED_LOOPS_H

#include "ndarray/kernels/base/scheme.h"
#include "ndarray/kernels/simd/isa_name.h"

enum {
    TARRY__RUN_WEIGHTS = 1024, /* that are unpacked at once; it is whole groups of GGUF */
    TARRY__RUN_SPANS = TARRY__RUN_WEIGHTS / 16,
    TARRY__ROUNDED_UNIT = 64, /* a rounded row is padded with zeros to a multiple of this */
    TARRY__SUM_COLUMNS = 32   /* and a row of sums has room for a multiple of this */
};

typedef struct {
    _Alignas(64) int8_t values[TARRY__RUN_WEIGHTS];
    float scales[TARRY__RUN_SPANS], offsets[TARRY__RUN_SPANS];
} tarry__unpacked;

/* Rows of the left side. Each has its values, and then three numbers for each span. */
typedef struct {
    char *data;
    int64_t pitch, depth;
    int64_t scales;      /* where these begin in a row, in bytes */
    int64_t totals;      /* the sum of the values, times the scale */
    int64_t corrections; /* 32 bits that take the weights' bias out of an integer sum */
    bool is_streamed;
} tarry__rounded_rows;

/* sums = x w', where each column is one line of groups. */
typedef struct {
    tarry__rounded_rows x;
    tarry__groups weights;
    float *sums;
    int64_t rows, columns;
    int64_t line_bytes, sums_pitch; /* the second counts floats */
    tarry__affine affine; /* if it has values, then these are the weights, and are tiled */
} tarry__quantized_product;

/* `first` is a multiple of a run, and `count` at most one. */
void TARRY__ISA_NAME(tarry__unpack)(tarry__unpacked *to, const tarry__groups *from, int64_t first,
                                    int64_t count);

/* The same, to floats. */
void TARRY__ISA_NAME(tarry__expand)(float *to, const tarry__groups *from, int64_t first,
                                    int64_t count);

/* Makes one group of int8 or int4, with the same bits on every processor. Gives false if a weight
 * is not finite, or so large that its rounding might not be. */
bool TARRY__ISA_NAME(tarry__round_group)(uint8_t *to, tarry_scheme scheme, const float *from,
                                         int64_t size);

/* Fills in one row of `to`, for a product with that scheme. */
void TARRY__ISA_NAME(tarry__round_row)(const tarry__rounded_rows *to, int64_t row,
                                       tarry_scheme scheme, const float *from);

/* The largest bits of the floats, taken as signed and as unsigned. Those are the highest and the
 * lowest number, or NaN, of the floats together with 0 and -0. */
typedef struct {
    int32_t high;
    uint32_t low;
} tarry__extremes;

tarry__extremes TARRY__ISA_NAME(tarry__find_extremes)(const float *from, int64_t count);

/* round(from / scale) + zero, saturated, for quotients below 2^22. */
void TARRY__ISA_NAME(tarry__round_to_bytes)(uint8_t *to, const float *from, int64_t count,
                                            float scale, uint8_t zero);

/* For a few rows: reads the weights where they lie. */
void TARRY__ISA_NAME(tarry__multiply_streamed)(const tarry__quantized_product *product);

/* For more. Both `x` and the sums have whole tiles of rows. It takes up to 80 KiB of stack. */
void TARRY__ISA_NAME(tarry__multiply_tiled)(const tarry__quantized_product *product);

typedef struct {
    int64_t tile_rows;
    void (*expand)(float *to, const tarry__groups *from, int64_t first, int64_t count);
    bool (*round_group)(uint8_t *to, tarry_scheme scheme, const float *from, int64_t size);
    void (*round_row)(const tarry__rounded_rows *to, int64_t row, tarry_scheme scheme,
                      const float *from);
    tarry__extremes (*find_extremes)(const float *from, int64_t count);
    void (*round_to_bytes)(uint8_t *to, const float *from, int64_t count, float scale,
                           uint8_t zero);
    void (*multiply_streamed)(const tarry__quantized_product *product);
    void (*multiply_tiled)(const tarry__quantized_product *product);
} tarry__quantized_loops;

extern const tarry__quantized_loops TARRY__ISA_NAME(tarry__quantized);

#endif
